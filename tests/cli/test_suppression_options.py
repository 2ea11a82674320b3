import json
from pathlib import Path

import pytest

RAMSEY = """OPENQASM 3.0; include "stdgates.inc"; qubit[2] q;
h q; delay[4us] q[0], q[1]; cz q[0], q[1]; barrier q; cz q[0], q[1]; h q;"""
ON_MANILA = ("c.qasm", "--device", "ibm-manila")


@pytest.fixture(autouse=True)
def _circuit(cli):
    Path("c.qasm").write_text(RAMSEY)


def test_simulate_decouples(cli):
    plain, filled = (
        json.loads(cli("simulate", *ON_MANILA, "--json", *more).out)["noisy"]["distance_from_ideal"]
        for more in ([], ["--decoupling", "xy4"])
    )
    assert filled < plain / 2


def test_compile_writes_another_circuit_for_each_option(cli):
    written = set()
    for more in ([], ["--twirling", "1"], ["--twirling", "2"], ["--decoupling", "XX"]):
        cli("compile", *ON_MANILA, "-o", "out.qasm", *more)
        written.add(Path("out.qasm").read_text())
    assert len(written) == 4
