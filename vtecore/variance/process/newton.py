"""The most probable weights for one set of keys, under a prior that favours zeros.

loss(θ) = −log p(y | θ) + Σ sparsity · log(1 + θ² / unit)
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from vtecore.arrays import Floats
from vtecore.variance.process.model import EVERY, SHAPES, Block, Key, Model, Problem, Weights
from vtecore.variance.process.posterior import Posterior, Prepared

# Well above its unit, a weight then has prior density 1/θ, which prefers no scale to another.
SPARSITY = 0.5
# The θ² at which a covariate starts to bend a surface as high as the noise; a higher one needs
# less. Any other weight's unit is σ² / rows, the least variance that the rows could tell from zero.
SHAPE_UNIT = 4e-3
DEAD = 0.05  # a θ² below this share of its unit does nothing, and is dropped
SETTLED = 0.3  # a change in log probability too small to matter
MOST_STEPS = 25
FIRST_DAMPING = 4.0  # which keeps a weight's first step to a fraction of itself
EASING, BRAKING = 3, 6  # divide it after a gain, and multiply it after a failure
WILD = 4.0  # held-out errors: normal noise passes this once in 16,000 rows


@dataclass(frozen=True, eq=False)
class Tuned:
    """A model at its chosen weights, and what the choice does to the noise, as shares of it."""

    model: Model
    optimism: float  # by which tuning on the same rows has shrunk the squared residuals
    doubt: float  # the standard error that the choice adds


class Search:
    """Newton's method from `weights`. `firmness` scales the prior on the surfaces' shapes."""

    def __init__(
        self, problem: Problem, weights: Weights, blocks: list[Block], firmness: float = 1.0
    ) -> None:
        self.model = model = Model(problem, weights)
        self.blocks = [Prepared(model, block) for block in blocks]
        self.rows = sum(len(block.rows) for block in blocks)
        self.posterior = Posterior(model, model.theta, self.blocks)
        # A surface's two amplitudes share the cost of one weight.
        costs = {"noise": 0, "amplitude": 1 / 2} | dict.fromkeys(SHAPES, firmness)
        # The more covariates there are, the more of them look useful by chance. The floors keep
        # each logarithm above 1.
        covariates = max(problem.design.numbers.shape[1], 3)
        sparsity = SPARSITY * np.log10(max(covariates, 10))
        self.sparsity = sparsity * np.array([costs.get(key.kind, 1) for key in model.keys])
        # A line survives if its χ² exceeds 1 + 2 · sparsity. Chance reaches about 2 log covariates.
        is_line = [key.kind == "line" and key.column != EVERY for key in model.keys]
        self.sparsity[is_line] = np.log(covariates) - 1 / 2
        noise = self.posterior.noise.mean()
        self.units = np.full(len(model.keys), noise / self.rows)
        for term in model.surfaces.values():
            height = np.mean(term.amplitudes(model.theta) ** 2)
            self.units[term.index[term.cuts[0] :]] = SHAPE_UNIT * noise / max(height, noise)

    def loss(self, posterior: Posterior | None = None) -> float:
        posterior = posterior or self.posterior
        return posterior.loss + float(self.sparsity @ np.log1p(posterior.theta**2 / self.units))

    def curvature(self, damping: float) -> Floats:
        """The information, plus that of the parabola which bounds the penalty from above."""
        prior = (2 * self.sparsity + damping) / (self.units + self.posterior.theta**2)
        return np.asarray(self.posterior.slopes[1] + np.diag(prior))

    def descend(self, steps: int = MOST_STEPS) -> Self:
        """Levenberg and Marquardt's steps: longer after a gain, and shorter after a failure."""
        damping = FIRST_DAMPING
        for _ in range(steps):
            theta = self.posterior.theta
            gradient = self.posterior.slopes[0] + 2 * self.sparsity * theta / (
                self.units + theta**2
            )
            try:
                step = np.linalg.solve(self.curvature(damping), gradient)
                trial = Posterior(self.model, theta - step, self.blocks)
                gain = self.loss() - self.loss(trial)
            except np.linalg.LinAlgError:
                gain = -np.inf
            if gain > 0:
                self.posterior, damping = trial, damping / EASING
            else:
                damping = max(BRAKING * damping, FIRST_DAMPING)
            if abs(gain) < SETTLED:
                break
        return self

    def without_idle_steps(self, steps: list[Key]) -> Self:
        """Zero each step that gains less than log rows: Schwarz's price for a weight and a cut."""
        for position in map(self.model.keys.index, steps):
            theta = np.where(np.arange(len(self.model.keys)) == position, 0, self.posterior.theta)
            trial = Posterior(self.model, theta, self.blocks)
            if trial.loss - self.posterior.loss < np.log(self.rows):
                self.posterior = trial
        return self

    def survivors(self) -> Weights:
        """The weights that do something. A surface needs both a height and a shape."""
        theta = self.posterior.theta
        is_alive = (theta**2 > DEAD * self.units) | (self.sparsity == 0)
        for term in self.model.surfaces.values():
            heights, shapes = np.split(term.index, term.cuts[:1])
            is_alive[heights] = is_alive[heights].any() and is_alive[shapes].any()
            is_alive[shapes] &= is_alive[heights[0]]
        return {key: float(theta[i]) for i, key in enumerate(self.model.keys) if is_alive[i]}

    def tamed(self, outcome: Floats) -> Search:
        """The same with each outcome drawn to within `WILD` errors of its held-out prediction.

        A normal likelihood would build a surface round each outlier, and so take noise for signal.
        """
        posterior, problem, tamed = self.posterior, self.model.problem, outcome.copy()
        for block in posterior.solved:
            rows, precision = block.data.block.rows, posterior.precision(block)
            fitted = block.data.outcome - posterior.alpha(block) / precision
            reach = WILD / np.sqrt(precision)
            tamed[rows] = outcome[rows].clip(fitted - reach, fitted + reach)
        if np.array_equal(tamed, problem.outcome):
            return self
        blocks = [data.block for data in self.blocks]
        return Search(replace(problem, outcome=tamed), self.survivors(), blocks)

    def conclude(self, problem: Problem) -> Tuned:
        """Take the weights' posterior to be normal, with the curvature as its precision."""
        posterior, noise = self.posterior, self.model.noise
        # Doubt about the noise that clusters share is doubt between two kinds of noise.
        free = np.ix_(*2 * [[key.kind != "cluster" for key in self.model.keys]])
        covariance = np.zeros_like(posterior.slopes[1])
        curvature = self.curvature(0)
        # An arm with no residuals shows no average information, though its noise is best known.
        # The expected information is at least 2θ² Σ k², of which chance seldom takes half.
        least = sum(
            (posterior.precision(block) * block.data.loudness) ** 2 @ block.data.arms
            for block in posterior.solved
        )
        curvature[noise, noise] = np.maximum(
            curvature[noise, noise], posterior.theta[noise] ** 2 * least
        )
        covariance[free] = np.linalg.pinv(curvature[free], rtol=0, hermitian=True)
        # The variance of σ₀² + σ₁², beyond the 2σ⁴ / rows that plain residuals would give. Effects
        # that differ among many levels are as little seen as noise, so theirs is added in.
        keys = enumerate(self.model.keys)
        unseen = noise + [i for i, key in keys if (key.kind, key.owner) == ("many levels", 1)]
        sizes = np.sum([data.arms.sum(axis=0) for data in self.blocks], axis=0).clip(min=1)
        slopes, plain = 2 * posterior.theta[unseen], 2 * np.sum(posterior.noise**2 / sizes)
        excess = max(slopes @ covariance[np.ix_(unseen, unseen)] @ slopes - plain, 0)
        # Each weight that the data decide takes a row's worth from the residuals that it was tuned
        # on, and adds as much to the others.
        taken = np.delete(np.vecdot(covariance, posterior.slopes[1]), noise).sum() / self.rows
        optimism = taken * (2 * self.rows / len(problem.arm) - 1)
        doubt = np.hypot(np.sqrt(excess) / posterior.noise.sum(), taken)
        return Tuned(Model(problem, self.survivors()), float(optimism), float(doubt))
