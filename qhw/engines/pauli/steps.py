"""The blocks as the tables that the kernels read, and their entries for given angles."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, reduce
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from qhw.circuit.matrices import widen
from qhw.engines.fuse import Factor, Fused, prepared
from qhw.engines.pauli import kernels
from qhw.engines.pauli.blocks import WEAK, narrowest_sweep, sparse_blocks

_ROUNDING = 1e-7
# A derivative counts as the change over this many radians, so that its strings are kept too.
BLUR = 0.1

_Member = tuple[np.ndarray, list[int], np.ndarray, int]
"""A block's stack, its columns, the places of its entries that vary, and its first slot."""


class _Chains(NamedTuple):
    """Blocks of one size and number of angles.

    Attributes:
        matrices: [factors, 3, blocks, d, d]: A, B and C of each factor, in order of time.
        columns: [factors, blocks].
        places, slots: The entries that depend on an angle, in a flat [blocks, d, d] and in a table.
    """

    matrices: np.ndarray
    columns: np.ndarray
    places: np.ndarray
    slots: np.ndarray

    def factors(self, angles: np.ndarray) -> Iterator[np.ndarray]:
        """Each as [rows, blocks, d, d]."""
        for (a, b, c), columns in zip(self.matrices, self.columns, strict=True):
            turned = angles[:, columns, None, None]
            yield a + np.cos(turned) * b + np.sin(turned) * c


class Derivative(NamedTuple):
    """Of some of a table's slots, each block's by one of the angles.

    Attributes:
        starts: Where each block begins among the slots.
        values: [rows, slots].
    """

    columns: np.ndarray
    slots: np.ndarray
    starts: np.ndarray
    values: np.ndarray

    def add_chained(self, by_slot: np.ndarray, by_angle: np.ndarray) -> None:
        """The chain rule, from a gradient as [rows, all slots] into one as [rows, angles]."""
        by_block = np.add.reduceat(self.values * by_slot[:, self.slots], self.starts, axis=1)
        np.add.at(by_angle.T, self.columns, by_block.T)


class Steps:
    """A list of transfer factors on wires that start in |0⟩, ready to be run backwards.

    Attributes:
        arrays: What `kernels.propagate` takes as its steps.
        ranks: The order in which the wires finish.
        slots: The length of a `table`'s row.
        numbers_a_row: About how many the chain rule holds at once for each row.
    """

    def __init__(self, width: int, factors: Iterable[Factor]) -> None:
        blocks = sparse_blocks(prepared(width, factors))
        stacks = [_stack(block) for block in blocks]
        order, self.ranks = narrowest_sweep(blocks, width, list(map(_is_diagonal, stacks)))
        blocks, stacks = [blocks[at] for at in order], [stacks[at] for at in order]

        kinds, rows, entries, reaches = [], [], [], []
        alike: dict[tuple[int, ...], list[_Member]] = defaultdict(list)
        self.slots, count = 1, 0
        for block, stack in zip(blocks, stacks, strict=True):
            fixed, reach = _fixed_and_reach(stack)
            present, varies = (np.abs(fixed) > _ROUNDING) | (reach > _ROUNDING), reach > _ROUNDING
            given, new = np.nonzero(present)
            own = np.zeros(len(given), kernels.ENTRY)
            own["mean"], own["flip"] = fixed[present], given ^ new
            own["growth"] = _weights(len(fixed))[new] - _weights(len(fixed))[given]
            if changing := int(varies.sum()):
                own["slot"][varies[present]] = self.slots + np.arange(changing)
                columns = [f.column or 0 for f in block.factors]
                alike[stack.shape].append((stack, columns, np.flatnonzero(varies), self.slots))
                reaches.append(reach[varies])
                self.slots += changing
            kinds.append(_kind(present, changing > 0))
            rows.append(count + np.searchsorted(given, np.arange(len(fixed) + 1)))
            entries.append(own)
            count += len(own)

        self._entries = np.concatenate(entries, dtype=kernels.ENTRY)
        self._varying = np.flatnonzero(self._entries["slot"])
        self._reach = np.minimum(np.concatenate([[], *reaches]), 1)
        self._chains = [_chains(members) for members in alike.values()]
        self.numbers_a_row = 1 + sum(chains.matrices.size for chains in self._chains)
        self.count = len(blocks)
        self.letter_marks = _letter_marks(width)
        self.arrays = (
            *_wires_and_ends(blocks),
            np.array(kinds),
            np.cumsum([0, *map(len, rows)]),
            np.concatenate(rows).astype(np.uint32),
            np.array([np.diff(starts).max() for starts in rows]),
            self.letter_marks,
        )

    def table(self, angles: np.ndarray) -> np.ndarray:
        """[rows, slots]: a one, and then the entries that depend on the angles."""
        table = np.ones((len(angles), self.slots))
        for chains in self._chains:
            product = reduce(_followed_by, chains.factors(angles))
            table[:, chains.slots] = product.reshape(len(angles), -1)[:, chains.places]
        return table

    def entries(self, table: np.ndarray, *, gradient: bool) -> np.ndarray:
        """Each entry's mean over the rows, and a variance that says how much more it may matter."""
        entries: np.ndarray = self._entries.copy()
        entries["mean"][self._varying] = table[:, 1:].mean(axis=0)
        spread = table[:, 1:].var(axis=0) + gradient * (BLUR * self._reach) ** 2
        entries["variance"][self._varying] = spread
        # Many weak branches can add up with one sign, so they count by their size, not its square.
        size = np.abs(entries["mean"])
        entries["variance"] += np.maximum(WEAK - size, 0) * size
        return entries

    def derivatives(self, angles: np.ndarray) -> list[Derivative]:
        """Of `table`: for each factor of each kind of block, its entries' by its angle."""
        found = []
        for chains in self._chains:
            factors = list(chains.factors(angles))
            earlier = [np.eye(factors[0].shape[-1]), *accumulate(factors[:-1], _followed_by)]
            starts = np.searchsorted(
                chains.places, np.arange(len(chains.columns.T)) * earlier[0].size
            )
            later = earlier[0]
            for at in reversed(range(len(factors))):
                (_, b, c), columns = chains.matrices[at], chains.columns[at]
                turned = angles[:, columns, None, None]
                change = np.cos(turned) * c - np.sin(turned) * b
                change = change @ earlier[at] if at else change
                change = later @ change if later.ndim > 2 else change
                values = change.reshape(len(angles), -1)[:, chains.places]
                found.append(Derivative(columns, chains.slots, starts, values))
                if at:
                    later = later @ factors[at] if later.ndim > 2 else factors[at]
        return found


def _followed_by(so_far: np.ndarray, factor: np.ndarray) -> np.ndarray:
    return factor @ so_far


def _stack(block: Fused) -> np.ndarray:
    """[factors, 3, d, d], on all of the block's wires."""
    stack = np.zeros((len(block.factors), 3, *[4 ** len(block.qubits)] * 2))
    for parts, (on, matrix, column) in zip(stack, block.factors, strict=True):
        parts[0 if column is None else slice(None)] = widen(matrix, on, block.qubits)
    return stack


def _fixed_and_reach(stack: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The part of the product that has no angle, and a bound on the rest."""
    fixed, reach = stack[0, 0], np.hypot(stack[0, 1], stack[0, 2])
    for a, b, c in stack[1:]:
        turning = np.hypot(b, c)
        fixed, reach = a @ fixed, (np.abs(a) + turning) @ reach + turning @ np.abs(fixed)
    return fixed, reach


def _is_diagonal(stack: np.ndarray) -> bool:
    """Whether it only multiplies each entry of a density matrix by a number."""
    labels = _entry_labels(stack.shape[-1])
    return bool(np.abs(stack @ labels - labels @ stack).max() < _ROUNDING)


@cache
def _entry_labels(size: int) -> np.ndarray:
    """One matrix that has each entry of a density matrix as an eigenvector of its own value."""
    wires = range(round(np.log2(size) / 2))
    left = np.array([[0, 0, 0, 1], [0, 0, -1j, 0], [0, 1j, 0, 0], [1, 0, 0, 0]])  # ρ → Z ρ
    both = left.real + left.imag
    return np.sum([3**wire * widen(both, (wire,), wires) for wire in wires], axis=0)


@cache
def _weights(size: int) -> np.ndarray:
    """How many letters of each string are not I."""
    return np.array([len(np.base_repr(at, 4).replace("0", "")) for at in range(size)])


def _kind(present: np.ndarray, varies: bool) -> int:
    if present[1:, 0].any():
        return kernels.SHORTENS
    one_for_one = (present.sum(axis=0) == 1).all() and (present.sum(axis=1) == 1).all()
    return kernels.PERMUTES if one_for_one and not varies else kernels.BRANCHES


def _chains(members: list[_Member]) -> _Chains:
    stacks, columns, places, first_slots = zip(*members, strict=True)
    size = stacks[0][0, 0].size
    return _Chains(
        np.stack(stacks, axis=2),
        np.array(columns).T,
        np.concatenate([at * size + own for at, own in enumerate(places)]),
        np.concatenate(
            [s + np.arange(len(own)) for s, own in zip(first_slots, places, strict=True)]
        ),
    )


def _wires_and_ends(blocks: list[Fused]) -> tuple[np.ndarray, np.ndarray]:
    """[steps, wires], padded with −1; and whether each wire has no later step."""
    wires = np.full((len(blocks), max(len(block.qubits) for block in blocks)), -1)
    ends, last = np.zeros(wires.shape, bool), {}
    for step, block in enumerate(blocks):
        wires[step, : len(block.qubits)] = block.qubits
        last.update({wire: (step, at) for at, wire in enumerate(block.qubits)})
    ends[tuple(np.array(list(last.values())).T)] = True
    return wires, ends


def _letter_marks(width: int) -> np.ndarray:
    """[wire, letter], with the XOR of two letters' marks being that of the letters' XOR."""
    low, high = np.random.default_rng(0).integers(2**64, size=(2, width), dtype=np.uint64)
    return np.stack([0 * low, low, high, low ^ high], axis=1)
