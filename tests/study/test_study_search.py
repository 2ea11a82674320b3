"""What a study's verdicts span and what its searches find, against closed forms."""

import math
import shutil
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import cirq
import numpy as np
import pytest

import qhw
from qhw.device import NoiseRange
from qhw.simulate import Request
from qhw.study import (
    GanModel,
    Metric,
    Model,
    Outcome,
    Score,
    Study,
    load_results,
    run_study,
    write_outputs,
)

A, B = cirq.LineQubit.range(2)
CIRCUIT = cirq.Circuit(cirq.X(A), cirq.X(B))
CALLS = []


def chip(*readout_errors, noise_range=None):
    errors = {"one_qubit_error": 0, "two_qubit_error": 0, "readout_error": 0.01}
    device = qhw.what_if_device("line", len(readout_errors), name="chip", **errors)
    qubits = tuple(
        replace(qubit, readout_0_to_1=error, readout_1_to_0=error)
        for qubit, error in zip(device.qubits, readout_errors, strict=True)
    )
    ends = noise_range and NoiseRange(low=noise_range[0], high=noise_range[1], source="Nine runs.")
    return replace(device, qubits=qubits, noise_range=ends)


class Spin(Model):
    """−⟨Z⟩ of one flipped qubit. At a noise scale s, a readout error e keeps (1 − 2 e)^s of it."""

    METRICS: ClassVar = {"spin_size": Metric("Size of the spin", True)}
    BASELINE: ClassVar = "plain"
    SECONDS_A_CIRCUIT: ClassVar = 0.0

    def workload(self):
        return CIRCUIT, 1

    def controls(self, seed, shared):
        values = {"plain": 0.5, "clever": 0.7}
        return {name: Outcome({"spin_size": Score(v, 0.01)}) for name, v in values.items()}

    def evaluate(self, condition, seed, shared):
        CALLS.append((seed, condition))
        target = self.compiled(condition.device) if condition.device else CIRCUIT
        request = Request(target, [cirq.Z(A)], None, None, condition.mitigation)
        spin = -request.simulate(condition.noise).value[0]
        return Outcome({"spin_size": Score(spin)}, request=request)


def run(folder, device, model=None, **settings):
    CALLS.clear()
    study = Study(name="s", devices=device, models=model or Spin(), **settings)
    results = run_study(study, folder)
    assert results.failures() == []
    return results


@pytest.mark.parametrize(
    ("error", "verdict"),
    [(0.02, "survives"), (0.04, "inconclusive"), (0.08, "inconclusive"), (0.1, "fails")],
)
def test_a_verdict_holds_across_the_range_of_noise(error, verdict, tmp_path):
    results = run(tmp_path, chip(error, error, noise_range=(0.5, 2)), search=False)
    (found,), kept = results.verdicts(), 1 - 2 * error
    assert found.verdict == verdict
    assert (found.low, found.kept, found.high) == pytest.approx(
        (kept**2, kept, kept**0.5), abs=1e-4
    )
    assert (found.settled_by and found.settled_by.by) == (
        "fit" if verdict == "inconclusive" else None
    )
    assert set(results.table()["noise_scale"]) == {0, 1}


class Fragile(Spin):
    def evaluate(self, condition, seed, shared):
        if condition.noise and condition.noise.scale == 2:
            raise RuntimeError("it broke")
        return super().evaluate(condition, seed, shared)


def test_nothing_survives_if_the_pessimistic_end_did_not_run(tmp_path):
    study = Study(name="s", devices=chip(0.01, 0.01, noise_range=(0.5, 2)), models=Fragile())
    results = run_study(study, tmp_path)
    assert results.verdicts()[0].verdict == "inconclusive"
    assert "it broke" in results.failures()[0]


def test_scales_are_found_by_search_and_the_best_baseline_by_score(tmp_path):
    (found,) = run(tmp_path, chip(0.1, 0.1), margin=0.3, effort=0).verdicts()
    scales = found.breaks_at.value, found.loses_tenth, found.below_baseline
    assert scales == pytest.approx(np.log([0.7, 0.9, 0.5]) / math.log(0.8), rel=0.03)
    below = found.finding.below_baseline
    assert below.low < math.log(0.5) / math.log(0.8) < below.high
    assert found.lead.baseline == "clever"
    assert found.lead.gap == pytest.approx((0.1, 0.1 - 0.0196, 0.1 + 0.0196), abs=1e-4)


def test_blame_falls_on_the_qubit_that_the_metric_reads_and_placement_mends_it(tmp_path):
    class Placed(Spin):
        def evaluate(self, condition, seed, shared):  # it takes no mitigation
            return super().evaluate(replace(condition, mitigation=None), seed, shared)

    # With two qubits to place, the compiler is indifferent to which of them gets the bad readout.
    device = max(
        (chip(0.3, 0.001), chip(0.001, 0.3)),
        key=lambda d: d.qubit[Placed().compiled(d).end[0]].readout_error,
    )
    (found,) = run(tmp_path, device, Placed(), effort=0.2).verdicts()
    bad = Placed().compiled(device).end[0]
    assert found.blame.terms == pytest.approx({("readout", (bad,)): 0.6}, abs=1e-3)
    best = found.remedies[0]
    assert (best.verdict, best.changes) == ("survives", "Place the circuit for its observables.")
    names = {"qhw": qhw, "Request": Request, "circuit": CIRCUIT, "device": device, "params": None}
    request = eval(best.code, names | {"observables": [cirq.Z(A)]})
    assert request.simulate(seed=0).value[0] == pytest.approx(-1, abs=0.02)


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    results = run(tmp_path_factory.mktemp("s"), chip(0.06, 0.06), effort=0.1, seeds=[4, 5])
    return results, list(CALLS)


def test_a_remedy_is_confirmed_on_another_seed_and_on_chips_that_have_drifted(searched):
    results, calls = searched
    (found,) = results.verdicts()
    here = next(remedy for remedy in found.remedies if remedy.device == "chip")
    assert "readout" in here.code or "rescale" in here.code
    assert here.kept.low < 1 < here.kept.high  # it assumes the calibration, so it is not exact
    mitigated = [(seed, at.device) for seed, at in calls if at.mitigation]
    assert all(device.assumed for _, device in mitigated)
    searching, confirming = ({d for seed, d in mitigated if seed == own} for own in (4, 5))
    assert confirming
    assert searching.isdisjoint(confirming)


def test_a_search_is_stored_and_not_made_twice(searched):
    results, _ = searched
    again = run(results.folder, chip(0.06, 0.06), effort=0.1, seeds=[4, 5], noise_scales=[1, 3])
    assert [at.noise.scale for _, at in CALLS] == [3, 3]
    assert again.findings == results.findings


def test_the_report_and_the_terminal_give_the_cause_and_the_remedy_in_titles(searched, cli):
    results, _ = searched
    best = results.verdicts()[0].remedies[0]
    printed = " ".join(cli("study", "report", results.folder).out.split())
    page = (results.folder / "report.html").read_text()
    for text in (printed, page[: page.index("<table")]):
        for part in (
            "it fails",
            "of the loss comes from readout",
            best.changes[1:],
            str(best.bill),
        ):
            assert part in text
    assert "no check against real runs" in page
    assert "at equal chip time" in page
    tables = "".join(file.read_text() for file in results.folder.glob("tables/*"))
    assert "Size of the spin" in tables
    assert "spin_size" not in (tables + page + printed).replace("\\", "")


class Doomed(Spin):
    """Loses a fifth for each unit of noise, whatever is done."""

    def evaluate(self, condition, seed, shared):
        return Outcome(
            {"spin_size": Score(1 - 0.2 * (condition.noise.scale if condition.noise else 0))}
        )

    def evaluate_chance(self, condition, seed, shared):
        return Outcome({"spin_size": Score(0)})


def test_if_nothing_helps_it_says_what_error_rate_would(tmp_path):
    (found,) = run(tmp_path, chip(0.01, 0.01), Doomed(), effort=0.1).verdicts()
    assert found.remedies == ()
    page = (tmp_path / "report.html").read_text()
    assert "Nothing that was tried helps" in page
    assert "a readout error of 0.5% (now 1%)" in page


class Voting(Doomed):
    """It takes no mitigation, and its loss shrinks with its shots."""

    RUNS_REQUESTS: ClassVar = False
    SECONDS_A_CIRCUIT: ClassVar = 0.1

    def evaluate(self, condition, seed, shared):
        CALLS.append(condition.mitigation)
        scale = condition.noise.scale if condition.noise else 0
        return Outcome({"spin_size": Score(1 - 0.2 * scale / condition.shots)})


def test_a_model_without_mitigations_is_offered_more_shots(tmp_path):
    (found,) = run(tmp_path, chip(0.01, 0.01), Voting(shots=1)).verdicts()
    assert (found.remedies[0].changes, found.remedies[0].verdict) == ("Take 5 shots.", "survives")
    assert set(CALLS) == {None}


class Picky(Spin):
    def evaluate(self, condition, seed, shared):
        assert condition.mitigation is None, "not for me"
        return super().evaluate(condition, seed, shared)


def test_a_model_that_cannot_take_the_search_keeps_its_verdict(tmp_path):
    results = run(tmp_path, chip(0.1, 0.1), Picky())
    (found,) = results.verdicts()
    assert (found.verdict, found.source, found.remedies) == ("fails", "readout", None)
    assert "not for me" in results.skips()[0]


class Lucky(Doomed):
    """Its trainings end at 1, 1.2, 0.8 and 1, and the one under noise at 1.07."""

    OWN_MITIGATIONS: ClassVar = ("again",)
    RETRAINS: ClassVar = ("again",)

    def prepare(self, seed, progress):
        return {"size": np.array([1, 1.2, 0.8, 1][seed])}

    def evaluate(self, condition, seed, shared):
        value = 1.07 if condition.mitigation else shared["size"] * (0.8 if condition.device else 1)
        return Outcome({"spin_size": Score(float(value))})


def test_one_lucky_training_is_held_against_the_scatter_of_trainings(tmp_path):
    (found,) = run(tmp_path, chip(0, 0), Lucky(mitigation="again"), search=False).verdicts()
    reach = 3.182 * math.sqrt(2) * np.std([1, 1.2, 0.8, 1], ddof=1)
    assert found.mitigations[0].kept == pytest.approx((1.07, 1.07 - reach, 1.07 + reach), abs=1e-3)
    page = (tmp_path / "report.html").read_text()
    assert "no clear change" in page
    assert "The best of" not in page


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_folder_shows_no_search_and_no_range(version, tmp_path):
    old = shutil.copytree(
        Path(__file__).parents[1] / "fixtures" / f"study-{version}", tmp_path / "s"
    )
    write_outputs(results := load_results(old))
    assert {(v.noise_range, v.breaks_at, v.remedies) for v in results.verdicts()} == {(None,) * 3}
    page = (old / "report.html").read_text()
    assert not [claim for claim in ("search", "interval spans", "of the loss") if claim in page]


def test_a_gan_runs_the_rescaling_that_a_search_means_and_not_its_own():
    from qhw.study.records import entry_of
    from qhw.study.subject import ModelSubject

    model = GanModel(qubits=2, layers=1, samples=4)
    (condition,) = Study(name="s", devices="ibm-manila", models=model).judged(model)
    subject = ModelSubject(model, entry_of(model, [], []), condition, {0: {}}, [])
    trained = qhw.gan.QCGAN.load(Path(__file__).parents[1] / "fixtures" / "gan-1.npz")
    line = subject.code('"ibm-manila"', "", 100, '"readout+rescale"')
    request = eval(line.replace(".sample(", ".request("), {"model": trained})
    assert qhw.simulate.Rescaling() in qhw.simulate.in_order(request.mitigation)
