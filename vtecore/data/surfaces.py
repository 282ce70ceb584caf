"""Families of random surfaces. `FAMILIES[name](z, rng)` draws one and gives its height at each row.

The columns of `z` are the covariates that the surface may use, each with mean 0 and variance 1.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from vtecore.arrays import Floats

Family = Callable[[Floats, Generator], Floats]


def lines(z: Floats, rng: Generator) -> Floats:
    """A plane."""
    return _projections(z, rng, 1).ravel()


def curves(z: Floats, rng: Generator) -> Floats:
    """A sum of curves in one covariate each."""
    shapes = (np.sin, np.abs, np.tanh, lambda u: np.log1p(u**2), lambda u: np.exp(-(u**2)))
    parts = [shapes[rng.integers(5)](rng.uniform(0.8, 2.5) * u + rng.normal()) for u in z.T]
    return np.asarray(rng.normal(size=len(parts)) @ parts)


def trees(z: Floats, rng: Generator) -> Floats:
    """A sum of one to four decision trees of depth two or three."""

    def grow(depth: int) -> Floats:
        if depth == 0:
            return rng.normal(size=1)
        is_left = z[:, rng.integers(z.shape[1])] < rng.uniform(-0.9, 0.9)
        return np.where(is_left, grow(depth - 1), grow(depth - 1))

    return np.sum([grow(int(rng.integers(2, 4))) for _ in range(rng.integers(1, 5))], axis=0)


def networks(z: Floats, rng: Generator) -> Floats:
    """One hidden layer of three to twelve units, rectified or hyperbolic."""
    units = int(rng.integers(3, 13))
    inputs = rng.uniform(1, 2.5) * _projections(z, rng, units) + rng.normal(size=(units, 1))
    hidden = np.tanh(inputs) if rng.random() < 0.5 else np.maximum(inputs, 0)
    return np.asarray(rng.normal(size=units) @ hidden)


def waves(z: Floats, rng: Generator) -> Floats:
    """One to four sine waves that run across the axes."""
    count = int(rng.integers(1, 5))
    angles = rng.uniform(0.8, 2, (count, 1)) * _projections(z, rng, count)
    return rng.normal(size=count) @ np.sin(angles + rng.uniform(0, 2 * np.pi, (count, 1)))


def products(z: Floats, rng: Generator) -> Floats:
    """Two to six products of two or three covariates, each of which levels off far out."""
    soft = 2 * np.tanh(z / 2)
    terms = [
        soft[:, rng.integers(z.shape[1], size=rng.integers(2, 4))].prod(axis=1)
        for _ in range(rng.integers(2, 7))
    ]
    return np.asarray(rng.normal(size=len(terms)) @ terms)


def bumps(z: Floats, rng: Generator) -> Floats:
    """Two to six round hills and hollows."""
    centres = rng.normal(size=(rng.integers(2, 7), z.shape[1]))
    hills = [np.exp(-rng.uniform(0.7, 2) * np.mean((z - at) ** 2, axis=1)) for at in centres]
    return np.asarray(rng.normal(size=len(hills)) @ hills)


def creases(z: Floats, rng: Generator) -> Floats:
    """The highest of four planes, less the highest of four others."""
    planes = _projections(z, rng, 8) + rng.normal(0, 0.5, (8, 1))
    return np.asarray(planes[:4].max(axis=0) - planes[4:].max(axis=0))


def cliffs(z: Floats, rng: Generator) -> Floats:
    """A plane with one to three jumps that run across the axes."""
    count = int(rng.integers(1, 4))
    is_above = _projections(z, rng, count) > rng.uniform(-1, 1, (count, 1))
    return rng.normal(0, 2, count) @ is_above + lines(z, rng)


def growth(z: Floats, rng: Generator) -> Floats:
    """Growth along one direction, exponential at first and then logistic."""
    return np.asarray(1 / (1 + np.exp(rng.uniform(1, 4) - rng.uniform(1, 2) * lines(z, rng))))


def _projections(z: Floats, rng: Generator, count: int) -> Floats:
    """(count, n): the rows seen along random directions."""
    directions = rng.normal(size=(count, z.shape[1]))
    return np.asarray(directions / np.linalg.norm(directions, axis=1, keepdims=True) @ z.T)


FAMILIES: frozendict[str, Family] = frozendict(
    (family.__name__, family)
    for family in (lines, curves, trees, networks, waves, products, bumps, creases, cliffs, growth)
)
