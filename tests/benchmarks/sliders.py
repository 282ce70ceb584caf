"""Time a redraw of every slider, at both ends and at the start. Each must take under a second."""

import contextlib
import io
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import matplotlib

from tests.book.chapters import CHAPTERS, ROOT, cells
from vtecore import course
from vtecore.course.figures import render

LIMIT_SECONDS = 1.0


def sliders_of(chapter):
    """Run the whole chapter first, as a reader would before reaching for a slider."""
    found, names = [], {}
    course.slider = lambda draw, caption, **knobs: found.append((draw, knobs))
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        for cell in cells(chapter, "code"):
            exec(cell.source, names)
    return found


def slowest_redraw(draw, knobs):
    start = {name: knob.start for name, knob in knobs.items()}
    seconds = []
    for name, knob in knobs.items():
        for value in (knob.start, knob.values[0], knob.values[-1]):
            began = time.process_time()
            render(draw(**{**start, name: value}))
            seconds.append(time.process_time() - began)
    return max(seconds)


def slowest_in(chapter):
    matplotlib.use("Agg")
    sys.path.append(str(ROOT / "notebooks"))
    worst = 0.0
    with contextlib.chdir(ROOT / "notebooks"):
        for draw, knobs in sliders_of(chapter):
            seconds = slowest_redraw(draw, knobs)
            worst = max(worst, seconds)
            print(f"{chapter.stem:36}{', '.join(knobs):28}{seconds:.2f} CPU s", flush=True)
    return worst


def has_slider(chapter):
    return any("course.slider(" in cell.source for cell in cells(chapter, "code"))


def main():
    with ProcessPoolExecutor(2) as pool:
        worst = max(pool.map(slowest_in, filter(has_slider, CHAPTERS)))
    if worst > LIMIT_SECONDS:
        sys.exit(f"A slider took {worst:.2f} s to redraw; the limit is {LIMIT_SECONDS:g} s.")


if __name__ == "__main__":
    main()
