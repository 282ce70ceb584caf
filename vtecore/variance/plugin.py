"""The plug-in estimators of Xu & Mazaheri: kernel ridge fits put into the identification formula.

In each arm, f_a is the kernel ridge regression of Y on X and g_a that of Y². The kernel is
Gaussian, its bandwidth the median distance between rows, and each λ minimises the leave-one-out
error over `ridge.PENALTIES`. As published, nothing is centred or scaled: the answer depends on the
outcome's origin and the covariates' units, can be negative, and has no standard error.
The sample's weights, clusters and propensity play no part.
"""

from functools import partial

import numpy as np

from vtecore.arrays import Floats
from vtecore.inference import Band, Estimate
from vtecore.limits import check_limit
from vtecore.rkhs.kernels import gaussian, median_distance
from vtecore.rkhs.ridge import PENALTIES, KernelRidge
from vtecore.variance import formulas
from vtecore.variance.formulas import Moments
from vtecore.variance.records import ConditionalFit, Conditioning, TreatmentSample, VarianceFit

# Time grows as n³ and memory as n²: at this size, about a minute and 2 GB with equal arms.
MAX_ROWS = 10_000


def paper_vte(
    sample: TreatmentSample, *, bandwidth: float | None = None, penalty: float | None = None
) -> VarianceFit:
    """mean(ĝ₁ + ĝ₀ − 2 f̂₁ f̂₀) − mean(f̂₁ − f̂₀)², over all the rows (Theorem 5.2).

    `bandwidth` replaces the median distance h, and `penalty` all four λ.
    """
    check_limit("rows", len(sample.outcome), MAX_ROWS)
    bandwidth = bandwidth or median_distance(sample.covariates)
    gram = gaussian(sample.covariates, sample.covariates, bandwidth)
    coefficients, penalties = outcome_models(sample, gram, penalty)
    moments = Moments(*(gram @ alpha for alpha in coefficients))
    shares = np.full(len(gram), 1 / len(gram))
    sensitivity = partial(_sensitivity, moments, shares)
    estimate = sensitivity(0.0)
    return VarianceFit(
        vte=estimate,
        ate=Estimate(formulas.ate(moments, shares)),
        explained=Estimate(formulas.explained(moments, shares)),
        unexplained=Estimate(formulas.unexplained(moments, shares)),
        bounds=(float(sensitivity(1.0)), float(sensitivity(-1.0))),
        sensitivity=sensitivity,
        diagnostics={"bandwidth": bandwidth, **penalties},
    )


def paper_cvte(
    sample: TreatmentSample,
    given: Conditioning,
    *,
    column: int | None = None,
    bandwidth: float | None = None,
    penalty: float | None = None,
) -> ConditionalFit:
    """The same formula with the weights w(v) = (K_V + nλI)⁻¹ k_V(v) for 1/n (Theorem 5.5).

    If V is the covariate in `column`, the kernel is one on the other covariates X̃ times k_V, and
    the fits are read at (x̃_i, v) (Appendix A). For a continuous V, k_V is Gaussian; for categories
    it is 1 within a category and 0 between. The λ of w(v) minimises the leave-one-out error of the
    embedding, a choice that the paper leaves open. `bandwidth` and `penalty` replace every h and λ.
    """
    check_limit("rows", len(sample.outcome), MAX_ROWS)
    others = sample.covariates if column is None else np.delete(sample.covariates, column, axis=1)
    chosen = {"bandwidth": bandwidth or median_distance(others)}
    gram = gaussian(others, others, chosen["bandwidth"])
    if given.kind == "continuous":
        chosen["bandwidth_given"] = bandwidth or median_distance(given.values)
        kernel = partial(gaussian, given.values, bandwidth=chosen["bandwidth_given"])
    else:
        kernel = partial(_same_category, given.values)
    given_gram, sections = kernel(given.values), kernel(given.at)

    embedding = KernelRidge(given_gram)
    chosen["penalty_given"] = penalty or _best(embedding.embedding_leave_one_out(gram))
    shares = embedding.coefficients(sections, chosen["penalty_given"])  # w_i(v), (n, m)

    if column is None:
        coefficients, penalties = outcome_models(sample, gram, penalty)
        moments = Moments(*(gram @ alpha[:, None] for alpha in coefficients))
    else:
        coefficients, penalties = outcome_models(sample, gram * given_gram, penalty)
        moments = Moments(*(gram @ (alpha[:, None] * sections) for alpha in coefficients))
    estimate = formulas.vte(moments, shares)
    s0, s1 = formulas.standard_deviations(moments)
    # Some w_i(v) are negative, so the ends can come in either order.
    ends = [formulas.vte_at_correlation(moments, s0, s1, rho, shares) for rho in (1, -1)]
    return ConditionalFit(
        cvte=Band(given.at, estimate, np.full_like(estimate, np.nan)),
        bounds=(np.minimum(*ends), np.maximum(*ends)),
        diagnostics=chosen | penalties,
    )


def outcome_models(
    sample: TreatmentSample, gram: Floats, penalty: float | None = None
) -> tuple[Moments, dict[str, float]]:
    """The coefficients α of f̂₀, f̂₁, ĝ₀ and ĝ₁, zero outside their own arm, and the four λ."""
    coefficients, penalties = {}, {}
    for arm, rows in enumerate((~sample.treated, sample.treated)):
        ridge = KernelRidge(gram[np.ix_(rows, rows)])
        outcome = sample.outcome[rows]
        for name, target in ((f"f{arm}", outcome), (f"g{arm}", outcome**2)):
            penalties[f"penalty_{name}"] = chosen = penalty or _best(ridge.leave_one_out(target))
            coefficients[name] = np.zeros(len(rows))
            coefficients[name][rows] = ridge.coefficients(target, chosen)
    return Moments(**coefficients), penalties


def _best(errors: Floats) -> float:
    return float(PENALTIES[np.argmin(errors)])


def _same_category(left: Floats, right: Floats) -> Floats:
    return np.equal.outer(left, right).astype(np.float64)


def _sensitivity(moments: Moments, shares: Floats, rho: float) -> Estimate:
    s0, s1 = formulas.standard_deviations(moments)
    return Estimate(formulas.vte_at_correlation(moments, s0, s1, rho, shares))
