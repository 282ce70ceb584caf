"""Run `vte` or `ame` on a file, and return all that is to be printed."""

import inspect
import json
import textwrap
from pathlib import Path
from typing import Any

from vtecore import api
from vtecore.cli.terminal import progress, with_flags
from vtecore.data.files import read_table
from vtecore.inputs.refusal import Option, Refusal
from vtecore.inputs.wording import printable
from vtecore.results.page import WIDTH

ROLES = (
    *("outcome", "treatment", "covariates", "instruments", "controls", "endogenous"),
    *("given", "propensity", "weights", "clusters"),
)


def analyse(estimator: str, flags: dict[str, Any]) -> str:
    """The summary or the JSON. It is returned last, so that a refusal prints none of it."""
    file, folder, level = flags["file"], flags["report"], flags["level"]
    if not 0 < level < 1:
        raise Refusal(t"{Option('level')} is {level:g}.", "Give a share, such as 0.95.")
    function = getattr(api, estimator)
    options = _options_of(function, flags)
    reading = _options_of(read_table, flags | _columns_to_read(flags))
    written: tuple[Path, ...] = ()
    if folder is not None:
        from vtecore.audit.report import notebook, writing

        writing.check_destination(folder, flags["overwrite"])
        path = writing.path_from(folder, file)
    with progress() as announce:
        announce("Reading the file")
        data = read_table(file, **reading)
        announce(f"Fitting to {len(data):,} rows")
        try:
            result = function(data=data, **options)
        except ValueError as error:
            for note in data.attrs["notes"]:
                error.add_note(note)  # how the file was read is often the cause
            raise
        if folder is not None:
            call = notebook.Call(path, data.attrs["sha256"], reading, estimator, options, level)
            written = writing.write_report(call, folder, flags["overwrite"], announce)

    notes = [with_flags(note) for note in data.attrs["notes"]]
    if flags["json"]:
        source = {"name": file.name, "sha256": data.attrs["sha256"], "notes": notes}
        report = dict(zip(("notebook", "html"), map(str, written), strict=False)) or None
        return json.dumps(
            result.to_dict(level) | {"file": source, "report": report}, allow_nan=False
        )
    closing = [textwrap.fill(printable(f"File: {note}"), WIDTH) for note in notes]
    closing += [printable(f"Report: {written[1]}, from {written[0]}")] if written else []
    return "\n\n".join([result.summary(level), *closing])


def _options_of(function: Any, flags: dict[str, Any]) -> dict[str, Any]:
    names = inspect.signature(function).parameters
    return {name: flags[name] for name in names if flags.get(name) is not None}


def _names(options: dict[str, Any], *roles: str) -> list[str]:
    values = [options.get(role) for role in roles]
    lists = [value if isinstance(value, list) else [value] for value in values]
    return [name for names in lists for name in names if isinstance(name, str)]


def _columns_to_read(flags: dict[str, Any]) -> dict[str, list[str] | None]:
    """The columns in use. Clusters are labels, since 1.1 and 1.10 are not the same one."""
    others = _names(flags, *ROLES[:-1])
    identifiers = [name for name in _names(flags, "clusters") if name not in others]
    return {
        "columns": list(dict.fromkeys(others + identifiers)),
        "categorical": _names(flags, "categorical") + identifiers or None,
    }
