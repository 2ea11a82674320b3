import math

import cirq
import numpy as np
import pytest
import sympy
from helpers import assert_equivalent, cirq_probabilities, device_with

import qhw
from qhw.circuit.lowering import lower
from qhw.circuit.ops import unitary
from qhw.circuit.snapshots import Snapshot
from qhw.compiler.pipeline import compiled_once
from qhw.core.errors import InputError, LimitError

q = cirq.LineQubit.range(5)
a, b = q[:2]
t = sympy.Symbol("t")


@pytest.mark.parametrize("inner", [cirq.H, cirq.ry(t), cirq.ISWAP, cirq.bit_flip(0.3)], ids=str)
@pytest.mark.parametrize(
    "controls",
    [
        lambda no, yes: [yes],
        lambda no, yes: [no, (no, yes)],
        lambda no, yes: cirq.SumOfProducts([[no, yes], [yes, yes]]),
    ],
)
def test_controls_may_be_booleans(inner, controls):
    def circuit(no, yes):
        gate = cirq.ControlledGate(inner, control_values=controls(no, yes))
        turns = [cirq.ry(0.4 + 0.3 * qubit.x)(qubit) for qubit in q]
        return cirq.Circuit(turns, gate.on(*q[: gate.num_qubits()]))

    values = dict.fromkeys(cirq.parameter_names(inner), 2.0)
    wanted = cirq_probabilities(circuit(0, 1), values)
    found = qhw.probabilities(circuit(False, True), values).value
    np.testing.assert_allclose(found, wanted, atol=1e-6)


def test_uniform_superposition():
    circuit = cirq.Circuit(cirq.UniformSuperpositionGate(21, 5)(*q))
    np.testing.assert_allclose(qhw.probabilities(circuit).value[:21], 1 / 21, atol=1e-6)
    assert_equivalent(circuit, qhw.compile(circuit, device_with("cz", "all-to-all")))


@pytest.mark.parametrize("as_is", [False, True])
def test_a_wait_holds_for_its_unmeasured_qubits(as_is):
    device = device_with("cz", one_qubit_error=0, one_qubit_ns=0, readout_error=0, t1_us=100)
    wait = cirq.wait(a, b, micros=200)
    circuit = cirq.Circuit(cirq.X(a), cirq.X(b), cirq.measure(a), wait, cirq.measure(b))
    found = qhw.probabilities(qhw.compile(circuit, device, as_is=as_is)).value
    assert found[1::2].sum() == pytest.approx(math.exp(-2), abs=1e-4)


def test_a_barrier_holds_for_its_unmeasured_qubits():
    circuit = cirq.Circuit(cirq.measure(a), cirq.X(b), qhw.barrier(a, b), cirq.X(b))
    assert qhw.compile(circuit, "ibm-manila").gate_counts["x"] == 2


class Tilt(cirq.Gate):
    angle = 0.0

    def _num_qubits_(self):
        return 1

    def _decompose_(self, qubits):
        return cirq.ry(self.angle).on(*qubits)


def changing_matrix():
    matrix = np.eye(2, dtype=complex)
    return cirq.MatrixGate(matrix), lambda: np.copyto(matrix, cirq.unitary(cirq.X))


def changing_channel():
    operators = [np.eye(2, dtype=complex)]
    return cirq.KrausChannel(operators), lambda: np.copyto(operators[0], cirq.unitary(cirq.X))


def changing_attribute():
    gate = Tilt()
    return gate, lambda: setattr(gate, "angle", math.pi)


WRAPPED = {
    "bare": lambda gate: gate(a),
    "tagged": lambda gate: gate(a).with_tags("mine"),
    "subcircuit": lambda gate: cirq.CircuitOperation(cirq.FrozenCircuit(gate(a))),
    "controlled gate": lambda gate: cirq.ControlledGate(gate, control_values=[0])(b, a),
    "controlled operation": lambda gate: cirq.ControlledOperation([b], gate(a), [0]),
}


@pytest.mark.parametrize(
    ("make", "form"),
    [(make, form) for make in (changing_matrix, changing_attribute) for form in WRAPPED]
    + [(changing_channel, "bare"), (changing_channel, "subcircuit")],
)
def test_a_changed_gate_gives_a_new_result(make, form):
    gate, change = make()
    circuit = cirq.FrozenCircuit(WRAPPED[form](gate), cirq.measure(a))
    assert qhw.probabilities(circuit).value[1] == pytest.approx(0)
    assert Snapshot(circuit) == Snapshot(circuit)
    change()
    assert qhw.probabilities(circuit).value[1] == pytest.approx(1)


def test_a_changed_gate_is_compiled_anew():
    gate, change = changing_attribute()
    circuit, device = cirq.Circuit(gate(a)), qhw.load_device("ibm-manila")
    assert "x" not in compiled_once(circuit, device, False).gate_counts
    change()
    assert compiled_once(circuit, device, False).gate_counts["x"] == 1


@pytest.mark.parametrize("value", [math.inf, -math.inf, math.nan, sympy.oo, t * sympy.oo])
@pytest.mark.parametrize(
    "make",
    [
        lambda value: cirq.XPowGate(exponent=value),
        lambda value: cirq.ISwapPowGate(exponent=value),
        lambda value: cirq.CCZPowGate(exponent=value),
        lambda value: cirq.ControlledGate(cirq.YPowGate(exponent=value)),
        lambda value: cirq.PhasedXZGate(x_exponent=value, z_exponent=0, axis_phase_exponent=0),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_an_angle_that_is_not_finite_is_refused(make, value):
    gate = make(value)
    with pytest.raises(InputError, match="finite"):
        qhw.probabilities(cirq.Circuit(gate.on(*q[: gate.num_qubits()])), {"t": 1})


@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize("without_reverse", [False, True])
def test_the_fourier_transform_is_cirqs(inverse, without_reverse):
    circuit = cirq.Circuit(cirq.qft(*q, inverse=inverse, without_reverse=without_reverse))
    np.testing.assert_allclose(unitary(lower(circuit).ops, range(5)), circuit.unitary(), atol=1e-9)


@pytest.mark.parametrize("inverse", [False, True])
def test_a_huge_fourier_transform_is_refused(inverse):
    with pytest.raises(LimitError, match="gates"):
        qhw.probabilities(cirq.Circuit(cirq.qft(*cirq.LineQubit.range(2100), inverse=inverse)))
