"""What `ame` does with awkward input: the right value, or a refusal with its cause."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit

import vtecore as vc
from tests.tables import market
from vtecore.data.iv_designs import bump, clustered, two_endogenous
from vtecore.data.iv_stress import first_stage

MARKET = market()
N = len(MARKET)


def fit(table=MARKET, controls="x", instruments="w", **options):
    return vc.ame("y", "z", instruments, controls, data=table, **options)


@pytest.fixture(scope="module")
def clean():
    return fit()


def test_the_estimate_and_the_coefficient_are_near_the_truth(clean):
    assert abs(clean.estimate - 1) < 3 * clean.std_error < 0.3
    assert clean.coefficients["x"] == pytest.approx(2, abs=0.15)


def test_pandas_polars_and_pieces_agree(clean):
    assert fit(pl.from_pandas(MARKET)).estimate == clean.estimate
    assert vc.ame(*MARKET.to_numpy().T).estimate == clean.estimate


def test_other_units_and_origins_give_the_same_answer_in_those_units(clean):
    m = MARKET
    moved = fit(m.assign(y=1e6 + 10 * m.y, z=m.z / 100 + 5, w=m.w * 1e9, x=m.x + 1e6))
    assert moved.estimate == pytest.approx(1000 * clean.estimate, rel=1e-5)
    assert moved.conf_int() == pytest.approx(1000 * np.array(clean.conf_int()), rel=1e-4)


def test_categorical_controls_get_a_coefficient_for_each_level_but_the_commonest():
    region = np.array(["north", "north", "south", "west"])[np.arange(N) % 4]
    result = fit(MARKET.assign(y=MARKET.y + 5 * (region == "west"), region=region), ["x", "region"])
    assert list(result.coefficients) == ["x", "region=south", "region=west"]
    assert result.coefficients["region=west"] == pytest.approx(5, abs=0.3)


def test_redundant_columns_are_dropped_and_noted(clean):
    padded = MARKET.assign(one=1, twice=2 * MARKET.x, again=MARKET.w - MARKET.x)
    result = fit(padded, ["x", "one", "twice"], ["w", "again"])
    assert result.estimate == pytest.approx(clean.estimate)
    assert "'one', 'twice'" in result.notes[0]
    assert "'again'" in result.notes[1]


def test_the_published_method_keeps_a_constant_control_as_its_intercept():
    result = fit(MARKET.assign(one=1), ["x", "one"], method="paper", n_boot=9)
    assert list(result.coefficients) == ["x", "one"]


def test_incomplete_rows_are_dropped_on_request():
    gappy = MARKET.assign(w=MARKET.w.mask(MARKET.index < 4))
    assert fit(gappy, missing="drop").estimate == fit(MARKET[4:]).estimate


def test_tripled_rows_in_clusters_keep_the_standard_error(clean):
    tripled = pd.concat([MARKET.assign(unit=MARKET.index)] * 3, ignore_index=True)
    result = fit(tripled, clusters="unit")
    assert result.std_error == pytest.approx(clean.std_error, rel=0.15)
    assert abs(result.estimate - clean.estimate) < clean.std_error / 2


def test_weights_move_the_estimate_to_the_weighted_population():
    table = market(4000)
    weights = np.exp(0.8 * table.w)
    truth = np.average(1 + table.z / 2, weights=weights)
    result = fit(table, weights=weights)
    assert abs(result.estimate - truth) < 3 * result.std_error < truth - 1


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"w": MARKET.w > 0}, {}, "'w' has only 2 values.*2SLS"),
        ({"w": np.where(MARKET.w > 0, "near", "far")}, {}, "'w' has only 2 values.*2SLS"),
        ({"z": MARKET.z > 0}, {}, "'z' has only 2 values.*2SLS"),
        ({"w": 3}, {}, "instrument 'w' is constant in all 300 rows"),
        ({"z": 3}, {}, "treatment 'z' is constant"),
        ({"y": 3}, {}, "outcome 'y' is constant"),
        ({"w": (2 * MARKET.z + 1).round(4)}, {}, "two roles: 'w'"),
        ({"w": np.exp(MARKET.z)}, {}, "two roles: 'w'"),
        ({"w": MARKET.z - MARKET.x}, {}, "exact linear combination"),
        ({}, {"instruments": "z"}, "two roles: 'z'"),
        ({}, {"instruments": "y"}, "two roles: 'y'"),
        ({}, {"controls": ["x", "w"]}, "two roles: 'w'"),
        ({}, {"controls": "z"}, "two roles: 'z'"),
        ({}, {"endogenous": "x"}, "two roles: 'x'"),
        ({}, {"controls": None, "endogenous": "x"}, "1 usable instrument for 2 endogenous"),
        ({}, {"instruments": None}, "0 usable instruments"),
        ({}, {"clusters": np.arange(N) % 3}, "3 clusters"),
        ({}, {"n_boot": 0}, "n_boot is 0"),
        ({}, {"penalty": 0.1}, "takes no penalty="),
        ({}, {"method": "paper", "kernel": "box"}, "'gaussian', 'sobolev'"),
    ],
)
def test_input_that_cannot_give_a_right_answer_is_refused(changes, options, message):
    with pytest.raises(ValueError, match=message):
        fit(MARKET.assign(**changes), **options)


def test_too_few_rows_are_refused():
    with pytest.raises(ValueError, match="have 9 rows and at least 17"):
        fit(MARKET[:9])


def test_the_published_method_refuses_a_job_past_its_limit():
    with pytest.raises(ValueError, match=r"at most 50,000 rows.*the default"):
        fit(market(1_000_000), method="paper")


def shocks(n):
    return np.random.default_rng(7).standard_normal((4, n))


def assert_finds_one(result):
    low, high = result.conf_int(0.99)
    assert low < 1 < high
    assert result.estimate == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("limit", [lambda t: expit(2 * t), lambda t: np.maximum(0.5 + t, 0)])
def test_a_treatment_that_is_a_share_or_often_zero_does_not_bend_a_straight_line(limit):
    w, u, e, _ = shocks(50_000)
    z = limit(0.45 * w + 0.7 * u + 0.5 * e)
    assert_finds_one(vc.ame(z + u, z, w))


@pytest.mark.parametrize(
    "effect", [lambda a, b: a**2, lambda a, b: a * b, lambda a, b: np.cos(2 * a) + a * b**2 - a]
)
def test_controls_may_bend_and_interact_and_keep_their_best_linear_slopes(effect):
    w, u, e, _ = shocks(5000)
    x = np.random.default_rng(8).standard_normal((2, 5000))
    w += effect(*x) / 2
    z = w + u + e
    result = vc.ame(z + effect(*x) + 2 * x[0] + u, z, w, x.T)
    assert_finds_one(result)
    assert result.std_error < 0.05
    for slope, truth in zip(result.coefficients.values(), (2, 0), strict=True):
        assert abs(slope - truth) < 3 * slope.std_error < 0.2


@pytest.mark.parametrize("regions", [20, 1500])
def test_whole_numbers_that_are_codes_get_an_effect_for_each_value(regions):
    w, u, e, x = shocks(5000)
    rng = np.random.default_rng(8)
    region = rng.integers(regions, size=5000)
    level = rng.standard_normal(regions)[region]
    z, x = w + level + u + e, x + level
    result = vc.ame(z + 2 * level + x + u, z, w + level, pd.DataFrame({"region": region, "x": x}))
    assert_finds_one(result)
    assert result.coefficients["x"] == pytest.approx(1, abs=0.07)
    assert "'region' may be codes" in result.notes[0]


@pytest.mark.parametrize(
    "controls",
    [["year", "age", "cohort"], ["cohort", "year", "age"], ["person", "cohort", "year", "age"]],
)
@pytest.mark.parametrize("acting", ["cohort", "age"])
def test_whole_numbers_that_other_controls_span_lose_only_their_line(controls, acting):
    w, u, e, _ = shocks(4000)
    rng = np.random.default_rng(8)
    person, year = np.arange(4000) // 8, rng.integers(2000, 2020, 4000)
    cohort = 1950 + person % 30
    table = pd.DataFrame({"person": pd.Categorical(person), "year": year, "cohort": cohort})
    table["age"] = year - cohort
    level = rng.standard_normal(100)[table[acting] % 100]
    z = w + level + u + e
    result = vc.ame(z + 2 * level + u, z, w + level, table[controls])
    assert_finds_one(result)
    assert controls[-1] not in result.coefficients
    assert f"No coefficient is given for '{controls[-1]}'" in result.notes[0]


def test_a_jump_in_a_control_is_found():
    w, u, e, x = shocks(5000)
    jump = 2.0 * (x > 0.4)
    z = w + jump + u + e
    result = vc.ame(z + 4 * jump + u, z, w + jump, x)
    assert result.estimate == pytest.approx(1, abs=0.04)
    assert_finds_one(result)


def test_whole_numbers_that_fix_the_instrument_stay_an_amount():
    _, u, e, _ = shocks(3000)
    size = 10 + np.arange(3000) % 150
    w = size % 7 / 2
    z = w + u + e
    result = vc.ame(z + size / 50 + (size / 50 - 1.69) ** 2 + u, z, w, size)
    assert_finds_one(result)
    assert result.coefficients["controls"] == pytest.approx(0.02, rel=0.1)
    assert "hardly vary given" in result.notes[0]


def panel(firms, years):
    w, u, e, x = shocks(firms * years)
    firm, year = np.divmod(np.arange(firms * years), years)
    level = np.cos(firm) + np.sin(year)
    z = w + level + u + e
    table = pd.DataFrame({"y": z + 3 * level + x + u, "z": z, "w": w + level, "x": x})
    return table.assign(firm=pd.Categorical(firm), year=pd.Categorical(year), age=firm % 9)


def test_thousands_of_levels_are_absorbed():
    result = fit(panel(3000, 15), ["x", "firm", "year", "age"], clusters="firm")
    assert_finds_one(result)
    assert list(result.coefficients) == ["x"]
    assert "redundant: 'age'" in result.notes[0]


def test_absorbed_effects_give_the_2sls_of_their_indicators():
    table = panel(20, 14).sample(230, random_state=0).assign(weight=lambda t: np.exp(t.x / 3))
    indicators = pd.get_dummies(table[["x", "firm", "year"]], drop_first=True)
    absorbed, expanded = (
        vc.baselines.two_stage_least_squares("y", "z", "w", controls, data=table, weights="weight")
        for controls in (["x", "firm", "year"], indicators)
    )
    assert absorbed.conf_int() == pytest.approx(expanded.conf_int())


@pytest.mark.parametrize("firms", [10, 200])
def test_effects_nested_in_the_clusters_cost_no_degrees_of_freedom(firms):
    table = panel(firms, 3)
    net = table[["y", "z", "w"]] - table.groupby("firm")[["y", "z", "w"]].transform("mean")
    with_effects = fit(table, "firm", clusters="firm").two_stage
    without = fit(net, None, clusters=table.firm).two_stage
    assert with_effects.std_error == pytest.approx(without.std_error)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (lambda t: {"w": t.age}, "'w' is constant.*determined by the controls"),
        (lambda t: {"z": t.age}, "'z' is an exact linear combination of the controls"),
        (lambda t: {"firm": "firm " + t.index.astype(str)}, "'firm' looks like an identifier"),
    ],
)
def test_absorbed_effects_that_leave_nothing_are_refused(changes, message):
    table = panel(30, 5)
    with pytest.raises(ValueError, match=message):
        fit(table.assign(**changes(table)), "firm")


@pytest.mark.parametrize("count", [1, 5000])
def test_the_curve_takes_any_number_of_points_within_the_data_and_none_outside(clean, count):
    at = np.linspace(MARKET.z.min(), MARKET.z.max(), count)
    for function in (clean.curve, clean.slope):
        table = function(at).to_frame()
        assert len(table) == count
        assert (table.uniform_low <= table.low).all()
        assert (table.low < table.estimate).all()
        with pytest.raises(ValueError, match=r"'z' runs from.*within the data"):
            function([0, MARKET.z.max() + 0.01])


@pytest.mark.parametrize(
    ("draw", "note"),
    [
        (bump(400, strength=0.0), "The instruments are weak (strength"),
        (two_endogenous(1000, overlap=1.0), "taken together"),
        (clustered(400, cluster_size=50), "degrees of freedom"),
        (first_stage(4000, stage="three_values"), "rests on smoothness"),
    ],
)
def test_thin_evidence_is_noted(draw, note):
    result = vc.ame(*draw.arguments, endogenous=draw.endogenous, clusters=draw.clusters)
    assert note in " ".join(result.notes)
