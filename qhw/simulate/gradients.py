"""Weighted sums of a program's Z strings as NumPy functions of its symbols, with exact gradients."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from qhw.compiler.matrices import walsh
from qhw.core.errors import InputError
from qhw.noise import Program
from qhw.simulate import batched
from qhw.simulate.transfer import transfer_of


class Differentiable(NamedTuple):
    """
    Attributes:
        forward: [rows, symbols] -> [rows, outputs].
        backward: From those values and [rows, outputs] to the gradient of Σ upstream · forward. For
            a symbol that is the same in all rows, only the sum over the rows has a meaning.
    """

    forward: Callable[[np.ndarray], np.ndarray]
    backward: Callable[[np.ndarray, np.ndarray], np.ndarray]
    outputs: int


def by_transfer(
    program: Program,
    strings: np.ndarray,
    weights: np.ndarray,
    inputs: Sequence[str],
    rows: np.ndarray | None = None,
) -> Differentiable:
    """Under any noise. `inputs` are the symbols that differ between rows.

    Given `rows`, it serves only values with those very inputs, and has no gradient for them.
    """
    table = program.angles
    engine = transfer_of(program, strings, weights, table.columns_with(inputs))
    engine.require_room()
    if rows is not None:
        trained = table.columns_with(set(table.symbols).difference(inputs))
        engine = engine.on_fixed_rows(table(rows), trained)

    shared = [at for at, name in enumerate(table.symbols) if name not in inputs]

    def angles(values: np.ndarray) -> np.ndarray:
        if (values[:, shared] > values[:1, shared]).any() or (
            values[:, shared] < values[:1, shared]
        ).any():
            raise InputError("A weight differs between rows. List its symbol among the inputs.")
        return table(values.astype(float))

    def backward(values: np.ndarray, upstream: np.ndarray) -> np.ndarray:
        return table.gradient(values, engine.gradient(angles(values), upstream))

    return Differentiable(lambda values: engine.values(angles(values)), backward, engine.outputs)


def by_state_vectors(program: Program, strings: np.ndarray, weights: np.ndarray) -> Differentiable:
    """Without noise."""
    table = program.angles
    by_string = np.zeros((weights.shape[1], 2 ** len(program.readout)))
    by_string[:, strings] = weights.T
    by_outcome = walsh(by_string).astype(np.float32)

    def forward(values: np.ndarray) -> np.ndarray:
        found = batched.distributions(program, table(values.astype(float)))
        return np.concatenate([part @ by_outcome.T for part in found])

    def backward(values: np.ndarray, upstream: np.ndarray) -> np.ndarray:
        d_angles = batched.gradient(program, table(values.astype(float)), upstream @ by_outcome)
        return table.gradient(values, d_angles)

    return Differentiable(forward, backward, len(by_outcome))
