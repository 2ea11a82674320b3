"""Going on with stored work after the catalogue's figures have changed."""

import warnings

from qhw.core.files import PathLike
from qhw.device.catalogue import device_names, load_device
from qhw.device.model import Device


class EarlierCalibrationWarning(UserWarning):
    """Stored work goes on with the catalogue's figures from when it was begun."""


def is_catalogued(device: Device) -> bool:
    return device.name in device_names() and device == load_device(device.name)


def as_begun(device: Device, earlier: Device, work: PathLike) -> Device:
    """`earlier`, which came from the catalogue, if `device` is today's entry of that name."""
    if device == earlier or device.name != earlier.name or not is_catalogued(device):
        return device
    warnings.warn(
        f"{work} was begun on other figures for {device.name} than the catalogue now has, and "
        "keeps them. For today's, run it in another place.",
        EarlierCalibrationWarning,
        stacklevel=4,
    )
    return earlier
