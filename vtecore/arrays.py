"""Array types, and the weighted moments that every estimator shares."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]

# Among columns of length about 1, a direction whose squared length is below this is rounding error.
NEGLIGIBLE = 1e-10


def location_scale(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Weighted mean and standard deviation down the rows; a constant column gets scale 1.

    >>> mean, scale = location_scale(np.array([[0.0, 5.0], [4.0, 5.0]]), np.ones(2))
    >>> mean.tolist(), scale.tolist()
    ([2.0, 5.0], [2.0, 1.0])
    """
    shares = weights / weights.sum()
    # Measuring from the first row makes a constant column exactly zero.
    centred = values - values[0]
    offset = shares @ centred
    centred -= offset
    scale = np.sqrt(shares @ np.square(centred, out=centred))
    return values[0] + offset, np.where(scale > 0, scale, 1.0)


def effective_size(weights: Floats) -> float:
    """(Σw)² / Σw²: how many equally weighted rows carry as much information (Kish).

    >>> effective_size(np.array([2.0, 2.0, 0.0]))
    2.0
    """
    return float(weights.sum() ** 2 / (weights @ weights))


def cluster_sums(values: Floats, clusters: Ints | None) -> Floats:
    """Add up the rows of each cluster; without clusters each row is its own.

    >>> cluster_sums(np.array([1.0, 2.0, 4.0]), np.array([1, 0, 1])).tolist()
    [2.0, 5.0]
    """
    if clusters is None:
        return values
    columns = values.reshape(len(values), -1).T
    sums = np.array([np.bincount(clusters, weights=column) for column in columns], dtype=float)
    return sums.T.reshape(clusters.max() + 1, *values.shape[1:])


def side_by_side(*blocks: Floats) -> Floats:
    """Vectors and matrices as the columns of a new matrix, each column contiguous in memory."""
    rows = [np.atleast_2d(block.T) for block in blocks]
    stacked = np.empty((sum(map(len, rows)), len(blocks[0])))
    return np.concatenate(rows, out=stacked).T


def whitener(gram: Floats) -> Floats:
    """T with T'GT = I, longest direction first, for the Gram matrix G of columns of length about 1.

    Directions of negligible length are left out.
    """
    sizes, axes = np.linalg.eigh(gram)
    kept = np.flatnonzero(sizes > NEGLIGIBLE)[::-1]
    return np.asarray(axes[:, kept] / np.sqrt(sizes[kept]))


def orthonormal(columns: Floats) -> Floats:
    """An orthonormal basis of the span of `columns`, which were scaled to length about 1.

    Scale them before taking anything out of them, so that one with nothing left is dropped.

    >>> orthonormal(np.array([[0.6, 0.6, 0], [0.8, 0.8, 0], [0, 0, 1e-9]])).shape
    (3, 1)
    """
    return (whitener(columns.T @ columns).T @ columns.T).T


def read_only(values: Floats) -> Floats:
    """A copy that cannot be written to."""
    frozen = np.array(values)
    frozen.flags.writeable = False
    return frozen
