"""The kernel against Qiskit and pairwise simulation, and the classifiers against scikit-learn."""

import itertools

import cirq
import joblib
import numpy as np
import pandas as pd
import pytest
import sympy
from helpers import numerical_gradient
from qiskit.circuit.library import zz_feature_map as qiskit_map
from qiskit.quantum_info import Statevector
from sklearn.datasets import load_iris, load_wine
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import qhw
from qhw import qsvm
from qhw.core.errors import InputError
from qhw.qsvm import DensityMatrixSVC, KernelQSVC, QuantumKernel, VariationalQSVC, risk
from qhw.qsvm.kernel import named
from qhw.qsvm.purification import preparation_angles, preparation_circuit

POINTS = np.random.default_rng(0).uniform(2.6, 3.7, (5, 3))
IRIS = train_test_split(*load_iris(return_X_y=True), test_size=0.4, random_state=0)
QUICK = [
    KernelQSVC(bandwidth=0.1, C=10),
    VariationalQSVC(qubits=2, restarts=1, steps=30, bandwidth=0.3),
    DensityMatrixSVC(C=1),
]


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
    assert error(normalise=True) < error() / 3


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


@parametrize_with_checks(QUICK)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", qsvm.CLASSIFIERS.values())
def test_defaults_work_on_raw_data_with_text_labels_and_survive_saving(kind, tmp_path):
    wine = load_wine(as_frame=True)
    train, test, labels, answers = train_test_split(
        wine.data, pd.Series(wine.target_names[wine.target]), random_state=0
    )
    model = kind(shots=4000).fit(train, labels)
    assert model.score(test, answers) >= 0.88
    model.save(tmp_path / "model.npz")
    joblib.dump(model, tmp_path / "model.joblib")
    for copy in (
        qsvm.load_classifier(tmp_path / "model.npz"),
        joblib.load(tmp_path / "model.joblib"),
    ):
        np.testing.assert_array_equal(copy.decision_function(test), model.decision_function(test))
        assert copy.predict(test).tolist() == model.predict(test).tolist()


@pytest.mark.parametrize("model", QUICK, ids=lambda model: type(model).__name__)
def test_pipelines_and_grid_search(model):
    name = type(model).__name__.lower()
    search = GridSearchCV(make_pipeline(StandardScaler(), model), {f"{name}__qubits": [1, 2]}, cv=2)
    assert search.fit(IRIS[0], IRIS[2]).score(IRIS[1], IRIS[3]) > 0.75


def test_a_noisy_matrix_is_repaired_and_test_rows_lose_the_same_directions():
    model = KernelQSVC("ibm-kingston", 1000, qubits=2, bandwidth=0.2, C=3).fit(IRIS[0], IRIS[2])
    values, vectors = np.linalg.eigh(model.kernel_matrix_)
    negative = values < 0
    assert model.repair_ == pytest.approx(np.linalg.norm(values[negative]) / np.linalg.norm(values))
    assert negative.any()
    assert np.abs(vectors[:, negative].T @ model.coef_).max() < 1e-9
    assert model.score(IRIS[1], IRIS[3]) > 0.8


def test_a_concentrated_kernel_warns_with_the_shots_it_needs():
    model = KernelQSVC("ibm-manila", 1000, bandwidth=0.1, C=1, noise=qhw.Noise(8))
    with pytest.warns(qsvm.ConcentrationWarning, match=r"about [\d,]+ shots"):
        model.fit(IRIS[0], IRIS[2])
    assert model.shots_needed_ > 10_000


def test_the_risk_is_the_papers():
    p, bias = 0.7, 0.1
    wanted = 1 / (1 + np.exp(-np.sqrt(200) * (0.5 - p + bias / 2) / np.sqrt(2 * p * (1 - p))))
    assert risk.sigmoid_risk(np.array([-0.4]), np.array([-1]), bias, 200) == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("rows", "qubits", "options"),
    [
        (5, 3, {}),
        (43, 3, {}),
        (9, 6, {}),
        (5, 3, {"device": "ibm-manila", "mitigation": "readout"}),
        (43, 4, {"device": "ibm-manila", "mitigation": "readout+zne"}),
        pytest.param(5, 3, {"engine": "tfq-adjoint"}, marks=pytest.mark.tfq),
    ],
)
def test_variational_values_match_qsim_and_gradients_finite_differences(options, rows, qubits):
    X = np.random.default_rng(rows).uniform(2.6, 3.7, (rows, qubits))
    model = VariationalQSVC(layers=1, steps=1, restarts=1, bandwidth=None, **options)
    model.fit(X, np.arange(rows) % 2)
    target = model._target(model.circuit(qubits))
    slope = model._slope(target, X, 4 * qubits)
    point, upstream = np.linspace(-2, 2, 4 * qubits), np.linspace(0, 20 / rows, rows)
    params = named("x", X) | named("w", point)
    exact = qhw.probabilities(target, params, mitigation=model.mitigation, engine="qsim").value
    np.testing.assert_allclose(slope(point)[0], exact @ model.readout_, atol=1e-4)
    wanted = numerical_gradient(lambda w: slope(w)[0] @ upstream, point, 1e-2)
    np.testing.assert_allclose(slope(point)[1](upstream), wanted, atol=5e-3)


@pytest.mark.parametrize("options", [{}, {"optimiser": "spsa", "shots": 2000}])
def test_depth_helps_the_variational_classifier_on_the_papers_data(options):
    train, test, labels, answers = qsvm.paper_data(20, 50, seed=3)
    shallow, deep = (
        VariationalQSVC(layers=n, bandwidth=None, **options).fit(train, labels).score(test, answers)
        for n in (0, 3)
    )
    assert deep >= max(0.93, shallow)


def test_any_readout_function():
    train, test, labels, answers = qsvm.paper_data(seed=3)
    model = VariationalQSVC(layers=3, bandwidth=None, readout=lambda bits: 1 - 2 * bits[0])
    assert model.fit(train, labels).score(test, answers) >= 0.9
    with pytest.raises(InputError, match="from −1 to 1"):
        VariationalQSVC(readout=sum).fit(train, labels)


@pytest.mark.parametrize("qubits", [1, 2])
def test_the_purification_prepares_the_state(qubits):
    wanted = cirq.testing.random_density_matrix(2**qubits, random_state=0)
    angles = {name: value[0] for name, value in preparation_angles(wanted[None]).items()}
    state = cirq.resolve_parameters(preparation_circuit(2 * qubits), angles).final_state_vector()
    np.testing.assert_allclose(
        cirq.density_matrix_from_state_vector(state, range(qubits)), wanted, atol=1e-6
    )


@pytest.mark.parametrize("features", [3, 15, 20])
def test_the_density_matrix_classifier_has_the_linear_classifiers_sign(features):
    rng = np.random.default_rng(features)
    X = rng.normal(size=(160, features))
    model = DensityMatrixSVC(qubits=3, C=1).fit(X[:80], X[:80].sum(axis=1) + 1 > 0)
    test = X[80:] * np.linspace(0.5, 3, 80)[:, None]  # some lie outside the unit ball
    linear = model.features(test) @ model.coef_[0] + model.intercept_
    found = model.decision_function(test)
    assert (np.sign(found) == np.sign(linear)).all()
    assert np.abs(found).max() <= 0.5


def test_the_density_matrix_classifier_runs_on_a_device():
    model = DensityMatrixSVC("ibm-kingston", 4000, mitigation="readout").fit(IRIS[0], IRIS[2])
    assert model.score(IRIS[1], IRIS[3]) > 0.85
