"""The result of `ame`."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, get_args

import numpy as np
import pandas as pd

from vtecore.arrays import Floats, read_only
from vtecore.inference import Band, Estimate, Interval, check_level
from vtecore.inputs.boundary import refusing
from vtecore.inputs.refusal import Option, Refusal
from vtecore.inputs.table import check_choice
from vtecore.inputs.wording import listing, quoted
from vtecore.iv.records import Alternative, MarginalFit
from vtecore.results import style
from vtecore.results.base import Result, band_frame, cells, fields, frame, numbers
from vtecore.results.page import Page, number, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SUMMARY_COEFFICIENTS = 12
STRONG = 10.0  # the customary first-stage F statistic
FEW_DEGREES = 10
ASSUMPTIONS = (
    "Both figures assume that, given the controls, the instruments are unrelated to the outcome's "
    "other causes and move it only through the endogenous regressors. No data can prove that. "
    "2SLS also assumes a straight line; where the curve bends, its slope need not be the average."
)
PUBLISHED = (
    "The published estimator depends on the data's units and origin, and its interval is too "
    "short with many controls or a weak instrument. The default method has none of these faults."
)


@dataclass(frozen=True, eq=False, repr=False)
class Curve(Band):
    """The fitted function h, or its slope, at the treatment values `at`."""

    x_label: str = "treatment"
    y_label: str = "outcome"

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each value of `at`."""
        return band_frame(self, level, pd.Index(self.at, name=self.x_label))

    def plot(self, ax: Axes | None = None) -> Axes:
        """The function inside its pointwise and uniform bands."""
        ax = style.axes(ax)
        style.draw_band(ax, self, self.at, "Fitted curve")
        ax.set(xlabel=style.plot_text(self.x_label), ylabel=style.plot_text(self.y_label))
        ax.legend(fontsize="small")
        return ax

    def __repr__(self) -> str:
        return repr(self.to_frame())


@dataclass(frozen=True, eq=False, repr=False)
class MarginalResult(Result[MarginalFit]):
    """θ = E[h'(Z)] in Y = h(Z) + g(X) + ε, in units of the outcome for a unit of treatment."""

    two_stage: Estimate
    """The 2SLS slope on the same data, for comparison."""
    _linear_names: tuple[str, ...]
    _control_names: tuple[str, ...]  # with those that have no coefficient
    _grid: Floats
    _range: Interval  # where the curve may be read

    @property
    def estimate(self) -> float:
        """The average marginal effect."""
        return float(self._fit.estimate)

    @property
    def std_error(self) -> float:
        """Its standard error. With a weak instrument, trust the interval instead."""
        return float(self._fit.std_error)

    def conf_int(self, level: float = 0.95, alternative: Alternative = "two-sided") -> Interval:
        """The values that `p_value` does not reject; an end is infinite if the data set none."""
        check_choice("alternative", alternative, get_args(Alternative))
        low, high = self._fit.interval(check_level(level), alternative)
        return float(low), float(high)

    def p_value(self, null: float = 0.0, alternative: Alternative = "two-sided") -> float:
        """The p-value for θ = null: "two-sided" (symmetric), "equal-tail", "greater" or "less"."""
        check_choice("alternative", alternative, get_args(Alternative))
        if not math.isfinite(null):
            raise ValueError(f"null is {null}; give the finite effect to be tested.")
        return float(self._fit.p_value(float(null), alternative))

    @property
    def coefficients(self) -> Mapping[str, Estimate]:
        """The slopes of the controls and of the further endogenous regressors, by name.

        Where the controls bend or interact, theirs are the slopes of the best linear fit to g.
        A categorical control has one for each level but the commonest, if it has 12 levels at
        most. Beyond that the default absorbs its effects, and reports none.
        """
        return MappingProxyType(dict(zip(self._linear_names, self._fit.coefficients, strict=True)))

    @property
    def replicates(self) -> Floats:
        """θ in each bootstrap replicate."""
        return read_only(self._fit.replicates)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was dropped, and anything else that a reader should know."""
        if self._fit.penalty_is_at_edge:
            penalty = self.diagnostics["penalty"]
            edge = f"Cross-validation chose the penalty {penalty:g}, an end of its grid."
            return (*super().notes, edge)
        return super().notes + (() if self.method == "paper" else tuple(self._cautions()))

    def curve(self, at: Any = None) -> Curve:
        """h with its bands, within the treatment's range; by default over its middle 95%."""
        return self._evaluate(self._fit.curve, at, self._name("outcome"))

    def slope(self, at: Any = None) -> Curve:
        """h', the marginal effect, with its bands."""
        return self._evaluate(self._fit.slope, at, f"Marginal effect on {self._name('outcome')}")

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """A row for the AME, for 2SLS and for each linear coefficient."""
        linear = {f"coefficient of {name}": value for name, value in self.coefficients.items()}
        rows = {"ame": self._headline(), "2sls": self.two_stage, **linear}
        return frame({name: numbers(value, level) for name, value in rows.items()})

    def plot(self, ax: Axes | None = None) -> Axes:
        """The fitted curve with its bands, and a line with the 2SLS slope through its middle."""
        curve = self.curve()
        ax = curve.plot(ax)
        line = curve.estimate.mean() + self.two_stage * (curve.at - curve.at.mean())
        label = f"2SLS slope, {number(self.two_stage, 3) or 'undefined'}"
        ax.plot(curve.at, line, "--", color=style.RED, label=label)
        ax.set_title(f"Average marginal effect: {number(self.estimate, 3)}")
        ax.legend(fontsize="small")
        return ax

    def _headline(self) -> Estimate:
        return Estimate(self.estimate, self.std_error, self.conf_int)

    @refusing
    def _evaluate(self, function: Callable[[Floats], Band], at: Any, label: str) -> Curve:
        points = self._grid if at is None else np.atleast_1d(np.asarray(at, dtype=float))
        if points.ndim > 1 or not len(points) or not np.isfinite(points).all():
            raise Refusal(
                f"at has shape {points.shape} and {np.sum(~np.isfinite(points))} missing values.",
                "Give a list of finite values of the treatment.",
            )
        (low, high), name = self._range, self._name("treatment")
        if len(outside := points[(points < low) | (points > high)]):
            raise Refusal(
                t"{Option('at')} has {outside[0]}, but {quoted(name)} runs from {low} to {high}.",
                "Choose values within the data.",
                column=name,
            )
        band = function(points)
        return Curve(
            points, band.estimate, band.std_error, band.rule, self._name("treatment"), label
        )

    def _cautions(self) -> Iterator[str]:
        measures = self._fit.diagnostics
        if codes := [self._control_names[position] for position in self._fit.codes]:
            yield (
                f"The whole numbers in {listing(codes)} may be codes, and a line does not fit "
                "them, so each value has an effect of its own. The coefficient is their trend."
            )
        if fixing := [self._control_names[position] for position in self._fit.fixing]:
            yield (
                f"The instruments hardly vary given {listing(fixing)}. The estimate rests on that "
                "control being an amount with a smooth effect; it cannot be adjusted for as codes."
            )
        if (strength := measures["instrument_strength"]) < STRONG:
            jointly = self.data_summary.columns("endogenous")
            scope = " for the endogenous regressors taken together" if jointly else ""
            yield (
                f"The instruments are weak{scope} (strength {strength:.1f}, where {STRONG:.0f} is "
                "customary). The intervals allow for that; the point estimate leans towards "
                "ordinary least squares."
            )
        elif (share := measures["bias_allowance_share"]) > 0.5:
            yield (
                "The effect depends on bends of the curve that the instruments hardly reveal: "
                f"{share:.0%} of its variance is an allowance for that, which rests on smoothness."
            )
        if (df := measures["degrees_of_freedom"]) < FEW_DEGREES:
            yield (
                f"A few rows or clusters carry most of the information ({df:.1f} degrees of "
                "freedom), and the intervals are widened for it."
            )

    def _findings(self, level: float) -> dict[str, Any]:
        return {
            **fields(self._headline(), level),
            "p_value": self.p_value(),
            "two_stage": fields(self.two_stage, level),
            "coefficients": {name: fields(c, level) for name, c in self.coefficients.items()},
        }

    def _page(self, level: float) -> Page:
        linear = list(self.coefficients.items())
        rows = [
            cells("Average marginal effect", self._headline(), level),
            cells("2SLS, for comparison", self.two_stage, level),
            *(cells(f"Coefficient of {n}", c, level) for n, c in linear[:SUMMARY_COEFFICIENTS]),
        ]
        if len(linear) > SUMMARY_COEFFICIENTS:
            rows.append([f"… and {len(linear) - SUMMARY_COEFFICIENTS} more", "", "", ""])
        caveats = [ASSUMPTIONS, PUBLISHED] if self.method == "paper" else [ASSUMPTIONS]
        return Page(
            f"Average marginal effect of {self._name('treatment')} on {self._name('outcome')}",
            self._facts(),
            ["", "estimate", "std. error", f"{percent(level)} interval"],
            rows,
            [self._reading(level), *caveats, *self._closing()],
        )

    def _reading(self, level: float) -> str:
        if not np.isfinite(self.conf_int(level)).all():
            return (
                "The instruments are too weak to pin the effect down: the interval is unbounded, "
                "and neither point estimate should be relied on."
            )
        p_value = self.p_value()
        evidence = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
        return (
            f"A small rise in {self._name('treatment')} for every unit changes "
            f"{self._name('outcome')} by {number(self.estimate, 3)} on average, for each unit of "
            f"the rise ({evidence} against no effect)."
        )
