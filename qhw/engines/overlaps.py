"""Kernels in linear time: the chance of all zeros for every pair of two sets of parameters.

A barrier on all its qubits splits the circuit. The first half makes a state from the first set. The
measurement, pulled back through the second half, makes an observable from the second set. Their
inner product is that pair's probability, so N + M simulations stand for N × M circuits.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np

from qhw.circuit.angles import Params, bind
from qhw.circuit.matrices import WALSH
from qhw.circuit.ops import Wait
from qhw.core import limits
from qhw.core.errors import InputError, LimitError, unknown
from qhw.core.progress import Waiting, require_within_limits, stretch, ticking
from qhw.engines import batched, selection
from qhw.engines.distributions import require_result_size, squared
from qhw.engines.fuse import Fused, fuse, prepared, transfer_factor
from qhw.engines.lanes import Sweep
from qhw.engines.lanes.sweep import padded, seconds_a_block
from qhw.engines.overlap_trajectories import drawn_halves
from qhw.engines.pauli_vectors import z_places
from qhw.engines.protocol import Batch, Engine, Job
from qhw.engines.pullback import transposed
from qhw.engines.qsim import density, state_vector
from qhw.engines.summaries import Outcomes
from qhw.noise import Fade, Instruction, Program, Target, Turn, program_of

_BLOCK_VALUES = 2**25
_SHARE_OF_THE_STATES = 0.9  # of a kernel's time, if each is simulated only once
_SECONDS_A_PRODUCT, _BYTES_A_VALUE = 0.05e-9, 32  # of two real entries; of both sides' copies
_KERNEL_ENGINES = selection.DENSITY, selection.TRAJECTORIES, selection.TRANSFER


def states(target: Target, params: Params, engine: str | None = None) -> np.ndarray:
    """The final state vectors of a circuit without noise, [rows, 2^n], up to global phases."""
    program = program_of(target)
    angles = _angles(program, params)
    return _amplitudes(program, angles, engine)(angles)


def state_overlaps(
    target: Target, first: Params, second: Params | None, engine: str | None
) -> np.ndarray:
    """|⟨φ(x)|φ(y)⟩|² for those states; `second` defaults to `first`."""
    program = program_of(target)
    xs = _angles(program, first)
    ys = xs if second is None else _angles(program, second)
    simulate = _amplitudes(program, xs, engine)
    size = 2 ** len(program.wires)
    seconds = _chosen(program, xs, engine).cost(_job(program), Batch(xs)) / len(xs)
    with _waiting(xs, ys, seconds, size):
        return _all_pairs(xs, simulate, ys, simulate, _squared_overlaps, size)


def split_products(
    program: Program,
    first: Params,
    second: Params,
    counts: np.ndarray,
    engine: str | None,
    draws: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """The mean product of what the reported bits count as, as [first's rows, second's rows].

    Args:
        first, second: The symbols before the barrier, and those after it.
        counts: [bit, reported value]. With (1, 0) for each, the result is the chance of all zeros.
        draws: How many trajectories to average if the result cannot be exact.
    """
    width, names = len(program.wires), [engine.name for engine in _KERNEL_ENGINES]
    if engine not in (None, "qsim", *names):
        raise unknown("kernel engine", engine, ["qsim", *names])
    before, after = _halves(program, first, second)
    effects = np.einsum("br,brt->bt", counts, [bit.confusion for bit in program.readout])
    xs, ys = (_angles(program, params) for params in (first, second))
    too_wide = width > limits.NOISY_KERNEL_QUBITS
    if too_wide and engine in (selection.DENSITY.name, selection.TRANSFER.name):
        raise LimitError(
            f"An exact noisy kernel holds {limits.NOISY_KERNEL_QUBITS} qubits, not {width}."
        )
    if too_wide or engine == selection.TRAJECTORIES.name:
        _chosen(program, xs[:1], selection.TRAJECTORIES.name)
        total = np.zeros((len(xs), len(ys)))
        halves = drawn_halves(program, before, after, effects, draws, rng)
        seconds = selection.STATE_VECTOR.cost(_job(program), Batch(xs)) / len(xs) / 2
        with _waiting(xs, ys, seconds, 2**width, trajectories=draws):
            for _, (state, effect, weight) in zip(ticking(range(draws)), halves, strict=True):
                left, right = partial(state.amplitudes, sign=1), partial(effect.amplitudes, sign=-1)
                total += weight * _all_pairs(xs, left, ys, right, _squared_overlaps, 2**width)
        return total

    on_qsim = width > limits.TRANSFER_QUBITS or engine not in (None, selection.TRANSFER.name)
    strings = reduce(np.kron, effects @ WALSH / 2)
    places = z_places(np.arange(len(strings)), [2 * (width - 1 - w) for w in program.measured])
    forwards, backwards = program.derived(
        "halves",
        lambda: (
            fuse(prepared(width, map(transfer_factor, before))),
            fuse(transposed(map(transfer_factor, reversed(after)))),
        ),
    )
    states = _pauli_vectors(forwards, width, np.zeros(1, np.int64), np.ones(1), on_qsim)
    pulled = _pauli_vectors(backwards, width, places, strings, on_qsim)

    def products(offset: np.ndarray | float) -> np.ndarray:
        return _all_pairs(xs + offset, states, ys + offset, pulled, lambda a, b: a @ b.T, 4**width)

    repeats = 1 if program.draws is None else len(program.draws.weights)
    seconds = len(forwards) * seconds_a_block(len(xs), 4**width) / len(xs)
    with _waiting(xs, ys, seconds, 4**width, repeats):
        if program.draws is None:
            return products(0.0)
        drawn = zip(ticking(program.draws.offsets), program.draws.weights, strict=True)
        return reduce(np.add, (weight * products(offset) for offset, weight in drawn))


def _waiting(
    xs: np.ndarray,
    ys: np.ndarray,
    seconds_a_row: float,
    size: int,
    repeats: int = 1,
    trajectories: int = 1,
) -> Waiting:
    """For `_all_pairs` of vectors of that size."""
    step, pairs = _rows_a_block(size), len(xs) * len(ys)
    require_result_size(pairs)
    simulated = len(ys) + len(xs) * -(-len(ys) // step)
    once = simulated * seconds_a_row + pairs * size * _SECONDS_A_PRODUCT
    seconds = repeats * trajectories * once
    memory = 8 * pairs + _BYTES_A_VALUE * size * min(step, max(len(xs), len(ys)))
    require_within_limits(seconds, memory, {"rows": len(xs), "trajectories": trajectories})
    return Waiting("computing a kernel", seconds)


def _rows_a_block(size: int) -> int:
    return max(8, _BLOCK_VALUES // size)


def _squared_overlaps(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """In double precision, so that an entry does not depend on the rows around it."""
    return squared(a.astype(complex) @ b.conj().T.astype(complex))


def _amplitudes(
    program: Program, angles: np.ndarray, engine: str | None
) -> Callable[[np.ndarray], np.ndarray]:
    chosen = _chosen(program, angles, engine)
    if chosen not in (selection.BATCHED, selection.STATE_VECTOR):
        raise InputError(f"The engine {chosen.name} gives no state vectors. Leave engine= out.")
    return partial((batched if chosen is selection.BATCHED else state_vector).amplitudes, program)


def _chosen(program: Program, angles: np.ndarray, engine: str | None) -> Engine:
    return selection.choose(_job(program), Batch(angles), selection.candidates(engine))


def _job(program: Program) -> Job:
    return Job(program, Outcomes.of(len(program.readout)))


def _angles(program: Program, params: Params) -> np.ndarray:
    """The other half's symbols get values of this half, which no step here reads."""
    symbols = program.angles.symbols
    filler = dict.fromkeys(symbols, next(iter(params.values())))
    return program.angles(bind(symbols, filler | dict(params))[0])


def _halves(
    program: Program, first: Params, second: Params
) -> tuple[list[Instruction], list[Instruction]]:
    ops = [step.op for step in program.steps]
    late = program.angles.columns_with(second)
    opening = next(
        (at for at, op in enumerate(ops) if isinstance(op, Turn | Fade) and op.column in late),
        len(ops),
    )
    cut = max(at for at, op in enumerate(ops[:opening]) if isinstance(op, Wait))
    early = program.angles.columns_with(first)
    assert not any(isinstance(op, Turn | Fade) and op.column in early for op in ops[cut:])
    before, after = (
        [op for op in half if not isinstance(op, Wait)] for half in (ops[:cut], ops[cut:])
    )
    return before, after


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
    result = np.empty((len(xs), len(ys)))
    step = _rows_a_block(size)
    for j in ticking(range(0, len(ys), step)):
        same = xs is ys and len(ys) <= step
        share = (
            _SHARE_OF_THE_STATES if same else min(step, len(ys)) / (len(xs) + min(step, len(ys)))
        )
        with stretch(0, share):
            columns = right(ys[j : j + step])
        rows_step = min(step, max(8, 2**22 // len(columns)))
        for i in ticking(range(0, len(xs), rows_step), within=(share, 1)):
            rows = columns[i : i + rows_step] if same else left(xs[i : i + rows_step])
            result[i : i + rows_step, j : j + step] = product(rows, columns)
    return result
