"""Run anyone's estimator through cases with known answers."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from tqdm import tqdm

from vtecore.arrays import Floats
from vtecore.audit import cases, evidence
from vtecore.audit.answers import Estimator
from vtecore.audit.cases import Arguments, Case, Change, Draw, Suite
from vtecore.audit.runner import Design, simulate
from vtecore.audit.scorecard import Check, Scorecard
from vtecore.results.page import number

SMALL, MEDIUM, LARGE = 125, 400, 2000  # rows
FEW, SOME, MANY = 12, 24, 120  # samples

ERROR_ALLOWED = 0.1
CHANGE_ALLOWED = 0.02
SHUFFLES_ALLOWED = 2
DECLINE_ALLOWED = (SMALL / LARGE) ** 0.25
MISSES_ALLOWED = 0.1
WIDTH_ALLOWED = 3


def check_vte_estimator(f: Estimator, *, seed: int = 0, n_jobs: int | None = None) -> Scorecard:
    """Audit `f(outcome, treatment, covariates)`, an estimator of VTE = Var[Y(1) − Y(0)].

    `f` gets arrays of shapes (n,), (n,) and (n, p), the treatment being 0 or 1. It returns a
    number, or a result with `.estimate` and perhaps `.conf_int(level)`. In every case the two
    outcomes are independent given the covariates. To pass, `f` must:

    - return a finite number every time;
    - on 2,000 rows, be within 10% of each known answer in four samples of five;
    - follow changes of origin, units, arm labels and row order to within 2%, plus twice
      what a mere shuffle of the rows does to it, which leaves room for random folds;
    - at least halve its error from 125 rows to 2,000;
    - if it gives 95% intervals, miss the truth in at most 10% of samples of 400 rows.

    A check fails only when the samples put the fault beyond Monte Carlo error: an estimator that
    meets a demand fails it with probability below 1 in 10,000. A linear model in each arm can meet
    them all. Harder cases that it fails, and needlessly wide intervals, earn a "caution".

    Args:
        f: The estimator. Each call gets its own copy of the data.
        seed: Fixes the simulated samples.
        n_jobs: The number of workers, as for `simulate`.

    >>> def naive(y, a, x):
    ...     return y[a == 1].var() + y[a == 0].var()
    >>> card = check_vte_estimator(naive)
    >>> card.passed, card.failed[0]
    (False, 'shared baseline')
    """
    return _Battery(cases.VTE, f, seed, n_jobs).run()


def check_ame_estimator(f: Estimator, *, seed: int = 0, n_jobs: int | None = None) -> Scorecard:
    """Audit `f(outcome, treatment, instruments, controls)`, an estimator of θ = E[h'(Z)].

    `f` gets arrays of shapes (n,), (n,), (n, 1) and (n, p); `controls` is None if there are none.
    The arguments and demands are those of `check_vte_estimator`. As θ may be zero, an error is
    allowed to reach 0.1 and a change 0.02, where the treatment and the noise have variance 1.
    Many controls and a weak instrument are the harder cases, which can only earn a "caution".

    >>> def ignores_the_instrument(y, z, w, x):
    ...     return np.polyfit(z, y, 1)[0]
    >>> check_ame_estimator(ignores_the_instrument).failed[0]
    'confounding'
    """
    return _Battery(cases.AME, f, seed, n_jobs).run()


class _Battery:
    def __init__(self, suite: Suite, f: Estimator, seed: int, n_jobs: int | None) -> None:
        if not callable(f):
            raise ValueError(f"f is a {type(f).__name__}; give the estimator itself, uncalled.")
        self.suite = suite
        self.simulate = partial(simulate, estimators={"f": f}, seed=seed, n_jobs=n_jobs)
        self.seed = seed
        self.calls: list[pd.DataFrame] = []

    def run(self) -> Scorecard:
        checks = list(tqdm(self.checks(), unit=" checks", disable=None, leave=False))
        calls = pd.concat(self.calls, ignore_index=True)
        failures = calls[calls["failure"] != ""]
        finding = f"{len(failures)} of {len(calls)} calls gave no number."
        for call in failures.head(1).itertuples():
            finding += f" The first, on {call.design!r} with {call.n} rows: {call.failure!s:.300}"
        count = evidence.Evidence(len(failures), len(failures), len(calls))
        answered = Check("returns a number", "failed calls", *count, 0, finding, "")
        return Scorecard(self.suite.estimand, (answered, *checks), self.seed)

    def checks(self) -> Iterator[Check]:
        for name, case in self.suite.answers.items():
            yield self.known_answer(name, case)
        yield from self.invariances()
        yield self.decline()
        if any(rows["low"].notna().any() for rows in self.calls):
            for place, (name, case) in enumerate(self.suite.coverage.items()):
                rows = self.sample(name, case.design, MEDIUM, MANY if case.demanded else MANY // 2)
                yield self.coverage(name, case, rows)
                if place == 0:
                    yield self.width(rows)

    def sample(self, name: str, design: Design, n: int, repeats: int) -> pd.DataFrame:
        self.calls.append(self.simulate({name: design}, sizes=n, repeats=repeats).rows)
        return self.calls[-1]

    def distance(self, rows: pd.DataFrame, other: pd.Series[float] | None = None) -> Floats:
        """How far each estimate is from the truth, or from `other`. A failure is infinitely far."""
        gap = (rows["estimate"] - (rows["truth"] if other is None else other)).abs()
        return (gap / (rows["truth"] if self.suite.relative else 1)).fillna(np.inf).to_numpy()

    def known_answer(self, name: str, case: Case) -> Check:
        rows = self.sample(name, case.design, LARGE, FEW)
        finding = (
            f"The truth is {number(rows['truth'][0], 3)}; the median estimate {_median(rows)}."
        )
        error = evidence.usual_size(self.distance(rows))
        measure = "relative error" if self.suite.relative else "error"
        return Check(name, measure, *error, ERROR_ALLOWED, finding, case.meaning, case.demanded)

    def invariances(self) -> Iterator[Check]:
        def rerun(name: str, change: Change) -> pd.DataFrame:
            # One design name throughout, so that every change starts from the same samples.
            rows = self.sample("changes", _changed(self.suite.workhorse, change.apply), MEDIUM, FEW)
            rows["design"] = name
            return rows.assign(estimate=rows["estimate"] / change.factor)

        before = rerun("unchanged data", Change(lambda *arguments: arguments, ""))
        order = np.random.default_rng(0).permutation(MEDIUM)
        shuffled = rerun("shuffled rows", Change(lambda *given: cases.take_rows(given, order), ""))
        jitter = self.distance(shuffled, before["estimate"])
        jitter = np.where(np.isfinite(jitter), jitter, 0)
        allowed = CHANGE_ALLOWED + SHUFFLES_ALLOWED * float(np.hypot.reduce(jitter) / np.sqrt(FEW))
        measure = "relative change" if self.suite.relative else "change"
        for name, change in self.suite.changes.items():
            after = rerun(name, change)
            moved = evidence.usual_size(self.distance(after, before["estimate"]))
            finding = (
                f"In the original units, the median estimate went from {_median(before)} "
                f"to {_median(after)}."
            )
            yield Check(name, measure, *moved, allowed, finding, change.meaning)

    def decline(self) -> Check:
        name = "error shrinks with n"
        small = self.distance(self.sample(name, self.suite.workhorse, SMALL, 2 * SOME))
        large = self.distance(self.sample(name, self.suite.workhorse, LARGE, SOME))
        finding = (
            f"The median {'relative ' * self.suite.relative}error is {number(np.median(small), 2)} "
            f"on {SMALL} rows and {number(np.median(large), 2)} on {LARGE:,}."
        )
        meaning = "More data do not cure a bias, nor help an estimator that leaves them unused."
        decline = evidence.ratio(large, small)
        return Check(name, "ratio of errors", *decline, DECLINE_ALLOWED, finding, meaning)

    def coverage(self, name: str, case: Case, rows: pd.DataFrame) -> Check:
        covered = int(rows["truth"].between(rows["low"], rows["high"]).sum())
        missed = evidence.share(len(rows) - covered, len(rows))
        finding = f"The 95% interval held the truth in {covered} of {len(rows)} samples."
        return Check(
            name, "share missed", *missed, MISSES_ALLOWED, finding, case.meaning, case.demanded
        )

    def width(self, rows: pd.DataFrame) -> Check:
        """An interval can cover by saying nothing, so set its reach beside the actual errors."""
        reach = ((rows["high"] - rows["low"]) / 2).fillna(np.inf).to_numpy()
        # A normal error's median size is 0.674 standard errors; the interval reaches 1.96.
        needed = (rows["estimate"] - rows["truth"]).abs().fillna(np.inf).to_numpy() * 1.96 / 0.674
        finding = (
            f"The median width is {number(2 * np.median(reach), 2)}; "
            f"the errors call for {number(2 * np.median(needed), 2)}."
        )
        meaning = "The intervals are far wider than they need to be."
        excess = evidence.ratio(reach, needed)
        return Check(
            "interval width", "ratio to need", *excess, WIDTH_ALLOWED, finding, meaning, False
        )


def _changed(design: Design, change: Callable[..., Arguments]) -> Design:
    def changed(n: int, seed: int) -> Draw:
        draw = design(n, seed)
        return Draw(change(*draw.arguments), draw.truth)

    return changed


def _median(rows: pd.DataFrame) -> str:
    answered = rows["estimate"].dropna()
    return number(answered.median(), 3) if len(answered) else "missing"
