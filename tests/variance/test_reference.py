"""The default VTE agrees with its dense transcription, and every constant matters to that."""

import ast
import inspect
import pkgutil
from functools import cache
from importlib import import_module

import numpy as np
import pytest
from scipy.special import expit

from tests.reference import process_constants as copied
from tests.reference.variance_default import default_vte
from tests.variance.samples import sample
from vtecore.variance import process
from vtecore.variance.debiased import debiased_vte
from vtecore.variance.nuisances import Effort
from vtecore.variance.overlap import NoOverlapError
from vtecore.variance.process.newton import Search

N = 160
# Sizes at which so few rows make several blocks, windows and batches, and "many" levels.
SMALL = {
    "SMALL_LEVEL": 20,
    "FEW_LEVELS": 8,
    "SCREENED": 4,
    "OFFERED": 2,
    "WINDOW_ROWS": 24,
    "BLOCK_ROWS": 48,
    "LINKED_ROWS": 120,
    "SURVEYED": 20,
    "THOROUGH": Effort(3, 11, 60),
    "QUICK": Effort(1, 8, 40),
}


def start(seed, covariates):
    rng = np.random.default_rng(seed)
    return rng, rng.normal(size=(N, covariates)), rng.random(N) < 0.45, rng.normal(size=N)


def steps():
    _, x, treated, noise = start(1, 3)
    y = 4 * (x[:, 0] > 0.3) + treated * 3 * (x[:, 1] > -0.4) + 0.2 * noise
    return sample(y, treated, x), None


def directions():
    """A ridge among idle covariates, with poor overlap and an outlier."""
    rng, x, _, noise = start(0, 6)
    x[:, 3] = x[:, 3] > 0
    treated = rng.random(N) < expit(0.5 + 2 * x[:, 0])
    y = 2 * np.abs(x[:, 0] + x[:, 1]) + treated * (x[:, 2] + x[:, 3]) + 0.3 * noise
    y[0] += 4
    return sample(y, treated, x), None


def factors():
    """A category that bends a slope, sites that are also the clusters, and a code as a number."""
    rng, x, treated, noise = start(0, 1)
    kind, site, code = rng.integers(3, size=N), rng.permutation(N) % 14, rng.integers(6, size=N)
    y = 2 * x[:, 0] * (kind - 1) + code % 2 + 0.4 * noise
    y += rng.normal(size=14)[site] + 2 * treated * rng.normal(size=14)[site]
    x = np.column_stack([x, code, kind, site])
    options = {"categories": (2, 3), "has_cluster_covariate": True}
    return sample(y, treated, x, clusters=site, **options), None


def clusters():
    """Whole clusters are treated, and the rows have weights."""
    rng, x, _, noise = start(0, 2)
    cluster = rng.permutation(N) % 32
    y = x[:, 0] ** 2 + cluster % 2 * x[:, 1] + 0.7 * rng.normal(size=32)[cluster] + 0.5 * noise
    made = sample(y, cluster % 2, x, rng.uniform(0.3, 2, N), cluster)
    return made, quadratic(made)


def uneven():
    _, x, treated, noise = start(0, 2)
    y = x[:, 1] + treated * x[:, 0] + noise * np.where(x[:, 0] > 0.6, 3, 0.2)
    return sample(y, treated, x), None


def ripples():
    """Signal too fine for the search, in the baseline and the effect, and a known propensity."""
    _, x, treated, noise = start(0, 1)
    y = x[:, 0] + np.sin(14 * x[:, 0]) + 2 * (treated - 0.5) * np.cos(11 * x[:, 0]) + 0.3 * noise
    return sample(y, treated, x, propensity=np.full(N, 0.45)), None


def overlooked():
    """A line in one covariate, and ripples in another that the model drops."""
    _, x, treated, noise = start(0, 2)
    x[:, 0] = x[:, 0] > 0
    y = x[:, 0] + np.sin(10 * x[:, 1]) + 0.2 * noise
    return sample(y, treated, x), None


def slips():
    """A huge effect, a far-out covariate, and others that are not quite far out."""
    _, x, treated, noise = start(0, 2)
    y = x[:, 0] + treated * (100 + x[:, 1]) + 0.5 * noise
    x[:3, 0], x[3, 1] = (45, -24, -24), 17
    return sample(y, treated, x), None


def pairs():
    """More categories than are screened, which matter in pairs, and no number."""
    rng, _, treated, noise = start(0, 0)
    x = rng.integers(3, size=(N, 6))
    y = 2 * (x[:, 0] == x[:, 5]) + (x[:, 1] == x[:, 2]) + 0.5 * noise
    return sample(y, treated, x, categories=tuple(range(6))), None


def parity():
    """A line, and three categories of which no two say anything."""
    rng, x, treated, noise = start(0, 1)
    codes = rng.integers(2, size=(N, 3))
    y = x[:, 0] + 2 * (codes.sum(axis=1) % 2) + 0.3 * noise
    return sample(y, treated, np.column_stack([codes, x]), categories=(0, 1, 2)), None


def binary():
    rng, x, treated, _ = start(0, 2)
    made = sample(rng.random(N) < expit(3 * x[:, 0] * x[:, 1] + 2 * treated * x[:, 0]), treated, x)
    return made, quadratic(made)


def bare():
    _, x, treated, noise = start(0, 0)
    return sample(noise * (1 + treated), treated, x), None


def quadratic(made):
    x = made.covariates
    columns = np.column_stack([np.ones(N), x, x**2, x[:, 0] * x[:, 1]])
    return lambda train, test: (
        columns[test] @ np.linalg.lstsq(columns[train], made.outcome[train])[0]
    )


DRAWS = (
    *(steps, directions, factors, clusters, uneven, ripples),
    *(overlooked, slips, pairs, parity, binary, bare),
)
SAMPLES = {draw.__name__: draw() for draw in DRAWS}

MODULES = [
    import_module(f"vtecore.variance.{name}")
    for name in (
        *(f"process.{module.name}" for module in pkgutil.iter_modules(process.__path__)),
        *("nuisances", "overlap", "folds", "weighting", "scores", "means", "debiased"),
    )
]
# These name things, and measure nothing.
LABELS = {"EVERY", "LINES", "GROUPS", "COORDINATES", "GAPS", "SHAPES", "NOTHING"}
CONSTANTS = [
    (node.id, getattr(module, node.id))
    for module in MODULES
    for node in ast.walk(ast.parse(inspect.getsource(module)))
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    if node.id.isupper() and node.id not in LABELS
]
# The change is a doubling, except for limits that these samples meet only at another value.
FACTORS = {
    "MOST_STEPS": 0.2,
    "THOROUGH[0]": 0.4,
    "LEAST_OVERLAP": 9,
    "SCREENED": 0.5,
    "MIDDLE[1]": 0.5,
    "WORTH_A_ROUND": 20,
}
UNREACHED = {"CHANCE_GAP": "It enters only the bounds' interval, which is not transcribed."}


def set_in_library(monkeypatch, name, value):
    for module in MODULES:
        if hasattr(module, name):
            monkeypatch.setattr(module, name, value)
    if name == "MOST_STEPS":
        monkeypatch.setattr(Search.descend, "__defaults__", (value,))


@pytest.fixture
def small(monkeypatch):
    for name, value in SMALL.items():
        set_in_library(monkeypatch, name, value)
        monkeypatch.setattr(copied, name, value)


def fast(made, learner):
    fit = debiased_vte(made, learner=learner)
    parts = (fit.vte, fit.ate, fit.explained, fit.unexplained)
    return np.array([[part, part.std_error, *part.conf_int()] for part in parts])


def to_rounding(table):
    return pytest.approx(table, rel=1e-6, abs=1e-9)


@cache
def dense(name):
    """For use with `small` only."""
    return to_rounding(default_vte(*SAMPLES[name]))


def disagrees(name):
    try:
        return fast(*SAMPLES[name]) != dense(name)
    except NoOverlapError:
        return True


@pytest.mark.usefixtures("small")
@pytest.mark.parametrize("name", SAMPLES)
def test_the_default_equals_a_dense_transcription(name):
    assert fast(*SAMPLES[name]) == dense(name)


@pytest.mark.usefixtures("small")
def test_they_agree_on_a_constant_arm(monkeypatch):
    # With less noise than this, inverting the whole of K loses more digits than are compared.
    set_in_library(monkeypatch, "LEAST_NOISE", 1e-3)
    monkeypatch.setattr(copied, "LEAST_NOISE", 1e-3)
    _, x, treated, noise = start(0, 1)
    made = sample(treated * (1 + noise), treated, x)
    assert fast(made, None) == to_rounding(default_vte(made))


def test_they_agree_with_no_size_shrunk():
    assert fast(*SAMPLES["directions"]) == to_rounding(default_vte(*SAMPLES["directions"]))


def test_the_transcription_has_its_own_copy_of_every_constant():
    assert sorted(CONSTANTS) == sorted(item for item in vars(copied).items() if item[0].isupper())


def changes():
    """Each constant with one of its numbers changed."""
    for name, value in CONSTANTS:
        value = SMALL.get(name, value)
        if isinstance(value, tuple):
            for i, part in enumerate(value):
                label = f"{name}[{i}]"
                parts = (*value[:i], type(part)(part * FACTORS.get(label, 2)), *value[i + 1 :])
                changed = Effort(*parts) if isinstance(value, Effort) else parts
                yield pytest.param(name, changed, id=label)
        elif name not in UNREACHED:
            yield pytest.param(name, type(value)(value * FACTORS.get(name, 2)), id=name)


@pytest.mark.usefixtures("small")
@pytest.mark.parametrize(("constant", "value"), list(changes()))
def test_they_stop_agreeing_if_a_constant_changes(constant, value, monkeypatch):
    set_in_library(monkeypatch, constant, value)
    assert any(disagrees(name) for name in SAMPLES)
