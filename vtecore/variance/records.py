"""What the variance estimators take and give. Everything is in the user's units."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from vtecore.arrays import Bools, Floats, Ints
from vtecore.inference import Band, BandRule, Estimate, Interval, IntervalRule

# (training rows, other rows) ↦ the outcome predicted for the others by a fit to the first.
type Learner = Callable[[Ints, Ints], Floats]


@dataclass(frozen=True, eq=False)
class TreatmentSample:
    """Checked, finite data on a two-arm treatment."""

    outcome: Floats  # (n,)
    treated: Bools  # (n,)
    covariates: Floats  # (n, p), p ≥ 0
    weights: Floats  # (n,), positive with mean 1
    clusters: Ints | None = None  # (n,), codes 0 … G − 1
    propensity: Floats | None = None  # (n,), if known; strictly between 0 and 1
    categories: tuple[int, ...] = ()  # the covariates that are codes, with no order
    has_cluster_covariate: bool = False  # if not, what a cluster's rows share is noise


@dataclass(frozen=True, eq=False)
class Conditioning:
    """The variable V of CVTE(v), and the values v that are wanted."""

    values: Floats  # (n,); category codes 0, 1, … unless continuous
    at: Floats  # (m,)
    kind: Literal["continuous", "categorical", "treatment"]


@dataclass(frozen=True, eq=False)
class VarianceFit:
    """VTE, its parts and its bounds. A field is None where the method has no such thing."""

    vte: Estimate  # at ρ = 0
    ate: Estimate
    explained: Estimate
    unexplained: Estimate
    bounds: Interval
    sensitivity: Callable[[float], Estimate]  # ρ ↦ VTE(ρ)
    bounds_rule: IntervalRule | None = None
    share_harmed: Callable[[float], Interval] | None = None  # t ↦ bounds on P(effect < t)
    propensity: Floats | None = None  # (n,)
    diagnostics: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class ConditionalFit:
    """CVTE and its bounds at each wanted value."""

    cvte: Band  # at ρ = 0
    bounds: tuple[Floats, Floats]
    bounds_rule: BandRule | None = None
    propensity: Floats | None = None  # (n,)
    diagnostics: Mapping[str, float] = field(default_factory=dict)
