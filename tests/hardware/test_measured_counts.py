"""Counts that come back, against the prediction."""

import cirq
import numpy as np
import pandas as pd
import pytest
import sympy
from aer_chip import LOPSIDED, a, b, c, run_on_aer

import qhw
from qhw import hardware
from qhw.core.errors import InputError
from qhw.simulate.request import Request


@pytest.mark.parametrize("observables", [None, [cirq.X(a) * cirq.X(b), cirq.Z(c) + 2]])
def test_counts_in_every_form_give_the_predicted_values(tmp_path, observables):
    circuit = cirq.Circuit(cirq.ry(sympy.sin(sympy.Symbol("t")))(a), LOPSIDED[1:-1], cirq.X(c))
    circuit += cirq.measure(b, c, a, invert_mask=(True,))
    request = Request(
        qhw.compile(circuit, "ibm-manila"), observables, {"t": [0.5, 2]}, 6000, "readout+zne"
    )
    folder = hardware.export_request(request, tmp_path / "job")
    counts = run_on_aer(folder)
    found = hardware.measured_values(folder, counts, "qiskit")
    predicted = pd.read_csv(folder / "prediction.csv").to_numpy()[:, 1:]
    assert (np.abs(found.value - predicted) < 4 * found.stderr + 0.01).all()

    rows = [(name, bits[::-1], n) for name, seen in counts.items() for bits, n in seen.items()]
    pd.DataFrame(rows, columns=["Circuit", "Bits", "Count"]).to_csv(
        tmp_path / "counts.csv", sep=";", index=False
    )
    results = [
        cirq.ResultDict(
            measurements={
                "m": np.repeat(
                    [list(map(int, bits[::-1])) for bits in seen], list(seen.values()), 0
                )
            }
        )
        for seen in counts.values()
    ]
    cirq.to_json(results, tmp_path / "results.json")
    for form in ((tmp_path / "counts.csv", "cirq"), (results,), (tmp_path / "results.json",)):
        np.testing.assert_allclose(hardware.measured_values(folder, *form).value, found.value)


def test_missing_and_mismatched_circuits_are_named(tmp_path):
    circuit = cirq.rx(sympy.Symbol("t"))(a) + LOPSIDED
    request = Request(qhw.compile(circuit, "ibm-manila"), None, {"t": [0, 1]}, 10)
    folder, good = hardware.export_request(request, tmp_path), {"010": 10}
    for counts, order, message in [
        (
            {"circuit0-0": good, "other": good},
            "cirq",
            "missing for circuit0-1. The job has no circuit other",
        ),
        ([good, {"10": 10}], "cirq", "circuit0-1 measures 3 bits"),
        ([good, {"010": 0.5}], "cirq", "not a count"),
        ([good], "cirq", "has 2 circuits"),
        ([good, good], None, "State the bit order"),
    ]:
        with pytest.raises(InputError, match=message):
            hardware.measured_values(folder, counts, order)
    with pytest.raises(InputError, match="not empty"):
        hardware.export_request(request, tmp_path)


@pytest.mark.parametrize("scale", [0.4, 1, 3])
def test_compare_recovers_the_true_noise_scale(scale):
    bits = qhw.sample(qhw.compile(LOPSIDED, "ibm-manila"), 50_000, noise=qhw.Noise(scale), seed=1)
    found = qhw.compare_counts(LOPSIDED, bits, "ibm-manila")
    low, high = found.scale_interval
    assert 0.85 * scale < low < scale < high < 1.15 * scale
    assert (found.distance < found.shot_noise_limit) == (scale == 1)
