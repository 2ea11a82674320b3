"""When each native gate runs, and what a native circuit is estimated to lose."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from qhw.circuit.native import CALIBRATED_AS, DeviceOp
from qhw.circuit.ops import Wait
from qhw.device import Coupler, Device, Qubit, effective_error, relaxation_error


@dataclass(frozen=True)
class Schedule:
    """Every gate as late as possible, before one measurement of all qubits.

    Attributes:
        idle_ns: For each operation, how long each of its qubits then waits for its next operation
            or for the measurement. A `Wait` includes its own time. Waiting in |0⟩ before a qubit's
            first gate does no harm and is not counted.
        before_end_ns: For each operation, the time from its start to the measurement.
        duration_ns: From the first gate to the start of the measurement.
    """

    idle_ns: list[tuple[float, ...]]
    before_end_ns: list[float]
    duration_ns: float


def calibration(op: DeviceOp, device: Device) -> Qubit | Coupler | None:
    """The record with the operation's error and duration; None for a Z rotation or a wait."""
    if isinstance(op, Wait) or op.name == "rz":
        return None
    if len(op.qubits) == 1:
        return device.qubit[op.qubits[0]]
    coupler = device.coupler(CALIBRATED_AS.get(op.name, op.name), op.qubits)
    assert coupler is not None, "a Compiled is checked to be native"
    return coupler


def schedule(ops: Sequence[DeviceOp], device: Device) -> Schedule:
    # Times count backwards from the measurement.
    needed_at: dict[int, float] = defaultdict(float)
    idle, starts = [], []
    for op in reversed(ops):
        record = calibration(op, device)
        held = op.duration_ns if isinstance(op, Wait) else 0.0
        end = max([needed_at[qubit] for qubit in op.qubits]) + held
        idle.append(tuple([end - needed_at[qubit] for qubit in op.qubits]))
        starts.append(end + (record.duration_ns if record else 0.0))
        for qubit in op.qubits:
            needed_at[qubit] = starts[-1]
    idle.reverse()
    excited: set[int] = set()
    for position, op in enumerate(ops):
        if excited.issuperset(op.qubits):
            continue
        if calibration(op, device):
            excited.update(op.qubits)
        else:
            waits = zip(op.qubits, idle[position], strict=True)
            idle[position] = tuple(time if qubit in excited else 0.0 for qubit, time in waits)
    return Schedule(idle, starts[::-1], max(starts, default=0.0))


@dataclass(frozen=True)
class Usage:
    """How much a native circuit uses each qubit and coupler.

    Attributes:
        gates: How often each calibrated gate runs, by its qubits and its record.
        idle_ns: The total wait of each qubit.
    """

    gates: dict[tuple[tuple[int, ...], Qubit | Coupler], int]
    idle_ns: dict[int, float]
    measured: tuple[int, ...]

    @staticmethod
    def of(
        ops: Sequence[DeviceOp], timing: Schedule, measured: Iterable[int], device: Device
    ) -> "Usage":
        counts: dict[tuple[tuple[int, ...], str], list] = {}
        idle: dict[int, float] = defaultdict(float)
        for op, waits in zip(ops, timing.idle_ns, strict=True):
            if not isinstance(op, Wait):
                counts.setdefault((op.qubits, op.name), [op, 0])[1] += 1
            if any(waits):
                for qubit, time in zip(op.qubits, waits, strict=True):
                    idle[qubit] += time
        gates: dict[tuple[tuple[int, ...], Qubit | Coupler], int] = defaultdict(int)
        for op, count in counts.values():
            if record := calibration(op, device):
                gates[op.qubits, record] += count
        return Usage(dict(gates), dict(idle), tuple(measured))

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
        for qubit in self.measured:
            loss["readout", (qubit,)] -= math.log1p(-device.qubit[qubit].readout_error)
        return dict(loss)
