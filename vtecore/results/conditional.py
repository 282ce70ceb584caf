"""The result of `cvte`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vtecore.arrays import Floats, read_only
from vtecore.inference import Band
from vtecore.results import style
from vtecore.results.base import Result, band_frame
from vtecore.results.page import Page, number, percent, span
from vtecore.results.variance import ASSUMPTIONS, NO_INTERVAL, cautions
from vtecore.variance.records import ConditionalFit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SUMMARY_POINTS = 9


@dataclass(frozen=True, eq=False, repr=False)
class ConditionalResult(Result[ConditionalFit]):
    """CVTE(v) = Var[Y(1) − Y(0) | V = v] at each v in `at`, in the outcome's units squared."""

    _at: NDArray[Any]
    is_continuous: bool

    @property
    def notes(self) -> tuple[str, ...]:
        """What was dropped, and anything else that a reader should know."""
        return super().notes + (() if self.method == "paper" else (*cautions(self.diagnostics),))

    @property
    def at(self) -> NDArray[Any]:
        """The values v: numbers, dates or the categories' labels."""
        return read_only(self._at)

    @property
    def estimate(self) -> Floats:
        """CVTE, if the two outcomes are uncorrelated given the covariates (ρ = 0)."""
        return read_only(self._fit.cvte.estimate)

    @property
    def std_error(self) -> Floats:
        """Standard errors; NaN for the published method, which gives none."""
        return read_only(self._fit.cvte.std_error)

    def conf_int(self, level: float = 0.95, uniform: bool = False) -> tuple[Floats, Floats]:
        """(low, high) at ρ = 0. A uniform band covers all the values at once."""
        return self._fit.cvte.conf_int(level, uniform)

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        """The lowest and highest CVTE that any dependence between the two outcomes allows."""
        low, high = self._fit.bounds
        return read_only(low), read_only(high)

    def bounds_conf_int(self, level: float = 0.95, uniform: bool = False) -> tuple[Floats, Floats]:
        """(low, high) that cover CVTE whatever the dependence between the two outcomes."""
        cvte = self._fit.cvte
        band = Band(cvte.at, cvte.estimate, cvte.std_error, self._fit.bounds_rule)
        return band.conf_int(level, uniform)

    @property
    def propensity(self) -> Floats | None:
        """The chance of treatment of each row used, where the method has one."""
        return None if self._fit.propensity is None else read_only(self._fit.propensity)

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each value of `at`."""
        table = band_frame(self._fit.cvte, level, pd.Index(self._at, name=self._name("given")))
        return table.assign(lower_bound=self.bounds[0], upper_bound=self.bounds[1])

    def plot(self, ax: Axes | None = None) -> Axes:
        """CVTE at ρ = 0 with its intervals, beside the bounds."""
        ax = style.axes(ax)
        assumed, any_dependence = (
            "Assumes no correlation (ρ = 0)",
            "Bounds: hold for any dependence",
        )
        if self.is_continuous and len(self._at) > 1:
            order = np.argsort(self._at)
            at = self._at[order]
            style.draw_band(ax, self._fit.cvte, self._at, assumed)
            ax.plot(at, self.bounds[0][order], "--", color=style.RED, label=any_dependence)
            ax.plot(at, self.bounds[1][order], "--", color=style.RED)
        else:
            places = np.arange(len(self._at))
            if self._fit.cvte.rule:
                ax.vlines(places, *self.conf_int(), style.SKY, lw=5, label="95% interval")
            ax.plot(places, self.estimate, "o", color=style.BLUE, label=assumed)
            twice = np.tile(places, 2)
            ends = np.concatenate(self.bounds)
            ax.hlines(ends, twice - 0.2, twice + 0.2, style.RED, "--", label=any_dependence)
            ax.set_xticks(places, [style.plot_text(label) for label in self._labels()])
            ax.set_xlim(-0.6, len(places) - 0.4)
        ax.set_ylim(bottom=min(0, self.bounds[0].min()))
        ax.set_xlabel(style.plot_text(self._name("given")))
        ax.set_ylabel(f"Variance of the effect on {style.plot_text(self._name('outcome'))}")
        ax.set_title(style.plot_text(self._contrast()))
        ax.legend(fontsize="small")
        return ax

    def _labels(self) -> list[str]:
        if self._at.dtype.kind == "M":
            return list(np.datetime_as_string(self._at, unit="auto"))
        return [number(v) if self.is_continuous else str(v) for v in self._at]

    def _findings(self, level: float) -> dict[str, Any]:
        return {
            "at": self._at,
            "estimate": self.estimate,
            "std_error": self.std_error,
            "conf_int": self.conf_int(level),
            "uniform_conf_int": self.conf_int(level, uniform=True),
            "bounds": self.bounds,
            "bounds_conf_int": self.bounds_conf_int(level),
        }

    def _page(self, level: float) -> Page:
        intervals, bounds = np.transpose(self.conf_int(level)), np.transpose(self.bounds)
        rows = [
            [label, number(estimate), number(error, 3), span(interval), span(ends)]
            for label, estimate, error, interval, ends in zip(
                self._labels(), self.estimate, self.std_error, intervals, bounds, strict=True
            )
        ]
        paragraphs = [ASSUMPTIONS] if self._fit.cvte.rule else [NO_INTERVAL, ASSUMPTIONS]
        if self.is_continuous and len(rows) > 2 * SUMMARY_POINTS:
            paragraphs.insert(0, f"The table shows {SUMMARY_POINTS} of the {len(rows)} points.")
            rows = [rows[round(i)] for i in np.linspace(0, len(rows) - 1, SUMMARY_POINTS)]
        given = self._name("given")
        return Page(
            f"Variance of the effect of {self._contrast()} on {self._name('outcome')}, by {given}",
            self._facts(),
            [given, "CVTE if ρ = 0", "std. error", f"{percent(level)} interval", "bounds, any ρ"],
            rows,
            paragraphs + self._closing(),
        )
