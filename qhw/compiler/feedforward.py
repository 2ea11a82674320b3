"""Dynamic circuits in the compiler: their operations sit out the passes as barriers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from qhw.circuit.dynamic import is_dynamic
from qhw.circuit.dynamic_native import require_features
from qhw.circuit.lowering import Lowered
from qhw.circuit.matrices import CNOT, TO_Z
from qhw.circuit.native import DeviceOp
from qhw.circuit.one_qubit import OneQubitRun
from qhw.circuit.ops import (
    Condition,
    Conditioned,
    Gate,
    PlainGate,
    Record,
    Reset,
    Rotation,
    Wait,
    moved,
    plain_gates,
    undone,
)
from qhw.circuit.pulses import pulses
from qhw.circuit.two_qubit import from_matrix
from qhw.circuit.wide_gates import narrow
from qhw.device import Device


class Hold(Wait):
    """A barrier that keeps the place of a dynamic operation, which acts on its first qubits.

    In place of a time it has that operation's number.
    """

    __slots__ = ()


class _Pulses(NamedTuple):
    """One-qubit gates under one condition."""

    qubits: tuple[int, ...]
    condition: Condition
    run: OneQubitRun


Held = Sequence[Record | Reset | _Pulses]


def held(circuit: Lowered, device: Device) -> tuple[Lowered, Held]:
    """The circuit with a `Hold` for each dynamic operation, and those operations.

    A measurement's hold also spans each qubit from which gates lead to a use of its bits. So no
    routing can bring that use before it.
    """
    if not is_dynamic(circuit.ops):
        return circuit, ()
    require_features(circuit.ops, device)
    ops, aside = list[Any](), list[Record | Reset | _Pulses]()
    awaited: dict[int, int] = defaultdict(int)  # by qubit, the bits that its future depends on
    for op in reversed(_with_pulses_conditioned(circuit.ops)):
        on = op.qubits
        if isinstance(op, Record):
            own = sum(1 << bit for bit in op.bits)
            on += tuple(sorted(q for q, bits in awaited.items() if bits & own and q not in on))
        elif isinstance(op, _Pulses):
            awaited[on[0]] |= sum(1 << bit for bit, _ in op.condition)
        elif len(on) > 1 and not isinstance(op, Wait):
            joint = 0
            for qubit in on:
                joint |= awaited[qubit]
            awaited.update(dict.fromkeys(on, joint))
        if isinstance(op, Record | Reset | _Pulses):
            ops.append(Hold(on, len(aside)))
            aside.append(op)
        else:
            ops.append(op)
    return replace(circuit, ops=ops[::-1]), aside


def released(ops: list[DeviceOp], aside: Held, gates: tuple[str, ...]) -> list[DeviceOp]:
    """Native gates, with each hold replaced by what it stood for in these one-qubit gates."""
    if not aside:
        return ops
    assert sum(isinstance(op, Hold) for op in ops) == len(aside), "a pass keeps every barrier"
    result: list[DeviceOp] = []
    for op in ops:
        if not isinstance(op, Hold):
            result.append(op)
        elif isinstance(kept := aside[int(op.duration_ns)], _Pulses):
            native = pulses(kept.run, op.qubits[0], gates)
            result += [Conditioned.of(kept.condition, gate) for gate in native]
        else:
            result.append(kept._replace(qubits=op.qubits[: len(kept.qubits)]))
    return result


def _with_pulses_conditioned(ops: Iterable[Any]) -> list[Any]:
    """With conditions on runs of one-qubit gates alone, which need no coupler and every chip has."""
    result: list[Any] = []
    last: dict[int, Any] = {}
    for op in chain.from_iterable(map(_one_qubit_conditions, ops)):
        if isinstance(op, Conditioned):
            run = last.get(op.qubits[0])
            if not (isinstance(run, _Pulses) and run.condition == op.condition):
                run = last[op.qubits[0]] = _Pulses(op.qubits, op.condition, OneQubitRun())
                result.append(run)
            run.run.add(op.gate)
        else:
            last.update(dict.fromkeys(op.qubits, op))
            result.append(op)
    return result


def _one_qubit_conditions(op: Any) -> Iterator[Any]:
    """A wider rotation is a Z rotation between gates that cancel if it does not run."""
    if not isinstance(op, Conditioned):
        yield op
        return
    for gate in _rotations_and_singles(op.gate):
        if len(gate.qubits) == 1:
            yield Conditioned.of(op.condition, gate)
            continue
        assert isinstance(gate, Rotation)
        *others, last = gate.qubits
        gather = [Gate((q,), TO_Z[pauli]) for q, pauli in zip(gate.qubits, gate.word, strict=True)]
        gather += [Gate((other, last), CNOT) for other in others]
        turn = Conditioned.of(op.condition, Rotation((last,), "Z", gate.angle))
        yield from [*gather, turn, *undone(gather[::-1])]


def _rotations_and_singles(gate: PlainGate) -> Iterator[PlainGate]:
    for part in [gate] if isinstance(gate, Rotation) else narrow([gate]):
        if isinstance(part, Gate) and len(part.qubits) == 2:
            yield from plain_gates(moved(from_matrix(part.matrix), part.qubits))
        else:
            yield part
