"""The variational classifier's risk, gradients and training."""

import numpy as np
import pytest
from helpers import numerical_gradient

import qhw
from qhw import qsvm
from qhw.core.errors import InputError
from qhw.qsvm import VariationalQSVC, risk
from qhw.qsvm.kernel import named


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
    slope = model._slope(target, X)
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
