"""The cheapest place on the chip for a circuit that needs no more swaps."""

import networkx as nx
import numpy as np

from qhw.compiler.chip import Chip
from qhw.compiler.routing.lines import cheapest_line
from qhw.core.jit import kernel

_WORK = 1_500_000  # in sites looked at
_SHORT_LINE = 14  # up to which branch and bound finds the best one


def embed(
    chip: Chip, gates: np.ndarray, site_cost: np.ndarray, rng: np.random.Generator
) -> tuple[float, np.ndarray] | None:
    """A cost and a site for each wire, such that wires that meet are neighbours; None if not found.

    Args:
        gates: [wire, wire], the two-qubit gates between each pair.
        site_cost: [wire, site], the rest of what it costs to put that wire there.
    """
    degree = (gates > 0).sum(axis=1)
    if (np.sort(degree)[::-1] > np.sort(chip.degree)[::-1][: len(degree)]).any():
        return None
    found = [_by_branch_and_bound(chip, gates, site_cost)]
    if len(gates) > _SHORT_LINE and degree.max() == 2:
        found.append(_along_a_line(chip, gates, site_cost, rng))
    return min(filter(None, found), key=lambda option: option[0], default=None)


def _along_a_line(
    chip: Chip, gates: np.ndarray, site_cost: np.ndarray, rng: np.random.Generator
) -> tuple[float, np.ndarray] | None:
    """For wires that form one path or one ring."""
    degree = (gates > 0).sum(axis=1)
    order = list(nx.dfs_preorder_nodes(nx.Graph(gates), int(degree.argmin())))
    if len(order) < len(gates):
        return None
    links = gates[order, np.roll(order, -1)]
    line = cheapest_line(chip, links, site_cost[order], bool(degree.min() == 2), rng)
    if len(line) < len(order):
        return None
    sites = np.array(line)[np.argsort(order)]
    return cost_at(chip, gates, site_cost, sites), sites


def cost_at(chip: Chip, gates: np.ndarray, site_cost: np.ndarray, sites: np.ndarray) -> float:
    a, b = np.nonzero(np.triu(gates))
    links = gates[a, b] @ chip.link_cost[sites[a], sites[b]]
    return float(links + site_cost[np.arange(len(sites)), sites].sum())


def _by_branch_and_bound(
    chip: Chip, gates: np.ndarray, site_cost: np.ndarray
) -> tuple[float, np.ndarray] | None:
    meets = gates > 0
    degree = meets.sum(axis=1)
    # Wires with the most placed partners go first, since they have the fewest choices.
    order: list[int] = []
    priority = degree + gates.sum(axis=1) / (1 + gates.sum())
    for _ in range(len(gates)):
        order.append(int(np.argmax(priority)))
        priority += meets[order[-1]] * len(gates)
        priority[order[-1]] = -np.inf
    gates = np.tril(gates[np.ix_(order, order)]).astype(float)
    site_cost = np.where(degree[:, None] <= chip.degree, site_cost, np.inf)[order]
    cheapest = chip.link_cost.min() if meets.any() else 0.0
    least = site_cost.min(axis=1) + gates.sum(axis=1) * cheapest
    still_to_pay = np.append(np.cumsum(least[::-1])[::-1], 0.0)[1:]
    partners = np.argsort(gates == 0, axis=1, kind="stable"), (gates > 0).sum(axis=1)
    graph = chip.link_cost, chip.adjacent, chip.degree
    cost, sites = _search(gates, *partners, site_cost, *graph, still_to_pay)
    return None if np.isinf(cost) else (cost, sites[np.argsort(order)])


@kernel(nogil=True)
def _search(
    gates: np.ndarray,
    partners: np.ndarray,
    partner_count: np.ndarray,
    site_cost: np.ndarray,
    link_cost: np.ndarray,
    adjacent: np.ndarray,
    degree: np.ndarray,
    still_to_pay: np.ndarray,
) -> tuple[float, np.ndarray]:
    wires, sites = site_cost.shape
    best, best_sites = np.inf, np.zeros(wires, np.int64)
    chosen, taken = np.zeros(wires, np.int64), np.zeros(sites, np.bool_)
    # At each depth, the untried sites and the cost so far with each.
    options, totals = np.empty((wires, sites), np.int64), np.empty((wires, sites))
    untried = np.zeros(wires, np.int64)
    for root in range(sites):
        options[0, 0], totals[0, 0], untried[0] = root, site_cost[0, root], 1
        taken[:] = False
        depth, left, steps = 0, _WORK // sites, 0
        while depth >= 0 and (left > 0 or steps < 2 * wires):
            left, steps, pick = left - 2 - untried[depth], steps + 1, 0
            for at in range(1, untried[depth]):
                if totals[depth, at] < totals[depth, pick]:
                    pick = at
            site, total = options[depth, pick], totals[depth, pick]
            if not untried[depth] or total + still_to_pay[depth] >= best * (1 - 1e-9):
                depth -= 1
                taken[chosen[depth]] = False
                continue
            untried[depth] -= 1
            options[depth, pick] = options[depth, untried[depth]]
            totals[depth, pick], chosen[depth] = totals[depth, untried[depth]], site
            if depth == wires - 1:
                best, best_sites = total, chosen.copy()
                continue
            taken[site] = True
            depth += 1
            untried[depth] = 0
            anchor = chosen[partners[depth, 0]] if partner_count[depth] else -1
            for at in range(sites if anchor < 0 else degree[anchor]):
                site = at if anchor < 0 else adjacent[anchor, at]
                if taken[site]:
                    continue
                cost = total + site_cost[depth, site]
                for index in range(partner_count[depth]):
                    earlier = partners[depth, index]
                    cost += gates[depth, earlier] * link_cost[chosen[earlier], site]
                if cost < np.inf:
                    options[depth, untried[depth]], totals[depth, untried[depth]] = site, cost
                    untried[depth] += 1
    return best, best_sites
