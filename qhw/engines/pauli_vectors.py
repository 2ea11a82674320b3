"""Pauli vectors: exact noisy values and gradients for a batch.

A state is the real vector of its 4^n Pauli expectations, and every step a real matrix. The steps
after the last one that differs within the batch are the same for every row. Where that is cheaper,
the observables are pulled back through them once, and the batch only runs up to that point.
Likewise, rows that stay the same while weights are trained run only once up to the first weight.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from qhw.engines.fuse import Factor, Fused, fuse, prepared
from qhw.engines.lanes import LANES, Sweep
from qhw.engines.lanes.sweep import FIRST_ONLY, Start, chunks_of, padded
from qhw.engines.pullback import Pullback, transposed

Bits = dict[int, tuple[int, int]]

_PRODUCTS_A_BLOCK, _PRODUCTS_TO_COPY = 16, 8  # the work on each entry of a vector


class ZStrings:
    """Weighted sums of Z strings at the end of a list of transfer factors, and their gradients.

    Args:
        measured: The wires that the strings are on.
        strings: Each a bit mask over `measured`, the first wire highest.
        weights: [strings, outputs].
        varying: The columns of the angles that differ between rows.
        begun: The rows' states before the factors, and their layout; by default all zeros.
    """

    def __init__(
        self,
        width: int,
        factors: Sequence[Factor],
        measured: Sequence[int],
        strings: np.ndarray,
        weights: np.ndarray,
        varying: frozenset[int],
        begun: tuple[Start, Bits] | None = None,
    ) -> None:
        self._width, self._factors, self._varying = width, factors, varying
        self._start = begun[0] if begun else FIRST_ONLY
        self._bits = begun[1] if begun else None
        self._measured, self._strings = measured, strings
        self._weights, self.outputs = weights, weights.shape[1]
        self._early, self._late = linked(reversed(factors), varying)
        self._early.reverse()

    def on_fixed_rows(self, angles: np.ndarray, trained: frozenset[int]) -> "ZStrings":
        """For these rows alone, while only the columns `trained` change and need their gradients."""
        rest, fixed = linked(self._factors, trained)
        sweep, bits = self._sweep(fixed)
        every = np.arange(sweep.size)
        begun = (every, sweep.forward(angles, every)), bits
        outputs = self._measured, self._strings, self._weights
        return ZStrings(self._width, rest, *outputs, self._varying, begun)

    def values(self, angles: np.ndarray) -> np.ndarray:
        """[rows, angles] -> [rows, outputs]."""
        if self._splits(len(angles)):
            early, late, every = self._halves
            result = early.forward(angles, every, late.values(angles[:1]), self._start)
        else:
            whole, places, weights = self._whole
            result = whole.forward(angles, places, weights, self._start)
        return result[: self.outputs, : len(angles)].T

    def gradient(self, angles: np.ndarray, upstream: np.ndarray) -> np.ndarray:
        """The gradient of Σ upstream · values, as [rows, angles].

        For an angle that is the same in all rows, only the sum over the rows has a meaning.
        """
        rows, result = len(angles), np.zeros(angles.shape)
        back = np.zeros((chunks_of(self.outputs) * LANES, chunks_of(rows) * LANES), np.float32)
        back[: self.outputs, :rows] = upstream.T
        if self._splits(rows):
            sweep, late, every = self._halves
            pulled = late.values(angles[:1])
            d_angles, d_pulled = sweep.backward(
                angles, every, back, pulled, self._start, of_weights=True
            )
            result[0] = late.gradient(angles[:1], d_pulled)
        else:
            sweep, places, weights = self._whole
            d_angles, _ = sweep.backward(angles, places, back, weights, self._start)
        result[:, sweep.columns] += d_angles[:, :rows].T
        return result

    def _splits(self, rows: int) -> bool:
        """Whether pulling the observables back is less work than running the rows to the end."""
        if rows <= LANES:
            return False
        batch, pulled = chunks_of(rows), chunks_of(self.outputs)
        late_steps = _PRODUCTS_A_BLOCK * len(self._pulled_back)
        inner_products = pulled * LANES + _PRODUCTS_TO_COPY
        return pulled * late_steps + batch * inner_products < batch * late_steps

    @cached_property
    def _pulled_back(self) -> list[Fused]:
        return fuse(transposed(self._late))

    @cached_property
    def _whole(self) -> tuple[Sweep, np.ndarray, np.ndarray]:
        sweep, bits = self._sweep(self._factors)
        return sweep, self._places(bits), padded(self._weights)

    @cached_property
    def _halves(self) -> tuple[Sweep, Pullback, np.ndarray]:
        early, bits = self._sweep(self._early)
        late = Pullback(self._pulled_back, bits, (self._places(bits), padded(self._weights)))
        return early, late, np.arange(early.size)

    def _sweep(self, factors: Sequence[Factor]) -> tuple[Sweep, Bits]:
        if self._bits is not None:
            blocks = fuse(factors or [Factor((0,), np.eye(4))])
            return Sweep(blocks, self._bits, growing=False), self._bits
        blocks = fuse(prepared(self._width, factors))
        bits = bits_by_first_use(blocks)
        return Sweep(blocks, bits, growing=True), bits

    def _places(self, bits: Bits) -> np.ndarray:
        return z_places(self._strings, [bits[wire][1] for wire in self._measured])


def linked(factors: Iterable[Factor], columns: frozenset[int]) -> tuple[list[Factor], list[Factor]]:
    """The factors with those columns and all that follow from them along wires; and the others."""
    wires: set[int] = set()
    following, others = [], []
    for factor in factors:
        if factor.column in columns or not wires.isdisjoint(factor.qubits):
            wires.update(factor.qubits)
            following.append(factor)
        else:
            others.append(factor)
    return following, others


def bits_by_first_use(blocks: Sequence[Fused]) -> Bits:
    wires = dict.fromkeys(wire for block in blocks for wire in block.qubits)
    return {wire: (2 * rank + 1, 2 * rank) for rank, wire in enumerate(wires)}


def z_places(strings: np.ndarray, lowest_bits: Sequence[int]) -> np.ndarray:
    """Where Z strings are in a Pauli vector, given the lower index bit of each of their wires."""
    places = np.zeros(len(strings), np.int64)
    for shift, bit in enumerate(reversed(lowest_bits)):
        places += (strings >> shift & 1) * (3 << bit)
    return places
