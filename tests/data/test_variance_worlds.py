import numpy as np
import pytest

from vtecore.data.surfaces import FAMILIES
from vtecore.data.variance_worlds import NOISES, world


@pytest.mark.parametrize("family", FAMILIES)
def test_the_stated_truths_are_those_of_the_potential_outcomes(family):
    draw = world(100_000, 5, family=family)
    assert draw.effects.var() == pytest.approx(draw.truth, rel=0.03)
    assert draw.effects.mean() == pytest.approx(draw.ate, abs=0.03)
    assert np.diff(draw.means).var() == pytest.approx(draw.explained, rel=0.04)
    assert draw.treatment.mean() == pytest.approx(draw.propensity.mean(), abs=0.01)
    assert draw.explained <= draw.bounds[0] < draw.truth < draw.bounds[1]


@pytest.mark.parametrize("noise", NOISES)
def test_each_noise_is_standard(noise):
    values = NOISES[noise](np.random.default_rng(0), 1_000_000)
    assert [values.mean(), values.var()] == pytest.approx([0, 1], abs=0.04)


def test_a_seed_fixes_the_world_at_every_size_and_another_changes_it():
    small, large, other = world(50, 1), world(500, 1), world(50, 2)
    assert (small.truth, small.covariates.shape[1]) == (large.truth, large.covariates.shape[1])
    assert small.truth != other.truth


def test_an_unknown_family_is_refused():
    with pytest.raises(ValueError, match="family is 'tree'; choose one of lines"):
        world(10, family="tree")
