"""Choosing physical qubits and swaps: a search over regions, layouts and routings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import methodcaller

import numpy as np

from qhw.circuit.ops import LogicalOp
from qhw.compiler.chip import PULSES_A_SITE, Chip
from qhw.compiler.routing.chance import dice_of
from qhw.compiler.routing.embed import cost_at, embed
from qhw.compiler.routing.layouts import annealed_layout, walking_order
from qhw.compiler.routing.regions import candidate_regions, joined, line_region
from qhw.compiler.routing.route import Prices, RoutedOp, Router, Routing, Swap, region_of
from qhw.compiler.timing import Usage
from qhw.core.errors import DoesNotFitError
from qhw.core.threads import map_in_threads

# The search effort, in descents through the circuit and in their work: gates times wires^1.5. They
# are counts and not times, so one seed gives one result on any machine.
_USUAL_RUNS, _LEAST_WORK, _MOST_WORK = 1500, 4_000_000, 60_000_000
_RUNS_A_GATE = 120
_SWEEPS_A_WIRE = 12
# Another placement is worth judging in native gates if it comes this close and is quick to make.
_NEAR_TIE, _FEW_GATES = 1.1, 60
# The least and the most that one qubit's wait for the time of a gate counts, in gates.
_PER_TIME = 0.015, 0.045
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
        waiting = float(np.median(chip.idle_cost)) * chip.gate_us
        gate = max(chip.typical_link_cost, chip.device.layered_error)
        gate += 2 * _PULSES_A_GATE * float(np.median(chip.pulse_cost))
        self._per_time = wires * float(np.clip(waiting / (gate + 1e-9), *_PER_TIME))
        self.router = Router(ops, wires, min(spare, len(chip.ids) - wires), prices, self._per_time)
        self.meetings = np.array([link[:2] for link in self.router.links], int).reshape(-1, 2).T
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
        router = Router(self.ops, self.wires, len(sites) - self.wires, self.prices, self._per_time)
        costs = chip.link_cost[np.ix_(sites, sites)]
        region = region_of(costs, float(np.median(costs[np.isfinite(costs)])))
        rounds = int(np.clip(self._runs() // 40, 1, 8))
        width = max(1, self._runs() // rounds)
        layout = np.arange(len(sites))[None]
        routings = (router.route(region, layout, width, self.rng) for _ in range(rounds))
        return self._placement(router, min(routings, key=lambda routing: routing.cost), sites)

    def free(self) -> Iterator[Placement]:
        """A few good placements, for the caller to judge in native gates."""
        pulses = 1 + _PULSES_A_GATE * self.gates.sum(axis=1)
        found = embed(
            self.chip, self.gates, self._site_cost(pulses, self.read, 0 * pulses), self.rng
        )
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
        costs = gates, self._site_cost(pulses, read, idle_us)
        found = embed(self.chip, *costs, self.rng)
        if found is None or found[0] >= cost_at(self.chip, *costs, np.array(placement.sites)):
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

    def _runs(self) -> int:
        """How many descents through the whole circuit the search may take."""
        gates = len(self.router.links)
        work = gates * self.wires**1.5
        runs = np.clip(_USUAL_RUNS, _LEAST_WORK / work, 1 + _MOST_WORK / work)
        return int(min(runs, _RUNS_A_GATE * gates))

    def _routed(self) -> Iterator[Placement]:
        chip = self.chip
        coupled = np.flatnonzero(self.gates.any(axis=1))
        largest = chip.largest_part
        if len(coupled) > largest:
            reason = (
                f"its two-qubit gates join {len(coupled)} qubits, and live couplers connect only "
                f"{largest}"
            )
            raise DoesNotFitError.because(chip.device.name, [reason], "Use a larger device.")
        gates_a_site = self.gates.sum() / 2 / len(coupled)
        site_cost = PULSES_A_SITE * chip.pulse_cost + 0.1 * chip.idle_cost
        site_cost += chip.readout_cost * self.read.mean() / (_PULSES_A_GATE * gates_a_site)
        runs, size = self._runs(), len(coupled)
        most = int(np.clip(runs // 60, 2, 8))

        regions = candidate_regions(chip, size, site_cost, most, self.rng)
        lines = line_region(chip, size, site_cost, False, self.rng)
        lines += line_region(chip, size, site_cost, True, self.rng)
        if (wider := min(largest, size + self.router.wires - self.wires)) > size:
            regions += candidate_regions(chip, wider, site_cost, most // 3, self.rng)
            loops = line_region(chip, wider, site_cost, True, self.rng)
            lines += [loop for loop in loops if chip.linked[loop, np.roll(loop, 1)].all()]
        trials = []
        for sites in [*regions, *lines]:
            wires = np.append(coupled, self.wires + np.arange(len(sites) - size))
            trials.append(_RegionSearch(self, wires, sites, site_cost, sites in lines))
        # Successive halving: each round shares equal effort among fewer regions.
        for kept in (len(trials), 4, 2)[: 3 if runs > 20 else 1]:
            map_in_threads(methodcaller("search", runs / 3 / kept), trials[:kept])
            trials.sort(key=_RegionSearch.estimate)
        for trial in trials[: 4 if len(self.router.links) < _FEW_GATES else 1]:
            if trial.estimate() <= _NEAR_TIE * trials[0].estimate():
                yield self._placement(self.router, trial.best, trial.sites)


class _RegionSearch:
    """The search in one region. Wires with no two-qubit gate get sites apart from it.

    Args:
        in_line: Whether the sites are listed along a path or a loop.
    """

    best: Routing

    def __init__(
        self,
        placer: Placer,
        coupled: np.ndarray,
        sites: list[int],
        site_cost: np.ndarray,
        in_line: bool,
    ) -> None:
        self._placer, self._coupled, self._in_line = placer, coupled, in_line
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

    def search(self, runs: float) -> None:
        """With about as much effort as that many descents through the circuit."""
        router, rng = self._placer.router, self._rng
        rounds = int(np.clip(np.sqrt(runs) / 3, 1, 6))
        width = max(1, int(runs / rounds / 2))
        # Each apart, since a search chooses among layouts by the first few gates.
        for layout in self._line_layouts() if self._in_line and not self._starts else ():
            self._keep(router.route(self._region, layout[None], -(-width // 2), rng))
        for round_ in range(rounds):
            starts = self._starts if round_ % 2 else [self._layouts(width)]
            improved = router.improve_layouts(self._region, np.vstack(starts), -(-width // 2), rng)
            routing = router.route(self._region, np.vstack([improved, *self._starts]), width, rng)
            self._keep(routing)

    def _keep(self, routing: Routing) -> None:
        if not self._starts or routing.cost < self.best.cost:
            self.best, self._starts = routing, [routing.start[None]]

    def _layouts(self, width: int) -> np.ndarray:
        placer, coupled, rng = self._placer, self._coupled, self._rng
        size, wires = len(coupled), placer.router.wires
        a, b = placer.meetings
        distance = np.ascontiguousarray(self._region.distance[:size, :size])
        found = []
        for _ in range(min(3, width)):
            horizon = size * 2.0 ** rng.uniform(-1, 4)
            weights = np.exp(-np.arange(len(a)) / horizon)
            affinity = np.bincount(a * wires + b, weights * (weights > 0.01), wires**2)
            affinity = affinity.reshape(wires, wires)
            affinity = (affinity + affinity.T)[np.ix_(coupled, coupled)]
            found.append(annealed_layout(affinity, distance, _SWEEPS_A_WIRE * size, dice_of(rng)))
        return self._whole(found)

    def _line_layouts(self) -> np.ndarray:
        placer, coupled, wires = self._placer, self._coupled, self._placer.router.wires
        gates = np.pad(placer.gates, (0, wires - placer.wires))[np.ix_(coupled, coupled)]
        firsts = (int(np.argmax(coupled == wire)) for wire in placer.meetings[:, 0])
        chains = [np.argsort(walking_order(gates, first)) for first in firsts]
        return self._whole([*chains, np.arange(len(coupled))])  # its own order is often good

    def _whole(self, found: list[np.ndarray]) -> np.ndarray:
        """With the sites of the wires that have no two-qubit gate."""
        coupled, size, wires = self._coupled, len(self._coupled), self._placer.router.wires
        layouts = np.empty((len(found), wires), np.int64)
        layouts[:, coupled] = found
        layouts[:, np.setdiff1d(np.arange(wires), coupled)] = np.arange(size, wires)
        return layouts
