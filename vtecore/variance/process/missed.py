"""A test for signal that the model missed: do neighbours' residuals agree more than it expects?

It is the score test of K + vR at v = 0. R is a Gaussian correlation that reaches only a row's
nearest neighbours. Its diagonal is zero, so v is variance that moves from the noise to the signal.
Anything finer than that cannot be told from noise by any method.
"""

from typing import NamedTuple

import numpy as np

from vtecore.arrays import Floats
from vtecore.variance.process.growth import SIGNIFICANT
from vtecore.variance.process.model import squared_distances
from vtecore.variance.process.posterior import Posterior, Solved

NEIGHBOUR = 4  # R is 1/e at the median distance to a row's neighbour of this rank
SURVEYED = 100  # rows of a block, from which that median is taken


class Missed(NamedTuple):
    """A variance that may have passed for noise, and its standard error."""

    size: float = 0.0
    error: float = 0.0

    @classmethod
    def of(cls, sums: Floats, most: float) -> Missed:
        """From the blocks' `probe`s, added up: one Newton step in v, with K's scale left free.

        No more than `most` can have passed for noise, or the noise would be negative.
        """
        pull, expected, information, fit, rows, trace = sums
        if fit <= 0 or (information := information - pull**2 / fit) <= 0:
            return cls()
        scale = fit / rows
        step, error = (pull - scale * expected) / information, np.sqrt(2 * scale / information)
        # The model would absorb part of such a signal. This share would pass for noise.
        passed = max(1 + expected / trace, 0)
        return cls(*np.clip(passed * scale * np.array([step, error]), 0, most).tolist())

    @property
    def found(self) -> float:
        """The part that stands clear of chance: none up to `SIGNIFICANT` errors, then soon all."""
        return max(self.size - (SIGNIFICANT * self.error) ** 2 / self.size, 0) if self.size else 0

    def rest(self, unit: float) -> Missed:
        """What is left to the intervals, times `unit`."""
        return Missed(float(unit * (self.size - self.found)), float(unit * self.error))


def probe(posterior: Posterior, block: Solved) -> Floats:
    """One block's sums for the test: a row for signal in the baseline, and one for the effect."""
    model, rows = posterior.model, block.data.block.rows
    design = model.problem.design
    ranks = [design.ranks(column)[rows] for column in model.used() or design.numeric]
    distances = squared_distances(np.column_stack(ranks))
    rank = min(NEIGHBOUR, len(rows) - 1)
    surveyed = distances[:: -(-len(rows) // SURVEYED)]
    reach = np.median(np.partition(surveyed, rank)[:, rank]) + 1e-9
    near = np.exp(np.multiply(distances, -1 / reach, out=distances), out=distances)
    np.fill_diagonal(near, 0)
    alpha, within, sums = posterior.alpha(block), block.inverse * near, []
    for side in model.problem.sides[:, block.data.block.arm]:
        moved, lines = side * (near @ (side * alpha)), side[:, None] * block.lines
        on_lines = moved @ block.lines
        expected = side @ (within @ side) - np.vdot(lines @ posterior.covariance, near @ lines)
        information = moved @ (block.inverse @ moved) - on_lines @ posterior.covariance @ on_lines
        fit, trace = alpha @ block.data.outcome, side**2 @ posterior.precision(block)
        sums.append([alpha @ moved, expected, information, fit, len(rows), trace])
    return np.array(sums)
