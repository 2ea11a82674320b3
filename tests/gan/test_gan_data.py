"""Users' own sets of images load whole and at their true brightness."""

import numpy as np
import pytest
from PIL import Image

from qhw import gan
from qhw.core.errors import InputError
from qhw.gan.held_out import split_images
from qhw.gan.picture_folder import SkippedFilesWarning

IMAGES = np.random.default_rng(0).integers(205, size=(20, 6, 6), dtype=np.uint8)
LABELS = np.arange(20) % 3


def save(folder, images, suffix=".png"):
    folder.mkdir(parents=True, exist_ok=True)
    for at, image in enumerate(images):
        Image.fromarray(image).save(folder / f"{at}{suffix}", lossless=True)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_bits_stored_in_sixteen_have_one_white_for_the_set(tmp_path, bits):
    wanted = np.array([IMAGES[0], IMAGES[1] / 20]) / 255
    deep = np.rint(wanted * (2**bits - 1)).astype(np.uint16)
    save(tmp_path / "pictures", deep)
    np.savez(tmp_path / "a.npz", images=deep, labels=[0, 1])
    np.testing.assert_allclose(gan.load_images(tmp_path / "pictures"), wanted, atol=3e-3)
    np.testing.assert_allclose(
        gan.load_images(tmp_path / "a.npz", classes=[1]), wanted[1:], atol=3e-3
    )


@pytest.mark.parametrize("ink", [0, 255])
def test_ink_on_a_transparent_ground_is_bright_on_black(tmp_path, ink):
    save(tmp_path, [np.dstack([np.full((6, 6, 3), ink, np.uint8), IMAGES[0]])])
    np.testing.assert_allclose(gan.load_images(tmp_path)[0], IMAGES[0] / 255, atol=1e-5)


def test_no_file_of_a_folder_is_skipped_in_silence(tmp_path):
    folder = tmp_path / "set"
    save(folder / "a", IMAGES[:2], ".webp")
    save(folder / ".ipynb_checkpoints", IMAGES[:2])
    save(tmp_path / "elsewhere", IMAGES[2:4])
    (tmp_path / "elsewhere" / "1.png").rename(tmp_path / "elsewhere" / "1")
    (folder / "b").symlink_to(tmp_path / "elsewhere")
    (folder / "loop").symlink_to(folder)
    (folder / "notes.txt").write_text("Six pixels a side.")
    with pytest.warns(SkippedFilesWarning, match="notes.txt"):
        np.testing.assert_allclose(gan.load_images(folder), IMAGES[:4] / 255, atol=1e-5)
    (folder / "photo.HEIC").write_bytes(b"ftypheic")
    with pytest.raises(InputError, match=r"photo\.HEIC"):
        gan.load_images(folder)


@pytest.mark.parametrize(
    "labels",
    [
        np.eye(3)[LABELS],
        np.eye(3, dtype=bool)[LABELS],
        LABELS[:, None],
        LABELS * 1.0,
        LABELS.astype("S"),
    ],
)
def test_labels_as_people_store_them(tmp_path, labels):
    np.savez(tmp_path / "a.npz", images=IMAGES, labels=labels)
    found = gan.load_images(tmp_path / "a.npz", classes=[2])
    np.testing.assert_allclose(found, IMAGES[2::3] / 255, atol=1e-6)


def test_several_labels_for_an_image_are_refused(tmp_path):
    np.savez(tmp_path / "a.npz", images=IMAGES, labels=np.ones((20, 3)))
    with pytest.raises(InputError, match="one-hot row"):
        gan.load_images(tmp_path / "a.npz", classes=[1])


def test_training_images_never_stand_in_for_test_images(tmp_path):
    np.savez(tmp_path / "a.npz", images=IMAGES)
    with pytest.raises(InputError, match="no test part"):
        gan.load_images(tmp_path / "a.npz", "test")
    split = split_images(str(tmp_path / "a.npz"), None, None)
    assert (len(split.train), len(split.held), split.features) == (16, 4, "pixel")
    assert len(np.unique(np.concatenate([split.train, split.held]), axis=0)) == 20
    np.savez(tmp_path / "b.npz", x_train=IMAGES[:15], x_test=IMAGES[15:])
    held = split_images(str(tmp_path / "b.npz"), None, None).held
    np.testing.assert_allclose(held, IMAGES[15:] / 255, atol=1e-6)


def test_the_pixel_distance_of_a_brighter_copy_is_its_squared_shift():
    real = np.random.default_rng(0).uniform(0, 0.5, (2000, 3, 3))
    scores = gan.score_images(real + 0.3, real, features="pixel")
    assert scores["pixel_frechet"]["value"] == pytest.approx(9 * 0.3**2, rel=0.05)
    assert scores["recall"]["value"] < 0.05 < 0.8 < scores["recall"]["floor"]
