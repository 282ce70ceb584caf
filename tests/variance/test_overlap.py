import numpy as np
import pandas as pd
import pytest

import vtecore as vc
from vtecore.data.variance_designs import DESIGNS

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(400, 3)), columns=list("uvw"))
TABLE["group"] = pd.Categorical(RNG.integers(8, size=400))
U, V, W, GROUP = (TABLE[name].astype(float) for name in TABLE)
OUTCOME = RNG.integers(2, size=400)


@pytest.mark.parametrize(
    ("treated", "names"),
    [
        (W > 0.3, "w"),
        (np.abs(V) > 1, "v"),
        (GROUP == 3, "group"),
        (GROUP % 2 == 0, "group"),
        (U + V + W > 0, "[uvw]"),
        (U * V > 0, ".*"),
        (U**2 + V**2 > 1.4, "[uv]"),
    ],
    ids=["threshold", "band", "category", "categories", "plane", "quadrants", "circle"],
)
def test_a_determined_treatment_is_refused(treated, names):
    with pytest.raises(ValueError, match=f"no overlap between the {treated.sum()} .* is '{names}'"):
        vc.vte(OUTCOME, treated.to_numpy(), TABLE)


@pytest.mark.parametrize("name", ["strong", "patchy", "rare", "wavy"])
def test_poor_overlap_is_estimated_and_not_refused(name):
    draw = DESIGNS[name](2_000, 1)
    fitted = vc.vte(draw.outcome > 0, draw.treatment, draw.covariates).propensity
    assert np.abs(fitted - draw.propensity).mean() < 0.05


def test_a_coin_gives_a_flat_propensity():
    treated = np.random.default_rng(1).random(400) < 0.3
    assert vc.vte(OUTCOME, treated, TABLE).propensity.std() < 0.04
