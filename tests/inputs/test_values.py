"""A column is read as what it holds, or refused by name."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from vtecore.inputs.values import read_labels, read_values

FEBRUARY = [19754.0, 19778.0]  # 1 and 25 February 2024


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ([" 1.5", "2 ", "NA", ".", "", None], [1.5, 2, np.nan, np.nan, np.nan, np.nan]),
        (["0", "1", "n.a."], [0, 1, np.nan]),
        (["1,5", "2,25"], [1.5, 2.25]),
        (["$1,200.50", "$900"], [1200.5, 900]),
        (["TRUE", "false"], [1, 0]),
        ([True, None, False], [1, np.nan, 0]),
        ([Decimal("1.25"), 3], [1.25, 3]),
        (pd.array([1, None], dtype="Int64"), [1, np.nan]),
        (pd.to_timedelta(["36h", None]), [1.5, np.nan]),
        ([None, None], [np.nan, np.nan]),
    ],
)
def test_numbers_are_read_as_numbers(raw, expected):
    column = read_values("v", pd.Series(raw))
    assert column.labels is None
    np.testing.assert_array_equal(column.values, expected)


@pytest.mark.parametrize(
    "raw",
    [
        ["2024-02-01", "2024-02-25"],
        ["2024/02/01", "25/02/2024"],
        ["01/02/2024", "25/02/2024"],
        ["2/1/24", "2/25/24"],
        ["01.02.2024", "25.02.2024"],
        ["1 Feb 2024", "25-Feb-2024"],
        ["01feb2024", "February 25, 2024"],
        ["2024-02-01T01:00:00+01:00", "2024-02-25 00:00"],
        ["01FEB2024:00:00:00", "25FEB24:00:00:00.000"],
        ["2/1/2024 12:00 AM", "2/24/2024 6:30 pm -05:30"],
        [datetime.date(2024, 2, 1), datetime.date(2024, 2, 25)],
        pd.to_datetime(["2024-02-01", "2024-02-25"]),
        pd.PeriodIndex(["2024-02-01", "2024-02-25"], freq="D"),
    ],
)
def test_dates_in_any_spelling_become_the_same_days(raw):
    column = read_values("seen", pd.Series(raw))
    assert column.is_date
    assert column.values.tolist() == FEBRUARY


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (["1", "2", "2", "unknown"], "'v' is mostly numbers, but has 'unknown' in 1 row"),
        (["never"] * 9 + ["1.5", "2.5"], "'never' in 9 rows"),
        (["1,200", "900"], "decimals or thousands. Write plain numbers"),
        (["01/02/2024", "03/04/2024"], "day or the month first"),
        (["13/02/2024", "02/13/2024"], "no one order"),
        (["2024-02-01", "2024-02-02", "soon"], "mostly dates, but has 'soon'"),
        (["2024-02-01 10:00 CST"], "mostly dates, but has"),
        (pd.array([[1]], pd.ArrowDtype(pa.list_(pa.int8()))), "one value a row"),
        ([1 + 2j], "complex"),
        ([[1], [2]], "one value a row"),
    ],
)
def test_an_ambiguous_column_is_refused_with_its_cause(raw, message):
    with pytest.raises(ValueError, match=message):
        read_values("v", pd.Series(raw))


@pytest.mark.parametrize(
    ("raw", "labels"),
    [
        (["NA", "EU", "NA"], ("EU", "NA")),
        (["18-24", "25-34", "35-44"], ("18-24", "25-34", "35-44")),
        (pd.Categorical(["1", "2", "3+"]), ("1", "2", "3+")),
        (pd.Categorical([3, 1], categories=[1, 2, 3]), (1, 3)),
    ],
)
def test_labels_stay_labels(raw, labels):
    assert read_values("v", pd.Series(raw)).labels == labels


def test_identifiers_too_long_for_a_float_stay_distinct():
    assert read_labels("id", np.array([2**60, 2**60 + 1, 2**60])).values.tolist() == [0, 1, 0]
