"""Generated tables: ordinary ones get a finite result, and any other that or a refusal."""

import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vtecore as vc
from vtecore.inputs.refusal import Refusal

NUMERIC = {
    "normal": lambda rng, n: rng.normal(size=n),
    "heavy": lambda rng, n: rng.standard_cauchy(size=n),
    "huge": lambda rng, n: 1e40 * rng.lognormal(size=n),
    "tiny": lambda rng, n: 1e-40 * rng.normal(size=n),
    "offset": lambda rng, n: 1e12 + rng.integers(0, 50, n),
    "counts": lambda rng, n: rng.poisson(1, n),
    "mostly zero": lambda rng, n: rng.exponential(size=n) * (rng.random(n) < 0.1),
    "one spike": lambda rng, n: (np.arange(n) == 1) * 1e6,
    "binary": lambda rng, n: rng.random(n) < 0.4,
    "as text": lambda rng, n: rng.normal(size=n).round(2).astype(str),
    "gappy": lambda rng, n: rng.choice([np.nan, np.inf, *range(30)], n),
    "nullable": lambda rng, n: pd.array(rng.choice([None, *range(20)], n), dtype="Int64"),
}
OTHER = {
    "constant": lambda rng, n: np.full(n, 0.1),
    "labels": lambda rng, n: rng.choice(["a", "b ", "$c$", "NA"], n),
    "categories": lambda rng, n: pd.Categorical(rng.integers(0, 12, n)),
    "mixed": lambda rng, n: rng.choice(np.array([1, "x", 2.5, None, True], dtype=object), n),
    "dates": lambda rng, n: np.datetime64("2020-01-01") + rng.integers(0, 999, n),
    "identifier": lambda rng, n: [f"id{i}" for i in range(n)],
}
KINDS = NUMERIC | OTHER
CONTINUOUS = ["normal", "heavy", "huge", "tiny", "offset", "as text", "gappy", "nullable"]
# What each role must be able to take, given enough rows in each arm.
ORDINARY = {
    "y": [kind for kind in NUMERIC if kind != "one spike"],
    "z": CONTINUOUS,
    "v": [*CONTINUOUS, "dates", "labels"],
    "x": [kind for kind in KINDS if kind not in ("mixed", "identifier")],
    "rows": [200, 150],
    "treated": [0.5],
}
ANY = {
    "y": list(NUMERIC),
    "z": list(NUMERIC),
    "v": list(KINDS),
    "x": list(KINDS),
    "rows": [120, 60, 30, 200, 3],
    "treated": [0.5, 0.15],
}
ESTIMANDS = pytest.mark.parametrize("estimand", ["vte", "cvte", "ame"])


@st.composite
def tables(draw, choices):
    pick = {name: st.sampled_from(values) for name, values in choices.items()}
    n = draw(pick["rows"])
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    kinds = {role: draw(pick[role]) for role in "yzv"}
    others = {f"x{i}": kind for i, kind in enumerate(draw(st.lists(pick["x"], max_size=3)))}
    table = pd.DataFrame({name: KINDS[kind](rng, n) for name, kind in (kinds | others).items()})
    table["a"] = rng.random(n) < draw(pick["treated"])
    options = draw(
        st.sampled_from(
            [
                {},
                {"method": "paper"},
                {"weights": rng.lognormal(size=n)},
                {"clusters": rng.integers(0, 15, n)},
            ]
        )
    )
    return list(others), {"data": table, "missing": "drop", **options}


def check_result(estimand, others, options):
    with warnings.catch_warnings(action="error"):
        if estimand == "vte":
            result = vc.vte("y", "a", others, **options)
        elif estimand == "cvte":
            result = vc.cvte("y", "a", others, given="v", **options)
        else:
            result = vc.ame("y", "z", "v", others, n_boot=49, **options)
        assert np.isfinite(result.estimate).all()
        assert result.summary()
        if result.method != "paper":
            low, high = result.conf_int()
            assert np.all((low <= result.estimate) & (result.estimate <= high))
            assert estimand == "ame" or np.all(low >= 0)


@ESTIMANDS
@settings(max_examples=30)
@given(tables(ORDINARY))
def test_an_ordinary_table_is_accepted(estimand, case):
    check_result(estimand, *case)


@ESTIMANDS
@settings(max_examples=40)
@given(tables(ANY))
def test_any_table_gives_a_finite_result_or_a_refusal(estimand, case):
    with suppress(Refusal):
        check_result(estimand, *case)


@ESTIMANDS
@settings(max_examples=10)
@given(tables(ORDINARY | {"rows": [3]}) | tables(ORDINARY | {"y": ["constant", "labels", "dates"]}))
def test_too_few_rows_or_an_outcome_that_is_no_amount_is_refused(estimand, case):
    with pytest.raises(Refusal):
        check_result(estimand, *case)
