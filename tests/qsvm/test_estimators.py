"""The classifiers as scikit-learn's estimators."""

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import qhw
from qhw import qsvm
from qhw.qsvm import DensityMatrixSVC, KernelQSVC, VariationalQSVC

IRIS = train_test_split(*load_iris(return_X_y=True), test_size=0.4, random_state=0)
QUICK = [
    KernelQSVC(bandwidth=0.1, C=10),
    VariationalQSVC(qubits=2, restarts=1, steps=30, bandwidth=0.3),
    DensityMatrixSVC(C=1),
]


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
