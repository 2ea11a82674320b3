"""What users stored with format version 1 must open whole in every later release."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris

import qhw
from qhw import gan, qsvm, roundtrip, study

FIXTURES = Path(__file__).parent / "fixtures"
EXPECTED = json.loads((FIXTURES / "expected-1.json").read_text())


def test_device():
    device = qhw.load_device(FIXTURES / "device-1.json")
    assert (device.name, device.live_pairs, device.qubit[3].t2_us) == (
        "small",
        ((0, 1), (1, 2), (2, 3)),
        100,
    )


def test_gan():
    model = gan.QCGAN.load(FIXTURES / "gan-1.npz")
    assert model.images(np.eye(8)[:1]).ravel() == pytest.approx(EXPECTED["gan"], abs=1e-5)
    assert model.sample(2, "ibm-manila").shape == (2, 8, 8)


@pytest.mark.parametrize("name", qsvm.CLASSIFIERS)
def test_classifier(name):
    found = qsvm.load_classifier(FIXTURES / f"{name}-1.npz").decision_function(
        load_iris().data[3::50]
    )
    assert found.ravel() == pytest.approx(EXPECTED[name], abs=0.02)  # it is compiled anew


@pytest.mark.tfq
def test_layer():
    kind = qhw.training.QuantumLayer
    import keras

    network = keras.saving.load_model(FIXTURES / "layer-1.keras")
    assert isinstance(network.layers[0], kind)
    assert network(np.ones((1, 1))).numpy().ravel() == pytest.approx(EXPECTED["layer"], abs=1e-5)


def test_study(tmp_path):
    results = study.load_results(shutil.copytree(FIXTURES / "study-1", tmp_path / "study"))
    study.write_outputs(results)
    assert results.table()["value"].tolist() == EXPECTED["study"]
    assert "survives" in (results.folder / "report.html").read_text()


def test_job():
    circuits = json.loads((FIXTURES / "job-1" / "job.json").read_text())["circuits"]
    counts = [{"0" * len(entry["bits"]): 100} for entry in circuits]
    assert (
        roundtrip.read_back(FIXTURES / "job-1", counts, "cirq").scores.loc["accuracy", "ideal"] == 1
    )
