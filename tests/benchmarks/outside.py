"""Call a peer that has no build for our Python, in a process and an environment of its own."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
PYTHON = ROOT / ".venv" / "peers" / "bin" / "python"
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"), "1")


def run_outside(name, *arrays):
    """What the function `name` of outside_peers.py returns for `arrays`, and its CPU seconds."""
    if not PYTHON.exists():
        raise FileNotFoundError("The peers are not installed; run `make .venv/.peers`.")
    with tempfile.TemporaryDirectory() as folder:
        question, answer = Path(folder, "arrays.npz"), Path(folder, "answer.json")
        np.savez(question, *arrays, allow_pickle=False)
        command = [PYTHON, "-m", "tests.benchmarks.outside_peers", name, question, answer]
        subprocess.run(command, cwd=ROOT, env=os.environ | ONE_THREAD, check=True)
        return tuple(json.loads(answer.read_text()))
