"""What a two-qubit gate loses beyond its error in isolation."""

from collections.abc import Iterable
from dataclasses import dataclass

from qhw.device import Coupler, Device, layer_decay
from qhw.noise.channels import depolarising
from qhw.noise.sources.source import Error, Source
from qhw.noise.timeline import Event


@dataclass(frozen=True)
class LayerError(Source):
    """For a gate that runs beside another: depolarising up to the layer benchmark's error."""

    name = "layer"

    def acts_on(self, device: Device, qubits: tuple[int, ...]) -> bool:
        return bool(device.layered_error)

    def after_gate(self, gate: Event, device: Device, strength: float) -> Iterable[Error]:
        if not gate.in_layer or not isinstance(gate.calibration, Coupler):
            return ()
        decay = layer_decay(gate.calibration, gate.op.qubits, device)
        return depolarising(gate.op.qubits, decay**strength)
