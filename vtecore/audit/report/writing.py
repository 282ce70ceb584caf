"""Run the report's notebook, and write it and its page: both or neither."""

import os
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError

from vtecore.audit.report.notebook import Call, build
from vtecore.audit.report.web_page import web_page
from vtecore.inputs.refusal import Option, Refusal
from vtecore.inputs.wording import quoted

NAMES = ("report.ipynb", "report.html")


def check_destination(folder: Path, overwrite: bool) -> None:
    """Refuse, before any work, a folder that holds a report or cannot take one."""
    for path in (folder / name for name in NAMES):
        if path.is_dir() or (os.path.lexists(path) and not overwrite):
            remedy = "" if path.is_dir() else t", or replace it with {Option('overwrite', True)}"
            raise Refusal(f"{quoted(path)} is already there.", t"Choose another folder{remedy}.")
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise ValueError(f"Nothing can be written in {quoted(nearest)}; choose another folder.")


def path_from(folder: Path, file: Path) -> str:
    """The path by which the notebook finds its data, wherever the two are moved together."""
    if not file.is_file():
        raise ValueError(
            f"The report reads {quoted(file)} again, so it must be a file, not a pipe."
        )
    try:
        return Path(os.path.relpath(file.parent.resolve(), folder.resolve()), file.name).as_posix()
    except ValueError:  # on another drive
        return file.absolute().as_posix()


def write_report(
    call: Call, folder: Path, overwrite: bool, announce: Callable[[str], None]
) -> tuple[Path, ...]:
    """Write the executed notebook and its page into `folder`, and return their paths."""
    new_folders = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        notebook = _execute(build(call), folder, announce)
        writes: Any = nbformat.writes
        texts = (writes(notebook) + "\n", web_page(notebook, call.title))
        with tempfile.TemporaryDirectory(dir=folder) as staging:
            for name, text in zip(NAMES, texts, strict=True):
                Path(staging, name).write_text(text, encoding="utf-8")
            check_destination(folder, overwrite)  # one may have appeared while the notebook ran
            for name in NAMES:
                Path(staging, name).replace(folder / name)
    except BaseException:
        for path in new_folders:
            with suppress(OSError):
                path.rmdir()
        raise
    return tuple(folder / name for name in NAMES)


def _execute(notebook: Any, folder: Path, announce: Callable[[str], None]) -> Any:
    # With no folder to search, the only kernel on offer is this interpreter's.
    specifications = KernelSpecManager(kernel_dirs=[])
    client = NotebookClient(
        notebook,
        AsyncKernelManager(kernel_name="python3", kernel_spec_manager=specifications),
        timeout=None,
        record_timing=False,
        shutdown_kernel="immediate",
    )
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    try:
        # Cell by cell, since `client.execute` would turn Ctrl-C into an error of its own.
        with client.setup_kernel(cwd=str(folder), cleanup_kc=True, **silent):
            for index, cell in enumerate(notebook.cells):
                step = "running the checks" if "checks()" in cell.source else "writing"
                announce(f"Report, cell {index + 1} of {len(notebook.cells)}: {step}")
                client.execute_cell(cell, index, execution_count=client.code_cells_executed + 1)
    except CellExecutionError as error:
        raise ValueError(f"The report's notebook failed. {error.ename}: {error.evalue}") from error
    except (DeadKernelError, RuntimeError) as error:
        raise ValueError(f"The report's Python process stopped ({error}).") from error
    return notebook
