"""The algebra of a chain's sites, each a [left bond, levels, right bond] array.

Most are tiny, so plain loops beat BLAS and LAPACK. No function changes a site that it is given,
which lets the branches of a run share theirs.
"""

import numpy as np

from qhw.core.jit import kernel

inner_kernel = kernel(nogil=True, fastmath=True, no_cpython_wrapper=True, error_model="numpy")


@inner_kernel
def zeros(left: int, levels: int, right: int) -> np.ndarray:
    site = np.empty((left, levels, right), np.complex128)
    for at in range(site.size):
        site.flat[at] = 0
    return site


@inner_kernel
def identity(size: int, levels: int) -> np.ndarray:
    """A site in |0⟩ that passes its bond on."""
    site = zeros(size, levels, size)
    for at in range(size):
        site[at, 0, at] = 1
    return site


@inner_kernel
def weight_of(site: np.ndarray) -> float:
    total = 0.0
    for at in range(site.size):
        total += site.flat[at].real ** 2 + site.flat[at].imag ** 2
    return total


@inner_kernel
def normalise(site: np.ndarray) -> None:
    """In place, so only for a site that was just made."""
    scale = weight_of(site) ** -0.5
    for at in range(site.size):
        site.flat[at] *= scale


@inner_kernel
def merged(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Two neighbours as one site. One of a single level is just a matrix on a bond."""
    left, levels, bond = first.shape
    span = second.shape[1] * second.shape[2]
    result = zeros(left, levels * second.shape[1], second.shape[2])
    for row in range(left * levels):
        for inner in range(bond):
            factor = first.flat[row * bond + inner]
            if factor != 0:
                for at in range(span):
                    result.flat[row * span + at] += factor * second.flat[inner * span + at]
    return result


@inner_kernel
def acted_on(matrix: np.ndarray, site: np.ndarray) -> np.ndarray:
    """The matrix, as [1, out, in], applied to the site's levels."""
    left, levels, right = site.shape
    result = zeros(left, levels, right)
    for bond in range(left):
        for out in range(levels):
            for level in range(levels):
                factor = matrix[0, out, level]
                if factor != 0:
                    for at in range(right):
                        result[bond, out, at] += factor * site[bond, level, at]
    return result


@inner_kernel
def exchanged(site: np.ndarray, bit: int) -> np.ndarray:
    """With that bit of the level and the next higher one exchanged."""
    left, levels, right = site.shape
    result = zeros(left, levels, right)
    for level in range(levels):
        differ = (level >> bit ^ level >> (bit + 1)) & 1
        new = level ^ (3 * differ << bit)
        for bond in range(left):
            for at in range(right):
                result[bond, new, at] = site[bond, level, at]
    return result


@inner_kernel
def projected(site: np.ndarray, level: int) -> np.ndarray:
    result = zeros(site.shape[0], 1, site.shape[2])
    for bond in range(site.shape[0]):
        for at in range(site.shape[2]):
            result[bond, 0, at] = site[bond, level, at]
    return result


@inner_kernel
def split(
    site: np.ndarray, levels: int, rightwards: bool, cutoff: float
) -> tuple[np.ndarray, np.ndarray]:
    """Two sites that merge into this one but for a weight of at most `cutoff`.

    The first has so many levels. It is an isometry if `rightwards`, and otherwise the second is.
    """
    left, both, right = site.shape
    rows, columns = left * levels, both // levels * right
    # The isometry's vectors must lie along the last axis.
    row_step, column_step = (1, rows) if rightwards else (columns, 1)
    vectors = zeros(columns, 1, rows) if rightwards else zeros(rows, 1, columns)
    for row in range(rows):
        for column in range(columns):
            vectors.flat[row * row_step + column * column_step] = site.flat[row * columns + column]
    basis, shares, rank = _orthonormalised(vectors, cutoff)
    first, second = zeros(left, levels, rank), zeros(rank, both // levels, right)
    of_first, of_second = (basis, shares) if rightwards else (shares, basis)
    for bond in range(rank):
        for row in range(rows):
            first.flat[row * rank + bond] = of_first[bond, 0, row]
        for column in range(columns):
            second.flat[bond * columns + column] = of_second[bond, 0, column]
    return first, second


@inner_kernel
def _orthonormalised(vectors: np.ndarray, cutoff: float) -> tuple[np.ndarray, np.ndarray, int]:
    """Gram–Schmidt on the heaviest vector that is left, until they weigh `cutoff` together.

    It finds nearly the rank that singular values would, in a small part of their time. Returns the
    basis, each basis vector's share in each of the vectors, and the rank. It uses up `vectors`.
    """
    count, _, length = vectors.shape
    most = min(count, length)
    basis, shares = zeros(most + 1, 1, length), zeros(most + 1, 1, count)
    for rank in range(most):
        # The first round takes out the last basis vector, which is zero: it only weighs them.
        last = rank - 1 if rank else most
        remaining, heaviest, pivot = 0.0, 0.0, 0
        for row in range(count):
            share, weight = shares[last, 0, row], 0.0
            for at in range(length):
                value = vectors[row, 0, at] - share * basis[last, 0, at]
                vectors[row, 0, at] = value
                weight += value.real**2 + value.imag**2
            remaining += weight
            if weight > heaviest:
                heaviest, pivot = weight, row
        if remaining <= cutoff:
            return basis, shares, rank
        scale = heaviest**-0.5
        for at in range(length):
            basis[rank, 0, at] = vectors[pivot, 0, at] * scale
        for row in range(count):
            share = 0j
            for at in range(length):
                share += vectors[row, 0, at] * basis[rank, 0, at].conjugate()
            shares[rank, 0, row] = share
    return basis, shares, most
