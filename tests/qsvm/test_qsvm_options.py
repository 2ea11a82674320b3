"""Each option of `qhw qsvm` and each argument of the classifiers is used, or refused by name."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qhw
from qhw import qsvm
from qhw.core.accuracy import accuracies
from qhw.core.errors import InputError
from qhw.core.files import bundled
from qhw.qsvm import DensityMatrixSVC, KernelQSVC, QuantumKernel, VariationalQSVC

Y = np.arange(24) % 2 * 1.0
X = pd.DataFrame(np.random.default_rng(0).normal(size=(24, 2)) + 3 * Y[:, None], columns=["a", "b"])
MAP = qsvm.zz_feature_map(2, 1)


@pytest.fixture
def command(cli):
    X.assign(y=Y).to_csv("t.csv", index=False)
    DensityMatrixSVC(C=1).fit(X, Y).save("ideal.npz")
    DensityMatrixSVC("ibm-manila", 4000, C=1).fit(X, Y).save("m.npz")
    shutil.copy(bundled("devices") / "ibm-manila.json", "chip.json")
    return lambda options: cli("qsvm", "t.csv", *options.split())


def test_a_saved_model_runs_with_the_settings_given(command):
    def predicted(options):
        rows = json.loads(command(f"--model m.npz --json -o out.csv {options}").out)
        return np.array([row["prediction"] for row in rows])

    for options in ("--shots 1", "--noise-scale 300"):
        assert (predicted(options) == Y).mean() < 0.85 < (predicted("") == Y).mean()
    assert (predicted("--shots 1 --seed 1") != predicted("--shots 1 --seed 2")).any()
    ran = command(
        "--model m.npz --label y --device ionq-forte --shots 1000 --mitigation readout --export job"
    )
    job = json.loads(Path("job/job.json").read_text())
    assert (job["device"], job["shots"], job["mitigation"]) == ("ionq-forte", 1000, "readout")
    assert float(ran.err.split("balanced accuracy ")[1][:5]) > 0.85  # the classes are 0.0 and 1.0


def test_a_moved_kernel_classifier_is_the_one_fitted_there():
    options = {"shots": 500, "bandwidth": 0.2, "C": 3}
    ideal, there = (KernelQSVC(device, **options).fit(X, Y) for device in (None, "ibm-manila"))
    moved = ideal.with_settings(device="ibm-manila")
    np.testing.assert_allclose(moved.decision_function(X), there.decision_function(X))
    assert ideal.device is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(
            (f"--model m.npz {option}", option.split()[0])
            for option in (
                "--classifier kernel",
                "--qubits 2",
                "--folds 5",
                "--save n.npz",
                "--plot p.png",
            )
        ),
        *(
            (f"--model ideal.npz {option}", option.split()[0])
            for option in ("--noise-scale 2", "--mitigation zne", "--seed 1", "--export job")
        ),
        ("--model m.npz --ignore a", "'a' is a feature"),
        ("--model m.npz --ignore c", "no column 'c'"),
        ("--model m.npz --device chip.json -o chip.json", "is an input"),
        ("--label y --device chip.json --save chip.json", "is an input"),
        ("--label y --save p.png --plot p.png", "overlap"),
        ("--label y --plot p.txt", "--plot"),
        ("--label y -o out.csv", "--out"),
        ("--label y --qubits 3", "--qubits"),
        ("--label y --folds 13", "folds must be from 2 to 12"),
    ],
)
def test_the_command_refuses_before_its_work(command, options, message):
    ran = command(options)
    assert (ran.code, ran.out, message in ran.err) == (2, "", True), ran.err


def test_balanced_accuracy_is_chance_for_always_naming_the_largest_class(command):
    found = accuracies(np.array([*"aaaaaaaabc"]), np.array([*"a" * 10]))
    assert found == pytest.approx({"accuracy": 0.8, "balanced_accuracy": 1 / 3})
    X.assign(a=0.5, b=0.5, y=np.arange(24) < 4).to_csv("t.csv", index=False)
    ran = command("--label y --classifier density --device ibm-manila --folds 2 --json")
    ideal = json.loads(ran.out)["ideal"]
    assert (ideal["accuracy"], ideal["balanced_accuracy"]) == pytest.approx((20 / 24, 0.5))


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (KernelQSVC(feature_map=MAP, repetitions=3), "repetitions"),
        (KernelQSVC(feature_map=MAP, pairs=[(0, 1)]), "pairs"),
        (KernelQSVC(feature_map=MAP, qubits=3), "qubits"),
        (KernelQSVC(bandwidth=None, qubits=1), "qubits"),
        (VariationalQSVC(feature_map=MAP, repetitions=1), "repetitions"),
        (VariationalQSVC(optimiser="spsa", engine="tfq-adjoint"), "engine"),
        (DensityMatrixSVC(engine="tfq-adjoint"), "engine"),
        (DensityMatrixSVC(mitigation="readout"), "mitigation"),
    ],
)
def test_an_argument_that_others_overrule_is_refused(model, name):
    with pytest.raises(InputError, match=f"{name}="):
        model.fit(X, Y)


def test_the_kernel_and_its_map_refuse_what_they_would_ignore():
    with pytest.raises(InputError, match="repetitions="):
        QuantumKernel(feature_map=MAP, repetitions=3)
    with pytest.raises(InputError, match="trajectories="):
        QuantumKernel("ibm-manila", split=False, trajectories=10)
    with pytest.raises(InputError, match="pairs="):
        qsvm.zz_feature_map(2, pairs="line", subsets=[(0,)])


def test_numpy_values_in_the_settings_are_saved(tmp_path):
    settings = {"seed": np.int64(1), "C": np.float32(2), "noise": qhw.Noise(np.float32(0.5))}
    settings |= {"pairs": [tuple(np.arange(2))], "bandwidth": np.float32(0.25)}
    model = KernelQSVC("ibm-manila", np.int64(900), **settings).fit(X, Y)
    model.save(tmp_path / "m.npz")
    loaded = qsvm.load_classifier(tmp_path / "m.npz")
    np.testing.assert_allclose(loaded.decision_function(X), model.decision_function(X))
