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
    """

    value: np.ndarray
    stderr: np.ndarray
    engine: str

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.value, dtype=dtype, copy=copy)
