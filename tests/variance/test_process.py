"""What the Gaussian process claims: its slopes, its held-out rows, its cuts and its audit."""

from dataclasses import replace

import numpy as np
import pytest

from tests.reference import process_model as dense
from vtecore.variance.process.cuts import sharpened
from vtecore.variance.process.design import Design
from vtecore.variance.process.holdout import hold_out
from vtecore.variance.process.missed import missed_signal, probe
from vtecore.variance.process.model import Block, Key, Model, Problem
from vtecore.variance.process.newton import Tuned
from vtecore.variance.process.posterior import Posterior, Prepared

N = 60
SIGNAL = {
    Key("noise", 0): 0.5,
    Key("noise", 1): 0.8,
    Key("line", 0): 0.3,
    Key("line", 1, 0): 0.6,
    Key("few levels", 1, 2): 0.4,
    Key("many levels", 0, 3): 0.5,
    Key("many levels", 1, 3): 0.3,
    Key("amplitude", 0, 0): 0.9,
    Key("amplitude", 0, 1): -0.4,
    Key("slope", 0, 0): 0.5,
    Key("slope", 0, 0, 1): 0.3,
    Key("slope", 0, 1, 1): -0.6,
    Key("step", 0, 1, 1.5): 0.7,
    Key("rank", 0, 0): 0.4,
    Key("category", 0, 2): 0.6,
    Key("distance", 0): 0.2,
}
WITH_CLUSTERS = SIGNAL | {Key("cluster", 0): 0.4, Key("cluster", 1): 0.7}


def mixed_problem():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=(N, 2)), rng.integers(3, size=N), rng.permutation(N) % 12])
    arm, clusters = rng.integers(2, size=N), rng.permutation(N) % 10
    problem = Problem(rng.normal(size=N), arm, Design(x, (2, 3)), rng.uniform(0.5, 2, N), clusters)
    return x, problem


def plain_problem(x, y, arm):
    return Problem(y, arm, Design(x), np.ones(len(y)))


def posterior_of(problem, weights, blocks):
    model = Model(problem, weights)
    return Posterior(model, model.theta, [Prepared(model, Block(problem, rows)) for rows in blocks])


def test_the_weights_above_are_of_every_kind():
    assert {key.kind for key in WITH_CLUSTERS} == set(Key.__annotations__["kind"].__args__)


@pytest.mark.parametrize("key", WITH_CLUSTERS, ids=lambda key: "-".join(map(str, key)))
def test_the_gradient_is_the_slope_of_the_loss(key):
    problem, blocks, h = mixed_problem()[1], np.split(np.arange(N), [25]), 1e-5
    below, here, above = (
        posterior_of(problem, WITH_CLUSTERS | {key: WITH_CLUSTERS[key] + move}, blocks)
        for move in (-h, 0, h)
    )
    slope = here.slopes[0][here.model.keys.index(key)]
    assert slope == pytest.approx((above.loss - below.loss) / (2 * h), rel=1e-5)


@pytest.mark.parametrize("has_clusters", [False, True])
@pytest.mark.parametrize("size", [N, 20])
def test_holding_a_row_out_is_refitting_without_it(has_clusters, size):
    x, problem = mixed_problem()
    problem = problem if has_clusters else replace(problem, clusters=None)
    model = Model(problem, weights := WITH_CLUSTERS if has_clusters else SIGNAL)
    held = hold_out(Tuned(model, optimism=0, doubt=0), size, audit=False)

    data = dense.Data.of(x, (2, 3), problem.clusters)
    data = replace(data, y=problem.outcome, arm=problem.arm, loudness=problem.loudness)
    fit = dense.Fit(data, weights, model.blocks(size))
    untreated, treated = (np.tile(arm, (N, 1)) for arm in np.eye(2))
    mixes = (untreated, treated, treated - untreated)
    crosses = [*(fit.signal(mix, fit.own) for mix in mixes), fit.shared, fit.covariance]
    priors = [*(fit.signal(mix, mix) for mix in mixes), fit.shared, fit.covariance]
    for i, row in enumerate(fit.rows):
        (*means, _, shared, _), (*_, effect_error, shared_error, total) = fit.without(
            i, [cross[i] for cross in crosses], [prior[i, i] for prior in priors]
        )
        noise = fit.row_noise[i] + shared**2 + shared_error
        assert held.means[:, row] == pytest.approx(means)
        assert held.effect_error[row] == pytest.approx(effect_error)
        assert held.noise_share[row] == pytest.approx(noise / (total + shared**2))


@pytest.mark.parametrize("misplaced", [-0.1, -0.01, 0, 0.01, 0.1])
def test_a_cut_moves_to_the_jump(misplaced):
    rng, n = np.random.default_rng(1), 3_000
    x = rng.normal(size=(n, 1))
    is_above = x[:, 0] > 0.4
    problem = plain_problem(x, 2.0 * is_above + rng.normal(0, 0.2, n), np.zeros(n, int))
    ranks = problem.design.ranks(0)
    jump = (ranks[~is_above].max() + ranks[is_above].min()) / 2
    weights = {Key("noise", 0): 0.2, Key("amplitude", 0, 0): 1.5}
    moved = sharpened(problem, weights | {Key("step", 0, 0, jump + misplaced): 1.0})
    (step,) = moved.keys() - weights.keys()
    assert np.array_equal(ranks > step.detail, is_above)


def audit(seed, side, variance, treated=0.5, is_distracted=False):
    """What a model of noise misses on each side, if a wave of this variance is on one.

    A distracted model also has a line, in a second covariate that does not matter.
    """
    rng, n = np.random.default_rng(seed), 600
    x, arm = rng.random((n, 1 + is_distracted)), (rng.random(n) < treated).astype(int)
    wave = np.sqrt(2 * variance) * np.sin(60 * x[:, 0]) * (arm - arm.mean()) ** side
    problem = plain_problem(x, wave + rng.normal(size=n), arm)
    weights = {Key("noise", a): problem.outcome[arm == a].std() for a in (0, 1)}
    if is_distracted:
        weights[Key("line", 0, 1)] = 0.1
    posterior = posterior_of(problem, weights, [np.arange(n)])
    return missed_signal([probe(posterior, posterior.solved[0])], most=np.full(2, np.inf))


@pytest.mark.parametrize(("side", "variance"), [(0, 0.3), (1, 1.2)])
def test_the_audit_finds_planted_signal_at_about_its_size(side, variance):
    results = [audit(seed, side, variance)[side] for seed in range(8)]
    assert all(missed.found > 0 for missed in results)
    assert np.mean([missed.size for missed in results]) == pytest.approx(variance, rel=0.3)


def test_the_audit_does_not_count_the_baselines_signal_again_as_the_effects():
    common, effect = zip(*(audit(seed, 0, 1, treated=0.1) for seed in range(8)), strict=True)
    assert np.mean([missed.found for missed in common]) == pytest.approx(1, rel=0.3)
    assert sum(missed.found > 0 for missed in effect) <= 1


def test_the_audit_looks_beyond_the_covariates_in_use():
    assert all(audit(seed, 0, 3, is_distracted=True)[0].found > 0 for seed in range(8))


@pytest.mark.parametrize("side", [0, 1])
def test_the_audit_seldom_finds_signal_in_pure_noise(side):
    results = [audit(seed, side, 0)[side] for seed in range(20)]
    # Chance passes two standard errors once in 44 times, and the positive part's mean is 0.4.
    assert sum(missed.found > 0 for missed in results) <= 2
    assert np.mean([missed.size / missed.error for missed in results]) < 0.8
