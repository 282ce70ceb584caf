"""What `vte` and `cvte` do with awkward input: the right value, or a refusal with its cause."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import Ridge

import vtecore as vc
from tests.tables import trial

TRIAL = trial()
COVARIATES = ["age", "score", "town"]
N = len(TRIAL)


def fit(table=TRIAL, covariates=COVARIATES, **options):
    return vc.vte("y", "a", covariates, data=table, **options)


@pytest.fixture(scope="module")
def clean():
    return fit()


def test_the_estimate_is_near_the_truth(clean):
    assert abs(clean.estimate - 3) < 3 * clean.std_error < 1.5


def test_pandas_polars_and_pieces_agree(clean):
    assert fit(pl.from_pandas(TRIAL)).estimate == clean.estimate
    assert vc.vte(TRIAL.y.to_numpy(), list(TRIAL.a), TRIAL[COVARIATES]).estimate == clean.estimate


def test_other_units_and_origins_give_the_same_answer_in_those_units(clean):
    moved = fit(TRIAL.assign(y=1e6 + 100 * TRIAL.y, age=TRIAL.age * 1e-9, score=TRIAL.score + 1e6))
    assert moved.estimate == pytest.approx(1e4 * clean.estimate, rel=1e-4)
    assert moved.bounds_conf_int() == pytest.approx(1e4 * np.array(clean.bounds_conf_int()), 1e-4)
    assert moved.ate == pytest.approx(100 * clean.ate, rel=1e-4)


@pytest.mark.parametrize(
    ("control", "label", "treated"),
    [("placebo", "drug", "drug"), (2, 1, 1), (1, 2, "2"), (False, True, None), ("0", "1", None)],
)
def test_named_arms_give_the_same_answer_and_keep_their_names(clean, control, label, treated):
    result = fit(TRIAL.assign(a=np.where(TRIAL.a, label, control)), treated=treated)
    assert (result.estimate, result.ate) == (clean.estimate, clean.ate)
    assert f"{label} against {control}" in result.summary()


def test_dates_count_as_numbers(clean):
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(TRIAL.age * 1000, unit="D")
    assert fit(TRIAL.assign(age=dates)).estimate == pytest.approx(clean.estimate, rel=1e-4)


def test_incomplete_rows_are_dropped_and_counted():
    gappy = TRIAL.assign(
        y=TRIAL.y.mask(TRIAL.index < 2), age=TRIAL.age.mask(TRIAL.index == 2, np.inf)
    )
    with pytest.raises(ValueError, match=r"3 of 300 rows: 'y' has 2, 'age' has 1.*missing="):
        fit(gappy)
    result = fit(gappy, missing="drop")
    assert result.estimate == fit(TRIAL[3:]).estimate
    assert result.diagnostics["rows_dropped"] == 3
    assert "Dropped 3 of 300 rows" in result.summary()


def test_constant_and_redundant_columns_are_dropped_and_noted(clean):
    padded = TRIAL.assign(one=0.1, months=12 * TRIAL.age, total=TRIAL.age + TRIAL.score)
    result = fit(padded, [*COVARIATES, "one", "months", "total"])
    assert result.estimate == pytest.approx(clean.estimate)
    assert "'one', 'months', 'total'" in result.notes[0]


def test_a_covariate_that_is_mostly_zeros_does_no_harm(clean):
    rare = np.where(np.arange(N) % 10 == 0, np.random.default_rng(1).exponential(1e4, N), 0)
    result = fit(TRIAL.assign(rare=rare), [*COVARIATES, "rare"])
    assert abs(result.estimate - clean.estimate) < clean.std_error / 2


def test_tripled_rows_in_clusters_keep_the_standard_error(clean):
    tripled = pd.concat([TRIAL.assign(unit=TRIAL.index)] * 3, ignore_index=True)
    result = fit(tripled, clusters="unit")
    assert result.std_error == pytest.approx(clean.std_error, rel=0.15)
    assert abs(result.estimate - clean.estimate) < clean.std_error / 2


def test_weights_move_the_estimate_to_the_weighted_population():
    table = trial(2000)
    weights = np.where(abs(table.age) < 0.5, 1, 1e-3)
    result = fit(table, weights=weights)
    truth = 2 + np.cov(table.age, aweights=weights)
    assert abs(result.estimate - truth) < 3 * result.std_error < 0.5


def test_rows_of_weight_zero_are_as_if_absent():
    result = fit(weights=np.where(TRIAL.index < 20, 0, 7))
    assert result.estimate == pytest.approx(fit(TRIAL[20:]).estimate)


def test_a_call_repeats_itself_and_touches_nothing(clean):
    table, state = TRIAL.copy(), pickle.dumps(np.random.get_state())  # noqa: NPY002
    assert fit(table).to_dict() == clean.to_dict()
    assert pickle.dumps(np.random.get_state()) == state  # noqa: NPY002
    pd.testing.assert_frame_equal(table, TRIAL)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"a": np.where(TRIAL.a, "drug", "placebo")}, {}, "'drug', 'placebo'.*treated="),
        ({"a": TRIAL.a + 1}, {}, "'1', '2'.*treated="),
        ({}, {"treated": "drug"}, "treated= is 'drug'"),
        ({"a": 1}, {}, r"'1' \(300 rows\).*empty"),
        ({"a": np.arange(N) < 3}, {}, "297 rows and 'True' has 3 rows"),
        ({"a": np.arange(N) % 3}, {}, r"has 3: '0' \(100 rows\)"),
        ({"y": 5}, {}, "outcome 'y' is constant: it is 5 in all 300 rows"),
        ({"y": TRIAL.town}, {}, "outcome column 'y' holds text"),
        ({"y": TRIAL.y * 1e200}, {}, "'y' runs from.*other units"),
        ({"y": np.nan}, {"missing": "drop"}, "No complete row"),
        ({"town": [f"id{i}" for i in range(N)]}, {}, "'town' looks like an identifier"),
        ({"a": TRIAL.score > 0}, {}, "no overlap"),
        ({"a": TRIAL.town == "Bath"}, {}, "no overlap"),
        ({"age": 5 - TRIAL.a}, {}, "'age'.*no overlap"),
        ({"age": TRIAL.y * 100}, {}, "two roles: 'age'"),
        ({"y": TRIAL.a}, {}, "two roles"),
        ({}, {"weights": "age"}, "none is negative"),
        ({}, {"weights": np.where(np.arange(N) < 4, 1e6, 1)}, "effective row"),
        ({}, {"clusters": "town"}, "3 clusters"),
        ({}, {"propensity": 1.0}, "strictly between 0 and 1"),
        ({}, {"method": "best"}, "Choose one of 'debiased', 'paper'"),
        ({}, {"missing": "fill"}, "Choose one of 'raise', 'drop'"),
        ({}, {"seed": -1}, "seed is -1"),
        ({}, {"bandwidth": 1.0}, 'takes no bandwidth=.*method="paper"'),
        ({}, {"method": "paper", "clusters": "town"}, "takes no clusters="),
        ({}, {"method": "paper", "penalty": 0}, "penalty is 0"),
        ({}, {"learner": Ridge}, "Give a regressor"),
    ],
)
def test_input_that_cannot_give_a_right_answer_is_refused(changes, options, message):
    with pytest.raises(ValueError, match=message):
        fit(TRIAL.assign(**changes), **options)


def test_jobs_past_the_size_limits_are_refused():
    table = trial(50_000)
    with pytest.raises(ValueError, match=r"50,000.*debiased"):
        fit(table, method="paper")
    with pytest.raises(ValueError, match=r"limit is 2,000 columns.*categories of 'town'"):
        fit(table[:8_000].assign(town=pd.Categorical(table.index[:8_000] % 3000)), method="paper")


def conditional(given, table=TRIAL, covariates=COVARIATES, **options):
    return vc.cvte("y", "a", covariates, given=given, data=table, **options)


def test_groups_are_reported_under_their_labels():
    every, york = conditional("town"), conditional("town", at="york")
    assert list(every.at) == ["Bath", "Leeds", "York"]
    assert york.estimate == pytest.approx(every.estimate[2:])
    assert list(every.to_frame().index) == ["Bath", "Leeds", "York"]


def test_given_outside_the_covariates_joins_them():
    outside = conditional("town", covariates=["age", "score"])
    assert outside.estimate == pytest.approx(conditional("town").estimate)


def test_given_the_treatment_reports_each_arm():
    named = TRIAL.assign(a=np.where(TRIAL.a, "drug", "placebo"))
    result = conditional("a", named, treated="drug")
    assert list(result.at) == ["placebo", "drug"]
    assert result.estimate == pytest.approx(conditional("a").estimate)


def test_given_a_date_takes_and_gives_dates():
    dated = TRIAL.assign(age=pd.Timestamp("2020-01-01") + pd.to_timedelta(TRIAL.age * 99, unit="D"))
    result = conditional("age", dated, at=["2020-01-01"])
    assert result.at[0] == np.datetime64("2020-01-01")
    assert result.estimate == pytest.approx(conditional("age", at=0).estimate, rel=1e-3)


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ("y", {}, "two roles"),
        (None, {}, "given is None"),
        (np.ones(N), {}, "is constant"),
        (["age", "score"], {}, "given has 2 columns"),
        ("age", {"at": [0, 50]}, "at= has '50', but 'age' runs from"),
        ("age", {"at": ["old"]}, "at= has 'old'"),
        ("age", {"at": []}, "1 to 1,000 values"),
        ("town", {"at": ["Hull"]}, "'Bath', 'Leeds', 'York'"),
        (np.arange(N) < 4, {}, "each needs 5"),
        ([f"id{i}" for i in range(N)], {}, "300 categories"),
    ],
)
def test_a_given_that_cannot_be_conditioned_on_is_refused(given, options, message):
    with pytest.raises(ValueError, match=message):
        conditional(given, **options)
