"""The default estimator of VTE = Var τ(X) + E[s₀² + s₁² − 2ρ s₀s₁], with its parts and bounds."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from vtecore.arrays import Floats
from vtecore.inference import Estimate, Interval, IntervalRule
from vtecore.intervals import critical_value
from vtecore.variance.bounds import bound_scores, coupling
from vtecore.variance.diagnostics import diagnose
from vtecore.variance.harm import share_harmed
from vtecore.variance.means import Mean, bounds_interval
from vtecore.variance.nuisances import Nuisances, fit_nuisances
from vtecore.variance.process.missed import Missed
from vtecore.variance.records import Learner, TreatmentSample, VarianceFit
from vtecore.variance.scores import Scores


def debiased_vte(
    sample: TreatmentSample, *, learner: Learner | None = None, seed: int = 0
) -> VarianceFit:
    """Fit the nuisances, with help from `learner` if given, and average the scores."""
    return vte_from_nuisances(sample, fit_nuisances(sample, learner, seed))


def vte_from_nuisances(sample: TreatmentSample, nuisances: Nuisances) -> VarianceFit:
    """The estimate for given nuisances, be they fitted or true."""
    scores = Scores.of_everyone(sample, nuisances)
    mean = scores.target.mean
    ate = scores.average(scores.ate)
    between = scores.explained(ate.estimate, scores.centre_error)
    doubts = [mean(row) for row in scores.extrapolation(2 * (scores.effect - ate.estimate))]
    noise = mean(scores.unexplained)
    total = scores.average(between + scores.unexplained).doubting(*doubts)
    total = replace(total, estimate=max(total.estimate, 0.0)).with_noise(noise, nuisances)
    explained = _Explained.of(
        scores, scores.average(between).doubting(*doubts), total, sample.covariates.shape[1]
    )
    unexplained = scores.average(scores.unexplained).with_noise(noise, nuisances)
    bounds, bounds_rule = _bounds(scores, ate, explained.estimate, total.estimate, doubts)
    ate = ate.doubting(*map(mean, scores.extrapolation(1.0)))
    return VarianceFit(
        vte=total.as_variance(),
        ate=Estimate(ate.estimate, ate.std_error, ate.interval),
        explained=Estimate(explained.estimate, explained.std_error, explained.interval),
        unexplained=replace(
            unexplained, estimate=total.estimate - explained.estimate
        ).as_variance(),
        bounds=bounds,
        sensitivity=_Sensitivity(
            scores, between, coupling(scores), total.estimate, doubts, explained.floor, bounds
        ),
        bounds_rule=bounds_rule,
        share_harmed=partial(share_harmed, scores),
        propensity=nuisances.propensity,
        diagnostics=diagnose(scores),
    )


def _bounds(
    scores: Scores, ate: Mean, explained: float, total: float, doubts: list[float]
) -> tuple[Interval, IntervalRule]:
    """The bounds from the corrected scores; their interval from the plain, to hold for any fit."""
    low, high = map(scores.target.mean, bound_scores(scores, ate.estimate, scores.centre_error))
    low, high = float(np.clip(low, explained, total)), max(high, total)
    lower, upper = (
        scores.average(score).doubting(*doubts, ate.std_error**2)
        for score in bound_scores(replace(scores, corrected=False), ate.estimate)
    )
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
    missed: Missed
    total: Mean

    @classmethod
    def of(cls, scores: Scores, between: Mean, total: Mean, covariates: int) -> _Explained:
        if covariates == 0:
            return cls(0.0, 0.0, 0.0, 0.0, np.inf, Missed(), total)
        estimate = float(np.clip(between.estimate, 0, total.estimate))
        # Noise gives each direction in which τ might vary this much to explain, times a χ².
        unit = scores.average(scores.ate - scores.effect).std_error ** 2
        fitted = scores.target.mean(scores.target.members * scores.nuisances.effect_error)
        floor = math.sqrt(2 * unit * (covariates * unit + fitted))
        noise = scores.target.mean(scores.unexplained)
        floor = math.hypot(floor, noise * scores.nuisances.doubt)
        slope = max(between.std_error**2 / max(estimate, floor, 1e-300), 4 * unit)
        missed = Missed(*(noise * share for share in scores.nuisances.missed_effect))
        std_error = math.hypot(floor, between.std_error)
        return cls(estimate, std_error, floor, slope, between.df, missed, total)

    def interval(self, level: float) -> Interval:
        """Every θ from 0 to the VTE's upper limit with (estimate − θ)² ≤ t²(floor² + slope · θ).

        For the upper end, the estimate and the floor take in what the model may have missed.
        """
        critical = critical_value(level, self.df)
        shift = critical**2 * self.slope / 2

        def end(estimate: float, floor: float, sign: int) -> float:
            reach = math.hypot(critical * math.sqrt(floor**2 + self.slope * estimate), shift)
            return estimate + shift + sign * reach

        high = end(self.estimate + self.missed.size, math.hypot(self.floor, self.missed.error), 1)
        ceiling = self.total.variance_interval(level)[1]
        return max(end(self.estimate, self.floor, -1), 0.0), min(high, ceiling)


@dataclass(frozen=True, eq=False)
class _Sensitivity:
    """ρ ↦ VTE(ρ) = VTE(0) − ρ · 2E[s₀s₁], held within the bounds, as not every ρ is possible."""

    scores: Scores
    explained: Floats
    linked: Floats
    estimate: float
    doubts: list[float]
    floor: float  # as ρ nears 1, VTE nears Var τ and shares its boundary
    bounds: Interval

    def __call__(self, rho: float) -> Estimate:
        scores = self.scores
        noise = scores.unexplained - rho * self.linked
        mean = scores.average(self.explained + noise).doubting(
            *self.doubts, max(rho, 0) * self.floor
        )
        mean = mean.with_noise(max(scores.target.mean(noise), 0), scores.nuisances)
        estimate = self.estimate - rho * max(scores.target.mean(self.linked), 0.0)
        return replace(mean, estimate=float(np.clip(estimate, *self.bounds))).as_variance()
