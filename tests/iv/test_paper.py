import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.reference import onestep
from vtecore import ame
from vtecore.data.iv_designs import bump, quadratic, two_endogenous
from vtecore.iv import paper
from vtecore.iv.paper import PENALTIES, OneStep, paper_ame
from vtecore.rkhs import kernels
from vtecore.rkhs.lowrank import pivoted_cholesky

seeds = st.integers(0, 999)


def unscaled(seed):
    sample = bump(60, seed, n_controls=1).sample
    return replace(
        sample,
        outcome=70 + 10 * sample.outcome,
        treatment=100 + 30 * sample.treatment,
        instruments=20 * sample.instruments,
        controls=1000 * sample.controls,
    )


SAMPLES = {
    "no controls": lambda seed: quadratic(80, seed).sample,
    "one control": lambda seed: bump(80, seed, n_controls=1).sample,
    "twelve controls": lambda seed: bump(80, seed, n_controls=12).sample,
    "two endogenous": lambda seed: two_endogenous(80, seed).sample,
    "unscaled": unscaled,
}


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize(
    ("kernel", "gram", "grid"),
    [
        ("gaussian", onestep.gaussian_gram, PENALTIES),
        ("sobolev", onestep.sobolev_gram, PENALTIES / 1000),
    ],
)
@settings(max_examples=3)
@given(seed=seeds)
def test_it_equals_the_dense_formulas(name, kernel, gram, grid, seed):
    s = SAMPLES[name](seed)
    fit = paper_ame(s, kernel=kernel, n_boot=4, seed=seed)
    penalty, theta, beta, replicates = onestep.one_step(
        s.outcome, s.treatment, s.instruments, s.controls, s.endogenous, grid, 4, seed, gram
    )
    assert fit.diagnostics["penalty"] == penalty
    assert fit.estimate == pytest.approx(theta, abs=1e-6)
    assert fit.coefficients == pytest.approx(beta, abs=1e-6)
    assert fit.replicates == pytest.approx(replicates, abs=1e-6)
    assert fit.std_error == pytest.approx(replicates.std(ddof=1), abs=1e-6)


@given(seed=seeds, penalty=st.sampled_from([1e-5, 1e-2]), size=st.sampled_from([1e-3, 1.0]))
def test_the_solution_minimises_its_objective(seed, penalty, size):
    s = bump(50, seed, n_controls=1).sample
    exogenous = np.hstack([s.controls, s.instruments])
    factor = pivoted_cholesky(kernels.gaussian, s.treatment)
    weight = pivoted_cholesky(kernels.cauchy, exogenous).features
    (c,), (beta,) = OneStep(s.outcome, s.controls, factor, weight).fit(np.ones((1, 50)), penalty)

    def objective(c, beta):
        r = s.outcome - factor.features @ c - s.controls @ beta
        return r @ onestep.weight_matrix(exogenous) @ r / 50**2 + penalty * c @ c

    step = size * np.random.default_rng(seed).standard_normal(len(c) + 1)
    for sign in (1, -1):
        assert objective(c, beta) < objective(c + sign * step[1:], beta + sign * step[:1])


@given(seed=seeds)
def test_unit_bootstrap_weights_give_back_the_estimate(seed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paper, "bootstrap_weights", lambda _, count, n: np.ones((count, n)))
        fit = paper_ame(bump(50, seed, n_controls=1).sample, n_boot=3)
    assert fit.replicates == pytest.approx(fit.estimate, abs=1e-9)


@given(seed=seeds, kernel=st.sampled_from(["gaussian", "sobolev"]))
def test_the_slope_is_the_derivative_of_the_curve_and_averages_to_the_estimate(seed, kernel):
    sample = bump(50, seed).sample
    fit = paper_ame(sample, penalty=1e-4, kernel=kernel, n_boot=2)
    at = np.quantile(sample.treatment, [0.2, 0.5, 0.8])
    differences = (fit.curve(at + 1e-4).estimate - fit.curve(at - 1e-4).estimate) / 2e-4
    assert fit.slope(at).estimate == pytest.approx(differences, abs=1e-4)
    assert fit.slope(sample.treatment).estimate.mean() == pytest.approx(fit.estimate, abs=1e-7)


def test_a_weight_of_two_is_a_repeated_row_in_one_cluster():
    s = bump(60, n_controls=1).sample
    counts = 1 + np.arange(60) % 2
    rows = np.repeat(np.arange(60), counts)
    repeated = type(s)(
        *(part[rows] for part in (s.outcome, s.treatment, s.instruments, s.controls, s.endogenous)),
        weights=np.ones(90),
        clusters=rows,
    )
    first, second = (
        paper_ame(replace(s, weights=counts / 1.5), n_boot=5),
        paper_ame(repeated, n_boot=5),
    )
    assert first.estimate == pytest.approx(second.estimate)
    assert first.replicates == pytest.approx(second.replicates)


def test_replicates_do_not_depend_on_the_batch_size(monkeypatch):
    sample = bump(50).sample
    whole = paper_ame(sample, n_boot=7).replicates
    monkeypatch.setattr(paper, "_BATCH_ENTRIES", 3000)
    assert paper_ame(sample, n_boot=7).replicates == pytest.approx(whole)


def test_a_pickled_fit_keeps_its_intervals_and_bands():
    fit = pickle.loads(pickle.dumps(paper_ame(bump(200, n_controls=1).sample, n_boot=99)))
    radius = np.sort(np.abs(fit.replicates - fit.estimate))[94]
    assert fit.interval(0.95, "two-sided") == (fit.estimate - radius, fit.estimate + radius)
    low, high = fit.coefficients[0].conf_int()
    assert low < 1 < high
    band = fit.curve(np.linspace(-1, 1, 5))
    (low, high), (outer_low, outer_high) = band.conf_int(), band.conf_int(uniform=True)
    assert np.all(np.diff([outer_low, low, band.estimate, high, outer_high], axis=0) > 0)


def test_a_penalty_at_the_end_of_the_grid_is_noted(monkeypatch):
    assert ame(*bump(200).arguments, method="paper", n_boot=1).notes == ()
    monkeypatch.setattr(paper, "PENALTIES", np.array([0.1, 1.0, 10.0]))
    assert "0.1, an end of its grid" in ame(*bump(200).arguments, method="paper", n_boot=1).notes[0]


def test_the_sobolev_curve_stops_at_the_data():
    result = ame(*bump(50).arguments, method="paper", kernel="sobolev", n_boot=1)
    with pytest.raises(ValueError, match="within the data"):
        result.curve(9.0)


def test_jobs_past_the_limits_are_refused():
    with pytest.raises(ValueError, match="'rows', 50001, 50000"):
        paper_ame(bump(50_001).sample)
    with pytest.raises(ValueError, match="operations"):
        paper_ame(bump(50).sample, n_boot=10**9)
