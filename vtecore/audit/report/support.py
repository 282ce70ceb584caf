"""Whether the data can answer the question: overlap, or the instruments' strength."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from vtecore.arrays import Bools, Floats
from vtecore.audit.report.section import Picture, Section, draw
from vtecore.audit.report.subject import Subject
from vtecore.inputs.encoding import encode
from vtecore.inputs.instrument_sample import InstrumentData
from vtecore.inputs.table import MissingRule
from vtecore.iv.baselines import within
from vtecore.results import style
from vtecore.results.marginal import STRONG
from vtecore.results.page import number
from vtecore.results.variance import NOTEWORTHY_EXTRAPOLATION

SHOWN_COVARIATES = 12
LABEL_WIDTH = 32
BINS = 20
BIN_ROWS = 10  # so that no dot is one unit's data


def overlap(subject: Subject) -> Section:
    """The chance of treatment in each arm, and the covariates in which the arms differ most."""
    fit = subject.by_default
    extrapolated = fit.diagnostics["share_extrapolated"]
    treated = subject.treated(subject.rows)
    low, high = np.quantile(fit.propensity, (0.01, 0.99))
    if np.ptp(fit.propensity) == 0:
        return Section(
            f"Every row is taken to have had the same chance of treatment, {low:.0%}, as in a "
            "randomised trial. If that is so, the arms overlap fully.",
            pictures=_balance(subject, treated),
            passed=True,
        )

    def paint(ax: Axes) -> None:
        looks = ((~treated, style.ORANGE, "//"), (treated, style.BLUE, None))
        for (label, _), (rows, colour, hatch) in zip(fit.data_summary.arms, looks, strict=True):
            name = f"Arm {style.plot_text(label)}"
            chances = fit.propensity[rows]
            ax.hist(
                chances,
                np.linspace(0, 1, 41).tolist(),
                color=colour,
                hatch=hatch,
                alpha=0.55,
                label=name,
            )
        ax.set(xlabel="Chance of treatment, given the covariates", ylabel="Rows", xlim=(0, 1))
        ax.legend(fontsize="small")

    passed = bool(extrapolated <= NOTEWORTHY_EXTRAPOLATION)
    caption = "Overlap is poor wherever one arm has many rows and the other almost none."
    return Section(
        f"Nearly all rows had a chance of treatment between {low:.0%} and {high:.0%}. For "
        f"{extrapolated:.0%} of units, one arm has too few rows like them"
        + ("." if passed else ", so the estimate leans on extrapolation."),
        pictures=[draw(paint, caption), *_balance(subject, treated)],
        passed=passed,
    )


def _balance(subject: Subject, treated: Bools) -> list[Picture]:
    names = subject.result.data_summary.columns("covariates")
    gaps = {}
    for name in names:  # one at a time, as a million rows of all of them may not fit twice
        column = subject.column("covariates", name, subject.rows)
        matrix = encode("covariates", [column], len(treated), [])
        for label, values in zip(matrix.names, matrix.values.T, strict=True):
            spread = np.sqrt((values[treated].var() + values[~treated].var()) / 2)
            if np.ptp(values) and spread:
                gaps[label] = (values[treated].mean() - values[~treated].mean()) / spread
    largest = pd.Series(gaps, dtype=float).sort_values(key=abs)[-SHOWN_COVARIATES:]

    def paint(ax: Axes) -> None:
        places = np.arange(len(largest))
        ax.barh(places, largest, 0.6, color=style.BLUE)
        ax.axvline(0, color=style.GREY, lw=1)
        ax.set_yticks(places, [_short(label) for label in largest.index])
        ax.set_xlabel("Treated mean minus untreated mean, in standard deviations")

    caption = "The covariates in which the arms differ most, before any adjustment or weights."
    return [draw(paint, caption, 1 + 0.25 * len(largest))] if gaps else []


def _short(label: str) -> str:
    half = LABEL_WIDTH // 2
    return style.plot_text(
        label if len(label) <= LABEL_WIDTH else f"{label[:half]}…{label[-half:]}"
    )


def strength(subject: Subject) -> Section:
    """The default method's measure of strength, which sees curves, and the first stage."""
    measured = subject.by_default.diagnostics["instrument_strength"]
    passed = bool(measured >= STRONG and np.isfinite(subject.by_default.conf_int()).all())
    consequence = (
        "The published interval does not allow for that."
        if subject.is_published
        else "The interval allows for that, but the estimate itself may be far off."
    )
    return Section(
        f"The instruments' strength is {number(measured, 3)}. Read it like a first-stage F "
        f"statistic: below about {STRONG:g} is weak."
        + ("" if passed else f" These instruments are weak. {consequence}"),
        pictures=[_first_stage(subject)],
        passed=passed,
    )


def _first_stage(subject: Subject) -> Picture:
    rows = subject.rows
    roles = ("outcome", "treatment", "instruments", "controls", "endogenous", "weights", "clusters")
    checked = InstrumentData(
        {role: subject.options.get(role) for role in roles},
        rows,
        MissingRule(not_na=subject.options.get("not_na")),
    )
    sample = within(checked.sample)
    single = len(checked.instruments.names) == 1
    # Instruments and controls are fitted together; what the controls explain is then taken out.
    controls = _standardised(sample.controls)
    instruments = _standardised(sample.instruments)
    design = np.column_stack([instruments, controls, np.ones(len(rows))])
    slopes = np.linalg.lstsq(design, sample.treatment - sample.treatment.mean())[0]
    count = instruments.shape[1]
    moved = sample.treatment - controls @ slopes[count:-1]
    index = sample.instruments[:, 0] if single else instruments @ slopes[:count]
    bins = np.array_split(
        np.argsort(index, kind="stable"), max(1, min(BINS, len(index) // BIN_ROWS))
    )

    def paint(ax: Axes) -> None:
        across, up = ([values[chosen].mean() for chosen in bins] for values in (index, moved))
        errors = [2 * moved[chosen].std(ddof=1) / np.sqrt(len(chosen)) for chosen in bins]
        ax.errorbar(across, up, errors, fmt="o", color=style.BLUE, ecolor=style.SKY)
        name = checked.instruments.names[0] if single else "The instruments' best linear mix"
        ax.set(xlabel=style.plot_text(name), ylabel=style.plot_text(subject.name("treatment")))

    return draw(
        paint,
        "The mean treatment in equal groups of rows, net of the controls, with two unweighted "
        "standard errors. A strong instrument shows as a clear rise, fall or bend.",
    )


def _standardised(columns: Floats) -> Floats:
    return np.asarray((columns - columns.mean(axis=0)) / columns.std(axis=0))
