"""The propensity e(x), and whether the covariates leave the treatment to chance at all."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from vtecore.arrays import Bools, Floats, Ints

LEAST_OVERLAP = 0.1
EDGE = 0.1  # a regression cannot tell chances apart that are below this share of the average


class NoOverlapError(ValueError):
    """The covariates determine the treatment."""


def overlap(propensity: Floats, weights: Floats) -> float:
    """E[e(1 − e)] / (Ee · E(1 − e)): 1 in a simple trial, 0 if the covariates fix the treatment.

    >>> overlap(np.array([0.5, 0.5, 0.0, 1.0]), np.ones(4))
    0.5
    """
    share = np.average(propensity, weights=weights)
    return float(np.average(propensity * (1 - propensity), weights=weights) / (share * (1 - share)))


def calibrated_propensity(fitted: Floats, arm: Ints, weights: Floats) -> Floats:
    """Turn held-out predictions of A − mean A into chances, by a logistic regression on them.

    It takes two forms of the prediction: one suits an index, and one suits a chance already.
    """
    share = arm.mean()
    inside = np.clip(share + fitted, EDGE * share, 1 - EDGE * (1 - share))
    forms = np.column_stack([fitted / (share * (1 - share)), logit(inside) - logit(share)])
    chance = logistic(forms, arm, weights)
    if overlap(chance, weights) < LEAST_OVERLAP:
        raise NoOverlapError
    return chance


def logistic(features: Floats, labels: Bools | Ints, weights: Floats) -> Floats:
    """Fitted chances. The penalty ‖b‖²/2 on the slopes keeps separated labels' chances finite."""
    design = np.column_stack([np.ones(len(labels)), features])
    penalised = np.arange(design.shape[1]) > 0

    def loss(b: Floats) -> tuple[float, Floats]:
        index = design @ b
        value = weights @ (np.logaddexp(0, index) - index * labels) + penalised @ b**2 / 2
        return float(value), weights * (expit(index) - labels) @ design + penalised * b

    start = np.zeros(design.shape[1])
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-15})
    return np.asarray(expit(design @ best.x))
