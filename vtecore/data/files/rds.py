"""Read a data frame that R has saved with `saveRDS`."""

import struct
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy import rdata

from vtecore.data.files.labels import Labels, labelled_frame
from vtecore.data.files.request import Request, check_size, reading_as
from vtecore.data.files.statistical import DAY, from_seconds
from vtecore.inputs.refusal import Refusal
from vtecore.inputs.wording import quoted

CLASSES = ("factor", "Date", "POSIXct", "difftime", "integer64", "haven_labelled")
SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": DAY, "weeks": 7 * DAY}
LIST, VECTORS = 19, (10, 13, 14, 16)  # R's codes for types


class Vector(NamedTuple):
    """A column, with the attributes that say what its values mean."""

    values: Any
    attributes: Mapping[str, Any]


def read_rds(content: bytes, request: Request) -> pd.DataFrame:
    """Factors, dates and times are read as such, and so are haven's labels and missing values."""
    with reading_as("an R data frame"), warnings.catch_warnings():
        # A tibble is read as the plain data frame that it is.
        warnings.filterwarnings("ignore", "Missing constructor for R class")
        check_size(_first_length(content), len(request.columns or [None]))
        parsed = rdata.parser.parse_data(content, extension=".rds")
        converter = rdata.conversion.SimpleConverter(
            dict.fromkeys(CLASSES, Vector),
            default_encoding=request.encoding or parsed.extra.encoding or "utf-8",
        )
        table: Any = parsed.object
        attributes = converter.convert(table.attributes) if table.attributes else {}
        if "data.frame" not in attributes.get("class", ()):
            raise Refusal("The file holds no data frame.", "Save one with saveRDS.")
        names = [str(name) for name in attributes["names"]]
        columns = {}
        for name in (used := request.select(names)):
            column = converter.convert(table.value[names.index(name)])
            vector = column if isinstance(column, Vector) else Vector(column, {})
            columns[name] = _series(name, vector), _labels(vector)
            check_size(len(vector.values), len(used))
    return labelled_frame(columns, request)


def _first_length(content: bytes) -> int:
    """The rows of the first column, or 0 if unknown: the parser would read them all to say."""
    if not content.startswith(b"X\n"):
        return 0
    version, _, _, encoding_size = struct.unpack_from(">4i", content, 2)
    start = 14 if version == 2 else 18 + encoding_size
    outer, _, inner, length = struct.unpack_from(">4i", content.ljust(start + 16), start)
    return int(length) if outer & 255 == LIST and inner & 255 in VECTORS else 0


def _series(name: str, vector: Vector) -> pd.Series[Any]:
    values, attributes = vector
    if isinstance(values, list | dict) or (np.ndim(values) > 1 and np.shape(values)[1] > 1):
        raise Refusal(
            f"Column {quoted(name)} holds lists or tables.", "Give one value a row.", column=name
        )
    classes = set(attributes.get("class", ()))
    if "integer64" in classes:
        whole = np.asarray(values, dtype=float).view(np.int64)
        return pd.Series(pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min))
    column = pd.Series(np.ma.ravel(values) if np.ma.is_masked(values) else np.ravel(values))
    if "factor" in classes:
        return column.map(dict(enumerate(attributes["levels"].tolist(), 1))).astype("category")
    if classes & {"Date", "POSIXct"}:
        return from_seconds(column * float(DAY if "Date" in classes else 1)) + np.datetime64(0, "s")
    if "difftime" in classes:
        return from_seconds(column * float(SECONDS[attributes["units"][0]]))
    declared = column.isin(attributes.get("na_values", ()))
    if "na_range" in attributes:
        declared |= column.between(*attributes["na_range"])
    return column.mask(declared)


def _labels(vector: Vector) -> Labels:
    codes: Any = vector.attributes.get("labels")
    if not hasattr(codes, "to_series"):  # a vector of text arrives without its names
        return {}
    return {code: str(label) for label, code in codes.to_series().items()}
