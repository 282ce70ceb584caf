import pickle
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.variance.samples import sample, sample_of
from vtecore.data.variance_designs import DESIGNS, oracle_vte, strong, weak
from vtecore.variance.debiased import debiased_vte

Y, A, X = weak(700, 1, p=3).arguments
FEW = settings(max_examples=5)


def variances(fit):
    parts = (fit.vte, fit.explained, fit.unexplained, fit.sensitivity(0.5))
    intervals = [part.conf_int() for part in parts] + [fit.bounds, fit.bounds_rule(0.95)]
    return np.r_[parts, np.ravel(intervals)]


@cache
def original():
    return debiased_vte(sample(Y, A, X))


@FEW
@given(st.floats(-1e6, 1e6), st.floats(-1e6, 1e6))
def test_a_shift_changes_nothing(outcome_shift, covariate_shift):
    fit = debiased_vte(sample(Y + outcome_shift, A, X + covariate_shift))
    assert variances(fit) == pytest.approx(variances(original()), rel=1e-6)
    assert fit.share_harmed(0.0) == pytest.approx(original().share_harmed(0.0), abs=1e-6)


@FEW
@given(st.floats(-20, 20), st.lists(st.floats(-20, 20), min_size=3, max_size=3))
def test_variances_scale_with_the_outcomes_unit_squared(power, powers):
    fit = debiased_vte(sample(Y * 10**power, A, X * 10 ** np.array(powers)))
    assert variances(fit) / 100**power == pytest.approx(variances(original()), rel=1e-6)


@FEW
@given(st.integers(0, 1_000))
def test_swapping_the_arms_and_reordering_the_rows_only_flips_the_ate(seed):
    rows = np.random.default_rng(seed).permutation(len(Y))
    fit = debiased_vte(sample(Y[rows], 1 - A[rows], X[rows]))
    assert variances(fit) == pytest.approx(variances(original()), rel=1e-6)
    assert fit.ate == pytest.approx(-original().ate)
    assert fit.propensity == pytest.approx(1 - original().propensity[rows])


@settings(max_examples=15)
@given(
    st.integers(0, 10_000),
    st.integers(20, 60),
    st.integers(0, 3),
    st.sampled_from([np.asarray, np.exp, np.sign, np.round]),
)
def test_the_parts_add_up_and_everything_is_in_order(seed, n, p, shape):
    rng = np.random.default_rng(seed)
    x, treatment = rng.normal(size=(n, p)), np.arange(n) % 2
    fit = debiased_vte(sample(shape(rng.normal(size=n) + treatment * x.sum(axis=1)), treatment, x))
    curve = [fit.sensitivity(rho) for rho in (1, 0.4, 0, -0.4, -1)]
    low, high = fit.bounds_rule(0.95)
    chain = [fit.bounds[0], *curve, fit.bounds[1], high]
    assert chain == sorted(chain)
    assert 0 <= low <= fit.bounds[0]
    assert 0 <= fit.explained <= fit.bounds[0]
    assert curve[2].conf_int() == fit.vte.conf_int()
    assert fit.explained + fit.unexplained == pytest.approx(fit.vte)
    for part in (fit.vte, fit.explained, fit.unexplained):
        assert 0 <= part.conf_int()[0] <= part <= part.conf_int()[1] < np.inf
    assert 0 <= fit.share_harmed(0.0)[0] <= fit.share_harmed(0.0)[1] <= 1


def test_without_covariates_the_answers_are_the_textbooks():
    fit = debiased_vte(sample(Y, A, X[:, :0]))
    s0, s1 = (Y[arm == A].std(ddof=1) for arm in (0, 1))
    assert fit.vte == pytest.approx(s0**2 + s1**2, rel=1e-4)
    assert fit.bounds == pytest.approx([(s1 - s0) ** 2, (s1 + s0) ** 2], rel=1e-3)
    assert fit.ate == pytest.approx(Y[A == 1].mean() - Y[A == 0].mean())
    assert (fit.explained, fit.explained.conf_int()) == (0, (0, 0))


@pytest.mark.parametrize("design", [weak, strong])
def test_among_a_hundred_covariates_it_stays_near_the_oracle(design):
    draw = design(2_000, 3)
    fit = debiased_vte(sample_of(draw))
    assert abs(fit.vte - oracle_vte(draw, design.__name__)) < fit.vte.std_error < 0.25


@pytest.mark.parametrize(
    "name", ["binary", "earnings", "mixed", "constant", "clustered", "weighted"]
)
def test_intervals_hold_the_truth_on_harder_designs(name):
    draw = DESIGNS[name](1_500, 4)
    fit = debiased_vte(sample_of(draw))
    for part, truth in (
        (fit.vte, draw.truth),
        (fit.explained, draw.explained),
        (fit.ate, draw.ate),
    ):
        low, high = part.conf_int(0.999)
        assert low <= truth <= high
    assert fit.vte.std_error < 0.12 * draw.truth


def test_a_constant_effect_leaves_room_for_heterogeneity_too_small_to_detect():
    low, high = debiased_vte(sample_of(DESIGNS["constant"](1_000, 5))).explained.conf_int()
    assert low == 0
    assert 0.03 < high < 0.4


def test_a_noiseless_outcome_identifies_everything():
    fit = debiased_vte(sample(X[:, 0] + A * X[:, 1], A, X))
    assert fit.bounds == pytest.approx([X[:, 1].var()] * 2, abs=0.005)
    assert fit.share_harmed(0.0) == pytest.approx([np.mean(X[:, 1] < 0)] * 2, abs=0.01)
    assert fit.diagnostics["r_squared_treated"] == pytest.approx(1)


def test_more_covariates_than_rows():
    draw = weak(120, 6, p=450)
    low, high = debiased_vte(sample_of(draw)).vte.conf_int(0.99)
    assert 1 < low < draw.truth < high < 8


def test_a_known_propensity_is_used_as_given():
    half = np.full(len(Y), 0.5)
    fit = debiased_vte(sample(Y, A, X, propensity=half))
    assert np.array_equal(fit.propensity, half)
    assert fit.diagnostics["overlap"] == 1
    assert fit.diagnostics["effective_size_treated"] == pytest.approx(A.sum())


def test_a_fit_survives_pickling_and_a_seed_matters_little():
    copy, other = pickle.loads(pickle.dumps(original())), debiased_vte(sample(Y, A, X), seed=1)
    assert np.array_equal(variances(copy), variances(original()))
    assert copy.share_harmed(1.0) == original().share_harmed(1.0)
    assert 0 < abs(other.vte - copy.vte) < copy.vte.std_error / 2


def test_nobody_or_everybody_is_harmed_at_a_threshold_beyond_the_data():
    assert original().share_harmed(-1e3) == (0, 0)
    assert original().share_harmed(1e3) == (1, 1)
