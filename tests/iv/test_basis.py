import numpy as np
import pytest

from vtecore.iv.basis import Spline

NORMAL = np.random.default_rng(0).standard_normal(2000)


def standardised(values):
    return (values - values.mean()) / values.std()


def functions(values):
    z = standardised(values)
    spline = Spline(z, np.full(len(z), 1 / len(z)))
    return z, spline.design @ spline.bends()


@pytest.mark.parametrize("values", [NORMAL, np.exp(NORMAL), np.maximum(NORMAL, 0)])
def test_the_functions_are_orthonormal_to_each_other_and_to_lines(values):
    z, bends = functions(values)
    columns = np.column_stack([np.ones_like(z), z, bends[:, :6]])
    assert columns.T @ columns / len(z) == pytest.approx(np.eye(8), abs=1e-9)


@pytest.mark.parametrize(
    ("values", "target"),
    [(NORMAL, NORMAL**2), (NORMAL, np.sin(3 * NORMAL)), (np.exp(NORMAL), NORMAL)],
)
def test_parabolas_waves_and_logarithms_are_within_reach(values, target):
    z, bends = functions(values)
    columns = np.column_stack([np.ones_like(z), z, bends])
    assert np.std(target - columns @ np.linalg.lstsq(columns, target)[0]) < 0.02 * target.std()


@pytest.mark.parametrize("count", [2, 3, 5])
def test_k_values_give_k_minus_two_functions(count):
    assert functions(np.arange(100.0) % count)[1].shape == (100, count - 2)


@pytest.mark.parametrize("values", [NORMAL, np.exp(NORMAL), np.round(NORMAL)])
def test_curves_drawn_from_the_prior_vary_by_one_about_their_best_lines(values):
    z = standardised(values)
    spline = Spline(z, np.full(len(z), 1 / len(z)))
    draws = np.random.default_rng(1).multivariate_normal(0 * spline.line, spline.prior(), 2000)
    squares = np.polyfit(z, spline.design @ draws.T, 1, full=True)[1]
    assert squares.mean() / len(z) == pytest.approx(1, abs=0.08)
