"""Whether a device can run a dynamic circuit as it stands."""

from collections.abc import Iterable

import cirq

from qhw.circuit.dynamic import from_cirq
from qhw.circuit.lowering import barrier, circuit_qubits
from qhw.circuit.native import DeviceOp, Wiring, symbols_in
from qhw.circuit.ops import Conditioned, Record, Reset, moved
from qhw.circuit.recognition import Recognised, as_native, without_unused
from qhw.core.errors import DoesNotFitError, DynamicError


def require_features(ops: Iterable[object], device: Wiring) -> None:
    kinds = set(map(type, ops))
    can_measure = device.reset_ns is not None or device.feedback_ns is not None
    needs = [
        (Record, can_measure, "measures in the middle of the circuit", "reset_ns or feedback_ns"),
        (Reset, device.reset_ns is not None, "resets a qubit", "reset_ns"),
        (Conditioned, device.feedback_ns is not None, "conditions a gate", "feedback_ns"),
    ]
    if reasons := [
        f"it {does}, which the device cannot (it has no {figure})"
        for kind, has, does, figure in needs
        if kind in kinds and not has
    ]:
        raise DoesNotFitError.because(device.name, reasons, "Use a device that can.")


def any_as_native(circuit: cirq.AbstractCircuit, device: Wiring) -> Recognised:
    """`as_native`, also for a dynamic circuit."""
    try:
        return as_native(circuit, device)
    except DynamicError:
        pass
    circuit = without_unused(circuit)
    qubits, reasons = circuit_qubits(circuit), list[str]()
    ids = as_native(cirq.Circuit(barrier(*qubits)), device).ids
    position = {id_: at for at, id_ in enumerate(ids)}

    def recognised(operation: cirq.Operation, _: list[int]) -> list[DeviceOp]:
        try:
            return moved(as_native(cirq.Circuit(operation), device).ops, position)
        except DoesNotFitError as error:
            reasons.extend(error.reasons)
            return []

    ops, measurements = from_cirq(circuit, qubits, recognised)
    if reasons:
        raise DoesNotFitError.because(device.name, reasons, "Compile it without as_is.")
    require_features(ops, device)
    native = tuple(moved(ops, ids))
    return Recognised(circuit.freeze(), native, qubits, ids, measurements, symbols_in(native))
