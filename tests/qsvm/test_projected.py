"""The projected kernel, against Cirq's reduced density matrices."""

import cirq
import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import balanced_accuracy_score

import qhw
from qhw import hardware, qsvm, roundtrip
from qhw.core.errors import InputError
from qhw.qsvm import KernelQSVC, ProjectedKernel, ProjectedQSVC, named

PAULIS = np.array([cirq.unitary(pauli) for pauli in (cirq.X, cirq.Y, cirq.Z)])


def angles(rows, qubits):
    return np.random.default_rng(qubits).uniform(2.3, 4, (rows, qubits))


def reduced_states(circuit, x):
    state = cirq.Simulator(dtype=np.complex128).simulate(circuit, named("x", x))
    return np.array([state.density_matrix_of([q]) for q in sorted(circuit.all_qubits())])


@pytest.mark.parametrize(
    ("qubits", "shape"),
    [(7, {}), (3, {"pairs": "all", "repetitions": 3}), (5, {"pairs": "ring", "repetitions": 1})],
)
def test_it_is_the_papers_formula_on_cirqs_reduced_states(qubits, shape):
    X, circuit = angles(4, qubits), qsvm.zz_feature_map(qubits, **{"pairs": "line"} | shape)
    states = np.array([reduced_states(circuit, x) for x in X])
    wanted = np.exp(-0.3 * (np.abs(states[:, None] - states) ** 2).sum(axis=(2, 3, 4)))
    np.testing.assert_allclose(ProjectedKernel(gamma=0.3, **shape)(X), wanted, atol=1e-4)
    own = ProjectedKernel(gamma=0.3, feature_map=circuit)
    np.testing.assert_allclose(own(X[:1], X[1:]), wanted[:1, 1:], atol=1e-4)


def test_on_forty_qubits_each_state_is_that_of_its_neighbourhood():
    X = angles(2, 40)
    found = ProjectedKernel().bloch_vectors(X)
    state = reduced_states(qsvm.zz_feature_map(7, pairs="line"), X[1, 17:24])[3]
    np.testing.assert_allclose(found[1, 20], np.einsum("pij,ji", PAULIS, state).real, atol=1e-4)


def test_under_a_chips_noise_the_wide_engine_agrees_with_qsim_and_shots_scatter_rightly():
    X, options = angles(30, 5), {"device": "ibm-manila", "mitigation": "readout"}
    exact = ProjectedKernel(**options).bloch_vectors(X)
    on_qsim = ProjectedKernel(**options, engine="qsim").bloch_vectors(X[:3])
    np.testing.assert_allclose(exact[:3], on_qsim, atol=1e-3)
    assert np.abs(exact - ProjectedKernel().bloch_vectors(X)).max() > 0.03
    exact, drawn = (ProjectedKernel("ibm-manila", n, seed=0).bloch_vectors(X) for n in (None, 400))
    assert ((drawn - exact) / np.sqrt((1 - exact**2) / 400)).std() == pytest.approx(1, abs=0.1)


def test_the_round_trip_runs_three_circuits_a_row_and_trains_on_the_counts(tmp_path):
    X, y = make_blobs(14, 3, centers=2, random_state=0)
    model = ProjectedQSVC("ibm-manila", 300, bandwidth=0.3, gamma=1, C=10).fit(X[:8], y[:8])
    cost = roundtrip.export_classifier(model, tmp_path / "job", X[8:], y[8:])
    assert (cost.circuits, cost.shots) == (3 * 14, 3 * 14 * 300)
    request = model.request(X[8:])
    runs = request.plan().runs
    counts = [row for run in runs for row in qhw.sample(run.compiled, 300, request.params, seed=0)]
    scores = roundtrip.read_back(tmp_path / "job", counts, "cirq").scores
    assert scores.loc["accuracy", "measured"] == 1


def test_counts_of_thirty_qubits_are_read_back(tmp_path):
    request = ProjectedKernel("ibm-kingston", 4).request(angles(2, 30))
    hardware.export_request(request, tmp_path, np.zeros((2, 90)))
    shots = np.random.default_rng(0).integers(2, size=(3, 2, 4, 30))
    found = hardware.measured_values(tmp_path, list(shots.reshape(6, 4, 30))).value
    np.testing.assert_allclose(
        found.reshape(2, 30, 3), 1 - 2 * shots.mean(axis=2).transpose(1, 2, 0)
    )


@pytest.mark.filterwarnings("ignore::qhw.qsvm.ConcentrationWarning")
@pytest.mark.parametrize(
    ("rows", "shots", "error", "cause"),
    [(12, 60, 0.1, "so flat"), (12, 20_000, 0.002, "this kernel takes"), (12, 500, 0.002, None)],
)
@pytest.mark.slow
def test_the_advisor_offers_it_for_a_flat_or_costly_kernel_only(rows, shots, error, cause):
    X, y = make_blobs(rows + 30, 3, centers=[[0, 0, 0], [5, 5, 3]], random_state=3)
    model = KernelQSVC(qubits=3, bandwidth=0.2, C=10).fit(X[:rows], y[:rows])
    device, data = qhw.what_if_device("line", 3, two_qubit_error=error), (X[rows:], y[rows:])
    advice = qhw.advise(model, device, data=data, shots=shots, seed=0, others=[], effort=0.01)
    offered = [remedy for remedy in advice if "projected" in remedy.changes]
    assert [cause in remedy.changes for remedy in offered] == [True] * bool(cause)
    for remedy in offered:
        better = eval(remedy.code, {"model": model, "device": device})
        assert remedy.bill.circuits == 3 * len(X)
        assert balanced_accuracy_score(data[1], better.predict(data[0])) > 0.9


def test_what_it_would_ignore_or_cannot_take_is_refused():
    circuit = qsvm.zz_feature_map(2)
    with pytest.raises(InputError, match="pairs="):
        ProjectedKernel(feature_map=circuit, pairs="all")
    with pytest.raises(InputError, match="device="):
        ProjectedKernel(mitigation="readout")
    with pytest.raises(InputError, match="gamma"):
        ProjectedKernel(gamma=0)
    for kind in (ProjectedKernel, qsvm.QuantumKernel):
        with pytest.raises(InputError, match="uncompiled"):
            kind("ibm-manila", feature_map=qhw.compile(circuit, "ibm-manila"))(np.ones((1, 2)))
