"""A study's units of work, each named by a hash of all that decides its result."""

import hashlib
import json
from dataclasses import fields
from functools import cache, lru_cache
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from qhw.adapters.interface import Condition, Model
from qhw.adapters.registry import ADAPTERS
from qhw.device import Device, device_to_dict
from qhw.noise import Noise
from qhw.study.chance import Chance
from qhw.study.fingerprint import code_fingerprint, fingerprint
from qhw.study.specification import Study

_LIBRARIES = ("qhw", "cirq-core", "qsimcirq", "tensorflow-quantum", "numpy", "scikit-learn")


class Group(NamedTuple):
    """The cells that share one model's preparation for one seed.

    Attributes:
        cells: Each one's condition by its name. None stands for the baselines.
    """

    name: str
    model: Model
    seed: int
    cells: dict[str, Condition | Chance | None]

    @property
    def label(self) -> str:
        return f"{self.model.model} {self.model.variant}, seed {self.seed}"


def groups_of(study: Study, model: Model) -> list[Group]:
    if model.why_unavailable():
        return []
    settings = model.model_dump(mode="json", exclude={"shots", "mitigation", "name", *model.PATHS})
    identity = [
        settings,
        model.variant,
        model.data_digest(),
        None if type(model) in ADAPTERS.values() else fingerprint(model),
        code_digest(),
    ]
    conditions: list[Condition | Chance | None] = [
        *study.conditions(model),
        *study.chances(model),
        None,
    ]
    described = [(_described(condition), condition) for condition in conditions]
    groups = []
    for seed in study.seeds:
        name = _digest([identity, seed])
        groups.append(Group(name, model, seed, {_digest([name, key]): c for key, c in described}))
    return groups


@cache
def versions() -> dict[str, str]:
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in _LIBRARIES}
    return {name: package.version for name, package in found.items() if package}


@cache
def code_digest() -> str:
    """qhw's source and bundled data, and the libraries' versions."""
    package = Path(__file__).parent.parent
    files = sorted(path for path in package.rglob("*") if path.suffix in (".py", ".npz", ".png"))
    kept = (file for file in files if "_bundled" not in file.parts)
    return _digest([versions(), *(hashlib.sha256(file.read_bytes()).hexdigest() for file in kept)])


def _described(where: Condition | Chance | None) -> object:
    if isinstance(where, Chance):
        return ["chance", list(map(_device_digest, where.devices)), where.shots, where.engine]
    if where is None:
        return None
    noise = where.noise and _noise_digest(where.noise)
    chip = [_device_digest(where.device), noise, where.label]
    return [*chip, where.shots, where.mitigation, where.engine]


def _noise_digest(noise: Noise) -> str:
    """A source of the user's counts with its code. Its repr may be no more than an address."""
    plain = [getattr(noise, field.name) for field in fields(noise) if field.name != "extra"]
    return repr([*plain, *map(code_fingerprint, noise.extra)])


@lru_cache(maxsize=32)
def _device_digest(device: Device | None) -> str:
    return _digest(device and device_to_dict(device))


def _digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:24]
