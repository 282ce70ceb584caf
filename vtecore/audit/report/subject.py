"""The analysis under audit, and the means to run it again on other rows or with other options."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from vtecore import api
from vtecore.arrays import Bools, Ints
from vtecore.inputs.cells import Reading
from vtecore.inputs.columns import match_name
from vtecore.inputs.table import MissingRule, read_role
from vtecore.inputs.values import Column, read_labels
from vtecore.results import ConditionalResult, MarginalResult, VarianceResult

# The published methods are dense, and the checks refit some twenty times.
SAMPLE_ROWS = 2_500
SAMPLE_CLUSTERS = 40
REFIT_REPLICATES = 199
PAPER_ONLY = dict.fromkeys(("method", "bandwidth", "penalty", "kernel"))
DEFAULT_ONLY = dict.fromkeys(("weights", "clusters", "propensity", "learner"))

AnyResult = VarianceResult | ConditionalResult | MarginalResult


@dataclass(frozen=True, eq=False)
class Subject:
    """A result, with the table and the options that gave it."""

    result: AnyResult
    data: pd.DataFrame
    options: Mapping[str, Any]
    level: float

    def name(self, role: str) -> Any:
        """A one-column role's name in the table."""
        return match_name(self.options[role], self.data.columns)

    @property
    def is_marginal(self) -> bool:
        return isinstance(self.result, MarginalResult)

    @property
    def is_published(self) -> bool:
        return self.result.method == "paper"

    def random(self, purpose: int) -> np.random.Generator:
        """A stream for each purpose, so that no check depends on which others have run."""
        return np.random.default_rng([self.options.get("seed", 0), purpose])

    def refit(self, rows: pd.DataFrame, **changes: Any) -> Any:
        """The same analysis on `rows`. An option changed to None is left out."""
        options = dict(self.options)
        if self.is_marginal:
            options["n_boot"] = min(options.get("n_boot", math.inf), REFIT_REPLICATES)
        elif isinstance(self.result, ConditionalResult):
            options["at"] = self.result.at
        options = {name: v for name, v in (options | changes).items() if v is not None}
        estimator: Any = (
            api.ame if self.is_marginal else api.cvte if "given" in options else api.vte
        )
        return estimator(data=rows, **options)

    @cached_property
    def pooled(self) -> dict[str, Any]:
        """The changes that turn a CVTE into the VTE over all groups, and leave others alone."""
        if "given" not in self.options:
            return {}
        covariates = [*self.result.data_summary.columns("covariates")]
        if self.name("given") not in (*covariates, self.name("treatment")):
            covariates.append(self.name("given"))
        return {"given": None, "at": None, "covariates": covariates or None}

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The rows that the estimate rests on."""
        used = self.result.data_summary.used
        return self.data if used is None else self.data.iloc[used]

    def column(self, role: str, name: str, rows: pd.DataFrame) -> Column:
        """A column of these rows, as the estimator read it."""
        is_labelled = role == "clusters" or (role == "treatment" and not self.is_marginal)
        rule = MissingRule(na=self.options.get("na"), not_na=self.options.get("not_na"))
        return read_role(role, name, rows[name], is_labelled, Reading(rule))

    @property
    def columns(self) -> list[tuple[str, str]]:
        """Each (role, name) that is a column of the table, unlike a constant propensity."""
        roles = self.result.data_summary.roles
        constant = {"propensity"} - {r for r, v in self.options.items() if isinstance(v, str)}
        return [(role, name) for role, names in roles for name in names if role not in constant]

    def treated(self, rows: pd.DataFrame) -> Bools:
        """Which of the rows are in the treated arm."""
        _, (label, _) = self.result.data_summary.arms
        arms = self.column("treatment", self.name("treatment"), rows)
        return np.asarray(arms.values == arms.find(label))

    def units(self, rows: pd.DataFrame) -> Ints:
        """Each row's independent unit, numbered from 0: its cluster, or else itself."""
        if self.options.get("clusters") is None:
            return np.arange(len(rows))
        return read_labels("clusters", rows[self.name("clusters")]).values.astype(np.intp)

    def random_half(self, rows: pd.DataFrame, rng: np.random.Generator) -> Bools:
        """A mask of the rows of half of the units."""
        units = self.units(rows)
        return np.asarray(rng.permutation(units.max() + 1)[units] % 2 == 0)

    @cached_property
    def sample(self) -> pd.DataFrame:
        """At most SAMPLE_ROWS rows at random: whole clusters, if enough of them fit."""
        if len(self.rows) <= SAMPLE_ROWS:
            return self.rows
        rng, units = self.random(0), self.units(self.rows)
        order = rng.permutation(units.max() + 1)
        fitting = order[np.cumsum(np.bincount(units)[order]) <= SAMPLE_ROWS]
        if len(fitting) >= SAMPLE_CLUSTERS:
            return self.rows[np.isin(units, fitting)]
        return self.rows.iloc[np.sort(rng.choice(len(units), SAMPLE_ROWS, replace=False))]

    @property
    def is_sampled(self) -> bool:
        return len(self.sample) < len(self.rows)

    @property
    def sample_remarks(self) -> list[str]:
        """What a section that works on the sample must say."""
        size = f"{len(self.sample):,} of the {len(self.rows):,} rows"
        return [f"To keep it quick, this ran on a random sample: {size}."] * self.is_sampled

    @cached_property
    def on_sample(self) -> Any:
        """The same analysis on the sample."""
        return self.refit(self.sample) if self.is_sampled else self.result

    @cached_property
    def by_default(self) -> Any:
        """The default method's fit to all the rows, whose diagnostics the published one lacks."""
        return self.refit(self.rows, **PAPER_ONLY) if self.is_published else self.result


def table_row(label: str, found: Any, level: float, remark: str = "") -> dict[str, Any]:
    """A result or a plain number as a row of a table, with its interval if it has one."""
    low, high = found.conf_int(level) if hasattr(found, "conf_int") else (math.nan, math.nan)
    estimate = getattr(found, "estimate", found)
    return {"method": label, "estimate": estimate, "low": low, "high": high, "remark": remark}


def attempt(label: str, fit: Callable[[], Any], level: float, remark: str = "") -> dict[str, Any]:
    """The same for a fit that may refuse the data, giving its reason in place of the remark."""
    try:
        return table_row(label, fit(), level, remark)
    except (ValueError, ModuleNotFoundError) as refusal:
        return table_row(label, math.nan, level, f"Not run. {refusal}")
