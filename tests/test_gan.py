import gzip
import http.server
import itertools
import json
import threading
import zipfile
from functools import partial
from pathlib import Path

import cirq
import numpy as np
import pytest
from PIL import Image

import qhw
from qhw import gan
from qhw.core.errors import InputError
from qhw.gan import data

TINY = {"qubits": 3, "layers": 1, "batch_size": 8, "discriminator": (8,), "seed": 0}
SMALL_IMAGES = gan.load_images(part="validation", classes=[0, 1], size=8)


def idx(array):
    return gzip.compress(
        np.array([0x800 + array.ndim, *array.shape], ">u4").tobytes() + array.tobytes()
    )


def test_the_frechet_distance_has_its_closed_form():
    rng = np.random.default_rng(0)
    white = (
        np.linalg.qr(np.column_stack([np.ones(50), rng.normal(size=(50, 3))]))[0][:, 1:] * 49**0.5
    )
    turn, first, second = (
        cirq.testing.random_orthogonal(3, random_state=0),
        np.array([1, 2, 3]),
        np.array([2, 0, 1]),
    )
    found = gan.frechet_distance(
        white * first @ turn, white[::-1] * second @ turn + np.array([3, 0, 4])
    )
    assert found == pytest.approx(25 + ((first - second) ** 2).sum())


def test_a_collapse_shows_in_recall_and_coverage():
    real = gan.load_images(part="validation")
    ones = gan.load_images(classes=[1])[:500]
    scores = gan.score_images(ones, real, digits=range(10))
    assert scores["coverage"] == {"value": 0.1, "floor": 1.0, "samples": 500}
    assert scores["precision"]["value"] > 0.7 > 0.2 > scores["recall"]["value"]
    assert scores["digit_frechet"]["value"] > 20 * scores["digit_frechet"]["floor"]


def test_the_digit_classifier_is_accurate_on_test_images():
    images, labels = gan.load_mnist("test")
    assert (gan.classify_digits(images).argmax(axis=1) == labels).mean() > 0.98


def test_every_source_gives_the_same_images(tmp_path):
    images, labels = (
        np.random.default_rng(0).integers(256, size=(4, 6, 6), dtype=np.uint8),
        np.uint8([0, 0, 1, 1]),
    )
    np.savez(tmp_path / "own.npz", images=images, labels=labels)
    (tmp_path / "train-images-idx3-ubyte.gz").write_bytes(idx(images))
    (tmp_path / "train-labels-idx1-ubyte.gz").write_bytes(idx(labels))
    for at, label in enumerate(labels):
        (tmp_path / "pictures" / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(images[at]).convert("RGB").save(
            tmp_path / "pictures" / str(label) / f"{at}.PNG"
        )
    for source in ("own.npz", "", "train-images-idx3-ubyte.gz", "pictures"):
        np.testing.assert_allclose(
            gan.load_images(tmp_path / source, classes=[1]), images[2:] / 255, atol=1e-6
        )
    assert gan.load_images(tmp_path / "pictures", size=3).mean() == pytest.approx(
        images.mean() / 255, abs=0.02
    )
    with pytest.raises(InputError, match="Unknown class '7'"):
        gan.load_images(tmp_path / "own.npz", classes=[7])


def test_full_mnist_loads_from_its_idx_files(shared_data):
    assert gan.load_images(shared_data / "mnist", "test", classes=[1]).shape == (1135, 28, 28)


def test_a_download_happens_once_and_says_what_to_do_offline(tmp_path, monkeypatch):
    for name, array in (
        ("images-idx3", np.full((2, 4, 4), 255, np.uint8)),
        ("labels-idx1", np.uint8([3, 4])),
    ):
        (tmp_path / f"train-{name}-ubyte.gz").write_bytes(idx(array))
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setitem(
            data.DOWNLOADS, "fashion-mnist", f"http://127.0.0.1:{server.server_port}/"
        )
        assert gan.load_images("fashion-mnist").shape == (2, 4, 4)
        server.shutdown()
    assert gan.load_images("fashion-mnist", classes=[4]).sum() == 16
    with pytest.raises(InputError, match="Without a network"):
        gan.load_images("fashion-mnist", "test")


def test_amplitudes_are_refused_on_a_device_with_the_reason():
    with pytest.raises(InputError, match="cannot read out amplitudes"):
        gan.QCGAN.authors(device="ibm-manila")


@pytest.mark.tfq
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


@pytest.mark.tfq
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


@pytest.mark.tfq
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


@pytest.mark.tfq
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


@pytest.mark.tfq
def test_the_commands_train_and_sample(cli):
    options = ["--classes", "0,1", "--size", 8, "--qubits", 2, "--steps", 20, "-o", "run"]
    assert json.loads(cli("gan", "train", *options, "--json").out)["recall"]["samples"] == 400
    assert {"curve.png", "curve.csv", "images.png", "model.npz"} < {
        p.name for p in Path("run").iterdir()
    }
    assert (
        cli(
            "gan",
            "sample",
            "run",
            "--count",
            6,
            "--device",
            "ionq-forte",
            "--mitigation",
            "rescale",
        ).code
        == 0
    )
    assert Image.open("samples.png").size == (24, 16)
    assert "other seed" in cli("gan", "train", *options, "--seed", 1).err
    assert cli("gan", "sample", "run", "-o", "run/model.npz").code == 2


@pytest.mark.tfq
def test_the_fid_says_what_to_do_offline(tmp_path, monkeypatch):
    from huggingface_hub import constants

    from qhw.gan import inception

    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(InputError, match="Without a network"):
        inception._weights.__wrapped__()


@pytest.mark.tfq
@pytest.mark.slow
def test_inception_features_are_those_of_timms_model():
    from qhw.gan.inception import inception_features

    try:
        found = inception_features(gan.load_images(part="test")[:2])
    except InputError as error:
        pytest.skip(str(error))
    # From timm's inception_v3.tv_in1k in PyTorch, on the same two images.
    assert found.mean(axis=1) == pytest.approx([0.337895, 0.294757], rel=1e-3)
    assert found[0, :4] == pytest.approx([0.88525, 0.34420, 0.26785, 0.18573], abs=1e-3)
