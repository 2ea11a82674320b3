import json

import cirq
import numpy as np
import pytest
from verdict_cases import FLIP, GHZ, Q, chip, qcnn, with_readouts

import qhw
from qhw.core.errors import InputError
from qhw.hardware import export_request
from qhw.verdicts import CircuitSubject

Z = cirq.Z(Q[0])
PARITY = cirq.Z(Q[0]) * cirq.Z(Q[3])
NOISY = chip(0.04, 0.04)


def advised(circuit, device, *args, **options):
    usual = {"seed": 0, "shots": 4000, "others": [], "effort": 0.2}
    return qhw.advise(circuit, device, *args, **usual | options)


def on_other_days(request, days=5):
    target = request.target
    drifted = (target.with_device(qhw.drifted_device(target.device, seed=s)) for s in range(days))
    return np.array([request._replace(target=one).simulate(seed=1).value for one in drifted])


@pytest.fixture(scope="module")
def advice():
    return advised(GHZ, NOISY, PARITY, others=[chip(0.3, 0.3), chip(1e-3, 1e-4, name="better")])


def test_the_first_remedy_wins_back_most_on_chips_that_it_has_not_seen(advice):
    before = on_other_days(qhw.simulate.Request(qhw.compile(GHZ, NOISY), PARITY, None, 4000))
    after = on_other_days(advice[0].request)
    assert advice.before.verdict == "fails"
    assert advice[0].equal_time
    assert np.abs(1 - after).mean() < np.abs(1 - before).mean() / 3


def test_a_remedy_s_interval_allows_for_the_drift(advice):
    remedy = advice[0]
    runs = on_other_days(remedy.request, 20)
    assert np.mean((remedy.low <= runs) & (runs <= remedy.high)) >= 0.7
    assert remedy.high - remedy.low > 1.2 * 2 * 1.96 * remedy.request.simulate(seed=0).stderr


def test_mitigations_get_no_more_time_on_the_chip(advice):
    before = qhw.bill(qhw.compile(GHZ, NOISY), 4000).seconds
    equal = [remedy for remedy in advice if remedy.equal_time]
    assert any(remedy.bill.circuits > 1 for remedy in equal)
    for remedy in equal:
        assert remedy.bill == qhw.bill(remedy.request)
        assert 0.99 * before < remedy.bill.seconds <= before


def test_the_best_other_device_is_offered(advice):
    (moved,) = (remedy for remedy in advice if remedy.device != NOISY)
    assert (moved.device.name, moved.verdict) == ("better", "survives")
    assert moved.changes.startswith("Move to better")


def test_each_line_of_code_does_what_its_request_does(advice):
    for remedy in advice:
        names = {"qhw": qhw, "circuit": GHZ, "observables": PARITY, "device": remedy.device}
        found = eval(f"{remedy.code[:-1]}, seed=7)", names)
        assert found.value == remedy.request.simulate(seed=7).value


def test_a_remedy_can_be_exported(advice, tmp_path):
    export_request(advice[0].request, tmp_path / "job")
    assert json.loads((tmp_path / "job" / "job.json").read_text())


def test_advice_is_plain_data_too(advice):
    data = json.loads(json.dumps(advice.as_dict(), allow_nan=False))
    assert [remedy["code"] for remedy in data["remedies"]] == [remedy.code for remedy in advice]


def test_a_qcnn_s_one_readout_is_moved_off_a_bad_qubit():
    good = chip(0.002, 0.001)
    read = qhw.compile(qcnn(Q), good).end[3]
    device = with_readouts(good, [0.15 if qubit == read else 0.002 for qubit in range(4)])
    assert qhw.compile(qcnn(Q), device).end[3] == read
    first = advised(qcnn(Q), device, cirq.Z(Q[3]))[0]
    assert first.changes.startswith("Place the circuit for its observables")
    assert "observables=observables" in first.code
    assert first.request.target.end[3] != read


def test_a_qubit_that_waits_in_a_drifting_field_is_decoupled():
    circuit = cirq.Circuit(cirq.H(Q[0]), cirq.wait(Q[0], nanos=4000), cirq.H(Q[0]))
    first = advised(circuit, chip(jitter_khz=60, qubits=1), Z)[0]
    assert "decoupling" in first.changes
    assert first.verdict == "survives"


def test_gates_that_do_less_than_their_errors_are_dropped():
    ring = [cirq.ZZ(a, b) ** 0.01 for a, b in [(Q[0], Q[2]), (Q[1], Q[3]), (Q[0], Q[3])]]
    circuit = cirq.Circuit(cirq.rx(0.4).on_each(Q), [[ring, cirq.rx(0.2).on_each(Q)]] * 2)
    first = advised(circuit, chip(two_qubit=0.03), effort=0.4)[0]
    assert "approximate=True" in first.code
    assert first.verdict == "survives"


def test_a_tolerance_below_the_shot_noise_asks_for_more_shots():
    circuit = cirq.Circuit(cirq.rx(1)(Q[0]))
    first = advised(circuit, chip(qubits=1), Z, within=0.002, shots=1000)[0]
    assert (first.verdict, first.equal_time, first.request.mitigation) == ("survives", False, None)
    assert 1.96 * np.sin(1) / 0.002 < first.request.shots**0.5 < 10 * 1.96 * np.sin(1) / 0.002


def test_where_nothing_helps_it_says_what_error_rate_would():
    step = cirq.CZ(*Q[:2]), qhw.barrier(*Q[:2])
    circuit = cirq.Circuit(cirq.X(Q[0]), [step] * 40)
    advice = advised(circuit, chip(two_qubit=0.3, qubits=2), Z)
    assert advice == []
    assert "Nothing that was tried helps" in str(advice)
    needed, now = advice.needed_errors["two-qubit"]
    assert now == 0.3
    (verdict,) = qhw.assess(circuit, chip(two_qubit=needed, qubits=2), Z, explain=False)
    assert verdict.kept == pytest.approx(0.9, abs=0.01)


def test_a_survivor_needs_no_remedy():
    advice = advised(FLIP, chip(1e-4), Z)
    assert advice == []
    assert "needs no remedy" in str(advice)


def test_a_circuit_that_does_not_fit_is_sent_elsewhere():
    (remedy,) = advised(GHZ, chip(qubits=2), others=[chip(qubits=3), chip(1e-3, name="wide")])
    assert (remedy.changes, remedy.verdict) == ("Move to wide.", "survives")


def test_a_winner_that_was_only_lucky_is_not_confirmed():
    class Lucky(CircuitSubject):
        """Mitigations work on the search's seed alone."""

        lucky = None

        def evaluate(self, compiled, noise, shots, mitigation, seed):
            self.lucky = self.lucky or seed
            return super().evaluate(
                compiled, noise, 4000, mitigation if seed == self.lucky else None, seed
            )

    assert advised(CircuitSubject(FLIP, Z), chip(0.1, qubits=1))
    assert advised(Lucky(FLIP, Z), chip(0.1, qubits=1)) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [({"effort": 0}, "effort"), ({"drift": -1}, "drift"), ({"others": ["ibm-manila"]}, "Compiled")],
)
def test_bad_arguments_are_refused_by_name(options, message):
    with pytest.raises(InputError, match=message):
        advised(qhw.compile(FLIP, NOISY), NOISY, Z, **options)
