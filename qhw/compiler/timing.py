"""When each native gate runs, and what a native circuit is estimated to lose."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from qhw.circuit.native import CALIBRATED_AS, DeviceOp
from qhw.circuit.ops import Wait
from qhw.device import (
    RADIANS_PER_NS_AND_KHZ,
    Coupler,
    Device,
    Qubit,
    effective_error,
    layer_decay,
    relaxation_error,
)

_ROUNDING_NS = 1e-6


class Busy(Wait):
    """Stands for a measurement or a reset, which takes up a moment as a gate does."""


@dataclass(frozen=True)
class Schedule:
    """Every gate at the time when its device runs it, before one measurement of all qubits.

    Attributes:
        idle_ns: For each operation, how long each of its qubits then waits for its next operation
            or for the measurement. A `Wait` includes its own time. Waiting in |0⟩ before a qubit's
            first gate does no harm and is not counted.
        before_end_ns: For each operation, the time from its start to the measurement.
        duration_ns: From the first gate to the start of the measurement.
        layered: On a device with a `layered_error`, the positions of the two-qubit gates that run
            at the same time as another.
    """

    idle_ns: list[tuple[float, ...]]
    before_end_ns: list[float]
    duration_ns: float
    layered: frozenset[int]


def calibration(op: DeviceOp, device: Device) -> Qubit | Coupler | None:
    """The record with the operation's error and duration; None for all but pulses and pairs' gates."""
    if isinstance(op, Wait) or op.name in ("rz", "measure", "reset"):
        return None
    if len(op.qubits) == 1:
        return device.qubit[op.qubits[0]]
    coupler = device.coupler(CALIBRATED_AS.get(op.name, op.name), op.qubits)
    assert coupler is not None, "a Compiled is checked to be native"
    return coupler


def schedule(ops: Sequence[DeviceOp], device: Device) -> Schedule:
    records = [calibration(op, device) for op in ops]
    durations = [record.duration_ns if record else 0.0 for record in records]
    held = [op.duration_ns if isinstance(op, Wait) else 0.0 for op in ops]
    lengths = [gate + wait for gate, wait in zip(durations, held, strict=True)]
    if device.scheduling == "late":
        before_end = _ends_if_early(ops[::-1], lengths[::-1])[::-1]
        total = max(before_end, default=0.0)
    elif device.scheduling == "moments":
        before_end = _ends_in_moments(ops[::-1], lengths[::-1])[::-1]
        total = max(before_end, default=0.0)
    else:
        ends = _ends_if_early(ops, lengths)
        total = max(ends, default=0.0)
        before_end = _starts_before_end(ops, ends, total)

    next_use: dict[int, float] = defaultdict(float)
    idle: list[tuple[float, ...]] = []
    for op, start, duration in zip(ops[::-1], before_end[::-1], durations[::-1], strict=True):
        idle.append(tuple([_significant(start - duration - next_use[q]) for q in op.qubits]))
        for qubit in op.qubits:
            next_use[qubit] = start
    idle.reverse()
    excited: set[int] = set()
    for position, op in enumerate(ops):
        if excited.issuperset(op.qubits):
            continue
        if records[position]:
            excited.update(op.qubits)
        else:
            waits = zip(op.qubits, idle[position], strict=True)
            idle[position] = tuple(time if qubit in excited else 0.0 for qubit, time in waits)
    pairs = [at for at, record in enumerate(records) if isinstance(record, Coupler)]
    layered = _overlapping(pairs, before_end, durations) if device.layered_error else frozenset()
    return Schedule(idle, before_end, total, layered)


def _ends_if_early(ops: Sequence[DeviceOp], lengths: list[float]) -> list[float]:
    """When each operation ends if it starts as soon as its qubits are free."""
    free: dict[int, float] = defaultdict(float)
    ends = []
    for op, length in zip(ops, lengths, strict=True):
        ends.append(max([free[qubit] for qubit in op.qubits]) + length)
        for qubit in op.qubits:
            free[qubit] = ends[-1]
    return ends


def _ends_in_moments(ops: Sequence[DeviceOp], lengths: list[float]) -> list[float]:
    """The same in lockstep: gates that would overlap share a moment, which ends before the next."""
    free: dict[int, float] = defaultdict(float)
    spans = []
    for at, (op, length) in enumerate(zip(ops, lengths, strict=True)):
        start = max([free[qubit] for qubit in op.qubits])
        free.update(dict.fromkeys(op.qubits, start + length))
        spans.append((start, at, start + length))

    free.clear()
    ends, moment = [0.0] * len(ops), list[int]()
    first_end, last_moment_end = math.inf, 0.0

    def finish(members: list[int], not_before: float) -> float:
        end = max(
            [max([not_before, *(free[q] for q in ops[at].qubits)]) + lengths[at] for at in members]
        )
        for at in members:
            ends[at] = end
            free.update(dict.fromkeys(ops[at].qubits, end))
        return end

    for start, at, end in sorted(spans):
        if start > first_end - _ROUNDING_NS:
            last_moment_end, moment, first_end = finish(moment, last_moment_end), [], math.inf
        if lengths[at] and type(ops[at]) is not Wait:
            moment.append(at)
            first_end = min(first_end, end)
        else:
            finish([at], 0.0)
    if moment:
        finish(moment, last_moment_end)
    return ends


def _starts_before_end(ops: Sequence[DeviceOp], ends: list[float], total: float) -> list[float]:
    """From the ends before it, not from its own, so that rounding cannot change the order."""
    free: dict[int, float] = defaultdict(float)
    starts = []
    for op, end in zip(ops, ends, strict=True):
        starts.append(total - max([free[qubit] for qubit in op.qubits]))
        free.update(dict.fromkeys(op.qubits, end))
    return starts


def _significant(time_ns: float) -> float:
    return time_ns if time_ns > _ROUNDING_NS else 0.0


def _overlapping(
    gates: list[int], before_end: list[float], durations: list[float]
) -> frozenset[int]:
    """Those of these positions whose gate runs at the same time as another of them."""
    found: set[int] = set()
    running, ends_at = -1, math.inf  # the gate so far that ends last
    for gate in sorted(gates, key=lambda at: -before_end[at]):
        if before_end[gate] > ends_at + _ROUNDING_NS:
            found.update((running, gate))
        if before_end[gate] - durations[gate] < ends_at:
            running, ends_at = gate, before_end[gate] - durations[gate]
    return frozenset(found)


@dataclass(frozen=True)
class Usage:
    """How much a native circuit uses each qubit and coupler.

    Attributes:
        gates: How often each calibrated gate runs, by its qubits and its record.
        idle_ns: The total wait of each qubit.
        measured: How often each qubit is read.
        squared_waits: The sum of their squares, in ns², with which the loss to a phase grows.
        layered: How many of the gates run in a layer.
    """

    gates: dict[tuple[tuple[int, ...], Qubit | Coupler], float]
    idle_ns: dict[int, float]
    measured: dict[int, float]
    squared_waits: dict[int, float]
    layered: dict[tuple[tuple[int, ...], Coupler], float]

    @staticmethod
    def of(
        ops: Sequence[DeviceOp],
        timing: Schedule,
        measured: Iterable[int],
        device: Device,
        shares: Sequence[tuple[float, ...]] | None = None,
    ) -> "Usage":
        """`shares` says how much each qubit of each operation counts; by default in full."""
        counts: dict[tuple[tuple[int, ...], str], list] = {}
        idle: dict[int, float] = defaultdict(float)
        squared: dict[int, float] = defaultdict(float)
        weights = [1] * len(ops) if shares is None else list(map(max, shares))
        for at, (op, waits) in enumerate(zip(ops, timing.idle_ns, strict=True)):
            if not isinstance(op, Wait):
                counts.setdefault((op.qubits, op.name), [op, 0])[1] += weights[at]
            if any(waits):
                for place, (qubit, time) in enumerate(zip(op.qubits, waits, strict=True)):
                    share = 1 if shares is None else shares[at][place]
                    idle[qubit] += share * time
                    squared[qubit] += share * time**2
        gates: dict[tuple[tuple[int, ...], Qubit | Coupler], float] = defaultdict(int)
        for op, count in counts.values():
            if record := calibration(op, device):
                gates[op.qubits, record] += count
        layered: dict[tuple[tuple[int, ...], Coupler], float] = defaultdict(int)
        for at in sorted(timing.layered):
            if isinstance(gate := calibration(ops[at], device), Coupler):
                layered[ops[at].qubits, gate] += weights[at]
        return Usage(dict(gates), dict(idle), dict(Counter(measured)), dict(squared), dict(layered))

    def terms(self, device: Device) -> dict[tuple[str, tuple[int, ...]], float]:
        """−log of the chance that no error occurs, for each source at each qubit or coupler."""
        loss: dict[tuple[str, tuple[int, ...]], float] = defaultdict(float)
        for (qubits, record), count in self.gates.items():
            on, site = [device.qubit[qubit] for qubit in qubits], tuple(sorted(qubits))
            error = effective_error(record, on)
            loss["one_qubit" if len(on) == 1 else "two_qubit", site] -= count * math.log1p(-error)
            if len(on) == 2 and device.transport_error:
                loss["idle", site] -= 2 * count * math.log1p(-device.transport_error)
        for qubit, time in self.idle_ns.items():
            loss["idle", (qubit,)] -= math.log1p(-relaxation_error([device.qubit[qubit]], time))
        for qubit, count in self.measured.items():
            loss["readout", (qubit,)] -= count * math.log1p(-device.qubit[qubit].readout_error)
        for (qubits, coupler), count in self.layered.items():
            fidelity = (1 + 15 * layer_decay(coupler, qubits, device)) / 16
            loss["layer", tuple(sorted(qubits))] -= count * math.log(fidelity)
        return dict(loss) | self._phase_terms(device)

    def _phase_terms(self, device: Device) -> dict[tuple[str, tuple[int, ...]], float]:
        """Roughly, as if the phases of separate waits did not add up."""
        variances: dict[tuple[str, tuple[int, ...]], float] = {}
        for id_, squared in self.squared_waits.items():
            qubit = device.qubit[id_]
            variances["detuning", (id_,)] = (qubit.detuning_khz**2 + qubit.jitter_khz**2) * squared
        for pair, khz in device.zz_khz.items():
            if self.squared_waits.keys() >= set(pair):  # a neighbour is in |1⟩ half of the time
                variances["zz", pair] = khz**2 / 2 * sum(self.squared_waits[q] for q in pair)
        return {
            term: math.log1p(RADIANS_PER_NS_AND_KHZ**2 * variance / 4)
            for term, variance in variances.items()
            if variance
        }
