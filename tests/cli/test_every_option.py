"""Nothing is ignored: in each way to use a command, each option has an effect or is refused by name.

A new option needs a value in `COMMANDS`, and a new way to use a command needs a line there.
"""

import json
import re
import shlex
import shutil
import tempfile
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import typer
from sklearn.dummy import DummyClassifier
from vendor_files import ibm_properties

import qhw
from qhw import fusion, gan, qsvm, roundtrip
from qhw.cli import app
from qhw.core.archive import read_arrays

FIXTURES = Path(__file__).parents[1] / "fixtures"


class Use(NamedTuple):
    """One way to use a command.

    Attributes:
        instead: Other values for some options here, or None for one that cannot be tried here.
    """

    line: str
    instead: dict[str, str | None] = {}  # noqa: RUF012
    tfq: bool = False
    scores_on_stderr: bool = False


JUDGING = (
    "--device other.json | --observable Z0 | --hamiltonian h.txt | --expect 00 | --param w=1 | "
    "--data other.csv | --label second | --shots 7 | --within 0.4 | --margin 0.6 | "
    "--mitigation readout | --seed 5 | --json"
)
# Each command's options with their values, and then its uses.
COMMANDS = {
    "check": [
        (
            "--device other.json | --as-is | --qubits 3 | --layers 2 | --repetitions 1 | "
            "--rule paper | --shots 7 | --approximate | --fractional | --json"
        ),
        Use("dense.qasm --device grid.json"),
        Use("gan --qubits 2 --layers 1 --device chip.json"),
        Use("qsvm --qubits 2 --device chip.json"),
        Use("fusion --device ions.json", {"--rule": "paper --device chip.json"}),
    ],
    "compile": [
        (
            "--device other.json | --out b.qasm | --layout 4,3,2,1,0 | --as-is | --qasm-version 2 | "
            "--seed 5 | --decoupling XX | --twirling 1 | --approximate | --fractional | --json | "
            "--route ibm | --param w=1"
        ),
        Use("dense.qasm --device grid.json -o a.qasm"),
        Use("native.qasm --device chip.json -o a.json --as-is"),
    ],
    "simulate": [
        (
            "--device other.json | --param w=1 | --shots 70 | --noise-scale 2 | --without readout | "
            "--mitigation readout | --budget | --map m.png | --as-is | --engine qsim | --top 1 | "
            "--seed 5 | --decoupling XX | --twirling 1 | --json"
        ),
        Use("bell.qasm"),
        Use("bell.qasm --device chip.json"),
        Use("angle.qasm --param w=2 --device chip.json --shots 5000 --seed 0", {"--map": None}),
    ],
    "compare": [
        "--device other.json | --bit-order qiskit | --shots 7 | --param w=1 | --seed 5 | --json",
        Use("bell.qasm counts.json --device chip.json --bit-order cirq"),
        Use("runs runs.json --device chip.json --bit-order cirq"),
        Use("runs/a.qasm values.json --device chip.json"),
    ],
    "fit": [
        (
            "--device other.json | --qubits 1 | --bit-order qiskit | --out b.json | --route iqm | "
            "--shots 7 | --json"
        ),
        Use("probes --device chip.json --qubits 0"),
        Use("runs runs.json --device chip.json --bit-order cirq -o a.json"),
    ],
    "measured": [
        "--bit-order qiskit | --out a.png | --json",
        Use("job job-counts.json --bit-order cirq"),
    ],
    "assess": [
        JUDGING,
        Use("bell.qasm --device chip.json --shots 50"),
        Use("model.npz --device chip.json --data table.csv --label first --json"),
    ],
    "advise": [
        JUDGING + " | --other other.json | --drift 0.9 | --effort 0.2",
        Use("flip.qasm --device chip.json --other poor.json --effort 0.05 --shots 50"),
    ],
    "qsvm": [
        (
            "--label second | --ignore x | --classifier density | --device other.json | --shots 90 | "
            "--qubits 1 | --noise-scale 9 | --mitigation zne | --folds 3 | --save m.npz | "
            "--plot p.png | --model second.npz | --out p.csv | --export j | --seed 5 | --json | "
            "--words x | --weight second | --class-weight 1=9 | --metric roc_auc | --probabilities | "
            "--route iqm"
        ),
        Use("few.csv --label first --device chip.json --shots 20 --folds 2 --save s.npz"),
        Use("table.csv --model model.npz", scores_on_stderr=True),
    ],
    "fuse": [
        (
            "--out g.png | --rule paper | --device other-ions.json | --shots 3 | --noise-scale 2 | "
            "--precision 6 | --truth a.png | --export j | --route iqm | --seed 5 | --json"
        ),
        Use("a.png b.png -o f.png", {"--rule": None}),
        Use("a.png b.png -o f.png --device ions.json --shots 1", {"--rule": None}),
        Use(
            "a.png b.png -o f.png --rule paper --precision 5",
            {"--rule": "select", "--device": None},
        ),
    ],
    "gan train": [
        (
            "--out elsewhere | --data other.npz | --classes 0 | --size 4 | --preset authors | "
            "--qubits 1 | --layers 2 | --readout expectations | --steps 2 | --batch-size 3 | "
            "--autoencoder-steps 2 | "
            "--device chip.json | --noise-scale 2 | --shots 9 | --engine tfq-adjoint | --fid | "
            "--seed 5 | --json"
        ),
        # So few images are not scored, and --fid is refused before it downloads anything.
        Use("--data few.npz --qubits 2 --layers 1 --steps 1 --batch-size 2", tfq=True),
    ],
    "gan sample": [
        (
            "--out s.npz | --count 3 | --device other.json | --shots 9 | --noise-scale 2 | "
            "--mitigation readout | --export j | --route iqm | --data other.npz | --classes 0 | --seed 5"
        ),
        Use("gan.npz --count 4"),
        Use("gan.npz --count 4 --device chip.json --export out --data images.npz"),
    ],
    "study run": [
        "--out elsewhere | --seed 5 | --device other.json | --dry-run | --scheduler none | --json",
        Use("study.toml --dry-run", {"--out": "done"}),
        Use("study.toml", {"--scheduler": None}),  # it needs a cluster: see tests/study
    ],
    "study report": ["--json", Use("done")],
    "study list": [""],
    "devices list": ["--json", Use("")],
    "devices show": ["--out m.png | --json", Use("chip.json")],
    "devices import": [
        "--out b.json | --name mine | --configuration other-conf.json",
        Use("ibm.json -o a.json"),
        Use("chip.json -o a.json"),
    ],
}


def values_of(command):
    pairs = (entry.strip().partition(" ") for entry in COMMANDS[command][0].split("|") if entry)
    return {option: value for option, _, value in pairs}


def options_of(command, path=()):
    """By each command's full name."""
    if hasattr(command, "commands"):
        parts = (options_of(inner, (*path, name)) for name, inner in command.commands.items())
        return {name: options for part in parts for name, options in part.items()}
    names = (max(parameter.opts, key=len) for parameter in command.params)
    return {" ".join(path): {name for name in names if name.startswith("--")}}


def test_every_option_has_a_case():
    assert {name: set(values_of(name)) for name in COMMANDS} == options_of(
        typer.main.get_command(app)
    )
    for name, (_, *uses) in COMMANDS.items():
        for option in values_of(name):
            assert any(use.instead.get(option, "") is not None for use in uses), (name, option)


def with_coherent_errors(chip):
    """So that decoupling and twirling have something to do."""
    qubits = tuple(replace(qubit, jitter_khz=300) for qubit in chip.qubits)
    couplers = tuple(replace(coupler, phi_error=0.2) for coupler in chip.couplers)
    return replace(chip, qubits=qubits, couplers=couplers)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("inputs"), np.random.default_rng(0)
    chips = {
        "chip": with_coherent_errors(qhw.what_if_device("line", 3, readout_error=0.1)),
        "grid": with_coherent_errors(qhw.what_if_device("grid", 6)),
        "other": qhw.what_if_device("line", 5, readout_error=0.001),
        "poor": qhw.what_if_device("line", 2, readout_error=0.3),
        "ions": qhw.what_if_device("all-to-all", 15, two_qubit_error=0.01),
        "other-ions": qhw.what_if_device("all-to-all", 15, two_qubit_error=0.05),
    }
    for name, chip in chips.items():
        qhw.save_device(chip, folder / f"{name}.json")

    def qasm(body):
        return f'OPENQASM 3.0; include "stdgates.inc"; {body}'

    (folder / "runs").mkdir()
    native = "qubit[2] q; bit[2] c; x q[0]; cz q[0],q[1]; sx q[1]; delay[9us] q[1]; sx q[1];"
    native += "c = measure q;"
    dense = "".join(f"cx q[{a}],q[{b}]; ry(1) q[{b}];" for a, b in combinations(range(5), 2))
    texts = {
        "bell.qasm": qasm(
            "qubit[3] q; ry(1) q[0]; cx q[0],q[1]; delay[9us] q[0]; cx q[0],q[2]; h q;"
        ),
        "dense.qasm": qasm(f"qubit[5] q; h q; cp(0.01) q[0],q[4]; h q; {dense}"),
        "flip.qasm": qasm("qubit[2] q; x q;"),
        "angle.qasm": qasm(
            "input float w; qubit[2] q; ry(w) q; cx q[0],q[1]; delay[9us] q[0]; h q;"
        ),
        "native.qasm": qasm(native),
        "runs/a.qasm": qasm(native),
        "runs.json": json.dumps({"a": {"10": 80, "00": 15, "11": 5}}),
        "counts.json": json.dumps({"000": 70, "111": 20, "001": 10}),
        "values.json": "[-0.7, 0.8]",
        "h.txt": "Z0 Z1 + 0.5 X0",
        "study.toml": 'devices = "chip.json"\n[[models]]\nmodel = "circuit"\nfile = "flip.qasm"',
        "ibm.json": json.dumps(ibm_properties()),
        "other-conf.json": json.dumps(
            {"backend_name": "ibm_tiny", "coords": [[1, 1], [1, 2], [2, 2]]}
        ),
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    qhw.study.run_study(folder / "study.toml", folder / "done")

    for name in ("other", "table"):
        table = pd.DataFrame(rng.normal(size=(24, 2)), columns=["x", "y"])
        table = table.assign(first=1 * (table["x"] > 0), second=1 * (table["y"] > 0))
        table.to_csv(folder / f"{name}.csv", index=False)
    for name, label in {"model": "first", "second": "second"}.items():
        model = qsvm.KernelQSVC(chips["chip"], 20, qubits=2, bandwidth=0.3, C=100)
        model.fit(table[["x", "y"]][:8], table[label][:8]).save(folder / f"{name}.npz")
    table[:8].assign(first=[0, 1] * 4, second=[0, 0, 1, 1] * 2).to_csv(
        folder / "few.csv", index=False
    )

    shutil.copy(FIXTURES / "gan-1.npz", folder / "gan.npz")
    for name, count in {"images": 40, "other": 40, "few": 7}.items():
        images = rng.integers(256, size=(count, 8, 8), dtype=np.uint8)
        np.savez(folder / f"{name}.npz", images=images, labels=np.arange(count) % 2)
    generator, real = gan.QCGAN.load(folder / "gan.npz"), gan.load_images(folder / "images.npz")
    roundtrip.export_gan(generator, folder / "job", chips["chip"], real, count=4)
    (folder / "job-counts.json").write_text(
        json.dumps([{"001": n, "000": 2} for n in (1, 2, 3, 4)])
    )
    for name in "ab":
        fusion.write_picture(folder / f"{name}.png", rng.integers(256, size=(6, 6), dtype=np.uint8))
    return folder


def contents(file):
    """A saved model's record is left out, since it repeats the settings even if they do nothing."""
    if file.suffix != ".npz":
        return file.read_bytes()
    return {k: array.tobytes() for k, array in read_arrays(file).items() if k != "record.json"}


@pytest.mark.filterwarnings("ignore::qhw.qsvm.kernel_classifier.ConcentrationWarning")
@pytest.mark.parametrize(
    ("command", "use"),
    [
        pytest.param(name, use, id=f"{name} {use.line}", marks=[pytest.mark.tfq] * use.tfq)
        for name, (_, *uses) in COMMANDS.items()
        for use in uses
    ],
)
def test_each_option_has_an_effect_or_is_refused_by_name(
    command, use, inputs, cli, tmp_path, monkeypatch
):
    # These are most of the time of such small runs, and no option bears on them alone.
    monkeypatch.setattr("qhw.adapters.qsvm.baselines", lambda *_: [DummyClassifier()] * 2)
    monkeypatch.setattr("qhw.qsvm.kernel_classifier._BANDWIDTHS", (0.3,))
    monkeypatch.setattr("qhw.qsvm.kernel_classifier.PENALTIES", (10.0,))
    monkeypatch.setattr("qhw.gan.run_folder.curve_files", lambda *_: {})

    def run(more=""):
        monkeypatch.chdir(shutil.copytree(inputs, Path(tempfile.mkdtemp(dir=tmp_path), "here")))
        ran = cli(*shlex.split(f"{command} {use.line} {more}"))
        files = (file for file in Path().rglob("[!.]*") if file.is_file())
        scores = re.findall("accuracy .*", ran.err) if use.scores_on_stderr else None
        return ran, (ran.code, ran.out, scores, {file: contents(file) for file in files})

    ran, usual = run()
    assert ran.code == 0, ran.err
    assert run()[1] == usual, "with a result that varies, every option would seem to have an effect"
    faults = []
    for option, value in (values_of(command) | use.instead).items():
        if value is None or (not value and option in use.line.split()):
            continue
        ran, found = run(f"{option} {value}")
        if ran.code and ran.err:
            if not re.search(option[2:].replace("-", "[-_ ]"), ran.err):
                faults.append(f"{option} is refused, but not by name: {ran.err}")
        elif found == usual:
            faults.append(f"{option} has no effect")
    assert not faults, "\n".join(faults)
