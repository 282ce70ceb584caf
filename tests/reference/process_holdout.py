"""The default VTE's regressions: each row is really deleted, and then predicted from the rest."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from tests.reference import process_constants as c
from tests.reference.process_model import (
    Fit,
    alike_blocks,
    differences,
    group_means,
    standardised,
    used,
)
from tests.reference.process_search import tune


def deleted(fit):
    """(f₀, f₁, the noise's share of the residual, the error variance of f₁ − f₀) for each row."""
    contrast = np.tile([-1.0, 1.0] if len(fit.noise) == 2 else [0.0], (len(fit.y), 1))
    crosses = [fit.covariance, fit.shared, fit.signal(contrast, fit.own)]
    priors = [fit.covariance, fit.shared, fit.signal(contrast, contrast)]
    for i, arm in enumerate(fit.arm):
        (outcome, shared, effect), (total, shared_error, effect_error) = fit.without(
            i, [cross[i] for cross in crosses], [prior[i, i] for prior in priors]
        )
        untreated = outcome - shared - arm * effect
        share = (fit.row_noise[i] + shared**2 + shared_error) / (total + shared**2)
        yield untreated, untreated + effect, share, effect_error


def neighbours(fit, block, columns):
    """R for the baseline and for the effect, among one block's rows, judged by these columns."""
    data, inside, rows = fit.data, fit.block == block, fit.blocks[block]
    distances = sum(
        2.0 * (differences(data.codes[j][rows]) != 0)
        if j in data.categories
        else differences(data.ranks[rows, j]) ** 2
        for j in columns
    )
    surveyed = np.sort(distances[:: math.ceil(len(rows) / c.SURVEYED)])
    reach = np.median(surveyed[:, min(c.NEIGHBOUR, len(rows) - 1)]) + 1e-9
    near = np.zeros_like(fit.inverse)
    near[np.ix_(inside, inside)] = np.exp(-distances / reach) - np.eye(len(rows))
    return [near * np.outer(side[fit.arm], side[fit.arm]) for side in data.sides]


def clear(size, error):
    """The part of a missed variance that is clear of chance."""
    return size - (c.SIGNIFICANT * error) ** 2 / size if size > c.SIGNIFICANT * error else 0


def newton_step(fits, columns, most):
    """The sizes and the standard errors of the variance missed in the baseline and the effect."""
    pull, expected, trace, information = np.zeros(2), np.zeros(2), np.zeros(2), np.zeros((2, 2))
    for fit in fits:
        trace += fit.data.sides[:, fit.arm] ** 2 @ np.diag(fit.inverse)
        for block in range(len(fit.blocks)):
            both = neighbours(fit, block, columns)
            moved = np.array([near @ fit.alpha for near in both])
            pull += moved @ fit.alpha
            expected += [np.trace(fit.inverse @ near) for near in both]
            information += moved @ fit.inverse @ moved.T
    squares = sum(fit.alpha @ fit.y for fit in fits)
    scale = squares / sum(len(fit.y) for fit in fits)
    score = (pull / scale - expected) / 2
    curvature = (information - np.outer(pull, pull) / squares) / scale / 2
    if curvature[0, 0] <= 0 or np.linalg.det(curvature) <= 0:
        return np.zeros((2, 2))
    passed = scale * np.maximum(1 + expected / trace, 0)
    alone = np.diag(curvature)
    sizes, errors = np.clip([passed * score / alone, passed / np.sqrt(alone)], 0, most)
    if clear(sizes[0], errors[0]) and clear(sizes[1], errors[1]):
        together = np.linalg.solve(curvature, score), np.sqrt(np.diag(np.linalg.inv(curvature)))
        sizes, errors = np.clip(passed * together, 0, most)
    return sizes, errors


def missed(fits, most):
    """For each side: the missed variance that is clear of chance, the rest, and its error."""
    data = fits[0].data
    everything = data.numeric + data.categories
    if not everything:
        return np.zeros((2, 3))
    in_use = used(data, fits[0].weights) or data.numeric or everything
    sizes, errors = newton_step(fits, in_use, most)
    wide_sizes, wide_errors = newton_step(fits, everything, most)
    if any((wide_sizes > sizes) & (wide_sizes > c.OVERRULING * wide_errors)):
        sizes, errors = wide_sizes, wide_errors
    found = np.array([clear(*side) for side in zip(sizes, errors, strict=True)])
    return np.column_stack([found, sizes - found, errors])


def excess_gap(target, arm):
    """What to take off arm 1, to leave the arms' means `WIDEST_GAP` deviations apart at most."""
    if not arm.any():
        return 0
    gap = target[arm == 1].mean() - target[arm == 0].mean()
    within = np.std(target - group_means(target, arm))
    return np.sign(gap) * max(abs(gap) - c.WIDEST_GAP * within, 0)


def regress(data, target, arm, thorough, loudness=None):
    """Held-out means and their errors. A quick fit gives its means alone."""
    n, (rounds, rows_per_root, size) = len(arm), c.THOROUGH if thorough else c.QUICK
    loudness = np.ones(n) if loudness is None else loudness
    excess = excess_gap(target, arm)
    narrowed = target - excess * arm
    data = replace(data, y=standardised(narrowed), arm=arm, loudness=loudness)
    weights, optimism, doubt = tune(data, rounds, int(rows_per_root * math.sqrt(n)))
    if not thorough and all(k.kind == "noise" for k in weights):
        return np.array([np.full(n, target[arm == a].mean()) for a in data.arms])

    blocks, linked = alike_blocks(data, weights, size), c.LINKED_ROWS // size
    fits = [Fit(data, weights, blocks[i : i + linked]) for i in range(0, len(blocks), linked)]
    table = np.empty((n, 4))
    for fit in fits:
        table[fit.rows] = list(deleted(fit))
    means, share, effect_error = table.T[:2], table[:, 2], table[:, 3]
    restored = np.array(
        [narrowed.mean() + narrowed.std() * means[a] + excess * a for a in data.arms]
    )
    if not thorough:
        return restored

    squares = share * (data.y - means[arm, np.arange(n)]) ** 2
    noise = np.array([squares[arm == a].mean() + c.LEAST_NOISE for a in data.arms])
    common, effect = missed(fits, most=[min(noise / side**2) for side in data.sides])
    found = common[0] + effect[0] * data.sides[1, arm] ** 2
    return SimpleNamespace(
        means=restored,
        noise_share=share * np.maximum(1 + optimism - found / (noise[arm] * loudness), 0),
        effect_error=narrowed.var() * (np.maximum(effect_error, 0) + effect[0]),
        doubt=doubt,
        missed=2 * common[1:] / noise.sum(),
        missed_effect=effect[1:] / noise.sum(),
    )
