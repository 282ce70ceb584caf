"""Scores for the smallest and largest VTE that the two arms' distributions allow.

VTE = ψ − 2·E[r₀r₁], and r₀r₁ is never observed. But z₀z₁ ≤ g(z₀) + g*(z₁) for any convex g
and its conjugate g*, and each term on the right is observed in one arm. So a wrong model widens
these bounds and cannot invalidate them (the dual bounds of Ji, Lei & Spector 2023).
"""

import numpy as np
from scipy.special import ndtr, ndtri

from vtecore.arrays import Floats, cluster_sums, effective_size
from vtecore.variance.nuisances import two_valued
from vtecore.variance.scores import Scores

KNOTS = 9  # of the map between the two arms' quantiles
TAIL_UNITS = 4  # lie beyond its outer knots, or a fifth of an arm if that is fewer
TILT = 0.02  # of the identity is added to the map, so that it rises even where values tie
CLEAR_GAIN = 2.0  # standard errors, by which the fitted map must beat the identity


def coupling(scores: Scores) -> Floats:
    """The score for 2·E[s₀s₁], from (s₁/s₀) r₀² + (s₀/s₁) r₁²."""
    return _dual(scores, (scores.noise / scores.own(scores.scales)) ** 2 / 2)


def bound_scores(
    scores: Scores, centre: Floats | float, centre_error: Floats | float = 0.0
) -> tuple[Floats, Floats]:
    """Scores for the lower and the upper bound, with `centre` the mean effect."""
    if two_valued(scores.sample.outcome):
        lower, upper = _frechet(scores)
        squared = 2 * centre * scores.ate - scores.target.members * (centre**2 + centre_error)
        return lower - squared, upper - squared
    uncorrelated = scores.explained(centre, centre_error) + scores.unexplained
    quadratic = coupling(scores)
    together, opposed = (
        _tighter(scores, quadratic, _dual(scores, _potentials(scores, sign))) for sign in (1, -1)
    )
    return uncorrelated - together, uncorrelated + opposed


def _dual(scores: Scores, potentials: Floats) -> Floats:
    """The score for 2·E[s₀s₁ (g(z₀) + g*(z₁))], given each row's own g or g*."""
    size = 2 * scores.scales[0] * scores.scales[1]
    return scores.noise_mean(0, size, size * potentials) + scores.noise_mean(
        1, size, size * potentials
    )


def _tighter(scores: Scores, quadratic: Floats, fitted: Floats) -> Floats:
    """Keep g(z) = z²/2, which is sharp for normal noise, unless the fitted g is clearly better."""
    gain = scores.average(quadratic - fitted)
    return fitted if gain.estimate > CLEAR_GAIN * gain.std_error else quadratic


def _potentials(scores: Scores, sign: int) -> Floats:
    """g(z₀) or g*(±z₁) for each row; g′ carries quantiles of z₀ to those of ±z₁ in other folds."""
    treated, weights = scores.sample.treated, scores.sample.weights
    z = scores.noise / scores.own(scores.scales) * np.where(treated, sign, 1)
    sizes = [
        effective_size(cluster_sums(weights * (treated == a), scores.sample.clusters))
        for a in (0, 1)
    ]
    grid = np.linspace(-1, 1, KNOTS) * ndtri(1 - min(TAIL_UNITS / min(sizes), 0.2))
    potentials = np.empty(len(z))
    for train, test in scores.nuisances.split:
        knots = [
            np.quantile(z[rows], ndtr(grid), weights=weights[rows], method="inverted_cdf")
            + TILT * grid
            for rows in (train[~treated[train]], train[treated[train]])
        ]
        for arm, rows in enumerate((test[~treated[test]], test[treated[test]])):
            potentials[rows] = potential(z[rows], knots[arm], knots[1 - arm])
    return potentials


def potential(z: Floats, knots: Floats, images: Floats) -> Floats:
    """g(z), where g′ joins the points (knots, images) and has slope 1 beyond them.

    Swapping `knots` and `images` gives the conjugate g*.

    >>> potential(np.array([0.0, 3.0]), np.array([-1.0, 1.0]), np.array([-1.0, 1.0])).tolist()
    [0.0, 4.5]
    """
    areas = np.diff(knots) * (images[1:] + images[:-1]) / 2
    heights = np.r_[0, np.cumsum(areas)]
    middle = len(knots) // 2
    heights += knots[middle] * images[middle] / 2 - heights[middle]
    inner = np.clip(z, knots[0], knots[-1])
    slope = np.interp(inner, knots, images) + (z - inner)
    left = np.maximum(np.searchsorted(knots, z) - 1, 0)
    return np.asarray(heights[left] + (z - knots[left]) * (images[left] + slope) / 2)


def _frechet(scores: Scores) -> tuple[Floats, Floats]:
    """For a 0/1 outcome, |p₁ − p₀| ≤ E[(Y(1) − Y(0))² | x] ≤ 1 − |p₀ + p₁ − 1|."""
    outcome, members = scores.sample.outcome, scores.target.members
    span = np.ptp(outcome)
    excess = np.sum(scores.nuisances.means - outcome.min(), axis=0) - span
    # Any value between −1 and 1 is valid for a sign. Its posterior mean is the least noisy.
    error = np.sqrt(scores.nuisances.effect_error) + 1e-6 * span
    gains, common = (2 * ndtr(values / error) - 1 for values in (scores.effect, excess))
    lower = members * gains * scores.effect + scores.correction(-gains, gains)
    upper = members * (span - common * excess) - scores.correction(common, common)
    return span * lower, span * upper
