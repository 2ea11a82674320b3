"""What a study reads from its options, and what it may write over."""

import json
import shutil
from pathlib import Path

import cirq
import numpy as np
import pytest

from qhw.core.errors import InputError
from qhw.study import CircuitModel, FusionModel, GanModel, Study, load_study, run_study

FLIP = cirq.Circuit(cirq.X(cirq.LineQubit(0)))


def study(*names, title="s"):
    models = [CircuitModel(file=FLIP, name=name) for name in names]
    return Study(name=title, devices="ibm-manila", search=False, models=models)


def put(path, text="mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def listing(folder):
    return sorted(path.name for path in folder.glob("[tf]*/*"))


@pytest.mark.parametrize(
    "name",
    [
        "tables/verdicts.tex",
        "tables/1-circuit.csv",
        "figures/1-circuit-ibm-manila.svg",
        "results.csv",
        "study.json",
        "tables",
    ],
)
def test_a_users_file_in_the_way_is_refused_before_the_work(name, tmp_path):
    mine = put(tmp_path / name)
    with pytest.raises(InputError, match=mine.name):
        run_study(study("a"), tmp_path)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [mine]
    assert mine.read_text() == "mine"


def test_a_changed_study_leaves_no_old_output_and_all_of_the_users(tmp_path, cli):
    mine = [put(tmp_path / name) for name in ("tables/2-circuit-final.tex", ".lock")]
    run_study(study("a", "b"), tmp_path)
    run_study(study("b"), tmp_path)
    assert [name for name in listing(tmp_path) if name[0] == "2"] == [mine[0].name]
    mine.append(put(tmp_path / "tables" / "verdicts.tex"))
    assert "has changed since" in cli("study", "report", tmp_path).err
    assert [file.read_text() for file in mine] == ["mine"] * 3


def test_a_folder_of_version_1_is_resumed(tmp_path):
    out = shutil.copytree(Path(__file__).parents[1] / "fixtures" / "study-1", tmp_path / "out")
    for name in ("report.html", "tables/verdicts.tex", "tables/2-qsvm.tex", "figures/2-qsvm.svg"):
        put(out / name, "by qhw")
    mine = put(out / "figures" / "2-qsvm-final.svg")
    assert run_study(study("own", title="small"), out).verdicts()[0].chance is not None
    assert [name for name in listing(out) if name[0] == "2"] == [mine.name]


def test_results_do_not_go_among_the_training_images(tmp_path):
    from PIL import Image

    for at, image in enumerate(np.random.default_rng(0).integers(256, size=(14, 8, 8))):
        Image.fromarray(image.astype(np.uint8)).save(tmp_path / f"{at}.png")
    with pytest.raises(InputError, match="among the inputs"):
        run_study(
            Study(name="s", devices="ibm-manila", models=GanModel(data=str(tmp_path))),
            tmp_path / "out",
        )


OWN_DEVICES = 'devices = "ibm-hanoi"\n[[models]]\nmodel = "qsvm"\ndata = "paper"\n'


def test_the_option_device_replaces_a_models_own(tmp_path, cli):
    file = put(tmp_path / "s.toml", OWN_DEVICES + 'devices = "iqm-garnet"')
    (tmp_path / "paper").mkdir()  # an output folder does not hide the bundled data of that name
    ran = cli("study", "run", file, "--device", "ibm-manila", "--dry-run", "--json")
    devices = {cell["device"] for cell in json.loads(ran.out)}
    assert devices == {"ideal", "chance", "classical", "ibm-manila"}
    changed = load_study(load_study(file), devices="ibm-manila")
    assert [device.name for device in changed.devices_of(changed.models[0])] == ["ibm-manila"]


@pytest.mark.parametrize(
    ("options", "named"),
    [(["--device", "ibm-manila"], "--device"), (["--dry-run", "--scheduler", "x"], "--scheduler")],
)
def test_an_option_that_cannot_act_is_refused(options, named, tmp_path, cli):
    file = put(tmp_path / "s.toml", OWN_DEVICES + 'sweep = { devices = ["iqm-garnet"] }')
    ran = cli("study", "run", file, *options)
    assert (ran.code, named in ran.err) == (2, True)


def test_a_setting_that_cannot_act_is_refused_in_python_too():
    with pytest.raises(ValueError, match="precision is only for"):
        Study(name="s", devices="ibm-hanoi", models=FusionModel(precision=5))
    with pytest.raises(ValueError, match="engine has no effect"):
        Study(name="s", devices="ibm-hanoi", models=FusionModel(), engine="qsim")


def test_a_setting_that_part_of_a_sweep_uses_is_accepted():
    table = {"model": "qsvm", "layers": 1, "sweep": {"classifier": ["kernel", "variational"]}}
    assert len(Study(name="s", devices="ibm-hanoi", models=table).models) == 2
