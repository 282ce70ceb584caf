"""The flags. Each has the name of the library's option, and is passed on only if it is given."""

import csv
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Any], Any]


def apply(*groups: list[Decorator]) -> Decorator:
    """Give a command these groups of flags, in this order."""

    def decorate(command: Any) -> Any:
        for flag in reversed([flag for group in groups for flag in group]):
            command = flag(command)
        return command

    return decorate


def _split(_context: Any, _flag: Any, values: tuple[str, ...]) -> list[str] | None:
    """A list is one row of CSV, so an item with a comma goes in double quotes."""
    try:
        rows = [next(csv.reader([value], skipinitialspace=True)) for value in values]
    except csv.Error:
        raise click.BadParameter("put a name with a line break in double quotes.") from None
    items = [item for row in rows for item in row if item.strip()]
    if values and not items:
        raise click.BadParameter("the list is empty.")
    return items or None


def _only(_context: Any, _flag: Any, values: tuple[Any, ...]) -> Any:
    """Refuse a repeat, which would otherwise silently replace the first value."""
    if len(values) > 1:
        raise click.BadParameter(f"it takes one value, but was given {len(values)} times.")
    return values[0] if values else None


def _column_or_number(context: Any, flag: Any, values: tuple[str, ...]) -> str | float | None:
    text: str | None = _only(context, flag, values)
    try:
        return float(text) if text and math.isfinite(float(text)) else text
    except ValueError:
        return text


def _choice(name: str, choices: list[str], text: str) -> Decorator:
    return click.option(name, type=click.Choice(choices), help=text)


_column = partial(click.option, metavar="COLUMN", multiple=True, callback=_only)
_list = partial(click.option, metavar="A,B,...", multiple=True, callback=_split)
_texts = partial(click.option, metavar="TEXT", multiple=True, callback=lambda c, f, v: [*v] or None)
_lines = partial(
    click.option, metavar="LINES", multiple=True, callback=lambda c, f, v: ",".join(v) or None
)

_FILE = click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
_OUTCOME = _column("--outcome", required=True, help="The outcome, a number.")
_PENALTY = click.option("--penalty", type=float, help="For --method paper: the ridge penalty.")

VTE: list[Decorator] = [
    _FILE,
    _OUTCOME,
    _column("--treatment", required=True, help="The treatment, with two values."),
    _list("--covariates", help="Columns measured before treatment; none if it was randomised."),
    click.option(
        "--treated", metavar="LABEL", help="The treated arm; 0/1, TRUE/FALSE, Yes/No need none."
    ),
    _column("--given", help="Estimate the variance within each value of this column."),
    _list("--at", help="The values of --given to estimate at."),
    _column(
        "--propensity",
        callback=_column_or_number,
        help="The known chance of treatment: a column or a number.",
    ),
    _choice("--method", ["debiased", "paper"], "The default, or the estimator as published."),
    click.option("--bandwidth", type=float, help="For --method paper: the kernel's bandwidth."),
    _PENALTY,
]
AME: list[Decorator] = [
    _FILE,
    _OUTCOME,
    _column("--treatment", required=True, help="The treatment, a continuous number."),
    _list(
        "--instruments",
        required=True,
        help="Columns that move the outcome only through the treatment.",
    ),
    _list("--controls", help="Exogenous columns, which enter linearly."),
    _list("--endogenous", help="Further endogenous columns; each needs an instrument."),
    click.option("--n-boot", type=int, help="Bootstrap replicates.  [default: 499]"),
    _choice("--method", ["adaptive", "paper"], "The default, or the estimator as published."),
    _choice("--kernel", ["gaussian", "sobolev"], "For --method paper: the kernel."),
    _PENALTY,
]
SAMPLING: list[Decorator] = [
    _column("--weights", help="Sample weights."),
    _column("--clusters", help="Groups whose rows are not independent."),
    _choice("--missing", ["raise", "drop"], "Refuse missing values (default) or drop their rows."),
    click.option("--seed", type=int, help="Fixes the folds and the bootstrap.  [default: 0]"),
]
OUTPUT: list[Decorator] = [
    click.option("--level", type=float, default=0.95, show_default=True, help="Confidence level."),
    click.option("--json", is_flag=True, help="Print one JSON object in place of the summary."),
    click.option(
        "--report",
        metavar="DIR",
        type=click.Path(file_okay=False, path_type=Path),
        help="Run the checks, and write DIR/report.ipynb and DIR/report.html.",
    ),
    click.option("--overwrite", is_flag=True, help="Replace a report that is already there."),
]
READING: list[Decorator] = [
    click.option("--sheet", metavar="NAME", help="A workbook's sheet, by name or number."),
    click.option("--encoding", metavar="NAME", help="The text's encoding, such as cp1251."),
    click.option("--delimiter", metavar="CHARACTER", help="What separates the fields, or 'tab'."),
    _choice("--decimal", [".", ","], "The decimal mark, where 1,234 could mean either."),
    _choice("--date-order", ["dmy", "mdy"], "How to read 01/02/2024."),
    _lines("--skip-lines", help="Lines that are not data, such as 2,105-107."),
    _lines("--keep-lines", help="Lines that are data, though short or like a total."),
    _texts("--na", help="A value or label that means missing, such as -99; repeatable."),
    _texts("--not-na", help="One that only looks so, such as NA or 999; repeatable."),
    _list("--categorical", help="Columns of labels that look like numbers."),
    _list("--numeric", help="Labelled columns to read as codes, not as value labels."),
]
