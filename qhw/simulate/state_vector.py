"""Circuits without noise, on qsim."""

from collections.abc import Iterable

import numpy as np

from qhw.noise import Program
from qhw.simulate import qsim
from qhw.simulate.distributions import marginal, squared
from qhw.simulate.fuse import Fused, fuse, in_row_blocks, unitary_factor


def blocks_of(program: Program) -> list[Fused]:
    return program.derived("unitary blocks", lambda: fuse(map(unitary_factor, program.ops)))


def amplitudes(program: Program, angles: np.ndarray) -> np.ndarray:
    """The final states, [rows, 2^wires], each up to a global phase."""
    blocks, width = blocks_of(program), len(program.wires)
    bits = [[width - 1 - wire for wire in block.qubits] for block in blocks]
    cos, sin = np.cos(angles / 2), np.sin(angles / 2)
    matrices = [block.matrices(cos, sin) for block in blocks]
    states = [
        qsim.evolve(width, zip(bits, (stack[row % len(stack)] for stack in matrices), strict=True))
        for row in range(len(angles))
    ]
    return states[0][None] if len(states) == 1 else np.array(states)


def distributions(program: Program, angles: np.ndarray) -> Iterable[np.ndarray]:
    def run(rows: np.ndarray) -> np.ndarray:
        probabilities = squared(amplitudes(program, rows))
        return marginal(probabilities, range(len(program.wires)), program.measured)

    return in_row_blocks(angles, 2 ** len(program.wires) + 16 * len(blocks_of(program)), run)
