"""When the operations of a dynamic circuit run."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count

from qhw.circuit.native import DeviceOp
from qhw.circuit.ops import Conditioned, Record, Reset, Wait
from qhw.compiler.timing import Busy, Schedule, schedule
from qhw.device import Device


def schedule_with_feedback(ops: Sequence[DeviceOp], device: Device) -> Schedule:
    """A conditioned gate starts `feedback_ns` or more after the end of its bits' measurements.

    Each such dependence is timed as a wait on a wire of its own, with a negative number.
    """
    new_wire = count(-1, -1)
    readers: dict[int, list[int]] = defaultdict(list)
    for op in ops:
        for bit, _ in op.condition if isinstance(op, Conditioned) else ():
            readers[bit].append(next(new_wire))
    unread = {bit: iter(wires) for bit, wires in readers.items()}

    timed: list[DeviceOp] = []
    places = []
    for op in ops:
        if isinstance(op, Conditioned):
            timed.append(Wait((*op.qubits, *(next(unread[bit]) for bit, _ in op.condition)), 0.0))
        places.append(len(timed))
        if isinstance(op, Record):
            signal = next(new_wire)
            timed.append(Busy((*op.qubits, signal), device.readout_ns))
            if waiting := [wire for bit in op.bits for wire in readers.get(bit, ())]:
                timed.append(Wait((signal, *waiting), device.feedback_ns or 0.0))
        elif isinstance(op, Reset):
            timed.append(Busy(op.qubits, device.reset_ns or 0.0))
        else:
            timed.append(op.gate if isinstance(op, Conditioned) else op)
    found = schedule(timed, device)
    return Schedule(
        [found.idle_ns[place][: len(op.qubits)] for op, place in zip(ops, places, strict=True)],
        [found.before_end_ns[place] for place in places],
        found.duration_ns,
        frozenset(at for at, place in enumerate(places) if place in found.layered),
    )
