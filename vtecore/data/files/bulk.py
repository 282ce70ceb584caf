"""Arrow's much faster parser, for a body that has exactly one full row on each line."""

import csv
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from vtecore.arrays import Bools
from vtecore.data.files.request import check_size

Row = tuple[int, list[str]]  # the line on which it starts, and its cells

TAIL_ROWS = 10  # the rows that may be totals or footnotes


class Body(NamedTuple):
    """The rows below the header."""

    lines: list[int] | range
    texts: list[pd.Series[str]]  # of the columns in use
    stored: list[Bools]  # whether each of their cells is a number that a workbook holds
    tail: list[Row]  # the last rows, whole


def as_text(chunks: list[pa.Array]) -> pd.Series[str]:
    return pd.Series(pd.arrays.ArrowStringArray(pa.chunked_array(chunks)))


@dataclass(frozen=True)
class Text:
    """Delimited text in which a line break is a single byte."""

    content: bytes
    encoding: str
    delimiter: str

    def body(self, first_line: int, width: int, places: list[int]) -> Body | None:
        """The rows from `first_line` on, or None if any of them needs a closer look."""
        content = self.content.rstrip(b"\r\n")
        # Arrow would keep quotation marks that follow a space, and lone returns upset the count.
        if b' "' in content or (
            b"\r" in content and content.count(b"\r") != content.count(b"\r\n")
        ):
            return None
        start = 0
        for _ in range(first_line - 1):
            start = content.index(b"\n", start) + 1
        lines = range(first_line, first_line + content.count(b"\n", start) + 1)
        try:
            batches = self._parse(pa.py_buffer(content)[start:], width, places)
        except pa.ArrowInvalid:
            return None
        table = pa.Table.from_batches(batches)
        blank = (pc.equal(pc.utf8_trim_whitespace(column), "") for column in table.columns)
        if len(table) != len(lines) or pc.any(reduce(pc.and_, blank)).as_py():
            return None
        last = [line.decode(self.encoding) for line in content.rsplit(b"\n", TAIL_ROWS)[1:]]
        tail = zip(lines[-TAIL_ROWS:], csv.reader(last, delimiter=self.delimiter), strict=True)
        texts = [as_text(column.chunks) for column in table.columns]
        return Body(lines, texts, [np.zeros(len(lines), dtype=bool)] * len(texts), list(tail))

    def _parse(self, body: pa.Buffer, width: int, places: list[int]) -> list[pa.RecordBatch]:
        names = [str(place) for place in range(width)]
        reader = pyarrow.csv.open_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(use_threads=False, column_names=names, encoding=self.encoding),
            pyarrow.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()),
                include_columns=[names[place] for place in places],
            ),
        )
        batches, rows = [], 0
        for batch in reader:
            batches.append(batch)
            rows += len(batch)
            check_size(rows, len(places))
        return batches
