"""Users' names and labels, made fit to stand in a sentence."""

import sys
from collections.abc import Iterable

PLAIN = {"ρ": "rho", "−": "-", "–": "-", "…": "...", "²": "^2", "±": "+-", "≤": "<=", "≥": ">="}


def printable(text: object) -> str:
    r"""The text with line breaks and control characters spelled out, so that they do nothing.

    >>> print(printable("two\nlines"))
    two\nlines
    """
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def quoted(text: object) -> str:
    """A name or label in quotes."""
    return f"'{printable(text)}'"


def listing(items: Iterable[object], most: int = 6) -> str:
    """The first few names or labels, quoted.

    >>> listing("abcd", most=2)
    "'a', 'b' and 2 more"
    """
    every = list(items)
    shown = ", ".join(quoted(item) for item in every[:most])
    return shown if len(every) <= most else f"{shown} and {len(every) - most:,} more"


def counted(number: int, noun: str) -> str:
    """A number with its noun.

    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def excerpt(text: str, width: int = 60) -> str:
    """The start of a cell or a line, in quotes."""
    return quoted(text if len(text) <= width else text[: width - 1] + "…")


def folded(text: object) -> str:
    """A name or label without its letter case and stray spaces."""
    return " ".join(str(text).split()).casefold()


def legible(text: str) -> str:
    """The text without any character that standard output would fail to print."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    lacking = {ord(c): plain for c, plain in PLAIN.items() if not c.encode(encoding, "ignore")}
    return text.translate(lacking).encode(encoding, "backslashreplace").decode(encoding)
