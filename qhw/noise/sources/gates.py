"""A gate's calibrated error."""

from collections.abc import Iterator
from dataclasses import dataclass

from qhw.circuit.native import NativeOp
from qhw.device import Coupler, Device, Qubit, unavoidable_error
from qhw.noise.channels import depolarising, relaxation
from qhw.noise.fading import Growth
from qhw.noise.instructions import Fading
from qhw.noise.sources.source import Error, Source
from qhw.noise.timeline import Event


@dataclass(frozen=True)
class GateError(Source):
    """Relaxation for the gate's duration, and the depolarising that makes up the rest."""

    name: str
    width: int
    repeats = True

    def after_gate(self, gate: Event, device: Device, strength: float) -> Iterator[Error]:
        on, record = gate.op.qubits, gate.calibration
        if record is None or len(on) != self.width:
            return
        qubits = [device.qubit[qubit] for qubit in on]
        error = record.pauli_error * getattr(record, "zero_angle_share", 1)
        yield from depolarising(on, _decay_to_reach(error, record, qubits) ** strength)
        for qubit in qubits:
            yield from relaxation(qubit, record.duration_ns * strength)


@dataclass(frozen=True)
class AngleDependentError(Source):
    """The part of a ZZ gate's error that grows with its angle."""

    name = "two_qubit"

    def acts_on(self, device: Device, qubits: tuple[int, ...]) -> bool:
        return "zz" in device.two_qubit_gates

    def after_gate(self, gate: Event, device: Device, strength: float) -> list[Error]:
        op, coupler = gate.op, gate.calibration
        if not isinstance(coupler, Coupler) or coupler.zero_angle_share == 1:
            return []
        assert isinstance(op, NativeOp)
        qubits = [device.qubit[qubit] for qubit in op.qubits]
        at_no_angle, at_quarter_turn = (
            _decay_to_reach(share * coupler.pauli_error, coupler, qubits)
            for share in (coupler.zero_angle_share, 1)
        )
        return [
            Fading(op.qubits, op.angles[0], Growth(1 - at_quarter_turn / at_no_angle, strength))
        ]


def _decay_to_reach(error: float, gate: Qubit | Coupler, qubits: list[Qubit]) -> float:
    """Depolarising multiplies the part of the process fidelity above 1 / d² by its decay."""
    floor = 4.0 ** -len(qubits)
    have, want = 1 - unavoidable_error(gate, qubits) - floor, 1 - error - floor
    return want / have if want < have else 1.0
