"""Packages that only the `course` extra installs."""

from importlib.util import find_spec
from pathlib import Path


def require(package: str) -> Path:
    """The folder of an optional package, found without importing it."""
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(
            f"This needs the package {package}, which is not installed. It comes with the "
            '`course` extra: in a clone of vtecore, run pip install ".[course]".',
            name=package,
        )
    return Path(spec.origin).parent
