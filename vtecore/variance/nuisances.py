"""Estimates of f_a(x), s_a(x) and e(x), all by one Gaussian process with each row held out."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from vtecore.arrays import Floats, Ints, location_scale
from vtecore.variance.folds import Split, shuffle
from vtecore.variance.overlap import calibrated_propensity
from vtecore.variance.process.design import Design
from vtecore.variance.process.holdout import HeldOut, hold_out
from vtecore.variance.process.missed import Missed
from vtecore.variance.process.model import Problem
from vtecore.variance.process.tuning import tune
from vtecore.variance.records import Learner, TreatmentSample

FOLDS = 5


class Effort(NamedTuple):
    rounds: int  # of refinement, at most
    # Tuning takes this many times √n rows, so its error, of order 1/rows, keeps pace with 1/√n.
    rows_per_root: int
    block_rows: int  # that predict each other


# Errors in the means are squared in the estimate's bias. Those in the propensity and the scales
# enter only in products with other errors, and can be larger.
THOROUGH, QUICK = Effort(5, 32, 1_000), Effort(1, 24, 250)
# No row's noise is taken to be below this share of its arm's, since the bounds divide by it.
LEAST_SCALE = 0.2
# If the noise's variance has a larger coefficient of variation, an even fit wastes half the data.
UNEVEN = 1.0
WIDEST_GAP = 20  # standard deviations within the arms
NOTHING = Missed()


@dataclass(frozen=True, eq=False)
class Nuisances:
    """What the scores need to know about each row, in the outcome's units. Arm 1 is treated.

    The defaults say that the means have no error.
    """

    means: Floats  # (2, n): f_a(x)
    scales: Floats  # (2, n): s_a(x), up to a constant factor for each arm
    propensity: Floats  # (n,)
    split: Split
    noise_share: Floats | float = 1.0  # of the residual's variance; the rest is δ_a²
    effect_error: Floats | float = 0.0  # E(δ₁ − δ₀)², δ_a being the error in f_a(x)
    # These three are shares of the unexplained part.
    doubt: float = 0.0  # the standard error of the line between signal and noise
    missed: Missed = NOTHING  # what signal common to the arms may have added to it
    missed_effect: Missed = NOTHING  # what Var τ may have lost


def two_valued(values: Floats) -> bool:
    """Whether every value is the smallest or the largest."""
    return bool(np.all((values == values.min()) | (values == values.max())))


def fit_nuisances(
    sample: TreatmentSample, learner: Learner | None = None, seed: int = 0
) -> Nuisances:
    """Regress the outcome, the treatment and the residuals' size on the covariates."""
    columns = np.column_stack([sample.outcome, sample.covariates])
    location, scale = location_scale(columns, np.ones(len(columns)))
    columns = (columns - location) / scale
    # Naming the arms by their content makes the fits the same whichever is called treated.
    sizes = [(rows.sum(), np.sum(columns[rows] ** 2)) for rows in (~sample.treated, sample.treated)]
    flip = slice(None, None, -1 if sizes[1] > sizes[0] else 1)
    arm = np.arange(2)[flip][sample.treated.astype(np.intp)]
    order = shuffle(np.column_stack([columns, arm]), np.random.default_rng(seed))
    del columns
    clusters = None if sample.has_cluster_covariate else sample.clusters
    shuffled = None if clusters is None else clusters[order]
    regress = _Regressions(
        Design(sample.covariates[order], sample.categories, shuffled), order, shuffled
    )
    split = Split.of(order, arm, clusters, FOLDS)

    propensity = sample.propensity
    if propensity is None:
        fitted = regress(arm - arm.mean(), 0 * arm, QUICK).means[0]
        chance = calibrated_propensity(fitted, arm, sample.weights)
        propensity = np.array([1 - chance, chance])[flip][1]
    regress = replace(regress, design=regress.design.with_shares(arm[order]))
    outcome = regress(sample.outcome, arm, THOROUGH)
    if not two_valued(sample.outcome):
        scales = regress(np.abs(sample.outcome - np.choose(arm, outcome.means)), arm, QUICK).means
        scales = _floored(scales, scale[0])
        loudness = np.choose(arm, scales) ** 2
        loudness /= (np.bincount(arm, loudness) / np.bincount(arm))[arm]
        if loudness.std() > UNEVEN:
            outcome = regress(sample.outcome, arm, THOROUGH, loudness)
    if learner is not None:
        outcome = _blended(outcome, _cross_fitted(learner, arm, split), sample, arm)
    means = _reweighted(outcome.means, sample, arm)
    if two_valued(sample.outcome):
        low, high = sample.outcome.min(), sample.outcome.max()
        means = means.clip(low, high)
        scales = _floored(np.sqrt((means - low) * (high - means)), scale[0])
    return Nuisances(
        means[flip],
        scales[flip],
        propensity,
        split,
        outcome.noise_share,
        outcome.effect_error,
        outcome.doubt,
        outcome.missed,
        outcome.missed_effect,
    )


@dataclass(frozen=True, eq=False)
class _Regressions:
    """Regressions on one design, which holds the rows in the shuffled `order`."""

    design: Design
    order: Ints
    clusters: Ints | None

    def __call__(
        self, target: Floats, arm: Ints, effort: Effort, loudness: Floats | None = None
    ) -> HeldOut:
        order, back = self.order, np.argsort(self.order)
        # The gap between the arms is kept from setting the scale, which the noise's floor follows.
        centres = np.bincount(arm, target) / np.bincount(arm)
        widest = WIDEST_GAP * np.std(target - centres[arm])
        offsets = (gaps := centres - centres[0]) - gaps.clip(-widest, widest)
        target = target - offsets[arm]
        location, scale = location_scale(target, np.ones(len(target)))
        loudness = np.ones(len(arm)) if loudness is None else loudness[order]
        problem = Problem(
            (target[order] - location) / scale, arm[order], self.design, loudness, self.clusters
        )
        tuned = tune(problem, effort.rounds, int(effort.rows_per_root * np.sqrt(len(arm))))
        fit = hold_out(tuned, effort.block_rows, audit=effort == THOROUGH)
        if effort == QUICK and len(tuned.model.keys) == len(fit.means):
            # With nothing but noise in the model, holding a row out would be all that varied.
            centres = np.bincount(problem.arm, problem.outcome) / np.bincount(problem.arm)
            fit = replace(fit, means=np.outer(centres, np.ones(len(arm))))
        return replace(
            fit,
            means=location + offsets[:, None] + scale * fit.means[:, back],
            noise_share=fit.noise_share[back],
            effect_error=scale**2 * fit.effect_error[back],
        )


def _floored(scales: Floats, unit: float) -> Floats:
    least = LEAST_SCALE * np.abs(scales).mean(axis=1, keepdims=True) + 1e-9 * unit
    return np.asarray(np.maximum(scales, least))


def _cross_fitted(learner: Learner, arm: Ints, split: Split) -> Floats:
    """(2, n): each fold predicted by the learner from each arm of the other folds."""
    means = np.empty((2, len(arm)))
    for train, test in split:
        for a in (0, 1):
            means[a, test] = learner(train[arm[train] == a], test)
    return means


def _blended(process: HeldOut, means: Floats, sample: TreatmentSample, arm: Ints) -> HeldOut:
    """Move the process's means towards the learner's, as far as lowers the held-out error.

    A learner does not know its own error, but the process does. Whatever the squared residuals
    lose comes off that error, since no fit can change the noise.
    """
    weights, gap = sample.weights, means - process.means
    residual, own = sample.outcome - np.choose(arm, process.means), np.choose(arm, gap)
    before = weights @ residual**2
    # The prior on the share is standard normal.
    share = weights @ (residual * own) / (weights @ own**2 + before / len(arm))
    after = weights @ (residual - share * own) ** 2
    error = weights @ (residual**2 * (1 - process.noise_share))
    kept = max(1 - float((before - after) / error), 0) if error > 0 else 0
    return replace(
        process,
        means=process.means + share * gap,
        noise_share=1 - (1 - process.noise_share) * kept * before / after,
        effect_error=kept * process.effect_error,
    )


def _reweighted(means: Floats, sample: TreatmentSample, arm: Ints) -> Floats:
    """Carry each mean from the sample over to the weighted population, by a parabola in itself.

    The process ignores weights, which say whom a row stands for and not how noisy it is. That
    matters only if rows were sampled by their outcome, which bends f_a(x) by a function of f_a(x).
    """
    if np.ptp(sample.weights) == 0:
        return means
    moved = []
    for a, mean in enumerate(means):
        powers = np.vander(np.tanh((mean - mean.mean()) / sample.outcome.std()), 3)
        weighted = powers.T * sample.weights * (arm == a)
        gram = weighted @ powers + np.diag([1, 1, 0])
        moved.append(mean + powers @ np.linalg.solve(gram, weighted @ (sample.outcome - mean)))
    return np.array(moved)
