"""Find each role's columns, in a table or on their own, and make sure that their rows line up."""

import difflib
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from vtecore.inputs.refusal import Refusal
from vtecore.inputs.wording import folded, listing, quoted

Piece = tuple[str, Any]  # a name, and a pandas Series or a one-dimensional array

WIDE_ROLES = ("covariates", "instruments", "controls", "endogenous")


def match_name(name: Hashable, available: Iterable[Hashable]) -> Any:
    """The column that `name` means, forgiving stray spaces and letter case.

    >>> match_name("age", ["Income", " Age "])
    ' Age '
    >>> match_name("incme", ["Income", "Age"])
    Traceback (most recent call last):
    vtecore.inputs.refusal.Refusal: There is no column 'incme'. Did you mean 'Income'?
    """
    columns = list(available)
    matches = [column for column in columns if column == name] or [
        column for column in columns if folded(column) == folded(name)
    ]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise Refusal(
            f"{quoted(name)} fits {len(matches)} columns: {listing(matches)}.",
            "Give each a name of its own.",
        )
    by_folded = {folded(column): column for column in columns}
    close = difflib.get_close_matches(folded(name), by_folded, n=1)
    hint = (
        f"Did you mean {quoted(by_folded[close[0]])}?"
        if close
        else f"The columns are {listing(columns, most=20)}."
    )
    raise Refusal(f"There is no column {quoted(name)}.", hint)


def gather(roles: Mapping[str, Any], data: Any) -> dict[str, list[Piece]]:
    """The columns of every role; a role that is None has none. The first role sets the length."""
    table = _as_table(data)
    pieces: dict[str, list[Piece]] = {}
    rows = None if table is None else len(table)
    for role, value in roles.items():
        pieces[role] = [] if value is None else _pieces(role, value, table, rows)
        if role not in WIDE_ROLES and value is not None and len(pieces[role]) != 1:
            raise Refusal(f"{role} has {len(pieces[role])} columns.", "Give exactly one.")
        if rows is None and pieces[role]:
            rows = len(pieces[role][0][1])
    _check_alignment(pieces)
    return pieces


def _is_polars(value: Any) -> bool:
    return type(value).__module__.startswith("polars")


def _as_table(data: Any) -> Any:
    if data is None or isinstance(data, pd.DataFrame):
        return data
    if _is_polars(data) and hasattr(data, "lazy"):
        return data.lazy().collect()
    raise Refusal(
        f"data is a {type(data).__name__}.",
        "Give a pandas or Polars DataFrame, or leave data out and pass the arrays themselves.",
    )


def _column_names(value: Any, table: Any) -> list[Any] | None:
    """The names in `value`, or None if it holds data rather than names."""
    if isinstance(value, str) or (table is not None and isinstance(value, int)):
        return [value]
    if table is None or not isinstance(value, list | tuple | pd.Index | np.ndarray):
        return None
    if len(value) == len(table) and not (
        isinstance(value[0] if len(value) else "", str) and set(value) <= set(table.columns)
    ):
        return None
    return list(value) if all(isinstance(v, str | int | np.integer) for v in value) else None


def _pieces(role: str, value: Any, table: Any, rows: int | None) -> list[Piece]:
    names = _column_names(value, table)
    if names is not None:
        if table is None:
            raise Refusal(f"{role} is the name {quoted(value)}.", "Pass its table as data=.")
        found = [match_name(name, table.columns) for name in names]
        return [(str(name), _from_polars(table[name])) for name in found]
    value = _from_polars(value)
    if isinstance(value, pd.Series):
        return [(role if value.name is None else str(value.name), value)]
    if isinstance(value, pd.DataFrame):
        return [(str(name), column) for name, column in value.items()]
    if isinstance(value, pd.Index | pd.api.extensions.ExtensionArray):
        return [(role, value)]
    if role == "propensity" and np.ndim(value) == 0:
        return [(role, np.full(rows or 0, value))]
    if _is_list_of_columns(value, rows):
        return [
            piece
            for position, column in enumerate(value)
            for piece in _pieces(f"{role}[{position}]", column, None, rows)
        ]
    return _array_pieces(role, value)


def _from_polars(value: Any) -> Any:
    return value.to_pandas() if _is_polars(value) and hasattr(value, "to_pandas") else value


def _is_list_of_columns(value: Any, rows: int | None) -> bool:
    return (
        isinstance(value, list | tuple)
        and len(value) != rows
        and all(getattr(column, "shape", None) == (rows,) for column in value)
    )


def _array_pieces(role: str, value: Any) -> list[Piece]:
    if sparse.issparse(value):
        value = value.toarray()
    if np.ma.isMaskedArray(value):
        value = value.tolist()  # a masked cell becomes None
    try:
        array = np.asarray(value)
    except ValueError:
        raise Refusal(f"The rows of {role} differ in length.", "Give a full table.") from None
    if array.dtype.kind == "U" and not isinstance(value, np.ndarray):
        array = np.asarray(value, dtype=object)  # NumPy would spell a NaN among text as "nan"
    if array.ndim not in (1, 2):
        raise Refusal(
            f"{role} has shape {array.shape}.",
            "Give one value a row, or a table with a row a unit.",
        )
    if array.ndim == 1 or array.shape[1] == 1:
        return [(role, array.reshape(-1))]
    return [(f"{role}[{position}]", column) for position, column in enumerate(array.T)]


def _check_alignment(pieces: Mapping[str, list[Piece]]) -> None:
    labelled = [
        (role if name.startswith(role) else f"{role} {quoted(name)}", values)
        for role, columns in pieces.items()
        for name, values in columns
    ]
    for label, values in labelled[1:]:
        if len(values) != len(labelled[0][1]):
            raise Refusal(
                f"The rows do not line up: {labelled[0][0]} has {len(labelled[0][1]):,} and "
                f"{label} has {len(values):,}.",
                "Take every piece from the same table.",
            )
    indexed = [(label, values.index) for label, values in labelled if isinstance(values, pd.Series)]
    for label, index in indexed[1:]:
        if not index.equals(indexed[0][1]):
            raise Refusal(
                f"The rows do not line up: {indexed[0][0]} and {label} have different indexes, "
                "or the same in another order.",
                "Join them into one table and pass it as data=.",
            )
