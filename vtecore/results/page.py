"""One summary, laid out as plain text or as HTML."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from vtecore.inputs.wording import legible, printable
from vtecore.results import markup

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
        table = [[legible(printable(cell)) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = []
        for label, *cells in table:
            figures = map(str.rjust, cells, widths[1:], strict=True)
            lines.append("  ".join([label.ljust(widths[0]), *figures]).rstrip())
        lines.insert(1, "-" * max(map(len, lines)))
        heading = "\n".join(_wrapped(line) for line in (self.title, *self.facts))
        return "\n\n".join([heading, "\n".join(lines), *map(_wrapped, self.paragraphs)])

    def html(self) -> str:
        """For a notebook or a web page."""
        facts = [t"<br>{fact}" for fact in self.facts]
        return markup.render(
            t'<div class="vtecore-result tex2jax_ignore mathjax_ignore">'
            t"<p><strong>{self.title}</strong>{facts}</p>"
            t"{markup.table(self.header, self.rows, labels=1)}"
            t"{markup.paragraphs(self.paragraphs)}</div>"
        )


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
        legible(printable(paragraph)), WIDTH, break_long_words=False, break_on_hyphens=False
    )
