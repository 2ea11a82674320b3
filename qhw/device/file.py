"""qhw's own device file: JSON with one qubit or coupler a line."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter

from qhw.core.files import PathLike, write_atomically
from qhw.core.records import validate, without_header
from qhw.device.model import Device

FORMAT = "qhw-device"
VERSION = 3  # every figure that an earlier version lacks is without effect by default


def device_to_dict(device: Device) -> dict[str, Any]:
    adapter = TypeAdapter(Device)
    brief = adapter.dump_python(device, mode="json", exclude_defaults=True)
    whole = adapter.dump_python(
        device, mode="json", exclude={"qubits", "couplers", "uncertainties", "assumed"}
    )
    return {"format": FORMAT, "version": VERSION} | whole | {"service": {}} | brief


def device_from_dict(data: Mapping[str, Any], origin: PathLike) -> Device:
    return validate(Device, without_header(data, FORMAT, VERSION, origin), origin)


def save_device(device: Device, path: PathLike) -> None:
    """Writes a file that `load_device` reads back to an equal device."""
    entries = []
    for key, value in device_to_dict(device).items():
        text = json.dumps(value, ensure_ascii=False)
        if key in ("assumptions", "qubits", "couplers", "uncertainties") and value:
            lines = ",\n".join(f"    {json.dumps(item, ensure_ascii=False)}" for item in value)
            text = f"[\n{lines}\n  ]"
        entries.append(f'  "{key}": {text}')
    write_atomically(path, "{\n" + ",\n".join(entries) + "\n}\n")
