"""The formulas, given true or deliberately wrong nuisances."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, ndtr

from tests.variance.samples import nuisances, sample, sample_of, true_nuisances, wavy_scales
from vtecore.data.variance_designs import DESIGNS, strong, wavy
from vtecore.variance.bounds import potential
from vtecore.variance.debiased import vte_from_nuisances
from vtecore.variance.scores import Scores


@pytest.mark.parametrize("name", ["wavy", "skewed", "weighted"])
def test_true_nuisances_recover_every_truth(name):
    draw = DESIGNS[name](40_000, 2)
    scales = wavy_scales(draw) if name == "wavy" else None
    fit = vte_from_nuisances(sample_of(draw), true_nuisances(draw, scales=scales))
    for part in ("ate", "explained", "unexplained"):
        estimate = getattr(fit, part)
        assert abs(estimate - getattr(draw, part)) < 3.5 * estimate.std_error < 0.15
    assert fit.bounds == pytest.approx(draw.bounds, rel=0.06)


def test_an_error_shared_by_both_means_adds_twice_its_square_unless_declared():
    draw = wavy(40_000, 3)
    truth, data = true_nuisances(draw, scales=wavy_scales(draw)), sample_of(draw)
    wrong = replace(truth, means=truth.means + 0.5 * np.sign(draw.covariates[:, 5]))
    noise = np.choose(draw.treatment, truth.scales) ** 2
    declared = replace(wrong, noise_share=noise / (noise + 0.25), doubt=0.1)
    right, biased, corrected = (vte_from_nuisances(data, each) for each in (truth, wrong, declared))
    assert biased.vte - right.vte == pytest.approx(0.5, abs=0.04)
    assert biased.vte - corrected.vte == pytest.approx(0.5, abs=0.01)
    assert corrected.vte.std_error == pytest.approx(0.1 * draw.unexplained, abs=0.01)
    assert corrected.bounds == pytest.approx(right.bounds, abs=0.15)


def test_an_error_in_one_mean_moves_variance_between_the_parts_only():
    draw = wavy(40_000, 3)
    truth, data = true_nuisances(draw), sample_of(draw)
    wrong = replace(truth, means=truth.means + np.outer([0, 0.5], np.sign(draw.covariates[:, 5])))
    right, fit = vte_from_nuisances(data, truth), vte_from_nuisances(data, wrong)
    assert fit.vte == pytest.approx(right.vte, abs=0.05)
    assert fit.unexplained - right.unexplained == pytest.approx(0.25, abs=0.04)


def test_wrong_models_widen_the_bounds():
    draw = wavy(40_000, 4)
    scales = np.exp(0.5 * draw.covariates[:, 4:].T)
    wrong = nuisances(draw.treatment, np.zeros((2, 40_000)), draw.propensity, scales)
    low, high = vte_from_nuisances(sample_of(draw), wrong).bounds
    assert low < draw.bounds[0] < draw.bounds[1] < high


def test_weights_are_capped_and_balance_the_trends_where_overlap_is_poor():
    draw = strong(4_000, 5, p=4)
    target = Scores.of_everyone(sample_of(draw), true_nuisances(draw)).target
    assert target.arms.mean(axis=1) == pytest.approx([1, 1])
    cap = draw.treatment.sum() ** 0.25 / draw.treatment.mean()
    assert target.arms[1].max() == pytest.approx(cap, rel=0.1)
    assert target.unseen[1] == pytest.approx(np.maximum(1 - draw.propensity * cap, 0))
    weights = target.representer(1, np.ones(4_000))
    assert target.balanced @ weights / 4_000 == pytest.approx([1, 0, 0], abs=1e-3)
    assert not weights[draw.treatment == 0].any()


def test_extrapolation_adds_the_effects_error_where_the_cap_binds():
    draw = strong(4_000, 5, p=4)
    data, truth = sample_of(draw), true_nuisances(draw)
    sure, unsure = (vte_from_nuisances(data, replace(truth, effect_error=e)) for e in (0.0, 4.0))
    unseen = Scores.of_everyone(data, truth).target.unseen.mean(axis=1)
    assert unsure.ate.std_error == pytest.approx(np.linalg.norm([sure.ate.std_error, *2 * unseen]))
    assert unsure.vte.std_error > 1.5 * sure.vte.std_error


def test_a_potential_and_its_conjugate_bound_the_product_and_touch_it_on_the_map():
    knots, images = np.array([-1.0, 0.2, 0.5, 2.0]), np.array([-3.0, -1.0, 1.0, 1.5])
    z = np.linspace(-5, 5, 101)
    slack = potential(z, knots, images)[:, None] + potential(z, images, knots) - np.outer(z, z)
    assert slack.min() > -1e-12
    touching = potential(knots, knots, images) + potential(images, images, knots)
    assert touching == pytest.approx(knots * images)


def binary_fit(n=40_000):
    rng = np.random.default_rng(6)
    x, treatment = rng.normal(size=(n, 1)), rng.integers(2, size=n)
    chances = expit(np.outer([1, -0.5], x[:, 0]) - [[1], [0]])
    outcome = rng.random(n) < chances[treatment, np.arange(n)]
    truth = nuisances(treatment, 3 + 2 * chances, np.full(n, 0.5), np.sqrt(chances * (1 - chances)))
    return vte_from_nuisances(sample(3 + 2 * outcome, treatment, x), truth), *chances


def test_a_two_valued_outcome_gets_frechets_bounds():
    fit, p0, p1 = binary_fit()
    squares = np.array([np.abs(p1 - p0).mean(), np.minimum(p0 + p1, 2 - p0 - p1).mean()])
    assert fit.bounds == pytest.approx(4 * (squares - np.mean(p1 - p0) ** 2), abs=0.05)
    assert (fit.sensitivity(1), fit.sensitivity(-1)) == fit.bounds


def test_a_tie_is_no_harm():
    fit, p0, p1 = binary_fit()
    harmed = np.maximum(p0 - p1, 0).mean(), np.minimum(p0, 1 - p1).mean()
    helped = np.minimum(p1, 1 - p0).mean(), np.maximum(p1 - p0, 0).mean()
    assert fit.share_harmed(0.0) == pytest.approx(harmed, abs=0.012)
    assert fit.share_harmed(2.0) == pytest.approx(1 - np.array(helped), abs=0.012)
    assert (fit.share_harmed(-2.0), fit.share_harmed(2.1)) == ((0, 0), pytest.approx((1, 1)))


@pytest.mark.parametrize("threshold", [0.0, 1.5])
def test_the_share_harmed_has_makarovs_bounds_for_normal_noise(threshold):
    draw = DESIGNS["weighted"](30_000, 7)
    fit = vte_from_nuisances(sample_of(draw), true_nuisances(draw))
    gap = 2 * ndtr((threshold - np.diff(draw.means)[:, 0]) / 2) - 1
    sharp = np.average([np.maximum(gap, 0), 1 + np.minimum(gap, 0)], axis=1, weights=draw.weights)
    assert fit.share_harmed(threshold) == pytest.approx(sharp, abs=0.02)
