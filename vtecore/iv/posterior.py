"""The paper's one step, read as a posterior.

The outcome's moments with the instruments are m = L·slopes + A·c + noise, with noise ~ N(0, ω²I).
The slopes have a flat prior, and the bends c ~ N(0, τ²P). Given τ, the posterior mean minimises
‖m − L·slopes − A·c‖² + λ·c'P⁻¹c, with λ = ω²/τ². The values of τ are averaged, each weighted by
its marginal likelihood over the variance that it leaves θ: that minimises θ's expected squared
error, counted in standard errors.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from vtecore.arrays import NEGLIGIBLE, Floats, orthonormal, side_by_side
from vtecore.iv.frame import Frame
from vtecore.iv.moments import Moments

# The values of τ, as multiples of the spread that straight lines leave in the outcome.
SIZES = np.linspace(0.1, 2.7, 14)
# ω² depends on the residuals, so it and the curve are found in turn, this many times.
PASSES = 3
# A first stage whose t statistic is below this is smaller than its own noise, and counts as none.
NO_SIGNAL = 1.0


class Fit(NamedTuple):
    """The parameters are θ, then γ, then the coefficients of bends whose mean slope is zero."""

    parameters: Floats
    gain: Floats  # how the parameters move with the outcome's moments
    allowance: Floats  # the posterior covariance, less the part that the residuals will show
    errors: Floats  # e, net of the controls and the instruments
    penalty: float  # λ, as a geometric mean over the posterior


def fit_curve(frame: Frame, moments: Moments) -> Fit:
    """The posterior of the curve, given the instruments' moments and nothing else."""
    span, spline, d, n = frame.exogenous, frame.spline, frame.d, len(frame.outcome)
    identity = np.eye(len(spline.line))
    tilt = identity - np.outer(spline.line, spline.mean_slopes(frame.lines[:, 0], span.shares))
    prior = tilt @ spline.prior() @ tilt.T

    columns = frame.adjusted.residual(span.root[:, None] * side_by_side(frame.lines, frame.outcome))
    lines = orthonormal(columns[:, :d])
    errors = columns[:, d] - lines @ (lines.T @ columns[:, d])
    variances = SIZES**2 * max(float(errors @ errors) * n / frame.adjusted.spare, NEGLIGIBLE**2)
    values, count = moments.values, len(moments.values)
    if moments.strength < NO_SIGNAL:
        # No interval exists. Least squares, with the weight of one row, keeps the estimate finite.
        values = np.vstack([values, frame.moments(lines) / np.sqrt(n)])
    for _ in range(PASSES):
        # With few clusters the robust figure is too rough to be believed when it is the smaller.
        robust = float(np.linalg.norm(moments.scores(errors))) ** 2 / count
        noise = max(robust, float(errors @ errors) / span.spare, NEGLIGIBLE**2 / n)
        gain, covariance, chances = posterior(values, prior, noise, variances)
        parameters = gain @ values[:, -1]
        errors = span.residual(frame.remainder(parameters))[:, 0]

    # The residuals hold the noise, and also the bends that were not fitted.
    unfitted = np.sum(spline.variances * covariance[d:, d:])
    shown = noise * (1 + unfitted / max(float(errors @ errors), NEGLIGIBLE**2))
    gain = gain[:, :count]
    penalty = float(noise / np.exp(chances @ np.log(variances)))
    return Fit(parameters, gain, covariance - shown * gain @ gain.T, errors, penalty)


def posterior(
    moments: Floats, prior: Floats, noise: float, variances: Floats
) -> tuple[Floats, Floats, Floats]:
    """G with the estimate G·m, its posterior mean squared error, and the chance of each τ².

    `moments` is (L, A, m), `prior` is P, `noise` is ω², and `variances` are the values of τ².
    """
    lines, bends, outcome = np.hsplit(moments, [-1 - len(prior), -1])
    regress = np.linalg.pinv(lines)
    flat = np.pad(regress, ((0, len(prior)), (0, 0)))
    # The bends are learnt from what the lines leave of the moments, and the slopes make way.
    sizes, axes = np.linalg.eigh(prior)
    paths = np.vstack([-regress @ bends, np.eye(len(prior))]) @ axes * np.sqrt(sizes.clip(min=0))
    directions, seen, turn = np.linalg.svd(moments[:, :-1] @ paths, full_matrices=False)
    directions -= lines @ (regress @ directions)
    shown, moved = outcome[:, 0] @ directions, paths @ turn.T

    spreads = noise + variances[:, None] * seen**2
    chances = softmax(-(shown**2 / spreads + np.log(spreads)).sum(axis=1) / 2)
    filters = variances[:, None] * seen / spreads
    own = variances * (paths[0] @ paths[0] - filters * seen @ moved[0] ** 2)
    weights = chances / (noise * flat[0] @ flat[0] + own)
    mean_filter = weights @ filters / weights.sum()
    gaps = (filters - mean_filter) * shown @ moved.T
    within = chances @ variances * paths @ paths.T
    within -= moved * (chances * variances @ filters * seen) @ moved.T
    covariance = noise * flat @ flat.T + within + gaps.T * chances @ gaps
    return flat + moved * mean_filter @ directions.T, covariance, chances
