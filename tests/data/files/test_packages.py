"""The files of Stata, SPSS, SAS and R give their labels, dates and missing values."""

import gzip
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
from pandas.testing import assert_frame_equal

from vtecore.data.files import read_table, request

SAVED = Path(__file__).parent / "saved"
VISITS = pd.DataFrame(
    {
        "pay": [1.234, np.nan, 2500, 7],
        "age": [41, 7, np.nan, 29],
        "town": ["Köln", None, "año", "Köln"],
        "seen": pd.to_datetime(["2024-02-01", None, "1959-12-31", "2024-01-02"]),
        "stamp": pd.to_datetime(
            ["2024-02-01 13:45:10", None, "1999-12-31 00:00:00", "2024-01-02 06:00:00"]
        ),
        "wait": pd.to_timedelta(["90min", None, "30h", "0h"]),
    }
)
WRITERS = {"dta": pyreadstat.write_dta, "sav": pyreadstat.write_sav, "xpt": pyreadstat.write_xport}


@pytest.fixture
def save(tmp_path):
    def save(suffix, columns, **options):
        path = tmp_path / f"data.{suffix}"
        WRITERS[suffix](pd.DataFrame(columns), path, **options)
        return path

    return save


@pytest.mark.parametrize("name", ["visits.rds", "visits.sas7bdat.xz"])
def test_a_table_that_r_saved_comes_back(name, monkeypatch):
    assert_frame_equal(read_table(SAVED / name, list(VISITS)), VISITS, check_exact=True)
    monkeypatch.setattr(request, "MAX_ROWS", 3)
    with pytest.raises(ValueError, match="at least 4 rows"):
        read_table(SAVED / name, ["pay"])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("arm", ["drug", "placebo", "drug"]),
        ("cured", [True, False, True]),
        ("home", [2**60, 2**60 + 1, -5]),
        ("site", ["Central (1)", "Central (2)", "Harbour"]),
        ("mood", [4, 2]),
        ("scaled", [-1, 1, 0]),
    ],
)
def test_rs_own_kinds_of_column(name, values):
    assert read_table(SAVED / "visits.rds", [name])[name].dropna().tolist() == values


def test_what_is_no_plain_table_in_r_is_refused(tmp_path):
    with pytest.raises(ValueError, match="'tags' holds lists"):
        read_table(SAVED / "visits.rds")
    rdata.write_rds(tmp_path / "vector.rds", np.arange(30.0))
    with pytest.raises(ValueError, match="no data frame"):
        read_table(tmp_path / "vector.rds")


def test_a_long_r_file_is_refused_from_its_first_bytes(tmp_path):
    start = b"X\n" + struct.pack(">7i", 2, 0, 0, 19, 1, 14, 6_000_000)
    (tmp_path / "long.rds").write_bytes(gzip.compress(start))
    with pytest.raises(ValueError, match="at least 6,000,000 rows"):
        read_table(tmp_path / "long.rds")


@pytest.mark.parametrize(
    ("suffix", "form", "stored", "value"),
    [
        ("dta", "%ty", 2010, 2010),
        ("dta", "%tdDD/NN/CCYY", -1, pd.Timestamp("1959-12-31")),
        ("dta", "%tc", 90_000, pd.Timestamp("1960-01-01 00:01:30")),
        ("dta", "%tw", 53, pd.Timestamp("1961-01-08")),
        ("dta", "%tm", -1, pd.Timestamp("1959-12-01")),
        ("dta", "%tq", 5, pd.Timestamp("1961-04-01")),
        ("dta", "%th", 3, pd.Timestamp("1961-07-01")),
        ("sav", "EDATE10", 13_926_124_800, pd.Timestamp("2024-02-01")),
        ("sav", "TIME8", 108_000, pd.Timedelta(hours=30)),
        ("sav", "DOLLAR8", 12, 12),
        ("xpt", "YYMMDD10.", 366, pd.Timestamp("1961-01-01")),
        ("xpt", "DATETIME20.", 90, pd.Timestamp("1960-01-01 00:01:30")),
        ("xpt", "TIME8.", 90, pd.Timedelta(seconds=90)),
    ],
)
def test_a_format_says_how_time_is_counted(save, suffix, form, stored, value):
    column = read_table(save(suffix, {"t": [stored, np.nan]}, variable_format={"t": form}))["t"]
    assert column[0] == value
    assert pd.isna(column[1])


def test_values_declared_missing_are_missing(save):
    ranges = {"x": [-1, {"lo": 90, "hi": 99}], "s": ["?"]}
    spss = save("sav", {"x": [3, -1, 95], "s": ["a", "?", "b"]}, missing_ranges=ranges)
    assert read_table(spss).count().tolist() == [1, 2]
    stata = save(
        "dta",
        {"x": [3.0, "a", 4.0]},
        missing_user_values={"x": ["a"]},
        variable_value_labels={"x": {"a": "Moved away"}},
    )
    assert read_table(stata)["x"].dropna().tolist() == [3, 4]


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_a_label_that_says_missing_is_believed_unless_the_user_objects(save, suffix):
    labels = {"x": {5: "Don't know", 6: "Not sure"}}
    path = save(suffix, {"x": [3, 4, 5, 6]}, variable_value_labels=labels)
    frame = read_table(path)
    assert frame["x"].dropna().tolist() == [3, 4, 6]
    assert "5 = 'Don't know', read as missing" in frame.attrs["notes"][0]
    assert read_table(path, na="not sure")["x"].sum() == 7
    for kept in (5, "don't know"):
        assert read_table(path, not_na=[kept])["x"].sum() == 18


def test_an_old_stata_file_is_read_in_the_encoding_that_is_named(tmp_path):
    path = tmp_path / "old.dta"
    for word, encoding in (("€œuf", None), ("Москва", "cp1251"), ("Łódź", "utf_8")):
        raw = word.encode(encoding or "cp1252").decode("latin-1")
        table = pd.DataFrame({"town": [raw], "code": [1]})
        table.to_stata(path, write_index=False, version=114, value_labels={"code": {1: raw}})
        frame = read_table(path, encoding=encoding)
        assert frame.iloc[0].tolist() == [word, word]
        assert len(frame.attrs["notes"]) == (encoding is None)


@pytest.mark.parametrize(("other", "count"), [("SE", 3), ("Agree", 1)])
def test_among_countries_dk_and_na_are_countries(save, other, count):
    labels = {"x": {1: "DK", 2: "NA", 3: other}}
    assert (
        read_table(save("sav", {"x": [1, 2, 3]}, variable_value_labels=labels))["x"].count()
        == count
    )


@pytest.mark.parametrize("version", [114, 118])
def test_a_byte_that_fits_no_encoding_keeps_its_label_apart(tmp_path, version):
    path = tmp_path / "data.dta"
    pd.DataFrame({"town": ["ab#1", "ab#2"]}).to_stata(path, write_index=False, version=version)
    path.write_bytes(path.read_bytes().replace(b"b#1", b"b\x81c").replace(b"b#2", b"b\x8dc"))
    assert read_table(path)["town"].tolist() == [r"ab\x81c", r"ab\x8dc"]


def test_sas_takes_its_labels_from_the_catalog_beside_it():
    """Both files were written by the ReadStat library."""
    frame = read_table(SAVED / "arms.sas7bdat")
    assert frame["arm"].tolist() == ["placebo", "drug"]
    assert "'arms.sas7bcat'" in frame.attrs["notes"][0]
