"""The result of `vte`."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from vtecore.arrays import Floats, read_only
from vtecore.inference import Band, Estimate, Interval, check_level
from vtecore.results import style
from vtecore.results.base import Result, cells, fields, frame, numbers
from vtecore.results.page import Page, number, percent, span
from vtecore.variance.records import VarianceFit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ASSUMPTIONS = (
    "The figure at ρ = 0 assumes that a unit's outcomes with and without treatment are "
    "uncorrelated given the covariates. No data can check that, and if they move together the "
    "true variance is smaller. The bounds hold whatever their dependence. Both assume that "
    "treatment is as good as random given the covariates."
)
NO_INTERVAL = (
    "The published plug-in has no standard error or interval, and it changes when a constant is "
    "added to the outcome. The default method has neither fault."
)
NOTEWORTHY_EXTRAPOLATION = 0.05
FEW_UNITS = 30
FEW_DEGREES = 12


def cautions(measures: Mapping[str, float]) -> Iterator[str]:
    """Sentences about those of the default method's diagnostics that should give pause."""
    if (share := measures["share_extrapolated"]) > NOTEWORTHY_EXTRAPOLATION:
        yield (
            f"Overlap is thin: for {share:.0%} of the population one arm has too few rows, so the "
            "outcome model extrapolates. The intervals are widened for it."
        )
    if (units := measures["fewest_units"]) < FEW_UNITS:
        yield f"One arm is worth only {units:.0f} independent units, so the intervals are wide."
    elif measures["degrees_of_freedom"] < FEW_DEGREES:
        yield "A few extreme outcomes carry much of the variance. The intervals reach up for it."


@dataclass(frozen=True, eq=False, repr=False)
class VarianceResult(Result[VarianceFit]):
    """VTE = Var[Y(1) − Y(0)], in the outcome's units squared."""

    @property
    def notes(self) -> tuple[str, ...]:
        """What was dropped, and anything else that a reader should know."""
        return super().notes + (() if self.method == "paper" else (*cautions(self.diagnostics),))

    @property
    def estimate(self) -> float:
        """VTE, if the two outcomes are uncorrelated given the covariates (ρ = 0)."""
        return self._fit.vte.estimate

    @property
    def std_error(self) -> float:
        """The estimate's standard error; NaN for the published method, which gives none."""
        return self._fit.vte.std_error

    def conf_int(self, level: float = 0.95) -> Interval:
        """The confidence interval for VTE at ρ = 0."""
        return self._fit.vte.conf_int(level)

    @property
    def bounds(self) -> Interval:
        """The lowest and highest VTE that any dependence between the two outcomes allows."""
        return _plain(self._fit.bounds)

    def bounds_conf_int(self, level: float = 0.95) -> Interval:
        """An interval that covers VTE whatever the dependence between the two outcomes."""
        check_level(level)
        rule = self._fit.bounds_rule
        return _plain(rule(level)) if rule else (math.nan, math.nan)

    @property
    def ate(self) -> Estimate:
        """The average effect, E[Y(1) − Y(0)]."""
        return self._fit.ate

    @property
    def explained(self) -> Estimate:
        """The part of VTE that the covariates explain: the variance of the conditional effect."""
        return self._fit.explained

    @property
    def unexplained(self) -> Estimate:
        """The rest of VTE at ρ = 0: the two arms' mean residual variances, added."""
        return self._fit.unexplained

    @property
    def propensity(self) -> Floats | None:
        """The chance of treatment of each row used, where the method has one."""
        return None if self._fit.propensity is None else read_only(self._fit.propensity)

    def sensitivity(self, rho: Any) -> Any:
        """VTE if the two outcomes have correlation `rho` given the covariates.

        One ρ gives an `Estimate`, which is a float; several give a `Band`, which acts as an array.
        """
        values = np.asarray(rho, dtype=float)
        if values.ndim > 1 or not (np.abs(values) <= 1).all():
            raise ValueError(f"rho is {rho}; give a correlation from -1 to 1, or a list of them.")
        if values.ndim == 0:
            return self._fit.sensitivity(float(values))
        return Band.of(values, [self._fit.sensitivity(float(value)) for value in values])

    def share_harmed(self, threshold: float = 0.0) -> Interval:
        """Bounds on P(Y(1) − Y(0) < threshold), whatever the two outcomes' dependence."""
        if self._fit.share_harmed is None:
            raise ValueError(
                'The published method does not bound the share harmed; use method="debiased".'
            )
        if not math.isfinite(threshold):
            raise ValueError(f"threshold is {threshold}; give a number in the outcome's units.")
        return _plain(self._fit.share_harmed(float(threshold)))

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each quantity. Both bounds' rows carry the interval that holds for any ρ."""
        ends = self.bounds_conf_int(level)
        return frame(
            {
                "vte": numbers(self._fit.vte, level),
                "lower_bound": [self.bounds[0], math.nan, *ends],
                "upper_bound": [self.bounds[1], math.nan, *ends],
                **{name: numbers(part, level) for name, part in self._parts().items()},
            }
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """VTE against the assumed correlation, with the figure at ρ = 0 and the bounds."""
        ax = style.axes(ax)
        curve = self.sensitivity(np.linspace(-1, 1, 41))
        if self._fit.bounds_rule:
            ax.fill_between(
                curve.at, *curve.conf_int(), color=style.SKY, alpha=0.3, lw=0, label="95% interval"
            )
        ax.plot(curve.at, curve.estimate, color=style.BLUE, label="VTE if the correlation is ρ")
        ax.plot(0, self.estimate, "o", color=style.BLUE, label="Assumes no correlation (ρ = 0)")
        ax.hlines(self.bounds, -1, 1, style.RED, "--", label="Bounds: hold for any dependence")
        # The legend gets a strip of its own above the upper bound.
        ax.set_ylim(min(0, self.bounds[0]), max(ax.get_ylim()[1], 1.3 * self.bounds[1]))
        ax.set_xlabel("ρ, the correlation of a unit's two outcomes: data cannot reveal it")
        ax.set_ylabel(f"Variance of the effect on {style.plot_text(self._name('outcome'))}")
        ax.set_title(style.plot_text(self._contrast()))
        ax.legend(fontsize="small", loc="upper right", ncols=2)
        return ax

    def _parts(self) -> dict[str, Estimate]:
        return {"explained": self.explained, "unexplained": self.unexplained, "ate": self.ate}

    def _findings(self, level: float) -> dict[str, Any]:
        return {
            **fields(self._fit.vte, level),
            "bounds": self.bounds,
            "bounds_conf_int": self.bounds_conf_int(level),
            **{name: fields(part, level) for name, part in self._parts().items()},
            "share_harmed": self.share_harmed() if self._fit.share_harmed else None,
        }

    def _page(self, level: float) -> Page:
        rows = [
            cells("VTE if ρ = 0", self._fit.vte, level),
            cells("  explained by covariates", self.explained, level),
            cells("  unexplained", self.unexplained, level),
            ["Bounds, for any ρ", span(self.bounds), "", span(self.bounds_conf_int(level))],
            cells("Average effect (ATE)", self.ate, level),
        ]
        return Page(
            f"Variance of the effect of {self._contrast()} on {self._name('outcome')}",
            self._facts(),
            ["", "estimate", "std. error", f"{percent(level)} interval"],
            rows,
            [self._reading(), ASSUMPTIONS, *self._closing()],
        )

    def _reading(self) -> str:
        if self._fit.share_harmed is None:
            return NO_INTERVAL
        deviation, low, high = (number(math.sqrt(v), 3) for v in (self.estimate, *self.bounds))
        fewest, most = self.share_harmed()
        return (
            f"In the outcome's own units, effects have a standard deviation of {deviation} if "
            f"ρ = 0, and of {low} to {high} in any case. Treatment lowers the outcome for an "
            f"estimated {fewest:.0%} to {most:.0%} of units."
        )


def _plain(interval: Interval) -> Interval:
    return float(interval[0]), float(interval[1])
