"""What a chip is, as plain data, and where such data comes from."""

from qhw.device.catalogue import DeviceLike, device_names, load_device
from qhw.device.file import save_device
from qhw.device.model import Coupler, Device, Qubit

__all__ = ["Coupler", "Device", "DeviceLike", "Qubit", "device_names", "load_device", "save_device"]
