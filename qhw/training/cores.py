"""The differentiable engines: each maps symbol values to weighted sums of a program's Z strings."""

import math
from collections.abc import Callable, Sequence

import cirq
import numpy as np

from qhw.core import limits
from qhw.core.errors import InputError, LimitError, unknown
from qhw.noise import Program
from qhw.noise.program import Turn
from qhw.simulate.gradients import Differentiable
from qhw.training.backend import Tensor, tf, tfq, tfq_adj_grad
from qhw.training.tfq_circuit import symbol_name, tfq_circuit, wire

Core = Callable[[Tensor], Tensor]
"""[rows, symbols] -> [rows, outputs]."""

ENGINES = ("tfq-adjoint", "transfer", "tfq-trajectories", "batched-state-vector")
ADJOINT, TRANSFER, TRAJECTORIES, BATCHED = ENGINES

_USUAL_TRANSFER_QUBITS = 10
_MOST_BATCHED_QUBITS = 18


def choose(program: Program, name: str | None) -> str:
    width = len(program.wires)
    if name is None:
        narrow = width <= _USUAL_TRANSFER_QUBITS
        name = ADJOINT if program.is_unitary else TRANSFER if narrow else TRAJECTORIES
    if name not in ENGINES:
        raise unknown("training engine", name, ENGINES)
    if name in (ADJOINT, BATCHED) and not program.is_unitary:
        raise InputError(f"The engine {name} cannot differentiate noise. Leave engine= out.")
    most = {TRANSFER: limits.TRANSFER_QUBITS, BATCHED: _MOST_BATCHED_QUBITS}.get(
        name, limits.STATE_BITS
    )
    if width > most:
        raise LimitError(f"The outputs depend on {width} qubits, and {name} holds at most {most}.")
    return name


def by_tfq(
    program: Program, strings: np.ndarray, weights: np.ndarray, trajectories: int | None
) -> Differentiable:
    """By TFQ's adjoint method or, given a number of trajectories, by parameter shifts."""
    table = program.angles
    columns = [op.column for op in program.ops if isinstance(op, Turn)]
    acting = strings != 0
    mixing, constant = weights[acting], weights[~acting].sum(axis=0)
    with tf.init_scope():
        circuit = tfq.convert_to_tensor([tfq_circuit(program)]).numpy()
        paulis = [_z_string(string, program.measured) for string in strings[acting]]
        observables = tfq.convert_to_tensor([paulis]).numpy()
    names = np.array(list(map(symbol_name, columns)), object)
    exact = tfq.get_expectation_op(quantum_concurrent=True)

    def half_turns(values: np.ndarray) -> np.ndarray:
        return np.remainder(table(values.astype(float))[:, columns] / math.pi, 2)

    def arguments(turns: np.ndarray) -> tuple[Tensor, ...]:
        return (
            tf.constant(circuit.repeat(len(turns))),
            tf.constant(names, tf.string),
            tf.constant(turns, tf.float32),
            tf.constant(observables.repeat(len(turns), axis=0)),
        )

    def run(turns: np.ndarray) -> np.ndarray:
        if trajectories is None:
            return exact(*arguments(turns)).numpy()
        samples = tf.fill([len(turns), len(mixing)], trajectories)
        return tfq.noise.expectation(*arguments(turns), samples).numpy()

    def by_shifts(turns: np.ndarray, upstream: np.ndarray) -> np.ndarray:
        """Each symbol is one Pauli rotation, for which the two-point rule is exact."""
        shifts = np.array([1, -1])[:, None, None, None] * np.eye(len(columns)) / 2
        found = run((turns[:, None] + shifts).reshape(-1, len(columns)))
        up, down = found.reshape(2, len(turns), len(columns), len(mixing))
        return np.einsum("rck,rk->rc", up - down, upstream) * (math.pi / 2)

    def by_adjoint(turns: np.ndarray, upstream: np.ndarray) -> np.ndarray:
        return tfq_adj_grad(*arguments(turns), tf.constant(upstream, tf.float32)).numpy()

    def backward(values: np.ndarray, upstream: np.ndarray) -> np.ndarray:
        d_angles = np.zeros((len(values), len(table.angles)))
        if columns:
            method = by_adjoint if trajectories is None else by_shifts
            d_angles[:, columns] = method(half_turns(values), upstream @ mixing.T) / math.pi
        return table.gradient(values, d_angles)

    return Differentiable(
        lambda values: run(half_turns(values)) @ mixing + constant, backward, weights.shape[1]
    )


def _z_string(mask: int, measured: Sequence[int]) -> cirq.PauliString:
    return cirq.PauliString(
        {wire(at): cirq.Z for k, at in enumerate(measured[::-1]) if mask >> k & 1}
    )
