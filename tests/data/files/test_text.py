"""Delimited text gives the clean table however it was saved, or a message that settles it."""

import hashlib
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from vtecore.data.files import delimited, read_table, request

CLEAN = pd.DataFrame(
    {
        "Größe": [1234.5, -0.25, 7.0, np.nan, 1e6, 2.125, 3.5],
        "arm": ["drug", "placebo", "drug", "año", "placebo", "drug", "drug"],
        "age": [41, 7, 63, 29, 58, 35, 12],
    }
)
NAMES = list(CLEAN)
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
LINES = TEXT.splitlines()


def spelled(**options):
    return CLEAN.to_csv(**{"index": False, "lineterminator": "\n"} | options)


@pytest.fixture
def read(tmp_path):
    def read(content, *columns, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, *columns, **options)

    return read


@pytest.fixture
def column(read):
    def column(*cells, delimiter="\t", **options):
        rows = [f'{row}{delimiter}"{cell}"' for row, cell in enumerate(cells)]
        return read("\n".join([f"id{delimiter}x", *rows]), ["x"], **options)["x"]

    return column


SAME_TABLE = {
    "clean": TEXT,
    "semicolons and decimal commas": spelled(sep=";", decimal=","),
    "quoted decimal commas": spelled(decimal=","),
    "tabs": spelled(sep="\t"),
    "bars": spelled(sep="|"),
    "spaces": spelled(sep=" ", na_rep="NA").replace(" ", "   "),
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "Windows": TEXT.replace("\n", "\r\n").encode("cp1252"),
    "UTF-16": spelled(sep="\t").encode("utf-16"),
    "UTF-16 without a mark": TEXT.encode("utf-16-le"),
    "old Mac": TEXT.replace("\n", "\r"),
    "decomposed accents": TEXT.replace("ñ", "n\u0303").replace("ö", "o\u0308"),
    "title": "Trial 7, final; do not share\n\n" + TEXT,
    "padded title": "Trial,,\nExported,2024,\n,,\n" + TEXT,
    "group names": "Result,Design,Design\n" + TEXT,
    "separator line": "sep=;\n" + spelled(sep=";"),
    "empty rows": "\n,,\n  \n".join(LINES) + "\n,,\n\n",
    "empty columns": "\n".join(f",{line},," for line in LINES),
    "separator after the rows": ",\n".join(LINES).replace("age,", "age") + ",",
    "separator after the header": TEXT.replace("age", "age,"),
    "stray spaces": TEXT.replace(",", " , "),
    "quoted after a space": spelled(quoting=1).replace(",", ", "),
    "R's write.csv": spelled(index=True, quoting=2, na_rep="NA"),
    "R's write.table": spelled(index=True, index_label=False, sep=" ", quoting=2, na_rep="NA"),
    "Stata's missing": spelled(na_rep="."),
    "spreadsheet error": spelled(na_rep="#DIV/0!"),
    "thousands": spelled(float_format="{:,}".format),
}


@pytest.mark.parametrize("columns", [None, NAMES], ids=["all", "named"])
@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_a_file_as_people_save_it_is_the_clean_table(read, content, columns):
    assert_frame_equal(read(content, columns), CLEAN, check_exact=True)


@pytest.mark.parametrize("suffix", ["csv.gz", "csv.bz2", "csv.xz", "zip", "CSV.GZ"])
def test_compressed_files_are_read_and_hashed_as_stored(tmp_path, suffix):
    path = tmp_path / f"data.{suffix}"
    CLEAN.to_csv(path, index=False)
    frame = read_table(path)
    assert_frame_equal(frame, CLEAN)
    assert frame.attrs["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize("name", [name for name in SAME_TABLE if name != "R's write.table"])
def test_a_long_file_is_the_same_with_the_fast_parser_as_without(read, monkeypatch, name):
    content = SAME_TABLE[name]
    if isinstance(content, str) and content.endswith("\n"):
        content += "".join(content.splitlines(keepends=True)[-7:]) * 40
    fast = read(content, NAMES)
    monkeypatch.setattr(delimited, "_regular_body", lambda *_: None)
    assert_frame_equal(fast, read(content, NAMES), check_exact=True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('1,"open,2', "from line 282 on"),
        ("1,a,2,3", "Line 282 has 4"),
        ('1,a,"1,234"\n1,a,"1,5"\n1,a,1.5', "'1.5' on line 284"),
        ("1,Total,2", "Line 282 looks like a total"),
    ],
)
def test_a_fault_far_down_a_long_file_is_named(read, line, message):
    with pytest.raises(ValueError, match=message):
        read("\n".join([LINES[0], *LINES[1:] * 40, line, LINES[1]]))


def test_a_long_file_loses_its_empty_rows_and_nothing_else(read):
    rows = [LINES[0], *LINES[1:] * 40, ",,", '5,"two\nlines",6', LINES[1]]
    assert len(read("\n".join(rows))) == 282
    assert len(read("\n".join(rows[:-2]))) == 280


def test_names_are_matched_loosely_and_a_mistyped_one_gets_a_suggestion(read):
    assert read(TEXT.replace("age", " AGE "), ["age", "Arm"])["AGE"].sum() == 245
    with pytest.raises(ValueError, match=r"no column 'agee'. Did you mean 'age'"):
        read("A title\n" + TEXT, ["agee", "arm"])


def test_another_encoding_can_be_named(read):
    content = "возраст,город\n41,Москва\n".encode("cp1251")
    assert read(content, encoding="cp1251").iloc[0].to_dict() == {"возраст": 41, "город": "Москва"}
    with pytest.raises(ValueError, match="not text in utf-8"):
        read(content, encoding="utf-8")


@given(st.lists(st.floats(allow_nan=False, width=64), min_size=1), st.sampled_from(".,"))
def test_every_float_comes_back_exactly(tmp_path_factory, values, decimal):
    path = tmp_path_factory.mktemp("floats") / "data.csv"
    pd.DataFrame({"x": values, "y": 0.5}).to_csv(path, sep=";", decimal=decimal)
    assert read_table(path)["x"].tolist() == values


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "12,345,678", "1,23,456"], [1234.5, 12345678, 123456]),
        (["1.234,5", "1.234", "0,5"], [1234.5, 1234, 0.5]),
        (["1\u00a0234,5", "1 000"], [1234.5, 1000]),
        (["1'234.5"], [1234.5]),
        (["−1.5", "(2.5)", "3.5-", "+4e1", "１２"], [-1.5, -2.5, -3.5, 40, 12]),
        (["$1,200.50", "($3)", "-$4", "0"], [1200.5, -3, -4, 0]),
        (["12.5%", "7 %"], [12.5, 7]),
        (["2.345", "1.002"], [2.345, 1.002]),
        (["0,345", "1,002"], [0.345, 1.002]),
        (["Inf", "-inf", "1"], [np.inf, -np.inf, 1]),
        (["TRUE", "false", "True"], [True, False, True]),
        (["T", "F"], [True, False]),
        (["F", "M"], ["F", "M"]),
        (["1-5", "6-10"], ["1-5", "6-10"]),
        (["None", "Mild"], ["None", "Mild"]),
        (["\x1b[31mé", *"abcd" * 9], ["\x1b[31mé", *"abcd" * 9]),
        (["9007199254740993", "9007199254740992"], ["9007199254740993", "9007199254740992"]),
    ],
)
def test_cells_are_read_as_they_were_meant(column, cells, values):
    assert column(*cells).tolist() == values


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-02-01", "2024-01-31"),
        ("01/02/2024", "31/01/2024"),
        ("2/1/24", "1/31/24"),
        ("01.02.2024", "31.01.2024"),
        ("1 Feb 2024", "31-Jan-2024"),
        ("February 1, 2024", "31jan2024"),
        ("2024-02-01T01:00:00+01:00", "2024/01/31"),
    ],
)
def test_dates_in_common_spellings(column, cells):
    dates = column(*cells, "NA").tolist()
    assert dates == [pd.Timestamp("2024-02-01"), pd.Timestamp("2024-01-31"), pd.NaT]


@pytest.mark.parametrize(
    ("cells", "message", "option", "values"),
    [
        (["12", "1,234"], "'1,234' on line 3.*decimal=", {"decimal": "."}, [12, 1234]),
        (["12", "1,234"], "'1,234' on line 3.*decimal=", {"decimal": ","}, [12, 1.234]),
        (["987", "1.234"], "'1.234' on line 3.*decimal=", {"decimal": ","}, [987, 1234]),
        (["EU", "NA"], "'NA' on line 3.*not_na=", {"not_na": ["NA"]}, ["EU", "NA"]),
        (["EU", "NA"], "'NA' on line 3.* na=", {"na": "NA"}, ["EU"]),
        (["01/02/2024"], "line 2.*date_order=", {"date_order": "dmy"}, [pd.Timestamp(2024, 2, 1)]),
        (["01/02/2024"], "line 2.*date_order=", {"date_order": "mdy"}, [pd.Timestamp(2024, 1, 2)]),
        (
            ["2024-01-02", "2024-01-02", "soon"],
            "'soon' on line 4.*na=",
            {"na": ["soon"]},
            [pd.Timestamp(2024, 1, 2)] * 2,
        ),
    ],
)
def test_an_ambiguous_cell_is_refused_until_an_option_settles_it(
    column, cells, message, option, values
):
    with pytest.raises(ValueError, match=message):
        column(*cells)
    assert column(*cells, **option).dropna().tolist() == values


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["1.5", "2,5"], {}, "mixes decimal marks: '1.5' on line 2 and '2,5' on line 3"),
        (["1.5"], {"decimal": ","}, "'1.5' on line 2, which does not fit"),
        (["$1", "€2"], {}, "mixes units"),
        (["5%", "0.07"], {}, "mixes units"),
        (["13/01/2024", "01/13/2024"], {}, "line 2 and '01/13/2024' on line 3"),
        (["13/01/2024"], {"date_order": "mdy"}, "no one order"),
    ],
)
def test_a_column_that_contradicts_itself_is_refused(column, cells, options, message):
    with pytest.raises(ValueError, match=message):
        column(*cells, **options)


def test_other_columns_show_the_decimal_mark_and_a_note_says_so(read):
    frame = read("x;y\n1.234;0,5\n12;1,5\n", ["x"])
    assert frame["x"].tolist() == [1234, 12]
    assert 'line 2, which were read with decimal=","' in frame.attrs["notes"][0]


def test_a_list_or_a_code_in_another_column_does_not_decide_the_decimal_mark(read):
    assert read('x,y,picks\n2.345,0.5,"1,2"\n', ["x"])["x"].tolist() == [2.345]
    for content in ('x,picks\n2.345,"1,2"\n', "x;section\n2,345;3.1\n"):
        with pytest.raises(ValueError, match="decimal="):
            read(content, ["x"])


def test_a_stray_word_leaves_plain_numbers_beside_it_and_its_line_in_a_note(read):
    frame = read("x;y\n1.234,5;1\n2,5;2\nrefused;3\n;4\n")
    assert frame["x"].tolist()[:3] == ["1234.5", "2.5", "refused"]
    assert frame["x"].isna().tolist() == [False, False, False, True]
    assert "'refused' on line 4" in frame.attrs["notes"][0]


def test_codes_for_missing_and_for_categories(column):
    assert column("-99", "-99.0", "3", na=["-99"]).isna().tolist() == [True, True, False]
    assert column("1.1", "1.10", "007", categorical=["x"]).tolist() == ["1.1", "1.10", "007"]


def test_every_choice_about_a_label_is_noted(read):
    notes = " ".join(read("x,y\nNA,1\nNone,2\nmild,3\nMild,4\n").attrs["notes"])
    assert "'NA' on line 2, read as missing" in notes
    assert "'None' on line 3, read as a label" in notes
    assert "on line 4 and on line 5; they were kept apart" in notes


def test_only_the_columns_in_use_can_cause_a_refusal(read):
    rows = [f'{line},01/02/2024,"1,234",NA,EU' for line in LINES[1:]]
    assert_frame_equal(read("\n".join([LINES[0] + ",day,sum,x,x", *rows]), NAMES), CLEAN)


def test_a_repeated_name_is_told_apart_by_its_number(read):
    with pytest.raises(ValueError, match=r"2 columns called 'x'.*'x#1' or 'x#2'"):
        read("x,y,x\n1,2,3\n", ["x", "y"])
    assert read("x,y,x\n1,2,3\n", ["x#2", "y"]).iloc[0].tolist() == [3, 2]


NOT_DATA = {
    "units": ("\n".join([LINES[0], "cm,,years", *LINES[1:]]), 2),
    "labelled total": (TEXT + "5,Total,6\n", 9),
    "mean": (TEXT + "5,Average:,6\n", 9),
    "unlabelled total": (TEXT + "1001246.875,,245\n", 9),
    "total on top": ("\n".join([LINES[0], "1001246.875,all,245", *LINES[1:]]), 2),
    "footnote": (TEXT + "\nSource: the clinic\n", 10),
    "padded footnote": (TEXT + "Source: the clinic,,\n", 9),
    "long row": (TEXT + "1,Smith, John,3\n", 9),
    "cut off": (TEXT + "12,dru", 9),
}


@pytest.mark.parametrize(("content", "line"), NOT_DATA.values(), ids=NOT_DATA)
def test_a_line_that_is_not_data_is_named_and_can_be_skipped(read, content, line):
    with pytest.raises(ValueError, match=f'Line {line} .*skip_lines="{line}"'):
        read(content, NAMES)
    assert_frame_equal(read(content, NAMES, skip_lines=str(line)), CLEAN)


def test_a_total_is_caught_by_a_label_in_a_column_that_is_not_in_use(read):
    with pytest.raises(ValueError, match="Line 9 looks like a total"):
        read(TEXT + "5,Grand Total,6\n", ["Größe", "age"])


def test_a_suspect_line_can_be_kept(read):
    assert read(TEXT + "5,Total,6\n", keep_lines="9")["arm"].iloc[-1] == "Total"
    assert read(TEXT + "5,drug\n", keep_lines="2-")["age"].isna().sum() == 1
    assert len(read(TEXT.replace("drug", "Total"))) == 7


def test_lines_are_counted_as_an_editor_counts_them(read):
    with pytest.raises(ValueError, match="'1,234' on line 6"):
        read('Title\nnote,x\n"two\nlines",1\n\nplain,"1,234"\n')


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("x,y\n", {}, "no rows of data"),
        ("\n \n", {}, "no rows of data"),
        ('x,y\n1,"open\n2,b\n3,c\n', {}, "from line 2 on do not pair up"),
        ("x,y\n1,5,2\n1,5,3\n", {}, "Line 2 has 3 fields where the header has 2"),
        (bytes(range(256)), {}, "not text"),
        (b"PK\x03\x04 broken", {}, "cannot be read as a workbook"),
        (TEXT, {"skip_lines": "7-3"}, "not a list of lines"),
        (TEXT, {"delimiter": "::"}, "cannot separate"),
        (TEXT, {"decimal": ";"}, "decimal is ';'"),
        (TEXT, {"date_order": "ymd"}, "date_order is 'ymd'"),
        (TEXT, {"encoding": "klingon"}, "klingon"),
        (TEXT, {"categorical": ["sex"]}, "no column 'sex'"),
    ],
)
def test_what_cannot_be_read_is_refused(read, content, options, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        read(content, **options)


@pytest.mark.parametrize(
    ("limit", "most"), [("MAX_ROWS", 7), ("MAX_CELLS", 21), ("MAX_BYTES", len(TEXT.encode()))]
)
def test_a_file_at_a_limit_is_read_and_one_past_it_refused(read, monkeypatch, limit, most):
    monkeypatch.setattr(request, limit, most)
    assert len(read(TEXT)) == 7
    monkeypatch.setattr(request, limit, most - 1)
    with pytest.raises(ValueError, match="limit"):
        read(TEXT)


def test_the_limit_holds_for_what_a_small_archive_unpacks_to(tmp_path, monkeypatch):
    path = tmp_path / "data.csv.gz"
    pd.DataFrame({"x": np.zeros(10_000), "y": 1}).to_csv(path, index=False)
    monkeypatch.setattr(request, "MAX_BYTES", 10 * path.stat().st_size)
    with pytest.raises(ValueError, match="limit"):
        read_table(path)


@pytest.mark.parametrize(
    ("last", "hours"), [("13:30:00.0", 13.5), ("12:15 am", 0.25), ("1:30 PM", 13.5), ("30:00", 30)]
)
def test_times_are_durations_unless_they_are_few(column, last, hours):
    times = column(*(f"{hour}:00" for hour in range(10)), last)
    assert (times / pd.Timedelta(hours=1)).tolist() == [*range(10), hours]
    assert column("08:00", last).tolist() == ["08:00", last]


@pytest.mark.parametrize("columns", [None, ["Q1", "Q2"], ["Q2"]])
def test_both_extra_headers_of_a_survey_export_are_named(read, columns):
    content = 'Id,Q1,Q2\nId,Your age?,"Do you\nsmoke?"\n{id},{QID1},{QID2}\n1,41,Yes\n2,29,No\n'
    with pytest.raises(ValueError, match='skip_lines="2,4"'):
        read(content, columns)
    assert read(content, columns, skip_lines="2,4")["Q2"].tolist() == ["Yes", "No"]
