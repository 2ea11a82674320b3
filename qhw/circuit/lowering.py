"""From a Cirq circuit to a flat list of operations, its measurements and its symbols."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, cast

import cirq
import numpy as np

from qhw.circuit.angles import symbols_of
from qhw.circuit.bit_order import in_order
from qhw.circuit.cirq_gates import (
    fourier_within,
    lower_common,
    lower_gate,
    once_a_gate,
    with_whole_controls,
)
from qhw.circuit.ops import (
    Channel,
    DynamicOp,
    LoweredOp,
    Measurement,
    Rotation,
    Wait,
    moved,
    require_size,
)
from qhw.circuit.symbol_order import UNUSED as UNUSED
from qhw.circuit.symbol_order import as_declared
from qhw.circuit.ticks import is_in_ticks
from qhw.core.errors import DynamicError, InputError, LimitError, QhwError

_COMPOSITES = cirq.ParallelGate, cirq.ops.raw_types._InverseCompositeGate


@dataclass(frozen=True, eq=False)
class Lowered:
    """A circuit whose qubits are their positions in `qubits`, which is sorted."""

    qubits: tuple[cirq.Qid, ...]
    ops: list[LoweredOp | DynamicOp]
    measurements: tuple[Measurement, ...]
    symbols: tuple[str, ...]


def barrier(*qubits: cirq.Qid) -> cirq.Operation:
    """Synchronises the qubits and stops the compiler from merging or moving gates across it."""
    return cirq.wait(*qubits, nanos=0)


Construction = Callable[[cirq.Gate | None, list[int]], Sequence[LoweredOp] | None]
"""From a gate and its qubits' positions to operations on the whole circuit's, or None."""


def lower(
    circuit: cirq.AbstractCircuit, *, channels: bool = False, wide: Construction | None = None
) -> Lowered:
    """Lowers a circuit whose measurements are terminal. `dynamic.lower_any` takes the others too.

    Args:
        channels: Whether noise channels and resets are allowed.
        wide: Gets the first try at each gate on more than three qubits.
    """
    qubits = circuit_qubits(circuit)
    index = {qubit: i for i, qubit in enumerate(qubits)}
    operations, measurements = split_measurements(circuit, index)
    ops: list[LoweredOp | DynamicOp] = []
    lowered = once_a_gate(lambda operation, _: lower_operation(operation, channels=channels))
    for operation in operations:
        on = [index[qubit] for qubit in operation.qubits]
        built = wide(operation.gate, on) if wide and len(on) > 3 else None
        ops += moved(lowered(operation), on) if built is None else built
        require_size(len(ops))
    angles = (op.angle for op in ops if isinstance(op, Rotation))
    return Lowered(qubits, ops, measurements, as_declared(circuit, symbols_of(angles)))


def circuit_qubits(circuit: cirq.AbstractCircuit) -> tuple[cirq.Qid, ...]:
    if not isinstance(circuit, cirq.AbstractCircuit):
        raise InputError(f"Expected a cirq.Circuit, not a {type(circuit).__name__}.")
    qubits = tuple(sorted(circuit.all_qubits()))
    if not qubits:
        raise InputError("The circuit is empty: it acts on no qubit.")
    for qubit in qubits:
        if qubit.dimension != 2:
            raise InputError(f"{qubit} has {qubit.dimension} levels; qhw handles only qubits.")
    return qubits


def split_measurements(
    circuit: cirq.AbstractCircuit, index: dict[cirq.Qid, int]
) -> tuple[list[cirq.Operation], tuple[Measurement, ...]]:
    """The circuit's gate operations, with subcircuits unrolled, and its terminal measurements.

    The measurements are in the order of the result's bits.
    """
    require_size(_unrolled_size(circuit))
    operations, readings = [], []
    measured: set[cirq.Qid] = set()
    for operation in unrolled(circuit.all_operations()):
        gate = operation.gate
        late = measured.intersection(operation.qubits) if measured else measured
        if late and isinstance(gate, cirq.WaitGate | cirq.IdentityGate):
            operations += idling_on(operation, [q for q in operation.qubits if q not in late])
            continue
        if late and _is_noise_after_measurement(operation, late):
            continue
        if late:
            raise DynamicError(
                f"{operation} acts on {min(late)} after it was measured, and no mid-circuit "
                "measurement is possible here. Measure each qubit once, at the end."
            )
        if isinstance(gate, cirq.MeasurementGate):
            measured.update(operation.qubits)
            readings.append(operation)
        elif operation.qubits:
            operations.append(operation)
    return operations, tuple(measurement_of(operation, index) for operation in in_order(readings))


def idling_on(operation: cirq.Operation, qubits: list[cirq.Qid]) -> list[cirq.Operation]:
    """A wait, a barrier or an identity on only some of its qubits."""
    if not qubits:
        return []
    if isinstance(operation.gate, cirq.WaitGate):
        return [cirq.wait(*qubits, duration=operation.gate.duration)]
    return [cirq.identity_each(*qubits)]


def measurement_of(operation: cirq.Operation, index: dict[cirq.Qid, int]) -> Measurement:
    gate = operation.gate
    assert isinstance(gate, cirq.MeasurementGate)
    if gate.confusion_map:
        raise InputError(
            f"{operation} has a confusion map, which qhw does not support. Put "
            "cirq.bit_flip before it, or compile to a device for its readout error."
        )
    qubits = tuple(index[qubit] for qubit in operation.qubits)
    return Measurement(qubits, gate.key, tuple(map(bool, gate.full_invert_mask())))


def lower_operation(operation: cirq.Operation, *, channels: bool) -> list[LoweredOp]:
    """One operation's gate, on the qubits 0, 1, ..."""
    try:
        return _lower_operation(operation, channels)
    except QhwError:
        raise
    except (ArithmeticError, ValueError, TypeError, LookupError, AttributeError) as error:
        raise InputError(
            f"Cirq cannot work out the {type(operation.gate).__name__} on "
            f"{', '.join(map(str, operation.qubits))} ({error}). Check that its numbers are finite "
            "and real."
        ) from error


def _lower_operation(operation: cirq.Operation, channels: bool) -> list[LoweredOp]:
    gate = operation.gate
    assert gate is not None
    if common := lower_common(gate):  # ahead of the checks below, which are slow and cannot apply
        return [op for op in common if op.qubits]
    gate = with_whole_controls(gate)
    qubits = tuple(range(len(operation.qubits)))
    if isinstance(gate, cirq.WaitGate):
        if is_in_ticks(gate):
            raise InputError(
                "The circuit has a delay in dt, which only a device defines. Compile it for one, or "
                "give the delay in ns."
            )
        if cirq.is_parameterized(gate):
            raise InputError(f"{operation} has a symbolic duration. Give it a number.")
        nanos = float(gate.duration.total_nanos())
        if not math.isfinite(nanos):
            raise InputError("A wait has a duration that is not finite.")
        return [Wait(qubits, nanos)]
    if parts := _parts_around_waits(gate):
        return [
            op
            for part in parts
            for op in moved(_lower_operation(part, channels), [cast(Any, q).x for q in part.qubits])
        ]
    if _is_channel(gate):
        if not channels and isinstance(gate, cirq.ResetChannel):
            raise DynamicError(f"{operation}: no reset is possible here. Use a fresh qubit.")
        if not channels and isinstance(gate, cirq.StatePreparationChannel):
            raise InputError(
                f"{operation} is a channel, which no chip runs. Prepare the state with gates, such "
                "as a cirq.MatrixGate whose first column it is."
            )
        if not channels:
            raise InputError(
                f"{operation} is not unitary, and only gates, measurements and resets can be "
                "compiled or trained. Remove it: the device adds its own noise."
            )
        if len(qubits) > 3:
            raise LimitError(f"{operation} is a channel on more than the limit of 3 qubits.")
        return [Channel(qubits, _kraus(gate))]
    return [op for op in lower_gate(gate) if op.qubits]


def _parts_around_waits(gate: cirq.Gate) -> list[cirq.Operation]:
    """Its parts on a line of qubits if any holds a wait or a barrier, which its matrix would lose."""
    is_own = type(gate).__module__.partition(".")[0] not in ("cirq", "cirq_google", "qhw")
    if not (is_own or isinstance(gate, _COMPOSITES)) or fourier_within(gate):
        return []
    line = cirq.LineQubit.range(gate.num_qubits())
    decomposed = cirq.decompose_once_with_qubits(gate, line, None) or ()
    parts = list(unrolled(part for part in decomposed if part.qubits))
    require_size(len(parts))
    holds = once_a_gate(lambda _, g: isinstance(g, cirq.WaitGate) or _parts_around_waits(g))
    within = all(set(part.qubits) <= set(line) for part in parts)
    return parts if within and any(map(holds, parts)) else []


def _kraus(gate: cirq.Gate) -> tuple[np.ndarray, ...]:
    """Cirq is slow to build those of depolarising, which circuits hold many times over."""
    if type(gate) is cirq.DepolarizingChannel:
        operators = _depolarising(gate.p, gate.n_qubits)
    else:
        operators = cirq.kraus(gate)
    copies = np.array(operators, dtype=complex)  # since their owner may change them
    if not np.isfinite(copies).all():
        raise InputError(f"A {type(gate).__name__} has a number that is not finite.")
    return tuple(copies)


@lru_cache(maxsize=256)
def _depolarising(p: float, qubits: int) -> tuple[np.ndarray, ...]:
    return cirq.kraus(cirq.depolarize(p, qubits))


def _is_channel(gate: cirq.Gate | None) -> bool:
    if isinstance(gate, cirq.EigenGate) or fourier_within(gate) or cirq.is_parameterized(gate):
        return False
    return not (cirq.has_unitary(gate) or cirq.is_measurement(gate)) and cirq.has_kraus(gate)


def _is_noise_after_measurement(operation: cirq.Operation, late: set[cirq.Qid]) -> bool:
    """As `Circuit.with_noise` puts after the last moment."""
    gate = operation.gate
    is_noise = _is_channel(gate) and not isinstance(gate, cirq.ResetChannel)
    return is_noise and len(late) == len(operation.qubits)


def unrolled(operations: Iterable[cirq.Operation]) -> Iterator[cirq.Operation]:
    """Gate operations without their tags. A measurement keeps them, since one may give its place."""
    for tagged in operations:
        operation = tagged.untagged
        if isinstance(operation, cirq.GateOperation):
            is_reading = tagged is not operation and type(operation.gate) is cirq.MeasurementGate
            yield tagged if is_reading else operation
        elif cirq.control_keys(operation) or getattr(operation, "repeat_until", None):
            raise DynamicError(
                f"{operation} is classically controlled, which is not possible here. "
                "Control it on the qubit itself, and measure at the end."
            )
        elif isinstance(operation, cirq.CircuitOperation):
            yield from unrolled(operation.mapped_circuit().all_operations())
        elif (gate := operation.gate) is not None:
            yield cirq.GateOperation(gate, operation.qubits)
        elif (parts := cirq.decompose_once(operation, None)) is not None:
            yield from unrolled(parts)
        else:
            raise InputError(f"{operation!r} has neither a gate nor a decomposition.")


def _unrolled_size(circuit: cirq.AbstractCircuit, sizes: dict[int, int] | None = None) -> int:
    sizes = {} if sizes is None else sizes
    if id(circuit) not in sizes:
        total = 0
        for tagged in circuit.all_operations():
            operation = tagged.untagged
            if not isinstance(operation, cirq.CircuitOperation):
                total += 1
            elif cirq.is_parameterized(operation.repetitions):
                raise InputError("A subcircuit is repeated a symbolic number of times. Resolve it.")
            else:
                total += abs(int(operation.repetitions)) * _unrolled_size(operation.circuit, sizes)
        sizes[id(circuit)] = max(total, 1)
    return sizes[id(circuit)]
