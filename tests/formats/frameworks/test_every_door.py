"""Wherever a circuit goes, each form of it gives what the same Cirq circuit gives."""

from importlib.util import find_spec

import cirq
import numpy as np
import pandas as pd
import pytest
import sympy
from qiskit import QuantumCircuit, qpy
from qiskit.circuit import Parameter
from qiskit.quantum_info import SparsePauliOp

import qhw
from qhw import qsvm

DEVICE, VALUES = "ibm-manila", [0.4, 1.1]
Q0, Q1 = cirq.LineQubit.range(2)
A, B = sympy.symbols("a b")
CIRQS = cirq.Circuit(cirq.ry(A)(Q0), cirq.CNOT(Q0, Q1), cirq.rx(2 * B)(Q1))
OBSERVABLE = cirq.Z(Q0) + 0.5 * cirq.Y(Q1)
QASM = """OPENQASM 3; include "stdgates.inc"; input float a; input float b; qubit[2] q;
ry(a) q[0]; cx q[0], q[1]; rx(2 * b) q[1];"""
ROWS = np.array([[0.1, 0.2], [1.0, 0.3], [0.4, 0.1], [1.2, 1.4], [0.2, 0.5], [1.5, 0.9]])
LABELS = [0, 1, 0, 1, 0, 1]


def qiskit(_):
    circuit = QuantumCircuit(2)
    circuit.ry(Parameter("a"), 0)
    circuit.cx(0, 1)
    circuit.rx(2 * Parameter("b"), 1)
    return circuit, SparsePauliOp(["IZ", "YI"], [1, 0.5])


def pennylane(_):
    qml = pytest.importorskip("pennylane")

    @qml.qnode(qml.device("default.qubit", wires=2))
    def circuit(a, b):
        qml.RY(a, 0)
        qml.CNOT([0, 1])
        qml.RX(2 * b, 1)
        return qml.probs()

    return circuit, qml.Z(0) + 0.5 * qml.Y(1)


def text(_):
    return QASM, OBSERVABLE


def qasm_file(folder):
    (folder / "c.qasm").write_text(QASM)
    return str(folder / "c.qasm"), OBSERVABLE


def qpy_file(folder):
    circuit, observable = qiskit(folder)
    with (folder / "c.qpy").open("wb") as file:
        qpy.dump(circuit, file)
    return folder / "c.qpy", observable


def compiled(circuit, observable=None):
    return qhw.compile(circuit, DEVICE, observables=observable)


def noisy_state(circuit, _):
    noisy = cirq.resolve_parameters(qhw.noisy_circuit(compiled(circuit)), {"a": 0.4, "b": 1.1})
    return cirq.final_density_matrix(noisy)


def study(circuit, _):
    model = qhw.study.CircuitModel(file=circuit, params=VALUES)
    outcome = model.evaluate(qhw.study.Condition(qhw.load_device(DEVICE), None, 100), 0, None)
    return outcome.scores["fidelity"].value


def layer(circuit, observable):
    built = qhw.training.QuantumLayer(circuit, observable, ["b"], DEVICE, seed=0)
    restored = qhw.training.QuantumLayer.from_config(built.get_config())
    return restored.on_device("quantinuum-h2")(ROWS[:, :1]).numpy()


def trainability(circuit, observable):
    found = qhw.trainability(lambda _: qhw.QuantumFunction(circuit, observable), [1], seed=0)
    return found.sizes[0].gradient


def classified(kind, **options):
    return lambda c, _: kind(feature_map=c, **options).fit(ROWS, LABELS).decision_function(ROWS)


DOORS = {
    "compile": lambda c, o: qhw.expectations(compiled(c, o), o, VALUES).value,
    "check": lambda c, o: qhw.check(c, DEVICE, observables=o).estimated_success,
    "rank_devices": lambda c, _: qhw.rank_devices(c, [DEVICE])[0].estimated_success,
    "probabilities": lambda c, _: qhw.probabilities(c, ROWS).value,
    "expectations": lambda c, o: qhw.expectations(c, [o, o], VALUES).value,
    "sample": lambda c, _: qhw.sample(c, 20, VALUES, seed=0),
    "error_budget": lambda c, o: qhw.error_budget(compiled(c), o, VALUES).deviation,
    "noisy_circuit": noisy_state,
    "QuantumFunction": lambda c, o: qhw.QuantumFunction(c, o, "a", DEVICE)([1.0], ROWS[:, :1]),
    "Request": lambda c, o: qhw.simulate.Request(c, [o], ROWS).few_exact(2).simulate().value,
    "bill": lambda c, o: qhw.bill(qhw.simulate.Request(compiled(c), [o], ROWS)).seconds,
    "assess": lambda c, o: qhw.assess(c, DEVICE, o, ROWS, seed=0, explain=False)[0].kept,
    "compare_counts": lambda c, _: (
        qhw.compare_counts(
            c, {"00": 20, "01": 70, "10": 9}, DEVICE, bit_order="cirq", params=VALUES
        ).distance
    ),
    "trainability": trainability,
    "CircuitModel": study,
    "QuantumKernel": lambda c, _: qsvm.QuantumKernel(feature_map=c)(ROWS),
    "ProjectedKernel": lambda c, _: qsvm.ProjectedKernel(feature_map=c)(ROWS),
    "overlap_circuit": lambda c, _: qhw.probabilities(qsvm.overlap_circuit(c), [1, 2, 3, 4]).value,
    "KernelQSVC": classified(qsvm.KernelQSVC, bandwidth=1.0, C=1.0),
    "VariationalQSVC": classified(qsvm.VariationalQSVC, bandwidth=1.0, steps=2, restarts=1),
}
FORMS = [qiskit, pennylane, text, qasm_file, qpy_file]


def advice(circuit, observable):
    found = qhw.advise(circuit, DEVICE, observable, VALUES, seed=0, others=[], effort=0.05)
    return [remedy.kept for remedy in found] + [found.before.kept]


CASES = [
    *(pytest.param(door, FORMS, id=name) for name, door in DOORS.items()),
    pytest.param(advice, [qiskit], id="advise", marks=pytest.mark.slow),
    pytest.param(layer, FORMS, id="QuantumLayer", marks=[pytest.mark.slow, pytest.mark.tensorflow]),
]


@pytest.mark.parametrize(("door", "forms"), CASES)
def test_each_form_gives_cirqs_result(door, forms, tmp_path):
    wanted = door(CIRQS, OBSERVABLE)
    for form in forms:
        if form is not pennylane or find_spec("pennylane"):
            np.testing.assert_allclose(door(*form(tmp_path)), wanted, atol=1e-6, err_msg=str(form))


@pytest.mark.parametrize("command", ["simulate", "check", "compile", "assess"])
def test_the_commands_take_qpy(command, cli, tmp_path):
    options = ["--device", DEVICE, *["--param", "a=0.4", "--param", "b=1.1"] * ("s" in command)]
    options += {"assess": ["--seed", "0"], "compile": ["-o", "out.qasm"]}.get(command, [])
    ran = [cli(command, form(tmp_path)[0], *options) for form in (qpy_file, qasm_file)]
    assert ran[0].code == ran[1].code != 2, ran[0].err
    assert ran[0].out.replace("c.qpy", "c.qasm") == ran[1].out != ""


@pytest.mark.parametrize(
    "params",
    [
        ROWS[:2],
        ROWS[:2].tolist(),
        cirq.Zip(cirq.Points("b", ROWS[:2, 1]), cirq.Points(A, ROWS[:2, 0])),
        [cirq.ParamResolver({A: 0.1, B: 0.2}), {"a": 1.0, "b": 0.3}],
        pd.DataFrame({"b": ROWS[:2, 1], "a": ROWS[:2, 0]}),
    ],
    ids=lambda params: type(params).__name__,
)
def test_each_form_of_parameters_gives_cirqs_sweep(params):
    sweep = [{"a": a, "b": b} for a, b in ROWS[:2]]
    wanted = cirq.Simulator().simulate_expectation_values_sweep(CIRQS, [OBSERVABLE], sweep)
    found = qhw.expectations(CIRQS, [OBSERVABLE], params).value
    np.testing.assert_allclose(found, np.real(wanted), atol=1e-6)


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ([1.0], r"2 numbers \(a, b\)"),
        (np.zeros((2, 2, 2)), "shape"),
        ([[1, 2], [3]], "rows of one length"),
        ([{"a": 1, "b": 2}, {"a": 1}], "same symbols"),
        ([1.0, np.nan], "finite"),
        ("ab", "must map"),
        (cirq.Linspace("a", 0, 1, 10**5) * cirq.Linspace("b", 0, 1, 10**5), "limit"),
    ],
)
def test_parameters_that_do_not_fit_are_refused(params, words):
    with pytest.raises(qhw.QhwError, match=words):
        qhw.probabilities(CIRQS, params)


def test_a_function_is_placed_for_its_observables():
    circuit = cirq.Circuit(cirq.ry(A).on_each(cirq.LineQubit.range(5)))
    device, last = qhw.load_device(DEVICE), cirq.Z(cirq.LineQubit(2))
    placed = qhw.QuantumFunction(circuit, last, device=device)([0.0])
    for_all = qhw.QuantumFunction(compiled(circuit), last)([0.0])
    assert 1 > placed[0] > for_all[0]


def test_preparing_a_state_by_a_channel_is_refused_with_a_way_out():
    with pytest.raises(qhw.InputError, match="Prepare the state with gates"):
        compiled(cirq.Circuit(cirq.StatePreparationChannel(np.array([0.6, 0.8]))(Q0)))
