"""The runner's numbers are right, and the same however the work is cut up."""

import io
import random
import sys
import time
from types import SimpleNamespace

import joblib
import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from threadpoolctl import threadpool_info, threadpool_limits

from vtecore.audit import simulate
from vtecore.inference import Estimate


def portable():
    """A design and estimators that travel by value, as those in a notebook do."""

    def normal(n, seed):
        return SimpleNamespace(arguments=(np.random.default_rng(seed).normal(size=n),), truth=0)

    def threads(y):
        return max(pool["num_threads"] for pool in threadpool_info())

    def slow(y):
        time.sleep(0.002)  # long enough for another thread to seed them again
        return np.random.rand() + random.random()  # noqa: NPY002

    return {"a": normal, "b": normal}, {
        "mean": lambda y: y.mean(),
        "own generator": lambda y, *, rng: y.mean() + rng.normal(),
        "threads": threads,
        "global generators": slow,
    }


DESIGNS, ESTIMATORS = portable()
ONE = {"a": DESIGNS["a"]}


def test_the_table_holds_the_textbook_formulas():
    def counting(n, seed, *, repeat):
        return SimpleNamespace(arguments=([9.0, 11.0, 13.0, np.nan][repeat],), truth=10)

    def with_interval(y):
        return Estimate(y, 1.0, lambda level: (y - level * (y - 7), y + 1))

    run = simulate({"c": counting}, {"e": with_interval}, 1, repeats=4, level=0.25)
    # The errors are −1, 1 and 3; the intervals [8.5, 10], [10, 12] and [11.5, 14].
    expected = {"repeats": 4, "failures": 1, "truth": 10, "bias": 1, "bias_se": 2 / 3**0.5}
    expected |= {"mae": 5 / 3, "mae_se": 2 / 3, "coverage": 2 / 3, "coverage_se": 1 / 3}
    expected |= {"rmse": (11 / 3) ** 0.5, "rmse_se": (8 / 3) / (2 * (11 / 3) ** 0.5)}
    expected |= {"width": 2, "width_se": 0.5 / 3**0.5, "median_width": 2}
    assert run.table.iloc[0, 3:].to_dict() == pytest.approx(expected)


def test_estimators_share_draws_and_cannot_spoil_them():
    def vandal(y):
        y[:] = 7
        return 0

    rows = simulate(ONE, {"vandal": vandal, "mean": np.mean}, 5, repeats=3).rows
    for row in rows.query("estimator == 'mean'").itertuples():
        assert row.estimate == ONE["a"](row.n, row.seed).arguments[0].mean()


def test_a_slice_reruns_alone_and_every_draw_differs():
    whole = simulate(DESIGNS, ESTIMATORS, [5, 9], repeats=3, seed=4).rows
    name = "own generator"
    part = simulate({"b": DESIGNS["b"]}, {name: ESTIMATORS[name]}, 9, repeats=[2], seed=4).rows
    same = whole.query("design == 'b' and n == 9 and estimator == @name and repeat == 2")
    assert_frame_equal(part, same.reset_index(drop=True), check_exact=True)
    other = simulate(DESIGNS, {"mean": np.mean}, [5, 9], repeats=3, seed=5).rows
    assert len({*whole["seed"], *other["seed"]}) == 24


@pytest.mark.parametrize("workers", ["loky", "threading"])
def test_the_numbers_do_not_depend_on_the_workers(workers):
    with threadpool_limits(2):
        alone = simulate(DESIGNS, ESTIMATORS, 20, repeats=4).rows
        with joblib.parallel_config(
            workers, inner_max_num_threads=2 if workers == "loky" else None
        ):
            shared = simulate(DESIGNS, ESTIMATORS, 20, repeats=4, n_jobs=2).rows
    assert_frame_equal(alone, shared, check_exact=True)
    assert set(alone.query("estimator == 'threads'")["estimate"]) == {1}


def test_it_runs_unchanged_on_a_dask_cluster(tmp_path):
    from distributed import Client, LocalCluster, get_worker

    def slow(y):
        # Not Python's own generator, from which Dask's event loop also draws.
        time.sleep(0.002)
        return np.random.rand()  # noqa: NPY002

    repeatable = ESTIMATORS | {"global generators": slow}
    estimators = repeatable | {"worker": lambda y: get_worker().name}
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=tmp_path,
    )
    with cluster, Client(cluster), joblib.parallel_config("dask"):
        remote = simulate(DESIGNS, estimators, 20, repeats=4).rows
    assert set(remote.query("estimator == 'worker'")["estimate"]) <= {0, 1}
    remote = remote.query("estimator != 'worker'").reset_index(drop=True)
    assert_frame_equal(remote, simulate(DESIGNS, repeatable, 20, repeats=4).rows, check_exact=True)


def test_an_estimator_may_run_a_simulation_of_its_own_on_threads():
    def inner(y):
        return len(simulate(ONE, {"mean": np.mean}, 3, repeats=4, n_jobs=2).rows)

    with joblib.parallel_config("threading"):
        assert simulate(ONE, {"e": inner}, 3, repeats=2, n_jobs=2).rows["estimate"].eq(4).all()


def test_global_random_state_is_left_as_it_was():
    def state():
        return random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002

    before = state()
    simulate(ONE, {"global": lambda y: np.random.rand() + random.random()}, 3, repeats=2)  # noqa: NPY002
    assert state() == before


def test_a_mapping_adds_columns_an_interval_or_another_target():
    def estimator(y, *, draw):
        return {"estimate": 1, "low": 0, "high": np.inf, "truth": draw.truth + 3, "rows": len(y)}

    run = simulate(ONE, {"rich": estimator, "bare": np.mean}, 5, repeats=2)
    assert run.rows["rows"].tolist()[:2] == [5, 5]
    assert run.table.loc[0, ["bias", "coverage", "width"]].tolist() == [-2, 1, np.inf]
    assert np.isnan(run.table.loc[1, "coverage"])


def test_a_level_is_never_mistaken_for_alpha():
    result = SimpleNamespace(estimate=0, conf_int=lambda alpha=0.05: (alpha - 1, 1 - alpha))
    assert simulate(ONE, {"e": lambda y: result}, 5, repeats=1).rows["high"].item() == 0.95
    assert (
        "level" in simulate(ONE, {"e": lambda y: result}, 5, repeats=1, level=0.9).rows.failure[0]
    )


@pytest.mark.parametrize(
    ("estimator", "reason"),
    [
        (lambda y: 1 / 0, "ZeroDivisionError"),
        (lambda y: sys.exit(3), "SystemExit"),
        (lambda: 1, "positional argument"),
        (lambda y: np.inf, "the estimate is inf"),
        (lambda y: None, "NoneType, not a single number"),
        (lambda y: "3.0", "str, not a single number"),
        (lambda y: y, "ndarray, not a single number"),
        (lambda y: {"value": 1}, "needs 'estimate'"),
        (lambda y: {"estimate": 1, "n": 2}, "none of"),
    ],
)
def test_a_bad_answer_is_a_failure_with_its_reason(estimator, reason):
    run = simulate(ONE, {"bad": estimator}, 5, repeats=2)
    assert run.table["failures"].item() == 2
    assert reason in run.rows["failure"][0]


@pytest.mark.parametrize(
    "bad",
    [
        {"designs": [DESIGNS["a"]]},
        {"designs": {"a": lambda n, seed: (1, 2)}},
        {"estimators": {}},
        {"sizes": [0]},
        {"sizes": 2.5},
        {"repeats": 0},
        {"seed": None},
        {"level": 95},
    ],
)
def test_bad_settings_are_refused_by_name(bad):
    with pytest.raises(ValueError, match=next(iter(bad)).rstrip("s")):
        simulate(**{"designs": ONE, "estimators": ESTIMATORS, "sizes": 5} | bad)


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(monkeypatch, terminal):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    simulate(ONE, {"mean": np.mean}, 5, repeats=7)
    assert ("0/7" in screen.getvalue()) == terminal
