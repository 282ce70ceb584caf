import subprocess
import sys
from zipfile import ZipFile

import nbformat
import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.book.chapters import CHAPTERS, ROOT, cells, every_chapter, exercise_numbers, read
from tests.book.links import dead_links
from vtecore.course import copy_course


@pytest.fixture(scope="module")
def handout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("handout")
    copy_course(folder, student=True)
    return folder


def names(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


def test_a_full_copy_has_every_chapter_with_its_solutions_and_studies(tmp_path):
    copied, kept = copy_course(tmp_path / "new" / "course")
    assert kept == []
    for chapter in CHAPTERS:
        copy = tmp_path / "new" / "course" / chapter.name
        assert copy in copied
        assert len(cells(copy, tag="solution")) == len(cells(chapter, tag="solution"))
    studies = {path.name for path in ROOT.glob("notebooks/studies/**/*.[pc][ys]*")}
    assert {name for name in studies if not name.endswith(".pyc")} <= {p.name for p in copied}


def test_a_second_copy_keeps_a_students_work_and_restores_what_is_missing(tmp_path):
    (edited, deleted, *others), _ = copy_course(tmp_path)
    edited.write_text("my work")
    deleted.unlink()
    assert copy_course(tmp_path, student=True) == ([deleted], [edited, *others])
    assert edited.read_text() == "my work"


def test_no_link_dies_in_a_copy(handout):
    paths = [*handout.glob("*.ipynb"), *handout.glob("book/*.md")]
    assert {path.name: dead for path in paths if (dead := dead_links(path))} == {}


@every_chapter
def test_a_students_copy_has_every_exercise_and_no_solution(handout, chapter):
    copy = handout / chapter.name
    nbformat.validate(read(copy))
    assert exercise_numbers(copy) == exercise_numbers(chapter)
    assert "<summary>Solution" not in copy.read_text()
    solutions = {cell.id for cell in cells(chapter, tag="solution")}
    for cell in cells(copy):
        if cell.id in solutions:
            assert cell.source in ("*Your answer here.*", "# Your code here.")
            assert not cell.get("outputs")


def test_no_cell_of_a_students_copy_needs_a_name_that_a_solution_defined(handout):
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select", "F821"]
    subprocess.run([*ruff, *handout.glob("*.ipynb")], check=True)


def test_the_wheel_carries_the_whole_course(tmp_path, handout):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "installed")
    script = (
        "from vtecore.course.copying import SOURCE, copy_course\n"
        "assert 'installed' in SOURCE.parts\n"
        "copy_course('../copy')"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path / "installed", check=True)
    assert names(tmp_path / "copy") == names(handout)
