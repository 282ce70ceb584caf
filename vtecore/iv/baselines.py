"""Linear baselines: two-stage and ordinary least squares, for Y = θZ + X'β + D'γ + c + ε.

With R the regressors and R̂ their projection on the instruments, b = (R̂'R)⁻¹ R̂'Y. Errors are
robust to heteroskedasticity and to clusters, with the usual small-sample factor
G/(G − 1) · (n − 1)/(n − k), and intervals use Student's t. A model that the data do not identify
gives NaN. Absorbed effects count in k, but effects nested in the clusters do not: a cluster's score
is the same with them or without.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from vtecore.arrays import NEGLIGIBLE, Floats, cluster_sums, location_scale, side_by_side, whitener
from vtecore.inference import Estimate, Interval
from vtecore.intervals import critical_value
from vtecore.iv.records import InstrumentSample
from vtecore.iv.span import Span, nested_effects

_CHUNK_ROWS = 8192
# A squared correlation below this is rounding error.
_SINGULAR = 1e-13


def two_stage_least_squares(sample: InstrumentSample) -> Estimate:
    """The slope θ, with W and X as the instruments."""
    return next(linear_coefficients(sample))


def ordinary_least_squares(sample: InstrumentSample) -> Estimate:
    """The slope θ, as if no regressor were endogenous."""
    return next(linear_coefficients(sample, instrumented=False))


def linear_coefficients(
    sample: InstrumentSample, *, instrumented: bool = True
) -> Iterator[Estimate]:
    """θ, then each β, each γ and the intercept c, by 2SLS or else by OLS.

    Each standard error takes a pass over the data, so they are made one at a time, on demand.
    """
    sample = within(sample)
    regressors = [sample.treatment[:, None], sample.controls, sample.endogenous]
    instruments = [sample.instruments, sample.controls] if instrumented else regressors
    n, k = len(sample.outcome), sum(block.shape[1] for block in regressors)
    shares = sample.weights / sample.weights.sum()
    means, covariance = _moments([sample.outcome[:, None], *regressors, *instruments], shares)
    r, w = slice(1, 1 + k), slice(1 + k, None)
    loadings = _loadings(covariance[r, r], covariance[w, r], covariance[w, w])
    slopes = loadings @ covariance[w, 0]
    intercept = means[0] - means[r] @ slopes
    scores = shares * (sample.outcome - intercept - _combine(regressors, slopes))

    groups = n if sample.clusters is None else int(sample.clusters.max()) + 1
    spare = n - k - 1 - sum(int(codes.max()) for codes in sample.absorbed)
    spare += nested_effects([*sample.absorbed, *sample.expanded], sample.clusters)
    df = spare if sample.clusters is None else min(groups - 1, spare)
    factor = groups / (groups - 1) * (n - 1) / spare if df > 0 else np.nan

    def estimate(value: float, loading: Floats, constant: float) -> Estimate:
        influence = scores * (_combine(instruments, loading) - means[w] @ loading + constant)
        error = np.sqrt(factor * np.sum(cluster_sums(influence, sample.clusters) ** 2))
        return Estimate(value, error, partial(_interval, value, error, df))

    for slope, loading in zip(slopes, loadings, strict=True):
        yield estimate(slope, loading, 0.0)
    yield estimate(intercept, -means[r] @ loadings, 1.0)


def within(sample: InstrumentSample) -> InstrumentSample:
    """The sample less its absorbed effects. A column that they explain becomes exactly zero."""
    if not sample.absorbed:
        return sample
    span = Span(sample.weights, factors=sample.absorbed)
    blocks = (sample.outcome, sample.treatment, sample.instruments, sample.controls)
    table = side_by_side(*blocks, sample.endogenous)
    means, scales = location_scale(table, span.shares)
    table = span.residual(span.root[:, None] * (table - means) / scales)
    scales[np.square(table).sum(axis=0) < NEGLIGIBLE] = 0
    ends = np.cumsum([1, 1, sample.instruments.shape[1], sample.controls.shape[1]])
    y, z, w, x, d = np.hsplit(table * scales / span.root[:, None], ends)
    return replace(
        sample, outcome=y[:, 0], treatment=z[:, 0], instruments=w, controls=x, endogenous=d
    )


def _moments(blocks: list[Floats], shares: Floats) -> tuple[Floats, Floats]:
    """Means and covariance of the blocks' columns, without a copy of all the data."""
    # Measuring from a typical value saves the digits of data that sit far from the origin.
    origin = np.median(np.hstack([block[:: len(block) // 100 + 1] for block in blocks]), axis=0)
    first, second = np.zeros(len(origin)), np.zeros((len(origin), len(origin)))
    for start in range(0, len(shares), _CHUNK_ROWS):
        rows = slice(start, start + _CHUNK_ROWS)
        roots = np.sqrt(shares[rows])
        chunk = np.hstack([block[rows] for block in blocks]) - origin
        chunk *= roots[:, None]
        first += roots @ chunk
        second += chunk.T @ chunk
    return origin + first, second - np.outer(first, first)


def _loadings(regressors: Floats, cross: Floats, instruments: Floats) -> Floats:
    """The matrix that turns Cov(instruments, Y) into the slopes, from the three covariances."""
    left, right = _whitener(instruments), _whitener(regressors)
    # Its singular values are the canonical correlations of instruments and regressors.
    correlations = left.T @ cross @ right
    if np.sum(np.linalg.svdvals(correlations) ** 2 > _SINGULAR) < len(regressors):
        return np.full(cross.T.shape, np.nan)
    return np.asarray(right @ np.linalg.pinv(correlations) @ left.T)


def _whitener(covariance: Floats) -> Floats:
    """A matrix T with T'ΣT = I, which leaves out constant and redundant directions."""
    variances = np.diag(covariance)
    scale = np.sqrt(np.where(variances > 0, variances, 1.0))
    return np.asarray(whitener(covariance / np.outer(scale, scale)) / scale[:, None])


def _combine(blocks: list[Floats], coefficients: Floats) -> Floats:
    """np.hstack(blocks) @ coefficients, without the copy."""
    parts = np.split(coefficients, np.cumsum([block.shape[1] for block in blocks[:-1]]))
    return np.asarray(sum(block @ part for block, part in zip(blocks, parts, strict=True)))


def _interval(estimate: float, std_error: float, df: int, level: float) -> Interval:
    margin = critical_value(level, df) * std_error
    return estimate - margin, estimate + margin
