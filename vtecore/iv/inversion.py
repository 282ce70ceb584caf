"""Intervals that stay honest when the instruments are weak, after Anderson and Rubin, and Fieller.

If the truth lies t below an estimate, the errors are not the residuals e but e + t·v, v being the
part of the treatment that the instruments miss. So a null is tested with the variance that it
implies,

    T(t) = t / √(a + 2bt + ct²),

and the interval holds the nulls that are not rejected. Far from the estimate T levels off at
1/√c, the first stage's t statistic; where that is below the critical value, the interval is
unbounded.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import stdtr, stdtrit

from vtecore.arrays import NEGLIGIBLE, Floats
from vtecore.inference import Band, Estimate, Interval
from vtecore.intervals import critical_value, pointwise_level
from vtecore.iv.records import Alternative, one_or_both_ends

# Points closer than the range over this move as one, so a uniform band needs only one of them.
BAND_CELLS = 200


@dataclass(frozen=True, eq=False)
class Inversion:
    """Tests and intervals for some estimates, each with its own a, b and c."""

    estimate: Floats
    a: Floats
    b: Floats
    c: Floats
    ceiling: Floats  # no null gets a statistic above this
    df: float

    def bound(self, critical: float) -> Floats:
        """The nulls at which T equals `critical`: lower ends if it is positive, else upper."""
        bounded = abs(critical) < self.ceiling
        square = np.where(bounded, critical**2, 0.0)
        lead, tilt = 1 - square * self.c, square * self.b
        gap = (tilt + np.sign(critical) * np.sqrt(tilt**2 + lead * square * self.a)) / lead
        return np.asarray(self.estimate - np.where(bounded, gap, np.copysign(np.inf, critical)))

    def interval(self, level: float, alternative: Alternative = "two-sided") -> Interval:
        """The nulls whose p-value exceeds 1 − `level`, for a single estimate."""
        one_sided = alternative in ("greater", "less")
        critical = float(stdtrit(self.df, level)) if one_sided else critical_value(level, self.df)
        low, high = self.bound(critical).item(), self.bound(-critical).item()
        return one_or_both_ends(low, high, alternative)

    def p_value(self, null: float, alternative: Alternative = "two-sided") -> float:
        """The p-value for a single estimate. Both two-sided alternatives give the same."""
        gap = self.estimate.item() - null
        a, b, c = self.a.item(), self.b.item(), self.c.item()
        precision = max(a / gap / gap + 2 * b / gap + c, 1e-300) ** -0.5 if gap else 0.0
        statistic = np.copysign(min(precision, self.ceiling.item()), gap)
        if alternative in ("greater", "less"):
            return float(stdtr(self.df, -statistic if alternative == "greater" else statistic))
        return float(2 * stdtr(self.df, -abs(statistic)))

    def as_estimate(self) -> Estimate:
        """The single estimate, with its interval."""
        return Estimate(self.estimate.item(), np.sqrt(self.a.item()), self.interval)


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """All that inference on linear combinations of k estimates needs, whatever the rows.

    The first d estimates are the slopes of the endogenous regressors.
    """

    estimates: Floats  # (k,)
    sampling: Floats  # (k, k): the covariance of their scores, made with the residuals e
    allowance: Floats  # (k, k): for bends that the instruments miss; a negative one counts as none
    cross: Floats  # (d, k, k): between the scores made with e and with each v
    missed: Floats  # (d, d, k, k): between those made with each v
    ceiling: float  # the t statistic of the instruments' joint strength

    def invert(self, rows: Floats, df: float, unit: float, offset: float = 0.0) -> Inversion:
        """Inference on `offset` + `unit` · `rows` @ estimates; short rows end in zeros."""
        used = np.flatnonzero(rows.any(axis=0))
        rows = rows[:, used]

        def forms(matrices: Floats) -> Floats:
            return np.asarray((rows @ matrices[..., used[:, None], used] * rows).sum(axis=-1))

        sampling = forms(self.sampling).clip(min=NEGLIGIBLE**4)
        # How far each slope is expected to be off, if the combination is off by one.
        follow = self.sampling[: len(self.cross), used] @ rows.T / sampling
        a = sampling + forms(self.allowance).clip(min=0)
        b = (follow * forms(self.cross)).sum(axis=0)
        c = (follow * follow[:, None] * forms(self.missed)).sum(axis=(0, 1))
        ceiling = np.minimum(self.ceiling, c.clip(min=NEGLIGIBLE**4) ** -0.5)
        estimate = offset + unit * rows @ self.estimates[used]
        return Inversion(estimate, unit**2 * a, unit * b, c, ceiling, df)

    def single(self, index: int, df: float, unit: float) -> Inversion:
        """Inference on one estimate, multiplied by `unit`."""
        return self.invert(np.eye(1, index + 1, index), df, unit)

    def band(self, at: Floats, rows: Floats, df: float, unit: float, offset: float) -> Band:
        """A smooth function with a row for each point of `at`."""
        inversion, size = self.invert(rows, df, unit, offset), rows.shape[1]
        cells = np.searchsorted(np.linspace(at.min(), at.max(), BAND_CELLS), at)
        sizes, axes = np.linalg.eigh((self.sampling + self.allowance)[:size, :size])
        loadings = rows[np.unique(cells, return_index=True)[1]] @ axes * np.sqrt(sizes.clip(min=0))
        rule = partial(_band, inversion, loadings)
        return Band(at, inversion.estimate, np.sqrt(inversion.a), rule)


def _band(
    inversion: Inversion, loadings: Floats, level: float, uniform: bool
) -> tuple[Floats, Floats]:
    critical = critical_value(pointwise_level(loadings, level) if uniform else level, inversion.df)
    return inversion.bound(critical), inversion.bound(-critical)
