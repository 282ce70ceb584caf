"""Size and power of three tests of the AME, in the simulations of Girard and Lapenta.

The one-step and series tests follow the paper's warp-speed method: each repeat draws one
bootstrap replicate, and the replicates of all repeats together give the critical value. A user
has one sample only, so the "own bootstrap" rows judge each sample by 99 replicates of its own.
The default's p-value has a closed form, and needs no such shortcut.
"""

from functools import partial

import numpy as np
import pandas as pd

import vtecore as vc
from vtecore.audit.tables import CELL
from vtecore.data.iv_designs import gaussian
from vtecore.iv.adaptive import adaptive_ame
from vtecore.iv.paper import paper_ame
from vtecore.iv.percentiles import Percentiles
from vtecore.iv.splines import two_stage_splines

from . import Run, Study

# The null hypothesis tested is θ + γ: γ = 0 gives the size, and the rest the power.
GAMMAS = (0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.8, 1)
SIZES = (100, 400)
MODELS = ("nonparametric", "partially linear")
DESIGNS = {
    f"{model}, {shape}, {endogeneity}": partial(
        gaussian, shape=shape, endogeneity=endogeneity, strength=0.8, n_controls=n_controls
    )
    for n_controls, model in enumerate(MODELS)
    for shape in ("quadratic", "bump")
    for endogeneity in (0.5, 0.8)
}


def one_step(*_, draw, rng):
    fit = paper_ame(draw.sample, n_boot=1, seed=rng.integers(2**32))
    return {"estimate": fit.estimate, "replicate": fit.replicates[0]}


def series(*arguments, rng):
    fit = two_stage_splines(*arguments, n_boot=1, seed=rng)
    return {"estimate": fit.estimate, "replicate": fit.replicates[0]}


def default(*_, draw):
    # Its p-values do not come from the replicates, so one is enough.
    return _own_p_values(adaptive_ame(draw.sample, n_boot=1), draw)


def own_one_step(*_, draw, rng):
    return _own_p_values(paper_ame(draw.sample, n_boot=99, seed=rng.integers(2**32)), draw)


def own_series(*arguments, draw, rng):
    fit = two_stage_splines(*arguments, n_boot=99, seed=rng)
    return _own_p_values(Percentiles(fit.estimate, fit.replicates - fit.estimate), draw)


def _own_p_values(fit, draw):
    p_values = {f"p_{g}": fit.p_value(draw.truth + g, "two-sided") for g in GAMMAS}
    return {"estimate": fit.estimate} | p_values


def warp_speed_p_values(distances, deviations):
    """The share of all repeats' |θ_b − θ̂| that reach each distance |θ̂ − null|.

    >>> warp_speed_p_values(np.array([0.5, 3.0, 9.0]), np.array([-4.0, 1.0, 2.0, 3.0]))
    array([1. , 0.5, 0. ])
    """
    return 1 - np.searchsorted(np.sort(np.abs(deviations)), distances) / len(deviations)


def rejection_rates(rows):
    """One cell's size at 1%, 5% and 10%, and its power at 5%."""
    rows = rows.dropna(subset="estimate").dropna(axis="columns", how="all")
    errors = (rows["estimate"] - rows["truth"]).to_numpy()
    warp_speed = "replicate" in rows
    deviations = (rows.get("replicate", np.nan) - rows["estimate"]).to_numpy()

    def p_values(gamma, chosen=slice(None)):
        if not warp_speed:
            return rows[f"p_{gamma}"].to_numpy()[chosen]
        return warp_speed_p_values(np.abs(errors - gamma)[chosen], deviations[chosen])

    # The warp-speed critical value is itself simulated, so the binomial error would be too small.
    resamples = np.random.default_rng(0).integers(len(rows), size=(200, len(rows)))
    resampled = np.array([p_values(0, chosen) for chosen in resamples])
    # The 5% critical value that an exact test would use, and the one that warp speed finds.
    rates = {
        "critical_exact": np.quantile(np.abs(errors), 0.95),
        "critical_bootstrap": np.quantile(np.abs(deviations), 0.95),
    }
    for percent in (1, 5, 10):
        rates[f"size_{percent}"] = np.mean(p_values(0) < percent / 100)
        rates[f"size_{percent}_se"] = np.mean(resampled < percent / 100, axis=1).std()
    rates |= {f"power_{g}": np.mean(p_values(g) < 0.05) for g in GAMMAS}
    # The power with the exact critical value judges the estimator apart from its bootstrap.
    exact = {f"exact_{g}": np.mean(np.abs(errors - g) > rates["critical_exact"]) for g in GAMMAS}
    return pd.Series(rates | exact)


def summary(rows):
    rates = rows.groupby(CELL).apply(rejection_rates, include_groups=False)
    accuracy = vc.audit.summarize(rows).loc[:, :"rmse_se"]
    return accuracy.join(rates, on=CELL)


NONPARAMETRIC = {name: design for name, design in DESIGNS.items() if name.startswith(MODELS[0])}

STUDY = Study(
    "iv_tests",
    [
        Run(DESIGNS, {"one-step": one_step, "series": series}, SIZES, 5000),
        Run(DESIGNS, {"default": default}, SIZES, 2000),
        # A whole bootstrap for each sample is slow, so these have fewer repeats.
        Run(NONPARAMETRIC, {"own bootstrap, one-step": own_one_step}, [100], 1000),
        Run(NONPARAMETRIC, {"own bootstrap, series": own_series}, [100], 250),
    ],
    summary,
)
