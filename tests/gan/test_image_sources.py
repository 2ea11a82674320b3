"""Reading and downloading images."""

import gzip
import http.server
import threading
from functools import partial

import numpy as np
import pytest
from PIL import Image

from qhw import gan
from qhw.core.errors import InputError
from qhw.gan import data


def idx(array):
    return gzip.compress(
        np.array([0x800 + array.ndim, *array.shape], ">u4").tobytes() + array.tobytes()
    )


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


def test_a_model_is_judged_by_a_sources_test_part_at_the_models_size(tmp_path):
    np.savez(tmp_path / "parts.npz", x_train=np.zeros((5, 8, 8)), x_test=np.ones((3, 8, 8)))
    np.savez(tmp_path / "whole.npz", images=np.zeros((5, 8, 8)))
    found = (gan.images_to_judge_by(str(tmp_path / f"{n}.npz"), (4, 4)) for n in ("parts", "whole"))
    assert [images.shape for images in found] == [(3, 4, 4), (5, 4, 4)]
