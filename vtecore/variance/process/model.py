"""The covariance of the outcomes: lines, then terms that act within a block, then noise.

    K = U diag(d) U' + Σ_terms b b' ∘ E + diag(σ²)

b holds a term's amplitude in each row's arm. E is 1 where two rows share a level, or else
exp(−‖u − u'‖² − Σ θ² gap), u being coordinates made of covariates and steps. Every weight θ has a
key that says what it multiplies, so a model is a dictionary from keys to weights.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from vtecore.arrays import Floats, Ints
from vtecore.variance.process.design import Design, neighbourhoods

# A factor with no more levels gets a line for each. The blocks follow a larger one's levels.
FEW_LEVELS = 100
# Added to the noise variance of an outcome of variance 1, so that K can always be inverted.
LEAST_NOISE = 1e-6
EVERY = -1  # in place of a column: all the numbers alike

LINES = ("line", "few levels")
GROUPS = ("many levels", "cluster")
COORDINATES = ("slope", "step")
GAPS = ("rank", "category", "distance")
SHAPES = (*COORDINATES, *GAPS)


class Key(NamedTuple):
    """What a weight multiplies."""

    kind: Literal[
        "noise", "line", "few levels", "many levels", "cluster",
        "amplitude", "slope", "step", "rank", "category", "distance",
    ]  # fmt: skip
    owner: int  # the arm of a noise; the side (0 baseline, 1 effect) of a line or level; a surface
    column: int = EVERY  # a covariate, or the arm of an amplitude
    detail: float = 0  # the cut of a step; the direction that a slope is part of, or 0


type Weights = dict[Key, float]


@dataclass(frozen=True, eq=False)
class Problem:
    """A standardised outcome to regress. The rows are in random order."""

    outcome: Floats
    arm: Ints
    design: Design
    loudness: Floats  # each row's noise variance, over the mean in its arm
    clusters: Ints | None = None  # groups of rows that share part of their noise

    @cached_property
    def sides(self) -> Floats:
        """(side, arm): the baseline enters both arms alike, and the effect as A − mean A."""
        arms = self.arm.max() + 1
        return np.array([[1, 1], np.arange(2) - self.arm.mean()])[:arms, :arms]

    def codes(self, key: Key) -> Ints:
        if key.kind == "cluster" and self.clusters is not None:
            return self.clusters
        return self.design.codes[key.column]

    def feature(self, key: Key, rows: Ints | slice) -> Floats:
        """The column that a slope, step, rank or category stands for."""
        if key.kind == "slope":
            return self.design.numbers[rows, key.column]
        if key.kind == "category":
            return np.asarray(self.codes(key)[rows] / self.design.levels(key.column) * np.sqrt(12))
        ranks = self.design.ranks(key.column)[rows]
        return (ranks > key.detail).astype(float) if key.kind == "step" else ranks


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows. While tuning they `remember` their gaps, which no weight changes."""

    problem: Problem
    rows: Ints
    remember: bool = True
    _gaps: dict[tuple[str, int], Floats] = field(default_factory=dict)

    @cached_property
    def arm(self) -> Ints:
        return self.problem.arm[self.rows]

    @cached_property
    def numbers(self) -> Floats:
        return self.problem.design.numbers[self.rows]

    def gap(self, key: Key) -> Floats:
        """How far apart each two rows are, in the respect that `key` names."""
        if (gap := self._gaps.get((key.kind, key.column))) is not None:
            return gap
        if key.kind == "distance":
            numeric = self.problem.design.numeric
            gap = squared_distances(self.numbers[:, numeric] / np.sqrt(len(numeric)))
        elif key.kind == "rank":
            ranks = self.problem.feature(key, self.rows)[:, None]
            gap = np.asarray(cdist(ranks, ranks, "cityblock"))
        else:
            codes = self.problem.codes(key)[self.rows]
            gap = 1.0 * (codes[:, None] != codes)
        if self.remember:
            self._gaps[key.kind, key.column] = gap
        return gap


def squared_distances(points: Floats) -> Floats:
    """‖u − u'‖² for each two rows, as one matrix product.

    That is several times faster than `rkhs.kernels`' version, and as exact for standardised points.
    """
    lengths, ones = np.sum(points**2, axis=1), np.ones(len(points))
    left = np.column_stack([-2 * points, lengths, ones])
    return np.asarray(left @ np.vstack([points.T, ones, lengths]))


class Lines:
    """The columns U, and their prior variances d = `members`' θ². Each side's constant is free."""

    def __init__(self, problem: Problem, keys: list[Key]) -> None:
        self.problem, design = problem, problem.design
        self.index = [i for i, key in enumerate(keys) if key.kind in LINES]
        self.factors = [key for key in keys if key.kind == "few levels"]

        def spanned(key: Key) -> list[tuple[int, int, int]]:
            """(side, covariate, level) for each column; a number has no level."""
            if key.kind == "few levels":
                return [(key.owner, key.column, k) for k in range(design.levels(key.column))]
            columns = design.numeric if key.column == EVERY else [key.column]
            return [(key.owner, column, -1) for column in columns]

        spans = [spanned(keys[i]) for i in self.index]
        position = {name: i for i, name in enumerate(sorted({*span for span in spans}))}
        self.members = np.zeros((len(spans), len(position)))
        for row, i, span in zip(self.members, self.index, spans, strict=True):
            share = len(span) if keys[i].column == EVERY else 1
            row[[position[name] for name in span]] = 1 / share
        self.side, self.covariate, self.level = np.reshape(list(position), (-1, 3)).T.astype(int)

    def columns(self, block: Block, loadings: Floats) -> Floats:
        """U, for rows that take each side in the amounts `loadings`, which is (rows, sides)."""
        values = block.numbers[:, self.covariate]
        for key in self.factors:
            own = (self.covariate == key.column) & (self.level >= 0)
            values[:, own] = self.problem.codes(key)[block.rows, None] == self.level[own]
        return np.hstack([loadings, values * loadings[:, self.side]])


class Term:
    """One b b' ∘ E. Its weights are its amplitudes, then its coordinates', then its gaps'."""

    def __init__(self, problem: Problem, keys: list[Key], own: list[Key]) -> None:
        self.problem, self.first = problem, own[0]
        self.entries = [key for key in own if key.kind in COORDINATES]
        self.gaps = [key for key in own if key.kind in GAPS]
        sizes = [key for key in own if key.kind == "amplitude"] or [self.first]
        self.index = [keys.index(key) for key in (*sizes, *self.entries, *self.gaps)]
        self.cuts = [len(sizes), len(sizes) + len(self.entries)]
        self.is_noise = self.first.kind == "cluster"
        # (weights, arms): turns the first weights into an amplitude for each arm.
        self.to_arms = (
            problem.sides if self.first.kind == "many levels" else np.eye(len(problem.sides))
        )
        if self.first.kind in GROUPS:
            self.to_arms = self.to_arms[[self.first.owner]]
        # The slopes of one direction add up to one coordinate. Any other entry is its own.
        axes = [key.detail if key.kind == "slope" and key.detail else key for key in self.entries]
        distinct = list(dict.fromkeys(axes))
        self.axes = np.eye(len(distinct))[[distinct.index(axis) for axis in axes]]

    def amplitudes(self, theta: Floats) -> Floats:
        """b in each arm."""
        return theta[self.index[: self.cuts[0]]] @ self.to_arms

    def features(self, rows: Ints | slice) -> Floats:
        """(rows, entries): what each entry's weight multiplies."""
        empty = np.empty((0, len(self.problem.arm[rows])))
        return np.vstack([empty, *(self.problem.feature(key, rows) for key in self.entries)]).T

    def coordinates(self, theta: Floats, features: Floats) -> Floats:
        return features @ (theta[self.index[slice(*self.cuts)], None] * self.axes)

    def correlation(self, theta: Floats, block: Block, features: Floats) -> Floats:
        """E."""
        if self.first.kind in GROUPS:
            return 1 - block.gap(self.first)
        exponent = squared_distances(self.coordinates(theta, features))
        for key, weight in zip(self.gaps, theta[self.index[self.cuts[1] :]], strict=True):
            exponent += weight**2 * block.gap(key)
        return np.exp(np.negative(exponent, out=exponent), out=exponent)


class Model:
    """The parts of K for a set of keys, and the weights `theta` in the keys' order."""

    def __init__(self, problem: Problem, weights: Weights) -> None:
        self.problem, self.keys = problem, list(weights)
        self.theta = np.array(list(weights.values()))
        self.noise = [self.keys.index(Key("noise", arm)) for arm in range(len(problem.sides))]
        self.lines = Lines(problem, self.keys)
        shapes = [key for key in self.keys if key.kind in ("amplitude", *SHAPES)]
        self.surfaces = {
            owner: Term(problem, self.keys, [key for key in shapes if key.owner == owner])
            for owner in dict.fromkeys(key.owner for key in shapes)
        }
        self.groups = [Term(problem, self.keys, [key]) for key in self.keys if key.kind in GROUPS]
        self.terms = [*self.surfaces.values(), *self.groups]

    def used(self) -> list[int]:
        """The numbers that have a weight of their own."""
        own = {key.column for key in self.keys if key.kind != "amplitude"}
        return [column for column in self.problem.design.numeric if column in own]

    def blocks(self, size: int, first: int = 0) -> list[Ints]:
        """The rows from `first` on, in blocks that keep together those most alike in the model."""
        problem, everyone = self.problem, slice(None)
        places = [np.zeros((len(problem.arm), 1))]
        for term in self.surfaces.values():
            height = np.linalg.norm(term.amplitudes(self.theta))
            places.append(height * term.coordinates(self.theta, term.features(everyone)))
            for key, weight in zip(term.gaps, self.theta[term.index[term.cuts[1] :]], strict=True):
                if key.kind == "distance":
                    numeric = problem.design.numeric
                    gaps = problem.design.numbers[:, numeric] / np.sqrt(len(numeric))
                else:
                    gaps = problem.feature(key, everyone)[:, None] / np.sqrt(2)
                places.append(height * weight * gaps)
        blocks = neighbourhoods(np.hstack(places), np.arange(first, len(problem.arm)), size)
        if not self.groups:
            return blocks
        # The term with the largest variance is sorted on first.
        groups = sorted(self.groups, key=lambda term: np.sum(term.amplitudes(self.theta) ** 2))
        rows = np.concatenate(blocks)
        rows = rows[np.lexsort([problem.codes(term.first)[rows] for term in groups])]
        return np.split(rows, np.cumsum([len(block) for block in blocks[:-1]], dtype=int))
