"""Folds that depend on the rows' content and the seed, not on the rows' order or units."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from vtecore.arrays import Floats, Ints, cluster_sums


@dataclass(frozen=True, eq=False)
class Split:
    """A division of the rows into folds that keeps clusters whole and spreads each arm evenly."""

    fold: Ints  # (n,)
    arm: Ints  # (n,)
    order: Ints  # the rows, sorted by arm and then by content

    @classmethod
    def of(
        cls, key: Floats, arm: Ints, clusters: Ints | None, folds: int, rng: np.random.Generator
    ) -> Split:
        """Deal the units, sorted by `key` and then shuffled, round the folds."""
        sizes = cluster_sums(np.ones(len(key)), clusters)
        unit_key, share = (cluster_sums(v, clusters) / sizes for v in (key, arm.astype(np.float64)))
        shuffled = np.argsort(unit_key.round(7), kind="stable")[rng.permutation(len(sizes))]
        # Untreated, mixed and treated units in turn.
        kind = (np.ceil(share) + np.floor(share))[shuffled]
        fold = np.empty(len(sizes), dtype=np.intp)
        fold[shuffled[np.argsort(kind, kind="stable")]] = np.arange(len(sizes)) % folds
        return cls(
            fold if clusters is None else fold[clusters], arm, np.lexsort((key.round(7), arm))
        )

    def __iter__(self) -> Iterator[tuple[Ints, Ints]]:
        """(training rows sorted by arm, held-out rows) for each fold.

        A very large arm is thinned: a fit's error enters the estimate only when squared.
        """
        most = 5_000 + len(self.fold) // 40
        for fold in range(self.fold.max() + 1):
            others = self.order[self.fold[self.order] != fold]
            arms = (others[self.arm[others] == arm] for arm in (0, 1))
            kept = [
                rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(np.intp)]
                for rows in arms
            ]
            yield np.concatenate(kept), np.flatnonzero(self.fold == fold)
