"""Bringing the qubits of each gate together, by swaps within one region of the chip."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse import csgraph

from qhw.circuit.ops import LogicalOp, moved
from qhw.compiler.routing import frontier
from qhw.compiler.routing.chance import dice_of
from qhw.compiler.routing.search import search

_OPENING_GATES_A_WIRE = 40


class Needs(NamedTuple):
    """What the router must know of an operation on several qubits.

    Attributes:
        wires: Its qubits; the first must be next to the `links` after it.
        axes: For each of them, a letter that it shares with the gates it commutes with there, or
            "-" if there are none.
        cost: Its two-qubit gates.
        merged_swap: How many more it takes with a swap merged in.
    """

    wires: tuple[int, ...]
    axes: str
    links: int
    cost: int = 0
    merged_swap: int = frontier.NO_MERGE


class Swap(NamedTuple):
    """A routing swap.

    Attributes:
        merged: The operation on the same qubits that is merged with it, if any.
        into_blank: The second qubit holds |0⟩, which makes the swap a cheaper move.
    """

    qubits: tuple[int, ...]
    merged: LogicalOp | None
    into_blank: bool


RoutedOp = LogicalOp | Swap


class Prices(Protocol):
    """What routing costs, in two-qubit gates."""

    swap_cost: int
    move_cost: int

    def needs(self, op: LogicalOp) -> Needs: ...


@dataclass(frozen=True)
class Routing:
    """A solution in one region: the site of each wire before and after, and the edges to swap."""

    cost: float
    region: frontier.Region
    start: np.ndarray
    end: np.ndarray
    swaps: np.ndarray


class _Job(NamedTuple):
    """Nodes to route, and several ways to say how urgent each is."""

    circuit: frontier.Circuit
    levels: list[np.ndarray]


def region_of(link_cost: np.ndarray, typical: float) -> frontier.Region:
    """From the cost of a gate between each two sites, which is infinite without a coupler."""
    linked = np.isfinite(link_cost)
    weight = np.where(linked, link_cost / typical, 0.0)
    hops, distance = (csgraph.shortest_path(graph) for graph in (linked, weight))
    apart = np.isinf(hops)  # only sites of wires that have no two-qubit gate
    hops[apart] = distance[apart] = 1.0
    edges = np.ascontiguousarray(np.argwhere(np.triu(linked)))
    return frontier.Region(edges, *map(np.ascontiguousarray, (hops, distance, weight)))


class Router:
    """Routes one circuit, on any region with a site for each of its wires and `blanks` more.

    Args:
        per_time: What it costs, in gates, that the whole circuit takes one gate's time longer.
    """

    def __init__(
        self, ops: list[LogicalOp], wires: int, blanks: int, prices: Prices, per_time: float
    ) -> None:
        self._first_blank, self._prices, self._per_time = wires, prices, per_time
        self.wires = wires = wires + blanks
        self._ops: list[LogicalOp] = []
        self._needs: list[Needs] = []
        self._groups: list[list[list[int]]] = [[] for _ in range(wires)]
        # One-qubit operations, by their wire and the number of the group they come before.
        self._singles: dict[tuple[int, int], list[LogicalOp]] = defaultdict(list)
        self._group_of: list[list[int]] = []
        axis = ["-"] * wires
        for op in ops:
            if len(op.qubits) == 1:
                (wire,) = op.qubits
                self._singles[wire, len(self._groups[wire])].append(op)
                axis[wire] = "-"
                continue
            need = prices.needs(op)
            for wire, letter in zip(need.wires, need.axes, strict=True):
                groups = self._groups[wire]
                if letter == "-" or letter != axis[wire] or len(groups[-1]) == frontier.GROUP_SIZE:
                    groups.append([])
                groups[-1].append(len(self._ops))
                axis[wire] = letter
            self._group_of.append([len(self._groups[wire]) - 1 for wire in need.wires])
            self._ops.append(op)
            self._needs.append(need)
        self.links = [
            (n.wires[0], w, n.cost / n.links) for n in self._needs for w in n.wires[1 : 1 + n.links]
        ]
        # The layout is chosen for the start of a long circuit; later on it hardly matters.
        self.opening_gates = min(len(self._ops), _OPENING_GATES_A_WIRE * wires)

    @cached_property
    def _forward(self) -> _Job:
        return self._job(len(self._ops), 1)

    @cached_property
    def _opening(self) -> _Job:
        whole = self.opening_gates == len(self._ops)
        return self._forward if whole else self._job(self.opening_gates, 1)

    @cached_property
    def _backward(self) -> _Job:
        return self._job(self.opening_gates, -1)

    def route(
        self, region: frontier.Region, layouts: np.ndarray, width: int, rng: np.random.Generator
    ) -> Routing:
        """The best that `width` descents at each stage find, from any of the layouts."""
        return self._best(self._forward, region, layouts, width, rng)

    def improve_layouts(
        self, region: frontier.Region, layouts: np.ndarray, width: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Routes there and back: where the qubits end up is a good place for them to start."""
        there = self._best(self._opening, region, layouts, width, rng)
        back = self._best(self._backward, region, there.end[None], width, rng)
        return np.stack([there.start, back.end])

    def routed_ops(self, routing: Routing) -> list[RoutedOp]:
        """The circuit on the region's sites, with a `Swap` wherever the routing has one."""
        order, after, partners = frontier.replay(
            self._forward.circuit, routing.region, routing.start, routing.swaps
        )
        site, wire_at = routing.start.tolist(), np.argsort(routing.start).tolist()
        singles = dict(self._singles)
        result: list[RoutedOp] = []

        def placed(node: int) -> LogicalOp:
            for key in zip(self._needs[node].wires, self._group_of[node], strict=True):
                result.extend(moved(singles.pop(key, ()), site))
            return moved([self._ops[node]], site)[0]

        postponed = set(partners.tolist())
        stretches = np.split(order, after)
        edges = routing.region.edges[routing.swaps].tolist()
        for index, stretch in enumerate(stretches):
            for node in stretch.tolist():
                if node not in postponed:
                    result.append(placed(node))
            if index < len(edges):
                (p, q), partner = edges[index], int(partners[index])
                p, q = sorted((p, q), key=wire_at.__getitem__)
                merged = placed(partner) if partner >= 0 else None
                result.append(Swap((p, q), merged, wire_at[q] >= self._first_blank))
                wire_at[p], wire_at[q] = wire_at[q], wire_at[p]
                site[wire_at[p]], site[wire_at[q]] = p, q
        return result + moved([op for rest in singles.values() for op in rest], site)

    def _best(
        self,
        job: _Job,
        region: frontier.Region,
        layouts: np.ndarray,
        width: int,
        rng: np.random.Generator,
    ) -> Routing:
        """Each call draws its own tuning, since no one setting suits all circuits."""
        swaps = self._prices.swap_cost, self._prices.move_cost, self._first_blank
        per_step, fade = rng.uniform(0.8, 1.8) * swaps[0] / 3, rng.uniform(0.45, 0.75)
        stage = max(2, self.wires * rng.uniform(0.2, 0.5))
        tuning = np.array([*swaps, self._per_time, per_step, fade, stage])
        levels = job.levels[rng.integers(len(job.levels))]
        layouts = np.ascontiguousarray(layouts)
        cost, row, edges = search(job.circuit, region, levels, layouts, width, tuning, dice_of(rng))
        end = frontier.swapped(layouts[row], region.edges, edges)
        return Routing(cost, region, layouts[row].copy(), end, edges)

    def _job(self, count: int, direction: int) -> _Job:
        """The first `count` nodes, forwards or backwards."""
        order = range(count)[::direction]
        latest = self._levels(order[::-1], commuting=False)
        earliest = self._levels(order, commuting=False)
        levels = [self._levels(order, commuting=True), (earliest + latest.max() - latest) // 2]
        return _Job(self._arrays(count, direction), levels)

    def _levels(self, order: range, commuting: bool) -> np.ndarray:
        """For each node, how many come before it in a row; if `commuting`, how many must."""
        levels = [0] * len(order)
        group, opens, closes = [-1] * self.wires, [0] * self.wires, [0] * self.wires
        for node in order:
            wires = self._needs[node].wires
            for wire, its_group in zip(wires, self._group_of[node], strict=True):
                if its_group != group[wire] or not commuting:
                    group[wire], opens[wire] = its_group, closes[wire]
            levels[node] = level = max([opens[wire] for wire in wires])
            for wire in wires:
                closes[wire] = max(closes[wire], level + 1)
        return np.array(levels, np.int64)

    def _arrays(self, count: int, direction: int) -> frontier.Circuit:
        groups, members, first_group = list[tuple[int, int]](), list[int](), []
        place: dict[tuple[int, int], tuple[int, int, int]] = {}
        for wire, on_wire in enumerate(self._groups):
            first_group.append(len(groups))
            kept = [[node for node in group if node < count] for group in on_wire]
            for group in [*filter(None, kept[::direction]), []]:
                place.update({(n, wire): (wire, len(groups), bit) for bit, n in enumerate(group)})
                groups.append((len(members), len(group)))
                members += group
        nodes, slots = [], list[tuple[int, int, int]]()
        for node, need in enumerate(self._needs[:count]):
            nodes.append((len(slots), len(need.wires), need.links, need.cost, need.merged_swap))
            slots += [place[node, wire] for wire in need.wires]
        return frontier.Circuit(
            np.array(nodes, np.int64).reshape(-1, 5),
            np.array(slots, np.int64).reshape(-1, 3),
            *(np.array(rows, np.int64) for rows in (groups, members, first_group)),
        )
