"""The values that the user names as missing, and the codes that may have been left unnamed."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from vtecore.arrays import Bools, Floats
from vtecore.inputs.refusal import Option, Refusal
from vtecore.inputs.spellings import as_number
from vtecore.inputs.wording import folded

Missing = Literal["raise", "drop"]

# What codebooks use for no answer: 9, 99.9, 998, 7777, the same with a minus, and −1 to −8.
CODE = re.compile(r"-?(?:9+(?:\.9+)?|9+[78]|7+|8+)|-[1-6]")
LONG_CODE = 77  # the least that has two digits
# A code stands apart if its gap is this share of the others' range, and this many of their steps.
GAP_SHARE = 1 / 3
GAP_STEPS = 4
CHANCE = 1e-3


@dataclass(frozen=True)
class MissingRule:
    """What becomes of incomplete rows; further values that are missing; usual ones that are not."""

    missing: Missing = "raise"
    na: Any = ()
    not_na: Any = ()

    def __post_init__(self) -> None:
        for option in ("na", "not_na"):
            object.__setattr__(self, option, _texts(option, getattr(self, option)))

    def blank(self, column: pd.Series[Any], labels: Mapping[Any, str]) -> pd.Series[Any]:
        """The column without the values that `na` names, themselves or by their value labels."""
        if not self.na or column.dtype.kind == "b":
            return column
        if column.dtype.kind in "iuf":
            named = _is_named(column.to_numpy(dtype=float, na_value=np.nan), self.na, labels)
        else:
            codes, distinct = pd.factorize(column)
            texts = [str(value).strip().removesuffix(" 00:00:00") for value in distinct]
            stored = dict(zip(map(folded, labels.values()), labels, strict=True))
            numbers = np.array([as_number(stored.get(folded(text), text)) for text in texts])
            fits = _is_named(numbers, self.na, labels) | pd.Index(texts).isin(self.na)
            named = np.append(fits, False)[codes]
        if named.any() and column.dtype.kind in "iu":
            column = column.convert_dtypes()  # as floats, long identifiers would merge
        return column.mask(named)

    def vouches_for(self, code: Any, label: str) -> bool:
        """Whether `not_na` names this value or its label."""
        is_spelled = not {folded(code), folded(label)}.isdisjoint(map(folded, self.not_na))
        return is_spelled or bool(_is_named(np.array([as_number(code)]), self.not_na, {})[0])

    def suspects(self, values: Floats, labels: Mapping[Any, str]) -> list[float]:
        """The far-off codes that `not_na` does not vouch for."""
        codes = far_off_codes(values, labels)
        return [code for code in codes if not self.vouches_for(code, labels.get(code, str(code)))]


def far_off_codes(values: Floats, labelled: Collection[Any] = ()) -> list[float]:
    """The values at either end that look like codes, or have a label, and stand far from the rest.

    >>> far_off_codes(np.array([-99.0, 41, 42, 45, 47, 52, 998, 999]))
    [-99.0, 998.0, 999.0]
    >>> far_off_codes(np.array([90.0, 93, 96, 98, 99, 99]))
    []
    """

    def is_code(value: float) -> bool:
        digits = f"{value:.0f}" if value.is_integer() else f"{value:.7g}"
        return value in labelled or bool(CODE.fullmatch(digits))

    if not (is_code(values.min()) or is_code(values.max())):
        return []
    levels, counts = np.unique(values, return_counts=True)
    # The codes at each end run up to the first ordinary value.
    low, high = (
        next((i for i, level in enumerate(ordered) if not is_code(level)), len(levels))
        for ordered in (levels, levels[::-1])
    )
    plain = levels[low : len(levels) - high]
    if levels[0] <= -LONG_CODE and len(plain) > 1 and plain[0] >= 0:
        below = levels[levels < 0]  # the only negative values, however wide the others' range
    else:
        below = -_beyond_a_gap(-levels[::-1], counts[::-1], low, high)[::-1]
    # A scale may well end in 7 or 8: they are codes only on the way to a 9.
    above = levels[:0] if levels[-1] in (7, 8) else _beyond_a_gap(levels, counts, high, len(below))
    return [float(code) for code in (*below, *above)]


def _beyond_a_gap(levels: Floats, counts: Any, top: int, bottom: int) -> Floats:
    """Those of the `top` levels that lie past a wide gap. The `bottom` ones may be codes too."""
    for cut in range(max(len(levels) - top, 2), len(levels)):
        others = levels[min(bottom, cut - 2) : cut]
        gap, spread = levels[cut] - others[-1], np.ptp(others)
        if gap < GAP_SHARE * spread or gap * (len(others) - 1) < GAP_STEPS * spread:
            continue
        # In a tail as heavy as Cauchy's, a value beyond the others' reach r falls in a given step
        # at distance d with chance r·step/d². Heavy tails leave gaps, but seldom land on a code.
        step = min(np.diff(others).min(), 1)
        chances = spread * step / (levels[cut:] - others[0]) ** 2
        if np.prod(chances ** counts[cut:]) < CHANCE:
            return levels[cut:]
    return levels[:0]


def _is_named(values: Floats, names: Collection[str], labels: Mapping[Any, str]) -> Bools:
    """Which values are among the names, as numbers in either precision or by their labels."""
    wanted = set(map(folded, names))
    by_label = [code for code, label in labels.items() if folded(label) in wanted]
    codes = np.array([as_number(name) for name in (*names, *by_label)])
    with np.errstate(over="ignore"):
        if np.array_equal(values.astype(np.float32), values, equal_nan=True):
            codes = codes.astype(np.float32)
    return np.isin(values, codes)


def _texts(option: str, values: Any) -> tuple[str, ...]:
    if isinstance(values, Mapping):
        raise Refusal(
            t"{Option(option)} is a dictionary.",
            "Give a list of values, which holds for every column in use.",
        )
    is_list = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(str(v).strip() for v in (values if is_list else [values]) if v is not None)
