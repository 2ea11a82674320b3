import json

import cirq
import pytest

import qhw
from qhw.core.errors import InputError
from qhw.formats.paulis import parse_pauli_sum

A, B = cirq.LineQubit.range(2)
BELL = 'OPENQASM 2.0; include "qelib1.inc"; qreg q[2]; h q[0]; cx q[0], q[1];'


@pytest.mark.parametrize(
    "text",
    [
        "-1.5 + 0.5 X0 Z1 - 2e-1 Y1",
        "(-1.5+0j) [] +\n(0.5+0j) [X0 Z1] +\n-0.2 [Y1]",
        "# energies\n−1.5\n\n0.5*x0*z1\r\n\t- .2 Y1  # the field",
    ],
)
def test_a_sum_of_paulis_is_read_however_it_is_written(text):
    wanted = -1.5 + 0.5 * cirq.X(A) * cirq.Z(B) - 0.2 * cirq.Y(B)
    assert parse_pauli_sum(text, [A, B], "H") == wanted


@pytest.mark.parametrize("text", ["0.5 XZ", "Z0 0.5", "1,5 Z0", "Z7", "", "2j Z0", "Z0 -"])
def test_a_sum_that_is_unclear_is_refused(text):
    with pytest.raises(InputError, match=r"^H"):
        parse_pauli_sum(text, [A, B], "H")


@pytest.fixture
def files(tmp_path):
    (tmp_path / "bell.qasm").write_text(BELL)
    (tmp_path / "h.txt").write_text("2 Z0 Z1\n3\n")
    errors = {"one_qubit_error": 0, "two_qubit_error": 0, "readout_error": 0.1}
    qhw.save_device(qhw.what_if_device("line", 2, **errors), tmp_path / "chip.json")
    return "bell.qasm", "--device", "chip.json"


@pytest.mark.parametrize(
    ("options", "noisy"),
    [
        ((), 0.82),
        (("--observable", "Z0 Z1", "--observable", "-Y0 Y1"), 0.64),
        (("--hamiltonian", "h.txt", "--within", "0.1"), 4.28),
        (("--expect", "00", "--expect", "11"), 0.82),
    ],
)
def test_assess_judges_what_the_options_name(cli, files, options, noisy):
    ran = cli("assess", *files, *options, "--json")
    (verdict,) = json.loads(ran.out)
    assert (verdict["verdict"], verdict["noisy"]) == ("fails", pytest.approx(noisy, abs=0.01))


def test_assess_prints_the_verdict_and_its_cause(cli, files):
    text = " ".join(cli("assess", *files).out.split())
    assert text.startswith("Fails on line-2")
    assert "100% of the loss comes from readout" in text


def test_assess_takes_a_saved_classifier_and_its_table(cli, files, tmp_path):
    X = [[at % 2 * 4 + at / 50, at % 3] for at in range(40)]
    y = [at % 2 for at in range(40)]
    qhw.qsvm.DensityMatrixSVC(qubits=1, C=1).fit(X, y).save(tmp_path / "model.npz")
    rows = [f"{a},{b},{label}" for (a, b), label in zip(X, y, strict=True)]
    (tmp_path / "rows.csv").write_text("\n".join(["a,b,y", *rows]))
    ran = cli("assess", "model.npz", *files[1:], "--data", "rows.csv", "--label", "y", "--json")
    (verdict,) = json.loads(ran.out)
    assert (verdict["metric"], verdict["ideal"]) == ("balanced accuracy", 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--label", "y"), "--label is for a saved model"),
        (("--expect", "0"), "takes 2 bits"),
        (("--expect", "00", "--observable", "Z0"), "only one of"),
    ],
)
def test_assess_refuses_options_that_it_cannot_use(cli, files, options, message):
    ran = cli("assess", *files, *options)
    assert ran.code == 2
    assert message in ran.err


def test_advise_prints_remedies_whose_lines_run(cli, files):
    ran = cli("advise", *files, "--expect", "00", "--other", "none", "--effort", "0.1")
    assert "1. " in ran.out
    line = next(line for line in ran.out.splitlines() if line.startswith("    qhw."))
    names = {"circuit": qhw.read_circuit("bell.qasm"), "device": qhw.load_device("chip.json")}
    found = eval(f"{line[:-1]}, seed=0)", {"qhw": qhw} | names)
    assert found.value[0] == pytest.approx(0.5, abs=0.04)
