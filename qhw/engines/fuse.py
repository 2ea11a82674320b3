"""Gathering steps into blocks on a few wires, each of which an engine applies as one matrix."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from qhw.circuit.matrices import pauli_word, widen
from qhw.circuit.ops import Gate
from qhw.core.progress import ticking
from qhw.noise import (
    PREPARE,
    Fade,
    Instruction,
    Turn,
    fade_transfer,
    transfer_matrix,
    turn_transfer,
)


class Factor(NamedTuple):
    """One matrix, or A + B cos θ + C sin θ as a stack of three, with θ from an angle's column."""

    qubits: tuple[int, ...]
    matrix: np.ndarray
    column: int | None = None


class Fused(NamedTuple):
    """Factors in order of time, all within `qubits`."""

    qubits: tuple[int, ...]
    factors: list[Factor]

    def matrices(self, cos: np.ndarray, sin: np.ndarray) -> np.ndarray:
        """The product, from [rows, angles]: [rows, d, d], or [1, d, d] if it has no angle."""
        singles: dict[int, np.ndarray] = {}  # multiplying these before widening is much cheaper
        total = None

        def absorb(on: tuple[int, ...], matrix: np.ndarray) -> None:
            nonlocal total
            wide = widen(matrix, on, self.qubits)
            total = wide if total is None else wide @ total

        for on, matrix, column in self.factors:
            if column is not None:
                c, s = cos[:, column, None, None], sin[:, column, None, None]
                matrix = matrix[0] + c * matrix[1] + s * matrix[2]
            if len(on) == 1:
                singles[on[0]] = matrix @ singles[on[0]] if on[0] in singles else matrix
                continue
            for wire in singles.keys() & on:
                absorb((wire,), singles.pop(wire))
            absorb(on, matrix)
        for wire, matrix in singles.items():
            absorb((wire,), matrix)
        assert total is not None
        return total if total.ndim == 3 else total[None]


def unitary_factor(op: Instruction) -> Factor:
    """Its θ is half the angle."""
    if isinstance(op, Turn):
        return Factor(op.qubits, _turn_unitary(op.word), op.column)
    assert isinstance(op, Gate), "only an engine for noise takes channels"
    return Factor(op.qubits, op.matrix)


@cache
def _turn_unitary(word: str) -> np.ndarray:
    identity = pauli_word("I" * len(word))
    return np.array([0 * identity, identity, -1j * pauli_word(word)])


def transfer_factor(op: Instruction) -> Factor:
    if isinstance(op, Turn):
        return Factor(op.qubits, turn_transfer(op.word), op.column)
    if isinstance(op, Fade):
        return Factor(op.qubits, fade_transfer(len(op.qubits)), op.column)
    return Factor(op.qubits, transfer_matrix(op))


def prepared(wires: int, factors: Iterable[Factor]) -> list[Factor]:
    """Transfer factors that start from the vector (1, 0, 0, ...), so a wire is free until used."""
    return [*(Factor((wire,), PREPARE) for wire in range(wires)), *factors]


def fuse(factors: Iterable[Factor]) -> list[Fused]:
    """No block is wider than its widest factor, and fixed factors are multiplied out."""
    blocks: list[Fused] = []
    latest: dict[int, Fused] = {}
    waiting: dict[int, list[Factor]] = defaultdict(list)
    for factor in _runs_multiplied(factors):
        on = factor.qubits
        block = latest.get(on[0])
        if block is not None and (len(on) == 1 or all([latest.get(w) is block for w in on[1:]])):
            append_factor(block.factors, factor)
        elif len(on) == 1:
            append_factor(waiting[on[0]], factor)
        else:
            blocks.append(Fused(on, [single for wire in on for single in waiting.pop(wire, ())]))
            blocks[-1].factors.append(factor)
            latest.update(dict.fromkeys(on, blocks[-1]))
    return blocks + [Fused((wire,), singles) for wire, singles in waiting.items()]


def _runs_multiplied(factors: Iterable[Factor]) -> list[Factor]:
    """Each run of fixed factors on one wire as one, which saves widening them one by one."""
    result: list[Factor] = []
    runs: dict[int, int] = {}
    for factor in factors:
        on, matrix, column = factor
        if column is not None or len(on) > 1:
            for wire in on:
                runs.pop(wire, None)
        elif (at := runs.setdefault(on[0], len(result))) < len(result):
            result[at] = Factor(on, matrix.dot(result[at].matrix))
            continue
        result.append(factor)
    return result


def append_factor(factors: list[Factor], new: Factor) -> None:
    """Multiplies it into the last factor on its wires where one of the two is fixed."""
    wires = set(new.qubits)
    for at in range(len(factors) - 1, -1, -1):
        on, matrix, column = factors[at]
        if wires.isdisjoint(on):
            continue
        if new.column is None and wires.issubset(on):
            factors[at] = Factor(on, widen(new.matrix, new.qubits, on) @ matrix, column)
            return
        if on == new.qubits and column is None:
            factors[at] = Factor(on, new.matrix @ matrix, new.column)
            return
        break
    factors.append(new)


def finishing_early(blocks: list[Fused], width: int) -> list[Fused]:
    """Repeatedly runs all that one wire needs, choosing the wire that involves the fewest new ones."""
    # needs[a, b]: the last block on wire b that must run before wire a is finished.
    needs = np.full((width, width), -1)
    for at, block in enumerate(blocks):
        on = list(block.qubits)
        cone = needs[on].max(axis=0)
        cone[on] = at
        needs[on] = cone
    home = np.array([block.qubits[0] for block in blocks])
    done, order = np.full(width, -1), list[int]()
    while (unfinished := np.flatnonzero(needs.diagonal() > done)).size:
        new = ((needs[unfinished] >= 0) & (done < 0)).sum(axis=1)
        reach = np.maximum(done, needs[unfinished[np.argmin(new)]])
        index = np.arange(len(blocks))
        order += index[(index > done[home]) & (index <= reach[home])].tolist()
        done = reach
    return [blocks[at] for at in order]


def in_row_blocks(
    angles: np.ndarray, values_a_row: int, run: Callable[[np.ndarray], np.ndarray]
) -> Iterable[np.ndarray]:
    """`run` on as many rows at a time as keep its memory small."""
    step = max(1, 2**22 // values_a_row)
    return (run(angles[start : start + step]) for start in ticking(range(0, len(angles), step)))
