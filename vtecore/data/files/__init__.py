"""Read a table from a file as people really save it, or say what is ambiguous about it."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import pandas as pd

from vtecore.data.files import request as limits
from vtecore.data.files.delimited import read_delimited
from vtecore.data.files.packing import unpack
from vtecore.data.files.parquet import read_parquet
from vtecore.data.files.rds import read_rds
from vtecore.data.files.request import LineSet, Request, check_bytes
from vtecore.data.files.statistical import PACKAGES, read_statistical
from vtecore.data.files.workbooks import read_workbook
from vtecore.inputs.boundary import refusing
from vtecore.inputs.cells import Reading
from vtecore.inputs.missing import MissingRule
from vtecore.inputs.refusal import Option, Refusal
from vtecore.inputs.table import check_choice
from vtecore.inputs.wording import quoted

__all__ = ["read_table"]

WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
OTHER_FORMATS = {".por", ".sas7bcat", ".rda", ".rdata", ".json", ".feather", ".pkl"}


@refusing
def read_table(
    path: str | os.PathLike[str],
    columns: Sequence[str] | None = None,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    skip_lines: str | None = None,
    keep_lines: str | None = None,
    na: Sequence[str | float] = (),
    not_na: Sequence[str | float] = (),
    categorical: Sequence[str] = (),
    numeric: Sequence[str] = (),
) -> pd.DataFrame:
    """Read delimited text, a workbook, Parquet, or a file of Stata, SPSS, SAS or R.

    Only `columns` are read, if given, and no other column's values can cause a refusal. The
    other options settle what a file leaves open; a refusal names the one that it needs.

    - `sheet`: a workbook's sheet, by name or by position from 1.
    - `encoding`, `delimiter`, `decimal`, `date_order`: how the text is spelled.
    - `skip_lines`, `keep_lines`: lines such as "2,105-107" that are not data, or that are.
    - `na`, `not_na`: further values or value labels that mean missing, and usual ones that do not.
    - `categorical`: columns whose values are labels, even if they look like numbers.
    - `numeric`: labelled columns to read as their codes rather than their value labels.

    The frame's `attrs` hold the file's `name` and `sha256`, `notes` on every choice made in
    reading it, and any `value_labels` by column and code.
    """
    if decimal is not None:
        check_choice("decimal", decimal, (".", ","))
    if date_order is not None:
        check_choice("date_order", date_order, ("dmy", "mdy"))
    rule = MissingRule(na=na, not_na=not_na)
    reading = Reading(rule, decimal=decimal, date_order=date_order, delimiter=_character(delimiter))
    request = Request(
        None if columns is None else _listed(columns),
        sheet,
        encoding,
        LineSet(skip_lines),
        LineSet(keep_lines),
        _listed(categorical),
        _listed(numeric),
        reading,
    )
    path = Path(path)
    with path.open("rb") as file:
        check_bytes(os.fstat(file.fileno()).st_size)
        content = file.read(limits.MAX_BYTES + 1)  # a pipe has no size to check
    digest = hashlib.sha256(content).hexdigest()
    content, suffix = unpack(content, path.name)
    if not content:
        raise Refusal(f"The file {quoted(path.name)} is empty.", "Export it again.")
    if suffix in OTHER_FORMATS:
        raise Refusal(
            f"{suffix} files cannot be read.", "Save the table as CSV, Parquet or, in R, .rds."
        )
    if content.startswith(b"PAR1") and (suffix == ".parquet" or content.endswith(b"PAR1")):
        frame = read_parquet(content, request)
    elif suffix in PACKAGES:
        frame = read_statistical(content, suffix, path, request)
    elif suffix == ".rds":
        frame = read_rds(content, request)
    elif content.startswith(WORKBOOK_SIGNATURES):
        frame = read_workbook(content, request)
    else:
        frame = read_delimited(content, request)
    if frame.empty:
        raise Refusal(f"The file {quoted(path.name)} has no rows of data.", "Export it again.")
    frame.attrs.update(name=path.name, sha256=digest, notes=tuple(reading.notes))
    return frame


def _listed(values: Sequence[str]) -> list[str]:
    return [values] if isinstance(values, str) else [str(value) for value in values]


def _character(delimiter: str | None) -> str | None:
    if delimiter in ("tab", "\\t"):
        return "\t"
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise Refusal(
            f"{quoted(delimiter)} cannot separate fields.",
            t"Give one character, such as {Option('delimiter', ';')}, or "
            t"{Option('delimiter', 'tab')}.",
        )
    return delimiter
