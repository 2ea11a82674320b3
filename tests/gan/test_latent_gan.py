"""The `LatentQCGAN`, and keeping the best checkpoint."""

import io
import json
import subprocess
import sys
from pathlib import Path

import cirq
import numpy as np
import pytest

import qhw
from qhw import gan, roundtrip
from qhw.adapters.gan import LatentGanModel
from qhw.adapters.interface import Condition
from qhw.core.archive import load_archive, save_archive
from qhw.core.errors import InputError, LimitError

SAVED = Path(__file__).parents[1] / "fixtures" / "latent-gan-1.npz"
EXPECTED_ROW = [0.0, 0.0, 0.20864, 0.10144, 0.00012, 0.0]
IMAGES = gan.load_images(part="validation", classes=[0, 1], size=8)
RECIPE = {"autoencoder_steps": 5, "steps": 3, "code_size": 3, "experts": 4, "discriminator": (8,)}
RECIPE |= {"batch_size": 8}
TINY = {"qubits": 3, "layers": 1, "seed": 0} | RECIPE


def stop_at(step):
    def progress(done, _):
        if done == step:
            raise KeyboardInterrupt

    return progress


@pytest.fixture(scope="module")
def trained():
    """With the last images that its Keras generator drew, and their latent variables."""
    drawn = []

    class Watched(gan.LatentQCGAN):
        def _images(self, generator, latent):
            drawn[:] = latent, super()._images(generator, latent)
            return drawn[1]

    model = Watched(**TINY | {"autoencoder_steps": 400, "steps": 60})
    return model.fit(IMAGES, monitor=np.std), *drawn


@pytest.mark.tensorflow
@pytest.mark.portable
def test_it_learns_two_digits_with_the_greys_of_the_real_ones(trained):
    model, real = trained[0], gan.load_images(part="test", classes=[0, 1], size=8)
    codes = model.autoencoder_.encode(IMAGES)
    np.testing.assert_allclose([codes.mean(0), codes.std(0) - 1], 0, atol=1e-3)
    assert np.mean((model.autoencoder_.decode(codes) - IMAGES) ** 2) < 0.5 * IMAGES.var(0).mean()
    images = model.sample(400, seed=0)
    assert (images == 0).mean() == pytest.approx((real == 0).mean(), abs=0.05)
    distance = gan.score_images(images, real, features="pixel")["pixel_frechet"]["value"]
    assert distance < 0.5 * real.var(0).sum()  # which the mean image would reach


@pytest.mark.tensorflow
@pytest.mark.portable
def test_cirqs_probabilities_give_the_images_that_keras_drew(trained):
    model, latent, drawn = trained
    rows = [model.angles_ | {f"z{k}": float(z) for k, z in enumerate(row)} for row in latent[:20]]
    states = [cirq.resolve_parameters(model.circuit, row).final_state_vector() for row in rows]
    np.testing.assert_allclose(model.images(np.abs(states) ** 2), drawn[:20], atol=2e-3)


@pytest.mark.tensorflow
def test_under_noise_it_resumes_to_the_same_result_without_a_second_autoencoder(tmp_path):
    def fit(progress=None, checkpoint=None):
        model = gan.LatentQCGAN(device="ibm-manila", shots=100, **TINY | {"steps": 103})
        return model.fit(IMAGES, progress, checkpoint=checkpoint)

    state, steps = tmp_path / "state.npz", []
    with pytest.raises(KeyboardInterrupt):
        fit(stop_at(5 + 101), state)
    whole, resumed = fit(), fit(lambda *done: steps.append(done), state)
    assert steps == [(106, 108), (107, 108), (108, 108)]
    resumed.save(file := io.BytesIO())
    loaded = gan.QCGAN.load(file)
    assert (type(loaded), loaded.angles_) == (gan.LatentQCGAN, whole.angles_)
    np.testing.assert_array_equal(loaded.sample(9, seed=1), whole.sample(9, seed=1))
    with pytest.raises(InputError, match="other model"):
        gan.QCGAN(3, 1).fit(IMAGES, checkpoint=state)


@pytest.mark.tensorflow
@pytest.mark.slow
@pytest.mark.parametrize("name", gan.LATENT_MODELS[1:])
def test_each_control_trains_into_the_same_decoder(trained, name):
    model = gan.make_gan(name, seed=0, **RECIPE | {"autoencoder_steps": 400})
    model.with_autoencoder_of(trained[0]).fit(IMAGES)
    assert model.autoencoder_ is trained[0].autoencoder_
    assert model.sample(5, seed=0).std(axis=0).max() > 0.05
    before_head = {"latent-unentangled": 72, "latent-classical-layer": 70}.get(name, 0)
    assert model.parameters_[0] == before_head + (64 + 1) * 4 * (1 + 3)


@pytest.mark.tensorflow
def test_the_generator_nearest_to_the_validation_images_is_kept_also_after_a_kill(tmp_path):
    """It starts grey, as they are, and learns images that are black."""
    grey = np.random.default_rng(0).uniform(0.4, 0.6, (20, 4, 4))
    settings = {"batch_size": 8, "discriminator": (8,), "start_at_mean": False, "seed": 0}

    def fit(steps, progress=None, **options):
        return gan.QCGAN(2, 1, steps=steps, **settings).fit(0 * grey, progress, **options)

    options = {"validation": grey, "checkpoint": tmp_path / "state.npz"}
    with pytest.raises(KeyboardInterrupt):
        fit(120, stop_at(101), **options)
    best = fit(120, **options)
    assert (best.kept_step_, list(best.curve_)) == (10, [10, 20, 50, 100, 120])
    np.testing.assert_array_equal(best.sample(5, seed=0), fit(10).sample(5, seed=0))
    with pytest.raises(InputError, match="other validation"):
        fit(120, **options | {"validation": grey[1:]})


@pytest.mark.tensorflow
def test_the_command_keeps_its_three_sets_of_images_apart(cli, monkeypatch):
    numbered = np.arange(100, dtype=np.uint8)[:, None, None] * np.ones((4, 4), np.uint8)
    np.savez("own.npz", images=numbered)
    seen, fit = [], gan.LatentQCGAN.fit

    def watched(model, images, *rest, validation, **options):
        seen.extend([images, validation])
        return fit(model, images, *rest, validation=validation, **options)

    monkeypatch.setattr(gan.LatentQCGAN, "fit", watched)
    command = "gan train --preset latent --data own.npz --qubits 2 --autoencoder-steps 2 --steps 2"
    assert "Kept step 2 of 2, which was nearest to 10" in cli(*command.split(), "-o", "run").out
    sets = [*seen, gan.split_images("own.npz", None, None).held]
    assert [len(images) for images in sets] == [70, 10, 20]
    assert len(np.unique(np.concatenate(sets))) == 100
    assert cli("gan", "sample", "run", "--device", "ibm-manila", "--count", 4).code == 0


@pytest.mark.tensorflow
@pytest.mark.slow
def test_a_study_has_the_gaussian_control_and_retrains_only_the_generator(monkeypatch):
    entry = LatentGanModel(
        qubits=2, layers=1, recipe=RECIPE, classes=[0], samples=20, mitigation=["noise-aware"]
    )
    shared = entry.prepare(0, lambda *_: None)
    controls = entry.controls(0, shared)
    real, gaussian = (controls[f"{name}/{entry.variant}"] for name in ("real-images", "gaussian"))
    assert gaussian.scores["digit_frechet"].value > real.scores["digit_frechet"].value
    monkeypatch.setattr("qhw.gan.latent_networks.train_autoencoder", None)
    noisy = Condition(qhw.load_device("ibm-manila"), None, 50, "noise-aware")
    assert list(entry.evaluate(noisy, 0, shared).also) == ["noise-aware, drifted"]


@pytest.mark.slow
def test_a_file_of_the_first_format_samples_without_tensorflow():
    program = (
        "import sys, numpy; from qhw.gan import QCGAN; model = QCGAN.load(sys.argv[1]);"
        "assert model.sample(2).shape == (2, 6, 6) and 'tensorflow' not in sys.modules;"
        "print(model.images(numpy.eye(8)[:1])[0, 2].tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, SAVED])
    assert json.loads(printed) == pytest.approx(EXPECTED_ROW, abs=1e-4)


def test_a_job_is_scored_through_the_decoder(tmp_path):
    model, real = gan.LatentQCGAN.load(SAVED), gan.load_images(classes=[0, 1], size=6)
    bill = roundtrip.export_gan(
        model, tmp_path / "job", "ibm-manila", real, count=6, features="pixel"
    )
    stuck = [{0: 4000}] * bill.circuits
    scores = roundtrip.read_back(tmp_path / "job", stuck, "cirq").scores
    assert scores.loc["recall", "measured"] == 0 < scores.loc["recall", "ideal"]


def test_it_is_assessed_and_its_images_change_less_on_a_better_chip():
    model = gan.LatentQCGAN.load(SAVED)
    chips = [qhw.what_if_device("line", 3, t1_us=t1, name=f"t{t1}") for t1 in (500, 5)]
    ideal = model.sample(100, seed=0)
    better, worse = (np.abs(model.sample(100, chip, seed=0) - ideal).mean() for chip in chips)
    assert 0 < better < 0.7 * worse
    verdicts = qhw.assess(model, chips, score=lambda images: images.std(axis=0).mean(), seed=0)
    assert len({verdict.kept for verdict in verdicts}) == 2


@pytest.mark.parametrize("name", ["tone", "decoder_kernel_1", "encoder_bias_2", "kernel", "bias"])
def test_a_damaged_file_is_refused(tmp_path, name):
    record, arrays = load_archive(SAVED, "qhw-gan", 1)
    save_archive(tmp_path / "cut.npz", "qhw-gan", 1, record, arrays | {name: arrays[name][1:]})
    with pytest.raises(InputError, match="not a whole saved GAN"):
        gan.LatentQCGAN.load(tmp_path / "cut.npz")


@pytest.mark.tensorflow
def test_refusals():
    with pytest.raises(InputError, match="smoothing"):
        gan.LatentQCGAN(smoothing=1.0)
    with pytest.raises(InputError, match="code_size=3"):
        gan.LatentQCGAN().with_autoencoder_of(gan.QCGAN.load(SAVED))
    with pytest.raises(InputError, match="as in training"):
        gan.LatentQCGAN().fit(IMAGES, validation=IMAGES[:, 1:])
    with pytest.raises(LimitError, match="smaller size"):
        gan.LatentQCGAN().fit(np.zeros((2, 300, 300)))
