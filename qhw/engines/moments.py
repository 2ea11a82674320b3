"""Shot noise for an engine that has only expectations, from the mean square of one shot."""

from dataclasses import replace

import numpy as np

from qhw.core import limits
from qhw.core.errors import LimitError
from qhw.engines.summaries import Parities
from qhw.noise import Program, Readout


def squares_of(program: Program, summary: Parities) -> tuple[Program, Parities]:
    """Those whose values are the mean squares of this summary of reported bits.

    The program reads each wire twice, and its second bit counts as the square of the first.
    """
    members = [np.flatnonzero(column) for column in summary.weights.T]
    if (count := sum(len(some) * (len(some) + 1) // 2 for some in members)) > limits.PAULI_PAIRS:
        raise LimitError(
            f"The shot noise of these observables takes {count:,} pairs of their strings, past the "
            f"limit of {limits.PAULI_PAIRS:,}. Leave shots= out, or use shorter sums."
        )
    strings, weights = [], []
    for output, some in enumerate(members):
        first, second = (some[at] for at in np.triu_indices(len(some)))
        one, other = summary.strings[first], summary.strings[second]
        strings.append(np.hstack([one ^ other, one & other]))
        own = summary.weights[first, output] * summary.weights[second, output]
        weights.append(np.outer(own * (1 + (first != second)), np.eye(1, summary.outputs, output)))
    confusions = np.array([bit.confusion for bit in program.readout])
    values = [np.einsum("br,brt->bt", summary.values**power, confusions) for power in (1, 2)]
    twice = tuple(Readout(wire) for wire in 2 * program.measured)
    squares = Parities(np.vstack(strings), np.vstack(weights), np.vstack(values))
    return replace(program, readout=twice), squares


def drawn_means(
    mean: np.ndarray, square: np.ndarray, shots: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and mean square of that many shots, each of which gives ±√square.

    That is the true distribution for one Pauli string, and has the true variance for a sum.
    """
    size = np.sqrt(np.maximum(square, mean**2))
    chance = (1 + np.divide(mean, size, out=np.zeros(mean.shape), where=size > 0)) / 2
    drawn = size * (2 * rng.binomial(shots, np.clip(chance, 0, 1)) / shots - 1)
    return drawn, size**2
