"""The default VTE's Gaussian process, as whole covariance matrices and their whole derivatives.

A model is a dictionary of weights. Each of its keys is a `Name`.
"""

import math
from collections import namedtuple
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.stats import rankdata

from tests.reference import process_constants as c

ALL = -1
Name = namedtuple("Name", "kind owner column detail", defaults=(ALL, 0))
SHAPES = ("slope", "step", "rank", "category", "distance")


def standardised(values):
    spread = values.std(axis=0)
    return (values - values.mean(axis=0)) / np.where(spread > 0, spread, 1)


def differences(values):
    return values[:, None] - values[None, :]


def group_means(values, groups):
    """Each row's group's mean."""
    same = differences(groups) == 0
    return same @ values / same.sum(axis=1)


def tamed_copy(values):
    """With each far-out value replaced by the nearest that is not; None if there is none."""
    low, high = np.quantile(values, c.MIDDLE)
    middle = np.clip(values, low, high)
    near = [v for v in values if abs(v - middle.mean()) <= c.FAR * middle.std()]
    if low == high or len(near) == len(values):
        return None
    return [min(near, key=lambda other: abs(other - v)) for v in values]


@dataclass(frozen=True)
class Data:
    """Covariates in random order, and the regression to be made on them."""

    x: np.ndarray
    numeric: list
    binary: list
    categories: list
    codes: dict
    clusters: np.ndarray | None
    shares: dict = field(default_factory=dict)
    y: np.ndarray | None = None
    arm: np.ndarray | None = None
    loudness: np.ndarray | None = None

    @classmethod
    def of(cls, covariates, categories=(), clusters=None):
        copies = [tamed_copy(v) for j, v in enumerate(covariates.T) if j not in categories]
        covariates = np.column_stack([covariates, *(copy for copy in copies if copy)])
        x, numeric, binary, codes = standardised(covariates), [], [], {}
        units = range(len(x)) if clusters is None else clusters
        for j, values in enumerate(covariates.T):
            levels, cells = len(set(values)), len(set(zip(units, values, strict=True)))
            if j in categories or 2 < levels <= cells / 2:
                codes[j] = rankdata(values, "dense").astype(int) - 1
            if j in categories:
                x[:, j] = 0
            elif levels > 1:
                numeric.append(j)
            if levels == 2:
                binary.append(j)
        return cls(x, numeric, binary, list(categories), codes, clusters)

    def with_shares(self, arm):
        """Add, for each factor of small levels, the share of each row's level that is in arm 1."""
        x, shares = self.x, {}
        for j, codes in self.codes.items():
            share = group_means(arm, codes)
            if len(arm) / self.levels(j) < c.SMALL_LEVEL and len(set(share)) > 1:
                shares[j] = x.shape[1]
                x = np.column_stack([x, standardised(share)])
        return replace(self, x=x, shares=shares)

    def levels(self, j):
        return self.codes[j].max() + 1

    @cached_property
    def ranks(self):
        return (rankdata(self.x, axis=0) - 1 / 2) / len(self.x) * math.sqrt(12)

    @cached_property
    def arms(self):
        return range(self.arm.max() + 1)

    @cached_property
    def sides(self):
        """How much of the baseline, and of the effect, each arm takes."""
        mean = self.arm.mean()
        return np.array([[1, 1], [-mean, 1 - mean]] if mean else [[1.0]])

    def groups(self, name):
        return self.clusters if name.kind == "cluster" else self.codes[name.column]

    def feature(self, name):
        match name.kind:
            case "slope":
                return self.x[:, name.column]
            case "step":
                return 1.0 * (self.ranks[:, name.column] > name.detail)
            case "rank":
                return self.ranks[:, name.column]
            case "category":
                return self.codes[name.column] / self.levels(name.column) * math.sqrt(12)


def surfaces(weights):
    return list(dict.fromkeys(k.owner for k in weights if k.kind in ("amplitude", *SHAPES)))


def shapes(weights, owner):
    return [k for k in weights if k.kind in SHAPES and k.owner == owner]


def heights(data, weights, owner):
    return np.array([weights[Name("amplitude", owner, a)] for a in data.arms])


def used(data, weights):
    return [j for j in data.numeric if any(k.column == j for k in weights if k.kind != "amplitude")]


def axis(name):
    """The slopes of one direction share an axis. Any other slope or step has its own."""
    return name.detail if name.kind == "slope" and name.detail else name


def coordinates(data, weights, owner):
    """u, by axis."""
    axes = {}
    for k in shapes(weights, owner):
        if k.kind in ("slope", "step"):
            axes[axis(k)] = axes.get(axis(k), 0) + weights[k] * data.feature(k)
    return axes


class Fit:
    """The model at given weights, on the rows of some blocks. Only lines link two blocks."""

    def __init__(self, data, weights, blocks):
        self.data, self.weights, self.blocks = data, weights, blocks
        self.rows = np.concatenate(blocks)
        self.block = np.repeat(np.arange(len(blocks)), [len(rows) for rows in blocks])
        self.together = differences(self.block) == 0
        self.x, self.y, self.arm = data.x[self.rows], data.y[self.rows], data.arm[self.rows]
        self.own = np.eye(len(data.arms))[self.arm]
        self.noise = np.array([weights[Name("noise", a)] ** 2 + c.LEAST_NOISE for a in data.arms])
        self.row_noise = self.noise[self.arm] * data.loudness[self.rows]
        self.correlations = {owner: self.correlation(owner) for owner in surfaces(weights)}
        self.covariance = self.signal(self.own, self.own) + self.shared + np.diag(self.row_noise)
        self.inverse = np.linalg.inv(self.covariance)
        self.alpha = np.linalg.solve(self.covariance, self.y)
        self.loss = (np.linalg.slogdet(self.covariance)[1] + self.y @ self.alpha) / 2

    def gap(self, name):
        match name.kind:
            case "distance":
                return np.mean(differences(self.x[:, self.data.numeric]) ** 2, axis=2)
            case "rank":
                return np.abs(differences(self.data.feature(name)[self.rows]))
        return differences(self.data.groups(name)[self.rows]) != 0

    def correlation(self, owner):
        """E, for a surface."""
        exponent = 0
        for u in coordinates(self.data, self.weights, owner).values():
            exponent += differences(u[self.rows]) ** 2
        for k in shapes(self.weights, owner):
            if k.kind not in ("slope", "step"):
                exponent += self.weights[k] ** 2 * self.gap(k)
        return np.exp(-exponent) * self.together

    def surface(self, owner, left, right):
        b = heights(self.data, self.weights, owner)
        return np.outer(left @ b, right @ b) * self.correlations[owner]

    def pattern(self, name, left, right):
        """What θ² multiplies, for a line, a factor or the clusters."""
        if name.kind == "line":
            columns = self.data.numeric if name.column == ALL else [name.column]
            alike = self.x[:, columns] @ self.x[:, columns].T / len(columns)
        else:
            alike = ~self.gap(name) & (self.together | (name.kind == "few levels"))
        loadings = np.eye(len(self.noise)) if name.kind == "cluster" else self.data.sides
        return np.outer(left @ loadings[name.owner], right @ loadings[name.owner]) * alike

    def signal(self, left, right):
        """Cov(Σ_a left_ia f_a(x_i), Σ_a right_ja f_a(x_j))."""
        total = c.CONSTANT * left @ self.data.sides.T @ self.data.sides @ right.T
        for k, weight in self.weights.items():
            if k.kind in ("line", "few levels", "many levels"):
                total += weight**2 * self.pattern(k, left, right)
        return total + sum(self.surface(owner, left, right) for owner in self.correlations)

    @cached_property
    def shared(self):
        """The covariance of the noise that a cluster's rows share."""
        total = np.zeros(self.together.shape)
        for k, weight in self.weights.items():
            if k.kind == "cluster":
                total += weight**2 * self.pattern(k, self.own, self.own)
        return total

    def derivative(self, name):
        """∂K/∂θ."""
        weight, own, owner = self.weights[name], self.own, name.owner
        match name.kind:
            case "noise":
                return np.diag(2 * weight * own[:, owner] * self.data.loudness[self.rows])
            case "amplitude":
                half = np.outer(own[:, name.column], own @ heights(self.data, self.weights, owner))
                return (half + half.T) * self.correlations[owner]
            case "slope" | "step":
                u = coordinates(self.data, self.weights, owner)[axis(name)][self.rows]
                z = self.data.feature(name)[self.rows]
                return -2 * differences(u) * differences(z) * self.surface(owner, own, own)
            case "rank" | "category" | "distance":
                return -2 * weight * self.gap(name) * self.surface(owner, own, own)
        return 2 * weight * self.pattern(name, own, own)

    @cached_property
    def surprise(self):
        return self.inverse - np.outer(self.alpha, self.alpha)

    @cached_property
    def slopes(self):
        """½ tr[(K⁻¹ − αα') K_k], and ½ α'K_k K⁻¹ K_l α."""
        derivatives = [self.derivative(name) for name in self.weights]
        moves = np.array([derivative @ self.alpha for derivative in derivatives])
        gradient = np.array([np.vdot(self.surprise, derivative) for derivative in derivatives])
        return gradient / 2, moves @ self.inverse @ moves.T / 2

    def without(self, i, cross, prior):
        """The mean and variance, with row i deleted, of each of some quantities.

        `prior` has their variances, and `cross` their covariances with the outcomes, a row each.
        """
        others = np.arange(len(self.y)) != i
        cross = np.array(cross)[:, others]
        solved = np.linalg.solve(self.covariance[others][:, others], cross.T).T
        return solved @ self.y[others], prior - np.sum(solved * cross, axis=1)


def alike_blocks(data, weights, size, first=0):
    """The rows from `first` on, halved along the model's widest axis until the blocks are small."""
    places = [np.zeros(len(data.y))]
    for owner in surfaces(weights):
        axes = list(coordinates(data, weights, owner).values())
        for k in shapes(weights, owner):
            if k.kind == "distance":
                axes.extend(weights[k] * data.x.T[data.numeric] / math.sqrt(len(data.numeric)))
            elif k.kind in ("rank", "category"):
                axes.append(weights[k] * data.feature(k) / math.sqrt(2))
        places += [np.linalg.norm(heights(data, weights, owner)) * u for u in axes]

    def halved(rows):
        count = math.ceil(len(rows) / size)
        if count == 1:
            return [rows]
        widest = max(places, key=lambda place: place[rows[::count]].var()).round(6)
        rows, middle = sorted(rows, key=lambda i: widest[i]), len(rows) * (count // 2) // count
        return halved(rows[:middle]) + halved(rows[middle:])

    def variance(name):
        loadings = 1 if name.kind == "cluster" else data.sides[name.owner]
        return np.sum((weights[name] * loadings) ** 2)

    blocks = halved(list(range(first, len(data.y))))
    rows = [i for block in blocks for i in block]
    for name in sorted((k for k in weights if k.kind in ("many levels", "cluster")), key=variance):
        rows.sort(key=data.groups(name).__getitem__)
    return np.split(np.array(rows), np.cumsum([len(block) for block in blocks])[:-1])
