"""Each loader gives the figures by which its data set is known."""

import subprocess
import sys

import numpy as np
import pytest

from vtecore.data import datasets, downloads
from vtecore.iv.baselines import linear_coefficients
from vtecore.iv.records import InstrumentSample
from vtecore.optional import require


def cached(name):
    if not downloads.is_cached(name):
        pytest.skip(f"The data set {name} is not cached: run `make data`.")
    return getattr(datasets, name)()


def two_stage(frame, outcome, treatment, instrument, controls):
    columns = (
        frame[role].to_numpy(float) for role in (outcome, treatment, [instrument], controls, [])
    )
    return list(linear_coefficients(InstrumentSample(*columns, np.ones(len(frame)))))


def difference(frame, outcome, treatment):
    return frame.groupby(treatment)[outcome].mean().diff().iloc[-1]


def test_nsw():
    men = datasets.nsw()
    assert men.shape == (445, 10)
    assert round(difference(men, "earnings_1978", "treated"), 2) == 1794.34
    assert (men["age"] ** 2).max() == 55**2  # no overflow of a one-byte column


def test_nhefs():
    smokers = datasets.nhefs()
    assert smokers.dropna().shape == (1566, 11)
    assert round(difference(smokers, "weight_gain", "quit_smoking"), 4) == 2.5406
    assert smokers["education"].value_counts()["high school"] == 637


def test_card():
    men = datasets.card()
    assert round(two_stage(men, *men.columns[:3], men.columns[3:])[0], 4) == 0.1315


def test_ihdp_covariates():
    children = datasets.ihdp_covariates()
    assert (children.shape, children["treated"].sum()) == ((747, 26), 139)
    assert np.allclose(children.iloc[:, :6].agg(["mean", "std"]).T, [0, 1])
    assert set(children["first_born"]) == {1, 2}


def test_packaged_files_are_read_without_importing_their_packages():
    script = (
        "import sys; from vtecore.data import datasets as d; d.ihdp_covariates(); d.nsw(); "
        "print(sorted({'econml', 'causaldata', 'sklearn', 'pooch'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_a_missing_package_is_reported_with_the_extra():
    with pytest.raises(ModuleNotFoundError, match=r"absent_package.*\.\[course\]"):
        require("absent_package")


def test_class_size():
    classes = cached("class_size")
    kept = classes[classes["authors_sample"]]
    assert (len(classes), len(kept)) == (2024, 2019)
    assert classes[["reading", "math"]].max(axis=None) < 100
    slopes = two_stage(kept, "reading", "class_size", "predicted_size", ["percent_disadvantaged"])
    assert np.round(slopes[:2], 4).tolist() == [-0.1585, -0.3715]


def test_trade():
    countries = cached("trade")
    controls = ["log_workers", "log_area"]
    slopes = two_stage(countries, "log_income", "trade_share", "predicted_share", controls)
    assert (len(countries), round(slopes[0], 4)) == (150, 1.9735)


def test_engel():
    households = cached("engel")
    slopes = two_stage(households, "food", "log_expenditure", "log_wages", ["children"])
    assert (len(households), round(slopes[0], 4)) == (1655, -0.0811)


def test_twins():
    pairs = cached("twins")
    lighter, heavier = pairs["lighter_died"], pairs["heavier_died"]
    assert pairs.shape == (11_400, 32)
    assert round((heavier - lighter).var(), 3) == 0.102
    assert round(heavier.var() + lighter.var(), 3) == 0.281
    assert lighter.mean() > heavier.mean()


def test_copd():
    patients = cached("copd")
    drug, placebo = patients["flow_drug"], patients["flow_placebo"]
    assert (len(patients), patients["drug_first"].sum()) == (56, 27)
    assert (round((drug - placebo).var()), round(drug.var() + placebo.var())) == (655, 12_063)
