"""`qhw gan`."""

import json
from pathlib import Path

import pytest
from PIL import Image


@pytest.mark.tensorflow
@pytest.mark.portable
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
