"""A circuit as few sparse blocks, in an order that keeps the sum of strings small."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from qhw.engines.fuse import Factor, Fused, append_factor, finishing_early

WEAK = 0.05
"""A branch below this, such as relaxation's or crosstalk's, hardly adds strings."""

_WIDEST_FOR_A_SEARCH = 400  # its time grows as the cube of the width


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


def narrowest_sweep(
    blocks: Sequence[Fused], width: int, diagonal: Sequence[bool]
) -> tuple[np.ndarray, np.ndarray]:
    """An order for the blocks, backwards in time, and the rank in which each wire finishes in it.

    At its start, a wire's letter becomes a number. The sooner wires get there, the sooner strings
    merge or vanish, and the better the threshold sees what they are worth. So of a few ways across
    the circuit, this takes the one with the fewest wires under way at once.
    """
    pairs = np.array([(0, 0), *((b.qubits[0], wire) for b in blocks for wire in b.qubits[1:])])
    graph = sparse.csr_matrix((np.ones(len(pairs)), tuple(pairs.T)), shape=(width, width))
    across = reverse_cuthill_mckee(graph + graph.T, symmetric_mode=True)
    ways = [across, across[::-1]]
    if width <= _WIDEST_FOR_A_SEARCH:
        latest_first = finishing_early(list(blocks[::-1]), width)
        ways.append([*dict.fromkeys(w for b in latest_first[::-1] for w in b.qubits)][::-1])
    sweeps = [(_order(blocks, ranks, diagonal), ranks) for ranks in map(np.argsort, ways)]
    return min(sweeps, key=lambda sweep: _time_under_way(blocks, sweep[0]))


def _time_under_way(blocks: Sequence[Fused], order: np.ndarray) -> int:
    """From each wire's first step to its last, summed over the wires."""
    uses = [(wire, step) for step, at in enumerate(order.tolist()) for wire in blocks[at].qubits]
    return sum(dict(uses).values()) - sum(dict(reversed(uses)).values())


def _order(blocks: Sequence[Fused], ranks: np.ndarray, diagonal: Sequence[bool]) -> np.ndarray:
    """All that the wire of each rank still needs, in turn. Diagonal blocks may pass one another."""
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
