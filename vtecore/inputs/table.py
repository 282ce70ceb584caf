"""The complete rows of every role, with a record of what was left out."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

import numpy as np

from vtecore.arrays import Bools, Floats, Ints
from vtecore.inputs.columns import gather
from vtecore.inputs.values import Column, read_labels, read_values
from vtecore.inputs.wording import counted, listing, quoted

Missing = Literal["raise", "drop"]

# Squares and products of values within these sizes neither overflow nor vanish.
LARGEST_VALUE = 1e60
SMALLEST_RANGE = 1e-60


@dataclass(frozen=True)
class MissingRule:
    """Which values are missing, and what becomes of their rows."""

    missing: Missing = "raise"
    na: Any = ()
    not_na: Any = ()


@dataclass(frozen=True)
class DataSummary:
    """Which rows and columns an estimate rests on."""

    rows: int
    rows_dropped: int
    roles: tuple[tuple[str, tuple[str, ...]], ...]  # each role in use, with its columns
    clusters: int | None
    notes: tuple[str, ...]
    arms: tuple[tuple[Any, int], ...] = ()  # (label, rows): the controls, then the treated

    def columns(self, role: str) -> tuple[str, ...]:
        """The names of a role's columns."""
        return dict(self.roles).get(role, ())


class Table:
    """Typed columns by role, cut to the rows that can be used."""

    def __init__(
        self, roles: Mapping[str, Any], data: Any, rule: MissingRule, labelled: tuple[str, ...]
    ) -> None:
        check_choice("missing", rule.missing, ("raise", "drop"))
        self.notes: list[str] = []
        self.columns = {
            role: [(read_labels if role in labelled else read_values)(*piece) for piece in pieces]
            for role, pieces in gather(roles, data).items()
        }
        for role in ("outcome", "treatment"):
            if not self.columns[role]:
                raise ValueError(f"No {role} was given; name its column or pass its values.")
        self.rows = self._rows_given = len(self.columns["outcome"][0].values)
        if not self.rows:
            raise ValueError("The data have 0 rows; check the file or the filter that made them.")
        self._drop_incomplete(rule.missing)
        self._drop_weightless()
        self._check_sizes()

    def numbers(self, role: str) -> Floats:
        """The values of a role that must be one numeric column."""
        (column,) = self.columns[role]
        if column.labels is None and not column.is_date:
            return column.values
        if column.labels and all(isinstance(label, int | float) for label in column.labels):
            return np.array(column.labels, dtype=float)[column.values.astype(np.intp)]
        found = f"text such as {listing(column.labels, most=3)}" if column.labels else "dates"
        raise ValueError(
            f"The {role} column {quoted(column.name)} holds {found}; recode it as numbers."
        )

    def varying_numbers(self, role: str) -> Floats:
        """The same, refusing a constant."""
        values = self.numbers(role)
        if np.ptp(values) == 0:
            raise ValueError(
                f"The {role} {self.name(role)} is constant: it is {values[0]:g} in all "
                f"{counted(self.rows, 'row')}. Choose a column that varies."
            )
        return values

    def name(self, role: str) -> str:
        """The quoted name of a role's column."""
        return listing(column.name for column in self.columns[role])

    def weights(self) -> Floats:
        """The sample weights, scaled to mean 1."""
        weights = self.numbers("weights") if self.columns["weights"] else np.ones(self.rows)
        return weights / float(weights.mean())

    def clusters(self) -> Ints | None:
        """Each row's cluster, numbered from 0."""
        columns = self.columns["clusters"]
        return columns[0].values.astype(np.intp) if columns else None

    def summary(self, arms: tuple[tuple[Any, int], ...] = ()) -> DataSummary:
        """The record that a result keeps."""
        clusters = self.clusters()
        return DataSummary(
            rows=self.rows,
            rows_dropped=self._rows_given - self.rows,
            roles=tuple(
                (role, tuple(column.name for column in columns))
                for role, columns in self.columns.items()
                if columns
            ),
            clusters=None if clusters is None else int(clusters.max()) + 1,
            notes=tuple(self.notes),
            arms=arms,
        )

    def _every_column(self) -> list[Column]:
        return [column for columns in self.columns.values() for column in columns]

    def _keep(self, rows: Bools) -> None:
        self.columns = {role: [c.keep(rows) for c in cs] for role, cs in self.columns.items()}
        self.rows = int(rows.sum())

    def _drop_incomplete(self, missing: Missing) -> None:
        complete = np.ones(self.rows, dtype=bool)
        gaps: dict[str, int] = {}
        for column in self._every_column():
            finite = np.isfinite(column.values)
            if not finite.all():
                gaps[column.name] = int((~finite).sum())
                complete &= finite
        if not gaps:
            return
        counts = ", ".join(f"{quoted(name)} has {count:,}" for name, count in gaps.items())
        lost = f"{int((~complete).sum()):,} of {counted(self.rows, 'row')}"
        if missing == "raise" or not complete.any():
            remedy = (
                'Fill them in, or pass missing="drop" to leave those rows out.'
                if complete.any()
                else "No complete row is left: leave the emptiest columns out."
            )
            raise ValueError(f"Values are missing or infinite in {lost}: {counts}. {remedy}")
        self.notes.append(f"Dropped {lost} for missing or infinite values: {counts}.")
        self._keep(complete)

    def _drop_weightless(self) -> None:
        if not self.columns["weights"]:
            return
        weights = self.numbers("weights")
        if weights.min() < 0 or weights.max() == 0:
            raise ValueError(
                f"The weights {self.name('weights')} run from {weights.min():g} to "
                f"{weights.max():g}; none may be negative, and some must be positive."
            )
        if zeros := int((weights == 0).sum()):
            self.notes.append(f"Dropped {counted(zeros, 'row')} of weight 0.")
            self._keep(weights > 0)

    def _check_sizes(self) -> None:
        for column in self._every_column():
            low, high = column.values.min(), column.values.max()
            if max(-low, high) > LARGEST_VALUE or 0 < high - low < SMALLEST_RANGE:
                raise ValueError(
                    f"{quoted(column.name)} runs from {low:g} to {high:g}, beyond what can be "
                    f"squared safely (sizes from {SMALLEST_RANGE:g} to {LARGEST_VALUE:g}). "
                    "Give it in other units."
                )


def check_choice(option: str, value: object, choices: tuple[str, ...]) -> None:
    """Refuse an option's value unless it is one of the choices."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{option} is {quoted(value)}; choose one of {listing(choices)}.")


def check_whole(name: str, value: object, least: int, most: int) -> None:
    """Refuse an option's value unless it is a whole number in this range."""
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise ValueError(f"{name} is {value!r}; give a whole number from {least} to {most:,}.")
