"""The default method beside the published estimator and the usual baselines."""

from functools import partial
from typing import Any

import pandas as pd

from vtecore import baselines
from vtecore.audit.report import pictures
from vtecore.audit.report.section import Picture, Section
from vtecore.audit.report.subject import (
    DEFAULT_ONLY,
    PAPER_ONLY,
    REFIT_REPLICATES,
    Subject,
    attempt,
)
from vtecore.results import ConditionalResult

VARIANCE_BASELINES: dict[str, tuple[Any, str]] = {
    "Naive": (baselines.naive, "Ignores the covariates."),
    "Nearest neighbours": (baselines.euclidean_matching, "Borrows outcomes from similar rows."),
    "Propensity matching": (baselines.propensity_matching, "The same, matching on one score."),
    "Causal forest": (baselines.causal_forest, "Aims at the explained part only."),
}
CODES = ("na", "not_na")
# Methods that make a column of each category take minutes beyond this many.
MAX_CATEGORIES = 200
SAME_UNITS = "Depends on the columns' units and origin."


def comparison(subject: Subject) -> Section:
    """Every method on the same rows. One that refuses them is listed with its reason."""
    refit = partial(subject.refit, subject.sample)
    row = partial(attempt, level=subject.level)
    published = DEFAULT_ONLY | {"method": "paper"}
    rows, remarks = [row("Default method", lambda: _default(subject))], subject.sample_remarks
    if _has_many_categories(subject):
        remarks.append("The published estimator and the splines cannot absorb so many categories.")
    else:
        refit = partial(refit, **subject.pooled | published)
        rows.append(row("Published estimator", refit, remark=SAME_UNITS))
    table = pd.DataFrame(
        rows + (_marginal_rows if subject.is_marginal else _variance_rows)(subject)
    )
    if ignored := [name for name in DEFAULT_ONLY if subject.options.get(name) is not None]:
        who = "The published estimator and the splines" if subject.is_marginal else "The others"
        remarks.append(f"The default uses the {' and '.join(ignored)}. {who} cannot.")
    if subject.pooled:
        remarks.append("The table is for the variance over all rows, not within groups.")
    label = "Average marginal effect" if subject.is_marginal else "Variance of the effect, ρ = 0"
    caption = "Each method's estimate, with its interval if it has one."
    return Section(
        "These methods make different assumptions, so they need not agree, and a majority among "
        "them proves nothing. The table says what sets each apart.",
        table,
        [pictures.estimates(table, label, table["estimate"][0], caption), *_by_group(subject)],
        remarks,
    )


def _default(subject: Subject) -> Any:
    if subject.pooled or subject.is_published:
        return subject.refit(subject.sample, **subject.pooled | PAPER_ONLY)
    return subject.on_sample


def _has_many_categories(subject: Subject) -> bool:
    controls = subject.sample[list(subject.result.data_summary.columns("controls"))]
    labels = controls.select_dtypes(exclude=["number", "datetime", "datetimetz"])
    return not subject.is_published and bool(labels.nunique().sum() > MAX_CATEGORIES)


def _pick(options: Any, *names: str) -> dict[str, Any]:
    return {name: options[name] for name in names if options.get(name) is not None}


def _variance_rows(subject: Subject) -> list[dict[str, Any]]:
    options = _pick(
        {**subject.options, **subject.pooled},
        "outcome",
        "treatment",
        "covariates",
        "treated",
        *CODES,
    )
    names = list(VARIANCE_BASELINES) if "covariates" in options else ["Naive"]
    return [
        attempt(name, partial(method, data=subject.sample, **options), subject.level, remark)
        for name, (method, remark) in VARIANCE_BASELINES.items()
        if name in names
    ]


def _marginal_rows(subject: Subject) -> list[dict[str, Any]]:
    roles = _pick(subject.options, "outcome", "treatment", "instruments", "controls", *CODES)
    design = _pick(subject.options, "endogenous", "weights", "clusters")
    methods: list[tuple[str, Any, dict[str, Any], str]] = [
        ("2SLS", baselines.two_stage_least_squares, design, "Assumes a straight line."),
        ("Least squares", baselines.ordinary_least_squares, design, "Ignores the instruments."),
    ]
    if "endogenous" not in design and not _has_many_categories(subject):
        replicates = {"n_boot": REFIT_REPLICATES, **_pick(subject.options, "seed")}
        methods.append(
            (
                "Two-stage splines",
                baselines.two_stage_splines,
                replicates,
                "A curve with no penalty.",
            )
        )
    return [
        attempt(name, partial(method, data=subject.sample, **roles, **extra), subject.level, remark)
        for name, method, extra, remark in methods
    ]


def _by_group(subject: Subject) -> list[Picture]:
    """For a CVTE, the other method's curve too; a refusal is in the table already."""
    if not isinstance(subject.result, ConditionalResult):
        return []
    name, changes = (
        ("Default method", PAPER_ONLY)
        if subject.is_published
        else ("Published estimator", DEFAULT_ONLY | {"method": "paper"})
    )
    try:
        ours, other = subject.on_sample, subject.refit(subject.sample, **changes)
    except ValueError:
        return []
    return [pictures.curves(ours, {name: [other.estimate]}, "The two methods at each value.")]
