"""Damaged tables, images and saved models: only qhw's own errors come out, and no code runs.

QHW_FUZZ_ROUNDS=1000 makes a longer search of it.
"""

import contextlib
import gzip
import io
import json
import os
import random
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import qhw
from qhw import gan, qsvm
from qhw.core.archive import read_arrays
from qhw.core.errors import QhwError
from qhw.core.pictures import picture_bytes

pytestmark = pytest.mark.filterwarnings("ignore")

ROUNDS = int(os.environ.get("QHW_FUZZ_ROUNDS", "30"))
FIXTURES = Path(__file__).parents[1] / "fixtures"
IMAGES = np.random.default_rng(0).integers(256, size=(4, 6, 6), dtype=np.uint8)
TABLE = pd.DataFrame({"id": [1, 2, 3], "x": [0.5, 1200, 3], "y": ["a", "b,c", "a"]})
CODE = "__import__('pathlib').Path('ran').touch()"
ODD_VALUES = [None, True, -1, 0, 0.5, 99, 10**30, float("nan"), "", CODE, [], [[]], [CODE], {}]
ODD_ARRAYS = [
    *(np.zeros(shape) for shape in ((), 0, 4, (4, 0), (4, 3), (1, 1, 1))),
    *(np.zeros(4, kind) for kind in ("U1", "S1", "c8", "M8[s]", "i1,i1", object)),
    np.full(4, np.nan),
]


@pytest.fixture(autouse=True)
def no_code_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    assert not Path("ran").exists()


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


def damaged(data, rng):
    at = rng.randrange(len(data))
    piece = rng.choice([rng.randbytes(1), rng.randbytes(4), b"", b"\0", b'"', b"\n", b",", b"9"])
    return (
        data[:at]
        + piece
        + (data[at + rng.choice([0, 1, len(piece)]) :] if rng.random() < 0.9 else b"")
    )


def damaged_inside(data, rng):
    """Past the zip file's checksums."""
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w") as new:
        victim = rng.choice(old.namelist())
        for name in old.namelist():
            new.writestr(name, damaged(old.read(name), rng) if name == victim else old.read(name))
    return file.getvalue()


def with_odd_value(node, rng):
    if not isinstance(node, dict | list) or not node or rng.random() < 0.1:
        return rng.choice(ODD_VALUES)
    key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
    node[key] = with_odd_value(node[key], rng)
    return node


SAMPLES = {
    "t.csv": TABLE.to_csv().encode(),
    "t.xlsx": written(TABLE.to_excel),
    "a.npz": written(lambda file: np.savez_compressed(file, images=IMAGES, labels=[0, 1, 0, 1])),
    "a.idx": (IDX := np.array([0x803, 4, 6, 6], ">u4").tobytes() + IMAGES.tobytes()),
    "a.gz": gzip.compress(IDX, mtime=0),
    "0/deep.png": picture_bytes(np.dstack(IMAGES) * np.uint16(257)),
    "0/deep.tif": picture_bytes(np.dstack(IMAGES) * np.uint16(257), "TIFF"),
    **{
        f"0/a.{kind}": written(lambda file, kind=kind: Image.fromarray(IMAGES[0]).save(file, kind))
        for kind in ("png", "tiff", "jpeg", "webp", "gif", "bmp", "ppm")
    },
}


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_bytes(name):
    rng, path, data = random.Random(0), Path(name), SAMPLES[name]
    path.parent.mkdir(exist_ok=True)

    def read():
        if name.startswith("t."):
            return qsvm.read_table(path, "y")[0]
        return gan.load_images(path.parts[0], classes=[0] if name == "a.npz" else None)

    path.write_bytes(data)
    assert len(read())
    for at in range(ROUNDS):
        inside = data.startswith(b"PK") and at % 2
        path.write_bytes((damaged_inside if inside else damaged)(data, rng))
        with contextlib.suppress(QhwError):
            assert np.isfinite(np.asarray(read())).all()


def test_odd_arrays_in_a_set_of_images():
    for odd in ODD_ARRAYS:
        for arrays in ({"images": odd, "labels": np.zeros(4)}, {"images": IMAGES, "labels": odd}):
            np.savez("a.npz", **arrays)
            with contextlib.suppress(QhwError):
                assert gan.load_images("a.npz", classes=[0]).shape == IMAGES.shape


@pytest.mark.parametrize("kind", ["kernel", "variational", "density", "gan"])
def test_a_changed_model_is_refused_or_works(kind):
    rng, source = random.Random(0), FIXTURES / f"{kind}-1.npz"
    if kind == "gan":  # with a device, so that the file holds a compiled circuit too
        model, source = gan.QCGAN.load(source), "whole.npz"
        model.device = qhw.load_device("ibm-manila")
        model.save(source)
    whole = read_arrays(source)

    def use(path):
        if kind == "gan":
            model = gan.QCGAN.load(path)
            return model.sample(1, model.device, seed=0)
        model = qsvm.load_classifier(path)
        names = getattr(model, "feature_names_in_", None)
        return model.predict(pd.DataFrame(np.ones((1, model.n_features_in_)), columns=names))

    assert len(use(source)) == 1
    for at in range(ROUNDS):
        record = with_odd_value(json.loads(whole["record.json"].tobytes()), rng)
        change = {"record.json": np.frombuffer(json.dumps(record).encode(), np.uint8)}
        if at % 4 == 0:
            change = {rng.choice(list(whole)): rng.choice(ODD_ARRAYS)}
        np.savez("m.npz", **whole | change)
        with contextlib.suppress(QhwError):
            assert len(use("m.npz")) == 1
