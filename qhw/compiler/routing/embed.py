"""The cheapest place on the chip for a circuit that needs no more swaps, by branch and bound."""

import numpy as np

from qhw.compiler.chip import Chip
from qhw.core.jit import kernel

_STEPS = 400_000


def embed(chip: Chip, gates: np.ndarray, site_cost: np.ndarray) -> tuple[float, np.ndarray] | None:
    """A cost and a site for each wire, such that wires that meet are neighbours; None if not found.

    Args:
        gates: [wire, wire], the two-qubit gates between each pair.
        site_cost: [wire, site], the rest of what it costs to put that wire there.
    """
    meets = gates > 0
    degree, room = meets.sum(axis=1), chip.linked.sum(axis=1)
    if (np.sort(degree)[::-1] > np.sort(room)[::-1][: len(degree)]).any():
        return None
    # Wires with the most placed partners go first, since they have the fewest choices.
    order: list[int] = []
    priority = degree + gates.sum(axis=1) / (1 + gates.sum())
    for _ in range(len(gates)):
        order.append(int(np.argmax(priority)))
        priority += meets[order[-1]] * len(gates)
        priority[order[-1]] = -np.inf
    gates = np.tril(gates[np.ix_(order, order)]).astype(float)
    site_cost = np.where(degree[:, None] <= room, site_cost, np.inf)[order]
    cheapest = chip.link_cost.min() if meets.any() else 0.0
    least = site_cost.min(axis=1) + gates.sum(axis=1) * cheapest
    still_to_pay = np.append(np.cumsum(least[::-1])[::-1], 0.0)[1:]
    cost, sites = _search(gates, site_cost, chip.link_cost, still_to_pay, _STEPS)
    return None if np.isinf(cost) else (cost, sites[np.argsort(order)])


@kernel(nogil=True)
def _search(
    gates: np.ndarray,
    site_cost: np.ndarray,
    link_cost: np.ndarray,
    still_to_pay: np.ndarray,
    steps: int,
) -> tuple[float, np.ndarray]:
    wires, sites = site_cost.shape
    best, best_sites = np.inf, np.zeros(wires, np.int64)
    chosen, taken = np.zeros(wires, np.int64), np.zeros(sites, np.bool_)
    totals = np.empty((wires, sites))  # at each depth, the cost so far for each untried site
    for root in range(sites):
        totals[0] = np.inf
        totals[0, root] = site_cost[0, root]
        taken[:] = False
        depth, left = 0, max(steps * 100 // (sites * sites), 4 * wires)
        while depth >= 0 and left > 0:
            left -= 1
            site = int(np.argmin(totals[depth]))
            total = totals[depth, site]
            if total + still_to_pay[depth] >= best * (1 - 1e-9):
                depth -= 1
                taken[chosen[depth]] = False
                continue
            totals[depth, site], chosen[depth] = np.inf, site
            if depth == wires - 1:
                best, best_sites = total, chosen.copy()
                continue
            taken[site] = True
            depth += 1
            for site in range(sites):
                totals[depth, site] = np.inf if taken[site] else total + site_cost[depth, site]
            for earlier in range(depth):
                if gates[depth, earlier] > 0:
                    for site in range(sites):
                        totals[depth, site] += (
                            gates[depth, earlier] * link_cost[chosen[earlier], site]
                        )
    return best, best_sites
