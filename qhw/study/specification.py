"""What a study is, and reading one from TOML."""

import tomllib
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, InstanceOf, field_validator, model_validator

from qhw.core import limits
from qhw.core.errors import InputError, unknown
from qhw.core.files import PathLike, bundled, read_text
from qhw.core.records import validate
from qhw.device import Device, load_device
from qhw.study.interface import ONE_OR_MORE, Model
from qhw.study.models import MODELS

_SOME = Field(min_length=1)


class Study(BaseModel):
    """Every model runs ideally, and on every device at every noise scale, for every seed."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: Annotated[str, _SOME]
    devices: Annotated[tuple[InstanceOf[Device], ...], _SOME]
    noise_scales: Annotated[tuple[Annotated[float, Field(gt=0)], ...], ONE_OR_MORE, _SOME] = (1.0,)
    seeds: Annotated[tuple[Annotated[int, Field(ge=0, lt=2**32)], ...], ONE_OR_MORE, _SOME] = (0,)
    models: Annotated[tuple[InstanceOf[Model], ...], _SOME]

    @field_validator("devices", mode="before")
    @classmethod
    def _load_devices(cls, devices: Any) -> list[Device]:
        return [load_device(device) for device in _listed(devices)]

    @field_validator("models", mode="before")
    @classmethod
    def _build_models(cls, tables: Any) -> list[Model]:
        return [_model(table, number) for number, table in enumerate(_listed(tables), 1)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = {
            "device": [device.name for device in self.devices],
            "noise scale": self.noise_scales,
            "seed": self.seeds,
            "model": [f"{model.model} {model.variant}" for model in self.models],
            "shots value": [f"{n} for {m.variant}" for m in self.models for n in m.shots],
        }
        for kind, values in names.items():
            value, count = Counter(values).most_common(1)[0]
            if count > 1:
                fix = "Give each its own name." if kind in ("device", "model") else "Keep one."
                raise InputError(f"The {kind} {value} is listed {count} times. {fix}")
        conditions = 1 + len(self.devices) * len(self.noise_scales)
        cells = conditions * len(self.seeds) * sum(len(model.shots) for model in self.models)
        if cells > limits.STUDY_CELLS:
            raise InputError(f"The study has {cells:,} cells; the limit is {limits.STUDY_CELLS:,}.")
        return self


def study_names() -> list[str]:
    """The bundled studies."""
    return sorted(path.stem for path in bundled("studies").glob("*.toml"))


def load_study(study: Study | PathLike) -> Study:
    """Loads a bundled study by its name, or a TOML file, whose paths are relative to itself."""
    if isinstance(study, Study):
        return study
    path = Path(study)
    if str(study) in study_names():
        path = bundled("studies") / f"{study}.toml"
    elif not path.suffix and len(path.parts) <= 1 and not path.is_file():
        raise unknown("study", str(study), study_names())
    try:
        data = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    if "devices" in data:
        data["devices"] = [_beside(path, device) for device in _listed(data["devices"])]
    return validate(Study, {"name": path.stem} | data, path)


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _beside(file: Path, device: Any) -> Any:
    is_path = isinstance(device, str) and (Path(device).suffix or (file.parent / device).is_file())
    return file.parent / device if is_path else device


def _model(table: Any, number: int) -> Model:
    if isinstance(table, Model):
        return table
    if not isinstance(table, dict) or "model" not in table:
        raise InputError(f'table {number} needs a line such as model = "qsvm"')
    if str(table["model"]) not in MODELS:
        raise unknown("model", table["model"], MODELS)
    return validate(MODELS[table["model"]], table, f"table {number} ({table['model']})")
