"""The classifiers as scikit-learn's estimators."""

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris, load_wine
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import qhw
from qhw import qsvm
from qhw.qsvm import DensityMatrixSVC, KernelQSVC, ProjectedQSVC, VariationalQSVC

IRIS = train_test_split(*load_iris(return_X_y=True), test_size=0.4, random_state=0)
QUICK = [
    KernelQSVC(bandwidth=0.1, C=10),
    VariationalQSVC(qubits=2, restarts=1, steps=30, bandwidth=0.3),
    DensityMatrixSVC(C=1),
    ProjectedQSVC(qubits=2, bandwidth=0.3, gamma=1, C=10),
]
WITH_SHOTS = [clone(model).set_params(shots=2000) for model in QUICK]


@parametrize_with_checks(WITH_SHOTS)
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
    distinct = np.unique(model.rows_, return_index=True)[1]
    values, vectors = np.linalg.eigh(model.kernel_matrix_[np.ix_(distinct, distinct)])
    negative = values < 0
    assert model.repair_ == pytest.approx(np.linalg.norm(values[negative]) / np.linalg.norm(values))
    assert negative.any()
    assert np.abs(vectors[:, negative].T @ model.coef_).max() < 1e-9
    assert model.score(IRIS[1], IRIS[3]) >= 0.8


def test_a_concentrated_kernel_warns_with_the_shots_it_needs():
    model = KernelQSVC("ibm-manila", 1000, bandwidth=0.1, C=1, noise=qhw.Noise(8))
    with pytest.warns(qsvm.ConcentrationWarning, match=r"about [\d,]+ shots"):
        model.fit(IRIS[0], IRIS[2])
    assert model.shots_needed_ > 10_000


@pytest.mark.parametrize(
    "model",
    [*WITH_SHOTS, clone(WITH_SHOTS[0]).set_params(normalise=True)],
    ids=lambda model: type(model).__name__,
)
def test_on_a_chip_a_row_has_its_own_shots_whatever_rows_come_with_it(model):
    model = clone(model).set_params(qubits=2).fit(IRIS[0][:30], IRIS[2][:30])
    model = model.with_settings(device="ibm-manila", mitigation="readout+zne")
    rows = IRIS[1][:6]
    together = model.decision_function(rows)
    np.testing.assert_allclose(model.decision_function(rows[:1:-1]), together[:1:-1], atol=1e-5)
    assert np.abs(model.with_settings(seed=1).decision_function(rows) - together).max() > 1e-4


def test_the_rows_shots_scatter_independently_and_by_the_right_amount():
    X, y = IRIS[0][IRIS[2] > 0], IRIS[2][IRIS[2] > 0]
    exact = VariationalQSVC(qubits=2, restarts=1, steps=3, bandwidth=0.3).fit(X, y)
    rows = X[0] + 1e-9 * np.arange(400)[:, None]
    mean = exact.decision_function(rows[:1])[0] - exact.intercept_[0]
    drawn = exact.with_settings(shots=100).decision_function(rows)
    assert drawn.std() == pytest.approx(np.sqrt((1 - mean**2) / 100), rel=0.12)


def test_the_compiler_places_the_density_classifier_for_the_qubits_that_are_read():
    device = qhw.load_device("ibm-kingston")
    model = DensityMatrixSVC(device, qubits=2, C=1).fit(IRIS[0], IRIS[2])
    request = model.request(IRIS[1])
    wanted = qhw.compile(
        model.circuit(4), device, observables=model._observables(model.circuit(4)), spare_qubits=0
    )
    blind = qhw.compile(model.circuit(4), device, spare_qubits=0)
    assert request.target.final_layout == wanted.final_layout != blind.final_layout
