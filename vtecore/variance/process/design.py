"""The covariates as the process sees them, and the division of the rows into blocks."""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np

from vtecore.arrays import Floats, Ints, location_scale

# The effect of a level with this many rows is shrunk too little to matter.
SMALL_LEVEL = 50
# A value is far out at this many standard deviations of its column's middle 98%.
FAR, MIDDLE = 20, (0.01, 0.99)


class Design:
    """Covariates by column number: `numbers` are standardised, and `codes` name levels.

    A category has codes alone. A number whose values repeat has both, since it may be a code.
    """

    def __init__(
        self, covariates: Floats, categories: Sequence[int] = (), clusters: Ints | None = None
    ) -> None:
        self.rows, covariates = len(covariates), _with_tamed_copies(covariates, categories)
        location, scale = location_scale(covariates, np.ones(self.rows))
        self.numbers: Floats = (covariates - location) / scale
        self.numbers[:, list(categories)] = 0
        self.codes: dict[int, Ints] = {}
        self.numeric: list[int] = []
        self.two_valued: set[int] = set()
        for column, values in enumerate(covariates.T):
            levels = len(np.unique_values(values))
            if levels > 1 and column not in categories:
                self.numeric.append(column)
            if levels == 2:
                self.two_valued.add(column)
            if column in categories or 2 < levels <= self.rows / 2:
                codes = np.unique_inverse(values).inverse_indices
                # Repeats within a cluster say nothing: each cluster may have a size of its own.
                cells = codes if clusters is None else np.unique_values(clusters * levels + codes)
                if column in categories or levels <= len(cells) / 2:
                    self.codes[column] = codes
        self.categories = list(categories)
        self.shares: dict[int, int] = {}  # a factor's column ↦ that of its share
        self._ranks: dict[int, Floats] = {}

    def ranks(self, column: int) -> Floats:
        """Mid-ranks, spread like a uniform variable of variance 1."""
        if column not in self._ranks:
            _, _, codes, counts = np.unique_all(self.numbers[:, column])
            self._ranks[column] = (np.cumsum(counts) - counts / 2)[codes] / self.rows * np.sqrt(12)
        return self._ranks[column]

    def with_shares(self, arm: Ints) -> Self:
        """With a further number for each factor of small levels: its level's share in arm 1.

        A small level's effect is shrunk, so some of it stays in the residual. If the level also
        decides the treatment, that biases the effect, unless its share is known (Mundlak 1978).
        The share is not among `numeric`: it gets a line only together with its factor.
        """
        wider, columns = copy(self), [self.numbers]
        wider.shares = {}
        for column, codes in self.codes.items():
            share = (np.bincount(codes, arm) / np.bincount(codes))[codes]
            if self.rows < SMALL_LEVEL * self.levels(column) and np.ptp(share):
                wider.shares[column] = self.numbers.shape[1] + len(wider.shares)
                columns.append((share - share.mean()) / share.std())
        wider.numbers = np.column_stack(columns) if wider.shares else self.numbers
        return wider

    def levels(self, column: int) -> int:
        return int(self.codes[column].max()) + 1


def _with_tamed_copies(covariates: Floats, categories: Sequence[int]) -> Floats:
    """Append a copy of each number with far-out values, in which those are drawn in.

    The outcome may follow such a value, or it may be a slip. With both columns, the data can say.
    """
    copies = []
    for values in np.delete(covariates, list(categories), axis=1).T:
        middle = values.clip(*np.quantile(values, MIDDLE))
        is_near = np.abs(values - middle.mean()) <= FAR * middle.std()
        if np.ptp(middle) and not is_near.all():
            copies.append(values.clip(values[is_near].min(), values[is_near].max()))
    return np.column_stack([covariates, *copies]) if copies else covariates


def neighbourhoods(places: Floats, rows: Ints, size: int) -> list[Ints]:
    """Blocks of at most `size` rows, made by cutting across the widest column of `places`.

    >>> blocks = neighbourhoods(np.array([[0.0, 5], [1, 0], [0, 1], [1, 4]]), np.arange(4), 2)
    >>> [block.tolist() for block in blocks]
    [[1, 2], [3, 0]]
    """
    count = -(-len(rows) // size)
    if count == 1:
        return [rows]
    widest = places[rows[::count]].var(axis=0).argmax()
    # Rounding keeps ties as ties, whatever the units in which the data came.
    rows = rows[np.argsort(places[rows, widest].round(6), kind="stable")]
    left, right = np.split(rows, [len(rows) * (count // 2) // count])
    return neighbourhoods(places, left, size) + neighbourhoods(places, right, size)
