"""From a column of text, in a file or a frame, to numbers, dates, truth values or labels."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from vtecore.inputs.cells import Cells, Reading, matches
from vtecore.inputs.dates import read_dates, read_times
from vtecore.inputs.numbers import cast_numbers, read_numbers
from vtecore.inputs.refusal import Option
from vtecore.inputs.spellings import MISSING, NOT_A_VALUE, TRUTH, TWO_LETTERS, truth_pair
from vtecore.inputs.wording import folded, quoted

SPACES = " \t\r\n\0\u00a0\u200b\ufeff\u3000"


def read_text(
    name: str,
    raw: pd.Series[Any],
    reading: Reading,
    lines: Sequence[int] | None = None,
    as_labels: bool = False,
) -> pd.Series[Any]:
    """The values that a column of text, perhaps mixed with other objects, spells.

    `lines` places each row in its file. A frame has none, and has a marker of its own for a missing
    label, so that there `NA` among labels is one of them.

    >>> read_text("pay", pd.Series(["$1,200.50", " 7", "n/a"]), Reading()).tolist()
    [1200.5, 7.0, nan]
    """
    rule = reading.rule
    if isinstance(raw.dtype, pd.StringDtype) and not as_labels:
        raw = raw.astype("str").str.strip(SPACES).reset_index(drop=True)
        gaps = raw.isin([*MISSING.difference(rule.not_na), *rule.na])
        if (values := cast_numbers(raw.mask(gaps) if gaps.any() else raw, reading)) is not None:
            return values
    cells = _cells(name, raw, reading, lines)
    if as_labels:
        return _read_labels(cells, reading).astype("category")
    if not cells.filled.any():
        return pd.Series(np.full(len(raw), np.nan))
    for read in (read_dates, read_times, read_numbers, _read_truth):
        if (values := read(cells, reading)) is not None:
            return values
    return _read_labels(cells, reading)


def tidy(label: str) -> str:
    """A label without the spaces round it, and with one spelling of each accent."""
    return unicodedata.normalize("NFC", label.strip(SPACES))


def _cells(name: str, raw: pd.Series[Any], reading: Reading, lines: Sequence[int] | None) -> Cells:
    codes, distinct = pd.factorize(raw, use_na_sentinel=False)
    stored = np.zeros(len(distinct), dtype=bool)
    if not isinstance(raw.dtype, pd.StringDtype):
        stored = np.array([pd.api.types.is_float(value) for value in distinct])
    text = pd.Series(distinct).astype("str").fillna("").str.strip(SPACES)
    if stored.any():
        text = text.where(~stored, text.str.removesuffix(".0"))
    usual = text.str.lower().isin(NOT_A_VALUE) & ~text.isin(reading.rule.not_na)
    filled = ~(usual | text.isin(["", *reading.rule.na])).to_numpy()
    return Cells(name, text, filled, stored, codes, lines)


def _read_truth(cells: Cells, reading: Reading) -> pd.Series[Any] | None:
    words = cells.text.str.lower()
    if not (pair := truth_pair(words[cells.filled].unique()[:3].tolist(), TRUTH)):
        return None
    truths = words == pair[1]
    return cells.spread(
        truths if cells.filled.all() else truths.astype("boolean").where(cells.filled)
    )


def _read_labels(cells: Cells, reading: Reading) -> pd.Series[Any]:
    labels = reading.rule.blank(cells.text.map(tidy).where(cells.text != ""), {})
    if cells.lines is not None:
        usual = labels.isin(MISSING.difference(reading.rule.not_na)).to_numpy()
        _note_choices(cells, labels, usual, reading)
        labels = labels.mask(usual)
    return cells.spread(labels)


def _note_choices(cells: Cells, labels: pd.Series[str], usual: Any, reading: Reading) -> None:
    is_na = usual & matches(labels, "NA")
    if is_na.any() and (matches(labels, TWO_LETTERS) & ~is_na).any():
        raise cells.refusal(
            f"has {cells.cite(is_na)}, among other two-letter codes",
            t"Use {Option('na', 'NA')} if it means missing, or {Option('not_na', 'NA')} if it is "
            t"a label.",
        )
    column = f"Column {quoted(cells.name)} has"
    for label in labels[~cells.filled].dropna().unique():
        where = (labels == label).to_numpy()
        choice = (
            t"missing; {Option('not_na')} makes it a label"
            if usual[where].any()
            else t"a label; {Option('na')} makes it missing"
        )
        reading.note(t"{column} {cells.cite(where)}, read as {choice}.")
    kinds = labels.mask(usual).dropna().drop_duplicates()
    loose = kinds.map(lambda label: unicodedata.normalize("NFKC", folded(label)).rstrip("."))
    if len(repeated := loose[loose.duplicated()]):
        pair = kinds[loose == repeated.iloc[0]][:2]
        places = [cells.place((labels == label).to_numpy()) for label in pair]
        reading.note(
            f"{column} labels that differ only in letter case or punctuation, "
            f"{' and '.join(places)}; they were kept apart."
        )
