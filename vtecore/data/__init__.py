"""Simulated designs, real data sets, and the reading of files."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    # Each module is loaded on first use, so that `vtecore.data.datasets` needs no import.
    if not name.isidentifier() or find_spec(f"{__name__}.{name}") is None:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")
