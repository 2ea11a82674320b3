"""Saved models keep their gates and their mitigations, and refuse what is code."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris

import qhw
from qhw import gan, qsvm
from qhw.core.errors import InputError
from qhw.noise import Source
from qhw.simulate import MITIGATIONS

X, y = (part[::8] for part in load_iris(return_X_y=True))


class Misread(Source):
    name = "misread"

    def misreading(self, qubit, strength):
        return 0.0, 0.1 * strength


@pytest.mark.parametrize("kind", qsvm.CLASSIFIERS.values())
def test_a_loaded_classifier_runs_the_gates_that_it_was_trained_on(kind, tmp_path, monkeypatch):
    model = kind("ibm-manila", qubits=2, mitigation=MITIGATIONS["readout"])
    model.set_params(**{"steps": 2} if kind is qsvm.VariationalQSVC else {}).fit(X, y)
    model.save(tmp_path / "model.npz")
    wanted = model.decision_function(X)
    with monkeypatch.context() as patch:
        patch.setattr("qhw.qsvm.base.compiled_once", None)
        patch.setattr("qhw.qsvm.kernel.compiled_once", None)
        loaded = qsvm.load_classifier(tmp_path / "model.npz")
        np.testing.assert_allclose(loaded.decision_function(X), wanted, atol=1e-5)
    assert loaded.with_settings(device="ibm-hanoi").request(X).target.device.name == "ibm-hanoi"


@pytest.mark.parametrize(
    "code", [{"noise": qhw.Noise(extra=Misread())}, {"mitigation": lambda plan: plan}]
)
def test_a_classifier_runs_code_of_the_users_but_refuses_to_save_it(code, tmp_path):
    model = qsvm.KernelQSVC("ibm-manila", qubits=2, bandwidth=0.3, C=1, **code).fit(X, y)
    with pytest.raises(InputError, match="file"):
        model.save(tmp_path / "model.npz")
    assert not list(tmp_path.iterdir())


def test_the_gan_takes_a_mitigation_as_a_function_too():
    model = gan.QCGAN.load(Path(__file__).parent / "fixtures" / "gan-1.npz")
    named, given, plain = (
        model.sample(2, "ibm-manila", mitigation=methods, seed=0)
        for methods in ("readout+rescale", [MITIGATIONS["readout"], "rescale"], "rescale")
    )
    np.testing.assert_array_equal(named, given)
    assert not np.allclose(named, plain, atol=1e-5)


@pytest.mark.tensorflow
def test_the_gan_trains_under_a_source_of_the_users_but_keeps_no_checkpoint(tmp_path):
    images = gan.load_images(part="validation", classes=[0], size=8)
    model = gan.QCGAN(2, 1, device="ibm-manila", noise=qhw.Noise(extra=Misread()), steps=1)
    assert model.fit(images).losses_.all()
    with pytest.raises(InputError, match="is code"):
        model.fit(images, checkpoint=tmp_path / "state.npz")
