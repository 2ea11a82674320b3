"""The density-matrix classifier against Cirq and the linear SVM."""

import cirq
import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split

from qhw.qsvm import DensityMatrixSVC
from qhw.qsvm.purification import preparation_angles, preparation_circuit

IRIS = train_test_split(*load_iris(return_X_y=True), test_size=0.4, random_state=0)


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
