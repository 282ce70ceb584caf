"""Turn typed columns into a matrix, and find the columns that repeat others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from vtecore.arrays import Bools, Floats
from vtecore.inputs.refusal import Option, Refusal
from vtecore.inputs.values import Column
from vtecore.inputs.wording import counted, listing, quoted

MAX_COLUMNS = 2_000
MAX_CELLS = 200_000_000
# A column is redundant when the earlier ones leave less than this share of its variance.
REDUNDANT = 1e-10
# A copy may have been rounded on its way through a file, so the bar is lower.
COPIED = 1e-6
CHUNK_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Matrix:
    """Numeric columns, with their names and those of the user's columns that they came from."""

    values: Floats
    names: tuple[str, ...]
    sources: tuple[str, ...]

    def select(self, keep: Bools) -> Self:
        """The chosen columns."""
        if keep.all():
            return self
        chosen = np.flatnonzero(keep)
        names = tuple(self.names[i] for i in chosen)
        return type(self)(self.values[:, keep], names, tuple(self.sources[i] for i in chosen))


def encode(role: str, columns: Sequence[Column], rows: int, notes: list[str]) -> Matrix:
    """Numbers stay as they are; each category but the commonest becomes a 0/1 column."""
    for column in columns:
        check_categories(column, notes)
    widths = [1 if column.labels is None else max(len(column.labels) - 1, 1) for column in columns]
    if sum(widths) > MAX_COLUMNS or sum(widths) * rows > MAX_CELLS:
        widest = columns[int(np.argmax(widths))]
        advice = (
            f"group the categories of {quoted(widest.name)}" if widest.labels else "sample rows"
        )
        raise Refusal(
            f"The {role} make {counted(sum(widths), 'column')} of {counted(rows, 'row')}; the "
            f"limit is {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells.",
            f"Use fewer columns, or {advice}.",
            column=widest.name,
        )
    values = np.empty((sum(widths), rows))
    names: list[str] = []
    sources: list[str] = []
    for column, width in zip(columns, widths, strict=True):
        block = values[len(names) : len(names) + width]
        sources += [column.name] * width
        if column.labels is None or len(column.labels) == 1:
            block[0] = column.values
            names.append(column.name)
            continue
        reference = np.bincount(column.values.astype(np.intp)).argmax()
        others = np.delete(np.arange(len(column.labels)), reference)
        block[:] = column.values == others[:, None]
        names += [f"{column.name}={column.labels[code]}" for code in others]
    return Matrix(np.ascontiguousarray(values.T), tuple(names), tuple(sources))


def correlations(blocks: Sequence[Floats], centre: bool = True) -> Floats:
    """Correlations among the blocks' columns, side by side; a constant has 0, even with itself."""
    origin = np.concatenate([block[0] for block in blocks]) * centre
    rows = len(blocks[0])
    products, sums = np.zeros((len(origin), len(origin))), np.zeros(len(origin))
    for start in range(0, rows, CHUNK_ROWS):
        chunk = np.hstack([block[start : start + CHUNK_ROWS] for block in blocks]) - origin
        products += chunk.T @ chunk
        sums += chunk.sum(axis=0)
    products -= centre * np.outer(sums, sums) / rows
    scale = np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), np.inf))
    return np.asarray(products / scale / scale[:, None])


def adds_information(correlation: Floats, tolerance: float = REDUNDANT) -> Bools:
    """For each column, whether it is more than a linear combination of those before it.

    >>> x = np.array([[0.0, 1, 1, 7], [1, 0, 1, 7], [1, 1, 2, 7], [3, 0, 3, 7]])
    >>> adds_information(correlations([x])).tolist()
    [True, True, False, False]
    """
    factor = np.zeros_like(correlation)
    for j in range(len(correlation)):
        left = correlation[j:, j] - factor[j:, :j] @ factor[j, :j]
        if left[0] > tolerance:
            factor[j:, j] = left / np.sqrt(left[0])
    return np.asarray(factor.diagonal() > 0)


def is_first_of_its_copies(correlation: Floats) -> Bools:
    """For each column, whether it varies and is not an earlier one in other units."""
    copies = np.tril(1 - correlation**2 < REDUNDANT, k=-1)
    return np.asarray((correlation.diagonal() > 0) & ~copies.any(axis=1))


def drop_columns(role: str, matrix: Matrix, keep: Bools, notes: list[str]) -> Matrix:
    """The matrix with the kept columns only, noting the others."""
    if not keep.all():
        dropped = listing(matrix.select(~keep).names, most=20)
        notes.append(f"Dropped from the {role} as constant or redundant: {dropped}.")
    return matrix.select(keep)


def check_categories(column: Column, notes: list[str]) -> None:
    """Refuse an identifier, and note labels that may be one label typed in two ways."""
    labels = column.labels or ()
    if len(labels) > max(len(column.values) / 2, 10):
        raise Refusal(
            f"{quoted(column.name)} looks like an identifier: it has {len(labels):,} distinct "
            f"values in {counted(len(column.values), 'row')}, such as {quoted(labels[0])}.",
            t"Leave it out, or pass it as {Option('clusters')} if rows share it.",
            column=column.name,
        )
    spellings: dict[str, list[object]] = {}
    for label in labels:
        spellings.setdefault(str(label).casefold(), []).append(label)
    if alike := [label for group in spellings.values() if len(group) > 1 for label in group]:
        notes.append(
            f"In {quoted(column.name)}, {listing(alike)} differ only in letter case and count "
            "as different categories."
        )
