"""Fitting a device to runs on a simulated chip."""

from dataclasses import replace

import cirq
import numpy as np
import pytest
from hidden_chip import counts_on, errors_of, probed, with_hidden_errors

import qhw
from qhw.core.errors import InputError, LimitError

MANILA = qhw.load_device("ibm-manila")


def random_circuit(device, width, layers, seed, layout=None):
    rng, qubits = np.random.default_rng(seed), cirq.LineQubit.range(width)
    circuit = cirq.Circuit()
    for layer in range(layers):
        circuit.append(
            cirq.PhasedXPowGate(exponent=0.5, phase_exponent=rng.random())(q) for q in qubits
        )
        circuit.append(map(cirq.CNOT, qubits[layer % 2 :: 2], qubits[layer % 2 + 1 :: 2]))
    return qhw.compile(circuit, device, layout=layout or list(range(width)))


def z_values(chip, circuit):
    observables = [cirq.Z(qubit) for qubit in circuit.qubits]
    return qhw.expectations(circuit.with_device(chip), observables).value


@pytest.fixture(scope="module")
def fits():
    chips = [with_hidden_errors(MANILA, seed) for seed in range(4)]
    runs = [probed(MANILA, chip, [0, 1, 2], seed) for seed, chip in enumerate(chips)]
    return [(qhw.fit_device(MANILA, r, "cirq"), c) for r, c in zip(runs, chips, strict=True)]


def test_the_probes_recover_hidden_detuning_and_zz(fits):
    errors, _ = np.hstack([errors_of(*fit) for fit in fits])
    assert len(errors) == 4 * 5
    assert np.abs(errors).max() < 4


def test_the_uncertainties_cover_and_are_not_far_too_wide(fits):
    errors, stderrs = np.hstack([errors_of(*fit) for fit in fits])
    assert np.mean(np.abs(errors) < 2 * stderrs) >= 0.9
    assert np.sqrt(np.mean((errors / stderrs) ** 2)) > 0.5


def test_a_fitted_device_predicts_other_circuits(fits):
    (fitted, chip), rng = fits[0], np.random.default_rng(0)
    circuits = [random_circuit(MANILA, 3, 10, seed) for seed in range(4)]
    runs = [(circuit, counts_on(chip, circuit, rng, 10**6)) for circuit in circuits]
    before, after = (qhw.compare_runs(runs, d, "cirq").mean() for d in (MANILA, fitted))
    assert after < before / 3


def test_a_fitted_device_has_a_narrower_range_and_survives_its_file(fits, tmp_path):
    fitted = fits[0][0]
    assert MANILA.noise_range.low < fitted.noise_range.low < 1
    assert 1 < fitted.noise_range.high < MANILA.noise_range.high
    assert "held out" in fitted.noise_range.source
    assert fitted.qubits[3:] == MANILA.qubits[3:]
    qhw.save_device(fitted, tmp_path / "fitted.json")
    assert qhw.load_device(tmp_path / "fitted.json") == fitted


def test_jitter_is_kept_only_where_the_runs_show_it(fits):
    assert not any(qubit.jitter_khz for fitted, _ in fits for qubit in fitted.qubits)
    chip = with_hidden_errors(MANILA, 2, jitter_khz=15)
    fitted = qhw.fit_device(MANILA, probed(MANILA, chip, [0, 1]), "cirq")
    assert [qubit.jitter_khz for qubit in fitted.qubits[:2]] == pytest.approx([15, 15], abs=2)


def test_the_probes_recover_the_errors_of_gates_and_readout():
    device = qhw.load_device("ibm-kingston")
    truth = {"phase_errors": (0.04, -0.03), "phi_error": 0.05, "pauli_error": 0.02}
    chip = replace(
        device,
        qubits=tuple(replace(q, over_rotation=0.01, readout_1_to_0=0.08) for q in device.qubits),
        couplers=tuple(replace(coupler, **truth) for coupler in device.couplers),
    )
    fitted = qhw.fit_device(device, probed(device, chip, [1, 2]), "cirq")
    gate = fitted.coupler("cz", (1, 2))
    assert [*gate.phase_errors, gate.phi_error] == pytest.approx([0.04, -0.03, 0.05], abs=0.02)
    assert gate.pauli_error == pytest.approx(0.02, rel=0.15)
    assert fitted.qubit[1].over_rotation == pytest.approx(0.01, abs=0.002)
    assert fitted.qubit[2].readout_1_to_0 == pytest.approx(0.08, abs=0.015)


def test_expectation_values_of_a_users_circuits_are_enough():
    chip = with_hidden_errors(MANILA, 0)
    circuits = [random_circuit(MANILA, 3, 2 + seed % 5, seed) for seed in range(20)]
    found = qhw.hardware.fit_and_validate(MANILA, [(c, z_values(chip, c)) for c in circuits])
    assert found.fitted.mean() < found.calibrated.mean() / 3


def test_held_out_runs_take_no_part_in_the_fit_that_is_scored():
    runs = probed(MANILA, MANILA, [0])
    found = qhw.hardware.fit_and_validate(MANILA, runs, "cirq")
    spoilt, other = (int(run.name) for run in found.fitted.runs)
    runs[spoilt] = runs[spoilt][0], {"0": 1000, "1": 3000}
    again = qhw.hardware.fit_and_validate(MANILA, runs, "cirq")
    assert again.fitted.runs[1] == found.fitted.runs[1]
    assert again.fitted.runs[1].name == str(other)
    assert again.device != found.device


def test_one_run_leaves_the_range_and_says_that_nothing_was_checked():
    fitted = qhw.fit_device(MANILA, probed(MANILA, MANILA, [0])[:1], "cirq")
    assert fitted.noise_range == MANILA.noise_range
    assert "unchecked" in fitted.assumptions[-1]


@pytest.mark.slow
def test_twenty_qubits_are_fitted_through_light_cones():
    device = qhw.load_device("ibm-kingston")
    chip, runs = with_hidden_errors(device, 0), []
    ids = [*range(16), 16, 23, 22, 21]
    for probe in qhw.probe_circuits(device, ids):
        names, place = probe.qubits, probe.measured.index
        groups = [(id_,) for id_ in ids] + list(device.pairs_among(ids))
        strings = [cirq.PauliString(cirq.Z(names[place(id_)]) for id_ in on) for on in groups]
        words = ["".join("IZ"[id_ in on] for id_ in probe.measured) for on in groups]
        values = qhw.expectations(probe.with_device(chip), strings).value
        runs.append((probe, dict(zip(words, values, strict=True))))
    errors, _ = errors_of(qhw.fit_device(device, runs, "cirq"), chip)
    assert len(errors) == 20 + 19
    assert np.abs(errors).max() < 1


def test_a_result_that_depends_on_too_many_qubits_is_refused():
    circuit = random_circuit(qhw.load_device("ibm-kingston"), 10, 12, 0)
    with pytest.raises(LimitError, match="probe_circuits"):
        qhw.fit_device("ibm-kingston", [(circuit, {"0" * 10: 5})], "cirq")


@pytest.mark.parametrize(
    ("result", "bit_order", "message"),
    [
        ({"00": 5}, None, "State the bit order"),
        ({"ZI": 0.5}, None, "State the bit order"),
        ({"00": 5}, "big", "bit order"),
        ({"XI": 0.5}, "cirq", "change of basis"),
        ([0.1, 0.2, 0.3], None, "needs ⟨Z⟩ of each"),
        ([0.1, 1.2], None, "before any mitigation"),
        ([0.1, float("nan")], None, "from −1 to 1"),
        ([0.1, 0.2], "qiskit", "Leave the bit order out"),
    ],
)
def test_a_bad_result_is_refused(result, bit_order, message):
    with pytest.raises(InputError, match=message):
        qhw.fit_device(MANILA, [(qhw.probe_circuits(MANILA, [0, 1])[0], result)], bit_order)


@pytest.mark.parametrize("runs", [[], None, [(cirq.Circuit(), {"0": 1})]])
def test_what_is_no_list_of_runs_is_refused(runs):
    with pytest.raises(InputError, match="Compiled"):
        qhw.fit_device(MANILA, runs, "cirq")
