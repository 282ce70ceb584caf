"""A hash of an estimator or a draw that is the same in every process, until it changes."""

import copyreg
import hashlib
import operator
import pickle
import re
import site
import sys
import sysconfig
from contextlib import ExitStack
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, LazyImportType, ModuleType, SimpleNamespace
from typing import Any

import cloudpickle

from vtecore.inputs.refusal import Refusal


def _sources(file: Path) -> bytes:
    """The hash of a module's file, or of every file in its package."""
    files = sorted(file.parent.rglob("*.py")) if file.stem == "__init__" else [file]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


# Read at import: the files may be edited later, while this process still runs the old code.
_OUR_SOURCES = _sources(Path(__file__).parents[1] / "__init__.py")
_CACHED: Any = type(cache(len))
_LIBRARIES = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())

# An estimator may use a lazy import that has not yet run, which cloudpickle cannot take, here or
# for the workers. It is pickled as what it stands for.
copyreg.pickle(LazyImportType, lambda unused: (operator.getitem, ([unused.resolve()], 0)))


def fingerprint(*things: object) -> str:
    """The hash of their pickle, as cloudpickle would send them to a worker.

    That holds the user's functions and classes by content, with the globals and closures that they
    use. A library counts as changed when it is installed again. Files that code opens are not seen.

    >>> fingerprint(lambda y: y + 1) == fingerprint(lambda y: y + 1) != fingerprint(lambda y: y + 2)
    True
    """
    digest = hashlib.sha256(sys.version.encode() + _OUR_SOURCES)
    try:
        with ExitStack() as undo:
            _Pickler(SimpleNamespace(write=digest.update), undo).dump(things)
    except (TypeError, pickle.PicklingError) as error:
        raise Refusal(
            f"An estimator or a draw holds something that cannot be pickled ({error}).",
            "Create it inside the estimator, or run without checkpoints.",
        ) from error
    return digest.hexdigest()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Leaves out what differs from one process to the next. Its output is never loaded."""

    def __init__(self, file: Any, undo: ExitStack) -> None:
        super().__init__(file)
        self._undo = undo
        self._stamps: dict[str, bytes] = {}

    def persistent_id(self, thing: Any) -> Any:
        if type(thing) is str:  # equal strings, whether or not they are one object
            return thing.encode(errors="surrogatepass")
        if type(thing) in (set, frozenset):
            return sorted(thing, key=repr)
        return None

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, ContextVar):
            return str, (thing.name,)
        if isinstance(thing, _CACHED):
            return tuple, (thing.__wrapped__,)
        if isinstance(thing, CodeType):
            # A notebook's cells get new file names with each kernel.
            anywhere = thing.replace(co_filename="", co_firstlineno=1, co_linetable=b"")
            imported = [self._stamp(name) for name in thing.co_names if name.isidentifier()]
            return tuple, (self.dispatch_table[CodeType](anywhere), imported)
        if isinstance(thing, ModuleType):
            members = {name: v for name, v in vars(thing).items() if not name.startswith("__")}
            stamp = self._stamp(thing.__name__)
            is_own = thing.__name__ == "__main__" or _is_users(_file(thing.__name__))
            return tuple, (thing.__name__, stamp), members if is_own else None
        if not isinstance(thing, FunctionType | type) or thing in (tuple, str):
            return NotImplemented
        module = sys.modules.get(thing.__module__)
        if module and thing.__module__ != "__main__" and _is_users(_file(thing.__module__)):
            self._by_value(module)
        reduced = super().reducer_override(thing)
        if reduced is NotImplemented:
            return tuple, (
                thing.__module__,
                thing.__qualname__,
                self._stamp(thing.__module__ or ""),
            )
        # cloudpickle tells classes apart by a random identifier.
        parts = [p for p in reduced[1] if not (type(p) is str and re.fullmatch("[0-9a-f]{32}", p))]
        return tuple, tuple(parts), reduced[2:3]

    def _by_value(self, module: ModuleType) -> None:
        if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            self._undo.callback(cloudpickle.unregister_pickle_by_value, module)

    def _stamp(self, module: str) -> bytes:
        """What changes with a package: its sources if it is the user's, else when it was put in."""
        if module not in self._stamps:
            file = _file(module)
            installed = str(file.stat().st_mtime_ns).encode() if file else b""
            self._stamps[module] = _sources(file) if file and _is_users(file) else installed
        return self._stamps[module]


def _file(module: str) -> Path | None:
    """The file of a module's top package, found without importing it. Ours is counted apart."""
    top = module.partition(".")[0]
    if top in ("", "__main__", "vtecore"):
        return None
    spec = getattr(sys.modules[top], "__spec__", None) if top in sys.modules else find_spec(top)
    return Path(spec.origin) if spec and spec.origin and spec.has_location else None


def _is_users(file: Path | None) -> bool:
    return file is not None and not any(file.is_relative_to(folder) for folder in _LIBRARIES)
