import pickle

import numpy as np
import pytest

from tests.variance.samples import nuisances, sample, sample_of, true_nuisances, wavy_scales
from vtecore.data.variance_designs import wavy, weak
from vtecore.variance.conditional import cvte_from_nuisances, debiased_cvte
from vtecore.variance.debiased import vte_from_nuisances
from vtecore.variance.records import Conditioning
from vtecore.variance.smoothing import Smoother, choose_smoother, log_trend, smoothers

AT = np.linspace(-0.9, 0.9, 7)


def close(band, truth):
    return np.all(np.abs(band.estimate - truth) < 3.5 * band.std_error)


def test_the_curve_and_its_bounds_match_the_truth():
    draw = wavy(30_000, 1)
    given = Conditioning(draw.covariates[:, 0], AT, "continuous")
    fit = cvte_from_nuisances(
        sample_of(draw), given, true_nuisances(draw, scales=wavy_scales(draw))
    )
    assert close(fit.cvte, draw.cvte(AT))
    assert fit.cvte.std_error.max() < 0.15
    for bound, rho in zip(fit.bounds, (1, -1), strict=True):
        assert bound == pytest.approx(wavy(10, rho=rho).cvte(AT), rel=0.2)


def test_the_curve_follows_noise_that_grows_seventyfold():
    rng = np.random.default_rng(0)
    income, treatment = rng.lognormal(0, 0.6, 4_000), np.arange(4_000) % 2
    outcome = income**2 * rng.standard_t(8, 4_000) * np.sqrt(6 / 8)
    at = np.array([0.7, 1.0, 1.4, 2.0])
    given = Conditioning(income, at, "continuous")
    band = debiased_cvte(sample(outcome, treatment, income[:, None]), given).cvte
    assert close(band, 2 * at**4)
    assert np.all(band.std_error < 0.3 * 2 * at**4)


def test_each_category_gets_the_vte_of_its_own_rows():
    draw = wavy(900, 2)
    codes, propensity = 1.0 * (draw.covariates[:, 3] > 0.3), draw.propensity.clip(0.2, 0.8)
    given = Conditioning(codes, np.array([1.0, 0.0]), "categorical")
    fit = cvte_from_nuisances(
        sample_of(draw), given, nuisances(draw.treatment, draw.means.T, propensity)
    )
    for position, code in enumerate(given.at):
        rows = codes == code
        own = nuisances(draw.treatment[rows], draw.means[rows].T, propensity[rows])
        alone = vte_from_nuisances(sample(*(values[rows] for values in draw.arguments)), own).vte
        assert fit.cvte.estimate[position] == pytest.approx(alone, rel=1e-6)
        assert fit.cvte.std_error[position] == pytest.approx(alone.std_error, rel=1e-6)


def test_given_the_treatment_it_is_the_variance_among_the_untreated_and_the_treated():
    draw = wavy(40_000, 3)
    given = Conditioning(1.0 * draw.treatment, np.array([0.0, 1.0]), "treatment")
    fit = cvte_from_nuisances(sample_of(draw), given, true_nuisances(draw))
    truth = [draw.effects[draw.treatment == arm].var() for arm in (0, 1)]
    assert close(fit.cvte, truth)
    assert truth[1] - truth[0] > 7 * fit.cvte.std_error.max()


def test_bands_are_nested_and_follow_the_units():
    y, treatment, x = weak(700, 4, p=3).arguments
    fit = debiased_cvte(sample(y, treatment, x), Conditioning(x[:, 1], AT, "continuous"))
    given = Conditioning(1e3 * x[:, 1] + 5, 1e3 * AT + 5, "continuous")
    other = pickle.loads(pickle.dumps(debiased_cvte(sample(10 * y + 1e6, 1 - treatment, x), given)))
    pointwise, uniform = fit.cvte.conf_int(), fit.cvte.conf_int(uniform=True)
    assert np.all(
        np.diff([uniform[0], pointwise[0], fit.cvte.estimate, pointwise[1], uniform[1]], axis=0) > 0
    )
    pointwise_ends, uniform_ends = fit.bounds_rule(0.95, False), fit.bounds_rule(0.95, True)
    assert np.all(
        np.diff(
            [uniform_ends[0], pointwise_ends[0], *fit.bounds, pointwise_ends[1], uniform_ends[1]],
            axis=0,
        )
        >= 0
    )
    assert np.allclose(other.cvte.conf_int(uniform=True), 100 * np.array(uniform), rtol=1e-6)
    assert close(fit.cvte, 2.75)


@pytest.mark.parametrize("shape", [lambda v: np.maximum(v - 1.3, 0), np.sign, np.exp])
def test_a_lumpy_or_skewed_variable_gives_a_sound_curve(shape):
    draw = weak(3_000, 5, p=3)
    values = shape(draw.covariates[:, 2])
    given = Conditioning(values, np.quantile(values, [0.05, 0.4, 0.95]), "continuous")
    band = cvte_from_nuisances(sample_of(draw), given, true_nuisances(draw)).cvte
    assert close(band, 3.0)
    assert band.std_error.max() < 0.8


def test_the_spline_reproduces_a_line_and_grows_only_when_it_must():
    rng = np.random.default_rng(6)
    v, noise, weights = rng.uniform(-1, 1, 2_000), rng.normal(size=2_000), rng.uniform(1, 2, 2_000)
    line = Smoother.of(v, np.array([-3.0, 0.2]), 6, weights, None)
    assert line.wanted @ line.coefficients(2 * v + 1) == pytest.approx([-5, 1.4])
    assert len(choose_smoother(v + noise, smoothers(v, AT, weights, None)).basis) == 4
    score = np.sin(9 * v) + noise
    wiggly = choose_smoother(score, smoothers(v, AT, weights, None))
    assert wiggly.wanted @ wiggly.coefficients(score) == pytest.approx(np.sin(9 * AT), abs=0.3)


def test_the_trend_ignores_weightless_rows_and_stays_within_the_range_of_the_rest():
    values, weights = np.linspace(0, 1, 200), np.r_[1e-12, np.ones(199)]
    at = np.array([0.5, 50.0])
    plain = log_trend(np.exp(values), values, at, weights)[1]
    assert plain == pytest.approx([np.exp(0.5), np.e], rel=0.02)
    spoilt = log_trend(np.r_[1e4, np.exp(values[1:])], values, at, weights)[1]
    assert spoilt[0] == pytest.approx(plain[0])
