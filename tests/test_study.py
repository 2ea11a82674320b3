"""Specifications, the runner's promises, verdicts and the report."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import ClassVar

import cirq
import numpy as np
import pandas as pd
import pytest

import qhw
from qhw import training
from qhw.core.errors import InputError
from qhw.core.files import bundled
from qhw.study import (
    Metric,
    Model,
    Outcome,
    Score,
    Study,
    load_results,
    load_study,
    run_study,
    study_names,
)

QASM = 'OPENQASM 2.0; include "qelib1.inc"; qreg q[3]; h q[0]; cx q[0],q[1]; cx q[1],q[2];'
CIRCUIT = 'devices = "ibm-manila"\n{top}\n[[models]]\nmodel = "circuit"\nfile = "ghz.qasm"\n{own}\n'
CALLS = []


class Linear(Model):
    """Loses `slope` of its quality for each unit of noise scale."""

    METRICS: ClassVar = {"quality": Metric("Quality", True)}
    BASELINE: ClassVar = "plain"
    slope: float = 0.05
    scatter: float = 0.0
    breaks_at: float | None = None

    def workload(self):
        return cirq.Circuit(cirq.X(cirq.LineQubit(0))), 7

    def prepare(self, seed, progress):
        CALLS.append("prepare")
        return {"size": np.array(2.0 + seed)}

    def evaluate_chance(self, condition, seed, shared):
        return Outcome({"quality": Score(0)})

    def controls(self, seed, shared):
        return {"plain": Outcome({"quality": Score(0.7 * shared["size"])})}

    def evaluate(self, condition, seed, shared):
        scale = condition.noise.scale if condition.noise else 0
        CALLS.append(scale)
        if scale == self.breaks_at:
            raise RuntimeError("it broke")
        loss = (
            scale * (self.slope + self.scatter * (-1) ** seed) / (2 if condition.mitigation else 1)
        )
        return Outcome({"quality": Score(float(shared["size"] * (1 - loss)))})


def linear(folder, model=None, **settings):
    CALLS.clear()
    return run_study(
        Study(name="t", models=model or Linear(), **{"devices": "ibm-manila"} | settings), folder
    )


@pytest.fixture
def study_file(tmp_path):
    def write(top="", own="", text=CIRCUIT):
        (tmp_path / "in").mkdir(exist_ok=True)
        (tmp_path / "in" / "ghz.qasm").write_text(QASM)
        (tmp_path / "in" / "study.toml").write_text(
            text.replace("{top}", top).replace("{own}", own)
        )
        return tmp_path / "in" / "study.toml"

    return write


def start(*arguments, **options):
    return subprocess.Popen([sys.executable, "-m", *map(str, arguments)], **options)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("top", "own", "message"),
    [
        ("seed = 1", "", "did you mean seeds"),
        ("", "shot = 5", "did you mean shots"),
        ("", 'mitigation = "zen"', "mitigation 'zen'"),
        ('without = "readot"', "", "Did you mean 'readout'"),
        ("noise_scales = [1, 1]", "", "listed 2 times"),
        ("", '[[models]]\nmodel = "qsvn"', "Did you mean 'qsvm'"),
        ("", '[[models]]\nmodel = "fusion"\nrule = "selct"', "Did you mean 'select'"),
        ("", '[[models]]\nmodel = "qsvm"\ndata = "irs"', "Did you mean 'iris'"),
        ("", '[[models]]\nmodel = "gan"\nrecipe = { step = 1 }', "did you mean steps"),
        ("", 'devices = { topology = "line", qubit = 3 }', "qubits is missing"),
        ("", "shots = 5\nsweep = { shots = [1, 2] }", "shots is both set and swept"),
        ("", "params = { theta = 1 }", "theta, which is no symbol"),
        ("", '[[models]]\nmodel = "qsvm"\nlayers = 2', "layers is only for"),
        ("", '[[models]]\nmodel = "qsvm"\nlabel = "kind"', "label is only for"),
        ("", '[[models]]\nmodel = "qsvm"\ndata = "paper"\nqubits = 3', "qubits is only for"),
        ("", '[[models]]\nmodel = "fusion"\nsweep = { precision = [5, 6] }', "precision is only"),
        ("", '[[models]]\nmodel = "gan"\ndrift = 0.1', "drift is only for"),
        (f"seeds = {list(range(999))}", f"shots = {list(range(1, 99))}", "the limit is"),
    ],
)
def test_a_mistake_is_refused_before_any_work(study_file, top, own, message):
    with pytest.raises(InputError, match=message):
        load_study(study_file(top, own))


def test_verdicts_follow_from_the_numbers(tmp_path):
    (found,) = linear(
        tmp_path, Linear(mitigation="readout"), noise_scales=[1, 4, 8], seeds=[0, 1]
    ).verdicts()
    assert (found.verdict, found.source, found.remedy) == ("survives", "readout", "readout")
    numbers = found.kept, found.remedy_kept, found.loses_tenth, found.below_baseline
    assert numbers == pytest.approx((0.95, 0.975, 2, 6))
    assert linear(tmp_path, Linear(slope=0.2)).verdicts()[0].verdict == "fails"
    (unsure,) = linear(tmp_path, Linear(scatter=0.01), seeds=[0, 1]).verdicts()
    # The seeds keep 1.88 of 2 and 2.88 of 3. Each is 0.024 from 95.2% of its own, over a mean of 2.5.
    assert (unsure.verdict, unsure.low) == (
        "inconclusive",
        pytest.approx(0.952 - 12.706 * 0.024 / 2.5, abs=1e-4),
    )


def test_a_rerun_does_only_what_is_missing_or_changed(tmp_path):
    first = linear(tmp_path).table()
    assert CALLS == ["prepare", 0, 1]
    assert linear(tmp_path).table().equals(first)
    assert CALLS == []
    wider = linear(tmp_path, noise_scales=[1, 2]).table()
    assert CALLS == [2]
    assert wider.equals(linear(tmp_path / "fresh", noise_scales=[1, 2]).table())
    linear(tmp_path, devices=qhw.drifted_device("ibm-manila"))
    assert CALLS == [1]
    linear(tmp_path, Linear(slope=0.1))
    assert CALLS == ["prepare", 0, 1]


def test_a_changed_input_file_is_not_reused(study_file, tmp_path):
    file = study_file()
    before = run_study(file, tmp_path / "out").table()
    file.with_name("ghz.qasm").write_text(QASM + "cx q[1],q[2]; h q[2];")
    assert not run_study(file, tmp_path / "out").table().equals(before)


def test_a_failed_cell_is_shown_and_retried_while_the_rest_go_on(tmp_path, cli):
    results = linear(tmp_path / "out", Linear(breaks_at=2), noise_scales=[1, 2, 3])
    assert sorted(set(results.table()["noise_scale"])) == [0, 1, 3]
    assert "RuntimeError: it broke" in (tmp_path / "out" / "report.html").read_text()
    ran = cli("study", "report", "out")
    assert (ran.code, "it broke" in ran.err) == (1, True)
    linear(tmp_path / "out", Linear(breaks_at=2), noise_scales=[1, 2, 3])
    assert CALLS == [2]


def test_after_a_full_disk_nothing_is_half_written(tmp_path, monkeypatch):
    def full(_):
        if len(CALLS) > 2:
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(InputError, match="No space left"):
            linear(tmp_path, noise_scales=[1, 2])
    assert not list(tmp_path.rglob("*.partial"))
    table = linear(tmp_path, noise_scales=[1, 2]).table()
    assert CALLS == [1, 2]
    assert table.equals(linear(tmp_path / "fresh", noise_scales=[1, 2]).table())


@pytest.mark.slow
def test_a_killed_run_and_two_at_once_give_the_table_of_one_clean_run(study_file, tmp_path):
    file, out = study_file(f"seeds = {list(range(25))}"), tmp_path / "out"
    command = "qhw", "study", "run", file, "-o", out
    victim = start(*command, stderr=subprocess.DEVNULL)
    wait_for(lambda: len(list(out.glob("cells/*.json"))) >= 3)
    victim.kill()
    victim.wait()
    assert not (out / "results.csv").exists()
    both = [start(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for _ in range(2)]
    clean = run_study(file, tmp_path / "clean")
    assert [process.wait() for process in both] == [0, 0]
    assert (out / "results.csv").read_text() == (clean.folder / "results.csv").read_text()


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_local_table(study_file, tmp_path):
    from distributed import Client

    file = study_file(f"seeds = {list(range(6))}", '[[models]]\nmodel = "qsvm"\ndata = "paper"')
    study, address = load_study(file), tmp_path / "scheduler.json"
    shutil.rmtree(file.parent)  # the workers get everything with their tasks
    common = "--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", address
    quiet = {"stderr": subprocess.DEVNULL, "cwd": tmp_path}
    processes = [
        start(
            "dask", "scheduler", "--port", 0, "--dashboard-address", "127.0.0.1:0", *common, **quiet
        )
    ]
    processes += [
        start("dask", "worker", "--nthreads", 1, "--no-nanny", *common, **quiet) for _ in range(2)
    ]

    def progress(label, done, total):
        if len(list(tmp_path.glob("out/cells/*.json"))) == 10:
            processes[1].send_signal(signal.SIGKILL)

    try:
        with Client(scheduler_file=str(address), timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            found = run_study(study, tmp_path / "out", progress, scheduler=client.scheduler.address)
        assert processes[1].poll() == -signal.SIGKILL
    finally:
        for process in processes:
            process.kill()
    assert not found.failures()
    pd.testing.assert_frame_equal(
        found.table(), run_study(study, tmp_path / "local").table(), check_exact=True
    )


def test_a_dry_run_lists_cells_misfits_and_the_bill(study_file, cli):
    ran = cli("study", "run", study_file(own='[[models]]\nmodel = "fusion"'), "--dry-run")
    assert "does not fit: it needs 15 qubits" in ran.out
    assert "real ibm-manila: 1 circuit and 1,000 shots" in ran.out
    assert not Path("results").exists()


def test_the_engine_qsim_gives_the_same_scores(study_file, tmp_path):
    file = study_file(
        own='shots = 100000000\n[[models]]\nmodel = "qsvm"\ndata = "paper"\nshots = 100000000'
    )
    usual, on_qsim = (
        run_study(load_study(file, engine=e), tmp_path / "out") for e in (None, "qsim")
    )
    assert usual.manifest.entries[0].cells[0] != on_qsim.manifest.entries[0].cells[0]
    np.testing.assert_allclose(usual.table()["value"], on_qsim.table()["value"], atol=0.011)


def tiny(name):
    """A bundled study with its sweep cut down."""
    study = load_study(name)
    small = {
        "recipe": qhw.gan.Recipe(steps=3, batch_size=4),
        "samples": 20,
        "qubits": 3,
        "crop": 12,
    }
    small |= {"precision": 5, "circuits": 1, "shots": (40,), "test_share": 0.9, "mitigation": None}
    models = {}
    for model in study.models:
        fields = dict(model) | {
            key: value
            for key, value in small.items()
            if key in dict(model) and value and key not in model.unused_settings()
        }
        models.setdefault(
            (model.model, fields.get("classifier"), fields.get("rule")), type(model)(**fields)
        )
    return load_study(
        study, models=list(models.values()), seeds=0, noise_scales=1, devices=study.devices[-1]
    )


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.slow] * (n != "quick")) for n in study_names()]
)
def test_every_bundled_study_runs_at_a_tiny_size(name, tmp_path):
    results = run_study(tiny(name), tmp_path)
    assert not results.failures()
    ran = [entry for entry in results.manifest.entries if not entry.skipped]
    assert len(results.verdicts()) == len(ran)
    for entry, rows in zip(results.manifest.entries, results.rows, strict=True):
        checks = [row.cross_check for row in rows if row.cross_check is not None]
        assert len(checks) == (entry in ran and entry.model != "mirror")
        # Two engines in single precision never agree to the last bit.
        assert all(0 < difference < 1e-4 for difference in checks)
    if name == "quick":
        table = pd.read_csv(tmp_path / "results.csv")
        assert set(table["model"]) == {
            "qsvm",
            "fusion",
            *([] if training.why_unavailable() else ["gan"]),
        }
        assert ("gan was skipped" in " ".join(results.skips())) == bool(training.why_unavailable())
        assert (table[table["device"] == "ideal"]["noise_scale"] == 0).all()
        assert run_study(tiny(name), tmp_path / "again").table().equals(results.table())
        assert load_results(tmp_path).table().equals(results.table())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "arguments", "printed"),
    [
        ("sweep_in_python.py", [], "grid-9"),
        ("fusion_comparison.py", [], "random mask"),
        ("qsvm_comparison.py", ["--folds", "2", "--tables", "iris"], "no entangling"),
        pytest.param("own_model.py", [], "rigetti-ankaa", marks=pytest.mark.tfq),
        pytest.param(
            "gan_comparison.py",
            ["out", "--steps", "10", "--seeds", "1", "--models", "dense-5"],
            "real images",
            marks=pytest.mark.tfq,
        ),
    ],
)
def test_every_bundled_script_runs(script, arguments, printed, tmp_path):
    command = [sys.executable, bundled("studies") / script, *arguments]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (ran.returncode, ran.stderr) == (0, "")
    assert printed in ran.stdout


def test_the_report_is_offline_and_keeps_users_text_as_text(study_file, tmp_path):
    name = "=<script>document.title=1</script>_&"
    folder = run_study(
        study_file("noise_scales = [1, 2]", f"name = {json.dumps(name)}"), tmp_path / "out"
    ).folder
    page = (folder / "report.html").read_text()
    assert "<script" not in page
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert pd.read_csv(folder / "results.csv")["variant"][0] == f"'{name}"
    assert r"\_\&" in (folder / "tables" / "verdicts.tex").read_text()
    assert len(list(folder.glob("figures/*.svg"))) == 2

    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        pytest.skip("Chromium is not installed")
    probe = """<script>onload = () => document.title = JSON.stringify([
        [...document.images].map(image => image.naturalWidth > 0),
        document.querySelector("#verdicts tr + tr").cells[0].innerText.length,
        document.documentElement.scrollWidth <= innerWidth])</script>"""
    (tmp_path / "probe.html").write_text(page + probe)
    flags = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-sync"
    flags += " --disable-component-update --dump-dom" + " --no-sandbox" * (os.geteuid() == 0)
    command = [
        browser,
        *flags.split(),
        f"--user-data-dir={tmp_path / 'profile'}",
        (tmp_path / "probe.html").as_uri(),
    ]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert json.loads(re.search("<title>(.*)</title>", shown)[1]) == [
        [True, True],
        len(f"circuit {name}"),
        True,
    ]
