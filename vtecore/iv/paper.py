"""The one-step estimator of Girard and Lapenta as published: data as given, no intercept.

    (ĥ, β̂) = argmin r'Fr + λ‖h‖²,   r = Y − h(Z) − X'β,   θ̂ = mean of ĥ'(Z_i)

F_ij is the Cauchy product kernel between rows i and j of (X, W), over n². Further endogenous
regressors join X in the model but not in F.
"""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from vtecore.arrays import Floats, Ints
from vtecore.inference import Band, Estimate
from vtecore.iv.percentiles import Percentiles, band_radius, spread
from vtecore.iv.records import InstrumentSample, MarginalFit
from vtecore.iv.solver import bootstrap_weights, solve
from vtecore.limits import check_limit
from vtecore.rkhs import kernels
from vtecore.rkhs.lowrank import Factor, Kernel, pivoted_cholesky

# The paper searches a grid that it does not give. This one has four points a decade.
PENALTIES = np.logspace(-7, 0, 29)
MAX_ROWS = 50_000
MAX_OPERATIONS = 5e12  # multiplications in the whole bootstrap: a few minutes
_BATCH_ENTRIES = 2_000_000


@dataclass(frozen=True, eq=False)
class OneStep:
    """The estimator on low-rank factors K = L L' and n²F = M M'."""

    outcome: Floats  # Y
    linear: Floats  # X, then any further endogenous regressors
    treatment_factor: Factor  # L
    instrument_factor: Floats  # M

    def fit(self, weights: Floats, penalty: float | Floats) -> tuple[Floats, Floats]:
        """(c, β), with h(Z) = Lc, when F becomes diag(w) F diag(w) and w is scaled to mean 1.

        `weights` is (fits, n). Each result has one row a fit, or one row a penalty.
        """
        columns = np.vstack([self.treatment_factor.features.T, self.linear.T, self.outcome])
        shares = weights / weights.sum(axis=1, keepdims=True)
        # One product serves the whole batch.
        stacked = (shares[:, None, :] * columns).reshape(-1, len(self.outcome))
        moments = (stacked @ self.instrument_factor).reshape(len(weights), len(columns), -1).mT
        rank = len(self.treatment_factor.pivots)
        c, beta = solve(moments[..., :rank], moments[..., rank:-1], moments[..., -1:], penalty)
        return c[..., 0], beta[..., 0]

    def cross_validate(self, weights: Floats, first_fold: Floats, penalties: Floats) -> Floats:
        """r'Fr at each of `penalties`, r holding each fold's residuals from the other's fit."""
        residuals = np.zeros((len(penalties), len(weights)))
        for fold in (first_fold, 1 - first_fold):
            c, beta = self.fit((weights * fold)[None], penalties)
            fitted = c @ self.treatment_factor.features.T + beta @ self.linear.T
            residuals += (1 - fold) * (self.outcome - fitted)
        moments = residuals * (weights / weights.sum()) @ self.instrument_factor
        return np.asarray(np.square(moments).sum(axis=1))


@dataclass(frozen=True, eq=False)
class _Expansion:
    """Σ_j α_j k(z, z_j) or its slope, with z measured from `origin` in steps of `unit`."""

    kernel: Kernel
    centres: Floats
    coefficients: Floats  # α: the estimate's column, then one for each replicate
    origin: float
    unit: float

    def __call__(self, at: Floats) -> Band:
        values = self.kernel((at - self.origin) / self.unit, self.centres) @ self.coefficients
        estimate, deviations = values[:, 0], values[:, 1:] - values[:, :1]
        return Band(at, estimate, spread(deviations), partial(_band, estimate, deviations))


def _band(
    estimate: Floats, deviations: Floats, level: float, uniform: bool
) -> tuple[Floats, Floats]:
    radius = band_radius(deviations, level, uniform)
    return estimate - radius, estimate + radius


def _estimate(values: Floats) -> Estimate:
    """The first value, with the rest as its replicates."""
    rule = Percentiles(float(values[0]), values[1:] - values[0])
    return Estimate(rule.estimate, float(spread(rule.deviations)), rule.interval)


def _replicate(
    problem: OneStep,
    slopes: Floats,
    weights: Floats,
    units: Ints,
    penalty: float,
    n_boot: int,
    rng: np.random.Generator,
) -> tuple[Floats, Floats, Floats]:
    """(θ, c, β) for the sample, in row 0, and for each replicate; `slopes` is dL/dz."""
    n, moments = problem.instrument_factor.shape
    width = slopes.shape[1] + problem.linear.shape[1] + 1
    check_limit("operations", n_boot * n * moments * width, MAX_OPERATIONS)

    def fit(batch: Floats) -> tuple[Floats, Floats, Floats]:
        c, beta = problem.fit(batch, penalty)
        return (batch @ slopes * c).sum(axis=1) / batch.sum(axis=1), c, beta

    step = max(_BATCH_ENTRIES // (n * width), 1)
    fits = [fit(weights[None])]
    for done in range(0, n_boot, step):
        draws = bootstrap_weights(rng, min(step, n_boot - done), int(units.max()) + 1)
        fits.append(fit(draws[:, units] * weights))
    theta, c, beta = (np.concatenate(part) for part in zip(*fits, strict=True))
    return theta, c, beta


def paper_ame(
    sample: InstrumentSample,
    *,
    penalty: float | None = None,
    kernel: Literal["gaussian", "sobolev"] = "gaussian",
    n_boot: int = 499,
    seed: int = 0,
) -> MarginalFit:
    """θ̂ with λ = `penalty`, or λ from one random two-fold split, and its Bayesian bootstrap.

    The Gaussian kernel is exp(−(z − u)²/2). The Sobolev kernel, of order 2, lives on [0, 1], so
    the treatment's range is mapped onto that interval. Sample weights multiply the bootstrap's;
    a cluster shares one fold and one bootstrap weight.
    """
    n = len(sample.outcome)
    check_limit("rows", n, MAX_ROWS)
    value: Kernel = kernels.gaussian
    slope: Kernel = kernels.gaussian_slope
    origin, unit = 0.0, 1.0
    if kernel == "sobolev":
        value, slope = kernels.sobolev, kernels.sobolev_slope
        origin, unit = float(sample.treatment.min()), float(np.ptp(sample.treatment))
    z = (sample.treatment - origin) / unit
    factor = pivoted_cholesky(value, z, tolerance=1e-14)
    centres = z[factor.pivots]
    exogenous = np.hstack([sample.controls, sample.instruments])
    problem = OneStep(
        sample.outcome,
        np.hstack([sample.controls, sample.endogenous]),
        factor,
        pivoted_cholesky(kernels.cauchy, exogenous, tolerance=1e-12).features,
    )

    rng = np.random.default_rng(seed)
    units = np.arange(n) if sample.clusters is None else sample.clusters
    first_fold = (rng.permutation(int(units.max()) + 1) % 2)[units].astype(float)
    is_at_edge = False
    if penalty is None:
        # Squeezed onto [0, 1], a curve has a norm hundreds of times larger.
        grid = PENALTIES / 1000 if kernel == "sobolev" else PENALTIES
        best = int(problem.cross_validate(sample.weights, first_fold, grid).argmin())
        penalty = float(grid[best])
        is_at_edge = best in (0, len(grid) - 1)

    slopes = factor.extend(slope(z, centres)) / unit
    theta, c, beta = _replicate(problem, slopes, sample.weights, units, penalty, n_boot, rng)
    alpha = factor.on_pivots(c.T)
    rule = Percentiles(float(theta[0]), theta[1:] - theta[0])
    return MarginalFit(
        estimate=rule.estimate,
        std_error=float(spread(rule.deviations)),
        interval=rule.interval,
        p_value=rule.p_value,
        coefficients=tuple(_estimate(values) for values in beta.T),
        curve=_Expansion(value, centres, alpha, origin, unit),
        slope=_Expansion(slope, centres, alpha / unit, origin, unit),
        replicates=theta[1:],
        diagnostics={
            "penalty": penalty,
            "treatment_rank": len(centres),
            "instrument_rank": problem.instrument_factor.shape[1],
        },
        penalty_is_at_edge=is_at_edge,
    )
