"""Time and peak memory of each estimand through each interface, every case in a new process."""

import sys
import tempfile
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import product
from pathlib import Path

import vtecore as vc
from tests.benchmarks.pages import publish
from tests.benchmarks.timing import in_new_process, rounded, seconds, table

ESTIMANDS = ("vte", "cvte", "ame")
# name: rows, covariates or controls, and options
INPUTS = {
    "small": (500, 5, {}),
    "large": (100_000, 20, {}),
    "wide": (2_000, 300, {}),
    "categorical": (20_000, 10, {}),
    "clustered": (20_000, 10, {"clusters": "group"}),
    "weighted": (20_000, 10, {"weights": "weight"}),
    "million": (1_000_000, 20, {}),
}
INTERFACES = [
    ("arrays", "small"),
    *(("pandas", name) for name in INPUTS if name != "million"),
    ("Polars", "large"),
    ("Polars", "categorical"),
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


@cache  # both tables show the large input
def in_worker(*case, measure="time"):
    printed, _, peak = in_new_process("-m", __spec__.name, measure, *case)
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


def allocated(estimand, name):
    return in_worker(estimand, "pandas", name, measure="memory")[0]


def scale_rows():
    with ThreadPoolExecutor(2) as pool:  # nothing is being timed, so two may run at once
        cases = product(ESTIMANDS, ("large", "million"))
        used = {case: pool.submit(allocated, *case) for case in cases}
    for estimand in ESTIMANDS:
        time, _ = in_worker(estimand, "pandas", "large")
        more_time, peak = in_worker(estimand, "pandas", "million")
        growth = used[estimand, "million"].result() / used[estimand, "large"].result()
        yield {
            "Call": f"`{estimand}`",
            "Seconds": rounded(more_time),
            "Peak memory (MB)": f"{peak:,}",
            "Time over 100,000 rows'": rounded(more_time / time),
            "Memory over 100,000 rows'": rounded(growth),
        }


def worker(measure, estimand, interface, name):
    library_call(estimand, "pandas", "small")()  # loads what the call imports lazily
    call = library_call(estimand, interface, name)
    if measure == "time":
        return seconds(call, budget=1)
    tracemalloc.start()
    call()
    return tracemalloc.get_traced_memory()[1]


if __name__ == "__main__":
    if sys.argv[1:]:
        print(worker(*sys.argv[1:]))
    else:
        publish("performance", "scale", scale_rows())
        publish("performance", "interfaces", interface_rows())
