"""Low-rank factors of Gram matrices: K ≈ L L', with L as thin as rounding error allows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf

from vtecore.arrays import Floats, Ints
from vtecore.limits import check_limit

Kernel = Callable[[Floats, Floats], Floats]

# Up to this many points the whole Gram matrix is formed, and any rank is affordable.
DENSE_ROWS = 5_000
# Beyond, columns are computed one at a time, which takes about rows × rank² operations.
MAX_WORK = 2e10


@dataclass(frozen=True, eq=False)
class Factor:
    """K ≈ L L'. Row i of L is the feature vector φ(x_i), so h = φ'c has RKHS norm ‖c‖."""

    features: Floats  # L, (n, r)
    pivots: Ints  # the r points at which L L' is exact

    def extend(self, kernel_values: Floats) -> Floats:
        """φ(x) at any points, from k(x, pivots); the kernel's derivative gives φ's."""
        triangle = self.features[self.pivots]
        return np.asarray(solve_triangular(triangle, kernel_values.T, lower=True).T)

    def on_pivots(self, coefficients: Floats) -> Floats:
        """α such that φ(x)'c = Σ_j α_j k(x, x_j), the sum running over the pivots."""
        triangle = self.features[self.pivots]
        return np.asarray(solve_triangular(triangle, coefficients, lower=True, trans="T"))


def pivoted_cholesky(kernel: Kernel, points: Floats, tolerance: float = 1e-13) -> Factor:
    """Factor the Gram matrix until no entry of K − L L' exceeds `tolerance`.

    Each step takes the point that is worst approximated so far and makes its column exact.

    >>> from vtecore.rkhs.kernels import gaussian
    >>> pivoted_cholesky(gaussian, np.linspace(-3, 3, 500)).features.shape[1] < 25
    True
    """
    if len(points) > DENSE_ROWS:
        return _column_by_column(kernel, points, tolerance)
    lower, order, rank, _ = dpstrf(kernel(points, points).T, tolerance, lower=1, overwrite_a=1)
    order = order.astype(np.intp) - 1
    return Factor(np.tril(lower[:, :rank])[np.argsort(order)], order[:rank])


def _column_by_column(kernel: Kernel, points: Floats, tolerance: float) -> Factor:
    n = len(points)
    max_rank = int(np.sqrt(MAX_WORK / n))
    blocks = np.array_split(points, -(-n // 100))
    error = np.concatenate([kernel(block, block).diagonal() for block in blocks])
    columns = np.empty((max_rank, n))
    pivots: list[int] = []
    while error[pivot := int(error.argmax())] > tolerance:
        rank = len(pivots)
        check_limit("rank", rank + 1, max_rank)
        column = kernel(points, points[[pivot]])[:, 0] - columns[:rank, pivot] @ columns[:rank]
        columns[rank] = column / np.sqrt(error[pivot])
        error -= columns[rank] ** 2
        error[pivot] = 0.0
        pivots.append(pivot)
    return Factor(columns[: len(pivots)].T.copy(), np.array(pivots))
