"""Kernels in linear time where the circuit is too wide for exact noise.

One draw replaces each channel by one of its Kraus operators, divided by the root of the chance of
drawing it. That chance depends neither on the state nor on the row, so it serves the adjoint
channels as well, and the mean of |⟨effect|state⟩|² over draws is the exact probability.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from qhw.circuit.matrices import I2, X, dagger
from qhw.circuit.ops import Gate
from qhw.engines.qsim import state_vector
from qhw.noise import Depolarize, Fade, Instruction, Program, Step, Turn, kraus_operators


class Half(NamedTuple):
    """One draw of half of the circuit.

    Attributes:
        offsets: What is drawn for each shot, to add to the angles.
        fades: For each `Fade`, its column, the chance with which an error was drawn for it, and
            whether one was.
    """

    program: Program
    offsets: np.ndarray
    fades: list[tuple[int, float, bool]]

    def amplitudes(self, angles: np.ndarray, sign: int) -> np.ndarray:
        """Each row's, scaled by the root of how much likelier this draw is for that row."""
        likelihood = np.ones(len(angles))
        for column, chance, erred in self.fades:
            own = _error_of(np.sin(angles[:, column]))
            likelihood *= own / chance if erred else (1 - own) / (1 - chance)
        states = state_vector.amplitudes(self.program, sign * (angles + self.offsets))
        return states * np.sqrt(likelihood)[:, None] if self.fades else states


def drawn_halves(
    program: Program,
    before: Sequence[Instruction],
    after: Sequence[Instruction],
    effects: np.ndarray,
    draws: int,
    rng: np.random.Generator,
) -> Iterator[tuple[Half, Half, float]]:
    """For each draw: the first half; the second reversed, to run at minus its angles; and a weight.

    Args:
        effects: [measured bit, true value], what each contributes to the product that is read.
    """
    halves = before, after[::-1]
    choices = [[_choices(op, program) for op in half] for half in halves]
    sizes = np.abs(effects).sum(axis=1)
    for _ in range(draws):
        bits = (rng.random(len(effects)) * sizes < np.abs(effects[:, 1])).astype(int)
        sign = np.prod(np.sign(effects[np.arange(len(bits)), bits]))
        flips = [
            Gate((w,), X if bit else I2) for w, bit in zip(program.measured, bits, strict=True)
        ]
        offsets = np.zeros(len(program.angles.angles))
        if program.draws is not None:
            offsets = rng.choice(program.draws.offsets, p=program.draws.weights)
        (first, first_fades), (second, second_fades) = (
            _drawn(half, among, rng) for half, among in zip(halves, choices, strict=True)
        )
        undone = [
            op if isinstance(op, Turn) else Gate(op.qubits, dagger(op.matrix)) for op in second
        ]
        yield (
            Half(replace(program, steps=tuple(map(Step, first))), offsets, first_fades),
            Half(replace(program, steps=tuple(map(Step, flips + undone))), offsets, second_fades),
            float(sign * sizes.prod() / draws),
        )


_Choices = tuple[Sequence[Gate | Turn], np.ndarray]
"""What a step may become, no error first, and where the chances of each but the last end."""


def _drawn(
    half: Sequence[Instruction], choices: list[_Choices], rng: np.random.Generator
) -> tuple[list[Gate | Turn], list[tuple[int, float, bool]]]:
    ops, fades = [], []
    for op, (among, edges), at in zip(half, choices, rng.random(len(half)), strict=True):
        chosen = edges.searchsorted(at)
        ops.append(among[chosen])
        if isinstance(op, Fade) and len(edges):
            fades.append((op.column, 1 - edges[0], bool(chosen)))
    return ops, fades


def _choices(op: Instruction, program: Program) -> _Choices:
    if isinstance(op, Gate | Turn):
        return [op], np.empty(0)
    if isinstance(op, Fade):
        op = program.at_its_worst(op)
    kraus = [k for k in kraus_operators(op) if k.any()]
    chances = np.array([np.vdot(k, k).real / len(k) for k in kraus])
    gates = [Gate(op.qubits, k / np.sqrt(chance)) for k, chance in zip(kraus, chances, strict=True)]
    return gates, np.cumsum(chances)[:-1]


def _error_of(loss: np.ndarray) -> np.ndarray:
    """The chance of an error on two qubits that lose so much."""
    return loss * Depolarize.losing((0, 1), 1.0).pauli_error
