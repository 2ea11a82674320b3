"""Sorting a noisy program's steps into the blocks of a reversible circuit."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from qhw.circuit.matrices import rotation
from qhw.circuit.ops import Channel, Gate, Wait
from qhw.core.errors import InputError
from qhw.noise import Depolarize, Fade, Program, Relax, Step, Turn

Fixed = Gate | Depolarize | Relax | Channel


class Group(NamedTuple):
    """The steps of one block or, where `block` is None, of one wait between blocks."""

    block: int | None
    steps: list[Step]


def groups_of(program: Program) -> list[Group]:
    """In an order in which they can run one after the other.

    A phase that builds up between gates goes to each block that one of its qubits is within. On a
    qubit between blocks it does nothing, since that is in a basis state.
    """
    last = {(s.block, wire): at for at, s in enumerate(program.steps) for wire in s.op.qubits}
    groups: dict[tuple[int, int], Group] = {}
    latest: dict[int, int] = {}  # the block that each wire is in, or has left
    for at, step in enumerate(program.steps):
        wires = step.op.qubits
        if step.block is not None:
            for wire in wires:
                latest[wire] = step.block
            if (group := groups.get((step.block, -1))) is None:
                group = groups[step.block, -1] = Group(step.block, [])
            group.steps.append(step)
        elif _is_phase(step):
            for block in {latest[w] for w in wires if w in latest and at < last[latest[w], w]}:
                groups[block, -1].steps.append(step)
        elif len(wires) == 1 and not isinstance(step.op, Wait):
            groups[latest.get(wires[0], -1), at] = Group(None, [step])
        elif step.source is not None:
            raise InputError(
                f"The errors of {step.source!r} join blocks, so block mode cannot run."
            )
    return [groups[key] for key in sorted(groups)]


def cases_of(steps: list[Step], wires: tuple[int, ...], program: Program) -> Iterator[list[Fixed]]:
    """Equally likely forms of the steps on those wires alone.

    The neighbours outside are all 0 or all 1, and what is drawn for each shot is one deviation
    above or below its mean. That is right to second order in the phases of one block.
    """
    ops: list[Any] = [step.op for step in steps]
    assert not {Wait, Fade} & set(map(type, ops)), "a block has neither barriers nor symbols"
    inside = set(wires).issuperset
    shared = [at for at, op in enumerate(ops) if not inside(op.qubits)]
    drawn = [at for at, op in enumerate(ops) if type(op) is Turn] if program.drawn else []
    for bit, sign in product((0, 1)[: 1 + bool(shared)], (1, -1)[: 1 + bool(drawn)]):
        case = ops.copy()
        for at in shared + drawn:
            case[at] = _fixed(ops[at], wires, program, bit, sign)
        yield case


def _fixed(op: Gate | Turn, wires: tuple[int, ...], program: Program, bit: int, sign: int) -> Gate:
    if isinstance(op, Turn):
        return Gate(op.qubits, rotation(op.word, sign * program.drawn[op.column][1]))
    phases = op.matrix.diagonal().reshape((2,) * len(op.qubits))
    given = phases[tuple(slice(None) if wire in wires else bit for wire in op.qubits)]
    return Gate(tuple(wire for wire in op.qubits if wire in wires), np.diag(given.ravel()))


def _is_phase(step: Step) -> bool:
    op = step.op
    if isinstance(op, Turn):
        return set(op.word) == {"Z"}
    return isinstance(op, Gate) and np.count_nonzero(op.matrix) == np.count_nonzero(
        op.matrix.diagonal()
    )
