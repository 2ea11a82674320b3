"""Reversible circuits on basis states, for many inputs and any number of qubits.

With noise, this is exact for the block-mode circuit with fresh random Z gates between its blocks on
every shot. Those leave the ideal result unchanged and make each block's effect a table
P(bits out | bits in), which is worked out once. They also stop coherent errors from adding up
across blocks, so the engine's name says "twirled".
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import sympy

from qhw.circuit.angles import Angle
from qhw.circuit.native import NativeOp
from qhw.circuit.ops import Rotation
from qhw.compiler import Compiled, native_gate
from qhw.core import limits
from qhw.core.errors import InputError, require_count
from qhw.core.estimate import Estimate
from qhw.core.seeds import Seed, random_generator
from qhw.core.threads import cores, map_in_threads
from qhw.engines import Spread, require_result_size, variance_of_mean
from qhw.engines.bitsliced import kernels
from qhw.engines.bitsliced.tables import chance_of_one, tables_of
from qhw.noise import Noise, Target, noise_or_default, program_of, runnable

ENGINE, TWIRLED = "bit-sliced", "bit-sliced, twirled"


def run_reversible(
    target: Target,
    inputs: Mapping[Any, np.ndarray],
    *,
    shots: int = 1,
    noise: Noise | None = None,
    seed: Seed = None,
    by_rotation: bool = False,
) -> Estimate:
    """For each input, the fraction of shots in which each measured bit read 1: [bits, inputs].

    Args:
        target: A circuit of X, CNOT, Toffoli and SWAP gates, or one compiled with `blocks=True`.
        inputs: For some logical qubits, a 1-D array of their starting bits; the others start as 0.
            On a device, a 1 is loaded by a noisy X gate just before the qubit's first block.
        by_rotation: Load both 0 and 1 by the pulses of `loading_from_symbols` instead.
    """
    shapes = {np.shape(bits) for bits in inputs.values()}
    if len(shapes) != 1 or len(min(shapes)) != 1:
        raise InputError(f"The inputs must be 1-D arrays of one length, not of shapes {shapes}.")
    ((count,),) = shapes
    words = {qubit: packed(np.asarray(bits, dtype=bool), 1)[0] for qubit, bits in inputs.items()}
    counts, shots, noisy = _counts(
        target, words, count, shots, noise, seed, majority=False, by_rotation=by_rotation
    )
    require_result_size(count * counts.shape[1])
    value = np.array([unpacked(digits, count) / shots for digits in counts.swapaxes(0, 1)])
    if not noisy:
        return Estimate(value, np.zeros(value.shape), ENGINE)
    variance = variance_of_mean(value, value, shots, Spread(0.0, 1.0, 1.0))
    return Estimate(value, np.sqrt(variance), TWIRLED)


def run_packed(
    target: Target,
    inputs: Mapping[Any, np.ndarray],
    *,
    shots: int = 1,
    noise: Noise | None = None,
    seed: Seed = None,
    count: int | None = None,
) -> np.ndarray:
    """The same on rows from `packed`: [measured bit, word], set where most shots read 1.

    Args:
        count: How many numbers were packed. The padding after them then takes no time for errors.
    """
    return _counts(target, inputs, count, shots, noise, seed, majority=True)[0][-1]


def exact_chances(
    compiled: Compiled,
    inputs: Sequence[Any],
    noise: Noise | None = None,
    *,
    by_rotation: bool = False,
) -> np.ndarray:
    """What `run_reversible` tends to with many shots, for a narrow circuit that measures one bit.

    There is a chance for each number that the qubits of `inputs` can hold, the first its lowest bit.
    """
    loaded = tuple(map(compiled.qubits.index, inputs))
    noise = noise_or_default(noise)
    require_result_size(2 ** len(compiled.touched))

    def of_each_input() -> np.ndarray:
        tables = tables_of(compiled, noise, loaded, by_rotation)
        (_,) = tables.read
        state = np.zeros((tables.width, 2 ** len(loaded)), int)
        for bit, at in enumerate(loaded):
            state[tables.start[at]] = np.arange(2 ** len(loaded)) >> bit & 1
        return chance_of_one(tables)[tuple(state)]

    return program_of(compiled, noise).derived(("chances", loaded, by_rotation), of_each_input)


def loading_from_symbols(
    compiled: Compiled, inputs: Mapping[Any, np.ndarray]
) -> tuple[Compiled, dict[str, np.ndarray]]:
    """The circuit with native gates in front that set those bits, and their parameters.

    In this form any engine can run it. Under noise, `twirled_rows` gives what this engine predicts.
    """
    ops, params = (
        [],
        {f"in{at}": np.pi * np.asarray(bits) for at, bits in enumerate(inputs.values())},
    )
    for name, qubit in zip(params, inputs, strict=True):
        on = compiled.start[compiled.qubits.index(qubit)]
        ops += native_gate(
            Rotation((on,), "X", Angle.of(sympy.Symbol(name))), compiled.device.one_qubit_gates
        )
    return replace(compiled, ops=(*ops, *compiled.ops), symbols=tuple(params), blocks=None), params


def twirled_rows(
    compiled: Compiled, inputs: Mapping[Any, np.ndarray], seed: Seed = None
) -> tuple[Compiled, dict[str, np.ndarray]]:
    """As `loading_from_symbols`, with a Z rotation on each qubit that enters a block.

    Each row draws their angles from 0 and π. They are virtual, so they cost a chip nothing, and the
    mean over many rows of one input is what `run_reversible` predicts for it, `by_rotation`.
    """
    if compiled.blocks is None:
        raise InputError("Twirling needs a circuit compiled with blocks=True.")
    entering = {block.start: block.qubits for block in compiled.blocks if block.stop > block.start}
    in_use = {compiled.start[compiled.qubits.index(qubit)] for qubit in inputs}
    ops: list[Any] = []
    names: list[str] = []
    for position, op in enumerate(compiled.ops):
        for qubit in entering.get(position, ()):
            if qubit in in_use:  # otherwise it is still 0
                names.append(f"twirl{len(names)}")
                ops.append(NativeOp((qubit,), "rz", (Angle.of(sympy.Symbol(names[-1])),)))
            in_use.add(qubit)
        ops.append(op)
    loaded, params = loading_from_symbols(replace(compiled, ops=tuple(ops), blocks=None), inputs)
    flips = random_generator(seed).integers(2, size=(len(names), len(params["in0"])))
    params |= dict(zip(names, np.pi * flips, strict=True))
    return replace(loaded, symbols=tuple(params)), params


def packed(values: np.ndarray, bits: int) -> np.ndarray:
    """Whole numbers as [bit, word], the lowest bit first, 64 numbers to a word."""
    values = np.ascontiguousarray(values).ravel()
    words = np.zeros((bits, -(-len(values) // (64 * kernels.WORDS)) * kernels.WORDS), "<u8")
    for byte in range(min(-(-bits // 8), values.itemsize)):
        eight = np.ascontiguousarray(values.view(np.uint8)[byte :: values.itemsize])
        for bit, row in enumerate(words[8 * byte : 8 * byte + 8].view(np.uint8)):
            row[: -(-len(values) // 8)] = np.packbits(eight & (1 << bit), bitorder="little")
    return words


def unpacked(words: np.ndarray, count: int) -> np.ndarray:
    """The inverse of `packed`, in the narrowest unsigned type."""
    values = np.zeros(count, np.min_scalar_type(2 ** len(words) - 1))
    for row in np.ascontiguousarray(words)[::-1]:
        values += values
        values |= np.unpackbits(row.view(np.uint8), count=count, bitorder="little")
    return values


def _counts(
    target: Target,
    inputs: Mapping[Any, np.ndarray],
    count: int | None,
    shots: int,
    noise: Noise | None,
    seed: Seed,
    *,
    majority: bool,
    by_rotation: bool = False,
) -> tuple[np.ndarray, int, bool]:
    """How often each bit read 1, as [binary digit, bit, word]; the shots run; and if noise acted.

    With `majority` the counts start so that the highest digit is set just if most shots read 1.
    """
    shots = require_count("shots", shots, limits.SHOTS)
    position = {qubit: at for at, qubit in enumerate(runnable(target).qubits)}
    if not inputs or not inputs.keys() <= position.keys():
        raise InputError("inputs must map one or more of the circuit's qubits to arrays of bits.")
    loaded = tuple(position[qubit] for qubit in inputs)
    tables = tables_of(runnable(target), noise_or_default(noise), loaded, by_rotation)
    noisy = bool((tables.arrays[1] >= 0).any())
    shots = shots if noisy else 1
    words, wires = np.array(list(inputs.values())), np.array([tables.start[at] for at in loaded])
    digits = (shots // 2).bit_length() + 1
    counts = np.zeros((digits, len(tables.read), words.shape[1]), np.uint64)
    start = (2 ** (digits - 1) - shots // 2 - 1) * majority
    counts[[digit for digit in range(digits) if start >> digit & 1]] = ~np.uint64(0)
    chunks = words.shape[1] // kernels.WORDS
    seeds = random_generator(seed).integers(2**64, size=chunks, dtype=np.uint64)
    job = *tables.arrays, tables.width, wires, words, count or 64 * words.shape[1], tables.read
    map_in_threads(
        lambda share: kernels.run_chunks(*job, shots, seeds, share, counts),
        np.array_split(np.arange(chunks), max(1, min(cores(), chunks))),
    )
    return counts, shots, noisy
