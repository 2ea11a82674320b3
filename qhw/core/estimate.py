"""A simulated number together with how far it can be trusted."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Estimate:
    """The result of a simulation.

    Attributes:
        value: The numbers asked for.
        stderr: Their standard errors, in the same shape; zero where nothing was sampled.
        engine: The name of the engine that ran.
        raw: For a mitigated result, the unmitigated one at the same total number of shots.
        unphysical: Whether mitigation gave a value that no state could, such as a negative
            probability. Values are never clipped.
    """

    value: np.ndarray
    stderr: np.ndarray
    engine: str
    raw: "Estimate | None" = None
    unphysical: bool = False

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.value, dtype=dtype, copy=copy)
