"""The studies and scripts that come with qhw."""

import subprocess
import sys

import pandas as pd
import pytest

import qhw
from qhw import training
from qhw.core.files import bundled
from qhw.study import (
    load_results,
    load_study,
    run_study,
    study_names,
)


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
    fewer = {"seeds": 0, "noise_scales": 1, "search": False, "effort": 1}
    return load_study(study, models=list(models.values()), devices=study.devices[-1], **fewer)


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.slow] * (n != "quick")) for n in study_names()]
)
def test_every_bundled_study_runs_at_a_tiny_size(name, tmp_path, cli):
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
        trainer = "batched-state-vector" if training.why_no_tfq() else "tfq-adjoint"
        said = f"The trainer of gan was {trainer}." in cli("study", "report", tmp_path).out
        assert said != bool(training.why_unavailable())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "arguments", "printed"),
    [
        ("sweep_in_python.py", [], "grid-9"),
        ("fusion_comparison.py", [], "random mask"),
        ("qsvm_comparison.py", ["--folds", "2", "--tables", "iris"], "no entangling"),
        pytest.param("own_model.py", [], "rigetti-ankaa", marks=pytest.mark.tensorflow),
        pytest.param(
            "gan_comparison.py",
            ["out", "--steps", "10", "--seeds", "1", "--models", "dense-5"],
            "real images",
            marks=pytest.mark.tensorflow,
        ),
    ],
)
def test_every_bundled_script_runs(script, arguments, printed, tmp_path):
    command = [sys.executable, bundled("studies") / script, *arguments]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (ran.returncode, ran.stderr) == (0, "")
    assert printed in ran.stdout
