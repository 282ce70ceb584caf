"""Coverage, error and width of the default AME estimator.

    python -m tests.benchmarks.ame_accuracy [TABLE ...]

rewrites the named tables of book/ame-method.md, or all of them. The seed was not used in
developing the estimator.
"""

import sys
from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd

from tests.benchmarks.pages import publish
from vtecore.audit import simulate
from vtecore.data import iv_designs as designs
from vtecore.data.iv_stress import first_stage
from vtecore.data.iv_worlds import HELD_OUT, KINDS, world
from vtecore.iv.adaptive import adaptive_ame
from vtecore.iv.baselines import two_stage_least_squares

SEED = 904_114
WORLDS = {500: 300, 5_000: 200, 50_000: 80}  # for each kind of treatment, by rows


def adaptive(*_, draw):
    """The interval does not depend on the replicates, so one is enough."""
    fit = adaptive_ame(draw.sample, n_boot=1)
    low, high = fit.interval(0.95, "two-sided")
    return {"estimate": fit.estimate, "low": low, "high": high}


def in_world(*_, draw):
    """The same beside 2SLS, with the world's kinds by their positions."""
    line = two_stage_least_squares(draw.sample)
    low, high = line.conf_int()
    found = {"2sls": float(line), "2sls covers": float(low <= draw.truth <= high)}
    return adaptive(draw=draw) | found | {k: KINDS[k].index(v) for k, v in draw.kinds.items()}


def bands(*_, draw):
    """Whether the bands hold the truth over the middle 90% of the treatment."""
    fit = adaptive_ame(draw.sample, n_boot=1)
    at = np.quantile(draw.treatment, np.linspace(0.05, 0.95, 19))
    low, high = fit.coefficients[-1].conf_int()
    found = {"estimate": fit.estimate, "coefficient": float(low <= draw.coefficients[-1] <= high)}
    for name in ("curve", "slope"):
        band, truth = getattr(fit, name)(at), getattr(draw, name)(at)
        for kind, summary in (("pointwise", np.mean), ("uniform", np.all)):
            low, high = band.conf_int(0.95, uniform=kind == "uniform")
            found[f"{name}, {kind}"] = float(summary((low <= truth) & (truth <= high)))
    return found


def run(estimator, name, design, n, repeats):
    rows = simulate({name: design}, {"": estimator}, n, repeats=repeats, seed=SEED, n_jobs=-1).rows
    assert rows["estimate"].notna().all(), f"{name}: {rows['failure'].dropna().iloc[0]}"
    return rows


def mean(values, digits=3):
    """A mean with its Monte Carlo standard error."""
    return f"{values.mean():.{digits}f} ± {values.std() / np.sqrt(len(values)):.{digits}f}"


def rmse(rows):
    squares = (rows["estimate"] - rows["truth"]) ** 2
    root = np.sqrt(squares.mean())
    return f"{root:.3f} ± {squares.std() / np.sqrt(len(rows)) / (2 * root):.3f}"


def quantile(values, level):
    """A quantile, with a standard error from the order statistics around it."""
    step = np.sqrt(level * (1 - level) / len(values))
    low, middle, high = np.quantile(values, [level - step, level, level + step], method="lower")
    return f"{middle:.3f} ± {(high - low) / 2:.3f}" if np.isfinite(high) else "unbounded"


def covered(rows):
    return mean(100 * rows["truth"].between(rows["low"], rows["high"]), 1)


def accuracy(*cell):
    rows = run(adaptive, *cell)
    widths = rows["high"] - rows["low"]
    return {
        "coverage, %": covered(rows),
        "bias": mean(rows["estimate"] - rows["truth"]),
        "RMSE": rmse(rows),
        "median width": quantile(widths, 0.5),
        "unbounded, %": f"{100 * np.isinf(widths).mean():.1f}",
    }


@cache
def worlds(n):
    kinds = KINDS["treatment"]
    return pd.concat(run(in_world, k, partial(world, treatment=k), n, WORLDS[n]) for k in kinds)


def of_kind(family, kind, n):
    rows = worlds(n)
    name = f"{kind}, held out" if kind in HELD_OUT.get(family, ()) else kind
    return name, rows[rows[family] == KINDS[family].index(kind)]


def median_error(rows, column="estimate"):
    return quantile((rows[column] - rows["truth"]).abs(), 0.5)


def by_treatment():
    cells = [(*of_kind("treatment", kind, n), n) for kind, n in product(KINDS["treatment"], WORLDS)]
    for name, rows, n in [*cells, *(("all", worlds(n), n) for n in WORLDS)]:
        yield {
            "treatment": name,
            "n": f"{n:,}",
            "coverage, %": covered(rows),
            "median error": median_error(rows),
            "RMSE": rmse(rows),
            "median width": quantile(rows["high"] - rows["low"], 0.5),
            "2SLS: coverage, %": f"{100 * rows['2sls covers'].mean():.0f}",
            "2SLS: median error": median_error(rows, "2sls"),
        }


def by_other_kinds():
    for family in (family for family in KINDS if family != "treatment"):
        for kind in KINDS[family]:
            row = {}
            for n in WORLDS:
                name, rows = of_kind(family, kind, n)
                row |= {"kind": f"{family.replace('_', ' ')}: {name}", f"{n:,} rows": covered(rows)}
            yield row | {f"median error, {n:,} rows": median_error(rows)}


def band_coverage(*cell):
    rows = run(bands, *cell)
    columns = [f"{a}, {b}" for a, b in product(("curve", "slope"), ("pointwise", "uniform"))]
    return {column: mean(100 * rows[column], 1) for column in [*columns, "coefficient"]}


def papers_designs(n):
    for shape, rho, p in product(("quadratic", "bump"), (0.5, 0.8), (0, 1)):
        design = partial(designs.gaussian, shape=shape, endogeneity=rho, n_controls=p)
        yield f"{shape}, ρ = {rho}" + ", one control" * p, design, n


def each(measure, cells, repeats):
    for name, design, n in cells:
        yield {"design": name, "n": f"{n:,}"} | measure(name, design, n, repeats)


confounded = partial(designs.gaussian, shape="bump", endogeneity=0.8)
WEAK = [
    *((f"corr(Z, W) = {r}", partial(confounded, strength=r), 400) for r in (0, 0.1, 0.3)),
    ("two endogenous, jointly weak", partial(designs.two_endogenous, overlap=1.0), 400),
    *((f"worlds of strength {r}", partial(world, strength=r), 500) for r in (0, 0.1, 0.2)),
]
FIXED = [
    *papers_designs(400),
    *papers_designs(100),
    ("skewed", designs.skewed, 400),
    ("20 controls", partial(confounded, n_controls=20), 400),
]
HIDDEN_BENDS = [
    (f"{stage}, {shape}", partial(first_stage, stage=stage, shape=shape, endogeneity=0.7), 400)
    for stage, shape in (
        ("ripple", "bump"),
        ("interaction", "bump"),
        ("bounded", "bump"),
        ("three_values", "bump"),
        ("lognormal", "log"),
    )
]
BANDS = [
    *((shape, partial(confounded, shape=shape, n_controls=1), 400) for shape in ("bump", "kink")),
    ("bump, corr(Z, W) = 0.1", partial(confounded, strength=0.1, n_controls=1), 400),
]
TABLES = {
    "worlds": by_treatment,
    "kinds": by_other_kinds,
    "weak": partial(each, accuracy, WEAK, 500),
    "fixed": partial(each, accuracy, FIXED, 1000),
    "hidden": partial(each, accuracy, HIDDEN_BENDS, 500),
    "bands": partial(each, band_coverage, BANDS, 200),
}


if __name__ == "__main__":
    for table in sys.argv[1:] or TABLES:
        publish("ame-method", table, TABLES[table]())
