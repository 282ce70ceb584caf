"""Independent units, which are clusters or single rows, and what small samples of them need."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from vtecore.arrays import Floats, Ints

BLOCK_ROWS = 4096


@dataclass(frozen=True, eq=False)
class Units:
    """Runs of adjacent rows: unit g holds the rows from `edges[g]` up to `edges[g + 1]`."""

    edges: Ints

    def __len__(self) -> int:
        return len(self.edges) - 1

    @property
    def are_rows(self) -> bool:
        """Whether every unit is a single row."""
        return len(self) == int(self.edges[-1])

    def sums(self, values: Floats) -> Floats:
        """Add up the rows of each unit.

        >>> Units(np.array([0, 2, 3])).sums(np.array([1.0, 2.0, 4.0])).tolist()
        [3.0, 4.0]
        """
        return values if self.are_rows else np.add.reduceat(values, self.edges[:-1])

    def blocks(self) -> Iterator[tuple[slice, Units]]:
        """A few thousand rows at a time, with no unit split."""
        cuts = np.searchsorted(self.edges, np.arange(0, self.edges[-1], BLOCK_ROWS))
        for first, last in pairwise(np.unique(np.append(cuts, len(self)))):
            edges = self.edges[first : last + 1]
            yield slice(edges[0], edges[-1]), Units(edges - edges[0])

    def inflation(self, instrument: Floats, basis: Floats, known: Floats | None = None) -> Floats:
        """For each row, the factor that undoes what fitting `basis` took from its unit's score.

        The score Σ q_i e_i of a unit keeps the share 1 − ‖Σ q_i b_i‖² / Σ q_i² of its variance,
        q being the instrument and b_i a row of the orthonormal basis. For single rows this is
        the familiar 1 − leverage, and a caller may give the leverages as `known`.
        """
        if self.are_rows:
            leverage = np.einsum("ij,ij->i", basis, basis) if known is None else known
        else:
            fitted = sum(self.sums(instrument * column) ** 2 for column in basis.T)
            leverage = fitted / self.sums(instrument**2).clip(min=1e-300)
            leverage = np.repeat(leverage, np.diff(self.edges))
        return np.asarray((1 - leverage).clip(min=1e-4) ** -0.5)

    def loads(self, instruments: Floats) -> Floats:
        """Σs and Σs² over the units, s = (Σ|q_i|)² being the most that one adds to a variance."""
        shares = self.sums(np.abs(instruments)) ** 2
        return np.array([shares.sum(axis=0), np.square(shares).sum(axis=0)])


def degrees_of_freedom(loads: Floats) -> Floats:
    """Satterthwaite's (Σs)² / Σs², less one: G − 1 when G units carry equal loads.

    >>> float(degrees_of_freedom(Units(np.arange(11)).loads(np.ones(10))))
    9.0
    """
    return np.asarray(np.maximum(loads[0] ** 2 / np.maximum(loads[1], 1e-300) - 1, 1.0))
