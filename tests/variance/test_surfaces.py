"""The default on surfaces, factors and noises that once misled it. The VTE is 2 unless stated."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import vtecore as vc
from vtecore.data.variance_designs import weak


def holds(result, truth, within):
    low, high = result.conf_int(0.99)
    return low < truth < high and abs(result.estimate - truth) < within


@pytest.fixture
def rng():
    return np.random.default_rng(11)


def sites(rng, count, size):
    """Each row's site, and its level, which also moves the chance of treatment."""
    site = np.repeat(np.arange(count), size)
    level = rng.normal(0, 2, count)[site]
    return site, level, rng.random(len(site)) < expit(level / 2)


@pytest.mark.parametrize(
    "surface",
    [
        lambda x: 5 * ((x[0] > 0.2) & (x[3] < 0.6)) - 6 * ((x[1] > -0.5) & (x[2] > 0) & (x[0] < 1)),
        lambda x: 3 * np.sin(x[0] - x[1] + x[2] + x[5]) + 2 * np.cos(x[0] + x[3] - x[4]),
        lambda x: 1.5 * np.sin(3 * x[6]),
        lambda x: 3 * np.tanh(x[1]) * np.tanh(x[4]) * x[7],
    ],
    ids=["boxes", "waves", "ripple", "triple product"],
)
def test_a_shared_surface_is_not_taken_for_noise(rng, surface):
    x, arm = rng.normal(size=(10, 1_000)), rng.integers(2, size=1_000)
    assert holds(vc.vte(surface(x) + arm + rng.normal(size=1_000), arm, x.T), 2, 0.25)


@pytest.mark.parametrize("roles", [["covariates"], ["clusters"], ["covariates", "clusters"]])
@pytest.mark.parametrize(("count", "size"), [(60, 40), (600, 6)])
def test_sites_are_adjusted_for_in_either_role(rng, roles, count, size):
    site, level, arm = sites(rng, count, size)
    outcome = level + rng.normal(size=len(site))
    result = vc.vte(outcome, arm, **dict.fromkeys(roles, pd.Series(site, dtype="category")))
    assert holds(result, 2, 0.2)
    assert holds(result.ate, 0, 0.15)
    assert any("adjusted" in note for note in result.notes) == (roles == ["clusters"])


def test_an_effect_that_differs_among_many_sites_is_explained(rng):
    site, level, arm = sites(rng, 500, 8)
    outcome = level + arm * rng.normal(size=500)[site] + rng.normal(size=4_000)
    result = vc.vte(outcome, arm, pd.Series(site, dtype="category"))
    assert holds(result, 3, 0.4)
    assert holds(result.explained, 1, 0.4)


def test_two_large_factors_that_cross(rng):
    firm, level, arm = sites(rng, 300, 10)
    town = rng.integers(150, size=3_000)
    outcome = level + rng.normal(0, 1.5, 150)[town] + rng.normal(size=3_000)
    table = pd.DataFrame({"firm": firm, "town": town}, dtype="category")
    assert holds(vc.vte(outcome, arm, table), 2, 0.3)


def test_matched_pairs_give_the_variance_of_their_differences(rng):
    pair, arm = np.repeat(np.arange(300), 2), np.tile([0, 1], 300)
    outcome = rng.normal(0, 2, 300)[pair] + rng.normal(size=600)
    result = vc.vte(outcome, arm, pd.Series(pair, dtype="category"), clusters=pair)
    differences = outcome[1::2] - outcome[::2]
    assert result.estimate == pytest.approx(differences.var(ddof=1), rel=0.03)
    assert result.ate == pytest.approx(differences.mean(), abs=0.01)


@pytest.mark.parametrize("count", [40, 250])
def test_whole_numbers_may_be_codes(rng, count):
    site, level, arm = sites(rng, count, 2_000 // count)
    age = rng.uniform(20, 70, 2_000)
    outcome = level + age / 5 + rng.normal(size=2_000)
    assert holds(vc.vte(outcome, arm, np.column_stack([site + 101, age])), 2, 0.25)


def test_a_slope_may_differ_by_category(rng):
    region, x, arm = rng.integers(8, size=1_000), rng.normal(size=1_000), np.arange(1_000) % 2
    outcome = rng.normal(0, 1.5, 8)[region] * x + rng.normal(size=1_000)
    assert holds(vc.vte(outcome, arm, pd.DataFrame({"r": pd.Categorical(region), "x": x})), 2, 0.25)


def test_groups_that_are_the_clusters_get_the_errors_of_their_rows(rng):
    site, arm = np.repeat(list("abcdefgh"), 200), np.arange(1_600) % 2
    outcome = rng.normal(size=1_600)
    errors = [vc.cvte(outcome, arm, given=site, clusters=c).std_error for c in (site, None)]
    assert errors[0] == pytest.approx(errors[1], rel=0.01)
    assert errors[0].mean() == pytest.approx(0.2, rel=0.15)


def test_what_a_cluster_shares_is_noise_if_it_holds_one_arm(rng):
    school = np.repeat(np.arange(100), 12)
    size, arm = rng.normal(size=100)[school], school % 2
    outcome = size + 0.6 * rng.normal(size=100)[school] + 0.8 * rng.normal(size=1_200)
    result = vc.vte(outcome, arm, size, clusters=school)
    assert holds(result, 2, 0.3)
    assert result.explained < 0.1


def test_rows_sampled_by_their_outcome_are_weighted_back(rng):
    x, arm = rng.normal(size=(2, 8_000)), rng.integers(2, size=8_000)
    outcome = x[0] + arm * x[1] + rng.normal(size=8_000)
    chance = np.where(outcome > 0, 0.9, 0.2)
    kept = rng.random(8_000) < chance
    assert holds(vc.vte(outcome[kept], arm[kept], x.T[kept], weights=1 / chance[kept]), 3, 0.25)


def test_an_outlier_a_small_arm_and_thin_overlap_are_noted(rng):
    y, arm, x = weak(700, 1, p=3).arguments
    assert not vc.vte(y, arm, x).notes
    assert "extreme" in vc.vte(np.r_[40.5, y[1:]], arm).notes[0]
    assert "only 12 " in vc.vte(y, np.arange(700) < 12).notes[0]
    assert "Overlap is thin" in vc.vte(y, rng.random(700) < expit(3 * x[:, 0]), x).notes[0]


def test_an_amount_whose_values_merely_repeat_leaves_the_effect_as_it_was(rng):
    weight, arm = rng.normal(70, 15, 1_500), rng.random(1_500) < 0.25
    outcome = weight / 30 + rng.normal(size=1_500)
    exact, rounded = (vc.vte(outcome, arm, x).ate for x in (weight, weight.round(1)))
    assert rounded == pytest.approx(exact, abs=0.1 * exact.std_error)


@pytest.mark.parametrize("covariates", [0, 3])
def test_an_arm_may_be_constant(rng, covariates):
    arm, x = np.arange(1_000) % 2, rng.normal(size=(1_000, covariates))
    result = vc.vte(arm * (rng.random(1_000) < 0.3), arm, x if covariates else None)
    assert result.conf_int() == pytest.approx([0.21, 0.21], abs=0.05)


@pytest.mark.parametrize("slip", [1_234, 123_456])
def test_one_mistyped_covariate_does_not_hide_its_line(rng, slip):
    x, arm = rng.normal(size=(1_000, 3)), np.arange(1_000) % 2
    outcome = 3 * x[:, 0] + rng.normal(size=1_000)
    x[0, 0] = slip
    assert holds(vc.vte(outcome, arm, x), 2, 0.4)


def test_a_huge_average_effect_changes_nothing(rng):
    x, arm = rng.normal(size=400), np.arange(400) % 2
    outcome = x + rng.normal(size=400)
    plain, shifted = (vc.vte(outcome + gap * arm, arm, x).estimate for gap in (0, 1e5))
    assert shifted == pytest.approx(plain, rel=0.02)


@pytest.mark.parametrize(("count", "levels"), [(2, 8), (16, 3)])
def test_categories_may_matter_only_together(rng, count, levels):
    codes, arm = rng.integers(levels, size=(1_000, count)), np.arange(1_000) % 2
    outcome = 3 * (codes[:, -1] == codes[:, -2]) + rng.normal(size=1_000)
    assert holds(vc.vte(outcome, arm, pd.DataFrame(codes, dtype="category")), 2, 0.4)


def test_the_interval_reaches_down_for_signal_in_covariates_that_the_model_dropped(rng):
    x, arm = rng.normal(size=(3, 1_000)), np.arange(1_000) % 2
    outcome = x[0] + 2 * np.sin(4 * x[1]) * np.sin(4 * x[2]) + rng.normal(size=1_000)
    assert vc.vte(outcome, arm, x.T).conf_int()[0] < 3.2


@pytest.mark.parametrize("treated", [0.1, 0.5])
def test_missed_signal_comes_off_each_arms_noise_once(rng, treated):
    x, arm = rng.random(3_000), rng.random(3_000) < treated
    result = vc.vte(np.sin(300 * x) + (1 + 2 * arm) * rng.normal(size=3_000), arm, x)
    assert holds(result, 10, 1.5)
    assert result.explained < 0.5
