"""The defaults still give the numbers that they gave when the book's tables were measured.

This shows that nothing changed, not that anything is right. After a deliberate change, run
`make accuracy`, `make reproduce ONLY=default` and `python -m tests.test_pinned`.
"""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from tests.variance.samples import sample_of
from vtecore.data import iv_designs, iv_stress
from vtecore.data.variance_designs import DESIGNS
from vtecore.iv.adaptive import adaptive_ame
from vtecore.variance.conditional import cvte_from_nuisances
from vtecore.variance.debiased import vte_from_nuisances
from vtecore.variance.nuisances import fit_nuisances
from vtecore.variance.records import Conditioning

PINNED = Path(__file__).with_name("pinned.json")


def described(estimate):
    return [estimate.estimate, estimate.std_error, *estimate.conf_int(0.9)]


def banded(band):
    return [band.estimate, band.std_error, band.conf_int(0.9), band.conf_int(0.9, uniform=True)]


def variance(name, n=700, given=None, **options):
    sample = sample_of(DESIGNS[name](n, 0, **options))
    nuisances = fit_nuisances(sample)
    if given:
        x = sample.covariates[:, 1]
        values = {"continuous": x, "categorical": x > 0, "treatment": sample.treated}[given]
        fit = cvte_from_nuisances(
            sample, Conditioning(1.0 * values, np.r_[0, 1.0], given), nuisances
        )
        rules = [fit.bounds_rule(0.9, uniform) for uniform in (False, True)]
        return [*banded(fit.cvte), fit.bounds, rules]
    fit = vte_from_nuisances(sample, nuisances)
    parts = (fit.vte, fit.ate, fit.explained, fit.unexplained, *map(fit.sensitivity, (-0.5, 0.9)))
    bounds = [fit.bounds, fit.bounds_rule(0.9), fit.share_harmed(0.0), fit.share_harmed(1.0)]
    return [*map(described, parts), bounds, *fit.diagnostics.values()]


def marginal(design, n=300, **options):
    sample = design(n, 0, **options).sample
    fit = adaptive_ame(sample, n_boot=99)
    at = np.r_[np.median(sample.treatment), sample.treatment.max()]
    tests = [fit.p_value(0.5, side) for side in ("two-sided", "greater", "less")]
    return [
        *(fit.estimate, fit.std_error, fit.interval(0.9, "two-sided"), tests, fit.replicates[:2]),
        *(*banded(fit.curve(at)), *banded(fit.slope(at)), *map(described, fit.coefficients[:2])),
        *fit.diagnostics.values(),
    ]


STAGES = ("parabola", "interaction", "idle_instruments", "judges", "counts", "lognormal")
CASES = {
    **{f"vte {name}": partial(variance, name) for name in DESIGNS if name != "ihdp"},
    "vte small": partial(variance, "counts", 120),
    "vte within clusters": partial(variance, "clustered", 1_400, size=2, whole=False),
    "cvte curve": partial(variance, "wavy", given="continuous"),
    "cvte clustered": partial(variance, "clustered", given="continuous"),
    "cvte groups": partial(variance, "weighted", given="categorical"),
    "cvte arms": partial(variance, "patchy", given="treatment"),
    "ame controls": partial(marginal, iv_designs.bump, n_controls=3),
    "ame large": partial(marginal, iv_designs.bump, 60_000, n_controls=1),
    "ame weak": partial(marginal, iv_designs.bump, strength=0.15),
    "ame useless": partial(marginal, iv_designs.bump, strength=0.0),
    "ame skewed": partial(marginal, iv_designs.skewed, 5_000),
    "ame clustered": partial(marginal, iv_designs.clustered, cluster_size=30, unequal=True),
    "ame two endogenous": partial(marginal, iv_designs.two_endogenous),
    "ame weighted": partial(marginal, iv_stress.oversampled),
    **{f"ame {s}": partial(marginal, iv_stress.first_stage, stage=s) for s in STAGES},
}


def numbers(name):
    return np.concatenate([np.ravel(part) for part in CASES[name]()], dtype=float)


@pytest.mark.parametrize("name", CASES)
def test_the_numbers_are_as_pinned(name):
    pinned = np.array(json.loads(PINNED.read_text())[name].split(), dtype=float)
    np.testing.assert_allclose(numbers(name), pinned, rtol=1e-5, atol=1e-8)


if __name__ == "__main__":
    fresh = {name: " ".join(f"{value:.7g}" for value in numbers(name)) for name in CASES}
    PINNED.write_text(json.dumps(fresh, indent=0) + "\n")
