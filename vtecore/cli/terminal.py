"""What the user sees on standard error: remedies as flags, and signs of progress."""

import shlex
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from vtecore.inputs.refusal import Option, Sentence

TICK_SECONDS = 0.5


def with_flags(text: str) -> str:
    """A refusal's sentence or a note, with its options spelled as flags.

    >>> with_flags(Sentence(t"Pass {Option('missing', 'drop')} or {Option('not_na', [-9, 99])}."))
    'Pass --missing drop or --not-na -9 --not-na 99.'
    """
    return Sentence(text).worded(_flag)


def _flag(option: Option) -> str:
    name = f"--{option.name.replace('_', '-')}"
    if option.value is None or option.value is True:
        return name
    values = map(str, option.value if isinstance(option.value, list) else [option.value])
    # A bare mark would be lost in the sentence's own punctuation.
    return " ".join(f"{name} {repr(v) if v in ('.', ',') else shlex.quote(v)}" for v in values)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Yield a function that names the current step. A terminal shows it, with a running clock."""
    if not sys.stderr.isatty():
        yield lambda step: None
        return
    from tqdm import tqdm

    finished = threading.Event()
    width, height = shutil.get_terminal_size()  # unlike tqdm, it copes with a size of zero
    size = {"ncols": width - 1, "nrows": height}
    with tqdm(bar_format="{desc} [{elapsed}]", leave=False, delay=TICK_SECONDS, **size) as line:

        def tick() -> None:
            while not finished.wait(TICK_SECONDS):
                line.update()

        clock = threading.Thread(target=tick, daemon=True)
        clock.start()
        try:
            yield lambda step: line.set_description_str(step, refresh=False)
        finally:
            finished.set()
            clock.join()
