"""The variance paper's baselines, against plain transcriptions and known limits."""

import numpy as np
import pytest
from econml.grf import CausalForest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

from tests.reference import variance_paper as reference
from vtecore.variance import baselines

MATCHERS = [baselines.euclidean_matching, baselines.propensity_matching]


def trial(seed=0, n=40, p=3):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p))
    a = 1 * (x[:, 0] + rng.normal(size=n) > 0)
    return x[:, 0] * (1 + a) + rng.normal(size=n), a, x


def peer_propensity(x, a):
    scaled = (x - x.mean(axis=0)) / x.std(axis=0)
    peer = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(scaled, a)
    return peer.predict_proba(scaled)[:, 1]


@given(st.integers(0, 999), st.sampled_from([1, 3, 12]), st.sampled_from([1, 3, 50]))
def test_naive_and_matching_equal_the_transcriptions(seed, p, k):
    y, a, x = trial(seed, p=p)
    assert baselines.naive(y, a, x) == pytest.approx(reference.naive(y, a))
    for matcher, points in zip(MATCHERS, (x, peer_propensity(x, a)), strict=True):
        assert matcher(y, a, x, neighbours=k) == pytest.approx(reference.matching(y, a, points, k))


def test_the_propensity_equals_scikit_learns_in_any_units():
    _, a, x = trial(n=200)
    ours = baselines.logistic_propensity(x * [1e-6, 1, 1e6] + 5, a == 1)
    assert_allclose(ours, peer_propensity(x, a), atol=1e-6)


@pytest.mark.parametrize("matcher", MATCHERS)
def test_matching_takes_three_neighbours_and_works_in_chunks(matcher, monkeypatch):
    expected = matcher(*trial(), neighbours=3)
    monkeypatch.setattr(baselines, "_PAIRS_AT_ONCE", 50)
    assert matcher(*trial()) == pytest.approx(expected)


@pytest.mark.parametrize("p", [0, 1])
@pytest.mark.parametrize("matcher", MATCHERS)
def test_tied_neighbours_all_count(matcher, p):
    y, a, _ = trial()
    assert matcher(y, a, np.ones((40, p))) == pytest.approx(reference.matching(y, a, 0 * y, 40))


@pytest.mark.parametrize("baseline", [baselines.naive, *MATCHERS])
def test_the_conditional_form_uses_the_subset_only(baseline):
    y, a, x = trial(n=80)
    near = np.abs(x[:, 1]) < 0.6
    assert baseline(y, a, x, within=near) == baseline(y[near], a[near], x[near])
    near = (a == 0) | (np.cumsum(a) == 1)
    assert np.isnan(baseline(y, a, x, within=near))
    assert np.isfinite(baseline(y, a, x, within=(a == 0) | (np.cumsum(a) <= 2)))


def test_the_forest_is_fitted_to_all_rows_and_read_on_the_subset():
    y, a, x = trial(n=120)
    effects, near = CausalForest(n_jobs=1, random_state=0).fit(x, a, y).predict(x), x[:, 1] > 0
    assert baselines.causal_forest(y, a, x) == pytest.approx(effects.var(ddof=1))
    assert baselines.causal_forest(y, a, x, within=near) == pytest.approx(effects[near].var(ddof=1))


def test_the_forest_finds_no_spread_without_covariates_and_nothing_without_an_arm():
    y, a, x = trial()
    assert baselines.causal_forest(y, a, x[:, :0]) == pytest.approx(0)
    assert np.isnan(baselines.causal_forest(y, 0 * a, x))


def test_matching_refuses_too_many_rows():
    with pytest.raises(ValueError, match="'rows', 50001, 50000"):
        baselines.euclidean_matching(*trial(n=50_001))
