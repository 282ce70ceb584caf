"""Rows that a merge repeated, and covariates that give the outcome away."""

import numpy as np
import pandas as pd
import pytest

import vtecore as vc
from vtecore.data import datasets

RNG = np.random.default_rng(8)
TABLE = pd.DataFrame({"x": RNG.normal(size=300), "age": RNG.integers(20, 60, 300)})
TABLE["arm"], TABLE["sex"] = RNG.integers(2, size=(2, 300))
TABLE["score"] = TABLE.x + RNG.normal(size=300)
TABLE["mark"], TABLE["passed"] = (5 * TABLE.score).round(), TABLE.score > 0


@pytest.mark.parametrize(
    ("outcome", "covariates", "extra"),
    [
        ("score", ["x"], 900),
        ("score", ["x"], 30),
        ("score", [], 300),
        ("passed", ["x"], 300),
        ("mark", ["age", "sex"], 300),
    ],
)
def test_rows_repeated_beyond_chance_are_refused(outcome, covariates, extra):
    merged = TABLE.iloc[np.arange(300 + extra) % 300]
    with pytest.raises(ValueError, match=r"identical to an earlier row.*weights="):
        vc.vte(outcome, "arm", covariates or None, data=merged)


@pytest.mark.parametrize("outcome", ["mark", "passed"])
@pytest.mark.parametrize("covariates", [None, "sex", ["age", "sex"]])
def test_chance_ties_are_kept(outcome, covariates):
    assert vc.vte(outcome, "arm", covariates, data=TABLE).diagnostics["rows"] == 300


def test_the_ties_among_men_with_no_earnings_are_kept():
    table = datasets.nsw()
    outcome, treatment = "earnings_1978", "treated"
    others = [name for name in table if name not in (outcome, treatment)]
    assert table.duplicated().any()
    assert vc.vte(outcome, treatment, others, data=table).diagnostics["rows"] == 445


def test_clusters_that_are_copies_of_one_row_count_once():
    tripled = TABLE.assign(unit=TABLE.index).iloc[np.arange(900) % 300]
    result = vc.vte("score", "arm", "x", data=tripled, clusters="unit")
    assert result.conf_int() == pytest.approx(
        vc.vte("score", "arm", "x", data=TABLE).conf_int(), rel=1e-3
    )
    assert "counts once" in result.notes[0]


@pytest.mark.parametrize(
    ("extra", "names"),
    [
        ({"part": TABLE.age, "rest": (TABLE.mark - TABLE.age)}, "'part', 'rest'"),
        ({"logged": np.log(TABLE.mark + 50)}, "'logged'"),
        ({"grade": "g" + TABLE.mark.astype(str)}, "'grade'"),
    ],
)
def test_covariates_that_reproduce_the_outcome_are_named(extra, names):
    with pytest.raises(ValueError, match=f"outcome 'mark' can be worked out .* {names},"):
        vc.vte("mark", "arm", ["x", *extra], data=TABLE.assign(**extra))
