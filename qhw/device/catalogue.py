"""Finding a device by its name or in a file."""

import os
from functools import cache
from pathlib import Path

from qhw.core.errors import InputError, unknown
from qhw.core.files import PathLike, bundled
from qhw.core.records import read_json
from qhw.device.file import device_from_dict
from qhw.device.importers import import_calibration, import_table
from qhw.device.model import Device

DeviceLike = Device | PathLike


def device_names() -> list[str]:
    """The names in the bundled catalogue."""
    return sorted(path.stem for path in bundled("devices").glob("*.json"))


def load_device(device: DeviceLike, configuration: PathLike | None = None) -> Device:
    """Loads a catalogue name, a qhw device file, or a vendor's own calibration file.

    Args:
        configuration: With IBM's properties file, optionally its configuration file.
    """
    if isinstance(device, Device):
        _refuse_configuration(configuration, "a qhw.Device")
        return device
    if not isinstance(device, str | os.PathLike):
        raise InputError(f"A device is a name, a path or a qhw.Device, not {device!r:.60}.")
    name = str(device).strip().lower().replace("_", "-")
    if name in device_names():
        _refuse_configuration(configuration, f"{name} from the catalogue")
        return _from_catalogue(name)
    path = Path(device)
    if not path.suffix and len(path.parts) <= 1 and not path.is_file():
        raise unknown("device", str(device), device_names())
    return _from_file(path, configuration)


@cache
def _from_catalogue(name: str) -> Device:
    return _from_file(bundled("devices") / f"{name}.json")


def _from_file(path: Path, configuration: PathLike | None = None) -> Device:
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        return import_table(path, configuration)
    data = read_json(path)
    if isinstance(data, dict) and "format" in data:
        _refuse_configuration(configuration, f"the qhw device file {path}")
        return device_from_dict(data, path)
    return import_calibration(data, path, configuration)


def _refuse_configuration(configuration: PathLike | None, what: str) -> None:
    if configuration is not None:
        raise InputError(f"A configuration is for IBM's properties, not for {what}. Leave it out.")
