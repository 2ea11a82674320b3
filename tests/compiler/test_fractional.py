"""IBM's fractional gates."""

import math
from dataclasses import replace

import cirq
import numpy as np
import pytest
import sympy
from helpers import assert_equivalent, random_circuit, random_values

import qhw
from qhw.compiler import folded
from qhw.core.errors import DoesNotFitError

q = cirq.LineQubit.range(8)
KINGSTON = qhw.load_device("ibm-kingston")


def rzz(angle):
    return cirq.ZZPowGate(exponent=angle / math.pi)


@pytest.mark.parametrize("seed", range(8))
def test_fractional_gates_keep_the_unitary_folded_and_twirled_too(seed):
    circuit = random_circuit(seed, width=3, gates=10, symbolic=seed % 2)
    circuit += rzz(seed - 3.3)(*q[:2]), cirq.ry(0.3)(q[1]), rzz(0.4)(*q[1:3])
    compiled = qhw.compile(circuit, KINGSTON, fractional=True)
    twirled = qhw.compile(circuit, KINGSTON, fractional=True, twirling=True)
    assert "rx" in compiled.gate_counts
    for each in (compiled, folded(compiled, 3), twirled):
        assert_equivalent(circuit, each, random_values(circuit, seed))
        assert all(0 < op.angles[0].constant < math.pi / 2 for op in each.ops if op.name == "zz")


def test_they_halve_a_zz_and_a_rotation_but_only_on_request():
    circuit = cirq.Circuit(cirq.ry(sympy.Symbol("t")).on_each(q[:2]), rzz(0.4)(*q[:2]))
    counts = qhw.compile(circuit, KINGSTON, fractional=True).gate_counts
    assert (counts["rx"], counts["zz"], "cz" in counts) == (2, 1, False)
    assert qhw.compile(circuit, KINGSTON).gate_counts.keys() <= {"rz", "sx", "x", "cz"}


def test_a_device_without_them_says_so():
    assert qhw.check(cirq.Circuit(cirq.X(q[0])), "ibm-manila", fractional=True).reasons == (
        "it has no fractional gates",
    )
    assert not qhw.check(cirq.Circuit(cirq.rx(1.0)(q[0])), "ibm-manila", as_is=True)


@pytest.mark.parametrize("angle", [-0.3, 2.0, sympy.Symbol("t")])
def test_an_rzz_out_of_range_is_not_native(angle):
    with pytest.raises(DoesNotFitError, match="0 to π/2"):
        qhw.compile(cirq.Circuit(rzz(angle)(*q[:2])), KINGSTON, as_is=True)


def test_a_native_file_comes_back_as_it_was_written(tmp_path):
    circuit = cirq.Circuit(cirq.rx(-1.0)(q[0]), rzz(0.3)(*q[:2]), cirq.measure(*q[:2]))
    compiled = qhw.compile(circuit, KINGSTON, as_is=True)
    (path := tmp_path / "native.qasm").write_text(compiled.to_qasm())
    again = qhw.compile(qhw.read_circuit(path), KINGSTON, as_is=True)
    gates = [op for op in again.ops if hasattr(op, "name")]
    assert [op.name for op in gates] == ["rx", "zz"]
    assert [op.angles[0].constant for op in gates] == pytest.approx([-1.0, 0.3])


def test_an_rzz_is_simulated_with_its_own_error():
    line = qhw.what_if_device(
        "line", 2, one_qubit_gates=("sx", "x"), two_qubit_error=0.01, readout_error=0, t1_us=None
    )
    device = replace(line, couplers=(replace(line.couplers[0], rzz_error_ratio=3, rzz_ns=50),))
    compiled = qhw.compile(cirq.Circuit(rzz(0.3)(*q[:2])), device, as_is=True)
    found = qhw.expectations(compiled, cirq.Z(q[0])).value
    assert found == pytest.approx(1 - 16 / 15 * 3 * line.couplers[0].pauli_error, abs=1e-5)


def test_qiskit_reads_the_export_as_gates_that_ibm_calibrates():
    provider = pytest.importorskip("qiskit_ibm_runtime.fake_provider")
    from qiskit import qasm3

    backend = provider.FakeKingston()
    calibrated = {(gate.gate, tuple(gate.qubits)): gate for gate in backend.properties().gates}
    circuit = cirq.Circuit(cirq.ry(0.3).on_each(q[:3]), rzz(-0.4)(*q[:2]), rzz(2.0)(*q[1:3]))
    read = qasm3.loads(qhw.compile(circuit, KINGSTON, fractional=True).to_qasm())
    assert read.count_ops()["rzz"] == 2
    for item in read.data:
        on = tuple(read.find_bit(qubit).index for qubit in item.qubits)
        assert item.name == "barrier" or (item.name, on) in calibrated
        if item.name == "rzz":
            average = calibrated["rzz", on].parameters[0].value
            assert KINGSTON.coupler("zz", on).pauli_error == pytest.approx(1.25 * average, rel=1e-4)
            assert 0 < item.params[0] <= np.pi / 2
