"""Refuse rows that are not data: units under the header, totals and footnotes."""

import re
from collections import Counter
from itertools import takewhile

import numpy as np
import pandas as pd

from vtecore.data.files.request import Request
from vtecore.inputs.refusal import Option, Refusal
from vtecore.inputs.spellings import NOT_A_VALUE, fitting_marks
from vtecore.inputs.wording import excerpt, folded

Row = tuple[int, list[str]]  # the line on which it starts, and its cells

MAX_SUBHEADINGS = 3
SUMMARY = re.compile(
    r"(.* )?(sub)?totals?( \(.*\))?|sum|mean|average|median|summe|gesamt|totale|totaal|mittelwert"
)


def filled_cells(cells: list[str]) -> list[str]:
    return [cell.strip() for cell in cells if cell.strip()]


def word_cells(cells: list[str]) -> set[str]:
    return {
        c for c in filled_cells(cells) if not fitting_marks(c) and c.casefold() not in NOT_A_VALUE
    }


def _refuse(rows: list[Row], kind: str, request: Request) -> None:
    rows = [row for row in rows if row[0] not in request.keep_lines]
    if rows:
        lines = ",".join(str(line) for line, _ in rows)
        first, cells = rows[0]
        raise Refusal(
            f"Line {first} looks like {kind}: {excerpt(' | '.join(filled_cells(cells)))}.",
            t"Leave it out with {Option('skip_lines', lines)}, or use "
            t"{Option('keep_lines', lines)} if it is data.",
        )


def refuse_subheadings(body: list[Row], places: list[int], request: Request) -> None:
    """Refuse first rows that have no number at all, and words where the rest have numbers."""
    wordy = list(takewhile(lambda row: not any(map(fitting_marks, filled_cells(row[1]))), body))
    rest = [cells for _, cells in body[len(wordy) :]]
    if not wordy or len(wordy) > MAX_SUBHEADINGS or not rest:
        return

    def is_numeric(place: int) -> bool:
        filled = filled_cells([cells[place] for cells in rest])
        return 2 * sum(bool(fitting_marks(cell)) for cell in filled) > len(filled)

    def is_heading(cells: list[str]) -> bool:
        words = word_cells(cells) - set(request.reading.rule.na)
        odd = [p for p, cell in enumerate(cells) if cell.strip() in words and is_numeric(p)]
        return len(odd) > 1 or any(place in places for place in odd)

    _refuse([row for row in wordy if is_heading(row[1])], "units or a second header", request)


def refuse_footer(tail: list[Row], body: list[Row], width: int, request: Request) -> None:
    """Refuse closing rows that hold a lone remark, or a label such as "Total" seen nowhere else."""
    seen = Counter(folded(cell) for _, cells in dict(body + tail).items() for cell in cells)
    suspects = []
    for row in reversed(tail):
        words = {folded(word) for word in word_cells(row[1])}
        remark = width > 1 and words and len(filled_cells(row[1])) == 1
        if remark or any(SUMMARY.fullmatch(w.rstrip(":")) and seen[w] == 1 for w in words):
            suspects.append(row)
    _refuse(suspects[::-1], "a total or a footnote", request)


@np.errstate(over="ignore", invalid="ignore")
def refuse_sums(frame: pd.DataFrame, ends: list[Row], request: Request) -> None:
    """Refuse a first or last row that adds up the others, however it is labelled."""
    numbers = frame.select_dtypes("number")
    for position, row in zip((0, -1), ends, strict=True):
        adds_up = []
        for _, column in numbers.items():
            values = column.to_numpy(dtype=float)
            value, others = values[position], np.delete(values, position)
            others = others[np.isfinite(others) & (others != 0)]
            if np.isfinite(value) and len(others) >= 5:
                adds_up.append(value != 0 and np.isclose(value, others.sum(), rtol=1e-3, atol=0))
        # One column can add up by chance, unless it is the only one filled in.
        if sum(adds_up) >= 2 or (adds_up == [True] and numbers.shape[1] > 1):
            _refuse([row], "the total of the other rows", request)
