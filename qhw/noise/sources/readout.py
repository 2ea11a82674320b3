"""Reading the wrong bit."""

import math
from dataclasses import dataclass

from qhw.device import Qubit
from qhw.noise.sources.source import Source


@dataclass(frozen=True)
class ReadoutError(Source):
    """Scaling keeps the ratio of the two errors and raises the contrast 1 − their sum to a power."""

    name = "readout"

    def misreading(self, qubit: Qubit, strength: float) -> tuple[float, float]:
        total = qubit.readout_0_to_1 + qubit.readout_1_to_0
        factor = -math.expm1(strength * math.log1p(-total)) / total if total else 0.0
        return factor * qubit.readout_0_to_1, factor * qubit.readout_1_to_0
