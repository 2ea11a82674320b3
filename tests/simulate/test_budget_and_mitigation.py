import json
from pathlib import Path

import cirq
import numpy as np
import pytest
import sympy
from helpers import GATE_SETS, device_with, random_circuit, random_values

import qhw
from qhw.compiler.folding import folded
from qhw.noise import SOURCES
from qhw.simulate import effects

a, b, c = cirq.LineQubit.range(3)
GHZ = cirq.Circuit(cirq.H(a), cirq.CNOT(a, b), cirq.CNOT(b, c))


@pytest.mark.parametrize(
    "observables", [None, [cirq.Z(a) * cirq.Z(c), cirq.X(a) * cirq.X(b) * cirq.X(c)]]
)
@pytest.mark.parametrize("device", ["google-willow", "ibm-manila", "quantinuum-h2"])
def test_each_sources_share_is_what_switching_it_off_gains(device, observables):
    compiled = qhw.compile(GHZ, device)

    def deviation(noise):
        if observables is None:
            return (
                np.abs(
                    qhw.probabilities(compiled, noise=noise).value - np.eye(8)[[0, 7]].mean(0)
                ).sum()
                / 2
            )
        return np.abs(qhw.expectations(compiled, observables, noise=noise).value - 1).mean()

    found = qhw.error_budget(compiled, observables)
    whole = deviation(None)
    assert found.method == "adjoint"
    assert found.deviation == pytest.approx(whole, abs=1e-5)
    for source in SOURCES:
        gain = whole - deviation(qhw.Noise(without=source))
        assert found.by_source[source] == pytest.approx(gain, abs=0.05 * whole + 1e-5), source
    assert abs(found.remainder) < 0.12 * whole
    assert sum(found.by_qubit.values()) + sum(found.by_coupler.values()) == pytest.approx(
        sum(found.by_source.values())
    )


def test_the_adjoint_sweep_agrees_with_one_run_for_each_term(monkeypatch):
    circuit = random_circuit(3, width=3, gates=6)
    compiled, values = qhw.compile(circuit, "ibm-kingston"), random_values(circuit, 0, 3)
    quick = qhw.error_budget(compiled, params=values)
    monkeypatch.setattr(effects, "_MOST_ADJOINT_QUBITS", 0)
    slow = qhw.error_budget(compiled, params=values)
    assert slow.method == "switching off"
    assert quick.terms == pytest.approx(slow.terms, abs=0.02 * slow.deviation)


@pytest.mark.parametrize("gate", GATE_SETS)
def test_folding_triples_the_native_gates_and_keeps_the_result(gate):
    circuit = random_circuit(7, width=3, gates=8)
    compiled, values = qhw.compile(circuit, device_with(gate)), random_values(circuit, 1)
    longer = folded(compiled, 3)
    assert longer.two_qubit_count == 3 * compiled.two_qubit_count > 0
    found = qhw.probabilities(longer, values, noise=qhw.Noise(0)).value
    np.testing.assert_allclose(found, qhw.probabilities(circuit, values).value, atol=2e-5)


def test_readout_correction_is_exact_and_extrapolation_removes_most_of_the_rest():
    compiled, ideal = qhw.compile(GHZ, "ibm-manila"), qhw.probabilities(GHZ).value
    corrected, both = (
        qhw.probabilities(compiled, mitigation=m) for m in ("readout", "readout+zne")
    )
    clean = qhw.probabilities(compiled, noise=qhw.Noise(without="readout"))
    np.testing.assert_allclose(corrected.value, clean.value, atol=1e-6)
    np.testing.assert_allclose(both.raw.value, qhw.probabilities(compiled).value, atol=1e-6)
    assert np.abs(both.value - ideal).sum() < 0.15 * np.abs(corrected.value - ideal).sum()


@pytest.mark.parametrize("mitigation", [None, "readout", "readout+zne"])
def test_standard_errors_match_the_scatter_of_repeated_runs(mitigation):
    compiled = qhw.compile(GHZ + cirq.rz(sympy.Symbol("t"))(a), "ibm-manila")
    many = {"t": np.zeros(2000)}
    found = qhw.expectations(
        compiled, cirq.Z(a) * cirq.Z(c), many, shots=6000, mitigation=mitigation, seed=0
    )
    assert found.stderr.mean() == pytest.approx(found.value.std(), rel=0.06)
    assert found.unphysical == (mitigation is not None)


def test_the_command_prints_and_draws_the_budget(cli):
    cirq.to_json(GHZ, "ghz.json")
    options = ["--device", "ibm-manila", "--mitigation", "readout", "--map", "map.png"]
    found = json.loads(cli("simulate", "ghz.json", *options, "--json").out)
    assert max(found["budget"]["by_source"].items(), key=lambda item: item[1])[0] == "readout"
    assert found["mitigated"]["distance_from_ideal"] < found["noisy"]["distance_from_ideal"]
    assert Path("map.png").read_bytes().startswith(b"\x89PNG")
    assert "remainder" in cli("simulate", "ghz.json", *options).out
