"""What the instrumental estimators take and give. Everything is in the user's units."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import inf
from typing import Literal

from vtecore.arrays import Floats, Ints
from vtecore.inference import Band, Estimate, Interval

Alternative = Literal["two-sided", "equal-tail", "greater", "less"]


def one_or_both_ends(low: float, high: float, alternative: Alternative) -> Interval:
    """The alternative "greater" bounds θ from below only, and "less" from above only."""
    return (-inf if alternative == "less" else low), (inf if alternative == "greater" else high)


@dataclass(frozen=True, eq=False)
class InstrumentSample:
    """Checked, finite data for Y = h(Z) + g(X) + D'γ + ε with E[ε | W, X] = 0."""

    outcome: Floats  # Y, (n,)
    treatment: Floats  # Z, (n,)
    instruments: Floats  # W, (n, q); categories are 0/1 columns
    controls: Floats  # X, (n, p), p ≥ 0; linearly independent, with no intercept
    endogenous: Floats  # D, (n, d), d ≥ 0
    weights: Floats  # (n,), positive with mean 1
    clusters: Ints | None = None  # (n,), codes 0 … G − 1
    absorbed: tuple[Ints, ...] = ()  # further categorical controls, as codes like the clusters'
    expanded: tuple[Ints, ...] = ()  # the categorical controls that are 0/1 columns of X
    # Further controls whose lines the others span, as year and age do the cohort's; each (n,).
    spanned: tuple[Floats, ...] = ()


@dataclass(frozen=True, eq=False)
class MarginalFit:
    """The average marginal effect θ = E[h'(Z)], and the model behind it."""

    estimate: float
    std_error: float
    interval: Callable[[float, Alternative], Interval]  # (level, alternative)
    p_value: Callable[[float, Alternative], float]  # (null, alternative)
    coefficients: tuple[Estimate, ...]  # β, then γ
    curve: Callable[[Floats], Band]  # h
    slope: Callable[[Floats], Band]  # h'
    replicates: Floats  # θ in each bootstrap replicate
    diagnostics: Mapping[str, float] = field(default_factory=dict)
    penalty_is_at_edge: bool = False  # of the grid that cross-validation searched
    codes: tuple[int, ...] = ()  # the controls, then the spanned, given an effect for each value
    fixing: tuple[int, ...] = ()  # the controls of which the instruments are a function
