"""One part of a report: sentences, a table and pictures, as HTML that needs nothing else."""

import base64
import io
import textwrap
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from string.templatelib import Template

import matplotlib
import pandas as pd
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vtecore.inputs.wording import legible, printable
from vtecore.results import markup
from vtecore.results.page import WIDTH, number, span

WIDTH_INCHES = 7.2
DPI = 150
# For names in scripts that Matplotlib's own font lacks.
FALLBACK_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS")


@dataclass(frozen=True)
class Picture:
    """A PNG, and a caption that is also its alternative text."""

    png: bytes
    caption: str

    def html(self) -> Template:
        source = base64.b64encode(self.png).decode()
        return (
            t'<p><img src="data:image/png;base64,{source:attribute}" '
            t'width="{round(WIDTH_INCHES * 100):attribute}" alt="{self.caption:attribute}">'
            t"<br><em>{self.caption}</em></p>"
        )


def draw(paint: Callable[[Axes], object], caption: str, height: float = 3.6) -> Picture:
    """The picture that `paint` draws, made without touching pyplot's state."""
    installed = set(font_manager.get_font_names())
    fonts = ["DejaVu Sans", *(font for font in FALLBACK_FONTS if font in installed)]
    png = io.BytesIO()
    with matplotlib.rc_context({"font.family": fonts}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the text beside it has the name
        figure = Figure(figsize=(WIDTH_INCHES, height), layout="constrained")
        ax = figure.subplots()
        ax.spines[["top", "right"]].set_visible(False)
        paint(ax)
        figure.savefig(png, format="png", dpi=DPI, metadata={"Software": None})
    return Picture(png.getvalue(), caption)


@dataclass(frozen=True, eq=False, repr=False)
class Section:
    """What a step of the audit found. `passed` is None unless it is a check that could be made."""

    finding: str
    table: pd.DataFrame | None = None
    pictures: Sequence[Picture] = ()
    remarks: Sequence[str] = ()
    passed: bool | None = None

    def __repr__(self) -> str:
        table = [] if self.table is None else [self._cells().map(printable).to_string(index=False)]
        paragraphs = [
            textwrap.fill(printable(text), WIDTH) for text in (self.finding, *self.remarks)
        ]
        return legible("\n\n".join([paragraphs[0], *table, *paragraphs[1:]]))

    def _repr_html_(self) -> str:
        parts = [t"<p>{self.finding}</p>", *(picture.html() for picture in self.pictures)]
        if self.table is not None:
            cells = self._cells()
            parts.append(markup.table(list(cells), cells.to_numpy(), labels=cells.shape[1]))
        parts += markup.paragraphs(self.remarks)
        return markup.render(t'<div class="tex2jax_ignore mathjax_ignore">{parts}</div>')

    def _cells(self) -> pd.DataFrame:
        """The table as text, with an interval's ends in one column and no empty column."""
        table = pd.DataFrame(self.table).copy()
        if "low" in table:
            table["low"] = [
                span(ends) for ends in zip(table["low"], table.pop("high"), strict=True)
            ]
        cells = table.map(lambda cell: number(cell) if isinstance(cell, float) else str(cell))
        return cells.loc[:, (cells != "").any()].rename(columns={"low": "interval"})
