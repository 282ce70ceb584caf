"""Copy the course out of the package, for a class or for oneself."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_HERE = Path(__file__).parent
# A wheel carries notebooks/ and book/ inside this package; a checkout has them at its top.
SOURCE = _HERE if (_HERE / "notebooks").is_dir() else _HERE.parents[1]

_BLANK_ANSWERS = {"markdown": "*Your answer here.*", "code": "# Your code here."}


def copy_course(directory: Path, *, student: bool = False) -> tuple[list[Path], list[Path]]:
    """Write the chapters, their studies and the book's pages into `directory`.

    Returns the paths that were copied, and those that were kept as they are because they
    already exist. With `student`, the notebooks hold no solutions.
    """
    copied, kept = [], []
    for name, content in _course_files(student):
        target = Path(directory) / name
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            file = target.open("xb")
        except FileExistsError:
            kept.append(target)
            continue
        try:
            with file:
                file.write(content)
        except BaseException:
            # The next run would take half a file for a student's work, and keep it.
            target.unlink()
            raise
        copied.append(target)
    return copied, kept


def _course_files(student: bool) -> Iterator[tuple[Path, bytes]]:
    """In a copy the chapters stand at the top with book/ beneath them, so links are adjusted."""
    notebooks = SOURCE / "notebooks"
    for path in sorted(notebooks.glob("[0-9][0-9]-*.ipynb")):
        chapter = path.read_bytes().replace(b"../book/", b"book/")
        yield Path(path.name), _without_solutions(chapter).encode() if student else chapter
    for path in sorted((notebooks / "studies").rglob("*")):
        name = path.relative_to(notebooks)
        if path.is_file() and not any(re.match(r"\.|__pycache__", part) for part in name.parts):
            yield name, path.read_bytes()
    for path in sorted([*SOURCE.glob("book/*.md"), SOURCE / "book" / "claims.csv"]):
        yield Path("book", path.name), path.read_bytes().replace(b"../notebooks/", b"../")


def _without_solutions(chapter: bytes) -> str:
    """Drop each solution, leaving an empty cell where the exercise has no starter to fill in."""
    notebook = json.loads(chapter)
    with_starter = {
        cell["metadata"]["exercise"] for cell in notebook["cells"] if _has_tag(cell, "starter")
    }
    cells = []
    for cell in notebook["cells"]:
        if _has_tag(cell, "solution"):
            if cell["metadata"]["exercise"] in with_starter:
                continue
            cell["source"] = _BLANK_ANSWERS[cell["cell_type"]]
            cell["metadata"] = {key: cell["metadata"][key] for key in ("exercise", "nbgrader")}
            if cell["cell_type"] == "code":
                cell.update(outputs=[], execution_count=None)
        cells.append(cell)
    return json.dumps({**notebook, "cells": cells}, indent=1, ensure_ascii=False) + "\n"


def _has_tag(cell: dict[str, Any], tag: str) -> bool:
    return tag in cell["metadata"].get("tags", [])
