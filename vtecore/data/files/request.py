"""What a caller asks of a file, the limits on it, and the notes that reading it leaves."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from vtecore.inputs.columns import match_name

MAX_BYTES = 500_000_000  # on disk, and again once unpacked
MAX_ROWS = 5_000_000
MAX_CELLS = 50_000_000  # rows times the columns in use


@dataclass
class Request:
    """The options of `read_table`, and the notes gathered so far."""

    columns: Sequence[str] | None
    sheet: str | None
    encoding: str | None
    delimiter: str | None
    decimal: str | None
    date_order: str | None
    skip_lines: LineSet
    keep_lines: LineSet
    na: Sequence[str]
    not_na: Sequence[str]
    categorical: Sequence[str]
    numeric: Sequence[str]
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(
                f'{self.decimal!r} is no decimal mark; use decimal="." or decimal=",".'
            )
        if self.date_order not in (None, "dmy", "mdy"):
            raise ValueError(
                f'{self.date_order!r} is no order; use date_order="dmy" or date_order="mdy".'
            )
        if self.delimiter is not None:
            self.delimiter = {"tab": "\t", "\\t": "\t"}.get(self.delimiter, self.delimiter)
            if len(self.delimiter) != 1 or self.delimiter in '"\r\n':
                raise ValueError(
                    f"{self.delimiter!r} cannot separate fields; give one character, such as "
                    'delimiter=";", or delimiter="tab".'
                )

    def select(self, names: Sequence[str]) -> list[str]:
        """The columns in use, as the file spells them; the lists of names are respelled too."""
        self.categorical = [_find(name, names) for name in self.categorical]
        self.numeric = [_find(name, names) for name in self.numeric]
        wanted = names if self.columns is None else self.columns
        return list(dict.fromkeys(_find(name, names) for name in wanted))

    def count_known(self, cells: Sequence[str]) -> int:
        """How many of the wanted columns a row names."""
        return len({fold(name) for name in self.columns or ()} & {fold(cell) for cell in cells})


def fold(name: str) -> str:
    """A name without its letter case and stray spaces."""
    return " ".join(name.split()).casefold()


def _find(name: str, names: Sequence[str]) -> str:
    if name in names:
        return name
    copies = [
        other for other in names if re.fullmatch(rf"{re.escape(fold(name))}#\d+", fold(other))
    ]
    if len(copies) > 1:
        raise ValueError(
            f"The header has {len(copies)} columns called {name!r}. Counting from the left, ask "
            f"for {' or '.join(map(repr, copies))}."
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
                raise ValueError(f"{text!r} is not a list of lines, such as 2,105-107 or 500-.")
            self.ranges.append(range(int(found[1]), last + 1))

    def __contains__(self, line: int) -> bool:
        return any(line in lines for lines in self.ranges)


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(
            f"The file holds more than {MAX_BYTES / 1e6:,.0f} MB, which is the limit. Save only "
            "the columns that you need, or pass a data frame to the library."
        )


def check_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or rows * columns > MAX_CELLS:
        raise ValueError(
            f"The table has at least {rows:,} rows of {columns:,} columns in use; the limits are "
            f"{MAX_ROWS:,} rows and {MAX_CELLS:,} cells. Use fewer columns or a random sample."
        )


def shorten(text: str, width: int = 60) -> str:
    """A cell or a line, quoted for a message."""
    return repr(text if len(text) <= width else text[: width - 1] + "…")
