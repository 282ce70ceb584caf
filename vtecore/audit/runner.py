"""The Monte Carlo runner: designs × estimators × sizes, on joblib, resumable."""

import hashlib
import json
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import product
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

from vtecore.audit.answers import Answer, Estimator, ask, global_random_state, wanted_keywords
from vtecore.audit.checkpoints import Checkpoints
from vtecore.audit.fingerprints import fingerprint
from vtecore.audit.tables import CELL, NUMBERS, Simulation
from vtecore.inference import check_level
from vtecore.threads import one_blas_thread

Design = Callable[..., Any]

# The global generators and the limit on BLAS belong to a process, so its threads take turns.
_TURN = threading.RLock()
_THREAD = threading.local()


def simulate(
    designs: Mapping[str, Design],
    estimators: Mapping[str, Estimator],
    sizes: int | Iterable[int],
    *,
    repeats: int | Iterable[int] = 100,
    seed: int = 0,
    level: float = 0.95,
    n_jobs: int | None = None,
    checkpoints: str | Path | None = None,
) -> Simulation:
    """Run every estimator on the same draws of every design at every size.

    Args:
        designs: By name, `design(n, seed)`, which returns a draw with `.arguments` and `.truth`.
            One with a required keyword-only parameter `repeat` also gets the repeat's number.
        estimators: By name, `estimator(*draw.arguments)`. It returns a number, a result with
            `.estimate` (and perhaps `.std_error` and `.conf_int(level)`), or a mapping with one of
            those under "estimate". The mapping's other numbers become columns of the rows; "low"
            and "high" give an interval and "truth" another target. Required keyword-only
            parameters `draw` and `rng` get the draw and a generator seeded for the repeat.
            An exception or an estimate that is not finite counts as a failure.
        sizes: The sample sizes n.
        repeats: How many repeats, or which. A repeat's data depend only on `seed`, the design's
            name, n and the repeat's number, so any slice can be rerun alone.
        seed: The seed of the whole simulation.
        level: The level of the intervals.
        n_jobs: joblib's number of workers. By default `joblib.parallel_config` decides, and
            without that there is one. Each worker uses one BLAS thread. Workers that are threads
            of one process take turns, so only processes add speed. Dask itself draws from Python's
            `random`, so there only `rng` and NumPy's generators give repeatable numbers.
        checkpoints: A folder that keeps finished repeats, so that an interrupted call resumes.
            Each is drawn again, and its answer reused only for the same draw, estimator, settings
            and vtecore.

    >>> from types import SimpleNamespace
    >>> import numpy as np
    >>> def normal(n, seed):
    ...     return SimpleNamespace(arguments=(np.random.default_rng(seed).normal(size=n),), truth=0)
    >>> run = simulate({"normal": normal}, {"mean": np.mean, "median": np.median}, [25, 100])
    >>> run.table[["n", "estimator", "rmse"]].round(1)
         n estimator  rmse
    0   25      mean   0.2
    1   25    median   0.2
    2  100      mean   0.1
    3  100    median   0.1
    """
    _check_callables(designs, "designs")
    _check_callables(estimators, "estimators")
    check_level(level)
    (seed,) = _whole_numbers([seed], "seed", 0)
    sizes = _whole_numbers(sizes, "sizes", 1)
    if not isinstance(repeats, Iterable):
        repeats = range(*_whole_numbers(repeats, "repeats", 1))
    repeats = _whole_numbers(repeats, "repeats", 0)
    cells = list(product(designs, sizes, estimators))
    answers: dict[tuple[str, int, str], dict[int, Answer]] = {cell: {} for cell in cells}

    with ExitStack() as stack:
        keys, saved = {}, {}
        if checkpoints is not None:
            prints = {name: fingerprint(estimator) for name, estimator in estimators.items()}
            keys = {cell: fingerprint(*cell[:2], prints[cell[2]], seed, level) for cell in cells}
            store = stack.enter_context(closing(Checkpoints(checkpoints)))
            saved = {cell: store.load(key) for cell, key in keys.items()}
        tasks = [
            _Repeat(
                *(design, designs[design], n, repeat, seed, level, estimators),
                {e: saved[design, n, e].get(repeat, {}) for e in estimators if saved},
            )
            for design, n, repeat in product(designs, sizes, repeats)
        ]
        # OpenBLAS obeys only the first thread that limits it, which may be this one.
        stack.enter_context(one_blas_thread())
        for cell, repeat, answer, draw in _run(tasks, n_jobs):
            answers[cell][repeat] = answer
            # A failure may be the machine's (memory, say), so a resumed run tries it again.
            if draw is not None and "failure" not in answer:
                store.save(keys[cell], repeat, draw, answer)

    rows = pd.DataFrame(
        dict(zip(CELL, cell, strict=True))
        | {"repeat": repeat, "seed": repeat_seed(seed, cell[0], cell[1], repeat), "failure": ""}
        | dict.fromkeys(NUMBERS, float("nan"))
        | answers[cell][repeat]
        for cell, repeat in product(cells, repeats)
    )
    return Simulation(rows, seed, level)


def repeat_seed(seed: int, design: str, n: int, repeat: int) -> int:
    """The 32-bit seed that the design gets for one repeat; the same on every machine.

    >>> repeat_seed(0, "weak", 500, 0)
    4058800832
    """
    digest = hashlib.sha256(json.dumps([seed, design, n, repeat]).encode()).digest()
    return int.from_bytes(digest[:4])


class _Finished(NamedTuple):
    cell: tuple[str, int, str]
    repeat: int
    answer: Answer
    draw: str | None  # its fingerprint, if the answer is to be saved


@dataclass(frozen=True)
class _Repeat:
    """One draw, and the estimators that are to see it."""

    name: str
    design: Design
    n: int
    repeat: int
    seed: int
    level: float
    estimators: Mapping[str, Estimator]
    saved: dict[str, dict[str, Answer]]  # by estimator and draw; empty without checkpoints

    def run(self) -> list[_Finished]:
        seed = repeat_seed(self.seed, self.name, self.n, self.repeat)
        keywords = {"repeat": self.repeat} if "repeat" in wanted_keywords(self.design) else {}
        with _alone():
            with global_random_state(seed):
                draw = self.design(self.n, seed, **keywords)
            if not (hasattr(draw, "arguments") and hasattr(draw, "truth")):
                raise ValueError(
                    f"The design {self.name!r} returned a {type(draw).__name__}; "
                    "return an object with .arguments and .truth."
                )
            return [self._answer(name, draw, seed) for name in self.estimators]

    def _answer(self, name: str, draw: Any, seed: int) -> _Finished:
        estimator, cell, key = self.estimators[name], (self.name, self.n, name), None
        if self.saved:
            whole = draw if "draw" in wanted_keywords(estimator) else None
            key = fingerprint(draw.arguments, draw.truth, whole)
            if key in self.saved[name]:
                return _Finished(cell, self.repeat, self.saved[name][key], None)
        return _Finished(cell, self.repeat, ask(estimator, draw, seed, self.level), key)


@contextmanager
def _alone() -> Iterator[None]:
    with _TURN, one_blas_thread():
        before, _THREAD.has_turn = getattr(_THREAD, "has_turn", False), True
        try:
            yield
        finally:
            _THREAD.has_turn = before


def _run(tasks: list[_Repeat], n_jobs: int | None) -> Iterator[_Finished]:
    # In a simulation within an estimator, other threads would wait for this one's turn to end.
    is_nested = getattr(_THREAD, "has_turn", False)
    parallel = Parallel(1 if is_nested else n_jobs, return_as="generator_unordered")
    finished = parallel(delayed(task.run)() for task in tasks)
    for answers in tqdm(finished, total=len(tasks), unit="draw", disable=None, leave=False):
        yield from answers


def _check_callables(named: object, what: str) -> None:
    if not (
        isinstance(named, Mapping)
        and named
        and all(isinstance(name, str) and callable(f) for name, f in named.items())
    ):
        raise ValueError(f"{what} is {named!r}; give a dictionary from names to functions.")


def _whole_numbers(given: Any, what: str, least: int) -> list[int]:
    values = list(given) if isinstance(given, Iterable) else [given]
    if not values or not all(isinstance(v, Integral) and int(v) >= least for v in values):
        raise ValueError(f"{what} holds {values!r}; give whole numbers of at least {least}.")
    return list(dict.fromkeys(map(int, values)))
