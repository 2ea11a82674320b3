"""Which steps can affect a measurement, found by walking back from it.

The walk keeps, for each wire, the letters that the measured Z strings can have there. A step that
leaves all such strings as they are is left out, so a gate that commutes with them, a diagonal error
or depolarising beside the cone adds no wire to it.
"""

import itertools
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

import numpy as np

from qhw.circuit.ops import Wait
from qhw.noise.channels import transfer_matrix, turn_transfer
from qhw.noise.instructions import Depolarize, Fade, Instruction, Relax, Step, Turn

# Sets of letters, with a bit for each of I, X, Y and Z.
_I, _IZ, _ANY = 0b0001, 0b1001, 0b1111
_ROUNDING = 1e-10
_WIDEST_TO_EXAMINE = 3  # a transfer matrix has 16^n entries


def connected(steps: Sequence[Step], wires: Iterable[int]) -> tuple[list[Step], set[int]]:
    """The steps and wires from which any chain of steps leads to these wires, whatever they do."""
    needed, kept = set(wires), []
    for step in reversed(steps):
        op = step.op
        if not needed.isdisjoint(op.qubits) and type(op) is not Wait:
            needed.update(op.qubits)
            kept.append(step)
    return kept[::-1], needed


def affecting(steps: Sequence[Step], wires: Iterable[int]) -> tuple[list[Step], set[int]]:
    """Those among them that can change the bits that these wires give."""
    letters, kept = dict.fromkeys(wires, _IZ), []
    reached, open_to_all = letters.keys(), set[int]()
    for step in reversed(steps):
        op = step.op
        if reached.isdisjoint(op.qubits) or isinstance(op, Wait):
            continue
        if open_to_all.issuperset(op.qubits):
            kept.append(step)
        elif isinstance(op, Depolarize | Fade):
            kept.append(_depolarising_within(step, op, tuple(w for w in op.qubits if w in reached)))
        elif before := _letters_before(op, tuple(letters.get(wire, _I) for wire in op.qubits)):
            kept.append(step)
            letters.update(zip(op.qubits, before, strict=True))
            open_to_all.difference_update(op.qubits)  # a swap may leave a wire fewer letters
            open_to_all.update(wire for wire in op.qubits if letters[wire] == _ANY)
    return kept[::-1], set(letters)


def _depolarising_within(step: Step, op: Depolarize | Fade, on: tuple[int, ...]) -> Step:
    """Some of its wires lose the same share on their own as all do together."""
    if on == op.qubits:
        return step
    if isinstance(op, Fade):
        return step._replace(op=Fade(on, op.column))
    return step._replace(op=Depolarize.losing(on, op.pauli_error / (1 - 4.0 ** -len(op.qubits))))


def _letters_before(op: Instruction, after: tuple[int, ...]) -> tuple[int, ...] | None:
    """For each of its wires, from those after it; None if it changes none of their strings."""
    if isinstance(op, Relax):
        return after
    if len(after) > _WIDEST_TO_EXAMINE:
        return (_ANY,) * len(after)
    if isinstance(op, Turn):
        return _through_turn(op.word, after)
    assert not isinstance(op, Fade)
    matrix = transfer_matrix(op)
    present, changed = (np.abs(m) > _ROUNDING for m in (matrix, matrix - np.eye(len(matrix))))
    return _through(present.tobytes(), changed.tobytes(), after)


@cache
def _through_turn(word: str, after: tuple[int, ...]) -> tuple[int, ...] | None:
    parts = turn_transfer(word) != 0
    return _through(parts.any(axis=0).tobytes(), parts[2].tobytes(), after)


@lru_cache(maxsize=2**10)
def _through(present: bytes, changed: bytes, after: tuple[int, ...]) -> tuple[int, ...] | None:
    """From which entries of a transfer matrix are not 0, and which are not the identity's."""
    shape = (4,) * len(after)
    allowed = [[letter for letter in range(4) if mask >> letter & 1] for mask in after]
    rows = [np.ravel_multi_index(string, shape) for string in itertools.product(*allowed)]
    reaches, changes = (
        np.frombuffer(flags, bool).reshape(4 ** len(after), -1)[rows]
        for flags in (present, changed)
    )
    if not changes.any():
        return None
    strings = np.unravel_index(np.flatnonzero(reaches.any(axis=0)), shape)
    masks = (sum(1 << letter for letter in set(letters.tolist())) for letters in strings)
    # With two letters on a wire little commutes any more, and the walk is quicker for not asking.
    return tuple(mask if mask.bit_count() <= 2 else _ANY for mask in masks)
