"""P(bits out | bits in) of many small noisy blocks at once, in double precision."""

from collections.abc import Sequence

import numpy as np

from qhw.core.jit import kernel
from qhw.engines.bitsliced.blocks import Fixed
from qhw.noise import transfer_matrix

Array = np.ndarray

_WIDEST = 3


def mean_tables(blocks: Sequence[tuple[tuple[int, ...], list[list[Fixed]]]]) -> list[Array]:
    """For each block's wires and equally likely lists of operations, its table as [in, out]."""
    cases = [(at, ops) for at, (_, of_block) in enumerate(blocks) for ops in of_block]
    if not cases:
        return []
    every = [op for _, ops in cases for op in ops]
    # Most operations are the very objects of earlier blocks, and need no matrix of their own.
    _, first, steps = np.unique(
        np.fromiter(map(id, every), np.int64), return_index=True, return_inverse=True
    )
    distinct = [every[at] for at in first.tolist()]
    matrices = [transfer_matrix(op).ravel() for op in distinct]
    sums = np.zeros((len(blocks), 2**_WIDEST, 2**_WIDEST))
    _add_tables(
        _padded([wires for wires, _ in blocks]),
        np.array([(at, len(ops)) for at, ops in cases]),
        steps,
        _padded([op.qubits for op in distinct]),
        np.cumsum([0, *map(len, matrices)]),
        np.concatenate(matrices),
        sums,
    )
    return [
        total[: 2 ** len(wires), : 2 ** len(wires)] / len(of_block)
        for total, (wires, of_block) in zip(sums, blocks, strict=True)
    ]


def _padded(wires: list[tuple[int, ...]]) -> Array:
    """Rows of how many there are, and then each."""
    return np.array([(len(on), *on, 0, 0)[: 1 + _WIDEST] for on in wires], np.int64)


@kernel(nogil=True)
def _add_tables(
    wires: Array, cases: Array, steps: Array, on: Array, starts: Array, entries: Array, sums: Array
) -> None:
    """Takes each basis state through each case as a Pauli vector, two index bits to a wire.

    Args:
        cases: [case, (block, number of steps)].
        steps: The cases' operations one after the other, as rows of `on`.
        starts: Where each operation's transfer matrix begins in `entries`.
    """
    before, after = np.empty((4**_WIDEST, 2**_WIDEST)), np.empty((4**_WIDEST, 2**_WIDEST))
    places, done = np.empty(4**_WIDEST, np.int64), 0
    for case in range(len(cases)):
        block, count = cases[case, 0], cases[case, 1]
        width = wires[block, 0]
        before[:] = 0
        for string in range(2**width):
            for bits in range(2**width):
                before[_z_place(string), bits] = _sign(string & bits)
        for op in steps[done : done + count]:
            places[0], size = 0, 1
            for k in range(on[op, 0], 0, -1):
                position = 1
                while wires[block, position] != on[op, k]:
                    position += 1
                for index in range(size, 4 * size):
                    places[index] = places[index - size] + 4 ** (width - position)
                size *= 4
            after[: 4**width] = 0
            for rest in range(4**width):
                if rest & places[size - 1]:
                    continue
                for row in range(size):
                    for column in range(size):
                        entry = entries[starts[op] + row * size + column]
                        if entry != 0:
                            to, source = rest + places[row], rest + places[column]
                            for bits in range(2**_WIDEST):
                                after[to, bits] += entry * before[source, bits]
            before, after = after, before
        done += count
        for string in range(2**width):
            for bits in range(2**width):
                for out in range(2**width):
                    term = _sign(string & out) * before[_z_place(string), bits]
                    sums[block, bits, out] += term / 2**width


@kernel(forceinline=True)
def _z_place(string: int) -> int:
    return 3 * (string & 1) + 6 * (string & 2) + 12 * (string & 4)


@kernel(forceinline=True)
def _sign(bits: int) -> int:
    return 1 - 2 * ((bits ^ bits >> 1 ^ bits >> 2) & 1)
