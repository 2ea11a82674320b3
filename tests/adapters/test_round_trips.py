"""Each model's round trip through an exported job."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from aer_chip import run_on_aer
from PIL import Image
from sklearn.datasets import load_iris

import qhw
from qhw import fusion, gan, hardware, qsvm, roundtrip

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_the_gans_round_trip(tmp_path, cli):
    model = FIXTURES / "gan-1.npz"
    options = (
        "--device",
        "ibm-manila",
        "--count",
        12,
        "--mitigation",
        "readout+rescale",
        "--classes",
        "0,1",
    )
    assert cli("gan", "sample", model, *options, "--export", "job").code == 0
    Path("counts.json").write_text(json.dumps(run_on_aer(tmp_path / "job")))
    found = roundtrip.read_back("job", "counts.json", "qiskit")
    wrong = roundtrip.read_back("job", "counts.json", "cirq")
    errors = [
        np.abs(back.outputs["measured"] - back.outputs["ideal"]).mean() for back in (found, wrong)
    ]
    assert errors[0] < 0.02 < errors[1]
    ran = cli("measured", "job", "counts.json", "--bit-order", "qiskit", "-o", "measured.png")
    assert ran.out.split()[:4] == ["metric", "ideal", "noisy", "measured"]
    assert Image.open("measured.png").size == (4 * 8, 3 * 8)


@pytest.mark.parametrize(
    "model",
    [
        qsvm.KernelQSVC("ibm-manila", 1000, qubits=2, bandwidth=0.33, C=10, normalise=True),
        qsvm.VariationalQSVC(
            "ibm-manila", 1000, qubits=2, mitigation="readout", restarts=1, steps=20
        ),
        qsvm.DensityMatrixSVC("ibm-manila", 1000, qubits=1, mitigation="readout"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_the_classifiers_round_trip(model, tmp_path):
    X, y = (part[:100] for part in load_iris(return_X_y=True, as_frame=True))
    model.fit(X[::13], y[::13])
    bill = roundtrip.export_classifier(model, tmp_path, X[5::13], y[5::13])
    counts = run_on_aer(tmp_path)
    assert len(counts) == bill.circuits
    assert (roundtrip.read_back(tmp_path, counts, "qiskit").scores.loc["accuracy"] == 1).all()


@pytest.mark.slow
def test_fusions_round_trip(tmp_path):
    first = np.tile(np.uint8([0, 0, 200, 200]), (12, 1))
    second = np.full_like(first, 90)
    # The tables are exact only without static ZZ, which joins a block to its neighbours.
    chip = qhw.load_device("ibm-hanoi")
    chip = replace(chip, couplers=tuple(replace(c, zz_khz=0.0) for c in chip.couplers))
    roundtrip.export_fusion(first, second, tmp_path, chip, shots=4, votes=101, twirls=2)

    perfect = run_on_aer(tmp_path, None, method="matrix_product_state")
    found = roundtrip.read_back(tmp_path, perfect, "qiskit")
    assert found.scores.loc["pulse_error_rate", "measured"] == 0
    np.testing.assert_array_equal(found.outputs["measured"], fusion.fuse(first, second).image)
    flipped = [{1 - int(bit): n for bit, n in seen.items()} for seen in perfect.values()]
    assert (
        roundtrip.read_back(tmp_path, flipped, "qiskit").scores["measured"]["pulse_error_rate"]
        > 0.5
    )

    # The exported gates one by one, against the prediction from tables of whole blocks.
    exported = qhw.compile(qhw.read_circuit(tmp_path / "circuit0.json"), chip, as_is=True)
    angles = pd.read_csv(tmp_path / "circuit0-angles.csv", index_col="row")
    noisy = qhw.sample(exported, 200, {name: angles[name].to_numpy() for name in angles}, seed=0)
    right = hardware.measured_values(tmp_path, perfect, "qiskit").value[:, 1]
    measured = hardware.measured_values(tmp_path, noisy).value[:, 1]
    predicted = pd.read_csv(tmp_path / "prediction.csv")["output1"]
    wrong, expected = np.abs(measured - right).mean(), np.abs(predicted - right).mean()
    assert 0.1 < expected < 0.25
    assert wrong == pytest.approx(expected, abs=3 * np.sqrt(expected * (1 - expected) / noisy.size))


@pytest.mark.parametrize("features", ["digit", "pixel"])
def test_a_gans_round_trip_scores_on_features_that_suit_the_images(tmp_path, features):
    digits = gan.load_images(part="validation", size=8)
    real = digits if features == "digit" else np.random.default_rng(0).random((20, 8, 8))
    model = gan.QCGAN.load(FIXTURES / "gan-1.npz")
    bill = roundtrip.export_gan(model, tmp_path, "ibm-manila", real, count=4)
    found = roundtrip.read_back(tmp_path, [{0: 5, 3: 5}] * bill.circuits, "cirq")
    assert found.scores.index[0] == f"{features}_frechet"


def test_fusions_round_trip_reads_the_patterns_that_it_exported(tmp_path, monkeypatch):
    first = np.tile(np.uint8([0, 0, 200, 200]), (12, 1))
    bill = roundtrip.export_fusion(first, first * 0, tmp_path, "ibm-hanoi", shots=2, twirls=1)
    wanted = fusion.fuse(first, first * 0).image
    monkeypatch.setattr(fusion, "stimuli", lambda a, b: np.zeros_like(a))  # as a later rule might
    found = roundtrip.read_back(tmp_path, [{0: 2}] * bill.circuits, "cirq")
    np.testing.assert_array_equal(found.outputs["ideal"], wanted)
