"""Layouts from which to start routing in a region."""

import numpy as np

from qhw.compiler.routing.chance import below, uniform
from qhw.core.jit import kernel


@kernel(nogil=True)
def annealed_layout(
    affinity: np.ndarray, distance: np.ndarray, sweeps: int, dice: np.ndarray
) -> np.ndarray:
    """A site for each wire, such that wires are near those that they meet most.

    Args:
        affinity: [wire, wire], how much each pair gains from being close.
    """
    wires = len(affinity)
    partners, counts = np.empty((wires, wires), np.int64), np.zeros(wires, np.int64)
    for wire in range(wires):
        for other in range(wires):
            if affinity[wire, other] > 0:
                partners[wire, counts[wire]] = other
                counts[wire] += 1
    layout = np.arange(wires)
    heat = affinity.sum() / wires * distance.mean() / 4
    cooling = (0.15 / distance.mean()) ** (1 / sweeps)
    for _ in range(sweeps):
        for a in range(wires):
            b = below(dice, wires)
            p, q, change = layout[a], layout[b], 0.0
            for at in range(counts[a]):
                other = partners[a, at]
                if other != b:
                    there = layout[other]
                    change += affinity[a, other] * (distance[q, there] - distance[p, there])
            for at in range(counts[b]):
                other = partners[b, at]
                if other != a:
                    there = layout[other]
                    change += affinity[b, other] * (distance[p, there] - distance[q, there])
            if change <= 0 or (change < 8 * heat and uniform(dice) < np.exp(-change / heat)):
                layout[a], layout[b] = q, p
        heat *= cooling
    return layout


def walking_order(affinity: np.ndarray, first: int) -> list[int]:
    """The wires as a chain, each followed by the one that it, or else a recent one, meets most."""
    order, pull = [first], np.zeros(len(affinity))
    while len(order) < len(affinity):
        pull = pull / 2 + affinity[order[-1]]
        pull[order] = -np.inf
        order.append(int(pull.argmax()))
    return order
