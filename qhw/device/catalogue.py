"""Finding a device by its name, in a file, or in another tool's object."""

import os
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from qhw.core.errors import InputError, unknown
from qhw.core.files import PathLike, bundled
from qhw.core.records import read_json
from qhw.device.file import device_from_dict
from qhw.device.importers import import_calibration, import_table
from qhw.device.importers.objects import document_of
from qhw.device.model import Device

DeviceLike = Device | PathLike | Any
"""Whatever `load_device` takes. The SDKs are optional, so their classes cannot be named."""

CALIBRATION_KEYS = frozenset({"format", "gates", "metrics", "observations", "paradigm"})
"""Each kind of dictionary that `load_device` takes has one of these."""


def device_names() -> list[str]:
    """The names in the bundled catalogue."""
    return sorted(path.stem for path in bundled("devices").glob("*.json"))


def load_device(device: DeviceLike, configuration: Any = None) -> Device:
    """Loads a catalogue name, a qhw device file, or a vendor's calibration as a file or an object.

    The objects are a Qiskit backend or `Target`, IBM's properties, a Braket device or its
    properties, Google's calibration, IQM's quality metrics, and a dictionary of any of the files.

    Args:
        configuration: With IBM's properties, optionally its configuration, in any of those forms.
    """
    if isinstance(device, Device):
        _refuse_configuration(configuration, "a qhw.Device")
        return device
    if not isinstance(device, str | os.PathLike):
        document = document_of(device)
        if document.configuration is not None:
            _refuse_configuration(configuration, "a backend, which has its own")
        return _from_data(document.data, document.name, document.configuration or configuration)
    name = str(device).strip().lower().replace("_", "-")
    if name in device_names():
        _refuse_configuration(configuration, f"{name} from the catalogue")
        return _from_catalogue(name)
    path = Path(device)
    if not path.suffix and len(path.parts) <= 1 and not path.is_file():
        raise unknown("device", str(device), device_names())
    return _from_file(path, configuration)


def load_devices(devices: DeviceLike | Iterable[DeviceLike]) -> list[Device]:
    """One or several. A `Target`, a dictionary and a vendor's properties can be iterated, but are one."""
    is_one = isinstance(devices, str | Mapping) or hasattr(devices, "json")
    several = [devices] if is_one or not isinstance(devices, Iterable) else devices
    return [load_device(device) for device in several]


@cache
def _from_catalogue(name: str) -> Device:
    return _from_file(bundled("devices") / f"{name}.json")


def _from_file(path: Path, configuration: Any = None) -> Device:
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        return import_table(path, configuration)
    return _from_data(read_json(path), path, configuration)


def _from_data(data: Any, path: Path, configuration: Any) -> Device:
    if isinstance(data, dict) and "format" in data:
        _refuse_configuration(configuration, f"the qhw device file {path}")
        return device_from_dict(data, path)
    return import_calibration(data, path, configuration)


def _refuse_configuration(configuration: Any, what: str) -> None:
    if configuration is not None:
        raise InputError(f"A configuration is for IBM's properties, not for {what}. Leave it out.")
