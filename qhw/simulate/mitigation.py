"""Error mitigation as a linear combination of circuits, so standard errors carry through."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from qhw.compiler import Compiled
from qhw.core.errors import InputError, unknown

MitigationLike = str | Iterable[str] | None

METHODS = ("readout", "zne")

# Richardson extrapolation: the parabola through the noise factors 1, 3 and 5, read at 0.
_RICHARDSON = ((1, 15 / 8), (3, -10 / 8), (5, 3 / 8))


@dataclass(frozen=True)
class Mitigation:
    """
    Attributes:
        readout: Undo the calibrated readout error of each qubit.
        zne: Extrapolate to zero noise from circuits whose native gates are folded.
    """

    readout: bool = False
    zne: bool = False

    @staticmethod
    def parse(methods: "MitigationLike | Mitigation", target: object) -> "Mitigation":
        """From None, "none", "readout", "zne", "readout+zne", or a list of the two names."""
        if isinstance(methods, Mitigation):
            return methods
        names = methods.split("+") if isinstance(methods, str) else list(methods or ())
        for name in names:
            if name not in (*METHODS, "none"):
                raise unknown("mitigation", name, [*METHODS, "none", "readout+zne"])
        mitigation = Mitigation("readout" in names, "zne" in names)
        if mitigation and not isinstance(target, Compiled):
            raise InputError("Mitigation needs a device. Compile the circuit, or give device=.")
        return mitigation

    def __bool__(self) -> bool:
        return self.readout or self.zne

    def __str__(self) -> str:
        return "+".join(name for name in METHODS if getattr(self, name)) or "none"

    def runs(self, shots: int | None) -> list[tuple[int, float, int | None]]:
        """The fold factor, weight and shots of each circuit. The shots add up to `shots`.

        Sharing them in proportion to the weights gives the least variance.
        """
        if not self.zne:
            return [(1, 1.0, shots)]
        if shots is None:
            return [(factor, weight, None) for factor, weight in _RICHARDSON]
        if shots < 20:
            raise InputError(
                "Zero-noise extrapolation shares its shots out, and needs at least 20."
            )
        sizes = np.cumsum([0, *(abs(weight) for _, weight in _RICHARDSON)])
        shares = np.diff(np.round(shots * sizes / sizes[-1])).astype(int).tolist()
        return [(*run, share) for run, share in zip(_RICHARDSON, shares, strict=True)]
