"""Circuits that a chip runs besides the compiled one: other measurement bases, and folded gates."""

import math
from dataclasses import replace

from qhw.circuit.angles import Angle
from qhw.circuit.matrices import TO_Z, X
from qhw.circuit.native import NativeOp
from qhw.circuit.one_qubit import OneQubitRun
from qhw.circuit.ops import Gate, Measurement, Op, Rotation, Wait
from qhw.circuit.pulses import pulses
from qhw.compiler.compiled import Compiled

Bases = tuple[tuple[int, str], ...]
"""The logical qubits to measure, by position, each with its Pauli."""

_HALF_TURN = Angle(math.pi)


def in_bases(compiled: Compiled, bases: Bases) -> Compiled:
    """The circuit, native pulses that turn each Pauli into Z, and a measurement of those qubits."""
    gates = compiled.device.one_qubit_gates
    turns = [op for q, p in bases for op in native_gate(Gate((compiled.end[q],), TO_Z[p]), gates)]
    read = Measurement(tuple(qubit for qubit, _ in bases), "m", (False,) * len(bases))
    ops = (*compiled.ops, *turns)
    return replace(compiled, ops=ops, measurements=(read,), blocks=None, given=None)


def folded(compiled: Compiled, factor: int) -> Compiled:
    """Each gate G as G G† G ..., an odd `factor` of gates: the same unitary with more noise.

    Durations grow by that factor too, and so does the time that other qubits wait.
    """
    ops: list[Op] = []
    for op in compiled.ops:
        if isinstance(op, Wait):
            ops.append(op._replace(duration_ns=op.duration_ns * factor))
        elif op.name == "rz":
            ops.append(op)
        else:
            ops += [op, *[*_inverse(op, compiled.device.one_qubit_gates), op] * (factor // 2)]
    return replace(compiled, ops=tuple(ops), blocks=None, given=None)


def native_gate(gate: Gate | Rotation, gates: tuple[str, ...]) -> list[NativeOp]:
    run = OneQubitRun()
    run.add(gate)
    return pulses(run, gate.qubits[0], gates)


def _inverse(op: NativeOp, gates: tuple[str, ...]) -> list[NativeOp]:
    match op.name, op.angles:
        case "sx" | "rx90" | "rx270" | "iswap" | "sqrt_iswap" | "sqrt_iswap_inv", _:
            z = NativeOp(op.qubits[:1], "rz", (_HALF_TURN,))
            return [z, op, z]
        case "gpi2", (axis,):
            return [op._replace(angles=(axis + _HALF_TURN,))]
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
