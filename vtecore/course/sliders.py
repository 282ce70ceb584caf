"""Figures that redraw as a slider moves, and stand still where no kernel is running."""

from collections.abc import Callable, Iterable
from typing import Any

from matplotlib.figure import Figure
lazy import ipywidgets

from vtecore.course.figures import publish, render, shown_width
from vtecore.optional import require


class Knob:
    """A slider's label and stops. It starts at the stop nearest to `start`.

    >>> Knob("penalty", [0.01, 0.1, 1], start=0.12).start
    0.1
    """

    def __init__(self, label: str, values: Iterable[float], start: float) -> None:
        self.label = label
        self.values = list(values)
        self.start = min(self.values, key=lambda value: abs(value - start))


def slider(draw: Callable[..., Figure], caption: str, **knobs: Knob) -> None:
    """Show `draw(**values)` under one slider for each keyword.

    The output also holds the first picture, which is what the book and a saved notebook show.
    """
    require("ipywidgets")
    controls = {
        name: ipywidgets.SelectionSlider(
            options=[(f"{round(value, 12) + 0:.4g}", value) for value in knob.values],
            value=knob.start,
            description=knob.label,
            continuous_update=False,
            style={"description_width": "initial"},
            layout={"width": "32em", "max_width": "95%"},
        )
        for name, knob in knobs.items()
    }

    def current() -> Figure:
        return draw(**{name: control.value for name, control in controls.items()})

    first = current()
    png, width = render(first), shown_width(first)
    picture = ipywidgets.Image(value=png, layout={"width": f"{width}px", "max_width": "95%"})

    def redraw(_change: Any) -> None:
        picture.value = render(current())

    for control in controls.values():
        control.observe(redraw, names="value")
    publish(png, width, caption, ipywidgets.VBox([*controls.values(), picture])._repr_mimebundle_())
