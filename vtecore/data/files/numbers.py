"""Read a column of numbers, once its decimal mark is certain."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from vtecore.arrays import Bools, Floats
from vtecore.data.files import spellings
from vtecore.data.files.cells import MISSING, Cells, StoredNumber, matches, most
from vtecore.data.files.request import Request

DRESSED = r"(?:US|R)?[^A-Za-z:/]*[0-9０-９][^A-Za-z:/]*"
NUMBER_LIKE = f"{DRESSED}|[+-]?[0-9.,]+[eE][+-]?[0-9]+|{spellings.INFINITY}"
EXACT_INTEGERS = 2**53
TRIAL_ROWS = 200


def read_plain_numbers(
    cells: Cells, text: pd.Series[str], request: Request
) -> pd.Series[Any] | None:
    """The usual case, ten times faster: no thousands, no units, and a mark in no doubt."""
    text = text.mask(text.isin([*MISSING.difference(request.not_na), *request.na]))
    trial = text[:TRIAL_ROWS].dropna().tolist()
    marks = spellings.decimal_marks(trial)
    if not trial or not all(map(spellings.looks_numeric, trial)) or cells.stored.any():
        return None
    if request.decimal and marks - {request.decimal}:
        return None
    if marks != {"."} and text.str.contains(".", regex=False).any():
        return None
    try:
        values = spellings.plain_floats(text.str.replace(",", ".") if marks == {","} else text)
    except ValueError:
        return None
    values[np.isin(values, numeric_markers(request.na))] = np.nan
    return _narrowed(values, text)


def read_numbers(
    cells: Cells, text: pd.Series[str], request: Request, marks: set[str]
) -> pd.Series[Any] | None:
    """The column as numbers, or None if most of it is something else."""
    filled = text.notna().to_numpy()
    dressed = filled & ~matches(text, "[+-]?[0-9.,]+(?:[eE][+-]?[0-9]+)?")
    bare, units = text, set()
    if dressed.any():
        dressed &= matches(text, DRESSED)
        plain = {cell: spellings.undress(cell) for cell in text[dressed].unique()}
        units = {found[0] for cell in plain if (found := spellings.UNIT.search(cell))}
        bare = text.copy()
        bare[dressed] = np.array([plain[cell] for cell in text[dressed].tolist()], dtype=object)
    exact = filled & cells.stored | matches(bare, spellings.INFINITY)
    fits = {mark: matches(bare, p) & ~exact for mark, p in spellings.PATTERNS.items()}
    numeric = exact | fits["."] | fits[","]
    if not most(numeric, filled):
        return None
    _check_units(cells, units, numeric, request)
    mark = _decimal_mark(cells, bare, fits, request, marks)
    values = np.full(len(text), np.nan)
    values[exact] = spellings.plain_floats(bare[exact])
    values[fits[mark]] = spellings.to_floats(bare[fits[mark]], mark)
    values[np.isin(values, numeric_markers(request.na))] = np.nan

    if (stray := filled & ~numeric).any():
        # It stays text, which an estimator refuses as a covariate and accepts as clusters.
        request.notes.append(
            f"Column {cells.name!r} is mostly numbers, but has {cells.cite(stray)}. If that means "
            "missing, name it with na=; if the values are labels, use categorical=."
        )
        spelled = pd.Series(values).map(StoredNumber).where(~np.isnan(values))
        return spelled.where(~stray, text).astype(str).where(spelled.notna() | stray)
    return _narrowed(values, text)


def _narrowed(values: Floats, text: pd.Series[str]) -> pd.Series[Any]:
    """Integers where all are whole; text for long identifiers, which rounding would merge."""
    if not (np.abs(values) >= EXACT_INTEGERS).any():
        return pd.Series(values.astype(np.int64) if (values == np.round(values)).all() else values)
    filled = ~np.isnan(values)
    return (
        text.astype(str).where(filled)
        if matches(text, "[0-9]+")[filled].all()
        else pd.Series(values)
    )


def numeric_markers(na: Sequence[str]) -> Floats:
    return pd.to_numeric(pd.Series(na, dtype=object), errors="coerce").to_numpy(dtype=float)


def _check_units(cells: Cells, units: set[str], numeric: Bools, request: Request) -> None:
    if not units:
        return
    unit = min(units)
    has_unit = cells.text.str.contains(unit, regex=False).to_numpy(dtype=bool)
    # A bare 5 among dollars is five dollars, but among percentages it may be 5% or 500%.
    if (len(units) > 1 or unit == "%") and (numeric & ~has_unit).any():
        raise ValueError(
            f"Column {cells.name!r} mixes units: {cells.cite(has_unit)} and "
            f"{cells.cite(numeric & ~has_unit)}. Put all its values in one unit."
        )
    request.notes.append(f"Column {cells.name!r} was read as numbers in units of {unit!r}.")


def _decimal_mark(
    cells: Cells, text: pd.Series[str], fits: dict[str, Bools], request: Request, marks: set[str]
) -> str:
    only = {mark: fits[mark] & ~fits[other] for mark, other in spellings.OTHER_MARK.items()}
    shown = [mark for mark in only if only[mark].any()]
    if len(shown) == 2:
        raise ValueError(
            f"Column {cells.name!r} mixes decimal marks: {cells.cite(only['.'])} and "
            f"{cells.cite(only[','])}. Write all its numbers in one way."
        )
    if shown and request.decimal not in (None, shown[0]):
        raise ValueError(
            f"Column {cells.name!r} has {cells.cite(only[shown[0]])}, which does not fit "
            f'decimal="{request.decimal}". Write the numbers of all columns in one way.'
        )
    if shown or request.decimal:
        return request.decimal or shown[0]
    # What is left is whole numbers, and those like 1.234 or 1,234 that read either way.
    commas, points = (fits["."] & matches(text, f".*[{mark}].*") for mark in ",.")
    if not commas.any():
        european = request.delimiter == ";" or bool(matches(text, "-?[1-9][0-9]{2}").any())
        if request.delimiter == ",":
            doubtful = marks == {","}
        else:
            doubtful = "," in marks or (european and not marks)
        if not (points.any() and doubtful):
            return "."
    # Evidence against the delimiter's custom may be a list such as "1,2", or a code such as 3.1.
    if len(marks) != 1 or (request.delimiter, *marks) in ((",", ","), (";", ".")):
        raise ValueError(
            f"Column {cells.name!r} has {cells.cite(commas | points)}, where the mark may set off "
            'decimals or thousands. Name the decimal mark with decimal="." or decimal=",".'
        )
    (mark,) = marks
    request.notes.append(
        f"Column {cells.name!r} has numbers such as that on line "
        f'{cells.line(commas | points)}, which were read with decimal="{mark}", like the rest.'
    )
    return mark
