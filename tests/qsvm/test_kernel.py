"""The kernel against Qiskit and pairwise simulation."""

import itertools

import cirq
import numpy as np
import pytest
import sympy
from qiskit.circuit.library import zz_feature_map as qiskit_map
from qiskit.quantum_info import Statevector
from sklearn.svm import SVC

import qhw
from qhw import qsvm
from qhw.qsvm import QuantumKernel

POINTS = np.random.default_rng(0).uniform(2.6, 3.7, (5, 3))


@pytest.mark.parametrize(
    ("pairs", "entanglement"), [("all", "full"), ("line", "linear"), ("ring", "circular")]
)
def test_the_ideal_kernel_is_qiskits(pairs, entanglement):
    X = np.random.default_rng(1).uniform(0, 6, (6, 4))
    source = qiskit_map(4, reps=3, entanglement=entanglement)
    states = np.array([Statevector(source.assign_parameters(x)).data for x in X])
    found = QuantumKernel(repetitions=3, pairs=pairs)(X[:2], X)
    np.testing.assert_allclose(found, np.abs(states[:2] @ states.conj().T) ** 2, atol=1e-5)


def test_any_subsets_and_coefficients_follow_the_formula():
    subsets, x = [(0,), (0, 2), (0, 1, 2)], POINTS[0]
    circuit = qsvm.zz_feature_map(3, 1, subsets=subsets, coefficient=lambda *x: sympy.sin(sum(x)))
    signs = 1 - 2 * np.array(list(itertools.product((0, 1), repeat=3)))
    phases = sum(np.sin(x[list(s)].sum()) * signs[:, list(s)].prod(axis=1) for s in subsets)
    state = cirq.resolve_parameters(circuit, {f"x{k}": x[k] for k in range(3)}).final_state_vector()
    cirq.testing.assert_allclose_up_to_global_phase(state, np.exp(1j * phases) / 8**0.5, atol=1e-6)


@pytest.mark.parametrize("device", [None, "ibm-manila"])
def test_an_own_feature_map_takes_its_symbols_in_natural_order(device):
    a, b = cirq.GridQubit.rect(1, 2)
    y2, y10 = sympy.symbols("y2 y10")
    circuit = cirq.Circuit(cirq.ry(2 * y2)(a), cirq.ry(y10)(b), cirq.CNOT(a, b))
    kernel = QuantumKernel(device, feature_map=circuit, noise=device and qhw.Noise(0))
    apart = POINTS[:, None, :2] - POINTS[:, :2]
    wanted = (np.cos(apart[..., 0]) * np.cos(apart[..., 1] / 2)) ** 2
    np.testing.assert_allclose(kernel(POINTS[:, :2]), wanted, atol=1e-5)


@pytest.mark.parametrize("mitigation", [None, "readout+zne"])
@pytest.mark.parametrize(("device", "engine"), [("ibm-manila", None), ("google-willow", "qsim")])
def test_the_linear_time_kernel_equals_pairwise_simulation(device, engine, mitigation):
    kernel = QuantumKernel(device, engine=engine, mitigation=mitigation)
    first, second = np.indices((5, 5)).reshape(2, -1)
    params = {f"{n}{k}": POINTS[at, k] for n, at in (("x", first), ("y", second)) for k in range(3)}
    pairwise = qhw.probabilities(kernel.compiled(3), params, mitigation=mitigation).value[:, 0]
    np.testing.assert_allclose(kernel(POINTS), pairwise.reshape(5, 5), atol=1e-5)


def test_trajectories_estimate_the_same_kernel():
    options = {"noise": qhw.Noise(2), "repetitions": 1}
    exact = QuantumKernel("ibm-manila", **options)(POINTS)
    drawn = QuantumKernel(
        "ibm-manila", engine="qsim-trajectories", trajectories=400, seed=0, **options
    )
    assert exact.diagonal().max() < 0.7
    np.testing.assert_allclose(drawn(POINTS), exact, atol=0.08)


def test_a_kernel_too_wide_for_exact_noise_still_works():
    device = qhw.what_if_device(
        "line", 13, two_qubit_error=0, one_qubit_error=0, readout_error=0.05
    )
    options = {"repetitions": 1, "pairs": "line", "trajectories": 200, "seed": 0}
    kernel = QuantumKernel(device, noise=qhw.Noise(without="idle"), **options)
    # Only the readout errs, so it is the chance that no bit of 13 flips, within three errors.
    assert kernel(np.full((1, 13), 3.0))[0, 0] == pytest.approx(0.95**13, abs=0.106)


def test_without_the_barrier_the_middle_merges():
    split, merged = (QuantumKernel("ibm-manila", split=flag) for flag in (True, False))
    assert merged.compiled(3).two_qubit_count < split.compiled(3).two_qubit_count
    exact = QuantumKernel("ibm-manila", split=False, noise=qhw.Noise(0))(POINTS)
    np.testing.assert_allclose(exact, QuantumKernel()(POINTS), atol=1e-5)


def test_each_mitigation_moves_the_kernel_towards_the_ideal():
    def error(**options):
        return np.abs(
            QuantumKernel("ibm-manila", **options)(POINTS) - QuantumKernel()(POINTS)
        ).mean()

    assert error(mitigation="readout+zne") < error(mitigation="readout") < error()
    incoherent = qhw.Noise(without="coherent")  # which is all that a division can undo
    assert error(normalise=True, noise=incoherent) < error(noise=incoherent) / 3


def test_corrected_shots_scatter_as_real_ones_do():
    same = np.repeat(POINTS[:1], 60, axis=0)
    kernel = QuantumKernel("ibm-manila", 200, mitigation="readout", noise=qhw.Noise(3), seed=0)
    params = {f"{n}{k}": np.full(3600, same[0, k]) for n in "xy" for k in range(3)}
    real = qhw.probabilities(
        kernel.compiled(3), params, shots=200, mitigation="readout", noise=kernel.noise, seed=0
    )
    assert kernel(same).std() == pytest.approx(real.value[:, 0].std(), rel=0.06)


def test_the_kernel_plugs_into_svc_and_separates_the_papers_data():
    train, test, labels, answers = qsvm.paper_data(seed=1)
    assert SVC(kernel=QuantumKernel(), C=100).fit(train, labels).score(test, answers) >= 0.95
