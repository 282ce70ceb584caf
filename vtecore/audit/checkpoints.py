"""Finished repeats on disk, each filed under the estimator and the draw that made it."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vtecore.audit.answers import Answer
from vtecore.inputs.refusal import Refusal
from vtecore.inputs.wording import quoted

# SQLite's user_version. Every format has the table answers(key, repeat, answer as JSON). In
# format 1 a key is "cell:draw", two fingerprints; in format 0 it was one, and matches no draw.
FORMAT = 1


class Checkpoints:
    """An SQLite file of answers. Each is saved whole or not at all, whenever the process dies."""

    def __init__(self, folder: str | Path) -> None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        self._path = Path(folder) / "checkpoints.sqlite"
        with self._naming_the_file():
            self._file = sqlite3.connect(self._path, timeout=60, isolation_level=None)
        try:
            self._prepare()
        except Refusal:
            self.close()
            raise

    def load(self, cell: str) -> dict[int, dict[str, Answer]]:
        """The answers saved for a cell's fingerprint, by repeat and then by the draw's."""
        found: dict[int, dict[str, Answer]] = {}
        with self._naming_the_file():
            query = "SELECT key, repeat, answer FROM answers WHERE key GLOB ?"
            for key, repeat, answer in self._file.execute(query, (f"{cell}:*",)):
                found.setdefault(repeat, {})[key.partition(":")[2]] = json.loads(answer)
        return found

    def save(self, cell: str, repeat: int, draw: str, answer: Answer) -> None:
        with self._naming_the_file():
            row = f"{cell}:{draw}", repeat, json.dumps(answer)
            self._file.execute("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", row)

    def close(self) -> None:
        self._file.close()

    def _prepare(self) -> None:
        with self._naming_the_file():
            (version,) = self._file.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise Refusal(
                    f"{quoted(self._path)} has format {version}; this release knows {FORMAT}.",
                    "Upgrade vtecore, or choose another folder.",
                )
            self._file.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS answers"
                " (key, repeat, answer, PRIMARY KEY (key, repeat));"
                f"PRAGMA user_version = {FORMAT}"
            )

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, json.JSONDecodeError) as error:
            raise Refusal(
                f"{quoted(self._path)} cannot be used ({error}).",
                "If it is damaged, move it away to start afresh; or choose another folder.",
            ) from None
