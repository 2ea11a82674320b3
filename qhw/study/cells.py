"""A study's units of work, each named by a hash of all that decides its result."""

import hashlib
import inspect
import json
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from qhw.device import Device
from qhw.device.file import device_to_dict
from qhw.study.interface import Condition, Model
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
    cells: dict[str, Condition | None]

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
        _own_source(type(model)),
        code_digest(),
    ]
    conditions, groups = [*study.conditions(model), None], []
    for seed in study.seeds:
        name = _digest([identity, seed])
        groups.append(
            Group(name, model, seed, {_digest([name, _described(c)]): c for c in conditions})
        )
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


def _own_source(kind: type[Model]) -> object:
    """The file that a user's model is defined in or, in a notebook, its methods."""
    if kind.__module__.startswith("qhw."):
        return None
    try:
        return Path(inspect.getfile(kind)).read_text(encoding="utf-8")
    except (OSError, TypeError):
        codes = (item.__code__ for item in vars(kind).values() if inspect.isfunction(item))
        return [(code.co_code.hex(), code.co_names, repr(code.co_consts)) for code in codes]


def _described(where: Condition | None) -> object:
    return where and [
        _device_digest(where.device),
        repr(where.noise),
        where.shots,
        where.mitigation,
        where.engine,
    ]


@cache
def _device_digest(device: Device | None) -> str:
    return _digest(device and device_to_dict(device))


def _digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:24]
