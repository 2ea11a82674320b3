"""From a program's gates, waits and measurements, in order, to a Cirq circuit. It knows no syntax."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import cirq

from qhw.circuit.bit_order import keeping_order
from qhw.circuit.conditions import ALWAYS, Cases, Reading, cirq_conditions
from qhw.circuit.dynamic import NO_RESULT
from qhw.circuit.lowering import UNUSED
from qhw.circuit.ops import Condition, require_size
from qhw.circuit.ticks import DT
from qhw.formats.on_device import BY_ID

# A step is a Cirq gate or the number of a reading, its qubits, and the condition on which it runs.
_Step = tuple[Any, tuple[int, ...], Condition]
_RESET = cirq.ResetChannel()


class Bit(NamedTuple):
    """A classical bit. One that stands alone has no place."""

    register: str
    place: int | None = None

    def __str__(self) -> str:
        return self.register if self.place is None else f"{self.register}[{self.place}]"


@lru_cache(maxsize=1024)
def wait_gate(width: int, nanos: float = 0, ticks: float = 0) -> cirq.WaitGate:
    """With no time, a barrier. A tick is the dt of a device that is named later."""
    duration = cirq.Duration(nanos=nanos + ticks * DT if ticks else nanos)
    return cirq.WaitGate(duration, num_qubits=width)


class Builder:
    """Collects steps on numbered qubits, which become `cirq.LineQubit`s."""

    def __init__(self) -> None:
        self.steps: list[_Step] = []
        self._read_qubits: list[int] = []

    def gate(self, gate: cirq.Gate, qubits: tuple[int, ...], cases: Cases = ALWAYS) -> None:
        """Also a wait or a channel. The bits of the cases are numbers that `measure` gave."""
        for case in cases:
            self.steps.append((gate, qubits, case))
        require_size(len(self.steps))

    def reset(self, qubit: int) -> None:
        self.gate(_RESET, (qubit,))

    def measure(self, qubit: int) -> int:
        """Returns the number of the reading."""
        reading = len(self._read_qubits)
        self._read_qubits.append(qubit)
        self.steps.append((reading, (qubit,), ()))
        require_size(len(self.steps))
        return reading

    def circuit(self, width: int, bits: Mapping[Bit, int | None], physical: bool) -> cirq.Circuit:
        """
        Args:
            width: How many qubits are declared. If nothing is measured and they are not physical,
                all are part of the circuit; otherwise only those that it uses.
            bits: All classical bits in declared order, each with the reading that it ends with.
        """
        results = {bit: reading for bit, reading in bits.items() if reading is not None}
        if not results:
            last = {qubit: reading for reading, qubit in enumerate(self._read_qubits)}
            results = {Bit(f"q{qubit}"): last[qubit] for qubit in sorted(last)}
        plain = (
            _before_final_readings(self.steps) if len(results) == len(self._read_qubits) else None
        )
        steps, used = _without_idle_qubits(
            self.steps if plain is None else plain, self._read_qubits
        )
        line = cirq.LineQubit.range(max(width, max(used, default=-1) + 1))
        layers = _layers(
            steps, line, self._separate_readings(results, line) if plain is None else {}
        )
        if plain is not None and results:
            layers.append(self._registers(results, line))
        if layers and (physical or max(used) >= len(used)):
            layers[0][0] = layers[0][0].with_tags(BY_ID)
        if not (results or physical) and len(used) < width:
            unused = [cirq.I(qubit).with_tags(UNUSED) for qubit in line if qubit.x not in used]
            layers[:1] = [unused + (layers[0] if layers else [])]
        return cirq.Circuit(cirq.Moment.from_ops(*layer) for layer in layers)

    def _registers(self, results: Mapping[Bit, int], line: Sequence[cirq.Qid]) -> list[Any]:
        registers: dict[str, list[cirq.Qid]] = {}
        for bit, reading in results.items():
            registers.setdefault(bit.register, []).append(line[self._read_qubits[reading]])
        return keeping_order([cirq.measure(*on, key=key) for key, on in registers.items()])

    def _separate_readings(
        self, results: Mapping[Bit, int], line: Sequence[cirq.Qid]
    ) -> dict[int, cirq.Operation]:
        """In a dynamic circuit each reading has a key of its own, such as c[0]."""
        qubits = [line[qubit] for qubit in self._read_qubits]
        kept = [cirq.measure(qubits[reading], key=str(bit)) for bit, reading in results.items()]
        readings = dict(zip(results.values(), keeping_order(kept), strict=True))
        for reading, qubit in enumerate(qubits):
            if reading not in readings:
                readings[reading] = cirq.measure(qubit, key=f"reading {reading}").with_tags(
                    NO_RESULT
                )
        return readings


def _before_final_readings(steps: list[_Step]) -> list[_Step] | None:
    """The steps other than readings, or None if the circuit is dynamic."""
    kept, measured = [], set[int]()
    for step in steps:
        gate, qubits, condition = step
        if condition or gate is _RESET:
            return None
        if measured and not measured.isdisjoint(qubits):
            if type(gate) is not cirq.WaitGate:
                return None
            kept += _waiting(gate, [qubit for qubit in qubits if qubit not in measured])
        elif type(gate) is int:
            measured.update(qubits)
        else:
            kept.append(step)
    return kept


def _waiting(wait: cirq.WaitGate, qubits: Sequence[int]) -> Iterator[_Step]:
    if qubits:
        yield cirq.WaitGate(wait.duration, num_qubits=len(qubits)), tuple(qubits), ()


def _without_idle_qubits(steps: list[_Step], read: list[int]) -> tuple[list[_Step], set[int]]:
    """A barrier or padding across a whole chip does not make its qubits part of the circuit."""
    used = set(read).union(*{on for gate, on, _ in steps if type(gate) is not cirq.WaitGate})
    waits = [step for step in steps if type(step[0]) is cirq.WaitGate]
    if all(used.issuperset(on) for _, on, _ in waits):
        return steps, used
    used |= _timekeepers(waits, used)
    kept: list[_Step] = []
    for step in steps:
        if used.issuperset(step[1]):
            kept.append(step)
        else:
            kept += _waiting(step[0], [qubit for qubit in step[1] if qubit in used])
    return kept, used


def _timekeepers(waits: list[_Step], used: set[int]) -> set[int]:
    """The idle qubits that hold others back, from one barrier to the next. Of twins, only one."""
    shared = [used.intersection(on) for _, on, _ in waits]
    histories: dict[int, list[int]] = {}
    for at, (_, on, _) in enumerate(waits):
        for qubit in set(on) - used:
            histories.setdefault(qubit, []).append(at)
    keepers: dict[tuple, int] = {}
    for qubit, history in sorted(histories.items()):
        meetings = [place for place, at in enumerate(history) if shared[at]]
        holds = []
        for start, end in pairwise(meetings):
            delays = tuple(filter(None, (waits[at][0].duration for at in history[start + 1 : end])))
            if delays or shared[history[start]].isdisjoint(shared[history[end]]):
                holds.append((history[start], delays, history[end]))
        if holds:
            keepers.setdefault(tuple(holds), qubit)
    return set(keepers.values())


def _layers(
    steps: list[_Step], line: Sequence[cirq.Qid], readings: Mapping[int, cirq.Operation]
) -> list[list[cirq.Operation]]:
    """Each operation in its earliest moment. Cirq takes several times as long to find the same."""
    layers: list[list[cirq.Operation]] = []
    free, known = [0] * len(line), dict[int, int]()  # the first moment after each qubit, or reading
    made: dict[tuple[int, tuple[int, ...]], cirq.Operation] = {}

    def source(reading: int) -> tuple[str, Reading]:
        return cirq.measurement_key_name(readings[reading]), Reading((reading,), (False,))

    for gate, qubits, condition in steps:
        at = free[qubits[0]] if len(qubits) == 1 else max([free[qubit] for qubit in qubits])
        if type(gate) is int:
            operation, known[gate] = readings[gate], at + 1
        elif (key := (id(gate), qubits)) in made:
            operation = made[key]
        else:
            operation = made[key] = cirq.GateOperation(gate, [line[qubit] for qubit in qubits])
        if condition:
            operation = operation.with_classical_controls(*cirq_conditions(condition, source))
            at = max(at, *(known[reading] for reading, _ in condition))
        if at == len(layers):
            layers.append([])
        layers[at].append(operation)
        for qubit in qubits:
            free[qubit] = at + 1
    return layers
