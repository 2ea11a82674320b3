"""Running one program for a batch, and reading a linear summary of its bits with its error."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from qhw.compiler.matrices import WALSH, kron, on_each_bit
from qhw.core import limits
from qhw.core.errors import LimitError
from qhw.noise import Program
from qhw.simulate import engines, trajectories, transfer
from qhw.simulate.distributions import as_read, bits_of, draw, misread, normalised, product_means
from qhw.simulate.shots import Spread, variance_of_mean


@dataclass(frozen=True)
class Options:
    """How to run: see `qhw.probabilities`. Only a job that draws pays for seeding `rng`."""

    shots: int | None
    engine: str | None
    stderr: float
    rng: Callable[[], np.random.Generator]


class Reading(NamedTuple):
    """[rows, outputs] of values and of their variances."""

    value: np.ndarray
    variance: np.ndarray
    engine: str


class Probabilities:
    """The distribution of a program's reported bits, with readout error undone if `corrected`."""

    def __init__(self, program: Program, corrected: bool) -> None:
        self.program, self.corrected = program, corrected
        self.outputs = 2 ** len(program.readout)

    def exact(self, true: np.ndarray) -> np.ndarray:
        """From the distributions of the true bits."""
        readout = self.program.readout
        if self.corrected:
            readout = tuple(bit.without_error() for bit in readout)
        return as_read(np.maximum(true, 0, dtype=float), readout)

    def sampled(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From counts of the reported bits: the mean of one shot's contribution, and of its square."""
        frequencies = counts / counts.sum(axis=-1, keepdims=True)
        if not self.corrected:
            return frequencies, frequencies
        maps = [bit.correction for bit in self.program.readout]
        return on_each_bit(frequencies, maps), on_each_bit(frequencies, [m**2 for m in maps])

    @cached_property
    def spread(self) -> Spread:
        """Of what one shot counts towards an outcome."""
        if not self.corrected:
            return Spread(0.0, 1.0, 1.0)
        gain = math.prod(np.abs(bit.correction).max() for bit in self.program.readout)
        return Spread(0.0, gain, gain)

    def as_z_strings(self) -> tuple[np.ndarray, np.ndarray]:
        """All Z strings of the true bits, and the [strings, outputs] that give this summary."""
        if len(self.program.readout) > limits.LAYER_PROBABILITY_QUBITS:
            raise LimitError(
                f"All probabilities of {len(self.program.readout)} qubits are past the limit of "
                f"{limits.LAYER_PROBABILITY_QUBITS} for gradients. Measure fewer, or use observables."
            )
        maps = [
            (bit.correction @ bit.confusion if self.corrected else bit.confusion) @ WALSH / 2
            for bit in self.program.readout
        ]
        return np.arange(self.outputs), reduce(np.kron, maps).T


class Parities:
    """Weighted sums of parities of a program's reported bits.

    Args:
        strings: [strings, bits], the bits in each parity.
        weights: [strings, outputs].
    """

    def __init__(
        self, program: Program, strings: np.ndarray, weights: np.ndarray, corrected: bool
    ) -> None:
        self.program, self.strings, self.weights = program, strings, weights
        self.corrected, self.outputs = corrected, weights.shape[1]
        # [bit, value]: what a reported bit counts as, and what a true bit does on average.
        self._reported = np.array(
            [WALSH[1] @ bit.correction if corrected else WALSH[1] for bit in program.readout]
        )
        confusions = [bit.confusion for bit in program.readout]
        self._true = np.einsum("br,brt->bt", self._reported, confusions)

    def exact(self, true: np.ndarray) -> np.ndarray:
        if true.shape[1] < 2**12 or len(self.strings) > 64:
            return on_each_bit(true, self._maps)[:, self._masks] @ self.weights
        return product_means(true, *self._halves) @ self.weights

    def sampled(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        seen = np.flatnonzero(counts.any(axis=0))
        parities = np.ones((len(seen), len(self.strings)))
        for bit, values in enumerate(bits_of(seen, len(self._reported)).T):
            parities[:, self.strings[:, bit]] *= self._reported[bit, values, None]
        each = parities @ self.weights
        frequencies = counts[:, seen] / counts.sum(axis=-1, keepdims=True)
        return frequencies @ each, frequencies @ each**2

    @cached_property
    def spread(self) -> Spread:
        """Of what one shot counts towards each sum."""
        gains = np.where(self.strings, np.abs(self._reported).max(axis=1), 1).prod(axis=1)
        sizes = gains[:, None] * np.abs(self.weights)
        reach = sizes.sum(axis=0)
        return Spread(-reach, reach, 2 * (self.strings.T @ sizes).max(axis=0))

    def as_z_strings(self) -> tuple[np.ndarray, np.ndarray]:
        """Z strings of the true bits, and the [strings, outputs] that give this summary.

        Readout error turns each Z into a Z + b, so a parity becomes a sum over its subsets.
        """
        expanded: dict[int, np.ndarray] = {}
        offsets, slopes = (self._true @ WALSH / 2).T
        for string, weight in zip(self.strings, self.weights, strict=True):
            terms = [(0, 1.0)]
            for bit in np.flatnonzero(string).tolist():
                mask = 1 << (len(string) - 1 - bit)
                without = [(m, c * offsets[bit]) for m, c in terms if abs(c * offsets[bit]) > 1e-9]
                terms = [(m | mask, c * slopes[bit]) for m, c in terms] + without
            for mask, coefficient in terms:
                expanded[mask] = expanded.get(mask, 0.0) + coefficient * weight
        return np.array(list(expanded)), np.array(list(expanded.values()))

    def each_alone(self) -> Iterator["Parities"]:
        """One summary for each string, on only its own light cone. Their values add up to this."""
        for string, weight in zip(self.strings, self.weights, strict=True):
            bits = np.flatnonzero(string).tolist()
            cone = self.program.light_cone(bits)
            yield Parities(cone, string[None, bits], weight[None], self.corrected)

    @cached_property
    def _maps(self) -> list[np.ndarray]:
        return [np.array([[1.0, 1.0], values]) for values in self._true]

    @cached_property
    def _halves(self) -> list[np.ndarray]:
        """Each string as a product of one vector over the high bits and one over the low bits."""
        factors = np.where(self.strings[:, :, None], self._true, 1.0)
        halves = np.array_split(factors.swapaxes(0, 1)[:, :, None], 2)
        return [reduce(kron, half)[:, 0] for half in halves]

    @cached_property
    def _masks(self) -> np.ndarray:
        return self.strings @ (1 << np.arange(self.strings.shape[1]))[::-1]


Summary = Probabilities | Parities


def read(summary: Summary, angles: np.ndarray, options: Options) -> Reading:
    program, shots = summary.program, options.shots
    engine = engines.choose(program, len(angles), options.engine, shots)
    require_size(len(angles) * summary.outputs)
    parts: Sequence[tuple[np.ndarray, np.ndarray]]
    if shots is not None:
        rng = options.rng()
        if engine.distributions is None:
            counts = (_count(sample_bits(program, row[None], engine, shots, rng)) for row in angles)
        else:
            counts = (
                rng.multinomial(shots, normalised(as_read(true, program.readout)))
                for true in engine.distributions(program, angles)
            )
        moments = map(summary.sampled, counts)
        parts = [(m, variance_of_mean(m, square, shots, summary.spread)) for m, square in moments]
    elif engine.distributions is None:
        rng = options.rng()
        means = (
            trajectories.average(program, r, summary.exact, summary.spread, options.stderr, rng)
            for r in angles
        )
        parts = [(mean[None], error[None] ** 2) for mean, error in means]
    else:
        if engine is engines.TRANSFER and isinstance(summary, Parities):
            varying = transfer.varying_columns(angles)
            direct = program.derived(
                (summary, varying),
                lambda: transfer.transfer_of(program, *summary.as_z_strings(), varying),
            )
            values = [direct.values(angles).astype(float)]
        else:
            values = [summary.exact(true) for true in engine.distributions(program, angles)]
        parts = [(value, np.zeros(value.shape)) for value in values]
    value, variance = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    return Reading(value, variance, engine.name)


def sample_bits(
    program: Program,
    angles: np.ndarray,
    engine: engines.Engine,
    shots: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """The reported bits, [rows, shots, bits]."""
    width = len(program.readout)
    require_size(len(angles) * shots * width)
    if engine.distributions is None:
        true = (trajectories.outcomes(program, row, shots, rng)[None] for row in angles)
    else:
        true = (bits_of(draw(p, shots, rng), width) for p in engine.distributions(program, angles))
    return np.concatenate([misread(bits, program.readout, rng) for bits in true])


def require_size(values: int) -> None:
    if values > limits.RESULT_VALUES:
        raise LimitError(
            f"The result would hold {values:,} numbers, past the limit of "
            f"{limits.RESULT_VALUES:,}. Use fewer rows or shots a call, or measure fewer qubits."
        )


def _count(bits: np.ndarray) -> np.ndarray:
    width = bits.shape[-1]
    return np.bincount(bits[0] @ (1 << np.arange(width))[::-1], minlength=2**width)[None]
