import pickle

import numpy as np
import pytest

from vtecore.data.iv_worlds import HELD_OUT, KINDS, world

EVERY_KIND = [{name: kind} for name, kinds in KINDS.items() for kind in kinds]


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(EVERY_KIND)), ids=str)
def test_the_treatment_has_unit_variance_and_the_truth_is_its_mean_slope(seed, kind):
    draw = world(5000, seed, **{"sampling": "weights"} | kind)
    weights, slack = draw.sample.weights, 0.1 if draw.clusters is None else 0.4
    assert draw.kinds.items() >= kind.items()
    assert np.mean(weights * draw.treatment**2) == pytest.approx(1, abs=2 * slack)
    assert np.mean(weights * draw.slope(draw.treatment)) == pytest.approx(draw.truth, abs=slack / 2)


@pytest.mark.parametrize("seed", range(5))
def test_the_error_is_confounded_but_unrelated_to_the_instruments(seed):
    draw = world(20_000, seed, controls="none", sampling="plain", treatment="normal")
    error = draw.outcome - draw.curve(draw.treatment)
    w = np.tanh(draw.instruments)
    related = np.corrcoef([error, draw.treatment, *w.T, *w.T**2])[0]
    assert abs(related[1]) > 0.08
    assert np.abs(related[2:]).max() < 0.03


def test_a_seed_is_one_world_at_every_size_and_other_seeds_are_others():
    small, large, other = world(50, 1), pickle.loads(pickle.dumps(world(500, 1))), world(50, 2)
    assert small.kinds == large.kinds != other.kinds
    assert small.curve([0.3]) == large.curve([0.3]) != other.curve([0.3])
    assert np.array_equal(small.outcome, world(50, 1).outcome)


def test_an_unknown_kind_is_refused_and_the_held_out_ones_are_known():
    assert all(set(kinds) < set(KINDS[name]) for name, kinds in HELD_OUT.items())
    with pytest.raises(ValueError, match=r"treatment='odd'.*censored"):
        world(50, treatment="odd")
