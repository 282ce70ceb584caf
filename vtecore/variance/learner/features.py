"""Functions of the covariates. Each takes x as (variables, rows) and gives (features, rows)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vtecore.arrays import Floats, Ints
from vtecore.rkhs.kernels import gaussian


def two_valued(values: Floats) -> bool:
    return bool(np.all((values == values.min()) | (values == values.max())))


def power(z: Floats, degree: float) -> Floats:
    """z² or z³ − 2z, continued as a straight line far out, where a power would explode."""
    reach = 9 / degree - 0.5
    inner = z.clip(-reach, reach)
    tangent = degree * z - (degree - 1) * inner
    return np.asarray(inner * tangent if degree == 2 else inner * inner * tangent - 2 * z)


class Factor(NamedTuple):
    """A function of one standardised variable."""

    variable: int
    shape: str = "line"
    parameter: float = 0.0

    def __call__(self, x: Floats) -> Floats:
        z: Floats = x[self.variable]
        match self.shape:
            case "power":
                return power(z, self.parameter)
            case "step":
                return np.sign(z - self.parameter)
            case "kink":
                return np.abs(z - self.parameter)
            case "wave":
                return np.asarray(np.cos(np.pi / 2 * self.parameter * (1 + np.tanh(0.85 * z))))
        return z


CURVES = (
    *(("power", degree) for degree in (2.0, 3.0)),
    *(("kink", knot) for knot in (-1.4, -0.7, 0.0, 0.7, 1.4)),
    *(("wave", float(half_periods)) for half_periods in range(1, 7)),
)


@dataclass(frozen=True, order=True)
class Term:
    """A product of factors; the empty product is the intercept."""

    factors: tuple[Factor, ...] = ()

    def __call__(self, x: Floats) -> Floats:
        values = np.ones((1, x.shape[1]))
        for factor in self.factors:
            values *= factor(x)
        return values

    @property
    def variables(self) -> set[int]:
        return {factor.variable for factor in self.factors}

    @property
    def linear(self) -> bool:
        return len(self.factors) == 1 and self.factors[0].shape == "line"


@dataclass(frozen=True, eq=False)
class Lines:
    """The first `count` variables, or their leading principal components if there are too many."""

    count: int
    components: Floats | None = None

    @classmethod
    def of(cls, x: Floats, most: int = 400) -> Lines:
        if len(x) <= most:
            return cls(len(x))
        rows = x[:, :: 1 + x.shape[1] // (3 * most)]
        sizes, axes = np.linalg.eigh(rows.T @ rows)
        kept = np.flatnonzero(sizes > 1e-9 * sizes[-1])[-most:]
        return cls(len(x), (rows @ axes[:, kept] / np.sqrt(sizes[kept])).T)

    def __call__(self, x: Floats) -> Floats:
        lines = x[: self.count]
        return lines if self.components is None else self.components @ lines


@dataclass(frozen=True, eq=False)
class Bumps:
    """Nyström features K_mm^(−1/2) k(landmarks, x) of a Gaussian kernel on weighted variables."""

    variables: Ints
    relevance: Floats
    landmarks: Floats
    whitening: Floats

    @classmethod
    def of(cls, x: Floats, relevance: Floats, count: int) -> Bumps:
        variables = np.flatnonzero(relevance)
        rows = (2 * np.arange(count) + 1) * x.shape[1] // (2 * count)
        landmarks = x[np.ix_(variables, rows)].T * relevance[variables]
        sizes, axes = np.linalg.eigh(gaussian(landmarks, landmarks))
        kept = sizes > 1e-4
        whitening = (axes[:, kept] / np.sqrt(sizes[kept])).T
        return cls(variables, relevance[variables], landmarks, whitening)

    def __call__(self, x: Floats) -> Floats:
        return self.whitening @ gaussian(self.landmarks, x[self.variables].T * self.relevance)
