"""Circuits for chips that have no Z gate, and for IonQ's range of ZZ angles."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
from networkx.utils import UnionFind

from qhw.circuit.angles import Angle
from qhw.circuit.dynamic import unconditioned
from qhw.circuit.native import DeviceOp, NativeOp
from qhw.circuit.ops import HALF_TURN, ZERO, Conditioned, Record, Reset

_PULSES = ("phased_x", "gpi2", "gpi")  # the last angle of each is its axis


def without_rz(ops: Sequence[DeviceOp]) -> list[DeviceOp]:
    """Turns the axes of all later pulses instead. CZ, ZZ and measurements do not see a Z phase."""
    phases: dict[int, Angle] = defaultdict(Angle)
    result: list[DeviceOp] = []
    for op in ops:
        gate = unconditioned(op)
        if isinstance(op, Record | Reset):
            phases.update(dict.fromkeys(op.qubits, ZERO))
        elif isinstance(op, NativeOp) and op.name == "rz":
            phases[op.qubits[0]] += op.angles[0]
            continue
        elif isinstance(gate, NativeOp) and gate.name in _PULSES:
            axis = wrapped(gate.angles[-1] + -phases[op.qubits[0]])
            turned = gate._replace(angles=(*gate.angles[:-1], axis))
            op = Conditioned.of(getattr(op, "condition", ()), turned)
        result.append(op)
    return result


def wrapped(angle: Angle) -> Angle:
    return Angle(math.remainder(angle.constant, 2 * math.pi), angle.terms)


def folded(angles: Any) -> tuple[Any, Any]:
    """ZZ angles as the rest within (−π/2, π/2], and the Z phase that both qubits then need."""
    half_turns = np.ceil(angles / math.pi - 0.5 - 1e-9)
    return np.minimum(angles - half_turns * math.pi, math.pi / 2), half_turns % 2 * math.pi


def with_zz_in_range(ops: Sequence[DeviceOp]) -> list[DeviceOp]:
    """With each ZZ from 0 to π/2, in IonQ's gates.

    A symbolic angle is left as it is, unless its weight is −1: that asks for the opposite sign.
    """
    result: list[DeviceOp] = []
    for op in ops:
        if isinstance(op, NativeOp) and op.name == "zz" and not op.angles[0].terms:
            rest, phase = map(float, folded(op.angles[0].constant))
            result += [NativeOp((qubit,), "rz", (Angle(phase),)) for qubit in op.qubits if phase]
            op = op._replace(angles=(Angle(rest),))
        result.append(op)
    return list(_with_signs_turned(result))


def _is_negative(angle: Angle) -> bool:
    return [weight for _, weight in angle.terms] == [-1] if angle.terms else angle.constant < 0


def _with_signs_turned(ops: Sequence[DeviceOp]) -> Iterator[DeviceOp]:
    """A ZZ changes sign while just one of its qubits is held flipped by an X.

    Each GPi2 can begin or end such a stretch by its axis alone. Where the signs in a loop of ZZ
    gates allow no choice of stretches, a ZZ gets a GPi before it and after it.
    """
    stretches = _stretches(ops)
    is_flipped = _flipped_stretches(ops, stretches)
    for op, own in zip(ops, stretches, strict=True):
        flips = [is_flipped[stretch] for stretch in own]
        if not isinstance(op, NativeOp):
            yield op
        elif op.name == "zz":
            negative = _is_negative(op.angles[0])
            extra = [NativeOp(op.qubits[:1], "gpi", (ZERO,))] * (negative ^ flips[0] ^ flips[1])
            yield from (*extra, op._replace(angles=(op.angles[0] * (-1) ** negative,)), *extra)
        else:
            angle = -op.angles[0] if flips[0] else op.angles[0]
            if flips[0] == flips[-1]:
                yield op._replace(angles=(angle,))
            else:  # X GPi2(φ) = Rz(−2φ) GPi2(φ + π), up to a global phase
                yield op._replace(angles=(angle + HALF_TURN,))
                yield NativeOp(op.qubits, "rz", (angle * -2,))


def _stretches(ops: Sequence[DeviceOp]) -> list[tuple[int, ...]]:
    """For each operation, those that it lies in: for a GPi2, the one before and the one after.

    Each qubit's first and last stretch have the number 0, since they cannot be flipped.
    """
    is_boundary = [isinstance(op, NativeOp) and op.name == "gpi2" for op in ops]
    last = {op.qubits[0]: at for at, op in enumerate(ops) if is_boundary[at]}
    current, numbers = defaultdict[int, int](int), count(1)
    found = []
    for at, op in enumerate(ops):
        own = [current[qubit] for qubit in op.qubits]
        if is_boundary[at]:
            current[op.qubits[0]] = 0 if last[op.qubits[0]] == at else next(numbers)
            own.append(current[op.qubits[0]])
        found.append(tuple(own))
    return found


def _flipped_stretches(
    ops: Sequence[DeviceOp], stretches: list[tuple[int, ...]]
) -> dict[int, bool]:
    """Meets the sign of each ZZ in turn, unless the earlier ones already forbid it."""
    alike = UnionFind()  # of statements (stretch, is flipped) that hold or fail together
    for op, own in zip(ops, stretches, strict=True):
        if isinstance(op, NativeOp) and op.name == "zz":
            (a, b), differ = own, _is_negative(op.angles[0])
            if alike[a, False] != alike[b, not differ]:
                alike.union((a, False), (b, differ))
                alike.union((a, True), (b, not differ))
    holds: dict[Any, bool] = {}
    numbers = sorted({0}.union(*stretches))
    for stretch in numbers:
        holds.setdefault(alike[stretch, False], True)
        holds.setdefault(alike[stretch, True], False)
    return {stretch: holds[alike[stretch, True]] for stretch in numbers}
