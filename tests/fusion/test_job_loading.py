from dataclasses import replace

import cirq
import numpy as np
import pytest

import qhw
from qhw.simulate import run_reversible, twirled_rows


def test_a_jobs_prediction_counts_the_pulses_that_load_its_bits():
    a, b = cirq.LineQubit.range(2)
    chip = qhw.what_if_device("line", 2, one_qubit_error=0.02, two_qubit_error=0, readout_error=0)
    chip = replace(chip, one_qubit_gates=("sx", "x"))
    compiled = qhw.compile(cirq.Circuit(cirq.CNOT(a, b), cirq.measure(a)), chip, blocks=True)
    inputs = {a: np.array([0, 1])}
    exact = qhw.probabilities(*twirled_rows(compiled, inputs, seed=0)).value[:, 1]
    found = run_reversible(compiled, inputs, shots=100_000, seed=0, by_rotation=True).value[0]
    assert exact[0] > 0.02
    assert found == pytest.approx(exact, abs=0.003)
