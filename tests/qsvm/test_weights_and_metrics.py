"""Class and sample weights, metrics and probabilities, against scikit-learn and closed forms."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.svm import SVC

from qhw import qsvm
from qhw.core.errors import InputError
from qhw.qsvm import DensityMatrixSVC, KernelQSVC, ProjectedQSVC, VariationalQSVC
from qhw.qsvm.penalty_path import penalty_path

QUICK = [
    KernelQSVC(bandwidth=0.1, C=3),
    ProjectedQSVC(bandwidth=0.3, gamma=0.5, C=1),
    VariationalQSVC(bandwidth=0.15, restarts=1, layers=1, steps=30),
    DensityMatrixSVC(C=1),
]
each = pytest.mark.parametrize("model", QUICK, ids=lambda model: type(model).__name__)


def lopsided(rows, seed):
    """Two Gaussians 1.5 apart, one of them with a tenth of the rows."""
    y = np.arange(rows) % 10 == 0
    return np.random.default_rng(seed).normal(size=(rows, 2)) + 1.5 * y[:, None] / 2**0.5, y


@each
def test_by_default_the_rare_class_is_found_and_the_probabilities_are_true(model):
    (X, y), (new, answers) = lopsided(400, 0), lopsided(2000, 1)
    fitted, plain = (clone(model).set_params(class_weight=w).fit(X, y) for w in ("auto", None))
    found, unweighted = (
        metrics.balanced_accuracy_score(answers, m.predict(new)) for m in (fitted, plain)
    )
    assert found > 0.74 > unweighted  # Φ(0.75) = 0.773 is the most
    true = expit(1.5 * new.sum(axis=1) / 2**0.5 - 1.5**2 / 2 - np.log(9))
    chances = fitted.predict_proba(new)
    assert np.abs(chances[:, 1] - true).mean() < 0.045
    assert ((chances * fitted.class_weight_).argmax(axis=1) == fitted.predict(new)).all()


@pytest.mark.parametrize("model", QUICK[:2], ids=lambda model: type(model).__name__)
def test_weights_mean_what_they_do_to_scikit_learns_svm(model):
    X, y = load_iris(return_X_y=True)
    weights, factors = np.random.default_rng(0).uniform(0.1, 3, len(y)), {1: 4.0, 2: 0.5}
    fitted = clone(model).set_params(class_weight=factors).fit(X, y, weights)
    svc = SVC(kernel=fitted.kernel(), C=model.C, class_weight=factors, tol=1e-6)
    wanted = svc.fit(fitted.points(X), y, weights).decision_function(fitted.points(X))
    np.testing.assert_allclose(fitted.decision_function(X), wanted, atol=5e-3)
    np.testing.assert_allclose(fitted.kernel_matrix_, fitted.kernel()(fitted.points(X)), atol=1e-5)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", qsvm.METRICS)
def test_each_metric_is_scikit_learns(name, classes):
    rng = np.random.default_rng(classes)
    y, weights = rng.integers(classes, size=80), rng.uniform(0, 2, 80)
    scores = (rng.normal(size=(80, classes)) + np.eye(classes)[y]).round(1)
    decisions = scores[:, 1] - scores[:, 0] if classes == 2 else scores
    said, weighted = scores.argmax(axis=1), {"sample_weight": weights}
    truth = y if classes == 2 else np.eye(classes)[y]
    wanted = {
        "accuracy": metrics.accuracy_score(y, said, **weighted),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, said, **weighted),
        "f1_macro": metrics.f1_score(y, said, average="macro", **weighted),
        "matthews_corrcoef": metrics.matthews_corrcoef(y, said, **weighted),
        "roc_auc": metrics.roc_auc_score(truth, decisions, **weighted),
    }
    assert qsvm.METRICS[name].of(qsvm.Answers(y, decisions, weights)) == pytest.approx(wanted[name])


def test_the_metric_decides_the_tuning_and_the_score():
    X, y = lopsided(150, 0)
    by = {
        m: qsvm.TunedRbfSVC(class_weight="balanced", metric=m).fit(X, y) for m in ("accuracy", None)
    }
    assert by["accuracy"].gamma_ > by[None].gamma_  # a narrow kernel gives up the rare class
    model = DensityMatrixSVC(C=1, metric="f1_macro").fit(X, y)
    assert model.score(X, y) == pytest.approx(
        metrics.f1_score(y, model.predict(X), average="macro")
    )
    assert DensityMatrixSVC(C=1, metric="accuracy").fit(X, y).class_weight_.tolist() == [1, 1]


def test_tuning_learns_from_a_table_of_few_patterns():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(400, 2))
    rule = X[:, 0] ^ X[:, 1]
    assert qsvm.TunedRbfSVC().fit(X, rule ^ (rng.random(400) < 0.2)).score(X, rule) == 1


@pytest.mark.parametrize(
    ("options", "weights", "message"),
    [
        ({"class_weight": {"maybe": 2}}, None, "class in class_weight"),
        ({"class_weight": {True: -1}}, None, "above 0"),
        ({"class_weight": "even"}, None, "class_weight"),
        ({"metric": "auc"}, None, "metric"),
        ({}, [-1] * 20, "0 or more"),
    ],
)
def test_a_wrong_weight_or_metric_is_named(options, weights, message):
    with pytest.raises(InputError, match=message):
        DensityMatrixSVC(**options).fit(*lopsided(20, 0), weights)


@pytest.mark.parametrize("seed", range(4))
def test_the_solver_for_tuning_finds_libsvms_solutions(seed):
    X, y = lopsided(80, seed)
    matrix = metrics.pairwise.rbf_kernel(X, gamma=0.2 * 4**seed) if seed else X @ X.T
    weights, penalties = (
        np.random.default_rng(seed).uniform(0.5, 2, 80) * (1 + 5 * y),
        [0.01, 1, 30],
    )
    path = penalty_path(matrix, y, weights, np.array(penalties))
    for penalty, coef, intercept in zip(penalties, *path, strict=True):
        svc = SVC(kernel="precomputed", C=penalty, tol=1e-5).fit(matrix, y, weights)
        np.testing.assert_allclose(
            matrix @ coef + intercept, svc.decision_function(matrix), atol=0.02
        )
