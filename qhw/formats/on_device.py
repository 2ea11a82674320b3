"""What a circuit's file leaves open until a device is named: its dt, and its qubits' names."""

from functools import cache

import cirq

from qhw.circuit.native import physical_qubits
from qhw.circuit.ticks import DT, is_in_ticks
from qhw.core.errors import DoesNotFitError
from qhw.device import Device

BY_ID = "qhw:qubits-by-id"
"""Tags the first operation of a file that picks its qubits from a chip, as OpenQASM's $5 does."""


def for_device(circuit: cirq.AbstractCircuit, device: Device, as_is: bool) -> cirq.AbstractCircuit:
    """With waits in ns and, if it is taken as is, with the device's own names for its qubits."""
    if any(is_in_ticks(operation.gate) for operation in circuit.all_operations()):
        circuit = _in_nanoseconds(circuit, device)
    is_grid = as_is and device.qubit_type == "grid"
    if is_grid and any(BY_ID in operation.tags for operation in circuit.all_operations()):
        names: dict[cirq.Qid, cirq.Qid] = {
            cirq.LineQubit(id_): qubit for id_, qubit in physical_qubits(device).items()
        }
        circuit = circuit.unfreeze().transform_qubits(lambda qubit: names.get(qubit, qubit))
    return circuit


def _in_nanoseconds(circuit: cirq.AbstractCircuit, device: Device) -> cirq.Circuit:
    if device.clock is None:
        reason = "it has a delay in dt, and the device's dt is unknown"
        fix = 'Give the delay in ns, or add "clock": {"dt_ns": ...} to the device file.'
        raise DoesNotFitError.because(device.name, [reason], fix)
    values = {DT: device.clock.dt_ns}

    @cache
    def resolved(operation: cirq.Operation) -> cirq.Operation:
        return cirq.resolve_parameters(operation, values)

    return cirq.Circuit(
        cirq.Moment(resolved(op) if is_in_ticks(op.gate) else op for op in moment)
        for moment in circuit
    )
