"""A study's folder keeps the calibrations that it took from the catalogue."""

from pathlib import Path

from qhw.device import Device, as_begun, device_from_dict, is_catalogued
from qhw.study.records import MANIFEST, Manifest, load
from qhw.study.specification import Study


def as_begun_in(folder: Path, study: Study) -> tuple[Study, list[str]]:
    """The study on those calibrations, and the names of its devices that are the catalogue's."""
    devices = {device for model in study.models for device in study.devices_of(model)}
    earlier = _catalogued(folder / MANIFEST, study.name)
    kept = {d: as_begun(d, earlier.get(d.name, d), folder) for d in devices}
    names = sorted({d.name for d in devices if is_catalogued(d) or d == earlier.get(d.name)})

    def swapped(listed: tuple[Device, ...]) -> dict[str, tuple[Device, ...]]:
        return {"devices": tuple(kept.get(device, device) for device in listed)}

    models = tuple(
        m.model_copy(update=swapped(m.devices)) if m.devices else m for m in study.models
    )
    return study.model_copy(update={**swapped(study.devices), "models": models}), names


def _catalogued(path: Path, study: str) -> dict[str, Device]:
    if not path.is_file() or (manifest := load(Manifest, path)).name != study:
        return {}
    names = manifest.catalogued
    stored = (device_from_dict(data, path) for data in manifest.devices)
    return {device.name: device for device in stored if names is None or device.name in names}
