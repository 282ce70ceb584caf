"""From the user's columns to a checked sample for the variance estimators."""

from typing import Any

import numpy as np
import pandas as pd

from vtecore.arrays import Bools, Floats, Ints, effective_size
from vtecore.inputs.encoding import (
    COPIED,
    adds_information,
    check_categories,
    drop_columns,
    encode,
    is_first_of_its_copies,
)
from vtecore.inputs.refusal import Option, Refusal
from vtecore.inputs.repeats import settle_repeats
from vtecore.inputs.roles import RoleCorrelations, refuse_reuse, same_order, single
from vtecore.inputs.table import MissingRule, Table
from vtecore.inputs.values import Column
from vtecore.inputs.wording import counted, listing, quoted
from vtecore.variance.records import TreatmentSample

MIN_ARM_ROWS = 10
MIN_ARM_CLUSTERS = 5
# Clusters are adjusted for if at least this share of the rows is in one that holds both arms.
MIXED_ROWS = 0.25
OVERLAP_BINS = 20


class TreatmentData:
    """The table, which rows are treated, and the labels of the two arms.

    The published methods take the data `as_given`: with repeated rows and columns, and categories
    as 0/1 columns. Otherwise categories stay codes, and the clusters may join them.
    """

    def __init__(
        self, roles: dict[str, Any], data: Any, treated: Any, missing: MissingRule, as_given: bool
    ) -> None:
        optional = dict.fromkeys(("covariates", "given", "propensity", "weights", "clusters"))
        roles = roles | {role: roles.get(role) for role in optional}
        self.table = Table(roles, data, missing, labelled=("treatment", "clusters"))
        (column,) = self.table.columns["treatment"]
        code = _treated_code(column, treated)
        labels = column.labels or ()
        self.as_given = as_given
        if not as_given:
            settle_repeats(self.table, column.values == code)
        self.treated: Bools = self.table.columns["treatment"][0].values == code
        self.labels = (labels[1 - code], labels[code])
        self._check_arms()

    @property
    def arms(self) -> tuple[tuple[Any, int], ...]:
        """(label, rows) for the controls, then the treated."""
        sizes = np.bincount(self.treated, minlength=2).tolist()
        return tuple(zip(self.labels, sizes, strict=True))

    def sample(self, columns: list[Column]) -> TreatmentSample:
        """The sample with these covariates."""
        table, as_given = self.table, self.as_given
        outcome = table.varying_numbers("outcome")
        treatment = self.treated.astype(float)
        refuse_reuse(table, {"outcome": outcome, "treatment": treatment})
        coded = [c for c in columns if not as_given and len(c.labels or ()) > 2]
        for column in coded:
            check_categories(column, table.notes)
        covariates = encode(
            "covariates", [c for c in columns if c not in coded], table.rows, table.notes
        )
        related = RoleCorrelations(
            {
                "outcome": single(table, "outcome", outcome),
                "treatment": single(table, "treatment", treatment),
                "covariates": covariates,
            }
        )
        related.refuse_copies("treatment", ["covariates"])
        related.refuse_copies("outcome", ["covariates"])
        has_clusters = False
        if not as_given:
            # With about as many columns as rows, linear dependence says nothing about a column.
            is_wide = 2 * len(covariates.names) > table.rows
            keep = (is_first_of_its_copies if is_wide else adds_information)(
                related.among("covariates")
            )
            if not is_wide:
                self._refuse_sum(covariates.sources, related.among("covariates", "outcome"), keep)
            self._refuse_recoding(columns, outcome)
            covariates = drop_columns("covariates", covariates, keep, table.notes)
            has_clusters = self._add_clusters(coded)
        values = np.column_stack([covariates.values, *(column.values for column in coded)])
        return TreatmentSample(
            outcome,
            self.treated,
            values,
            table.weights(),
            table.clusters(),
            self._propensity(),
            categories=tuple(range(len(covariates.names), values.shape[1])),
            has_cluster_covariate=has_clusters,
        )

    def no_overlap(self, columns: list[Column]) -> Refusal:
        """The refusal, naming the covariate that by itself tells the arms apart best."""

        def left_over(column: Column) -> float:
            bins: Any = column.values
            if column.labels is None and len(np.unique_values(bins)) > len(bins) / 4:
                bins = np.searchsorted(np.quantile(bins, np.linspace(0, 1, OVERLAP_BINS)), bins)
            groups = pd.Series(self.treated).groupby(bins)
            return float(groups.var().mean())

        name = min(columns or self.table.columns["clusters"], key=left_over).name
        (_, controls), (_, treated) = self.arms
        return Refusal(
            f"The covariates determine the treatment: there is no overlap between the {treated:,} "
            f"treated and {controls:,} untreated rows. "
            f"The one that best predicts it is {quoted(name)}.",
            "Leave out covariates that record or follow from the treatment, or keep only the "
            "kinds of unit that occur in both arms.",
            column=name,
        )

    def _add_clusters(self, coded: list[Column]) -> bool:
        """Add the clusters to the categories if they hold both arms. Say if they are among them."""
        clusters = self.table.clusters()
        if clusters is None:
            return False
        (column,) = self.table.columns["clusters"]
        if any(
            len(c.labels or ()) == len(column.labels or ()) and _determines(c.values, clusters)
            for c in coded
        ):
            return True
        share = (np.bincount(clusters, self.treated) / np.bincount(clusters))[clusters]
        if np.mean((share > 0) & (share < 1)) < MIXED_ROWS:
            return False
        coded.append(column)
        self.table.notes.append(
            f"The clusters of {quoted(column.name)} hold both arms, so they are adjusted for."
        )
        return True

    def _refuse_sum(self, names: tuple[str, ...], correlation: Floats, keep: Bools) -> None:
        """Refuse an outcome, last in `correlation`, that is a linear combination of covariates."""
        kept = np.flatnonzero(keep)
        with_outcome = correlation[kept, -1]
        slopes = np.linalg.solve(correlation[np.ix_(kept, kept)], with_outcome)
        if 1 - slopes @ with_outcome < COPIED:
            raise self._reproduced([names[i] for i in kept[slopes**2 > COPIED]])

    def _refuse_recoding(self, columns: list[Column], outcome: Floats) -> None:
        """Refuse a covariate that is the outcome on another scale, or whose levels fix it."""
        for column in columns:
            values = column.values
            if _determines(values, outcome) if column.labels else same_order(values, outcome):
                raise self._reproduced([column.name])

    def _reproduced(self, names: list[str]) -> Refusal:
        return Refusal(
            f"The outcome {self.table.name('outcome')} can be worked out exactly from the "
            f"covariates {listing(names)}, which leaves no room for an effect.",
            "Use only covariates that were settled before the treatment.",
            column=names[0] if len(names) == 1 else None,
        )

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


def _determines(codes: Floats, values: Floats | Ints) -> bool:
    """Whether rows with the same code always have the same value."""
    positions = codes.astype(np.intp)
    latest = np.empty(positions.max() + 1)
    latest[positions] = values
    return np.array_equal(latest[positions], values)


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
