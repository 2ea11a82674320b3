"""Short circuits that show a chip's errors, each result of which depends on few qubits."""

import math
from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral
from typing import Any

import networkx as nx
import numpy as np

from qhw.circuit.matrices import rotation
from qhw.circuit.native import DeviceOp, NativeOp, physical_qubits
from qhw.circuit.ops import QUARTER_TURN, Gate, Measurement, Wait
from qhw.compiler import Compiled, native_gate
from qhw.core.errors import InputError
from qhw.device import RADIANS_PER_NS_AND_KHZ, Device, DeviceLike, load_device
from qhw.hardware.fitting.figures import detuning_width_khz

# Each Ramsey wait, as the radians that a likely detuning builds up in it, and its last pulse's axis.
# The first cannot wrap, and each tells the number of whole turns in the next.
_RAMSEYS = ((0.25, "X"), (1.0, "X"), (1.0, "Y"), (3.0, "X"))
_PULSES = 17  # quarter turns, which end on the equator
_GATES_FOR_PHASES, _GATES_FOR_ERROR = 8, 24
_LIFETIME_SHARE, _LONGEST_WAIT_RADIANS = 0.5, 25
_CLOCK_NS = 160  # a whole number of every vendor's steps of time: 4 ns, 16 × 0.5 ns, 16 × 2/9 ns

Pair = tuple[int, int]


def probe_circuits(device: DeviceLike, qubits: Iterable[Any] | Compiled) -> list[Compiled]:
    """Circuits to run unchanged on the chip, whose counts `fit_device` takes.

    Their number does not grow with that of the qubits. Each measures all of them, lowest id first.

    Args:
        qubits: The ids of physical qubits, or Cirq's names for them; or a compiled circuit.
    """
    return list(named_probes(device, qubits).values())


def named_probes(device: DeviceLike, qubits: Iterable[Any] | Compiled) -> dict[str, Compiled]:
    chip = load_device(device)
    ids, names = _ids(chip, qubits), physical_qubits(chip)
    logical = sorted(ids, key=names.__getitem__)
    read = Measurement(tuple(map(logical.index, ids)), "m", (False,) * len(ids))
    layout = tuple(names[id_] for id_ in logical), tuple(logical), tuple(logical)
    return {
        f"probe{at:02}-{kind}": Compiled(chip, tuple(ops), *layout, (read,), ())
        for at, (kind, ops) in enumerate(_Probes(chip, ids).all())
    }


def _ids(device: Device, qubits: Iterable[Any] | Compiled) -> tuple[int, ...]:
    if isinstance(qubits, Compiled):
        return qubits.with_device(device).touched
    if not isinstance(qubits, Iterable) or isinstance(qubits, str):
        raise InputError(f"qubits must list physical qubits, as in [3, 4, 5], not {qubits!r:.40}.")
    by_name, ids = {name: id_ for id_, name in physical_qubits(device).items()}, set()
    for qubit in qubits:
        known = (id_ for name, id_ in by_name.items() if name == qubit)
        id_ = int(qubit) if isinstance(qubit, Integral) else next(known, -1)
        if not device.is_live(id_):
            raise InputError(f"{device.name} has no working qubit {qubit!r:.40}.")
        ids.add(id_)
    if not ids:
        raise InputError("Give at least one qubit to probe.")
    return tuple(sorted(ids))


class _Probes:
    def __init__(self, device: Device, ids: tuple[int, ...]) -> None:
        self._device, self._ids = device, ids
        self._ns_a_radian = 1 / (RADIANS_PER_NS_AND_KHZ * detuning_width_khz(device))
        # The pairs that can have a static ZZ, which a dead coupler has too.
        self._graph = nx.Graph()
        self._graph.add_nodes_from(ids)
        listed = (coupler.qubits for coupler in device.couplers if coupler.qubits != "all")
        self._graph.add_edges_from(pair for pair in listed if set(pair) <= set(ids))

    def all(self) -> Iterator[tuple[str, list[DeviceOp]]]:
        flip = self._turn(self._ids, "X", math.pi)
        yield "zeros", []
        yield "ones", flip
        yield "decay", [*flip, self._wait(self._share_of("t1_us"))]
        for apart in _colours(self._graph):
            yield from self._of_qubits(apart)
        for pairs in self._distant_pairs():
            yield from self._of_gates(pairs)

    def _of_qubits(self, apart: list[int]) -> Iterator[tuple[str, list[DeviceOp]]]:
        """For qubits of which no two are coupled."""
        tilt, coherent_ns = self._turn(apart, "X"), self._share_of("t2_us")
        yield "pulses", tilt * _PULSES
        half = self._wait(coherent_ns / 2)
        yield "echo", [*tilt, half, *self._turn(apart, "X", math.pi), half, *tilt]
        # The others are read as 0 or 1 at random, so one circuit shows the phase beside each.
        for radians, axis in _RAMSEYS:
            longest = min(_RAMSEYS[-1][0] * self._ns_a_radian, 2 * coherent_ns)
            wait = self._wait(longest * radians / _RAMSEYS[-1][0])
            yield "ramsey", [*self._turn(self._ids, "Y"), wait, *self._turn(apart, axis)]

    def _of_gates(self, pairs: list[Pair]) -> Iterator[tuple[str, list[DeviceOp]]]:
        on, gates = [qubit for pair in pairs for qubit in pair], list[DeviceOp]()
        for pair in pairs:
            ways = self._device.couplers_between(*pair)
            order, coupler = min(ways, key=lambda way: way[1].pauli_error)
            gates.append(NativeOp(order, coupler.gate, (QUARTER_TURN,) * (coupler.gate == "zz")))
        # Read half way between Y and Z, a pair shows its conditional phase beside the other two.
        between = self._turn(on, "X", math.pi / 4)
        yield "phases", [*self._turn(on, "Y"), *gates * _GATES_FOR_PHASES, *between]
        yield "gates", [*self._turn(on, "X", math.pi), *gates * _GATES_FOR_ERROR]

    def _distant_pairs(self) -> list[list[Pair]]:
        """Sets of pairs that neither meet nor have a coupler between them."""
        if self._device.is_all_to_all:  # one calibration serves every pair
            pairs = list(zip(self._ids[::2], self._ids[1::2], strict=False))
            return [pairs] if pairs else []
        pairs, near = list(self._device.pairs_among(self._ids)), nx.Graph()
        near.add_nodes_from(pairs)
        for a, b in pairs:
            around = {*self._graph[a], *self._graph[b]}
            near.add_edges_from(((a, b), p) for p in pairs if p != (a, b) and around & set(p))
        return _colours(near)

    def _turn(self, qubits: Sequence[int], axis: str, angle: float = math.pi / 2) -> list[DeviceOp]:
        matrix, gates = rotation(axis, angle), self._device.one_qubit_gates
        return [op for qubit in qubits for op in native_gate(Gate((qubit,), matrix), gates)]

    def _wait(self, duration_ns: float) -> Wait:
        return Wait(self._ids, float(_CLOCK_NS * max(1, round(duration_ns / _CLOCK_NS))))

    def _share_of(self, lifetime: str) -> float:
        """A wait, in ns, that shows that decay."""
        times_us = [getattr(self._device.qubit[id_], lifetime) or math.inf for id_ in self._ids]
        share_ns = 1000 * _LIFETIME_SHARE * float(np.median(times_us))
        return min(share_ns, _LONGEST_WAIT_RADIANS * self._ns_a_radian)


def _colours(graph: nx.Graph) -> list[list[Any]]:
    """Few sets of nodes, with no edge within any."""
    colour = nx.greedy_color(graph, "DSATUR")
    return [sorted(n for n in graph if colour[n] == one) for one in sorted(set(colour.values()))]
