"""A summary of the measured bits, exactly, from one chain."""

from collections.abc import Sequence

import numpy as np

from qhw.engines.summaries import Outcomes, Summary


def summary_of(
    chain: Sequence[np.ndarray], order: Sequence[int], measured: Sequence[int], summary: Summary
) -> np.ndarray:
    """For a chain whose sites hold the wires in `order`."""
    bit_of = {wire: bit for bit, wire in enumerate(measured)}
    bits = [bit_of.get(wire) for wire in order]
    if isinstance(summary, Outcomes):
        return summary.of_distributions(_distribution(chain, bits)[None])[0]
    products = np.ones((len(summary.strings), 1, 1), complex)
    for site, bit in zip(chain, bits, strict=True):
        parts = _extended(products, site)
        if bit is not None:
            counts_as = np.where(summary.strings[:, bit, None], summary.values[bit], 1.0)
            parts *= counts_as[:, :, None, None]
        products = parts.sum(axis=1)
    return products.real.ravel() @ summary.weights


def _distribution(chain: Sequence[np.ndarray], bits: list[int | None]) -> np.ndarray:
    """From both ends to the middle bit, so that neither holds a matrix for every outcome."""
    read = [at for at, bit in enumerate(bits) if bit is not None]
    middle, half = read[len(read) // 2], len(read) // 2
    left = _for_each_outcome(chain[:middle], bits[:middle])
    right = _for_each_outcome([site.T for site in chain[middle:]][::-1], bits[middle:][::-1])
    listed = [bits[at] or 0 for at in read[:half] + read[half:][::-1]]
    return (left @ right.T).real.reshape((2,) * len(read)).transpose(np.argsort(listed)).ravel()


def _for_each_outcome(sites: Sequence[np.ndarray], bits: list[int | None]) -> np.ndarray:
    """[outcomes of these sites' bits, the last bond's ket and bra]."""
    products = np.ones((1, 1, 1), complex)
    for site, bit in zip(sites, bits, strict=True):
        parts = _extended(products, site)
        products = parts.sum(axis=1) if bit is None else parts.reshape(-1, *parts.shape[2:])
    return products.reshape(len(products), -1)


def _extended(products: np.ndarray, site: np.ndarray) -> np.ndarray:
    """From [k, ket, bra] on the site's left bond to [k, its level, ket, bra] on the right one."""
    by_level = site.swapaxes(0, 1)
    return by_level.swapaxes(1, 2) @ products[:, None] @ by_level.conj()
