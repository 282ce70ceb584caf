"""The report's checks pass on sound data, warn on unsound, and survive a refusal."""

import numpy as np
import pandas as pd
import pytest

import vtecore as vc
from vtecore import baselines
from vtecore.audit.report import Report, comparison, refits, subject
from vtecore.inference import Estimate

ODD = "$\\frac{ $ <b>{0}\n_年"
SECTIONS = (
    "headline",
    "checks",
    "estimate",
    "data_used",
    "support",
    "comparison",
    "stability",
    "placebo",
    "provenance",
)


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    """Few refits, and no forest, as after a plain installation."""

    def no_forest(**_):
        raise ModuleNotFoundError("This needs the package econml.")

    monkeypatch.setitem(comparison.VARIANCE_BASELINES, "Causal forest", (no_forest, ""))
    for name, count in {"SEEDS": 1, "SPLITS": 1, "PLACEBOS": 3}.items():
        monkeypatch.setattr(refits, name, count)


def trial(n=300, confounding=0.0):
    rng = np.random.default_rng(0)
    x = rng.normal(size=n)
    a = confounding * x + rng.logistic(size=n) > 0
    return pd.DataFrame({"y": x + a * (1 + x) + rng.normal(size=n), "a": a, "x": x})


def market(n=300, strength=1.0):
    w, v, u = np.random.default_rng(0).normal(size=(3, n))
    return pd.DataFrame({"y": 2 * (strength * w + v) + v + u, "z": strength * w + v, "w": w})


def audit(data, **options):
    if "z" in data:
        estimator, roles = vc.ame, {"outcome": "y", "treatment": "z", "instruments": ["w"]}
    else:
        estimator = vc.cvte if "given" in options else vc.vte
        roles = {"outcome": "y", "treatment": "a", "covariates": ["x"]}
    return Report(estimator(data=data, **roles | options), data, roles | options)


def every_section(report):
    sections = {name: getattr(report, name)() for name in SECTIONS}
    assert [s.finding for s in sections.values() if "could not" in s.finding] == []
    return sections


def test_sound_data_pass_and_each_method_has_its_own_number():
    data = trial()
    sections = every_section(audit(data))
    assert list(sections["checks"].table["verdict"]) == ["Passed"] * 3
    table = sections["comparison"].table.set_index("method")
    arguments = (data.y, data.a, data[["x"]])
    assert table["estimate"]["Default method"] == vc.vte(*arguments).estimate
    assert table["estimate"]["Published estimator"] == vc.vte(*arguments, method="paper").estimate
    assert table["estimate"]["Naive"] == pytest.approx(baselines.naive(*arguments))
    assert table["remark"]["Causal forest"] == "Not run. This needs the package econml."


def test_poor_overlap_and_a_weak_instrument_give_warnings():
    assert audit(trial(600, confounding=5)).support().passed is False
    weak = audit(market(strength=0.0))
    assert weak.support().passed is False
    assert weak.checks().passed is False
    assert "cannot pin down" in every_section(weak)["headline"].finding


def test_an_estimator_with_a_bias_or_a_short_interval_is_caught(monkeypatch):
    report, ame = audit(market()), vc.ame

    def biased(**options):
        estimate = ame(**options).estimate + 1
        return Estimate(estimate, 0.01, lambda level: (estimate - 0.02, estimate + 0.02))

    monkeypatch.setattr("vtecore.api.ame", biased)
    assert report.stability().passed is False
    assert report.placebo().passed is False


@pytest.mark.parametrize("given", ["group", "x"])
def test_names_and_labels_stay_text_in_every_section(given):
    data = trial().assign(group=np.resize([f"{ODD}a", f"{ODD}b"], 300))
    data = data.assign(a=data.a.map({False: f"{ODD}0", True: f"{ODD}1"})).add_prefix(ODD)
    roles = {"outcome": f"{ODD}y", "treatment": f"{ODD}a", "covariates": [f"{ODD}x"]}
    report = audit(data, **roles, given=ODD + given, treated=f"{ODD}1")
    for section in every_section(report).values():
        page = section._repr_html_()
        assert "<b>" not in page
        assert "$" not in page.replace("<span>$</span>", "")
        assert "{0}\n" not in repr(section)


@pytest.mark.parametrize("data", [trial(), market()], ids=["vte", "ame"])
def test_the_published_method_is_audited_too(data):
    sections = every_section(audit(data, method="paper", penalty=0.01))
    assert sections["support"].passed
    assert sections["comparison"].table["estimate"][:2].nunique() == 2


def test_a_large_weighted_table_is_checked_on_a_stated_sample_of_whole_clusters(monkeypatch):
    monkeypatch.setattr(subject, "SAMPLE_ROWS", 300)
    data = trial(600).assign(unit=np.arange(600) // 3, k=np.resize([1.0, 2.0], 600))
    data.loc[:2, "x"], data.loc[3:5, "k"] = np.nan, 0
    report = audit(data, clusters="unit", weights="k", missing="drop", propensity=0.5)
    sections = every_section(report)
    assert set(report._subject.sample["unit"].value_counts()) == {3}
    assert "594 of the table's 600 rows, in 198 clusters" in sections["data_used"].finding
    for name in ("comparison", "stability", "placebo"):
        assert "300 of the 594 rows" in sections[name].remarks[0]
    assert "weights and clusters" in sections["comparison"].remarks[1]


def test_data_too_small_to_halve_are_not_judged():
    report = audit(trial(24).assign(a=[0, 1] * 12), covariates=None)
    assert list(report.checks().table["verdict"]) == ["Passed", "Not judged", "Not judged"]
    assert "too small" in report.placebo().finding


def test_only_methods_that_absorb_categories_are_compared_on_a_panel():
    table = market(900).assign(firm=pd.Categorical(np.arange(900) // 3))
    roles = {"outcome": "y", "treatment": "z", "instruments": ["w"], "controls": ["firm"]}
    text = str(Report(vc.ame(data=table, **roles), table, roles).comparison())
    assert "2SLS" in text
    assert "Two-stage splines" not in text
