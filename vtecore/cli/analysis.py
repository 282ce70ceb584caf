"""Run `vte` or `ame` on a file, and return all that is to be printed."""

import inspect
import json
import textwrap
from pathlib import Path
from typing import Any

import pandas as pd

from vtecore import api
from vtecore.cli.terminal import progress, with_flags
from vtecore.data.files import read_table
from vtecore.inference import check_level
from vtecore.inputs.columns import match_name
from vtecore.inputs.values import find_label
from vtecore.inputs.wording import printable
from vtecore.results.page import WIDTH

ROLES = (
    *("outcome", "treatment", "covariates", "instruments", "controls", "endogenous"),
    *("given", "propensity", "weights", "clusters"),
)


def analyse(estimator: str, flags: dict[str, Any]) -> str:
    """The summary or the JSON. It is returned last, so that a refusal prints none of it."""
    file, folder, level = flags["file"], flags["report"], check_level(flags["level"])
    function = getattr(api, estimator)
    options = _options_of(function, flags | {"na": None, "not_na": None})
    reading = _options_of(read_table, flags | _columns_to_read(estimator, flags))
    written: tuple[Path, ...] = ()
    if folder is not None:
        from vtecore.audit.report import notebook, writing

        writing.check_destination(folder, flags["overwrite"])
        path = writing.path_from(folder, file)
    with progress() as announce:
        announce("Reading the file")
        data = read_table(file, **reading)
        announce(f"Fitting to {len(data):,} rows")
        options |= _treated_label(options, data) if estimator != "ame" else {}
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


def _columns_to_read(estimator: str, flags: dict[str, Any]) -> dict[str, list[str]]:
    """The columns in use, and what their roles say about how to read them."""
    others = _names(flags, *ROLES[:-1])
    # Clusters 1.1 and 1.10 are not the same, nor are two that share a Stata label.
    identifiers = [name for name in _names(flags, "clusters") if name not in others]
    amounts = ["outcome", "weights", "propensity"] + ["treatment"] * (estimator == "ame")
    is_stata = any(suffix.lower() == ".dta" for suffix in flags["file"].suffixes)
    lists = {
        "columns": others + identifiers,
        "categorical": _names(flags, "categorical") + identifiers,
        "numeric": _names(flags, "numeric") + (_names(flags, *amounts) + identifiers) * is_stata,
    }
    return {key: list(dict.fromkeys(names)) for key, names in lists.items() if names}


def _treated_label(options: dict[str, Any], data: pd.DataFrame) -> dict[str, str]:
    """Stata's codes name the treated arm as they would without their labels."""
    name = match_name(options["treatment"], data.columns)
    labels = data.attrs.get("value_labels", {}).get(name, {})
    wanted = options.get("treated", 1 if set(labels) == {0, 1} else None)
    if "treated" in options and find_label(wanted, tuple(labels.values())) is not None:
        return {}
    position = find_label(wanted, tuple(labels))
    return {} if position is None else {"treated": list(labels.values())[position]}
