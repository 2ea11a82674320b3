"""Shot noise that belongs to a row, so that its prediction does not depend on the other rows."""

import hashlib
from typing import Any

import numpy as np


class RowShots(np.random.Generator):
    """A generator that draws each row's shots from a stream which that row's values seed.

    The simulator draws for a batch's rows in order, once for each circuit, so the rows take turns.
    What it draws in another way, as trajectories do, comes from one shared stream.

    Args:
        axis: Of the arrays that it is asked to draw, the one along which the rows lie.
    """

    def __init__(self, seed: int, streams: list[np.random.Generator], axis: int = 0) -> None:
        super().__init__(np.random.PCG64(seed))
        self._seed, self.streams, self._axis, self._next = seed, streams, axis, 0

    @staticmethod
    def of(rows: np.ndarray, seed: int, repeats: int = 1) -> "RowShots":
        """Each row stands for `repeats` rows in the batch."""
        digests = (hashlib.sha256(row.tobytes()).digest() for row in rows + 0.0)  # −0.0 is 0.0
        streams = [np.random.default_rng([seed, int.from_bytes(d[:8])]) for d in digests]
        return RowShots(seed, [stream for stream in streams for _ in range(repeats)])

    def transposed(self) -> "RowShots":
        return RowShots(self._seed + 1, self.streams, 1 - self._axis)

    def shared(self) -> np.random.Generator:
        """For what is not of these rows."""
        return np.random.Generator(self.bit_generator)

    def binomial(self, n: Any, p: Any) -> Any:  # type: ignore[override]
        return self._by_row(lambda rng, chance: rng.binomial(n, chance), p)

    def multinomial(self, n: Any, pvals: Any) -> Any:  # type: ignore[override]
        return self._by_row(lambda rng, chances: rng.multinomial(n, chances), pvals)

    def normal(self, loc: Any, scale: Any) -> Any:  # type: ignore[override]
        return loc + scale * self._by_row(lambda rng, row: rng.standard_normal(row.shape), loc)

    def _by_row(self, draw: Any, values: np.ndarray) -> np.ndarray:
        if values.ndim != 2:
            return draw(self.shared(), values)
        rows, count = np.moveaxis(values, self._axis, 0), len(self.streams)
        drawn = [draw(self.streams[at % count], row) for at, row in enumerate(rows, self._next)]
        self._next += len(rows)
        return np.stack(drawn, self._axis)
