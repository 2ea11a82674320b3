"""Random numbers inside kernels, from a state that each search owns."""

import numpy as np

from qhw.core.jit import kernel


def dice_of(rng: np.random.Generator) -> np.ndarray:
    return rng.integers(1, 2**62, 1)


@kernel(inline="always")
def uniform(dice: np.ndarray) -> float:
    """In [0, 1), by Knuth's linear congruential generator; NumPy's is slower to call."""
    dice[0] = dice[0] * 6364136223846793005 + 1442695040888963407
    return (dice[0] >> 24 & 2**39 - 1) / 2**39


@kernel(inline="always")
def below(dice: np.ndarray, count: int) -> int:
    return int(uniform(dice) * count)
