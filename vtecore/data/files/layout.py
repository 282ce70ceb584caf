"""Find the table among a file's rows: its header, its columns and its body."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched, chain, islice
from statistics import mode
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from vtecore.data.files.request import Request, check_size
from vtecore.data.files.strays import (
    Row,
    filled_cells,
    refuse_footer,
    refuse_subheadings,
    refuse_sums,
    word_cells,
)
from vtecore.inputs.refusal import Option, Refusal
from vtecore.inputs.spellings import decimal_marks, fitting_marks
from vtecore.inputs.text import tidy
from vtecore.inputs.wording import counted, excerpt

__all__ = ["HEAD_ROWS", "TAIL_ROWS", "Body", "Row", "StoredNumber", "read_rows"]

HEAD_ROWS = 200  # the rows from which the layout is worked out
TAIL_ROWS = 10  # the rows that may be totals or footnotes
CHUNK_CELLS = 100_000  # cells held as Python strings at a time


class StoredNumber(str):
    """A number that a workbook holds as such, so that no decimal mark is in question."""

    def __new__(cls, value: float) -> StoredNumber:
        return super().__new__(cls, repr(value).removesuffix(".0"))


class Body(NamedTuple):
    """The rows below the header."""

    lines: Sequence[int]
    columns: list[pd.Series[Any]]  # those in use
    tail: list[Row]  # the last rows, whole


def read_rows(
    rows: Iterable[Row],
    request: Request,
    in_bulk: Callable[[int, int, list[int]], Body | None] | None = None,
) -> pd.DataFrame:
    """The columns in use. Text has `in_bulk(first line, width, places)`, to try first."""
    reading = request.reading
    if request.skip_lines.ranges:
        rows = _without_skipped(rows, request)
    rows = (row for row in rows if "".join(row[1]).strip())
    head = list(islice(rows, HEAD_ROWS))
    start = _find_header(head, request) if head else 0
    top = head[start + 1 :]
    if not top:
        return pd.DataFrame()
    if start:
        reading.note(f"The header is on line {head[start][0]}; all above it was left out.")
    names = _name_columns(head[start], top, request)
    used = request.select([name for name in names if name])
    if request.columns is None and not names[0] and filled_cells(top[0][1][:1]):
        reading.note("The first column has no name, so it was left out as row names.")
    places = [names.index(name) for name in used]
    body = None
    if in_bulk and len(top) > TAIL_ROWS and places and not request.skip_lines.ranges:
        body = in_bulk(top[0][0], len(names), places)
    body = body or _gather(chain(top, rows), places, len(names), request, bool(in_bulk))

    refuse_subheadings(top, places, request)
    refuse_footer(body.tail, top, len(names), request)
    reading.marks = decimal_marks(cell for _, row in top for cell in row if type(cell) is str)
    columns = zip(used, body.columns, strict=True)
    frame = pd.DataFrame({n: request.read(n, c, body.lines) for n, c in columns}, copy=False)
    refuse_sums(frame, [top[0], body.tail[-1]], request)
    return frame


def _without_skipped(rows: Iterable[Row], request: Request) -> Iterator[Row]:
    skipped = 0
    for row in rows:
        if row[0] in request.skip_lines:
            skipped += 1
        else:
            yield row
    request.reading.note(f"Lines left out as asked: {skipped:,}.")


def _find_header(head: list[Row], request: Request) -> int:
    """The row that names the wanted columns, or else the wordiest one above the numbers."""
    known = [request.count_known(cells) for _, cells in head]
    if max(known) > 1:
        return known.index(max(known))
    usual = mode(len(filled_cells(cells)) for _, cells in head)
    words: list[int] = []
    for _, cells in head:
        filled = filled_cells(cells)
        if words and max(words) >= max(usual - 1, 1) and any(map(fitting_marks, filled)):
            break
        words.append(len(word_cells(cells)))
    return words.index(max(words))


def _name_columns(header: Row, body: list[Row], request: Request) -> list[str]:
    """A name for each field of a row; "" for row names and for empty columns."""
    line, cells = header
    names = [tidy(cell) for cell in cells]
    width = mode(len(row) for _, row in body)
    usual = [row for _, row in body if len(row) == width]
    if width == len(names) + 1 and any(row[-1].strip() for row in usual):
        labels = {row[0] for row in usual if not re.fullmatch(r"-?\d*[.,]\d+", row[0])}
        if len(labels) == len(usual):
            request.reading.note(
                f"The header on line {line} is one name short, so the first field of each row was "
                "taken for its name, as R writes it."
            )
            names.insert(0, "")
    if not any(filled_cells(row[min(width, len(names)) :]) for row in [*usual, names]):
        names = (names + [""] * width)[:width]  # only separators differ
    counts, seen = Counter(names), Counter[str]()
    for place, name in enumerate(names):
        seen[name] += 1
        if name and counts[name] > 1:
            names[place] = f"{name}#{seen[name]}"
        elif not name and place and any(filled_cells(row[place : place + 1]) for _, row in body):
            names[place] = f"#{place + 1}"
    return names


def _gather(
    rows: Iterator[Row],
    places: list[int],
    width: int,
    request: Request,
    is_text: bool,
) -> Body:
    """Take the rows one by one, which copes with empty lines and can name a faulty one."""
    lines: list[int] = []
    pieces: list[list[Any]] = [[] for _ in places]
    tail: list[Row] = []
    for chunk in batched(rows, min(1000, CHUNK_CELLS // width + 1), strict=False):
        for line, cells in chunk:
            if len(cells) != width:
                _fit_row(line, cells, width, request)
        lines += [line for line, _ in chunk]
        check_size(len(lines), len(places))
        for place, column in zip(places, pieces, strict=True):
            piece = [cells[place] for _, cells in chunk]
            column.append(pa.array(piece, pa.large_string()) if is_text else piece)
        tail = [*tail, *chunk[-TAIL_ROWS:]][-TAIL_ROWS:]
    if is_text:
        return Body(lines, [pd.Series(pa.chunked_array(p), dtype="str") for p in pieces], tail)
    return Body(lines, [_with_stored_numbers(chain(*p)) for p in pieces], tail)


def _with_stored_numbers(cells: Iterable[str]) -> pd.Series[Any]:
    return pd.Series([float(c) if type(c) is StoredNumber else c for c in cells], dtype=object)


def _fit_row(line: int, cells: list[str], width: int, request: Request) -> None:
    """Pad or trim a row that the user vouches for; refuse any other of the wrong length."""
    fits = not filled_cells(cells[width:])
    if not (fits and line in request.keep_lines):
        keep = Option("keep_lines", f"{line}-")
        ragged = t" If the rows only differ in empty fields at their ends, use {keep}."
        raise Refusal(
            f"Line {line} has {counted(len(cells), 'field')} where the header has {width}: "
            f"{excerpt(str(request.reading.delimiter).join(cells))}.",
            t"Mend it, or leave it out with {Option('skip_lines', str(line))}."
            t"{ragged if fits else ''}",
        )
    cells[:] = (cells + [""] * width)[:width]
