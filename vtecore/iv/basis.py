"""Smooth functions of one variable: a cubic spline, its leading bends, and the prior on them."""

import numpy as np
from scipy.interpolate import BSpline
from scipy.sparse import csr_array, diags_array

from vtecore.arrays import NEGLIGIBLE, Floats, whitener

PIECES = 20
# The Matérn kernel's length, in standard deviations of the treatment.
LENGTH = 2.5


class Spline:
    """Cubic B-splines over the range of a standardised variable. Functions are their coefficients.

    The knots lie at equal steps of the mean of two scales, the distinct values' size and their
    rank, so that both a crowded middle and a long tail get their share.
    """

    def __init__(self, values: Floats, shares: Floats) -> None:
        distinct = np.unique(values)
        scale = (distinct - distinct[0]) / np.ptp(distinct) + np.linspace(0, 1, len(distinct))
        self.knots = np.pad(np.interp(np.linspace(0, 2, PIECES + 1), scale, distinct), 3, "edge")
        # With these coefficients, Greville's abscissae, the spline is the variable itself.
        self.line = (self.knots[1:-3] + self.knots[2:-2] + self.knots[3:-1]) / 3
        self.design = self.at(values)
        gram = (self.design.T @ (diags_array(shares) @ self.design)).toarray()
        lines = np.column_stack([np.ones_like(self.line), self.line])
        self._less_line = np.eye(len(gram)) - lines @ np.linalg.solve(
            lines.T @ gram @ lines, lines.T @ gram
        )
        # c'Vc is the variance of the function c about the line that fits it best.
        self.variances: Floats = self._less_line.T @ gram @ self._less_line

    def at(self, values: Floats) -> csr_array:
        """The B-splines at each of `values`: four numbers a row."""
        return BSpline.design_matrix(values, self.knots, 3, extrapolate=True)

    def function(self, coefficients: Floats) -> BSpline:
        """The function with these coefficients, or one for each of their columns."""
        return BSpline(self.knots, coefficients, 3)

    def mean_slopes(self, values: Floats, shares: Floats) -> Floats:
        """The mean of each B-spline's derivative, which is a spline of degree 2."""
        slope = self.function(np.eye(len(self.line))).derivative()
        means = shares @ BSpline.design_matrix(values, slope.t, 2, extrapolate=True)
        return np.asarray(means @ slope.c[: len(means)])

    def bends(self) -> Floats:
        """Functions orthonormal to each other and to lines, smoothest first.

        They are the principal components of a random walk along the coefficients. A variable with
        k values has k − 2 at most.

        >>> values = np.array([-3, -1, 1, 3]) / np.sqrt(5)
        >>> Spline(values, np.full(4, 0.25)).bends().shape
        (23, 2)
        """
        walk = np.tri(len(self.line), k=-1) / len(self.line)
        return np.asarray(self._less_line @ walk @ whitener(walk.T @ self.variances @ walk))

    def prior(self) -> Floats:
        """The covariance of a random curve whose expected variance about its best line is 1.

        Half of that comes from a parabola, and half from a Matérn process of order 5/2.
        """
        r = np.sqrt(5) * np.abs(self.line[:, None] - self.line) / LENGTH
        kernels = [np.outer(self.line**2, self.line**2), (1 + r + r**2 / 3) * np.exp(-r)]
        through = np.linalg.inv(self.function(np.eye(len(r)))(self.line))
        parts = [through @ kernel @ through.T for kernel in kernels]
        return np.mean([p / max(np.sum(p * self.variances), NEGLIGIBLE) for p in parts], axis=0)
