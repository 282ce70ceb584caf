"""Scores: one number a row, whose mean is right even if the nuisances are slightly wrong.

    ψ = (τ − ATE)² + 2(τ − ATE)(w₁ − w₀) r + Σ_a [v_a + w_a (r² − v_a)]

The first two terms score Var τ, and the sum scores the noise. Errors δ_a in the fitted means
leave a bias of −E(δ₁ − δ₀)² in the first part and E(δ₀² + δ₁²) in the second.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vtecore.arrays import Floats
from vtecore.variance.means import Mean
from vtecore.variance.nuisances import Nuisances
from vtecore.variance.records import TreatmentSample
from vtecore.variance.weighting import Target

# How far, in noise standard deviations, a fit may be off where its arm has too few rows to check.
EXTRAPOLATION = 0.25
# The standard error allowed for a second-order correction, as a share of the correction.
CORRECTION_DOUBT = 0.5


@dataclass(frozen=True, eq=False)
class Scores:
    """The scores for one target population."""

    sample: TreatmentSample
    nuisances: Nuisances
    target: Target

    @classmethod
    def of_everyone(
        cls, sample: TreatmentSample, nuisances: Nuisances, local: Floats | None = None
    ) -> Scores:
        """The whole population's scores. Results keep them, so they drop the covariates."""
        everyone = np.ones(len(sample.outcome))
        sample = replace(sample, covariates=np.empty((len(everyone), 0)))
        return cls(sample, nuisances, Target.of(sample, nuisances, everyone, everyone, local))

    def average(self, score: Floats, doubt: float = 0.0) -> Mean:
        """A score's mean; `doubt` is an error that the score's spread does not show."""
        return Mean.of(
            self.target.mean(score), self.target.influence(score), self.sample.clusters, doubt
        )

    def own(self, by_arm: Floats) -> Floats:
        """Each row's value in the arm that it is in."""
        return np.asarray(np.where(self.sample.treated, by_arm[1], by_arm[0]))

    @cached_property
    def residual(self) -> Floats:
        return np.asarray(self.sample.outcome - self.own(self.nuisances.means))

    @cached_property
    def effect(self) -> Floats:
        """τ(x)."""
        return np.asarray(self.nuisances.means[1] - self.nuisances.means[0])

    @cached_property
    def scales(self) -> Floats:
        """s_a(x), scaled so that s_a² and r² have the same weighted mean in each arm."""
        shapes, weights = self.nuisances.scales, self.target.arms * self.sample.weights
        factors = weights @ self.residual**2 / np.sum(weights * shapes**2, axis=1)
        return np.asarray(shapes * np.sqrt(np.maximum(factors, 1e-12))[:, None])

    def correction(self, untreated: Floats, treated: Floats, strict: bool = True) -> Floats:
        """(c₀ w₀ + c₁ w₁) r, which corrects a function of f₀ and f₁ with slopes c₀ and c₁."""
        slopes = enumerate((untreated, treated))
        return self.residual * sum(self.target.representer(*pair, strict) for pair in slopes)

    def noise_mean(self, arm: int, size: Floats, observed: Floats) -> Floats:
        """m + w_a (observed − m), the score for E[observed] in arm a, with m ∝ `size`."""
        weights = self.target.arms[arm]
        model = size * self.target.mean(weights * observed) / self.target.mean(weights * size)
        return np.asarray(self.target.members * model + weights * (observed - model))

    @cached_property
    def ate(self) -> Floats:
        """τ + (w₁ − w₀) r."""
        ones = np.ones_like(self.effect)
        return self.target.members * self.effect + self.correction(-ones, ones)

    def explained(self, centre: Floats | float) -> Floats:
        """(τ − c)² + 2(τ − c)(w₁ − w₀) r, with c the mean effect."""
        centred = self.effect - centre
        return self.target.members * centred**2 + 2 * self.correction(
            -centred, centred, strict=False
        )

    @cached_property
    def unexplained(self) -> Floats:
        """Σ_a v_a + w_a (r² − v_a)."""
        untreated, treated = (
            self.noise_mean(a, self.scales[a] ** 2, self.residual**2) for a in (0, 1)
        )
        return untreated + treated

    @cached_property
    def effect_error(self) -> Floats:
        """E(δ₁ − δ₀)², by which `explained` falls short."""
        errors = self.nuisances.errors
        return np.asarray(self.target.members * (errors[0, 0] + errors[1, 1] - 2 * errors[0, 1]))

    @cached_property
    def own_error(self) -> Floats:
        """δ_a², for the arm that each row is in."""
        return self.own(np.einsum("aan->an", self.nuisances.errors))

    @cached_property
    def residual_error(self) -> Floats:
        """Σ_a w_a δ_a², by which `unexplained` is too large."""
        return np.asarray(self.target.arms.sum(axis=0) * self.own_error)

    @property
    def second_order(self) -> Floats:
        """About −2δ₀δ₁: the correction to ψ."""
        return self.effect_error - self.residual_error

    def extrapolation(self, centre: Floats | float) -> Floats:
        """(4, n): what an error in each arm's mean, then variance, adds where the cap binds."""
        slips = EXTRAPOLATION * self.target.unseen * self.scales
        return np.vstack([2 * (self.effect - centre) * slips, self.scales * slips])
