"""The methods that the two papers compare with, taking their input as `vte` and `ame` do.

They are here to be compared with. The four variance baselines are not consistent for VTE in
general, and 2SLS is not consistent for the AME where the curve bends.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from vtecore.inference import Estimate
from vtecore.inputs.boundary import refusing
from vtecore.inputs.instrument_sample import InstrumentData
from vtecore.inputs.table import Missing, MissingRule, check_whole
from vtecore.inputs.treatment_sample import TreatmentData
from vtecore.iv import baselines as linear
from vtecore.iv import splines
from vtecore.iv.records import InstrumentSample
from vtecore.limits import check_limit
from vtecore.variance import baselines as variance

MAX_SPLINE_ROWS = 50_000


@refusing
def naive(outcome: Any, treatment: Any, covariates: Any = None, **options: Any) -> float:
    """Var[Y | A = 1] + Var[Y | A = 0], which ignores the covariates.

    Like the three other variance baselines it takes `data`, `treated`, `missing`, `na` and
    `not_na`. For CVTE, add `within`: a true/false column that marks the rows where V is near v.

    >>> naive([0, 2] * 5 + [0, 4] * 5, [0] * 10 + [1] * 10)
    5.555...
    """
    return _variance(variance.naive, outcome, treatment, covariates, **options)


@refusing
def causal_forest(
    outcome: Any, treatment: Any, covariates: Any, *, seed: int = 0, **options: Any
) -> float:
    """The variance of a causal forest's conditional effects. It needs EconML."""
    forest = partial(variance.causal_forest, seed=seed)
    return _variance(forest, outcome, treatment, covariates, **options)


@refusing
def euclidean_matching(
    outcome: Any, treatment: Any, covariates: Any, *, neighbours: int = 3, **options: Any
) -> float:
    """The variance of effects imputed from the nearest rows of the other arm."""
    check_whole("neighbours", neighbours, 1, variance.MAX_MATCHED_ROWS)
    matching = partial(variance.euclidean_matching, neighbours=neighbours)
    return _variance(matching, outcome, treatment, covariates, **options)


@refusing
def propensity_matching(
    outcome: Any, treatment: Any, covariates: Any, *, neighbours: int = 3, **options: Any
) -> float:
    """The same, with nearness judged by a logistic propensity score."""
    check_whole("neighbours", neighbours, 1, variance.MAX_MATCHED_ROWS)
    matching = partial(variance.propensity_matching, neighbours=neighbours)
    return _variance(matching, outcome, treatment, covariates, **options)


@refusing
def two_stage_least_squares(
    outcome: Any, treatment: Any, instruments: Any, controls: Any = None, **options: Any
) -> Estimate:
    """The 2SLS slope, with a robust interval. A two-valued instrument or treatment is allowed.

    It takes `endogenous`, `data`, `weights`, `clusters`, `missing`, `na` and `not_na`.
    """
    sample = _instrument_sample(outcome, treatment, instruments, controls, **options)
    return linear.two_stage_least_squares(sample)


@refusing
def ordinary_least_squares(
    outcome: Any, treatment: Any, instruments: Any, controls: Any = None, **options: Any
) -> Estimate:
    """The OLS slope on the same rows, as if the treatment were exogenous."""
    sample = _instrument_sample(outcome, treatment, instruments, controls, **options)
    return linear.ordinary_least_squares(sample)


@refusing
def two_stage_splines(
    outcome: Any,
    treatment: Any,
    instruments: Any,
    controls: Any = None,
    *,
    data: Any = None,
    missing: Missing = "raise",
    na: Any = (),
    not_na: Any = (),
    n_boot: int = 499,
    seed: int = 0,
) -> splines.SplineFit:
    """The average slope of a two-stage B-spline fit of data-driven size, with a pairs bootstrap."""
    roles = (outcome, treatment, instruments, controls)
    s = _instrument_sample(*roles, data=data, missing=missing, na=na, not_na=not_na, absorb=False)
    check_limit("rows", len(s.outcome), MAX_SPLINE_ROWS)
    return splines.two_stage_splines(
        s.outcome, s.treatment, s.instruments, s.controls, n_boot=n_boot, seed=seed
    )


def _variance(
    estimator: Callable[..., float],
    outcome: Any,
    treatment: Any,
    covariates: Any,
    *,
    within: Any = None,
    data: Any = None,
    treated: Any = None,
    missing: Missing = "raise",
    na: Any = (),
    not_na: Any = (),
) -> float:
    roles = {"outcome": outcome, "treatment": treatment, "covariates": covariates, "within": within}
    checked = TreatmentData(roles, data, treated, MissingRule(missing, na, not_na), as_given=True)
    sample = checked.sample(checked.table.columns["covariates"])
    rows = None if within is None else checked.table.numbers("within") != 0
    return estimator(sample.outcome, sample.treated, sample.covariates, within=rows)


def _instrument_sample(
    outcome: Any,
    treatment: Any,
    instruments: Any,
    controls: Any,
    *,
    endogenous: Any = None,
    data: Any = None,
    weights: Any = None,
    clusters: Any = None,
    missing: Missing = "raise",
    na: Any = (),
    not_na: Any = (),
    absorb: bool = True,
) -> InstrumentSample:
    roles = {"outcome": outcome, "treatment": treatment, "instruments": instruments}
    others = {"controls": controls, "endogenous": endogenous, "weights": weights}
    return InstrumentData(
        roles | others | {"clusters": clusters},
        data,
        MissingRule(missing, na, not_na),
        absorb=absorb,
    ).sample
