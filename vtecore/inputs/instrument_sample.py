"""From the user's columns to a checked sample for the instrumental estimators."""

from dataclasses import replace
from typing import Any

import numpy as np

from vtecore.arrays import Bools, Floats, effective_size
from vtecore.inputs.encoding import (
    Matrix,
    adds_information,
    correlations,
    drop_columns,
    encode,
    is_first_of_its_copies,
)
from vtecore.inputs.refusal import Refusal
from vtecore.inputs.roles import RoleCorrelations, refuse_reuse, same_order, single, two_roles
from vtecore.inputs.table import MissingRule, Table
from vtecore.inputs.values import Column
from vtecore.inputs.wording import counted, listing, quoted
from vtecore.iv.baselines import within
from vtecore.iv.records import InstrumentSample

# Rows needed beyond one for each column.
SPARE_ROWS = 15
MIN_CLUSTERS = 5
# A categorical control with up to this many levels, such as the month, gets a coefficient for each.
FEW_LEVELS = 12
USE_2SLS = "For one slope, use the 2SLS baseline, vtecore.baselines.two_stage_least_squares."


class InstrumentData:
    """The table, its sample, and the names of the columns that enter the model linearly.

    Categorical controls with many levels are absorbed, unless `absorb` is false or the data are
    wanted `as_given`, as the published method takes them.
    """

    def __init__(
        self,
        roles: dict[str, Any],
        data: Any,
        missing: MissingRule,
        as_given: bool = False,
        absorb: bool = True,
    ) -> None:
        self.table = table = Table(roles, data, missing, labelled=("clusters",))
        outcome, treatment = table.varying_numbers("outcome"), table.varying_numbers("treatment")
        refuse_reuse(table, {"outcome": outcome, "treatment": treatment})
        most = FEW_LEVELS if absorb and not as_given else np.inf
        factors = [column for column in table.columns["controls"] if column.labels]
        absorbed = [column for column in factors if len(column.labels or ()) > most]
        matrices = {
            role: encode(
                role, [c for c in table.columns[role] if c not in absorbed], table.rows, table.notes
            )
            for role in ("instruments", "controls", "endogenous")
        }
        self._check_size(sum(len(matrix.names) for matrix in matrices.values()), absorbed)
        whole = InstrumentSample(
            outcome,
            treatment,
            instruments=matrices["instruments"].values,
            controls=matrices["controls"].values,
            endogenous=matrices["endogenous"].values,
            weights=table.weights(),
            clusters=table.clusters(),
            absorbed=tuple(column.values.astype(np.intp) for column in absorbed),
            expanded=tuple(c.values.astype(np.intp) for c in factors if c not in absorbed),
        )
        net = within(whole)
        related = RoleCorrelations(
            {
                "outcome": single(table, "outcome", net.outcome),
                "treatment": single(table, "treatment", net.treatment),
                **{role: replace(m, values=getattr(net, role)) for role, m in matrices.items()},
            }
        )
        related.refuse_copies("treatment", matrices)
        related.refuse_copies("outcome", matrices)
        related.refuse_copies("endogenous", ["instruments", "controls"])
        if not any(column.labels for column in table.columns["instruments"]):
            related.refuse_copies("instruments", ["controls"])
        self._check_treatment(related, treatment, matrices["instruments"])

        controls = matrices["controls"]
        # The published model has no intercept, so there a constant control is of use.
        among_controls = (
            correlations([controls.values], centre=False) if as_given else related.among("controls")
        )
        has_line = adds_information(among_controls)
        is_spanned = ~has_line & (among_controls.diagonal() > 0) & (absorb and not as_given)
        if is_spanned.any():
            is_spanned &= _may_be_codes(controls)
        spanned = controls.select(is_spanned)
        if spanned.names:
            table.notes.append(
                f"No coefficient is given for {listing(spanned.names)}, whose trend is a linear "
                "combination of the other controls."
            )
        others = controls.select(~is_spanned)
        controls = drop_columns("controls", others, has_line[~is_spanned], table.notes)
        instruments, endogenous = (
            self._beyond_controls(related, role, matrices[role])
            for role in ("instruments", "endogenous")
        )
        self._check_count(instruments, endogenous)
        self.instruments = instruments
        self.control_names = controls.names + spanned.names
        self.linear_names = controls.names + endogenous.names
        self.sample = replace(
            whole,
            instruments=instruments.values,
            controls=controls.values,
            endogenous=endogenous.values,
            spanned=tuple(spanned.values.T),
        )

    def check_identifies_curve(self) -> None:
        """Refuse what is enough for a straight line, but not for a curve."""
        if _is_two_valued(self.sample.treatment):
            raise Refusal(
                f"The treatment {self.table.name('treatment')} has only 2 values, so it has no "
                f"curve or slope to average.",
                USE_2SLS,
                column=self.table.columns["treatment"][0].name,
            )
        if len(self.instruments.names) == 1 and _is_two_valued(self.instruments.values[:, 0]):
            raise Refusal(
                f"The instrument {quoted(self.instruments.sources[0])} has only 2 values, and a "
                f"single two-valued instrument cannot identify a curve.",
                USE_2SLS,
                column=self.instruments.sources[0],
            )

    def _beyond_controls(self, related: RoleCorrelations, role: str, matrix: Matrix) -> Matrix:
        adds = adds_information(related.among("controls", role))
        return drop_columns(role, matrix, adds[len(adds) - len(matrix.names) :], self.table.notes)

    def _check_size(self, columns: int, absorbed: list[Column]) -> None:
        table = self.table
        levels = {column.name: len(column.labels or ()) for column in absorbed}
        if levels and table.rows < sum(levels.values()) + columns + SPARE_ROWS:
            name = max(levels, key=levels.__getitem__)
            raise Refusal(
                f"{quoted(name)} looks like an identifier: it has {levels[name]:,} distinct "
                f"values in {counted(table.rows, 'row')}, and an effect for each leaves too few.",
                "Leave it out, or group its values.",
                column=name,
            )
        effective = round(effective_size(table.weights()))
        if table.rows < columns + SPARE_ROWS or effective < SPARE_ROWS:
            weighted = f", worth {effective:,} once weighted," if effective < table.rows else ""
            raise Refusal(
                f"The data have {counted(table.rows, 'row')}{weighted} and at least "
                f"{columns + SPARE_ROWS:,} are needed for {counted(columns, 'column')} of "
                "instruments and regressors.",
                "Use more rows or fewer columns.",
            )
        clusters = table.summary().clusters
        if clusters is not None and clusters < MIN_CLUSTERS:
            raise Refusal(
                f"{table.name('clusters')} makes {counted(clusters, 'cluster')}; an interval "
                f"needs at least {MIN_CLUSTERS}.",
                "Cluster at a finer level.",
                column=table.columns["clusters"][0].name,
            )

    def _check_treatment(
        self, related: RoleCorrelations, treatment: Floats, instruments: Matrix
    ) -> None:
        name = self.table.columns["treatment"][0].name
        for others in (("controls", "endogenous"), ("controls", "instruments")):
            if not adds_information(related.among(*others, "treatment"))[-1]:
                used = [role for role in others if self.table.columns[role]]
                raise Refusal(
                    f"The treatment {quoted(name)} is an exact linear combination of the "
                    f"{' and '.join(used)}, so it has two roles.",
                    "Leave out the columns it is made from.",
                    column=name,
                )
        for source, instrument in zip(instruments.sources, instruments.values.T, strict=True):
            if same_order(treatment, instrument):
                raise two_roles(("treatment", name), ("instruments", source))

    def _check_count(self, instruments: Matrix, endogenous: Matrix) -> None:
        given = [column.name for column in self.table.columns["instruments"]]
        if given and not instruments.names:
            raise Refusal(
                f"The instrument {listing(given)} is constant in all "
                f"{counted(self.table.rows, 'row')}, or determined by the controls.",
                "Choose one that varies on its own.",
            )
        if len(instruments.names) <= len(endogenous.names):
            raise Refusal(
                f"There are {counted(len(instruments.names), 'usable instrument')} for "
                f"{counted(1 + len(endogenous.names), 'endogenous regressor')}, the treatment "
                "included.",
                "Give at least one instrument for each.",
            )


def _may_be_codes(controls: Matrix) -> Bools:
    """Which columns are whole numbers with three values or more, and no copy of an earlier such."""
    chosen = np.array([not (x % 1).any() and not _is_two_valued(x) for x in controls.values.T])
    if chosen.any():
        chosen[chosen.copy()] = is_first_of_its_copies(correlations([controls.values[:, chosen]]))
    return chosen


def _is_two_valued(values: Floats) -> bool:
    return bool(((values == values.min()) | (values == values.max())).all())
