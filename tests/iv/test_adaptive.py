import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import t as student

from vtecore.data.iv_designs import bump, clustered, gaussian, skewed, two_endogenous
from vtecore.data.iv_stress import first_stage, oversampled
from vtecore.data.iv_worlds import world
from vtecore.iv import adaptive, frame, posterior
from vtecore.iv.adaptive import adaptive_ame
from vtecore.iv.records import InstrumentSample

seeds = st.integers(0, 999)
scales = st.sampled_from([-1e-4, 0.3, 1e5])
origins = st.sampled_from([0.0, -7.0, 1e4])
UNBOUNDED = (-np.inf, np.inf)
AT = np.array([-1.0, 0.2, 1.0])
few = settings(max_examples=10)


def interval(fit):
    return fit.interval(0.95, "two-sided")


def headline(sample):
    fit = adaptive_ame(sample, n_boot=1)
    return np.array([fit.estimate, fit.std_error, *interval(fit)])


def take(s, rows, clusters=None):
    parts = (s.outcome, s.treatment, s.instruments, s.controls, s.endogenous, s.weights)
    return InstrumentSample(*(part[rows] for part in parts), clusters)


@given(seed=seeds, scale=st.tuples(*[scales] * 4), origin=st.tuples(*[origins] * 4))
def test_units_and_origins_do_not_matter(seed, scale, origin):
    s = bump(150, seed, n_controls=2).sample
    y, z, w, x = (
        a * (column + b)
        for column, a, b in zip(
            (s.outcome, s.treatment, s.instruments, s.controls), scale, origin, strict=True
        )
    )
    fit = adaptive_ame(s, n_boot=1)
    moved = adaptive_ame(replace(s, outcome=y, treatment=z, instruments=w, controls=x), n_boot=1)
    ratio = scale[0] / scale[1]
    assert moved.estimate / ratio == pytest.approx(fit.estimate)
    assert sorted(np.divide(interval(moved), ratio)) == pytest.approx(interval(fit))
    assert moved.coefficients[1] * scale[3] / scale[0] == pytest.approx(float(fit.coefficients[1]))
    curve = moved.curve(scale[1] * (AT + origin[1]))
    assert curve.estimate / scale[0] - origin[0] == pytest.approx(fit.curve(AT).estimate, abs=1e-6)
    assert curve.std_error / abs(scale[0]) == pytest.approx(fit.curve(AT).std_error)


@few
@given(seed=seeds, slope=st.floats(-50, 50))
def test_adding_a_line_to_the_outcome_adds_its_slope(seed, slope):
    s = bump(150, seed, n_controls=1).sample
    tilted = replace(s, outcome=s.outcome + slope * (s.treatment + s.controls[:, 0]))
    assert headline(tilted) - slope * np.array([1, 0, 1, 1]) == pytest.approx(headline(s))


def test_it_does_not_matter_which_category_of_an_instrument_is_left_out():
    s = first_stage(300, 0, stage="judges").sample
    recoded = np.column_stack([1 - s.instruments.sum(axis=1), s.instruments[:, 1:]])
    assert headline(replace(s, instruments=recoded)) == pytest.approx(headline(s))


@few
@given(seed=seeds)
def test_the_order_of_rows_does_not_matter(seed):
    s = clustered(160, seed).sample
    rows = np.random.default_rng(seed).permutation(160)
    assert headline(take(s, rows, 19 - s.clusters[rows])) == pytest.approx(headline(s))


def test_tripled_rows_in_clusters_give_nearly_the_original_answer():
    """Not exactly: the search's first, rough test counts rows, and so does the floor under ω²."""
    rows, gaps = np.tile(np.arange(300), 3), []
    for seed in range(10):
        s = bump(300, seed, n_controls=2).sample
        original = headline(s)
        gaps.append(np.abs(headline(take(s, rows, rows)) - original).max() / original[1])
    assert np.median(gaps) < 0.05
    assert max(gaps) < 0.5


def test_a_weight_of_two_is_a_repeated_row_in_one_cluster():
    s, counts = bump(300).sample, 1 + np.arange(300) % 2
    rows = np.repeat(np.arange(300), counts)
    weighted = headline(replace(s, weights=counts / 1.5))
    assert headline(take(s, rows, rows)) == pytest.approx(weighted, abs=0.05 * weighted[1])


@given(seed=seeds, slope=st.floats(-5, 5), strength=st.sampled_from([0.1, 0.8]))
def test_a_line_without_noise_is_recovered_exactly(seed, slope, strength):
    s = two_endogenous(60, seed, strength=strength).sample
    x = np.random.default_rng(seed + 1).exponential(size=(60, 1))
    y = 4 + slope * s.treatment + 2 * x[:, 0] - 3 * s.endogenous[:, 0]
    fit = adaptive_ame(replace(s, outcome=y, controls=x), n_boot=1)
    assert [fit.estimate, *fit.coefficients] == pytest.approx([slope, 2, -3], abs=1e-8)
    line = y.mean() + slope * (AT - s.treatment.mean())
    assert fit.curve(AT).estimate == pytest.approx(line, abs=1e-8)


@few
@given(seed=seeds)
def test_the_slope_is_the_derivative_of_the_curve_and_both_have_their_stated_means(seed):
    s = oversampled(150, seed).sample
    fit, at = adaptive_ame(s, n_boot=1), AT
    differences = (fit.curve(at + 1e-5).estimate - fit.curve(at - 1e-5).estimate) / 2e-5
    assert fit.slope(at).estimate == pytest.approx(differences, abs=1e-6)
    assert np.mean(s.weights * fit.slope(s.treatment).estimate) == pytest.approx(fit.estimate)
    residuals = s.outcome - fit.curve(s.treatment).estimate
    assert np.mean(s.weights * residuals) == pytest.approx(0, abs=1e-3)


def test_unit_bootstrap_weights_give_back_the_estimate(monkeypatch):
    monkeypatch.setattr(adaptive, "bootstrap_weights", lambda _, count, n: np.ones((count, n)))
    fit = adaptive_ame(bump(100).sample, n_boot=3)
    assert fit.replicates == pytest.approx([fit.estimate] * 3)


@pytest.mark.parametrize("draw", [bump(3000), clustered(800)])
def test_the_standard_error_is_the_bootstraps_plus_the_allowance(draw):
    fit = adaptive_ame(draw.sample, n_boot=2001)
    sampling = fit.std_error * np.sqrt(1 - fit.diagnostics["bias_allowance_share"])
    assert len(fit.replicates) == 2001
    assert fit.replicates.std() == pytest.approx(sampling, rel=0.06)


def test_the_seed_moves_only_the_replicates_and_leaves_global_state_alone():
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    first, again, other = (adaptive_ame(bump(100).sample, seed=seed) for seed in (1, 1, 2))
    assert (first.estimate, interval(first)) == (other.estimate, interval(other))
    assert np.array_equal(first.replicates, again.replicates)
    assert not np.array_equal(first.replicates, other.replicates)
    assert np.array_equal(state, np.random.get_state()[1])  # noqa: NPY002


def test_with_no_bends_and_one_instrument_it_is_2sls_with_anderson_and_rubins_interval(monkeypatch):
    monkeypatch.setattr(posterior, "SIZES", np.array([1e-15]))
    s = gaussian(200, n_controls=1).sample
    z, w = (1.0 * (column > 0) for column in (s.treatment, s.instruments[:, 0]))
    y, x = s.outcome, 1.0 * (s.controls[:, 0] > 0)
    fit = adaptive_ame(replace(s, treatment=z, instruments=w[:, None], controls=x[:, None]))
    assert fit.diagnostics["instrument_functions"] == 1
    design = np.column_stack([w, np.ones(200), x])
    inverse = np.linalg.pinv(design)

    def t_statistic(target):
        errors = (target - design @ inverse @ target) / np.sqrt(1 - np.diag(design @ inverse))
        return inverse[0] @ target / np.linalg.norm(inverse[0] * errors)

    assert fit.estimate == pytest.approx(inverse[0] @ y / (inverse[0] @ z))
    assert fit.coefficients[0] == pytest.approx(inverse[2] @ (y - fit.estimate * z))
    assert fit.diagnostics["instrument_strength"] == pytest.approx(t_statistic(z) ** 2)
    critical = student.ppf(0.975, fit.diagnostics["degrees_of_freedom"])
    assert [t_statistic(y - end * z) for end in interval(fit)] == pytest.approx(
        [critical, -critical]
    )


def test_an_irrelevant_instrument_leaves_everything_unbounded():
    s = take(bump(200, n_controls=1).sample, np.tile(np.arange(200), 2))
    fit = adaptive_ame(replace(s, instruments=np.repeat([[-1.0], [1.0]], 200, axis=0)))
    assert interval(fit) == fit.coefficients[0].conf_int() == UNBOUNDED
    assert fit.p_value(1e6, "two-sided") == 1
    assert np.isinf([*fit.curve(AT).conf_int(), *fit.slope(AT).conf_int()]).all()
    assert abs(fit.estimate) < 3
    assert fit.std_error > 0.5
    assert fit.diagnostics["instrument_strength"] < 1e-6


def test_strength_is_judged_jointly():
    apart, together = (adaptive_ame(two_endogenous(1000, overlap=r).sample) for r in (0.3, 1.0))
    assert apart.diagnostics["instrument_strength"] > 100
    assert interval(together) == together.coefficients[0].conf_int() == UNBOUNDED


@pytest.mark.parametrize(
    "draw",
    [
        skewed(4000),
        bump(4000, n_controls=20, endogeneity=0.8),
        oversampled(4000),
        first_stage(4000, stage="lognormal", shape="log"),
        *(
            first_stage(4000, stage=stage, shape="quadratic")
            for stage in ("parabola", "ripple", "interaction", "idle_instruments", "categories")
        ),
    ],
)
def test_strong_instruments_find_the_truth(draw):
    fit = adaptive_ame(draw.sample, n_boot=1)
    assert abs(fit.estimate - draw.truth) < 3 * fit.std_error < 0.3
    assert fit.diagnostics["instrument_strength"] > 100


def test_many_instruments_do_not_pull_it_towards_least_squares():
    """With 30 judges and 200 rows, 2SLS is off by about 0.26."""
    draws = [
        first_stage(200, seed, stage="judges", shape="linear", endogeneity=0.9)
        for seed in range(60)
    ]
    assert abs(np.median([headline(draw.sample)[0] - 1 for draw in draws])) < 0.07


def test_the_intervals_cover():
    draws = [bump(100, seed, strength=0.3 + seed % 2 / 2, endogeneity=0.8) for seed in range(150)]
    ends = np.array([headline(draw.sample)[2:] - draw.truth for draw in draws])
    assert np.mean((ends[:, 0] < 0) & (ends[:, 1] > 0)) > 0.9


def test_bands_nest_and_hold_the_truth_after_pickling():
    draw = bump(20_000, n_controls=1)
    stored = pickle.dumps(adaptive_ame(draw.sample))
    assert len(stored) < 200_000
    fit, at = pickle.loads(stored), np.linspace(-2, 2, 21)
    for band, truth in ((fit.curve(at), draw.curve(at)), (fit.slope(at), draw.slope(at))):
        (low, high), (outer_low, outer_high) = band.conf_int(), band.conf_int(uniform=True)
        assert np.all(np.diff([outer_low, low, band.estimate, high, outer_high], axis=0) > 0)
        assert np.all((outer_low < truth) & (truth < outer_high))
        assert np.abs(band.estimate - truth).max() < 0.4


def test_an_instrument_with_three_values_leaves_the_interval_wide_however_many_the_rows():
    draw = first_stage(20_000, stage="three_values")
    fit = adaptive_ame(draw.sample)
    low, high = interval(fit)
    assert low < draw.truth < high
    assert fit.diagnostics["bias_allowance_share"] > 0.99


def test_the_error_falls_as_the_rows_grow():
    def error(n):
        draws = [world(n, seed, sampling="plain", treatment="bounded") for seed in range(12)]
        return np.mean([abs(headline(draw.sample)[0] - draw.truth) for draw in draws])

    assert error(8000) < 0.7 * error(300)


def test_an_instrument_that_is_a_function_of_a_control_identifies_nothing():
    s = bump(600, n_controls=1).sample
    x = np.round(s.controls).clip(-1, 1) / 3
    fit = adaptive_ame(
        replace(s, treatment=s.treatment + 9 * x[:, 0] ** 2, instruments=x**2, controls=x)
    )
    assert fit.diagnostics["instrument_functions"] == 0
    assert interval(fit) == UNBOUNDED
    assert np.isfinite(fit.estimate)


@pytest.mark.parametrize("absorbed", [(), (np.arange(8000) // 4,)])
def test_functions_found_on_some_of_the_rows_serve_all_of_them(absorbed, monkeypatch):
    w, u, e, a, b = np.random.default_rng(0).standard_normal((5, 8000))
    confounder = np.cos(2 * a) + a * b
    z = w**2 + confounder + u + e
    columns = z + confounder + u, z, (w + confounder / 4)[:, None], np.c_[a, b], np.empty((8000, 0))
    sample = InstrumentSample(*columns, np.ones(8000), absorbed=absorbed)
    whole = headline(sample)
    monkeypatch.setattr(frame, "CONTROL_ROWS", 3000)
    monkeypatch.setattr(frame, "INSTRUMENT_ROWS", 1500)
    part = headline(sample)
    assert part[0] != whole[0]
    assert part == pytest.approx(whole, abs=2 * whole[1])
    assert part[2] < 1 < part[3] < 1.1
