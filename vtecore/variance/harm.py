"""Bounds on P(Y(1) − Y(0) < t), after Makarov (1982), with a cut that depends on the covariates.

For any cut c(x), Y(1) ≤ c with Y(0) > c − t is harm, so the share is at least
P(Y(1) ≤ c) − P(Y(0) ≤ c − t). A model only chooses c; the two probabilities are debiased.
"""

from dataclasses import dataclass

import numpy as np

from vtecore.arrays import Floats, Ints
from vtecore.inference import Interval
from vtecore.variance.nuisances import two_valued
from vtecore.variance.scores import Scores

CUT_QUANTILES = np.r_[0, 0.005, 0.02, np.linspace(0.05, 0.95, 13), 0.98, 0.995, 1]
LAW_POINTS = 500
MOST_LEVELS = 100  # an outcome with no more distinct values than this, each repeated, is discrete


@dataclass(frozen=True, eq=False)
class _Law:
    """One arm's outcome on the held-out rows, as location + scale · z."""

    z: Floats  # evenly spaced quantiles on the training rows
    location: Floats | float
    scale: Floats | float
    levels: Floats | None  # the values of a discrete outcome, to which the law is rounded
    slack: float = 0.0  # keeps a quantile at or above its own z, whatever the rounding

    def at_most(self, cut: Floats) -> Floats:
        if self.levels is not None:
            edges = np.r_[-np.inf, (self.levels[1:] + self.levels[:-1]) / 2, np.inf]
            cut = edges[np.searchsorted(self.levels, cut, side="right")]
        return np.searchsorted(self.z, (cut - self.location) / self.scale, "right") / len(self.z)

    def quantile(self, level: float) -> Floats:
        z = self.z[int(level * (len(self.z) - 1))] + self.slack
        value: Floats = np.atleast_1d(self.location + self.scale * z)
        if self.levels is None:
            return value
        return self.levels[np.searchsorted((self.levels[1:] + self.levels[:-1]) / 2, value)]


@dataclass(frozen=True, eq=False)
class _Coin:
    """A two-valued outcome, whose mean settles its law."""

    levels: Floats
    mean: Floats

    def at_most(self, cut: Floats) -> Floats:
        low, high = self.levels
        return np.where(cut < high, (cut >= low) * (high - self.mean) / (high - low), 1.0)

    def quantile(self, level: float) -> Floats:
        return np.full_like(self.mean, self.levels[round(level)])


def share_harmed(scores: Scores, threshold: float) -> Interval:
    """(low, high) for the share of units whose effect is below `threshold`."""
    outcome = scores.sample.outcome
    if abs(threshold) > np.ptp(outcome) + np.abs(scores.effect).max():
        return float(threshold > 0), float(threshold > 0)
    # An effect that equals the threshold is no harm, whatever the rounding.
    threshold -= 1e-13 * (np.abs(outcome).max() + abs(threshold))
    harmed, spared = (
        max(_at_least(scores, arm, gap, adjusted) for adjusted in (True, False))
        for arm, gap in ((1, threshold), (0, -threshold))
    )
    low, high = sorted(np.clip([harmed, 1 - spared], 0, 1))
    return float(low), float(high)


def _at_least(scores: Scores, arm: int, gap: float, adjusted: bool) -> float:
    """A lower bound on P(Y(arm) − Y(other) < gap); the cut is one number unless `adjusted`."""
    outcome, target = scores.sample.outcome, scores.target
    arms, offsets = [arm, 1 - arm], np.array([[0], [gap]])
    cuts, chances = np.zeros((2, 2, len(outcome)))
    for train, test in scores.nuisances.split:
        laws = [_law(scores, a, train, test, adjusted) for a in arms]
        # A cut of −∞ gives the bound 0.
        best, best_below = np.full((2, 1), -np.inf), np.zeros((2, 1))
        for level in CUT_QUANTILES:
            pair = laws[0].quantile(level) - offsets
            below = np.array([law.at_most(cut) for law, cut in zip(laws, pair, strict=True)])
            better = below[0] - below[1] > best_below[0] - best_below[1] + 1e-9
            best, best_below = np.where(better, pair, best), np.where(better, below, best_below)
        cuts[:, test], chances[:, test] = best, best_below
    shares = chances + target.arms[arms] * ((outcome <= cuts) - chances)
    return target.mean(shares[0] - shares[1])


def _law(scores: Scores, arm: int, train: Ints, test: Ints, adjusted: bool) -> _Law | _Coin:
    outcome, means, scales = scores.sample.outcome, scores.nuisances.means[arm], scores.scales[arm]
    if adjusted and two_valued(outcome):
        return _Coin(np.array([outcome.min(), outcome.max()]), means[test])
    rows = train[scores.sample.treated[train] == arm]
    z = np.quantile(
        scores.residual[rows] / scales[rows] if adjusted else outcome[rows],
        np.linspace(0, 1, LAW_POINTS),
        weights=scores.target.weights[rows] * scores.target.arms[arm, rows],
        method="inverted_cdf",
    )
    if not adjusted:
        return _Law(z, 0.0, 1.0, None)
    levels = np.unique(outcome[rows])
    discrete = len(levels) <= min(MOST_LEVELS, len(rows) / 4)
    return _Law(z, means[test], scales[test], levels if discrete else None, slack=1e-6)
