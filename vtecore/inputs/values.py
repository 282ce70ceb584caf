"""Decide what a column holds: numbers, dates or categories."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from vtecore.arrays import Bools, Floats
from vtecore.inputs.wording import counted, listing, quoted

# Among numbers or dates these mean "missing". Among labels they stay labels: NA may be Namibia.
MISSING_WORDS = ("na", "n/a", "#n/a", "nan", "<na>", "nat", "null", ".")
DECORATED_NUMBER = r"[-+−(]?[$€£]?\s?[-−]?\d[\d.,' \u00a0\u202f]*\s?[%$€£)]?"
DATE_SHAPE = (
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2}"
    r"|\d\d?[- ]?[A-Za-z]{3,9}[- ]?(?:\d\d){1,2}|[A-Za-z]{3,9}\.? \d\d?,? \d{4})"
    r"(?:[T ]\d\d?:\d\d.*)?"
)
TRUTH_VALUES = {"false": 0.0, "true": 1.0}
EPOCH = pd.Timestamp(0, unit="s", tz="UTC")
DAY = np.timedelta64(1, "D")


@dataclass(frozen=True, eq=False)
class Column:
    """A column as floats: numbers, days since 1970, or positions in `labels`. NaN is missing."""

    name: str
    values: Floats
    labels: tuple[Any, ...] | None = None
    is_date: bool = False

    def keep(self, rows: Bools) -> Self:
        """The chosen rows, without the labels that none of them uses."""
        values = self.values[rows]
        if self.labels is None:
            return replace(self, values=values)
        used, codes = np.unique(values.astype(np.intp), return_inverse=True)
        return replace(self, values=codes.astype(float), labels=tuple(self.labels[i] for i in used))

    def find(self, wanted: Any) -> int | None:
        """The position of the label that the user means, if there is one."""
        return find_label(wanted, self.labels or ())

    def as_categories(self) -> Self:
        """Each distinct value of a complete column as a label of its own."""
        if self.labels is not None:
            return self
        levels, codes = np.unique(self.values, return_inverse=True)
        labels = tuple(map(_plain, levels))
        return replace(self, values=codes.astype(float), labels=labels, is_date=False)


def find_label(wanted: Any, labels: tuple[Any, ...]) -> int | None:
    """The position of a label, forgiving spaces, letter case, and "2" for 2.

    >>> find_label("2", (1, 2)), find_label("Drug ", ("drug", "placebo")), find_label(3, (1, 2))
    (1, 0, None)
    """
    for form in (lambda label: str(label).strip(), _loose):
        matches = [i for i, label in enumerate(labels) if form(label) == form(wanted)]
        if len(matches) == 1:
            return matches[0]
    return None


def _loose(label: Any) -> float | str:
    text = str(label).strip().casefold()
    try:
        return float(TRUTH_VALUES.get(text, text))
    except ValueError:
        return text


def read_labels(name: str, raw: Any) -> Column:
    """A column whose values only name things, such as arms or clusters, in sorted order."""
    try:
        codes, distinct = pd.factorize(pd.Series(raw, copy=False))
    except TypeError:
        raise ValueError(f"{quoted(name)} holds lists or tables; give one value a row.") from None
    labels = [_plain(label) for label in distinct.tolist()]
    levels = sorted(set(labels) - {"", np.inf, -np.inf}, key=_numbers_first)
    position = {label: float(i) for i, label in enumerate(levels)}
    # factorize marks a missing value with −1, which picks the NaN at the end.
    lookup = np.array([*(position.get(label, np.nan) for label in labels), np.nan])
    return Column(name, lookup[codes], tuple(levels))


def read_values(name: str, raw: Any) -> Column:
    """A column as numbers where it holds numbers, truth values or dates; else as categories.

    >>> read_values("age", np.array([" 41", "NA", "7.5"])).values.tolist()
    [41.0, nan, 7.5]
    >>> read_values("town", np.array(["York", "Bath ", "York"])).labels
    ('Bath', 'York')
    """
    if isinstance(raw.dtype, np.dtype) and raw.dtype.kind in "biuf":
        return Column(name, np.array(raw, dtype=float))
    series = pd.Series(raw, copy=False)
    if isinstance(series.dtype, pd.CategoricalDtype):
        return read_labels(name, series)
    if isinstance(series.dtype, pd.PeriodDtype):
        series = pd.Series(series.dt.to_timestamp())
    kind = series.dtype.kind
    if kind == "c":
        raise ValueError(f"{quoted(name)} holds complex numbers; give real ones.")
    if kind in "biuf":
        return Column(name, series.to_numpy(dtype=float, na_value=np.nan))
    if kind == "M":
        return Column(name, _days(series), is_date=True)
    if kind == "m":
        return Column(name, np.asarray(series.dt.total_seconds() / 86_400, dtype=float))
    return _from_text(read_labels(name, series))


def parse_dates(name: str, texts: pd.Index, day_first: bool | None = None) -> pd.DatetimeIndex:
    """Dates from text. Unless told, the column itself must show whether the day comes first.

    >>> parse_dates("seen", pd.Index(["01/02/2024", "25/02/2024"])).month.tolist()
    [2, 2]
    """
    parts = texts.str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.]").astype(float).to_numpy()
    leads_with_number = ~np.isnan(parts[:, 0])
    if day_first is None and leads_with_number.any():
        day_first, month_first = (bool((part > 12).any()) for part in parts.T)
        if day_first == month_first:
            raise ValueError(
                f"In {quoted(name)}, {quoted(texts[leads_with_number][0])} could have the day or "
                "the month first. Write dates year first, as in 2024-02-01."
            )
    # pandas would apply dayfirst to dates that lead with the year, too.
    dates = pd.to_datetime(texts, format="mixed", errors="coerce", utc=True)
    if day_first:
        swapped = pd.to_datetime(texts, format="mixed", errors="coerce", utc=True, dayfirst=True)
        dates = dates.where(~leads_with_number, swapped)
    if dates.isna().any():
        raise ValueError(
            f"{quoted(name)} holds dates, but {quoted(texts[dates.isna()][0])} is not one. "
            "Correct it, or leave it empty."
        )
    return pd.DatetimeIndex(dates)


def _plain(label: Any) -> Any:
    if isinstance(label, str):
        return label.strip()
    if isinstance(label, float):
        return int(label) if label.is_integer() else float(label)
    return label.item() if isinstance(label, np.generic) else label


def _numbers_first(label: Any) -> tuple[int, Any]:
    return (0, label) if isinstance(label, int | float) else (1, str(label))


def _days(dates: Any) -> Floats:
    elapsed = pd.to_datetime(dates, utc=True) - EPOCH
    return np.asarray((elapsed / DAY).to_numpy(dtype=float, na_value=np.nan))


def _from_text(column: Column) -> Column:
    """Look once at each distinct value, then spread the verdict over the rows."""
    texts = pd.Index([str(label) for label in column.labels or ()], dtype=object)
    if texts.empty:
        return Column(column.name, column.values)
    codes = np.nan_to_num(column.values, nan=len(texts)).astype(np.intp)
    lowered = texts.str.lower()
    present = ~lowered.isin(MISSING_WORDS)
    counts = np.bincount(codes, minlength=len(texts))[: len(texts)] * present

    def mostly(fits: Bools) -> bool:
        by_rows = 2 * counts[fits].sum() > counts.sum()
        return bool(by_rows or (fits.sum() >= 2 and 2 * fits.sum() > present.sum()))

    spelled = lowered.to_series().replace({"true": "1", "false": "0"})
    numbers = np.array(pd.to_numeric(spelled, errors="coerce"), dtype=float)
    is_number = ~np.isnan(numbers)
    stray = present & ~is_number
    if not stray.any():
        return Column(column.name, np.append(numbers, np.nan)[codes])
    if mostly(np.asarray(texts.str.fullmatch(DATE_SHAPE))):
        days = np.full(len(texts) + 1, np.nan)
        days[:-1][present] = _days(parse_dates(column.name, texts[present]))
        return Column(column.name, days[codes], is_date=True)
    if mostly(is_number | np.asarray(texts.str.fullmatch(DECORATED_NUMBER))):
        raise ValueError(
            f"{quoted(column.name)} looks numeric, but has {listing(texts[stray], most=3)} in "
            f"{counted(counts[stray].sum(), 'row')}. Write plain numbers, or leave those cells "
            'empty; if the values are categories, say so with astype("category").'
        )
    return column
