"""How much of a device's noise to apply."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

from qhw.core.errors import InputError, unknown
from qhw.noise.sources import FROM_CALIBRATION, SOURCES, Crosstalk, OverRotation, Source

_NUMBERS = ("scale", "over_rotation", "zz_crosstalk_khz")


@dataclass(frozen=True)
class Noise:
    """Changes to the noise that a device's calibration gives.

    Attributes:
        scale: Multiplies error rates (a decay λ becomes λ^scale) and coherent angles. 0 is ideal.
        without: Sources to leave out. Relaxation during a gate belongs to that gate's source, and
            the transport of ions to "idle".
        over_rotation: Every pulse and two-qubit gate turns by this fraction too far.
        zz_crosstalk_khz: The frequency shift of |11⟩ on each pair of coupled qubits, at all times
            but during their own gate. Both of these add to the calibrated error, as "coherent".
        extra: Your own `qhw.noise.Source`s, which act after the device's.
    """

    scale: float = 1.0
    without: Iterable[str] = ()
    over_rotation: float = 0.0
    zz_crosstalk_khz: float = 0.0
    extra: Iterable[Source] = ()

    def __post_init__(self) -> None:
        for name in _NUMBERS:
            value = getattr(self, name)
            if not isinstance(value, Real) or not math.isfinite(value):
                raise InputError(f"{name} must be a finite number, not {value!r}.")
            object.__setattr__(self, name, float(value))
        if self.scale < 0:
            raise InputError(f"scale must be 0 or more, not {self.scale}.")
        extra = tuple(self.extra) if isinstance(self.extra, Iterable) else (self.extra,)
        for source in extra:
            if not isinstance(source, Source) or not isinstance(getattr(source, "name", 0), str):
                raise InputError(
                    f"extra takes qhw.noise.Source objects with a name, not {source!r}."
                )
        object.__setattr__(self, "extra", extra)
        left_out = [self.without] if isinstance(self.without, str) else list(self.without)
        for name in left_out:
            if name not in self.names:
                raise unknown("noise source", name, self.names)
        object.__setattr__(self, "without", tuple(name for name in self.names if name in left_out))

    @property
    def names(self) -> tuple[str, ...]:
        """Of all its sources, also those that are left out."""
        return tuple(dict.fromkeys([*SOURCES, *(source.name for source in self.extra)]))

    @cached_property
    def acting(self) -> tuple[tuple[Source, float], ...]:
        """Each source that is on, with its strength."""
        sources = [
            *([OverRotation(self.over_rotation)] if self.over_rotation else []),
            *([Crosstalk(self.zz_crosstalk_khz)] if self.zz_crosstalk_khz else []),
            *FROM_CALIBRATION,
            *self.extra,
        ]
        return tuple(
            (source, self.scale)
            for source in sources
            if self.scale
            and source.name not in self.without
            and not (source.coherent and "coherent" in self.without)
        )

    def to_data(self) -> dict[str, Any]:
        """As a saved model holds it."""
        if self.extra:
            raise InputError(
                "A source in Noise(extra=...) is code, which a file cannot hold. Save the model "
                "without it, and give noise= again after loading."
            )
        numbers = {name: getattr(self, name) for name in _NUMBERS}
        return numbers | {"without": list(self.without)}

    @staticmethod
    def from_data(data: Mapping[str, Any]) -> "Noise":
        """The inverse of `to_data`."""
        return Noise(**data)


def noise_or_default(noise: Noise | None) -> Noise:
    if noise is not None and not isinstance(noise, Noise):
        raise InputError(f"noise must be a qhw.Noise, as in qhw.Noise(scale=2), not {noise!r:.60}.")
    return noise or CALIBRATED


CALIBRATED = Noise()
