"""Each estimator against its peers, on the same data in the same run."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from doubleml import DoubleMLData, DoubleMLIRM
from econml.dml import CausalForestDML
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LassoCV, LogisticRegressionCV
from sklearn.model_selection import GridSearchCV

import vtecore as vc
from tests.benchmarks.outside import run_outside
from tests.benchmarks.pages import publish
from tests.benchmarks.timing import panel, rounded, seconds
from tests.reference import onestep
from vtecore.data import iv_designs
from vtecore.data.variance_designs import strong, weak
from vtecore.data.variance_worlds import world
from vtecore.iv import paper
from vtecore.rkhs.kernels import gaussian, median_distance
from vtecore.rkhs.ridge import PENALTIES

SEED = 20270102
REPLICATES, REPLICATES_TIMED = 499, 5


def causal_forest(outcome, treatment, covariates):
    forest = CausalForestDML(discrete_treatment=True, random_state=0, n_jobs=1)
    return forest.fit(outcome, treatment, X=covariates).effect(covariates).var()


def double_ml(outcome, treatment, covariates):
    data = DoubleMLData.from_arrays(covariates, outcome, 1 * treatment)
    return DoubleMLIRM(data, LassoCV(), LogisticRegressionCV()).fit().confint()


def kernel_ridge(outcome, treatment, covariates):
    """At its fastest: one precomputed kernel, and one five-fold search for Y and Y² together."""
    gram = gaussian(covariates, covariates, median_distance(covariates))
    fits = []
    for arm in (treatment == 0, treatment == 1):
        search = GridSearchCV(
            KernelRidge(kernel="precomputed"),
            {"alpha": arm.sum() * PENALTIES},
            scoring="neg_mean_squared_error",
        )
        search.fit(gram[np.ix_(arm, arm)], np.column_stack([outcome, outcome**2])[arm])
        fits.append(search.predict(gram[:, arm]).T)
    (f0, g0), (f1, g1) = fits
    return np.mean(g1 + g0 - 2 * f1 * f0) - np.mean(f1 - f0) ** 2


def dense_seconds(draw):
    """Tuning in full. Every replicate is the same work, so a few are timed and scaled up."""
    s = draw.sample
    data = (s.outcome, s.treatment, s.instruments, s.controls, s.endogenous)
    tuning = seconds(partial(onestep.one_step, *data, paper.PENALTIES, 0, 0))
    kernels = (*onestep.gaussian_gram(s.treatment), onestep.weight_matrix(s.instruments))
    draws = np.random.default_rng(0).standard_exponential((REPLICATES_TIMED, len(s.outcome)))
    some = seconds(
        lambda: [onestep.replicate(s.outcome, s.controls, *kernels, 1e-3, xi) for xi in draws]
    )
    return tuning + some * REPLICATES / REPLICATES_TIMED


def row(call, design, rows, own, peer, theirs):
    return {
        "Call": call,
        "Design": design,
        "Rows": f"{rows:,}",
        "Seconds": rounded(own),
        "Peer": peer,
        "Peer's seconds": rounded(theirs),
        "Ratio": rounded(theirs / own),
    }


def inside(peer, *data):
    peer(*weak(100, p=3).arguments)  # loads and compiles
    return seconds(partial(peer, *data))


def outside(peer, *data):
    return run_outside(peer, *data)[1]


VARIANCE_PEERS = {
    "dualbounds": partial(outside, "dual_bounds"),
    "stochtree": partial(outside, "bayesian_forest"),
    "EconML's forest": partial(inside, causal_forest),
    "DoubleML": partial(inside, double_ml),
}
VARIANCE_CASES = [
    (world, 1_000, ["stochtree"]),
    (weak, 1_000, ["stochtree", "EconML's forest", "DoubleML"]),
    (weak, 5_000, ["dualbounds", "DoubleML"]),
    (strong, 5_000, ["dualbounds"]),
]


def variance_rows():
    for design, n, peers in VARIANCE_CASES:
        data = design(n, seed=SEED).arguments
        own = seconds(lambda data=data: vc.vte(*data).bounds_conf_int())
        for peer in peers:
            yield row("`vte`", f"`{design.__name__}`", n, own, peer, VARIANCE_PEERS[peer](*data))
    for n in (500, 2_000):
        data = weak(n, seed=SEED).arguments
        own = seconds(partial(vc.vte, *data, method="paper"))
        yield row("`vte`, paper", "`weak`", n, own, "scikit-learn", inside(kernel_ridge, *data))


def instrument_rows():
    draw = iv_designs.quadratic(2_024, seed=SEED, n_controls=1)
    dense = dense_seconds(draw)
    for call, options in (("`ame`", {}), ("`ame`, paper", {"method": "paper"})):
        own = seconds(lambda options=options: vc.ame(*draw.arguments, **options).conf_int())
        yield row(call, "`quadratic`", 2_024, own, "dense formulas", dense)


def panel_row(rows=100_000, firms=5_000, years=20):
    *roles, firm, year = data = panel(rows, firms, years)
    controls = pd.DataFrame({"firm": firm, "year": year}, dtype="category")
    own = seconds(lambda: vc.ame(*roles, controls).conf_int())
    return row("`ame`", "panel", rows, own, "pyfixest", outside("absorbed_iv", *data))


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):  # the peers' deprecations
        publish("performance", "peers", [*variance_rows(), *instrument_rows(), panel_row()])
