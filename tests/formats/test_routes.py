"""`Compiled.export` without any vendor's SDK. tests/vendors has their verdicts."""

import json
from dataclasses import replace
from pathlib import Path

import cirq
import numpy as np
import pytest
import sympy
from helpers import device_with, random_circuit, random_values

import qhw
from qhw.core.errors import DoesNotFitError, InputError, RouteWarning, UnusedWarning
from qhw.formats import read_circuit_file
from qhw.formats.routes import ROUTES, routes_for
from qhw.hardware import as_run

MAKERS = {
    "ibm-hanoi": ["ibm"],
    "google-rainbow": ["google"],
    "iqm-garnet": ["iqm", "braket"],
    "ionq-forte": ["ionq", "braket"],
    "quantinuum-h2": ["quantinuum"],
    "rigetti-ankaa": ["braket"],
}
a, b, c = cirq.LineQubit.range(3)
w = sympy.Symbol("w")
TURN = cirq.Circuit(cirq.ry(w)(a), cirq.CNOT(a, b), cirq.measure(a, b))
MEASURED = cirq.Circuit(cirq.H(a), cirq.H(b), cirq.measure(a, key="m"))


@pytest.mark.parametrize("device", MAKERS)
def test_a_device_takes_its_makers_routes_and_names_them_to_others(device):
    compiled = qhw.compile(TURN, device)
    assert routes_for(compiled.device) == MAKERS[device]
    assert compiled.export(params={w: 1}) == compiled.export(MAKERS[device][0].upper(), {"w": 1})
    for other in ROUTES.keys() - set(MAKERS[device]):
        with pytest.raises(InputError, match=f"not lead to {device}. Take '{MAKERS[device][0]}'"):
            compiled.export(other)


@pytest.mark.parametrize(
    ("device", "route"), [(d, r) for d in MAKERS for r in MAKERS[d] if r != "ionq"]
)
def test_the_file_reads_back_onto_the_same_qubits_with_the_same_noise(tmp_path, device, route):
    circuit = random_circuit(2, 3, 8) + cirq.measure(c, a)
    values, compiled = random_values(circuit, 0), qhw.compile(circuit, device)
    file = tmp_path / f"ran{ROUTES[route].suffix}"
    file.write_text(compiled.export(route, values), encoding="utf-8")
    source = read_circuit_file(file)
    ran = as_run(source.circuit, compiled.device, source.physical)
    assert (ran.given is not None, ran.measured) == (True, compiled.measured)
    found, wanted = qhw.probabilities(ran).value, qhw.probabilities(compiled, values).value
    np.testing.assert_allclose(found, wanted, atol=1e-3)


@pytest.mark.parametrize(
    ("device", "route", "ending", "message"),
    [
        ("iqm-garnet", "braket", cirq.wait(b, nanos=40), "no delays.* Take the route 'iqm'"),
        ("ionq-forte", "ionq", cirq.wait(b, nanos=40), "no delays.* Change the circuit"),
        ("quantinuum-h2", "quantinuum", cirq.wait(b, nanos=40), "no delays"),
        ("ibm-manila", "ibm", cirq.measure(b, invert_mask=(True,)), "no invert mask"),
        ("ibm-manila", "ibm", cirq.rx(sympy.sin(w))(b), r"sin\(w\) needs values"),
        ("iqm-garnet", "braket", [cirq.H(a), cirq.measure(a)], "used again.* the route 'iqm'"),
        (
            "iqm-garnet",
            "iqm",
            [
                cirq.measure(b, key="n"),
                cirq.H(a).with_classical_controls("m", "n"),
                cirq.measure(a),
            ],
            "only one bit",
        ),
    ],
)
def test_what_a_format_cannot_hold_is_refused(device, route, ending, message):
    first = MEASURED[:-1] if isinstance(ending, cirq.Operation) else MEASURED
    with pytest.raises(DoesNotFitError, match=message):
        qhw.compile(first + cirq.Circuit(ending), device).export(route)


def test_iqm_refuses_a_conditioned_cz():
    circuit = cirq.Circuit(cirq.measure(b, key="m"), cirq.CZ(b, c).with_classical_controls("m"))
    with pytest.raises(DoesNotFitError, match="only one-qubit gates"):
        qhw.compile(circuit + cirq.measure(c), "iqm-garnet", as_is=True).export()


@pytest.mark.parametrize("device", ["ionq-forte", "rigetti-ankaa", "google-willow"])
def test_feedback_is_refused_where_only_a_changed_device_has_it(device):
    chip = replace(qhw.load_device(device), reset_ns=100.0, feedback_ns=100.0)
    circuit = MEASURED + cirq.Circuit(cirq.H(a).with_classical_controls("m"), cirq.measure(a))
    with pytest.raises(DoesNotFitError, match=r"only at the end|only on IQM|no conditioned"):
        qhw.compile(circuit, chip).export()


def test_values_and_routes_that_cannot_be_used():
    compiled = qhw.compile(TURN, "ionq-forte")
    for arguments, message in [
        (("ionq",), "no symbols, such as w"),
        (("ionq", {"w": [1, 2]}), "one value for each symbol"),
        (("ionq", {}), "No value for w"),
        (("ionk",), "Did you mean 'ionq'"),
    ]:
        with pytest.raises(InputError, match=message):
            compiled.export(*arguments)
    with pytest.warns(UnusedWarning, match="no symbol v"):
        compiled.export("ionq", {"w": 1, "v": 2})
    with pytest.raises(InputError, match="No vendor has a chip"):
        qhw.compile(TURN, device_with("syc")).export()


def test_a_schedule_that_no_file_can_hold_draws_a_warning():
    circuit = cirq.Circuit(cirq.H(c), cirq.H(a), cirq.CNOT(a, b), cirq.H(b), cirq.CNOT(b, c))
    late = replace(qhw.load_device("rigetti-ankaa"), scheduling="late")
    with pytest.warns(RouteWarning, match="can only run 'early'"):
        qhw.compile(circuit, late).export()


def test_the_command_writes_a_routes_file(cli):
    Path("turn.json").write_text(cirq.to_json(TURN))
    command = ("compile", "turn.json", "--device", "ionq-forte", "-o")
    assert cli(*command, "a.json", "--route", "ionq", "--param", "w=0.5").code == 0
    wanted = qhw.compile(TURN, "ionq-forte").export("ionq", {"w": 0.5})
    assert json.loads(Path("a.json").read_text()) == json.loads(wanted)
    for ending, message in [
        ("b.json --route ionq", "--param"),
        ("b.json --route braket", "must end in .qasm"),
        ("b.qasm --route ibm", "Take 'ionq' or 'braket'"),
        ("b.qasm --route braket --qasm-version 2", "leave out --qasm-version"),
        ("b.qasm --param w=1", "Give --route too"),
    ]:
        ran = cli(*command, *ending.split())
        assert (ran.code, message in " ".join(ran.err.split())) == (2, True), ran.err
    assert not list(Path().glob("b.*"))
