"""The predicted schedule as explicit delays, which leave a vendor's scheduler no choice."""

import math
from collections import defaultdict

from qhw.circuit.dynamic import is_dynamic
from qhw.circuit.native import DeviceOp
from qhw.circuit.ops import Wait
from qhw.device import Device
from qhw.formats.routes.route import Native

_ROUNDING_NS = 1e-6


def on_the_clock(native: Native) -> Native:
    """With its own waits rounded to the device's grid, and all qubits stopping together."""
    ops = [
        op._replace(duration_ns=_on_grid(op.duration_ns, native.device))
        if isinstance(op, Wait)
        else op
        for op in native.ops
    ]
    unread = set(native.touched) - set(native.measured)
    return native._replace(ops=ops + [Wait(tuple(native.touched), 0.0)] * bool(unread))


def padded(native: Native) -> Native:
    """With a delay in every gap. A dynamic circuit gets none: only the chip knows its latencies."""
    if is_dynamic(native.ops):
        return on_the_clock(native)
    free: dict[int, float] = defaultdict(float)
    ops: list[DeviceOp] = []

    def wait_until(time_ns: float, qubits: tuple[int, ...]) -> float:
        start = max(_on_grid(time_ns, native.device), *(free[qubit] for qubit in qubits))
        ops.extend(Wait((q,), start - free[q]) for q in qubits if start - free[q] > _ROUNDING_NS)
        return start

    for op, (start, length) in zip(native.ops, native.spans_ns, strict=True):
        if isinstance(op, Wait):  # its time is part of the gap that follows it
            if len(op.qubits) == 1 and op.duration_ns:
                continue
            op, length = Wait(op.qubits, 0.0), 0.0
        if length or len(op.qubits) > 1:
            end = wait_until(start, op.qubits) + _on_grid(length, native.device)
            free.update(dict.fromkeys(op.qubits, end))
        ops.append(op)
    wait_until(native.duration_ns, tuple(native.touched))
    return on_the_clock(native._replace(ops=ops))


def _on_grid(time_ns: float, device: Device) -> float:
    if (clock := device.clock) is None:
        return round(time_ns, 6)
    step = clock.dt_ns * math.lcm(clock.pulse_alignment, clock.acquire_alignment)
    return step * math.floor((time_ns + _ROUNDING_NS) / step + 0.5)
