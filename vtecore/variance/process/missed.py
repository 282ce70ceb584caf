"""A test for signal that the model missed: do neighbours' residuals agree more than it expects?

It is the score test of K + vR at v = 0. R is a Gaussian correlation that reaches only a row's
nearest neighbours. Its diagonal is zero, so v is variance that moves from the noise to the signal.
There is one v for the baseline and one for the effect.
"""

from typing import NamedTuple

import numpy as np

from vtecore.arrays import Floats
from vtecore.variance.process.growth import SIGNIFICANT
from vtecore.variance.process.model import Key, squared_distances
from vtecore.variance.process.posterior import Posterior, Solved

NEIGHBOUR = 4  # R is 1/e at the median distance to a row's neighbour of this rank
SURVEYED = 100  # rows of a block, from which that median is taken
OVERRULING = 3.5  # the z statistic at which a second look, among all covariates, is believed


class Missed(NamedTuple):
    """A variance that may have passed for noise, and its standard error."""

    size: float = 0.0
    error: float = 0.0

    @property
    def found(self) -> float:
        """The part that stands clear of chance: none up to `SIGNIFICANT` errors, then soon all."""
        return max(self.size - (SIGNIFICANT * self.error) ** 2 / self.size, 0) if self.size else 0

    def rest(self, unit: float) -> Missed:
        """What is left to the intervals, times `unit`."""
        return Missed(float(unit * (self.size - self.found)), float(unit * self.error))


def missed_signal(probes: list[Floats], most: Floats) -> list[Missed]:
    """For the baseline and the effect, from the blocks' `probe`s; neither can exceed its `most`.

    Neighbours in the covariates in use give the sharper test, but a blind one for all others.
    """
    if not probes:
        return [Missed(), Missed()]
    near, wide = (_newton_step(sums, most) for sums in np.sum(probes, axis=0))
    pairs = zip(near, wide, strict=True)
    is_blind = any(other.size > max(own.size, OVERRULING * other.error) for own, other in pairs)
    return wide if is_blind else near


def _newton_step(sums: Floats, most: Floats) -> list[Missed]:
    """One step from v = 0, with K's scale left free.

    Each side is judged with the other at zero, unless both show signal: it may be the same signal.
    """
    pull, expected, trace, (fit, _), (rows, _) = sums[:5]
    if fit <= 0 or np.linalg.eigvalsh(information := sums[5:] - np.outer(pull, pull) / fit)[0] <= 0:
        return [Missed(), Missed()]
    scale = fit / rows
    # The model would absorb part of such a signal. This share would pass for noise.
    passed = np.maximum(1 + expected / trace, 0)

    def step(inverse: Floats) -> list[Missed]:
        both = inverse @ (pull - scale * expected), np.sqrt(2 * scale * inverse.diagonal())
        return [
            Missed(*side) for side in (passed * scale * np.array(both)).clip(0, most).T.tolist()
        ]

    apart = step(np.diag(1 / information.diagonal()))
    return step(np.linalg.inv(information)) if all(side.found for side in apart) else apart


def probe(posterior: Posterior, block: Solved) -> Floats:
    """One block's sums, with neighbours judged by the covariates in use, and then by all."""
    design, rows = posterior.model.problem.design, block.data.block.rows

    def distances(columns: list[int]) -> Floats:
        ranks = [np.zeros(len(rows)), *(design.ranks(column)[rows] for column in columns)]
        return squared_distances(np.column_stack(ranks))

    wide = distances(design.numeric)
    for column in design.categories:
        # Two random ranks have a squared distance of 2.
        wide += 2 * block.data.block.gap(Key("category", 0, column))
    overall, used = _sums(posterior, block, wide), posterior.model.used() or design.numeric
    if len(used) in (0, len(design.numeric) + len(design.categories)):
        return np.array([overall, overall])
    return np.array([_sums(posterior, block, distances(used)), overall])


def _sums(posterior: Posterior, block: Solved, distances: Floats) -> Floats:
    """A column for each side: α'Rα, tr K⁻¹R, tr K⁻¹, α'y, the rows, and twice the information."""
    rows = len(distances)
    rank = min(NEIGHBOUR, rows - 1)
    reach = np.median(np.partition(distances[:: -(-rows // SURVEYED)], rank)[:, rank]) + 1e-9
    near = np.exp(np.multiply(distances, -1 / reach, out=distances), out=distances)
    np.fill_diagonal(near, 0)
    alpha, sides = posterior.alpha(block), posterior.model.problem.sides.T[block.data.block.arm]
    moved = sides * (near @ (sides * alpha[:, None]))
    on_lines = block.lines.T @ moved
    information = moved.T @ (block.inverse @ moved) - on_lines.T @ posterior.covariance @ on_lines
    expected = np.sum(sides * ((block.inverse * near) @ sides), axis=0) - [
        np.vdot(lines @ posterior.covariance, near @ lines)
        for lines in sides.T[:, :, None] * block.lines
    ]
    totals = np.outer([alpha @ block.data.outcome, rows], [1, 1])
    return np.vstack(
        [alpha @ moved, expected, posterior.precision(block) @ sides**2, totals, information]
    )
