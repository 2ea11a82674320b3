"""A qubit whose frequency is not the one that its pulses assume."""

from collections.abc import Iterator
from dataclasses import dataclass

from qhw.circuit.angles import Angle
from qhw.circuit.ops import Rotation
from qhw.device import ECHOED_GATES, RADIANS_PER_NS_AND_KHZ, Device
from qhw.noise.instructions import Drawn
from qhw.noise.sources.source import Error, Source
from qhw.noise.timeline import Timeline

_COMMUTING = frozenset({"cz", "zz", "id"})


@dataclass(frozen=True)
class Detuning(Source):
    """A fixed offset, and a Gaussian one that is drawn for each shot and constant within it.

    An echo undoes both, so they pause during a qubit's own echoed gate.
    """

    name = "detuning"
    coherent = True

    def acts_on(self, device: Device, qubits: tuple[int, ...]) -> bool:
        return any(device.qubit[q].detuning_khz or device.qubit[q].jitter_khz for q in qubits)

    def between_gates(self, timeline: Timeline, strength: float) -> Iterator[tuple[int, Error]]:
        since: dict[int, float] = {}  # before its first gate a qubit is in |0⟩, and has no phase

        def built_up(id_: int, now: float) -> Iterator[Error]:
            qubit = timeline.device.qubit[id_]
            radians_a_khz = RADIANS_PER_NS_AND_KHZ * strength * (now - since.get(id_, now))
            if radians_a_khz > 0 and qubit.detuning_khz:
                yield Rotation((id_,), "Z", Angle(-radians_a_khz * qubit.detuning_khz))
            if radians_a_khz > 0 and qubit.jitter_khz:
                yield Drawn((id_,), "Z", radians_a_khz * qubit.jitter_khz, (self.name, id_))

        for position, (op, record, start_ns, *_) in enumerate(timeline.events):
            name = getattr(op, "name", None)
            if record is None or name in _COMMUTING:
                continue
            for qubit in op.qubits:
                yield from ((position, error) for error in built_up(qubit, start_ns))
                since[qubit] = start_ns + (name in ECHOED_GATES) * record.duration_ns
