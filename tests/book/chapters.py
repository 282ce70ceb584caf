"""The chapters on disk, for the tests that hold for every one of them."""

import json
from functools import cache
from pathlib import Path

import nbformat
import pytest

ROOT = Path(__file__).parents[2]
CHAPTERS = sorted((ROOT / "notebooks").glob("*.ipynb"))

every_chapter = pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda path: path.stem)


@cache
def read(path):
    """The notebook, shared between tests: do not change it."""
    return nbformat.v4.to_notebook(json.loads(path.read_text()))


def cells(path, kind=None, tag=None, exercise=None):
    return [
        cell
        for cell in read(path).cells
        if kind in (None, cell.cell_type)
        and tag in (None, *cell.metadata.get("tags", []))
        and exercise in (None, cell.metadata.get("exercise"))
    ]


def exercise_numbers(path, tag="exercise"):
    return [cell.metadata.exercise for cell in cells(path, tag=tag)]


def outputs(path):
    return [*cell.outputs for cell in cells(path, "code")]
