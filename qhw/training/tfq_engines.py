"""TensorFlow Quantum's simulators as engines. Importing this loads it."""

import math
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import cirq
import numpy as np

from qhw.circuit.matrices import walsh
from qhw.core import limits
from qhw.core.errors import LimitError, QhwError, unknown
from qhw.engines import Batch, DistributionEngine, Engine, Job, Outcomes, Reading
from qhw.noise import Program, Turn
from qhw.training.backend import Tensor, tf, tfq, tfq_adj_grad
from qhw.training.engine_names import TFQ_ADJOINT, TFQ_ENGINES, TFQ_TRAJECTORIES, USUAL_TRAJECTORIES
from qhw.training.tfq_circuit import symbol_name, tfq_circuit, wire


class _Serialised(NamedTuple):
    """A program and Z strings as TFQ takes them, without the identity, which it would get wrong.

    Attributes:
        acting: Which of the strings are not the identity.
    """

    circuit: np.ndarray
    observables: np.ndarray
    columns: list[int]
    acting: np.ndarray

    @staticmethod
    def of(program: Program, strings: np.ndarray) -> "_Serialised":
        circuit = program.derived("tfq", lambda: tfq.convert_to_tensor([tfq_circuit(program)]))
        paulis: list[cirq.PauliString] = [
            cirq.PauliString(
                {wire(at): cirq.Z for k, at in enumerate(program.measured[::-1]) if mask >> k & 1}
            )
            for mask in strings[strings != 0]
        ]
        observables = tfq.convert_to_tensor([paulis])
        columns = [op.column for op in program.ops if isinstance(op, Turn)]
        return _Serialised(circuit.numpy(), observables.numpy(), columns, strings != 0)

    def arguments(self, angles: np.ndarray) -> tuple[Tensor, ...]:
        half_turns = np.remainder(angles[:, self.columns] / math.pi, 2)
        return (
            tf.constant(self.circuit.repeat(len(angles))),
            tf.constant(list(map(symbol_name, self.columns)), tf.string),
            tf.constant(half_turns, tf.float32),
            tf.constant(self.observables.repeat(len(angles), axis=0)),
        )


class _TfqEngine(DistributionEngine):
    """TFQ gives the expectations of Z strings, from which all else follows."""

    most_qubits = limits.STATE_BITS

    @abstractmethod
    def _run(self, *arguments: Tensor) -> Tensor:
        """[rows, strings], from `_Serialised.arguments`."""

    def refusal(self, job: Job, batch: Batch) -> QhwError | None:
        bits, most = len(job.program.readout), limits.LAYER_PROBABILITY_QUBITS
        if bits > most and (batch.shots or isinstance(job.summary, Outcomes)):
            return LimitError(
                f"{self.name} gives probabilities or shots of at most {most} qubits together, not "
                f"{bits}. Measure fewer, or use observables without shots."
            )
        return super().refusal(job, batch)

    def expectations(self, job: Job, batch: Batch) -> Reading:
        serialised, weights = _prepared(job)
        value = self._z_strings(serialised, batch.angles) @ weights
        return Reading(value, np.zeros(value.shape), self.name)

    def probabilities(self, job: Job, batch: Batch) -> Iterable[np.ndarray]:
        every = np.arange(2 ** len(job.program.readout))
        serialised = job.derived("tfq, all strings", lambda: _Serialised.of(job.program, every))
        return [walsh(self._z_strings(serialised, batch.angles)) / len(every)]

    def _z_strings(self, serialised: _Serialised, angles: np.ndarray) -> np.ndarray:
        found = np.ones((len(angles), len(serialised.acting)))
        found[:, serialised.acting] = self._run(*serialised.arguments(angles)).numpy()
        return found


class TfqAdjoint(_TfqEngine):
    name, noisy = TFQ_ADJOINT, False

    def __init__(self) -> None:
        self._expectations = tfq.get_expectation_op(quantum_concurrent=True)

    def cost(self, job: Job, batch: Batch) -> float:
        """Where it is offered it is taken: TFQ is the layer's ideal trainer, though not the fastest."""
        return 0.0

    def vjp(self, job: Job, batch: Batch, upstream: np.ndarray) -> np.ndarray:
        serialised, weights = _prepared(job)
        result = np.zeros(batch.angles.shape)
        if serialised.columns:
            by_string = tf.constant(upstream @ weights[serialised.acting].T, tf.float32)
            by_half_turn = tfq_adj_grad(*serialised.arguments(batch.angles), by_string).numpy()
            result[:, serialised.columns] = by_half_turn / math.pi
        return result

    def _run(self, *arguments: Tensor) -> Tensor:
        return self._expectations(*arguments)


@dataclass(frozen=True)
class TfqTrajectories(_TfqEngine):
    """Its values are random and cannot be seeded."""

    trajectories: int
    name, noisy = TFQ_TRAJECTORIES, True

    def is_exact(self, batch: Batch) -> bool:
        return False

    def cost(self, job: Job, batch: Batch) -> float:
        """It is never compared by cost with an exact engine."""
        return math.inf

    def least_cost(self, job: Job, batch: Batch) -> float:
        """Unknown, and a job is never refused on a guess."""
        return 0.0

    def expectations(self, job: Job, batch: Batch) -> Reading:
        """TFQ does not tell the scatter, so the variance is its upper bound."""
        found, (low, high, _) = super().expectations(job, batch), job.summary.spread
        return found._replace(variance=found.variance + (high - low) ** 2 / 4 / self.trajectories)

    def _run(self, *arguments: Tensor) -> Tensor:
        samples = tf.fill(arguments[-1].shape, self.trajectories)
        return tfq.noise.expectation(*arguments, samples)


def _prepared(job: Job) -> tuple[_Serialised, np.ndarray]:
    """The summary's Z strings, and their weights."""

    def prepare() -> tuple[_Serialised, np.ndarray]:
        strings, weights = job.of_true_bits.as_z_strings()
        return _Serialised.of(job.program, strings), weights

    return job.derived("tfq", prepare)


_ADJOINT = TfqAdjoint()


def engine_named(name: str | None, trajectories: int = USUAL_TRAJECTORIES) -> Engine:
    """One of TensorFlow Quantum's two."""
    if name not in TFQ_ENGINES:
        raise unknown("training engine", name, TFQ_ENGINES)
    return _ADJOINT if name == TFQ_ADJOINT else TfqTrajectories(trajectories)
