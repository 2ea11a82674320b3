"""`qhw compare`."""

import json
from pathlib import Path

import pytest
from aer_chip import LOPSIDED
from qiskit import qasm3
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qhw


def test_the_compare_command_takes_a_compiled_file_as_written(cli):
    compiled = qhw.compile(LOPSIDED, "ibm-manila", layout=[2, 3, 4])
    Path("ran.qasm").write_text(compiled.to_qasm())
    simulator = AerSimulator(noise_model=NoiseModel.from_backend(FakeManilaV2()), seed_simulator=0)
    Path("counts.json").write_text(
        json.dumps(simulator.run(qasm3.load("ran.qasm"), shots=20_000).result().get_counts())
    )
    command = "compare", "ran.qasm", "counts.json", "--device", "ibm-manila"
    found = json.loads(cli(*command, "--bit-order", "qiskit", "--json").out)
    assert found["as_written"]
    assert found["scale"] == pytest.approx(1, abs=0.15)
    assert "State the bit order" in cli(*command).err
    assert "--param gives t" in cli(*command, "--bit-order", "qiskit", "--param", "t=1").err
