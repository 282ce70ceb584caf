"""Finished work survives a kill, and is never reused once something that made it has changed."""

import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import vtecore
from vtecore.audit import simulate
from vtecore.audit.fingerprints import fingerprint
from vtecore.data.variance_designs import wavy

SCRIPT = """
import sys
from dataclasses import dataclass
import numpy as np
from vtecore.audit import simulate

@dataclass(frozen=True)
class Draw:
    arguments: tuple
    truth: float = 0.0

def normal(n, seed):
    return Draw((np.random.default_rng(seed).normal(size=n),))

def mean(y):
    print("called", flush=True)
    assert input() in {"go", "on", "ahead"}
    return y.mean()

run = simulate({"normal": normal}, {"mean": mean}, 5, repeats=6, checkpoints="kept")
run.rows.to_pickle("rows.pickle")
"""


def normal(n, seed, scale=1):
    return SimpleNamespace(arguments=(np.random.default_rng(seed).normal(0, scale, n),), truth=0)


def test_a_killed_run_resumes_until_the_package_changes(tmp_path):
    shutil.copytree(Path(vtecore.__file__).parent, tmp_path / "vtecore")
    command = [sys.executable, "-c", SCRIPT]
    options = {"cwd": tmp_path, "text": True, "stdout": subprocess.PIPE}

    def calls():
        return subprocess.run(command, input="go\n" * 6, check=True, **options).stdout.count("\n")

    with subprocess.Popen(command, stdin=subprocess.PIPE, **options) as first:
        first.stdin.write("go\n" * 4)
        first.stdin.flush()
        assert [first.stdout.readline() for _ in range(5)] == ["called\n"] * 5
        first.kill()
    assert calls() == 2
    whole = simulate({"normal": normal}, {"mean": np.mean}, 5, repeats=6).rows
    pd.testing.assert_frame_equal(pd.read_pickle(tmp_path / "rows.pickle"), whole, check_exact=True)

    with (tmp_path / "vtecore" / "arrays.py").open("a") as source:
        source.write("EDITED = True\n")
    assert calls() == 6


def test_only_what_is_new_or_changed_is_run(tmp_path, capsys):
    def loud(y, shift=0):
        print("called")
        return y.mean() + shift

    def calls(**changes):
        settings = {"designs": {"a": normal}, "estimators": {"e": loud}, "sizes": 5, "repeats": 3}
        kept = simulate(**settings | changes, checkpoints=tmp_path).rows
        count = capsys.readouterr().out.count("called")
        pd.testing.assert_frame_equal(kept, simulate(**settings | changes).rows, check_exact=True)
        capsys.readouterr()
        return count

    assert [calls(), calls(), calls(repeats=5), calls(sizes=[5, 6])] == [3, 0, 2, 3]
    assert calls(seed=1) == calls(level=0.9) == calls(designs={"b": normal}) == 3
    assert calls(designs={"a": partial(normal, scale=2)}) == 3
    assert calls(estimators={"e": loud, "f": partial(loud, shift=1)}) == 3


def test_a_failure_is_tried_again(tmp_path, monkeypatch):
    def run():
        estimators = {"e": lambda y: float(os.environ["VTECORE_TEST_ANSWER"])}
        return simulate({"a": normal}, estimators, 5, repeats=2, checkpoints=tmp_path).table

    assert run()["failures"].item() == 2
    monkeypatch.setenv("VTECORE_TEST_ANSWER", "1")
    assert run()["failures"].item() == 0


@pytest.mark.parametrize(
    "source",
    [
        "def f(y): return y + VALUE",
        "def f(y, k=VALUE): return k",
        "def f(y, *, k=VALUE): return k",
        "k = VALUE\ndef f(y): return [k for _ in y]",
        "import numpy as np\nk = np.full(3, VALUE)\nf = lambda y: k",
        "f = (lambda k: lambda y: k)(VALUE)",
        "def g(n): return g(n - 1) if n else VALUE\ndef f(y): return g(2)",
        "from functools import cache\n@cache\ndef g(): return VALUE\nf = lambda y: g()",
        "import numpy as np\n@np.errstate(all='ignore')\ndef f(y): return VALUE",
        "class A:\n def __call__(self, y): return VALUE\nclass B(A): pass\nf = B()",
        "from functools import *\ng = lambda k: k\nf = update_wrapper(partial(g, VALUE), g)",
        "def f(y): return f.k\nf.k = VALUE",
        "g, h = (lambda: 0), (lambda: 1)\nf = g, h, [g, h][VALUE - 1]",
        "class f:\n __slots__ = ('a',)\n k = VALUE",
        "class A:\n k = VALUE\n def fit(self, y): return self.k\nf = A().fit",
        "class A:\n def fit(self, y): return VALUE\nf = A().fit",
        "class A:\n @staticmethod\n def g(): return VALUE\nf = lambda y: A.g()",
        "class A:\n @property\n def estimate(self): return VALUE\nf = lambda y: A()",
        "from functools import cached_property as p\nclass f:\n @p\n def g(self): return VALUE",
        "from typing import NamedTuple\nclass f(NamedTuple):\n estimate: float = VALUE",
        "from sklearn.linear_model import Ridge\nmodel = Ridge(VALUE)\nf = lambda y: model",
    ],
)
def test_the_fingerprint_follows_what_an_estimator_reaches(source):
    def of(value, cell):
        namespace = {"__name__": "__main__"}
        exec(compile(source.replace("VALUE", value), cell, "exec"), namespace)
        return fingerprint(namespace["f"])

    assert of("1", "first kernel") == of("1", "second kernel") != of("2", "first kernel")


def test_the_fingerprint_sees_an_edit_to_the_users_package(tmp_path, monkeypatch):
    def estimator(y):
        from users_package import models

        return models.fit(y)

    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "users_package").mkdir()
    (tmp_path / "users_package" / "__init__.py").touch()
    prints = set()
    for value in ("1", "20"):
        (tmp_path / "users_package" / "models.py").write_text(f"def fit(y): return {value}")
        prints.add(fingerprint(estimator))
    assert len(prints) == 2


def test_an_estimator_that_imports_lazily_reaches_the_workers_and_is_saved(tmp_path):
    namespace = {"__name__": "__main__"}
    exec("lazy from math import sqrt\nf = lambda y, a, x: sqrt(len(y))", namespace)
    estimators = {"f": namespace["f"]}
    run = simulate({"wavy": wavy}, estimators, 49, repeats=2, n_jobs=2, checkpoints=tmp_path)
    assert run.rows["estimate"].tolist() == [7, 7]


def test_what_cannot_be_fingerprinted_is_refused():
    lock = threading.Lock()
    with pytest.raises(ValueError, match="without checkpoints"):
        fingerprint(lambda y: lock)


def test_an_answer_is_reused_only_for_the_same_draw(tmp_path, capsys):
    def from_file(n, seed):
        return SimpleNamespace(arguments=(pd.read_csv(tmp_path / "values.csv"),), truth=0)

    def loud(table):
        print("called")
        return table.y.mean()

    for value, calls in ((1, 2), (5, 2), (5, 0), (1, 0)):
        (tmp_path / "values.csv").write_text(f"y,town\n{value},York\n")
        rows = simulate({"d": from_file}, {"e": loud}, 1, repeats=2, checkpoints=tmp_path).rows
        assert rows["estimate"].tolist() == [value] * 2
        assert capsys.readouterr().out.count("called") == calls


def test_the_fingerprint_follows_one_of_the_users_modules_into_another(tmp_path):
    (tmp_path / "first.py").write_text(
        "import second\nfrom dataclasses import dataclass\n"
        "@dataclass\nclass Fit:\n k: int = 1\n"
        "def f(y): return Fit(second.shift(y)) if y in {'a', 'b', 'c'} else 0"
    )
    script = "import first, vtecore.audit.fingerprints as f; print(f.fingerprint(first.f))"
    prints = []
    for value in (1, 1, 20):
        (tmp_path / "second.py").write_text(f"def shift(y): return {value}")
        prints.append(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path))
    assert prints[0] == prints[1] != prints[2]


def test_a_damaged_or_newer_file_is_named_and_left_as_it_is(tmp_path):
    path = tmp_path / "checkpoints.sqlite"
    with closing(sqlite3.connect(path)) as file:
        file.execute("PRAGMA user_version = 99")
    for content, message in (
        (path.read_bytes(), "has format 99"),
        (b"junk" * 99, "cannot be used"),
    ):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=f"checkpoints.sqlite' {message}"):
            simulate({"a": normal}, {"mean": np.mean}, 5, repeats=2, checkpoints=tmp_path)
        assert path.read_bytes() == content
