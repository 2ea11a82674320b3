"""The error that Pauli propagation reports, beside the true one from an exact engine."""

import itertools

import cirq
import numpy as np
import pytest
import sympy

import qhw
from qhw.core import limits
from qhw.core.errors import NotConvergedWarning

PAULI = "pauli-propagation"
KINDS = ("ansatz", "ising", "near clifford", "heisenberg")


def case(seed):
    """A circuit on a ladder of qubits with a symbol for each angle, an observable, and the angles."""
    rng, kind, noisy = np.random.default_rng(seed), KINDS[seed % 4], seed // 4 % 2
    q = cirq.GridQubit.rect(2, 4 if noisy else 6)
    pairs = [(a, b) for a, b in itertools.combinations(q, 2) if a.is_adjacent(b)]
    angles, ops = [], []

    def symbol(angle):
        angles.append(angle)
        return sympy.Symbol(f"w{len(angles) - 1}")

    size, loss = rng.uniform(0.4, 1.2), rng.uniform(0.002, 0.02)
    for _ in range(rng.integers(5, 9) // (2 if kind == "heisenberg" else 1)):
        for qubit in q:
            centre = np.pi / 2 * rng.integers(4) if kind == "near clifford" else 0
            turns = centre + rng.uniform(-size, size, 2) / (3 if kind == "near clifford" else 1)
            if kind == "ising":
                ops.append(cirq.rx(symbol(size / 2))(qubit))
            else:
                ops += [cirq.ry(symbol(turns[0]))(qubit), cirq.rz(symbol(turns[1]))(qubit)]
        for pair in pairs:
            if kind == "heisenberg":
                ops += [gate(*pair) ** 0.08 for gate in (cirq.XX, cirq.YY, cirq.ZZ)]
            else:
                ops.append(cirq.ZZ(*pair) ** 0.2 if kind == "ising" else cirq.CZ(*pair))
        if noisy:
            ops += [*cirq.depolarize(loss).on_each(q), *cirq.amplitude_damp(loss).on_each(q)]
    observables = [cirq.Z(q[2]), cirq.X(q[1]) * cirq.Z(q[2]), sum(map(cirq.Z, q)) / len(q)]
    return cirq.Circuit(ops).freeze(), observables[seed // 8 % 3], np.array(angles)


def test_the_true_error_is_within_the_reported_one_which_is_not_much_wider():
    values, gradients = [], []
    for seed in range(24):
        circuit, observable, angles = case(seed)
        exact = qhw.QuantumFunction(circuit, observable)
        assert exact.engine != PAULI
        wanted, slopes = exact.value_and_grad(angles)
        for tolerance in (0.04, 0.01):
            function = qhw.QuantumFunction(circuit, observable, engine=PAULI, tolerance=tolerance)
            found = function.estimate(angles)
            assert found.converged and found.truncation <= tolerance
            values.append((abs(found.value[0] - wanted), found.truncation[0]))
        found = function.vjp_estimate(angles, None, 1.0)[0]
        gradients.append((np.linalg.norm(found.value - slopes), found.truncation))
    for true, reported in (np.transpose(values), np.transpose(gradients)):
        truncated = reported > 1e-6
        assert truncated.mean() > 0.8
        assert np.mean(true <= reported + 1e-5) >= 0.95
        assert np.median(reported[truncated] / true[truncated]) < 10


def kicked_ising(steps, theta):
    device = qhw.load_device("ibm-sherbrooke")
    q = cirq.LineQubit.range(127)
    pairs = {tuple(sorted(coupler.qubits)) for coupler in device.couplers}
    layer = [cirq.ZZ(q[a], q[b]) ** -0.5 for a, b in sorted(pairs)]
    return cirq.Circuit([cirq.rx(theta).on_each(q), layer] * steps), q


def test_a_result_that_drifts_with_the_threshold_is_not_converged(monkeypatch):
    monkeypatch.setattr(limits, "PAULI_BRANCHES", 2**24)
    circuit, q = kicked_ising(20, np.pi / 4)
    with pytest.warns(NotConvergedWarning, match="may be off"):
        found = qhw.expectations(circuit, cirq.Z(q[62]), engine=PAULI, tolerance=0.01)
    assert not found.converged
    assert abs(found.value - 0.2686) < found.truncation  # Begušić, Gray and Chan (2024)


def test_127_qubits_give_the_published_value_of_a_weight_17_string():
    circuit, q = kicked_ising(5, 12 * np.pi / 32)
    letters = {"X": (37, 41, 52, 56, 57, 58, 62, 79), "Y": (75,)}
    letters["Z"] = 38, 40, 42, 63, 72, 80, 90, 91
    string = cirq.PauliString({q[at]: letter for letter, on in letters.items() for at in on})
    found = qhw.expectations(circuit, string, tolerance=1e-4)
    assert (found.engine, found.converged) == (PAULI, True)
    assert abs(found.value + 0.13340764) <= found.truncation <= 1e-4


def test_an_echo_whose_strings_are_all_dropped_is_not_taken_for_zero(monkeypatch):
    monkeypatch.setattr(limits, "PAULI_BRANCHES", 2**22)
    circuit, q = kicked_ising(10, 0.9)
    with pytest.warns(NotConvergedWarning):
        found = qhw.expectations(circuit + circuit**-1, cirq.Z(q[62]), engine=PAULI, tolerance=0.01)
    assert abs(found.value - 1) < found.truncation
