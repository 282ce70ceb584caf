"""Checks that run the analysis again: on other seeds, on halves of the data, and on a placebo."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from vtecore.audit.report import pictures
from vtecore.audit.report.section import Section
from vtecore.audit.report.subject import PAPER_ONLY, Subject, attempt, table_row
from vtecore.results import ConditionalResult
from vtecore.results.page import number, percent

SEEDS = 4
SPLITS = 3
PLACEBOS = 10
# Typical distances from the estimate, in its standard errors. The estimate from half of the data
# is expected at 1, as it has twice the variance and shares half of it with the whole.
MOST_BY_SEED = 1.0
MOST_BY_HALF = 2.5
FALSE_ALARM = 0.02  # at most; for 95% intervals, three misses in ten


def stability(subject: Subject) -> Section:
    """How far the estimate moves with the seed, and between halves of the data."""
    reference, sample, rng = subject.on_sample, subject.sample, subject.random(1)
    first = subject.options.get("seed", 0) + 1
    runs = {
        f"Seed {seed}": partial(subject.refit, sample, seed=seed)
        for seed in range(first, first + SEEDS)
    }
    for split in range(1, SPLITS + 1):
        half = subject.random_half(sample, rng)
        runs[f"Half {split}a"] = partial(subject.refit, sample[half])
        runs[f"Half {split}b"] = partial(subject.refit, sample[~half])
    rows = [attempt(label, run, subject.level) for label, run in runs.items()]
    seeds, halves = (
        [row["estimate"] for row in part if not row["remark"]]
        for part in (rows[:SEEDS], rows[SEEDS:])
    )
    remarks = subject.sample_remarks
    if refusals := [row["remark"] for row in rows if row["remark"]]:
        remarks.append(f"{len(refusals)} of the {len(rows)} refits: {refusals[0]}")

    if isinstance(reference, ConditionalResult):
        others = {"Other seeds": seeds, "Halves of the data": halves}
        picture = pictures.curves(reference, others, "The estimate and its refits.")
    else:
        label = "Whole sample" if subject.is_sampled else "As reported"
        shown = pd.DataFrame([table_row(label, reference, subject.level), *rows])
        picture = pictures.estimates(
            shown, "Estimate", reference.estimate, "The estimate and its refits, with intervals."
        )
    finding, passed = _judge_stability(reference, seeds, halves)
    return Section(finding, None, [picture], remarks, passed)


def _judge_stability(
    reference: Any, seeds: list[Any], halves: list[Any]
) -> tuple[str, bool | None]:
    if not seeds or not halves:
        return "Too few refits succeeded to judge how stable the estimate is.", None
    has_error = bool(np.all(np.isfinite(reference.std_error) & (reference.std_error > 0)))
    unit = reference.std_error if has_error else 1.0
    by_seed, by_half = (
        float(np.sqrt(np.mean(((np.array(group) - reference.estimate) / unit) ** 2)))
        for group in (seeds, halves)
    )
    if not has_error:
        return (
            f"Another seed typically moves the estimate by {number(by_seed, 2)}, and halving the "
            f"data by {number(by_half, 2)}. There is no standard error to judge that by.",
            None,
        )
    passed = by_seed <= MOST_BY_SEED and by_half <= MOST_BY_HALF
    return (
        f"Another seed typically moves the estimate by {by_seed:.2f} standard errors. Halving the "
        f"data moves it by {by_half:.2f}, where about 1 is to be expected."
        + ("" if passed else " That is more than the interval allows for; treat it as too short."),
        passed,
    )


def placebo(subject: Subject) -> Section:
    """The same analysis where the effect is known to be zero."""
    rng = subject.random(2)
    remarks = subject.sample_remarks
    if subject.is_marginal:
        setting = "With the outcome shuffled among the rows"
        fits = [_shuffled_outcome(subject, rng) for _ in range(PLACEBOS)]
        effects = fits
    else:
        setting = "With a made-up treatment given at random to half of the untreated"
        fits = [_made_up_treatment(subject, rng) for _ in range(PLACEBOS)]
        effects = [fit.ate for fit in fits]
        remarks.append(
            "A placebo's effect does not vary either, yet in the first try the default method's "
            f"figure at ρ = 0 is {number(fits[0].estimate)}. That is no fault: here a unit's two "
            "outcomes are the same, so ρ = 1. The truth, zero, belongs at the lower bound, which "
            f"came out as {number(fits[0].bounds[0])}."
        )
    rows = [table_row(f"Placebo {i}", fit, subject.level) for i, fit in enumerate(effects, 1)]
    table = pd.DataFrame(rows)
    misses = int(((table["low"] > 0) | (table["high"] < 0)).sum())
    passed = bool(stats.binom.sf(misses - 1, PLACEBOS, 1 - subject.level) > FALSE_ALARM)
    label = "Average marginal effect" if subject.is_marginal else "Average effect"
    return Section(
        f"{setting}, the true effect is zero. The {percent(subject.level)} interval held zero in "
        f"{PLACEBOS - misses} of {PLACEBOS} tries."
        + ("" if passed else " Chance rarely does that; the intervals may be too short here."),
        None,
        [pictures.estimates(table, label, 0.0, "Placebo estimates; the truth is the dashed line.")],
        remarks,
        passed,
    )


def _shuffled_outcome(subject: Subject, rng: np.random.Generator) -> Any:
    rows, name = subject.sample.copy(), subject.name("outcome")
    rows[name] = rows[name].array.take(rng.permutation(len(rows)))
    return subject.refit(rows)


def _made_up_treatment(subject: Subject, rng: np.random.Generator) -> Any:
    """A fit by the default method, as the published one has no interval."""
    rows = subject.sample[~subject.treated(subject.sample)].copy()
    rows[subject.name("treatment")] = subject.random_half(rows, rng)
    return subject.refit(rows, **subject.pooled | PAPER_ONLY, treated=None, propensity=None)
