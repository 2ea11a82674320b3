"""IQM's feedback: one pulse, applied if one bit was read as 1."""

from collections.abc import Iterator, Sequence

from qhw.circuit.native import DeviceOp, NativeOp
from qhw.circuit.ops import HALF_TURN, ZERO, Conditioned
from qhw.formats.routes.phases import without_rz
from qhw.formats.routes.route import Native


def beyond_feedback(native: Native) -> Iterator[str]:
    for op in native.ops:
        if isinstance(op, Conditioned) and len(op.qubits) > 1:
            yield "it conditions only one-qubit gates"
        if isinstance(op, Conditioned) and len(op.condition) > 1:
            yield "it conditions a gate on only one bit"


def in_iqm_pulses(ops: Sequence[DeviceOp]) -> list[DeviceOp]:
    return without_rz([pulse for op in ops for pulse in _pulses(op)])


def _pulses(op: DeviceOp) -> Iterator[DeviceOp]:
    if isinstance(op, NativeOp) and op.name == "id":
        yield NativeOp(op.qubits, "phased_x", (ZERO, ZERO))
    elif not isinstance(op, Conditioned):
        yield op
    elif op.name != "id":
        [(bit, value)], gate = op.condition, op.gate
        if not value:  # always do it, and undo it on a 1
            yield gate
            gate = gate._replace(angles=(-gate.angles[0], *gate.angles[1:]))
        # A phase that depends on a bit cannot be carried, and takes two half turns.
        halves = [(HALF_TURN, ZERO), (HALF_TURN, gate.angles[0] * 0.5)]
        for angles in halves if gate.name == "rz" else [gate.angles]:
            yield Conditioned.of(((bit, True),), NativeOp(op.qubits, "phased_x", angles))
