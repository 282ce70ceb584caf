"""A column while it is still text, and what is known about how it is spelled."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from string.templatelib import Template
from typing import Any

import numpy as np
import pandas as pd

from vtecore.arrays import Bools, Ints
from vtecore.inputs.missing import MissingRule
from vtecore.inputs.refusal import Option, Refusal, Sentence
from vtecore.inputs.wording import counted, excerpt, quoted


@dataclass
class Reading:
    """The options and the evidence that hold for all columns, and the notes that they leave."""

    rule: MissingRule = field(default_factory=MissingRule)
    notes: list[str] = field(default_factory=list)
    decimal: str | None = None
    date_order: str | None = None
    delimiter: str | None = ","  # its custom goes with a decimal mark
    marks: set[str] = field(default_factory=set)  # the decimal marks that other columns show

    def note(self, text: str | Template) -> None:
        """Record a choice that could have gone another way."""
        self.notes.append(Sentence(text))


@dataclass(frozen=True)
class Cells:
    """A column's distinct cells, and which of them each row has. A mask runs over the distinct."""

    name: str
    text: pd.Series[str]
    filled: Bools  # not a word for a missing value
    stored: Bools  # held as a number, so that no decimal mark is in question
    codes: Ints
    lines: Sequence[int] | None  # a frame has none

    def most(self, fitting: Bools) -> bool:
        """Whether more than half of the filled rows fit, or in a frame, of the distinct cells."""
        fitting = fitting & self.filled
        by_kind = self.lines is None and 2 * fitting.sum() > max(int(self.filled.sum()), 2)
        return bool(by_kind or 2 * fitting[self.codes].sum() > self.filled[self.codes].sum())

    def place(self, where: Bools) -> str:
        """Where the first of the chosen cells stands. Notes give no more: reports show them."""
        rows = self.codes == np.argmax(where)
        if self.lines is None:
            return f"in {counted(int(rows.sum()), 'row')}"
        return f"on line {self.lines[int(np.argmax(rows))]}"

    def cite(self, where: Bools) -> str:
        """The first of the chosen cells, with its place."""
        return f"{excerpt(self.text.iloc[int(np.argmax(where))])} {self.place(where)}"

    def refusal(self, found: str | Template, remedy: str | Template) -> Refusal:
        """A refusal whose finding starts with this column's name."""
        return Refusal(t"Column {quoted(self.name)} {found}.", remedy, column=self.name)

    def stray(self, kind: str, where: Bools) -> Refusal:
        """The refusal of a word among numbers or dates."""
        as_labels = Option("categorical", in_python=None if self.lines else 'astype("category")')
        return self.refusal(
            f"is mostly {kind}, but has {self.cite(where)}",
            t"If that means missing, name it with {Option('na')}; if the values are labels, use "
            t"{as_labels}.",
        )

    def spread(self, values: Any) -> pd.Series[Any]:
        """A value for each distinct cell as a value for each row."""
        return pd.Series(pd.Series(values).array.take(self.codes), copy=False)


def matches(text: pd.Series[str], pattern: str) -> Bools:
    """Which cells fit a pattern from end to end."""
    return text.str.fullmatch(f"(?:{pattern})", na=False).to_numpy(dtype=bool)
