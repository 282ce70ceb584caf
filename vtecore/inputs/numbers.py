"""Read a column of numbers, once its decimal mark is certain."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from vtecore.arrays import Bools, Floats
from vtecore.inputs import spellings
from vtecore.inputs.cells import Cells, Reading, matches
from vtecore.inputs.refusal import Option
from vtecore.inputs.wording import quoted

DRESSED = r"(?:US|R)?[^A-Za-z:/]*[0-9０-９][^A-Za-z:/]*"
EXACT_INTEGERS = 2**53
TRIAL_ROWS = 200


def cast_numbers(text: pd.Series[str], reading: Reading) -> pd.Series[Any] | None:
    """The column as numbers if it needs no closer look: one mark, in no doubt, and no dress."""
    trial = text[:TRIAL_ROWS].dropna().tolist()
    marks = spellings.decimal_marks(trial)
    if not trial or not all(map(spellings.fitting_marks, trial)):
        return None
    if reading.decimal and marks - {reading.decimal}:
        return None
    if marks != {"."} and text.str.contains(".", regex=False).any():
        return None
    try:
        return _typed(text.str.replace(",", ".") if marks == {","} else text, reading)
    except pa.ArrowInvalid:
        return None


def read_numbers(cells: Cells, reading: Reading) -> pd.Series[Any] | None:
    """The column as numbers, or None if most of it is something else."""
    bare = cells.text.where(cells.filled)
    dressed = matches(bare, DRESSED) & ~matches(bare, "[+-]?[0-9.,]+")
    if not cells.most(matches(bare, f".*[0-9０-９].*|{spellings.INFINITY}")):
        return None
    bare[dressed] = np.array([spellings.undress(cell) for cell in bare[dressed]], dtype=object)
    exact = cells.filled & cells.stored | matches(bare, spellings.INFINITY)
    fits = {mark: matches(bare, pattern) & ~exact for mark, pattern in spellings.NUMBER.items()}
    numeric = exact | fits["."] | fits[","]
    if not cells.most(numeric):
        return None
    _check_units(cells, dressed & numeric, numeric, reading)
    mark = _decimal_mark(cells, bare, fits, reading)
    ungrouped = bare.str.replace(spellings.OTHER_MARK[mark], "", regex=False)
    plain = ungrouped.str.replace(",", ".", regex=False).where(fits[mark], bare)

    if (stray := cells.filled & ~numeric).any():
        refusal = cells.stray("numbers", stray)
        if cells.lines is None:
            raise refusal
        # It may never be used as an amount, so it stays text until an estimator is given it.
        reading.note(t"{refusal.found} {refusal.remedy}")
        return cells.spread(reading.rule.blank(plain.where(numeric, cells.text.where(stray)), {}))
    return cells.spread(_typed(plain, reading))


def _typed(plain: pd.Series[str], reading: Reading) -> pd.Series[Any]:
    """Floats; integers where all are whole; text for identifiers that rounding would merge."""
    floats = pd.Series(np.asarray(pa.array(plain).cast(pa.float64()), dtype=float))
    values: Floats = reading.rule.blank(floats, {}).to_numpy()
    if not (np.abs(values) >= EXACT_INTEGERS).any():
        return pd.Series(values.astype(np.int64) if (values == np.round(values)).all() else values)
    filled = ~np.isnan(values)
    return plain.where(filled) if matches(plain, "-?[0-9]+")[filled].all() else pd.Series(values)


def _check_units(cells: Cells, dressed: Bools, numeric: Bools, reading: Reading) -> None:
    units = {found[0] for cell in cells.text[dressed] if (found := spellings.UNIT.search(cell))}
    if not units:
        return
    unit = min(units)
    has_unit = cells.text.str.contains(unit, regex=False).to_numpy(dtype=bool)
    # A bare 5 among dollars is five dollars, but among percentages it may be 5% or 500%.
    if (len(units) > 1 or unit == "%") and (numeric & ~has_unit).any():
        raise cells.refusal(
            f"mixes units: {cells.cite(has_unit)} and {cells.cite(numeric & ~has_unit)}",
            "Put all its values in one unit.",
        )
    reading.note(f"Column {quoted(cells.name)} was read as numbers in units of {quoted(unit)}.")


def _decimal_mark(
    cells: Cells, text: pd.Series[str], fits: dict[str, Bools], reading: Reading
) -> str:
    only = {mark: fits[mark] & ~fits[other] for mark, other in spellings.OTHER_MARK.items()}
    shown = [mark for mark in only if only[mark].any()]
    if len(shown) == 2:
        raise cells.refusal(
            f"mixes decimal marks: {cells.cite(only['.'])} and {cells.cite(only[','])}",
            "Write all its numbers in one way.",
        )
    if shown and reading.decimal not in (None, shown[0]):
        raise cells.refusal(
            t"has {cells.cite(only[shown[0]])}, which does not fit "
            t"{Option('decimal', reading.decimal)}",
            "Write the numbers of all columns in one way.",
        )
    if shown or reading.decimal:
        return reading.decimal or shown[0]
    # What is left is whole numbers, and those like 1.234 or 1,234 that read either way.
    commas, points = (fits["."] & matches(text, f".*[{mark}].*") for mark in ",.")
    marks, delimiter = reading.marks, reading.delimiter
    if not commas.any():
        european = delimiter == ";" or bool(matches(text, "-?[1-9][0-9]{2}").any())
        doubtful = marks == {","} if delimiter == "," else "," in marks or (european and not marks)
        if not (points.any() and doubtful):
            return "."
    # Evidence against the delimiter's custom may be a list such as "1,2", or a code such as 3.1.
    if len(marks) != 1 or (delimiter, *marks) in ((",", ","), (";", ".")):
        raise cells.refusal(
            f"has {cells.cite(commas | points)}, where the mark may set off decimals or thousands",
            t"Name the decimal mark with {Option('decimal', '.')} or {Option('decimal', ',')}."
            if cells.lines
            else "Write plain numbers.",
        )
    (mark,) = marks
    reading.note(
        t"Column {quoted(cells.name)} has numbers such as that {cells.place(commas | points)}, "
        t"which were read with {Option('decimal', mark)}, like the rest."
    )
    return mark
