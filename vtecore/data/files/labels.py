"""Value labels, as Stata, SPSS, SAS and R keep them beside a column's codes."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

import pandas as pd

from vtecore.data.files.request import Request
from vtecore.inputs.missing import MissingRule
from vtecore.inputs.refusal import Option
from vtecore.inputs.spellings import TWO_LETTERS, says_no_answer
from vtecore.inputs.values import plain
from vtecore.inputs.wording import quoted

Labels = Mapping[Any, str]  # by code


def labelled_frame(
    columns: Mapping[str, tuple[pd.Series[Any], Labels]], request: Request
) -> pd.DataFrame:
    """A column becomes its labels if every value has one, and else keeps its values."""
    read = {name: _read(name, *column, request) for name, column in columns.items()}
    frame = pd.DataFrame({name: column for name, (column, _) in read.items()}, copy=False)
    frame.attrs["value_labels"] = {name: labels for name, (_, labels) in read.items() if labels}
    return frame


def _read(
    name: str, column: pd.Series[Any], labels: Labels, request: Request
) -> tuple[pd.Series[Any], Labels]:
    if not labels:
        return request.read(name, column), {}
    reading, about = request.reading, f"Column {quoted(name)}"
    column = reading.rule.blank(column, labels)
    present = set(column.dropna().unique().tolist())
    labels = {code: text.strip() for code, text in labels.items() if code in present}
    if unanswered := _unanswered(labels, reading.rule):
        reading.note(
            t"{about} has {_listed(unanswered)}, read as missing; {Option('not_na')} keeps a value."
        )
        column = column.mask(column.isin(list(unanswered)))
        labels = {code: text for code, text in labels.items() if code not in unanswered}
    if not labels or len(labels) + len(unanswered) < len(present) or name in request.numeric:
        if labels:
            reading.note(
                t"{about} kept its codes, although some have labels ({_listed(labels)}); "
                t"{Option('na')} makes a code missing."
            )
        return request.read(name, column), {plain(code): text for code, text in labels.items()}
    uses = Counter(labels.values())
    distinct = {
        code: text if text and uses[text] == 1 else f"{text} ({plain(code)})".strip()
        for code, text in sorted(labels.items())
    }
    categories = pd.CategoricalDtype(list(distinct.values()))
    return column.map(distinct).astype(categories), {plain(c): t for c, t in distinct.items()}


def _unanswered(labels: Labels, rule: MissingRule) -> Labels:
    short = {text for text in labels.values() if re.fullmatch(TWO_LETTERS, text)}
    places = set() if all(map(says_no_answer, short)) else short
    return {
        code: text
        for code, text in labels.items()
        if says_no_answer(text) and text not in places and not rule.vouches_for(code, text)
    }


def _listed(labels: Labels) -> str:
    return ", ".join(f"{plain(code)} = {quoted(text)}" for code, text in [*labels.items()][-5:])
