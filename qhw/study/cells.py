"""A study's units of work, each named by a hash of all that decides its result."""

import hashlib
import json
from dataclasses import dataclass, fields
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
from qhw.study.specification import Study, across_range

_LIBRARIES = ("qhw", "cirq-core", "qsimcirq", "tensorflow-quantum", "numpy", "scikit-learn")


_RETRAININGS = 3


@dataclass(frozen=True)
class Retraining:
    """Ideal runs of another training, from a seed so far past the study's."""

    offset: int
    conditions: tuple[Condition, ...]


Work = Condition | Chance | Retraining | None
"""What a cell does. None stands for the baselines."""


class Group(NamedTuple):
    """The cells that share one model's preparation for one seed.

    Attributes:
        cells: Each one's work by its name.
        further: The names of those that the study does not list, but its verdicts need.
    """

    name: str
    model: Model
    seed: int
    cells: dict[str, Work]
    further: frozenset[str]

    @property
    def label(self) -> str:
        return f"{self.model.model} {self.model.variant}, seed {self.seed}"


class Search(NamedTuple):
    """The cell that explains one verdict. It runs after the groups' cells, and builds on some.

    Attributes:
        groups: One for each seed, with only those cells.
    """

    name: str
    condition: Condition
    groups: list[Group]
    margin: float
    effort: float

    @property
    def label(self) -> str:
        model = self.groups[0].model
        return f"{model.model} {model.variant}: searching"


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
    listed: list[Work] = [*study.conditions(model), *study.chances(model), None]
    needed: list[Work] = [end for at in study.judged(model) for end in across_range(at)[1:]]
    if len(study.seeds) == 1 and set(model.RETRAINS) & set(model.mitigation):
        ideal = tuple(at for at in study.conditions(model) if at.device is None)
        needed += [Retraining(offset + 1, ideal) for offset in range(_RETRAININGS)]
    described = [[(_described(work), work) for work in some] for some in (listed, needed)]
    groups = []
    for seed in study.seeds:
        name = _digest([identity, seed])
        cells, further = ({_digest([name, key]): work for key, work in d} for d in described)
        groups.append(Group(name, model, seed, cells | further, frozenset(further.keys() - cells)))
    return groups


def searches_of(study: Study, groups: list[Group]) -> list[Search]:
    """For one model's groups."""
    searches = []
    for condition in study.judged(groups[0].model) if groups and study.search else ():
        ideal = Condition(None, None, condition.shots, None, condition.engine)
        chance = (at for at in study.chances(groups[0].model) if at.shots == condition.shots)
        keys = [_described(work) for work in (*across_range(condition), ideal, *chance, None)]
        used = []
        for group in groups:
            names = (_digest([group.name, key]) for key in keys)
            used.append(group._replace(cells={name: group.cells[name] for name in names}))
        name = _digest([[list(group.cells) for group in used], study.margin, study.effort])
        searches.append(Search(name, condition, used, study.margin, study.effort))
    return searches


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


def _described(where: Work) -> object:
    if isinstance(where, Retraining):
        return ["retraining", where.offset, list(map(_described, where.conditions))]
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
