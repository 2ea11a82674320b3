"""A compiled circuit with the errors of each source attached."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from qhw.circuit.native import NativeOp, ideal_ops, physical_qubits
from qhw.circuit.ops import Conditioned, Record, Reset, moved
from qhw.compiler import Compiled
from qhw.core.errors import InputError
from qhw.device import Qubit
from qhw.noise.bit_wires import Misread, Otherwise, flipping, program_with_bits
from qhw.noise.instructions import Draft, Readout
from qhw.noise.program import Program
from qhw.noise.settings import Noise
from qhw.noise.sources import Error, Source
from qhw.noise.timeline import Event, Timeline


def noisy_program(compiled: Compiled, noise: Noise) -> Program:
    builder = _Builder(compiled, noise)
    readout = [
        readout_of(compiled.device.qubit[qubit], noise, builder.wire[qubit], inverted)
        for qubit, inverted in zip(compiled.measured, compiled.inverted, strict=True)
    ]
    wires = list(physical_qubits(compiled.device, compiled.touched).values())
    if compiled.is_dynamic:
        steps = builder.steps()
        return program_with_bits(wires, steps, compiled.symbols, readout, compiled.recorded)
    return Program.of(wires, builder.steps(), compiled.symbols, readout)


def readout_of(qubit: Qubit, noise: Noise, wire: int, inverted: bool) -> Readout:
    """Each source misreads the bit that those before it have left."""
    up = down = 0.0
    for source, strength in _overriding(noise.acting, "misreading"):
        more_up, more_down = source.misreading(qubit, strength)
        up, down = (
            up * (1 - more_down) + (1 - up) * more_up,
            down * (1 - more_up) + (1 - down) * more_down,
        )
    return Readout(wire, up, down, inverted)


def _overriding(acting: Iterable[tuple[Source, float]], method: str) -> list[tuple[Source, float]]:
    """The sources that override that method of `Source`, with their strengths."""
    return [
        (source, strength)
        for source, strength in acting
        if getattr(type(source), method) is not getattr(Source, method)
    ]


class _Builder:
    def __init__(self, compiled: Compiled, noise: Noise) -> None:
        self.wire = {qubit: index for index, qubit in enumerate(compiled.touched)}
        here = [one for one in noise.acting if one[0].acts_on(compiled.device, compiled.touched)]
        self._on_gates, self._on_waits, self._between = (
            _overriding(here, method) for method in ("after_gate", "during_wait", "between_gates")
        )
        self._misreading = _overriding(noise.acting, "misreading")
        self._timeline = Timeline.of(compiled, by_start=bool(self._between))
        # A long circuit has few distinct gates, and their steps share one object for each.
        self._ideal: dict[NativeOp, list[Any]] = {}
        self._repeated: dict[tuple, list[Draft]] = {}
        self._last_in_block = {
            (event.block, qubit): position
            for position, event in enumerate(self._timeline.events)
            if event.block is not None
            for qubit in event.op.qubits
        }

    def steps(self) -> list[Draft]:
        before: dict[int, list[Draft]] = defaultdict(list)
        for source, strength in self._between:
            for position, error in source.between_gates(self._timeline, strength):
                before[position] += self._placed([error], source, error.qubits, None)
        steps: list[Draft] = []
        for position, event in enumerate(self._timeline.events):
            steps += before.get(position, ())
            first = len(steps)
            steps += [Draft(part, None, (), event.block) for part in self._without_error(event)]
            if event.calibration:
                steps += self._after_gate(event)
            elif isinstance(event.op, Record | Reset):
                steps += self._misread(event.op)
            if event.condition:
                steps[first:] = self._conditioned(event, steps[first:])
            if any(event.waits_ns):
                steps += self._during_waits(event, position)
        return steps + before[len(self._timeline.events)]

    def _without_error(self, event: Event) -> list[Any]:
        if not isinstance(op := event.op, NativeOp):
            return moved([op], self.wire)
        if (parts := self._ideal.get(op)) is None:
            parts = self._ideal[op] = moved(ideal_ops(op), self.wire)
        return parts

    def _misread(self, op: Record | Reset) -> Iterator[Draft]:
        """A measurement's bit is wrong, or a reset leaves |1⟩, as often as the readout errs."""
        for at, id_ in enumerate(op.qubits):
            for source, strength in self._misreading:
                up, down = source.misreading(self._timeline.device.qubit[id_], strength)
                wire = self.wire[id_]
                if isinstance(op, Record) and (up or down):
                    yield Draft(Misread(op.bits[at], up, down), source.name, (wire,))
                elif up or down:
                    yield Draft(flipping(wire, (up + down) / 2, 0), source.name, (wire,))

    def _conditioned(self, gate: Event, steps: list[Draft]) -> list[Draft]:
        """The gate and its errors where its condition holds, and elsewhere a wait as long."""
        run = [step._replace(op=Conditioned.of(gate.condition, step.op)) for step in steps]
        duration_ns = gate.calibration.duration_ns if gate.calibration else 0.0
        waits = self._during_waits(gate._replace(waits_ns=(duration_ns,) * len(gate.op.qubits)), 0)
        return run + [step._replace(op=Otherwise(gate.condition, step.op)) for step in waits]

    def _after_gate(self, gate: Event) -> list[Draft]:
        assert isinstance(gate.op, NativeOp)
        steps = []
        for index, (source, strength) in enumerate(self._on_gates):
            key = index, gate.op.qubits, gate.op.name
            found = self._repeated.get(key)
            if found is None:
                errors = source.after_gate(gate, self._timeline.device, strength)
                found = self._placed(errors, source, gate.op.qubits, None)
                if source.repeats:
                    self._repeated[key] = found
            steps += found
        if gate.block is None:
            return steps
        return [Draft(op, source, site, gate.block) for op, source, site, _ in steps]

    def _during_waits(self, event: Event, position: int) -> list[Draft]:
        steps = []
        for qubit, duration_ns in zip(event.op.qubits, event.waits_ns, strict=True):
            if not duration_ns:
                continue
            goes_on = event.block is not None and position < self._last_in_block[event.block, qubit]
            for source, strength in self._on_waits:
                errors = source.during_wait(
                    self._timeline.device.qubit[qubit], duration_ns, strength
                )
                steps += self._placed(errors, source, (qubit,), event.block if goes_on else None)
        return steps

    def _placed(
        self, errors: Iterable[Error], source: Source, site: tuple[int, ...], block: int | None
    ) -> list[Draft]:
        if not (listed := list(errors)):
            return []
        for error in listed:
            if not isinstance(error, Error) or not self.wire.keys() >= set(error.qubits):
                raise InputError(
                    f"The source {source.name!r} gave {error!r:.80}. An error is a Gate, Rotation, "
                    "Drawn, Depolarize, Relax or Channel on the ids of qubits that the circuit uses."
                )
        on = tuple([self.wire[qubit] for qubit in site])
        return [Draft(op, source.name, on, block) for op in moved(listed, self.wire)]
