"""Verdicts of whole studies, against closed forms."""

import json
import math
import shutil
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import cirq
import numpy as np
import pandas as pd
import pytest

import qhw
from qhw.study import (
    CircuitModel,
    GanModel,
    Metric,
    Model,
    Outcome,
    QsvmModel,
    Score,
    Study,
    load_results,
    mean_outcome,
    run_study,
    verdict_table,
    write_outputs,
)
from qhw.study.chance import Chance

LINE = cirq.LineQubit.range(10)


def chip(readout_error, qubits=2):
    errors = {"one_qubit_error": 0, "two_qubit_error": 0, "readout_error": readout_error}
    return qhw.what_if_device("line", qubits, name=f"chip-{qubits}", **errors)


def verdicts(folder, model, *devices):
    results = run_study(Study(name="s", devices=devices, search=False, models=[model]), folder)
    assert not results.failures()
    return results.verdicts()


class Energy(Model):
    """offset + ⟨Z⟩ after a turn. A readout error e keeps 1 − 2 e of ⟨Z⟩, and of ⟨ZZ⟩ its square."""

    METRICS: ClassVar = {"energy": Metric("Energy", False), "parity": Metric("Parity", True)}
    offset: float = 0
    turn: float = 1

    def workload(self):
        return cirq.Circuit((cirq.X**self.turn).on_each(LINE[:2])), 1

    def evaluate(self, condition, seed, shared):
        target = self.compiled(condition.device) if condition.device else self.workload()[0]
        z = [cirq.Z(LINE[0]), cirq.Z(LINE[0]) * cirq.Z(LINE[1])]
        one, both = qhw.expectations(target, z, noise=condition.noise).value
        return Outcome({"energy": Score(self.offset + one), "parity": Score(both)})


class EnergyAndParity(Energy):
    ALSO_JUDGED_ON: ClassVar = ("parity",)


@pytest.mark.parametrize(
    ("offset", "error", "verdict"), [(-75, 0.2, "fails"), (0, 0.01, "survives"), (9, 0.49, "fails")]
)
def test_an_energy_counts_from_its_value_on_random_bits(offset, error, verdict, tmp_path):
    (found,) = verdicts(tmp_path, Energy(offset=offset), chip(error))
    assert found.verdict == verdict
    assert (found.kept, found.chance) == pytest.approx((1 - 2 * error, offset), abs=1e-4)


def test_the_worse_of_two_metrics_decides(tmp_path):
    (found,) = verdicts(tmp_path, EnergyAndParity(), chip(0.04))
    assert (found.verdict, found.metric) == ("fails", "parity")
    assert found.kept == pytest.approx(0.92**2, abs=1e-4)


@pytest.mark.parametrize(
    "model", [Energy(turn=0.5), CircuitModel(file=cirq.Circuit(cirq.H.on_each(LINE[:2])))]
)
def test_a_model_that_coins_can_imitate_has_no_signal(model, tmp_path):
    found = verdicts(tmp_path, model, chip(0.01))
    assert math.isnan(found[0].kept)
    assert verdict_table(found).iloc[0, 3:5].tolist() == ["no signal", "–"]


class Unharmed(Energy):
    """Gets the same 80 of 100 cases right on any chip, in two metrics."""

    METRICS: ClassVar = {"first": Metric("First", True), "second": Metric("Second", True)}
    ALSO_JUDGED_ON: ClassVar = ("second",)

    def evaluate(self, condition, seed, shared):
        found = mean_outcome("first", np.arange(100) < 80, seed)
        scores = dict.fromkeys(self.METRICS, found.scores["first"])
        return replace(found, scores=scores, other_resamples={"second": found.resamples})

    def evaluate_chance(self, condition, seed, shared):
        return Outcome(dict.fromkeys(self.METRICS, Score(0)))


def test_paired_runs_that_agree_leave_only_the_unseen_cases_in_doubt(tmp_path):
    (found,) = verdicts(tmp_path, Unharmed(), chip(0))
    assert found.low == pytest.approx(1 - 1.96 * math.sqrt(2) / 80, abs=0.002)


class EnergyWithBaseline(Energy):
    BASELINE: ClassVar = "mean field"

    def controls(self, seed, shared):
        return {"mean field": Outcome({"energy": Score(-0.9)})}


def test_a_baseline_is_crossed_upwards_if_lower_is_better(tmp_path):
    (found,) = verdicts(tmp_path, EnergyWithBaseline(), chip(0.2))
    assert found.below_baseline == pytest.approx(0.1 / 0.4, abs=1e-4)


def test_chance_runs_on_a_device_that_fits(tmp_path):
    (found,) = verdicts(tmp_path, Energy(), chip(0.1, qubits=1), chip(0.1))
    assert (found.verdict, found.kept) == ("fails", pytest.approx(0.8, abs=1e-4))


def test_a_dead_chip_fails_however_rare_a_class_is(tmp_path):
    rng, rare = np.random.default_rng(0), np.arange(150) < 10
    table = pd.DataFrame(rng.normal(size=(150, 2)) + 6 * rare[:, None], columns=["a", "b"])
    table.assign(y=rare).to_csv(tmp_path / "t.csv", index=False)
    # Unweighted, it names the common class and is right 93% of the time.
    model = QsvmModel(data=str(tmp_path / "t.csv"), label="y", class_weight="none")
    (found,) = verdicts(tmp_path / "out", model, chip(0.499))
    assert (found.verdict, found.kept) == ("fails", pytest.approx(0, abs=0.1))
    # Balanced, it guesses, and only four test rows are rare.
    model = QsvmModel(data=str(tmp_path / "t.csv"), label="y")
    (found,) = verdicts(tmp_path / "balanced", model, chip(0.499))
    assert found.verdict == "fails"
    assert found.low <= 0 <= found.high


def test_a_classifiers_known_chance_is_what_it_scores_on_coins():
    model, coins = QsvmModel(data="iris", qubits=2, test_share=0.8), Chance((), 100).on(chip(0))
    scored = model.evaluate(coins, 0, {}).scores["balanced_accuracy"]
    known = model.evaluate_chance(coins, 0, {}).scores["balanced_accuracy"]
    assert known == (1 / 3, 0)
    assert abs(scored.value - known.value) < 3 * scored.stderr


def test_a_gan_is_judged_on_recall_too_and_other_images_not_as_digits(tmp_path, monkeypatch):
    np.savez(tmp_path / "cells.npz", images=np.random.default_rng(0).random((60, 8, 8)))
    model = GanModel(data=str(tmp_path / "cells.npz"), samples=40)
    assert "digit" not in str([model.reported_metrics(), model.describe()]).lower()
    monkeypatch.setattr("qhw.gan.metrics.digit_features", None)
    (outcome,) = model.controls(0, {}).values()
    assert list(outcome.scores) == list(model.reported_metrics())
    assert list(outcome.other_resamples) == list(model.ALSO_JUDGED_ON) == ["recall"]
    recall = outcome.scores["recall"].value
    assert outcome.other_resamples["recall"].mean() == pytest.approx(recall, abs=0.03)


@pytest.mark.parametrize(("qubits", "checked"), [(7, True), (10, False)])
def test_only_a_cross_check_that_ran_on_two_engines_is_reported(qubits, checked, tmp_path):
    ghz = cirq.Circuit(cirq.H(LINE[0]), map(cirq.CNOT, LINE, LINE[1:qubits]))
    line = qhw.what_if_device("line", 10)
    study = Study(name="s", devices=line, search=False, models=CircuitModel(file=ghz))
    (rows,) = run_study(study, tmp_path).rows
    assert [0 < r.cross_check < 1e-4 for r in rows if r.cross_check is not None] == [True] * checked
    assert ("again on qsim" in (tmp_path / "report.html").read_text()) == checked


def test_a_folder_of_version_1_claims_nothing_that_did_not_run(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "study-1", tmp_path / "old")
    results = load_results(tmp_path / "old")
    (found,) = results.verdicts()
    assert (found.verdict, found.chance) == ("inconclusive", None)
    assert found.kept == pytest.approx(0.98504 / 0.99955, abs=1e-4)
    assert "Run the study again" in results.skips()[0]
    assert results.rows[0][1].cross_check == pytest.approx(4.35e-8, rel=0.01)

    file = tmp_path / "old" / "cells" / "975011391b9e4cb6006b58fc.json"
    cell = json.loads(file.read_text())
    cell["rows"][0]["cross_check"] = 0.0  # what a wide circuit got
    file.write_text(json.dumps(cell))
    write_outputs(load_results(tmp_path / "old"))
    assert "again on qsim" not in (tmp_path / "old" / "report.html").read_text()
