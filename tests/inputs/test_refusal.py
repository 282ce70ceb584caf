"""A refusal is data that travels, and shows little besides its sentence."""

import io
import pickle
import sys
import traceback

import pytest

import vtecore as vc
from tests.tables import market, trial
from vtecore.inputs.refusal import Option, Refusal

TRIAL = trial()


def test_it_holds_its_column_and_remedy_even_after_pickling():
    with pytest.raises(Refusal) as caught:
        vc.vte("y", "a", data=TRIAL.assign(y=TRIAL.y.shift()))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.column, copy.options) == ("y", (Option("missing", "drop"),))
    assert str(copy) == str(caught.value) == f"{copy.found} {copy.remedy}"


@pytest.mark.parametrize(
    "call",
    [
        lambda: vc.vte("y", "a", "agee", data=TRIAL),
        lambda: vc.cvte("y", "a", given="town", at="Hull", data=TRIAL),
        lambda: vc.ame("y", "z", "z", data=market()),
        lambda: vc.baselines.naive("town", "a", data=TRIAL),
        lambda: vc.data.files.read_table(__file__, delimiter="::"),
    ],
)
def test_its_traceback_has_one_frame_of_ours(call):
    with pytest.raises(Refusal) as caught:
        call()
    assert len(traceback.extract_tb(caught.tb)) == 3  # this test, the lambda, and ours
    assert "".join(traceback.format_exception(caught.value)).count("Traceback") == 1


def test_the_published_methods_limits_are_put_into_words(monkeypatch):
    monkeypatch.setattr("vtecore.iv.paper.MAX_OPERATIONS", 100)
    with pytest.raises(Refusal, match=r"operations.*lower n_boot="):
        vc.ame("y", "z", "w", data=market(60), method="paper")


def test_diagnostics_are_frozen_and_can_be_pickled():
    diagnostics = vc.vte("y", "a", data=TRIAL).diagnostics
    assert isinstance(diagnostics, frozendict)
    assert pickle.loads(pickle.dumps(diagnostics))["rows"] == 300


@pytest.mark.parametrize(
    ("encoding", "shown"), [("ascii", "rho"), ("cp1252", "rho"), ("utf-8", "ρ")]
)
def test_a_summary_prints_on_any_console(monkeypatch, encoding, shown):
    result = vc.vte("体重", "a", data=TRIAL.rename(columns={"y": "体重"}))
    console = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    monkeypatch.setattr(sys, "stdout", console)
    print(result)
    assert f"{shown} = 0" in console.buffer.getvalue().decode(encoding)
