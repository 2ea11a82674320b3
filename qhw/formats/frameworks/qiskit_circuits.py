"""Qiskit's circuits as Cirq's, the same as if they had come as OpenQASM."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import cirq
from qiskit import QuantumCircuit
from qiskit.circuit import (
    CASE_DEFAULT,
    BoxOp,
    Clbit,
    ControlFlowOp,
    ForLoopOp,
    Gate,
    IfElseOp,
    Instruction,
    SwitchCaseOp,
)
from qiskit.exceptions import QiskitError

from qhw.circuit.conditions import ALWAYS, Cases, both, unless
from qhw.circuit.ops import require_size
from qhw.core.errors import InputError
from qhw.core.recent import Recent
from qhw.formats.frameworks.gates import declared
from qhw.formats.frameworks.qiskit_conditions import cases_of, equal
from qhw.formats.frameworks.qiskit_gates import expansion
from qhw.formats.qasm.building import Bit, Builder

_NO_TURN = cirq.Z**0
_converted = Recent(8)


def from_qiskit(source: QuantumCircuit) -> cirq.Circuit:
    """The source is read each time. If its steps are as before, the result has the same moments,
    so all that was prepared for them serves again.
    """
    walk, physical = _Walk(), source.layout is not None
    try:
        walk.through(source, range(source.num_qubits), source.clbits, ALWAYS)
    except (QiskitError, RecursionError) as error:
        raise InputError(f"Qiskit cannot give the definition of a gate: {error}") from error
    builder = walk.builder
    if physical and not walk.readings:  # an idle qubit of the untranspiled circuit is still its own
        for qubit in sorted(set(source.layout.final_index_layout()) - walk.used):
            builder.gate(_NO_TURN, (qubit,))
    bits = {_bit(source, bit): walk.readings.get(bit) for bit in source.clbits}
    symbols = tuple(one.name for one in source.parameters if one not in walk.counters)
    steps = tuple([(_identity(gate), on, case) for gate, on, case in builder.steps])

    def build() -> tuple[cirq.Circuit, Builder]:  # which keeps each gate's id its own
        return declared(builder.circuit(source.num_qubits, bits, physical), symbols), builder

    key = steps, source.num_qubits, tuple(bits.items()), physical, symbols
    return _converted(key, build)[0].copy()


def _identity(gate: Any) -> Hashable:
    if type(gate) is cirq.MatrixGate:
        return cirq.unitary(gate).tobytes()
    return (gate,) if type(gate) is int else id(gate)


def _bit(source: QuantumCircuit, bit: Clbit) -> Bit:
    index, registers = source.find_bit(bit)
    return Bit(registers[0][0].name, registers[0][1]) if registers else Bit(f"bit{index}")


class _Walk:
    """
    Attributes:
        readings: The number of the measurement that last wrote each bit.
        used: The qubits that have had more than a wait.
        counters: The parameters that loops count with.
    """

    def __init__(self) -> None:
        self.builder = Builder()
        self.readings: dict[Clbit, int] = {}
        self.used: set[int] = set()
        self.counters: set[Any] = set()
        self._rounds = 0

    def through(
        self, circuit: QuantumCircuit, qubits: Iterable[int], bits: Sequence[Clbit], cases: Cases
    ) -> None:
        place = dict(zip(circuit.qubits, qubits, strict=True))
        outer = dict(zip(circuit.clbits, bits, strict=True))
        for item in circuit.data:
            on = tuple([place[qubit] for qubit in item.qubits])
            if item.is_standard_gate() or not self._is_taken(item, on, outer, cases):
                for gate, places in expansion(item).parts:
                    self._add(gate, tuple([on[at] for at in places]), cases)

    def _add(self, gate: cirq.Gate, on: tuple[int, ...], cases: Cases) -> None:
        if type(gate) is not cirq.WaitGate:
            self.used.update(on)
            self.builder.gate(gate, on, cases)
        else:
            if gate.duration:
                _require_always("delay", cases)
            self.builder.gate(gate, on)

    def _is_taken(
        self, item: Any, on: tuple[int, ...], outer: dict[Clbit, Clbit], cases: Cases
    ) -> bool:
        """Takes an instruction unless it is a gate, a barrier or a delay."""
        operation, into = item.operation, [outer[bit] for bit in item.clbits]
        if isinstance(operation, Gate) or not isinstance(operation, Instruction):
            return False
        kind = operation.name.rstrip("_0123456789")  # IBM's chips also have a measure_2
        if isinstance(operation, ControlFlowOp):
            known = {bit: self.readings[one] for bit, one in outer.items() if one in self.readings}
            self._branch(operation, on, into, known, cases)
        elif operation.definition is not None:
            self.through(operation.definition, on, into, cases)
        elif kind == "measure" and len(on) == len(into) == 1:
            _require_always(kind, cases)
            self.used.update(on)
            self.readings[into[0]] = self.builder.measure(*on)
        elif kind == "reset" and len(on) == 1:
            if on[0] in self.used:  # any other is in 0 already, as before an initialize
                _require_always(kind, cases)
                self.builder.reset(*on)
        elif kind == "kraus":
            self._add(cirq.KrausChannel(list(operation.params)), on[::-1], cases)
        else:
            return kind.startswith("save_")  # with which Aer is asked for a result
        return True

    def _branch(
        self, op: Any, on: tuple[int, ...], into: list[Clbit], known: dict[Clbit, int], cases: Cases
    ) -> None:
        blocks: Iterable[tuple[QuantumCircuit, Cases]]
        if isinstance(op, IfElseOp):
            met = cases_of(op.condition, known)
            blocks = zip(op.blocks, (met, unless(met)), strict=False)
        elif isinstance(op, SwitchCaseOp):
            blocks = _switched(op, known)
        elif isinstance(op, ForLoopOp) and isinstance(op.params[0], range | tuple | list):
            values, counter, body = op.params
            self.counters.add(counter)
            self._rounds += len(values)
            require_size(self._rounds)
            counts = counter in body.parameters
            blocks = (
                (body.assign_parameters({counter: v}) if counts else body, ALWAYS) for v in values
            )
        elif isinstance(op, BoxOp) and op.duration is None:
            start = len(self.builder.steps)
            self.through(op.body, on, into, cases)
            self.builder.fence(start)
            return
        else:
            raise InputError(
                f"It has a {op.name}. Of control flow, qhw supports if, else, switch, for loops of "
                "a fixed length, and boxes without a duration."
            )
        for block, met in blocks:
            if taken := both(cases, met):
                self.through(block, on, into, taken)


def _switched(op: SwitchCaseOp, known: dict[Clbit, int]) -> Iterable[tuple[QuantumCircuit, Cases]]:
    earlier: Cases = []
    for values, block in op.cases_specifier():
        if CASE_DEFAULT in values:
            yield block, unless(earlier)
        else:
            met = [case for value in values for case in equal(op.target, value, known)]
            earlier += met
            yield block, met


def _require_always(what: str, cases: Cases) -> None:
    if cases != ALWAYS:
        raise InputError(
            f"It has a {what} within an if, and qhw conditions only gates. Move it out."
        )
