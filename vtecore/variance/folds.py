"""A random order and folds that depend on the rows' content, not on their order or units."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from vtecore.arrays import Floats, Ints


def shuffle(columns: Floats, rng: np.random.Generator) -> Ints:
    """The rows sorted by their content and then shuffled. The `columns` are standardised."""
    lengths = np.linalg.norm(columns, axis=1)
    # Rows of equal length are told apart by a sum with weights that no coincidence will cancel.
    sums = columns @ np.log(np.arange(columns.shape[1]) + np.pi)
    return np.lexsort((sums.round(7), lengths.round(7)))[rng.permutation(len(columns))]


@dataclass(frozen=True, eq=False)
class Split:
    """A division of the rows into folds that keeps clusters whole and spreads each arm evenly."""

    order: Ints  # the rows, shuffled
    fold: Ints  # of each, in that order

    @classmethod
    def of(cls, order: Ints, arm: Ints, clusters: Ints | None, folds: int) -> Split:
        """Deal round the folds the units of one arm, then the mixed ones, then the other arm's."""
        units = np.arange(len(order)) if clusters is None else clusters[order]
        first = np.unique(units, return_index=True)[1]
        share = np.bincount(units, arm[order]) / np.bincount(units)
        turn = np.argsort(np.lexsort((first, np.ceil(share) + np.floor(share))))
        return cls(order, turn[units] % folds)

    def __iter__(self) -> Iterator[tuple[Ints, Ints]]:
        """(training rows, held-out rows) for each fold."""
        for fold in range(self.fold.max() + 1):
            yield self.order[self.fold != fold], self.order[self.fold == fold]
