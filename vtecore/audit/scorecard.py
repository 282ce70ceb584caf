"""What the battery found: which checks failed, and by how much."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes

from vtecore.audit.evidence import CHANCE
from vtecore.results import style
from vtecore.results.page import Page

_MARKS = {"pass": (style.BLUE, "o"), "caution": (style.ORANGE, "s"), "FAIL": (style.RED, "X")}
_PLOT_RANGE = (0.01, 100)


@dataclass(frozen=True)
class Check:
    """One measured fault, where smaller is better, beside what is allowed."""

    name: str
    measure: str
    measured: float
    at_least: float  # the lower confidence bound
    samples: int
    allowed: float
    finding: str
    meaning: str
    demanded: bool = True

    @property
    def verdict(self) -> str:
        """A pass, unless even the lower bound is more than allowed."""
        if self.at_least <= self.allowed:
            return "pass"
        return "FAIL" if self.demanded else "caution"


@dataclass(frozen=True, repr=False)
class Scorecard:
    """The result of `check_vte_estimator` or `check_ame_estimator`. It is true if it passed."""

    estimand: str
    checks: tuple[Check, ...]
    seed: int

    @property
    def failed(self) -> tuple[str, ...]:
        """The names of the checks that failed."""
        return tuple(check.name for check in self.checks if check.verdict == "FAIL")

    @property
    def cautions(self) -> tuple[str, ...]:
        """The names of the harder checks that were not met. They do not count against `passed`."""
        return tuple(check.name for check in self.checks if check.verdict == "caution")

    @property
    def passed(self) -> bool:
        """Whether every demand was met."""
        return not self.failed

    @property
    def diagnostics(self) -> Mapping[str, float]:
        """Counts of checks and calls, and the seed."""
        calls = self.checks[0]
        return frozendict(
            checks=len(self.checks),
            failed=len(self.failed),
            cautions=len(self.cautions),
            calls=calls.samples,
            failed_calls=calls.measured,
            seed=self.seed,
        )

    def summary(self) -> str:
        """The table, and a paragraph on each fault, as plain text."""
        return self._page().text()

    def to_frame(self) -> pd.DataFrame:
        """One row a check."""
        rows = [
            {"verdict": c.verdict, "passed": c.verdict == "pass"} | asdict(c) for c in self.checks
        ]
        return pd.DataFrame(rows).set_index("name").rename_axis("check")

    def plot(self, ax: Axes | None = None) -> Axes:
        """Each fault as a multiple of what is allowed, with a line down to its lower bound."""
        ax = style.axes(ax)
        table = self.to_frame().reset_index()
        # No failed call is allowed, so any at all lies off the scale.
        multiples = table[["at_least", "measured"]].div(table["allowed"], axis=0).fillna(0)
        multiples = multiples.clip(*_PLOT_RANGE)
        for verdict, (colour, marker) in _MARKS.items():
            chosen = multiples[table["verdict"] == verdict]
            if len(chosen):
                ax.hlines(chosen.index, chosen["at_least"], chosen["measured"], color=colour)
                ax.scatter(chosen["measured"], chosen.index, c=colour, marker=marker, label=verdict)
        ax.axvline(1, color=style.GREY, ls="--", lw=1)
        ax.set(xscale="log", xlim=np.multiply(_PLOT_RANGE, (0.7, 1.4)), ylim=(len(table), -1))
        ax.set_xticks([0.01, 0.1, 1, 10, 100], ["≤ 0.01", "0.1", "1", "10", "≥ 100"])
        ax.set_yticks(table.index, table["check"])
        ax.set_xlabel("measured ÷ allowed (line: down to the lower bound)")
        ax.grid(axis="y", alpha=0.2)
        ax.legend(frameon=False, ncols=3, loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
        return ax

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return self._page().html()

    def _page(self) -> Page:
        outcome = (
            "passed" if self.passed else f"FAILED {len(self.failed)} of {len(self.checks)} checks"
        )
        facts = [f"{self.checks[0].samples} calls on simulated data, seed {self.seed}."]
        if not any(check.name == "coverage" for check in self.checks):
            facts[0] += " No intervals were given, so coverage was not checked."
        rows = [
            [c.name, c.verdict, c.measure, *map(_figure, (c.measured, c.at_least, c.allowed))]
            for c in self.checks
        ]
        # Where a check got no numbers to measure, its usual diagnosis would mislead.
        faults = [
            f"{check.verdict}, {check.name}: {check.finding} {check.meaning}".strip()
            for check in self.checks
            if check.verdict != "pass"
            and not (self.checks[0].measured and check.at_least == np.inf)
        ]
        key = (
            "Errors and changes are those that four samples in five stay within. 'At least' allows "
            f"for Monte Carlo error ({1 - CHANCE:.2%} confidence), and a check fails when even "
            "that is more than allowed. A caution marks a harder check that is not required."
        )
        header = ["check", "verdict", "measure", "measured", "at least", "allowed"]
        title = f"Audit of an estimator of {self.estimand}: {outcome}"
        return Page(title, facts, header, rows, [*faults, key])


def _figure(value: float) -> str:
    """Fixed decimals, so that rounding error shows as zero."""
    return f"{value:.3f}".removesuffix(".000") if value < 1e4 else f"{value:.2g}"
