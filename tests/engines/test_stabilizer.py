import cirq
import numpy as np
import pytest
from helpers import cirq_probabilities
from scipy import stats

import qhw
from qhw.core.errors import InputError
from qhw.engines.distributions import counts_of

GATES = {cirq.H: 1, cirq.S: 1, cirq.X: 1, cirq.Y**0.5: 1, cirq.CNOT: 2, cirq.CZ: 2, cirq.ISWAP: 2}


def clifford(seed, width, depth):
    circuit = cirq.testing.random_circuit(width, depth, 0.9, GATES, random_state=seed)
    return circuit + cirq.I.on_each(cirq.NamedQubit(str(at)) for at in range(width))


@pytest.mark.parametrize("seed", range(25))
def test_it_gives_just_the_outcomes_that_cirq_does(seed):
    circuit = clifford(seed, 5, 3 + seed)
    seen = counts_of(qhw.sample(circuit, 500, engine="stabilizer", seed=0)) > 0
    np.testing.assert_array_equal(seen, np.abs(circuit.final_state_vector()) > 1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_pauli_noise_is_that_of_cirq(seed):
    forth = clifford(seed, 4, 8)
    a, b, c, d = sorted(forth.all_qubits())
    noise = [
        cirq.asymmetric_depolarize(0.2, 0.05, 0.1)(a),
        cirq.asymmetric_depolarize(error_probabilities={"II": 0.7, "XZ": 0.2, "YI": 0.1})(c, b),
        cirq.phase_damp(0.3)(d),
    ]
    circuit = forth + noise + cirq.inverse(forth)
    counts = counts_of(qhw.sample(circuit, 40_000, engine="stabilizer", seed=0))
    wanted = cirq_probabilities(circuit)
    possible = wanted > 1e-9
    assert not counts[~possible].any()
    assert (
        stats.chisquare(counts[possible], 40_000 * wanted[possible], sum_check=False).pvalue > 1e-3
    )


def test_a_wide_scrambled_circuit_and_its_inverse_return_the_input():
    forth = clifford(0, 40, 25)
    ones = sorted(forth.all_qubits())[::3]
    bits = qhw.sample(cirq.Circuit(cirq.X.on_each(ones), forth, cirq.inverse(forth)), 20, seed=0)
    assert (bits == [qubit in ones for qubit in bits.qubits]).all()


@pytest.mark.parametrize("gate", [cirq.T, cirq.rx(1e-7), cirq.amplitude_damp(1e-6)])
def test_it_refuses_what_is_only_nearly_its_kind(gate):
    q = cirq.LineQubit(0)
    with pytest.raises(InputError, match="Clifford"):
        qhw.sample(cirq.Circuit(cirq.H(q), gate(q), cirq.H(q)), 10, engine="stabilizer")
