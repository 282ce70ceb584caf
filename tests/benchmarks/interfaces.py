"""Time and peak memory of each estimand through each interface, every case in a new process."""

import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import vtecore as vc
from tests.benchmarks.pages import publish
from tests.benchmarks.timing import in_new_process, rounded, seconds, table

ESTIMANDS = ("vte", "cvte", "ame")
# name: rows, covariates or controls, and options
INPUTS = {
    "small": (500, 5, {}),
    "large": (20_000, 20, {}),
    "wide": (2_000, 300, {}),
    "categorical": (5_000, 10, {}),
    "clustered": (5_000, 10, {"clusters": "group"}),
    "weighted": (5_000, 10, {"weights": "weight"}),
    "tenth": (100_000, 20, {}),
    "million": (1_000_000, 20, {}),
}
INTERFACES = [
    ("arrays", "small"),
    *(("pandas", name) for name in INPUTS if name not in ("tenth", "million")),
    ("Polars", "large"),
    ("command line", "small"),
    ("command line", "large"),
    ("report", "small"),
    ("report", "large"),
]


def roles_and_table(estimand, name):
    rows, columns, options = INPUTS[name]
    names = [f"x{i}" for i in range(columns)]
    roles = {
        "vte": {"treatment": "a", "covariates": names},
        "cvte": {"treatment": "a", "covariates": names, "given": "x1"},
        "ame": {"treatment": "z", "instruments": "w", "controls": names},
    }[estimand]
    return {"outcome": "y", **roles, **options}, table(rows, columns, name == "categorical")


def library_call(estimand, interface, name):
    roles, frame = roles_and_table(estimand, name)
    if interface == "arrays":
        arguments = {role: frame[columns].to_numpy() for role, columns in roles.items()}
    elif interface == "Polars":
        import polars

        arguments = {**roles, "data": polars.from_pandas(frame)}
    else:
        arguments = {**roles, "data": frame}
    call = partial(getattr(vc, estimand), **arguments)
    return lambda: call().summary()


def command_line(estimand, interface, name):
    roles, frame = roles_and_table(estimand, name)
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(file := Path(folder, "table.csv"), index=False)
        flags = [f"--{k}={v if isinstance(v, str) else ','.join(v)}" for k, v in roles.items()]
        flags += [f"--report={folder}/report"] * (interface == "report")
        return in_new_process("-m", "vtecore", estimand.lstrip("c"), file, *flags)[1:]


@cache  # both tables use the small input
def in_worker(*case):
    printed, _, peak = in_new_process("-m", __spec__.name, *case)
    return float(printed), peak


def cell(time, peak):
    return f"{rounded(time)} s, {peak:,} MB"


def interface_rows():
    for interface, name in INTERFACES:
        measure = command_line if interface in ("command line", "report") else in_worker
        shown = {f"`{e}`": cell(*measure(e, interface, name)) for e in ESTIMANDS}
        yield {"Interface": interface, "Input": name, **shown}
    battery = "import vtecore as vc; vc.audit.check_{0}_estimator(vc.{0})"
    vte, ame = (cell(*in_new_process("-c", battery.format(e))[1:]) for e in ("vte", "ame"))
    yield {"Interface": "battery", "Input": "its own", "`vte`": vte, "`cvte`": "", "`ame`": ame}


def scale_rows():
    for estimand in ("vte", "ame"):
        (_, idle), (time, peak), (more_time, more_peak) = (
            in_worker(estimand, "pandas", name) for name in ("small", "tenth", "million")
        )
        yield {
            "Call": f"`{estimand}`",
            "Seconds": rounded(more_time),
            "Peak memory (MB)": f"{more_peak:,}",
            "Time over 100,000 rows'": rounded(more_time / time),
            "Memory over 100,000 rows'": rounded((more_peak - idle) / (peak - idle)),
        }


def worker(estimand, interface, name):
    library_call(estimand, "pandas", "small")()  # loads what the call imports lazily
    return seconds(library_call(estimand, interface, name), budget=1)


TABLES = {"scale": scale_rows, "interfaces": interface_rows}

if __name__ == "__main__":
    if len(sys.argv) == 4:
        print(worker(*sys.argv[1:]))
    else:
        for name in sys.argv[1:] or TABLES:
            publish("performance", name, TABLES[name]())
