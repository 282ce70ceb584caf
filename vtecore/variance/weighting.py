"""Weights that carry each arm's residuals over to a target population.

Raw weights 1/e have infinite variance where overlap is poor. If a fit's error is bounded, the
weights of least mean squared error are 1/e up to a cap. They are then shifted to balance the fitted
means, along which a fit's error mostly lies.
"""

from dataclasses import dataclass

import numpy as np

from vtecore.arrays import Floats, effective_size, location_scale
from vtecore.variance.nuisances import Nuisances
from vtecore.variance.records import TreatmentSample

# The cap, over the arm's mean weight, is its number of units to this power. A higher power leaves
# less bias and more variance; this one balances them when a fit's squared error falls as 1/√n.
CAP_POWER = 1 / 4


@dataclass(frozen=True, eq=False)
class Target:
    """A population to average over, and how each arm stands in for it."""

    members: Floats  # (n,): 1 for a row of the population, else 0
    weights: Floats  # (n,): the sample weights
    arms: Floats  # (2, n): w_a, about 1[A = a] / e_a(x)
    unseen: Floats  # (2, n): the share of each member that the cap leaves to the model alone
    balanced: Floats  # (k, n): a constant or `local`, then f₀ and f₁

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
            cap = (
                effective_size(weights * rows) ** CAP_POWER * (weights @ members) / (weights @ rows)
            )
            floor = np.maximum(share, chance / cap + 1e-300)
            unseen[arm] = members * (1 - share / floor)
            capped = rows * chance / floor
            arms[arm] = capped * (weights @ members) / (weights @ capped)
        centre = np.average(nuisances.means, axis=1, weights=weights * members, keepdims=True)
        trends = (nuisances.means - centre) / location_scale(sample.outcome, weights * members)[1]
        balanced = np.vstack([np.ones(len(weights)) if local is None else local, trends])
        return cls(members, weights, arms, unseen, balanced)

    def mean(self, score: Floats) -> float:
        return float(self.weights @ score / (self.weights @ self.members))

    def influence(self, score: Floats) -> Floats:
        """Each row's part in the error of `mean(score)`."""
        centred = score - self.members * self.mean(score)
        return np.asarray(self.weights * centred / (self.weights @ self.members))

    def representer(self, arm: int, slope: Floats) -> Floats:
        """γ ≈ slope · w_a, moved so that Σ γ b equals the members' Σ slope · b for each balanced b.

        A ridge worth one row stops a mean that hardly varies from being balanced at any cost.
        """
        start, rows = slope * self.arms[arm], self.arms[arm] > 0
        functions, weights = self.balanced[:, rows], self.weights[rows]
        shortfall = self.balanced @ (self.weights * (self.members * slope - start))
        ridge = weights.mean() * np.r_[np.full(len(functions) - 2, 1e-6), 1, 1]
        start[rows] += (
            np.linalg.solve((functions * weights) @ functions.T + np.diag(ridge), shortfall)
            @ functions
        )
        return np.asarray(start)
