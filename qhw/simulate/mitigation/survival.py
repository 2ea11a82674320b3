"""How much of a Pauli string's signal survives a circuit, from random paths back through it.

An expectation is a sum over paths of Pauli strings, and Pauli noise damps each path by a known
factor. Their mean, weighted by the paths' squares, is the slope of the noisy value against the ideal
one over random angles. For a Clifford circuit there is one path, and the mean is exact.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from qhw.circuit.matrices import rotation
from qhw.circuit.native import NativeOp, ideal_ops
from qhw.circuit.ops import Gate, PlainGate
from qhw.compiler import Compiled
from qhw.noise import Depolarize, Relax, transfer_matrix

_Z = 3  # in the order I, X, Y, Z
_ENOUGH_PATHS = 32
_ANY_ANGLE = np.pi / 4  # its squared sine and cosine are those of a random angle, on average


class Paths(NamedTuple):
    """
    Attributes:
        kept: What the errors leave of each.
        counts: Whether it ends in I and Z alone, as it must to add to the value.
    """

    kept: np.ndarray
    counts: np.ndarray

    def survival(self, groups: int) -> np.ndarray:
        """Of each equal group. Where too few paths count, all of them stand in."""
        kept, counts = self.kept.reshape(groups, -1), self.counts.reshape(groups, -1)
        used = counts | (counts.sum(axis=1, keepdims=True) < _ENOUGH_PATHS)
        return (kept * used).sum(axis=1) / used.sum(axis=1)


def followed_back(
    circuit: Compiled, errors: list[list[Depolarize | Relax]], strings: np.ndarray
) -> Paths:
    """One path from each of the Z strings [paths, measured bits]."""
    rng, kept = np.random.default_rng(0), np.ones(len(strings))
    letters = {qubit: np.zeros(len(strings), np.intp) for qubit in circuit.touched}
    letters.update(zip(circuit.measured, _Z * strings.T.astype(np.intp), strict=True))
    for on, (chances, damped) in _steps(circuit, errors):
        before = letters[on[0]] if len(on) == 1 else 4 * letters[on[0]] + letters[on[1]]
        if chances.max(axis=1).min() > 1 - 1e-9:
            after = chances.argmax(axis=1)[before]
        else:
            # Row k's cumulative chances run from k to k + 1, so one search serves all paths.
            edges = chances.cumsum()
            after = np.searchsorted(edges, before + rng.uniform(1e-9, 1 - 1e-9, len(kept)))
            after %= len(chances)
        kept *= damped[before, after] / chances[before, after]
        letters.update(zip(on, [after] if len(on) == 1 else divmod(after, 4), strict=True))
    return Paths(kept, np.all([letter % _Z == 0 for letter in letters.values()], axis=0))


def _steps(
    circuit: Compiled, errors: list[list[Depolarize | Relax]]
) -> Iterator[tuple[tuple[int, ...], np.ndarray]]:
    """Last first, with one-qubit steps merged: each branch's chance, and that times its damping."""
    runs: dict[int, np.ndarray] = defaultdict(lambda: np.array([np.eye(4)] * 2))
    for op, following in zip(circuit.ops[::-1], errors[::-1], strict=True):
        gates = ideal_ops(op) if isinstance(op, NativeOp) else []
        parts: list[PlainGate | Depolarize | Relax] = [*gates, *following]
        for part in reversed(parts):
            if len(part.qubits) == 1:
                runs[part.qubits[0]] = runs[part.qubits[0]] @ _branches(part)
                continue
            yield from (((qubit,), runs.pop(qubit)) for qubit in part.qubits if qubit in runs)
            yield part.qubits, _branches(part)
    yield from (((qubit,), run) for qubit, run in runs.items())


def _branches(part: PlainGate | Depolarize | Relax) -> np.ndarray:
    if isinstance(part, Depolarize | Relax):
        damping = np.diag(transfer_matrix(part))
        return np.array([np.eye(len(damping)), np.diag(damping)])
    if not isinstance(part, Gate):
        angle = _ANY_ANGLE if part.angle.terms else part.angle.constant
        part = Gate(part.qubits, rotation(part.word, angle))
    return np.array([transfer_matrix(part) ** 2] * 2)
