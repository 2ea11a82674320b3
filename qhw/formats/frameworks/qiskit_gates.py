"""Qiskit's unitary operations as Cirq's gates."""

import math
from functools import lru_cache
from typing import Any

import cirq
import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import (
    AnnotatedOperation,
    Barrier,
    CircuitInstruction,
    ControlledGate,
    ControlModifier,
    Delay,
    InverseModifier,
    ParameterExpression,
)
from qiskit.circuit.library import PermutationGate, UGate, UnitaryGate
from qiskit.quantum_info import Clifford

from qhw.circuit.ops import require_size
from qhw.core.errors import InputError
from qhw.formats.frameworks.gates import angle, library_gate, of_matrix
from qhw.formats.qasm import modifiers
from qhw.formats.qasm.building import wait_gate
from qhw.formats.qasm.library import Expansion, Part

_RENAMED = {"global_phase": "gphase", "mcx": "c3x"}
_NANOS = {"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1.0, "ps": 1e-3}


def expansion(item: CircuitInstruction) -> Expansion:
    """Of a gate, a barrier or a delay. A gate goes by its definition, as it would on a chip."""
    if item.is_standard_gate():
        return _standard(item.name, *item.params)
    operation, width = item.operation, item.operation.num_qubits
    whole = tuple(range(width))
    if isinstance(operation, Barrier | Delay):
        return Expansion([(_wait(operation), whole)] if width else [])
    if isinstance(operation, AnnotatedOperation):
        return _annotated(operation)
    if isinstance(operation, ControlledGate) and _is_plainly_controlled(operation):
        return modifiers.controlled(_of(operation.base_gate), _control_values(operation))
    if isinstance(operation, PermutationGate):
        places = np.argsort(operation.pattern).tolist()
        return Expansion([(cirq.QubitPermutationGate(places), whole)])
    if isinstance(operation, Clifford):
        return _of_circuit(operation.to_circuit())
    if (
        not isinstance(operation, UnitaryGate)
        and getattr(operation, "definition", None) is not None
    ):
        return _of_circuit(operation.definition).fused(width, operation.name)
    if not hasattr(operation, "__array__") or operation.is_parameterized():
        raise InputError(
            f"It has a {operation.name}, which has no definition in gates. Give it one, or remove it."
        )
    [(gate, _)], _ = of_matrix(operation.name, width, operation.to_matrix)
    return Expansion([(gate, whole[::-1])])  # Qiskit's first qubit is its lowest


# The same gates then serve the next call, by which an unchanged circuit is known.
@lru_cache(maxsize=8192)
def _standard(name: str, *params: Any) -> Expansion:
    return library_gate(_RENAMED.get(name, name), map(_angle, params))


def _angle(value: Any) -> Any:
    if isinstance(value, ParameterExpression):
        value = value.sympify() if value.parameters else value.numeric()
    return value if type(value) is float and math.isfinite(value) else angle(value)


def _of(operation: Any) -> Expansion:
    return expansion(CircuitInstruction(operation))


def _of_circuit(circuit: QuantumCircuit) -> Expansion:
    place = {qubit: at for at, qubit in enumerate(circuit.qubits)}
    parts: list[Part] = []
    phase = _angle(circuit.global_phase) / math.pi
    for item in circuit.data:
        inner, on = expansion(item), [place[qubit] for qubit in item.qubits]
        parts += [(gate, tuple([on[at] for at in places])) for gate, places in inner.parts]
        phase += inner.phase
        require_size(len(parts))
    return Expansion(parts, phase)


def _wait(operation: Barrier | Delay) -> cirq.Gate:
    if isinstance(operation, Barrier):
        return wait_gate(operation.num_qubits)
    is_known = operation.unit == "dt" or operation.unit in _NANOS
    if not is_known or not isinstance(length := _angle(operation.duration), float):
        raise InputError("It has a delay of a stretch or a parameter. Give its length as a number.")
    if operation.unit == "dt":
        return wait_gate(1, ticks=length)
    return wait_gate(1, nanos=length * _NANOS[operation.unit])


def _is_plainly_controlled(gate: ControlledGate) -> bool:
    """Some have ancillas or more targets, and a controlled U may have a phase of its own."""
    base = gate.base_gate
    if base is None or isinstance(base, UGate):
        return False
    is_simple = isinstance(base, UnitaryGate) or CircuitInstruction(base).is_standard_gate()
    return is_simple and gate.num_qubits == gate.num_ctrl_qubits + base.num_qubits


def _control_values(gate: ControlledGate | ControlModifier) -> list[int]:
    return [gate.ctrl_state >> at & 1 for at in range(gate.num_ctrl_qubits)]


def _annotated(operation: AnnotatedOperation) -> Expansion:
    found, width = _of(operation.base_op), operation.base_op.num_qubits
    for modifier in operation.modifiers:
        if isinstance(modifier, InverseModifier):
            found = modifiers.inverse(found)
        elif isinstance(modifier, ControlModifier):
            found = modifiers.controlled(found, _control_values(modifier))
            width += modifier.num_ctrl_qubits
        else:
            found = modifiers.power(found, _angle(modifier.power), width)
    return found
