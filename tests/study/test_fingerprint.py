"""A model's hash changes with all that it reads, and with nothing else."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from qhw.study import Study, run_study
from qhw.study.cells import groups_of

NOTEBOOK = """
import dataclasses, functools, pathlib, typing
import cirq, numpy as np, pandas as pd, qhw, sympy
import fingerprinted as helper
from qhw.study import Metric, Model, Outcome, Score

q, DEPTH, CALLS, NAMES = cirq.LineQubit(0), 1, [], {"a", "b", "c"}
WEIGHTS, FRAME, FOLDER = np.zeros(5000), pd.DataFrame({"a": [1.0], "b": ["x"]}), pathlib.Path("in")
OTHER = cirq.Circuit(cirq.rx(sympy.Symbol("t"))(q))
COMPILED, UNRELATED = qhw.compile(OTHER, "ibm-manila"), 1

@dataclasses.dataclass
class Options:
    rate: float = 1

def scaled_by(factor):
    return lambda value: factor * value

OPTIONS, scale = Options(), scaled_by(1)

def circuit():
    return cirq.Circuit([cirq.X(q), qhw.barrier(q)] * DEPTH)

@functools.cache
def cached(x=1):
    return x

class Base(Model):
    METRICS: typing.ClassVar = {"p": Metric("p", True)}
    PATHS: typing.ClassVar = ("file",)
    LEVEL: typing.ClassVar = 1
    file: str = "own.txt"
    _held: int = 1

    @property
    def extra(self):
        return 1

class Mine(Base):
    def workload(self):
        return circuit(), 1

    def evaluate(self, condition, seed, shared):
        from fingerprinted_late import late
        CALLS.append(seed)
        [(WEIGHTS, FRAME, OTHER, NAMES, OPTIONS, scale, cached(), late) for _ in range(1)]
        (FOLDER / "x.txt").read_text(), helper.angle(), COMPILED.duration_ns
        target = self.compiled(condition.device) if condition.device else circuit()
        return Outcome({"p": Score(qhw.probabilities(target, noise=condition.noise).value[1])})

model = Mine()
"""


@pytest.fixture
def notebook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("in").mkdir()
    for name in ("own.txt", "in/x.txt"):
        Path(name).write_text("1")
    Path("fingerprinted.py").write_text("TURN = 1\ndef angle():\n    return TURN\n")
    Path("fingerprinted_late.py").write_text("late = 1\n")
    scope = {"__name__": "notebook"}
    exec(NOTEBOOK, scope)
    yield scope
    for name in ("fingerprinted", "fingerprinted_late"):
        sys.modules.pop(name, None)


def study_of(scope):
    return Study(name="s", devices="ibm-manila", search=False, models=[scope["model"]])


def name_of(scope):
    return groups_of(study_of(scope), scope["model"])[0].name


@pytest.mark.parametrize(
    "change",
    [
        "DEPTH = 3",
        "WEIGHTS[2500] = 1e-9",
        "FRAME.loc[0, 'b'] = 'y'",
        "OTHER.append(cirq.Z(q))",
        "OPTIONS.rate = 2",
        "scale = scaled_by(2)",
        "cached = functools.cache(lambda x=2: x)",
        "helper.TURN = 2",
        "Base.LEVEL = 2",
        "Base.extra = property(lambda self: 2)",
        "model._held = 2",
        "pathlib.Path('own.txt').write_text('2')",
        "pathlib.Path('in/x.txt').write_text('2')",
        "pathlib.Path('fingerprinted_late.py').write_text('late = 2')",
        "import fingerprinted_late; fingerprinted_late.late = 2",
    ],
)
def test_a_change_to_what_the_model_reads_gives_a_new_hash(notebook, change):
    before = name_of(notebook)
    assert name_of(notebook) == before
    exec(change, notebook)
    assert name_of(notebook) != before


def test_a_notebook_reruns_only_when_its_circuit_changes(notebook):
    def kept():
        return run_study(study_of(notebook), "out").verdicts()[0].kept

    first = kept()
    notebook["UNRELATED"] = 2
    assert (kept(), len(notebook["CALLS"])) == (first, 5)
    notebook["DEPTH"] = 1001
    assert kept() < 0.9 * first


@pytest.mark.slow
def test_another_process_gives_the_same_hash(notebook):
    from qhw.study.fingerprint import fingerprint

    code = "from qhw.study.fingerprint import fingerprint; import sys; s = {'__name__': 'notebook'}"
    code += "; exec(sys.stdin.read(), s); print(fingerprint(s['model']))"
    other = {"PYTHONHASHSEED": "7", "PYTHONPATH": "."}
    options = {"input": NOTEBOOK, "text": True, "env": os.environ | other}
    printed = subprocess.check_output([sys.executable, "-c", code], **options)
    assert printed.strip() == fingerprint(notebook["model"])
