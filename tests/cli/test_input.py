"""What input gets: the right value, or one message with the cause and a flag as the remedy."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from openpyxl import Workbook

import vtecore as vc

VTE = "vte data.csv --outcome y --treatment a --json --covariates x"
AME = "ame data.csv --outcome y --treatment z --instruments w --json --controls x"


@pytest.fixture
def vte(trial):
    return vc.vte("y", "a", ["x"], data=trial)


@pytest.fixture
def ame(market):
    return vc.ame("y", "z", ["w"], ["x"], data=market)


def test_a_clean_file_gives_the_librarys_answer_which_is_near_the_truth(
    run, trial, market, vte, ame
):
    for command, table, result, truth in ((VTE, trial, vte, 3), (AME, market, ame, 2)):
        found = run(command, table).json
        assert found["estimate"] == result.estimate
        assert found["conf_int"] == list(result.conf_int())
        assert abs(found["estimate"] - truth) < 3 * found["std_error"] < 0.5 * truth


def test_a_shift_or_other_units_give_the_same_answer_in_those_units(run, trial, market, vte, ame):
    moved = trial.assign(y=1e6 + 10 * trial.y, x=5 - trial.x / 1000)
    assert run(VTE, moved).json["estimate"] == pytest.approx(100 * vte.estimate, rel=1e-5)
    moved = market.assign(y=1e6 + market.y, z=100 * market.z, w=market.w + 1e3, x=market.x / 1e3)
    assert run(AME, moved).json["estimate"] == pytest.approx(ame.estimate / 100, rel=1e-5)


@pytest.mark.parametrize(("control", "treated"), [("placebo", "drug"), (1, 2), ("None", "Drug")])
def test_labelled_arms_need_the_treated_one_named(run, trial, vte, control, treated):
    labelled = trial.assign(a=trial.a.map({0: control, 1: treated}))
    assert "with --treated." in run(VTE, labelled).refusal
    found = run(f"{VTE} --treated {treated}").json
    assert found["ate"]["estimate"] == pytest.approx(vte.ate)
    assert found["arms"]["treated"] == {"label": treated, "rows": trial.a.sum()}
    assert (
        f"{treated} against {control}"
        in run(f"{VTE.replace('--json', '')} --treated {treated}").out
    )


def test_truth_values_need_no_label(run, trial, vte):
    spelled = trial.assign(a=trial.a.map({0: "FALSE", 1: "TRUE"}))
    assert run(VTE, spelled).json["ate"]["estimate"] == pytest.approx(vte.ate)


def test_statas_labels_name_the_arms_and_its_codes_still_work(run, trial, vte):
    command = VTE.replace(".csv", ".dta")
    trial.to_stata("data.dta", value_labels={"a": {0: "placebo", 1: "drug"}})
    found = run(command).json
    assert found["arms"]["treated"]["label"] == "drug"
    assert found["ate"]["estimate"] == pytest.approx(vte.ate)
    cured = trial.assign(a=trial.a + 1, y=(trial.y > 0).astype(int))
    cured.to_stata("data.dta", value_labels={"a": {1: "old", 2: "new"}, "y": {0: "ill", 1: "well"}})
    assert "--treated" in run(command).refusal
    expected = vc.vte("y", "a", ["x"], data=cured, treated=2).ate
    for label in ("2", "new"):
        assert run(f"{command} --treated {label}").json["ate"]["estimate"] == pytest.approx(
            expected
        )


def test_text_dates_and_coded_categories_are_encoded(run, trial):
    table = trial.assign(
        town=np.resize(["York", "Bath", "Köln"], 300),
        day=pd.Timestamp(2024, 1, 1) + pd.to_timedelta(np.arange(300) % 97, "D"),
        region=pd.Categorical(np.resize([1, 2, 3, 4], 300)),
    )
    expected = vc.vte("y", "a", ["x", "town", "day", "region"], data=table)
    saved = table.assign(day=table.day.dt.strftime("%d/%m/%Y"))
    found = run(f"{VTE},town,day,region --categorical region", saved).json
    assert found["estimate"] == pytest.approx(expected.estimate)


def test_missing_values_are_counted_and_dropped_only_when_asked(run, trial):
    holed = trial.astype({"y": object}).assign(unused=np.nan)
    holed.loc[:2, "y"], holed.loc[2:3, "x"] = ["NA", ".", ""], np.inf
    message = run(VTE, holed).refusal
    assert "'y' has 3, 'x' has 2" in message
    assert "--missing drop" in message
    found = run(f"{VTE} --missing drop").json
    assert (found["rows"], found["rows_dropped"]) == (296, 4)
    assert found["estimate"] == vc.vte("y", "a", ["x"], data=trial[4:]).estimate


def test_a_stray_word_is_refused_with_its_line_until_it_is_named(run, trial):
    dirty = trial.astype({"x": object})
    dirty.loc[7, "x"] = "refused"
    message = run(f"{VTE} --missing drop", dirty).refusal
    assert "'refused' on line 9" in message
    assert "--na" in message
    found = run(f"{VTE} --missing drop --na refused").json
    assert found["estimate"] == vc.vte("y", "a", ["x"], data=trial.drop(7)).estimate


def test_constant_and_redundant_columns_are_dropped_and_noted(run, trial, market, vte, ame):
    for command, table, result in ((VTE, trial, vte), (AME, market, ame)):
        found = run(f"{command},one,twice", table.assign(one=1, twice=2 * table.x)).json
        assert found["estimate"] == pytest.approx(result.estimate)
        assert all(name in " ".join(found["notes"]) for name in ("'one'", "'twice'"))


def test_a_covariate_of_mostly_zeros_does_no_harm(run, trial, vte):
    rare = np.where(np.arange(300) % 10, 0, np.arange(300))
    found = run(f"{VTE},rare", trial.assign(rare=rare)).json
    assert found["estimate"] == pytest.approx(vte.estimate, abs=vte.std_error)


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        ({"id": [f"P-{i}x" for i in range(300)]}, ",id", "'id'"),
        ({"a": 1}, "", "300 rows"),
        ({"a": [1] * 3 + [0] * 297}, "", "'1' has 3 rows"),
        ({"a": [0, 1, 2] * 100}, "", "'2' (100 rows)"),
        ({"y": 5}, "", "'y' is constant"),
        ({"a": lambda t: (t.x > 0) * 1}, "", "no overlap"),
        ({"copy": lambda t: 2 * t.y}, ",copy", "two roles"),
        ({}, ",a", "two roles"),
        ({}, ",xx", "Did you mean 'x'?"),
        ({}, " --penalty 1", "--method debiased takes no --penalty"),
        ({}, " --level 95", "--level is 95"),
        ({}, " --seed -1", "--seed is -1"),
        ({}, " --propensity 1", "no overlap"),
    ],
)
def test_what_cannot_give_a_variance_is_refused(run, trial, change, flags, message):
    assert message in run(VTE + flags, trial.assign(**change)).refusal


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"w": 1}, "'w' is constant"),
        ({"z": 1}, "'z' is constant"),
        ({"w": lambda t: 3 * t.z}, "two roles"),
        ({"w": lambda t: t.w > 0}, "2SLS"),
    ],
)
def test_what_cannot_give_a_marginal_effect_is_refused(run, market, change, message):
    assert message in run(AME, market.assign(**change)).refusal


def test_a_row_that_does_not_line_up_is_refused(run, trial, tmp_path):
    lines = trial.to_csv(index=False).splitlines()
    lines[250] = lines[250].replace(".", ",", 1)
    (tmp_path / "data.csv").write_text("\n".join(lines))
    assert "Line 251 has 4 fields" in run(VTE).refusal
    assert run(f"{VTE} --skip-lines 251").json["rows"] == 299


def test_tripled_rows_in_clusters_keep_their_standard_error(run, trial, market, vte, ame):
    for command, table, result in ((VTE, trial, vte), (AME, market, ame)):
        # As numbers, 1.1 and 1.10 would be one cluster.
        tripled = pd.concat([table.assign(unit=[f"1.{i}" for i in range(300)])] * 3)
        found = run(f"{command} --clusters unit", tripled).json
        assert found["clusters"] == 300
        assert found["std_error"] == pytest.approx(result.std_error, rel=0.2)


def test_weights_choose_the_population(run, trial, market):
    weighted = trial.assign(k=np.where(trial.x > 0, 100, 1))
    ate = run(f"{VTE} --weights k", weighted).json["ate"]
    assert ate["estimate"] == pytest.approx(1 + np.average(trial.x, weights=weighted.k), abs=0.4)
    both = pd.concat([market.assign(k=1e4), market.assign(y=-market.y, k=1)])
    assert run(f"{AME} --weights k", both).json["estimate"] == pytest.approx(2, abs=0.3)


def test_the_same_command_twice_prints_the_same(run, trial, market):
    assert run(VTE, trial).out == run(VTE).out
    assert run(AME, market).out == run(AME).out


def test_the_dense_method_refuses_a_large_file_and_names_the_alternative(run, trial):
    message = run(f"{VTE} --method paper", pd.concat([trial] * 40)).refusal
    assert "10,000" in message
    assert "--method debiased" in message


def test_a_messy_file_gives_the_clean_answer(run, trial, vte, tmp_path):
    messy = trial.rename(columns={"y": " Y ", "x": "X "}).to_csv(sep=";", decimal=",")
    (tmp_path / "data.csv").write_text(f"Trial\n\n{messy}\n;;;\n", encoding="utf-16")
    found = run(VTE).json
    assert found["estimate"] == vte.estimate
    assert "line 3" in found["file"]["notes"][0]


def test_a_code_for_missing_is_refused_with_flags_that_work(run, trial):
    coded = trial.assign(y=trial.y.mask(trial.index < 4, -99))
    assert "--na -99 if it is one, or --not-na -99" in run(VTE, coded).refusal
    assert run(f"{VTE} --not-na -99").json["rows"] == 300
    found = run(f"{VTE} --na -99 --missing drop").json
    assert found["estimate"] == vc.vte("y", "a", ["x"], data=trial[4:]).estimate


def test_single_precision_hides_neither_a_code_nor_an_arm(run, trial):
    table = trial.assign(y=trial.y.mask(trial.index < 4, -99.9), a=0.1 + 0.2 * trial.a)
    table.astype({"y": "float32", "a": "float32"}).to_stata("data.dta")
    found = run(f"{VTE.replace('csv', 'dta')} --na -99.9 --missing drop --treated 0.3").json
    assert found["arms"]["treated"] == {"label": 0.3, "rows": trial.a[4:].sum()}
    expected = vc.vte("y", "a", ["x"], data=trial[4:])
    assert found["estimate"] == pytest.approx(expected.estimate, rel=1e-3)


def test_a_labelled_value_that_stands_apart_is_refused_until_its_label_is_named(run, trial):
    table = trial.assign(y=trial.y.round().mask(trial.index < 4, 55))
    pyreadstat.write_sav(table, "data.sav", variable_value_labels={"y": {55: "Absent"}})
    command = VTE.replace("csv", "sav")
    assert "55 = 'Absent'" in run(command).refusal
    assert run(f"{command} --not-na Absent").json["rows"] == 300
    found = run(f"{command} --na Absent --missing drop").json
    assert found["estimate"] == vc.vte("y", "a", ["x"], data=table[4:]).estimate


def test_two_codes_with_one_label_are_two_categories(run, trial):
    table = trial.assign(site=np.resize([1, 2, 3], 300)).eval("y = y + 4 * site")
    table.to_stata("data.dta", value_labels={"site": {1: "North", 2: "North", 3: "South"}})
    expected = vc.vte("y", "a", ["x", "site"], data=table.astype({"site": "category"}))
    assert run(f"{VTE.replace('csv', 'dta')},site").json["estimate"] == expected.estimate


@pytest.mark.parametrize("codes", [None, (1, 2), (2, 1)], ids=["text", "No first", "Yes first"])
def test_yes_and_no_are_truth_values_and_keep_their_names(run, trial, codes):
    truths = trial.assign(y=trial.y > 0.5)
    spellings = codes or ("No", np.resize(["Yes", "yes "], 300))
    table = truths.assign(**{c: np.where(truths[c], *spellings[::-1]) for c in "ya"})
    labels = {c: dict(zip(codes, ("No", "Yes"), strict=True)) for c in "ya"} if codes else None
    table.to_stata("data.dta", value_labels=labels)
    found = run(VTE.replace("csv", "dta")).json
    assert found["arms"]["treated"] == {"label": "Yes", "rows": trial.a.sum()}
    assert found["ate"]["estimate"] == vc.vte("y", "a", ["x"], data=truths).ate


def test_excels_times_of_day_are_amounts(run, trial):
    seconds = (43_200 + 9000 * trial.x).round()
    book = Workbook()
    book.active.append(list(trial))
    for row in trial.assign(x=pd.to_datetime(seconds, unit="s").dt.time).to_numpy().tolist():
        book.active.append(row)
    book.save("data.xlsx")
    expected = vc.vte("y", "a", seconds, data=trial).estimate
    assert run(VTE.replace("csv", "xlsx")).json["estimate"] == pytest.approx(expected, rel=1e-4)


def test_a_surveys_extra_headers_are_skipped_by_the_flag_that_is_offered(run, trial, vte, tmp_path):
    head = "y,a,x\nHow are you?,Group,Your age?\nQID1,QID2,QID3\n"
    (tmp_path / "data.csv").write_text(head + trial.to_csv(index=False, header=False))
    assert "--skip-lines 2,3," in run(VTE).refusal
    assert run(f"{VTE} --skip-lines 2,3").json["estimate"] == vte.estimate
