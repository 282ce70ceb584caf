"""Take columns and categorical effects out of other columns, by weighted least squares.

Every column carries the square root of its row's share of the weight, so that a plain inner
product is a weighted mean, and a standardised column has length 1.
"""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from vtecore.arrays import (
    NEGLIGIBLE,
    Floats,
    Ints,
    cluster_sums,
    effective_size,
    orthonormal,
    side_by_side,
)

# The effects are solved for until this share of a column's length is left in their equations.
TOLERANCE = 1e-12


class Span:
    """A constant, an effect for each level of the `factors`, and whatever columns are added.

    >>> span = Span(np.ones(4), factors=[np.array([0, 0, 1, 1])])
    >>> span.residual(np.array([[1.0], [3.0], [5.0], [5.0]])).round(9).ravel().tolist()
    [-1.0, 1.0, 0.0, 0.0]
    """

    def __init__(
        self, weights: Floats, clusters: Ints | None = None, factors: Sequence[Ints] = ()
    ) -> None:
        self.shares: Floats = weights / weights.sum()
        self.root: Floats = np.sqrt(self.shares)
        self.clusters, self.factors = clusters, tuple(factors)
        self.units = len(weights) if clusters is None else int(clusters.max()) + 1
        # Orthonormal, and free of the effects, which hold the constant if there are any.
        self.basis: Floats = self.root[:, None][:, : not factors]
        if factors:
            self._levels = sparse.hstack([self.indicators(codes) for codes in factors], "csr")
            self._gram = (self._levels.T @ self._levels).tocsr()

    @property
    def spare(self) -> int:
        """The rows less the columns and effects. Effects that repeat each other count twice."""
        effects = sum(int(codes.max()) for codes in self.factors) + bool(self.factors)
        return max(len(self.root) - effects - self.basis.shape[1], 1)

    def to_rows(self, values: Floats) -> Floats:
        """Repeat each unit's value for its rows. A unit is a cluster, or else a single row."""
        return values if self.clusters is None else values[self.clusters]

    def degrees_of_freedom(self, instrument: Floats) -> float:
        """Satterthwaite's, for Σ q_i e_i: a unit adds at most (Σ|q_i|)² times e's variance."""
        loads = cluster_sums(np.abs(instrument), self.clusters) ** 2
        return max(effective_size(loads) - 1, 1.0) if loads.any() else 1.0

    def indicators(self, codes: Ints) -> sparse.csr_array:
        """A column of length 1 for each level, stored as one number a row."""
        return _one_a_row(self.root / np.sqrt(np.bincount(codes, self.shares))[codes], codes)

    def residual(self, columns: Floats) -> Floats:
        """What the span leaves unexplained."""
        if self.factors:
            columns = np.array(columns, order="F")
            for column in columns.T:
                slack = TOLERANCE * np.linalg.norm(column)
                effects, _ = cg(self._gram, self._levels.T @ column, rtol=0, atol=slack)
                column -= self._levels @ effects
        fitted = ((columns.T @ self.basis) @ self.basis.T).T
        return np.subtract(columns, fitted, out=fitted)

    def including(self, residuals: Floats) -> Self:
        """The span with more columns, from which it has been taken out already."""
        wider = copy(self)
        wider.basis = side_by_side(self.basis, orthonormal(residuals))
        return wider

    def restricted(self, rows: Ints) -> Span:
        """The same columns and effects, fitted on some of the rows."""

        def renumbered(codes: Ints) -> Ints:
            return np.unique(codes[rows], return_inverse=True)[1]

        clusters = None if self.clusters is None else renumbered(self.clusters)
        part = Span(self.shares[rows], clusters, [renumbered(codes) for codes in self.factors])
        return part.including(part.residual(self.basis[rows]))

    def inflation(self, instrument: Floats) -> Floats:
        """For each row, the factor that undoes what the fit took from its unit's score Σ q_i e_i.

        A fit keeps the share 1 − ‖P q‖² / ‖q‖² of the score's variance, P being its projection and
        q the `instrument` on the unit's rows. For single rows that is 1 − leverage. Effects nested
        in the clusters take nothing, since q sums to zero in each of their levels.
        """
        q = np.ones_like(instrument) if self.clusters is None else instrument
        lengths = cluster_sums(q**2, self.clusters).clip(min=NEGLIGIBLE**2)
        taken = np.zeros(self.units)
        for column in self.basis.T:
            taken += cluster_sums(q * column, self.clusters) ** 2
        kept = 1 - taken / lengths
        for codes in self.factors:
            overlaps = self.indicators(codes)
            if self.clusters is not None:
                overlaps = _one_a_row(q, self.clusters).T @ overlaps
            kept *= 1 - overlaps.power(2).sum(axis=1) / lengths
        return np.asarray(self.to_rows(kept.clip(min=NEGLIGIBLE)) ** -0.5)


def nested_effects(factors: Sequence[Ints], clusters: Ints | None) -> int:
    """How many effects belong to factors whose every level lies in one cluster."""
    if clusters is None:
        return 0
    count = 0
    for codes in factors:
        homes = np.empty(codes.max() + 1, dtype=np.intp)
        homes[codes] = clusters
        count += int(codes.max()) * np.array_equal(homes[codes], clusters)
    return count


def _one_a_row(entries: Floats, columns: Ints) -> sparse.csr_array:
    return sparse.csr_array((entries, columns, np.arange(len(entries) + 1)))
