import numpy as np
import pytest
from scipy import stats

from vtecore.variance.means import Mean, bounds_interval


def test_the_standard_error_is_the_usual_one_and_doubt_adds_in_quadrature():
    values = np.array([1.0, 2.0, 4.0, 9.0, 5.0])
    influence = (values - values.mean()) / 5
    mean = Mean.of(values.mean(), influence, None)
    assert mean.std_error == pytest.approx(stats.sem(values))
    assert mean.interval(0.9) == pytest.approx(stats.t.interval(0.9, 4, 4.2, stats.sem(values)))
    assert mean.doubting(2).std_error == pytest.approx(np.hypot(mean.std_error, 2))


def test_clusters_count_once():
    influence = np.array([1.0, -3.0, 2.0])
    tripled = Mean.of(0, np.repeat(influence, 3) / 3, np.repeat([0, 1, 2], 3))
    assert tripled == Mean.of(0, influence, None)


def test_one_dominant_row_leaves_two_degrees_of_freedom():
    assert Mean.of(0, np.r_[999, -np.ones(999)], None).df == pytest.approx(2, abs=0.01)


def test_the_upper_end_is_a_gamma_quantile_after_one_more_large_unit():
    low, high = Mean(5, 0.3, np.inf, unseen=0.4).variance_interval(0.95)
    assert low == pytest.approx(5 - 0.3 * stats.norm.ppf(0.975))
    assert high == pytest.approx(stats.gamma.ppf(0.975, 5.4**2 / 0.25, scale=0.25 / 5.4))


def test_missed_signal_moves_the_lower_end_alone():
    plain, missing = Mean(5, 0.3, np.inf, 0), Mean(5, 0.3, np.inf, 0, missed=1, missed_error=0.4)
    expected = 4 - 0.5 * stats.norm.ppf(0.975), plain.variance_interval(0.95)[1]
    assert missing.variance_interval(0.95) == pytest.approx(expected)


@pytest.mark.parametrize("index", [0.25, 0.5])
def test_the_unseen_unit_is_the_record_of_a_pareto_sample_twice_the_size(index):
    parts = (np.arange(1, 40_001) / 40_000) ** -index
    assert Mean.of(0, parts, None).unseen == pytest.approx(80_000**index, rel=0.01)


def test_the_interval_covers_the_variance_of_lognormal_noise():
    draws = np.random.default_rng(0).lognormal(size=(400, 1_000))
    squares = (draws - np.exp(0.5)) ** 2
    means = (Mean.of(row.mean(), (row - row.mean()) / 1_000, None) for row in squares)
    low, high = np.transpose([mean.variance_interval(0.95) for mean in means])
    assert np.mean((low < np.e**2 - np.e) & (np.e**2 - np.e < high)) > 0.92


def test_a_negative_variance_is_reported_as_zero_with_a_finite_interval():
    estimate = Mean(-1, 1, 2, 0).as_variance()
    low, high = estimate.conf_int(0.9999)
    assert (estimate, low) == (0, 0)
    assert 100 < high < 110


def test_distant_bounds_are_one_sided_and_coincident_ones_two_sided():
    near, far = Mean(1e6, 1, np.inf, 0), Mean(2e6, 1, np.inf, 0)
    assert np.subtract(bounds_interval(near, far, 0.95), [1e6, 2e6]) == pytest.approx(
        [-1.645, 1.645], abs=1e-3
    )
    assert np.subtract(bounds_interval(near, near, 0.95), 1e6) == pytest.approx(
        [-1.96, 1.96], abs=1e-3
    )
