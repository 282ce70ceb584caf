"""What release 0.1.0 wrote still opens. Only the notebooks' pictures were cut, to one pixel."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import nbformat
import numpy as np
import pytest

from vtecore.audit import simulate
from vtecore.audit.checkpoints import FORMAT
from vtecore.audit.report import Section

SAVED = Path(__file__).parent / "0.1.0"


def query(folder, statement):
    with closing(sqlite3.connect(folder / "checkpoints.sqlite")) as file:
        return file.execute(statement).fetchall()


def test_its_checkpoints_keep_their_rows_and_take_new_ones(tmp_path):
    def normal(n, seed):
        return SimpleNamespace(arguments=(np.random.default_rng(seed).normal(size=n),), truth=0)

    shutil.copy(SAVED / "checkpoints.sqlite", tmp_path)
    before = query(tmp_path, "SELECT * FROM answers")
    simulate({"normal": normal}, {"mean": np.mean}, 5, repeats=3, checkpoints=tmp_path)
    after = query(tmp_path, "SELECT * FROM answers ORDER BY rowid")
    assert (len(before), after[:3]) == (3, before)
    assert [row[1:] for row in after[3:]] == [row[1:] for row in before]
    assert query(tmp_path, "PRAGMA user_version") == [(FORMAT,)]


@pytest.mark.parametrize(
    ("estimator", "rows", "truth"), [("vte", 160, 2.9), ("cvte", 160, 2.9), ("ame", 159, 2)]
)
def test_its_report_runs_from_the_first_cell_to_the_last(
    monkeypatch, capsys, estimator, rows, truth
):
    notebook = nbformat.read(SAVED / estimator / "report.ipynb", as_version=4)
    nbformat.validate(notebook)
    monkeypatch.chdir(SAVED / estimator)
    names = {}
    for source in (cell.source for cell in notebook.cells if cell.cell_type == "code"):
        shown = exec(source, names) if "\n" in source else eval(source, names)
        if isinstance(shown, Section):
            assert "could not be worked out" not in shown._repr_html_()
    assert "has changed" not in capsys.readouterr().out
    result = names["result"]
    assert result.diagnostics["rows"] == rows
    assert np.all(abs(result.estimate - truth) < 4 * result.std_error)
