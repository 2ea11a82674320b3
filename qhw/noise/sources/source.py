"""What a source of error is."""

from collections.abc import Iterable
from typing import ClassVar

from qhw.circuit.ops import Channel, Gate, Rotation
from qhw.device import Device, Qubit
from qhw.noise.instructions import Depolarize, Drawn, Fading, Relax
from qhw.noise.timeline import Event, Timeline

Error = Gate | Rotation | Drawn | Depolarize | Fading | Relax | Channel
"""On the device's qubit ids."""


class Source:
    """One kind of error. A subclass overrides the methods for the places where it acts.

    Each takes a `strength`, which is the noise's scale, and is not called when that is 0. Make the
    subclass a frozen dataclass, and programs with it are kept between calls.

    Attributes:
        name: For `Noise(without=...)` and the error budget. Several sources may share one.
        coherent: Whether `without="coherent"` removes it too.
        repeats: Whether `after_gate` depends only on the gate's name and qubits.
    """

    name: str
    coherent: ClassVar[bool] = False
    repeats: ClassVar[bool] = False

    def acts_on(self, device: Device, qubits: tuple[int, ...]) -> bool:
        """False saves asking it anything more about a circuit on these qubits."""
        return True

    def after_gate(self, gate: Event, device: Device, strength: float) -> Iterable[Error]:
        """What follows a pulse or a two-qubit gate, on its qubits."""
        return ()

    def during_wait(self, qubit: Qubit, duration_ns: float, strength: float) -> Iterable[Error]:
        """What a qubit suffers until its next gate, or until the measurement."""
        return ()

    def between_gates(self, timeline: Timeline, strength: float) -> Iterable[tuple[int, Error]]:
        """Any other errors, each with the position of the event that it comes before.

        The events are in order of time, and the position after the last is the measurement.
        """
        return ()

    def misreading(self, qubit: Qubit, strength: float) -> tuple[float, float]:
        """The chances of reading a 0 as 1, and a 1 as 0."""
        return 0.0, 0.0
