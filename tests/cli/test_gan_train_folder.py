"""`qhw gan` loses no file, scores held-out images, and uses or refuses each option."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import qhw
from qhw import gan
from qhw.core.archive import load_archive, save_archive
from qhw.core.errors import InputError
from qhw.core.files import bundled

MODEL = Path(__file__).parents[1] / "fixtures" / "gan-1.npz"
IMAGES = np.random.default_rng(0).integers(256, size=(40, 6, 6), dtype=np.uint8)
TRAIN = ["gan", "train", "--data", "real.npz", "--qubits", "2", "--layers", "1", "--json"]


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train -o .", "curve.csv is not qhw's"),
        ("train --data pics -o pics", "among the inputs"),
        ("train --data pics -o pics/run", "among the inputs"),
        ("train --data run/checkpoint.npz -o run", "is an input"),
        ("train --noise-scale 2", "--noise-scale"),
        ("train --size 0", "size"),
        ("sample m.npz --data real.npz -o real.npz", "is an input"),
        ("sample m.npz --device chip.npz -o chip.npz", "is an input"),
        ("sample m.npz --data real.npz", "--data"),
        ("sample m.npz --classes 0", "--classes"),
        ("sample m.npz --noise-scale 2", "--noise-scale"),
        ("sample m.npz --mitigation readout", "--mitigation"),
        ("sample m.npz --export job", "--export"),
        ("sample m.npz --device ibm-manila --export run", "holds a job"),
        ("sample m.npz --device ibm-manila --export job --data absent", "absent"),
    ],
)
def test_refusals_come_before_any_file_is_touched(cli, command, message):
    for folder in ("pics", "run"):
        Path(folder).mkdir()
    Image.fromarray(IMAGES[0]).save("pics/0.png")
    for name in ("real.npz", "run/checkpoint.npz"):
        np.savez(name, images=IMAGES)
    Path("curve.csv").write_text("mine")
    Path("run/job.json").write_text("{}")
    shutil.copy(MODEL, "m.npz")
    shutil.copy(bundled("devices") / "ibm-manila.json", "chip.npz")
    before = files()
    ran = cli("gan", *command.split())
    assert (ran.code, message in ran.err) == (2, True), ran.err
    assert files() == before


@pytest.mark.tensorflow
def test_own_images_are_scored_on_the_pixels_of_those_held_out(cli):
    np.savez("real.npz", images=IMAGES)
    for steps in (2, 3):
        scores = json.loads(cli(*TRAIN, "--steps", steps, "-o", ".").out)
    assert list(scores) == ["pixel_frechet", "precision", "recall", "detail_frechet"]
    assert scores["recall"]["samples"] == 4  # half of the 8 that are held out
    assert Path("curve.csv").read_text().startswith("step,pixel_frechet\n2,")
    Path("curve.csv").write_text("edited")
    assert "has changed" in cli(*TRAIN, "--steps", 4, "-o", ".").err


@pytest.mark.tensorflow
def test_a_folder_of_the_first_release_resumes_on_all_its_images(cli):
    np.savez("real.npz", images=IMAGES)
    model = gan.QCGAN(2, 1, steps=2, seed=0)
    model.fit(IMAGES, monitor=np.std, checkpoint="run/checkpoint.npz").save("run/model.npz")
    record, arrays = load_archive("run/checkpoint.npz", "qhw-gan-checkpoint", 1)
    del record["metric"]
    save_archive("run/checkpoint.npz", "qhw-gan-checkpoint", 1, record, arrays)
    Path("run/curve.csv").write_text("step,digit_frechet\n2,1\n")
    Path("run/images.png").write_text("old")
    ran = cli(*TRAIN, "--steps", 3, "-o", "run")
    assert (ran.code, json.loads(ran.out), "nothing is scored" in ran.err) == (0, {}, True)
    np.testing.assert_array_equal(gan.QCGAN.load("run/model.npz").losses_[:2], model.losses_)


@pytest.mark.tensorflow
def test_numpy_scalars_are_saved_as_plain_settings(tmp_path):
    settings = {"seed": np.int64(1), "latent_range": np.float32(0.3), "frozen": np.False_}
    settings |= {"shots": np.int32(9), "steps": np.int64(1), "noise": qhw.Noise(np.float32(2))}
    model = gan.QCGAN(np.int64(2), np.uint8(1), device="ibm-manila", **settings)
    model.fit(IMAGES, checkpoint=tmp_path / "state.npz").save(tmp_path / "model.npz")
    assert gan.QCGAN.load(tmp_path / "model.npz").settings() == model.settings()


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("dcgan", "discriminator", (8,)),
        ("dense-5", "engine", "qsim"),
        ("patch", "smoothing", 0.0),
        ("qugan", "slope", 0.1),
        ("qcgan", "noise", qhw.Noise(2)),
    ],
)
def test_an_option_for_a_part_that_the_model_lacks_is_refused(name, option, value):
    with pytest.raises(InputError, match=f"{option}="):
        gan.make_gan(name, **{option: value})
