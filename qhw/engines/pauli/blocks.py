"""A circuit as few sparse blocks, in an order that keeps the sum of strings small."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from qhw.engines.fuse import Factor, Fused, append_factor

WEAK = 0.05
"""A branch below this, such as relaxation's or crosstalk's, hardly adds strings."""


def sparse_blocks(factors: Iterable[Factor]) -> list[Fused]:
    """Runs on one wire become one block, and so does a wider gate with the weak steps after it.

    Fusing more would make the matrices dense, with no truncation between their factors.
    """
    blocks: list[Fused] = []
    latest: dict[int, Fused] = {}
    runs: dict[int, list[Factor]] = defaultdict(list)

    def place(on: tuple[int, ...], new: list[Factor]) -> None:
        block = latest.get(on[0])
        within = block is not None and all(latest.get(wire) is block for wire in on)
        if block is not None and within and all(map(_is_weak, new)):
            for factor in new:
                append_factor(block.factors, factor)
        else:
            blocks.append(Fused(on, new))
            latest.update(dict.fromkeys(on, blocks[-1]))

    for factor in factors:
        if len(factor.qubits) == 1:
            append_factor(runs[factor.qubits[0]], factor)
            continue
        for wire in factor.qubits:
            if wire in runs:
                place((wire,), runs.pop(wire))
        place(factor.qubits, [factor])
    for wire, run in runs.items():
        place((wire,), run)
    return blocks


def _is_weak(factor: Factor) -> bool:
    """Whether it leaves each string nearly as it is."""
    fixed, *turning = factor.matrix if factor.column is not None else [factor.matrix]
    large = np.abs(fixed) > WEAK
    np.fill_diagonal(large, False)
    return not large.any() and all(np.abs(part).max() <= WEAK for part in turning)


def wire_ranks(blocks: Sequence[Fused], width: int) -> np.ndarray:
    """Each wire's place in a sweep across the circuit, from one side to the other."""
    pairs = np.array([(0, 0), *((b.qubits[0], wire) for b in blocks for wire in b.qubits[1:])])
    graph = sparse.csr_matrix((np.ones(len(pairs)), tuple(pairs.T)), shape=(width, width))
    return np.argsort(reverse_cuthill_mckee(graph + graph.T, symmetric_mode=True))


def sweep_order(blocks: Sequence[Fused], ranks: np.ndarray, diagonal: Sequence[bool]) -> np.ndarray:
    """The blocks backwards in time, so that the wires reach their start in order of rank.

    There a wire's letter becomes a number. Strings then merge or vanish long before the end, and
    the threshold sees what they are really worth. Diagonal blocks may pass one another.
    """
    before_diagonals, after_all = ranks.tolist(), ranks.tolist()
    stages = []
    for block, commutes in zip(blocks, diagonal, strict=True):
        stage = min((before_diagonals if commutes else after_all)[wire] for wire in block.qubits)
        stages.append(stage)
        for wire in block.qubits:
            after_all[wire] = min(after_all[wire], stage)
            if not commutes:
                before_diagonals[wire] = stage
    return np.lexsort((-np.arange(len(blocks)), stages))
