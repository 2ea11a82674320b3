"""Writes a small file of each stored format that is named, with the results that it must give.

Run it when a format gets a new version, as in `build_fixtures.py tests/fixtures 2 layer study`.
It never writes over a fixture.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import cirq
import numpy as np
import sympy
from sklearn.datasets import load_iris

import qhw
from qhw import gan, qsvm, roundtrip, study

fixtures, version, formats = Path(sys.argv[1]), sys.argv[2], sys.argv[3:]
record = fixtures / f"expected-{version}.json"
expected = json.loads(record.read_text()) if record.exists() else {}
scratch = tempfile.TemporaryDirectory()
folder = Path(scratch.name)

device = qhw.what_if_device("line", 4, t1_us=50, name="small")
X, y = load_iris(return_X_y=True)
a, b = cirq.LineQubit.range(2)
circuit = cirq.Circuit(cirq.ry(sympy.Symbol("x"))(a), cirq.CNOT(a, b) ** sympy.Symbol("w"))

for name in formats:
    path = folder / f"{name}-{version}"
    if name == "device":
        qhw.save_device(device, path.with_suffix(".json"))
    elif name == "gan":
        model = gan.QCGAN(3, 2, steps=300, averaging=0.99, discriminator=(16,), seed=0)
        model.fit(gan.load_images(classes=[0, 1], size=8)).save(path.with_suffix(".npz"))
        expected[name] = model.images(np.eye(8)[:1]).ravel().tolist()
    elif name in qsvm.CLASSIFIERS:
        table = (
            load_iris(as_frame=True).data[::8].assign(soil=["clay", "sand", None] * 6 + ["peat"])
        )
        fitted = qsvm.CLASSIFIERS[name](device, qubits=2, class_weight={1: 2})
        fitted.fit(table, y[::8], 1 + np.arange(len(table)) % 2).save(path.with_suffix(".npz"))
        rows = load_iris(as_frame=True).data[3::50].assign(soil=["clay", None, "sand"])
        rows.iloc[0, 0] = np.nan
        expected[name] = fitted.predict_proba(rows).ravel().tolist()
    elif name == "job":
        fitted = qsvm.DensityMatrixSVC(device, 100, qubits=2).fit(X[::8], y[::8])
        roundtrip.export_classifier(fitted, path, X[3:4], y[3:4])
    elif name == "layer":
        layer = qhw.training.QuantumLayer(circuit, cirq.Z(b), ["x"], device, seed=0)
        import keras  # after qhw's layer, which loads TensorFlow quietly

        network = keras.Sequential([keras.Input((1,)), layer])
        network.save(path.with_suffix(".keras"))
        expected[name] = network(np.ones((1, 1))).numpy().ravel().tolist()
    elif name == "study":
        entry = study.CircuitModel(file=circuit, params={"x": 1, "w": 1}, shots=10_000)
        small = study.Study(name="small", devices=device, noise={"scale": 2}, models=entry)
        expected[name] = study.run_study(small, path).table()["value"].tolist()
    else:
        sys.exit(f"There is no format {name}.")

if taken := [path.name for path in folder.iterdir() if (fixtures / path.name).exists()]:
    sys.exit(f"{fixtures} already holds {', '.join(taken)}.")
remade = shutil.ignore_patterns(".qhw-*", "figures", "tables", "report.html", "results.csv")
for path in folder.iterdir():
    if path.is_dir():
        shutil.copytree(path, fixtures / path.name, ignore=remade)
    else:
        shutil.copy(path, fixtures)
record.write_text(json.dumps(expected) + "\n")
