"""The default estimator of CVTE(v) = Var[Y(1) − Y(0) | V = v]: the scores, averaged near v."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from vtecore.arrays import Floats
from vtecore.inference import Band
from vtecore.intervals import pointwise_level
from vtecore.variance.bounds import bound_scores
from vtecore.variance.diagnostics import diagnose
from vtecore.variance.means import Mean, bounds_interval
from vtecore.variance.nuisances import Nuisances, fit_nuisances
from vtecore.variance.records import ConditionalFit, Conditioning, Learner, TreatmentSample
from vtecore.variance.scores import Scores
from vtecore.variance.smoothing import choose_smoother, log_trend, smoothers
from vtecore.variance.weighting import Target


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
        return low, high


def debiased_cvte(
    sample: TreatmentSample, given: Conditioning, *, learner: Learner | None = None, seed: int = 0
) -> ConditionalFit:
    """Fit the nuisances and average the scores given V, which is a covariate or the arm."""
    return cvte_from_nuisances(sample, given, fit_nuisances(sample, learner, seed))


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
    return ConditionalFit(
        cvte=Band(given.at, estimate, std_error, total.band),
        bounds=(low, high),
        bounds_rule=partial(_bounds_band, lower.moved_to(low), upper.moved_to(high)),
        propensity=nuisances.propensity,
        diagnostics=diagnose(everyone),
    )


def _three_scores(scores: Scores, centre: Floats | float, error: Floats | float) -> list[Floats]:
    """For CVTE and its two bounds. The bounds take no correction that would narrow them."""
    plain = replace(scores, corrected=False)
    lower, upper = bound_scores(plain, centre)
    total = scores.explained(centre, error) + scores.unexplained
    return [total, lower, upper + scores.target.members * np.abs(error)]


def _by_group(everyone: Scores, given: Conditioning) -> list[_Curve]:
    """Each category, or arm, is a target population of its own."""
    nuisances, points = everyone.nuisances, []
    for value in given.at:
        sample, rows = everyone.sample, given.values == value
        members = chance = rows * 1.0
        if given.kind == "treatment":
            treated = sample.treated[np.argmax(members)]
            chance = nuisances.propensity if treated else 1 - nuisances.propensity
        if sample.clusters is not None and np.ptp(sample.clusters[rows]) == 0:
            # The question is then about this one cluster, within which the rows are the units.
            sample = replace(sample, clusters=None)
        scores = Scores(sample, nuisances, Target.of(sample, nuisances, members, chance))
        ate, mean = scores.average(scores.ate), scores.target.mean
        doubts = [mean(row) for row in scores.extrapolation(2 * (scores.effect - ate.estimate))]
        total, lower, upper = (
            scores.average(score).doubting(*doubts)
            for score in _three_scores(scores, ate.estimate, scores.centre_error)
        )
        points.append((total.with_noise(mean(scores.unexplained), nuisances), lower, upper))
    # A band for independent groups is wide enough for any others (Šidák).
    return [_Curve(list(means), np.eye(len(points))) for means in zip(*points, strict=True)]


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
    scores = Scores.of_everyone(sample, everyone.nuisances, centring.basis)
    noise = np.sum(everyone.scales**2, axis=0)
    modelled = (everyone.effect - centre) ** 2 + noise
    size, wanted_size = log_trend(modelled, given.values, given.at, sample.weights)
    # The centre's squared error is its variance times a χ², whose standard deviation is √2.
    doubts = [*scores.extrapolation(2 * (scores.effect - centre)), np.sqrt(2) * overshoot]
    curves = []
    for score in _three_scores(scores, centre, overshoot):
        smoother = choose(score / size)
        wanted, parts = wanted_size[:, None] * smoother.wanted, smoother.influence(score / size)
        fits = np.array([wanted @ smoother.coefficients(row / size) for row in (score, *doubts)])
        points = [
            Mean.of(estimate, parts @ row, None).doubting(*errors)
            for (estimate, *errors), row in zip(fits.T, wanted, strict=True)
        ]
        curves.append(_Curve(points, wanted @ _thin(parts)))
    noises = log_trend(noise, given.values, given.at, sample.weights)[1]
    pairs = zip(curves[0].points, noises, strict=True)
    total = [point.with_noise(noise, everyone.nuisances) for point, noise in pairs]
    return [replace(curves[0], points=total), *curves[1:]]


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
