"""The differentiable engines: each maps symbol values to weighted sums of a program's Z strings."""

import math
from collections.abc import Callable, Sequence

import cirq
import numpy as np

from qhw.core import limits
from qhw.core.errors import InputError, LimitError, unknown
from qhw.noise import Program
from qhw.noise.program import Turn
from qhw.training.backend import Tensor, differentiable, tf, tfq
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


def tfq_core(
    program: Program, strings: np.ndarray, weights: np.ndarray, trajectories: int | None
) -> Core:
    """By TFQ's adjoint method or, given a number of trajectories, by parameter shifts."""
    table = program.angles
    columns = [op.column for op in program.ops if isinstance(op, Turn)]
    acting = strings != 0
    circuit = tfq.convert_to_tensor([tfq_circuit(program)])
    observables = tfq.convert_to_tensor([[_z_string(s, program.measured) for s in strings[acting]]])
    names = tf.constant(list(map(symbol_name, columns)), tf.string)
    mixing = tf.constant(weights[acting], tf.float32)
    constant = tf.constant(weights[~acting].sum(axis=0), tf.float32)

    def backward(values: np.ndarray, upstream: np.ndarray) -> np.ndarray:
        d_angles = np.zeros((len(values), len(table.angles)))
        d_angles[:, columns] = upstream / math.pi
        return table.gradient(values, d_angles)

    half_turns = differentiable(
        lambda values: np.remainder(table(values.astype(float))[:, columns] / math.pi, 2),
        backward,
        len(columns),
    )

    def arguments(turns: Tensor) -> tuple[Tensor, ...]:
        rows = tf.shape(turns)[0]
        return tf.tile(circuit, [rows]), names, turns, tf.tile(observables, [rows, 1])

    def sampled(turns: Tensor) -> Tensor:
        samples = tf.fill([tf.shape(turns)[0], len(mixing)], trajectories)
        return tfq.noise.expectation(*arguments(turns), samples)

    @tf.custom_gradient
    def shifted(turns: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        def gradient(upstream: Tensor) -> Tensor:
            # Each symbol is one Pauli rotation, for which the two-point rule is exact.
            shifts = tf.stack([tf.eye(len(columns)), -tf.eye(len(columns))])[:, None] / 2
            values = sampled(tf.reshape(turns[None, :, None] + shifts, [-1, len(columns)]))
            up, down = tf.unstack(tf.reshape(values, [2, -1, len(columns), len(mixing)]))
            return tf.einsum("rck,rk->rc", up - down, upstream) * (math.pi / 2)

        return sampled(turns), gradient if columns else lambda _: tf.zeros_like(turns)

    adjoint = tfq.differentiators.Adjoint().generate_differentiable_op(
        analytic_op=tfq.get_expectation_op()
    )

    def core(values: Tensor) -> Tensor:
        turns = half_turns(values)
        found = adjoint(*arguments(turns)) if trajectories is None else shifted(turns)
        return tf.reshape(found, [-1, len(mixing)]) @ mixing + constant

    return core


def _z_string(mask: int, measured: Sequence[int]) -> cirq.PauliString:
    return cirq.PauliString(
        {wire(at): cirq.Z for k, at in enumerate(measured[::-1]) if mask >> k & 1}
    )
