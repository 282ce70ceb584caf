"""A column of a file while it is still text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from vtecore.arrays import Bools
from vtecore.data.files.request import shorten

MISSING = {"", ".", "NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL", "\\N"}
# Among numbers or dates these cannot be labels, so they are missing too, in any letter case.
NOT_A_NUMBER = {text.casefold() for text in MISSING} | {
    *("none", "nat", "n.a.", "..", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
}


class StoredNumber(str):
    """A number that a workbook holds as such, so that no decimal mark is in question."""

    def __new__(cls, value: float) -> StoredNumber:
        return super().__new__(cls, repr(value).removesuffix(".0"))


@dataclass(frozen=True)
class Cells:
    """One column as text, with each cell's line and whether it is a `StoredNumber`."""

    name: str
    text: pd.Series[str]
    lines: Sequence[int]
    stored: Bools

    def line(self, where: Any) -> int:
        """The line of the first cell that a mask picks. Notes give no more: reports show them."""
        return self.lines[int(np.argmax(where))]

    def cite(self, where: Any) -> str:
        """The first cell that a mask picks, for a message."""
        row = int(np.argmax(where))
        return f"{shorten(self.text.iloc[row])} on line {self.lines[row]}"


def most(fitting: Bools, filled: Bools) -> bool:
    """Whether more than half of the filled cells fit."""
    return bool(2 * np.sum(fitting & filled) > np.sum(filled))


def matches(text: pd.Series[str], pattern: str) -> Bools:
    """Which cells fit a pattern from end to end."""
    return text.str.fullmatch(f"(?:{pattern})", na=False).to_numpy(dtype=bool)
