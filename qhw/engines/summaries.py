"""The numbers that are wanted from a circuit's bits. Each is linear in their distribution.

A summary says what each value of each bit counts as. Readout error and its correction are both a
2×2 matrix on each bit, so `after` takes either into account.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from qhw.circuit.matrices import WALSH, kron, on_each_bit
from qhw.core import limits
from qhw.core.errors import LimitError
from qhw.engines.distributions import bits_of, counts_of, product_means
from qhw.engines.shots import Spread, variance_of_mean

Moments = tuple[np.ndarray, np.ndarray]
"""[rows, outputs] of the mean of one shot's contribution, and of its square."""

# A transform of the whole distribution gives all strings at once. On many outcomes, a few strings
# are quicker one at a time.
_MANY_OUTCOMES, _FEW_STRINGS = 2**12, 64
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The probability of each bit string.

    Attributes:
        maps: [bit, outcome, value], what each value of a bit counts towards each outcome.
    """

    maps: np.ndarray

    @staticmethod
    def of(bits: int) -> "Outcomes":
        return Outcomes(np.broadcast_to(np.eye(2), (bits, 2, 2)))

    @property
    def outputs(self) -> int:
        return 2 ** len(self.maps)

    @cached_property
    def spread(self) -> Spread:
        gain = float(np.abs(self.maps).max(axis=(1, 2)).prod())
        return Spread(0.0, gain, gain)

    def after(self, maps: np.ndarray) -> "Outcomes":
        """The same numbers, from bits that first pass through `maps`, as [bit, out, in]."""
        return Outcomes(self.maps @ maps)

    def of_distributions(self, probabilities: np.ndarray) -> np.ndarray:
        return self._mapped(np.maximum(probabilities, 0, dtype=float), self.maps)

    def by_outcome(self, upstream: np.ndarray) -> np.ndarray:
        """The gradient of Σ upstream · `of_distributions`."""
        return self._mapped(upstream, self.maps.swapaxes(1, 2))

    def moments_of_counts(self, counts: np.ndarray) -> Moments:
        frequencies = counts / counts.sum(axis=-1, keepdims=True)
        return self._mapped(frequencies, self.maps), self._mapped(frequencies, self.maps**2)

    def moments_of_shots(self, bits: np.ndarray) -> Moments:
        """From one row's [shots, bits]."""
        return self.moments_of_counts(counts_of(bits)[None])

    def as_z_strings(self) -> tuple[np.ndarray, np.ndarray]:
        """Z strings as bit masks, and the [strings, outputs] that give this summary."""
        if len(self.maps) > limits.LAYER_PROBABILITY_QUBITS:
            raise LimitError(
                f"All probabilities of {len(self.maps)} qubits are past the limit of "
                f"{limits.LAYER_PROBABILITY_QUBITS} for gradients. Measure fewer, or use observables."
            )
        return np.arange(self.outputs), reduce(np.kron, self.maps @ WALSH / 2).T

    @cached_property
    def is_plain(self) -> bool:
        """Whether it is the distribution itself."""
        return bool(np.abs(self.maps - np.eye(2)).max() < 1e-14)

    def _mapped(self, values: np.ndarray, maps: np.ndarray) -> np.ndarray:
        return values if self.is_plain else on_each_bit(values, list(maps))


@dataclass(frozen=True, eq=False)
class Parities:
    """Weighted sums of products over bits.

    Attributes:
        strings: [strings, bits], the bits in each product.
        weights: [strings, outputs].
        values: [bit, value], what a bit counts as; (1, −1) makes the products parities.
    """

    strings: np.ndarray
    weights: np.ndarray
    values: np.ndarray

    @staticmethod
    def of(strings: np.ndarray, weights: np.ndarray) -> "Parities":
        return Parities(strings, weights, np.full((strings.shape[1], 2), WALSH[1]))

    @property
    def outputs(self) -> int:
        return self.weights.shape[1]

    @cached_property
    def spread(self) -> Spread:
        gains = np.where(self.strings, np.abs(self.values).max(axis=1), 1).prod(axis=1)
        sizes = gains[:, None] * np.abs(self.weights)
        reach = sizes.sum(axis=0)
        return Spread(-reach, reach, 2 * (self.strings.T @ sizes).max(axis=0))

    def after(self, maps: np.ndarray) -> "Parities":
        """The same numbers, from bits that first pass through `maps`, as [bit, out, in]."""
        return replace(self, values=(self.values[:, None] @ maps)[:, 0])

    def of_distributions(self, probabilities: np.ndarray) -> np.ndarray:
        if probabilities.shape[1] < _MANY_OUTCOMES or len(self.strings) > _FEW_STRINGS:
            return on_each_bit(probabilities, self._maps)[:, self._masks] @ self.weights
        return product_means(probabilities, *self._halves) @ self.weights

    def by_outcome(self, upstream: np.ndarray) -> np.ndarray:
        """The gradient of Σ upstream · `of_distributions`."""
        by_string = np.zeros((len(upstream), 2 ** len(self.values)), np.float32)
        by_string[:, self._masks] = upstream @ self.weights.T
        return on_each_bit(by_string, [matrix.T for matrix in self._maps])

    def moments_of_counts(self, counts: np.ndarray) -> Moments:
        seen = np.flatnonzero(counts.any(axis=0))
        each = self._of_each(bits_of(seen, len(self.values)))
        frequencies = counts[:, seen] / counts.sum(axis=-1, keepdims=True)
        return frequencies @ each, frequencies @ each**2

    def moments_of_shots(self, bits: np.ndarray) -> Moments:
        """From one row's [shots, bits]."""
        each = self._of_each(bits)
        return each.mean(axis=0)[None], (each**2).mean(axis=0)[None]

    def as_z_strings(self) -> tuple[np.ndarray, np.ndarray]:
        """Z strings as bit masks, and the [strings, outputs] that give this summary.

        A bit counts as a Z + b, so a product becomes a sum over its subsets.
        """
        expanded: dict[int, np.ndarray] = {}
        offsets, slopes = (self.values @ WALSH / 2).T
        for string, weight in zip(self.strings, self.weights, strict=True):
            terms = [(0, 1.0)]
            for bit in np.flatnonzero(string).tolist():
                mask = 1 << (len(string) - 1 - bit)
                without = [(m, c * offsets[bit]) for m, c in terms]
                terms = [(m | mask, c * slopes[bit]) for m, c in terms]
                terms += [(m, c) for m, c in without if abs(c) > _NEGLIGIBLE]
            for mask, coefficient in terms:
                expanded[mask] = expanded.get(mask, 0.0) + coefficient * weight
        return np.array(list(expanded)), np.array(list(expanded.values()))

    def each_alone(self) -> Iterator[tuple[list[int], "Parities"]]:
        """Each string's bits, and its summary of only those. Their values add up to this."""
        for string, weight in zip(self.strings, self.weights, strict=True):
            bits = np.flatnonzero(string).tolist()
            yield bits, Parities(string[None, bits], weight[None], self.values[bits])

    def _of_each(self, bits: np.ndarray) -> np.ndarray:
        """[shots, bits] -> [shots, outputs]."""
        products = np.ones((len(bits), len(self.strings)))
        for bit, column in enumerate(bits.T):
            products[:, self.strings[:, bit]] *= self.values[bit, column, None]
        return products @ self.weights

    @cached_property
    def _maps(self) -> list[np.ndarray]:
        return [np.array([[1.0, 1.0], values]) for values in self.values]

    @cached_property
    def _halves(self) -> list[np.ndarray]:
        """Each string as a product of one vector over the high bits and one over the low bits."""
        factors = np.where(self.strings[:, :, None], self.values, 1.0)
        halves = np.array_split(factors.swapaxes(0, 1)[:, :, None], 2)
        return [reduce(kron, half)[:, 0] for half in halves]

    @cached_property
    def _masks(self) -> np.ndarray:
        return self.strings @ (1 << np.arange(self.strings.shape[1]))[::-1]


Summary = Outcomes | Parities


def from_counts(summary: Summary, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values and their variances from [rows, outcomes] of counts, simulated or measured."""
    mean, square = summary.moments_of_counts(counts)
    return mean, variance_of_mean(mean, square, counts.sum(axis=1, keepdims=True), summary.spread)


def from_shots(summary: Summary, bits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same from one row's [shots, bits]."""
    mean, square = summary.moments_of_shots(bits)
    return mean, variance_of_mean(mean, square, len(bits), summary.spread)
