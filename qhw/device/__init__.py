"""What a chip is, as plain data, and where such data comes from."""

from qhw.device.catalogue import DeviceLike, device_names, load_device
from qhw.device.drift import drifted_device
from qhw.device.fidelity import (
    decay_exponents,
    effective_error,
    relaxation_error,
    unavoidable_error,
)
from qhw.device.file import device_from_dict, device_to_dict, save_device
from qhw.device.importers import configuration_beside
from qhw.device.model import Coupler, Device, Qubit
from qhw.device.summary import pair_errors, qubit_errors, summary
from qhw.device.whatif import what_if_device

__all__ = [
    "Coupler",
    "Device",
    "DeviceLike",
    "Qubit",
    "configuration_beside",
    "decay_exponents",
    "device_from_dict",
    "device_names",
    "device_to_dict",
    "drifted_device",
    "effective_error",
    "load_device",
    "pair_errors",
    "qubit_errors",
    "relaxation_error",
    "save_device",
    "summary",
    "unavoidable_error",
    "what_if_device",
]
