"""Choosing physical qubits and swaps: a search over regions, layouts and routings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from qhw.circuit.ops import LogicalOp
from qhw.compiler.chip import PULSES_A_SITE, Chip
from qhw.compiler.routing.embed import embed
from qhw.compiler.routing.regions import candidate_regions, greedy_layouts, joined, ring_region
from qhw.compiler.routing.route import Prices, RoutedOp, Router, Routing, Swap, region_of
from qhw.compiler.timing import Usage
from qhw.core.errors import DoesNotFitError
from qhw.core.threads import map_in_threads

# The search effort, in beam states times gates times wires. It is a count and not a time, so one
# seed gives one result on any machine.
_EFFORT = 1_500_000
_WIDEST_BEAM = 40
# The shares of it for a short search in every region, and a long one in the best few.
_SHORT_SHARE, _LONG_SHARE = 0.3, 0.7
_PULSES_A_GATE = 1.5  # on each of a two-qubit gate's qubits, about


@dataclass(frozen=True)
class Placement:
    """A routed circuit on slots, and the chip's site for each slot.

    Attributes:
        start, end: The slot of each wire before and after.
    """

    ops: Sequence[RoutedOp]
    sites: list[int]
    start: list[int]
    end: list[int]

    @property
    def swaps(self) -> int:
        return sum(isinstance(op, Swap) for op in self.ops)


class Placer:
    """Places one circuit on one chip.

    Args:
        measured: How much the readout of each wire counts.
        spare: How many blank qubits routing may use.
    """

    def __init__(
        self,
        ops: list[LogicalOp],
        wires: int,
        measured: dict[int, float],
        chip: Chip,
        prices: Prices,
        seed: int,
        spare: int,
    ) -> None:
        self.ops, self.wires, self.chip, self.prices = ops, wires, chip, prices
        self.rng = np.random.default_rng(seed)
        self.router = Router(ops, wires, min(spare, len(chip.ids) - wires), prices)
        self.gates = np.zeros((wires, wires))
        for a, b, count in self.router.links:
            self.gates[a, b] = self.gates[b, a] = self.gates[a, b] + count
        self.read = np.array([measured.get(wire, 0.0) for wire in range(wires)])

    def pinned(self, sites: list[int]) -> Placement:
        """The best routing from the given sites, through other sites only where it must."""
        chip = self.chip
        links = [(a, b) for a, b in np.argwhere(np.triu(self.gates)).tolist()]
        if all(chip.linked[sites[a], sites[b]] for a, b in links):
            return self._unrouted(sites)
        for a, b in links:
            if chip.part[sites[a]] != chip.part[sites[b]]:
                first, second = (chip.device.label(chip.ids[sites[wire]]) for wire in (a, b))
                reason = f"no live couplers connect qubits {first} and {second}"
                raise DoesNotFitError.because(chip.device.name, [reason], "Change the layout.")
        sites = joined(chip, sites, links)
        router = Router(self.ops, self.wires, len(sites) - self.wires, self.prices)
        costs = chip.link_cost[np.ix_(sites, sites)]
        region = region_of(costs, float(np.median(costs[np.isfinite(costs)])))
        rounds, width = self._split(1.0, 8)
        layout = np.arange(len(sites))[None]
        routings = (router.route(region, layout, width, self.rng) for _ in range(rounds))
        return self._placement(router, min(routings, key=lambda routing: routing.cost), sites)

    def free(self) -> Iterator[Placement]:
        """A few good placements, for the caller to judge in native gates."""
        pulses = 1 + _PULSES_A_GATE * self.gates.sum(axis=1)
        found = embed(self.chip, self.gates, self._site_cost(pulses, self.read, 0 * pulses))
        if found is not None:
            yield self._unrouted(found[1].tolist())
        else:
            yield from self._routed()

    def moved_to_best(self, placement: Placement, usage: Usage) -> Placement | None:
        """The same routing wherever on the chip it costs least, if that is somewhere else."""
        slot = {self.chip.ids[site]: index for index, site in enumerate(placement.sites)}
        gates = np.zeros((len(slot), len(slot)))
        pulses, read, idle_us = np.zeros((3, len(slot)))
        for (qubits, _), count in usage.gates.items():
            if len(qubits) == 1:
                pulses[slot[qubits[0]]] += count
            else:
                gates[slot[qubits[0]], slot[qubits[1]]] += count
        gates += gates.T
        for op in placement.ops:  # a pair must stay coupled even if its gates cancelled
            sites = tuple(placement.sites[qubit] for qubit in op.qubits)
            if len(sites) == 2 and self.chip.linked[sites]:
                gates[op.qubits] = gates[op.qubits[::-1]] = max(gates[op.qubits], 1e-6)
        read[[slot[qubit] for qubit in usage.measured]] = list(usage.measured.values())
        for qubit, time in usage.idle_ns.items():
            idle_us[slot[qubit]] = time / 1000
        found = embed(self.chip, gates, self._site_cost(pulses, read, idle_us))
        if found is None or found[1].tolist() == placement.sites:
            return None
        return replace(placement, sites=found[1].tolist())

    def _site_cost(self, pulses: np.ndarray, read: np.ndarray, idle_us: np.ndarray) -> np.ndarray:
        chip = self.chip
        uses = np.stack([pulses, read, idle_us], axis=1)
        return uses @ np.stack([chip.pulse_cost, chip.readout_cost, chip.idle_cost])

    def _unrouted(self, sites: list[int]) -> Placement:
        return Placement(self.ops, sites, list(range(self.wires)), list(range(self.wires)))

    def _placement(self, router: Router, routing: Routing, sites: list[int]) -> Placement:
        start, end = routing.start[: self.wires].tolist(), routing.end[: self.wires].tolist()
        return Placement(router.routed_ops(routing), sites, start, end)

    def _split(self, share: float, most_rounds: int) -> tuple[int, int]:
        """A share of the effort as a number of searches and their beam width."""
        states = share * _EFFORT / (len(self.router.links) * self.wires**1.5)
        if states < 4 or self.wires > _WIDEST_BEAM:  # the quick search alone, 50 times as cheap
            return int(np.clip(states, 1, most_rounds)), 0
        rounds = int(np.clip(states // 24, 1, most_rounds))
        return rounds, int(np.clip(states // rounds, 2, 128))

    def _routed(self) -> Iterator[Placement]:
        chip = self.chip
        coupled = np.flatnonzero(self.gates.any(axis=1))
        largest = int(np.bincount(chip.part).max())
        if len(coupled) > largest:
            reason = (
                f"its two-qubit gates join {len(coupled)} qubits, and live couplers connect only "
                f"{largest}"
            )
            raise DoesNotFitError.because(chip.device.name, [reason], "Use a larger device.")
        gates_a_site = self.gates.sum() / 2 / len(coupled)
        site_cost = PULSES_A_SITE * chip.pulse_cost + 0.1 * chip.idle_cost
        site_cost += chip.readout_cost * self.read.mean() / (_PULSES_A_GATE * gates_a_site)
        most = self._split(_SHORT_SHARE, 8)[0] + 1

        regions = candidate_regions(chip, len(coupled), site_cost, most, self.rng)
        spare = self.router.wires - self.wires
        for size in range(len(coupled), min(largest, len(coupled) + spare) + 1):
            regions += ring_region(chip, size, site_cost)
            if size > len(coupled):
                regions += candidate_regions(chip, size, site_cost, most // 3, self.rng)
        trials = []
        for sites in regions:
            blanks = self.wires + np.arange(len(sites) - len(coupled))
            trials.append(_RegionSearch(self, np.append(coupled, blanks), sites, site_cost))
        map_in_threads(lambda trial: trial.search(*self._split(_SHORT_SHARE / most, 2)), trials)
        trials.sort(key=_RegionSearch.estimate)
        finalists = trials[: self._split(_LONG_SHARE, 4)[0]]
        effort = self._split(_LONG_SHARE / len(finalists), 12 // len(finalists))
        map_in_threads(lambda trial: trial.search(*effort), finalists)
        for trial in finalists:
            yield self._placement(self.router, trial.best, trial.sites)


class _RegionSearch:
    """The search in one region. Wires with no two-qubit gate get sites apart from it."""

    best: Routing

    def __init__(
        self, placer: Placer, coupled: np.ndarray, sites: list[int], site_cost: np.ndarray
    ) -> None:
        self._placer, self._coupled = placer, coupled
        chip, size = placer.chip, len(sites)
        spare = [site for site in np.argsort(site_cost).tolist() if site not in sites]
        self.sites = sites + spare[: placer.router.wires - size]
        costs = np.full((placer.router.wires, placer.router.wires), np.inf)
        pulses = _PULSES_A_GATE * chip.pulse_cost[sites]
        costs[:size, :size] = chip.link_cost[np.ix_(sites, sites)] + pulses + pulses[:, None]
        # Couplers count for less than they differ, since the result may move elsewhere.
        self._unit = float(np.median(costs[np.isfinite(costs)]))
        self._region = region_of((costs + self._unit) / 2, self._unit)
        read = placer.read[coupled[coupled < placer.wires]].sum()
        self._fixed = chip.readout_cost[sites].mean() * read
        (self._rng,) = placer.rng.spawn(1)  # its own, so the number of threads changes nothing
        self._starts: list[np.ndarray] = []

    def estimate(self) -> float:
        gates = self.best.cost + self._placer.gates.sum() / 2
        return float(gates * (self._unit + self._placer.chip.typical_link_cost) + self._fixed)

    def search(self, rounds: int, width: int) -> None:
        router, rng = self._placer.router, self._rng
        for _ in range(rounds):
            improved = self._layouts(max(4, 8 * width))
            for _ in range(1 if width else 3):
                improved = router.improve_layouts(self._region, improved, -(-width // 3), rng)
            layouts = np.concatenate([improved, *self._starts])
            routing = router.route(self._region, layouts, width, rng)
            if not self._starts or routing.cost < self.best.cost:
                self.best, self._starts = routing, [routing.start[None]]

    def _layouts(self, count: int) -> np.ndarray:
        placer, coupled = self._placer, self._coupled
        size = len(coupled)
        a, b, _ = np.array(placer.router.links).astype(int).T
        horizon = size * 2.0 ** self._rng.uniform(-1, 4)
        affinity = np.zeros((placer.router.wires, placer.router.wires))
        np.add.at(affinity, (a, b), np.exp(-np.minimum(np.arange(len(a)) / horizon, 12)))
        layouts = np.empty((count, placer.router.wires), np.int64)
        layouts[:, coupled] = greedy_layouts(
            np.ascontiguousarray((affinity + affinity.T)[np.ix_(coupled, coupled)]),
            np.ascontiguousarray(self._region.distance[:size, :size]),
            self._rng.random((count, 2, size)),
        )
        uncoupled = np.setdiff1d(np.arange(placer.router.wires), coupled)
        layouts[:, uncoupled] = np.arange(size, placer.router.wires)
        return layouts
