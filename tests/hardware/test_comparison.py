import json
from pathlib import Path

import cirq
import numpy as np
import pandas as pd
import pytest
import sympy
from qiskit import QuantumCircuit, qasm2, transpile
from qiskit.primitives import BitArray
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qhw
from qhw.core.errors import DoesNotFitError, InputError
from qhw.hardware.comparison import _distance, _shuffled_distances

a, b, c = cirq.LineQubit.range(3)
FIRST_SET = qhw.compile(cirq.Circuit(cirq.X(a), cirq.measure(a, b, c)), "quantinuum-h2")
QISKITS = BitArray.from_counts({"001": 100}, num_bits=3)


def test_a_circuit_too_wide_for_an_exact_prediction_fits_its_own_counts():
    qubits = cirq.LineQubit.range(14)
    ladder = list(map(cirq.CNOT, qubits, qubits[1:]))
    circuit = cirq.Circuit(
        cirq.H(a), ladder, cirq.CNOT(qubits[-1], a), qhw.barrier(*qubits), ladder
    )
    compiled = qhw.compile(circuit, "quantinuum-h2")
    found = qhw.compare_counts(compiled, qhw.sample(compiled, 500, seed=1))
    low, high = found.scale_interval
    assert found.simulated_shots == 500
    assert 0.3 < low < 1 < high < 2.5
    assert found.distance < found.shot_noise_limit


def test_two_samples_of_one_distribution_are_within_their_limit_95_times_in_100():
    rng, truth, within = np.random.default_rng(0), np.r_[0.46, 0.46, np.full(400, 2e-4)], []
    for _ in range(120):
        chip, simulated = rng.multinomial(400, truth), rng.multinomial(100, truth)
        limit = np.quantile(_shuffled_distances(chip + simulated, 100, rng), 0.95)
        within.append(_distance(chip, simulated) <= limit)
    assert 0.9 <= np.mean(within) < 1


def test_on_real_counts_most_intervals_hold_the_scale_of_the_whole_set(shared_data, tmp_path):
    folder = shared_data / "hardware" / "ibm-osaka-2024"
    device, covered = qhw.load_device(folder / "calibration.json"), 0
    likeliest = 0.9  # for every fifth circuit together, on a grid of 0.05
    for case in json.loads((folder / "cases.json").read_text())[::50]:
        (tmp_path / "ran.qasm").write_text(case["qasm"])
        circuit = qhw.read_circuit(tmp_path / "ran.qasm")
        found = qhw.compare_counts(circuit, case["counts"], device, bit_order="qiskit")
        assert found.as_written
        assert not found.model_fits
        covered += found.scale_interval[0] < likeliest < found.scale_interval[1]
    assert covered >= 3


@pytest.mark.parametrize(
    ("counts", "order"),
    [
        (QISKITS.get_counts(), "qiskit"),
        (QISKITS.get_int_counts(), "qiskit"),
        (QISKITS.to_bool_array(), "qiskit"),
        (QISKITS.to_bool_array().tolist(), "qiskit"),
        (pd.DataFrame(QISKITS.to_bool_array()), "qiskit"),
        (QISKITS.to_bool_array("little"), "cirq"),
        (QISKITS.to_bool_array("little"), None),
    ],
)
def test_the_bit_order_holds_for_every_container(counts, order):
    assert qhw.compare_counts(FIRST_SET, counts, bit_order=order).distance < 0.01


def test_separate_measurements_line_up_in_a_result_and_in_strings():
    circuit = cirq.Circuit(
        [cirq.X(a), cirq.Z(a), cirq.Z(b)],
        [cirq.measure(c, key="m10"), cirq.measure(a, key="m2"), cirq.measure(b, key="m3")],
    )
    for counts in (cirq.Simulator().run(circuit, repetitions=100), {"100": 100}):
        found = qhw.compare_counts(circuit, counts, "quantinuum-h2", bit_order="cirq")
        assert found.distance < 0.01


def test_qiskits_counts_of_several_registers_line_up_with_their_file(tmp_path):
    text = """OPENQASM 2.0; include "qelib1.inc"; qreg q[3]; creg w[2]; creg a[1];
    x q[0]; z q[0]; measure q[2] -> a[0]; measure q[0] -> w[0]; measure q[1] -> w[1];"""
    (tmp_path / "ran.qasm").write_text(text)
    counts = AerSimulator().run(qasm2.loads(text), shots=100).result().get_counts()
    circuit = qhw.read_circuit(tmp_path / "ran.qasm")
    assert qhw.compare_counts(circuit, counts, "quantinuum-h2", bit_order="qiskit").distance < 0.01


def result_of(*measurements):
    return cirq.Simulator().run(cirq.Circuit(measurements), repetitions=5)


@pytest.mark.parametrize(
    ("counts", "options", "message"),
    [
        (result_of(*(cirq.measure(q, key="m") for q in (a, b, c))), {}, "key 'm' 3 times"),
        (result_of(cirq.measure(a, b, c)), {"bit_order": "qiskit"}, "its own bit order"),
        (result_of(cirq.measure(a, b), cirq.measure(c)), {}, "keys and widths"),
        (np.zeros((5, 3)), {"bit_order": "little"}, "Unknown bit order"),
        (np.zeros((5, 3)), {"params": {"theta": 1}}, "no symbol theta"),
        (QISKITS, {"bit_order": "cirq"}, "its own bit order"),
        ({"100": True}, {"bit_order": "cirq"}, "not a count"),
    ],
)
def test_what_cannot_be_used_is_refused_by_name(counts, options, message):
    with pytest.raises(InputError, match=message):
        qhw.compare_counts(FIRST_SET, counts, **options)


def test_a_symbols_value_is_used():
    circuit = cirq.Circuit(cirq.rx(sympy.Symbol("t"))(a))
    found = qhw.compare_counts(circuit, np.ones((9, 1)), "quantinuum-h2", params={"t": np.pi})
    assert found.distance < 0.01


def transpiled_bell(layout):
    bell = QuantumCircuit(2, 2)
    bell.h(0)
    bell.cx(0, 1)
    bell.measure([0, 1], [0, 1])
    return qasm2.dumps(transpile(bell, FakeManilaV2(), initial_layout=layout, seed_transpiler=0))


PHYSICAL = (
    'OPENQASM 3.0; include "stdgates.inc"; bit[2] c; {} c[0] = measure $0; c[1] = measure $1;'
)
DECLARED = 'OPENQASM 2.0; include "qelib1.inc"; qreg q[99]; creg c[2]; {}'


@pytest.mark.parametrize(
    ("text", "device", "named"),
    [
        (transpiled_bell([0, 1]).replace("cx ", "h q[1];\ncx "), "ibm-manila", "H(q(1))"),
        (transpiled_bell([0, 1]), "ibm-kingston", "cx is not a native gate"),
        (transpiled_bell([2, 3]).replace("cx q[2],q[3]", "cx q[2],q[0]"), "ibm-manila", "coupler"),
        (PHYSICAL.format("h $0; cx $0, $1;"), "ibm-manila", "H(q(0))"),
        (
            DECLARED.format("ry(1) q[52]; measure q[52] -> c[0]; measure q[53] -> c[1];"),
            "ibm-kingston",
            "q(52)",
        ),
    ],
)
def test_a_nearly_native_file_is_refused_for_what_is_not_native(cli, text, device, named):
    Path("ran.qasm").write_text(text)
    Path("counts.json").write_text('{"00": 50, "11": 50}')
    ran = cli("compare", "ran.qasm", "counts.json", "--device", device, "--bit-order", "qiskit")
    assert ran.code == 1
    assert named in ran.err
    assert "Give the native circuit that ran" in ran.err


def test_qhws_own_qasm_for_a_grid_is_taken_where_it_stands(cli):
    device = qhw.load_device("google-rainbow")
    bell = cirq.Circuit(cirq.H(a), cirq.CNOT(a, b))
    compiled = qhw.compile(bell, device, layout=device.live_pairs[1])
    Path("counts.json").write_text(json.dumps(qhw.sample(compiled, 500, seed=0).tolist()))
    command = "compare", "ran.qasm", "counts.json", "--device", device.name, "--json"
    Path("ran.qasm").write_text(compiled.to_qasm(3))
    found = json.loads(cli(*command).out)
    assert found["as_written"]
    assert found["distance"] == pytest.approx(
        qhw.compare_counts(compiled, "counts.json").distance, abs=1e-5
    )
    Path("ran.qasm").write_text(compiled.to_qasm(2))
    assert json.loads(cli(*command).out) == found


def test_a_gate_on_a_chips_grid_qubits_is_not_moved():
    on = sorted(qhw.load_device("google-willow").to_cirq().metadata.qubit_set)[:2]
    with pytest.raises(DoesNotFitError, match="not a native gate"):
        qhw.compare_counts(cirq.Circuit(cirq.CNOT(*on)), np.zeros((5, 2)), "google-willow")


@pytest.mark.parametrize("device", ["ibm-manila", "google-willow", "quantinuum-h2"])
def test_a_logical_circuit_is_compiled(device):
    ghz = cirq.Circuit(cirq.H(a), cirq.CNOT(a, b), cirq.CNOT(b, c))
    found = qhw.compare_counts(ghz, {"000": 50, "111": 50}, device, bit_order="cirq")
    assert not found.as_written
    assert found.scale == 0
