"""State vectors for a batch on few qubits, where a call to qsim costs more than its gates."""

from collections.abc import Iterable

import numpy as np

from qhw.compiler.matrices import I2
from qhw.noise import Program
from qhw.simulate.distributions import marginal
from qhw.simulate.fuse import Factor, Fused, in_row_blocks
from qhw.simulate.lanes import Sweep
from qhw.simulate.lanes.sweep import padded
from qhw.simulate.state_vector import blocks_of

# One more wire, the lowest bit, tells the real part of an amplitude from the imaginary part.
_PART = -1
_ONE_AND_I = np.array([[1], [1j]])


def amplitudes(program: Program, angles: np.ndarray) -> np.ndarray:
    """The final states, [rows, 2^wires], each up to a global phase."""
    parts = _parts(program, angles)
    return (parts[:, 0] + 1j * parts[:, 1]).T


def distributions(program: Program, angles: np.ndarray) -> Iterable[np.ndarray]:
    def run(rows: np.ndarray) -> np.ndarray:
        parts = _parts(program, rows)
        probabilities = np.einsum("ipr,ipr->ir", parts, parts).T
        return marginal(probabilities, range(len(program.wires)), program.measured)

    return in_row_blocks(angles, 2 ** len(program.wires), run)


def gradient(program: Program, angles: np.ndarray, upstream: np.ndarray) -> np.ndarray:
    """Of Σ upstream · distributions, as [rows, angles]."""
    sweep, places = program.derived("batched", lambda: _plan(program))
    width = len(program.wires)
    bits = np.arange(2**width)[:, None] >> (width - 1 - np.array(program.measured)) & 1
    by_state = upstream.T[bits @ (1 << np.arange(bits.shape[1]))[::-1], None]
    back = padded((_parts(program, angles) * by_state).reshape(-1, len(angles)))
    result = np.zeros(angles.shape)  # the 2 of the square and the half of the angle cancel
    result[:, sweep.columns] = sweep.backward(angles / 2, places, back)[0][:, : len(angles)].T
    return result


def _parts(program: Program, angles: np.ndarray) -> np.ndarray:
    sweep, places = program.derived("batched", lambda: _plan(program))
    return sweep.forward(angles / 2, places)[:, : len(angles)].reshape(-1, 2, len(angles))


def _plan(program: Program) -> tuple[Sweep, np.ndarray]:
    width = len(program.wires)
    blocks = blocks_of(program) or [Fused((0,), [Factor((0,), I2)])]
    used = dict.fromkeys(
        [_PART, *(wire for block in blocks for wire in block.qubits), *range(width)]
    )
    bits = {wire: (rank,) for rank, wire in enumerate(used)}
    # All turns about one axis share their matrices.
    distinct = {id(factor.matrix): factor.matrix for block in blocks for factor in block.factors}
    embedded = {key: _as_real(matrix) for key, matrix in distinct.items()}
    real = [
        Fused(
            (*qubits, _PART),
            [Factor((*on, _PART), embedded[id(matrix)], column) for on, matrix, column in factors],
        )
        for qubits, factors in blocks
    ]
    index = np.arange(2 ** len(used)).reshape((2,) * len(used))
    places = index.transpose([width - bits[wire][0] for wire in (*range(width), _PART)]).ravel()
    return Sweep(real, bits, growing=True), places


def _as_real(matrix: np.ndarray) -> np.ndarray:
    """Each entry a + ib as the block [[a, −b], [b, a]]."""
    rows = np.multiply(matrix.conj()[..., None, :], _ONE_AND_I, order="C").view(float)
    return rows.reshape(*matrix.shape[:-2], 2 * matrix.shape[-1], -1)
