"""`vte`, `cvte` and `ame`: from a table to a checked sample, an estimator and a result."""

import math
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any, Literal

import numpy as np

from vtecore.inputs.boundary import refusing
from vtecore.inputs.conditioning import read_given
from vtecore.inputs.instrument_sample import InstrumentData
from vtecore.inputs.learners import UsersLearner
from vtecore.inputs.refusal import Option, Refusal
from vtecore.inputs.table import Missing, MissingRule, check_choice, check_whole
from vtecore.inputs.treatment_sample import TreatmentData
from vtecore.inputs.values import Column
from vtecore.iv.adaptive import adaptive_ame
from vtecore.iv.baselines import two_stage_least_squares
from vtecore.iv.paper import paper_ame
from vtecore.results import ConditionalResult, MarginalResult, VarianceResult
from vtecore.threads import one_blas_thread
from vtecore.variance.conditional import debiased_cvte
from vtecore.variance.debiased import debiased_vte
from vtecore.variance.overlap import NoOverlapError
from vtecore.variance.plugin import paper_cvte, paper_vte

MAX_REPLICATES = 100_000
NEGATIVE = "The published formula gave a negative variance, which is shown as it is."


@refusing
def vte(
    outcome: Any,
    treatment: Any,
    covariates: Any = None,
    *,
    data: Any = None,
    treated: Any = None,
    method: Literal["debiased", "paper"] = "debiased",
    learner: Any = None,
    propensity: Any = None,
    weights: Any = None,
    clusters: Any = None,
    missing: Missing = "raise",
    na: Any = (),
    not_na: Any = (),
    seed: int = 0,
    bandwidth: float | None = None,
    penalty: float | None = None,
) -> VarianceResult:
    """VTE = Var[Y(1) − Y(0)]: how much a two-arm treatment's effect varies from unit to unit.

    With `data`, a role is a column name or a list of names; without it, an array, Series or frame.

    Args:
        outcome: Y, numeric.
        treatment: A, with two values.
        covariates: X, measured before treatment and enough to make it as good as random.
            Numbers, categories, text or dates.
        data: A pandas or Polars DataFrame.
        treated: The label of the treated arm. 0/1 and booleans need none.
        method: "debiased", or "paper" for Xu and Mazaheri's plug-in, exactly as published.
        learner: A scikit-learn regressor, or a classifier for a two-valued outcome. Its
            predictions are used as far as they improve on the built-in model's.
        propensity: The known chance of treatment, one number or one for each row.
        weights: Sample weights.
        clusters: Labels of groups whose rows are not independent. Groups that hold both arms,
            such as sites or pairs, are also adjusted for.
        missing: "raise" refuses missing and infinite values; "drop" leaves their rows out.
        na: Further values that mean missing, in any column: codes such as -99, words or labels.
        not_na: Values that only look so, such as a 999 that is an amount.
        seed: Fixes the order in which the rows are taken, and a learner's random states.
        bandwidth: For "paper": the Gaussian kernel's h, by default the median distance.
        penalty: For "paper": the ridge λ, by default chosen by leave-one-out.

    Raises:
        ValueError: If the input cannot give a right answer. The message says why, and the remedy.

    Example:
        >>> from vtecore.data.variance_designs import weak
        >>> draw = weak(1000, seed=1)
        >>> result = vte(draw.outcome, draw.treatment, draw.covariates)
        >>> low, high = result.bounds
        >>> bool(low < draw.truth < high)
        True
    """
    design = {"propensity": propensity, "weights": weights, "clusters": clusters}
    tuning = {"bandwidth": bandwidth, "penalty": penalty}
    _check_options(method, "debiased", design | {"learner": learner}, tuning, seed)
    roles = {"outcome": outcome, "treatment": treatment, "covariates": covariates}
    checked = TreatmentData(
        roles | design, data, treated, MissingRule(missing, na, not_na), as_given=method == "paper"
    )
    columns = checked.table.columns["covariates"]
    if method == "paper":
        fit = paper_vte(checked.sample(columns), bandwidth=bandwidth, penalty=penalty)
        if fit.vte < 0:
            checked.table.notes.append(NEGATIVE)
    else:
        fit = _by_default(debiased_vte, checked, columns, learner, seed)
    return VarianceResult(fit, method, checked.table.summary(checked.arms))


@refusing
def cvte(
    outcome: Any,
    treatment: Any,
    covariates: Any = None,
    *,
    given: Any,
    at: Any = None,
    data: Any = None,
    treated: Any = None,
    method: Literal["debiased", "paper"] = "debiased",
    learner: Any = None,
    propensity: Any = None,
    weights: Any = None,
    clusters: Any = None,
    missing: Missing = "raise",
    na: Any = (),
    not_na: Any = (),
    seed: int = 0,
    bandwidth: float | None = None,
    penalty: float | None = None,
) -> ConditionalResult:
    """CVTE(v) = Var[Y(1) − Y(0) | V = v]: the variance of the effect within a group.

    The other arguments are those of `vte`.

    Args:
        given: V, one continuous or categorical column, or the treatment. Where it is not among
            the covariates, the default method adds it to them.
        at: The values v. By default every category, or 25 points over the middle 90% of V.
    """
    design = {"propensity": propensity, "weights": weights, "clusters": clusters}
    tuning = {"bandwidth": bandwidth, "penalty": penalty}
    _check_options(method, "debiased", design | {"learner": learner}, tuning, seed)
    roles = {"outcome": outcome, "treatment": treatment, "covariates": covariates, "given": given}
    checked = TreatmentData(
        roles | design, data, treated, MissingRule(missing, na, not_na), as_given=method == "paper"
    )
    wanted = read_given(checked, at)
    conditioning, columns = wanted.conditioning, checked.table.columns["covariates"]
    others = [column for column in columns if not wanted.is_same(column)]
    is_inside = len(others) < len(columns)
    if method == "paper":
        if is_inside:
            columns = [Column(wanted.column.name, conditioning.values), *others]
        sample = checked.sample(columns)
        column = 0 if is_inside else None
        fit = paper_cvte(sample, conditioning, column=column, bandwidth=bandwidth, penalty=penalty)
        if fit.cvte.estimate.min() < 0:
            checked.table.notes.append(NEGATIVE)
    else:
        if not is_inside and conditioning.kind != "treatment":
            columns = [*columns, wanted.column]
        fit = _by_default(
            partial(debiased_cvte, given=conditioning), checked, columns, learner, seed
        )
    summary = checked.table.summary(checked.arms)
    return ConditionalResult(
        fit, method, summary, wanted.shown_at, conditioning.kind == "continuous"
    )


@refusing
def ame(
    outcome: Any,
    treatment: Any,
    instruments: Any,
    controls: Any = None,
    *,
    endogenous: Any = None,
    data: Any = None,
    method: Literal["adaptive", "paper"] = "adaptive",
    n_boot: int = 499,
    weights: Any = None,
    clusters: Any = None,
    missing: Missing = "raise",
    na: Any = (),
    not_na: Any = (),
    seed: int = 0,
    penalty: float | None = None,
    kernel: Literal["gaussian", "sobolev"] | None = None,
) -> MarginalResult:
    """θ = E[h'(Z)] in Y = h(Z) + g(X) + ε, where E[ε | W, X] = 0 and h may be any smooth curve.

    With `data`, a role is a column name or a list of names; without it, an array, Series or frame.

    Args:
        outcome: Y, numeric.
        treatment: Z, continuous, and possibly correlated with ε.
        instruments: W, which move Z but are unrelated to ε.
        controls: X, exogenous: numbers, categories of any number of levels, text or dates.
            They may bend and interact, and whole numbers may be codes.
        endogenous: Further regressors that enter linearly and may be correlated with ε.
            Each needs an instrument of its own.
        data: A pandas or Polars DataFrame.
        method: "adaptive", or "paper" for Girard and Lapenta's estimator, exactly as published.
        n_boot: The number of Bayesian bootstrap replicates.
        weights: Sample weights.
        clusters: Labels of groups whose rows are not independent.
        missing: "raise" refuses missing and infinite values; "drop" leaves their rows out.
        na: Further values that mean missing, in any column: codes such as -99, words or labels.
        not_na: Values that only look so, such as a 999 that is an amount.
        seed: Fixes the bootstrap weights, and the folds of "paper".
        penalty: For "paper": λ, by default chosen by two-fold cross-validation.
        kernel: For "paper": "gaussian" (the default) or "sobolev".

    Raises:
        ValueError: If the input cannot give a right answer. The message says why, and the remedy.

    Example:
        >>> from vtecore.data.iv_designs import skewed
        >>> draw = skewed(2000, seed=1)
        >>> result = ame(draw.outcome, draw.treatment, draw.instruments)
        >>> bool(abs(result.estimate - draw.truth) < abs(result.two_stage - draw.truth))
        True
    """
    design = {"weights": weights, "clusters": clusters}
    _check_options(method, "adaptive", design, {"penalty": penalty, "kernel": kernel}, seed)
    check_whole("n_boot", n_boot, 1, MAX_REPLICATES)
    roles = {"outcome": outcome, "treatment": treatment, "instruments": instruments}
    linear = {"controls": controls, "endogenous": endogenous}
    rule = MissingRule(missing, na, not_na)
    checked = InstrumentData(roles | linear | design, data, rule, as_given=method == "paper")
    checked.check_identifies_curve()
    sample = checked.sample
    if method == "paper":
        fit = paper_ame(
            sample, penalty=penalty, kernel=kernel or "gaussian", n_boot=n_boot, seed=seed
        )
    else:
        fit = adaptive_ame(sample, n_boot=n_boot, seed=seed)
    extrapolates = method == "paper" and kernel != "sobolev"
    low, high = np.quantile(sample.treatment, (0.025, 0.975))
    return MarginalResult(
        fit,
        method,
        checked.table.summary(),
        two_stage_least_squares(sample),
        checked.linear_names,
        checked.control_names,
        np.linspace(low, high, 61),
        (-np.inf, np.inf) if extrapolates else (sample.treatment.min(), sample.treatment.max()),
    )


def _check_options(
    method: str, default: str, for_default: dict[str, Any], for_paper: dict[str, Any], seed: int
) -> None:
    """Refuse an option that the chosen method would otherwise ignore."""
    check_choice("method", method, (default, "paper"))
    check_whole("seed", seed, 0, 2**64 - 1)
    foreign, owner = (for_default, default) if method == "paper" else (for_paper, "paper")
    for name, value in foreign.items():
        if value is not None:
            raise Refusal(
                t"{Option('method', method)} takes no {Option(name)}.",
                t"Leave it out, or use {Option('method', owner)}.",
            )
    for name in ("bandwidth", "penalty"):
        value = for_paper.get(name)
        if value is not None and not (isinstance(value, Real) and 0 < float(value) < math.inf):
            raise Refusal(
                t"{Option(name, in_python=name)} is {value!r}.",
                "Give a positive number, or leave it out.",
            )
    if for_paper.get("kernel") is not None:
        check_choice("kernel", for_paper["kernel"], ("gaussian", "sobolev"))


def _by_default[Fit](
    estimator: Callable[..., Fit],
    checked: TreatmentData,
    columns: list[Column],
    model: Any,
    seed: int,
) -> Fit:
    sample = checked.sample(columns)
    learner = None if model is None else UsersLearner(model, columns, sample, seed)
    try:
        # The process's matrices are small, and run faster on one thread than on two.
        with one_blas_thread():
            return estimator(sample, learner=learner, seed=seed)
    except NoOverlapError:
        raise checked.no_overlap(columns) from None
