import json
from pathlib import Path

import qhw

HEADER = 'OPENQASM 2.0;\ninclude "qelib1.inc";\n'
GHZ = HEADER + "qreg q[3]; creg c[3]; h q[0]; cx q[0],q[1]; cx q[0],q[2]; measure q -> c;"


def test_check_ranks_devices_and_exits_by_fit(cli):
    Path("ghz.qasm").write_text(GHZ)
    ranked = json.loads(cli("check", "ghz.qasm", "--json").out)
    success = [entry["estimated_success"] for entry in ranked]
    assert len(ranked) == len(qhw.device_names())
    assert success == sorted(success, reverse=True)
    assert cli("check", "ghz.qasm", "--device", "ibm-manila").code == 0
    too_wide = cli("check", "gan", "--qubits", 6, "--device", "ibm-manila")
    assert (too_wide.code, "needs 6 qubits" in too_wide.out) == (1, True)
    assert cli("check", "absent.qasm").code == 2


def test_check_as_is_names_each_offender_and_accepts_compiled_files(cli):
    Path("ghz.qasm").write_text(GHZ)
    ran = cli("check", "ghz.qasm", "--as-is", "--device", "ibm-manila")
    assert ran.code == 1
    assert "CNOT(q(0), q(2))" in ran.out
    assert "H(q(0))" in ran.out
    for device, file in (("ibm-sherbrooke", "a.qasm"), ("google-weber", "a.json")):
        assert cli("compile", "ghz.qasm", "--device", device, "-o", file).code == 0
        assert cli("check", file, "--as-is", "--device", device).code == 0
