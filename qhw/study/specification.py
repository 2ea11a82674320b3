"""What a study is, and reading one from TOML."""

import itertools
import math
import tomllib
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    InstanceOf,
    field_validator,
    model_validator,
)

from qhw.adapters.interface import ONE_OR_MORE, SOME, Condition, Devices, Model, NoiseLabel, listed
from qhw.adapters.registry import ADAPTERS
from qhw.core import limits
from qhw.core.errors import InputError, unknown
from qhw.core.files import PathLike, bundled, read_text
from qhw.core.records import validate
from qhw.device import Device
from qhw.noise import Noise
from qhw.study.chance import Chance
from qhw.study.noises import by_name, noise_from
from qhw.verdicts.verdict import scales_of

_MOST_VARIANTS = 1000


class Study(BaseModel):
    """Every model runs ideally, and on every device under every noise setting, for every seed.

    Attributes:
        without: Sets of noise sources to leave out, each run besides the whole noise.
        noise: Further `Noise`s, each run besides the calibration's, at every one of `noise_scales`
            times its own scale, and with a verdict of its own.
        margin: A model survives if it keeps all but this share of its ideal quality.
        engine: "qsim" runs all evaluation there.
        search: Whether to search for each verdict's cause, its breaking scale and its remedies.
        effort: Multiplies the work of the search for remedies. 0 leaves that part out.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: Annotated[str, SOME]
    devices: Devices = ()
    noise_scales: Annotated[tuple[Annotated[float, Field(ge=0)], ...], ONE_OR_MORE, SOME] = (1.0,)
    without: Annotated[tuple[Annotated[tuple[str, ...], ONE_OR_MORE], ...], ONE_OR_MORE] = ()
    noise: Annotated[
        tuple[Annotated[InstanceOf[Noise], BeforeValidator(noise_from)], ...], ONE_OR_MORE
    ] = ()
    seeds: Annotated[tuple[Annotated[int, Field(ge=0, lt=2**32)], ...], ONE_OR_MORE, SOME] = (0,)
    margin: Annotated[float, Field(gt=0, lt=1)] = 0.1
    engine: Literal["qsim"] | None = None
    search: Annotated[bool, Field(strict=True)] = True
    effort: Annotated[float, Field(ge=0, le=1000)] = 1.0
    models: Annotated[tuple[InstanceOf[Model], ...], SOME]

    @field_validator("models", mode="before")
    @classmethod
    def _build_models(cls, tables: Any) -> list[Model]:
        return [
            model
            for number, table in enumerate(listed(tables), 1)
            for model in _models(table, number)
        ]

    @model_validator(mode="after")
    def _check(self) -> Self:
        _require_distinct(
            "model", [f"{m.model} {m.variant}" for m in self.models], "Give each a name."
        )
        _require_distinct("seed", self.seeds)
        _require_distinct("noise scale", self.noise_scales)
        if self.engine and all(model.OWN_ENGINE for model in self.models):
            name = self.models[0].model
            raise InputError(f"engine has no effect on {name}, which has its own. Remove it.")
        if not self.search and self.effort != 1:
            raise InputError("effort has no effect with search = false. Remove it.")
        if self.noise and not any(self.noise_scales):
            raise InputError("noise has no effect at a noise scale of 0. Add another scale.")
        noises, cells = len(self.noises()), 0
        for model in self.models:
            devices = self.devices_of(model)
            if not devices:
                raise InputError(
                    'devices is missing. Add a line such as devices = ["ibm-kingston"].'
                )
            _require_distinct(
                "device", [device.name for device in devices], "Give each its own name."
            )
            _require_distinct("shots value", model.shots)
            noisy = len(devices) * noises * len({"none", *model.mitigation})
            cells += len(self.seeds) * (1 + len(model.shots) * (2 + noisy))
        if cells > limits.STUDY_CELLS:
            raise InputError(f"The study has {cells:,} cells; the limit is {limits.STUDY_CELLS:,}.")
        return self

    def devices_of(self, model: Model) -> tuple[Device, ...]:
        return model.devices or self.devices

    def noises(self) -> list[Noise]:
        """A scale of 0 is the ideal run, which every study has."""
        return list(self._labelled_noises().values())

    def _labelled_noises(self) -> dict[NoiseLabel, Noise]:
        parts = (Noise(without=sources) for sources in [(), *self.without])
        kinds = {("+".join(noise.without), ""): noise for noise in parts}
        kinds |= {("", name): noise for name, noise in by_name(self.noise).items()}
        return {
            NoiseLabel(scale, without, name): replace(noise, scale=scale * noise.scale)
            for (without, name), noise in kinds.items()
            for scale in sorted(filter(None, self.noise_scales))
        }

    def conditions(self, model: Model) -> list[Condition]:
        """Those without mitigation always run, since the verdict rests on them."""
        methods = [None, *dict.fromkeys(name for name in model.mitigation if name != "none")]
        noises = self._labelled_noises().items()
        conditions = []
        for shots in model.shots:
            conditions.append(Condition(None, None, shots, None, self.engine))
            conditions += [
                Condition(device, noise, shots, method, self.engine, label)
                for device in self.devices_of(model)
                for label, noise in noises
                for method in methods
            ]
        return conditions

    def judged(self, model: Model) -> list[Condition]:
        """Those that get a verdict: each whole noise, unmitigated, at the scale nearest to 1."""
        nearest = min(sorted(filter(None, self.noise_scales)), key=lambda s: abs(s - 1), default=1)
        return [
            condition
            for condition in self.conditions(model)
            if condition.label.noise_scale == nearest
            and not (condition.label.without or condition.mitigation)
        ]

    def chances(self, model: Model) -> list[Chance]:
        """The runs on random bits, from which verdicts count."""
        return [Chance(self.devices_of(model), shots, self.engine) for shots in model.shots]


def across_range(condition: Condition) -> list[Condition]:
    """It, and then it at each end of its device's range of noise."""
    assert condition.device is not None
    return [scaled(condition, factor) for factor in scales_of(condition.device)]


def scaled(condition: Condition, factor: float) -> Condition:
    assert condition.noise is not None
    noise = replace(condition.noise, scale=factor * condition.noise.scale)
    label = condition.label._replace(noise_scale=factor * condition.label.noise_scale)
    return replace(condition, noise=noise, label=label)


def study_names() -> list[str]:
    """The bundled studies."""
    return sorted(path.stem for path in bundled("studies").glob("*.toml"))


def load_study(study: Study | PathLike, **changes: Any) -> Study:
    """Loads a bundled study by its name, or a TOML file, whose paths are relative to itself.

    Args:
        changes: Replace its top-level settings, as in `seeds=[1]`. `devices` also replaces those
            that a model lists for itself.
    """
    if isinstance(study, Study):
        if "devices" in changes and "models" not in changes:
            changes["models"] = [model.model_copy(update={"devices": ()}) for model in study.models]
        return validate(Study, dict(study) | changes, study.name) if changes else study
    path = Path(study)
    if str(study) in study_names():
        path = bundled("studies") / f"{study}.toml"
    elif not path.suffix and len(path.parts) <= 1 and not path.is_file():
        raise unknown("study", str(study), study_names())
    try:
        data = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    for table in [data, *listed(data.get("models", ()))]:
        if isinstance(table, dict):
            _locate_files(table, path.parent)
            if "devices" in changes:
                _drop_devices(table, path)
    return validate(Study, {"name": path.stem} | data | changes, path)


def _locate_files(table: dict[str, Any], folder: Path) -> None:
    kind = ADAPTERS.get(str(table.get("model")), Model)

    def located(value: Any, key: str) -> Any:
        if isinstance(value, list):
            return [located(item, key) for item in value]
        if not isinstance(value, str):
            return value
        # Elsewhere a folder, such as an output named "paper", must not hide a bundled name.
        found = Path.exists if key in kind.FOLDERS else Path.is_file
        return str(folder / value) if Path(value).suffix or found(folder / value) else value

    for part in [part for part in (table, table.get("sweep")) if isinstance(part, dict)]:
        part.update(
            {key: located(part[key], key) for key in {"devices", *kind.PATHS} & part.keys()}
        )


def _drop_devices(table: dict[str, Any], path: Path) -> None:
    if isinstance(table.get("sweep"), dict) and "devices" in table["sweep"]:
        raise InputError(f"{path} sweeps over devices, so --device cannot replace them. Edit it.")
    table.pop("devices", None)


def _models(table: Any, number: int) -> list[Model]:
    """One for each combination of the values in the table's `sweep`."""
    if isinstance(table, Model):
        defaults = type(table).model_fields
        changed = [
            key for key in table.unused_settings() if getattr(table, key) != defaults[key].default
        ]
        _require_used(changed, [table], f"model {number} ({table.model})")
        return [table]
    if not isinstance(table, dict) or "model" not in table:
        raise InputError(f'table {number} needs a line such as model = "qsvm"')
    if str(table["model"]) not in ADAPTERS:
        raise unknown("model", table["model"], ADAPTERS)
    fixed, origin = dict(table), f"table {number} ({table['model']})"
    sweep = fixed.pop("sweep", {})
    if (
        not isinstance(sweep, dict)
        or not 0 < math.prod(len(listed(v)) for v in sweep.values()) <= _MOST_VARIANTS
    ):
        raise InputError(
            f"{origin}: sweep is a table of lists, with 1 to {_MOST_VARIANTS} combinations"
        )
    for key in fixed.keys() & sweep.keys():
        raise InputError(f"{origin}: {key} is both set and swept. Keep one.")
    models: list[Model] = []
    for values in itertools.product(*map(listed, sweep.values())):
        chosen = dict(zip(sweep, values, strict=True))
        model = validate(ADAPTERS[table["model"]], fixed | chosen, origin)
        shown = {k: Path(str(v)).name if k in model.PATHS else v for k, v in chosen.items()}
        labels = [
            f"{key}={value}"
            for key, value in shown.items()
            if model.name or str(value) not in model.variant.split("/")
        ]
        models.append(model.model_copy(update={"name": " ".join([model.variant, *labels])}))
    _require_used([*fixed, *sweep], models, origin)
    return models


def _require_used(keys: list[str], models: list[Model], origin: str) -> None:
    """In a sweep, it is enough that one combination uses a key."""
    unused = [model.unused_settings() for model in models]
    for key in keys:
        if all(key in found for found in unused):
            raise InputError(f"{origin}: {key} is only for {unused[0][key]}. Remove it.")


def _require_distinct(kind: str, values: Any, fix: str = "Keep one.") -> None:
    value, count = Counter(values).most_common(1)[0]
    if count > 1:
        raise InputError(f"The {kind} {value} is listed {count} times. {fix}")
