"""The marginal likelihood of some blocks of rows, with its gradient and information.

Rows of different blocks are linked by the lines alone, so K = B + U diag(d) U' with B block
diagonal. By Woodbury's identity K⁻¹ = B⁻¹ − V P V', where V = B⁻¹U and P = (diag(1/d) + U'V)⁻¹.
With α = K⁻¹y and K_k = ∂K/∂θ_k, the loss −log p(y) has

    gradient_k = ½ tr[(K⁻¹ − αα') K_k],    information_kl = ½ (K_k α)' K⁻¹ (K_l α),

the "average information" of Gilmour, Thompson and Cullis (1995).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from vtecore.arrays import Floats
from vtecore.variance.process.model import LEAST_NOISE, Block, Model, Term

# The prior variance of a constant: no limit in practice, for an outcome of variance 1.
CONSTANT = 100.0


def invert(matrix: Floats) -> tuple[Floats, float]:
    """The inverse and log determinant of a positive definite matrix, which is overwritten."""
    factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The covariance is not positive definite.")
    log_determinant = 2 * float(np.log(factor.diagonal()).sum())
    half = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse = half + half.T
    inverse.flat[:: len(inverse) + 1] /= 2
    return inverse, log_determinant


class Prepared:
    """What a model needs of a block, whatever its weights."""

    def __init__(self, model: Model, block: Block) -> None:
        self.block = block
        self.outcome = model.problem.outcome[block.rows]
        self.loudness = model.problem.loudness[block.rows]
        self.arms = np.eye(len(model.noise))[block.arm]
        self.lines = model.lines.columns(block, model.problem.sides.T[block.arm])
        self.features = [term.features(block.rows) for term in model.terms]


@dataclass(frozen=True, eq=False)
class Solved:
    """A block at given weights."""

    data: Prepared
    correlations: list[Floats]  # E, for each term
    inverse: Any  # B⁻¹; sparse where B is diagonal
    log_determinant: float
    lines: Floats  # V
    outcome: Floats  # B⁻¹y


class Posterior:
    """The model at weights `theta`, given the outcomes of `blocks`."""

    def __init__(self, model: Model, theta: Floats, blocks: list[Prepared]) -> None:
        self.model, self.theta = model, theta
        self.noise = theta[model.noise] ** 2 + LEAST_NOISE
        self.solved = [self._solve(data) for data in blocks]
        self.gram: Floats = np.sum([s.data.lines.T @ s.lines for s in self.solved], axis=0)
        self.moments: Floats = np.sum([s.data.outcome @ s.lines for s in self.solved], axis=0)
        variances = theta[model.lines.index] ** 2 @ model.lines.members
        roots = np.sqrt(np.r_[np.full(len(self.noise), CONSTANT), variances])
        scale = np.outer(roots, roots)
        inverse, log_determinant = invert(np.eye(len(roots)) + scale * self.gram)
        self.covariance: Floats = scale * inverse  # P, of the lines' coefficients
        self.coefficients: Floats = self.covariance @ self.moments
        within = sum(s.log_determinant + s.data.outcome @ s.outcome for s in self.solved)
        self.loss = float(within + log_determinant - self.moments @ self.coefficients) / 2

    def _solve(self, data: Prepared) -> Solved:
        terms, noise = self.model.terms, self.noise[data.block.arm] * data.loudness
        correlations = [
            term.correlation(self.theta, data.block, features)
            for term, features in zip(terms, data.features, strict=True)
        ]
        if terms:
            covariance = np.diag(noise)
            for term, correlation in zip(terms, correlations, strict=True):
                height = term.amplitudes(self.theta)[data.block.arm]
                covariance += height[:, None] * correlation * height
            inverse, log_determinant = invert(covariance)
        else:
            inverse, log_determinant = sparse.diags_array(1 / noise), float(np.log(noise).sum())
        solutions = inverse @ data.lines, inverse @ data.outcome
        return Solved(data, correlations, inverse, log_determinant, *solutions)

    def alpha(self, block: Solved) -> Floats:
        """A block's part of K⁻¹y."""
        return block.outcome - block.lines @ self.coefficients

    def precision(self, block: Solved) -> Floats:
        """A block's part of the diagonal of K⁻¹."""
        lines = np.einsum("ij,ij->i", block.lines @ self.covariance, block.lines)
        return np.asarray(block.inverse.diagonal() - lines)

    def surprise(self, block: Solved) -> Floats:
        """A block's part of K⁻¹ − αα'."""
        alpha = self.alpha(block)
        left = np.column_stack([block.lines @ self.covariance, alpha])
        return np.asarray(block.inverse - left @ np.column_stack([block.lines, alpha]).T)

    @cached_property
    def slopes(self) -> tuple[Floats, Floats]:
        """The loss's gradient and information."""
        model, theta = self.model, self.theta
        local = [*model.noise, *(*term.index for term in model.terms)]
        gradient, information = np.zeros(len(theta)), np.zeros((len(theta), len(theta)))
        # Each K_k α is T within the blocks, or U Q for a line. These are T'B⁻¹T and V'T.
        within, across = np.zeros((len(local), len(local))), np.zeros((len(self.gram), len(local)))
        for block in self.solved:
            alpha = self.alpha(block)
            arms = 2 * theta[model.noise] * block.data.arms * block.data.loudness[:, None]
            parts = [((self.precision(block) - alpha**2) @ arms / 2, arms * alpha[:, None])]
            if model.terms:
                surprise = self.surprise(block)
                parts += [
                    _term_slopes(term, theta, block.data, features, correlation, surprise, alpha)
                    for term, features, correlation in zip(
                        model.terms, block.data.features, block.correlations, strict=True
                    )
                ]
            gradient[local] += np.concatenate([part[0] for part in parts])
            moves = np.hstack([part[1] for part in parts])
            within += moves.T @ (block.inverse @ moves)
            across += block.lines.T @ moves

        lines, sides = model.lines.index, len(self.noise)
        members = np.pad(theta[lines, None] * model.lines.members, ((0, 0), (sides, 0)))
        left = np.eye(len(self.gram)) - self.gram @ self.covariance  # U'K⁻¹ = left V'
        on_lines, curvature = left @ self.moments, left @ self.gram
        gradient[lines] = members @ (curvature.diagonal() - on_lines**2)
        line_moves = 2 * members * on_lines
        information[np.ix_(local, local)] = within - across.T @ self.covariance @ across
        information[np.ix_(lines, lines)] = line_moves @ curvature @ line_moves.T
        information[np.ix_(lines, local)] = line_moves @ left @ across
        information[np.ix_(local, lines)] = information[np.ix_(lines, local)].T
        return gradient, information / 2


def _term_slopes(
    term: Term,
    theta: Floats,
    data: Prepared,
    features: Floats,
    correlation: Floats,
    surprise: Floats,
    alpha: Floats,
) -> tuple[Floats, Floats]:
    """One block's part of the gradient, and K_k α, for each weight of a term."""
    height, sizes = term.amplitudes(theta)[data.block.arm], data.arms @ term.to_arms.T
    weighted, pull, column = surprise * correlation, height * alpha, height[:, None]
    # An entry z of coordinate u has ∂E = −2 E (u − u')(z − z'). Multiplied out, that is products.
    axes = term.coordinates(theta, features)
    own = axes @ term.axes.T
    smoothed = correlation @ np.hstack(
        [
            sizes * alpha[:, None],
            *(part * pull[:, None] for part in (axes, features, own * features)),
        ]
    )
    widths = np.cumsum([sizes.shape[1], axes.shape[1], features.shape[1]])
    of_sizes, of_axes, of_features, of_products = np.split(smoothed, widths, axis=1)
    total, margin = (correlation @ pull)[:, None], weighted @ height
    spread = (margin[:, None] * axes - weighted @ (column * axes)) @ term.axes.T
    gradient = [margin @ sizes, -2 * height @ (features * spread)]
    crossed = own * (features * total - of_features) - features * (of_axes @ term.axes.T)
    moves = [sizes * total + column * of_sizes, -2 * column * (crossed + of_products)]
    if term.gaps:
        weighted *= column * height
        pulled = correlation * pull
        for key, weight in zip(term.gaps, theta[term.index[term.cuts[1] :]], strict=True):
            gap = data.block.gap(key)
            gradient.append(-weight * np.vdot(weighted, gap)[None])
            moves.append(-2 * weight * column * np.vecdot(pulled, gap)[:, None])
    return np.concatenate(gradient), np.hstack(moves)
