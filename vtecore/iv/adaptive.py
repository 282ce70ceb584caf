"""The default estimator of θ = E[h'(Z)]: one posterior, in which only the instruments move h.

frame.py       standardise, take out the controls, choose functions of the instruments
moments.py     the instruments' moments, their noise and their strength
posterior.py   the curve that those moments support
inversion.py   tests and intervals that allow for weak instruments
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline

from vtecore.arrays import Floats, side_by_side
from vtecore.inference import Band
from vtecore.iv.frame import Frame
from vtecore.iv.inversion import Uncertainty
from vtecore.iv.moments import Moments
from vtecore.iv.posterior import NO_SIGNAL, Fit, fit_curve
from vtecore.iv.records import InstrumentSample, MarginalFit
from vtecore.iv.solver import bootstrap_weights

# Past this many units, several share a bootstrap weight; the variance is unchanged on average.
MAX_WEIGHTS = 2048


def adaptive_ame(sample: InstrumentSample, *, n_boot: int = 499, seed: int = 0) -> MarginalFit:
    """θ̂, with intervals that are wide or unbounded when the instruments are weak.

    `n_boot` and `seed` bear on the replicates alone.

    >>> from vtecore.data.iv_designs import bump
    >>> adaptive_ame(bump(400, strength=0.0).sample).interval(0.95, "two-sided")
    (-inf, inf)
    """
    frame = Frame(sample)
    moments = Moments(frame)
    fit = fit_curve(frame, moments)
    duals, control_scores = frame.control_slopes(frame.remainder(fit.parameters))
    uncertainty, scores = _uncertainty(frame, moments, fit, duals, control_scores)

    d, k, span, scales = frame.d, len(fit.parameters), frame.exogenous, frame.scales
    df, *others = (span.degrees_of_freedom(moments.instruments @ row) for row in fit.gain[:d])
    ame = uncertainty.single(k + 1, df, scales[d] / scales[0])
    linear = [
        uncertainty.single(k + 2 + j, min(df, span.degrees_of_freedom(q)), scales[d] / scale)
        for j, (q, scale) in enumerate(zip(duals.T, scales[d + 1 :], strict=False))
    ] + [uncertainty.single(j, f, scales[d] / scales[j]) for j, f in enumerate(others, 1)]
    centred = frame.spline.function(np.eye(k - d) - span.shares @ frame.spline.design)
    curve = _Curve(uncertainty, centred, df, *np.transpose([frame.means, scales])[[0, d]])
    allowance = max(fit.allowance[0, 0], 0)
    return MarginalFit(
        estimate=ame.estimate.item(),
        std_error=ame.as_estimate().std_error,
        interval=ame.interval,
        p_value=ame.p_value,
        coefficients=tuple(inversion.as_estimate() for inversion in linear),
        curve=curve.values,
        slope=curve.slopes,
        replicates=ame.estimate + scales[d] / scales[0] * _shifts(scores, n_boot, seed),
        diagnostics={
            "instrument_strength": moments.strength**2,
            "instrument_functions": frame.instruments.shape[1],
            "control_functions": frame.control_functions,
            "penalty": fit.penalty,
            "bias_allowance_share": float(allowance and allowance / (allowance + scores @ scores)),
            "degrees_of_freedom": df,
        },
        codes=tuple(frame.codes),
        fixing=tuple(frame.fixing),
    )


def _uncertainty(
    frame: Frame, moments: Moments, fit: Fit, duals: Floats, control_scores: Floats
) -> tuple[Uncertainty, Floats]:
    """That of (the k parameters, the curve's level, θ, the controls' slopes), and θ's scores.

    Each of them moves with the parameters. All but the parameters are also means over the rows.
    """
    span, z, k = frame.exogenous, frame.lines[:, 0], len(fit.parameters)
    on_controls = frame.moments(duals)
    reported = np.vstack([np.eye(k), np.zeros(k), np.eye(1, k), -on_controls[:, :-1]])
    estimates = reported @ fit.parameters + np.pad(on_controls[:, -1], (k + 2, 0))
    bends = frame.spline.function(fit.parameters[frame.d :])
    averaged = side_by_side(
        frame.outcome - fit.parameters[0] * z - frame.spline.design @ bends.c, bends(z, nu=1)
    )
    averaged = span.shares[:, None] * (averaged - span.shares @ averaged)

    scores = moments.scores(fit.errors, *averaged.T, *control_scores.T)
    through = reported @ fit.gain
    loadings = np.hstack([through, np.eye(len(estimates))[:, k:]])
    missed = [moments.scores(v) for v in moments.missed.T]
    uncertainty = Uncertainty(
        estimates,
        sampling=loadings @ (scores.T @ scores) @ loadings.T,
        allowance=reported @ fit.allowance @ reported.T,
        cross=np.array([loadings @ (scores.T @ v) @ through.T for v in missed]),
        missed=np.array([[through @ (u.T @ v) @ through.T for v in missed] for u in missed]),
        ceiling=moments.strength if moments.strength >= NO_SIGNAL else 0.0,
    )
    return uncertainty, scores @ loadings[k + 1]


def _shifts(scores: Floats, n_boot: int, seed: int) -> Floats:
    """The Bayesian bootstrap, to first order: Σ (w − 1)·score over the units."""
    pooled = np.bincount(np.arange(len(scores)) % MAX_WEIGHTS, scores)
    rng, batches = np.random.default_rng(seed), np.diff([*range(0, n_boot, MAX_WEIGHTS), n_boot])
    return np.concatenate([(bootstrap_weights(rng, b, len(pooled)) - 1) @ pooled for b in batches])


@dataclass(frozen=True, eq=False)
class _Curve:
    """h in the user's units, placed so that its mean over the sample is the outcome's."""

    uncertainty: Uncertainty
    splines: BSpline  # less their means
    df: float
    treatment: Floats  # mean and scale
    outcome: Floats

    def values(self, at: Floats) -> Band:
        z = (at - self.treatment[0]) / self.treatment[1]
        bends_and_level = side_by_side(self.splines(z), np.ones_like(z))
        return self._band(at, z, bends_and_level, self.outcome[1], self.outcome[0])

    def slopes(self, at: Floats) -> Band:
        z = (at - self.treatment[0]) / self.treatment[1]
        unit = self.outcome[1] / self.treatment[1]
        return self._band(at, np.ones_like(z), self.splines(z, nu=1), unit, 0.0)

    def _band(self, at: Floats, line: Floats, rest: Floats, unit: float, offset: float) -> Band:
        rows = side_by_side(line, np.zeros((len(at), len(self.uncertainty.cross) - 1)), rest)
        return self.uncertainty.band(at, rows, self.df, unit, offset)
