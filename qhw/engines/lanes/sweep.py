"""A sequence of fused blocks, laid out for the kernels and run on all cores."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import pairwise

import numpy as np

from qhw.core import limits
from qhw.core.errors import LimitError
from qhw.core.threads import cores, map_in_threads
from qhw.engines.fuse import Fused
from qhw.engines.lanes import kernels
from qhw.engines.lanes.simd import LANES

NO_WEIGHTS = np.zeros((0, 0), np.float32)
_WORTH_A_THREAD = 1_000_000  # vector operations; a hand-over takes about a fifth as long
_KEPT_BYTES = 2**29
_SECONDS_AN_ENTRY, _ENTRIES_IN_CACHE = 5e-9, 2**18  # of eight lanes, under a two-qubit channel

Start = tuple[np.ndarray, np.ndarray]
"""The non-zero places of the initial vectors, and their values as padded [places, rows]."""
FIRST_ONLY: Start = np.zeros(1, np.int64), np.ones((1, LANES), np.float32)


class Sweep:
    """Applies real blocks to a batch of vectors.

    Arrays of results are float32 with the batch last, padded to a multiple of `LANES`.

    Args:
        bits: The index bits of each wire, highest first.
        growing: The vectors start as (1, 0, 0, ...), so a block need not visit the entries above
            the highest bit used so far.
    """

    def __init__(
        self, blocks: Sequence[Fused], bits: Mapping[int, Sequence[int]], *, growing: bool
    ) -> None:
        self.size = 2 ** sum(map(len, bits.values()))
        columns: dict[int, int] = {}
        offsets: list[int] = []
        known: dict[tuple[int, ...], int] = {}
        coefficients: list[np.ndarray] = []
        block_rows: list[list[int]] = []
        factor_rows: list[list[int]] = []

        def row(on: tuple[int, ...], size: int) -> list[int]:
            if on not in known:
                known[on] = len(offsets)
                offsets.extend(_offsets(on))
            return [2 ** len(on), sum(1 << bit for bit in on), size, known[on]]

        size, stored, tape, chain = 1 if growing else self.size, 0, 0, 0
        for block in blocks:
            on = tuple(bit for wire in block.qubits for bit in bits[wire])
            size = max(size, 2 << max(on))
            first = len(blocks) + len(factor_rows)
            block_rows.append([*row(on, size), first, first + len(block.factors), tape])
            tape += size
            chain = max(chain, (len(block.factors) + 1) * 4 ** len(on))
            # A factor acts on the row index of the block's matrix.
            local = {bit: 2 * len(on) - 1 - at for at, bit in enumerate(on)}
            for factor in block.factors:
                within = tuple(local[bit] for wire in factor.qubits for bit in bits[wire])
                angle = (
                    -1 if factor.column is None else columns.setdefault(factor.column, len(columns))
                )
                factor_rows.append([*row(within, 4 ** len(on)), stored, angle, 0])
                coefficients.append(factor.matrix.ravel())
                stored += factor.matrix.size

        table = np.array(block_rows + factor_rows, np.int64)
        self.columns = np.array(list(columns), np.int64)
        self.work = int((table[:, kernels.DIM] * table[:, kernels.SIZE]).sum())
        chain_at = kernels.TRIG + 2 * len(columns)
        states_at = chain_at + chain
        self._room = states_at + 2 * self.size
        self._room_with_tape = self._room + tape
        table[: len(blocks), kernels.TAPE] += self._room
        self._layout = kernels.Layout(
            table,
            np.array(offsets, np.int64),
            np.concatenate(coefficients, dtype=np.float32),
            self.columns,
            len(blocks),
            self.size,
            chain_at,
            states_at,
        )

    def forward(
        self,
        angles: np.ndarray,
        wanted: np.ndarray,
        weights: np.ndarray = NO_WEIGHTS,
        start: Start = FIRST_ONLY,
    ) -> np.ndarray:
        """The entries `wanted` of the final vectors or, given [wanted, outputs], weighted sums.

        Args:
            angles: [rows, angles]; one row serves all the rows of `start`.
        """
        chunks = max(chunks_of(len(angles)), start[1].shape[1] // LANES)
        angles = np.ascontiguousarray(angles)
        result = np.zeros((weights.shape[1] or len(wanted), chunks * LANES), np.float32)

        def run(share: tuple[int, int]) -> None:
            with workspace(self._room) as w:
                kernels.forward(w, self._layout, *share, angles, *start, wanted, weights, result)

        map_in_threads(run, shares_of(chunks, self.work + weights.size))
        return result

    def backward(
        self,
        angles: np.ndarray,
        wanted: np.ndarray,
        upstream: np.ndarray,
        weights: np.ndarray = NO_WEIGHTS,
        start: Start = FIRST_ONLY,
        *,
        of_weights: bool = False,
        squares: bool = False,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gradient of Σ upstream · forward: as [columns, rows], and of the weights if asked.

        Args:
            squares: Of half the sum of squares of each pair of `wanted` entries instead, so
                `upstream` has one row for each pair.
        """
        self.require_room()
        angles = np.ascontiguousarray(angles)
        d_angles = np.zeros((len(self.columns), upstream.shape[1]), np.float32)

        def run(share: tuple[int, int]) -> np.ndarray:
            d_weights = np.zeros_like(weights) if of_weights else NO_WEIGHTS
            with workspace(self._room_with_tape) as w:
                kernels.backward(
                    w,
                    self._layout,
                    *share,
                    angles,
                    *start,
                    wanted,
                    weights,
                    upstream,
                    d_angles,
                    d_weights,
                    squares,
                )
            return d_weights

        shares = shares_of(upstream.shape[1] // LANES, 3 * (self.work + weights.size))
        first, *others = map_in_threads(run, shares)
        return d_angles, sum(others, first)

    def require_room(self) -> None:
        """Refuses if a gradient would need more memory than the limit."""
        needed = self._room_with_tape * LANES * 4
        if not has_room_for_tape(self._room_with_tape):
            raise LimitError(
                f"The exact gradient needs {needed / 2**30:.1f} GiB a thread, past the limit of "
                f"{limits.WORKSPACE_BYTES / 2**30:.0f} GiB. One qubit fewer needs a quarter of that; "
                f"{self._layout.blocks * limits.WORKSPACE_BYTES // needed} two-qubit blocks would fit."
            )


def padded(array: np.ndarray) -> np.ndarray:
    """As contiguous float32, with zeros added to make the last axis a multiple of `LANES`."""
    result = np.zeros((len(array), chunks_of(array.shape[1]) * LANES), np.float32)
    result[:, : array.shape[1]] = array
    return result


def seconds_a_block(rows: int, entries: int) -> float:
    """Roughly, for vectors of that size, on the two cores that nearly every machine has."""
    slowdown = 2 if entries > _ENTRIES_IN_CACHE else 1
    return max(1, chunks_of(rows) / 2) * entries * _SECONDS_AN_ENTRY * slowdown


def has_room_for_tape(entries: int) -> bool:
    """Whether a gradient may keep that many entries of each lane."""
    return entries * LANES * 4 <= limits.WORKSPACE_BYTES


def chunks_of(rows: int) -> int:
    """How many groups of `LANES` hold that many rows."""
    return -(-rows // LANES)


def shares_of(chunks: int, work: int) -> list[tuple[int, int]]:
    most = min(chunks, chunks * work // _WORTH_A_THREAD)
    threads = min(most, cores()) if most > 1 else 1
    return list(pairwise(chunks * share // threads for share in range(threads + 1)))


@cache
def _offsets(bits: tuple[int, ...]) -> list[int]:
    offsets = [0]
    for bit in bits:
        offsets = [offset + (value << bit) for offset in offsets for value in (0, 1)]
    return offsets


_free: list[np.ndarray] = []


@contextmanager
def workspace(vectors: int) -> Iterator[np.ndarray]:
    """The one used last, whatever the thread: touching cold memory costs more than a sweep over it."""
    try:
        w = _free.pop()
    except IndexError:
        w = np.zeros(0, np.float32)
    if len(w) < vectors * LANES:
        raw = np.zeros(vectors * LANES + 16, np.float32)
        w = raw[-raw.ctypes.data % 64 // 4 :]
    yield w
    if w.nbytes <= _KEPT_BYTES:
        _free.append(w)
