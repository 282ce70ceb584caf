"""Read the files of Stata, SPSS and SAS."""

import codecs
import io
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyreadstat

from vtecore.data.files.labels import Labels, labelled_frame
from vtecore.data.files.request import Request, check_size, most_rows, reading_as
from vtecore.inputs.wording import quoted

SECOND, DAY = 1, 86_400
WIDTH = "0123456789."  # what may follow the name of a SAS format


class Package(NamedTuple):
    """How a package's files are read. It counts time from `origin`, as a column's format says."""

    name: str
    read: Callable[..., Any]
    origin: str
    dates: dict[str, float]  # by format: the seconds in one unit
    durations: str  # the formats of seconds that have no origin


STATA = Package(
    "Stata", pyreadstat.read_dta, "1960-01-01", {r"%-?t?d.*": DAY, r"%-?t[cC].*": 1e-3}, ""
)
SPSS = Package(
    "SPSS",
    pyreadstat.read_sav,
    "1582-10-14",
    {r"([AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR)[\d.]*": SECOND},
    r"[DM]?TIME[\d.]*",
)
SAS = Package(
    "SAS",
    pyreadstat.read_sas7bdat,
    "1960-01-01",
    {
        r"(DATETIME|[DM]\w+AMPM|[BE]8601D[NTXZ]|IS8601D[NTZ]|NLDATM)[\d.]*": SECOND,
        r"((WEEK|WORD|NL)?DAT[EX]|(DDMMYY|MMDDYY|YYMMDD)\w?|([BE]|IS)8601DA|MONYY)[\d.]*": DAY,
    },
    r"(TIME|TIMEAMPM|HHMM|MMSS|TOD|([BE]|IS)8601TM)[\d.]*",
)
PACKAGES = {
    ".dta": STATA,
    ".sav": SPSS,
    ".zsav": SPSS,
    ".sas7bdat": SAS,
    ".xpt": SAS._replace(read=pyreadstat.read_xport),
}
# Stata also counts weeks, months, quarters and halves since 1960. A year is stored as itself.
PERIODS_A_YEAR = {"w": 52, "m": 12, "q": 4, "h": 2}


def read_statistical(content: bytes, suffix: str, path: Path, request: Request) -> pd.DataFrame:
    """Values that the file declares missing are missing."""
    package = PACKAGES[suffix]
    with reading_as(package.name):
        encoding = request.encoding and codecs.lookup(request.encoding).name
        assumed = _assumed_encoding(content, suffix)
        # Where the file names no encoding, its bytes pass through unchanged and are decoded here:
        # the library would give up at one odd byte, even in the label of a column not in use.
        read = partial(package.read, encoding="latin1" if assumed else encoding)
        decode = partial(_decoded, encoding=assumed and (encoding or assumed))
        _, meta = read(io.BytesIO(content), metadataonly=True)
        stored = {decode(name): name for name in meta.column_names}
        used = request.select(list(stored))
        check_size(meta.number_rows or 0, len(used))
        frame, meta = read(
            io.BytesIO(content),
            usecols=[stored[name] for name in used],
            row_limit=most_rows(len(used)) + 1,  # a transport file does not give its length
            disable_datetime_conversion=True,
        )
        check_size(len(frame), len(used))
        catalog = _catalog(path, request) if package.name == "SAS" else {}
        columns = {}
        for name in used:
            key = stored[name]
            kind, form = meta.readstat_variable_types[key], meta.original_variable_types[key] or ""
            column = frame[key]
            if kind == "string":
                column = column.map({t: decode(t) for t in column.dropna().unique()}).astype("str")
            else:
                column = _typed(column, kind, form, package)
            label_set = meta.variable_to_label.get(key, "")
            labels = meta.value_labels.get(label_set) or catalog.get(label_set.rstrip(WIDTH), {})
            columns[name] = column, {code: decode(text) for code, text in labels.items()}
    table = labelled_frame(columns, request)
    if assumed == "cp1252" and not encoding and not _is_ascii(table):
        request.note_code_page()
    return table


def _assumed_encoding(content: bytes, suffix: str) -> str | None:
    """None if the file names its own. Stata turned to UTF-8 with format 118."""
    if suffix == ".dta":
        return "utf-8" if re.search(rb"<release>1(1[89]|2)", content[:40]) else "cp1252"
    return "utf-8" if suffix == ".xpt" else None


def _decoded(text: str, encoding: str | None) -> str:
    return text.encode("latin1").decode(encoding, "backslashreplace") if encoding else text


def _typed(column: pd.Series[Any], kind: str, form: str, package: Package) -> pd.Series[Any]:
    column = pd.to_numeric(column)
    if period := re.match(r"%-?t([wmqh])", form):
        return _periods(column, PERIODS_A_YEAR[period[1]])
    for pattern, seconds in package.dates.items():
        if re.fullmatch(pattern, form):
            return from_seconds(column.astype(float) * seconds) + np.datetime64(package.origin)
    if form and re.fullmatch(package.durations, form):
        return from_seconds(column)
    return column.astype(np.float32) if kind == "float" else column


def from_seconds(seconds: pd.Series[Any]) -> pd.Series[Any]:
    """Durations in microseconds, since nanoseconds cannot span three centuries."""
    return pd.Series(np.round(seconds.to_numpy(dtype=float) * 1e6).astype("m8[us]"))


def _periods(column: pd.Series[Any], in_a_year: int) -> pd.Series[Any]:
    """The first day of each period."""
    years, within = np.divmod(column.to_numpy(dtype=float), in_a_year)
    months, days = (0, 7 * within) if in_a_year == 52 else (within * 12 / in_a_year, 0 * within)
    start = np.datetime64("1960-01") + (12 * years + months).astype("m8[M]")
    return pd.Series(start.astype("M8[us]") + days.astype("m8[D]"))


def _catalog(path: Path, request: Request) -> dict[str, Labels]:
    """SAS keeps its value labels in a file of their own."""
    for catalog in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")):
        if catalog.is_file():
            request.reading.note(f"Value labels were taken from {quoted(catalog.name)}.")
            with reading_as(f"SAS with its catalog {quoted(catalog.name)}"):
                sets = pyreadstat.read_sas7bcat(catalog)[1].value_labels
            return {name.rstrip(WIDTH): labels for name, labels in sets.items()}
    return {}


def _is_ascii(table: pd.DataFrame) -> bool:
    texts = table.select_dtypes(["str", "category"])
    return all(str(text).isascii() for name in texts for text in texts[name].unique())
