"""The router's search: a population of routings, each extended by randomised steepest descent.

The circuit is routed in stages of a few gates. In each, many descents start from the best few
states so far, each with its own tuning, since no one setting suits all circuits. States are judged
by their gates, by their duration, and by how far apart they leave the qubits that meet next.
"""

import math

import numpy as np

from qhw.compiler.routing.chance import below, uniform
from qhw.compiler.routing.frontier import (
    COST,
    COUNT,
    FIRST,
    GROUP,
    LINKS,
    SITE,
    TODO,
    WIRE_AT,
    Array,
    Circuit,
    Region,
    apply_swap,
    begin,
    depth_of,
    partner_of,
    price_of,
    sure_step,
)
from qhw.core.jit import kernel

# Tuning goes on from the frontier's fields: what one gate's time costs on the longest path, how a
# coming gate's distance counts and fades with its level, and the gates in a stage.
PER_TIME, PER_STEP, FADE, STAGE = range(3, 7)
# A state's record is [field].
SPENT, DONE, TRAIL, SCORE = range(4)

_AHEAD = 7  # gates that a wire looks ahead, beyond which it only finishes a group that commutes
_PULLS = 24
_LEVELS = 300  # beyond this the weights would underflow
_SURVIVORS = 12
_WANDERING = 0.3
_FADES = (0.55, 0.2, 0.3, 0.4, 0.5, 0.65, 0.75, 0.85)


@kernel(inline="always")
def _list_pulls(
    state: Array,
    nodes: Array,
    slots: Array,
    groups: Array,
    members: Array,
    wire: int,
    pulls: Array,
    counts: Array,
) -> None:
    """The wires that this one meets next, as (partner, node); those of its current group first."""
    group, todo, count = state[GROUP, wire], state[TODO, wire], 0
    counts[wire, 1] = -1
    while groups[group, 1] and count < _AHEAD:
        for bit in range(groups[group, 1]):
            if todo >> bit & 1 and count < _PULLS - 1:
                node = members[groups[group, 0] + bit]
                first = nodes[node, FIRST]
                for slot in range(first + 1, first + 1 + nodes[node, LINKS]):
                    centre, other = slots[first, 0], slots[slot, 0]
                    if wire == centre or wire == other:  # noqa: SIM109 (no tuple in a hot loop)
                        pulls[wire, count, 0], pulls[wire, count, 1] = centre + other - wire, node
                        count += 1
        if counts[wire, 1] < 0:
            counts[wire, 1] = count
        group, todo = group + 1, -1
    counts[wire, 0] = count


@kernel(inline="always")
def _run_clock(state: Array, nodes: Array, slots: Array, node: int, clock: Array) -> None:
    first, start = nodes[node, FIRST], 0.0
    for slot in range(first, first + nodes[node, COUNT]):
        start = max(start, clock[state[SITE, slots[slot, 0]]])
    for slot in range(first, first + nodes[node, COUNT]):
        clock[state[SITE, slots[slot, 0]]] = start + nodes[node, COST]


@kernel()
def _lengths(region: Region) -> Array:
    """[kind, site, site]: how far a gate is from running, counted in several ways.

    A bonus for the last step, or a concave count, makes a descent finish near gates first.
    """
    sites = len(region.hops)
    lengths = np.empty((4, sites, sites))
    for p in range(sites):
        for q in range(sites):
            steps = max(region.distance[p, q] - 1, 0.0)
            lengths[0, p, q], lengths[1, p, q] = steps, steps + 0.5 * (region.hops[p, q] > 1)
            lengths[2, p, q], lengths[3, p, q] = 2 * math.log1p(steps), 3 * steps / (1.5 + steps)
    return lengths


@kernel()
def _fades(tuning: Array) -> Array:
    """[kind, level]: the weight of a coming gate. The last kind is the one that judges states."""
    fades = np.empty((len(_FADES) + 1, _LEVELS))
    for level in range(_LEVELS):
        for kind in range(len(_FADES)):
            fades[kind, level] = _FADES[kind] ** level
        fades[len(_FADES), level] = tuning[PER_STEP] * tuning[FADE] ** level
    return fades


def search(
    circuit: Circuit,
    region: Region,
    levels: Array,
    layouts: Array,
    width: int,
    tuning: Array,
    dice: Array,
) -> tuple[float, int, Array]:
    """Returns the best routing found: its cost, its row of `layouts`, and the edges to swap.

    Args:
        levels: For each node, about when it should run. Earlier ones pull harder.
        width: The descents in each stage.
    """
    patience = 4 * int(region.hops.max()) + layouts.shape[1]
    tables = _lengths(region), _fades(tuning), np.sort(levels)
    cost, entry, trail = _search(
        circuit, region, levels, layouts, width, tuning, dice, *tables, patience
    )
    return cost, *_followed_back(trail, entry)


@kernel(nogil=True)
def _search(
    circuit: Circuit,
    region: Region,
    levels: Array,
    layouts: Array,
    width: int,
    tuning: Array,
    dice: Array,
    lengths: Array,
    fades: Array,
    ranked: Array,
    patience: int,
) -> tuple[float, int, Array]:
    """The best cost, its last entry in the trail, and the trail.

    It has no array expressions, since Numba takes seconds to compile each.
    """
    nodes, slots, groups, members, _ = circuit
    edges, weight = region.edges, region.weight
    wires, total, room = layouts.shape[1], len(nodes), max(width, len(layouts))
    states = np.empty((2, room, 6, wires), np.int64)
    clocks, records = np.zeros((2, room, wires)), np.zeros((2, room, 4))
    stack, log = np.empty(wires + len(slots) + 2, np.int64), np.empty(total + 1, np.int64)
    pulls, counts = np.empty((wires, _PULLS, 2), np.int64), np.empty((wires, 2), np.int64)
    force, urge = np.empty((wires, _PULLS)), np.empty(wires)
    stale = np.empty(wires, np.bool_)
    trail = np.empty((4096 + room, 2), np.int64)  # (earlier entry, edge), or (−1, layout)
    entries = len(layouts)

    for row in range(len(layouts)):
        done, spent = begin(states[0, row], layouts[row], circuit, region, stack, log)
        for at in range(done):
            _run_clock(states[0, row], nodes, slots, log[at], clocks[0, row])
        records[0, row, SPENT], records[0, row, DONE], records[0, row, TRAIL] = spent, done, row
        trail[row, 0], trail[row, 1] = -1, row
    parents, side, target, count = np.arange(len(layouts)), 0, 0, room
    while target < total:
        base = ranked[target]
        target = min(total, target + int(tuning[STAGE]))
        for child in range(count):
            parent = parents[child % len(parents)]
            state, clock = states[1 - side, child], clocks[1 - side, child]
            for wire in range(wires):
                clock[wire], stale[wire] = clocks[side, parent, wire], True
                for row in range(6):
                    state[row, wire] = states[side, parent, row, wire]
            spent, done = records[side, parent, SPENT], int(records[side, parent, DONE])
            entry = int(records[side, parent, TRAIL])
            fade, length = below(dice, len(_FADES)), lengths[below(dice, 4)]
            haste, noise, toll = 0.3 * uniform(dice) ** 2, uniform(dice), 0.3 + 2 * uniform(dice)
            if child == 0:
                fade, length, haste, noise, toll = 0, lengths[0], 0.05, 0.05, 1.0
            # Some descents begin with a swap that gains nothing yet.
            wanders = child > 0 and uniform(dice) < _WANDERING
            stalled, direct, changed, earliest = 0, False, True, 0.0
            while True:
                for wire in range(wires if changed else 0):
                    if stale[wire]:
                        _list_pulls(state, nodes, slots, groups, members, wire, pulls, counts)
                        for at in range(counts[wire, 0]):
                            level = levels[pulls[wire, at, 1]] - base + _AHEAD
                            force[wire, at] = fades[fade, min(max(level, 0), _LEVELS - 1)]
                        stale[wire] = False
                if done >= target:
                    break
                if changed:  # a wire's urge is the force of its ready gates, which are all blocked
                    earliest = np.inf
                    for wire in range(wires):
                        urge[wire] = 0.0
                        for at in range(counts[wire, 1]):
                            if not depth_of(state, nodes, slots, pulls[wire, at, 1]):
                                urge[wire] = max(urge[wire], force[wire, at])
                                earliest = min(earliest, clock[state[SITE, wire]])
                chosen, best = -1, 0.0
                for edge in range(0 if direct or stalled > patience else len(edges)):
                    p, q = edges[edge, 0], edges[edge, 1]
                    a, b = state[WIRE_AT, p], state[WIRE_AT, q]
                    if urge[a] + urge[b] == 0:
                        continue
                    gain = 0.0
                    for at in range(counts[a, 0]):
                        there = state[SITE, pulls[a, at, 0]]
                        if there != q:
                            gain += force[a, at] * (length[p, there] - length[q, there])
                    for at in range(counts[b, 0]):
                        there = state[SITE, pulls[b, at, 0]]
                        if there != p:
                            gain += force[b, at] * (length[q, there] - length[p, there])
                    if wanders:
                        gain = uniform(dice) * (gain > -0.6 * (urge[a] + urge[b]))
                    elif gain <= 0.05 * (urge[a] + urge[b]):
                        continue
                    partner = partner_of(state, nodes, slots, groups, members, a, b)
                    price = max(0.0, price_of(nodes, tuning, partner, a, b)) * weight[p, q]
                    delay = max(0.0, max(clock[p], clock[q]) - earliest)
                    value = (
                        gain * (1 + noise * uniform(dice)) / (toll + price) / (1 + haste * delay)
                    )
                    if value > best:
                        chosen, best = edge, value
                if chosen < 0:  # a local minimum, which only bringing one gate together leaves
                    chosen, direct = sure_step(state, circuit, region), True
                p, q = edges[chosen, 0], edges[chosen, 1]
                a, b = state[WIRE_AT, p], state[WIRE_AT, q]
                partner, ran, extra = apply_swap(state, circuit, region, chosen, stack, log)
                price = price_of(nodes, tuning, partner, a, b)
                spent += extra + price * weight[p, q]
                clock[p] = clock[q] = max(clock[p], clock[q]) + price
                for at in range(ran):
                    node = log[at]
                    _run_clock(state, nodes, slots, node, clock)
                    for slot in range(nodes[node, FIRST], nodes[node, FIRST] + nodes[node, COUNT]):
                        stale[slots[slot, 0]] = True
                done, changed, wanders = done + ran, ran > 0, False
                stalled, direct = (0, False) if changed else (stalled + 1, direct)
                if entries == len(trail):
                    trail = _doubled(trail)
                trail[entries, 0], trail[entries, 1] = entry, chosen
                entry, entries = entries, entries + 1

            latest, summed = 0.0, 0.0
            for wire in range(wires):
                latest, summed = max(latest, clock[wire]), summed + clock[wire]
            score = spent + tuning[PER_TIME] * latest
            if target < total:
                now = ranked[target]
                score += tuning[PER_TIME] * (summed / wires - latest) / 3
                score -= (done - target) * max(0.3, records[side, parents[0], SPENT] / target / 2)
                for wire in range(wires):
                    for at in range(counts[wire, 0]):
                        level = min(max(levels[pulls[wire, at, 1]] - now, 0), _LEVELS - 1)
                        there = state[SITE, pulls[wire, at, 0]]
                        score += fades[-1, level] * lengths[0, state[SITE, wire], there] / 2
            record = records[1 - side, child]
            record[SPENT], record[DONE], record[TRAIL], record[SCORE] = spent, done, entry, score
        side = 1 - side
        parents = _distinct_best(records[side, :count, SCORE], min(_SURVIVORS, 1 + width // 6))
        count = width

    return records[side, parents[0], SCORE], int(records[side, parents[0], TRAIL]), trail


@kernel()
def _doubled(trail: Array) -> Array:
    longer = np.empty((2 * len(trail), 2), np.int64)
    for entry in range(len(trail)):
        longer[entry, 0], longer[entry, 1] = trail[entry, 0], trail[entry, 1]
    return longer


@kernel()
def _followed_back(trail: Array, last: int) -> tuple[int, Array]:
    """The layout and the swaps that led to an entry."""
    count, entry = 0, last
    while trail[entry, 0] >= 0:
        count, entry = count + 1, trail[entry, 0]
    swaps = np.empty(count, np.int64)
    for at in range(count - 1, -1, -1):
        swaps[at], last = trail[last, 1], trail[last, 0]
    return trail[entry, 1], swaps


@kernel()
def _distinct_best(scores: Array, most: int) -> Array:
    """Equal scores nearly always mean equal states."""
    kept, count, last = np.empty(most, np.int64), 0, -np.inf
    while count < most:
        best = -1
        for at in range(len(scores)):
            if scores[at] > last + 1e-9 and (best < 0 or scores[at] < scores[best]):
                best = at
        if best < 0:
            break
        kept[count], count, last = best, count + 1, scores[best]
    return kept[:count]
