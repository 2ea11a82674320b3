"""Where each wire sits in the chain, and the steps that bring a block's wires together.

A wire joins the chain at its first block. Measuring takes it out again, with its entanglement.
"""

from collections import Counter, deque
from collections.abc import Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from qhw.engines.mps import kernels


class Style(NamedTuple):
    """
    Attributes:
        early: Measure each wire after its last block. That keeps bonds small, but parts the shots.
        fixed: Keep one order of the wires. Otherwise each joins beside a partner, and stays where
            a block has moved it.
    """

    early: bool
    fixed: bool


class Schedule(NamedTuple):
    """
    Attributes:
        steps: For `kernels.run`.
        evolution: How many of them come before the measurements at the end.
        order: The wires in the chain at that point.
        swaps, splits: How often two wires change places, and how often a site is split.
    """

    style: Style
    steps: np.ndarray
    evolution: int
    order: list[int]
    swaps: int
    splits: int

    def blocks_before(self, step: int) -> int:
        return int((self.steps[:step, 0] == kernels.APPLY).sum())


def scheduled(blocks: Sequence[tuple[int, ...]], width: int, style: Style) -> Schedule:
    """For blocks on those wires, in that order of time."""
    links = _Links(blocks, width)
    chain = _Chain(links.narrowest_order() if style.fixed else [])
    for index, wires in enumerate(blocks):
        for wire in wires:
            if wire not in chain.placed:
                chain.place(links.path_to(wire, chain.placed), links)
            chain.join(wire)
        links.finish(wires)
        swaps = chain.gather(wires, links)
        chain.apply(index, wires)
        if style.fixed:
            for site in reversed(swaps):
                chain.swap(site)
        for wire in wires:
            if style.early and not links.ahead[wire]:
                chain.measure(wire)
    chain.focus(0)
    evolution, order = len(chain.steps), list(chain.sites)
    for wire in order:
        chain.measure(wire)
    steps = np.array(chain.steps, np.int64)
    splits = (steps[:, 0] == kernels.SPLIT_LEFTWARDS) | (steps[:, 0] == kernels.SPLIT_RIGHTWARDS)
    return Schedule(style, steps, evolution, order, chain.swaps, int(splits.sum()))


class _Links:
    """The blocks that are still to come: `ahead`, numbered, for each wire; `shared` by each pair."""

    def __init__(self, blocks: Sequence[tuple[int, ...]], width: int) -> None:
        self.ahead = [deque[tuple[int, tuple[int, ...]]]() for _ in range(width)]
        self.shared = [Counter[int]() for _ in range(width)]
        for index, wires in enumerate(blocks):
            for wire in wires:
                self.ahead[wire].append((index, wires))
            self._count(wires, 1)

    def finish(self, wires: tuple[int, ...]) -> None:
        for wire in wires:
            self.ahead[wire].popleft()
        self._count(wires, -1)

    def path_to(self, wire: int, placed: set[int]) -> list[int]:
        """From the nearest placed wire, through partners; only the wire itself if there is none."""
        towards, queue = {wire: wire}, deque([wire])
        while queue and queue[0] not in placed:
            nearer = queue.popleft()
            for partner in self.shared[nearer]:
                if partner not in towards:
                    towards[partner] = nearer
                    queue.append(partner)
        path = [queue[0] if queue else wire]
        while path[-1] != wire:
            path.append(towards[path[-1]])
        return path

    def narrowest_order(self) -> list[int]:
        """The wires' own order or Cuthill and McKee's, whichever keeps partners closer."""
        width = len(self.shared)
        triples = [(a, b, n) for a, row in enumerate(self.shared) for b, n in row.items()]
        first, second, counts = np.array(triples, np.int32).reshape(-1, 3).T
        banded = reverse_cuthill_mckee(csr_array((counts, (first, second)), (width, width)), True)

        def stretch(order: np.ndarray) -> int:
            place = np.argsort(order)
            return int(np.abs(place[first] - place[second]) @ counts)

        return min(np.arange(width), banded, key=stretch).tolist()

    def _count(self, wires: tuple[int, ...], change: int) -> None:
        for a, b in combinations(wires, 2):
            self.shared[a][b] += change
            self.shared[b][a] += change


class _Chain:
    """Writes down steps.

    Attributes:
        order: All wires that have a place and are not measured, also those yet to join.
        sites: The wires that have joined.
    """

    def __init__(self, order: list[int]) -> None:
        self.order, self.placed = order, set(order)
        self.sites: list[int] = []
        self.steps: list[tuple[int, int, int]] = []
        self.swaps = 0
        self._centre = 0

    def place(self, path: list[int], links: _Links) -> None:
        """Each wire beside the one before it, on the side where that one has less to do."""
        if path[0] not in self.placed:
            self.order.append(path[0])
        for partner, wire in pairwise(path):
            at = self.order.index(partner)
            left, right = (
                links.shared[partner].get(self.order[side], 0)
                if 0 <= side < len(self.order)
                else -1
                for side in (at - 1, at + 1)
            )
            self.order.insert(at + (right <= left), wire)
        self.placed.update(path)

    def join(self, wire: int) -> None:
        if wire in self.sites:
            return
        site = len(set(self.order[: self.order.index(wire)]).intersection(self.sites))
        self._centre += bool(self.sites) and site <= self._centre
        self.sites.insert(site, wire)
        self.steps.append((kernels.INSERT, site, 0))

    def gather(self, wires: tuple[int, ...], links: _Links) -> list[int]:
        """Brings the wires side by side, about one of the outer two. Returns the swaps."""
        places = sorted(map(self.sites.index, wires))
        if places[-1] - places[0] < len(places):
            return []
        to_left = [
            site
            for rank, place in enumerate(places)
            for site in range(place - 1, places[0] + rank - 1, -1)
        ]
        to_right = [
            site
            for rank, place in enumerate(reversed(places))
            for site in range(place, places[-1] - rank)
        ]

        # They meet at the end that is nearer to the partners in the next block of any of them.
        _, soonest = min((links.ahead[w][0] for w in wires if links.ahead[w]), default=(0, ()))
        partners = [self.sites.index(w) for w in soonest if w not in wires and w in self.sites]
        left, right = (sum(abs(at - end) for at in partners) for end in (places[0], places[-1]))
        swaps = to_left if left < right else to_right
        for site in swaps:
            self.swap(site)
        return swaps

    def swap(self, site: int) -> None:
        """With the site to its right."""
        self._merge(site, 2)
        self.steps.append((kernels.EXCHANGE, site, 0))
        self._split(site, 2)
        a, b = self.sites[site : site + 2]
        first, second = self.order.index(a), self.order.index(b)
        self.sites[site : site + 2] = self.order[first], self.order[second] = b, a
        self.swaps += 1

    def apply(self, block: int, wires: tuple[int, ...]) -> None:
        site, count = min(map(self.sites.index, wires)), len(wires)
        ranks, sorting = [wires.index(wire) for wire in self.sites[site : site + count]], []
        for at in list(range(count - 1)) * (count - 1):  # a bubble sort into the block's order
            if ranks[at] > ranks[at + 1]:
                ranks[at : at + 2] = ranks[at + 1], ranks[at]
                sorting.append((kernels.EXCHANGE, site, count - 2 - at))
        self._merge(site, count)
        self.steps += [*sorting, (kernels.APPLY, site, block), *reversed(sorting)]
        self._split(site, count)

    def measure(self, wire: int) -> None:
        """What is left of its site goes into a neighbour, if it has one."""
        site = self.sites.index(wire)
        self.focus(site)
        self.steps.append((kernels.MEASURE, site, wire))
        self.sites.remove(wire)
        self.order.remove(wire)
        self._centre = max(0, min(site, len(self.sites) - 1))
        self.steps.append((kernels.MERGE if self.sites else kernels.DROP, self._centre, 0))

    def focus(self, site: int) -> None:
        """Makes it the centre of the canonical form."""
        if site < self._centre and self.steps[-1] == (
            kernels.SPLIT_RIGHTWARDS,
            self._centre - 1,
            2,
        ):
            self._centre -= 1  # the split that was just made may as well go the other way
            self.steps[-1] = kernels.SPLIT_LEFTWARDS, self._centre, 2
        for at in range(self._centre, site):
            self.steps += [(kernels.SPLIT_RIGHTWARDS, at, 2), (kernels.MERGE, at + 1, 0)]
        for at in range(self._centre, site, -1):
            self.steps += [(kernels.SPLIT_LEFTWARDS, at, 1), (kernels.MERGE, at - 1, 0)]
        self._centre = site

    def _merge(self, site: int, count: int) -> None:
        self.focus(min(max(self._centre, site), site + count - 1))
        self.steps += [(kernels.MERGE, site, 0)] * (count - 1)

    def _split(self, site: int, count: int) -> None:
        self.steps += [(kernels.SPLIT_RIGHTWARDS, at, 2) for at in range(site, site + count - 1)]
        self._centre = site + count - 1
