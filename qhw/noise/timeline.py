"""A compiled circuit as the sources of error see it: what runs when, and who waits."""

from dataclasses import dataclass
from typing import NamedTuple

from qhw.circuit.native import NativeOp
from qhw.circuit.ops import Condition, Conditioned, Record, Reset, Wait
from qhw.compiler import Compiled, calibration
from qhw.device import Coupler, Device, Qubit


class Event(NamedTuple):
    """One operation, on the device's qubit ids.

    Attributes:
        calibration: The record with its error and duration; None for all but pulses and
            two-qubit gates.
        start_ns: From the start of the circuit.
        waits_ns: How long each of its qubits then waits.
        block: In block mode, the position of its block.
        in_layer: As in `Schedule.layered`.
        condition: For a gate that runs only on some values of recorded bits, those.
    """

    op: NativeOp | Wait | Record | Reset
    calibration: Qubit | Coupler | None
    start_ns: float
    waits_ns: tuple[float, ...]
    block: int | None
    in_layer: bool
    condition: Condition = ()


@dataclass(frozen=True)
class Timeline:
    """
    Attributes:
        qubits: The ids of those in use.
        duration_ns: Up to the measurement.
    """

    device: Device
    qubits: tuple[int, ...]
    events: list[Event]
    duration_ns: float

    @staticmethod
    def of(compiled: Compiled, *, by_start: bool) -> "Timeline":
        """With the events in the circuit's own order, or in order of time."""
        device, timing = compiled.device, compiled.schedule
        block_at = {
            position: index
            for index, block in enumerate(compiled.blocks or ())
            for position in range(block.start, block.stop)
        }
        timed = zip(compiled.ops, timing.before_end_ns, timing.idle_ns, strict=True)
        events = [
            Event(
                op.gate if isinstance(op, Conditioned) else op,
                calibration(op, device),
                timing.duration_ns - left,
                waits,
                block_at.get(at),
                at in timing.layered,
                op.condition if isinstance(op, Conditioned) else (),
            )
            for at, (op, left, waits) in enumerate(timed)
        ]
        if by_start:
            events.sort(key=lambda event: event.start_ns)
        return Timeline(device, compiled.touched, events, timing.duration_ns)
