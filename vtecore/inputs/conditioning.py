"""The variable that CVTE is conditioned on, and the values at which it is wanted."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vtecore.arrays import Floats
from vtecore.inputs.encoding import COPIED, correlations
from vtecore.inputs.refusal import Option, Refusal
from vtecore.inputs.roles import two_roles
from vtecore.inputs.treatment_sample import TreatmentData
from vtecore.inputs.values import Column, read_values
from vtecore.inputs.wording import counted, listing, quoted
from vtecore.variance.records import Conditioning

# A numeric column with at most this many values is a set of groups, if each is large enough.
FEW_VALUES = 10
MAX_GROUPS = 100
MIN_GROUP_ROWS = 5
MAX_POINTS = 1_000
GRID_POINTS = 25
GRID_QUANTILES = (0.05, 0.95)
AT = Option("at")


@dataclass(frozen=True, eq=False)
class Given:
    """V for the estimator, and the wanted values as the user knows them."""

    column: Column
    conditioning: Conditioning
    shown_at: NDArray[Any]

    def is_same(self, other: Column) -> bool:
        """Whether a covariate is V itself."""
        return np.array_equal(self.column.values, other.values)


def read_given(data: TreatmentData, at: Any) -> Given:
    """Decide whether V is the treatment, a set of groups or continuous, and check `at`."""
    if not data.table.columns["given"]:
        raise Refusal("given is None.", "Name the column that the variance should depend on.")
    (column,) = data.table.columns["given"]
    if np.ptp(column.values) == 0:
        raise Refusal(
            f"given {quoted(column.name)} is constant.",
            "Choose another, or use vte.",
            column=column.name,
        )
    if _is_copy(column, data.table.numbers("outcome")):
        raise two_roles(("outcome", data.table.columns["outcome"][0].name), ("given", column.name))
    wanted = None if at is None else _listed(at)
    if _is_copy(column, data.treated.astype(float)):
        (arms,) = data.table.columns["treatment"]
        codes = _codes(replace(arms, name=column.name, labels=data.labels), wanted)
        conditioning = Conditioning(data.treated.astype(float), codes, "treatment")
        return Given(column, conditioning, _shown(data.labels, codes))
    if column.labels is not None:
        return _groups(data, column, wanted)
    distinct = len(pd.unique(column.values))
    if distinct <= FEW_VALUES and not column.is_date:
        try:
            return _groups(data, column, wanted)
        except Refusal:
            if distinct == 2:
                raise
    return _continuous(column, wanted)


def _is_copy(column: Column, other: Floats) -> bool:
    return bool(1 - correlations([column.values[:, None], other[:, None]])[0, 1] ** 2 < COPIED)


def _listed(at: Any) -> list[Any]:
    wanted = [at] if np.ndim(at) == 0 else list(at)
    if np.ndim(at) > 1 or not 0 < len(wanted) <= MAX_POINTS:
        raise Refusal(
            t"{AT} has shape {np.shape(at)}.", f"Give a list of 1 to {MAX_POINTS:,} values."
        )
    return wanted


def _codes(groups: Column, wanted: list[Any] | None) -> Floats:
    name, labels = groups.name, groups.labels or ()
    if wanted is None:
        return np.arange(len(labels), dtype=float)
    codes = [groups.find(label) for label in wanted]
    if None in codes:
        raise Refusal(
            t"{AT} has {quoted(wanted[codes.index(None)])}, but the values of {quoted(name)} are "
            t"{listing(labels)}.",
            "Choose among them.",
            column=name,
        )
    return np.array(codes, dtype=float)


def _shown(labels: tuple[Any, ...], codes: Floats) -> NDArray[Any]:
    numeric = all(isinstance(label, int | float) for label in labels)
    return np.array([labels[int(code)] for code in codes], dtype=None if numeric else object)


def _groups(data: TreatmentData, column: Column, wanted: list[Any] | None) -> Given:
    groups = column.as_categories()
    labels = groups.labels or ()
    if len(labels) > MAX_GROUPS:
        raise Refusal(
            f"given {quoted(column.name)} has {len(labels):,} categories; the limit is "
            f"{MAX_GROUPS}.",
            "Merge some, or choose a column that is not an identifier.",
            column=column.name,
        )
    codes = _codes(groups, wanted)
    cells = 2 * groups.values.astype(np.intp) + data.treated
    sizes = np.bincount(cells, minlength=2 * len(labels)).reshape(-1, 2)
    for code in codes.astype(np.intp):
        if sizes[code].min() < MIN_GROUP_ROWS:
            raise Refusal(
                f"Where {quoted(column.name)} is {quoted(labels[code])}, arm "
                f"{quoted(data.labels[0])} has {counted(sizes[code, 0], 'row')} and arm "
                f"{quoted(data.labels[1])} has {sizes[code, 1]:,}; each needs {MIN_GROUP_ROWS}.",
                t"Merge small groups, or choose the others with {AT}.",
                column=column.name,
            )
    return Given(column, Conditioning(groups.values, codes, "categorical"), _shown(labels, codes))


def _continuous(column: Column, wanted: list[Any] | None) -> Given:
    low, high = column.values.min(), column.values.max()
    if wanted is None:
        first, last = np.quantile(column.values, GRID_QUANTILES)
        points = np.unique(np.linspace(first, last, GRID_POINTS))
    else:
        read = read_values("at", pd.Series(wanted))
        points = read.values
        outside = ~((low <= points) & (points <= high)) | (read.labels is not None)
        if outside.any():
            ends = _in_users_terms(column, np.array([low, high]))
            raise Refusal(
                t"{AT} has {quoted(wanted[int(outside.argmax())])}, but {quoted(column.name)} runs "
                t"from {ends[0]} to {ends[1]}.",
                "Choose values within the data.",
                column=column.name,
            )
    conditioning = Conditioning(column.values, points, "continuous")
    return Given(column, conditioning, _in_users_terms(column, points))


def _in_users_terms(column: Column, points: Floats) -> NDArray[Any]:
    return (points * 86_400).round().astype("datetime64[s]") if column.is_date else points
