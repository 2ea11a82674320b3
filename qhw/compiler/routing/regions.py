"""Connected sets of sites worth routing in, and layouts to start from in them."""

import numpy as np
from scipy.sparse import csgraph

from qhw.compiler.chip import Chip
from qhw.compiler.routing.embed import embed
from qhw.core.jit import kernel

_LARGEST_RING = 24


def candidate_regions(
    chip: Chip, size: int, site_cost: np.ndarray, most: int, rng: np.random.Generator
) -> list[list[int]]:
    """Up to `most` regions of different shapes: compact ones, cheap ones and a path.

    Args:
        site_cost: What using each site costs, in units of one two-qubit gate there.
    """
    roots = np.flatnonzero(np.bincount(chip.part)[chip.part] >= size)
    roots = rng.permutation(roots)[: max(4, 600 // size)]
    shapes: dict[bytes, tuple[float, float, int, list[int]]] = {}
    for root in roots.tolist():
        for style in ("compact", "cheap", "path"):
            sites = _grow(chip, root, size, site_cost, style, rng)
            linked = chip.linked[np.ix_(sites, sites)]
            degree = linked.sum(axis=1)
            links = chip.link_cost[np.ix_(sites, sites)][linked]
            cost = float(links.mean() + site_cost[sites].mean())
            shape = np.sort(degree * 1000 + linked @ degree * 30 + linked @ (linked @ degree))
            if shape.tobytes() not in shapes or cost < shapes[shape.tobytes()][0]:
                spread = float(csgraph.shortest_path(linked).mean())
                shapes[shape.tobytes()] = cost, spread, int(degree.max()), sites
    found = list(shapes.values())
    rankings = [
        sorted(found, key=lambda shape: shape[0] * shape[1]),
        sorted(found, key=lambda shape: shape[1]),
        sorted(found, key=lambda shape: (shape[2], shape[0])),
        sorted(found, key=lambda shape: shape[0]),
    ]
    in_turn = (tuple(shape[3]) for rank in zip(*rankings, strict=True) for shape in rank)
    return [list(sites) for sites in dict.fromkeys(in_turn)][:most]


def ring_region(chip: Chip, size: int, site_cost: np.ndarray) -> list[list[int]]:
    """The cheapest closed loop of that size, if there is one. Growing a region rarely closes one."""
    if not 4 <= size <= _LARGEST_RING:
        return []
    ring = np.roll(np.eye(size), 1, axis=0)
    found = embed(chip, ring + ring.T, np.tile(site_cost, (size, 1)))
    return [] if found is None else [found[1].tolist()]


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


def _grow(
    chip: Chip, root: int, size: int, site_cost: np.ndarray, style: str, rng: np.random.Generator
) -> list[int]:
    sites = [root]
    inside = {root}
    border: dict[int, list[float]] = {}  # the couplers from each neighbour into the region
    noise = rng.uniform(0.8, 1.25, len(site_cost)).tolist()
    steps = {root: 0}
    while len(sites) < size:
        newest = sites[-1]
        for site in chip.neighbours[newest]:
            if site not in inside:
                border.setdefault(site, []).append(chip.link_cost[newest, site])
                steps.setdefault(site, steps[newest] + 1)
        choices = list(border)
        if style == "path":
            choices = [site for site in chip.neighbours[newest] if site in border] or choices
        cost = {site: (min(border[site]) + site_cost[site]) * noise[site] for site in choices}
        if style == "compact":
            cost = {s: c * (1 + steps[s]) ** 2 / len(border[s]) ** 2 for s, c in cost.items()}
        sites.append(min(cost, key=cost.__getitem__))
        inside.add(sites[-1])
        del border[sites[-1]]
    return sites


@kernel(nogil=True)
def greedy_layouts(affinity: np.ndarray, distance: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Places wires one by one, each near those it meets most.

    Args:
        affinity: [wire, wire], how much each pair gains from being close.
        noise: [layout, 2, wire], uniform random numbers that make the layouts differ.
    """
    count, _, wires = noise.shape
    layouts = np.full((count, wires), -1, np.int64)
    for row in range(count):
        layout, pull = layouts[row], noise[row, 0] * 1e-9
        free = np.ones(wires, np.bool_)
        for _ in range(wires):
            wire, strongest = 0, -1.0
            for other in range(wires):
                strength = pull[other] * (1 + noise[row, 0, other])
                if layout[other] < 0 and strength > strongest:
                    wire, strongest = other, strength
            cost = np.full(wires, 1e-9)
            for other in range(wires):
                pull[other] += affinity[wire, other]
                if layout[other] >= 0 and affinity[wire, other] > 0:
                    for site in range(wires):
                        cost[site] += affinity[wire, other] * distance[layout[other], site]
            lowest = np.inf
            for site in range(wires):
                noisy = cost[site] * (1 + noise[row, 1, (site + wire) % wires] / 2)
                if free[site] and noisy < lowest:
                    layout[wire], lowest = site, noisy
            free[layout[wire]] = False
    return layouts
