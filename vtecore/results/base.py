"""What every result has."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from vtecore.inference import Band, Estimate
from vtecore.inputs.table import DataSummary
from vtecore.inputs.wording import counted, listing, quoted
from vtecore.iv.records import MarginalFit
from vtecore.results.page import Page, number, span
from vtecore.variance.records import ConditionalFit, VarianceFit

FRAME_COLUMNS = ["estimate", "std_error", "low", "high"]


@dataclass(frozen=True, eq=False, repr=False)
class Result[Fit: (VarianceFit, ConditionalFit, MarginalFit)](ABC):
    """An estimator's fit, with the names and labels of the data it came from."""

    _fit: Fit
    method: str
    data_summary: DataSummary

    @property
    def diagnostics(self) -> frozendict[str, float]:
        """Measures of how well the data support the estimate, by name."""
        return frozendict(
            {"rows": self.data_summary.rows, **self._fit.diagnostics}
            | {"rows_dropped": self.data_summary.rows_dropped}
        )

    @property
    def notes(self) -> tuple[str, ...]:
        """What was dropped, and anything else that a reader should know."""
        return self.data_summary.notes

    def summary(self, level: float = 0.95) -> str:
        """The findings and what they assume, as plain text."""
        return self._page(level).text()

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        """The findings, ready for JSON: None stands for an undefined or infinite number."""
        data = self.data_summary
        common = {
            "level": level,
            "method": self.method,
            "rows": data.rows,
            "rows_dropped": data.rows_dropped,
            "clusters": data.clusters,
            "columns": dict(data.roles),
            "diagnostics": self._fit.diagnostics,
            "notes": self.notes,
        }
        if data.arms:
            common["arms"] = {
                arm: {"label": label, "rows": rows}
                for arm, (label, rows) in zip(("control", "treated"), data.arms, strict=True)
            }
        return dict(_json_ready(self._findings(level) | common))

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return self._page(0.95).html()

    @abstractmethod
    def _page(self, level: float) -> Page: ...

    @abstractmethod
    def _findings(self, level: float) -> dict[str, Any]: ...

    def _name(self, role: str) -> str:
        return self.data_summary.columns(role)[0]

    def _contrast(self) -> str:
        (control, _), (treated, _) = self.data_summary.arms
        return f"{self._name('treatment')} ({treated} against {control})"

    def _facts(self) -> list[str]:
        data = self.data_summary
        size = counted(data.rows, "row")
        if data.clusters:
            size += f" in {counted(data.clusters, 'cluster')}"
        if data.arms:
            size += (
                f" ({', '.join(f'{rows:,} in arm {quoted(label)}' for label, rows in data.arms)})"
            )
        used: list[str] = [
            f"{role.capitalize()}: {_names(role, names)}."
            for role, names in data.roles
            if role not in ("outcome", "treatment", "given")
        ]
        return [" ".join([f"{size}. Method: {self.method}.", *used])]

    def _closing(self) -> list[str]:
        measures = "; ".join(
            f"{name.replace('_', ' ')} {_measure(value)}"
            for name, value in self._fit.diagnostics.items()
        )
        return [f"Note: {note}" for note in self.notes] + [f"Diagnostics: {measures}."] * bool(
            measures
        )


def numbers(estimate: Estimate, level: float) -> list[float]:
    """An estimate as a row under FRAME_COLUMNS."""
    return [estimate.estimate, estimate.std_error, *estimate.conf_int(level)]


def frame(rows: Mapping[str, list[float]]) -> pd.DataFrame:
    """Such rows as a table."""
    index = pd.Index(list(rows), name="quantity")
    return pd.DataFrame(list(rows.values()), index=index, columns=FRAME_COLUMNS)


def band_frame(band: Band, level: float, index: pd.Index) -> pd.DataFrame:
    """A function's estimates as a table, with pointwise and uniform intervals."""
    values = [band.estimate, band.std_error, *band.conf_int(level), *band.conf_int(level, True)]
    columns = [*FRAME_COLUMNS, "uniform_low", "uniform_high"]
    return pd.DataFrame(np.column_stack(values), index=index, columns=columns)


def cells(label: str, estimate: Estimate, level: float) -> list[str]:
    """An estimate as a row of a summary."""
    return [label, number(estimate), number(estimate.std_error, 3), span(estimate.conf_int(level))]


def fields(estimate: Estimate, level: float) -> dict[str, Any]:
    """An estimate as the fields of a JSON object."""
    return {
        "estimate": estimate.estimate,
        "std_error": estimate.std_error,
        "conf_int": estimate.conf_int(level),
    }


def _names(role: str, names: tuple[str, ...]) -> str:
    unnamed = all(name == role or name.startswith(f"{role}[") for name in names)
    return counted(len(names), "column") if unnamed else listing(names)


def _measure(value: float) -> str:
    return f"{value:,.0f}" if float(value).is_integer() else number(value, 3) or "undefined"


def _json_ready(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _json_ready(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return _json_ready(value.tolist())
    if isinstance(value, list | tuple):
        return [_json_ready(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
