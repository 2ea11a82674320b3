"""Pauli twirling, and Paulis that are merged into the pulses beside them."""

import cmath
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from qhw.circuit.angles import Angle
from qhw.circuit.matrices import dagger, equal_up_to_phase, kron, pauli_word, rotation
from qhw.circuit.native import NATIVE_GATES, PULSE_TURNS, DeviceOp, NativeOp
from qhw.circuit.ops import HALF_TURN, ZERO
from qhw.compiler.compiled import Compiled

_FULL_TURN = 2 * math.pi


class Flip(NamedTuple):
    """An X gate if `flips`, and then a Z rotation. Every Pauli is one."""

    qubits: tuple[int, ...]
    flips: bool
    phase: float

    @staticmethod
    def of(qubit: int, pauli: str) -> "Flip":
        return Flip((qubit,), pauli in "XY", math.pi if pauli in "YZ" else 0.0)


class _Pulse(NamedTuple):
    """Rz(−axis), Rx(tilt), Rz(axis + shift)."""

    tilt: Angle
    axis: Angle = ZERO
    shift: Angle = ZERO

    def after_flip(self) -> "_Pulse":
        return _Pulse(self.tilt + math.pi, -self.axis, self.axis * 2 + self.shift)

    def before_flip(self) -> "_Pulse":
        return _Pulse(self.tilt + math.pi, self.axis, -(self.axis * 2 + self.shift))


def twirled(compiled: Compiled, seed: int | Iterable[int] = 0) -> Compiled:
    """One instance: a random Pauli before each two-qubit gate, and what undoes it afterwards.

    A gate that is no Clifford gate takes only the Paulis that one-qubit gates can undo.
    """
    rng = np.random.default_rng(seed if isinstance(seed, int) else list(seed))
    ops: list[DeviceOp | Flip] = []
    draws = iter(rng.random(compiled.two_qubit_count).tolist())
    for op in compiled.ops:
        if not isinstance(op, NativeOp) or len(op.qubits) == 1:
            ops.append(op)
            continue
        choices = _twirls(op.name)
        word, undoing = choices[int(next(draws) * len(choices))]
        ops += [*map(Flip.of, op.qubits, word), op]
        ops += [Flip((qubit,), *undo) for qubit, undo in zip(op.qubits, undoing, strict=True)]
    return with_flips(compiled, ops)


def with_flips(compiled: Compiled, ops: Iterable[DeviceOp | Flip]) -> Compiled:
    """The circuit with these operations. A flip takes a pulse only where there is none to join.

    No two pulses are merged with each other, which would undo folding.
    """
    gates = compiled.device.one_qubit_gates
    runs: dict[int, list[NativeOp | Flip]] = defaultdict(list)
    result: list[DeviceOp] = []
    for op in ops:
        if isinstance(op, NativeOp | Flip) and len(op.qubits) == 1 and op[1] != "id":
            runs[op.qubits[0]].append(op)
            continue
        for qubit in op.qubits:
            result += _native(_absorbed(runs.pop(qubit, [])), qubit, gates)
        assert not isinstance(op, Flip)
        result.append(op)
    for qubit, run in sorted(runs.items()):
        result += _native(_absorbed(run), qubit, gates)
    return compiled.with_ops(result)


@cache
def _twirls(name: str) -> list[tuple[str, list[tuple[bool, float]]]]:
    """The Paulis P for which G P G† is a flip on each qubit, and those flips."""
    gate = NATIVE_GATES[name].matrix
    gate = rotation("ZZ", 1.0) if gate is None else gate  # what suits this angle suits all
    found = []
    for word in map("".join, itertools.product("IXYZ", repeat=2)):
        image = gate @ pauli_word(word) @ dagger(gate)
        flipped = int(np.abs(image[:, 0]).argmax())
        diagonal = image[np.arange(4), np.arange(4) ^ flipped]
        if np.abs(diagonal).min() < 0.999:
            continue
        undoing = [
            (bool(flipped & bit), cmath.phase(diagonal[bit] / diagonal[0])) for bit in (2, 1)
        ]
        parts = (rotation("Z", phase) @ pauli_word("X" if x else "I") for x, phase in undoing)
        if equal_up_to_phase(kron(*parts), image):
            found.append((word, undoing))
    return found


def _absorbed(run: list[NativeOp | Flip]) -> list[Angle | NativeOp | _Pulse]:
    """Z rotations and pulses. A flip joins the next pulse or, failing that, the one before."""
    items: list[Angle | NativeOp | _Pulse] = []
    owed = False
    for op in run:
        if isinstance(op, Flip):
            owed ^= op.flips
            items.append(Angle(-op.phase if owed else op.phase))
        elif op.name == "rz":
            items.append(-op.angles[0] if owed else op.angles[0])
        else:
            items.append(_as_pulse(op).after_flip() if owed else op)
            owed = False
    if not owed:
        return items
    for at in reversed(range(len(items))):
        item = items[at]
        if not isinstance(item, Angle):
            items[at] = _as_pulse(item).before_flip()
            return items
        items[at] = -item
    return [_Pulse(HALF_TURN), *items]


def _as_pulse(op: NativeOp | _Pulse) -> _Pulse:
    if isinstance(op, _Pulse):
        return op
    if op.name in PULSE_TURNS:
        return _Pulse(HALF_TURN * PULSE_TURNS[op.name])
    if op.name in ("gpi2", "gpi"):
        return _Pulse(HALF_TURN * (0.5 if op.name == "gpi2" else 1), *op.angles)
    return _Pulse(*op.angles)


def _native(
    items: list[Angle | NativeOp | _Pulse], qubit: int, gates: tuple[str, ...]
) -> Iterator[NativeOp]:
    parts = (
        part
        for item in items
        for part in (_in_gates(item, qubit, gates) if isinstance(item, _Pulse) else [item])
    )
    phase = ZERO
    for part in [*parts, None]:
        if isinstance(part, Angle):
            phase += part
            continue
        if not phase.is_multiple_of(_FULL_TURN):
            yield NativeOp((qubit,), "rz", (_wrapped(phase),))
        phase = ZERO
        if part is not None:
            yield part


def _in_gates(pulse: _Pulse, qubit: int, gates: tuple[str, ...]) -> list[Angle | NativeOp]:
    tilt, axis, shift = _wrapped(pulse.tilt), pulse.axis, pulse.shift
    if tilt.is_multiple_of(_FULL_TURN):
        return [shift]
    if not tilt.terms and tilt.constant < 0:
        tilt, axis = -tilt, axis + math.pi
    name = gates[-1] if tilt.is_multiple_of(math.pi) else gates[0]
    if name in PULSE_TURNS and not tilt.is_multiple_of(math.pi / 2):  # it was a fractional one
        return [-axis, NativeOp((qubit,), "rx", (tilt,)), axis + shift]
    if name in PULSE_TURNS:
        return [-axis, NativeOp((qubit,), name), axis + shift]
    if name == "phased_xz":
        return [NativeOp((qubit,), name, (tilt, _wrapped(axis), _wrapped(shift)))]
    angles = (tilt, _wrapped(axis)) if name == "phased_x" else (_wrapped(axis),)
    return [NativeOp((qubit,), name, angles), shift]


def _wrapped(angle: Angle) -> Angle:
    return Angle(math.remainder(angle.constant, _FULL_TURN), angle.terms)
