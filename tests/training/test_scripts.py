"""The two training scripts in studies/, at a small size."""

import re
import runpy
import sys

import pytest

from qhw.core.files import bundled

pytestmark = pytest.mark.slow


@pytest.fixture
def printed(monkeypatch, capsys):
    def run(script, arguments):
        monkeypatch.setattr(sys, "argv", [script, *arguments.split()])
        runpy.run_path(str(bundled("studies") / script))
        return capsys.readouterr().out

    return run


@pytest.mark.tensorflow
def test_the_qcnn_learns_is_judged_and_gains_from_the_advice(printed):
    small = "--qubits 4 --samples 32 --epochs 10 --effort 0.1 --shots 20"
    out = printed("qcnn.py", f"{small} --devices ibm-manila google-willow")
    ideal, on_chip, advised = map(float, re.findall(r"Test accuracy.*: (.*)%", out))
    assert "on ibm-manila: it keeps" in out and "on google-willow: it keeps" in out
    assert ideal > 80 and advised > on_chip


def test_the_torch_hybrid_learns_under_noise(printed):
    pytest.importorskip("torch")
    out = printed("torch_hybrid.py", "--qubits 3 --epochs 5")
    scores = list(map(float, re.findall(r"([\d.]+)%", out)))
    assert len(scores) == 4 and min(scores) > 40  # chance is 10
