"""Tell a student at once whether a coding exercise is solved, and if not, what to look at."""

import sys
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

Answer = Callable[..., Any]


class Verdict(NamedTuple):
    """Whether an answer is right, and what to tell its author."""

    correct: bool
    message: str


@dataclass(frozen=True)
class Exercise:
    """A function to write, judged by what it returns: a number, an array or a tuple of them.

    `cases` are tuples of arguments, the simplest first, since the first to fail is shown.
    `mistakes` maps a diagnosis to the typical wrong answer that earns it; any other wrong
    answer gets `hint`.
    """

    reference: Answer
    cases: Sequence[tuple[Any, ...]]
    hint: str
    mistakes: Mapping[str, Answer]
    tolerance: float = 1e-6

    def judge(self, answer: Answer) -> Verdict:
        """Run `answer` on every case and compare it with the reference."""
        try:
            results = self._run(answer)
        except NotImplementedError:
            results = [None]
        except Exception as error:
            return Verdict(False, f"Your function raised {error!r}.\nHint: {self.hint}")
        if all(result is None or result is Ellipsis for result in results):
            return Verdict(False, "Not answered yet. Make the function return a value, and rerun.")

        for case, result, right in zip(self.cases, results, self._run(self.reference), strict=True):
            if not self._agree(result, right):
                return Verdict(
                    False,
                    f"Not yet. Given {', '.join(map(_describe, case))}, your function returned "
                    f"{_describe(result)}; the answer is {_describe(right)}.\n"
                    f"Hint: {self._diagnose(results)}",
                )
        return Verdict(True, f"Correct on all {len(self.cases)} test cases.")

    def _run(self, answer: Answer) -> list[Any]:
        # Copies, so that an answer which overwrites its arguments cannot spoil the next attempt.
        return [answer(*deepcopy(case)) for case in self.cases]

    def _diagnose(self, results: list[Any]) -> str:
        for diagnosis, mistake in self.mistakes.items():
            if all(map(self._agree, results, self._run(mistake), strict=True)):
                return diagnosis
        return self.hint

    def _agree(self, result: Any, right: Any) -> bool:
        try:
            if isinstance(right, tuple):
                return all(map(self._agree, result, right, strict=True))
            return np.shape(result) == np.shape(right) and np.allclose(
                np.asarray(result, dtype=float), right, rtol=self.tolerance, atol=self.tolerance
            )
        except TypeError, ValueError:
            return False


def find_exercise(number: str) -> Exercise:
    """The coding exercise with a number such as "1.2"."""
    chapter = number.partition(".")[0]
    module = f"vtecore.course.exercises.chapter{chapter:0>2}"
    exercises: dict[str, Exercise] = import_module(module).EXERCISES if find_spec(module) else {}
    if number not in exercises:
        raise ValueError(f"There is no coding exercise {number!r}; copy the number from its title.")
    return exercises[number]


def check(number: str, answer: Answer) -> None:
    """Print the verdict on `answer` to the exercise with this number.

    A wrong answer raises nothing, so the rest of the notebook still runs. Its verdict goes to
    standard error, which JupyterLab shows in red and nbgrader gives no marks.

    >>> check("1.2", lambda y0, y1: np.var(y1 - y0))
    Exercise 1.2: Correct on all 3 test cases.
    """
    correct, message = find_exercise(number).judge(answer)
    print(f"Exercise {number}: {message}", file=sys.stdout if correct else sys.stderr)


def _describe(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_describe, value))})"
    if isinstance(value, np.ndarray):
        if value.size > 9:
            return f"an array of shape {value.shape} that starts {_describe(value.ravel()[:3])}"
        return " ".join(np.array2string(value, precision=4, separator=", ").split())
    return f"{value:.6g}" if isinstance(value, float) else str(getattr(value, "__name__", value))
