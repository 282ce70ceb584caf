"""From a column of text to numbers, dates, truth values or labels."""

import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from vtecore.data.files.cells import MISSING, NOT_A_NUMBER, Cells, matches, most
from vtecore.data.files.numbers import NUMBER_LIKE, read_numbers, read_plain_numbers
from vtecore.data.files.request import Request, fold
from vtecore.inputs.values import DATE_SHAPE, parse_dates

TRUTH = {"true": True, "false": False, "wahr": True, "falsch": False, "vrai": True, "faux": False}


def read_cells(cells: Cells, request: Request, marks: set[str]) -> pd.Series[Any]:
    """The column's values. `marks` are the decimal marks seen elsewhere in the file."""
    text = cells.text.str.strip(" \t\r\n\0\u00a0\u200b\ufeff\u3000")
    if cells.name in request.categorical:
        return _read_labels(cells, text, request).astype("category")
    if (values := read_plain_numbers(cells, text, request)) is not None:
        return values
    codes, distinct = _factorize(text)
    blank = distinct.isin(request.na) | (
        distinct.str.lower().isin(NOT_A_NUMBER) & ~distinct.isin(request.not_na)
    )
    filled = ~blank.to_numpy(dtype=bool)[codes]
    if not filled.any():
        return pd.Series(np.full(len(text), np.nan))
    if most(matches(distinct, DATE_SHAPE)[codes], filled):
        return _read_dates(cells, text.where(filled), request)
    if most(matches(distinct, NUMBER_LIKE)[codes], filled):
        values = read_numbers(cells, text.where(filled), request, marks)
        if values is not None:
            return values
    words = distinct[~blank].str.lower()
    truth = {"t": True, "f": False} if set(words[:3]) == {"t", "f"} else TRUTH
    if words.isin(list(truth)).all():
        answers = distinct.str.lower().map(truth).to_numpy()[codes]
        return pd.Series(answers, dtype="bool" if filled.all() else "boolean")
    return _read_labels(cells, text, request)


def _factorize(text: pd.Series[str]) -> tuple[np.ndarray, pd.Series[str]]:
    codes, distinct = pd.factorize(text)
    return codes, pd.Series(distinct)


def _read_dates(cells: Cells, text: pd.Series[str], request: Request) -> pd.Series[Any]:
    codes, distinct = _factorize(text)
    filled = codes >= 0
    if (stray := filled & ~matches(distinct, DATE_SHAPE)[codes]).any():
        raise ValueError(
            f"Column {cells.name!r} holds dates, but has {cells.cite(stray)}. If that means "
            "missing, name it with na=; if the values are labels, use categorical=."
        )
    year_last = filled & matches(distinct, r"\d\d?[-/.]\d\d?[-/.].*")[codes]
    past_12 = "(?:1[3-9]|[23][0-9])[-/.].*"
    proof = {
        order: year_last & matches(distinct, start + past_12)[codes]
        for order, start in (("dmy", ""), ("mdy", r"\d\d?[-/.]"))
    }
    orders = {order for order in proof if proof[order].any()} | ({request.date_order} - {None})
    if len(orders) == 2:
        shown = " and ".join(cells.cite(rows) for rows in proof.values() if rows.any())
        raise ValueError(
            f"Column {cells.name!r} has {shown}, so no one order of day and month fits. Write all "
            "dates year first, as in 2024-02-01."
        )
    if year_last.any() and not orders:
        raise ValueError(
            f"Column {cells.name!r} has {cells.cite(year_last)}, which may start with the day or "
            'the month. Say which with date_order="dmy" or date_order="mdy".'
        )
    dates = parse_dates(cells.name, pd.Index(distinct), day_first="dmy" in orders)
    return pd.Series(dates.tz_localize(None).as_unit("us")[codes]).where(filled)


def _read_labels(cells: Cells, text: pd.Series[str], request: Request) -> pd.Series[Any]:
    codes, distinct = _factorize(text)
    labels = [unicodedata.normalize("NFC", label) for label in distinct.tolist()]
    missing = (MISSING - set(request.not_na)) | set(request.na)

    def cite(label: str) -> str:
        return f"Column {cells.name!r} has {cells.cite(codes == labels.index(label))}"

    has_codes = any(len(c) == 2 and c.isalpha() and c.isupper() for c in set(labels) - missing)
    if has_codes and "NA" in labels and "NA" not in (*request.na, *request.not_na):
        raise ValueError(
            f'{cite("NA")}, among other two-letter codes. Use na="NA" if it means missing, or '
            'not_na="NA" if it is a label.'
        )
    for label in sorted(set(labels) - {"", *request.na, *request.not_na}):
        if label in missing:
            request.notes.append(f"{cite(label)}, read as missing; not_na= makes it a label.")
        elif label.casefold() in NOT_A_NUMBER:
            request.notes.append(f"{cite(label)}, read as a label; na= makes it missing.")
    spellings: dict[str, str] = {}
    for label in labels:
        first = spellings.setdefault(unicodedata.normalize("NFKC", fold(label)).rstrip("."), label)
        if first != label and not {first, label} & missing:
            lines = [cells.line(codes == labels.index(one)) for one in (first, label)]
            request.notes.append(
                f"Column {cells.name!r} has labels that differ only in letter case or punctuation, "
                f"on lines {lines[0]} and {lines[1]}; they were kept apart."
            )
            break
    kept = pd.Series([None if label in missing else label for label in labels])
    return kept.iloc[codes].reset_index(drop=True)
