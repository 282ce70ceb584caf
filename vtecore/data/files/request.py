"""What a caller asks of a file, and the limits on it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd

from vtecore.inputs.cells import Reading
from vtecore.inputs.columns import match_name
from vtecore.inputs.refusal import Option, Refusal
from vtecore.inputs.text import read_text
from vtecore.inputs.wording import folded, quoted

MAX_BYTES = 500_000_000  # on disk, and again once unpacked
MAX_ROWS = 5_000_000
MAX_CELLS = 50_000_000  # rows times the columns in use


@dataclass
class Request:
    """The options of `read_table`."""

    columns: Sequence[str] | None
    sheet: str | None
    encoding: str | None
    skip_lines: LineSet
    keep_lines: LineSet
    categorical: Sequence[str]
    numeric: Sequence[str]
    reading: Reading

    def select(self, names: Sequence[str]) -> list[str]:
        """The columns in use, as the file spells them; the lists of names are respelled too."""
        self.categorical = [_find(name, names) for name in self.categorical]
        self.numeric = [_find(name, names) for name in self.numeric]
        wanted = names if self.columns is None else self.columns
        return list(dict.fromkeys(_find(name, names) for name in wanted))

    def count_known(self, cells: Sequence[Any]) -> int:
        """How many of the wanted columns a row names."""
        return len(set(map(folded, self.columns or ())) & set(map(folded, cells)))

    def note_code_page(self) -> None:
        """Record that the file does not say what its bytes past ASCII mean."""
        self.reading.note(t"The text was read as Windows-1252; {Option('encoding')} names another.")

    def read(
        self, name: str, column: pd.Series[Any], lines: Sequence[int] | None = None
    ) -> pd.Series[Any]:
        """A column's values: text is interpreted, and stored values only lose what `na` names."""
        is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
        as_labels = is_categorical or name in self.categorical
        values = column.cat.categories if is_categorical else column
        if values.dtype.kind not in "OU":
            column = self.reading.rule.blank(column, {})
            return column.astype("category") if as_labels else column
        return read_text(name, column, self.reading, lines or range(1, len(column) + 1), as_labels)


def _find(name: str, names: Sequence[str]) -> str:
    if name in names:
        return name
    numbered = rf"{re.escape(folded(name))}#\d+"
    copies = [other for other in names if re.fullmatch(numbered, folded(other))]
    if len(copies) > 1:
        raise Refusal(
            f"The header has {len(copies)} columns called {quoted(name)}.",
            f"Counting from the left, ask for {' or '.join(map(quoted, copies))}.",
            column=name,
        )
    return str(match_name(name, names))


class LineSet:
    """Line numbers, written as in a print dialogue.

    >>> [line for line in range(1, 11) if line in LineSet("2, 4-5, 9-")]
    [2, 4, 5, 9, 10]
    """

    def __init__(self, text: str | int | None) -> None:
        self.ranges: list[range] = []
        for part in [] if text is None else str(text).split(","):
            found = re.fullmatch(r"\s*(\d+)\s*(-\s*(\d*))?\s*", part)
            last = found and (int(found[3] or MAX_BYTES) if found[2] else int(found[1]))
            if not found or not last or last < int(found[1]):
                raise Refusal(
                    f"{quoted(text)} is not a list of lines.", "Write one as 2,105-107 or 500-."
                )
            self.ranges.append(range(int(found[1]), last + 1))

    def __contains__(self, line: int) -> bool:
        return any(line in lines for lines in self.ranges)


@contextmanager
def reading_as(kind: str) -> Iterator[None]:
    """Refuse a damaged file. Each library has exceptions of its own for that, of many types."""
    try:
        yield
    except MemoryError, Refusal:
        raise
    except Exception as error:
        raise Refusal(f"The file cannot be read as {kind} ({error}).", "Save it again.") from error


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise Refusal(
            f"The file holds more than {MAX_BYTES / 1e6:,.0f} MB, which is the limit.",
            "Save only the columns that you need, or pass a data frame to the library.",
        )


def most_rows(columns: int) -> int:
    """The limit on rows, with this many columns in use."""
    return min(MAX_ROWS, MAX_CELLS // max(columns, 1))


def check_size(rows: int, columns: int) -> None:
    if rows > most_rows(columns):
        raise Refusal(
            f"The table has at least {rows:,} rows of {columns:,} columns in use; the limits are "
            f"{MAX_ROWS:,} rows and {MAX_CELLS:,} cells.",
            "Use fewer columns or a random sample.",
        )
