"""Numbers as people write them: 1,234.5 and 1.234,5 and (12) and $3 and 4%."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from vtecore.arrays import Floats

# The patterns are read by both Python's and Arrow's regular expressions.
_NUMBER = (
    r"[+-]?(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:GROUP[0-9]{2,3})*GROUP[0-9]{3})(?:MARK[0-9]*)?|MARK[0-9]+)"
    r"(?:[eE][+-]?[0-9]+)?"
)
OTHER_MARK = {".": ",", ",": "."}
PATTERNS = {
    mark: _NUMBER.replace("MARK", f"[{mark}]").replace("GROUP", f"[{group}]")
    for mark, group in OTHER_MARK.items()
}
INFINITY = r"[+-]?(?:[iI]nf|INF|[iI]nfinity)"
UNIT = re.compile(r"US\$|R\$|[$€£¥₹%]")
PLAIN = str.maketrans("０１２３４５６７８９．，－＋−–\u00a0\u202f\u2009’", "0123456789.,-+--   '")


def undress(text: str) -> str:
    """A number without its currency, its spaces between thousands and its accountant's sign.

    >>> undress("($1 234.50)"), undress("12,5-"), undress("−3 %")
    ('-1234.50', '-12,5', '-3')
    """
    text = UNIT.sub("", text.translate(PLAIN), count=1).strip()
    if text[:1] + text[-1:] == "()":
        text = "-" + text[1:-1].strip()
    elif text[-1:] == "-":
        text = "-" + text[:-1]
    if re.fullmatch(r"[+-]?[0-9]{1,3}(?:[ '][0-9]{3})+(?:[.,][0-9]*)?", text):
        text = text.replace(" ", "").replace("'", "")
    return text


def looks_numeric(text: str) -> bool:
    text = undress(text)
    return any(re.fullmatch(pattern, text) for pattern in PATTERNS.values())


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that some cell can only be using for decimals.

    >>> decimal_marks(["1,234", "7"]), decimal_marks(["1,234", "0,5"])
    (set(), {','})
    """
    marks = set()
    for text in {undress(cell) for cell in cells if "." in cell or "," in cell}:
        fitting = [mark for mark, pattern in PATTERNS.items() if re.fullmatch(pattern, text)]
        if len(fitting) == 1:
            marks.add(fitting[0])
    return marks


def to_floats(text: pd.Series[str], mark: str = ".") -> Floats:
    """Correctly rounded values of cells that are known to fit `PATTERNS[mark]`."""
    text = text.str.replace(OTHER_MARK[mark], "", regex=False)
    return plain_floats(text.str.replace(",", ".", regex=False) if mark == "," else text)


def plain_floats(text: pd.Series[str]) -> Floats:
    """Values of cells such as -1.5e3; a ValueError if any is spelled otherwise."""
    return np.asarray(pa.array(text).cast(pa.float64()), dtype=float).copy()
