"""The four baselines of Xu & Mazaheri (section 6.1), each as f(outcome, treatment, covariates).

`treatment` is 0/1 or boolean. With `within`, a mask of the rows where V is near v, each estimates
CVTE(v) instead; the paper takes |V − v| ≤ 0.1. With fewer than two rows in an arm the answer is
NaN. They are here to be compared with: only Euclidean matching on one close neighbour aims at the
VTE in general.
"""

from collections.abc import Callable

import numpy as np

from vtecore.arrays import Bools, Floats, location_scale
from vtecore.limits import check_limit
from vtecore.optional import require
from vtecore.rkhs.kernels import squared_distances
from vtecore.variance.overlap import logistic

# Matching compares every treated row with every untreated one.
MAX_MATCHED_ROWS = 50_000
_PAIRS_AT_ONCE = 2**20


def naive(
    outcome: Floats,
    treatment: Bools,
    covariates: Floats | None = None,
    *,
    within: Bools | None = None,
) -> float:
    """Var[Y | A = 1] + Var[Y | A = 0], as if nothing were confounded and nothing correlated.

    >>> naive(np.array([0.0, 2.0, 0.0, 4.0]), np.array([0, 0, 1, 1]))
    10.0
    """
    rows = slice(None) if within is None else within
    outcome, treated = outcome[rows], treatment[rows] == 1
    if _too_few(treated):
        return np.nan
    return float(outcome[treated].var(ddof=1) + outcome[~treated].var(ddof=1))


def causal_forest(
    outcome: Floats,
    treatment: Bools,
    covariates: Floats,
    *,
    within: Bools | None = None,
    seed: int = 0,
) -> float:
    """Var τ̂(X) for a causal forest τ̂ fitted to all the rows: the explained part only."""
    effects = forest_effects(outcome, treatment, covariates, seed=seed)
    effects = effects if within is None else effects[within]
    return float(effects.var(ddof=1)) if len(effects) > 1 else np.nan


def forest_effects(
    outcome: Floats, treatment: Bools, covariates: Floats, *, seed: int = 0
) -> Floats:
    """τ̂(x_i) from EconML's causal forest (Athey, Tibshirani & Wager 2019) at its defaults."""
    require("econml")
    from econml.grf import CausalForest

    treated = treatment == 1
    if _too_few(treated):
        return np.full(len(outcome), np.nan)
    if covariates.size == 0:  # nothing to split on: every tree is one leaf
        covariates = np.zeros((len(outcome), 1))
    forest = CausalForest(n_jobs=1, random_state=seed).fit(covariates, 1.0 * treated, outcome)
    return np.asarray(forest.predict(covariates)).ravel()


def euclidean_matching(
    outcome: Floats,
    treatment: Bools,
    covariates: Floats,
    *,
    within: Bools | None = None,
    neighbours: int = 3,
) -> float:
    """Var[Ŷ(1) − Ŷ(0)], the unseen outcome being the mean over the k nearest rows of the other arm.

    The paper does not state k (`neighbours`). Rows that tie with the k-th are averaged too, so the
    order of the rows does not matter. With perfect matches and noise variance s² in each arm, the
    noise adds s²(1 + 1/k) to the estimate, where the VTE has 2s².
    """
    return _matching(outcome, treatment, covariates, within, neighbours, lambda x, _: x)


def propensity_matching(
    outcome: Floats,
    treatment: Bools,
    covariates: Floats,
    *,
    within: Bools | None = None,
    neighbours: int = 3,
) -> float:
    """The same, with distance measured between the rows' `logistic_propensity`."""
    return _matching(outcome, treatment, covariates, within, neighbours, logistic_propensity)


def logistic_propensity(covariates: Floats, treated: Bools) -> Floats:
    """P(A = 1 | X) by logistic regression on the standardised covariates.

    The penalty ‖b‖²/2 on the slopes, scikit-learn's default, keeps separated arms finite.
    """
    mean, scale = location_scale(covariates, np.ones(len(treated)))
    return logistic((covariates - mean) / scale, treated, np.ones(len(treated)))


def _matching(
    outcome: Floats,
    treatment: Bools,
    covariates: Floats,
    within: Bools | None,
    neighbours: int,
    position: Callable[[Floats, Bools], Floats],
) -> float:
    rows = slice(None) if within is None else within
    outcome, treated = outcome[rows], treatment[rows] == 1
    check_limit("rows", len(outcome), MAX_MATCHED_ROWS)
    if _too_few(treated):
        return np.nan
    points = position(covariates[rows], treated)
    unseen = np.empty(len(outcome))
    for arm in (treated, ~treated):
        unseen[arm] = _neighbour_means(points[arm], points[~arm], outcome[~arm], neighbours)
    return float(np.where(treated, outcome - unseen, unseen - outcome).var(ddof=1))


def _neighbour_means(queries: Floats, donors: Floats, outcome: Floats, neighbours: int) -> Floats:
    last = min(neighbours, len(donors)) - 1
    means = []
    for chunk in np.array_split(queries, len(queries) * len(donors) // _PAIRS_AT_ONCE + 1):
        distances = squared_distances(chunk, donors)
        radius = np.partition(distances, last, axis=1)[:, [last]]
        near = distances <= radius * (1 + 1e-9)  # a tie up to rounding is a tie
        means.append(near @ outcome / near.sum(axis=1))
    return np.concatenate(means)


def _too_few(treated: Bools) -> bool:
    return bool(min(treated.sum(), (~treated).sum()) < 2)
