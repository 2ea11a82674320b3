from dataclasses import replace

import cirq
import numpy as np
import pytest

import qhw
from qhw.core.errors import InputError
from qhw.simulate import Request

a, b = cirq.LineQubit.range(2)
BELL = cirq.Circuit(cirq.H(a), cirq.CNOT(a, b))


def test_each_set_of_bases_shares_its_shots_by_weight():
    observables = [cirq.Z(a) * cirq.Z(b), cirq.X(a) * cirq.X(b), cirq.Z(a)]
    plan = Request(qhw.compile(BELL, "ibm-manila"), observables, mitigation="zne").plan()
    assert [run.noise_factor for run in plan.runs] == [1, 3, 5] * 2
    assert [run.circuit.two_qubit_count for run in plan.runs] == [1, 3, 5] * 2
    assert plan.shares(2800) == [1500, 1000, 300] * 2
    with pytest.raises(InputError, match="at least"):
        plan.shares(10)


def test_readout_correction_assumes_the_calibration_from_before_a_drift(tmp_path):
    device = qhw.what_if_device("line", 2, one_qubit_error=0, readout_error=(0.02, 0.06))
    qhw.save_device(qhw.drifted_device(device, spread=0.5, seed=1), tmp_path / "drifted.json")
    drifted = qhw.load_device(tmp_path / "drifted.json")
    compiled = qhw.compile(cirq.Circuit(cirq.X(a)), device)
    true_error = drifted.qubit[compiled.measured[0]].readout_1_to_0
    wanted = (1 - true_error - 0.02) / (1 - 0.02 - 0.06)
    assert abs(wanted - 1) > 0.005
    found = qhw.probabilities(compiled.with_device(drifted), mitigation="readout")
    assert found.value[1] == pytest.approx(wanted, abs=1e-6)
    recalibrated = compiled.with_device(replace(drifted, assumed=None))
    assert qhw.probabilities(recalibrated, mitigation="readout").value[1] == pytest.approx(1)


def test_a_mitigation_that_changes_between_calls_is_asked_again():
    class Gain:
        factor = 2.0

        def __call__(self, plan):
            return plan.replacing(lambda run: [replace(run, weight=self.factor * run.weight)])

    compiled, gain = qhw.compile(BELL, "ibm-manila"), Gain()
    first = qhw.probabilities(compiled, mitigation=gain)
    gain.factor = 3.0
    np.testing.assert_allclose(first.value, 2 * first.raw.value)
    np.testing.assert_allclose(
        qhw.probabilities(compiled, mitigation=gain).value, 1.5 * first.value
    )
