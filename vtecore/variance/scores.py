"""Scores: one number a row, whose mean is right even if the nuisances are slightly wrong.

    ψ = (τ − ATE)² + 2(τ − ATE)(w₁ − w₀) r + Σ_a [v_a + w_a (r² − v_a)]

The first two terms score Var τ, and the sum scores the noise. Errors δ_a in the fitted means
leave a bias of −E(δ₁ − δ₀)² in the first part and E(δ₀² + δ₁²) in the second. The corrected score
adds the posterior's value of the first, and keeps only the noise's share of r².
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vtecore.arrays import Floats
from vtecore.variance.means import Mean
from vtecore.variance.nuisances import Nuisances
from vtecore.variance.records import TreatmentSample
from vtecore.variance.weighting import Target


@dataclass(frozen=True, eq=False)
class Scores:
    """The scores for one target population."""

    sample: TreatmentSample
    nuisances: Nuisances
    target: Target
    corrected: bool = True

    @classmethod
    def of_everyone(
        cls, sample: TreatmentSample, nuisances: Nuisances, local: Floats | None = None
    ) -> Scores:
        """The whole population's scores. Results keep them, so they drop the covariates."""
        everyone = np.ones(len(sample.outcome))
        sample = replace(sample, covariates=np.empty((len(everyone), 0)))
        return cls(sample, nuisances, Target.of(sample, nuisances, everyone, everyone, local))

    def average(self, score: Floats) -> Mean:
        return Mean.of(self.target.mean(score), self.target.influence(score), self.sample.clusters)

    def own(self, by_arm: Floats) -> Floats:
        """Each row's value in the arm that it is in."""
        return np.asarray(np.where(self.sample.treated, by_arm[1], by_arm[0]))

    @cached_property
    def residual(self) -> Floats:
        return np.asarray(self.sample.outcome - self.own(self.nuisances.means))

    @cached_property
    def noise(self) -> Floats:
        """The residual, shrunk to the noise's size if the scores are corrected."""
        return (
            self.residual * np.sqrt(self.nuisances.noise_share) if self.corrected else self.residual
        )

    @cached_property
    def effect(self) -> Floats:
        """τ(x)."""
        return np.asarray(self.nuisances.means[1] - self.nuisances.means[0])

    @cached_property
    def scales(self) -> Floats:
        """s_a(x), scaled so that its square and the noise's have the same mean in each arm."""
        shapes, weights = self.nuisances.scales, self.target.arms * self.sample.weights
        factors = weights @ self.noise**2 / np.sum(weights * shapes**2, axis=1)
        return np.asarray(shapes * np.sqrt(np.maximum(factors, 1e-12))[:, None])

    def correction(self, untreated: Floats, treated: Floats) -> Floats:
        """(c₀ w₀ + c₁ w₁) r, which corrects a function of f₀ and f₁ with slopes c₀ and c₁."""
        represent = self.target.representer
        return self.residual * (represent(0, untreated) + represent(1, treated))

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

    @cached_property
    def centre_error(self) -> float:
        """What centring at the estimated ATE takes from Var τ: that estimate's variance.

        Holding a row out moves its τ against its own residual, and this and `effect_error` together
        undo that. The noise that a cluster shares is never held out, so its part counts negatively.
        """
        variance = self.average(self.ate).std_error ** 2
        if self.sample.clusters is None or self.sample.has_cluster_covariate:
            return variance
        return 2 * float(np.sum(self.target.influence(self.ate) ** 2)) - variance

    def explained(self, centre: Floats | float, centre_error: Floats | float = 0.0) -> Floats:
        """(τ − c)² + 2(τ − c)(w₁ − w₀) r, with c the mean effect."""
        centred = self.effect - centre
        squares = centred**2 + centre_error + self.corrected * self.nuisances.effect_error
        return self.target.members * squares + 2 * self.correction(-centred, centred)

    @cached_property
    def unexplained(self) -> Floats:
        """Σ_a v_a + w_a (r² − v_a)."""
        untreated, treated = (
            self.noise_mean(a, self.scales[a] ** 2, self.noise**2) for a in (0, 1)
        )
        return untreated + treated

    def extrapolation(self, slope: Floats | float) -> Floats:
        """(2, n): what each arm adds to E[slope · τ] if it errs all one way where the cap binds."""
        return np.asarray(slope * self.target.unseen * np.sqrt(self.nuisances.effect_error))
