"""The condition under which a model shows what it scores with nothing from the chip."""

from dataclasses import dataclass

from qhw.adapters.interface import Condition
from qhw.device import Device
from qhw.verdicts import ONLY_READOUT, flipping_coins


@dataclass(frozen=True)
class Chance:
    """A run on the first of these devices that fits, with a coin in place of each readout."""

    devices: tuple[Device, ...]
    shots: int
    engine: str | None = None

    def on(self, device: Device) -> Condition:
        return Condition(flipping_coins(device), ONLY_READOUT, self.shots, None, self.engine)
