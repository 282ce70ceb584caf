"""A code for missing is never averaged in, and an honest number is never taken for one."""

import numpy as np
import pandas as pd
import pytest

import vtecore as vc
from tests.tables import market, trial
from vtecore.data import datasets
from vtecore.inputs.missing import MissingRule, far_off_codes
from vtecore.inputs.refusal import Option, Refusal
from vtecore.inputs.table import Table

TRIAL = trial()
AGES = np.resize(np.arange(18.0, 71), 400)


def coded(table, column, code, rows=5):
    return table.assign(**{column: table[column].mask(table.index < rows, code)})


@pytest.mark.parametrize(
    ("honest", "codes"),
    [
        (AGES, [-99]),
        (AGES, [-1, -1]),
        (AGES, [99, 99, 99]),
        (AGES, [-9, -9, -8, 998, 999]),
        (AGES / 7, [float(np.float32(99.9))]),
        (AGES * 5000 - 90_000, [-99]),
        (AGES**3, [999_999]),
        (AGES % 5 + 1, [9, 9, 9]),
        (AGES % 2 + 1, [7, 9, 9]),
        (AGES % 2, [77, 88]),
    ],
)
def test_codes_that_stand_apart_are_found(honest, codes):
    assert far_off_codes(np.append(honest, codes)) == sorted(set(codes))


@pytest.mark.parametrize(
    "values",
    [
        [98, 99, 100],
        range(100),
        [-1, 1],
        [-1, 0, 1],
        range(-9, 10),
        [0, 99],
        [0, 1, 2, 7],
        [19, 29, 49, 99],
        [68, 70, 73, 77, 80, 88],
        range(1990, 2000),
        range(1, 1000),
    ],
)
def test_scales_prices_years_and_identifiers_are_numbers(values):
    assert far_off_codes(np.resize(np.array(values, dtype=float), 2000)) == []


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.poisson(rng.choice([0.05, 1, 3, 80]), n),
        lambda rng, n: rng.negative_binomial(0.2, 1 / rng.choice([2, 30, 300]), n),
        lambda rng, n: rng.zipf(rng.choice([1.5, 2, 3]), n),
        lambda rng, n: rng.standard_cauchy(n).round(),
        lambda rng, n: (rng.lognormal(rng.uniform(1, 10), 1.5, n) * (rng.random(n) < 0.3)).round(),
        lambda rng, n: (100 * rng.beta(*rng.uniform(0.3, 8, 2), n)).round(),
    ],
    ids=["counts", "spread counts", "Zipf", "Cauchy", "earnings", "percentages"],
)
def test_false_alarms_are_rare_however_heavy_the_tail(draw):
    rng = np.random.default_rng(0)
    assert sum(bool(far_off_codes(draw(rng, 200).astype(float))) for _ in range(1000)) <= 3


@pytest.mark.parametrize("name", ["nsw", "nhefs", "card", "ihdp_covariates"])
def test_no_column_of_a_real_data_set_is_suspected(name):
    numbers = getattr(datasets, name)().select_dtypes("number")
    assert [c for c in numbers if far_off_codes(numbers[c].dropna().to_numpy(dtype=float))] == []


@pytest.mark.parametrize(
    ("table", "fit"),
    [
        (TRIAL, lambda **options: vc.vte("y", "a", "age", **options).estimate),
        (TRIAL, lambda **options: vc.cvte("y", "a", given="town", **options).estimate[0]),
        (TRIAL, lambda **options: vc.baselines.naive("y", "a", **options)),
        (market(), lambda **options: vc.ame("y", "z", "w", **options).estimate),
    ],
)
def test_a_code_is_refused_until_it_is_called_missing_or_an_amount(table, fit):
    data = coded(table, "y", -99)
    with pytest.raises(Refusal, match="'y' has -99 in 5 rows") as caught:
        fit(data=data, missing="drop")
    assert caught.value.column == "y"
    assert caught.value.options == (Option("na", -99), Option("not_na", -99))
    assert fit(data=data, na=-99, missing="drop") == fit(data=table[5:])
    assert np.isfinite(fit(data=data, not_na=["-99"]))


def test_one_refusal_names_the_codes_of_every_column():
    with pytest.raises(Refusal, match=r"'y' has -99 .* 'age' has 999 .* na=\[-99, 999\]"):
        vc.vte("y", "a", "age", data=coded(coded(TRIAL, "y", -99), "age", 999))


@pytest.mark.parametrize(
    ("values", "na"),
    [
        (np.float32([1, 2, -99.9]), -99.9),
        (np.float32([1, 2, -99.9]).astype(float), "-99.9"),
        (np.float32([1, 2, 999_999_999]), 999_999_999),
        ([1, 2, -99], np.array([-98.0, -99.0])),
        (["1", "2", "refused"], "refused"),
        (["a", "b", " ?"], ["?"]),
        (pd.Categorical([1, 2, 9]), 9),
        (pd.to_datetime(["2024-01-01", "2024-01-02", "1900-01-01"]), "1900-01-01"),
        ([2**60, 2**60 + 1, -1], -1),
    ],
)
@pytest.mark.parametrize("labelled", [(), ("covariates",)])
def test_na_finds_its_value_in_a_column_of_any_kind(values, na, labelled):
    roles = {"outcome": [3, 4, 5], "treatment": [0, 1, 0], "covariates": values}
    table = Table(roles | {"weights": None}, None, MissingRule("drop", na), labelled)
    assert table.numbers("outcome").tolist() == [3, 4]
    assert len(set(table.columns["covariates"][0].values)) == 2


def test_a_dictionary_is_not_taken_for_its_keys():
    with pytest.raises(Refusal, match="na= is a dictionary"):
        vc.vte("y", "a", data=TRIAL, na={"y": -99})
