"""Users' names and labels, made fit to stand in a sentence."""

from collections.abc import Iterable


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
