"""A compiled circuit and its noise as a plain Cirq circuit, for other tools."""

import math
import warnings
from collections.abc import Iterator
from itertools import islice

import cirq

from qhw.circuit.bit_order import keeping_order
from qhw.circuit.native import power_gate
from qhw.circuit.ops import Channel, Gate
from qhw.compiler import Compiled
from qhw.core.errors import InputError, TwirledWarning
from qhw.noise.channels import damping
from qhw.noise.instructions import Depolarize, Fade, Instruction, Relax, Turn
from qhw.noise.program import Program
from qhw.noise.settings import Noise
from qhw.noise.targets import program_of


def noisy_circuit(compiled: Compiled, noise: Noise | None = None) -> cirq.Circuit:
    """The circuit that qhw simulates, on physical qubits, with its symbols and measurements.

    Readout error is a damping channel at the end of each measured qubit, which is exact for
    measurements in the Z basis. A circuit cannot hold a detuning that is drawn for each shot, so
    that becomes dephasing in each wait, with a warning. In a dynamic circuit, recorded bits are
    qubits too, which control the conditioned gates and are measured at the end.
    """
    if not isinstance(compiled, Compiled):
        raise InputError("noisy_circuit takes the result of qhw.compile(circuit, device).")
    program = program_of(compiled, noise)
    if program.drawn:
        warnings.warn(
            "The detuning that is drawn for each shot is twirled in this circuit: each wait dephases "
            'on its own, and no echo undoes it. Noise(without="detuning") leaves it out.',
            TwirledWarning,
            stacklevel=2,
        )
    qubits = len(compiled.touched)
    bits = cirq.NamedQubit.range(len(program.wires) - qubits, prefix="bit")
    wires = [*program.wires[:qubits], *bits]
    circuit = cirq.Circuit(cirq.I.on_each(wires))
    circuit.append(
        gate.on(*(wires[wire] for wire in op.qubits))
        for op in program.ops
        for gate in gates_of(op, program)
    )
    circuit.append(
        cirq.generalized_amplitude_damp(bit.one_to_zero / total, total).on(wires[bit.wire])
        for bit in program.readout
        if (total := bit.zero_to_one + bit.one_to_zero)
    )
    if compiled.measurements:
        read = iter(program.measured)
        final = (
            m._replace(qubits=tuple(islice(read, len(m.qubits)))) for m in compiled.measurements
        )
        circuit.append(cirq.Moment(keeping_order([m.on(wires) for m in final])))
    return circuit


def relaxation_gates(op: Relax) -> Iterator[cirq.Gate]:
    decay, flip = damping(op)
    if decay:
        yield cirq.amplitude_damp(decay)
    if flip:
        yield cirq.PhaseFlipChannel(flip)


def gates_of(op: Instruction, program: Program) -> Iterator[cirq.Gate]:
    if isinstance(op, Gate):
        yield cirq.MatrixGate(op.matrix, unitary_check=False)
    elif isinstance(op, Turn) and op.column in program.drawn:
        flip = -math.expm1(-(program.drawn[op.column][1] ** 2) / 2) / 2
        yield cirq.DensePauliString(op.word).with_probability(flip)
    elif isinstance(op, Fade):
        loss = program.growth_of(op).expression(program.angles.angles[op.column])
        whole = Depolarize.losing(op.qubits, 1.0)
        yield cirq.depolarize(whole.pauli_error, len(op.qubits)).with_probability(loss)
    elif isinstance(op, Channel):
        yield cirq.KrausChannel(list(op.kraus))
    elif isinstance(op, Turn):
        yield power_gate(op.word, (program.angles.angles[op.column] * (1 / math.pi)).expression())
    elif isinstance(op, Depolarize):
        yield cirq.depolarize(op.pauli_error, n_qubits=len(op.qubits))
    else:
        yield from relaxation_gates(op)
