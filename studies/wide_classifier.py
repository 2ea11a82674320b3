"""A classifier with a qubit for each pixel, trained under a chip's noise at several sizes.

python studies/wide_classifier.py [--widths N ...] [--depths N ...] [--steps N] [--device NAME]

It tells the digits 3 and 8 apart in scikit-learn's 8 × 8 images. Each of the pixels that vary most
turns one qubit. Layers of trained rotations and CZ gates follow, and the class is the sign of the
mean ⟨Z⟩ less a threshold.
"""

import argparse
import itertools
import time

import cirq
import numpy as np
import pandas as pd
import sympy
from scipy.special import expit
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

import qhw

BATCH, RATE, SHARPNESS, TOLERANCE = 32, 0.05, 30, 0.005

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "--widths", type=int, nargs="+", default=[10, 50], choices=range(2, 65), metavar="N"
)
parser.add_argument("--depths", type=int, nargs="+", default=[1, 2, 4])
parser.add_argument("--steps", type=int, default=30)
parser.add_argument("--device", default="ibm-kingston")
options = parser.parse_args()


def model(width: int, depth: int) -> tuple[cirq.Circuit, cirq.PauliSum, list[str]]:
    q, inputs = cirq.LineQubit.range(width), [f"x{at}" for at in range(width)]
    circuit = cirq.Circuit(
        cirq.ry(sympy.Symbol(x))(qubit) for x, qubit in zip(inputs, q, strict=True)
    )
    for layer in range(depth + 1):
        if layer:
            circuit += [
                cirq.CZ(*q[at : at + 2]) for side in (0, 1) for at in range(side, width - 1, 2)
            ]
        circuit += [cirq.ry(sympy.Symbol(f"w{layer}_{qubit.x}"))(qubit) for qubit in q]
    return circuit, sum(map(cirq.Z, q)) / width, inputs


def trained(
    function: qhw.QuantumFunction, x: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, float]:
    """The weights and the threshold, by Adam on the logistic loss."""
    rng = np.random.default_rng(0)
    weights = rng.normal(0, 0.1, len(function.weight_names))
    mean, square = np.zeros((2, len(weights)))
    for step in range(1, options.steps + 1):
        rows = rng.choice(len(x), BATCH, replace=False)
        values = function(weights, x[rows])[:, 0]
        misses = expit(SHARPNESS * (values - values.mean())) - y[rows]
        slope = function.vjp(weights, x[rows], (misses - misses.mean())[:, None])[0]
        mean, square = 0.9 * mean + 0.1 * slope, 0.999 * square + 0.001 * slope**2
        weights -= RATE * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
    values = function(weights, x)[:, 0]
    return weights, (values[y].mean() + values[~y].mean()) / 2


def result(width: int, depth: int, images: list[np.ndarray], labels: list[np.ndarray]) -> dict:
    pixels = np.sort(np.argsort(-images[0].var(axis=0))[:width])
    (x, x_test), (y, y_test) = (some[:, pixels] * np.pi / 32 for some in images), labels
    circuit, observable, inputs = model(width, depth)
    start = time.process_time()
    function = qhw.QuantumFunction(
        circuit, observable, inputs, options.device, engine="pauli-propagation", tolerance=TOLERANCE
    )
    weights, threshold = trained(function, x, y)
    seconds = time.process_time() - start

    def hits(values: np.ndarray) -> np.ndarray:
        return 1.0 * ((np.ravel(values) > threshold) == y_test)

    params = dict(zip([*function.weight_names, *inputs], [*weights, *x_test.T], strict=True))
    (verdict,) = qhw.assess(
        circuit, options.device, observable, params, hits, seed=0, explain=False
    )
    # Ten times the angles stand for a penalty 100 times weaker, whose name varies by release.
    return {
        "qubits": width,
        "depth": depth,
        "CPU seconds to train": round(seconds),
        "on the chip": verdict.noisy,
        "ideal": verdict.ideal,
        "chance": verdict.chance,
        "logistic regression": LogisticRegression().fit(10 * x, y).score(10 * x_test, y_test),
        "kept": verdict.kept,
        "verdict": verdict.verdict,
    }


every, digits = load_digits(return_X_y=True)
two = np.isin(digits, (3, 8))
split = train_test_split(
    every[two], digits[two] == 8, test_size=0.3, stratify=digits[two], random_state=0
)
print(f"Accuracy on {len(split[1])} test images")
for at, size in enumerate(itertools.product(options.widths, options.depths)):
    row = pd.DataFrame([result(*size, split[:2], split[2:])])
    print(row.round(3).to_csv(sep="\t", index=False, header=not at), end="", flush=True)
