"""How much of a device's noise to apply."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real

from qhw.core.errors import InputError, unknown

SOURCES = ("one_qubit", "two_qubit", "idle", "readout", "coherent")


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
    """

    scale: float = 1.0
    without: Iterable[str] = ()
    over_rotation: float = 0.0
    zz_crosstalk_khz: float = 0.0

    def __post_init__(self) -> None:
        for name in ("scale", "over_rotation", "zz_crosstalk_khz"):
            value = getattr(self, name)
            if not isinstance(value, Real) or not math.isfinite(value):
                raise InputError(f"{name} must be a finite number, not {value!r}.")
        if self.scale < 0:
            raise InputError(f"scale must be 0 or more, not {self.scale}.")
        names = [self.without] if isinstance(self.without, str) else list(self.without)
        for name in names:
            if name not in SOURCES:
                raise unknown("noise source", name, SOURCES)
        object.__setattr__(self, "without", tuple(name for name in SOURCES if name in names))

    def strength(self, source: str) -> float:
        return 0.0 if source in self.without else float(self.scale)


def noise_or_default(noise: Noise | None) -> Noise:
    if noise is not None and not isinstance(noise, Noise):
        raise InputError(f"noise must be a qhw.Noise, as in qhw.Noise(scale=2), not {noise!r:.60}.")
    return noise or CALIBRATED


CALIBRATED = Noise()
