"""How far the data support the estimate: overlap, effective sizes and the outcome model's fit."""

import numpy as np

from vtecore.arrays import cluster_sums, effective_size
from vtecore.variance.overlap import overlap
from vtecore.variance.scores import Scores


def diagnose(scores: Scores) -> dict[str, float]:
    """Named figures; the book's page on the variance methods says what each means."""
    sample, target, nuisances = scores.sample, scores.target, scores.nuisances
    propensity, weights = nuisances.propensity, sample.weights
    figures = {
        "overlap": overlap(propensity, weights),
        "smallest_propensity": float(propensity.min()),
        "largest_propensity": float(propensity.max()),
        "share_extrapolated": target.mean(target.unseen.sum(axis=0)),
    }
    units = []
    for arm, name in enumerate(("control", "treated")):
        rows = sample.treated == arm
        outcome = sample.outcome[rows]
        spread = weights[rows] @ (outcome - np.average(outcome, weights=weights[rows])) ** 2
        left = weights[rows] @ scores.residual[rows] ** 2
        figures[f"effective_size_{name}"] = effective_size(weights * target.arms[arm])
        figures[f"r_squared_{name}"] = float(1 - left / spread) if np.ptp(outcome) else 0.0
        units.append(effective_size(cluster_sums(weights * target.arms[arm], sample.clusters)))
    return figures | {
        "fewest_units": min(units),
        "degrees_of_freedom": scores.average(scores.unexplained).df,
    }
