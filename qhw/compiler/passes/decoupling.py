"""Dynamical decoupling: pulses that echo away the phases which a waiting qubit gathers."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import cycle, pairwise

from qhw.circuit.matrices import PAULIS
from qhw.circuit.native import DeviceOp
from qhw.circuit.ops import Gate, Record, Reset, Wait
from qhw.circuit.pulses import native_gate
from qhw.compiler.compiled import Compiled
from qhw.compiler.timing import calibration
from qhw.core.errors import unknown
from qhw.device import RADIANS_PER_NS_AND_KHZ, effective_error, relaxation_error

SEQUENCES = {"XX": "XX", "XY4": "XYXY"}

_SWEEPS = 2  # in the second, each gap sees what its later neighbours chose
_NEGLIGIBLE = 1e-9


@dataclass
class _Gap:
    """
    Attributes:
        position: Of the operation that it follows.
        matters: Whether a phase that the qubit gathers here can change the result.
        pulses_ns: When each pulse starts.
    """

    position: int
    qubit: int
    start_ns: float
    end_ns: float
    matters: bool
    pulses_ns: list[float] = field(default_factory=list)


def sequence_named(name: object) -> str:
    """Its key in `SEQUENCES`, from any letter case."""
    if str(name).upper() not in SEQUENCES:
        raise unknown("decoupling sequence", name, SEQUENCES)
    return str(name).upper()


def decoupled(compiled: Compiled, sequence: str = "XX", *, read_next: bool = False) -> Compiled:
    """Fills each gap in which the calibration expects the pulses to save more than they cost.

    Every other gate keeps its time. Neighbours' pulses are staggered, since ZZ survives two flips
    at once.

    Args:
        read_next: The qubits are read as they stand, even if the circuit has no measurement.
    """
    paulis = SEQUENCES[sequence_named(sequence)]
    gaps = list(_gaps(compiled, read_next or bool(compiled.measurements)))
    losses = _Losses(compiled, gaps, paulis)
    for gap in _SWEEPS * sorted(gaps, key=lambda gap: (gap.start_ns, gap.qubit)):
        gap.pulses_ns = losses.best_for(gap)
    filled = {(gap.position, gap.qubit): gap for gap in gaps if gap.pulses_ns}
    if not filled:
        return compiled
    ops: list[DeviceOp] = []
    for position, op in enumerate(compiled.ops):
        here = {
            qubit: filled[position, qubit] for qubit in op.qubits if (position, qubit) in filled
        }
        if here and isinstance(op, Wait) and op.duration_ns:  # the pulses go inside it
            ops += [Wait(op.qubits, 0.0)] if len(op.qubits) > 1 else []
            ops += [Wait((qubit,), op.duration_ns) for qubit in op.qubits if qubit not in here]
        else:
            ops.append(op)
        ops += [new for gap in here.values() for new in _filling(gap, paulis, compiled)]
    return compiled.with_ops(ops)


def _gaps(compiled: Compiled, read_next: bool) -> Iterator[_Gap]:
    timing, records = compiled.schedule, [calibration(op, compiled.device) for op in compiled.ops]
    last_gate = {q: at for at, op in enumerate(compiled.ops) if records[at] for q in op.qubits}
    for position, (op, record) in enumerate(zip(compiled.ops, records, strict=True)):
        if isinstance(op, Record | Reset):  # it leaves no phase to protect, and takes no pulse
            continue
        start = timing.duration_ns - timing.before_end_ns[position]
        start += record.duration_ns if record else 0.0
        for qubit, length in zip(op.qubits, timing.idle_ns[position], strict=True):
            if length:
                matters = not read_next or position < last_gate[qubit]
                yield _Gap(position, qubit, start, start + length, matters)


def _filling(gap: _Gap, paulis: str, compiled: Compiled) -> Iterator[DeviceOp]:
    on, device, now = (gap.qubit,), compiled.device, gap.start_ns
    for start, pauli in zip(gap.pulses_ns, cycle(paulis)):
        if start - now > _NEGLIGIBLE:
            yield Wait(on, start - now)
        yield from native_gate(Gate(on, PAULIS[pauli]), device.one_qubit_gates)
        now = start + device.qubit[gap.qubit].duration_ns
    if gap.end_ns - now > _NEGLIGIBLE:
        yield Wait(on, gap.end_ns - now)


class _Losses:
    """The Pauli error that the assumed calibration expects of a gap, for any timing of its pulses."""

    def __init__(self, compiled: Compiled, gaps: list[_Gap], paulis: str) -> None:
        self._device, self._paulis = compiled.device.assumed or compiled.device, paulis
        self._pulse_ns = {q: compiled.device.qubit[q].duration_ns for q in compiled.touched}
        self._gaps_of: dict[int, list[_Gap]] = defaultdict(list)
        for gap in gaps:
            self._gaps_of[gap.qubit].append(gap)
        self._woken_ns: dict[int, float] = {}
        for op, left in zip(compiled.ops, compiled.schedule.before_end_ns, strict=True):
            for qubit in op.qubits if calibration(op, compiled.device) else ():
                self._woken_ns.setdefault(qubit, compiled.schedule.duration_ns - left)
        self._shifts_khz: dict[int, dict[int, float]] = defaultdict(dict)
        for (a, b), khz in self._device.zz_khz.items():
            if a in self._woken_ns and b in self._woken_ns:
                self._shifts_khz[a][b] = self._shifts_khz[b][a] = khz

    def best_for(self, gap: _Gap) -> list[float]:
        best, least = list[float](), self._of_phases(gap, [])
        # Twice the pulses are out of step with any neighbour, where no shift is left to be.
        for count in (len(self._paulis), 2 * len(self._paulis)):
            slot, price = (gap.end_ns - gap.start_ns) / count, self._of_pulses(gap.qubit, count)
            room = slot - self._pulse_ns[gap.qubit]
            if room < 0 or price >= least:
                break
            for shift in (min(slot / 2, room), 0.0, room):
                starts = [gap.start_ns + shift + k * slot for k in range(count)]
                if (loss := price + self._of_phases(gap, starts)) < least - _NEGLIGIBLE:
                    best, least = starts, loss
        return best

    def _of_pulses(self, id_: int, count: int) -> float:
        """Beyond the relaxation of waiting that long. Turns about one axis add their excess up."""
        qubit = self._device.qubit[id_]
        each = effective_error(qubit, [qubit]) - relaxation_error([qubit], qubit.duration_ns)
        excess = count * math.pi * qubit.over_rotation if len(set(self._paulis)) == 1 else 0.0
        return count * each + excess**2 / 4

    def _of_phases(self, gap: _Gap, pulses_ns: list[float]) -> float:
        """A shift of |11⟩ turns each qubit about Z, and the pair about ZZ, at half of its rate."""
        qubit, start, end = self._device.qubit[gap.qubit], gap.start_ns, gap.end_ns
        unechoed = _signed_time(pulses_ns, start, end)
        own, shared = qubit.detuning_khz * unechoed, 0.0
        for neighbour, khz in self._shifts_khz[gap.qubit].items():
            own += khz / 2 * _signed_time(pulses_ns, max(start, self._woken_ns[neighbour]), end)
            theirs = self._gaps_of[neighbour]
            first = bisect_right(theirs, start, key=lambda other: other.end_ns)
            for other in theirs[first : bisect_left(theirs, end, key=lambda other: other.start_ns)]:
                if gap.matters or other.matters:
                    overlap = max(start, other.start_ns), min(end, other.end_ns)
                    shared += (khz / 2 * _signed_time(pulses_ns + other.pulses_ns, *overlap)) ** 2
        alone = own**2 + (qubit.jitter_khz * unechoed) ** 2 if gap.matters else 0.0
        return RADIANS_PER_NS_AND_KHZ**2 * (alone + shared) / 4


def _signed_time(flips_ns: list[float], start: float, end: float) -> float:
    """The integral from start to end of a sign that changes at each flip."""
    if end <= start:
        return 0.0
    edges = [start, *(min(max(flip, start), end) for flip in sorted(flips_ns)), end]
    return sum((-1) ** k * (after - before) for k, (before, after) in enumerate(pairwise(edges)))
