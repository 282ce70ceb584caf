"""From the user's columns to a checked sample for the variance estimators."""

from typing import Any

import numpy as np

from vtecore.arrays import Bools, Floats, effective_size
from vtecore.inputs.encoding import (
    Matrix,
    adds_information,
    drop_columns,
    encode,
    is_first_of_its_copies,
)
from vtecore.inputs.refusal import Option, Refusal
from vtecore.inputs.roles import RoleCorrelations, refuse_reuse, single
from vtecore.inputs.table import MissingRule, Table
from vtecore.inputs.values import Column
from vtecore.inputs.wording import counted, listing, quoted
from vtecore.variance.records import TreatmentSample

MIN_ARM_ROWS = 10
MIN_ARM_CLUSTERS = 5


class TreatmentData:
    """The table, which rows are treated, and the labels of the two arms."""

    def __init__(
        self, roles: dict[str, Any], data: Any, treated: Any, missing: MissingRule
    ) -> None:
        optional = dict.fromkeys(("covariates", "given", "propensity", "weights", "clusters"))
        roles = roles | {role: roles.get(role) for role in optional}
        self.table = Table(roles, data, missing, labelled=("treatment", "clusters"))
        (column,) = self.table.columns["treatment"]
        code = _treated_code(column, treated)
        labels = column.labels or ()
        self.treated: Bools = column.values == code
        self.labels = (labels[1 - code], labels[code])
        self._check_arms()

    @property
    def arms(self) -> tuple[tuple[Any, int], ...]:
        """(label, rows) for the controls, then the treated."""
        sizes = np.bincount(self.treated, minlength=2).tolist()
        return tuple(zip(self.labels, sizes, strict=True))

    def sample(self, columns: list[Column], as_given: bool) -> tuple[TreatmentSample, Matrix]:
        """The sample with these covariates. `as_given` keeps repeats, which change distances."""
        table = self.table
        outcome = table.varying_numbers("outcome")
        treatment = self.treated.astype(float)
        refuse_reuse(table, {"outcome": outcome, "treatment": treatment})
        covariates = encode("covariates", columns, table.rows, table.notes)
        related = RoleCorrelations(
            {
                "outcome": single(table, "outcome", outcome),
                "treatment": single(table, "treatment", treatment),
                "covariates": covariates,
            }
        )
        related.refuse_copies("treatment", ["covariates"])
        related.refuse_copies("outcome", ["covariates"])
        if not as_given:
            # With about as many columns as rows, linear dependence says nothing about a column.
            is_wide = 2 * len(covariates.names) > table.rows
            useful = is_first_of_its_copies if is_wide else adds_information
            keep = useful(related.among("covariates"))
            covariates = drop_columns("covariates", covariates, keep, table.notes)
        sample = TreatmentSample(
            outcome,
            self.treated,
            covariates.values,
            table.weights(),
            table.clusters(),
            self._propensity(),
        )
        return sample, covariates

    def _propensity(self) -> Floats | None:
        if not self.table.columns["propensity"]:
            return None
        values = self.table.numbers("propensity")
        if not 0 < values.min() <= values.max() < 1:
            raise Refusal(
                f"The propensity {self.table.name('propensity')} runs from {values.min():g} to "
                f"{values.max():g}.",
                f"Give each row's chance of {quoted(self.labels[1])}, strictly between 0 and 1; "
                "at 0 or 1 there is no overlap.",
                column=self.table.columns["propensity"][0].name,
            )
        return values

    def _check_arms(self) -> None:
        weights, clusters = self.table.weights(), self.table.clusters()
        arms = (~self.treated, self.treated)
        measures = [
            ("row", MIN_ARM_ROWS, [int(arm.sum()) for arm in arms]),
            ("effective row", MIN_ARM_CLUSTERS, [int(effective_size(weights[a])) for a in arms]),
        ]
        if clusters is not None:
            spread = [np.count_nonzero(np.bincount(clusters[arm])) for arm in arms]
            measures.append(("cluster", MIN_ARM_CLUSTERS, [int(count) for count in spread]))
        for unit, least, sizes in measures:
            if min(sizes) < least:
                found = " and ".join(
                    f"{quoted(label)} has {counted(size, unit)}"
                    for label, size in zip(self.labels, sizes, strict=True)
                )
                raise Refusal(
                    f"An arm of {self.table.name('treatment')} is too small: {found}.",
                    f"A variance needs at least {counted(least, unit)} in each arm; use more data.",
                    column=self.table.columns["treatment"][0].name,
                )


def _treated_code(column: Column, treated: Any) -> int:
    labels = column.labels or ()
    if len(labels) != 2:
        sizes = np.bincount(column.values.astype(np.intp))
        found = ", ".join(
            f"{quoted(label)} ({counted(int(size), 'row')})"
            for label, size in zip(labels[:6], sizes, strict=False)
        )
        remedy = (
            "It is constant, so the other arm is empty (0 rows); use data with both arms."
            if len(labels) == 1
            else "Keep the rows of the two arms to compare; for a continuous treatment, use ame."
        )
        raise Refusal(
            f"The treatment {quoted(column.name)} must have two arms, but has {len(labels):,}: "
            f"{found}{', …' if len(labels) > 6 else ''}.",
            remedy,
            column=column.name,
        )
    if treated is None and None in (column.find(False), column.find(True)):
        raise Refusal(
            f"The arms of {quoted(column.name)} are {listing(labels)}.",
            t"Say which is the treated one with {Option('treated')}.",
            column=column.name,
        )
    code = column.find(True if treated is None else treated)
    if code is None:
        raise Refusal(
            t"{Option('treated')} is {quoted(treated)}, but the arms of {quoted(column.name)} are "
            t"{listing(labels)}.",
            "Choose one of them.",
            column=column.name,
        )
    return code
