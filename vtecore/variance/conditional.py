"""The default estimator of CVTE(v) = Var[Y(1) − Y(0) | V = v]: the scores, averaged near v."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from vtecore.arrays import Floats, cluster_sums
from vtecore.inference import Band
from vtecore.intervals import pointwise_level
from vtecore.variance.bounds import bound_scores
from vtecore.variance.diagnostics import diagnose
from vtecore.variance.means import Mean, bounds_interval
from vtecore.variance.nuisances import Nuisances, cross_fit
from vtecore.variance.records import ConditionalFit, Conditioning, Regressor, TreatmentSample
from vtecore.variance.scores import CORRECTION_DOUBT, Scores
from vtecore.variance.smoothing import choose_smoother, log_trend, smoothers
from vtecore.variance.weighting import Target

# The curves come as CVTE, lower bound, upper bound. An estimated centre pulls each down by its own
# variance, which is added back, except to the lower bound: that must be able to stay at zero.
LOWER = 1


@dataclass(frozen=True, eq=False)
class _Curve:
    """A mean at each wanted value, and L with L L' their covariance."""

    points: list[Mean]
    loadings: Floats

    @property
    def estimate(self) -> Floats:
        return np.array([point.estimate for point in self.points])

    def moved_to(self, estimates: Floats) -> _Curve:
        pairs = zip(self.points, estimates, strict=True)
        return _Curve([replace(point, estimate=value) for point, value in pairs], self.loadings)

    def band(self, level: float, uniform: bool) -> tuple[Floats, Floats]:
        level = pointwise_level(self.loadings, level) if uniform else level
        low, high = np.array([point.variance_interval(level) for point in self.points]).T
        if uniform:
            # This far into the tail, the skew is trusted to widen the band but not to narrow it.
            low = np.maximum([point.interval(level)[0] for point in self.points], 0)
        return low, high


def debiased_cvte(
    sample: TreatmentSample, given: Conditioning, *, learner: Regressor | None = None, seed: int = 0
) -> ConditionalFit:
    """Cross-fit the nuisances and average the scores given V, which is a covariate or the arm."""
    return cvte_from_nuisances(sample, given, cross_fit(sample, learner, seed))


def cvte_from_nuisances(
    sample: TreatmentSample, given: Conditioning, nuisances: Nuisances
) -> ConditionalFit:
    """The estimate for given nuisances, be they fitted or true."""
    everyone = Scores.of_everyone(sample, nuisances)
    curves = _smoothed if given.kind == "continuous" else _by_group
    total, lower, upper = curves(everyone, given)
    estimate = np.maximum(total.estimate, 0)
    low, high = np.clip(lower.estimate, 0, estimate), np.maximum(upper.estimate, estimate)
    std_error = np.array([point.std_error for point in total.points])
    figures, notes = diagnose(everyone)
    return ConditionalFit(
        cvte=Band(given.at, estimate, std_error, total.band),
        bounds=(low, high),
        bounds_rule=partial(_bounds_band, lower.moved_to(low), upper.moved_to(high)),
        propensity=nuisances.propensity,
        diagnostics=figures,
        notes=notes,
    )


def _scores_and_doubts(scores: Scores, centre: Floats | float) -> tuple[list[Floats], Floats]:
    """Scores for CVTE and its two bounds, and for the errors that their spread does not show."""
    correction = scores.second_order
    total = scores.explained(centre) + scores.unexplained + correction
    doubts = np.vstack([CORRECTION_DOUBT * correction, scores.extrapolation(centre)])
    return [total, *bound_scores(scores, centre)], doubts


def _by_group(everyone: Scores, given: Conditioning) -> list[_Curve]:
    """Each category, or arm, is a target population of its own."""
    sample, nuisances = everyone.sample, everyone.nuisances
    points: list[list[Mean]] = [[], [], []]
    parts: list[list[Floats]] = [[], [], []]
    for value in given.at:
        members = chance = (given.values == value) * 1.0
        if given.kind == "treatment":
            treated = sample.treated[np.argmax(members)]
            chance = nuisances.propensity if treated else 1 - nuisances.propensity
        scores = Scores(sample, nuisances, Target.of(sample, nuisances, members, chance))
        ate = scores.average(scores.ate)
        columns, doubts = _scores_and_doubts(scores, ate.estimate)
        doubt = float(np.linalg.norm([scores.target.mean(row) for row in doubts]))
        for kind, score in enumerate(columns):
            points[kind].append(
                scores.average(score + members * ate.std_error**2 * (kind != LOWER), doubt)
            )
            parts[kind].append(cluster_sums(scores.target.influence(score), sample.clusters))
    return [
        _Curve(means, _thin(np.array(rows).T)) for means, rows in zip(points, parts, strict=True)
    ]


def _smoothed(everyone: Scores, given: Conditioning) -> list[_Curve]:
    """Centre τ at its mean given V, and regress the scores on a spline in V.

    A score's noise grows with its mean. So each is first divided by the trend that the fits give,
    or the noisiest stretch of V would set the spline swinging along its whole length.
    """
    sample = everyone.sample
    options = smoothers(given.values, given.at, sample.weights, sample.clusters)
    choose = partial(choose_smoother, options=options)
    # The fitted effect is far less noisy than its correction, so it can bear a finer spline.
    correction = everyone.ate - everyone.effect
    centring = choose(correction)
    centre = choose(everyone.effect).fitted(everyone.effect) + centring.fitted(correction)
    spread = _thin(centring.influence(everyone.ate - centre))
    overshoot = np.sum((spread.T @ centring.basis) ** 2, axis=0)
    columns, doubts = _scores_and_doubts(
        Scores.of_everyone(sample, everyone.nuisances, centring.basis), centre
    )
    modelled = (everyone.effect - centre) ** 2 + np.sum(everyone.scales**2, axis=0)
    size, wanted_size = log_trend(modelled, given.values, given.at, sample.weights)
    curves = []
    for kind, score in enumerate(columns):
        smoother = choose(score / size)
        wanted = wanted_size[:, None] * smoother.wanted
        estimates = wanted @ smoother.coefficients((score + overshoot * (kind != LOWER)) / size)
        doubt = np.linalg.norm([wanted @ smoother.coefficients(d / size) for d in doubts], axis=0)
        parts = smoother.influence(score / size)
        points = [
            Mean.of(estimate, parts @ row, None, extra)
            for estimate, row, extra in zip(estimates, wanted, doubt, strict=True)
        ]
        curves.append(_Curve(points, wanted @ _thin(parts)))
    return curves


def _thin(parts: Floats) -> Floats:
    """L, at most square, with L L' = parts' parts."""
    return np.asarray(np.linalg.qr(parts, mode="r")).T


def _bounds_band(
    lower: _Curve, upper: _Curve, level: float, uniform: bool
) -> tuple[Floats, Floats]:
    if uniform:
        return lower.band(level, True)[0], upper.band(level, True)[1]
    pairs = zip(lower.points, upper.points, strict=True)
    low, high = np.array([bounds_interval(*pair, level) for pair in pairs]).T
    return low, high
