"""Qiskit's measurements, resets and `if` blocks as Cirq's, where their order matters."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import cirq
from qiskit import QuantumCircuit
from qiskit.circuit import Clbit, Gate, IfElseOp

from qhw.circuit.bit_order import keeping_order
from qhw.circuit.conditions import ALWAYS, Cases, Reading, both, cirq_conditions, unless
from qhw.circuit.dynamic import NO_RESULT
from qhw.circuit.lowering import barrier
from qhw.circuit.ops import require_size
from qhw.core.errors import InputError

Leaves = Callable[[QuantumCircuit, Sequence[Any], Sequence[Any]], Iterable[Any]]
"""Gives each instruction of a circuit, with its qubits and bits among those passed."""


def dynamic_operations(
    source: QuantumCircuit, leaves: Leaves, gate_of: Callable[[Any], cirq.Gate]
) -> list[cirq.Operation]:
    """Each measurement has its bit's name as its key, such as c[0]. The last into a bit counts."""
    steps: list[tuple[Any, list[cirq.Qid], Cases]] = []
    latest: dict[Clbit, int] = {}  # a measurement is numbered by its place among the steps
    names: dict[int, str] = {}
    qubits = cirq.LineQubit.range(source.num_qubits)
    for instruction, on, bits, cases in _branches(source, qubits, source.clbits, leaves, latest):
        if instruction.name == "measure":
            latest[bits[0]], names[len(steps)] = len(steps), _name(source, bits[0])
        steps.append((instruction, on, cases))
        require_size(len(steps))
    counted = [latest[bit] for bit in source.clbits if bit in latest]
    overwritten = names.keys() - set(counted)
    names |= {at: f"{names[at]} at {at}" for at in overwritten}
    readings: dict[int, cirq.Operation] = {
        at: cirq.measure(*steps[at][1], key=name) for at, name in names.items()
    }
    readings |= zip(counted, keeping_order([readings[at] for at in counted]), strict=True)
    readings |= {at: readings[at].with_tags(NO_RESULT) for at in overwritten}

    def source_of(bit: int) -> tuple[str, Reading]:
        return names[bit], Reading((bit,), (False,))

    operations: list[cirq.Operation] = []
    for at, (instruction, on, cases) in enumerate(steps):
        if at in readings:
            operations.append(readings[at])
        elif instruction.name == "reset":
            operations.append(cirq.reset(*on))
        elif instruction.name == "barrier":
            operations.append(barrier(*on))
        else:
            plain = gate_of(instruction).on(*on)
            operations += [
                plain.with_classical_controls(*cirq_conditions(case, source_of)) for case in cases
            ]
            require_size(len(operations))
    return operations


def _branches(
    circuit: QuantumCircuit,
    qubits: Sequence[Any],
    bits: Sequence[Any],
    leaves: Leaves,
    latest: dict[Clbit, int],
    cases: Cases = ALWAYS,
) -> Iterator[Any]:
    """Each instruction with the cases in which it runs. `latest` grows along the way."""
    for instruction, on, into in leaves(circuit, qubits, bits):
        statement = f"{instruction.name} on qubit {', '.join(str(qubit.x) for qubit in on)}"
        if isinstance(instruction, IfElseOp):
            met = _cases(instruction.condition, latest)
            for block, case in zip(instruction.blocks, (met, unless(met)), strict=False):
                yield from _branches(block, on, into, leaves, latest, both(cases, case))
        elif isinstance(instruction, Gate) or instruction.name == "barrier":
            yield instruction, on, into, cases
        elif instruction.name not in ("measure", "reset", "delay"):
            raise InputError(
                f"It has a {statement}. Of classical control, qhw supports if, else, and for loops "
                "of a fixed length."
            )
        elif cases == ALWAYS:
            yield instruction, on, into, cases
        elif cases:
            raise InputError(
                f"It has a {statement} within an if, and qhw conditions only gates. Move it out."
            )


def _cases(condition: Any, latest: dict[Clbit, int]) -> Cases:
    """A register's first bit is its lowest, and a bit is 0 until it is written."""
    if not isinstance(condition, tuple):
        raise InputError(
            "It has an if on an expression. Compare a bit or a register with a number."
        )
    tested, value = condition
    bits = [tested] if isinstance(tested, Clbit) else list(tested)
    wanted = {bit: bool(value >> at & 1) for at, bit in enumerate(bits)}
    if value >> len(bits) or any(one and bit not in latest for bit, one in wanted.items()):
        return []
    return [tuple((latest[bit], one) for bit, one in wanted.items() if bit in latest)]


def _name(source: QuantumCircuit, bit: Clbit) -> str:
    index, registers = source.find_bit(bit)
    return f"{registers[0][0].name}[{registers[0][1]}]" if registers else f"bit{index}"
