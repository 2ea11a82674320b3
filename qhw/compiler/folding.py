"""A compiled circuit with its noise amplified, by folding each gate."""

import math
from collections import defaultdict

from qhw.circuit.angles import Angle
from qhw.circuit.matrices import X
from qhw.circuit.native import DeviceOp, NativeOp
from qhw.circuit.ops import HALF_TURN, Gate, Wait
from qhw.circuit.pulses import native_gate
from qhw.compiler.compiled import Compiled
from qhw.compiler.timing import calibration
from qhw.device import Device

_LEAST_ERROR = 1e-12  # so that perfect gates count alike


def folded(compiled: Compiled, factor: float) -> Compiled:
    """Each gate G as G G† G ..., `factor` times as many gates: the same unitary with more noise.

    Durations grow by that factor too, and so does the time that other qubits wait. A factor that is
    not odd folds some gates once more than others, evenly along the circuit.
    """
    pairs, reached = _added_pairs(compiled, factor)
    ops: list[DeviceOp] = []
    for op, count in zip(compiled.ops, pairs, strict=True):
        if isinstance(op, Wait):
            ops.append(op._replace(duration_ns=op.duration_ns * reached))
        elif op.name == "rz" or not isinstance(op, NativeOp):
            ops.append(op)
        else:
            ops += [op, *[*_inverse(op, compiled.device), op] * count]
    return compiled.with_ops(ops)


def reached_factor(compiled: Compiled, factor: float) -> float:
    """By how much `folded` multiplies the sum of the gates' assumed errors, in whole gates."""
    return _added_pairs(compiled, factor)[1]


def _added_pairs(compiled: Compiled, factor: float) -> tuple[list[int], float]:
    """How many pairs G† G follow each operation, and the factor that this reaches."""
    compiled.require_static('Folding, which "zne" needs,')
    fewest, fraction = divmod((factor - 1) / 2, 1)
    pairs = [int(fewest)] * len(compiled.ops)
    if not fraction:
        return pairs, factor
    device = compiled.device.assumed or compiled.device
    owed: dict[int, float] = defaultdict(float)  # the error still to add, by the gates' width
    total = added = 0.0
    for at, op in enumerate(compiled.ops):
        if record := calibration(op, device):
            error, width = record.pauli_error + _LEAST_ERROR, len(op.qubits)
            owed[width] += fraction * error
            if owed[width] >= error / 2:
                owed[width] -= error
                pairs[at] += 1
            total, added = total + error, added + 2 * pairs[at] * error
    return pairs, 1 + added / total if total else factor


def _inverse(op: NativeOp, device: Device) -> list[NativeOp]:
    gates = device.one_qubit_gates
    match op.name, op.angles:
        case "sx" | "rx90" | "rx270" | "iswap" | "sqrt_iswap" | "sqrt_iswap_inv", _:
            z = NativeOp(op.qubits[:1], "rz", (HALF_TURN,))
            return [z, op, z]
        case "gpi2", (axis,):
            return [op._replace(angles=(axis + HALF_TURN,))]
        case "zz", _ if device.has_fractional_gates:  # which takes no negative angle
            flip = native_gate(Gate(op.qubits[:1], X), gates)
            return [*flip, op, *flip]
        case "phased_x" | "rx" | "zz", (angle, *axis_only):
            return [op._replace(angles=(-angle, *axis_only))]
        case "phased_xz", (angle, axis, z_angle):
            return [op._replace(angles=(-angle, axis + z_angle, -z_angle))]
        case "syc", _:
            # Its conditional phase changes sign only between bit flips.
            phases = [NativeOp((qubit,), "rz", (Angle(math.pi / 12),)) for qubit in op.qubits]
            before, after = (native_gate(Gate((qubit,), X), gates) for qubit in op.qubits)
            return [*before, *phases, op, *after, *phases]
    assert op.name in ("id", "x", "rx180", "gpi", "cz", "cx", "ecr"), op.name
    return [op]
