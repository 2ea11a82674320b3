import json
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def simulate(cli):
    gates = "".join(f"cx q[{at}], q[{at + 1}];" for at in range(39))
    Path("wide.qasm").write_text(
        f'OPENQASM 2.0; include "qelib1.inc"; qreg q[40]; ry(1) q[0]; x q[39]; {gates}'
    )
    return lambda *options: cli("simulate", "wide.qasm", "--shots", 1000, "--seed", 0, *options)


def test_the_shots_of_a_wide_circuit_are_counted(simulate):
    found = json.loads(simulate("--device", "ibm-kingston", "--json").out)
    ideal, noisy = (found[name]["probabilities"] for name in ("ideal", "noisy"))
    wanted = {"0" * 39 + "1": np.cos(0.5) ** 2, "1" * 39 + "0": np.sin(0.5) ** 2}
    assert {bits: p for bits, p in ideal.items() if p} == pytest.approx(wanted, abs=0.05)
    assert 0.1 < noisy["0" * 39 + "1"] < 0.7
    assert found["noisy"]["engine"] == "matrix-product-state"


def test_without_a_device_they_are_printed(simulate):
    assert "1" * 39 + "0" in simulate().out


def test_what_needs_all_probabilities_is_refused_by_name(simulate):
    assert "--mitigation" in simulate("--device", "ibm-kingston", "--mitigation", "readout").err
