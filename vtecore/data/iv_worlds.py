"""Random instrumental problems that know their truth: no two draws are alike.

A seed picks a curve, a law for the instruments and for the treatment, a strength, a form of
confounding and of noise, a set of controls and a way of sampling. In every world

    Y = h(Z) + g(X) + γD + ε,   E[ε | W, X] = 0,   Var Z = 1,

and the controls X move the instruments and the treatment too. The kinds in `HELD_OUT` played no
part in developing the default estimator.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, ndtr

from vtecore.arrays import Floats, Ints
from vtecore.data.iv_designs import InstrumentDraw, mix

# Each kind is a function of a variable of variance about 1, and of a number u between 0 and 1.
type Kind = Callable[[Floats, float], Floats]

CURVES: dict[str, Kind] = {
    "line": lambda z, u: 0 * z,
    "parabola": lambda z, u: 0.4 * (z - u) ** 2,
    "wave": lambda z, u: 0.7 * np.sin((0.7 + u) * z + 40 * u),
    "saturating": lambda z, u: 1.5 * np.tanh((0.6 + u) * z + np.sin(40 * u) / 2),
    "kink": lambda z, u: np.maximum(z - 1.6 * u + 0.6, 0),
    "hill": lambda z, u: 1.5 * np.exp(-((z - 2 * u + 1) ** 2) / 2),
    "elbow": lambda z, u: np.logaddexp(0, 3 * (z - 2 * u + 1)) / 2,
    "root": lambda z, u: 1.5 * np.arcsinh((1 + u) * (z + u)),
}
TREATMENTS: dict[str, Kind] = {
    "normal": lambda t, u: t,
    "skewed": lambda t, u: np.logaddexp(0, (1 + u) * t - 1),
    "bounded": lambda t, u: expit((1 + u) * t + np.sin(40 * u) / 2),
    "censored": lambda t, u: np.maximum(t + 0.2 + 0.8 * u, 0),
    "coarse": lambda t, u: np.round((0.9 + u) * t),
    "long-tailed": lambda t, u: t * np.sqrt(1 + (0.2 + u) * np.minimum(t**2, 25)),
    "capped": lambda t, u: np.clip(t, -1.5, 0.5 + u),
}
# An instrument's law, from a standard normal variable.
INSTRUMENTS: dict[str, Kind] = {
    "normal": lambda w, u: w,
    "skewed": lambda w, u: np.exp((0.3 + 0.3 * u) * w),
    "few values": lambda w, u: np.floor(ndtr(w) * (3 + int(3 * u))),
    "uniform": lambda w, u: ndtr(w),
    "long-tailed": lambda w, u: np.sinh((0.5 + 0.3 * u) * w),
    "often zero": lambda w, u: np.maximum(w + u / 2, 0),
}
FIRST_STAGES: dict[str, Kind] = {
    "straight": lambda w, u: w,
    "levelling": lambda w, u: np.tanh((0.5 + u) * w),
    "U-shaped": lambda w, u: np.hypot(1, 2 * w - u),
}
# How a control acts, alone or with another. "codes" adds a region, given as a whole number.
CONTROLS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "none": lambda x, other: 0 * x,
    "straight": lambda x, other: x,
    "bending": lambda x, other: np.sin(1.5 * x) + (x**2 - 1) / 2,
    "interacting": lambda x, other: x * other + np.abs(x) - 0.8,
    "codes": lambda x, other: x,
    "stepping": lambda x, other: 2.0 * (x > 0.4) - 0.7 + np.tanh(x) * (other > 0),
}
KINDS = {
    "curve": tuple(CURVES),
    "treatment": tuple(TREATMENTS),
    "instrument": tuple(INSTRUMENTS),
    "first_stage": tuple(FIRST_STAGES),
    "controls": tuple(CONTROLS),
    "noise": ("normal", "uneven", "heavy"),
    "sampling": ("plain", "weights", "clusters", "few clusters", "two endogenous"),
}
HELD_OUT = {
    "curve": ("hill", "elbow", "root"),
    "treatment": ("long-tailed", "capped"),
    "instrument": ("uniform", "long-tailed", "often zero"),
    "controls": ("stepping",),
}
_REGIONS = 20
_STEP = 1e-6  # of the central difference that gives h'


@dataclass(frozen=True, eq=False)
class WorldDraw(InstrumentDraw):
    """A sample from a random world. Its curve is known up to a constant."""

    kinds: dict[str, str] = field(default_factory=dict)
    function: Callable[[Floats], Floats] = np.positive  # h

    def curve(self, at: Floats) -> Floats:
        """The true h."""
        return self.function(np.asarray(at, dtype=float))

    def slope(self, at: Floats) -> Floats:
        """The true h'."""
        return _derivative(self.function, np.asarray(at, dtype=float))


def world(n: int, seed: Any = 0, *, strength: float | None = None, **kinds: str) -> WorldDraw:
    """n rows from the world that `seed` picks, which is the same world for every n.

    A keyword of `KINDS` fixes that kind. `strength`, by default between 0.4 and 0.85, is the
    correlation of the instruments' signal with the treatment's index, net of the controls. The
    truth is a mean over a sample more than ten times as large.

    >>> draw = world(500, seed=3, treatment="censored", curve="line")
    >>> bool(np.mean(draw.treatment == draw.treatment.min()) > 0.1), draw.kinds["curve"]
    (True, 'line')
    """
    for name, kind in kinds.items():
        if kind not in KINDS.get(name, ()):
            raise ValueError(f"{name}={kind!r} is not a kind of world; choose from {KINDS}.")
    rng = np.random.default_rng(seed)
    kinds = {name: str(rng.choice(choices)) for name, choices in KINDS.items()} | kinds
    law = _Law(kinds, rng, strength)
    population = law.rows(10 * n + 20_000, rng).treatment
    centre, scale = population.mean(), population.std()
    truth = float(_derivative(law.curve, (population - centre) / scale).mean())

    clusters = _clusters(kinds["sampling"], n, rng)
    rows, weights = law.rows(n, rng, clusters), None
    if kinds["sampling"] == "weights":
        # Sampling on the treatment itself would mislead an analysis that ignored the weights.
        pool = law.rows(4 * n + 100, rng)
        chance = np.where(pool.treatment > centre, 1, 0.4)
        kept = np.flatnonzero(rng.random(len(chance)) < chance)[:n]
        rows, weights = _Rows(*(part[kept] for part in pool)), 1 / chance[kept]
    treatment = (rows.treatment - centre) / scale
    return WorldDraw(
        outcome=law.curve(treatment) + rows.rest,
        treatment=treatment,
        instruments=rows.instruments,
        controls=rows.controls if rows.controls.size else None,
        truth=truth,
        shape=kinds["curve"],
        endogenous=rows.endogenous if rows.endogenous.size else None,
        clusters=clusters,
        weights=weights,
        kinds=kinds,
        function=law.curve,
    )


class _Rows(NamedTuple):
    treatment: Floats  # before it is standardised
    instruments: Floats
    controls: Floats
    endogenous: Floats
    rest: Floats  # Y − h(Z)


class _Law:
    """The numbers that make one world."""

    def __init__(self, kinds: dict[str, str], rng: np.random.Generator, strength: float | None):
        self.kinds, self.u = kinds, dict(zip(KINDS, rng.random(len(KINDS)).tolist(), strict=True))
        drawn = rng.uniform(0.4, 0.85)
        self.strength = drawn if strength is None else strength
        self.confounding = rng.choice([-1, 1]) * rng.uniform(0.3, 0.9)
        self.curved_confounding = rng.choice([0, 1]) * rng.uniform(-0.7, 0.7)
        height = rng.choice([-1, 1]) * rng.uniform(0.5, 1.2)
        self.curve = partial(_curve, kinds["curve"], self.u["curve"], rng.uniform(-1, 1), height)
        self.loadings = _direction(rng, int(rng.choice([1, 1, 1, 2, 4])))
        self.control_loadings = _direction(rng, int(rng.integers(2, 6)))
        self.region_effects = rng.standard_normal(_REGIONS)
        # How far the controls move the instruments, the treatment and the outcome.
        self.pulls = rng.uniform(-1, 1, 3) * (0.6, 0.5, 1.5)
        probe = rng.standard_normal(20_000)
        shaped = self._kind(INSTRUMENTS, "instrument", probe)
        self.instrument_scale = shaped.mean(), shaped.std()
        signal = self._kind(FIRST_STAGES, "first_stage", self._instrument(probe))
        self.signal_scale = signal.mean(), signal.std()

    def rows(self, n: int, rng: np.random.Generator, clusters: Ints | None = None) -> _Rows:
        """Rows whose normal variables share 30% of their variance within a cluster."""

        def normal(*shape: int) -> Floats:
            own = rng.standard_normal((*shape, n))
            if clusters is None:
                return own
            shared = rng.standard_normal((*shape, clusters.max() + 1))[..., clusters]
            return mix(shared, own, 0.3**0.5)

        controls, effect = self._controls(normal(len(self.control_loadings)), rng)
        w = self._instrument(mix(effect, normal(len(self.loadings)), self.pulls[0]))
        signals = self._kind(FIRST_STAGES, "first_stage", w) - self.signal_scale[0]
        v, u = normal(2)
        index = mix(self.loadings @ signals / self.signal_scale[1], v, self.strength)
        treatment = self._kind(TREATMENTS, "treatment", mix(effect, index, self.pulls[1]))

        if self.kinds["noise"] == "heavy":
            u /= np.sqrt(rng.chisquare(4, n) / 2)
        error = mix(mix((v**2 - 1) / np.sqrt(2), v, self.curved_confounding), u, self.confounding)
        if self.kinds["noise"] == "uneven":
            error *= np.sqrt((1 + np.minimum(w[0] ** 2, 9)) / 2)
        rest, endogenous = self.pulls[2] * effect + error, np.empty((n, 0))
        if self.kinds["sampling"] == "two endogenous":
            own_instrument, own_noise = normal(2)
            other = mix(mix(w[0], own_instrument, 0.3), mix(v, own_noise, 0.6), 0.7)
            w, endogenous, rest = np.vstack([w, own_instrument]), other[:, None], rest + other
        return _Rows(treatment, w.T, controls.T, endogenous, rest)

    def _controls(self, x: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The controls, a row each, and their joint effect."""
        kind = self.kinds["controls"]
        effect = self.control_loadings @ CONTROLS[kind](x, np.roll(x, 1, axis=0))
        if kind == "codes":
            region = rng.integers(_REGIONS, size=len(effect))
            return np.vstack([x, region]), mix(self.region_effects[region], effect, 0.8)
        return x[:0] if kind == "none" else x, effect

    def _instrument(self, normal: Floats) -> Floats:
        mean, scale = self.instrument_scale
        return np.asarray((self._kind(INSTRUMENTS, "instrument", normal) - mean) / scale)

    def _kind(self, family: dict[str, Kind], name: str, values: Floats) -> Floats:
        return family[self.kinds[name]](values, self.u[name])


def _curve(kind: str, u: float, slope: float, height: float, z: Floats) -> Floats:
    return slope * z + height * CURVES[kind](z, u)


def _derivative(function: Callable[[Floats], Floats], at: Floats) -> Floats:
    return (function(at + _STEP) - function(at - _STEP)) / (2 * _STEP)


def _direction(rng: np.random.Generator, size: int) -> Floats:
    values = rng.standard_normal(size)
    return values / np.linalg.norm(values)


def _clusters(sampling: str, n: int, rng: np.random.Generator) -> Ints | None:
    """Clusters of unequal sizes: about ten rows each, or one for every 2√n rows."""
    if "clusters" not in sampling:
        return None
    count = max(n // 10 if sampling == "clusters" else round(np.sqrt(n) / 2), 5)
    shares = rng.lognormal(sigma=0.6, size=count)
    rest = rng.choice(count, n - count, p=shares / shares.sum())
    return np.sort(np.concatenate([np.arange(count), rest]))
