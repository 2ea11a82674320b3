"""A compiled circuit with its noise amplified, by folding each gate."""

import math

from qhw.circuit.angles import Angle
from qhw.circuit.matrices import X
from qhw.circuit.native import DeviceOp, NativeOp
from qhw.circuit.ops import HALF_TURN, Gate, Wait
from qhw.circuit.pulses import native_gate
from qhw.compiler.compiled import Compiled


def folded(compiled: Compiled, factor: int) -> Compiled:
    """Each gate G as G G† G ..., an odd `factor` of gates: the same unitary with more noise.

    Durations grow by that factor too, and so does the time that other qubits wait.
    """
    ops: list[DeviceOp] = []
    for op in compiled.ops:
        if isinstance(op, Wait):
            ops.append(op._replace(duration_ns=op.duration_ns * factor))
        elif op.name == "rz":
            ops.append(op)
        else:
            ops += [op, *[*_inverse(op, compiled.device.one_qubit_gates), op] * (factor // 2)]
    return compiled.with_ops(ops)


def _inverse(op: NativeOp, gates: tuple[str, ...]) -> list[NativeOp]:
    match op.name, op.angles:
        case "sx" | "rx90" | "rx270" | "iswap" | "sqrt_iswap" | "sqrt_iswap_inv", _:
            z = NativeOp(op.qubits[:1], "rz", (HALF_TURN,))
            return [z, op, z]
        case "gpi2", (axis,):
            return [op._replace(angles=(axis + HALF_TURN,))]
        case "phased_x" | "zz", (angle, *axis_only):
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
