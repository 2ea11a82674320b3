"""A compiled circuit with its device's noise attached."""

import math
from collections.abc import Iterator

from qhw.compiler import Compiled
from qhw.compiler.native import ideal_ops, physical_qubits
from qhw.compiler.ops import Op, Wait, moved
from qhw.compiler.schedule import calibration
from qhw.device import Coupler, Device, Qubit
from qhw.device.fidelity import decay_exponents, unavoidable_error
from qhw.noise.coherent import angle_errors, crosstalk, over_rotation
from qhw.noise.program import Depolarize, Program, Readout, Relax, Step
from qhw.noise.settings import Noise

_Error = tuple[Op, str]


def noisy_program(compiled: Compiled, noise: Noise) -> Program:
    device, timing = compiled.device, compiled.schedule
    wire = {qubit: index for index, qubit in enumerate(compiled.touched)}
    block_at = {
        position: index
        for index, block in enumerate(compiled.blocks or ())
        for position in range(block.start, block.stop)
    }
    last_in_block = {
        (block_at[at], qubit): at for at in block_at for qubit in compiled.ops[at].qubits
    }
    errors_of: dict[tuple, list[Step]] = {}
    steps: list[Step] = []

    def placed(errors: list[_Error], site: tuple[int, ...], block: int | None) -> list[Step]:
        ops = moved((op for op, _ in errors), wire)
        on = tuple([wire[qubit] for qubit in site])
        return [Step(op, source, on, block) for op, (_, source) in zip(ops, errors, strict=True)]

    for position, phases in crosstalk(compiled, noise):
        for phase in phases:
            steps += placed([(phase, "coherent")], phase.qubits, None)
        if position is None:
            break
        op, block = compiled.ops[position], block_at.get(position)
        ideal = [op] if isinstance(op, Wait) else ideal_ops(op)
        steps += [Step(part, None, (), block) for part in moved(ideal, wire)]
        if record := calibration(op, device):
            turned = [(part, "coherent") for part in over_rotation(op, noise)]
            steps += placed(turned, op.qubits, block) if turned else ()
            key = op.qubits, op.name, block
            if key not in errors_of:
                errors = list(_gate_errors(op.qubits, record, device, noise))
                errors_of[key] = placed(errors, op.qubits, block)
            steps += errors_of[key]
        for qubit, time in zip(op.qubits, timing.idle_ns[position], strict=True):
            if time > 1e-6:
                within = block is not None and position < last_in_block[block, qubit]
                waiting = list(_relaxation(device.qubit[qubit], time, "idle", noise))
                steps += placed(waiting, (qubit,), block if within else None)

    readout = [
        _readout(device.qubit[qubit], wire[qubit], inverted, noise)
        for qubit, inverted in zip(compiled.measured, compiled.inverted, strict=True)
    ]
    names = physical_qubits(device)
    return Program.of([names[qubit] for qubit in wire], steps, compiled.symbols, readout)


def _gate_errors(
    on: tuple[int, ...], gate: Qubit | Coupler, device: Device, noise: Noise
) -> Iterator[_Error]:
    """Relaxation for the gate's duration, and the depolarising that makes up its calibrated error."""
    source = "one_qubit" if len(on) == 1 else "two_qubit"
    qubits = [device.qubit[qubit] for qubit in on]
    if isinstance(gate, Coupler):
        yield from ((op, "coherent") for op in angle_errors(on, gate, noise))
    # Depolarising multiplies the part of the process fidelity above 1 / d² by its decay.
    floor = 4.0 ** -len(on)
    have, want = 1 - unavoidable_error(gate, qubits) - floor, 1 - gate.pauli_error - floor
    if want < have:
        yield from _depolarising(on, want / have, source, noise)
    for qubit in qubits:
        yield from _relaxation(qubit, gate.duration_ns, source, noise)
    if len(on) == 2:
        for id_ in on:
            yield from _depolarising((id_,), 1 - device.transport_error * 4 / 3, "idle", noise)


def _depolarising(on: tuple[int, ...], decay: float, source: str, noise: Noise) -> Iterator[_Error]:
    if (scaled := decay ** noise.strength(source)) < 1:
        yield Depolarize(on, (1 - scaled) * (1 - 4.0 ** -len(on))), source


def _relaxation(qubit: Qubit, duration_ns: float, source: str, noise: Noise) -> Iterator[_Error]:
    population, coherence = decay_exponents(qubit, duration_ns * noise.strength(source))
    if coherence:
        yield Relax((qubit.id,), population, coherence), source


def _readout(qubit: Qubit, wire: int, inverted: bool, noise: Noise) -> Readout:
    """Scaling keeps the ratio of the two errors and raises the contrast 1 − their sum to a power."""
    total = qubit.readout_0_to_1 + qubit.readout_1_to_0
    factor = -math.expm1(noise.strength("readout") * math.log1p(-total)) / total if total else 0.0
    return Readout(wire, factor * qubit.readout_0_to_1, factor * qubit.readout_1_to_0, inverted)
