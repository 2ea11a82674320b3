"""What a chip is, as plain data, and where such data comes from."""

from qhw.device.catalogue import DeviceLike, device_names, load_device
from qhw.device.drift import drifted_device
from qhw.device.file import save_device
from qhw.device.model import Coupler, Device, Qubit
from qhw.device.whatif import what_if_device

__all__ = [
    "Coupler",
    "Device",
    "DeviceLike",
    "Qubit",
    "device_names",
    "drifted_device",
    "load_device",
    "save_device",
    "what_if_device",
]
