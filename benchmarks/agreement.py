"""Checks that the tools in a benchmark did the same job. Each raises AssertionError if not."""

from collections.abc import Sequence

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import UnitaryGate
from qiskit.quantum_info import Clifford, Operator, random_unitary
from qiskit_aer import AerSimulator
from scipy import stats

BINS = 8
FALSE_ALARM = 1e-6


def require_distribution(runs: Sequence[np.ndarray], probabilities: np.ndarray) -> None:
    """Pearson's test of each run's bit strings, as integers, in bins from the unlikely to the likely.

    Single bits would say little: in a deep circuit each is nearly a fair coin.
    """
    exact = probabilities.astype(float).clip(0)
    exact /= exact.sum()
    typical = np.sort(np.random.default_rng(0).choice(exact, 50 * BINS, p=exact))
    bins = np.digitize(exact, np.unique(typical[50::50]))
    shares = np.bincount(bins, exact)
    for outcomes in runs:
        found, expected = np.bincount(bins[outcomes], minlength=len(shares)), len(outcomes) * shares
        used = expected > 0
        chance = stats.chisquare(found[used], expected[used], sum_check=False).pvalue
        assert chance > FALSE_ALARM, f"The shots fall as {found}, not as {expected.round()}."


def require_equivalent(
    source: QuantumCircuit, compiled: QuantumCircuit, start: Sequence[int], end: Sequence[int]
) -> None:
    """A random product state, run through `compiled` and back through `source`, must return.

    `start` and `end` give the place in `compiled` of each of the source's qubits.
    """
    turns = [UnitaryGate(random_unitary(2, seed=at)) for at in range(source.num_qubits)]
    trip = QuantumCircuit(compiled.num_qubits)
    for turn, qubit in zip(turns, start, strict=True):
        trip.append(turn, [qubit])
    trip.compose(compiled, inplace=True)
    for item in reversed(source.data):
        places = [end[source.find_bit(qubit).index] for qubit in item.qubits]
        trip.unitary(Operator(item.operation).adjoint(), places)
    for turn, qubit in zip(turns, end, strict=True):
        trip.append(turn.adjoint(), [qubit])
    trip.save_probabilities(end)
    returned = AerSimulator(method="statevector").run(trip).result().data()["probabilities"][0]
    assert returned > 1 - 1e-6, f"The compiled circuit has a fidelity of only {returned}."


def require_same_clifford(
    source: QuantumCircuit, compiled: QuantumCircuit, start: Sequence[int], end: Sequence[int]
) -> None:
    """As `require_equivalent`, for Clifford circuits of any width. Other qubits start in |0⟩."""
    trip = Clifford(compiled.compose(source.inverse(), end))
    blank = np.setdiff1d(range(trip.num_qubits), start)
    wanted = np.eye(trip.num_qubits, dtype=bool)[list(end)]
    nothing = np.zeros_like(wanted)
    for name, rows, x, z in (
        ("X", trip.destab[list(start)], wanted, nothing),
        ("Z", trip.stab[list(start)], nothing, wanted),
        ("a blank qubit's Z", trip.stab[blank], nothing[:1], nothing[:1]),
    ):
        found_x, found_z, sign = np.split(rows, [trip.num_qubits, -1], axis=1)
        # A Z on a qubit that ends blank does nothing.
        same = (found_x == x).all() and (found_z == z)[:, list(end)].all() and not sign.any()
        assert same, f"The compiled circuit does something else to {name}."
