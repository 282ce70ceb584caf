"""Rows that occur more often than chance allows, as after a bad merge."""

import numpy as np
import pandas as pd

from vtecore.arrays import Bools, Floats, Ints
from vtecore.inputs.refusal import Option, Refusal
from vtecore.inputs.table import Table
from vtecore.inputs.wording import counted

# Fewer repeats than this share of the rows do not move an estimate.
HARMLESS = 0.02
BEYOND_CHANCE = 5.0  # Poisson standard deviations
# Covariates that predict a discrete outcome make ties too, but only about R² of those possible.
NEARLY_ALL = 0.8


def settle_repeats(table: Table, treated: Bools) -> None:
    """Keep one row of each cluster that is only copies of it, and refuse other needless repeats."""
    outcome, clusters = table.numbers("outcome"), table.clusters()
    if np.ptp(outcome) == 0 or len(pd.unique(outcome)) > (1 - HARMLESS) * table.rows:
        return
    others = [c.values for role in ("covariates", "given") for c in table.columns[role]]
    kinds = _kinds(treated, *others)
    rows = _kinds(kinds, outcome)
    if (
        clusters is not None
        and _distinct(_kinds(clusters, rows)) == _distinct(clusters) < table.rows
    ):
        sizes = np.bincount(clusters)
        # Clusters of unequal size weigh unequally, and that would be lost with the copies.
        if np.ptp(sizes) == 0:
            table.notes.append(f"Each cluster is {sizes[0]:,} identical rows, and counts once.")
            table.keep(~pd.Series(clusters).duplicated().to_numpy())
            return
    # Chance is what remains when each arm's outcomes are dealt out again at random.
    dealt, rng = outcome.copy(), np.random.default_rng(0)
    for arm in (treated, ~treated):
        dealt[arm] = rng.permutation(outcome[arm])
    by_chance = _kinds(kinds, dealt)
    excess = _distinct(by_chance) - _distinct(rows)
    possible = _distinct(by_chance) - max(_distinct(kinds), _distinct(_kinds(treated, outcome)))
    noise = BEYOND_CHANCE * np.sqrt(table.rows - _distinct(by_chance) + 1)
    lone, lone_by_chance = (np.sum(np.bincount(codes) == 1) for codes in (rows, by_chance))
    # If kinds of row occur about m times each, chance leaves a share exp(−m) of the rows alone.
    lone_by_chance = max(lone_by_chance, table.rows * np.exp(-table.rows / _distinct(rows)))
    is_doubled = lone == 0 and lone_by_chance > BEYOND_CHANCE**2
    if is_doubled or excess > max(noise, HARMLESS * table.rows, NEARLY_ALL * possible):
        raise Refusal(
            f"{table.rows - _distinct(rows):,} of {counted(table.rows, 'row')} are identical to "
            "an earlier row in the outcome, the treatment and every covariate, where chance would "
            f"give about {table.rows - _distinct(by_chance):,}. A merge may have repeated them.",
            t"Keep one row for each unit. If a row stands for several, give their number as "
            t"{Option('weights')}.",
        )


def _kinds(*columns: Floats | Bools | Ints) -> Ints:
    """A code for each row, the same for rows that agree in every column."""
    codes = np.zeros(len(columns[0]), dtype=np.intp)
    for column in columns:
        own = pd.factorize(column)[0]
        codes = pd.factorize(codes * (own.max() + 1) + own)[0]
        if _distinct(codes) == len(codes):
            break
    return codes


def _distinct(codes: Ints) -> int:
    return int(codes.max()) + 1
