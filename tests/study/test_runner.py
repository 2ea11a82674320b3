"""The runner's promises."""

import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from typing import ClassVar

import cirq
import numpy as np
import pandas as pd
import pytest

import qhw
from qhw.core.errors import InputError
from qhw.study import (
    Metric,
    Model,
    Outcome,
    Score,
    Study,
    load_study,
    run_study,
)

CALLS = []
STATED = replace(qhw.load_device("ibm-manila"), noise_range=None)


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
    settings = {"devices": STATED, "search": False} | settings
    return run_study(Study(name="t", models=model or Linear(), **settings), folder)


def start(*arguments, **options):
    return subprocess.Popen([sys.executable, "-m", *map(str, arguments)], **options)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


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
    linear(tmp_path, devices=qhw.drifted_device(STATED))
    assert CALLS == [1]
    linear(tmp_path, Linear(slope=0.1))
    assert CALLS == ["prepare", 0, 1]


def test_a_changed_input_file_is_not_reused(study_file, tmp_path):
    file = study_file()
    before = run_study(file, tmp_path / "out").table()
    file.with_name("ghz.qasm").write_text(
        file.with_name("ghz.qasm").read_text() + "cx q[1],q[2]; h q[2];"
    )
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

    top = f"seeds = {list(range(3))}\neffort = 0.05"
    file = study_file(top, '[[models]]\nmodel = "qsvm"\ndata = "paper"', search=True)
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
    local = run_study(study, tmp_path / "local")
    pd.testing.assert_frame_equal(found.table(), local.table(), check_exact=True)
    assert found.findings == local.findings
    assert found.findings[0][0].remedies


def test_the_engine_qsim_gives_the_same_scores(study_file, tmp_path):
    file = study_file(
        own='shots = 100000000\n[[models]]\nmodel = "qsvm"\ndata = "paper"\nshots = 100000000'
    )
    usual, on_qsim = (
        run_study(load_study(file, engine=e), tmp_path / "out") for e in (None, "qsim")
    )
    assert usual.manifest.entries[0].cells[0] != on_qsim.manifest.entries[0].cells[0]
    np.testing.assert_allclose(usual.table()["value"], on_qsim.table()["value"], atol=0.011)
