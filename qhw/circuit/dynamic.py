"""Between Cirq and qhw's operations, for circuits that measure, reset or branch on their way."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import cirq
import numpy as np

from qhw.circuit.angles import symbols_of
from qhw.circuit.bit_order import in_order, keeping_order
from qhw.circuit.cirq_gates import once_a_gate
from qhw.circuit.conditions import ALWAYS, Cases, Reading, both, cases_of, cirq_conditions
from qhw.circuit.lowering import (
    Construction,
    Lowered,
    circuit_qubits,
    lower,
    lower_operation,
    measurement_of,
    unrolled,
)
from qhw.circuit.ops import (
    Channel,
    Conditioned,
    DynamicOp,
    Measurement,
    Record,
    Reset,
    Rotation,
    Wait,
    moved,
    require_size,
)
from qhw.circuit.symbol_order import as_declared
from qhw.core.errors import DynamicError, InputError

NO_RESULT = "qhw:no-result"
"""Tags a measurement whose bits are no part of the result, such as those that a file overwrites."""

Translation = Callable[[cirq.Operation, list[int]], Iterable[Any]]
"""From a gate, and the positions of its qubits, to operations on those."""


class Dynamic(NamedTuple):
    ops: list[Any]
    measurements: tuple[Measurement, ...]


def lower_any(
    circuit: cirq.AbstractCircuit, *, channels: bool = False, wide: Construction | None = None
) -> Lowered:
    """`lower`, also for a dynamic circuit."""
    try:
        plain = lower(circuit, channels=channels, wide=wide)
        return replace(plain, ops=_without_leading_resets(plain.ops)) if channels else plain
    except DynamicError:
        pass
    lowered = once_a_gate(lambda operation, _: lower_operation(operation, channels=channels))

    def translated(operation: cirq.Operation, on: list[int]) -> Iterable[Any]:
        built = wide(operation.gate, on) if wide and len(on) > 3 else None
        return moved(lowered(operation), on) if built is None else built

    qubits = circuit_qubits(circuit)
    ops, measurements = from_cirq(circuit, qubits, translated)
    angles = (op.angle for op in map(unconditioned, ops) if isinstance(op, Rotation))
    symbols = as_declared(circuit, symbols_of(angles))
    return Lowered(qubits, _without_leading_resets(ops), measurements, symbols)


def from_cirq(
    circuit: cirq.AbstractCircuit, qubits: Sequence[cirq.Qid], translated: Translation
) -> Dynamic:
    """A measurement becomes a `Record` only if something follows it, or reads its bits."""
    index = {qubit: at for at, qubit in enumerate(qubits)}
    ops: list[Any] = []
    readings: dict[str, list[Reading]] = defaultdict(list)
    results: list[tuple[cirq.Operation, Measurement]] = []
    recorded = 0
    for operation, cases in _walked(circuit.all_operations(), ALWAYS, readings):
        gate, on = operation.gate, [index[qubit] for qubit in operation.qubits]
        if cases != ALWAYS and isinstance(gate, cirq.MeasurementGate | cirq.ResetChannel):
            raise InputError(
                f"{operation} is under a condition, and qhw conditions only gates. Take it out of "
                "the condition."
            )
        if isinstance(gate, cirq.MeasurementGate):
            read = measurement_of(operation, index)
            read = read._replace(bits=tuple(range(recorded, recorded := recorded + len(on))))
            readings[read.key].append(Reading(read.bits, read.inverted))
            ops.append(Record(read.qubits, read.bits))
            results += [] if NO_RESULT in operation.tags else [(operation, read)]
        elif isinstance(gate, cirq.ResetChannel):
            ops.append(Reset(tuple(on)))
        elif on:
            parts = list(translated(operation, on))
            require_size(len(ops) + len(parts) * len(cases))
            ops += [Conditioned.of(case, part) for case in cases for part in parts]
        require_size(len(ops))
    by_operation = defaultdict(list)
    for operation, read in reversed(results):
        by_operation[operation].append(read)
    ordered = in_order(operation for operation, _ in results)
    return _with_final_readings(ops, [by_operation[operation].pop() for operation in ordered])


def to_cirq(
    dynamic: Dynamic,
    qubits: Sequence[cirq.Qid] | Mapping[int, cirq.Qid],
    ends: Sequence[cirq.Qid],
    gate_of: Callable[[Any], cirq.Gate],
) -> cirq.Circuit:
    """`ends` has the qubit on which each logical one is read at the end."""
    keys = _UniqueKeys()
    results = [read._replace(key=keys.free(read.key)) for read in dynamic.measurements]
    records = {op.bits: op for op in dynamic.ops if isinstance(op, Record)}
    placed = [
        read._replace(qubits=records[read.bits].qubits).on(qubits) if read.bits else read.on(ends)
        for read in results
    ]
    in_result = dict(zip(results, keeping_order(placed), strict=True))
    by_bits = {read.bits: read for read in results}
    sources: dict[int, tuple[str, Reading]] = {}
    operations = []
    for op in dynamic.ops:
        on = [qubits[qubit] for qubit in op.qubits]
        if isinstance(op, Record):
            read = by_bits.get(op.bits) or Measurement(
                op.qubits, keys.free("mid"), (False,) * len(on), op.bits
            )
            sources |= dict.fromkeys(op.bits, (read.key, Reading(op.bits, read.inverted)))
            is_result = op.bits in by_bits
            operations.append(
                in_result[read] if is_result else read.on(qubits).with_tags(NO_RESULT)
            )
        elif isinstance(op, Conditioned):
            conditions = cirq_conditions(op.condition, sources.__getitem__)
            operations.append(gate_of(op.gate).on(*on).with_classical_controls(*conditions))
        else:
            operations.append(cirq.reset(*on) if isinstance(op, Reset) else gate_of(op).on(*on))
    last = [operation for read, operation in in_result.items() if not read.bits]
    return cirq.Circuit(operations) + cirq.Circuit([cirq.Moment(last)] if last else [])


def is_dynamic(ops: Iterable[object]) -> bool:
    return any(issubclass(kind, DynamicOp) for kind in set(map(type, ops)))


def unconditioned(op: Any) -> Any:
    return op.gate if isinstance(op, Conditioned) else op


def with_gates_changed(ops: Iterable[Any], change: Callable[[Any], Any]) -> list[Any]:
    """Each operation through `change`, which sees a conditioned gate without its condition."""
    return [
        Conditioned.of(op.condition, change(op.gate)) if isinstance(op, Conditioned) else change(op)
        for op in ops
    ]


def bits_tested(ops: Iterable[object]) -> set[int]:
    return {bit for op in ops if isinstance(op, Conditioned) for bit, _ in op.condition}


def result_bits(measurements: Iterable[Measurement]) -> list[int | None]:
    """For each bit of the result, its number if it is recorded on the way; None if at the end."""
    return [bit for read in measurements for bit in read.bits or [None] * len(read.qubits)]


def flaw_in_bits(dynamic: Dynamic) -> str | None:
    """Why operations from a file or a user's pass make no sense together; None if they do."""
    recorded, records = set[int](), set[tuple[int, ...]]()
    for op in dynamic.ops:
        if isinstance(op, Record):
            new = {bit for bit in op.bits if type(bit) is int and bit >= 0} - recorded
            if not len(new) == len(op.bits) == len(op.qubits):
                return "a measurement needs one new bit for each of its qubits"
            recorded |= new
            records.add(op.bits)
        elif isinstance(op, Conditioned):
            if not 0 < len(recorded & dict(op.condition).keys()) == len(op.condition):
                return "a condition needs distinct bits that were measured before it"
        elif isinstance(op, Reset) and len(op.qubits) != 1:
            return "a reset takes one qubit"
    recorded_results = [read for read in dynamic.measurements if read.bits]
    if len({read.bits for read in recorded_results} & records) < len(recorded_results) or any(
        len(read.bits) != len(read.qubits) for read in recorded_results
    ):
        return "a bit of the result is never measured"
    return None


class _UniqueKeys:
    """Cirq's results take one measurement for each key."""

    def __init__(self) -> None:
        self._taken, self._uses = set[str](), Counter[str]()

    def free(self, key: str) -> str:
        name = key
        while name in self._taken:
            self._uses[key] += 1
            name = f"{key}#{self._uses[key] + 1}"
        self._taken.add(name)
        return name


def _walked(
    operations: Iterable[cirq.Operation], cases: Cases, readings: Mapping[str, list[Reading]]
) -> Iterator[tuple[cirq.Operation, Cases]]:
    """Gate operations, each with the cases in which it runs. `readings` grows along the way."""
    for tagged in operations:
        operation = tagged.untagged
        if isinstance(operation, cirq.ClassicallyControlledOperation):
            within = cases
            for condition in sorted(operation.classical_controls, key=repr):
                within = both(within, cases_of(condition, readings))
            yield from _walked([operation.without_classical_controls()], within, readings)
        elif not isinstance(operation, cirq.CircuitOperation):
            yield from ((part, cases) for part in unrolled([tagged]))
        elif operation.repeat_until:
            raise InputError(
                "A subcircuit has repeat_until, and qhw takes no loop without a bound. Repeat it a "
                "fixed number of times."
            )
        elif cirq.is_parameterized(operation.repetitions):
            raise InputError("A subcircuit is repeated a symbolic number of times. Resolve it.")
        else:
            require_size(abs(int(operation.repetitions)) * len(operation.circuit))
            yield from _walked(operation.mapped_circuit().all_operations(), cases, readings)


def _with_final_readings(ops: list[Any], results: list[Measurement]) -> Dynamic:
    """Waits and noise after a qubit's last measurement are left out, as in any circuit."""
    tested, in_result = bits_tested(ops), {read.bits for read in results}
    used_later, final = set[int](), set[tuple[int, ...]]()
    for op in reversed(ops):
        is_last = isinstance(op, Record) and used_later.isdisjoint(op.qubits)
        if is_last and op.bits in in_result and tested.isdisjoint(op.bits):
            final.add(op.bits)
        if not (isinstance(op, Wait) or (isinstance(op, Channel) and len(op.qubits) == 1)):
            used_later.update(op.qubits)
    kept, done = [], set[int]()
    for op in ops:
        if isinstance(op, Record) and op.bits in final:
            done.update(op.qubits)
        elif done.isdisjoint(op.qubits):
            kept.append(op)
        elif on := tuple(qubit for qubit in op.qubits if qubit not in done):
            kept.append(op._replace(qubits=on))
    return Dynamic(kept, tuple(m._replace(bits=()) if m.bits in final else m for m in results))


def _without_leading_resets(ops: list[Any]) -> list[Any]:
    if {Reset, Channel}.isdisjoint(map(type, ops)):
        return ops
    kept, used = [], set[int]()
    for op in ops:
        if used.isdisjoint(op.qubits) and _is_reset(op):
            continue
        kept.append(op)
        used.update(() if isinstance(op, Wait) else op.qubits)
    return kept


def _is_reset(op: Any) -> bool:
    """In a circuit that may hold noise and has nothing else dynamic, it is one more channel."""
    if isinstance(op, Channel):
        return np.array_equal(op.kraus, cirq.kraus(cirq.ResetChannel()))
    return isinstance(op, Reset)
