import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from vtecore.iv.inversion import Inversion, Uncertainty


def inversion(a=1.0, b=0.0, c=0.0, ceiling=np.inf, df=np.inf):
    return Inversion(*(np.array([value]) for value in (3.0, a, b, c, ceiling)), df)


def test_a_perfect_first_stage_gives_the_usual_t_interval():
    assert inversion(a=4.0, df=10).interval(0.95) == pytest.approx((-1.456278, 7.456278))
    assert inversion(a=4.0).p_value(1.0, "greater") == pytest.approx(norm.sf(1))
    assert inversion(a=4.0).as_estimate().std_error == 2
    assert inversion().p_value(3.0) == 1


def test_the_ends_solve_fiellers_quadratic():
    # With a critical value of 1, t² = 3 + 2t/4 + t²/2 at t = 3 and t = −2.
    rule = inversion(a=3.0, b=0.25, c=0.5, ceiling=np.sqrt(2))
    assert rule.interval(2 * norm.cdf(1) - 1) == pytest.approx((0, 5))
    assert rule.interval(0.95) == (-np.inf, np.inf)


@given(
    correlation=st.floats(-0.99, 0.99),
    strength=st.floats(0.2, 6),
    cap=st.sampled_from([0.5, 1.0]),
    level=st.sampled_from([0.3, 0.8, 0.95]),
    alternative=st.sampled_from(["two-sided", "equal-tail", "greater", "less"]),
)
def test_an_interval_holds_the_nulls_that_are_not_rejected(
    correlation, strength, cap, level, alternative
):
    rule = inversion(1.0, correlation / strength, strength**-2, cap * strength, df=20)
    low, high = rule.interval(level, alternative)
    for null in (-1e200, *np.sinh(np.linspace(-6, 6, 61)), 1e200):
        assert (low <= null <= high) == (rule.p_value(null, alternative) > 1 - level)


def band(at, rows):
    known = np.zeros((1, 1, 5, 5))
    independent = Uncertainty(np.arange(5.0), np.eye(5), known[0, 0], known[0], known, np.inf)
    return independent.band(at, rows, np.inf, unit=2.0, offset=1.0)


def test_a_uniform_band_over_independent_points_has_sidaks_width():
    five = band(np.arange(5.0), np.eye(5))
    assert five.estimate.tolist() == [1, 3, 5, 7, 9]
    radius = 2 * norm.ppf((1 + 0.95**0.2) / 2)
    assert five.conf_int(uniform=True)[1] - five.estimate == pytest.approx(radius, rel=0.01)


def test_a_uniform_band_over_one_repeated_point_is_pointwise():
    repeated = band(np.zeros(9), np.ones((9, 1)))
    assert repeated.conf_int(uniform=True)[1] == pytest.approx(1 + 2 * norm.ppf(0.975))
