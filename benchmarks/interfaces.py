"""Every feature as users call it, start-up included, on a small, a usual and a large input."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cirq
import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from benchmarks.inputs import brickwork, pair
from benchmarks.timing import in_a_process, shown, table
from qhw import fusion

# What is timed, with N for each size. A line that starts with qhw is a command.
JOBS = [
    ("qhw --help", [""]),
    ("qhw devices list", [""]),
    ("qhw compile layersN.qasm --device ibm-kingston -o out.qasm", [2, 20, 200]),
    ("qhw check layersN.qasm", [2, 20]),
    ("qhw simulate layersN.qasm --device ibm-kingston --budget", [2, 20, 200]),
    ("qhw compare layersN.qasm counts.csv --device ibm-kingston --bit-order cirq", [2, 20]),
    ("qhw gan train --steps N -o ganN", [40, 400, 4000]),
    ("qhw gan sample gan400 --device ibm-kingston --count N -o out.npz", [64, 1000, 10_000]),
    ("qhw qsvm tableN.csv --label y", [30, 300, 3000]),
    ("qhw qsvm tableN.csv --label y --classifier variational", [30, 300]),
    ("qhw qsvm tableN.csv --label y --classifier density", [30, 300, 3000]),
    ("qhw fuse aN.png bN.png -o out.png --device ibm-kingston", [128, 640, 2048]),
    ("qhw fuse aN.png bN.png -o out.png --rule paper", [128, 640, 2048]),
    ("qhw study run seedsN.toml", [1, 30, 300]),
    ("qhw study report results/seedsN", [1, 30, 300]),
    ("qsvm.read_table('tableN.csv', 'y')", [300, 3000, 30_000]),
    ("qsvm.KernelQSVC().fit(*qsvm.read_table('tableN.csv', 'y'))", [30, 300, 3000]),
    ("gan.score_images(*[gan.load_images()[:N]] * 2)", [100, 1000, 10_000]),
    ("layer(np.zeros((N, 5)))", [8, 64, 640]),
]
COMMAND = """
from qhw.__main__ import run
try:
    run()
except SystemExit as stopped:
    assert not stopped.code
"""
LAYER = """
inputs = [f"z{k}" for k in range(5)]
layer = qhw.training.QuantumLayer(gan.generator_circuit(), "probabilities", inputs, "ibm-kingston")
layer(np.zeros((64, 5)))
"""


def write_inputs(folder: Path) -> None:
    for size in (2, 20, 200):
        (folder / f"layers{size}.qasm").write_text(cirq.qasm(brickwork(6, size)))
    counts = {
        "bits": [f"{k:06b}" for k in range(64)],
        "count": np.random.default_rng(0).integers(99, size=64),
    }
    pd.DataFrame(counts).to_csv(folder / "counts.csv", index=False)
    for rows in (30, 300, 3000, 30_000):
        X, y = make_classification(rows, 12, random_state=0)
        pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(folder / f"table{rows}.csv", index=False)
    for side in (128, 640, 2048):
        for name, image in zip("ab", pair(side), strict=True):
            fusion.write_picture(folder / f"{name}{side}.png", image)
    for seeds in (1, 30, 300):
        lines = f'devices = "ibm-miami"\nsearch = false\nseeds = {list(range(seeds))}\n'
        lines += '[[models]]\nmodel = "circuit"\nfile = "layers2.qasm"'
        (folder / f"seeds{seeds}.toml").write_text(lines)


def measured(job: str, folder: Path) -> str:
    setup = "import numpy as np, qhw; from qhw import gan, qsvm\n" + LAYER * job.startswith("layer")
    if job.startswith("qhw "):
        setup, job = f"import sys; sys.argv = {job.split()}", COMMAND
    seconds, memory = in_a_process(setup, job, cwd=folder)
    return f"{shown(seconds)}, {memory}"


def rows(folder: Path) -> Iterator[list[Any]]:
    for job, sizes in JOBS:
        cells = [measured(job.replace("N", str(size)), folder) for size in sizes]
        yield [f"`{job}`", " / ".join(map(str, sizes)), *cells, *[""] * (3 - len(cells))]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_inputs(Path(scratch))
        table("Time and peak memory", ["job", "N", "small", "usual", "large"], rows(Path(scratch)))
