"""A user's learner is treated by scikit-learn's conventions, and audited by the built-in model."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LassoCV, LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import vtecore as vc

RNG = np.random.default_rng(3)
TABLE = pd.DataFrame(
    {
        "age": RNG.normal(size=500),
        "town": RNG.choice(["Ayr", "Bray", "Cork"], 500),
        "arm": np.arange(500) // 5 % 2,
        "home": np.arange(500) // 5,
        "weight": RNG.uniform(1, 3, 500),
    }
)
TABLE["score"] = TABLE.age * (1 + TABLE.arm) + 2 * (TABLE.town == "Ayr") + RNG.normal(size=500)
CALLS = []


class Watched(Ridge):
    def fit(self, x, y, sample_weight=None):
        CALLS.append((x, y, sample_weight))
        return super().fit(x, y, sample_weight)


def fit(learner, outcome="score", **options):
    CALLS.clear()
    return vc.vte(outcome, "arm", ["age", "town"], data=TABLE, learner=learner, **options)


def test_it_sees_named_columns_of_one_arm_in_no_special_order():
    fit(Watched())
    assert len(CALLS) == 10
    for x, y, weights in CALLS:
        assert (x.columns[0], x.shape[1], weights) == ("age", 3, None)
        assert TABLE.arm[x.index].nunique() == 1
        assert np.array_equal(y, TABLE.score[x.index])
        assert max(abs(np.corrcoef(np.arange(len(y)), v)[0, 1]) for v in (y, abs(y), x.index)) < 0.3


def test_a_pipeline_may_name_numbers_and_categories():
    columns = make_column_transformer((StandardScaler(), ["age"]), (OneHotEncoder(), ["town"]))
    assert fit(make_pipeline(columns, Ridge())).estimate == pytest.approx(3, abs=0.5)


def test_a_learner_fitted_before_starts_afresh():
    fresh = GradientBoostingRegressor(n_estimators=10, warm_start=True)
    used = sklearn.clone(fresh).fit(TABLE[["age"]], TABLE.score)
    assert fit(used).estimate == fit(fresh).estimate


@pytest.mark.parametrize(
    "learner",
    [
        make_pipeline(StandardScaler(), ExtraTreesRegressor(3, min_samples_leaf=20)),
        LassoCV(alphas=5, cv=KFold(2, shuffle=True)),
    ],
    ids=["forest", "splitter"],
)
def test_every_random_state_is_seeded_on_a_copy(learner):
    before, given = np.random.get_state()[1].copy(), repr(learner)  # noqa: NPY002
    assert fit(learner).estimate == fit(learner).estimate != fit(None).estimate
    assert repr(learner) == given
    assert np.array_equal(before, np.random.get_state()[1])  # noqa: NPY002


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        lambda model: make_pipeline(StandardScaler().set_output(transform="pandas"), model),
        lambda model: GridSearchCV(model, {"alpha": [1]}, cv=GroupKFold(2)),
        lambda model: GridSearchCV(make_pipeline(model), {"watched__alpha": [1]}, cv=GroupKFold(2)),
    ],
    ids=["alone", "pipeline", "search by groups", "search of a pipeline"],
)
def test_weights_and_groups_reach_the_estimator(wrap):
    fit(wrap(Watched()), weights="weight", clusters="home")
    assert CALLS
    for x, _, weights in CALLS:
        assert weights == pytest.approx(TABLE.weight[x.index] / TABLE.weight.mean())
        assert set(TABLE.home[x.index].value_counts()) == {5}


def test_weights_follow_metadata_routing_where_it_is_on():
    with sklearn.config_context(enable_metadata_routing=True):
        fit(make_pipeline(Watched().set_fit_request(sample_weight=True)), weights="weight")
    assert all(weights is not None for *_, weights in CALLS)


def test_a_classifier_gives_probabilities():
    rng = np.random.default_rng(4)
    x, arm = rng.normal(size=(3_000, 2)), np.arange(3_000) % 2
    chance = expit(x[:, 0])
    result = vc.vte(5 + 2 * (rng.random(3_000) < chance), arm, x, learner=LogisticRegression())
    assert result.estimate == pytest.approx(8 * np.mean(chance * (1 - chance)), rel=0.05)


@pytest.mark.parametrize("learner", [DummyRegressor(), LinearRegression(), KNeighborsRegressor(1)])
def test_what_a_poor_learner_misses_is_not_taken_for_noise(learner):
    rng = np.random.default_rng(5)
    x, arm = rng.normal(size=(600, 3)), np.arange(600) % 2
    result = vc.vte(2 * np.sin(2 * x[:, 0]) + rng.normal(size=600), arm, x, learner=learner)
    low, high = result.conf_int(0.99)
    assert 1.3 < low < 2 < high < 2.8


def test_a_learner_that_knows_better_is_followed():
    class Knowing:
        def fit(self, x, y):
            pass

        def predict(self, x):
            return np.sin(500 * x[:, 0])

    rng = np.random.default_rng(6)
    x, arm = rng.normal(size=(600, 2)), np.arange(600) % 2
    outcome = 2 * Knowing().predict(x) + rng.normal(size=600)
    assert vc.vte(outcome, arm, x, learner=Knowing()).estimate == pytest.approx(2, abs=0.3)


class Broken(LinearRegression):
    def predict(self, x):
        return np.full(len(x), np.nan)


@pytest.mark.parametrize(
    ("learner", "options", "message"),
    [
        (
            KNeighborsRegressor(),
            {"weights": "weight"},
            "KNeighborsRegressor takes no sample_weight",
        ),
        (Broken(), {}, "predictions that are not finite"),
        (LogisticRegression(), {}, "is a classifier"),
        (SVC(), {"outcome": TABLE.score > 0}, "predict_proba"),
        (FrozenEstimator(Ridge().fit([[0], [1]], [0, 1])), {}, "frozen"),
        (Ridge, {}, "such as Ridge"),
    ],
)
def test_a_learner_that_cannot_serve_is_refused(learner, options, message):
    with pytest.raises(ValueError, match=message):
        fit(learner, **options)
