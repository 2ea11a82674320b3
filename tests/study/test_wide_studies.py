"""Quick versions of the two studies on whole chips."""

import re
import runpy

import pytest

from qhw.core.files import bundled


def test_the_fitted_rate_predicts_a_chip_that_only_depolarises(printed, tmp_path):
    rows = "z62,2,0,0.81", "z62,1,1,0.48627"  # 0.9² and 0.9 cos θ
    (tmp_path / "raw.csv").write_text("\n".join(["observable,steps,theta,gain_1", *rows]))
    text = printed("kicked_ising.py", tmp_path)
    assert "Pauli error of 0.0750" in text
    assert "mean error, fitted: 0.0000" in text
    assert 0.01 < float(re.findall(r"median chip: (0\.\d+)", text)[-1]) < 0.06


def test_a_folder_without_the_values_is_named(printed, tmp_path, capsys):
    with pytest.raises(SystemExit):
        printed("kicked_ising.py", tmp_path)
    assert "raw.csv needs" in capsys.readouterr().err


def test_the_couplers_fall_into_three_layers():
    study = runpy.run_path(str(bundled("studies") / "kicked_ising.py"))
    assert len(set(study["eagle_pairs"]())) == 144
    assert len(study["circuit"](1)) == 1 + 3


def test_a_classifier_on_50_qubits_beats_chance_under_noise(printed):
    text = printed("wide_classifier.py", "--widths", 50, "--depths", 1, "--steps", 10)
    width, _, _, on_the_chip, *_ = text.splitlines()[-1].split()
    assert width == "50"
    assert float(on_the_chip) > 0.85
