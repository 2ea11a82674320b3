"""What a chip is, as plain data, and where such data comes from."""

from qhw.device.catalogue import (
    CALIBRATION_KEYS,
    DeviceLike,
    device_names,
    load_device,
    load_devices,
)
from qhw.device.drift import drifted_device
from qhw.device.earlier import as_begun, is_catalogued
from qhw.device.fidelity import (
    RADIANS_PER_NS_AND_KHZ,
    decay_exponents,
    effective_error,
    layer_decay,
    relaxation_error,
    unavoidable_error,
)
from qhw.device.file import device_from_dict, device_to_dict, save_device
from qhw.device.importers import configuration_beside
from qhw.device.model import DIRECTED_GATES, ECHOED_GATES, Coupler, Device, Qubit
from qhw.device.service import Clock, Price, Service
from qhw.device.summary import pair_errors, qubit_errors, summary
from qhw.device.trust import NoiseRange, Uncertainty
from qhw.device.whatif import what_if_device

__all__ = [
    "CALIBRATION_KEYS",
    "DIRECTED_GATES",
    "ECHOED_GATES",
    "RADIANS_PER_NS_AND_KHZ",
    "Clock",
    "Coupler",
    "Device",
    "DeviceLike",
    "NoiseRange",
    "Price",
    "Qubit",
    "Service",
    "Uncertainty",
    "as_begun",
    "configuration_beside",
    "decay_exponents",
    "device_from_dict",
    "device_names",
    "device_to_dict",
    "drifted_device",
    "effective_error",
    "is_catalogued",
    "layer_decay",
    "load_device",
    "load_devices",
    "pair_errors",
    "qubit_errors",
    "relaxation_error",
    "save_device",
    "summary",
    "unavoidable_error",
    "what_if_device",
]
