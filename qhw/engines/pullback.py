"""Carrying observables backwards through the steps that all rows of a batch share."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from qhw.core.threads import cores, map_in_threads
from qhw.engines.fuse import Factor, Fused
from qhw.engines.lanes import LANES, Sweep
from qhw.engines.lanes.sweep import Start

_WORTH_TWO_THREADS = 4**7  # entries in a vector


class Pullback:
    """Applies blocks to a few observables, at one row of angles.

    Up to `LANES` observables are one chunk, which a `Sweep` cannot share between cores. So the
    blocks are cut in two. While one thread differentiates the tail, another carries the gradient
    through it, at a third of that cost, and differentiates the head.
    """

    def __init__(
        self, blocks: Sequence[Fused], bits: Mapping[int, Sequence[int]], start: Start
    ) -> None:
        self._start, self._every = start, np.arange(4 ** len(bits))
        self._kept: tuple[bytes, list[Start]] | None = None
        cut = 2 * len(blocks) // 5
        shared = len(self._every) >= _WORTH_TWO_THREADS and start[1].shape[1] == LANES
        parts = [blocks[:cut], blocks[cut:]] if cut and shared and cores() > 1 else [blocks]
        self._sweeps = [Sweep(part, bits, growing=False) for part in parts]
        self._returns = [Sweep(_adjoint(part), bits, growing=False) for part in parts[1:]]
        self._columns = np.concatenate([sweep.columns for sweep in self._sweeps])

    def values(self, angles: np.ndarray) -> np.ndarray:
        """From [1, angles] to the observables, as padded [entries, observables]."""
        return self._stages(angles)[-1][1]

    def gradient(self, angles: np.ndarray, upstream: np.ndarray) -> np.ndarray:
        """Of Σ upstream · values, as [angles]."""
        stages, every = self._stages(angles), self._every

        def of_part(at: int) -> np.ndarray:
            sweep, back, result = self._sweeps[at], upstream, np.zeros(angles.shape[1])
            if len(sweep.columns):
                for tail in self._returns[at:]:
                    back = tail.forward(angles, every, start=(every, back))
                d_angles, _ = sweep.backward(angles, every, back, start=stages[at])
                result[sweep.columns] = d_angles.sum(axis=1)
            return result

        return np.sum(map_in_threads(of_part, range(len(self._sweeps))), axis=0)

    def _stages(self, angles: np.ndarray) -> list[Start]:
        """The observables before each part and at the end, kept for the gradient after a value."""
        key, kept = angles[0, self._columns].tobytes(), self._kept
        if kept is None or kept[0] != key:
            stages = [self._start]
            for sweep in self._sweeps:
                stages.append((self._every, sweep.forward(angles, self._every, start=stages[-1])))
            kept = self._kept = key, stages
        return kept[1]


def transposed(latest_first: Iterable[Factor]) -> Iterable[Factor]:
    """The adjoint channels, which carry an observable backwards in time."""
    return (factor._replace(matrix=factor.matrix.swapaxes(-1, -2)) for factor in latest_first)


def _adjoint(blocks: Sequence[Fused]) -> list[Fused]:
    return [Fused(qubits, list(transposed(factors[::-1]))) for qubits, factors in blocks[::-1]]
