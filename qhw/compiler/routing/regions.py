"""Connected sets of sites worth routing in."""

import numpy as np
from scipy.sparse import csgraph

from qhw.compiler.chip import Chip
from qhw.compiler.routing.chance import dice_of, uniform
from qhw.compiler.routing.lines import cheapest_line
from qhw.core.jit import kernel

_COMPACT, _CHEAP, _PATH = range(3)


def candidate_regions(
    chip: Chip, size: int, site_cost: np.ndarray, most: int, rng: np.random.Generator
) -> list[list[int]]:
    """Up to `most` regions of different shapes: compact ones, cheap ones and a path.

    Args:
        site_cost: What using each site costs, in units of one two-qubit gate there.
    """
    roots = np.flatnonzero(np.bincount(chip.part)[chip.part] >= size)
    roots = rng.permutation(roots)[: max(12, 1500 // size)]
    shapes: dict[int, tuple[float, float, int, list[int]]] = {}
    graph, dice = (chip.link_cost, chip.adjacent, chip.degree), dice_of(rng)
    for root in roots[:, None]:
        for style in (_COMPACT, _CHEAP, _PATH):
            sites = _grow(root, size, site_cost, style, *graph, dice)
            shape, cost, spread, widest = _described(sites, site_cost, *graph)
            if shape not in shapes or cost < shapes[shape][0]:
                shapes[shape] = cost, spread, widest, sites.tolist()
    found = list(shapes.values())
    rankings = [
        sorted(found, key=lambda shape: shape[0] * shape[1]),
        sorted(found, key=lambda shape: shape[1]),
        sorted(found, key=lambda shape: (shape[2], shape[0])),
        sorted(found, key=lambda shape: shape[0]),
    ]
    in_turn = (tuple(shape[3]) for rank in zip(*rankings, strict=True) for shape in rank)
    return [list(sites) for sites in dict.fromkeys(in_turn)][:most]


def line_region(
    chip: Chip, size: int, site_cost: np.ndarray, closed: bool, rng: np.random.Generator
) -> list[list[int]]:
    """A loop or a path, in order, if one is nearly that long. Growing a region rarely finds one.

    The sites that it lacks hang off it, each listed after its neighbour.
    """
    line = cheapest_line(chip, np.ones(size), np.tile(site_cost, (size, 1)), closed, rng)
    if len(line) < max(3, 0.7 * size) or (chip.part == chip.part[line[0]]).sum() < size:
        return []
    graph = chip.link_cost, chip.adjacent, chip.degree
    grown = _grow(np.array(line), size, site_cost, _COMPACT, *graph, dice_of(rng))
    for site in grown[len(line) :].tolist():
        line.insert(1 + int(np.argmin(chip.link_cost[site, line])), site)
    return [line]


def joined(chip: Chip, sites: list[int], links: list[tuple[int, int]]) -> list[int]:
    """`sites`, followed by as few others as it takes to connect each linked pair of them."""
    region = list(sites)
    graph = np.where(chip.linked, chip.link_cost, 0.0)
    part = None
    for a, b in links:
        if part is None:
            part = csgraph.connected_components(chip.linked[np.ix_(region, region)])[1]
        if part[a] != part[b]:
            previous = csgraph.dijkstra(graph, indices=sites[a], return_predecessors=True)[1]
            step = sites[b]
            while (step := int(previous[step])) >= 0:
                region += [] if step in region else [step]
            part = None
    return region


@kernel()
def _grow(
    seed: np.ndarray,
    size: int,
    site_cost: np.ndarray,
    style: int,
    link_cost: np.ndarray,
    adjacent: np.ndarray,
    degree: np.ndarray,
    dice: np.ndarray,
) -> np.ndarray:
    """The sites of `seed`, followed by one neighbour after another."""
    sites, inside = np.empty(size, np.int64), np.zeros(len(degree), np.bool_)
    # For each neighbour: its couplers into the region, the best of them, and its distance.
    couplers, cheapest, steps = np.zeros(len(degree)), site_cost + np.inf, np.zeros(len(degree))
    for count in range(size):
        newest, lowest = seed[min(count, len(seed) - 1)], np.inf
        for site in range(len(degree) if count >= len(seed) else 0):
            if couplers[site] and not inside[site]:
                cost = cheapest[site]
                if style == _COMPACT:
                    cost *= ((1 + steps[site]) / couplers[site]) ** 2
                elif style == _PATH and np.isinf(link_cost[sites[count - 1], site]):
                    cost *= 1e6
                if cost < lowest:
                    newest, lowest = site, cost
        sites[count], inside[newest] = newest, True
        for at in range(degree[newest]):
            site = adjacent[newest, at]
            if not inside[site] and not couplers[site]:
                steps[site] = 1 if count < len(seed) else steps[newest] + 1
            couplers[site] += 1
            cost = (link_cost[newest, site] + site_cost[site]) * (0.8 + 0.45 * uniform(dice))
            cheapest[site] = min(cheapest[site], cost)
    return sites


@kernel()
def _described(
    sites: np.ndarray,
    site_cost: np.ndarray,
    link_cost: np.ndarray,
    adjacent: np.ndarray,
    degree: np.ndarray,
) -> tuple[int, float, float, int]:
    """A number for its shape, its mean cost, its mean distance and its largest degree."""
    hops, queue = np.empty(len(degree), np.int64), np.empty(len(sites), np.int64)
    shape, spread, widest, link_sum, links, site_sum = 0, 0, 0, 0.0, 0, 0.0
    for root in sites:
        hops[:] = -2
        for site in sites:
            hops[site] = -1
        queue[0], hops[root], queued, moment, near = root, 0, 1, 0, 0
        for head in range(len(sites)):
            for at in range(degree[queue[head]] if queued < len(sites) else 0):
                site = adjacent[queue[head], at]
                if hops[site] == -1:
                    hops[site], queue[queued], queued = hops[queue[head]] + 1, site, queued + 1
                    spread, moment = spread + int(hops[site]), moment + int(hops[site]) ** 2
                    if head == 0:
                        link_sum, near = link_sum + link_cost[root, site], near + 1
        shape, widest, links = shape + (moment + 7 * near) ** 2, max(widest, near), links + near
        site_sum += site_cost[root]
    return shape, link_sum / links + site_sum / len(sites), spread / len(sites) ** 2, widest
