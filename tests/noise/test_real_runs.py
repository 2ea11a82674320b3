"""The noise model against runs on real chips, through the script that users run."""

import json
import runpy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from qiskit import QuantumCircuit, qasm2

import qhw
from qhw.core.files import bundled

SCRIPT = bundled("studies") / "replay.py"


def test_static_zz_and_layers_halve_the_error_on_osaka(shared_data, tmp_path):
    replay, runs = runpy.run_path(SCRIPT), shared_data / "hardware" / "ibm-osaka-2024"
    (tmp_path / "cases.json").write_text(
        json.dumps(json.loads((runs / "cases.json").read_text())[::8])
    )
    (tmp_path / "calibration.json").write_bytes((runs / "calibration.json").read_bytes())
    loaded = replay["load_runs"](tmp_path)

    def error(*without):
        predictions = (
            qhw.probabilities(r.compiled, noise=qhw.Noise(without=without)) for r in loaded
        )
        return np.mean(
            [replay["distance"](r, p.value) for r, p in zip(loaded, predictions, strict=True)]
        )

    assert error() < 0.1
    assert error() < error("layer") < error("zz") < error("zz", "layer")
    assert error("zz", "layer") > 0.16


def test_the_script_agrees_with_aer_and_finds_the_scale(tmp_path):
    device = qhw.what_if_device(
        "line", 2, one_qubit_gates=("sx", "x"), two_qubit_error=0.02, t1_us=50, one_qubit_ns=200
    )
    circuit = QuantumCircuit(2, 2)
    for _ in range(6):
        circuit.x(0)
        circuit.cz(0, 1)
    circuit.x(0)
    circuit.measure([0, 1], [0, 1])
    folder = tmp_path / "runs" / "twice"
    qhw.save_device(device, folder / "calibration.json")
    (tmp_path / "ran.qasm").write_text(qasm2.dumps(circuit))
    compiled = qhw.compile(qhw.read_circuit(tmp_path / "ran.qasm"), device, as_is=True)
    chances = qhw.probabilities(compiled, noise=qhw.Noise(2)).value
    counts = {f"{outcome:02b}"[::-1]: round(1e6 * p) for outcome, p in enumerate(chances)}
    case = {"qasm": qasm2.dumps(circuit), "counts": counts, "bit_order": "qiskit"}
    (folder / "cases.json").write_text(json.dumps([case]))

    subprocess.run(
        [sys.executable, SCRIPT, folder.parent, tmp_path], check=True, capture_output=True
    )
    row = pd.read_csv(tmp_path / "replay.csv").iloc[0]
    assert row["qhw"] == pytest.approx(row["Aer"], abs=1e-3)
    assert row["qhw"] > 0.05
    assert row["scale, median"] == pytest.approx(2, abs=0.05)
