"""Kernels in linear time: the chance of all zeros for every pair of two sets of parameters.

A barrier on all its qubits splits the circuit. The first half makes a state from the first set. The
measurement, pulled back through the second half, makes an observable from the second set. Their
inner product is that pair's probability, so N + M simulations stand for N × M circuits.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np

from qhw.compiler.matrices import WALSH
from qhw.compiler.ops import Wait
from qhw.core import limits
from qhw.core.angles import Params, bind
from qhw.core.errors import InputError, LimitError, unknown
from qhw.noise import Noise, Program, Target, program_of
from qhw.noise.program import Turn
from qhw.simulate import batched, density, engines, state_vector
from qhw.simulate.distributions import squared
from qhw.simulate.fuse import Fused, fuse, prepared, transfer_factor
from qhw.simulate.lanes import Sweep
from qhw.simulate.lanes.sweep import padded
from qhw.simulate.measure import require_size
from qhw.simulate.transfer import transposed, z_places

_BLOCK_VALUES = 2**25


def states(target: Target, params: Params, engine: str | None = None) -> np.ndarray:
    """The final state vectors of a circuit without noise, [rows, 2^n], up to global phases."""
    program = program_of(target)
    angles = _angles(program, params)
    return _amplitudes(program, len(angles), engine)(angles)


def state_overlaps(
    target: Target, first: Params, second: Params | None, engine: str | None
) -> np.ndarray:
    """|⟨φ(x)|φ(y)⟩|² for those states; `second` defaults to `first`."""
    program = program_of(target)
    xs = _angles(program, first)
    ys = xs if second is None else _angles(program, second)
    simulate = _amplitudes(program, len(xs), engine)
    size = 2 ** len(program.wires)
    return _all_pairs(xs, simulate, ys, simulate, lambda a, b: squared(a @ b.conj().T), size)


def zero_probabilities(
    target: Target, first: Params, second: Params, noise: Noise | None, engine: str | None
) -> np.ndarray:
    """The exact chance of reading all zeros, readout error included, as [first's, second's rows].

    `first` gives the symbols before the barrier, and `second` those after it.
    """
    program = program_of(target, noise)
    width = len(program.wires)
    if width > limits.NOISY_KERNEL_QUBITS:
        raise LimitError(
            f"A noisy kernel on {width} qubits is past the limit of {limits.NOISY_KERNEL_QUBITS}. "
            "Use fewer features."
        )
    if engine not in (None, "qsim", engines.DENSITY.name, engines.TRANSFER.name):
        raise unknown(
            "kernel engine", engine, ["qsim", engines.DENSITY.name, engines.TRANSFER.name]
        )
    on_qsim = width > limits.TRANSFER_QUBITS or engine not in (None, engines.TRANSFER.name)
    before, after = _halves(program, first, second)
    zeros = reduce(np.kron, (bit.confusion[0] @ WALSH / 2 for bit in program.readout))
    places = z_places(np.arange(len(zeros)), [2 * (width - 1 - w) for w in program.measured])
    prepared_states = _pauli_vectors(before, width, np.zeros(1, np.int64), np.ones(1), on_qsim)
    effects = _pauli_vectors(after, width, places, zeros, on_qsim)
    xs, ys = (_angles(program, params) for params in (first, second))
    return _all_pairs(xs, prepared_states, ys, effects, lambda a, b: a @ b.T, 4**width)


def _amplitudes(
    program: Program, rows: int, engine: str | None
) -> Callable[[np.ndarray], np.ndarray]:
    chosen = engines.choose(program, rows, engine)
    if chosen.noisy:
        raise InputError(f"The engine {chosen.name} gives no state vectors. Leave engine= out.")
    return partial((batched if chosen is engines.BATCHED else state_vector).amplitudes, program)


def _angles(program: Program, params: Params) -> np.ndarray:
    """The other half's symbols get values of this half, which no step here reads."""
    symbols = program.angles.symbols
    filler = dict.fromkeys(symbols, next(iter(params.values())))
    return program.angles(bind(symbols, filler | dict(params))[0])


def _halves(program: Program, first: Params, second: Params) -> tuple[list[Fused], list[Fused]]:
    ops = [step.op for step in program.steps]
    late = program.angles.columns_with(second)
    opening = next(
        (at for at, op in enumerate(ops) if isinstance(op, Turn) and op.column in late), len(ops)
    )
    cut = max(at for at, op in enumerate(ops[:opening]) if isinstance(op, Wait))
    early = program.angles.columns_with(first)
    assert not any(isinstance(op, Turn) and op.column in early for op in ops[cut:])
    before, after = (
        [transfer_factor(op) for op in half if not isinstance(op, Wait)]
        for half in (ops[:cut], ops[cut:])
    )
    return fuse(prepared(len(program.wires), before)), fuse(transposed(reversed(after)))


def _pauli_vectors(
    blocks: Sequence[Fused], width: int, places: np.ndarray, values: np.ndarray, on_qsim: bool
) -> Callable[[np.ndarray], np.ndarray]:
    """From [rows, angles] to [rows, 4^width]: the blocks applied to one starting vector."""
    start = np.zeros(4**width, np.float32)
    start[places] = values
    if on_qsim or not blocks:
        layout = dict.fromkeys(range(width), 2)

        def by_qsim(angles: np.ndarray) -> np.ndarray:
            gates = density.gates_of(blocks, layout, np.cos(angles), np.sin(angles))
            return np.array(
                [density.evolve_row(gates, r, 2 * width, start) for r in range(len(angles))]
            )

        return by_qsim
    bits = {wire: (2 * (width - wire) - 1, 2 * (width - wire) - 2) for wire in range(width)}
    sweep, every = Sweep(blocks, bits, growing=False), np.arange(4**width)
    lanes = places, padded(np.tile(values[:, None], 8))
    return lambda angles: sweep.forward(angles, every, start=lanes)[:, : len(angles)].T


def _all_pairs(
    xs: np.ndarray,
    left: Callable[[np.ndarray], np.ndarray],
    ys: np.ndarray,
    right: Callable[[np.ndarray], np.ndarray],
    product: Callable[[np.ndarray, np.ndarray], np.ndarray],
    size: int,
) -> np.ndarray:
    """In blocks that bound memory. The right side is simulated again only if it needs several."""
    require_size(len(xs) * len(ys))
    result = np.empty((len(xs), len(ys)))
    step = max(8, _BLOCK_VALUES // size)
    for j in range(0, len(ys), step):
        columns = right(ys[j : j + step])
        rows_step = min(step, max(8, 2**22 // len(columns)))
        for i in range(0, len(xs), rows_step):
            same = xs is ys and len(ys) <= step
            rows = columns[i : i + rows_step] if same else left(xs[i : i + rows_step])
            result[i : i + rows_step, j : j + step] = product(rows, columns)
    return np.clip(result, 0, 1, out=result)
