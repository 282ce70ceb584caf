"""The default agrees with its dense transcription, and every constant matters to that."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from tests.reference.adaptive import adaptive
from vtecore.data.iv_designs import bump
from vtecore.data.iv_worlds import world
from vtecore.iv import basis, frame, posterior, search
from vtecore.iv.adaptive import adaptive_ame

N = 160


def panel():
    s = world(N, 5, sampling="clusters", controls="straight").sample
    return replace(s, absorbed=(s.clusters, np.arange(N) % 7))


def stepping():
    s = world(N, 6, sampling="weights", controls="straight").sample
    x = s.controls
    return replace(s, outcome=s.outcome + 8 * (x[:, 0] > 0.3) + 8 * (x[:, 1] > -0.5))


def rule():
    s, size = bump(N, 2).sample, np.arange(N)[:, None] % 40.0
    z = s.treatment + size[:, 0] % 7 / 2
    return replace(s, outcome=s.outcome + z, treatment=z, instruments=size % 7, controls=size)


SAMPLES = {
    "bending": world(N, 1, sampling="plain", controls="bending", treatment="censored").sample,
    "stepping": stepping(),
    "codes": world(N, 2, sampling="weights", controls="codes", treatment="coarse").sample,
    "two": world(N, 3, sampling="two endogenous", controls="interacting", strength=0.8).sample,
    "clusters": world(N, 4, sampling="clusters", controls="none", instrument="few values").sample,
    "panel": panel(),
    "rule": rule(),
    "useless": bump(N, 1, strength=0.0).sample,
}


def points(sample):
    return np.quantile(sample.treatment, [0, 0.4, 0.9])


@cache
def dense(name):
    s = SAMPLES[name]
    columns = (s.outcome, s.treatment, s.instruments, s.controls, s.endogenous)
    rows, strength = adaptive(*columns, s.weights, s.clusters, s.absorbed, points(s))
    return pytest.approx([*rows.ravel(), strength], rel=1e-6, abs=1e-9)


def fast(name):
    fit, at = adaptive_ame(SAMPLES[name], n_boot=1), points(SAMPLES[name])
    rows = [[fit.estimate, fit.std_error, *fit.interval(0.95, "two-sided")]]
    for band in (fit.curve(at), fit.slope(at)):
        rows.extend(np.transpose([band.estimate, band.std_error, *band.conf_int()]))
    controls = fit.coefficients[: SAMPLES[name].controls.shape[1]]
    rows += [[slope, slope.std_error, *slope.conf_int()] for slope in controls]
    return [*np.ravel(rows), fit.diagnostics["instrument_strength"]]


@pytest.mark.parametrize("name", SAMPLES)
def test_the_estimate_curve_and_coefficients_agree_with_their_intervals(name):
    assert fast(name) == dense(name)


@pytest.mark.parametrize(
    ("module", "constant", "value"),
    [
        (basis, "PIECES", 21),
        (basis, "LENGTH", 2.51),
        (frame, "TARGET_BENDS", 3),
        (posterior, "SIZES", 1.01 * posterior.SIZES),
        (posterior, "PASSES", 2),
        (posterior, "NO_SIGNAL", 0.0),
        (frame, "CONTROL_MISTAKES", 1.0),
        (frame, "INSTRUMENT_MISTAKES", 0.25),
        (frame, "CONTROL_ROWS", 100),
        (frame, "INSTRUMENT_ROWS", 100),
        (search, "SEEDS", 20),
        (search, "SEEDS_EACH", 4),
        (search, "MAX_FUNCTIONS", 3),
        (search, "ROWS_A_FUNCTION", 40),
        (search, "PROMISING", 0.9),
        (search, "SHORTLIST", 2),
        (search, "CODES_LEVEL", 0.0),
        (search, "STEPS_LEVEL", 1e-30),
        (frame, "REPEATS", 9.0),
    ],
)
def test_they_stop_agreeing_if_a_constant_changes(module, constant, value, monkeypatch):
    monkeypatch.setattr(module, constant, value)
    assert any(fast(name) != dense(name) for name in SAMPLES)
