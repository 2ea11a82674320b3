"""Noise too wide for a density matrix, as an average of random pure states on qsim."""

from collections.abc import Callable, Iterator

import numpy as np

from qhw.compiler.matrices import rotation
from qhw.compiler.ops import Gate
from qhw.core.threads import one_blas_thread
from qhw.noise import Program
from qhw.noise.channels import kraus_operators
from qhw.noise.program import Turn
from qhw.simulate import qsim
from qhw.simulate.distributions import marginal, squared
from qhw.simulate.shots import Spread, variance_of_mean

_FEWEST = 200
_ROUND = 50


@one_blas_thread()
def average(
    program: Program,
    angles: np.ndarray,
    summarise: Callable[[np.ndarray], np.ndarray],
    spread: Spread,
    stderr: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard error of a linear summary of the distribution, for one row of angles.

    Runs until no standard error is above `stderr`.
    """
    width = len(program.wires)
    runner = qsim.Trajectories(width, _gates(program, angles))
    count, total, squares, largest = 0, np.zeros(()), np.zeros(()), 0.0
    while True:
        for seed in _seeds(_ROUND if count else _FEWEST, rng):
            probabilities = marginal(
                squared(runner.state(seed))[None], range(width), program.measured
            )
            summary = summarise(probabilities)[0] / probabilities.sum(dtype=float)
            count, total, squares = count + 1, total + summary, squares + summary**2
            largest = max(largest, np.abs(summary).max())
        mean = total / count
        if program.is_unitary:
            return mean, np.zeros(mean.shape)
        # An error can move the largest value seen to another output, or turn its sign.
        moved = spread._replace(step=largest + np.abs(mean))
        error = np.sqrt(variance_of_mean(mean, squares / count, count, moved))
        if error.max() <= stderr:
            return mean, error


def outcomes(
    program: Program, angles: np.ndarray, shots: int, rng: np.random.Generator
) -> np.ndarray:
    """The true bits of the measured wires, [shots, bits], from one trajectory a shot."""
    width = len(program.wires)
    measure = [width - 1 - wire for wire in program.measured]
    runner = qsim.Trajectories(width, _gates(program, angles), measure)
    return np.array([runner.outcome(seed) for seed in _seeds(shots, rng)], np.uint8)


def _seeds(count: int, rng: np.random.Generator) -> list[int]:
    return rng.integers(2**31, size=count).tolist()


def _gates(program: Program, angles: np.ndarray) -> Iterator[qsim.MatrixOn]:
    for op in program.ops:
        bits = [len(program.wires) - 1 - wire for wire in op.qubits]
        if isinstance(op, Turn):
            yield bits, rotation(op.word, float(angles[op.column]))
        else:
            yield bits, op.matrix if isinstance(op, Gate) else np.array(kraus_operators(op))
