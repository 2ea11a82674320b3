"""A gate's calibrated error."""

from collections.abc import Iterator
from dataclasses import dataclass

from qhw.device import Device, unavoidable_error
from qhw.noise.channels import depolarising, relaxation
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
        # Depolarising multiplies the part of the process fidelity above 1 / d² by its decay.
        floor = 4.0**-self.width
        have, want = 1 - unavoidable_error(record, qubits) - floor, 1 - record.pauli_error - floor
        if want < have:
            yield from depolarising(on, (want / have) ** strength)
        for qubit in qubits:
            yield from relaxation(qubit, record.duration_ns * strength)
