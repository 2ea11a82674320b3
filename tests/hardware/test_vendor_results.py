"""Vendors' results, in the bit order that each format defines."""

import base64
import io
import json
import subprocess
import sys
import zlib
from pathlib import Path

import cirq
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lopsided import OUTCOMES, QASM, on_garnet, read
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.primitives import BitArray, StatevectorEstimator, StatevectorSampler
from qiskit.providers.basic_provider import BasicSimulator

import qhw
from qhw.core.errors import InputError, LimitError
from qhw.hardware.counts import each_result

FIXTURES = Path(__file__).parent.parent / "fixtures" / "vendors"
WITH_UNWRITTEN = QASM.replace("creg top[1];", "creg spare[2];\ncreg top[1];").replace(
    "a[2]", "a[3]"
)
WITH_UNWRITTEN = WITH_UNWRITTEN.replace("-> a[1]", "-> a[2]")


def encoded(thing):
    from qiskit_ibm_runtime import RuntimeEncoder

    return json.loads(json.dumps(thing, cls=RuntimeEncoder))


@pytest.mark.parametrize("qasm", [QASM, WITH_UNWRITTEN], ids=["plain", "unwritten"])
def test_every_form_of_qiskits_results(qasm):
    circuit = QuantumCircuit.from_qasm_str(qasm)
    sampled = StatevectorSampler(seed=1).run([circuit], shots=30).result()
    run = BasicSimulator().run(circuit, shots=30, memory=True, seed_simulator=1).result()
    joined = sampled[0].join_data()
    objects = [sampled, sampled[0], sampled[0].data, joined, run]
    own = [*objects, *map(encoded, objects), run.to_dict(), run.get_counts(), run.data()["counts"]]
    bare = [
        run.get_memory(),
        dict(run.get_counts()),
        joined.get_int_counts(),
        joined.to_bool_array(),
    ]
    for form, order in [(form, None) for form in own] + [(form, "qiskit") for form in own + bare]:
        found = read(form, qasm, order)
        assert (found.keys(), sum(found.values())) == (OUTCOMES, 30)
    for form in own:
        with pytest.raises(InputError, match="its own bit order, not cirq's"):
            read(form, qasm, "cirq")


def test_pubs_and_their_rows_of_parameters_come_in_order():
    circuit = QuantumCircuit.from_qasm_str(QASM.replace("h q[2];", ""))
    swept = circuit.copy_empty_like()
    swept.rx(Parameter("t"), 2)
    swept.compose(circuit, inplace=True)
    pubs = [(swept, np.pi * np.array([[[0], [1]], [[1], [1]]])), circuit]
    result = StatevectorSampler().run(pubs, shots=4).result()
    for form in (result, encoded(result)):
        assert [read(one) for one in each_result(form)] == [
            {outcome: 4} for outcome in ("010", "110", "110", "110", "010")
        ]
    with pytest.raises(InputError, match="one row of parameters, not of 5"):
        read(result)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(st.booleans(), min_size=17, max_size=17), min_size=1, max_size=3),
    st.integers(1, 17),
)
def test_a_bit_array_of_any_width_has_the_bits_that_qiskit_says(rows, width):
    bits = np.array(rows)[:, :width]
    array = BitArray.from_bool_array(bits, order="little")
    for form in (array, encoded(array)):
        np.testing.assert_array_equal(each_result(form)[0].bits, bits)


@pytest.mark.parametrize("name", ["braket-task", "braket-program-set", "pytket"])
def test_files_that_the_sdks_saved(tmp_path, name):
    circuit = on_garnet() if name.startswith("braket") else QASM
    text = (FIXTURES / f"{name}.json").read_text()
    (tmp_path / "twice.json").write_text(json.dumps(text))
    for file in (FIXTURES / f"{name}.json", tmp_path / "twice.json"):
        found = read(file, circuit)
        assert (found.keys(), sum(found.values())) == (OUTCOMES, 20)


def test_iqms_three_forms_agree_with_qiskits_reading():
    found, *others = (read(FIXTURES / f"iqm-{form}.json") for form in ("qiskit", "shots", "counts"))
    assert others == [found, found]
    assert min(found[outcome] for outcome in OUTCOMES) > 60


def braket(qubits, **entries):
    return {
        "braketSchemaHeader": {},
        "measuredQubits": qubits,
        "taskMetadata": {"shots": 7},
    } | entries


@pytest.mark.parametrize(
    ("result", "options"),
    [
        (braket([4, 5, 9, 20], measurementProbabilities={"1000": 0.28, "1010": 0.72}), {}),
        ({"16": 0.2857, "528": 0.7143}, {"shots": 7}),
        ({"16": 2, "528": 5}, {"bit_order": "ionq"}),
        ({"shots": 7, "data": {"histogram": {"16": 0.29, "528": 0.71}}}, {}),
        ({"a06df3f3-4a34-4dc2-8d4f-c0853bc49e73": {"16": 0.29, "528": 0.71}}, {"shots": 7}),
        ({"status": "completed", "results": {"c": ["010"] * 2 + ["011"] * 5}}, {}),
        ([{"m": [[0, 1, 0]] * 2 + [[1, 1, 0]] * 5}], {}),
        ({(0, 1, 0): 2, (1, 1, 0): 5}, {}),
        ({"(0, 1, 0)": 2, "(np.uint8(1), np.uint8(1), np.uint8(0))": 5}, {}),
        ({(0, 1, 0): 2, (0, 1, 1): 5}, {"bit_order": "qiskit"}),
        ({"010": 2 / 7, "110": 5 / 7}, {"bit_order": "cirq", "shots": 7}),
        (["010"] * 2 + ["110"] * 5, {"bit_order": "cirq"}),
        (np.array(["010"] * 2 + ["011"] * 5), {"bit_order": "qiskit"}),
        (["0x2"] * 2 + ["0x3"] * 5, {}),
    ],
)
def test_documents_and_bare_forms(result, options):
    assert read(result, on_garnet(), **options) == {"010": 2, "110": 5}


def test_a_logical_circuits_qubits_are_its_own():
    assert read(braket([0, 1, 2], measurements=[[1, 0, 0]])) == {"010": 1}
    assert read({"5": 1.0}, shots=3) == {"110": 3}


def test_qubits_that_may_be_logical_or_physical_are_refused():
    a, b, c = cirq.LineQubit.range(3)
    circuit = cirq.Circuit(cirq.X(a), cirq.CX(a, b), cirq.CX(a, c), cirq.measure(a, b, c))
    line = qhw.what_if_device("line", 3)
    assert qhw.compile(circuit, line).measured[0] == 1
    with pytest.raises(InputError, match="Give the native circuit that ran"):
        qhw.compare_counts(circuit, braket([0, 1, 2], measurements=[[1, 0, 0]]), line)


def packed(array):
    file = io.BytesIO()
    np.save(file, array)
    value = base64.b64encode(zlib.compress(file.getvalue(), 1)).decode()
    return {"__type__": "BitArray", "__value__": {"array": {"__value__": value}, "num_bits": 3}}


@pytest.mark.parametrize(
    ("result", "options", "words"),
    [
        (braket([4, 5, 6], measurements=[[0, 1, 0]]), {}, r"measures the qubits \[9, 4, 5\]"),
        (braket([4, 5], measurements=[[0, 1, 0]]), {}, "3 bits a shot"),
        (braket([4, 5, 9], resultTypes=[]), {}, "Run the task with shots"),
        ({"braketSchemaHeader": {}, "failureMetadata": {}}, {}, "failed"),
        ({"braketSchemaHeader": {}, "programResults": ["programs/0"]}, {}, "give the folder"),
        ({"16": 0.5, "528": 0.5}, {}, "how many shots"),
        ({"2": 0.5, "3": 0.5}, {"shots": 10}, "other qubits that read 1"),
        ({"16": 0.5, "528": 0.5}, {"shots": 10, "bit_order": "cirq"}, "its own bit order"),
        ({"16": 5, "528": 5}, {}, "ionq for its decimal keys"),
        ({"probabilities": {"registers": {"output_all": {"11": 1}}}}, {}, "probabilities.json.v1"),
        ({"histogram": {"16": 0.5}, "shots": 4}, {}, "add up to 0.5"),
        ({"c": ["010", "01"]}, {}, "the same length"),
        ({"c": ["010"]}, {"bit_order": "cirq"}, "Quantinuum's result has its own"),
        ({"c": ["01"], "d": ["1"]}, {}, "keys and widths"),
        ({"m": [[0, 1, 2]]}, {}, "0s and 1s"),
        (["010"], {}, "State the bit order"),
        ({"0x9": 3}, {}, "measures 3 bits"),
        ({"backend_name": "x", "results": [{"success": False, "status": "Full"}]}, {}, "Full"),
        ({"__type__": "PrimitiveResult", "__value__": {}}, {}, "Qiskit's result is not whole"),
        (packed(np.array([[None]])), {}, "not of bytes"),
    ],
)
def test_what_is_ambiguous_or_damaged_is_refused(result, options, words):
    with pytest.raises(InputError, match=words):
        read(result, on_garnet(), **options)


def test_a_packed_array_is_not_unpacked_past_the_limit(monkeypatch):
    monkeypatch.setattr("qhw.core.limits.FILE_BYTES", 2**20)
    with pytest.raises(LimitError, match="more than 1 MiB"):
        read(packed(np.zeros((2**21, 1), np.uint8)))


def test_an_estimators_result_and_a_job_are_refused():
    circuit = QuantumCircuit(1)
    job = StatevectorEstimator().run([(circuit, "Z")])
    for form, words in (
        (job, "give its result"),
        (job.result(), "of an estimator's, give the values"),
    ):
        with pytest.raises(InputError, match=words):
            read(form)


def test_a_one_in_an_unwritten_bit_shows_the_wrong_order():
    with pytest.raises(InputError, match="never writes"):
        read({"101 1 00": 5}, WITH_UNWRITTEN, "cirq")


BELL = 'OPENQASM 2.0; include "qelib1.inc"; qreg q[2]; {} creg c[2]; h q[0]; cx q[0],q[1]; measure q -> c;'


@pytest.mark.parametrize(
    ("spare", "result", "options"),
    [
        ("creg d[2];", {"00 00": 497, "11 00": 499, "01 00": 2, "10 00": 2}, "--bit-order qiskit"),
        ("creg d[2];", {"0x0": 500, "0xc": 500}, ""),
        ("", braket([0, 1], measurements=[[0, 0], [1, 1]] * 10), "--bit-order cirq"),
        ("", {"c": ["00", "11"] * 10}, "--bit-order qiskit"),
        ("", {"0": 0.5, "3": 0.5}, "--shots 100"),
    ],
)
def test_the_command_compares_a_saved_result(cli, spare, result, options):
    Path("bell.qasm").write_text(BELL.format(spare))
    Path("result.json").write_text(json.dumps(result))
    arguments = ("bell.qasm", "result.json", "--device", "quantinuum-h2", "--json")
    ran = cli("compare", *arguments, *options.split())
    assert ran.code == 0, ran.err
    assert json.loads(ran.out)["distance"] < 0.01


def test_stated_shots_must_agree_with_counts():
    with pytest.raises(InputError, match="has 2 shots, not 5"):
        qhw.compare_counts(on_garnet(), {"c": ["010", "011"]}, shots=5)


def test_runs_take_vendors_results_and_probabilities_with_their_shots():
    runs = [(on_garnet(), {"16": 0.5, "528": 0.5}, 100), (on_garnet(), {"ZZ": ["010", "011"]})]
    assert qhw.compare_runs(runs).mean("ideal_distance") == pytest.approx(0, abs=1e-6)


@pytest.mark.slow
def test_no_sdk_is_imported_for_saved_files():
    code = (
        "import sys, qhw.formats, qhw.hardware.counts as c\n"
        f"qhw.load_device({str(FIXTURES / 'iqm-metrics.json')!r})\n"
        f"assert c.each_result(c.load_counts({str(FIXTURES / 'iqm-qiskit.json')!r}))\n"
        "assert not {'qiskit', 'qiskit_ibm_runtime', 'cirq_google'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
