"""Training the QCGAN and its rivals."""

import itertools
import zipfile

import cirq
import numpy as np
import pytest

import qhw
from qhw import gan
from qhw.core.errors import InputError

TINY = {"qubits": 3, "layers": 1, "batch_size": 8, "discriminator": (8,), "seed": 0}
SMALL_IMAGES = gan.load_images(part="validation", classes=[0, 1], size=8)


def test_amplitudes_are_refused_on_a_device_with_the_reason():
    with pytest.raises(InputError, match="cannot read out amplitudes"):
        gan.QCGAN.authors(device="ibm-manila")


@pytest.mark.tensorflow
def test_it_learns_a_digit_and_rescaling_brings_the_images_back():
    model = gan.QCGAN(5, steps=600, batch_size=32, averaging=0.99, seed=0).fit(
        gan.load_images(classes=[0])
    )
    ideal = model.sample(300, seed=0)
    assert gan.confident_fraction(ideal, [0]) >= 0.85
    assert len(model.angles_) == 60
    options = {"noise": qhw.Noise(4), "seed": 0}
    raw, rescaled = (
        model.sample(300, "ibm-kingston", mitigation=m, **options) for m in (None, "rescale")
    )
    assert np.abs(rescaled - ideal).mean() < 0.8 * np.abs(raw - ideal).mean()


@pytest.mark.tfq
@pytest.mark.parametrize("readout", ["probabilities", "expectations"])
def test_tensorflow_quantum_and_the_batched_engine_train_alike(readout):
    first, second = (
        gan.QCGAN(
            readout=readout, steps=8, engine=engine, optimiser="sgd", generator_rate=1, **TINY
        ).fit(SMALL_IMAGES)
        for engine in ("tfq-adjoint", None)
    )
    assert first.angles_ == pytest.approx(second.angles_, abs=1e-3)
    np.testing.assert_allclose(first.losses_, second.losses_, atol=1e-4)


@pytest.mark.tensorflow
def test_amplitudes_and_their_gradient_are_cirqs():
    from helpers import numerical_gradient

    from qhw.gan.amplitudes import AmplitudeLayer
    from qhw.training.backend import tf

    model = gan.QCGAN.authors(steps=2, **TINY).fit(SMALL_IMAGES)
    latent, names, mixing = np.float32([[0.3, -1, 2]]), list(model.angles_), np.arange(8.0)

    def amplitudes(weights, point=latent[0]):
        values = dict(zip(["z0", "z1", "z2", *names], map(float, [*point, *weights]), strict=True))
        return cirq.resolve_parameters(model.circuit, values).final_state_vector().real

    layer = AmplitudeLayer(model.circuit, ["z0", "z1", "z2"], names, 0)
    with tf.GradientTape() as tape:
        total = tf.reduce_sum(layer(latent) * mixing)
    start = layer.angles.numpy().astype(float)
    assert float(total) == pytest.approx(amplitudes(start) @ mixing, abs=1e-4)
    wanted = numerical_gradient(lambda w: amplitudes(w) @ mixing, start)
    np.testing.assert_allclose(tape.gradient(total, layer.angles), wanted, atol=1e-2)
    params = model.request(1, seed=0).params
    drawn = amplitudes(model.angles_.values(), [params[f"z{k}"][0] for k in range(3)])
    np.testing.assert_allclose(model.sample(1, seed=0), model.images(drawn[None]), atol=1e-5)


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", gan.MODELS)
def test_every_rival_trains_on_the_same_loop(name):
    one, many = (
        gan.make_gan(name, steps=n, batch_size=4, seed=0).fit(SMALL_IMAGES) for n in (1, 3)
    )
    before, after = one.sample(5, seed=0), many.sample(5, seed=0)
    assert after.shape == (5, 8, 8)
    assert np.abs(after - before).max() > 1e-4

    def dense(*widths):
        return sum((inputs + 1) * outputs for inputs, outputs in itertools.pairwise(widths))

    head, angles, judge = dense(32, 64), 4 * 3 * 5, dense(64, 128, 64, 1)
    filters = [(4 * 4 * a + 1) * b for a, b in ((32, 16), (16, 1), (1, 16), (16, 32))]
    sizes = {
        "qcgan": (head + angles, judge),
        "unentangled": (head + angles, judge),
        "classical-layer": (head + dense(5, 10), judge),
        "frozen": (head, judge),
        "dense-5": (dense(5, 64, 128, 64), judge),
        "dense-100": (dense(100, 64, 128, 64), judge),
        "dcgan": (dense(100, 128) + sum(filters[:2]), sum(filters[2:]) + dense(128, 1)),
        "patch": (4 * 5 * 6, judge),
        "qugan": (6 * 3 * 6, 2 * 64 + 4 + dense(4, 1)),
    }
    assert many.parameters_ == sizes[name]
    if name == "frozen":
        assert one.angles_ == many.angles_


@pytest.mark.tensorflow
@pytest.mark.portable
def test_training_under_noise_resumes_to_the_same_result_and_saves_without_pickle(tmp_path):
    def fit(progress=None, checkpoint=None, **changes):
        model = gan.QCGAN(device="ibm-manila", shots=100, **TINY | {"steps": 130} | changes)
        return model.fit(SMALL_IMAGES, progress, monitor=np.std, checkpoint=checkpoint)

    def stop(done, _):
        if done == 110:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(stop, tmp_path / "state.npz")
    steps = []
    whole, resumed = fit(), fit(lambda done, _: steps.append(done), tmp_path / "state.npz")
    assert steps[0] == 101
    assert (resumed.angles_, resumed.curve_) == (whole.angles_, whole.curve_)
    with pytest.raises(InputError, match="other batch_size"):
        fit(None, tmp_path / "state.npz", batch_size=4)
    whole.save(tmp_path / "model.npz")
    loaded = gan.QCGAN.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(
        *(m.sample(3, "ibm-manila", shots=50, seed=1) for m in (whole, loaded))
    )
    with zipfile.ZipFile(tmp_path / "model.npz") as file:
        assert not any(np.load(file.open(name)).dtype.hasobject for name in file.namelist())
