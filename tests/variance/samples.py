"""Samples and true nuisances for the tests of the debiased estimators."""

import numpy as np

from vtecore.variance.folds import Split
from vtecore.variance.nuisances import Nuisances
from vtecore.variance.records import TreatmentSample


def sample(outcome, treatment, covariates, weights=None, clusters=None, propensity=None, **others):
    weights = np.ones(len(outcome)) if weights is None else weights / weights.mean()
    outcome, covariates = np.asarray(outcome, float), np.asarray(covariates, float)
    return TreatmentSample(
        outcome, treatment == 1, covariates, weights, clusters, propensity, **others
    )


def sample_of(draw):
    return sample(*draw.arguments, draw.weights, draw.clusters)


def nuisances(treatment, means, propensity, scales=None, **errors):
    """`means` and `scales` are (2, n)."""
    n = len(treatment)
    split = Split.of(np.arange(n), treatment.astype(np.intp), None, 3)
    return Nuisances(
        means, np.ones((2, n)) if scales is None else scales, propensity, split, **errors
    )


def true_nuisances(draw, **others):
    return nuisances(draw.treatment, draw.means.T, draw.propensity, **others)


def wavy_scales(draw):
    x = draw.covariates
    return np.array([0.5 + 0.4 * np.abs(x[:, 1]), 1.1 + 0.5 * x[:, 0]])
