"""The default VTE from raw data, sharing no code with vtecore: its scores and its intervals."""

import math
from types import SimpleNamespace

import numpy as np
from scipy import stats

from tests.reference import process_constants as c
from tests.reference.process_model import standardised
from tests.reference.variance_nuisances import nuisances, own


def arrangement(y, treated, covariates, seed):
    """Arm 0 is the larger. The rows are sorted by their content, and then shuffled."""
    columns = standardised(np.column_stack([y, covariates]))
    larger = max(
        (False, True), key=lambda a: (sum(treated == a), np.sum(columns[treated == a] ** 2))
    )
    arm = (treated != larger).astype(int)
    columns = np.column_stack([columns, arm])
    mix = np.log(np.pi + np.arange(columns.shape[1]))
    content = [(np.linalg.norm(row).round(7), (row @ mix).round(7)) for row in columns]
    order = np.array(sorted(range(len(y)), key=content.__getitem__))
    return larger, arm, order[np.random.default_rng(seed).permutation(len(y))]


def average(score, w, clusters):
    """A weighted mean, its standard error, its degrees of freedom, and the next record part."""
    estimate = np.average(score, weights=w)
    rows = w * (score - estimate) / w.sum()
    parts = (
        rows if clusters is None else np.array([rows[clusters == g].sum() for g in set(clusters)])
    )
    g, squares = len(parts), parts @ parts
    df = min(2 / (np.sum(parts**4) / squares**2 - 1 / g), g - 1)
    positive = sorted(parts[parts > 0], reverse=True)
    k = math.isqrt(len(positive))
    hill = np.mean(np.log(positive[:k])) - math.log(positive[k])
    return SimpleNamespace(
        estimate=estimate,
        variance=squares * g / (g - 1),
        row_variance=rows @ rows,
        df=df,
        unseen=positive[0] * 2 ** min(hill, 1),
    )


def variance_row(estimate, mean, doubts, noise, fit, level):
    """Down by the missed signal, and up to a gamma quantile with one more large unit."""
    variance = mean.variance + doubts + (noise * fit.doubt) ** 2
    missed, error = noise * fit.missed
    t, z = stats.t.ppf((1 + level) / 2, mean.df), stats.norm.ppf((1 + level) / 2)
    low = estimate - missed - t * math.sqrt(variance + error**2)
    centre, spread = estimate + mean.unseen, math.sqrt(variance + mean.unseen**2)
    shape = max((centre / spread) ** 2, 1)
    gamma = (stats.gamma.ppf((1 + level) / 2, shape) - shape) / math.sqrt(shape)
    return [estimate, math.sqrt(variance), max(low, 0), centre + spread * (t + max(gamma - z, 0))]


def arm_weights(inside, chance, w):
    """Capped inverse chances with mean 1, and the share of each row that the cap leaves unseen."""
    units = w[inside].sum() ** 2 / np.sum(w[inside] ** 2)
    inverse = np.minimum(1 / chance, units**c.CAP_POWER * w.sum() / w[inside].sum())
    return inside * inverse / np.average(inside * inverse, weights=w), 1 - chance * inverse


def scores(y, arm, w, fit):
    """The scores for the ATE and the noise, the correction for given slopes, and `unseen`."""
    residual, tau = y - own(fit.means, arm), fit.means[1] - fit.means[0]
    chances = (1 - fit.propensity, fit.propensity)
    weights, unseen = zip(*(arm_weights(arm == a, chances[a], w) for a in (0, 1)), strict=True)
    spread = math.sqrt(np.cov(y, aweights=w, ddof=0))
    trends = [(f - np.average(f, weights=w)) / spread for f in fit.means]
    balanced = np.column_stack([np.ones(len(y)), *trends])

    def correction(slope):
        """slope · (w₁ − w₀) r, with each arm's weights moved to balance 1, f₀ and f₁."""
        total = 0
        for a, sign in enumerate((-1, 1)):
            start, inside = slope * weights[a], balanced * (arm == a)[:, None]
            gram = inside.T @ np.diag(w) @ inside + w[arm == a].mean() * np.diag([1e-6, 1, 1])
            shift = inside @ np.linalg.solve(gram, balanced.T @ (w * (slope - start)))
            total += sign * (start + shift) * residual
        return total

    squares, noise = fit.noise_share * residual**2, 0
    for weight, scale in zip(weights, fit.scales, strict=True):
        v = scale**2 * np.sum(w * weight * squares) / np.sum(w * weight * scale**2)
        noise += v + weight * (squares - v)
    return tau, correction, noise, unseen


def estimates(y, arm, w, clusters, shares_noise, p, fit, level):
    tau, correction, noise_score, unseen = scores(y, arm, w, fit)

    def extrapolation(slope):
        reach = slope * np.sqrt(fit.effect_error)
        return sum(np.average(reach * share, weights=w) ** 2 for share in unseen)

    ate = average(tau + correction(1), w, clusters)
    centre_error = 2 * ate.row_variance - ate.variance if shares_noise else ate.variance
    centred = tau - ate.estimate
    between_score = centred**2 + centre_error + fit.effect_error + 2 * correction(centred)
    between, noise, total = (
        average(score, w, clusters)
        for score in (between_score, noise_score, between_score + noise_score)
    )
    doubts = extrapolation(2 * centred)
    vte = variance_row(max(total.estimate, 0), total, doubts, noise.estimate, fit, level)
    error = math.sqrt(ate.variance + extrapolation(1))
    ate_row = [ate.estimate, error, *stats.t.interval(level, ate.df, ate.estimate, error)]

    explained, variance = min(max(between.estimate, 0), vte[0]), between.variance + doubts
    unit = average(correction(1), w, clusters).variance
    floor = 2 * unit * (p * unit + np.average(fit.effect_error, weights=w))
    floor += (noise.estimate * fit.doubt) ** 2
    slope = max(variance / max(explained, math.sqrt(floor)), 4 * unit)
    t2 = stats.t.ppf((1 + level) / 2, between.df) ** 2
    missed, missed_error = noise.estimate * fit.missed_effect

    def ends(estimate, floor):
        """The θ at which (estimate − θ)² = t²(floor + slope · θ)."""
        return np.roots([1, -2 * estimate - t2 * slope, estimate**2 - t2 * floor])

    low = max(ends(explained, floor).min(), 0)
    high = min(ends(explained + missed, floor + missed_error**2).max(), vte[3])
    explained_row = [explained, math.sqrt(floor + variance), low, high] if p else [0, 0, 0, 0]
    rest = variance_row(vte[0] - explained_row[0], noise, 0, noise.estimate, fit, level)
    return np.array([vte, ate_row, explained_row, rest])


def default_vte(sample, learner=None, seed=0, level=0.95):
    """(estimate, standard error, low, high) for the VTE, the ATE, Var τ and the rest."""
    larger, arm, order = arrangement(sample.outcome, sample.treated, sample.covariates, seed)
    y, arm, x, w = (v[order] for v in (sample.outcome, arm, sample.covariates, sample.weights))
    clusters = None if sample.clusters is None else sample.clusters[order]
    shared = None if sample.has_cluster_covariate else clusters
    known = None if sample.propensity is None else np.abs(larger - sample.propensity[order])
    learned = learner and (lambda train, test: learner(order[train], order[test]))
    fit = nuisances(y, arm, x, sample.categories, w, shared, known, learned)
    table = estimates(y, arm, w, clusters, shared is not None, x.shape[1], fit, level)
    if larger:
        estimate, error, low, high = table[1]
        table[1] = -estimate, error, -high, -low
    return table
