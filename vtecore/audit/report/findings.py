"""What was found, and from which rows, columns and software."""

import math
import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from vtecore import __version__
from vtecore.audit.report.section import Section, draw
from vtecore.audit.report.subject import Subject
from vtecore.inputs.wording import counted, quoted
from vtecore.results import ConditionalResult, MarginalResult, VarianceResult
from vtecore.results.page import number, percent, span

LIBRARIES = ("numpy", "scipy", "pandas", "matplotlib")


def headline(subject: Subject) -> Section:
    """The answer in a few plain sentences, with any caution that the estimator gave."""
    about_data = subject.result.data_summary.notes
    cautions = [note for note in subject.result.notes if note not in about_data]
    return Section(_answer(subject), remarks=cautions)


def _answer(subject: Subject) -> str:
    result, level = subject.result, subject.level
    outcome, treatment = quoted(subject.name("outcome")), quoted(subject.name("treatment"))

    def within(estimate: Any) -> str:
        interval = span(estimate.conf_int(level))
        return f" ({percent(level)} interval: {interval})" if interval else ""

    if isinstance(result, MarginalResult):
        if not np.isfinite(result.conf_int(level)).all():
            return (
                f"These data cannot pin down the effect of {treatment} on {outcome}: the "
                f"instruments are too weak, and the {percent(level)} interval has no end."
            )
        return (
            f"A small rise in {treatment} changes {outcome} by {number(result.estimate)} on "
            f"average, for each unit of the rise{within(result)}. A straight-line fit (2SLS) "
            f"gives {number(result.two_stage)}. Both rest on the instruments having no other "
            "path to the outcome."
        )
    (control, _), (treated, _) = result.data_summary.arms
    effect = f"the treatment {treatment} ({treated} against {control})"
    caveat = (
        ". That assumes, as no data can check, that a unit's outcomes with and without treatment "
        "are uncorrelated given the covariates. "
    )
    if isinstance(result, ConditionalResult):
        ends = [int(result.estimate.argmin()), int(result.estimate.argmax())]
        least, most = (
            f"{number(result.estimate[i])} (at "
            + (number(result.at[i]) if result.at.dtype.kind == "f" else quoted(result.at[i]))
            + ")"
            for i in ends
        )
        low, high = result.bounds
        return (
            f"Over the values of {quoted(subject.name('given'))}, the effect of "
            f"{effect} on {outcome} has an estimated variance of "
            f"{least if ends[0] == ends[1] else f'between {least} and {most}'}{caveat}Without "
            f"that assumption, the bounds run from {span((low.min(), high.max()))}. Look at the "
            "intervals before reading a difference into this."
        )
    return (
        f"On average, {effect} changes {outcome} by {number(result.ate)}{within(result.ate)}. "
        f"From unit to unit that effect has a variance of {number(result.estimate)}"
        f"{within(result)}{caveat}Without that assumption, the variance is estimated to lie "
        f"between {span(result.bounds).replace(' to ', ' and ')}."
    )


def estimate(subject: Subject) -> Section:
    """The estimate beside its bounds, or the fitted curve beside 2SLS."""
    result = subject.result
    if isinstance(result, MarginalResult):
        curve = "The fitted curve and the 2SLS line, over the middle 95% of the treatment."
        return Section(
            "The average marginal effect is the mean slope of this curve over the rows. Where the "
            "straight line stays inside the wider band, the data show no sign of a bend.",
            pictures=[
                draw(result.plot, curve, 4.2),
                draw(result.slope().plot, "The curve's slope: the marginal effect at each value."),
            ],
        )
    rho = "The variance of the effect over all rows, against the assumed correlation ρ."
    explanation = (
        "A unit shows only one of its two outcomes, so no data reveal their correlation ρ. "
        "Read the curve at the ρ that you find believable. If units that do well with treatment "
        "would also do well without, ρ is positive and the variance is nearer the lower bound."
    )
    if isinstance(result, VarianceResult):
        return Section(explanation, pictures=[draw(result.plot, rho, 4.2)])
    pictures = [draw(result.plot, "The variance of the effect at each value, and its bounds.", 4.2)]
    pictures.append(draw(subject.refit(subject.rows, **subject.pooled).plot, rho, 4.2))
    return Section(explanation, pictures=pictures)


def data_used(subject: Subject) -> Section:
    """Each column's role and summary. No single row's values appear."""
    summary = subject.result.data_summary
    table = pd.DataFrame([_describe(subject, *column) for column in subject.columns])
    clusters = f", in {counted(summary.clusters, 'cluster')}" if summary.clusters else ""
    arms = " and ".join(f"{quoted(label)} has {counted(n, 'row')}" for label, n in summary.arms)
    return Section(
        f"The estimate uses {summary.rows:,} of the table's {counted(len(subject.data), 'row')}"
        f"{clusters}.{f' Arm {arms}.' if arms else ''}",
        table,
        remarks=[*subject.data.attrs.get("notes", ()), *summary.notes],
    )


def _describe(subject: Subject, role: str, name: str) -> dict[str, Any]:
    column = subject.column(role, name, subject.rows)
    kind, mean, deviation = "dates", math.nan, math.nan
    if column.labels is not None:
        kind = f"{len(column.labels):,} categories"
    elif not column.is_date:
        kind, mean, deviation = "numbers", column.values.mean(), column.values.std(ddof=1)
    return {
        "column": name,
        "role": role,
        "read as": kind,
        "missing": int(pd.isna(subject.column(role, name, subject.data).values).sum()),
        "mean": mean,
        "std. deviation": deviation,
    }


def provenance(subject: Subject, reading: Mapping[str, Any]) -> Section:
    """The file, the options and the versions."""
    attributes = subject.data.attrs
    facts = {"file": attributes.get("name"), "SHA-256": attributes.get("sha256")}
    defaults = {"method": subject.result.method, "seed": 0, "level": subject.level}
    options = {**reading, **defaults, **subject.options}
    facts |= {name: repr(value) for name, value in options.items() if name != "columns"}
    facts |= {"vtecore": __version__, "Python": platform.python_version()}
    facts |= {library: version(library) for library in LIBRARIES}
    table = pd.DataFrame([fact for fact in facts.items() if fact[1]], columns=["item", "value"])
    return Section("The same file, options and versions give the same numbers.", table)
