"""A column as the estimators take it: numbers, dates or categories."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from vtecore.arrays import Bools, Floats
from vtecore.inputs.cells import Reading
from vtecore.inputs.numbers import EXACT_INTEGERS
from vtecore.inputs.refusal import Refusal
from vtecore.inputs.spellings import ANSWERS, NOT_A_VALUE, TRUTH, as_number, truth_pair
from vtecore.inputs.text import read_text, tidy
from vtecore.inputs.wording import folded, quoted

EPOCH = pd.Timestamp(0, unit="s", tz="UTC")
DAY = pd.Timedelta(1, "D").as_unit("s")


@dataclass(frozen=True, eq=False)
class Column:
    """A column as floats: numbers, days since 1970, or positions in `labels`. NaN is missing."""

    name: str
    values: Floats
    labels: tuple[Any, ...] | None = None
    is_date: bool = False
    value_labels: Mapping[Any, str] = field(default_factory=dict)  # by code, if its file had any

    def keep(self, rows: Bools) -> Self:
        """The chosen rows, without the labels that none of them uses."""
        values = self.values[rows]
        if self.labels is None:
            return replace(self, values=values)
        used, codes = np.unique(values.astype(np.intp), return_inverse=True)
        return replace(self, values=codes.astype(float), labels=tuple(self.labels[i] for i in used))

    def find(self, wanted: Any) -> int | None:
        """The position of a label, by its text or its code, forgiving spaces and letter case.

        >>> arms = Column("arm", np.zeros(0), ("No", "Yes"), value_labels={1: "No", 2: "Yes"})
        >>> arms.find("yes "), arms.find("1"), arms.find(True), arms.find(3)
        (1, 0, 1, None)
        """
        labels = self.labels or ()
        pair = truth_pair([folded(wanted)], TRUTH + ANSWERS)
        truth = pair.index(folded(wanted)) if pair else np.nan
        for key, keys in (
            (str(wanted).strip(), [str(label) for label in labels]),
            (folded(wanted), [folded(label) for label in labels]),
            (as_number(plain(wanted)), self._codes()),
            (truth if pair else as_number(wanted), _truths(labels)),
            (truth, self._codes()),
        ):
            if len(found := [i for i, other in enumerate(keys) if other == key]) == 1:
                return found[0]
        return None

    def as_categories(self) -> Self:
        """Each distinct value of a complete column as a label of its own."""
        if self.labels is not None:
            return self
        levels, codes = np.unique(self.values, return_inverse=True)
        labels = tuple(map(plain, levels))
        return replace(self, values=codes.astype(float), labels=labels, is_date=False)

    def as_amounts(self) -> Self:
        """Labels as the numbers that they all stand for: Yes is 1, a value label its code."""
        if self.labels is None:
            return self
        numbers = np.array(_truths(self.labels) or self._codes())
        is_gap = [folded(label) in NOT_A_VALUE for label in self.labels]
        if (np.isnan(numbers) & ~np.array(is_gap, dtype=bool)).any():
            return self
        positions = np.nan_to_num(self.values, nan=-1).astype(np.intp)
        return replace(self, values=np.append(numbers, np.nan)[positions], labels=None)

    def _codes(self) -> list[float]:
        codes = {label: code for code, label in self.value_labels.items()}
        return [as_number(codes.get(label, label)) for label in self.labels or ()]


def read_labels(name: str, raw: Any, reading: Reading | None = None) -> Column:
    """A column whose values only name things, such as arms or clusters, in sorted order."""
    series, value_labels = _series(name, raw, reading or Reading())
    codes, distinct = pd.factorize(series)
    labels = [plain(label) for label in distinct.tolist()]
    if _truths(labels):
        first = {folded(label): label for label in sorted(labels, key=str, reverse=True)}
        labels = [first[folded(label)] for label in labels]
    levels = sorted(set(labels) - {"", np.inf, -np.inf}, key=_numbers_first)
    position = {label: float(i) for i, label in enumerate(levels)}
    # factorize marks a missing value with −1, which picks the NaN at the end.
    lookup = np.array([*(position.get(label, np.nan) for label in labels), np.nan])
    return Column(name, lookup[codes], tuple(levels), value_labels=value_labels)


def read_values(name: str, raw: Any, reading: Reading | None = None) -> Column:
    """A column as numbers where it holds numbers, truth values or dates; else as categories.

    >>> read_values("age", np.array([" 41", "NA", "7.5"])).values.tolist()
    [41.0, nan, 7.5]
    >>> read_values("town", np.array(["York", "Bath ", "York"])).labels
    ('Bath', 'York')
    """
    reading = reading or Reading()
    series, value_labels = _series(name, raw, reading)
    if isinstance(series.dtype, pd.PeriodDtype):
        series = pd.Series(series.dt.to_timestamp())
    if series.dtype.kind in "OUS" and not isinstance(series.dtype, pd.CategoricalDtype):
        series = read_text(name, series, reading)
    match series.dtype.kind:
        case "M":
            return Column(name, _days(pd.to_datetime(series, utc=True) - EPOCH), is_date=True)
        case "m":
            return Column(name, _days(series))
        case "b" | "i" | "u" | "f" if not _merges_as_floats(series):
            values = series.to_numpy(dtype=float, na_value=np.nan, copy=True)
            return Column(name, values, value_labels=value_labels)
    return replace(read_labels(name, series), value_labels=value_labels)


def _series(name: str, raw: Any, reading: Reading) -> tuple[pd.Series[Any], Mapping[Any, str]]:
    """The values less those named as missing, and the labels that `read_table` left with them."""
    series = pd.Series(raw, copy=False)
    if series.dtype.kind == "c":
        raise Refusal(f"{quoted(name)} holds complex numbers.", "Give real ones.", column=name)
    sample = series if series.dtype == object else series.iloc[:10]  # others hold one type
    if series.dtype.kind == "O" and not all(map(pd.api.types.is_hashable, sample)):
        raise Refusal(
            f"{quoted(name)} holds lists or tables.", "Give one value a row.", column=name
        )
    value_labels = getattr(raw, "attrs", {}).get("value_labels", {}).get(name, {})
    return reading.rule.blank(series, value_labels), value_labels


def _truths(labels: Any) -> list[float]:
    """0 and 1 for No and Yes or the like, NaN for a word for missing; [] for any other labels."""
    words = [folded(label) for label in labels[: 4 * len(NOT_A_VALUE)]]
    pair = truth_pair(set(words) - NOT_A_VALUE, TRUTH + ANSWERS)
    return [pair.index(word) if word in pair else np.nan for word in words] if pair else []


def _merges_as_floats(series: pd.Series[Any]) -> bool:
    is_long = series.dtype.kind in "iu" and (series.abs() > EXACT_INTEGERS).any()
    return bool(is_long and series.astype(float).nunique() < series.nunique())


def plain(label: Any) -> Any:
    """A label or a code as the user would type it."""
    label = label.item() if isinstance(label, np.number | np.bool_) else label
    if isinstance(label, str):
        return tidy(label)
    if not isinstance(label, float) or label.is_integer():
        return int(label) if isinstance(label, float) else label
    # 0.3 in single precision widens to 0.30000001192…, which nobody would type.
    single = np.float32(label)
    return float(str(single)) if float(single) == label else label


def _numbers_first(label: Any) -> tuple[int, Any]:
    return (0, label) if isinstance(label, int | float) else (1, str(label))


def _days(elapsed: pd.Series[pd.Timedelta]) -> Floats:
    return np.asarray((elapsed / DAY).to_numpy(dtype=float, na_value=np.nan))
