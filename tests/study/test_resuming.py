"""A study's folder and the calibrations that it took from the catalogue."""

from dataclasses import replace

import cirq
import pytest

import qhw
from qhw.device import catalogue
from qhw.device.earlier import EarlierCalibrationWarning
from qhw.study import CircuitModel, Study, preview_study, run_study
from qhw.study.chance import Chance

FLIP = cirq.Circuit(cirq.X(cirq.LineQubit(0)))
TODAY = qhw.load_device("ibm-manila")
OTHER = replace(TODAY, qubits=tuple(replace(q, readout_1_to_0=0.3) for q in TODAY.qubits))


def study_on(device):
    model = CircuitModel(file=FLIP, name="flip")
    return Study(name="s", devices=[device], search=False, models=[model])


def test_it_keeps_the_catalogues_earlier_figures(tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(catalogue, "_from_catalogue", lambda _: OTHER)
        before = run_study(study_on("ibm-manila"), tmp_path).table()
    for _ in range(2):
        with pytest.warns(EarlierCalibrationWarning, match="ibm-manila"):
            assert run_study(study_on("ibm-manila"), tmp_path).table().equals(before)
    with pytest.warns(EarlierCalibrationWarning):
        assert set(preview_study(study_on("ibm-manila"), tmp_path)["status"]) == {"done"}


def test_a_device_of_ones_own_under_the_catalogues_name_is_not_kept(tmp_path):
    for device in (OTHER, TODAY, OTHER):
        assert run_study(study_on(device), tmp_path).devices["ibm-manila"] == device


def test_readout_correction_leaves_the_chance_run_at_chance():
    coins = Chance((), 1000).on(TODAY)
    options = {"noise": coins.noise, "shots": 1000, "mitigation": "readout", "seed": 0}
    found = qhw.probabilities(qhw.compile(FLIP, coins.device), **options)
    assert found.value == pytest.approx([0.5, 0.5], abs=0.08)
