"""A study's own noises: reading them from tables, and naming them for its results."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from typing import Any

from qhw.core.errors import InputError, unknown
from qhw.noise import Noise

_PLAIN_FIELDS = [field.name for field in fields(Noise) if field.name != "extra"]


def noise_from(value: Any) -> Noise:
    """A table holds the fields of a `Noise` that are not code."""
    if isinstance(value, Noise):
        return value
    if not isinstance(value, dict):
        raise InputError("give a qhw.Noise, or a table such as { over_rotation = 0.02 }")
    for key in sorted(value.keys() - set(_PLAIN_FIELDS)):
        raise unknown("setting of noise", key, _PLAIN_FIELDS)
    if not isinstance(value.get("without", ()), Iterable):
        raise InputError('without takes names of sources, as in ["readout"]')
    return Noise.from_data(value)


def by_name(noises: Iterable[Noise]) -> dict[str, Noise]:
    """Each by how it differs from the calibration. Those that read alike are numbered."""
    seen, named = Counter[str](), {}
    for noise in noises:
        name = ", ".join(_changes(noise))
        seen[name] += 1
        named[f"{name} ({seen[name]})" if name and seen[name] > 1 else name] = noise
    return named


def _changes(noise: Noise) -> Iterable[str]:
    for field in _PLAIN_FIELDS:
        if (value := getattr(noise, field)) != getattr(Noise(), field):
            yield f"without {'+'.join(value)}" if field == "without" else f"{field}={value}"
    for source in noise.extra:
        shown = repr(source).rpartition("<locals>.")[2]
        is_readable = is_dataclass(source) and len(shown) <= 60 and " at 0x" not in shown
        yield f"with {shown if is_readable else source.name}"
