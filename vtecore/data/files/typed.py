"""Formats that store their columns' types: Stata and Parquet."""

import io
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from vtecore.data.files.cells import Cells
from vtecore.data.files.numbers import numeric_markers
from vtecore.data.files.request import Request, check_bytes, check_size
from vtecore.data.files.rows import reading_as
from vtecore.data.files.values import read_cells


def read_parquet(content: bytes, request: Request) -> pd.DataFrame:
    with reading_as("Parquet"):
        file = pq.ParquetFile(pa.BufferReader(content))
    used = request.select(file.schema_arrow.names)
    check_size(file.metadata.num_rows, len(used))
    groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    check_bytes(sum(c.total_uncompressed_size for c in chunks if c.path_in_schema in used))
    with reading_as("Parquet"):
        table = file.read(used)
    columns = {}
    for name in used:
        column = table[name]
        if pa.types.is_nested(column.type):
            raise ValueError(
                f"Column {name!r} holds {column.type}; it needs one value in each row."
            )
        if pa.types.is_decimal(column.type):
            column = column.cast(pa.string()).cast(pa.float64())
        columns[name] = _tidy(name, column.to_pandas(date_as_object=False), request)
    return pd.DataFrame(columns, copy=False)


def read_stata(content: bytes, request: Request) -> pd.DataFrame:
    """A column becomes its value labels if every value has one, and else stays numbers."""
    with reading_as("Stata"), pd.read_stata(io.BytesIO(content), iterator=True) as reader:
        names = list(reader.variable_labels())
        label_sets = reader.value_labels()
        # pandas has no public way to ask which set of labels a variable uses, or for the length.
        set_names, length = (
            dict(zip(names, vars(reader)["_lbllist"], strict=True)),
            vars(reader)["_nobs"],
        )
    used = request.select(names)
    check_size(length, len(used))
    with reading_as("Stata"):
        frame = pd.read_stata(io.BytesIO(content), columns=used, convert_categoricals=False)
    value_labels = {}
    for name in used:
        column = _tidy(name, frame[name], request)
        labels = {int(code): text for code, text in label_sets.get(set_names[name], {}).items()}
        present = {code: text for code, text in labels.items() if (column == code).any()}
        if present and name not in request.numeric and column.dropna().isin(present).all():
            kept = {code: text for code, text in present.items() if text not in request.na}
            order = list(dict.fromkeys(kept[code] for code in sorted(kept)))
            column = column.astype(float).map(kept).astype(pd.CategoricalDtype(order))
            value_labels[name] = kept
        elif present:
            listed = ", ".join(f"{code} = {text!r}" for code, text in list(present.items())[-5:])
            request.notes.append(
                f"Column {name!r} was read as numbers, although some have labels ({listed}); na= "
                "makes a code missing."
            )
        frame[name] = column
    frame.attrs["value_labels"] = value_labels
    return frame


def _tidy(name: str, column: pd.Series[Any], request: Request) -> pd.Series[Any]:
    """Text is read as in any other file; stored numbers only lose the codes named as missing."""
    if pd.api.types.infer_dtype(column) == "string":
        text = column.astype("string[pyarrow]").fillna("")
        stored = np.zeros(len(text), dtype=bool)
        return read_cells(Cells(name, text, range(1, len(text) + 1), stored), request, set())
    if request.na:
        column = column.mask(column.isin([*request.na, *numeric_markers(request.na)]))
    return column.astype("category") if name in request.categorical else column
