"""PennyLane's QNodes and tapes as Cirq circuits."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import cirq
import numpy as np
import pennylane as qml

from qhw.circuit.conditions import ALWAYS, Cases, Reading, both, cirq_conditions
from qhw.circuit.dynamic import NO_RESULT
from qhw.circuit.lowering import UNUSED, barrier
from qhw.circuit.ops import require_size
from qhw.circuit.parameters import ParamsLike
from qhw.core import limits
from qhw.core.errors import InputError, LimitError
from qhw.formats.frameworks.gates import angle, declared, library_gate, of_matrix
from qhw.formats.frameworks.observables import qubit_of
from qhw.formats.frameworks.qnodes import as_refusal, recorded
from qhw.formats.frameworks.tracing import traced_in
from qhw.formats.qasm.library import Expansion
from qhw.formats.qasm.modifiers import controlled

Controls = tuple[tuple[Any, int], ...]
"""Wires, each with the value that it must have."""

# By OpenQASM's names, with the same global phase.
_STANDARD = {
    **{qml.X: "x", qml.Y: "y", qml.Z: "z", qml.H: "h", qml.S: "s", qml.T: "t", qml.SX: "sx"},
    **{qml.CNOT: "cx", qml.CZ: "cz", qml.SWAP: "swap", qml.ISWAP: "iswap", qml.ECR: "ecr"},
    **{qml.Toffoli: "ccx", qml.CCZ: "ccz", qml.CSWAP: "cswap"},
    **{qml.RX: "rx", qml.RY: "ry", qml.RZ: "rz", qml.PhaseShift: "p", qml.U1: "p"},
    **{qml.IsingXX: "rxx", qml.IsingYY: "ryy", qml.IsingZZ: "rzz", qml.ControlledPhaseShift: "cp"},
}
_NO_EFFECT = (qml.Identity, qml.Snapshot, qml.WireCut)
_BITS = (qml.measurements.ProbabilityMP, qml.measurements.SampleMP, qml.measurements.CountsMP)


def from_pennylane(
    source: Any, params: ParamsLike | None
) -> tuple[cirq.Circuit, Any, ParamsLike | None, list[cirq.Qid]]:
    """The circuit, the observables that it returns, the params left to bind, and all its wires."""
    tape, symbols, wires, params = recorded(source, params)
    wires = _in_pennylanes_order(tape) if wires is None else wires
    if stray := [wire for wire in tape.wires if wire not in wires]:
        raise InputError(f"The QNode acts on the wire {stray[0]!r}, which its device lacks.")
    with as_refusal(bool(symbols)), qml.QueuingManager.stop_recording():
        if tape.batch_size:
            raise InputError(
                "The circuit is broadcast over a batch. Leave that argument free, and give its "
                "rows by its name in params."
            )
        operations = _Walk().through(tape.operations)
    qubits, read = list(map(qubit_of, wires)), _read_wires(tape.measurements)
    used = {qubit for operation in operations for qubit in operation.qubits}
    bits = qubits if read is None else list(map(qubit_of, read))
    idle = [cirq.I(qubit).with_tags(UNUSED) for qubit in bits if qubit not in used]
    if bits == sorted(used.union(bits)) and not any(NO_RESULT in op.tags for op in operations):
        circuit = cirq.Circuit(idle, operations)
    else:
        circuit = cirq.Circuit(operations) + cirq.Moment(cirq.measure(*bits, key="m"))
    return declared(circuit, symbols), _own_observables(tape.measurements), params, qubits


def _in_pennylanes_order(tape: Any) -> list[Any]:
    """As a device without wires has them: by first use, unless they are 0, 1, ... with no gap."""
    acted_on = {wire for op in tape.operations for wire in op.wires}
    are_counted = all(set(wires) == set(range(len(wires))) for wires in (acted_on, tape.wires))
    return sorted(tape.wires) if are_counted else list(tape.wires)


def _read_wires(measurements: list[Any]) -> list[Any] | None:
    """Those of its probabilities, samples or counts, one after another; None for all."""
    reads = [one for one in measurements if isinstance(one, _BITS)]
    for one in reads:
        if one.mv is not None or (one.obs is not None and isinstance(one, _BITS[0])):
            raise InputError(
                f"It returns {one}, and qhw's results are the bits of wires at the end. Turn the "
                "basis with gates, or copy the bit to a wire, and return qml.probs(wires=...)."
            )
    listed = [one.wires for one in reads if one.obs is None]
    if not listed or not all(listed):
        return None
    return list(dict.fromkeys(wire for wires in listed for wire in wires))


def _own_observables(measurements: list[Any]) -> Any:
    expected = [one.obs for one in measurements if isinstance(one, qml.measurements.ExpectationMP)]
    if not expected or len(expected) < len(measurements) or any(one is None for one in expected):
        return None
    return expected if len(expected) > 1 else expected[0]


class _Walk:
    """Through operations and their decompositions, keeping the measurements met on the way."""

    def __init__(self) -> None:
        self._operations: list[cirq.Operation] = []
        self._bits: dict[Any, int] = {}

    def through(
        self, ops: Iterable[Any], cases: Cases = ALWAYS, controls: Controls = ()
    ) -> list[cirq.Operation]:
        for op in ops:
            if isinstance(op, qml.ops.Conditional):
                self.through([op.base], both(cases, self._cases(op.meas_val)), controls)
            elif isinstance(op, qml.ops.MidMeasure):
                self._operations += self._measured(op, qubit_of(op.wires[0]), cases)
            elif isinstance(op, qml.Barrier):
                is_real = op.wires and not op.only_visual
                self._operations += [barrier(*map(qubit_of, op.wires))] if is_real else []
            elif isinstance(op, qml.ops.Controlled) and type(op) not in _STANDARD:
                more = zip(op.control_wires, map(int, op.control_values), strict=True)
                self.through([op.base], cases, (*controls, *more))
            elif (found := _expansion(op)) is None:
                self.through(op.decomposition(), cases, controls)
            else:
                self._add(found, op.wires, cases, controls)
        return self._operations

    def _add(self, found: Expansion, wires: Any, cases: Cases, controls: Controls) -> None:
        if controls:
            found = controlled(found, [value for _, value in controls])
        qubits = list(map(qubit_of, [*(wire for wire, _ in controls), *wires]))
        for gate, places in found.parts:
            plain = cirq.GateOperation(gate, [qubits[at] for at in places])
            self._operations += [
                plain.with_classical_controls(*cirq_conditions(case, _source)) if case else plain
                for case in cases
            ]
        require_size(len(self._operations))

    def _measured(self, op: Any, qubit: cirq.Qid, cases: Cases) -> Iterator[cirq.Operation]:
        if op.postselect is not None or cases is not ALWAYS:
            raise InputError(
                f"It measures the wire {op.wires[0]!r} with postselect= or under a condition, and "
                "qhw keeps every shot and conditions only gates."
            )
        bit = self._bits.setdefault(op, len(self._bits))
        yield cirq.measure(qubit, key=_source(bit)[0]).with_tags(NO_RESULT)
        if op.reset:
            yield cirq.reset(qubit)

    def _cases(self, value: Any) -> Cases:
        if len(value.measurements) > limits.CONDITION_BITS:
            raise LimitError(
                f"A condition reads more than {limits.CONDITION_BITS} bits, the limit."
            )
        bits = [self._bits[one] for one in value.measurements]
        met = (branch for branch, holds in value.items() if holds)
        return [tuple(zip(bits, map(bool, branch), strict=True)) for branch in met]


def _source(bit: int) -> tuple[str, Reading]:
    return f"mid{bit}", Reading((bit,), (False,))


def _expansion(op: Any) -> Expansion | None:
    """None if it goes by its decomposition."""
    if name := _STANDARD.get(type(op)):
        return library_gate(name, map(_angle, op.data))
    if isinstance(op, _NO_EFFECT):
        return Expansion([])
    if isinstance(op, qml.GlobalPhase):
        return Expansion([], -_angle(op.data[0]) / math.pi)
    if isinstance(op, qml.PauliRot | qml.MultiRZ):
        word = op.hyperparameters.get("pauli_word", "Z" * len(op.wires))
        return _rotation(word, _angle(op.data[0]) / (2 * math.pi))
    is_fixed, width = not any(map(traced_in, op.data)), len(op.wires)
    if isinstance(op, qml.operation.Channel) and is_fixed:
        channel = cirq.KrausChannel(list(map(_numbers, op.kraus_matrices())))
        return Expansion([(channel, tuple(range(width)))])
    is_whole = width <= 2 or isinstance(op, qml.QubitUnitary) or not op.has_decomposition
    if is_fixed and is_whole and op.has_matrix and width:
        return of_matrix(op.name, width, lambda: _numbers(op.matrix()))
    if not op.has_decomposition:
        fix = "a matrix or a decomposition" if is_fixed else "numbers for its parameters"
        raise InputError(f"qhw cannot turn {op.name} into gates. Give it {fix}.")
    return None


def _rotation(word: str, turns: Any) -> Expansion:
    """exp(−i π turns P), without the identities in P, which Cirq's gate takes for Zs."""
    places = tuple(at for at, letter in enumerate(word) if letter != "I")
    if not places:
        return Expansion([], -turns)
    paulis = cirq.DensePauliString(word.replace("I", ""))
    gate = cirq.PauliStringPhasorGate(paulis, exponent_neg=turns, exponent_pos=-turns)
    return Expansion([(gate, places)])


def _numbers(matrix: Any) -> np.ndarray:
    return np.asarray(qml.math.unwrap([matrix])[0], dtype=complex)


def _angle(value: Any) -> Any:
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    return angle((traced_in(value) or qml.math.unwrap([value]))[0])
