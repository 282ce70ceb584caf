"""Accuracy and coverage of the default VTE and CVTE.

    python -m tests.benchmarks.variance_accuracy [main | stress | width | seeds ...]

rewrites those tables of book/variance-method.md, or all of them. The seed was not used in
developing the estimator.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd

from tests.benchmarks.outside import run_outside
from tests.benchmarks.pages import publish
from tests.variance.samples import sample_of
from vtecore.audit import simulate
from vtecore.data.variance_designs import DESIGNS, IHDP_ROWS, oracle_vte
from vtecore.data.variance_stress import STRESS_DESIGNS
from vtecore.variance.conditional import cvte_from_nuisances
from vtecore.variance.debiased import debiased_vte, vte_from_nuisances
from vtecore.variance.nuisances import cross_fit
from vtecore.variance.records import Conditioning

SEED = 388_017
MAIN = [(name, n) for n in (500, 1_000, 5_000) for name in ("weak", "strong", "wavy")]
STRESS = [*((design.__name__, 1_000) for design in STRESS_DESIGNS), ("ihdp", IHDP_ROWS)]
PEER = [("weak", 500), ("wavy", 1_000), ("skewed", 500), ("binary", 500), ("earnings", 500)]
SEEDS = [("weak", 500), ("strong", 1_000), ("wavy", 1_000), ("ihdp", IHDP_ROWS), ("wavy", 200)]


def covers(interval, truth):
    low, high = interval
    return np.where(np.isnan(truth), np.nan, (low <= truth) & (truth <= high))


def accuracy(*_, draw, name):
    sample = sample_of(draw)
    nuisances = cross_fit(sample)
    fit = vte_from_nuisances(sample, nuisances)
    error, around_bounds = fit.vte - draw.truth, fit.bounds_rule(0.95)
    measures = {
        "relative_bias": error / draw.truth,
        "absolute_error": abs(error),
        "vte_covered": covers(fit.vte.conf_int(), draw.truth),
        "ate_covered": covers(fit.ate.conf_int(), draw.ate),
        "explained_covered": covers(fit.explained.conf_int(), draw.explained),
        "lower_bound_covered": covers(around_bounds, draw.bounds[0]),
        "upper_bound_covered": covers(around_bounds, draw.bounds[1]),
    }
    if name in ("weak", "strong"):
        measures["oracle_error"] = abs(oracle_vte(draw, name) - draw.truth)
    if draw.cvte:
        values = draw.covariates[:, draw.given_column]
        at = np.r_[0, np.linspace(*np.quantile(values, [0.05, 0.95]), 20)]
        band = cvte_from_nuisances(sample, Conditioning(values, at, "continuous"), nuisances).cvte
        measures["cvte_error"] = abs(band.estimate[0] - draw.cvte(0.0))
        measures["cvte_covered"] = covers(band.conf_int(), draw.cvte(at)).mean()
        measures["band_covered"] = covers(band.conf_int(uniform=True), draw.cvte(at)).min()
    return {"estimate": fit.vte.estimate} | {key: float(value) for key, value in measures.items()}


def width(*_, draw, name):
    """The width of the bounds' interval, and of dualbounds' once it is cut off at zero."""
    peer, _ = run_outside("dual_bounds", *draw.arguments)
    ours = np.ptp(debiased_vte(sample_of(draw)).bounds_rule(0.95))
    return {"estimate": ours, "width_over_dualbounds": ours / np.ptp(peer["interval"])}


def seed_spread(*_, draw, name):
    fits = [debiased_vte(sample_of(draw), seed=seed).vte for seed in range(5)]
    spread = np.std(fits, ddof=1) / np.mean([fit.std_error for fit in fits])
    return {"estimate": spread, "seed_spread": spread}


def measure(name, n, estimator, repeats):
    """Each measure's mean over the repeats, and its Monte Carlo error."""
    one = {name: DESIGNS[name]}, {estimator.__name__: partial(estimator, name=name)}
    rows = simulate(*one, n, repeats=repeats, seed=SEED, n_jobs=-1).rows
    if (failures := rows["failure"][rows["failure"] != ""]).size:
        raise RuntimeError(f"{len(failures)} repeats of {name} failed: {failures.iloc[0]}")
    values = rows[[column for column in HEADINGS if column in rows]].dropna(axis=1)
    table = pd.DataFrame({"value": values.mean(), "mc_error": values.sem()})
    if "oracle_error" in values:
        ours, oracle = values["absolute_error"], values["oracle_error"]
        ratio = ours.mean() / oracle.mean()
        table.loc["over_oracle"] = ratio, (ours - ratio * oracle).sem() / oracle.mean()
    return table


HEADINGS = {
    "absolute_error": "VTE error",
    "oracle_error": "Oracle's",
    "over_oracle": "Ratio",
    "cvte_error": "CVTE(0) error",
    "relative_bias": "VTE bias, %",
    "vte_covered": "VTE",
    "ate_covered": "ATE",
    "explained_covered": "Explained",
    "lower_bound_covered": "Lower bound",
    "upper_bound_covered": "Upper bound",
    "cvte_covered": "CVTE, pointwise",
    "band_covered": "CVTE, uniform",
    "width_over_dualbounds": "Width over dualbounds'",
    "seed_spread": "Spread over seeds, in standard errors",
}
COVERAGES = [key for key in HEADINGS if key.endswith("covered")]
ERRORS = ["absolute_error", "oracle_error", "over_oracle", "cvte_error"]
# name: the designs and sizes, what to run on them, the repeats, and each table's columns
JOBS = {
    "main": (MAIN, accuracy, 300, {"errors": ERRORS, "coverage": COVERAGES}),
    "stress": (STRESS, accuracy, 100, {"stress": ["relative_bias", *COVERAGES[:5]]}),
    "width": (PEER, width, 8, {"width": ["width_over_dualbounds"]}),
    "seeds": (SEEDS, seed_spread, 8, {"seeds": ["seed_spread"]}),
}


def cell(measures, key):
    if key not in measures.index:
        return ""
    value, error = measures.loc[key]
    if key in (*COVERAGES, "relative_bias"):
        return f"{100 * value:.1f} ± {100 * error:.1f}"
    return f"{value:.3f} ± {error:.3f}"


def publish_tables(results, tables):
    for table, keys in tables.items():
        rows = (
            {"Design": f"`{name}`", "n": f"{n:,}"} | {HEADINGS[k]: cell(found, k) for k in keys}
            for (name, n), found in results.items()
        )
        publish("variance-method", table, rows)


if __name__ == "__main__":
    for job in sys.argv[1:] or JOBS:
        cases, estimator, repeats, tables = JOBS[job]
        publish_tables({case: measure(*case, estimator, repeats) for case in cases}, tables)
