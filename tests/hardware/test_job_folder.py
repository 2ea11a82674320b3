"""Exported jobs, read as their users' tools read them."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import cirq
import numpy as np
import pandas as pd
import pytest
import sympy
from helpers import GATE_SETS, device_with
from qiskit import qasm3
from qiskit.quantum_info import Statevector

import qhw
from qhw import hardware, qsvm, roundtrip
from qhw.core import output_folder
from qhw.core.errors import InputError
from qhw.simulate import run_reversible
from qhw.simulate.request import Request
from qhw.simulate.reversible import loading_from_symbols, twirled_rows

FIXTURES = Path(__file__).parents[1] / "fixtures"
a, b, c = cirq.LineQubit.range(3)
X = np.array([[0.0, 0.1], [1, 0.9], [0.1, 0], [0.9, 1]])


@pytest.fixture(scope="module")
def classifier():
    return qsvm.KernelQSVC("ibm-manila", 1000, bandwidth=0.3, C=1).fit(X, [0, 1, 0, 1])


def request_of(mitigation=None):
    compiled = qhw.compile(cirq.Circuit(cirq.X(a), cirq.measure(a, b)), "ibm-manila")
    return Request(compiled, None, None, 30, mitigation)


@pytest.mark.parametrize("gate", GATE_SETS)
def test_qiskit_by_position_and_cirq_by_name_run_the_users_circuit(tmp_path, gate):
    symbols = sympy.symbols("t:12")
    circuit = cirq.Circuit(
        [cirq.ry(s)(a), cirq.ry(t)(b), cirq.CNOT(a, b)]
        for s, t in zip(symbols[::2], symbols[1::2], strict=True)
    )
    values = dict(zip(symbols, np.random.default_rng(0).uniform(-3, 3, 12), strict=True))
    wanted = np.abs(cirq.final_state_vector(circuit, param_resolver=values)) ** 2
    compiled = qhw.compile(circuit, device_with(gate, qubits=2))
    folder = hardware.export_request(Request(compiled, None, values, 10), tmp_path)
    (entry,) = json.loads((folder / "job.json").read_text())["circuits"]
    angles = pd.read_csv(folder / entry["angles"], index_col="row").iloc[0]
    read = [int(bit["physical"]) for bit in entry["bits"]]
    assert len(angles) > 10

    bound = qasm3.load(folder / entry["qasm"]).assign_parameters(angles.to_numpy())
    state = Statevector(bound.remove_final_measurements(inplace=False))
    np.testing.assert_allclose(state.probabilities(read[::-1]), wanted, atol=1e-5)
    state = cirq.final_state_vector(
        cirq.read_json(folder / entry["cirq"]),
        param_resolver=dict(angles),
        qubit_order=[cirq.LineQubit(id_) for id_ in read],
        ignore_terminal_measurements=True,
    )
    np.testing.assert_allclose(np.abs(state) ** 2, wanted, atol=1e-5)


def test_a_job_keeps_the_order_of_bits_that_it_was_exported_with(tmp_path):
    """Earlier releases stored separate measurements by moment, not by key."""
    circuit = cirq.Circuit(cirq.X(a), cirq.measure(a, key="a"), cirq.measure(b, key="b"))
    compiled = qhw.compile(circuit, "ibm-manila", layout=[0, 1])
    by_moment = tuple(sorted(compiled.measurements, key=lambda m: m.key, reverse=True))
    request = Request(replace(compiled, measurements=by_moment), None, None, 10)
    folder = hardware.export_request(request, tmp_path)
    result = cirq.Simulator().run(cirq.read_json(folder / "circuit0.json"), repetitions=10)
    qiskits = result.measurements["m"][None, :, ::-1]
    for form in (([result],), ([{"10": 10}], "qiskit"), (qiskits, "qiskit")):
        found = hardware.measured_values(folder, *form)
        assert found.value.tolist() == [[0, 1, 0, 0]]
        assert found.stderr.min() > 0


def test_the_twirled_circuit_on_an_exact_engine_is_what_is_predicted():
    circuit = cirq.Circuit([cirq.TOFFOLI(a, b, c)] * 10, cirq.measure(c))
    compiled = qhw.compile(circuit, "google-willow", blocks=True)
    (predicted,) = run_reversible(compiled, {a: [1], b: [1]}, shots=100_000, seed=0).value[0]
    twirled = twirled_rows(compiled, {a: np.ones(400), b: np.ones(400)}, seed=0)
    plain = loading_from_symbols(compiled, {a: [1], b: [1]})
    assert qhw.probabilities(*twirled).value[:, 1].mean() == pytest.approx(predicted, abs=0.004)
    assert abs(qhw.probabilities(*plain).value[0, 1] - predicted) > 0.01
    assert twirled[0].duration_ns == plain[0].duration_ns


def test_a_bit_that_never_erred_in_few_shots_still_has_an_error_bar():
    compiled = qhw.compile(
        cirq.Circuit(cirq.CNOT(a, b), cirq.measure(b)), "ibm-manila", blocks=True
    )
    found = run_reversible(compiled, {a: np.ones(2000)}, shots=30, seed=0)
    assert (found.value == 1).mean() > 0.1
    assert (np.abs(found.value - found.value.mean()) < 1.96 * found.stderr).mean() > 0.94


def test_an_export_stopped_at_any_write_is_no_job_and_can_be_repeated(
    tmp_path, monkeypatch, classifier
):
    write, left = output_folder.write_atomically, [0]

    def dying(path, content):
        left[0] -= 1
        if left[0] < 0:
            raise KeyboardInterrupt
        write(path, content)

    monkeypatch.setattr(output_folder, "write_atomically", dying)
    for writes in range(99):
        left[0] = writes
        try:
            bill = roundtrip.export_classifier(classifier, tmp_path, X, [0.0, 1.0, 0.0, 1.0])
        except KeyboardInterrupt:
            assert not (tmp_path / "job.json").exists()
        else:
            break
    assert writes > 6
    found = roundtrip.read_back(tmp_path, [{0: 9, 1: 1}] * bill.circuits, "cirq")
    assert found.scores.loc["accuracy", "ideal"] == 1


def test_an_unfinished_exports_circuits_go_and_the_users_files_stay(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    hardware.export_request(request_of("zne"), tmp_path)
    (tmp_path / "job.json").unlink()
    hardware.export_request(request_of(), tmp_path)
    assert [path.name for path in tmp_path.glob("*.qasm")] == ["circuit0.qasm"]
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["model.npz", "prediction.csv", "circuit7.qasm", "job.json"])
def test_a_users_file_with_a_jobs_name_stops_the_export(tmp_path, classifier, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="another folder"):
        roundtrip.export_classifier(classifier, tmp_path, X)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "mine"}


def test_arguments_that_cannot_be_used_are_refused_before_any_file(tmp_path, classifier):
    image = np.zeros((4, 4), np.uint8)
    for export, message in [
        (lambda: hardware.export_request(request_of(), tmp_path, shots=5), "shots="),
        (lambda: hardware.export_request(request_of(), tmp_path, note=object()), "note="),
        (lambda: hardware.export_request(request_of(), tmp_path, np.zeros((3, 4))), "prediction"),
        (lambda: roundtrip.export_classifier(classifier, tmp_path, X, [0]), "one label"),
        (lambda: roundtrip.export_fusion(image, image, tmp_path, "ibm-hanoi", votes=0), "votes"),
    ]:
        with pytest.raises(InputError, match=message):
            export()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("output", ["counts.json", "job/prediction.csv", "job/model.npz"])
def test_measured_writes_over_no_input(cli, output):
    shutil.copytree(FIXTURES / "job-1", "job")
    Path("counts.json").write_text('[{"00": 9}, {"0": 9}]')
    command, before = (
        ("measured", "job", "counts.json", "--bit-order", "cirq"),
        Path(output).read_bytes(),
    )
    assert "is an input" in cli(*command, "-o", output).err
    assert Path(output).read_bytes() == before
    assert cli(*command, "-o", "job/labels.csv").code == 0
