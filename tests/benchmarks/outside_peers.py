"""The peers that outside.py calls, each with its defaults. This file runs on Python 3.14.

Each imports its own library, so that a call does not wait for the others' to load.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from tests.benchmarks.timing import seconds, table


def dual_bounds(outcome, treatment, covariates):
    """dualbounds: the 95% interval around the bounds on VTE, cut off at zero."""
    from dualbounds.varite import VarITEDualBounds

    model = VarITEDualBounds(outcome=outcome, treatment=1 * treatment, covariates=covariates)
    model.fit(verbose=False, suppress_warning=True)
    return {"interval": np.maximum(model.cis, 0).tolist()}


def bayesian_forest(outcome, treatment, covariates):
    """stochtree's Bayesian causal forest: VTE at ρ = 0, and its 95% credible interval.

    The model has one noise variance σ² for both arms, so each draw's VTE is Var τ(X) + 2σ².
    """
    from stochtree import BCFModel

    model = BCFModel()
    model.sample(covariates, 1.0 * treatment, outcome, general_params={"random_seed": 0})
    effects, noise = model.extract_parameter("tau_hat_train"), model.extract_parameter("sigma2")
    draws = effects.var(axis=0) + 2 * noise
    return {"estimate": draws.mean(), "interval": np.quantile(draws, [0.025, 0.975]).tolist()}


def absorbed_iv(outcome, treatment, instrument, first, second):
    """pyfixest: the 2SLS slope with two factors absorbed, and its robust 95% interval."""
    from pyfixest import feols

    data = pd.DataFrame({"y": outcome, "z": treatment, "w": instrument, "f": first, "g": second})
    fit = feols("y ~ 1 | f + g | z ~ w", data, vcov="hetero")
    return {"estimate": fit.coef()["z"], "interval": fit.confint().loc["z"].tolist()}


def warm_up(peer):
    """A small call, which loads and compiles whatever the timed one will use."""
    small = table(100, 3)
    roles = [small.y, small.a, small.filter(like="x")]
    if peer is absorbed_iv:
        roles = [small.y, small.z, small.w, small.group, small.a]
    peer(*(np.array(role) for role in roles))


def main(name, question, answer):
    peer, answers = globals()[name], []
    with np.load(question) as file:
        arrays = list(file.values())
    warm_up(peer)
    time = seconds(lambda: answers.append(peer(*arrays)))
    Path(answer).write_text(json.dumps([answers[0], time]))


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):  # the peers' deprecations
        main(*sys.argv[1:])
