"""Google: Cirq's JSON, in the moments that were predicted. The engine keeps those."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import cirq

from qhw.circuit.dynamic import Dynamic, to_cirq
from qhw.circuit.native import DeviceOp, NativeOp, cirq_gate, physical_qubits
from qhw.circuit.ops import ZERO, Conditioned, Measurement, Record, Reset, Wait
from qhw.device import Device
from qhw.formats.cirq_json import to_cirq_json
from qhw.formats.routes.inputs import beyond_arithmetic
from qhw.formats.routes.route import Native, Route, has_gates

_SHORTEST_WAIT_NS = 1e-3


class SycamoreGate(cirq.Gate):
    """Is stored as `cirq_google.SYC`, to which alone Google's emulator gives that gate's noise."""

    def _num_qubits_(self) -> int:
        return 2

    def _json_dict_(self) -> dict[str, Any]:
        return {}

    @classmethod
    def _json_namespace_(cls) -> str:
        return ""


def _serves(device: Device) -> bool:
    has_its_gates = has_gates(device, "phased_xz", "cz", "syc", "sqrt_iswap")
    return has_its_gates and device.qubit_type == "grid"


def _obstacles(native: Native) -> Iterator[str]:
    yield from beyond_arithmetic(native)
    if any(isinstance(op, Conditioned) for op in native.ops):
        yield "it has no conditioned gates"


def _gate(op: NativeOp) -> cirq.Gate:
    if op.name == "id":
        op = NativeOp(op.qubits, "phased_xz", (ZERO, ZERO, ZERO))
    return SycamoreGate() if op.name == "syc" else cirq_gate(op)


def _text(native: Native) -> str:
    physical = physical_qubits(native.device)
    reads = _reads(native, physical)

    def operation(op: DeviceOp) -> cirq.Operation:
        on = tuple(physical[qubit] for qubit in op.qubits)
        if isinstance(op, NativeOp):
            return _gate(op).on(*on)
        return cirq.reset(*on) if isinstance(op, Reset) else reads[on].popleft()

    moments: list[cirq.Moment] = []
    now, everywhere = 0.0, [physical[qubit] for qubit in native.touched]

    def wait_until(time_ns: float) -> None:
        if time_ns - now > _SHORTEST_WAIT_NS:
            wait = cirq.WaitGate(cirq.Duration(picos=round(1000 * (time_ns - now))))
            moments.append(cirq.Moment(wait.on_each(everywhere)))

    timed = [
        (start, length, op)
        for op, (start, length) in zip(native.ops, native.spans_ns, strict=True)
        if not isinstance(op, Wait)
    ]
    instant: list[cirq.Operation] = []  # Z rotations, whose moments take no time
    for (start, takes_time), group in groupby(sorted(timed, key=_moment), _moment):
        _, lengths, ops = zip(*group, strict=True)
        if not takes_time:
            instant += map(operation, ops)
            continue
        wait_until(start)
        moments += [*cirq.Circuit(instant), cirq.Moment(map(operation, ops))]
        now, instant = start + max(lengths), []
    wait_until(native.duration_ns)
    moments += cirq.Circuit(instant)
    last = [read for left in reads.values() for read in left]
    return to_cirq_json(cirq.Circuit(moments + [cirq.Moment(last)] * bool(last)))


def _moment(timed: tuple[float, float, DeviceOp]) -> tuple[float, bool]:
    return timed[0], bool(timed[1])


def _reads(
    native: Native, physical: dict[int, cirq.Qid]
) -> dict[tuple[cirq.Qid, ...], deque[cirq.Operation]]:
    """The measurements with their keys, in order of time for each group of qubits."""
    width = len(native.end)
    measurements = native.measurements or [Measurement(tuple(range(width)), "m", (False,) * width)]
    records = Dynamic([op for op in native.ops if isinstance(op, Record)], tuple(measurements))
    found: dict[tuple[cirq.Qid, ...], deque[cirq.Operation]] = defaultdict(deque)
    for read in to_cirq(
        records, physical, [physical[q] for q in native.end], _gate
    ).all_operations():
        found[read.qubits].append(read)
    return found


GOOGLE = Route(
    ".json", _serves, _obstacles, lambda native: native, _text, scheduling=lambda _: "moments"
)
