"""Split delimited text into numbered rows."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import chain, islice
from typing import Any

import charset_normalizer
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from vtecore.data.files.layout import HEAD_ROWS, TAIL_ROWS, Body, Row, read_rows
from vtecore.data.files.request import Request, check_size, reading_as
from vtecore.inputs.refusal import Option, Refusal

MAX_FIELD = 2**24
DELIMITERS = "\t;|,"  # on a tie the first wins, as commas may be decimal marks
# Left to choose among every code page, the library takes "Größe" and "año" for other languages.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def read_delimited(content: bytes, request: Request) -> pd.DataFrame:
    content = _as_utf8(content, request)
    reading = request.reading
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    head = list(islice(lines, HEAD_ROWS)) or [""]
    hint = head[0].strip('"\r\n')
    if hint[:4].lower() == "sep=" and len(hint) > 4:
        reading.delimiter, head[0] = reading.delimiter or hint[4], "\n"
    csv.field_size_limit(max(MAX_FIELD, csv.field_size_limit()))
    with reading_as("a table"):
        delimiter = reading.delimiter = reading.delimiter or _find_delimiter(head, request)
    rows = _numbered(_split(chain(head, lines), delimiter, strict=True))
    return read_rows(rows, request, lambda *shape: _regular_body(content, delimiter, *shape))


def _as_utf8(content: bytes, request: Request) -> bytes:
    encodings = [request.encoding] if request.encoding else ENCODINGS
    text = charset_normalizer.from_bytes(content, cp_isolation=encodings, threshold=1.0).best()
    if text is None:
        raise Refusal(
            f"The file is not text in {request.encoding or 'UTF-8, UTF-16 or Windows-1252'}.",
            t"Save it as UTF-8, or name its encoding, as in {Option('encoding', 'cp1251')}.",
        )
    if text.encoding == "cp1252" and not request.encoding and not content.isascii():
        request.note_code_page()
    return str(text).encode()


def _split(lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
    if delimiter == " ":
        lines = (line.strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _find_delimiter(head: list[str], request: Request) -> str:
    """The delimiter that shows the wanted columns, or else splits the most lines evenly."""

    def merit(delimiter: str) -> tuple[int, int]:
        rows = [row for row in _split(head, delimiter) if len(row) > 1]
        known = max(map(request.count_known, rows), default=0)
        return known, max(Counter(map(len, rows)).values(), default=0)

    best = max(DELIMITERS, key=merit)
    known, even = merit(best)
    return " " if not known and (merit(" ")[0] > 1 or even < 2 <= merit(" ")[1]) else best


def _numbered(reader: Any) -> Iterator[Row]:
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise Refusal(
            f"The quotation marks from line {line} on do not pair up ({error}), so its fields "
            "cannot be told apart.",
            "Mend that line, or export the file again.",
        ) from error


def _regular_body(
    content: bytes, delimiter: str, first_line: int, width: int, places: list[int]
) -> Body | None:
    """The rows from `first_line` on, split by Arrow, if each line is one full row."""
    content = content.rstrip(b"\r\n")
    # Arrow would keep quotation marks that follow a space, and lone returns upset the count.
    has_returns = b"\r" in content and content.count(b"\r") != content.count(b"\r\n")
    if delimiter not in DELIMITERS or b' "' in content or has_returns:
        return None
    start = sum(map(len, islice(io.BytesIO(content), first_line - 1)))
    lines = range(first_line, first_line + content.count(b"\n", start) + 1)
    names = [str(place) for place in range(width)]
    batches, rows = [], 0
    try:
        for batch in pyarrow.csv.open_csv(
            pa.BufferReader(pa.py_buffer(content)[start:]),
            pyarrow.csv.ReadOptions(use_threads=False, column_names=names),
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()),
                include_columns=[names[place] for place in places],
            ),
        ):
            batches.append(batch)
            check_size(rows := rows + len(batch), len(places))
    except pa.ArrowInvalid:
        return None
    columns = pa.Table.from_batches(batches).columns
    blank = (pc.equal(pc.utf8_trim_whitespace(column), "") for column in columns)
    if rows != len(lines) or pc.any(reduce(pc.and_, blank)).as_py():
        return None
    last = [line.decode() for line in content.rsplit(b"\n", TAIL_ROWS)[1:]]
    tail = list(zip(lines[-TAIL_ROWS:], _split(last, delimiter), strict=True))
    return Body(lines, [pd.Series(column, dtype="str") for column in columns], tail)
