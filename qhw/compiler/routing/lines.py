"""Long paths and loops of good qubits, by simulated annealing.

Branch and bound cannot find them: on a sparse chip it runs into dead ends that lie far back.
"""

import numpy as np

from qhw.compiler.chip import Chip
from qhw.compiler.routing.chance import below, dice_of, uniform
from qhw.core.jit import kernel

_MOVES_A_SITE = 500
_LONGEST_DETOUR = 24


def cheapest_line(
    chip: Chip, gates: np.ndarray, site_cost: np.ndarray, closed: bool, rng: np.random.Generator
) -> list[int]:
    """The sites of a path or a loop, as many as asked for or as near to that as was found.

    Args:
        gates: For each place along it, the gates between it and the next.
        site_cost: [place, site], the rest of what it costs to have that site there.
    """
    part = np.flatnonzero(chip.part == np.argmax(np.bincount(chip.part)))
    typical = float(np.median(site_cost) + gates.mean() * chip.typical_link_cost)
    costs = gates.astype(float), np.ascontiguousarray(site_cost), chip.link_cost
    found = [
        _anneal(*costs, chip.adjacent, chip.degree, root, closed, typical, dice_of(rng))
        for root in rng.choice(part, 3).tolist()
    ]
    return min(found, key=lambda line: (-len(line[1]), line[0]))[1].tolist()


@kernel(nogil=True)
def _anneal(
    gates: np.ndarray,
    site_cost: np.ndarray,
    link_cost: np.ndarray,
    adjacent: np.ndarray,
    degree: np.ndarray,
    root: int,
    closed: bool,
    typical: float,
    dice: np.ndarray,
) -> tuple[float, np.ndarray]:
    """A move walks off the line through free sites, and rejoins it or becomes its new end."""
    size, sites = site_cost.shape
    line, trial = np.empty(sites, np.int64), np.empty(sites, np.int64)
    place, walked = np.full(sites, -1), np.full(sites, -1)
    line[0], place[root], length, energy = root, 0, 1, np.inf
    best, lowest = line[:1].copy(), np.inf
    moves = _MOVES_A_SITE * size
    for move in range(moves):
        heat = typical * 8 * 0.003 ** (move / moves)
        start, step = below(dice, length), 1 - 2 * below(dice, 2)
        if not closed and uniform(dice) < 0.3:
            start = max(0, length - 1 - below(dice, 6))
            start = start if step > 0 else length - 1 - start
        # The walk goes into the end of `trial`, to be moved once its place there is known.
        at, before, steps, rejoined = line[start], -1, 0, -1
        for _ in range(1 + below(dice, _LONGEST_DETOUR)):
            choice = below(dice, degree[at])
            following = adjacent[at, choice]
            if following == before:
                following = adjacent[at, (choice + 1) % degree[at]]
            if following == before or walked[following] == move:
                break
            if place[following] >= 0:
                rejoined = place[following]
                break
            steps += 1
            trial[sites - steps], walked[following] = following, move
            at, before = following, at
        if rejoined >= 0 and steps == 0 and abs(rejoined - start) == 1:
            continue
        if closed and rejoined < 0:
            continue
        # Keep `head` sites up to the start, then the walk, then `tail` from where it rejoined.
        turn = step
        if closed:
            head, tail = 1, (start - rejoined) * step % length if length > 1 else 0
        else:
            head, tail = start + 1 if step > 0 else length - start, 0
            if rejoined >= 0 and (rejoined - start) * step > 0:
                onward = length - rejoined if step > 0 else rejoined + 1
                back = abs(rejoined - start)
                tail, turn = (onward, step) if onward > back else (back, -step)
        count = head + steps + tail
        if count < length - _LONGEST_DETOUR or (closed and not 3 <= count <= size):
            continue
        for index in range(steps // 2):
            far, near = sites - 1 - index, sites - steps + index
            trial[far], trial[near] = trial[near], trial[far]
        for index in range(steps):
            trial[head + index] = trial[sites - steps + index]
        for index in range(head):
            trial[index] = line[start - step * (head - 1 - index)]
        for index in range(tail):
            source = rejoined + turn * index
            source += length if source < 0 else -length if source >= length else 0
            trial[head + steps + index] = line[source]
        first = max(0, count - size)
        count -= first
        flipped = step < 0 and not closed and uniform(dice) < 0.9  # mostly keep its direction
        cost = 4 * typical * (size - count)
        for index in range(count):
            spot = count - 1 - index if flipped else index
            cost += site_cost[spot, trial[first + index]]
            if index or closed:
                previous = trial[first + (index - 1 if index else count - 1)]
                link = spot if flipped else spot - 1
                cost += gates[link] * link_cost[previous, trial[first + index]]
        if cost < energy - heat * np.log(1 - uniform(dice)):
            for index in range(length):
                place[line[index]] = -1
            length, energy = count, cost
            for index in range(count):
                line[index] = trial[first + (count - 1 - index if flipped else index)]
                place[line[index]] = index
            if length > len(best) or (length == len(best) and energy < lowest):
                best, lowest = line[:length].copy(), energy
    return lowest, best
