"""Weights that carry each arm's residuals over to a target population.

Raw weights 1/e have infinite variance where overlap is poor. These are capped, and then shifted
to balance the few functions along which a fitted mean is most likely to be wrong.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from vtecore.arrays import Floats, cluster_sums, effective_size, location_scale
from vtecore.variance.nuisances import Nuisances
from vtecore.variance.records import TreatmentSample

SAFE_WEIGHT = 1 / 0.15  # never capped
LOOSE = 0.5  # the ridge, per row, on a trend that is balanced only in part


def cap(units: float, known: bool) -> float:
    """The largest weight allowed, over the arm's mean weight. It grows, so the bias dies out.

    It is higher where the propensity is `known`, as the weights are then free of error.

    >>> cap(400.0, known=False), cap(256.0, known=True)
    (2.0, 4.0)
    """
    return float(max(units if known else units / 25, 5) ** 0.25)


@dataclass(frozen=True, eq=False)
class Target:
    """A population to average over, and how each arm stands in for it."""

    members: Floats  # (n,): 1 for a row of the population, else 0
    weights: Floats  # (n,): the sample weights
    arms: Floats  # (2, n): w_a, about 1[A = a] / e_a(x)
    unseen: Floats  # (2, n): the share of each member that the cap leaves to the model alone
    balanced: Floats  # (k, n): a constant or `local`, then the trends f₀, f₁, τ and logit e

    @classmethod
    def of(
        cls,
        sample: TreatmentSample,
        nuisances: Nuisances,
        members: Floats,
        chance: Floats,
        local: Floats | None = None,
    ) -> Target:
        """`chance` is P(member | x). The weights also balance the functions `local`, if given."""
        weights, propensity = sample.weights, nuisances.propensity
        arms, unseen = np.zeros((2, 2, len(weights)))
        for arm, share in enumerate((1 - propensity, propensity)):
            rows = (sample.treated == arm) & (chance > 0)
            ideal = chance / share
            size = effective_size(cluster_sums(weights * rows, sample.clusters))
            typical = (weights @ members) / (weights @ rows)
            most = max(cap(size, sample.propensity is not None) * typical, SAFE_WEIGHT)
            capped = np.minimum(ideal, most)
            unseen[arm] = members * (1 - capped / np.maximum(ideal, 1e-300))
            arms[arm] = rows * capped * (weights @ members) / (weights @ (rows * capped))
        trends = np.vstack([nuisances.means, np.diff(nuisances.means, axis=0), logit(propensity)]).T
        location, scale = location_scale(trends, weights * members)
        # A trend that is only rounding error is left out.
        floor = 1e-4 * np.r_[np.full(3, sample.outcome.std()), 1]
        trends = ((trends - location) / np.hypot(scale, floor)).T
        balanced = np.vstack([np.ones(len(weights)) if local is None else local, trends])
        return cls(members, weights, arms, unseen, balanced)

    def mean(self, score: Floats) -> float:
        return float(self.weights @ score / (self.weights @ self.members))

    def influence(self, score: Floats) -> Floats:
        """Each row's part in the error of `mean(score)`."""
        centred = score - self.members * self.mean(score)
        return np.asarray(self.weights * centred / (self.weights @ self.members))

    def representer(self, arm: int, slope: Floats, strict: bool) -> Floats:
        """γ ≈ slope · w_a, moved so that Σ γ b equals the members' Σ slope · b for each balanced b.

        Unless `strict`, only the arm's own mean is balanced in full among the trends: the others
        can cost more in variance than they save in bias.
        """
        start, rows = slope * self.arms[arm], self.arms[arm] > 0
        functions, weights = self.balanced[:, rows], self.weights[rows]
        shortfall = self.balanced @ (self.weights * (self.members * slope - start))
        # A ridge worth one row stops a small arm from being stretched too far.
        ridge = weights.mean() + (not strict) * LOOSE * weights.sum() * (np.arange(4) != arm)
        gram = (functions * weights) @ functions.T
        gram += np.diag(np.r_[np.full(len(gram) - 4, 1e-6), ridge])
        start[rows] += np.linalg.solve(gram, shortfall) @ functions
        return np.asarray(start)
