"""Each row predicted from the rest of its block and, by the lines, from the linked blocks.

The formulas are exact, and need no refit. With k_i the diagonal of K⁻¹, the held-out residual is
r_i = α_i / k_i, and its variance 1 / k_i.
For any quantity t_i with G_ij = Cov(t_i, y_j) and h_i = (G K⁻¹)_ii, leaving y_i out gives

    mean = (Gα)_i − h_i r_i,    variance = Var t_i − (G K⁻¹ G')_ii + h_i² / k_i.
"""

from dataclasses import dataclass
from itertools import batched

import numpy as np

from vtecore.arrays import Floats
from vtecore.variance.process.missed import Missed, missed_signal, probe
from vtecore.variance.process.model import LEAST_NOISE, Block
from vtecore.variance.process.newton import Tuned
from vtecore.variance.process.posterior import Posterior, Prepared, Solved

# So many rows share their lines. More would cost memory, and gain next to nothing.
LINKED_ROWS = 16_000


@dataclass(frozen=True, eq=False)
class HeldOut:
    """For each row, what the other rows say about it."""

    means: Floats  # (arms, n)
    noise_share: Floats  # (n,): the part of the residual's variance that is noise
    effect_error: Floats  # (n,): the variance of the error in f₁ − f₀
    # These three are shares of σ₀² + σ₁².
    doubt: float  # the standard error that tuning adds to it
    missed: Missed  # what signal common to the arms may have added to it
    missed_effect: Missed  # what Var τ may have lost


def hold_out(tuned: Tuned, size: int, audit: bool) -> HeldOut:
    """Predict within blocks of `size` rows. With `audit`, also look for missed signal."""
    model, problem = tuned.model, tuned.model.problem
    n, arms = len(problem.arm), len(problem.sides)
    means, (share, effect_error), probes = np.empty((arms, n)), np.zeros((2, n)), []
    for parts in batched(model.blocks(size), LINKED_ROWS // size, strict=False):
        blocks = [Prepared(model, Block(problem, rows, remember=False)) for rows in parts]
        posterior = Posterior(model, model.theta, blocks)
        for rows, block in zip(parts, posterior.solved, strict=True):
            arm, precision = block.data.block.arm, posterior.precision(block)
            fitted = block.data.outcome - posterior.alpha(block) / precision
            noise, total = posterior.noise[arm] * block.data.loudness, 1 / precision
            if problem.clusters is not None:
                shared, error = _predict(posterior, block, block.data.arms, of_noise=True)
                fitted, noise, total = fitted - shared, noise + shared**2 + error, total + shared**2
            means[:, rows], share[rows] = fitted, noise / total
            if arms == 2:
                contrast = np.tile([-1.0, 1.0], (len(rows), 1))
                effect, effect_error[rows] = _predict(posterior, block, contrast, of_noise=False)
                means[:, rows] += (np.arange(2)[:, None] - arm) * effect
            if audit and (problem.design.numeric or problem.design.categories):
                probes.append(probe(posterior, block))
    arm, loadings = problem.arm, problem.sides[-1] ** 2
    squares = share * (problem.outcome - np.choose(arm, means)) ** 2
    variances = np.bincount(arm, squares) / np.bincount(arm) + LEAST_NOISE
    most = np.array([variances.min(), (variances / loadings).min()])
    common, effect_side = missed_signal(probes, most)
    # Missed signal that stands clear of chance is moved from the noise to where it belongs.
    found = (common.found + effect_side.found * loadings) / variances
    share *= np.maximum(1 + tuned.optimism - found[arm] / problem.loudness, 0)
    effect_error = effect_error.clip(min=0) + effect_side.found
    missed = common.rest(2 / variances.sum()), effect_side.rest(1 / variances.sum())
    return HeldOut(means, share, effect_error, tuned.doubt, *missed)


def _predict(
    posterior: Posterior, block: Solved, mix: Floats, of_noise: bool
) -> tuple[Floats, Floats]:
    """The held-out mean and variance of Σ_a mix_a f_a(x), or of the clusters' noise likewise."""
    model, data = posterior.model, block.data
    alpha, precision = posterior.alpha(block), posterior.precision(block)
    lines = model.lines.columns(data.block, mix @ model.problem.sides.T * (not of_noise))
    mean, (variance, gain) = lines @ posterior.coefficients, np.zeros((2, len(alpha)))
    cross = None
    for term, correlation in zip(model.terms, block.correlations, strict=True):
        if term.is_noise == of_noise:
            height = term.amplitudes(posterior.theta)
            part = (mix @ height)[:, None] * correlation * height[data.block.arm]
            cross = part if cross is None else cross + part
            variance += (mix @ height) ** 2
    if cross is not None:
        solved = cross @ block.inverse
        mean += cross @ alpha
        variance -= np.vecdot(solved, cross)
        lines, gain = lines - cross @ block.lines, solved.diagonal()
    spread = lines @ posterior.covariance
    gain = gain + np.vecdot(spread, block.lines)
    return mean - gain * alpha / precision, variance + np.vecdot(
        spread, lines
    ) + gain**2 / precision
