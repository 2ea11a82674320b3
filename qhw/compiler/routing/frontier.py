"""A partly routed circuit, in Numba: the state that the router's search steps through.

A wire's gates are split into groups that commute, so a gate is ready once its group is the current
one on each of its wires. Ready gates whose qubits are neighbours run at once, which leaves only the
swaps to choose. A swap is cheap if it can merge with a gate that has just run on the same pair.
"""

from typing import NamedTuple

import numpy as np

from qhw.core.jit import kernel

Array = np.ndarray

GROUP_SIZE = 62
"""A group's gates are the bits of one word."""


class Circuit(NamedTuple):
    """The gates on two or more wires ("nodes"), with one "slot" for each wire of each."""

    nodes: np.ndarray  # [node, (first slot, slots, links, cost, cost of a merged swap)]
    slots: np.ndarray  # [slot, (wire, group, bit)]
    groups: np.ndarray  # [group, (first member, size)]; each wire ends with an empty group
    members: np.ndarray  # the nodes of each group
    first_group: np.ndarray  # [wire]


class Region(NamedTuple):
    """As many sites as the circuit has wires."""

    edges: np.ndarray  # [edge, 2]
    hops: np.ndarray  # [site, site]
    distance: np.ndarray  # [site, site], by error, in units of a typical coupler
    weight: np.ndarray  # [site, site], of the coupler itself


# A node's first wire must be next to each of the following LINKS wires: one for a two-qubit gate,
# two for a Toffoli block and none for a barrier.
FIRST, COUNT, LINKS, COST, MERGED = range(5)
NO_MERGE = 99

# A state is [row, wire]. MERGEABLE holds the gates of the LAST group that a swap may still join.
SITE, WIRE_AT, GROUP, TODO, LAST, MERGEABLE = range(6)
# Tuning is [field]: the gates in a swap that merges with nothing and in one with a blank wire, and
# the first wire that is blank.
SWAP, MOVE, BLANK = range(3)


@kernel(inline="always")
def gap(state: Array, nodes: Array, slots: Array, node: int, table: Array) -> float:
    """How much further than neighbours a node's linked qubits are."""
    first = nodes[node, FIRST]
    centre = state[SITE, slots[first, 0]]
    total = 0.0
    for link in range(nodes[node, LINKS]):
        total += table[centre, state[SITE, slots[first + 1 + link, 0]]] - 1
    return total


@kernel(inline="always")
def depth_of(state: Array, nodes: Array, slots: Array, node: int) -> int:
    depth = 0
    for slot in range(nodes[node, FIRST], nodes[node, FIRST] + nodes[node, COUNT]):
        depth = max(depth, slots[slot, 1] - state[GROUP, slots[slot, 0]])
    return depth


@kernel()
def _advance(
    state: Array, circuit: Circuit, region: Region, stack: Array, top: int, log: Array
) -> tuple[int, float]:
    """Runs all that can run, starting from the wires in stack[:top]. Returns a count and a cost."""
    nodes, slots, groups, members, _ = circuit
    done, spent = 0, 0.0
    while top:
        top -= 1
        wire = stack[top]
        group = state[GROUP, wire]
        for bit in range(groups[group, 1]):
            if state[GROUP, wire] != group or not state[TODO, wire] >> bit & 1:
                continue
            node = members[groups[group, 0] + bit]
            if depth_of(state, nodes, slots, node) or gap(state, nodes, slots, node, region.hops):
                continue
            if nodes[node, LINKS]:
                extra = gap(state, nodes, slots, node, region.weight)
                spent += extra * nodes[node, COST] / nodes[node, LINKS]
            if len(log):
                log[done] = node
            done += 1
            for slot in range(nodes[node, FIRST], nodes[node, FIRST] + nodes[node, COUNT]):
                on, mask = slots[slot, 0], 1 << slots[slot, 2]
                if state[LAST, on] != state[GROUP, on]:
                    state[LAST, on], state[MERGEABLE, on] = state[GROUP, on], 0
                if nodes[node, MERGED] != NO_MERGE:
                    state[MERGEABLE, on] |= mask
                state[TODO, on] ^= mask
                if not state[TODO, on]:
                    state[GROUP, on] += 1
                    state[TODO, on] = (1 << groups[state[GROUP, on], 1]) - 1
                    stack[top] = on
                    top += 1
    return done, spent


@kernel(inline="always")
def partner_of(
    state: Array, nodes: Array, slots: Array, groups: Array, members: Array, a: int, b: int
) -> int:
    """The gate that a swap of the wires a and b merges with, or −1."""
    if state[MERGEABLE, a] and state[MERGEABLE, b]:
        group = state[LAST, a]
        for bit in range(groups[group, 1]):
            if state[MERGEABLE, a] >> bit & 1:
                node = members[groups[group, 0] + bit]
                slot = nodes[node, FIRST] + (slots[nodes[node, FIRST], 0] == a)
                on_b = slots[slot, 0] == b and slots[slot, 1] == state[LAST, b]
                if on_b and state[MERGEABLE, b] >> slots[slot, 2] & 1:
                    return node
    return -1


@kernel(inline="always")
def price_of(nodes: Array, tuning: Array, partner: int, a: int, b: int) -> float:
    """The gates that a swap of the wires a and b adds."""
    alone = tuning[MOVE] if max(a, b) >= tuning[BLANK] else tuning[SWAP]
    return alone if partner < 0 else nodes[partner, MERGED]


@kernel()
def apply_swap(
    state: Array, circuit: Circuit, region: Region, edge: int, stack: Array, log: Array
) -> tuple[int, int, float]:
    """Applies a swap and all that it allows. Returns its partner, and `_advance`'s results."""
    nodes, slots, groups, members, _ = circuit
    p, q = region.edges[edge, 0], region.edges[edge, 1]
    a, b = state[WIRE_AT, p], state[WIRE_AT, q]
    partner = partner_of(state, nodes, slots, groups, members, a, b)
    if partner >= 0:
        for slot in range(nodes[partner, FIRST], nodes[partner, FIRST] + 2):
            state[MERGEABLE, slots[slot, 0]] ^= 1 << slots[slot, 2]
    state[WIRE_AT, p], state[WIRE_AT, q], state[SITE, a], state[SITE, b] = b, a, q, p
    stack[0], stack[1] = a, b
    done, spent = _advance(state, circuit, region, stack, np.int64(2), log)
    return partner, done, spent


@kernel()
def begin(
    state: Array, layout: Array, circuit: Circuit, region: Region, stack: Array, log: Array
) -> tuple[int, float]:
    for wire in range(len(layout)):
        group = circuit.first_group[wire]
        state[SITE, wire], state[WIRE_AT, layout[wire]] = layout[wire], wire
        state[GROUP, wire], state[TODO, wire] = group, (1 << circuit.groups[group, 1]) - 1
        state[LAST, wire], state[MERGEABLE, wire] = -1, 0
        stack[wire] = wire
    return _advance(state, circuit, region, stack, len(layout), log)


@kernel()
def sure_step(state: Array, circuit: Circuit, region: Region) -> int:
    """The edge that most shortens the shortest ready gate. Taking these always makes progress."""
    nodes, slots, groups, members, _ = circuit
    nearest, least = 0, np.inf
    for wire in range(state.shape[1]):
        for bit in range(groups[state[GROUP, wire], 1]):
            node = members[groups[state[GROUP, wire], 0] + bit]
            if state[TODO, wire] >> bit & 1 and not depth_of(state, nodes, slots, node):
                apart = gap(state, nodes, slots, node, region.hops)
                if apart < least:
                    nearest, least = node, apart
    best, shortest = 0, np.inf
    for edge in range(len(region.edges)):
        p, q = region.edges[edge, 0], region.edges[edge, 1]
        a, b = state[WIRE_AT, p], state[WIRE_AT, q]
        state[SITE, a], state[SITE, b] = q, p
        apart = gap(state, nodes, slots, nearest, region.hops)
        state[SITE, a], state[SITE, b] = p, q
        if apart < shortest:
            best, shortest = edge, apart
    return best


@kernel()
def replay(
    circuit: Circuit, region: Region, layout: Array, swaps: Array
) -> tuple[Array, Array, Array]:
    """The nodes in the order they run; for each swap, how many precede it and its partner or −1."""
    state = np.empty((6, len(layout)), np.int64)
    stack = np.empty(len(layout) + len(circuit.slots) + 2, np.int64)
    order = np.empty(len(circuit.nodes) + 1, np.int64)
    after, partners = np.empty_like(swaps), np.empty_like(swaps)
    done, _ = begin(state, layout, circuit, region, stack, order)
    for index in range(len(swaps)):
        after[index] = done
        partners[index], more, _ = apply_swap(
            state, circuit, region, swaps[index], stack, order[done:]
        )
        done += more
    return order[:done], after, partners


@kernel()
def swapped(layout: Array, edges: Array, swaps: Array) -> Array:
    """The site of each wire after the swaps."""
    site, wire_at = layout.copy(), np.empty_like(layout)
    for wire in range(len(layout)):
        wire_at[layout[wire]] = wire
    for edge in swaps:
        p, q = edges[edge, 0], edges[edge, 1]
        wire_at[p], wire_at[q] = wire_at[q], wire_at[p]
        site[wire_at[p]], site[wire_at[q]] = p, q
    return site
