"""What nbval cannot see: that each chapter was run, and reads well in plain JupyterLab."""

import re

import nbformat
import pytest

from tests.book.chapters import (
    CHAPTERS,
    ROOT,
    cells,
    every_chapter,
    exercise_numbers,
    outputs,
    read,
)
from tests.book.links import dead_links


@every_chapter
def test_is_a_valid_notebook_titled_with_its_number(chapter):
    nbformat.validate(read(chapter))
    assert read(chapter).cells[0].source.startswith(f"# {int(chapter.stem[:2])}. ")


@every_chapter
def test_every_cell_ran_once_in_order(chapter):
    counts = [cell.execution_count for cell in cells(chapter, "code")]
    assert counts == list(range(1, len(counts) + 1))


@every_chapter
def test_no_cell_escapes_validation(chapter):
    for cell in cells(chapter, "code"):
        assert not re.search("nbval.(skip|ignore)", f"{cell.source}{cell.metadata}", re.IGNORECASE)


@every_chapter
def test_stores_no_error_or_warning(chapter):
    for cell in cells(chapter, "code"):
        for output in cell.outputs:
            assert output.output_type != "error"
            if output.get("name") == "stderr":
                assert "Not answered yet" in output.text


@every_chapter
def test_each_figure_is_alone_in_its_cell_and_has_alt_text(chapter):
    for cell in cells(chapter, "code"):
        shown = [output for output in cell.outputs if "data" in output]
        if any("image/png" in output.data for output in shown):
            assert len(shown) == 2, f"Show one figure, with course.show:\n{cell.source}"
            alt = shown[0].metadata["image/png"]["alt"]
            assert len(alt) > 20
            assert not re.search(r"[$*_\\<]", alt), "A caption is plain text."
    assert any("image/png" in output.get("data", {}) for output in outputs(chapter))


@every_chapter
def test_has_no_markup_that_only_sphinx_renders(chapter):
    markdown = "\n".join(cell.source for cell in cells(chapter, "markdown"))
    directive, role, target = r"(```|:::)\{", r"(?<![\w}\\^_])\{[a-z:]+\}`", r"^\(\S+\)=$"
    assert not re.search(f"{directive}|{role}|{target}", markdown, re.MULTILINE)
    assert not re.search(r"\\(label|eqref|tag|newcommand)\b", markdown)
    assert not cells(chapter, "raw")


@every_chapter
def test_folds_close_in_the_cell_that_opens_them(chapter):
    for cell in cells(chapter, "markdown"):
        opened = re.findall(r"<details>\s*<summary>[^<$]+</summary>\n\n", cell.source)
        assert len(opened) == cell.source.count("<details") == cell.source.count("\n\n</details>")


@every_chapter
def test_holds_nothing_of_the_machine_that_ran_it(chapter):
    text = chapter.read_text()
    assert not re.search(r"(?<![\w+/.])/(home|Users|root|tmp|work|var)/|site-packages", text)
    assert "vnd.jupyter.widget" not in text
    assert not any("execution" in cell.metadata for cell in cells(chapter))


@pytest.mark.parametrize(
    "path", [*CHAPTERS, *sorted(ROOT.glob("book/*.md"))], ids=lambda path: path.stem
)
def test_links_lead_somewhere(path):
    assert dead_links(path) == []


@every_chapter
def test_has_three_exercises_numbered_in_order(chapter):
    numbers = exercise_numbers(chapter)
    assert len(numbers) >= 3
    assert numbers == [f"{int(chapter.stem[:2])}.{i + 1}" for i in range(len(numbers))]


def test_the_course_has_45_exercises_and_6_sliders():
    code = "".join(cell.source for chapter in CHAPTERS for cell in cells(chapter, "code"))
    assert sum(len(exercise_numbers(chapter)) for chapter in CHAPTERS) >= 45
    assert code.count("course.slider(") >= 6
