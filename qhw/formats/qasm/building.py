"""From a program's gates, waits and measurements, in order, to a Cirq circuit. It knows no syntax."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import cirq

from qhw.circuit.bit_order import keeping_order, noting_registers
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


_Bits = Mapping[Bit, int | None]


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

    def fence(self, start: int) -> None:
        """Puts barriers around the steps from that one on, as a box does."""
        if qubits := tuple(sorted({qubit for _, on, _ in self.steps[start:] for qubit in on})):
            self.steps.insert(start, (wait_gate(len(qubits)), qubits, ()))
            self.gate(wait_gate(len(qubits)), qubits)

    def measure(self, qubit: int) -> int:
        """Returns the number of the reading."""
        reading = len(self._read_qubits)
        self._read_qubits.append(qubit)
        self.steps.append((reading, (qubit,), ()))
        require_size(len(self.steps))
        return reading

    def circuit(self, width: int, bits: _Bits, physical: bool) -> cirq.Circuit:
        """
        Args:
            width: How many qubits are declared. If nothing is measured and they are not physical,
                all are part of the circuit; otherwise only those that it uses.
            bits: All classical bits in declared order, each with the reading that it ends with.
        """
        if self._read_qubits and all(reading is None for reading in bits.values()):
            last = {qubit: reading for reading, qubit in enumerate(self._read_qubits)}
            bits = {Bit(f"q{qubit}"): last[qubit] for qubit in sorted(last)}
        count = sum(reading is not None for reading in bits.values())
        plain = _before_final_readings(self.steps) if count == len(self._read_qubits) else None
        steps, used = _without_idlers(self.steps if plain is None else plain, self._read_qubits)
        line = cirq.LineQubit.range(max(width, max(used, default=-1) + 1))
        with cirq.with_debug(False):  # its check of each operation's qubits is a fifth of the time
            layers = _layers(steps, line, {} if plain is not None else self._separate(bits, line))
        if plain is not None and count:
            layers.append(self._registers(bits, line))
        if layers and (physical or max(used) >= len(used)):
            layers[0][0] = layers[0][0].with_tags(BY_ID)
        if not (count or physical) and len(used) < width:
            unused = [cirq.I(qubit).with_tags(UNUSED) for qubit in line if qubit.x not in used]
            layers[:1] = [unused + (layers[0] if layers else [])]
        return cirq.Circuit(cirq.Moment.from_ops(*layer) for layer in layers)

    def _registers(self, bits: _Bits, line: Sequence[cirq.Qid]) -> list[cirq.Operation]:
        registers: dict[str, list[cirq.Qid]] = {}
        for bit, reading in bits.items():
            if reading is not None:
                registers.setdefault(bit.register, []).append(line[self._read_qubits[reading]])
        return _as_declared([cirq.measure(*on, key=key) for key, on in registers.items()], bits)

    def _separate(self, bits: _Bits, line: Sequence[cirq.Qid]) -> dict[int, Any]:
        """In a dynamic circuit each reading has a key of its own, such as c[0]."""
        qubits = [line[qubit] for qubit in self._read_qubits]
        keys = {reading: str(bit) for bit, reading in bits.items() if reading is not None}
        kept: list[cirq.Operation] = [cirq.measure(qubits[at], key=key) for at, key in keys.items()]
        others = {
            reading: cirq.measure(qubit, key=f"reading {reading}").with_tags(NO_RESULT)
            for reading, qubit in enumerate(qubits)
            if reading not in keys
        }
        return dict(zip(keys, _as_declared(kept, bits), strict=True)) | others


def _as_declared(measurements: list[cirq.Operation], bits: _Bits) -> list[cirq.Operation]:
    written: dict[str, list[bool]] = {}
    for bit, reading in bits.items():
        written.setdefault(bit.register, []).append(reading is not None)
    return noting_registers(keeping_order(measurements), written)


def _before_final_readings(steps: list[_Step]) -> list[_Step] | None:
    """The steps other than readings, or None if the circuit is dynamic."""
    kept, measured = list[_Step](), set[int]()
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


def _without_idlers(steps: list[_Step], read: list[int]) -> tuple[list[_Step], set[int]]:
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

    @cache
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
