"""The router's quick search, for circuits too large for a beam: always take the best swap.

A swap is taken only if it brings coming gates closer on the whole, so swaps never go in circles.
Where none does, the shortest ready gate is brought together directly.
"""

import numpy as np

from qhw.compiler.routing.frontier import (
    COUNT,
    DEPTH,
    FADE,
    FIRST,
    GROUP,
    SITE,
    WIRE_AT,
    Array,
    Circuit,
    Region,
    apply_swap,
    begin,
    partner_of,
    price_of,
    sure_step,
    tension_of,
)
from qhw.core.jit import kernel


@kernel(nogil=True)
def descend(circuit: Circuit, region: Region, layout: Array, tuning: Array) -> tuple[float, Array]:
    """Returns the routing's cost and the edges to swap."""
    nodes, slots, groups, members, _ = circuit
    edges, hops, distance, weight = region
    wires = len(layout)
    fades = tuning[FADE] ** np.arange(int(tuning[DEPTH]))
    state = np.empty((6, wires), np.int64)
    stack, log = np.empty(wires + len(slots) + 2, np.int64), np.empty(len(nodes) + 1, np.int64)
    done, spent = begin(state, layout, circuit, region, stack, log)
    left, direct = len(nodes) - done, False
    stale, now, gain = np.ones(wires, np.bool_), np.zeros((wires, 2)), np.zeros(len(edges))
    swaps = []
    stalled, patience = 0, wires * hops.max()
    while left:
        edge = -1
        if not direct:
            for wire in np.flatnonzero(stale):
                now[wire, 0], now[wire, 1] = tension_of(
                    state, nodes, slots, groups, members, hops, distance, wire, fades
                )
            for at in range(len(edges)):
                p, q = edges[at, 0], edges[at, 1]
                a, b = state[WIRE_AT, p], state[WIRE_AT, q]
                if not (stale[a] or stale[b]):
                    continue
                gain[at] = 0.0
                if now[a, 1] + now[b, 1]:
                    state[SITE, a], state[SITE, b] = q, p
                    for wire in (a, b):
                        after, _ = tension_of(
                            state, nodes, slots, groups, members, hops, distance, wire, fades
                        )
                        gain[at] += now[wire, 0] - after
                    state[SITE, a], state[SITE, b] = p, q
                    partner = partner_of(state, nodes, slots, groups, members, a, b)
                    gain[at] /= weight[p, q] * (
                        1 + max(0.0, price_of(nodes, tuning, partner, a, b))
                    )
            stale[:] = False
            edge = int(np.argmax(gain))
            direct = gain[edge] < 0.02 or stalled > patience
        if direct:
            edge = sure_step(state, circuit, region)
        p, q = edges[edge, 0], edges[edge, 1]
        a, b = state[WIRE_AT, p], state[WIRE_AT, q]
        partner, done, extra = apply_swap(state, circuit, region, edge, stack, log)
        spent += extra + price_of(nodes, tuning, partner, a, b) * weight[p, q]
        left, direct, stalled = left - done, direct and not done, 0 if done else stalled + 1
        swaps.append(edge)
        for wire in (a, b):
            _mark_partners(state, circuit, wire, len(fades), stale)
        for node in log[:done]:
            for slot in range(nodes[node, FIRST], nodes[node, FIRST] + nodes[node, COUNT]):
                _mark_partners(state, circuit, slots[slot, 0], len(fades), stale)
    return spent, np.array(swaps, dtype=np.int64)


@kernel()
def _mark_partners(state: Array, circuit: Circuit, wire: int, depth: int, stale: Array) -> None:
    """The wire, and all that it meets in its next groups."""
    nodes, slots, groups, members, _ = circuit
    stale[wire] = True
    for group in range(state[GROUP, wire], state[GROUP, wire] + depth):
        if not groups[group, 1]:
            break
        for node in members[groups[group, 0] : groups[group, 0] + groups[group, 1]]:
            for slot in range(nodes[node, FIRST], nodes[node, FIRST] + nodes[node, COUNT]):
                stale[slots[slot, 0]] = True
