"""What users stored in any version of a format must open whole in every later release."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris

import qhw
from qhw import gan, qsvm, roundtrip, study

FIXTURES = Path(__file__).parent / "fixtures"
EXPECTED = {n: json.loads((FIXTURES / f"expected-{n}.json").read_text()) for n in (1, 2)}
CLASSIFIERS_3 = json.loads((FIXTURES / "expected-3.json").read_text())


def test_device():
    device = qhw.load_device(FIXTURES / "device-1.json")
    assert (device.name, device.live_pairs, device.qubit[3].t2_us) == (
        "small",
        ((0, 1), (1, 2), (2, 3)),
        100,
    )


def test_gan():
    model = gan.QCGAN.load(FIXTURES / "gan-1.npz")
    assert model.images(np.eye(8)[:1]).ravel() == pytest.approx(EXPECTED[1]["gan"], abs=1e-5)
    assert model.sample(2, "ibm-manila").shape == (2, 8, 8)


@pytest.mark.parametrize(("version", "error"), [(1, 0.02), (2, 1e-4)])  # 1 is compiled anew
@pytest.mark.parametrize("name", ["kernel", "variational", "density"])
def test_classifier(name, version, error, tmp_path):
    model = qsvm.load_classifier(FIXTURES / f"{name}-{version}.npz")
    found = model.decision_function(load_iris().data[3::50])
    assert found.ravel() == pytest.approx(EXPECTED[version][name], abs=error)
    model.save(tmp_path / "again.npz")
    again = qsvm.load_classifier(tmp_path / "again.npz")
    assert again.decision_function(load_iris().data[3::50]) == pytest.approx(found)
    with pytest.raises(qhw.InputError, match="fit it again"):
        again.predict(np.full((1, 4), np.nan))


@pytest.mark.parametrize("name", qsvm.CLASSIFIERS)
def test_classifier_with_words_gaps_and_weights(name):
    model = qsvm.load_classifier(FIXTURES / f"{name}-3.npz")
    rows = load_iris(as_frame=True).data[3::50].assign(soil=["clay", None, "sand"])
    rows.iloc[0, 0] = np.nan
    assert model.predict_proba(rows).ravel() == pytest.approx(CLASSIFIERS_3[name], abs=1e-3)


@pytest.mark.tensorflow
@pytest.mark.portable
@pytest.mark.parametrize("version", EXPECTED)
def test_layer(version):
    kind = qhw.training.QuantumLayer
    import keras

    network = keras.saving.load_model(FIXTURES / f"layer-{version}.keras")
    assert isinstance(network.layers[0], kind)
    found = network(np.ones((1, 1))).numpy().ravel()
    assert found == pytest.approx(EXPECTED[version]["layer"], abs=1e-5)


@pytest.mark.parametrize(("version", "verdict"), [(1, "inconclusive"), (2, "survives")])
def test_study(tmp_path, version, verdict):
    results = study.load_results(shutil.copytree(FIXTURES / f"study-{version}", tmp_path / "study"))
    study.write_outputs(results)
    assert results.table()["value"].tolist() == EXPECTED[version]["study"]
    assert results.verdicts()[0].verdict == verdict
    assert f">{verdict}</td>" in (results.folder / "report.html").read_text()


@pytest.mark.parametrize("version", EXPECTED)
def test_job(version):
    folder = FIXTURES / f"job-{version}"
    circuits = json.loads((folder / "job.json").read_text())["circuits"]
    counts = [{"0" * len(entry["bits"]): 100} for entry in circuits]
    assert roundtrip.read_back(folder, counts, "cirq").scores.loc["accuracy", "ideal"] == 1


@pytest.mark.tensorflow
def test_gan_run_resumes_on_the_catalogue_that_it_was_begun_with(cli):
    shutil.copytree(FIXTURES / "gan-run-1", "run")
    begun = gan.QCGAN.load("run/model.npz").compiled(gan.QCGAN.load("run/model.npz").device)
    train = ["gan", "train", "-o", "run", "--data", FIXTURES / "gan-run-1-images.npz"]
    train += ["--qubits", 2, "--layers", 1, "--batch-size", 4, "--device"]
    for steps in (6, 8):
        ran = cli(*train, "ibm-manila", "--steps", steps)
        assert (ran.code, "other figures for ibm-manila" in ran.err) == (0, True), ran.err
    model = gan.QCGAN.load("run/model.npz")
    assert model.device == begun.device != qhw.load_device("ibm-manila")
    assert model.compiled(model.device).ops == begun.ops
    unbroken = [1.43691, 0.75502, -0.46005, 1.28719, 1.74398, -1.57859]  # eight steps in qhw 0.1
    assert list(model.angles_.values()) == pytest.approx(unbroken, abs=1e-4)
    assert "other device" in cli(*train, "iqm-garnet", "--steps", 8).err
