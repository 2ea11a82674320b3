import cirq
import numpy as np
import pytest
import sympy
from helpers import (
    assert_equivalent,
    device_with,
)

import qhw

a, b = sympy.symbols("a b")
q = cirq.LineQubit.range(12)
COMPLETE = device_with("cz", "all-to-all", 12)


def unitary_gate(qubits):
    return cirq.MatrixGate(cirq.testing.random_unitary(2**qubits, random_state=qubits))


UNUSUAL = {
    "three controls": cirq.X(q[3]).controlled_by(*q[:3]),
    "nine controls": cirq.X(q[9]).controlled_by(*q[:9]),
    "either control value": cirq.ControlledGate(cirq.H, control_values=[(0, 1), 0]).on(*q[:3]),
    "sum of products": cirq.ry(a)(q[2]).controlled_by(
        *q[:2], control_values=cirq.SumOfProducts([[0, 1], [1, 0]])
    ),
    "controlled Toffoli": cirq.ControlledGate(cirq.TOFFOLI).on(*q[:4]),
    "controlled fSim": cirq.FSimGate(a, b)(*q[1:3]).controlled_by(q[0]),
    "controlled PhasedXZ": cirq.ControlledGate(
        cirq.PhasedXZGate(x_exponent=a, z_exponent=b, axis_phase_exponent=0.3)
    ).on(*q[:2]),
    "controlled phased iSWAP": cirq.ControlledGate(
        cirq.PhasedISwapPowGate(phase_exponent=a, exponent=b)
    ).on(*q[:3]),
    "controlled matrix": cirq.ControlledGate(unitary_gate(3)).on(*q[:4]),
    "controlled subcircuit": cirq.CircuitOperation(
        cirq.FrozenCircuit(cirq.rx(a)(q[1]), cirq.CZ(*q[1:3]))
    ).controlled_by(q[0]),
    "controlled phase": cirq.global_phase_operation(1j).controlled_by(*q[:2]),
    "four-qubit matrix": unitary_gate(4).on(*q[:4]),
    "permutation matrix": cirq.MatrixGate(np.roll(np.eye(8), 1, axis=0)).on(*q[:3]),
    "phased fSim": cirq.PhasedFSimGate(a, b, 0.2, a * b, 0.4).on(*q[:2]),
    "givens": cirq.givens(a).on(*q[:2]),
    "phased iSWAP": cirq.PhasedISwapPowGate(phase_exponent=a, exponent=0.3).on(*q[:2]),
    "ms": cirq.ms(0.3).on(*q[:2]),
    "qft": cirq.qft(*q[:4]),
    "inverse qft": cirq.qft(*q[:4], inverse=True),
    "phase gradient": cirq.PhaseGradientGate(num_qubits=3, exponent=a).on(*q[:3]),
    "diagonal": cirq.DiagonalGate([a, 0.1, b, 0.3, 0, 1, a + b, 2]).on(*q[:3]),
    "Pauli string": cirq.X(q[0]) * cirq.Y(q[1]) * cirq.Z(q[3]),
    "Pauli phasor": cirq.PauliStringPhasor(
        -cirq.X(q[0]) * cirq.Y(q[1]) * cirq.Z(q[2]), exponent_neg=a, exponent_pos=0.2
    ),
    "permutation": cirq.QubitPermutationGate([2, 0, 1]).on(*q[:3]),
    "repeated subcircuit": cirq.CircuitOperation(
        cirq.FrozenCircuit(cirq.ry(a)(q[0]), cirq.CNOT(*q[:2])),
        repetitions=3,
        use_repetition_ids=False,
    ).with_params({a: 2 * b}),
    "tagged": cirq.ry(a)(q[1]).controlled_by(q[0]).with_tags("mine"),
    "named qubits": cirq.CNOT(cirq.NamedQubit("b"), cirq.NamedQubit("a")) ** a,
    "tiny weight": cirq.rx(4e-7 * a * 1e6 + sympy.pi / 3)(q[0]),
}


@pytest.mark.parametrize("name", UNUSUAL)
def test_unusual_gates(name):
    circuit = cirq.Circuit(UNUSUAL[name])
    assert_equivalent(circuit, qhw.compile(circuit, COMPLETE), {"a": 0.73, "b": -1.91})
