"""Okabe and Ito's colour-blind-safe palette, and what every plot starts from."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import matplotlib.pyplot as plt
lazy from matplotlib.axes import Axes

from vtecore.inference import Band
from vtecore.inputs.wording import printable

BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
RED = "#D55E00"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
GREY = "#666666"


def axes(ax: Axes | None) -> Axes:
    """The given axes, or those of a new figure."""
    if ax is None:
        _, ax = plt.subplots(figsize=(7, 4.2), layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def plot_text(text: object) -> str:
    """A user's name or label, which Matplotlib must not read as mathematics."""
    return printable(text).replace("$", r"\$")


def draw_band(ax: Axes, band: Band, at: NDArray[Any], label: str) -> None:
    """A fitted function inside its pointwise and uniform 95% bands."""
    order = np.argsort(at)
    for uniform, name in ((True, "uniform band"), (False, "pointwise band")) if band.rule else ():
        low, high = (end[order] for end in band.conf_int(uniform=uniform))
        extent = "" if np.isfinite([low, high]).all() else " (unbounded)"
        shade = 0.2 if uniform else 0.4
        ax.fill_between(
            at[order], low, high, color=SKY, alpha=shade, lw=0, label=f"95% {name}{extent}"
        )
    ax.plot(at[order], band.estimate[order], color=BLUE, label=label)
