"""The steps of a dynamic circuit as ordinary ones, with a wire for each recorded bit.

Such a wire only ever controls other steps, so its phases reach no result and need no dephasing.
An ideal circuit that reuses no wire thus stays unitary.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import cirq
import numpy as np
import scipy.linalg

from qhw.circuit.matrices import CNOT, X
from qhw.circuit.ops import Channel, Condition, Conditioned, Gate, Record, Reset, Rotation, Wait
from qhw.circuit.wide_gates import ladder, narrow
from qhw.core.errors import InputError, LimitError
from qhw.noise.channels import kraus_operators
from qhw.noise.instructions import Depolarize, Draft, Drawn, Fading, Readout
from qhw.noise.program import Program

_MOST_CHANNEL_QUBITS = 2  # with the wire that controls it, the widest channel that engines take


class Misread(NamedTuple):
    """Flips a recorded bit, and leaves the qubit that it came from as it is."""

    bit: int
    zero_to_one: float
    one_to_zero: float


class Otherwise(NamedTuple):
    """What happens in the place of a conditioned gate whose condition fails."""

    condition: Condition
    op: Any


def flipping(wire: int, zero_to_one: float, one_to_zero: float) -> Channel:
    up, down = zero_to_one, one_to_zero
    chances = np.array([[[1 - up, 0], [0, 1 - down]], [[0, 0], [up, 0]], [[0, down], [0, 0]]])
    return Channel((wire,), tuple(np.sqrt(part) + 0j for part in chances if part.any()))


def program_with_bits(
    wires: Sequence[cirq.Qid],
    drafts: Sequence[Draft],
    symbols: Sequence[str],
    readout: Sequence[Readout],
    result: Sequence[int | None],
) -> Program:
    """`Program.of`, for drafts that may be dynamic. A bit's wire is named after its qubit.

    Args:
        result: For each entry of `readout`, the recorded bit that it reads in place of its wire.
    """
    pairs = list(zip(readout, result, strict=True))
    writer = _Writer(wires)
    read_last = {read.wire if bit is None else ~bit for read, bit in pairs}
    for draft, finished in _needed(drafts, read_last):
        writer.add(draft, finished)
    reading = [
        read if bit is None else Readout(writer.wire_of[bit], inverted=read.inverted)
        for read, bit in pairs
    ]
    return Program.of(writer.names, writer.steps, symbols, reading)


def _needed(drafts: Sequence[Draft], read_last: set[int]) -> list[tuple[Draft, set[int]]]:
    """Those that can reach the result, each with what nothing uses after it. Bit k counts as ~k."""
    needed, kept = set(read_last), []
    for draft in reversed(drafts):
        changed, tested = _touched(draft.op)
        if not needed.isdisjoint(changed):
            kept.append((draft, (changed | tested) - needed))
            needed |= changed | tested
    return kept[::-1]


def _touched(op: Any) -> tuple[set[int], set[int]]:
    """What it changes, and what it only tests."""
    if isinstance(op, Misread):
        return {~op.bit}, set()
    if isinstance(op, Record):
        return {*op.qubits, *(~bit for bit in op.bits)}, set()
    if isinstance(op, Conditioned | Otherwise):
        qubits = op.qubits if isinstance(op, Conditioned) else op.op.qubits
        return set(qubits), {~bit for bit, _ in op.condition}
    return set(() if isinstance(op, Wait) else op.qubits), set()


class _Writer:
    def __init__(self, wires: Sequence[cirq.Qid]) -> None:
        self.names, self.steps = list(wires), list[Draft]()
        self.wire_of: dict[int, int] = {}
        self._qubit_wires, self._free = len(wires), list[int]()
        self._flag: tuple[Condition, int] | None = None

    def add(self, draft: Draft, finished: set[int]) -> None:
        op: Any = draft.op
        parts: Iterable[Any] = [op]
        if isinstance(op, Record):
            parts = self._recorded(op, finished)
        elif isinstance(op, Misread):
            parts = [flipping(self.wire_of[op.bit], op.zero_to_one, op.one_to_zero)]
        elif isinstance(op, Reset):
            parts = [_reset(op.qubits[0])]
        elif isinstance(op, Conditioned):
            parts = _controlled(op.gate, *self._control(op.condition))
        elif isinstance(op, Otherwise):
            wire, value = self._control(op.condition)
            parts = _controlled(op.op, wire, not value)
        self.steps += [draft._replace(op=part) for part in parts]
        freed = (self.wire_of.pop(~bit) for bit in sorted(finished) if bit < 0)
        self._free += [wire for wire in freed if wire >= self._qubit_wires]

    def _recorded(self, op: Record, finished: set[int]) -> list[Gate]:
        """A qubit that nothing uses again serves as its own bit."""
        copies = []
        for qubit, bit in zip(op.qubits, op.bits, strict=True):
            self.wire_of[bit] = qubit if qubit in finished else self._blank(self.names[qubit])
            copies += [] if qubit in finished else [Gate((qubit, self.wire_of[bit]), CNOT)]
        return copies

    def _blank(self, name: cirq.Qid) -> int:
        if not self._free:
            self.names.append(name)
            return len(self.names) - 1
        wire = self._free.pop()
        self.names[wire] = name
        self.steps.append(Draft(_reset(wire)))
        return wire

    def _control(self, condition: Condition) -> tuple[int, bool]:
        """A wire, and its value where the condition holds. Several bits share one flag wire."""
        tests = [(self.wire_of[bit], value) for bit, value in condition]
        if len(tests) == 1:
            return tests[0]
        if self._flag is None or self._flag[0] != condition:
            self._free += self._flag[1:] if self._flag else ()
            flag = self._blank(self.names[tests[0][0]])
            clear = (op for wire, one in tests for op in _controlled(_reset(flag), wire, not one))
            self.steps += map(Draft, [Gate((flag,), X), *clear])
            self._flag = condition, flag
        return self._flag[1], True


def _reset(wire: int) -> Channel:
    return flipping(wire, 0, 1)


def _controlled(op: Any, wire: int, value: bool) -> Iterator[Any]:
    """The step where the wire has that value, and nothing where it has the other."""
    on, sign = (wire, *op.qubits), -1 if value else 1

    def beside(idle: np.ndarray, active: np.ndarray) -> np.ndarray:
        return scipy.linalg.block_diag(*(active, idle)[::sign]) + 0j

    if isinstance(op, Rotation):  # half of the angle always, and half with the sign of the wire's Z
        half = op._replace(angle=op.angle * 0.5)
        for turn in (half, Rotation(on, "Z" + op.word, half.angle * sign)):
            yield from ladder(turn) if len(turn.qubits) > 2 else [turn]
    elif isinstance(op, Gate) and len(op.qubits) > 2:
        yield from (part for gate in narrow([op]) for part in _controlled(gate, wire, value))
    elif isinstance(op, Gate):
        yield Gate(on, beside(np.eye(len(op.matrix)), op.matrix))
    elif isinstance(op, Drawn) or (isinstance(op, Fading) and op.angle.terms):
        raise InputError(
            "A conditioned gate has an error that depends on a symbol or is drawn for each shot, "
            "which qhw cannot condition. Give the symbol a value, or compile without as_is."
        )
    elif len(op.qubits) > _MOST_CHANNEL_QUBITS:
        raise LimitError(
            f"A conditioned channel is on more than the limit of {_MOST_CHANNEL_QUBITS} qubits."
        )
    else:
        if isinstance(op, Fading):
            op = Depolarize.losing(op.qubits, float(op.growth.loss(op.angle.constant)))
        identity = np.eye(2 ** len(op.qubits))
        active = (beside(0 * identity, kraus) for kraus in kraus_operators(op) if kraus.any())
        yield Channel(on, (beside(identity, 0 * identity), *active))
