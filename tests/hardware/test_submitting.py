"""A job's files for its vendor."""

import json
import math
import shutil
from dataclasses import replace
from pathlib import Path

import cirq
import numpy as np
import pytest
import sympy
from helpers import device_with

import qhw
from qhw import hardware
from qhw.core import limits
from qhw.core.errors import DoesNotFitError, InputError, LimitError, RouteWarning
from qhw.simulate import Request

FIXTURES = Path(__file__).parents[1] / "fixtures"
a, b, c = QUBITS = cirq.LineQubit.range(3)
TURN = cirq.Circuit(cirq.ry(sympy.Symbol("w"))(a), cirq.X(b))


def export(folder, device, circuit=TURN, shots=100, **options):
    request = Request(qhw.compile(circuit, device), None, {"w": [0.5, 1, 2]}, shots)
    return json.loads(
        (hardware.export_request(request, folder, **options) / "job.json").read_text()
    )


def by_ionqs_definitions(text):
    def gate(gate, target=None, targets=None, phase=None, angle=None):
        if gate == "zz":
            assert 0 <= angle <= 0.25
            return cirq.ZZ(*(QUBITS[q] for q in targets)) ** (2 * angle)
        assert abs(phase) <= 1
        turn = cirq.PhasedXPowGate(phase_exponent=2 * phase, exponent=1 if gate == "gpi" else 0.5)
        return turn(QUBITS[target])

    return cirq.Circuit(gate(**one) for one in json.loads(text)["circuit"])


def test_each_row_for_ionq_has_its_own_signs_of_zz(tmp_path):
    x, y, z = sympy.symbols("x y z")
    circuit = cirq.Circuit(
        [cirq.H.on_each(QUBITS), cirq.rz(x)(a), cirq.ZZ(a, b) ** x, cirq.ZZ(b, c) ** (y * z)],
        [cirq.ZZ(a, c) ** z, cirq.rx(y)(a), cirq.ZZ(a, b) ** -x, cirq.H.on_each(QUBITS)],
    )
    choices = [-2.3, -1, -0.5, -0.2, 0, 0.3, 0.5, 0.8, 1.5, math.pi]
    rows = np.random.default_rng(0).choice(choices, (30, 3))
    compiled = qhw.compile(circuit, "ionq-forte", layout=[0, 1, 2])
    request = Request(compiled, None, dict(zip("xyz", rows.T, strict=True)), 100)
    jobs = hardware.jobs_to_submit(hardware.export_request(request, tmp_path, np.zeros((30, 8))))
    for [part], row in zip(jobs, rows, strict=True):
        state = by_ionqs_definitions(part.text).final_state_vector(
            qubit_order=[QUBITS[q] for q in compiled.measured]
        )
        wanted = cirq.final_state_vector(circuit, param_resolver=dict(zip("xyz", row, strict=True)))
        np.testing.assert_allclose(abs(state) ** 2, abs(wanted) ** 2, atol=1e-5)


def test_the_parts_hold_every_row_and_shot_within_the_limits(tmp_path):
    chip = qhw.load_device("iqm-garnet")
    chip = replace(chip, service=replace(chip.service, max_shots=40, max_job_circuits=2))
    assert export(tmp_path, chip)["route"] == "iqm"
    shots = {}
    for job in hardware.jobs_to_submit(tmp_path):
        assert sum(len(part.values) for part in job) <= 2
        for part in job:
            for row in map(tuple, part.values):
                shots.setdefault(row, []).append(part.shots)
    assert list(map(sorted, shots.values())) == [[33, 33, 34]] * 3


def test_a_job_that_no_route_takes_is_for_other_tools(tmp_path):
    waiting = TURN + cirq.wait(a, nanos=40)
    with pytest.raises(DoesNotFitError, match="no delays"):
        export(tmp_path, "rigetti-ankaa", waiting, route="braket")
    assert not list(tmp_path.iterdir())
    with pytest.warns(RouteWarning, match="no files for a vendor.*no delays"):
        assert export(tmp_path / "waits", "rigetti-ankaa", waiting)["route"] is None
    assert export(tmp_path / "what-if", device_with("syc"))["route"] is None
    for folder in (tmp_path / "waits", FIXTURES / "job-1"):
        with pytest.raises(InputError, match="again with route="):
            hardware.jobs_to_submit(folder)


def test_an_unfinished_exports_files_for_another_route_go_and_the_users_stay(tmp_path):
    export(tmp_path, "ionq-forte")
    (tmp_path / "job.json").unlink()
    (tmp_path / "ionq" / "notes.txt").write_text("mine")
    export(tmp_path, "ionq-forte", route="braket")
    assert [path.name for path in (tmp_path / "ionq").iterdir()] == ["notes.txt"]
    (tmp_path / "job.json").unlink()
    (tmp_path / "braket" / "circuit0.qasm").write_text("mine")
    with pytest.raises(InputError, match="has changed"):
        export(tmp_path, "ionq-forte")


def test_too_many_files_or_jobs_are_refused_before_any_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EXPORTED_PARTS", 2)
    chip = replace(qhw.load_device("quantinuum-h2"), service=qhw.device.Service())
    for device, message in ((chip, "3 files"), ("ionq-forte", "3 jobs")):
        with pytest.raises(LimitError, match=message):
            export(tmp_path, device)
    assert not list(tmp_path.iterdir())


def test_a_stored_job_is_still_submitted_and_read(tmp_path):
    folder = shutil.copytree(FIXTURES / "job-for-ibm-2", tmp_path / "job")
    [[part]] = hardware.jobs_to_submit(folder)
    assert (part.shots, part.names, "rz(a0)" in part.text) == (100, ("a0",), True)
    np.testing.assert_allclose(part.values + math.pi, [[0.5], [2]])
    found = hardware.measured_values(folder, [{"10": 100}, {"11": 100}], "qiskit")
    assert found.value.argmax(axis=1).tolist() == [0b01, 0b11]
    (folder / "ibm" / "circuit0-inputs.csv").write_text("row,a0\n0,0.5\n")
    with pytest.raises(InputError, match=r"damaged.*lacks rows"):
        list(hardware.jobs_to_submit(folder))


def test_a_first_versions_entries_named_jobs_and_route_were_the_users_own(tmp_path):
    folder = shutil.copytree(FIXTURES / "job-1", tmp_path / "job")
    manifest = json.loads((folder / "job.json").read_text())
    counts = [{"0" * len(entry["bits"]): 100} for entry in manifest["circuits"]]
    wanted = hardware.measured_values(folder, counts, "cirq").value
    (folder / "job.json").write_text(json.dumps(manifest | {"jobs": 3, "route": "by train"}))
    np.testing.assert_array_equal(hardware.measured_values(folder, counts, "cirq").value, wanted)
