"""The condition under which a model shows what it scores with nothing from the chip."""

from dataclasses import dataclass, replace
from functools import lru_cache

from qhw.adapters.interface import Condition
from qhw.device import Device
from qhw.noise import SOURCES, Noise

_COIN = 0.5 - 1e-12  # a live qubit's readout must tell something
# Nothing before the readout can matter, and leaving it out keeps the simulation a state vector.
_ONLY_READOUT = Noise(without=[source for source in SOURCES if source != "readout"])


@dataclass(frozen=True)
class Chance:
    """A run on the first of these devices that fits, with a coin in place of each readout."""

    devices: tuple[Device, ...]
    shots: int
    engine: str | None = None

    def on(self, device: Device) -> Condition:
        return Condition(_flipping_coins(device), _ONLY_READOUT, self.shots, None, self.engine)


@lru_cache(maxsize=8)
def _flipping_coins(device: Device) -> Device:
    qubits = (replace(q, readout_0_to_1=_COIN, readout_1_to_0=_COIN) for q in device.qubits)
    return replace(device, qubits=tuple(qubits))
