"""The native circuit that measured counts come from."""

from collections import Counter

import cirq

from qhw.circuit.native import physical_qubits
from qhw.compiler import Compiled, check, compile
from qhw.core.errors import DoesNotFitError
from qhw.device import Device

_FIX = (
    "It looks written for a chip, and compiled anew it would be another circuit with other noise. "
    "Give the native circuit that ran; if that came from qhw compile, give what it wrote."
)
_TRANSPILERS_PULSES = {"sx", "rx90", "rx270", "gpi2"}


def as_run(circuit: cirq.AbstractCircuit, device: Device, physical: bool = False) -> Compiled:
    """A native circuit where it stands, or a logical one compiled. One in between is refused.

    Args:
        physical: Its file names physical qubits by their ids, as in $7.
    """
    found = check(circuit, device, as_is=True)
    if found.compiled is not None:
        return found.compiled
    if (
        physical
        or _is_placed(circuit, device)
        or (_may_be_the_chips(circuit, device) and _is_mostly_native(circuit, device))
    ):
        raise DoesNotFitError.because(device.name, found.reasons, _FIX)
    return compile(circuit, device)


def _is_placed(circuit: cirq.AbstractCircuit, device: Device) -> bool:
    """Whether its qubits were picked from a chip, rather than counted from 0."""
    qubits = circuit.all_qubits()
    numbers = [qubit.x for qubit in qubits if isinstance(qubit, cirq.LineQubit)]
    if numbers:
        return max(numbers) > 2 * len(numbers)
    return qubits <= set(physical_qubits(device).values())


def _may_be_the_chips(circuit: cirq.AbstractCircuit, device: Device) -> bool:
    """Whether its qubits could be meant as physical ones."""
    qubits = circuit.all_qubits()
    if all(isinstance(qubit, cirq.LineQubit) for qubit in qubits):
        # OpenQASM 2 writes a grid's qubits by their ids.
        return device.qubit_type == "line" or qubits != set(cirq.LineQubit.range(len(qubits)))
    return not qubits.isdisjoint(physical_qubits(device).values())


def _is_mostly_native(circuit: cirq.AbstractCircuit, device: Device) -> bool:
    """Whether most of its gates are of the device's kinds, wherever they stand."""
    physical = physical_qubits(device)
    pairs = (
        c.qubits for c in device.couplers if c.qubits != "all" and device.coupler(c.gate, c.qubits)
    )
    coupled = [physical[qubit] for qubit in next(pairs, device.live_qubits[:2])]

    def native_name(operation: cirq.Operation) -> str | None:
        if len(operation.qubits) > len(coupled):
            return None
        moved = operation.with_qubits(*coupled[: len(operation.qubits)])
        found = check(cirq.Circuit(moved), device, as_is=True)
        return next(iter(found.gate_counts), "rz") if found else None

    operations = [
        operation
        for operation in circuit.all_operations()
        if operation.qubits
        and not isinstance(operation.gate, cirq.MeasurementGate | cirq.WaitGate | cirq.IdentityGate)
    ]
    one_of_each = {id(operation.gate): operation for operation in operations}
    names = {gate: native_name(operation) for gate, operation in one_of_each.items()}
    # For one-qubit gates and for wider ones, how many more are native than not.
    lead: Counter[bool] = Counter()
    for operation in operations:
        lead[len(operation.qubits) > 1] += 1 if names[id(operation.gate)] else -1
    if _TRANSPILERS_PULSES.intersection(names.values()):
        return lead.total() >= 0
    return all(more > 0 for more in lead.values())
