"""Your own Keras model in a study: trained under one chip's noise, and then tested on several."""

import sys
from typing import ClassVar

import cirq
import sympy
from sklearn.datasets import make_moons

import qhw
from qhw.simulate.request import Request
from qhw.study import (
    Condition,
    Metric,
    Model,
    Outcome,
    Study,
    accuracy_outcome,
    run_study,
    verdict_table,
)
from qhw.study.interface import Progress, Shared

a, b = cirq.LineQubit.range(2)
x, w = sympy.symbols("x:2"), sympy.symbols("w:12")
CIRCUIT = cirq.Circuit(
    [
        cirq.ry(x[0] + w[k])(a),
        cirq.ry(x[1] + w[k + 1])(b),
        cirq.rz(w[k + 2])(a),
        cirq.CNOT(b, a),
        cirq.rx(w[k + 3])(b),
    ]
    for k in range(0, 12, 4)
)
POINTS, LABELS = make_moons(600, noise=0.15, random_state=0)


class Moons(Model):
    """A two-qubit classifier that sees its inputs three times."""

    METRICS: ClassVar = {"balanced_accuracy": Metric("Balanced accuracy", higher_is_better=True)}
    trained_on: str = "ibm-manila"

    def workload(self) -> tuple[cirq.Circuit, int]:
        return CIRCUIT, len(POINTS[300:])

    def prepare(self, seed: int, progress: Progress) -> Shared:
        layer = qhw.training.QuantumLayer(CIRCUIT, cirq.Z(a), x, self.trained_on, seed=seed)
        import keras  # after qhw's layer, which loads TensorFlow quietly

        network = keras.Sequential([keras.Input((2,)), layer])
        network.compile(keras.optimizers.Adam(0.1), "mse")
        network.fit(POINTS[:300], 2.0 * LABELS[:300] - 1, 100, epochs=30, shuffle=False, verbose=0)
        return {"weights": layer.get_weights()[0]}

    def evaluate(self, condition: Condition, seed: int, shared: Shared) -> Outcome:
        target = self.compiled(condition.device) if condition.device else CIRCUIT
        params = dict(zip(w + x, [*shared["weights"], *POINTS[300:].T], strict=True))
        request = Request(target, [cirq.Z(a)], params, condition.shots, condition.mitigation)
        z = request.simulate(condition.noise, condition.engine, seed).value[:, 0]
        return accuracy_outcome(z > 0, LABELS[300:], seed, request=request)


study = Study(name="moons", devices=["ibm-manila", "rigetti-ankaa"], effort=0.3, models=[Moons()])
results = run_study(study, sys.argv[1] if sys.argv[1:] else None)
print(*results.failures(), verdict_table(results.verdicts()).to_string(index=False), sep="\n")
sys.exit(bool(results.failures()))
