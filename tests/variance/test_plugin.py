"""The published plug-in estimators, against a plain transcription and known answers."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tests.reference import variance_paper as reference
from vtecore import vte
from vtecore.variance.plugin import MAX_ROWS, paper_cvte, paper_vte
from vtecore.variance.records import Conditioning, TreatmentSample

AT = np.array([-0.5, 0.3])


def trial(seed=0, n=24, p=3):
    rng = np.random.default_rng(seed)
    x, treated = rng.normal(size=(n, p)), rng.permutation(n) % 3 == 0
    outcome = x.sum(axis=1) * (1 + treated) + treated + rng.normal(size=n)
    return TreatmentSample(outcome, treated, x, np.ones(n))


def arrays(sample):
    return sample.outcome, sample.treated, sample.covariates


def continuous(values):
    return Conditioning(values, AT, "continuous")


@given(st.integers(0, 999), st.integers(1, 10), st.floats(0.5, 5), st.floats(1e-4, 1))
def test_vte_equals_the_transcription(seed, p, bandwidth, penalty):
    sample = trial(seed, p=p)
    fit = paper_vte(sample, bandwidth=bandwidth, penalty=penalty)
    assert fit.vte == pytest.approx(reference.vte(*arrays(sample), bandwidth, penalty))


@pytest.mark.parametrize("seed", range(3))
def test_tuned_vte_equals_the_transcription(seed):
    sample = trial(seed)
    fit = paper_vte(sample)
    assert fit.vte == pytest.approx(reference.vte(*arrays(sample)))
    assert fit.diagnostics["bandwidth"] == pytest.approx(
        reference.median_heuristic(sample.covariates)
    )
    assert set(fit.diagnostics) == {
        "bandwidth",
        *(f"penalty_{m}" for m in ("f0", "f1", "g0", "g1")),
    }


@pytest.mark.parametrize("inside", [False, True])
@pytest.mark.parametrize(("bandwidth", "penalty"), [(None, None), (1.5, 0.02)])
def test_cvte_equals_the_transcription(inside, bandwidth, penalty):
    sample = trial(4)
    y, a, x = arrays(sample)
    v, others = (x[:, 1], x[:, [0, 2]]) if inside else (x[:, 1] + np.cos(np.arange(24)), x)
    column = 1 if inside else None
    fit = paper_cvte(sample, continuous(v), column=column, bandwidth=bandwidth, penalty=penalty)
    expected = [reference.cvte(y, a, others, v, at, inside, bandwidth, penalty) for at in AT]
    assert_allclose(fit.cvte.estimate, expected, rtol=1e-6)
    assert np.isnan(fit.cvte.std_error).all()
    assert {"bandwidth", "bandwidth_given", "penalty_given", "penalty_g1"} < set(fit.diagnostics)


def test_the_parts_and_bounds_come_from_the_same_fits():
    sample = trial()
    y, a, x = arrays(sample)
    gram = reference.gram(x, x, 2.0)
    f0, f1, g0, g1 = reference.moments(y, a, gram, gram, 0.1)
    coupling = 2 * np.mean(np.sqrt((g0 - f0**2).clip(0) * (g1 - f1**2).clip(0)))
    fit = pickle.loads(pickle.dumps(paper_vte(sample, bandwidth=2.0, penalty=0.1)))
    assert (fit.ate, fit.explained) == pytest.approx((np.mean(f1 - f0), np.var(f1 - f0)))
    assert fit.explained + fit.unexplained == pytest.approx(fit.vte)
    assert fit.bounds == pytest.approx((fit.vte - coupling, fit.vte + coupling))
    assert fit.sensitivity(0.25) == pytest.approx(fit.vte - coupling / 4)
    assert np.isnan([fit.vte.std_error, *fit.vte.conf_int()]).all()


@pytest.mark.parametrize("p", [0, 2])
def test_with_nothing_to_regress_on_it_adds_the_arms_variances(p):
    sample = replace(trial(), covariates=np.full((24, p), 7.0))
    s0, s1 = (sample.outcome[sample.treated == arm].std() for arm in (0, 1))
    fit = paper_vte(sample, penalty=1e-8)
    assert (fit.vte, *fit.bounds) == pytest.approx((s0**2 + s1**2, (s0 - s1) ** 2, (s0 + s1) ** 2))


def test_a_covariate_that_is_mostly_zero_gives_the_right_answer():
    rng = np.random.default_rng(0)
    x, treated = 1.0 * (np.arange(1500) < 150), np.arange(1500) % 2 == 0
    outcome = 5 * x * treated + rng.normal(size=1500)
    fit = paper_vte(TreatmentSample(outcome, treated, x[:, None], np.ones(1500)))
    assert fit.vte == pytest.approx(2 + 25 * 0.09, abs=0.45)  # three standard errors


@pytest.mark.parametrize("column", [None, 0])
def test_categories_get_their_own_arms_variances(column):
    sample, codes = trial(n=60), np.arange(60.0) % 3
    sample = replace(sample, covariates=codes[:, None])
    wanted = Conditioning(codes, np.array([2.0, 0.0]), "categorical")
    fit = paper_cvte(sample, wanted, column=column, penalty=1e-8)
    s0, s1 = np.array(
        [
            [sample.outcome[(codes == v) & (sample.treated == a)].std() for v in (2, 0)]
            for a in (0, 1)
        ]
    )
    expected = [s0**2 + s1**2, (s0 - s1) ** 2, (s0 + s1) ** 2]
    assert_allclose([fit.cvte.estimate, *fit.bounds], expected, atol=1e-4)


def test_the_names_of_categories_do_not_matter():
    sample, codes, at = trial(n=60), np.arange(60.0) % 3, np.arange(3.0)
    first = paper_cvte(sample, Conditioning(codes, at, "categorical"))
    second = paper_cvte(sample, Conditioning((codes + 1) % 3, (at + 1) % 3, "categorical"))
    assert_allclose(first.cvte.estimate, second.cvte.estimate)


def test_a_negative_value_is_returned_with_a_note():
    x = np.linspace(0, 1, 24)[:, None]
    sample = TreatmentSample(1 + x[:, 0], x[:, 0] > 0.8, x, np.ones(24))
    fit = paper_vte(sample, bandwidth=1.0, penalty=1e-4)
    assert fit.vte == pytest.approx(reference.vte(*arrays(sample), 1.0, 1e-4))
    assert fit.vte < 0
    x = np.linspace(0, 1, 60)
    published = {"method": "paper", "bandwidth": 1.0, "penalty": 1e-4}
    result = vte(1 + x + x**2 / 9, x > 0.8, x, **published)
    assert result.estimate < 0
    assert "negative" in result.notes[0]
    assert vte(np.sin(99 * x), x > 0.8, x, **published).notes == ()


def test_too_many_rows_are_refused_with_the_alternative():
    sample = trial(n=MAX_ROWS + 1)
    with pytest.raises(ValueError, match="'rows', 10001, 10000"):
        paper_vte(sample)
    with pytest.raises(ValueError, match="'rows', 10001, 10000"):
        paper_cvte(sample, continuous(sample.outcome))
