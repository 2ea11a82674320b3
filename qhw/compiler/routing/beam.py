"""The router's thorough search: a beam over sequences of swaps.

States compete with those that have spent as many gates on swaps.
"""

import numpy as np

from qhw.compiler.routing.frontier import (
    DEPTH,
    FADE,
    GROUP,
    MERGEABLE,
    PER_GATE,
    PER_STEP,
    SITE,
    SWAP,
    TODO,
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

# A state's record is [field].
SPENT, LEFT, STALL, EDGE, TRAIL, SCORE = range(6)


@kernel()
def _score(state: Array, circuit: Circuit, region: Region, fades: Array) -> float:
    nodes, slots, groups, members, _ = circuit
    hops, distance = region.hops, region.distance
    total = 0.0
    for wire in range(state.shape[1]):
        total += tension_of(state, nodes, slots, groups, members, hops, distance, wire, fades)[0]
    return total / 2


@kernel()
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
        now[wire, 0], now[wire, 1] = tension_of(
            state, nodes, slots, groups, members, hops, distance, wire, fades
        )
    for edge in range(len(edges)):
        p, q = edges[edge, 0], edges[edge, 1]
        a, b = state[WIRE_AT, p], state[WIRE_AT, q]
        partner = partner_of(state, nodes, slots, groups, members, a, b)
        price[edge] = price_of(nodes, tuning, partner, a, b)
        if partner < 0 and now[a, 1] + now[b, 1] == 0:
            change[edge] = np.inf
            continue
        change[edge] = price[edge] * weight[p, q]
        state[SITE, a], state[SITE, b] = q, p
        for wire in (a, b):
            tension, blocked = tension_of(
                state, nodes, slots, groups, members, hops, distance, wire, fades
            )
            change[edge] += tension - now[wire, 0] + tuning[PER_GATE] * (blocked - now[wire, 1])
        state[SITE, a], state[SITE, b] = p, q


@kernel()
def _fingerprint(state: Array) -> int:
    value = 0
    for row in (SITE, GROUP, TODO, MERGEABLE):
        for wire in range(state.shape[1]):
            value = (value ^ (value >> 29)) * 6364136223846793005 + state[row, wire] + 1
    return value


@kernel(nogil=True)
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
                done, spent = begin(state, layouts[index], circuit, region, stack, no_log)
                record[SPENT], record[LEFT] = spent, len(circuit.nodes) - done
                record[STALL], record[EDGE], record[TRAIL] = 0, index, -1
            else:
                origin, parent, edge, paid = offers[at, order[index]]
                before = records[origin, parent]
                for row in range(6):
                    for wire in range(wires):
                        state[row, wire] = states[origin, parent, row, wire]
                _, done, spent = apply_swap(state, circuit, region, edge, stack, no_log)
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
            edge = np.argmin(change)
            paid = price[edge] * region.weight[region.edges[edge, 0], region.edges[edge, 1]]
            if change[edge] == np.inf or (record[STALL] >= 3 and change[edge] >= paid):
                record[STALL] = patience  # in a local minimum, which swaps would only circle in
            if record[STALL] >= patience:
                change[:] = np.inf
                change[sure_step(state, circuit, region)] = 0.0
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
