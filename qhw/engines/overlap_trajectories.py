"""Kernels in linear time where the circuit is too wide for exact noise.

One draw replaces each channel by one of its Kraus operators, divided by the root of the chance of
drawing it. That chance does not depend on the state, so it serves the adjoint channels as well, and
the mean of |⟨effect|state⟩|² over draws is the exact probability.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from qhw.circuit.matrices import I2, X, dagger
from qhw.circuit.ops import Gate
from qhw.noise import Instruction, Program, Step, Turn, kraus_operators


def drawn_halves(
    program: Program,
    before: Sequence[Instruction],
    after: Sequence[Instruction],
    effects: np.ndarray,
    draws: int,
    rng: np.random.Generator,
) -> Iterator[tuple[Program, Program, float]]:
    """For each draw: the first half; the second reversed, to run at minus its angles; and a weight.

    Args:
        effects: [measured bit, true value], what each contributes to the product that is read.
    """
    choices = [[_choices(op) for op in half] for half in (before, after[::-1])]
    sizes = np.abs(effects).sum(axis=1)
    for _ in range(draws):
        bits = (rng.random(len(effects)) * sizes < np.abs(effects[:, 1])).astype(int)
        sign = np.prod(np.sign(effects[np.arange(len(bits)), bits]))
        flips = [
            Gate((w,), X if bit else I2) for w, bit in zip(program.measured, bits, strict=True)
        ]
        first, second = (
            [
                ops[edges.searchsorted(u)]
                for (ops, edges), u in zip(half, rng.random(len(half)), strict=True)
            ]
            for half in choices
        )
        second = [
            op if isinstance(op, Turn) else Gate(op.qubits, dagger(op.matrix)) for op in second
        ]
        state, effect = (
            replace(program, steps=tuple(map(Step, ops))) for ops in (first, flips + second)
        )
        yield state, effect, float(sign * sizes.prod() / draws)


def _choices(op: Instruction) -> tuple[list[Instruction], np.ndarray]:
    if isinstance(op, Gate | Turn):
        return [op], np.empty(0)
    kraus = [k for k in kraus_operators(op) if k.any()]
    chances = np.array([np.vdot(k, k).real / len(k) for k in kraus])
    gates = [Gate(op.qubits, k / np.sqrt(chance)) for k, chance in zip(kraus, chances, strict=True)]
    return gates, np.cumsum(chances)[:-1]
