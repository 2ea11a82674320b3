"""The Pauli-transfer engine: exact noisy values and gradients for a batch.

A state is the real vector of its 4^n Pauli expectations, and every step a real matrix. The steps
after the last one that differs within the batch are the same for every row. Where that is cheaper,
the observables are pulled back through them once, and the batch only runs up to that point.
Likewise, rows that stay the same while weights are trained run only once up to the first weight.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from qhw.compiler.matrices import walsh
from qhw.noise import Program
from qhw.simulate.fuse import Factor, Fused, fuse, in_row_blocks, prepared, transfer_factor
from qhw.simulate.lanes import LANES, Sweep
from qhw.simulate.lanes.sweep import FIRST_ONLY, NO_WEIGHTS, Start, padded
from qhw.simulate.pullback import Pullback, transposed

Bits = dict[int, tuple[int, int]]


class Transfer:
    """Weighted sums of Z strings at the end of a list of transfer factors, and their gradients.

    Args:
        measured: The wires that the strings are on.
        strings: Each a bit mask over `measured`, the first wire highest.
        weights: [strings, outputs], or None for the strings themselves.
        varying: The columns of the angles that differ between rows.
        begun: The rows' states before the factors, and their layout; by default all zeros.
    """

    def __init__(
        self,
        width: int,
        factors: Sequence[Factor],
        measured: Sequence[int],
        strings: np.ndarray,
        weights: np.ndarray | None,
        varying: frozenset[int],
        begun: tuple[Start, Bits] | None = None,
    ) -> None:
        self._width, self._factors, self._varying = width, factors, varying
        self._start = begun[0] if begun else FIRST_ONLY
        self._bits = begun[1] if begun else None
        self._measured, self._strings = measured, strings
        self._weights = np.eye(len(strings)) if weights is None and len(strings) <= 64 else weights
        self.outputs = len(strings) if weights is None else weights.shape[1]
        self._early, self._late = _linked(reversed(factors), varying)
        self._early.reverse()

    def on_fixed_rows(self, angles: np.ndarray, trained: frozenset[int]) -> "Transfer":
        """For these rows alone, while only the columns `trained` change and need their gradients."""
        if not can_keep(self._width, len(angles)):
            return self
        rest, fixed = _linked(self._factors, trained)
        sweep, bits = self._sweep(fixed)
        every = np.arange(sweep.size)
        begun = (every, sweep.forward(angles, every)), bits
        outputs = self._measured, self._strings, self._weights
        return Transfer(self._width, rest, *outputs, self._varying, begun)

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
        outputs = self.outputs if self._weights is None else -(-self.outputs // LANES) * LANES
        back = np.zeros((outputs, -(-rows // LANES) * LANES), np.float32)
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

    def require_room(self) -> None:
        self._whole[0].require_room()

    def _splits(self, rows: int) -> bool:
        if self._weights is None or rows <= LANES:
            return False
        batch, pulled = -(-rows // LANES), -(-self.outputs // LANES)
        shared = 16 * len(self._pulled_back)
        return pulled * shared + batch * (pulled * LANES + 8) < batch * shared

    @cached_property
    def _pulled_back(self) -> list[Fused]:
        return fuse(transposed(self._late))

    @cached_property
    def _whole(self) -> tuple[Sweep, np.ndarray, np.ndarray]:
        sweep, bits = self._sweep(self._factors)
        weights = NO_WEIGHTS if self._weights is None else padded(self._weights)
        return sweep, self._places(bits), weights

    @cached_property
    def _halves(self) -> tuple[Sweep, Pullback, np.ndarray]:
        assert self._weights is not None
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


def can_keep(width: int, rows: int) -> bool:
    """Whether that many states fit in 256 MiB."""
    return 4**width * rows <= 2**26


def _linked(
    factors: Iterable[Factor], columns: frozenset[int]
) -> tuple[list[Factor], list[Factor]]:
    """The factors with those columns and all that follow from them along wires; and the others."""
    wires: set[int] = set()
    linked, others = [], []
    for factor in factors:
        if factor.column in columns or not wires.isdisjoint(factor.qubits):
            wires.update(factor.qubits)
            linked.append(factor)
        else:
            others.append(factor)
    return linked, others


def bits_by_first_use(blocks: Sequence[Fused]) -> Bits:
    wires = dict.fromkeys(wire for block in blocks for wire in block.qubits)
    return {wire: (2 * rank + 1, 2 * rank) for rank, wire in enumerate(wires)}


def z_places(strings: np.ndarray, lowest_bits: Sequence[int]) -> np.ndarray:
    """Where Z strings are in a Pauli vector, given the lower index bit of each of their wires."""
    places = np.zeros(len(strings), np.int64)
    for shift, bit in enumerate(reversed(lowest_bits)):
        places += (strings >> shift & 1) * (3 << bit)
    return places


def transfer_of(
    program: Program, strings: np.ndarray, weights: np.ndarray | None, varying: frozenset[int]
) -> Transfer:
    factors = program.derived("transfer", lambda: list(map(transfer_factor, program.ops)))
    return Transfer(len(program.wires), factors, program.measured, strings, weights, varying)


def varying_columns(angles: np.ndarray) -> frozenset[int]:
    return frozenset(np.flatnonzero((angles != angles[0]).any(axis=0)).tolist())


def distributions(program: Program, angles: np.ndarray) -> Iterable[np.ndarray]:
    count, varying = 2 ** len(program.readout), varying_columns(angles)
    strings = program.derived(
        ("all strings", varying), lambda: transfer_of(program, np.arange(count), None, varying)
    )
    return in_row_blocks(
        angles, count, lambda rows: walsh(strings.values(rows).astype(float)) / count
    )
