"""Moving each step's cut to where the outcome really jumps.

The likelihood is not smooth in a cut, so Newton's method cannot move it. And a cut that is a little
off leaves a sliver of rows with large residuals, which would pass for noise.
"""

import numpy as np

from vtecore.arrays import Floats, Ints
from vtecore.variance.process.model import Block, Key, Model, Problem, Weights
from vtecore.variance.process.posterior import Posterior, Prepared

WINDOW_ROWS = 250
# The first window spans this share of all rows, and each next one this share of the last.
ZOOM = 1 / 5
WORTH_MOVING = 2.0  # the gain in log probability for which a cut is moved


def sharpened(problem: Problem, weights: Weights) -> Weights:
    """The weights, with each cut placed by the rows around it, in ever narrower windows."""
    for key in [key for key in weights if key.kind == "step"]:
        ranks = problem.design.ranks(key.column)
        rows = np.arange(len(ranks))
        while True:
            size = min(max(int(ZOOM * len(rows)), WINDOW_ROWS), len(rows))
            distances = np.abs(ranks[rows] - key.detail)
            rows = rows[distances <= np.partition(distances, size - 1)[size - 1] + 1e-9]
            moved = key._replace(detail=_best_cut(Model(problem, weights), key, rows[:WINDOW_ROWS]))
            if moved not in weights:
                weights, key = {moved if k == key else k: v for k, v in weights.items()}, moved
            # Ties can keep a window from shrinking, and then no cut within it is finer.
            if size <= WINDOW_ROWS or len(rows) > 2 * size:
                break
    return weights


def _best_cut(model: Model, step: Key, rows: Ints) -> float:
    """The cut under which these rows are best predicted from each other."""
    gains = _gains_from_crossing(model, step, rows)
    values, codes = np.unique_inverse(model.problem.design.ranks(step.column)[rows])
    # totals[i] is the gain, up to a constant, if the first i + 1 values lie below the cut.
    signs = np.where(values > step.detail, 1, -1)
    totals = np.cumsum(signs * np.bincount(codes, gains))[:-1]
    now = np.sum(signs < 0) - 1
    if not 0 <= now < len(totals) or totals.max() < totals[now] + WORTH_MOVING:
        return step.detail
    return float(values[totals.argmax() :][:2].mean())


def _gains_from_crossing(model: Model, step: Key, rows: Ints) -> Floats:
    """How much each row's log density would rise across the step, its held-out variance fixed."""
    data = Prepared(model, Block(model.problem, rows))
    posterior = Posterior(model, model.theta, [data])
    (block,), term, position = posterior.solved, model.surfaces[step.owner], model.keys.index(step)
    without = np.where(np.arange(len(model.theta)) == position, 0, model.theta)
    rest = term.correlation(without, data.block, term.features(rows))
    sides = 2 * model.problem.feature(step, rows) - 1
    signed = sides * term.amplitudes(model.theta)[data.block.arm]
    # A row that crosses loses the step's part of its covariance with one side, to the other.
    change = np.expm1(-(model.theta[position] ** 2)) * rest * np.outer(signed, signed)
    alpha = posterior.alpha(block)
    inverse = posterior.surprise(block) + np.outer(alpha, alpha)
    residual = alpha / inverse.diagonal()
    shift = change @ alpha - np.vecdot(change, inverse) * residual
    return np.asarray(inverse.diagonal() * shift * (residual - shift / 2))
