"""The default VTE's regressions: each row is really deleted, and then predicted from the rest."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from tests.reference import process_constants as c
from tests.reference.process_model import Fit, alike_blocks, differences, standardised, used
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


def probe(fit, block, side):
    """A block's part of α'Rα, tr K⁻¹R, α'R K⁻¹ Rα, α'y, n and tr K⁻¹ diag(side²)."""
    data, inside = fit.data, fit.block == block
    ranks = data.ranks[fit.rows[inside]][:, used(data, fit.weights) or data.numeric]
    distances = np.sum(differences(ranks) ** 2, axis=2)
    surveyed = np.sort(distances[:: math.ceil(len(ranks) / c.SURVEYED)])
    reach = np.median(surveyed[:, min(c.NEIGHBOUR, len(ranks) - 1)]) + 1e-9
    near = np.zeros_like(fit.inverse)
    near[np.ix_(inside, inside)] = np.exp(-distances / reach) - np.eye(len(ranks))
    loadings = data.sides[side, fit.arm] * inside
    near *= np.outer(loadings, loadings)
    moved = near @ fit.alpha
    return np.array(
        [
            fit.alpha @ moved,
            np.trace(fit.inverse @ near),
            moved @ fit.inverse @ moved,
            fit.alpha[inside] @ fit.y[inside],
            inside.sum(),
            np.diag(fit.inverse) @ loadings**2,
        ]
    )


def missed(fits, side, most):
    """The missed variance that is clear of chance, what is left of it, and its standard error."""
    pull, expected, information, squares, n, trace = sum(
        probe(fit, block, side) for fit in fits for block in range(len(fit.blocks))
    )
    information -= pull**2 / squares
    if information <= 0:
        return 0, 0, 0
    scale = squares / n
    score, curvature = (pull / scale - expected) / 2, information / scale / 2
    passed = scale * max(1 + expected / trace, 0)
    size, error = np.clip([passed * score / curvature, passed / math.sqrt(curvature)], 0, most)
    found = size - (c.SIGNIFICANT * error) ** 2 / size if size > c.SIGNIFICANT * error else 0
    return found, size - found, error


def regress(data, target, arm, thorough, loudness=None):
    """Held-out means and their errors. A quick fit gives its means alone."""
    n, (rounds, rows_per_root, size) = len(arm), c.THOROUGH if thorough else c.QUICK
    loudness = np.ones(n) if loudness is None else loudness
    data = replace(data, y=standardised(target), arm=arm, loudness=loudness)
    weights, optimism, doubt = tune(data, rounds, int(rows_per_root * math.sqrt(n)))
    if not thorough and all(k.kind == "noise" for k in weights):
        return np.array([np.full(n, target[arm == a].mean()) for a in data.arms])

    blocks, linked = alike_blocks(data, weights, size), c.LINKED_ROWS // size
    fits = [Fit(data, weights, blocks[i : i + linked]) for i in range(0, len(blocks), linked)]
    table = np.empty((n, 4))
    for fit in fits:
        table[fit.rows] = list(deleted(fit))
    means, share, effect_error = table.T[:2], table[:, 2], table[:, 3]
    if not thorough:
        return target.mean() + target.std() * means

    variance = np.mean(share * (data.y - means[arm, np.arange(n)]) ** 2) + c.LEAST_NOISE
    common = effect = (0, 0, 0)
    if data.numeric:
        common = missed(fits, 0, variance)
        effect = missed(fits, 1, variance / np.max(data.sides[1] ** 2))
    found = common[0] + effect[0] * data.sides[1, arm] ** 2
    return SimpleNamespace(
        means=target.mean() + target.std() * means,
        noise_share=share * np.maximum(1 + optimism - found / (variance * loudness), 0),
        effect_error=target.var() * (np.maximum(effect_error, 0) + effect[0]),
        doubt=doubt,
        missed=np.array(common[1:]) / variance,
        missed_effect=np.array(effect[1:]) / (2 * variance),
    )
