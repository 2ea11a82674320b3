"""The result of compiling: native gates on physical qubits, and where the logical qubits are."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import cirq

from qhw.circuit.angles import Params
from qhw.circuit.bit_order import keeping_order
from qhw.circuit.deferral import Lost
from qhw.circuit.dynamic import Dynamic, flaw_in_bits, is_dynamic, result_bits, to_cirq
from qhw.circuit.dynamic_native import require_features
from qhw.circuit.native import DeviceOp, NativeOp, cirq_gate, offence, physical_qubits
from qhw.circuit.ops import ZERO, Conditioned, DynamicOp, Measurement, Record, Reset, Wait, moved
from qhw.compiler.export import exported
from qhw.compiler.feedback_timing import schedule_with_feedback
from qhw.compiler.timing import Schedule, Usage, schedule
from qhw.core.errors import DoesNotFitError, DynamicError, InputError
from qhw.device import Device, DeviceLike, load_device
from qhw.formats import to_cirq_json, write_qasm

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Block(NamedTuple):
    """In block mode, one "x", "cnot", "toffoli" or "swap" and its native gates `ops[start:stop]`."""

    qubits: tuple[int, ...]
    name: str
    start: int
    stop: int


class Approximation(NamedTuple):
    """An interaction exp(−i (x XX + y YY + z ZZ) / 2) that approximate compiling changed.

    Attributes:
        qubits: The positions of its logical qubits, not counting the circuit's own SWAPs.
        before, after: Its angles x, y and z. All are 0 after it is dropped.
        gates_saved: Two-qubit gates, without the swaps that it no longer needs.
        error: About how much of the fidelity the change costs.
    """

    qubits: tuple[int, ...]
    before: tuple[float, ...]
    after: tuple[float, ...]
    gates_saved: int
    error: float


@dataclass(frozen=True, eq=False, repr=False)
class Compiled:
    """A circuit that the device can run. Simulating it applies the device's noise.

    Attributes:
        ops: Its `NativeOp`s and `Wait`s, on the device's qubit ids. A dynamic circuit also has
            `Record`s, `Reset`s and `Conditioned` gates.
        qubits: The logical qubits, sorted.
        start, end: For each logical qubit, the id of its physical qubit before and after.
        measurements: The circuit's measurements, on positions in `qubits`, in the results' order.
        symbols: The names of the circuit's symbols, in natural order.
        swaps: How many swaps routing added, those merged into other gates included.
        blocks: In block mode, the blocks in order.
        given: The circuit, if it was taken as is.
        lost: The logical qubits, each with a Pauli, that moving measurements has made unobservable.
        approximations: What `approximate=` changed.
    """

    device: Device
    ops: tuple[DeviceOp, ...]
    qubits: tuple[cirq.Qid, ...]
    start: tuple[int, ...]
    end: tuple[int, ...]
    measurements: tuple[Measurement, ...]
    symbols: tuple[str, ...]
    swaps: int = 0
    blocks: tuple[Block, ...] | None = None
    given: cirq.FrozenCircuit | None = field(default=None, kw_only=True)
    lost: Lost = field(default=(), kw_only=True)
    approximations: tuple[Approximation, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        kinds = set(map(type, self.ops))
        for kind in kinds:
            if not issubclass(kind, DeviceOp):
                raise InputError(f"A Compiled holds NativeOps and Waits, not a {kind.__name__}.")
        if any(issubclass(k, DynamicOp) for k in kinds) or any(m.bits for m in self.measurements):
            self._check_dynamic()
            return
        # Only the angle of a ZZ can decide whether a device runs a gate.
        static: tuple[Any, ...] = self.ops
        distinct = {op if op[1] == "zz" else op[:2]: op for op in static}
        placed = [NativeOp((qubit,), "rz") for qubit in self.start]
        self._require_native([*placed, *distinct.values()])

    def _require_native(self, ops: Iterable[DeviceOp]) -> None:
        for op in ops:
            if reason := offence(op, self.device):
                raise DoesNotFitError.because(self.device.name, [reason], "Compile it anew.")

    def _check_dynamic(self) -> None:
        if any(isinstance(op, Conditioned) and type(op.body) is not NativeOp for op in self.ops):
            raise InputError("A Conditioned in a Compiled must hold one NativeOp.")
        if fault := flaw_in_bits(Dynamic(list(self.ops), self.measurements)):
            raise InputError(f"The circuit's bits make no sense: {fault}.")
        require_features(self.ops, self.device)
        self._require_native([Wait(self.start, 0.0), *self.ops])

    @cached_property
    def is_dynamic(self) -> bool:
        """Whether it measures, resets or conditions a gate before its end."""
        return is_dynamic(self.ops)

    def require_static(self, what: str) -> None:
        """Refuses a dynamic circuit in the name of `what`."""
        if self.is_dynamic:
            raise DynamicError(
                f"{what} cannot take a circuit with a mid-circuit measurement, a reset or a "
                "conditioned gate. Leave it out, or measure only at the end."
            )

    def __repr__(self) -> str:
        return (
            f"<Compiled for {self.device.name}: {len(self.qubits)} qubits, "
            f"{self.two_qubit_count} two-qubit gates, {self.duration_ns:,.0f} ns>"
        )

    @property
    def circuit(self) -> cirq.Circuit:
        """The native circuit on physical qubits, with the final measurements in its last moment."""
        return self._circuit.unfreeze()

    @property
    def initial_layout(self) -> dict[cirq.Qid, cirq.Qid]:
        """The physical qubit on which each logical qubit starts."""
        return self._layout(self.start)

    @property
    def final_layout(self) -> dict[cirq.Qid, cirq.Qid]:
        """The physical qubit on which each logical qubit ends."""
        return self._layout(self.end)

    @cached_property
    def gate_counts(self) -> dict[str, int]:
        return dict(Counter(op.name for op in self.ops if not isinstance(op, Wait)).most_common())

    @cached_property
    def two_qubit_count(self) -> int:
        return sum(len(op.qubits) == 2 and not isinstance(op, Wait | Record) for op in self.ops)

    @cached_property
    def touched(self) -> tuple[int, ...]:
        """The ids of all physical qubits in use, those that only routing uses included."""
        return tuple(sorted({qubit for op in self.ops for qubit in op.qubits}.union(self.start)))

    @property
    def measured(self) -> tuple[int, ...]:
        """The ids of the qubits that are read, in the order of the results."""
        is_late = not any(read.bits for read in self.measurements)
        early = {op.bits: op.qubits for op in (() if is_late else self.ops) if type(op) is Record}
        read = (early.get(m.bits) or [self.end[q] for q in m.qubits] for m in self.measurements)
        return tuple(qubit for qubits in read for qubit in qubits) or self.end

    @property
    def recorded(self) -> list[int | None]:
        """For each of those, the number of its bit if it is read before the end."""
        return result_bits(self.measurements) or [None] * len(self.end)

    @property
    def inverted(self) -> tuple[bool, ...]:
        """For each of those, whether its measurement has an invert mask."""
        flags = tuple(flag for measurement in self.measurements for flag in measurement.inverted)
        return flags or (False,) * len(self.end)

    @cached_property
    def schedule(self) -> Schedule:
        return (schedule_with_feedback if self.is_dynamic else schedule)(self.ops, self.device)

    @cached_property
    def usage(self) -> Usage:
        read = list(self.measured)
        if self.is_dynamic:  # a reset fails as often as a readout
            read = [qubit for qubit, bit in zip(read, self.recorded, strict=True) if bit is None]
            read += [q for op in self.ops if isinstance(op, Record | Reset) for q in op.qubits]
        return Usage.of(self.ops, self.schedule, read, self.device)

    @property
    def duration_ns(self) -> float:
        """The time of one shot's gates and readout."""
        return self.schedule.duration_ns + self.device.readout_ns

    @cached_property
    def loss(self) -> float:
        """−log of `estimated_success`, which still tells long circuits apart."""
        return sum(self.usage.terms(self.device).values()) + self.approximation_error

    @property
    def approximation_error(self) -> float:
        """About how much of the fidelity the approximations cost, before any noise."""
        return sum(change.error for change in self.approximations)

    @property
    def estimated_success(self) -> float:
        """The chance that a shot meets no gate, idle or readout error, less any approximation."""
        return math.exp(-self.loss)

    def timeline(self, axes: "Axes | None" = None) -> "Axes":
        """Draws when each gate runs on each physical qubit."""
        from qhw.compiler.timeline import draw_timeline  # loads Matplotlib

        return draw_timeline(self, axes)

    def _repr_html_(self) -> str:
        from qhw.compiler.timeline import compiled_view

        return compiled_view(self)

    def export(self, route: str | None = None, params: Params | None = None) -> str:
        """The text that a vendor runs unchanged.

        Args:
            route: "ibm", "google", "braket", "iqm", "ionq" or "quantinuum". By default that of the
                device's maker, which for Rigetti is Braket.
            params: A value for each symbol. IonQ's and Quantinuum's formats need them, and the
                others can leave the symbols to be bound by name.
        """
        return exported(self, route, params)

    def to_qasm(self, version: int = 3) -> str:
        """OpenQASM 3 or 2 on physical qubits. Bit k of the register c is bit k of qhw's results.

        Symbols become inputs, which only version 3 has.
        """
        if any(self.inverted):
            raise InputError("OpenQASM has no invert mask. Put an X gate before the measurement.")
        return write_qasm(
            self.ops, self.measured, self.symbols, self.device, version, self.recorded
        )

    def to_json(self) -> str:
        """The native circuit as Cirq's JSON."""
        return to_cirq_json(self.circuit)

    def with_ops(self, ops: Iterable[DeviceOp]) -> "Compiled":
        """Other native gates between the same layouts, as a pass after scheduling returns them."""
        return replace(self, ops=tuple(ops), blocks=None, given=None)

    def with_device(self, other: DeviceLike) -> "Compiled":
        """The same gates on the same qubits, under another calibration."""
        device = load_device(other)
        here, there = physical_qubits(self.device), physical_qubits(device)
        named = {qubit: id_ for id_, qubit in there.items()}
        for qubit in self.touched:
            if here[qubit] not in named:
                reason = f"there is no qubit {here[qubit]}"
                raise DoesNotFitError.because(device.name, [reason], "Compile it anew.")
        return self.relabelled({qubit: named[here[qubit]] for qubit in self.touched}, device)

    def relabelled(self, ids: Mapping[int, int], device: Device) -> "Compiled":
        """The same gates, with each qubit's id replaced by one of `device`."""
        return replace(
            self,
            device=device,
            ops=tuple(moved(self.ops, ids)),
            start=tuple(ids[qubit] for qubit in self.start),
            end=tuple(ids[qubit] for qubit in self.end),
            blocks=None if self.blocks is None else tuple(moved(self.blocks, ids)),
        )

    def measurement_gates(self) -> list[cirq.Operation]:
        """The circuit's measurements, on the physical qubits where their logical qubits end."""
        ends = list(self.final_layout.values())
        return keeping_order([measurement.on(ends) for measurement in self.measurements])

    def _layout(self, ids: tuple[int, ...]) -> dict[cirq.Qid, cirq.Qid]:
        physical = physical_qubits(self.device)
        return {logical: physical[id_] for logical, id_ in zip(self.qubits, ids, strict=True)}

    @cached_property
    def _circuit(self) -> cirq.FrozenCircuit:
        if self.given is not None:
            return self.given
        physical = physical_qubits(self.device)
        # A logical qubit with no gate left must not vanish from an unmeasured circuit.
        idle = set(self.start).difference(qubit for op in self.ops for qubit in op.qubits)
        ops = [NativeOp((qubit,), "rz", (ZERO,)) for qubit in sorted(idle)] + list(self.ops)
        if self.is_dynamic:
            ends = list(self.final_layout.values())
            return to_cirq(Dynamic(ops, self.measurements), physical, ends, cirq_gate).freeze()
        depth: Counter[int] = Counter()
        moments: list[list[cirq.Operation]] = []
        gate_of = cache(cirq_gate)  # for this call only
        for op in reversed(ops):
            gate = gate_of(op._replace(qubits=tuple(range(len(op.qubits)))))
            at = max([depth[qubit] for qubit in op.qubits])
            if at == len(moments):
                moments.append([])
            moments[at].append(cirq.GateOperation(gate, [physical[q] for q in op.qubits]))
            for qubit in op.qubits:
                depth[qubit] = at + 1
        readout = self.measurement_gates()
        return cirq.FrozenCircuit(cirq.Moment(ops) for ops in [*moments[::-1], readout] if ops)
