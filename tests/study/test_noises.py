"""Studies that sweep any noise, and take any mitigation."""

from dataclasses import dataclass, replace

import cirq
import numpy as np
import pytest

import qhw
from qhw.core.errors import InputError
from qhw.noise import Source
from qhw.simulate import MITIGATIONS
from qhw.study import CircuitModel, FusionModel, GanModel, Study, load_study, run_study
from qhw.study.cells import groups_of

PERFECT = qhw.what_if_device("line", 2, one_qubit_error=0, readout_error=0, name="chip")
FLIP = CircuitModel(file=cirq.Circuit(cirq.X(cirq.LineQubit(0))), shots=10**6)


@dataclass(frozen=True)
class Misread(Source):
    chance: float
    name = "misread"

    def misreading(self, qubit, strength):
        return 0.0, self.chance * strength


def test_each_noise_has_its_own_rows_verdict_and_curve(tmp_path):
    noises = [qhw.Noise(extra=Misread(0.2)), {"over_rotation": 0.1}]
    study = Study(name="t", devices=PERFECT, noise=noises, noise_scales=[1, 2], models=FLIP)
    results = run_study(load_study(study, effort=0), tmp_path)
    names = ["", "with Misread(chance=0.2)", "over_rotation=0.1"]
    table = results.table().query("device == 'chip' and metric == 'fidelity'")
    turned = np.cos(np.pi / 2 * np.array([0.1, 0.2])) ** 2
    assert table["noise"].tolist() == np.repeat(names, 2).tolist()
    assert table["value"].tolist() == pytest.approx([1, 1, 0.8, 0.6, *turned], abs=0.005)
    verdicts = results.verdicts()
    assert [v.device for v in verdicts] == ["chip", *(f"chip, {name}" for name in names[1:])]
    assert [v.verdict for v in verdicts] == ["survives", "fails", "survives"]
    assert verdicts[2].source == "coherent"
    assert verdicts[1].breaks_at.value == pytest.approx(0.05 / 0.2, rel=0.05)
    assert names[1] in (tmp_path / "figures" / "1-circuit.svg").read_text()


def test_a_cells_hash_covers_the_code_of_a_source():
    def cells(chance):
        scope = {"Source": Source, "__name__": "notebook"}
        exec(f"class Own(Source):\n name = 'own'\n def misreading(*_): return 0, {chance}", scope)
        study = Study(name="t", devices=PERFECT, noise=qhw.Noise(extra=scope["Own"]()), models=FLIP)
        return set(groups_of(study, FLIP)[0].cells)

    assert cells(0.1) == cells(0.1)
    assert len(cells(0.1) - cells(0.2)) == 1


def test_a_file_gives_a_noise_as_a_table_of_its_fields(study_file):
    study = load_study(study_file('noise = [{ scale = 2, without = "idle" }]\nnoise_scales = 3'))
    assert study.noises() == [qhw.Noise(3), qhw.Noise(6, "idle")]
    with pytest.raises(InputError, match="Did you mean 'over_rotation'"):
        load_study(study_file("noise = { overrotation = 0.1 }"))


def test_a_new_mitigation_can_be_named_and_the_bill_follows_its_plan(monkeypatch):
    def twice(plan):
        return plan.replacing(lambda run: [replace(run, weight=run.weight / 2)] * 2)

    monkeypatch.setitem(MITIGATIONS, "twice", twice)
    model = GanModel(qubits=2, samples=10, mitigation="rescale+twice+zne")
    assert model.bill(PERFECT, 1000, *model.mitigation).circuits == 10 * 2 * 3
    with pytest.raises(ValueError, match="mitigation 'twice'"):
        FusionModel(mitigation="twice")
