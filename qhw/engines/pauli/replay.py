"""A recorded propagation, run again for eight rows at a time, and its reverse sweep."""

from typing import Any

import numpy as np

from qhw.core.jit import kernel
from qhw.engines.lanes.simd import LANES, fma, load, splat, store


@kernel(nogil=True)
def replay(edges: Any, leaks: Any, end: int, table: Any, upstream: Any, slopes: Any) -> Any:
    """The value of the node `end`, and the sum of the dropped squares, each as [chunks, lanes].

    Args:
        table: [chunks, slots × lanes], the entries that depend on angles. Slot 0 holds ones.
        upstream: [chunks, lanes], or no chunks for no gradient.
        slopes: In the shape of `table`. The gradient of Σ upstream · value is added to it.
    """
    zero = splat(np.float32(0))
    nodes = np.empty(len(leaks) * LANES, np.float32)
    back = np.empty(len(nodes) if len(upstream) else 0, np.float32)
    values, lost = np.zeros((2, len(table), LANES), np.float32)
    for chunk in range(len(table)):
        entries = table[chunk]
        nodes[:] = 0
        nodes[:LANES] = 1
        for edge in edges:
            branch = fma(splat(edge.scale), load(entries, edge.slot), zero)
            store(nodes, edge.child, fma(branch, load(nodes, edge.parent), load(nodes, edge.child)))
        squares = zero
        for node in range(len(leaks)):
            value = load(nodes, node)
            squares = fma(fma(value, value, zero), splat(leaks[node]), squares)
        store(lost[chunk], 0, squares)
        if end < 0:
            continue
        store(values[chunk], 0, load(nodes, end))
        if len(upstream):
            back[:] = 0
            store(back, end, load(upstream[chunk], 0))
            _reverse(edges, entries, nodes, back, slopes[chunk])
    return values, lost


@kernel(nogil=True)
def _reverse(edges: Any, entries: Any, nodes: Any, back: Any, slopes: Any) -> None:
    zero = splat(np.float32(0))
    for edge in edges[::-1]:
        pull = fma(splat(edge.scale), load(back, edge.child), zero)
        store(back, edge.parent, fma(pull, load(entries, edge.slot), load(back, edge.parent)))
        store(slopes, edge.slot, fma(pull, load(nodes, edge.parent), load(slopes, edge.slot)))
