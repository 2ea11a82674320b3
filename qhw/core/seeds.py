"""Where randomness comes from."""

from collections.abc import Callable
from functools import cache, partial
from numbers import Integral

import numpy as np

from qhw.core.errors import InputError

Seed = int | np.random.Generator | None


def random_generator(seed: Seed) -> np.random.Generator:
    return np.random.default_rng(_valid(seed))


def lazy_generator(seed: Seed) -> Callable[[], np.random.Generator]:
    """Seeded at its first call, since seeding takes as long as a small exact simulation."""
    return cache(partial(np.random.default_rng, _valid(seed)))


def _valid(seed: Seed) -> Seed:
    if not (seed is None or isinstance(seed, np.random.Generator)) and (
        not isinstance(seed, Integral) or seed < 0
    ):
        raise InputError(f"seed must be a whole number of at least 0, not {seed!r}.")
    return seed
