"""The engines by name, which of them can run a job, and which is fastest at it."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from qhw.core import limits
from qhw.core.errors import InputError, LimitError, unknown
from qhw.noise import Program
from qhw.simulate import batched, density, state_vector, transfer


class Engine(NamedTuple):
    """
    Attributes:
        distributions: From [rows, angles], the exact distributions of the measured wires before
            readout, a few rows at a time. None for the engine that samples.
        most_qubits: In a job's light cone.
    """

    name: str
    distributions: Callable[[Program, np.ndarray], Iterable[np.ndarray]] | None
    most_qubits: int
    noisy: bool


STATE_VECTOR = Engine("qsim-state-vector", state_vector.distributions, limits.STATE_BITS, False)
BATCHED = Engine("batched-state-vector", batched.distributions, 2 * limits.TRANSFER_QUBITS, False)
DENSITY = Engine("qsim-density-matrix", density.distributions, limits.DEVICE_QUBITS, True)
TRAJECTORIES = Engine("qsim-trajectories", None, limits.STATE_BITS, True)
TRANSFER = Engine("transfer", transfer.distributions, limits.TRANSFER_QUBITS, True)
ENGINES = {e.name: e for e in (STATE_VECTOR, BATCHED, DENSITY, TRAJECTORIES, TRANSFER)}

# Beyond this, the default prefers trajectories to the time and memory of a density matrix.
_USUAL_DENSITY_BITS = 26


def choose(program: Program, rows: int, name: str | None, shots: int | None = None) -> Engine:
    """The named engine if it can run the job; for None the fastest, for "qsim" the fastest of those."""
    width = len(program.wires)
    if name is None or name == "qsim":
        engine = _fastest(program, rows, shots, only_qsim=name == "qsim")
    elif name in ENGINES:
        engine = ENGINES[name]
    else:
        raise unknown("engine", name, [*ENGINES, "qsim"])
    if not (engine.noisy or program.is_unitary):
        raise InputError(f"The engine {engine.name} cannot simulate noise. Leave engine= out.")
    if width > engine.most_qubits:
        raise LimitError(
            f"The result depends on {width} qubits, and {engine.name} holds at most "
            f"{engine.most_qubits}. Measure fewer qubits, or use a narrower or shallower circuit."
        )
    if engine is DENSITY and (bits := _density_bits(program)) > limits.STATE_BITS:
        raise LimitError(
            f"The density matrix needs 2^{bits} entries, past the limit of 2^{limits.STATE_BITS}. "
            f"{limits.STATE_BITS // 2} qubits always fit, and qsim-trajectories takes "
            f"{limits.STATE_BITS}."
        )
    return engine


def _fastest(program: Program, rows: int, shots: int | None, *, only_qsim: bool) -> Engine:
    """The thresholds come from benchmarks/simulating.py. Eight rows cost Numba the same as one."""
    width = len(program.wires)
    if program.is_unitary:
        in_lanes = width <= (16 if rows >= 6 else 11)
        return BATCHED if in_lanes and not only_qsim else STATE_VECTOR
    if not only_qsim and width <= (9 if rows >= 6 else 6):
        return TRANSFER
    bits = _density_bits(program)
    if bits > (_USUAL_DENSITY_BITS if width <= limits.STATE_BITS else limits.STATE_BITS):
        return TRAJECTORIES
    # A shot costs one trajectory, and is just as exact.
    if shots is not None and width <= limits.STATE_BITS:
        exact = sum(len(stage.blocks) * 2**stage.bits for stage in density.stages_of(program))
        if len(program.ops) * (shots * (2**width / 150 + 300) + 8000) < exact:
            return TRAJECTORIES
    return DENSITY


def _density_bits(program: Program) -> int:
    if len(program.readout) > limits.STATE_BITS:
        return len(program.readout)
    return max(stage.bits for stage in density.stages_of(program))
