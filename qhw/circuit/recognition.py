"""Recognising a Cirq circuit that is already native, gate for gate."""

from typing import NamedTuple

import cirq
import numpy as np

from qhw.circuit.angles import Angle
from qhw.circuit.cirq_gates import once_a_gate
from qhw.circuit.lowering import UNUSED, circuit_qubits, lower_operation, split_measurements
from qhw.circuit.matrices import H, equal_up_to_phase, rotation
from qhw.circuit.native import (
    NATIVE_GATES,
    DeviceOp,
    NativeOp,
    Wiring,
    offence,
    physical_qubits,
    symbols_in,
)
from qhw.circuit.one_qubit import OneQubitRun
from qhw.circuit.ops import Gate, LoweredOp, Measurement, PlainGate, Rotation, Wait, moved
from qhw.circuit.pulses import pulses
from qhw.core.errors import DoesNotFitError


class Recognised(NamedTuple):
    """
    Attributes:
        circuit: Without the qubits that its file only declares.
        ids: The device's id for each of `qubits`, which are sorted.
    """

    circuit: cirq.FrozenCircuit
    ops: tuple[DeviceOp, ...]
    qubits: tuple[cirq.Qid, ...]
    ids: tuple[int, ...]
    measurements: tuple[Measurement, ...]
    symbols: tuple[str, ...]


def as_native(circuit: cirq.AbstractCircuit, device: Wiring) -> Recognised:
    """Raises a `DoesNotFitError` whose reasons name each operation that the device cannot run."""
    circuit_qubits(circuit)
    circuit = without_unused(circuit)
    qubits = circuit_qubits(circuit)
    ids = {qubit: id_ for id_, qubit in physical_qubits(device).items()}
    operations, measurements = split_measurements(circuit, {q: i for i, q in enumerate(qubits)})
    reasons = [
        f"{qubit} is not a live qubit of the device, whose qubits are named like {next(iter(ids))!r}"
        for qubit in qubits
        if qubit not in ids or not device.is_live(ids[qubit])
    ]
    ops: list[DeviceOp] = []
    recognised = once_a_gate(lambda operation, _: _recognise(operation, device))
    for operation in operations:
        native = recognised(operation)
        if native is None:
            gates = ", ".join(("rz", *device.one_qubit_gates, *device.two_qubit_gates))
            reasons.append(f"{operation}: not one of the native gates {gates}")
        elif all(qubit in ids for qubit in operation.qubits):
            placed = moved(native, [ids[qubit] for qubit in operation.qubits])
            reasons += [f"{operation}: {why}" for op in placed if (why := offence(op, device))]
            ops += placed
    if reasons:
        raise DoesNotFitError.because(device.name, reasons, "Compile it without as_is.")
    layout = tuple(ids[qubit] for qubit in qubits)
    return Recognised(circuit.freeze(), tuple(ops), qubits, layout, measurements, symbols_in(ops))


def without_unused(circuit: cirq.AbstractCircuit) -> cirq.AbstractCircuit:
    """A transpiled file declares the whole chip, and runs only on the qubits that it uses."""
    if not any(UNUSED in op.tags for op in circuit.all_operations()):
        return circuit
    used = cirq.Circuit(cirq.Moment(op for op in m if UNUSED not in op.tags) for m in circuit)
    return used if used.all_qubits() else circuit


def _recognise(operation: cirq.Operation, device: Wiring) -> list[DeviceOp] | None:
    """The operation as at most one native gate on the qubits 0 and 1, if it is one."""
    if isinstance(operation.gate, cirq.IdentityGate):
        return [NativeOp((qubit,), "id") for qubit in range(len(operation.qubits))]
    if len(operation.qubits) > 2 and not isinstance(operation.gate, cirq.WaitGate):
        return None
    parts = lower_operation(operation, channels=False)
    if (waits := [part for part in parts if isinstance(part, Wait)]) or not parts:
        return list(waits) if len(waits) == len(parts) else None
    if len(operation.qubits) == 1:
        run = OneQubitRun()
        for part in parts:
            assert isinstance(part, PlainGate)
            run.add(part)
        found = pulses(run, 0, device.one_qubit_gates)
        if not found and not isinstance(operation.gate, cirq.ZPowGate):
            return [NativeOp((0,), "id")]  # a pulse through no angle takes its time all the same
        if len(found) > 1 and device.has_fractional_gates:
            return _as_rx(parts)
        return list(found) if len(found) <= 1 else None
    match parts:
        case [Rotation(qubits, "ZZ", angle)]:
            return [NativeOp(qubits, "zz", (angle,))]
        case [Gate((0, 1) as qubits, matrix)]:
            for name, gate in NATIVE_GATES.items():
                if gate.matrix is not None and equal_up_to_phase(matrix, gate.matrix):
                    return [NativeOp(qubits, name)]
            theta = float(np.angle(matrix[1, 1] * matrix[0, 0].conjugate()))
            if equal_up_to_phase(matrix, rotation("ZZ", theta)):
                return [NativeOp(qubits, "zz", (Angle(theta),))]
    return None


def _as_rx(parts: list[LoweredOp]) -> list[DeviceOp] | None:
    match parts:
        case [Rotation(qubits, "X", angle)]:
            return [NativeOp(qubits, "rx", (angle,))]
        case [Gate(qubits, matrix)]:
            first, second = np.diag(H @ matrix @ H)
            theta = float(np.angle(second * first.conjugate()))
            if equal_up_to_phase(matrix, rotation("X", theta)):
                return [NativeOp(qubits, "rx", (Angle(theta),))]
    return None
