"""The mean of a score, with an interval that allows for its long tail and for the fits' errors."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammainccinv, ndtr

from vtecore.arrays import Floats, Ints, cluster_sums
from vtecore.inference import Estimate, Interval
from vtecore.intervals import critical_value, partial_identification_level
from vtecore.variance.nuisances import Nuisances

# Bounds count as apart only by what their gap exceeds this many standard errors (Stoye 2009).
CHANCE_GAP = 2.0


@dataclass(frozen=True)
class Mean:
    """An estimate, and the shape of its error."""

    estimate: float
    std_error: float
    df: float
    unseen: float  # what one more unit, larger than any in the sample, would add
    missed: float = 0.0  # how much of the estimate seems to be signal that passed for noise
    missed_error: float = 0.0

    @classmethod
    def of(cls, estimate: float, influence: Floats, clusters: Ints | None) -> Mean:
        """`influence` is each row's part in the error."""
        parts = cluster_sums(influence, clusters)
        size, units = float(np.linalg.norm(parts)), max(int(np.count_nonzero(parts)), 2)
        if size == 0:
            return cls(float(estimate), 0.0, np.inf, 0.0)
        # Satterthwaite: the fewer the units that make up the variance, the less it is known.
        df = 2 / max(float(np.sum((parts / size) ** 4)) - 1 / units, 2 / (units - 1))
        return cls(float(estimate), size * math.sqrt(units / (units - 1)), df, _next_record(parts))

    def doubting(self, *errors: float) -> Mean:
        """With further, independent standard errors, which the score's spread does not show."""
        return replace(self, std_error=math.hypot(self.std_error, *errors))

    def with_noise(self, noise: float, nuisances: Nuisances) -> Mean:
        """For an estimate of which the part `noise` rests on telling noise from signal."""
        missed, error = (noise * share for share in nuisances.missed)
        return replace(self.doubting(noise * nuisances.doubt), missed=missed, missed_error=error)

    def interval(self, level: float) -> Interval:
        """estimate ± t · std_error."""
        reach = critical_value(level, self.df) * self.std_error
        return self.estimate - reach, self.estimate + reach

    def variance_interval(self, level: float) -> Interval:
        """Down for missed signal, and up for large squares that the sample happens to lack.

        The upper end is a gamma quantile after adding the unseen unit (Fay and Feuer 1997).
        """
        estimate, critical = max(self.estimate, 0.0), critical_value(level, self.df)
        low = estimate - self.missed - critical * math.hypot(self.std_error, self.missed_error)
        centre, spread = estimate + self.unseen, math.hypot(self.std_error, self.unseen)
        # No mean is more skewed than a single exponential, whose shape is 1.
        shape = float(np.clip((centre / (spread + 1e-150)) ** 2, 1, 1e12))
        normal = critical_value(level)
        skew = (gammainccinv(shape, ndtr(-normal)) - shape) / math.sqrt(shape) - normal
        return max(low, 0.0), centre + spread * (critical + max(skew, 0))

    def as_variance(self) -> Estimate:
        return Estimate(max(self.estimate, 0.0), self.std_error, self.variance_interval)


def _next_record(parts: Floats) -> float:
    """The largest part to expect among twice as many, if the tail is Pareto's with index ξ.

    That is 2^ξ times the largest now. ξ is Hill's estimate, and at most 1, where means end.
    """
    positive = np.sort(parts[parts > 0])[::-1]
    top = positive[: math.isqrt(len(positive)) + 1]
    if len(top) < 2:
        return float(top.sum())
    return float(top[0] * 2 ** min(np.log(top[:-1] / top[-1]).mean(), 1))


def bounds_interval(lower: Mean, upper: Mean, level: float) -> Interval:
    """An interval that covers the VTE wherever it lies between the two bounds."""
    gap = (upper.estimate - lower.estimate) / (max(lower.std_error, upper.std_error) + 1e-150)
    each = partial_identification_level(max(gap - CHANCE_GAP, 0), level)
    return lower.variance_interval(each)[0], upper.variance_interval(each)[1]
