"""Arithmetic on distributions over bit strings, which are big-endian along the last axis."""

from collections.abc import Sequence

import numpy as np

from qhw.circuit.matrices import on_each_bit
from qhw.core import limits
from qhw.core.errors import LimitError
from qhw.core.jit import kernel
from qhw.noise import Readout

_BLOCK = 32


def squared(amplitudes: np.ndarray) -> np.ndarray:
    return _squared(np.ascontiguousarray(amplitudes).ravel()).reshape(amplitudes.shape)


@kernel(nogil=True)
def _squared(amplitudes: np.ndarray) -> np.ndarray:
    """One pass and no root, which at 24 qubits is several times faster than NumPy."""
    return amplitudes.real**2 + amplitudes.imag**2


def product_means(probabilities: np.ndarray, high: np.ndarray, low: np.ndarray) -> np.ndarray:
    """[rows, k]: the mean of high[k, the outcome's high bits] · low[k, its low bits]."""
    grid = np.ascontiguousarray(probabilities).reshape(-1, high.shape[1], low.shape[1])
    return _product_means(grid, np.ascontiguousarray(high), low.astype(grid.dtype, order="C"))


@kernel(nogil=True, fastmath={"reassoc", "contract"})
def _product_means(grid: np.ndarray, high: np.ndarray, low: np.ndarray) -> np.ndarray:
    """Not a matrix product: BLAS's threads keep spinning after one, which halves qsim's speed."""
    means = np.zeros((len(grid), len(low)))
    for row, upper, k in np.ndindex(len(grid), grid.shape[1], len(low)):
        total = grid.dtype.type(0)
        for lower in range(grid.shape[2]):
            total += grid[row, upper, lower] * low[k, lower]
        means[row, k] += high[k, upper] * total
    return means


def marginal(probabilities: np.ndarray, wires: Sequence[int], keep: Sequence[int]) -> np.ndarray:
    """From [rows, 2^wires] to the distribution of the wires in `keep`, in that order."""
    if tuple(wires) == tuple(keep):
        return probabilities
    left = list(wires)
    for wire in wires:
        if wire not in keep:
            halves = probabilities.reshape(len(probabilities), 2 ** left.index(wire), 2, -1)
            probabilities = halves[:, :, 0] + halves[:, :, 1]
            left.remove(wire)
    bits = probabilities.reshape(-1, *[2] * len(left))
    return bits.transpose(0, *(1 + left.index(wire) for wire in keep)).reshape(len(bits), -1)


def as_read(probabilities: np.ndarray, readout: Sequence[Readout]) -> np.ndarray:
    """The distribution of the reported bits."""
    if all(bit.is_faithful for bit in readout):
        return probabilities
    return on_each_bit(probabilities, [bit.confusion for bit in readout])


def normalised(probabilities: np.ndarray) -> np.ndarray:
    """In double precision, without the single-precision engines' rounding in sign and sum."""
    clean = np.maximum(probabilities, 0, dtype=float)
    clean /= clean.sum(axis=-1, keepdims=True)
    return clean


def draw(probabilities: np.ndarray, shots: int, rng: np.random.Generator) -> np.ndarray:
    """Independent outcomes, as [rows, shots] indices."""
    if probabilities.shape[1] > 4 * _BLOCK * shots:  # first a block, and then an outcome within it
        blocks = probabilities.reshape(len(probabilities), -1, _BLOCK)
        chosen = draw(np.einsum("rbk->rb", blocks), shots, rng)
        within = np.maximum(blocks[np.arange(len(blocks))[:, None], chosen], 0).cumsum(axis=-1)
        return chosen * _BLOCK + (
            within < (1 - rng.random((*chosen.shape, 1))) * within[..., -1:]
        ).sum(axis=-1)
    edges = np.cumsum(np.maximum(probabilities, 0), axis=-1, dtype=float)
    draws = rng.random((len(edges), shots)) * edges[:, -1:]
    return np.array([row.searchsorted(at, "right") for row, at in zip(edges, draws, strict=True)])


def bits_of(outcomes: np.ndarray, width: int) -> np.ndarray:
    """Indices as arrays of `width` bits along a new last axis."""
    raised = (outcomes << (32 - width)).astype(">u4")
    return np.unpackbits(raised[..., None].view(np.uint8), axis=-1, count=width)


def counts_of(bits: np.ndarray) -> np.ndarray:
    """How often each outcome occurs in [shots, bits]."""
    width = bits.shape[-1]
    return np.bincount(bits @ (1 << np.arange(width))[::-1], minlength=2**width)


def require_result_size(values: int) -> None:
    if values > limits.RESULT_VALUES:
        raise LimitError(
            f"The result would hold {values:,} numbers, past the limit of "
            f"{limits.RESULT_VALUES:,}. Use fewer rows or shots a call, or measure fewer qubits."
        )


def misread(bits: np.ndarray, readout: Sequence[Readout], rng: np.random.Generator) -> np.ndarray:
    """The reported bits, from the true ones along the last axis."""
    _, up, down, inverted = np.array(readout).T
    if up.any() or down.any():
        bits = bits ^ (rng.random(bits.shape) < np.where(bits, down, up))
    return bits ^ inverted.astype(np.uint8) if inverted.any() else bits
