"""What qubits lose between their gates."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from qhw.device import Device, Qubit
from qhw.noise.channels import depolarising, relaxation
from qhw.noise.sources.source import Error, Source
from qhw.noise.timeline import Event


@dataclass(frozen=True)
class Idle(Source):
    """Relaxation while a qubit waits and, in an ion trap, the transport to each two-qubit gate."""

    name = "idle"
    repeats = True

    def during_wait(self, qubit: Qubit, duration_ns: float, strength: float) -> Iterable[Error]:
        return relaxation(qubit, duration_ns * strength)

    def after_gate(self, gate: Event, device: Device, strength: float) -> Iterator[Error]:
        if len(gate.op.qubits) == 2:
            decay = 1 - device.transport_error * 4 / 3
            for qubit in gate.op.qubits:
                yield from depolarising((qubit,), decay**strength)
