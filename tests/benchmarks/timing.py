"""Inputs and clocks that the speed benchmarks share, also with the peers on Python 3.14."""

import os
import platform
import subprocess
import sys
import time

import numpy as np
import pandas as pd
from scipy.special import expit


def table(rows, columns, categorical=False):
    """One table for all three estimands, unlike any design that the estimators were tuned on."""
    rng = np.random.default_rng(20270102)
    x = rng.standard_t(8, size=(rows, columns))
    w, shock = rng.normal(size=(2, rows))
    a = rng.random(rows) < expit(0.4 * x[:, 0] - 0.3 * x[:, 1])
    z = w + 0.2 * w**2 + 0.3 * x[:, 0] + shock
    effect = 1 + np.abs(x[:, 1])
    y = np.tanh(z) + x[:, 0] + x[:, 1] * x[:, 2] / 2 + a * effect + shock + rng.normal(size=rows)
    frame = pd.DataFrame(x, copy=False).add_prefix("x")
    if categorical:
        for name in frame.columns[columns // 2 :]:
            frame[name] = rng.choice(list("abcdefghij"), rows)
    group, weight = rng.integers(rows // 20, size=rows), rng.gamma(4, size=rows)
    return frame.assign(y=y, a=a, z=z, w=w, group=group, weight=weight)


def panel(rows, firms, years):
    """Outcome, treatment and instrument, each shifted by firm and by year, and those two codes."""
    rng = np.random.default_rng(20270102)
    firm, year = rng.integers(firms, size=rows), rng.integers(years, size=rows)
    shift = rng.normal(size=firms)[firm] + rng.normal(size=years)[year]
    w, shock, noise = rng.normal(size=(3, rows))
    z = w + shift / 2 + shock
    return z + np.tanh(z) + shift + shock + noise, z, w + shift / 2, firm, year


def seconds(job, budget=2.0):
    """The least CPU time of up to five runs, as many as fit the budget."""
    times = []
    while len(times) < 5 and sum(times) < budget:
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def in_new_process(*arguments):
    """What `python ARGUMENTS` prints, its wall-clock seconds, and its peak memory in MB."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE) as child:
        printed = child.stdout.read().decode()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"Failed: python {' '.join(map(str, arguments))}")
    megabytes = usage.ru_maxrss / (1e6 if platform.system() == "Darwin" else 1e3)
    return printed, time.perf_counter() - start, round(megabytes)


def rounded(value):
    """Two or three significant digits, which is all that a timing has."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 1 else f"{value:.2g}"
