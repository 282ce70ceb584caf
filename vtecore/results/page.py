"""One summary, laid out as plain text or as HTML."""

import html
import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from vtecore.inputs.wording import printable

WIDTH = 88


@dataclass(frozen=True)
class Page:
    """A title, facts about the data, a table, and paragraphs that say how to read it."""

    title: str
    facts: Sequence[str]
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    paragraphs: Sequence[str]

    def text(self) -> str:
        """For a terminal."""
        table = [[printable(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = [
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
            for row in table
        ]
        lines.insert(1, "-" * max(map(len, lines)))
        heading = "\n".join(_wrapped(line) for line in (self.title, *self.facts))
        return "\n\n".join([heading, "\n".join(lines), *map(_wrapped, self.paragraphs)])

    def html(self) -> str:
        """For a notebook or a web page."""
        rows = "".join(_html_row(row, "td") for row in self.rows)
        paragraphs = "".join(f"<p>{escaped(paragraph)}</p>" for paragraph in self.paragraphs)
        return (
            '<div class="vtecore-result tex2jax_ignore mathjax_ignore">'
            f"<p><strong>{escaped(self.title)}</strong><br>"
            f"{'<br>'.join(map(escaped, self.facts))}</p>"
            f"<table><thead>{_html_row(self.header, 'th')}</thead><tbody>{rows}</tbody></table>"
            f"{paragraphs}</div>"
        )


def escaped(text: object) -> str:
    """Text for HTML. MathJax cannot pair delimiters that stand in elements of their own."""
    safe = html.escape(printable(text))
    return safe.replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def number(value: float, digits: int = 4) -> str:
    """A number to a few significant digits; nothing for NaN.

    >>> [number(x) for x in (2.5, 1794.34, 123456.7, 8.5e7, -0.00123456, float("nan"))]
    ['2.500', '1,794', '123,457', '8.500e+07', '-0.001235', '']
    """
    if math.isnan(value):
        return ""
    if value == 0 or math.isinf(value):
        return f"{value + 0.0:g}"
    if 10 ** (digits - 1) <= abs(value) < 1e6:
        return f"{value:,.0f}"
    return f"{value:#.{digits}g}".rstrip(".")


def span(interval: Sequence[float]) -> str:
    """An interval, in words where it has no ends.

    >>> span((1.0, 2.5)), span((-math.inf, math.inf))
    ('1.000 to 2.500', 'unbounded')
    """
    low, high = interval
    if math.isnan(low):
        return ""
    if math.isinf(low) and math.isinf(high):
        return "unbounded"
    return f"{number(low)} to {number(high)}"


def percent(level: float) -> str:
    """A confidence level, as in 95%."""
    return f"{100 * level:g}%"


def _wrapped(paragraph: str) -> str:
    return textwrap.fill(
        printable(paragraph), WIDTH, break_long_words=False, break_on_hyphens=False
    )


def _html_row(cells: Sequence[str], tag: str) -> str:
    sides = ["left"] + ["right"] * (len(cells) - 1)
    tagged = (
        f'<{tag} style="text-align:{side}">{escaped(cell)}</{tag}>'
        for cell, side in zip(cells, sides, strict=True)
    )
    return f"<tr>{''.join(tagged)}</tr>"
