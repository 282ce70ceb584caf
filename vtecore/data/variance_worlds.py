"""Random worlds for judging an estimator of the VTE: no two draws share a design."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import expit, ndtr

from vtecore.arrays import Floats, Ints
from vtecore.data.surfaces import FAMILIES, Family
from vtecore.data.variance_draws import Seed, VarianceDraw, assign

# The true values are averages over this many further rows, so they are right to about 0.3%.
POPULATION = 100_000
MOST_COVARIATES = 30
MOST_CAUSES = 6

COVARIATE_LAWS: tuple[Callable[[Floats], Floats], ...] = (
    lambda u: u,
    lambda u: u,
    lambda u: (ndtr(u) - 0.5) * np.sqrt(12),
    lambda u: (np.exp(u / 2) - np.exp(1 / 8)) / np.sqrt(np.exp(1 / 2) - np.exp(1 / 4)),
    np.round,
    np.sign,
)
# Each has mean 0 and variance 1.
NOISES: frozendict[str, Callable[[Generator, Any], Floats]] = frozendict(
    normal=lambda rng, size: rng.standard_normal(size),
    uniform=lambda rng, size: rng.uniform(-(3**0.5), 3**0.5, size),
    skewed=lambda rng, size: (rng.gamma(4, size=size) - 4) / 2,
    student=lambda rng, size: rng.standard_t(8, size) * np.sqrt(6 / 8),
    lognormal=lambda rng, size: (rng.lognormal(size=size) - np.e**0.5) / np.sqrt(np.e**2 - np.e),
)
USUAL_NOISES = ("normal", "normal", "uniform", "skewed", "student")


def world(
    n: int, seed: Seed = 0, *, family: str | None = None, noise: str | None = None
) -> VarianceDraw:
    """`n` rows of a new world, whose two potential outcomes are independent given X.

    It has 3 to 30 correlated covariates: normal, uniform, skewed, whole or two-valued. Up to six
    are causes. The baseline's standard deviation is 1 to 2.5 times the noise's, and the effect's
    up to 1.2 times. The propensity and the noise's size vary with the causes. A seed gives the
    same world at every `n`.

    Args:
        n: The number of rows.
        seed: Fixes the world and the rows.
        family: The kind of surface of the baseline and the effect, from `surfaces.FAMILIES`.
        noise: The noise's law, from `NOISES`. Like `family` it is drawn if not given, except that
            "lognormal", whose kurtosis is 114, must be asked for.

    Example:
        >>> draw = world(500, seed=1, family="trees")
        >>> len(draw.outcome), draw.bounds[0] < draw.truth < draw.bounds[1]
        (500, True)
    """
    for name, value, choices in (("family", family, FAMILIES), ("noise", noise, NOISES)):
        if value is not None and value not in choices:
            raise ValueError(f"{name} is {value!r}; choose one of {', '.join(choices)}.")
    laws, people, sampled = np.random.default_rng(seed).spawn(3)
    kind = FAMILIES[family or str(laws.choice(list(FAMILIES)))]
    shocks = NOISES[noise or str(laws.choice(USUAL_NOISES))]
    p = int(np.exp(laws.uniform(np.log(3), np.log(MOST_COVARIATES + 1))))
    shapes, kinship = laws.integers(len(COVARIATE_LAWS), size=p), laws.uniform(0, 0.5)
    causes = int(laws.integers(3, min(p, MOST_CAUSES) + 1))
    x = _covariates(sampled, n, shapes, kinship)
    z = np.vstack([_covariates(people, POPULATION, shapes[:causes], kinship), x[:, :causes]])

    def surface(family: Family, fewest: int) -> Floats:
        used = laws.permutation(causes)[: laws.integers(fewest, causes + 1)]
        heights = family(z[:, used], laws)
        known = heights[:POPULATION]
        return (heights - known.mean()) / known.std() if np.ptp(known) else 0 * heights

    shape = surface(kind, causes)
    baseline = laws.uniform(1, 2.5) * shape
    ate, spread = laws.normal(), laws.uniform(0, 1.2)
    effect = ate + spread * surface(kind, 1)
    selection = laws.uniform(-0.7, 0.7, 2) @ [shape, surface(FAMILIES["lines"], 1)]
    propensity = 0.05 + 0.9 * expit(laws.uniform(-0.6, 0.6) + selection)
    uneven = [laws.uniform(0, 0.5) * np.tanh(surface(FAMILIES["curves"], 1)) for _ in range(2)]
    scales = laws.uniform(0.7, 1.2, 2) * np.exp(uneven).T

    s0, s1 = scales[:POPULATION].T
    explained = float(effect[:POPULATION].var())
    truth = explained + float(np.mean(s0**2 + s1**2))
    ordered = np.sort(shocks(people, POPULATION))
    coupling, opposed = 2 * float(np.mean(s0 * s1)), np.corrcoef(ordered, ordered[::-1])[0, 1]
    means = np.column_stack([baseline, baseline + effect])[POPULATION:]
    return VarianceDraw(
        treatment=assign(sampled, propensity[POPULATION:]),
        covariates=x[:, laws.permutation(p)],
        potential_outcomes=means + scales[POPULATION:] * shocks(sampled, (n, 2)),
        propensity=propensity[POPULATION:],
        truth=truth,
        bounds=(truth - coupling, float(truth - opposed * coupling)),
        ate=float(ate),
        explained=explained,
        means=means,
    )


def _covariates(rng: Generator, n: int, shapes: Ints, kinship: float) -> Floats:
    """Normal scores with correlation `kinship`, each bent into its own law."""
    common = np.sqrt(kinship) * rng.standard_normal(n)
    scores = (common + np.sqrt(1 - kinship) * rng.standard_normal(n) for _ in shapes)
    return np.array([COVARIATE_LAWS[k](u) for k, u in zip(shapes, scores, strict=True)]).T
