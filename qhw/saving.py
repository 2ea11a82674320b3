"""How every saved model, checkpoint and job holds what is not plain data.

A setting's name says how it is stored, so one name means the same in every file.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from qhw.compiler import stored
from qhw.device import device_from_dict, device_to_dict, load_device
from qhw.noise import Noise
from qhw.simulate import MitigationLike, name_of


class _Form(NamedTuple):
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


def _names(methods: MitigationLike) -> str:
    if isinstance(methods, str) or not isinstance(methods, Iterable):
        methods = [methods or "none"]
    return "+".join(name_of([m]) if callable(m) else m for m in methods if m) or "none"


_CIRCUIT = _Form(stored.circuit_to_data, stored.circuit_from_data)
_FORMS = {
    "device": _Form(
        lambda device: device_to_dict(load_device(device)),
        lambda data: device_from_dict(data, "The saved device"),
    ),
    "noise": _Form(Noise.to_data, Noise.from_data),
    "mitigation": _Form(_names, lambda names: names),
    "circuit": _CIRCUIT,
    "feature_map": _CIRCUIT,
    "compiled": _Form(stored.compiled_to_data, stored.compiled_from_data),
}


def to_data(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings as JSON can hold them. Refuses those that are code."""
    return {
        name: _FORMS[name].write(value) if name in _FORMS and value is not None else value
        for name, value in settings.items()
    }


def from_data(data: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `to_data`."""
    return {
        name: _FORMS[name].read(value) if name in _FORMS and value is not None else value
        for name, value in data.items()
    }
