"""A chip that returns random bits, on which a model shows what it scores with nothing from it."""

from dataclasses import replace
from functools import lru_cache

from qhw.device import Device
from qhw.noise import SOURCES, Noise

_COIN = 0.5 - 1e-12  # a live qubit's readout must tell something

ONLY_READOUT = Noise(without=[source for source in SOURCES if source != "readout"])
"""Nothing before the readout can matter, and leaving it out keeps the simulation a state vector."""


@lru_cache(maxsize=8)
def flipping_coins(device: Device) -> Device:
    """The device with a coin in place of each readout.

    Mitigations go on assuming the true readout, since a coin's cannot be inverted.
    """
    qubits = (replace(q, readout_0_to_1=_COIN, readout_1_to_0=_COIN) for q in device.qubits)
    return replace(device, qubits=tuple(qubits), assumed=device.assumed or device)
