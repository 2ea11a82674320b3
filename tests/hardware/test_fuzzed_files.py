"""Damaged device files, calibrations, counts and jobs are read, or refused with qhw's own error."""

import contextlib
import json
import math
import os
import random
import shutil
from pathlib import Path

import cirq
import numpy as np
import pytest
from vendor_files import braket_properties, google_calibration, ibm_properties, ionq_properties

import qhw
from qhw import roundtrip
from qhw.core.archive import load_archive, save_archive
from qhw.core.errors import QhwError
from qhw.device.summary import summary
from qhw.hardware.counts import count_table, count_vector, load_counts
from qhw.hardware.layout import Layout

FIXTURES = Path(__file__).parents[1] / "fixtures"
ROUNDS = int(os.environ.get("QHW_FUZZ_ROUNDS", "100"))
CODE = "__import__('pathlib').Path('ran').touch()"
VALUES = [
    *(None, True, 0, -1, 1, 2, 0.5, 1e308, 10**30, 10**400, math.nan, math.inf),
    *("", "all", "1-1", "\ud800", CODE, [], [[]], [CODE], [0, 0], {}, {"cirq_type": CODE}),
]
JOB_COUNTS = [{"00": 9}, {"0": 9}]


@pytest.fixture(autouse=True)
def no_code_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    assert not Path("ran").exists()


def damaged(data):
    """Copies of JSON data, each with one entry removed, renamed or replaced."""
    rng, text = random.Random(0), json.dumps(data)
    for _ in range(ROUNDS):
        parent = copy = json.loads(text)
        while True:
            key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
            if not (parent[key] and isinstance(parent[key], dict | list)) or rng.random() < 0.15:
                break
            parent = parent[key]
        change = rng.random()
        if change < 0.1 and isinstance(parent, dict):
            parent[str(rng.choice(VALUES))] = parent.pop(key)
        elif change < 0.2:
            del parent[key]
        else:
            parent[key] = rng.choice(VALUES)
        yield copy


@pytest.mark.parametrize(
    "data",
    [
        json.loads((FIXTURES / "device-1.json").read_text()),
        *(ibm_properties(), braket_properties(), ionq_properties(), google_calibration()),
        json.loads((FIXTURES / "vendors" / "iqm-metrics.json").read_text()),
    ],
    ids=["qhw", "ibm", "iqm", "ionq", "google", "iqm-direct"],
)
def test_devices(data):
    for copy in damaged(data):
        Path("chip.json").write_text(json.dumps(copy))
        with contextlib.suppress(QhwError):
            json.dumps(summary(qhw.load_device("chip.json")), default=str, allow_nan=False)


RESULT = cirq.ResultDict(measurements={"a": np.eye(4, 1, dtype=int), "b": np.eye(4, 2, dtype=int)})


@pytest.fixture(scope="module")
def counted():
    a, b, c = cirq.LineQubit.range(3)
    circuit = cirq.Circuit(cirq.measure(a, key="a"), cirq.measure(b, c, key="b"))
    layout = Layout.of(qhw.compile(circuit, qhw.what_if_device("line", 3), as_is=True))
    return lambda file, order: count_vector(*count_table(load_counts(file), layout, order, "It", 9))


def _header(**entries):
    return {"backend_name": "x", "results": [{"data": {"counts": {"0x3": 2}}, "header": entries}]}


@pytest.mark.parametrize(
    ("data", "order"),
    [
        ({"010": 5, "011": 2}, "cirq"),
        ([[0, 1, 0], [1, 1, 0]], None),
        (json.loads(cirq.to_json(RESULT)), None),
        (_header(memory_slots=3, creg_sizes=[["a", 1], ["b", 2]]), None),
        (
            {
                "measuredQubits": [2, 1, 0],
                "measurementProbabilities": {"011": 1.0},
                "taskMetadata": {"shots": 3},
            },
            None,
        ),
        ({"shots": 4, "histogram": {"0": 0.5, "6": 0.5}}, None),
        ({"a": ["1"], "b": ["01"]}, None),
        ({"measurement_keys": ["b", "a"], "counts": {"011": 2}}, None),
        (
            {
                "qubits": [],
                "bits": [["b", [1]], ["a", [0]], ["b", [0]]],
                "shots": {"width": 3, "array": [[64]]},
            },
            None,
        ),
    ],
)
def test_counts(counted, data, order):
    Path("counts.json").write_text(json.dumps(data))
    assert counted("counts.json", order).any()
    for copy in damaged(data):
        Path("counts.json").write_text(json.dumps(copy))
        with contextlib.suppress(QhwError):
            found = counted("counts.json", order)
            assert found.shape == (8,)
            assert found.min() >= 0 < found.sum()


def test_a_table_of_counts(counted):
    for rows in damaged([["bits", "count"], ["010", 5], ["110", 2]]):
        lines = (",".join(map(ascii, row)) if isinstance(row, list) else "" for row in rows)
        Path("counts.csv").write_text("\n".join(lines).replace("'", ""))
        with contextlib.suppress(QhwError):
            assert counted("counts.csv", "cirq").min() >= 0


def test_a_jobs_manifest():
    shutil.copytree(FIXTURES / "job-1", "job")
    manifest = json.loads(Path("job/job.json").read_text())
    stored = ({**manifest, "compiled": copy} for copy in damaged(manifest["compiled"]))
    for copy in [*damaged(manifest), *stored]:
        Path("job/job.json").write_text(json.dumps(copy))
        with contextlib.suppress(QhwError):
            assert np.isfinite(qhw.hardware.measured_values("job", JOB_COUNTS, "cirq").value).all()


def test_a_jobs_context():
    shutil.copytree(FIXTURES / "job-1", "job")
    header = roundtrip.FORMAT, roundtrip.VERSION
    record, arrays = load_archive("job/context.npz", *header)
    copies = [({"kind": kind}, arrays) for kind in (*VALUES, "gan", "fusion")]
    for name in arrays:
        copies.append((record, {key: value for key, value in arrays.items() if key != name}))
        copies += [(record, arrays | {name: np.array(v)}) for v in (0, [], [CODE], [[math.nan]])]
    for copy in copies:
        save_archive("job/context.npz", *header, *copy)
        with contextlib.suppress(QhwError):
            roundtrip.read_back("job", JOB_COUNTS, "cirq")
