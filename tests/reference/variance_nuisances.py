"""The default VTE's means, scales and propensity, for rows that are already shuffled."""

import numpy as np
from scipy.special import expit, logit

from tests.reference import process_constants as c
from tests.reference.process_holdout import regress
from tests.reference.process_model import Data, group_means


def own(by_arm, arm):
    return np.where(arm == 1, by_arm[1], by_arm[0])


def propensity(data, arm, w):
    """A ridge logistic regression, by Newton's method, on two forms of the held-out prediction."""
    share = arm.mean()
    fitted = regress(data, arm - share, np.zeros_like(arm), thorough=False)[0]
    inside = np.clip(share + fitted, c.EDGE * share, 1 - c.EDGE * (1 - share))
    forms = [np.ones(len(arm)), fitted / arm.var(), logit(inside) - logit(share)]
    x, ridge, b = np.transpose(forms), np.diag([0, 1, 1]), np.zeros(3)
    for _ in range(30):
        e = expit(x @ b)
        curvature = x.T @ np.diag(w * e * (1 - e)) @ x + ridge
        b += np.linalg.solve(curvature, x.T @ (w * (arm - e)) - ridge @ b)
    mean = np.average(e, weights=w)
    assert np.average(e * (1 - e), weights=w) >= c.LEAST_OVERLAP * mean * (1 - mean)
    return e


def floored(scales, y):
    least = [c.LEAST_SCALE * np.abs(s).mean() + 1e-9 * y.std() for s in scales]
    return np.maximum(scales, np.array(least)[:, None])


def cross_fitted(learner, arm, clusters):
    """Units are dealt round the folds: those all in arm 0, the mixed, then those all in arm 1."""
    units = np.arange(len(arm)) if clusters is None else clusters
    queue = sorted(
        dict.fromkeys(units), key=lambda u: arm[units == u].min() + arm[units == u].max()
    )
    fold = np.array([queue.index(unit) % c.FOLDS for unit in units])
    means = np.empty((2, len(arm)))
    for k in set(fold):
        for a in (0, 1):
            means[a, fold == k] = learner((fold != k) & (arm == a), fold == k)
    return means


def blend(fit, learned, y, arm, w):
    """Move `fit` towards the learner, and take what the squared residuals lose off its errors."""
    residual, gap = y - own(fit.means, arm), own(learned - fit.means, arm)
    before = np.sum(w * residual**2)
    share = np.sum(w * residual * gap) / (np.sum(w * gap**2) + before / len(y))
    after = np.sum(w * (residual - share * gap) ** 2)
    error = np.sum(w * residual**2 * (1 - fit.noise_share))
    kept = max(error - (before - after), 0) / error if error > 0 else 0
    fit.means = (1 - share) * fit.means + share * learned
    fit.noise_share = 1 - (1 - fit.noise_share) * kept * before / after
    fit.effect_error = kept * fit.effect_error


def reweighted(mean, y, w):
    """The mean plus a parabola in it, fitted by weighted ridge regression to its residuals."""
    t = np.tanh((mean - mean.mean()) / y.std())
    x = np.column_stack([np.ones(len(y)), t, t**2])
    gram = x.T @ np.diag(w) @ x + np.diag([0, 1, 1])
    return mean + x @ np.linalg.solve(gram, x.T @ (w * (y - mean)))


def nuisances(y, arm, covariates, categories, w, clusters, known, learner):
    """`clusters` are those that share noise, and `known` is the chance of arm 1, if known."""
    data, is_binary = Data.of(covariates, categories, clusters), len(set(y)) == 2
    e = propensity(data, arm, w) if known is None else known
    data = data.with_shares(arm)
    fit = regress(data, y, arm, thorough=True)
    if not is_binary:
        scales = floored(regress(data, np.abs(y - own(fit.means, arm)), arm, thorough=False), y)
        loudness = own(scales, arm) ** 2 / group_means(own(scales, arm) ** 2, arm)
        if loudness.std() > c.UNEVEN:
            fit = regress(data, y, arm, thorough=True, loudness=loudness)
    if learner is not None:
        blend(fit, cross_fitted(learner, arm, clusters), y, arm, w)
    if len(set(w)) > 1:
        fit.means = np.array([reweighted(fit.means[a], y, w * (arm == a)) for a in (0, 1)])
    if is_binary:
        fit.means = np.clip(fit.means, y.min(), y.max())
        scales = floored(np.sqrt((fit.means - y.min()) * (y.max() - fit.means)), y)
    fit.scales, fit.propensity = scales, e
    return fit
