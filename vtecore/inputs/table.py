"""The complete rows of every role, with a record of what was left out."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from vtecore.arrays import Bools, Floats, Ints
from vtecore.inputs.cells import Reading
from vtecore.inputs.columns import WIDE_ROLES, gather
from vtecore.inputs.missing import Missing, MissingRule
from vtecore.inputs.refusal import Option, Refusal
from vtecore.inputs.values import Column, plain, read_labels, read_values
from vtecore.inputs.wording import counted, listing, quoted

__all__ = [
    "DataSummary",
    "Missing",
    "MissingRule",
    "Table",
    "check_choice",
    "check_whole",
    "read_role",
]

# Squares and products of values within these sizes neither overflow nor vanish.
LARGEST_VALUE = 1e60
SMALLEST_RANGE = 1e-60


@dataclass(frozen=True)
class DataSummary:
    """Which rows and columns an estimate rests on."""

    rows: int
    rows_dropped: int
    roles: tuple[tuple[str, tuple[str, ...]], ...]  # each role in use, with its columns
    clusters: int | None
    notes: tuple[str, ...]
    arms: tuple[tuple[Any, int], ...] = ()  # (label, rows): the controls, then the treated
    # The positions of the rows that were used, unless all were.
    used: Ints | None = field(default=None, compare=False, repr=False)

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
        reading = Reading(rule, self.notes)
        self.columns = {
            role: [read_role(role, *piece, role in labelled, reading) for piece in pieces]
            for role, pieces in gather(roles, data).items()
        }
        for role in ("outcome", "treatment"):
            if not self.columns[role]:
                raise Refusal(f"No {role} was given.", "Name its column or pass its values.")
        self.rows = self._rows_given = len(self.columns["outcome"][0].values)
        self._used: Ints | None = None
        if not self.rows:
            raise Refusal("The data have 0 rows.", "Check the file or the filter that made them.")
        self._drop_incomplete(rule.missing)
        self._refuse_codes(rule)
        self._drop_weightless()
        self._check_sizes()

    def numbers(self, role: str) -> Floats:
        """The values of a role that must be one numeric column."""
        column = self.columns[role][0].as_amounts()
        if column.labels is None and not column.is_date:
            return column.values
        found = f"text such as {listing(column.labels, most=3)}" if column.labels else "dates"
        raise Refusal(
            f"The {role} column {quoted(column.name)} holds {found}.",
            "Recode it as numbers.",
            column=column.name,
        )

    def varying_numbers(self, role: str) -> Floats:
        """The same, refusing a constant."""
        values = self.numbers(role)
        if np.ptp(values) == 0:
            raise Refusal(
                f"The {role} {self.name(role)} is constant: it is {values[0]:g} in all "
                f"{counted(self.rows, 'row')}.",
                "Choose a column that varies.",
                column=self.columns[role][0].name,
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
            used=self._used,
        )

    def keep(self, rows: Bools) -> None:
        """Leave out all other rows."""
        self.columns = {role: [c.keep(rows) for c in cs] for role, cs in self.columns.items()}
        self._used = np.flatnonzero(rows) if self._used is None else self._used[rows]
        self.rows = len(self._used)

    def _every_column(self) -> list[Column]:
        return [column for columns in self.columns.values() for column in columns]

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
            raise Refusal(
                f"Values are missing or infinite in {lost}: {counts}.",
                t"Fill them in, or pass {Option('missing', 'drop')} to leave those rows out."
                if complete.any()
                else "No complete row is left: leave the emptiest columns out.",
                column=_only(gaps),
            )
        self.notes.append(f"Dropped {lost} for missing or infinite values: {counts}.")
        self.keep(complete)

    def _refuse_codes(self, rule: MissingRule) -> None:
        found: dict[str, str] = {}
        codes: dict[float, None] = {}
        for column in self._every_column():
            if column.labels is not None or column.is_date:
                continue
            if suspects := rule.suspects(column.values, column.value_labels):
                is_code = np.isin(column.values, suspects)
                others = column.values[~is_code]
                codes |= dict.fromkeys(map(plain, suspects))
                found[column.name] = (
                    f"{quoted(column.name)} has {' or '.join(str(plain(c)) for c in suspects)} in "
                    f"{counted(int(is_code.sum()), 'row')}, apart from its other values "
                    f"({others.min():g} to {others.max():g})"
                )
        if found:
            named = next(iter(codes)) if len(codes) == 1 else list(codes)
            raise Refusal(
                f"A value looks like a code for missing: {'; '.join(found.values())}.",
                t"Pass {Option('na', named)} if it is one, or {Option('not_na', named)} if it is "
                t"an amount.",
                column=_only(found),
            )

    def _drop_weightless(self) -> None:
        if not self.columns["weights"]:
            return
        weights = self.numbers("weights")
        if weights.min() < 0 or weights.max() == 0:
            raise Refusal(
                f"The weights {self.name('weights')} run from {weights.min():g} to "
                f"{weights.max():g}.",
                "Give weights of which none is negative, and some are positive.",
                column=self.columns["weights"][0].name,
            )
        if zeros := int((weights == 0).sum()):
            self.notes.append(f"Dropped {counted(zeros, 'row')} of weight 0.")
            self.keep(weights > 0)

    def _check_sizes(self) -> None:
        for column in self._every_column():
            low, high = column.values.min(), column.values.max()
            if max(-low, high) > LARGEST_VALUE or 0 < high - low < SMALLEST_RANGE:
                raise Refusal(
                    f"{quoted(column.name)} runs from {low:g} to {high:g}, beyond what can be "
                    f"squared safely (sizes from {SMALLEST_RANGE:g} to {LARGEST_VALUE:g}).",
                    "Give it in other units.",
                    column=column.name,
                )


def read_role(role: str, name: str, raw: Any, is_labelled: bool, reading: Reading) -> Column:
    """A column as its role needs it: labels, amounts, or whichever it holds."""
    if is_labelled:
        return read_labels(name, raw, reading)
    column = read_values(name, raw, reading)
    return column if role in (*WIDE_ROLES, "given") else column.as_amounts()


def _only(names: Collection[str]) -> str | None:
    return next(iter(names)) if len(names) == 1 else None


def check_choice(option: str, value: object, choices: tuple[str, ...]) -> None:
    """Refuse an option's value unless it is one of the choices."""
    if not isinstance(value, str) or value not in choices:
        raise Refusal(
            t"{Option(option, in_python=option)} is {quoted(value)}.",
            f"Choose one of {listing(choices)}.",
        )


def check_whole(name: str, value: object, least: int, most: int) -> None:
    """Refuse an option's value unless it is a whole number in this range."""
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise Refusal(
            t"{Option(name, in_python=name)} is {value!r}.",
            f"Give a whole number from {least} to {most:,}.",
        )
