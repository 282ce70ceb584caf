import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vtecore.rkhs import kernels, lowrank
from vtecore.rkhs.lowrank import pivoted_cholesky


@pytest.fixture(params=["whole matrix", "column by column"], scope="module")
def route(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "column by column":
            patch.setattr(lowrank, "DENSE_ROWS", 0)
        yield


@given(
    seed=st.integers(0, 999),
    columns=st.integers(1, 3),
    spread=st.sampled_from([0.01, 1.0, 100.0]),
    kernel=st.sampled_from([kernels.gaussian, kernels.cauchy]),
    tolerance=st.sampled_from([1e-3, 1e-12]),
)
def test_no_entry_is_off_by_more_than_the_tolerance(
    route, seed, columns, spread, kernel, tolerance
):
    points = spread * np.random.default_rng(seed).standard_normal((120, columns))
    factor = pivoted_cholesky(kernel, points, tolerance)
    error = np.abs(kernel(points, points) - factor.features @ factor.features.T)
    assert error.max() <= tolerance + 1e-14
    assert error[factor.pivots].max() < 1e-12


def test_the_rank_is_the_number_of_distinct_far_points(route):
    factor = pivoted_cholesky(kernels.gaussian, np.tile([0.0, 5.0, 10.0], 20))
    assert factor.features.shape == (60, 3)


def test_features_and_pivot_coefficients_give_the_same_function(route):
    points, at = np.linspace(-2, 2, 50), np.array([-0.33, 2.5])
    factor = pivoted_cholesky(kernels.gaussian, points, 1e-8)
    centres, c = points[factor.pivots], np.cos(np.arange(len(factor.pivots)))
    assert factor.extend(kernels.gaussian(points, centres)) == pytest.approx(
        factor.features, abs=1e-9
    )
    values = kernels.gaussian(at, centres)
    assert values @ factor.on_pivots(c) == pytest.approx(factor.extend(values) @ c)


def test_a_rank_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(lowrank, "DENSE_ROWS", 10)
    monkeypatch.setattr(lowrank, "MAX_WORK", 100 * 5**2)
    assert len(pivoted_cholesky(kernels.gaussian, 9.0 * (np.arange(100) % 5)).pivots) == 5
    with pytest.raises(ValueError, match="'rank', 6, 5"):
        pivoted_cholesky(kernels.gaussian, 9.0 * (np.arange(100) % 6))
