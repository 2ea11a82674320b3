"""The router's search, in Numba: a beam over sequences of swaps.

A wire's gates are split into groups that commute, so a gate is ready once its group is the current
one on each of its wires. Ready gates whose qubits are neighbours run at once, which leaves only the
swaps to choose. A swap is cheap if it can merge with a gate that has just run on the same pair.
States compete with those that have spent as many gates on swaps.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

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
# Its record is [field].
SPENT, LEFT, STALL, EDGE, TRAIL, SCORE = range(6)
# Tuning is [field]: what a gate still to run and a step of distance count, how that fades with
# depth, how many groups to look ahead, and the gates in a swap that merges with nothing.
PER_GATE, PER_STEP, FADE, DEPTH, SWAP = range(5)


@njit(cache=True, inline="always")
def _apart(state: Array, nodes: Array, slots: Array, node: int, table: Array) -> float:
    """How much further than neighbours a node's linked qubits are."""
    first = nodes[node, FIRST]
    centre = state[SITE, slots[first, 0]]
    total = 0.0
    for link in range(nodes[node, LINKS]):
        total += table[centre, state[SITE, slots[first + 1 + link, 0]]] - 1
    return total


@njit(cache=True, inline="always")
def _depth(state: Array, nodes: Array, slots: Array, node: int) -> int:
    depth = 0
    for slot in range(nodes[node, FIRST], nodes[node, FIRST] + nodes[node, COUNT]):
        depth = max(depth, slots[slot, 1] - state[GROUP, slots[slot, 0]])
    return depth


@njit(cache=True)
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
            if _depth(state, nodes, slots, node) or _apart(state, nodes, slots, node, region.hops):
                continue
            if nodes[node, LINKS]:
                extra = _apart(state, nodes, slots, node, region.weight)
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


@njit(cache=True, inline="always")
def _partner(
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


@njit(cache=True)
def _swap(
    state: Array, circuit: Circuit, region: Region, edge: int, stack: Array, log: Array
) -> tuple[int, int, float]:
    """Applies a swap and all that it allows. Returns its partner, and `_advance`'s results."""
    nodes, slots, groups, members, _ = circuit
    p, q = region.edges[edge, 0], region.edges[edge, 1]
    a, b = state[WIRE_AT, p], state[WIRE_AT, q]
    partner = _partner(state, nodes, slots, groups, members, a, b)
    if partner >= 0:
        for slot in range(nodes[partner, FIRST], nodes[partner, FIRST] + 2):
            state[MERGEABLE, slots[slot, 0]] ^= 1 << slots[slot, 2]
    state[WIRE_AT, p], state[WIRE_AT, q], state[SITE, a], state[SITE, b] = b, a, q, p
    stack[0], stack[1] = a, b
    done, spent = _advance(state, circuit, region, stack, np.int64(2), log)
    return partner, done, spent


@njit(cache=True)
def _start(
    state: Array, layout: Array, circuit: Circuit, region: Region, stack: Array, log: Array
) -> tuple[int, float]:
    for wire in range(len(layout)):
        group = circuit.first_group[wire]
        state[SITE, wire], state[WIRE_AT, layout[wire]] = layout[wire], wire
        state[GROUP, wire], state[TODO, wire] = group, (1 << circuit.groups[group, 1]) - 1
        state[LAST, wire], state[MERGEABLE, wire] = -1, 0
        stack[wire] = wire
    return _advance(state, circuit, region, stack, len(layout), log)


@njit(cache=True, inline="always")
def _tension(
    state: Array,
    nodes: Array,
    slots: Array,
    groups: Array,
    members: Array,
    hops: Array,
    distance: Array,
    wire: int,
    fades: Array,
) -> tuple[float, int]:
    """How far a wire is from its coming partners, and how many of its ready gates are blocked."""
    tension, blocked, seen = 0.0, 0, 0
    group, todo = state[GROUP, wire], state[TODO, wire]
    for ahead in range(len(fades)):
        size = groups[group + ahead, 1]
        if size == 0 or seen > 2 * len(fades):
            break
        for bit in range(size):
            if ahead or todo >> bit & 1:
                node = members[groups[group + ahead, 0] + bit]
                depth = _depth(state, nodes, slots, node)
                seen += 1
                if depth < len(fades):
                    tension += fades[depth] * _apart(state, nodes, slots, node, distance)
                    if depth == 0 and _apart(state, nodes, slots, node, hops) > 0:
                        blocked += 1
    return tension, blocked


@njit(cache=True)
def _score(state: Array, circuit: Circuit, region: Region, fades: Array) -> float:
    nodes, slots, groups, members, _ = circuit
    hops, distance = region.hops, region.distance
    total = 0.0
    for wire in range(state.shape[1]):
        total += _tension(state, nodes, slots, groups, members, hops, distance, wire, fades)[0]
    return total / 2


@njit(cache=True)
def _rate_swaps(
    state: Array,
    circuit: Circuit,
    region: Region,
    tuning: Array,
    fades: Array,
    change: Array,
    price: Array,
    now: Array,
) -> None:
    """For each edge, the gates that a swap costs and about how it changes the state's score."""
    nodes, slots, groups, members, _ = circuit
    edges, hops, distance, weight = region
    for wire in range(state.shape[1]):
        now[wire, 0], now[wire, 1] = _tension(
            state, nodes, slots, groups, members, hops, distance, wire, fades
        )
    for edge in range(len(edges)):
        p, q = edges[edge, 0], edges[edge, 1]
        a, b = state[WIRE_AT, p], state[WIRE_AT, q]
        partner = _partner(state, nodes, slots, groups, members, a, b)
        price[edge] = tuning[SWAP] if partner < 0 else nodes[partner, MERGED]
        if partner < 0 and now[a, 1] + now[b, 1] == 0:
            change[edge] = np.inf
            continue
        change[edge] = price[edge] * weight[p, q]
        state[SITE, a], state[SITE, b] = q, p
        for wire in (a, b):
            tension, blocked = _tension(
                state, nodes, slots, groups, members, hops, distance, wire, fades
            )
            change[edge] += tension - now[wire, 0] + tuning[PER_GATE] * (blocked - now[wire, 1])
        state[SITE, a], state[SITE, b] = p, q


@njit(cache=True)
def _sure_step(state: Array, circuit: Circuit, region: Region) -> int:
    """The edge that most shortens the earliest ready gate. Taking these always makes progress."""
    nodes, slots, groups, members, _ = circuit
    earliest = len(nodes)
    for wire in range(state.shape[1]):
        for bit in range(groups[state[GROUP, wire], 1]):
            node = members[groups[state[GROUP, wire], 0] + bit]
            if state[TODO, wire] >> bit & 1 and not _depth(state, nodes, slots, node):
                earliest = min(earliest, node)
    best, shortest = 0, np.inf
    for edge in range(len(region.edges)):
        p, q = region.edges[edge, 0], region.edges[edge, 1]
        a, b = state[WIRE_AT, p], state[WIRE_AT, q]
        state[SITE, a], state[SITE, b] = q, p
        apart = _apart(state, nodes, slots, earliest, region.hops)
        state[SITE, a], state[SITE, b] = p, q
        if apart < shortest:
            best, shortest = edge, apart
    return best


@njit(cache=True)
def _fingerprint(state: Array) -> int:
    value = 0
    for row in (SITE, GROUP, TODO, MERGEABLE):
        for wire in range(state.shape[1]):
            value = (value ^ (value >> 29)) * 6364136223846793005 + state[row, wire] + 1
    return value


@njit(cache=True, nogil=True)
def search(
    circuit: Circuit, region: Region, layouts: Array, width: int, tuning: Array
) -> tuple[float, int, Array]:
    """Returns the best routing found: its cost, its row of `layouts`, and the edges to swap."""
    wires, edges = layouts.shape[1], len(region.edges)
    ring = int(tuning[SWAP]) + 1  # a state's children are at most this many levels ahead
    room = max(3 * width, len(layouts))
    fades = tuning[PER_STEP] * tuning[FADE] ** np.arange(int(tuning[DEPTH]))
    patience = 4 + 2 * region.hops.max()

    states = np.empty((ring, room, 6, wires), np.int64)
    records = np.empty((ring, room, 6))
    offers = np.empty((ring, ring * width * edges + 1, 4), np.int64)  # level, state, edge, price
    guesses = np.empty(offers.shape[:2])
    offered = np.zeros(ring, np.int64)
    trail = np.empty((1024, 2), np.int64)  # (earlier entry, edge), or (−1, layout)
    entries = 0
    stack = np.empty(wires + len(circuit.slots) + 2, np.int64)
    no_log = np.empty(0, np.int64)
    change, price, now = np.empty(edges), np.empty(edges), np.empty((wires, 2))
    prints = np.empty(room, np.int64)

    best_cost, best_entry, last_level = np.inf, -1, 2**62
    level = 0
    while level <= last_level:
        at = level % ring
        count = len(layouts) if level == 0 else min(3 * width, offered[at])
        order = np.argsort(guesses[at, : offered[at]])
        offered[at] = 0
        for index in range(count):
            state, record = states[at, index], records[at, index]
            if level == 0:
                done, spent = _start(state, layouts[index], circuit, region, stack, no_log)
                record[SPENT], record[LEFT] = spent, len(circuit.nodes) - done
                record[STALL], record[EDGE], record[TRAIL] = 0, index, -1
            else:
                origin, parent, edge, paid = offers[at, order[index]]
                before = records[origin, parent]
                for row in range(6):
                    for wire in range(wires):
                        state[row, wire] = states[origin, parent, row, wire]
                _, done, spent = _swap(state, circuit, region, edge, stack, no_log)
                spent += paid * region.weight[region.edges[edge, 0], region.edges[edge, 1]]
                record[SPENT], record[LEFT] = before[SPENT] + spent, before[LEFT] - done
                record[STALL] = 0 if done else before[STALL] + 1
                record[EDGE], record[TRAIL] = edge, before[TRAIL]
            ahead = tuning[PER_GATE] * record[LEFT] + _score(state, circuit, region, fades)
            record[SCORE] = record[SPENT] + ahead if record[LEFT] else -1e9 + record[SPENT]

        kept = 0
        for index in np.argsort(records[at, :count, SCORE].copy()):
            state, record = states[at, index], records[at, index]
            prints[kept] = _fingerprint(state)
            repeated = False
            for other in range(kept):
                repeated |= prints[other] == prints[kept]
            if repeated:
                continue
            if entries == len(trail):
                trail = np.concatenate((trail, trail))
            trail[entries, 0], trail[entries, 1] = record[TRAIL], record[EDGE]
            record[TRAIL] = entries
            entries += 1
            if record[LEFT] == 0:
                if record[SPENT] < best_cost:
                    best_cost, best_entry = record[SPENT], entries - 1
                last_level = min(last_level, level + ring - 2)
                continue
            _rate_swaps(state, circuit, region, tuning, fades, change, price, now)
            if level and record[STALL]:
                change[int(record[EDGE])] = np.inf  # do not undo a swap that achieved nothing
            if record[STALL] > patience or change.min() == np.inf:
                change[:] = np.inf
                change[_sure_step(state, circuit, region)] = 0.0
            for edge in range(edges):
                if change[edge] < np.inf:
                    to = (level + min(max(1, int(price[edge])), ring - 1)) % ring
                    offer = offers[to, offered[to]]
                    offer[0], offer[1], offer[2], offer[3] = at, index, edge, price[edge]
                    guesses[to, offered[to]] = record[SCORE] + change[edge]
                    offered[to] += 1
            kept += 1
            if kept == width:
                break
        level += 1

    swaps = []
    while trail[best_entry, 0] >= 0:
        swaps.append(trail[best_entry, 1])
        best_entry = trail[best_entry, 0]
    return best_cost, trail[best_entry, 1], np.array(swaps[::-1], dtype=np.int64)


@njit(cache=True)
def replay(
    circuit: Circuit, region: Region, layout: Array, swaps: Array
) -> tuple[Array, Array, Array]:
    """The nodes in the order they run; for each swap, how many precede it and its partner or −1."""
    state = np.empty((6, len(layout)), np.int64)
    stack = np.empty(len(layout) + len(circuit.slots) + 2, np.int64)
    order = np.empty(len(circuit.nodes) + 1, np.int64)
    after, partners = np.empty_like(swaps), np.empty_like(swaps)
    done, _ = _start(state, layout, circuit, region, stack, order)
    for index in range(len(swaps)):
        after[index] = done
        partners[index], more, _ = _swap(state, circuit, region, swaps[index], stack, order[done:])
        done += more
    return order[:done], after, partners
