"""From a simulation's repeats to its table, each figure with its Monte Carlo standard error."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from vtecore.results import markup

CELL = ["design", "n", "estimator"]
NUMBERS = ["truth", "estimate", "std_error", "low", "high"]


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """What `simulate` found, with the seed and the level of the intervals."""

    _rows: pd.DataFrame
    seed: int
    level: float

    @property
    def rows(self) -> pd.DataFrame:
        """One row an estimator and repeat. `design(n, seed)` remakes its data."""
        return self._rows.copy()

    @property
    def table(self) -> pd.DataFrame:
        """One row a design, size and estimator; see `summarize`."""
        return summarize(self._rows)

    def __repr__(self) -> str:
        return self.table.to_string(index=False, float_format="{:.3g}".format)

    def _repr_html_(self) -> str:
        cells = self.table.map(lambda cell: f"{cell:.3g}" if isinstance(cell, float) else cell)
        return markup.render(markup.table(list(cells), cells.to_numpy(), labels=len(CELL)))


def summarize(rows: pd.DataFrame) -> pd.DataFrame:
    """Bias, mean absolute error, root mean squared error, coverage and mean width of each cell.

    A column ending in `_se` is the Monte Carlo standard error of the one before it. `failures`
    counts the repeats with no estimate, which the other figures leave out. If an estimator gives
    intervals at all, a repeat with an estimate but no interval counts as not covering. One
    unbounded interval makes the mean width infinite, so the median is given too.
    """
    cells = rows.groupby(CELL, sort=False)
    return pd.DataFrame(
        dict(zip(CELL, cell, strict=True)) | _performance(repeats) for cell, repeats in cells
    )


def _performance(rows: pd.DataFrame) -> dict[str, float]:
    done = rows[rows["estimate"].notna()]
    error = done["estimate"] - done["truth"]
    width = (done["high"] - done["low"]).dropna()
    covered = done["truth"].between(done["low"], done["high"]).astype(float)
    squared = _mean("rmse", error**2)
    rmse = float(np.sqrt(squared["rmse"]))
    return {
        "repeats": len(rows),
        "failures": len(rows) - len(done),
        "truth": rows["truth"].mean(),
        **_mean("bias", error),
        **_mean("mae", error.abs()),
        "rmse": rmse,
        "rmse_se": squared["rmse_se"] / (2 * rmse) if rmse else 0.0,  # The delta method.
        **_mean("coverage", covered if len(width) else width),
        **_mean("width", width),
        "median_width": width.median(),
    }


def _mean(name: str, values: pd.Series[float]) -> dict[str, float]:
    with np.errstate(invalid="ignore"):  # An unbounded interval has no finite width.
        return {name: values.mean(), f"{name}_se": float(values.std() / np.sqrt(len(values) or 1))}
