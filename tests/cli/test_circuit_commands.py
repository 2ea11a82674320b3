"""`qhw simulate`, `qhw compile` and `qhw check`."""

import json
from pathlib import Path

import pytest

import qhw
from qhw.core.files import bundled

V2 = 'OPENQASM 2.0;\ninclude "qelib1.inc";\n'
V3 = 'OPENQASM 3.0;\ninclude "stdgates.inc";\n'
BELL = (
    V2 + "qreg q[2]; creg c[2]; h q[0]; cx q[0], q[1]; measure q[0] -> c[1]; measure q[1] -> c[0];"
)


def simulated(cli, text, device):
    Path("c.qasm").write_text(text)
    return json.loads(cli("simulate", "c.qasm", "--device", device, "--json").out)


@pytest.mark.parametrize(
    "text", [V3 + "x $100; cz $100, $101;", V2 + "qreg q[156]; x q[100]; cz q[100], q[101];"]
)
def test_a_native_file_is_simulated_where_it_stands(cli, text):
    found = simulated(cli, text, "ibm-kingston")
    assert (found["placement"]["compiled"], found["placement"]["read_on"]) == (
        False,
        ["100", "101"],
    )
    assert found["ideal"]["probabilities"]["10"] == 1
    as_is = cli("simulate", "c.qasm", "--device", "ibm-kingston", "--as-is", "--json")
    assert json.loads(as_is.out) == found


def test_a_file_compiled_for_a_grid_is_simulated_where_it_stands(cli):
    Path("bell.qasm").write_text(BELL)
    made = cli("compile", "bell.qasm", "--device", "google-willow", "-o", "n.qasm", "--json")
    placement = simulated(cli, Path("n.qasm").read_text(), "google-willow")["placement"]
    assert (placement["compiled"], placement["qubits"]) == (False, json.loads(made.out)["qubits"])


def test_physical_qubits_stay_even_if_the_gates_must_be_compiled(cli):
    placement = simulated(cli, V3 + "h $100; cx $100, $101;", "ibm-kingston")["placement"]
    assert (placement["compiled"], placement["qubits"]) == (True, ["100", "101"])


def test_simulate_says_where_it_compiled_to_and_what_each_bit_is(cli):
    Path("bell.qasm").write_text(BELL)
    compiled = qhw.compile(qhw.read_circuit("bell.qasm"), "ibm-kingston")
    out = cli("simulate", "bell.qasm", "--device", "ibm-kingston").out
    assert "Bits, from the left: q(1) q(0)" in out
    assert "Compiled for ibm-kingston: qubits {} {}".format(*compiled.touched) in out
    assert f"read on {compiled.end[1]} {compiled.end[0]}" in out


@pytest.mark.parametrize(
    "command",
    [
        "compile c.qasm --device chip.json -o c.qasm",
        "compile c.qasm --device chip.json -o chip.json",
        "compile c.qasm --device chip.json -o outer.qasm",
        "compile c.qasm --device chip.json -o inner.qasm",
        "simulate c.qasm --device chip.json --map link.svg",
    ],
)
def test_no_input_is_written_over(cli, command):
    files = {
        "c.qasm": V2 + 'include "outer.qasm"; qreg q[1]; flip q[0];',
        "outer.qasm": 'include "inner.qasm";',
        "inner.qasm": "gate flip a { x a; }",
        "chip.json": (bundled("devices") / "ibm-manila.json").read_text(),
    }
    for name, text in files.items():
        Path(name).write_text(text)
    Path("link.svg").symlink_to("chip.json")
    ran = cli(*command.split())
    assert (ran.code, "is an input" in ran.err) == (2, True)
    assert {name: Path(name).read_text() for name in files} == files


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("simulate t.qasm --param theta=1 --param thta=1", "thta"),
        ("simulate t.qasm --param theta=1 --param theta=2", "theta twice"),
        ("simulate x.qasm --param theta=1", "theta"),
        ("simulate x.qasm --seed 1", "--seed"),
        ("simulate x.qasm --noise-scale 2", "--noise-scale"),
        ("simulate x.qasm --without idle", "--without"),
        ("simulate x.qasm --mitigation zne", "--mitigation"),
        ("simulate x.qasm --budget", "--budget"),
        ("simulate x.qasm --map m.png", "--map"),
        ("simulate x.qasm --as-is", "--as-is"),
        ("compile x.qasm --device ibm-manila -o o.json --qasm-version 3", "--qasm-version"),
        ("compile x.qasm --device ibm-manila -o o.qasm --as-is --seed 0", "--seed"),
        ("compile x.qasm --device ibm-manila -o o.qasm --as-is --layout 0", "--layout"),
        ("check x.qasm --qubits 3", "--qubits"),
        ("check gan --as-is", "--as-is"),
        ("check gan --repetitions 3", "--repetitions"),
        ("check qsvm --layers 3", "--layers"),
        ("check qsvm --qubits 31", "--qubits"),
        ("check fusion --qubits 3", "--qubits"),
    ],
)
def test_an_option_that_cannot_be_used_is_refused_by_name(cli, command, name):
    Path("x.qasm").write_text(V3 + "qubit q; x q;")
    Path("t.qasm").write_text(V3 + "input float theta; qubit q; rx(theta) q;")
    ran = cli(*command.split())
    assert (ran.code, name in ran.err) == (2, True)


@pytest.mark.parametrize(
    ("model", "circuit"),
    [
        pytest.param("gan", lambda: qhw.gan.QCGAN().circuit, marks=pytest.mark.tensorflow),
        ("qsvm", lambda: qhw.qsvm.QuantumKernel().circuit(qhw.qsvm.CLASSIFIERS["kernel"]().qubits)),
    ],
)
def test_check_takes_the_circuit_that_the_model_trains(cli, model, circuit):
    (found,) = json.loads(cli("check", model, "--device", "quantinuum-h2", "--json").out)
    wanted = qhw.check(circuit(), "quantinuum-h2", spare_qubits=0)
    assert (found["qubits"], found["gate_counts"]) == (list(wanted.qubits), wanted.gate_counts)
