"""What `ame` does with awkward input: the right value, or a refusal with its cause."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import vtecore as vc
from tests.tables import market

MARKET = market()
N = len(MARKET)


def fit(table=MARKET, controls="x", instruments="w", **options):
    return vc.ame("y", "z", instruments, controls, data=table, **options)


@pytest.fixture(scope="module")
def clean():
    return fit()


def test_the_estimate_and_the_coefficient_are_near_the_truth(clean):
    assert abs(clean.estimate - 1) < 3 * clean.std_error < 0.3
    assert clean.coefficients["x"] == pytest.approx(2, abs=0.15)


def test_pandas_polars_and_pieces_agree(clean):
    assert fit(pl.from_pandas(MARKET)).estimate == clean.estimate
    assert vc.ame(*MARKET.to_numpy().T).estimate == clean.estimate


def test_other_units_and_origins_give_the_same_answer_in_those_units(clean):
    m = MARKET
    moved = fit(m.assign(y=1e6 + 10 * m.y, z=m.z / 100 + 5, w=m.w * 1e9, x=m.x + 1e6))
    assert moved.estimate == pytest.approx(1000 * clean.estimate, rel=1e-5)
    assert moved.conf_int() == pytest.approx(1000 * np.array(clean.conf_int()), rel=1e-4)


def test_categorical_controls_get_a_coefficient_for_each_level_but_the_commonest():
    region = np.array(["north", "north", "south", "west"])[np.arange(N) % 4]
    result = fit(MARKET.assign(y=MARKET.y + 5 * (region == "west"), region=region), ["x", "region"])
    assert list(result.coefficients) == ["x", "region=south", "region=west"]
    assert result.coefficients["region=west"] == pytest.approx(5, abs=0.3)


def test_redundant_columns_are_dropped_and_noted(clean):
    padded = MARKET.assign(one=1, twice=2 * MARKET.x, again=MARKET.w - MARKET.x)
    result = fit(padded, ["x", "one", "twice"], ["w", "again"])
    assert result.estimate == pytest.approx(clean.estimate)
    assert "'one', 'twice'" in result.notes[0]
    assert "'again'" in result.notes[1]


def test_the_published_method_keeps_a_constant_control_as_its_intercept():
    result = fit(MARKET.assign(one=1), ["x", "one"], method="paper", n_boot=9)
    assert list(result.coefficients) == ["x", "one"]


def test_incomplete_rows_are_dropped_on_request():
    gappy = MARKET.assign(w=MARKET.w.mask(MARKET.index < 4))
    assert fit(gappy, missing="drop").estimate == fit(MARKET[4:]).estimate


def test_tripled_rows_in_clusters_keep_the_standard_error(clean):
    tripled = pd.concat([MARKET.assign(unit=MARKET.index)] * 3, ignore_index=True)
    result = fit(tripled, clusters="unit")
    assert result.std_error == pytest.approx(clean.std_error, rel=0.15)
    assert abs(result.estimate - clean.estimate) < clean.std_error / 2


def test_weights_move_the_estimate_to_the_weighted_population():
    table = market(4000)
    weights = np.exp(0.8 * table.w)
    truth = np.average(1 + table.z / 2, weights=weights)
    result = fit(table, weights=weights)
    assert abs(result.estimate - truth) < 3 * result.std_error < truth - 1


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"w": MARKET.w > 0}, {}, "'w' has only 2 values.*2SLS"),
        ({"w": np.where(MARKET.w > 0, "near", "far")}, {}, "'w' has only 2 values.*2SLS"),
        ({"z": MARKET.z > 0}, {}, "'z' has only 2 values.*2SLS"),
        ({"w": 3}, {}, "instrument 'w' is constant in all 300 rows"),
        ({"z": 3}, {}, "treatment 'z' is constant"),
        ({"y": 3}, {}, "outcome 'y' is constant"),
        ({"w": (2 * MARKET.z + 1).round(4)}, {}, "two roles: 'w'"),
        ({"w": np.exp(MARKET.z)}, {}, "two roles: 'w'"),
        ({"w": MARKET.z - MARKET.x}, {}, "exact linear combination"),
        ({}, {"instruments": "z"}, "two roles: 'z'"),
        ({}, {"instruments": "y"}, "two roles: 'y'"),
        ({}, {"controls": ["x", "w"]}, "two roles: 'w'"),
        ({}, {"controls": "z"}, "two roles: 'z'"),
        ({}, {"endogenous": "x"}, "two roles: 'x'"),
        ({}, {"controls": None, "endogenous": "x"}, "1 usable instrument for 2 endogenous"),
        ({}, {"instruments": None}, "0 usable instruments"),
        ({}, {"clusters": np.arange(N) % 3}, "3 clusters"),
        ({}, {"n_boot": 0}, "n_boot is 0"),
        ({}, {"penalty": 0.1}, "takes no penalty="),
        ({}, {"method": "paper", "kernel": "box"}, "'gaussian', 'sobolev'"),
    ],
)
def test_input_that_cannot_give_a_right_answer_is_refused(changes, options, message):
    with pytest.raises(ValueError, match=message):
        fit(MARKET.assign(**changes), **options)


def test_too_few_rows_are_refused():
    with pytest.raises(ValueError, match="have 9 rows and at least 17"):
        fit(MARKET[:9])


def test_the_published_method_refuses_a_job_past_its_limit():
    with pytest.raises(ValueError, match=r"at most 50,000 rows.*the default"):
        fit(market(1_000_000), method="paper")
