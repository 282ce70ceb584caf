"""The mean of a score, with an interval that allows for its skew and heavy tails."""

from dataclasses import dataclass

import numpy as np

from vtecore.arrays import Floats, Ints, cluster_sums
from vtecore.inference import Estimate, Interval
from vtecore.intervals import critical_value, partial_identification_level

MOST_BEND = 0.35
MOST_BEND_OF_BOUNDS = 0.15  # their scores already err outwards


@dataclass(frozen=True)
class Mean:
    """An estimate, and the shape of its sampling error."""

    estimate: float
    std_error: float
    skew: float
    df: float

    @classmethod
    def of(
        cls, estimate: float, influence: Floats, clusters: Ints | None, doubt: float = 0.0
    ) -> Mean:
        """`influence` is each row's part in the error; `doubt` is a further, independent error."""
        parts = cluster_sums(influence, clusters)
        size = float(np.linalg.norm(parts))
        units = max(int(np.count_nonzero(parts)), 2)
        std_error = float(np.hypot(size * np.sqrt(units / (units - 1)), doubt))
        if size == 0:
            return cls(float(estimate), std_error, 0.0, np.inf)
        parts = parts / size
        squares = parts * parts
        # Satterthwaite: the fewer the units that make up the variance, the less it is known.
        df = min(2 / max(float(squares @ squares) - 1 / units, 1e-12), units - 1)
        return cls(float(estimate), std_error, float(squares @ parts), float(df))

    def interval(self, level: float) -> Interval:
        """estimate ± t · std_error."""
        reach = critical_value(level, self.df) * self.std_error
        return self.estimate - reach, self.estimate + reach

    def variance_interval(self, level: float, most_bend: float = MOST_BEND) -> Interval:
        """estimate + std_error · (exp(±bend · t) − 1) / bend, and never below zero.

        A variance that comes out low has a low standard error too. The bend is the larger of the
        one that gives the log scale and the one that matches the Cornish–Fisher expansion.
        """
        estimate = max(self.estimate, 0.0)
        on_log_scale = self.std_error / (estimate + 1e-300 + self.std_error / 1e6)
        bend = float(np.clip(max(on_log_scale, self.skew), 1e-6, most_bend))
        critical = critical_value(level, self.df)
        # Past this point the bend would say more than a third moment can.
        curved = min(critical, 4.0)
        high = np.expm1(bend * curved) / bend + (critical - curved)
        low = np.expm1(-bend * curved) / bend - (critical - curved)
        return max(estimate + self.std_error * low, 0.0), estimate + self.std_error * high

    def as_variance(self) -> Estimate:
        return Estimate(max(self.estimate, 0.0), self.std_error, self.variance_interval)


def bounds_interval(lower: Mean, upper: Mean, level: float) -> Interval:
    """An interval that covers the VTE wherever it lies between the two bounds."""
    gap = max(upper.estimate - lower.estimate, 0) / (max(lower.std_error, upper.std_error) + 1e-300)
    # A gap that noise could have made is taken for none (Stoye 2009).
    each = partial_identification_level(min(max(gap - 2, 0), 10), level)
    low, high = (end.variance_interval(each, MOST_BEND_OF_BOUNDS) for end in (lower, upper))
    return low[0], high[1]
