"""The leading nonlinear functions of one variable: the principal components of a kernel.

With z standardised, and t(z) a smooth standardised map that draws in long tails, the kernel is

    k(z, u) = z²u² / 4Var(z²) + t(z)t(u) / 4 + a wide Gaussian in t + a faint narrow one,

so that parabolas, logarithms and local bends are all cheap. Straight lines are projected out.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.interpolate import CubicSpline, PPoly
from scipy.special import ndtr, softmax

from vtecore.arrays import Floats, location_scale
from vtecore.rkhs.kernels import gaussian
from vtecore.rkhs.lowrank import pivoted_cholesky

MAX_COMPONENTS = 14
_KNOTS, _BINS_A_KNOT = 48, 5
_NORMAL_SCORES = np.linspace(-2.1, 2.1, 14)
_WIDTHS = np.array([0.25, 0.5, 1, 2, 4, 8])


@dataclass(frozen=True, eq=False)
class Basis:
    """Functions φ_j with mean 0, uncorrelated with z and each other, and with ‖φ'c‖ = ‖c‖.

    They come in order of falling variance, and go on as straight lines beyond the data.
    """

    spline: PPoly

    def __len__(self) -> int:
        return int(self.spline.c.shape[-1])

    def combined(self, coefficients: Floats) -> Basis:
        """The functions φ'c, for each column c of `coefficients`."""
        return Basis(PPoly.construct_fast(self.spline.c @ coefficients, self.spline.x))

    def values(self, z: Floats) -> Floats:
        """φ(z), with a row for each point."""
        inside = self._clip(z)
        values: Floats = self.spline(inside)
        beyond = z != inside
        values[beyond] += (z - inside)[beyond, None] * self.slopes(z[beyond])
        return values

    def slopes(self, z: Floats) -> Floats:
        """φ'(z)."""
        return np.asarray(self.spline(self._clip(z), nu=1))

    def _clip(self, z: Floats) -> Floats:
        return np.asarray(np.clip(z, self.spline.x[0], self.spline.x[-1]))


def smooth_basis(z: Floats, weights: Floats) -> Basis:
    """The basis for a standardised variable. With k values it has at most k − 2 functions.

    >>> z = np.tile([-1.5, -0.5, 0.5, 1.5], 10) / np.sqrt(1.25)
    >>> smooth_basis(z, np.ones(40)).values(z).shape
    (40, 2)
    """
    order = np.argsort(z)
    z, weights = z[order], weights[order]
    cumulative = np.cumsum(weights)
    quantiles = z[np.searchsorted(cumulative, ndtr(_NORMAL_SCORES) * cumulative[-1])]
    warp = _Warp.towards_normal(quantiles)
    edges = warp.evenly_spaced(z[0], z[-1], (_KNOTS - 1) * _BINS_A_KNOT + 1)
    knots = edges[::_BINS_A_KNOT]
    # Moments are taken over narrow bins, so that their cost does not grow with the rows.
    starts = np.unique(np.append(0, np.searchsorted(z, edges[1:-1])))
    mass = np.add.reduceat(weights, starts)
    points = np.add.reduceat(weights * z, starts) / mass
    mass /= mass.sum()

    t = warp(knots)
    t /= location_scale(np.interp(points, knots, t), mass)[1]
    square = knots**2 / location_scale(points**2, mass)[1].clip(min=1.0)
    local = pivoted_cholesky(_local_kernel, t).features
    features = np.column_stack([np.ones(_KNOTS), knots, square / 2, t / 2, local])
    spline = CubicSpline(knots, features)
    observed = np.sqrt(mass)[:, None] * spline(points)
    line = np.linalg.lstsq(observed[:, :2], observed[:, 2:])[0]
    less_line = np.vstack([-line, np.eye(line.shape[1])])
    bends = observed @ less_line
    variances, axes = np.linalg.eigh(bends.T @ bends)
    mix = less_line @ axes[:, variances > 1e-8][:, ::-1][:, :MAX_COMPONENTS]
    # An eigenvector's sign is otherwise left to rounding error.
    return Basis(spline).combined(mix * np.copysign(1.0, features[-1] @ mix))


def _local_kernel(left: Floats, right: Floats) -> Floats:
    return gaussian(left, right, 0.8) + 0.02 * gaussian(left, right, 0.4)


@dataclass(frozen=True, eq=False)
class _Warp:
    """t(z) = Σ_j share_j · asinh((z − centre_j) / width_j): linear near, logarithmic far."""

    centres: Floats
    widths: Floats
    shares: Floats

    def __call__(self, z: Floats) -> Floats:
        return np.arcsinh((z[:, None] - self.centres) / self.widths) @ self.shares

    @classmethod
    def towards_normal(cls, quantiles: Floats) -> Self:
        """Favour the terms that map the quantiles closest to a normal law's."""
        if np.any(quantiles[2:] - quantiles[:-2] < 1e-9):
            # Where many rows share a value, a sharp bend would only put a step at it.
            return cls(np.zeros(1), _WIDTHS[-1:], np.ones(1))
        spread = np.ptp(quantiles[2:-2]) / np.ptp(_NORMAL_SCORES[2:-2])
        centres, widths = (grid.ravel() for grid in np.meshgrid(quantiles, spread * _WIDTHS))
        mapped = np.arcsinh((quantiles[:, None] - centres) / widths)
        scale = mapped.std(axis=0)
        correlations = _NORMAL_SCORES @ mapped / scale / _NORMAL_SCORES.std() / len(mapped)
        return cls(centres, widths.astype(float), softmax(400 * correlations) / scale)

    def evenly_spaced(self, low: float, high: float, count: int) -> Floats:
        """Points from `low` to `high` at about equal steps of t, however far out the ends lie."""
        middle, width = self.centres.mean(), self.widths.min()
        ends = np.arcsinh((np.array([low, high]) - middle) / width)
        trial = middle + width * np.sinh(np.linspace(ends[0], ends[1], 2 * _KNOTS))
        t = self(trial)
        return np.asarray(np.interp(np.linspace(t[0], t[-1], count), t, trial))
