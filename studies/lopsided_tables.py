"""The classifiers' defaults on tables with a tenth of their rows in one class, beside an RBF SVM.

python studies/lopsided_tables.py [--seeds N] [--classifiers NAME ...]

The baseline is scikit-learn's alone: balanced class weights on the same principal components, with
its width and C chosen by a grid search for balanced accuracy. Each figure is the balanced accuracy
on held-out rows, as a mean over the seeds.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_digits, make_classification, make_moons
from sklearn.decomposition import PCA
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from qhw import qsvm

ROWS, TRAINING_ROWS = 2400, 400
CLASSIFIERS = {
    "kernel": qsvm.KernelQSVC(),
    "kernel-kingston": qsvm.KernelQSVC("ibm-kingston", 1000),
    "projected": qsvm.ProjectedQSVC(qubits=4),
    "density": qsvm.DensityMatrixSVC(),
    "variational": qsvm.VariationalQSVC(),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=3)
parser.add_argument("--classifiers", nargs="+", default=CLASSIFIERS, choices=CLASSIFIERS)
options = parser.parse_args()
warnings.simplefilter("ignore", qsvm.ConcentrationWarning)  # the accuracy shows what it costs
warnings.filterwarnings("ignore", "qubits=4, but")  # the moons have two features


def tables(seed: int) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    digits, (cells, benign) = load_digits(), load_breast_cancer(return_X_y=True)
    rare = np.random.default_rng(seed).permutation(np.flatnonzero(benign == 0))[:40]
    some = np.append(np.flatnonzero(benign), rare)
    return {
        "clusters": make_classification(ROWS, 8, n_informative=4, weights=[0.9], random_state=seed),
        "moons": make_moons((ROWS * 9 // 10, ROWS // 10), noise=0.35, random_state=seed),
        "the digit 8": (digits.data, digits.target == 8),
        "breast cancer": (cells[some], benign[some]),
    }


def baseline(features: int) -> object:
    grid = {"gamma": 3.0 ** np.arange(-5, 1), "C": [0.3, 3, 30]}
    search = GridSearchCV(SVC(class_weight="balanced"), grid, scoring="balanced_accuracy")
    return make_pipeline(StandardScaler(), PCA(min(4, features)), search)


found = []
for seed in range(options.seeds):
    for table, (X, y) in tables(seed).items():
        size = min(TRAINING_ROWS, len(y) // 2)
        X, X_test, y, y_test = train_test_split(
            X, y, train_size=size, stratify=y, random_state=seed
        )
        models = {name: CLASSIFIERS[name].set_params(seed=seed) for name in options.classifiers}
        for name, model in (models | {"weighted RBF": baseline(X.shape[1])}).items():
            score = balanced_accuracy_score(y_test, model.fit(X, y).predict(X_test))
            found.append({"table": table, "classifier": name, "score": score})
print(
    pd.DataFrame(found).pivot_table("score", "classifier", "table", sort=False).round(3).to_string()
)
