"""The default estimator of VTE = Var τ(X) + E[s₀² + s₁² − 2ρ s₀s₁], with its parts and bounds."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from vtecore.arrays import Floats
from vtecore.inference import Estimate, Interval, IntervalRule
from vtecore.intervals import critical_value
from vtecore.variance.bounds import bound_corrections, bound_scores, coupling
from vtecore.variance.diagnostics import diagnose
from vtecore.variance.harm import share_harmed
from vtecore.variance.means import Mean, bounds_interval
from vtecore.variance.nuisances import Nuisances, cross_fit
from vtecore.variance.records import Regressor, TreatmentSample, VarianceFit
from vtecore.variance.scores import CORRECTION_DOUBT, Scores


def debiased_vte(
    sample: TreatmentSample, *, learner: Regressor | None = None, seed: int = 0
) -> VarianceFit:
    """Cross-fit the nuisances, with `learner` for the means if given, and average the scores."""
    return vte_from_nuisances(sample, cross_fit(sample, learner, seed))


def vte_from_nuisances(sample: TreatmentSample, nuisances: Nuisances) -> VarianceFit:
    """The estimate for given nuisances, be they fitted or true."""
    scores = Scores.of_everyone(sample, nuisances)
    mean = scores.target.mean
    ate = scores.average(scores.ate)
    # Centring at an estimate of the ATE takes that estimate's variance away.
    shortfall = ate.std_error**2
    between = scores.explained(ate.estimate) + scores.effect_error + shortfall
    within = scores.unexplained - scores.residual_error
    of_means, of_noise = np.reshape(
        [mean(row) for row in scores.extrapolation(ate.estimate)], (2, 2)
    )
    doubt = math.hypot(CORRECTION_DOUBT * mean(scores.second_order), *of_means, *of_noise)
    total = scores.average(between + within, doubt)
    total = replace(total, estimate=max(total.estimate, 0.0))

    explained = _Explained.of(
        scores, scores.average(between, math.hypot(*of_means)), total, sample.covariates.shape[1]
    )
    unexplained = scores.average(
        within, math.hypot(CORRECTION_DOUBT * mean(scores.residual_error), *of_noise)
    )
    linked = coupling(scores, corrected=True)
    bounds, bounds_rule = _bounds(
        scores, ate, explained.estimate, total.estimate, math.hypot(*of_means, *of_noise)
    )
    figures, notes = diagnose(scores)
    return VarianceFit(
        vte=total.as_variance(),
        ate=Estimate(ate.estimate, ate.std_error, ate.interval),
        explained=Estimate(explained.estimate, explained.std_error, explained.interval),
        unexplained=replace(
            unexplained, estimate=total.estimate - explained.estimate
        ).as_variance(),
        bounds=bounds,
        sensitivity=_Sensitivity(
            scores, between + within, linked, total.estimate, doubt, explained.floor, bounds
        ),
        bounds_rule=bounds_rule,
        share_harmed=partial(share_harmed, scores),
        propensity=nuisances.propensity,
        diagnostics=figures,
        notes=notes,
    )


def _bounds(
    scores: Scores, ate: Mean, explained: float, total: float, doubt: float
) -> tuple[Interval, IntervalRule]:
    """The bounds with the second-order correction; their interval without, to hold for any fit."""
    shortfall = ate.std_error**2
    lower, upper = (
        scores.average(score, math.hypot(doubt, shortfall))
        for score in bound_scores(scores, ate.estimate)
    )
    to_lower, to_upper = (
        scores.target.mean(shift) + shortfall for shift in bound_corrections(scores)
    )
    low = float(np.clip(lower.estimate + to_lower, explained, total))
    high = max(upper.estimate + to_upper, total)
    lower = replace(lower, estimate=min(lower.estimate, low))
    upper = replace(upper, estimate=max(upper.estimate, high))
    return (low, high), partial(bounds_interval, lower, upper)


@dataclass(frozen=True)
class _Explained:
    """Var τ, whose estimate has variance floor² + slope · θ when the truth is θ.

    At θ = 0 the score's variance vanishes and second-order error takes over (Sanchez-Becerra 2023).
    """

    estimate: float
    std_error: float
    floor: float
    slope: float
    df: float
    total: Mean

    @classmethod
    def of(cls, scores: Scores, between: Mean, total: Mean, covariates: int) -> _Explained:
        if covariates == 0:
            return cls(0.0, 0.0, 0.0, 0.0, np.inf, total)
        estimate = float(np.clip(between.estimate, 0, total.estimate))
        # Noise alone gives each fitted slope this much to explain, times a χ².
        unit = scores.average(scores.ate - scores.effect).std_error ** 2
        correction = scores.target.mean(scores.effect_error)
        floor = math.hypot(np.sqrt(2 * (covariates + 10)) * unit, CORRECTION_DOUBT * correction)
        fitted = float(np.cov(scores.effect, aweights=scores.sample.weights, ddof=0))
        slope = max(between.std_error**2 / max(estimate, fitted, floor, 1e-300), 4 * unit)
        return cls(estimate, math.hypot(floor, between.std_error), floor, slope, between.df, total)

    def interval(self, level: float) -> Interval:
        """Every θ from 0 to the VTE's upper limit with (estimate − θ)² ≤ t²(floor² + slope · θ)."""
        critical = critical_value(level, self.df)
        shift = critical**2 * self.slope / 2
        reach = math.hypot(critical * np.sqrt(self.floor**2 + self.slope * self.estimate), shift)
        centre, ceiling = self.estimate + shift, self.total.variance_interval(level)[1]
        return max(centre - reach, 0.0), min(centre + reach, ceiling)


@dataclass(frozen=True, eq=False)
class _Sensitivity:
    """ρ ↦ VTE(ρ) = VTE(0) − ρ · 2E[s₀s₁], held within the bounds, as not every ρ is possible."""

    scores: Scores
    uncorrelated: Floats
    linked: Floats
    estimate: float
    doubt: float
    floor: float  # as ρ nears 1, VTE nears Var τ and shares its boundary
    bounds: Interval

    def __call__(self, rho: float) -> Estimate:
        slope = max(self.scores.target.mean(self.linked), 0.0)
        doubt = math.hypot(self.doubt, max(rho, 0) * self.floor)
        mean = self.scores.average(self.uncorrelated - rho * self.linked, doubt)
        estimate = float(np.clip(self.estimate - rho * slope, *self.bounds))
        return replace(mean, estimate=estimate).as_variance()
