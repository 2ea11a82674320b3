"""The projected kernel on MNIST, with a qubit for each of 32 components, beside its rivals.

python studies/projected_kernel.py [--qubits N] [--train N] [--test N] [--device NAME] [--shots N]

Each classifier chooses its settings by cross-validation on the training images, and sees the test
images once. The bill is for the training and the test images, with the settings chosen.
Standardising inflates the rare pixels at the rim, so it runs without that too.
"""

import argparse
import math
import time
import warnings
from typing import Any

import numpy as np
from sklearn.decomposition import PCA

from qhw import gan, hardware, qsvm

BANDWIDTH = 0.3  # the best of 0.08, 0.15, 0.3 and 0.5 for the chip, on the validation images

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--qubits", type=int, default=32)
parser.add_argument("--train", type=int, default=2000)
parser.add_argument("--test", type=int, default=4000)
parser.add_argument("--digits", type=int, nargs="+", default=range(10))
parser.add_argument("--device", default="ibm-kingston")
parser.add_argument("--shots", type=int, default=1000)
parser.add_argument("--seed", type=int, default=0)
options = parser.parse_args()
warnings.simplefilter("ignore", qsvm.ConcentrationWarning)  # the accuracy shows what it costs


def images(part: str, count: int) -> tuple[np.ndarray, np.ndarray]:
    pixels, labels = gan.load_mnist(part, options.digits)
    rows = np.random.default_rng(options.seed).permutation(len(labels))[:count]
    return pixels[rows].reshape(len(rows), -1), labels[rows]


def bill_of(model: Any, X: np.ndarray) -> hardware.Bill | str:
    if getattr(model, "device", None) is None:
        return ""
    if isinstance(model, qsvm.ProjectedQSVC):
        return hardware.bill(model.request(X))
    # Too many pairs to list: the training matrix, and each test row in both orders.
    known, circuit = len(model.angles_), model.kernel().compiled(model.angles_.shape[1])
    return hardware.bill(circuit, math.ceil(model.shots / 2), rows=known * (known + 2 * len(X)))


def report(classifiers: dict[str, Any], X: np.ndarray, X_test: np.ndarray) -> None:
    for name, model in classifiers.items():
        start = time.process_time()
        accuracy = model.set_params(seed=options.seed).fit(X, y).score(X_test, y_test)
        seconds, error = (
            time.process_time() - start,
            math.sqrt(accuracy * (1 - accuracy) / len(y_test)),
        )
        score = f"{accuracy:.1%} ± {error:.1%}"
        print(name, score, f"{seconds:.0f}", bill_of(model, X_test), sep="\t", flush=True)


def projected(**settings: Any) -> dict[str, Any]:
    variants = {"ideal": {}, "no entangling gates": {"pairs": "none"}, options.device: chip}
    return {
        f"projected, {qubits} qubits, {name}": qsvm.ProjectedQSVC(qubits=qubits, **settings, **own)
        for name, own in variants.items()
    }


def overlap() -> dict[str, Any]:
    return {
        f"overlap kernel, 4 qubits, {name}": qsvm.KernelQSVC(**own)
        for name, own in {"ideal": {}, options.device: chip}.items()
    }


(X, y), (X_test, y_test) = images("train", options.train), images("test", options.test)
qubits, chip = options.qubits, {"device": options.device, "shots": options.shots}
print(f"{len(X):,} training and {len(X_test):,} test images; ± is the standard error")
print("classifier", "accuracy", "CPU seconds", "bill", sep="\t")
print("Standardised pixels, as the classifiers take a table")
rbf = {
    f"RBF, the same {qubits} components": qsvm.TunedRbfSVC(qubits),
    "RBF, all": qsvm.TunedRbfSVC(),
}
report(projected() | overlap() | rbf, X, X_test)

print("Pixels as they are")
pca = PCA(qubits, random_state=0).fit(X)
angles = [
    math.pi + BANDWIDTH * pca.transform(rows) / pca.explained_variance_[0] ** 0.5
    for rows in (X, X_test)
]
same = {f"RBF, the same {qubits} components": qsvm.TunedRbfSVC(0)}
report(projected(bandwidth=None) | same, *angles)
report({"RBF, all": qsvm.TunedRbfSVC(0)}, X, X_test)
