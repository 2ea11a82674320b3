"""Writes a small file of each stored format into tests/fixtures, with the results it must give.

Run it when a format gets a new version, and keep the files of the old versions as they are.
"""

import json
import sys
from pathlib import Path

import cirq
import numpy as np
import sympy
from sklearn.datasets import load_iris

import qhw
from qhw import gan, qsvm, roundtrip, study

folder, version = Path(sys.argv[1]), sys.argv[2]
expected = {}
device = qhw.what_if_device("line", 4, t1_us=50, name="small")
qhw.save_device(device, folder / f"device-{version}.json")

model = gan.QCGAN(3, 2, steps=300, averaging=0.99, discriminator=(16,), seed=0)
model.fit(gan.load_images(classes=[0, 1], size=8)).save(folder / f"gan-{version}.npz")
expected["gan"] = model.images(np.eye(8)[:1]).ravel().tolist()

X, y = load_iris(return_X_y=True)
for name, kind in qsvm.CLASSIFIERS.items():
    fitted = kind(device, qubits=2).fit(X[::8], y[::8])
    fitted.save(folder / f"{name}-{version}.npz")
    expected[name] = fitted.decision_function(X[3::50]).ravel().tolist()
roundtrip.export_classifier(fitted.set_params(shots=100), folder / f"job-{version}", X[3:4], y[3:4])

a, b = cirq.LineQubit.range(2)
circuit = cirq.Circuit(cirq.ry(sympy.Symbol("x"))(a), cirq.CNOT(a, b) ** sympy.Symbol("w"))
layer = qhw.training.QuantumLayer(circuit, cirq.Z(b), ["x"], device, seed=0)
import keras  # noqa: E402

network = keras.Sequential([keras.Input((1,)), layer])
network.save(folder / f"layer-{version}.keras")
expected["layer"] = network(np.ones((1, 1))).numpy().ravel().tolist()

entry = study.CircuitModel(file=circuit, params={"x": 1, "w": 1})
results = study.run_study(
    study.Study(name="small", devices=device, models=entry), folder / f"study-{version}"
)
expected["study"] = results.table()["value"].tolist()
(folder / f"expected-{version}.json").write_text(json.dumps(expected) + "\n")
