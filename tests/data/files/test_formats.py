"""Formats that store types give the table that was saved."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from pandas.testing import assert_frame_equal

from vtecore.data.files import read_table, request

TABLE = pd.DataFrame(
    {
        "y": [1.234, 987.0, np.nan, 2.5e-7],
        "arm": ["drug", "placebo", "drug", "año"],
        "age": [41, 7, 63, 29],
        "seen": pd.to_datetime(["2024-02-01", "2024-01-02", None, "1999-12-31"]).as_unit("us"),
    }
)
WRITERS = {
    "xlsx": lambda table, path: table.to_excel(path, index=False),
    "dta": lambda table, path: table.to_stata(path, write_index=False, version=118),
    "sav": pyreadstat.write_sav,
    "xpt": pyreadstat.write_xport,
    "parquet": lambda table, path: table.to_parquet(path),
}


def workbook(path, sheets, **options):
    with pd.ExcelWriter(path) as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False, **options)
    return path


@pytest.mark.parametrize("suffix", WRITERS)
def test_each_format_is_read_and_limited_and_refused_when_cut_short(tmp_path, monkeypatch, suffix):
    path = tmp_path / f"data.{suffix}"
    WRITERS[suffix](TABLE, path)
    assert_frame_equal(
        read_table(path).astype({"seen": "M8[us]"}), TABLE, check_dtype=False, check_exact=True
    )
    assert read_table(path, ["AGE", "y"], na=["63"])["age"].sum() == 77
    monkeypatch.setattr(request, "MAX_ROWS", 3)
    with pytest.raises(ValueError, match="at least 4 rows"):
        read_table(path)
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(ValueError, match="cannot be read as"):
        read_table(path)


def test_a_format_that_is_not_read_says_so(tmp_path):
    (tmp_path / "survey.rda").write_bytes(b"RDX3")
    with pytest.raises(ValueError, match="rda files cannot be read"):
        read_table(tmp_path / "survey.rda")


def test_the_sheet_with_the_columns_is_found(tmp_path):
    notes = pd.DataFrame({"name": list(TABLE), "meaning": list("abcd")})
    path = workbook(tmp_path / "book.xlsx", {"Notes": notes, "Data": TABLE}, startrow=2, startcol=1)
    frame = read_table(path, list(TABLE))
    assert_frame_equal(frame, TABLE)
    assert "'Data' was read" in frame.attrs["notes"][0]


def test_two_sheets_that_both_fit_need_a_choice(tmp_path):
    path = workbook(tmp_path / "book.xlsx", {"2023": TABLE, "Now": TABLE[:3]})
    with pytest.raises(ValueError, match=r"'2023', 'Now'\. Choose one with sheet="):
        read_table(path, ["y", "age"])
    assert [len(read_table(path, sheet=sheet)) for sheet in ("2023", "now", "2")] == [4, 3, 3]
    with pytest.raises(ValueError, match="no sheet 'Then'"):
        read_table(path, sheet="Then")


def test_a_stored_number_is_never_reread_and_lines_are_the_sheets_rows(tmp_path):
    table = pd.DataFrame({"x": [1.234, "1.234,5", "2,5"], "y": [1, 2, "1,234"]})
    path = workbook(tmp_path / "book.xlsx", {"Data": table}, startrow=3)
    assert read_table(path, ["x"], decimal=",")["x"].tolist() == [1.234, 1234.5, 2.5]
    assert "line 7" in read_table(path).attrs["notes"][0]


def test_stata_labels_replace_codes_only_where_every_code_has_one(tmp_path):
    path = tmp_path / "data.dta"
    table = pd.DataFrame({"arm": [2, 1, 2], "age": [41, 99, 7], "day": TABLE["seen"][:3]})
    labels = {"arm": {1: "placebo", 2: "drug"}, "age": {99: "or older"}}
    table.to_stata(path, write_index=False, value_labels=labels, convert_dates={"day": "td"})
    frame = read_table(path)
    assert frame["arm"].tolist() == ["drug", "placebo", "drug"]
    assert frame.attrs["value_labels"] == labels
    assert frame["age"].tolist() == [41, 99, 7]
    assert "99 = 'or older'" in frame.attrs["notes"][0]
    assert frame["day"].tolist() == TABLE["seen"][:3].tolist()
    assert read_table(path, numeric=["arm"])["arm"].tolist() == [2, 1, 2]
    assert read_table(path, na=["99"])["age"].sum() == 48


def test_parquets_own_types(tmp_path):
    path = tmp_path / "data.parquet"
    columns = {"price": [Decimal("0.10"), None], "day": [date(2024, 2, 1)] * 2, "tags": [[1], []]}
    pd.DataFrame(columns, index=pd.Index([5, 9], name="unit")).to_parquet(path)
    frame = read_table(path, ["price", "day", "unit"])
    assert frame.iloc[0].tolist() == [0.1, pd.Timestamp(2024, 2, 1), 5]
    with pytest.raises(ValueError, match="'tags' holds list"):
        read_table(path)


@pytest.mark.parametrize("kind", [pa.int64(), pa.uint64(), pa.decimal128(20, 0)])
def test_long_identifiers_in_parquet_stay_apart_beside_a_gap(tmp_path, kind):
    homes = pa.array([None, *(2**60 + row // 3 for row in range(1, 1500))], kind)
    pq.write_table(pa.table({"home": homes}), tmp_path / "data.parquet")
    assert read_table(tmp_path / "data.parquet")["home"].nunique() == 500


def test_parquets_dictionary_text_follows_the_rules_for_missing_values(tmp_path):
    towns = pa.array(["York", "N/A", "", " York", "moved", None]).dictionary_encode()
    pq.write_table(pa.table({"town": towns}), tmp_path / "data.parquet")
    assert (
        read_table(tmp_path / "data.parquet", na="moved")["town"].dropna().tolist() == ["York"] * 2
    )
