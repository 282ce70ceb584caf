"""Read a column of dates or of times."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from vtecore.arrays import Bools, Floats
from vtecore.inputs.cells import Cells, Reading, matches
from vtecore.inputs.refusal import Option

_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]{0,6}"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2}"
    rf"|\d\d?[- ]?{_MONTH}[- ]?(?:\d\d){{1,2}}|{_MONTH}\.? \d\d?,? \d{{4}}"
)
_CLOCK = (
    r"(?P<hours>\d{1,4}):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?"
    r"\s?(?P<half>[AaPp]?)(?:\.?[Mm]\.?)?"
)
_ZONE = r" ?(?:Z|UTC|GMT)?(?:(?P<east>[+-]\d\d):?(?P<east_minutes>\d\d)?)?"
DATE = rf"(?P<day>{_DAY})(?:(?:[T:]|,? +){_CLOCK}{_ZONE}(?P<rest>.*))?"
TIME = rf"(?:(?P<days>\d+) days?,? )?{_CLOCK}"
# A few times, such as two shifts, are better kept as labels: each then has its name and its effect.
FEW_TIMES = 10


def read_dates(cells: Cells, reading: Reading) -> pd.Series[Any] | None:
    """The column as dates in UTC, or None if most of it is something else."""
    parts, fits = _parts(cells, DATE)
    if not cells.most(fits):
        return None
    codes, days = pd.factorize(parts["day"])
    text = pd.Series(days)
    dates = pd.Series(pd.to_datetime(text, format="mixed", errors="coerce"))
    if _day_comes_first(cells, parts["day"], reading):
        # pandas would apply dayfirst to dates that lead with the year, too.
        swapped = pd.to_datetime(text, format="mixed", errors="coerce", dayfirst=True)
        dates = dates.where(matches(text, r"\d{4}.*"), swapped)
    east = _numbers(parts["east"])
    ahead = 3600 * east + 60 * np.copysign(_numbers(parts["east_minutes"]), east)
    clock = _duration(_seconds(parts) - ahead)
    values = np.append(dates.to_numpy("M8[us]"), np.datetime64("NaT", "us"))[codes] + clock
    unread = np.isnat(values) | matches(parts["rest"], ".+") | (_numbers(parts["hours"]) > 24)
    if (stray := cells.filled & unread).any():
        raise cells.stray("dates", stray)
    return cells.spread(values)


def read_times(cells: Cells, reading: Reading) -> pd.Series[Any] | None:
    """The column as durations, such as the time since midnight, if that is all that it holds."""
    if cells.filled.sum() <= FEW_TIMES:
        return None
    parts, fits = _parts(cells, TIME)
    if not cells.most(fits):
        return None
    if (stray := cells.filled & ~fits).any():
        if cells.lines is None:
            raise cells.stray("times", stray)
        return None
    values = _duration(86_400 * _numbers(parts["days"]) + _seconds(parts))
    return cells.spread(pd.Series(values).where(fits))


def _parts(cells: Cells, pattern: str) -> tuple[dict[str, pd.Series[str]], Bools]:
    """The pattern's named groups in each cell, and which cells fit it."""
    found = pc.extract_regex(pa.array(cells.text.where(cells.filled)), f"^(?:{pattern})$")
    groups = zip(found.type, found.flatten(), strict=True)
    parts = {group.name: pd.Series(text, dtype="str") for group, text in groups}
    return parts, np.asarray(found.is_valid())


def _numbers(text: pd.Series[str]) -> Floats:
    return np.asarray(pa.array(text.where(text.str.len() > 0, "0")).cast(pa.float64()))


def _seconds(parts: dict[str, pd.Series[str]]) -> Floats:
    hours = _numbers(parts["hours"])
    hours = np.where(matches(parts["half"], "[AaPp]"), hours % 12, hours)
    hours += 12 * matches(parts["half"], "[Pp]")
    return np.asarray(3600 * hours + 60 * _numbers(parts["minutes"]) + _numbers(parts["seconds"]))


def _duration(seconds: Floats) -> Any:
    return np.round(seconds * 1e6).astype(np.int64).astype("m8[us]")


def _day_comes_first(cells: Cells, days: pd.Series[str], reading: Reading) -> bool:
    """Unless told, the column itself must show the order, by a number past 12."""
    year_last = matches(days, r"\d\d?[-/.]\d\d?[-/.].*")
    if not year_last.any():
        return False
    past_12 = "(?:1[3-9]|[23][0-9])[-/.].*"
    proof = {
        order: year_last & matches(days, start + past_12)
        for order, start in (("dmy", ""), ("mdy", r"\d\d?[-/.]"))
    }
    orders = {order for order in proof if proof[order].any()} | ({reading.date_order} - {None})
    year_first = "Write all dates year first, as in 2024-02-01."
    if len(orders) == 2:
        shown = " and ".join(cells.cite(rows) for rows in proof.values() if rows.any())
        raise cells.refusal(f"has {shown}, so no one order of day and month fits", year_first)
    if not orders:
        raise cells.refusal(
            f"has {cells.cite(year_last)}, which could have the day or the month first",
            t"Say which with {Option('date_order', 'dmy')} or {Option('date_order', 'mdy')}."
            if cells.lines
            else year_first,
        )
    return "dmy" in orders
