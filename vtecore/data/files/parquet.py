"""Read Parquet, which stores its columns' types."""

from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from vtecore.data.files.request import Request, check_bytes, check_size, reading_as
from vtecore.inputs.numbers import EXACT_INTEGERS
from vtecore.inputs.refusal import Refusal
from vtecore.inputs.wording import quoted


def read_parquet(content: bytes, request: Request) -> pd.DataFrame:
    with reading_as("Parquet"):
        file = pq.ParquetFile(pa.BufferReader(content))
        used = request.select(file.schema_arrow.names)
        check_size(file.metadata.num_rows, len(used))
        groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
        chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
        check_bytes(sum(c.total_uncompressed_size for c in chunks if c.path_in_schema in used))
        table = file.read(used)
        columns = {name: _series(name, table[name]) for name in used}
    return pd.DataFrame({name: request.read(name, c) for name, c in columns.items()}, copy=False)


def _series(name: str, column: pa.ChunkedArray) -> pd.Series[Any]:
    if pa.types.is_nested(column.type):
        raise Refusal(
            f"Column {quoted(name)} holds {column.type}.", "Give one value a row.", column=name
        )
    if pa.types.is_decimal(column.type):
        # Whole ones may be identifiers, which as text keep every digit.
        column = column.cast(pa.string())
        if not pc.all(pc.utf8_is_digit(column)).as_py():
            column = column.cast(pa.float64())
    series: pd.Series[Any] = column.to_pandas(date_as_object=False)
    # A gap turns integers into floats, in which long identifiers merge.
    if pa.types.is_integer(column.type) and (series.abs() >= EXACT_INTEGERS).any():
        return pd.Series(column, dtype=pd.ArrowDtype(column.type)).convert_dtypes()
    return series
