"""What a dynamic circuit costs on a chip, against closed forms, Cirq and Aer."""

import math

import cirq
import numpy as np
import pytest
from dynamic_circuits import PERFECT, chip, random_dynamic

import qhw
from qhw.noise import noisy_circuit

a, b, c = cirq.LineQubit.range(3)


def as_is(device, *ops):
    return qhw.compile(cirq.Circuit(ops), device, as_is=True)


def z_of(compiled, qubit, **options):
    return qhw.expectations(compiled, cirq.Z(qubit), mitigation="readout", **options).value


def test_a_misread_bit_drives_the_gate_and_is_the_one_reported():
    device = chip(**PERFECT | {"readout_error": (0.0, 0.2)})
    flip = cirq.X(b).with_classical_controls("m")
    compiled = as_is(device, cirq.X(a), cirq.measure(a, key="m"), flip, cirq.measure(b, key="z"))
    np.testing.assert_allclose(qhw.probabilities(compiled).value, [0.2, 0, 0.16, 0.64], atol=1e-6)
    assert z_of(compiled, a) == pytest.approx(-1, abs=1e-6)  # the qubit itself is untouched


def test_other_qubits_wait_for_the_measurement_and_the_feedback():
    device = chip(**PERFECT, t1_us=10, one_qubit_ns=0, two_qubit_ns=0)
    never = cirq.X(b).with_classical_controls("m")
    compiled = as_is(device, cirq.X(b), cirq.CZ(a, b), cirq.measure(a, key="m"), never)
    assert z_of(compiled, b) == pytest.approx(1 - 2 * math.exp(-1.5 / 10), abs=1e-6)


@pytest.mark.parametrize("runs", [False, True])
def test_a_gate_errs_only_when_it_runs(runs):
    gate = cirq.CZ(b, c).with_classical_controls("m")
    compiled = as_is(
        chip(**PERFECT | {"two_qubit_error": 0.15}),
        [cirq.X(a)] * runs,
        [cirq.measure(a, key="m"), gate],
    )
    assert z_of(compiled, b) == pytest.approx(1 - runs * 0.16, abs=1e-6)


def test_a_qubit_waits_as_long_as_the_gate_that_does_not_run():
    device = chip(**PERFECT, t1_us=1, one_qubit_ns=100, readout_ns=0, feedback_ns=0)
    never = cirq.X(b).with_classical_controls("m")
    compiled = as_is(device, cirq.X(b), cirq.measure(a, key="m"), never)
    assert z_of(compiled, b) == pytest.approx(1 - 2 * math.exp(-0.2), abs=1e-6)


def test_a_reset_fails_as_often_as_the_readout():
    compiled = as_is(chip(**PERFECT | {"readout_error": (0.02, 0.06)}), cirq.X(a), cirq.reset(a))
    assert z_of(compiled, a) == pytest.approx(1 - 2 * 0.04, abs=1e-6)


def test_a_neighbour_keeps_the_phase_that_it_gathered_before_a_reset():
    device = chip(**PERFECT, zz_khz=100, one_qubit_ns=0, reset_ns=0)
    wait = cirq.wait(a, b, nanos=2000)
    compiled = as_is(device, cirq.X(a), cirq.Y(b) ** 0.5, wait, cirq.reset(a))
    found = qhw.expectations(compiled, cirq.X(b)).value
    assert found == pytest.approx(math.cos(2 * math.pi * 0.2), abs=1e-5)


def test_decoupling_protects_a_qubit_that_waits_for_feedback():
    device = chip(**PERFECT, jitter_khz=100)
    never = cirq.Z(b).with_classical_controls("m")
    compiled = as_is(device, cirq.Y(b) ** 0.5, cirq.CZ(a, b), cirq.measure(a, key="m"), never)
    found = qhw.expectations(compiled, cirq.X(b), mitigation="dd")
    assert found.raw.value < 0.7
    assert found.value > 0.98


def test_the_noisy_circuit_gives_the_same_in_cirqs_density_matrix():
    device = chip(3, t1_us=20, t2_us=15, readout_error=(0.02, 0.07), zz_khz=30)
    flip = cirq.ry(1.1)(b).with_classical_controls("m")
    circuit = cirq.Circuit(cirq.H.on_each(a, b), cirq.CZ(a, b), cirq.measure(a, key="m"), flip)
    compiled = qhw.compile(circuit + cirq.measure(b, key="z"), device)
    noisy = noisy_circuit(compiled)
    read = [qubit for op in noisy[-1] for qubit in op.qubits]
    order = [*read, *noisy.all_qubits().difference(read)]
    rho = cirq.DensityMatrixSimulator().simulate(noisy[:-1], qubit_order=order).final_density_matrix
    wanted = np.diag(rho).real.reshape(4, -1).sum(axis=1)
    np.testing.assert_allclose(qhw.probabilities(compiled).value, wanted, atol=1e-5)


def test_aer_agrees_on_the_exported_circuit_with_readout_error():
    aer, qasm3 = pytest.importorskip("qiskit_aer"), pytest.importorskip("qiskit.qasm3")
    figures = {"one_qubit_gates": ("sx", "x"), "readout_error": (0.05, 0.15)}
    circuit = cirq.Circuit(
        [cirq.ry(2)(a), cirq.ry(1)(b), cirq.measure(a, b, key="m")],
        [cirq.ry(2)(c).with_classical_controls("m"), cirq.H(a), cirq.measure(a, c, key="z")],
    )
    compiled = qhw.compile(circuit, chip(3, **PERFECT | figures))
    model = aer.noise.NoiseModel()
    model.add_all_qubit_readout_error([[0.95, 0.05], [0.15, 0.85]])
    simulator = aer.AerSimulator(noise_model=model, seed_simulator=0, max_parallel_threads=1)
    counts = simulator.run(qasm3.loads(compiled.to_qasm()), shots=40_000).result().get_counts()
    seen = [counts.get(f"{value:04b}"[::-1], 0) / 40_000 for value in range(16)]
    np.testing.assert_allclose(qhw.probabilities(compiled).value, seen, atol=0.008)


@pytest.mark.parametrize("engine", ["transfer", "qsim-density-matrix", "qsim-trajectories"])
def test_the_engines_agree(engine):
    compiled = qhw.compile(random_dynamic(3, width=3, steps=10), chip(3, t1_us=30))
    found = qhw.probabilities(compiled, engine=engine, seed=0)
    wanted = qhw.probabilities(compiled).value
    assert (np.abs(found.value - wanted) <= 1e-4 + 5 * found.stderr.max()).all()


def test_the_budget_blames_the_readout_of_a_condition():
    flip = cirq.X(b).with_classical_controls("m")
    compiled = as_is(chip(**PERFECT | {"readout_error": 0.01}), cirq.measure(a, key="m"), flip)
    budget = qhw.error_budget(compiled, cirq.Z(b))
    assert budget.terms["readout", (0,)] == pytest.approx(0.02, rel=0.05)
