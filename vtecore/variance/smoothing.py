"""Regression of a score on one variable V, by a natural cubic spline of chosen size."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicSpline

from vtecore.arrays import Floats, Ints, cluster_sums, effective_size, location_scale

SIZES = (4, 6, 9, 13, 19, 28)  # knots, growing by about a half
OUTER_KNOTS = 0.025, 0.975  # quantiles; beyond them too few rows could place a bend
UNITS_PER_KNOT = 25  # at least, for a standard error that can be trusted
GROWTH_TOLL = 5.0  # the χ² that a larger spline must gain, so that noise seldom enlarges it
MOST_LEVERAGE = 0.9  # a unit that is fitted exactly has no residual to scale up
LEAST_TREND = 0.01  # of the mean, added before taking logarithms


@dataclass(frozen=True, eq=False)
class Smoother:
    """Weighted least squares on a basis that is orthonormal in the sample."""

    size: int  # the knots asked for; ties can leave fewer, k
    basis: Floats  # (k, n)
    wanted: Floats  # (m, k): the basis at the points asked for
    shares: Floats  # (n,): the weights, summing to 1
    clusters: Ints | None

    @classmethod
    def of(
        cls, values: Floats, at: Floats, size: int, weights: Floats, clusters: Ints | None
    ) -> Smoother:
        """`size` knots at evenly spaced quantiles; beyond the outer ones the spline is straight."""
        shares = weights / weights.sum()
        location, scale = location_scale(values, weights)
        distinct, codes = np.unique(values, return_inverse=True)
        mass = np.bincount(codes, shares)
        ranks, distinct = np.cumsum(mass) - mass / 2, (distinct - location) / scale
        knots = np.unique(np.interp(np.linspace(*OUTER_KNOTS, size), ranks, distinct))
        spline = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")

        def evaluate(points: Floats) -> Floats:
            points = (points - location) / scale
            inner = np.clip(points, knots[0], knots[-1])
            end_slopes = spline(knots[[0, -1]], 1)
            beyond = np.column_stack([np.minimum(points - inner, 0), np.maximum(points - inner, 0)])
            return np.asarray(spline(inner) + beyond @ end_slopes)

        basis = evaluate(values).T
        sizes, axes = np.linalg.eigh((basis * shares) @ basis.T)
        kept = sizes > 1e-10 * sizes[-1]
        whitening = axes[:, kept] / np.sqrt(sizes[kept])
        return cls(size, whitening.T @ basis, evaluate(at) @ whitening, shares, clusters)

    def coefficients(self, score: Floats) -> Floats:
        return self.basis @ (self.shares * score)

    def fitted(self, score: Floats) -> Floats:
        return self.coefficients(score) @ self.basis

    def influence(self, score: Floats) -> Floats:
        """(units, k): each row's or cluster's part in the coefficients' error, as in HC2."""
        errors = self.shares * (score - self.fitted(score))
        parts = cluster_sums((self.basis * errors).T, self.clusters)
        parts /= np.sqrt(1 - np.minimum(self._leverage, MOST_LEVERAGE))[:, None]
        return parts

    @cached_property
    def _leverage(self) -> Floats:
        # A cluster's leverage is spread over the directions that its rows span.
        own = cluster_sums((self.basis * self.shares).T, self.clusters)
        return np.asarray(np.sum(own**2, axis=1) / cluster_sums(self.shares, self.clusters))


def smoothers(values: Floats, at: Floats, weights: Floats, clusters: Ints | None) -> list[Smoother]:
    """The splines that a sample of this size can bear, from the smallest up."""
    units = effective_size(cluster_sums(weights, clusters))
    sizes = [
        size
        for size in SIZES
        if units ** (1 / 6) - 1 < size <= max(units / UNITS_PER_KNOT, SIZES[0])
    ]
    return [Smoother.of(values, at, size, weights, clusters) for size in sizes]


def choose_smoother(score: Floats, options: list[Smoother]) -> Smoother:
    """The smallest spline that no larger one clearly beats, enlarged once more if it had to grow.

    The extra step keeps the smoothing bias below the noise, as honest bands need.
    """
    centred = score - options[0].shares @ score
    risks = []
    for smoother in options:
        noise = np.sum(smoother.influence(score) ** 2)
        # Mallows' criterion, and a toll for growing at all.
        penalty = noise * (2 + (smoother is not options[0]) * GROWTH_TOLL / smoother.size)
        risks.append(penalty - np.sum(smoother.coefficients(centred) ** 2))
    best = int(np.argmin(risks))
    return options[min(best + (best > 0), len(options) - 1)]


def log_trend(positive: Floats, values: Floats, at: Floats, weights: Floats) -> list[Floats]:
    """A stiff, positive curve through `positive`, at `values` and at `at`."""
    logs = np.log(positive + LEAST_TREND * np.average(positive, weights=weights))
    smoother = Smoother.of(values, at, SIZES[0], weights, None)
    fits = smoother.fitted(logs), smoother.wanted @ smoother.coefficients(logs)
    return [np.exp(np.clip(fit, logs.min(), logs.max())) for fit in fits]
