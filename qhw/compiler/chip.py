"""A device as the compiler sees it: live sites numbered from 0, and what using each one costs."""

import math
from collections.abc import Iterable
from functools import lru_cache
from itertools import combinations
from statistics import mode

import numpy as np
from scipy.sparse import csgraph

from qhw.device import DIRECTED_GATES, Device, effective_error, relaxation_error

CZ_AND_RZZ = "cz+rzz"
"""Stands for a coupler's gate if it runs both. An `rzz` takes a fixed angle from 0 to π/2."""

# Keeps a gate from costing nothing on a noiseless what-if device, where counts should decide.
_FLOOR = 1e-7
# On a large all-to-all device, how many qubits beyond the circuit's own are worth a look.
_SHORTLIST = 64
PULSES_A_SITE = 3
"""A guess, for ranking sites before the gates on them are known."""


class Chip:
    """Costs are −log of a fidelity, so they add.

    Attributes:
        ids: The device's id for each site.
        link_cost: [site, site], of one two-qubit gate; infinite without a live coupler.
        pulse_cost, readout_cost, idle_cost: By site; the last for one microsecond.
        gate: The commonest two-qubit gate, by which circuits are costed before they are placed.
        gate_us: The time of a typical two-qubit gate and one pulse.
        is_uniform: Whether all couplers run that gate, in either direction.
        adjacent: [site, neighbour], of which the first `degree[site]` count.
        part: By site, the number of its connected part of the chip.
    """

    def __init__(self, device: Device, ids: tuple[int, ...], fractional: bool) -> None:
        self.device = device
        self.one_qubit_gates = (*device.one_qubit_gates, *["rx"] * fractional)
        self.ids = ids
        self.site = {qubit: site for site, qubit in enumerate(self.ids)}
        qubits = [device.qubit[q] for q in self.ids]
        self.pulse_cost = _costs([effective_error(q, [q]) for q in qubits])
        self.readout_cost = _costs([q.readout_error for q in qubits])
        self.idle_cost = _costs([relaxation_error([q], 1000) for q in qubits])

        self.link_cost = np.full((len(qubits), len(qubits)), math.inf)
        self._best: dict[tuple[int, int], tuple[str, bool]] = {}
        durations = []
        for a, b in device.pairs_among(ids):
            ends = [device.qubit[a], device.qubit[b]]
            options = [
                (effective_error(coupler, ends), coupler.duration_ns, coupler.gate, pair != (a, b))
                for pair, coupler in device.couplers_between(a, b)
            ]
            gate: str
            error, duration, gate, reverse = min(options)
            durations.append(duration + ends[0].duration_ns)
            if fractional and gate == "cz" and (rzz := device.coupler("zz", (a, b))):
                gate, error = CZ_AND_RZZ, (error + effective_error(rzz, ends)) / 2
            self._best[a, b] = gate, reverse
            i, j = self.site[a], self.site[b]
            self.link_cost[i, j] = self.link_cost[j, i] = _FLOOR - math.log1p(-error)
        self.gate = mode([gate for gate, _ in self._best.values()] or ["cz"])
        self.linked = np.isfinite(self.link_cost)
        self.typical_link_cost = (
            float(np.median(self.link_cost[self.linked])) if self._best else 0.0
        )
        self.degree = self.linked.sum(axis=1)
        self.adjacent = np.argsort(~self.linked, axis=1, kind="stable")[
            :, : self.degree.max()
        ].copy()
        self.gate_us = float(np.median(durations or [0.0])) / 1000
        self.is_uniform = all(best == (self.gate, False) for best in self._best.values()) and (
            self.gate not in DIRECTED_GATES
        )
        self.part = csgraph.connected_components(self.linked)[1]
        self.largest_part = int(np.bincount(self.part).max())

    def wiring(self, qubits: tuple[int, ...]) -> tuple:
        """For each pair of these, which comes first and the gate between them, if any."""
        return tuple(
            (a < b, self._best.get((min(a, b), max(a, b)))) for a, b in combinations(qubits, 2)
        )

    def link(self, qubits: tuple[int, ...]) -> tuple[str, tuple[int, int]]:
        """The best gate between two qubits, and the order in which it takes them."""
        a, b = sorted(qubits)
        gate, reverse = self._best[a, b]
        return gate, (b, a) if reverse else (a, b)


def chip_of(
    device: Device, width: int, pinned: Iterable[int] = (), fractional: bool = False
) -> Chip:
    """For a circuit of that width, which may be pinned to some of the device's qubits.

    Where all qubits meet, the best few serve, and pricing every pair would take minutes.
    """
    ids, most = device.live_qubits, width + _SHORTLIST
    if device.is_all_to_all and len(ids) > most:
        kept = {*_best_qubits(device, most), *pinned}
        ids = tuple(qubit for qubit in ids if qubit in kept)
    return _chip(device, ids, bool(fractional))


_chip = lru_cache(maxsize=32)(Chip)


@lru_cache(maxsize=32)
def _best_qubits(device: Device, count: int) -> frozenset[int]:
    """The best at a mix of readout and gates, at gates alone, and by a coupler of their own."""
    qubits = [device.qubit[id_] for id_ in device.live_qubits]
    gates = _costs([effective_error(q, [q]) for q in qubits])
    mixed = _costs([q.readout_error for q in qubits]) + PULSES_A_SITE * gates
    best = {qubits[at].id for cost in (mixed, gates) for at in cost.argsort(kind="stable")[:count]}
    listed = (c for c in device.couplers if c.qubits != "all" and not c.dead)
    for coupler in sorted(listed, key=lambda c: c.pauli_error)[:count]:
        best.update(map(int, coupler.qubits))
    return frozenset(best)


def _costs(errors: list[float]) -> np.ndarray:
    return -np.log1p(-np.array(errors))
