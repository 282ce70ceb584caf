"""Accuracy and coverage of the default VTE and CVTE.

    python -m tests.benchmarks.variance_accuracy [small | large | paper | kinds | forest ...]

rewrites those tables of book/variance-method.md, or all of them. The seed was not used in
developing the estimator, nor were the families of surface in HELD_OUT.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd

from tests.benchmarks.outside import run_outside
from tests.benchmarks.pages import publish
from tests.variance.samples import sample_of
from vtecore.audit import simulate
from vtecore.data.surfaces import FAMILIES
from vtecore.data.variance_designs import DESIGNS, oracle_vte
from vtecore.data.variance_worlds import world
from vtecore.variance.conditional import cvte_from_nuisances
from vtecore.variance.debiased import debiased_vte, vte_from_nuisances
from vtecore.variance.nuisances import fit_nuisances
from vtecore.variance.records import Conditioning

SEED = 502_771
HELD_OUT = ("bumps", "creases", "cliffs", "growth")
WORLDS = {
    family + " †" * (family in HELD_OUT): partial(world, family=family) for family in FAMILIES
}
HARD = {"lognormal noise": partial(world, noise="lognormal"), "`diffuse`": DESIGNS["diffuse"]}
KINDS = ("binary", "counts", "earnings", "clustered", "weighted")


def covers(interval, truth):
    low, high = interval
    return (low <= truth) & (truth <= high)


def accuracy(*_, draw, name):
    sample = sample_of(draw)
    nuisances = fit_nuisances(sample)
    fit = vte_from_nuisances(sample, nuisances)
    error, around_bounds = fit.vte - draw.truth, fit.bounds_rule(0.95)
    measures = {
        "Relative error": abs(error) / draw.truth,
        "Median width": np.ptp(fit.vte.conf_int()) / draw.truth,
        "VTE": covers(fit.vte.conf_int(), draw.truth),
        "ATE": covers(fit.ate.conf_int(), draw.ate),
        "Explained": covers(fit.explained.conf_int(), draw.explained),
        "Lower bound": covers(around_bounds, draw.bounds[0]),
        "Upper bound": covers(around_bounds, draw.bounds[1]),
    }
    if name in ("weak", "strong"):
        measures |= {"VTE error": abs(error), "Oracle's": abs(oracle_vte(draw, name) - draw.truth)}
    if draw.cvte:
        values = draw.covariates[:, draw.given_column]
        at = np.r_[0, np.linspace(*np.quantile(values, [0.05, 0.95]), 20)]
        band = cvte_from_nuisances(sample, Conditioning(values, at, "continuous"), nuisances).cvte
        measures["CVTE(0) error"] = abs(band.estimate[0] - draw.cvte(0.0))
        measures["CVTE, pointwise"] = covers(band.conf_int(), draw.cvte(at)).mean()
        measures["CVTE, uniform"] = covers(band.conf_int(uniform=True), draw.cvte(at)).min()
    return {"estimate": fit.vte.estimate} | {key: float(value) for key, value in measures.items()}


def against_forest(*_, draw, name):
    forest, _ = run_outside("bayesian_forest", *draw.arguments)
    ours = debiased_vte(sample_of(draw)).vte
    return {
        "estimate": ours.estimate,
        "Relative error": abs(ours / draw.truth - 1),
        "VTE": float(covers(ours.conf_int(), draw.truth)),
        "The forest's error": abs(forest["estimate"] / draw.truth - 1),
        "Its coverage": float(covers(forest["interval"], draw.truth)),
    }


def measure(name, design, n, estimator, repeats):
    """A row for each repeat, and a column for each measure."""
    one = {name: design}, {estimator.__name__: partial(estimator, name=name.strip("`"))}
    rows = simulate(*one, n, repeats=repeats, seed=SEED, n_jobs=-1).rows
    if (failures := rows["failure"][rows["failure"] != ""]).size:
        raise RuntimeError(f"{len(failures)} repeats of {name} failed: {failures.iloc[0]}")
    return rows


COVERAGES = ["VTE", "ATE", "Explained", "Lower bound", "Upper bound"]
BANDS = ["CVTE, pointwise", "CVTE, uniform"]
ON_WORLDS = ["Relative error", "Median width", *COVERAGES]


def cell(rows, heading):
    if heading == "Ratio":
        ours, oracle = rows["VTE error"], rows["Oracle's"]
        ratio = ours.mean() / oracle.mean()
        return f"{ratio:.2f} ± {(ours - ratio * oracle).sem() / oracle.mean():.2f}"
    values = rows[heading]
    if heading == "Median width":
        return f"{values.median():.2f}"
    if heading in (*COVERAGES, *BANDS, "Its coverage"):
        return f"{100 * values.mean():.0f} ± {100 * values.sem():.0f}"
    return f"{values.mean():.3f} ± {values.sem():.3f}"


def publish_table(table, results, headings):
    rows = (
        {"Design": name, "n": f"{n:,}"} | {heading: cell(found, heading) for heading in headings}
        for (name, n), found in results.items()
    )
    publish("variance-method", table, rows)


def worlds(table, n, repeats):
    results = {
        (name, n): measure(name, design, n, accuracy, repeats) for name, design in WORLDS.items()
    }
    results["**All families**", n] = pd.concat(results.values())
    results |= {
        (name, n): measure(name, design, n, accuracy, repeats) for name, design in HARD.items()
    }
    publish_table(table, results, ON_WORLDS)


def paper():
    results = {
        (f"`{name}`", n): measure(name, DESIGNS[name], n, accuracy, repeats)
        for n, repeats in ((500, 120), (1_000, 120), (5_000, 40))
        for name in ("weak", "strong")
    }
    publish_table("errors", results, ["VTE error", "Oracle's", "Ratio", "CVTE(0) error"])
    publish_table("coverage", results, COVERAGES + BANDS)


def kinds():
    results = {
        (f"`{name}`", 1_000): measure(name, DESIGNS[name], 1_000, accuracy, 60) for name in KINDS
    }
    publish_table("kinds", results, ON_WORLDS)


def forest():
    results = {("Any family", 1_000): measure("worlds", world, 1_000, against_forest, 30)}
    publish_table(
        "forest", results, ["Relative error", "VTE", "The forest's error", "Its coverage"]
    )


JOBS = {
    "small": partial(worlds, "small", 1_000, 80),
    "large": partial(worlds, "large", 10_000, 12),
    "paper": paper,
    "kinds": kinds,
    "forest": forest,
}

if __name__ == "__main__":
    for job in sys.argv[1:] or JOBS:
        JOBS[job]()
