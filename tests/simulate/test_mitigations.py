from dataclasses import replace

import cirq
import numpy as np
import pytest
import sympy

import qhw
from qhw.core.errors import InputError, LimitError
from qhw.hardware import export_request, measured_values
from qhw.simulate import (
    Decoupling,
    ErrorCancellation,
    Extrapolation,
    Request,
    Twirling,
    all_zeros,
    in_order,
    name_of,
)

a, b, c = cirq.LineQubit.range(3)
t = sympy.Symbol("t")
ZZ = cirq.Z(a) * cirq.Z(b)


def chip(**figures):
    perfect = {"one_qubit_error": 0, "two_qubit_error": 0, "readout_error": 0}
    return qhw.what_if_device("line", 3, **perfect | figures)


def echoes(gates, device, angle=0.0):
    """Ideally ⟨Z_a⟩ = cos(angle), after an even number of CZ gates that do not cancel."""
    idle = [[cirq.CZ(a, b), qhw.barrier(a, b)] for _ in range(gates)]
    circuit = cirq.Circuit(cirq.H(a), cirq.H(b), idle, cirq.H(a), cirq.H(b), cirq.ry(angle)(a))
    return qhw.compile(circuit, device, layout=[0, 1])


def with_phase_error(device, phi):
    return replace(device, couplers=tuple(replace(c, phi_error=phi) for c in device.couplers))


def test_twirling_lets_extrapolation_remove_a_coherent_error():
    compiled = echoes(10, with_phase_error(chip(), 0.1))
    folded_only = qhw.expectations(compiled, cirq.Z(a), mitigation="zne-linear")
    twirled_only = qhw.expectations(compiled, cirq.Z(a), mitigation=Twirling(64))
    both = qhw.expectations(compiled, cirq.Z(a), mitigation=[Twirling(64), "zne-linear"])
    assert 1 - twirled_only.value > 5 * twirled_only.stderr
    assert folded_only.raw.value < 0.85
    assert abs(folded_only.value - 1) > 0.1
    assert abs(both.value - 1) < 2 * both.stderr < 0.015


@pytest.mark.parametrize("shots", [None, 800])
def test_error_bars_cover_the_scatter_between_instances(shots):
    compiled = echoes(4, with_phase_error(chip(readout_error=0.05), 0.2), angle=1.0)
    found = [
        qhw.expectations(compiled, cirq.Z(a), shots=shots, mitigation=Twirling(8, seed), seed=seed)
        for seed in range(25)
    ]
    scatter = np.std([one.value for one in found], ddof=1)
    assert 0.8 < np.sqrt(np.mean([one.stderr**2 for one in found])) / scatter < 1.8


def test_decoupling_by_name_covers_the_wait_before_a_change_of_basis():
    compiled = qhw.compile(cirq.Circuit(cirq.H(a), cirq.wait(a, nanos=5000)), chip(jitter_khz=50))
    found = qhw.expectations(compiled, cirq.X(a), mitigation="dd-xy4")
    assert found.raw.value < 0.4
    assert found.value > 0.999


@pytest.mark.parametrize("factors", [(1, 3), (1, 1.5, 2)])
def test_an_exponential_fit_is_exact_for_depolarising(factors):
    compiled = echoes(8, chip(two_qubit_error=0.04), angle=0.7)
    fit = Extrapolation(factors, "exponential")
    found = qhw.expectations(compiled, cirq.Z(a) + 2, mitigation=fit).value
    assert found == pytest.approx(np.cos(0.7) + 2, abs=1e-4)
    wanted = [np.cos(0.35) ** 2, 0, np.sin(0.35) ** 2, 0]
    assert qhw.probabilities(compiled, mitigation=fit).value == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize(("fit", "degree"), [("linear", 1), ("polynomial", 2)])
def test_the_other_fits_are_numpys(fit, degree):
    factors = np.array([1, 2, 3])
    points = (1 - 0.04 * 16 / 15) ** (8 * factors)
    compiled = echoes(8, chip(two_qubit_error=0.04))
    found = qhw.expectations(compiled, ZZ, mitigation=Extrapolation(factors, fit)).value
    assert found == pytest.approx(np.polyfit(factors, points, degree)[-1], abs=1e-5)


def test_an_exponential_fits_error_bars_are_its_scatter():
    compiled = echoes(8, chip(two_qubit_error=0.04), angle=t)
    options = {"shots": 4000, "mitigation": "zne-exponential", "seed": 0}
    found = qhw.expectations(compiled, cirq.Z(a), {"t": np.zeros(400)}, **options)
    assert found.stderr.mean() == pytest.approx(found.value.std(), rel=0.12)


def test_an_exponential_fit_to_shot_noise_falls_back_on_the_line():
    compiled = echoes(8, chip(two_qubit_error=0.04), angle=t)
    exponential, line = (
        qhw.expectations(
            compiled, cirq.Z(a), {"t": np.full(300, np.pi / 2)}, shots=400, mitigation=m, seed=0
        )
        for m in ("zne-exponential", "zne-linear")
    )
    assert 0.4 < np.isclose(exponential.value, line.value).mean() < 0.7
    assert (np.abs(exponential.value) < 1.96 * exponential.stderr).mean() > 0.9


@pytest.mark.parametrize("mitigation", ["zne-exponential", "rescale+twirl(instances=2)"])
def test_gradients_go_through_it(mitigation):
    compiled = echoes(4, chip(two_qubit_error=0.05, t1_us=2, readout_error=(0.01, 0.1)), angle=t)
    f = qhw.QuantumFunction(compiled, cirq.Z(a), mitigation=mitigation)
    wanted = (f([0.61]) - f([0.59]))[0] / 0.02
    assert f.value_and_grad([0.6])[1][0] == pytest.approx(wanted, abs=3e-4)


@pytest.mark.parametrize(
    "mitigation", ["zne-exponential", "rescale", "dd+twirl(instances=2)+pec(instances=8)"]
)
def test_kernels_go_through_it(mitigation):
    x, y = sympy.symbols("x y")
    there, back = [cirq.ry(x)(a), cirq.CNOT(a, b)], [cirq.CNOT(a, b), cirq.ry(-y)(a)]
    device = chip(two_qubit_error=0.05, readout_error=(0.01, 0.1), zz_khz=500)
    compiled = qhw.compile(cirq.Circuit(there, qhw.barrier(a, b), back), device)
    xs, ys = {"x": np.array([0.3])}, {"y": np.array([0.3, 1.0, 2.0])}
    options = {"noise": None, "shots": None, "engine": None, "trajectories": 1, "rng": None}
    found = all_zeros(compiled, xs, ys, mitigation=mitigation, **options)
    wanted = qhw.probabilities(compiled, {"x": 0.3} | ys, mitigation=mitigation).value[:, 0]
    assert found[0] == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize("mitigation", ["rescale", "readout+rescale", "rescale+zne"])
def test_rescaling_restores_a_clifford_circuit(mitigation):
    device = chip(one_qubit_error=0.01, two_qubit_error=0.04, readout_error=0.03)
    ghz = qhw.compile(cirq.Circuit(cirq.H(a), cirq.CNOT(a, b), cirq.CNOT(b, c)), device)
    observables = [ZZ, 1 + cirq.X(a) * cirq.X(b) * cirq.X(c) - 0.5 * cirq.Z(b) * cirq.Z(c)]
    assert qhw.expectations(ghz, observables, mitigation=mitigation).value == pytest.approx(
        [1, 1.5], abs=1e-4
    )
    found = qhw.probabilities(ghz, mitigation=mitigation).value
    assert found[[0, 7]] == pytest.approx([0.5, 0.5], abs=2e-3)
    assert found.sum() == pytest.approx(1, abs=1e-5)


def test_rescaling_divides_by_the_slope_of_noisy_against_ideal_values():
    symbols = iter(sympy.symbols("w:18"))
    circuit = cirq.Circuit(
        [[turn(next(symbols))(q) for turn in (cirq.ry, cirq.rz) for q in (a, b, c)], cirq.CZ(*pair)]
        for pair in ((a, b), (b, c), (a, b))
    )
    compiled = qhw.compile(circuit, chip(one_qubit_error=0.01, two_qubit_error=0.08))
    rng = np.random.default_rng(0)
    params = {name: rng.uniform(0, 2 * np.pi, 2000) for name in compiled.symbols}
    ideal = qhw.expectations(circuit, cirq.X(a), params).value
    found = qhw.expectations(compiled, cirq.X(a), params, mitigation="rescale")
    assert found.raw.value @ ideal / (ideal @ ideal) < 0.85
    assert found.value @ ideal / (ideal @ ideal) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("mitigation", ["rescale", "pec(instances=200)"])
def test_it_works_from_the_calibration_before_a_drift(mitigation):
    drifted = replace(chip(two_qubit_error=0.04), assumed=chip(two_qubit_error=0.01))
    found = qhw.expectations(echoes(4, drifted), ZZ, mitigation=mitigation)
    wanted = ((1 - 0.04 * 16 / 15) / (1 - 0.01 * 16 / 15)) ** 4
    assert found.value == pytest.approx(wanted, abs=1e-5 + 3 * found.stderr)
    assert found.stderr < 0.005


def test_cancellation_inverts_gate_errors_and_dephasing():
    compiled = echoes(4, chip(one_qubit_error=0.01, two_qubit_error=0.03, t2_us=3), angle=0.5)
    found = qhw.expectations(compiled, ZZ, mitigation=ErrorCancellation(200))
    assert np.cos(0.5) - found.raw.value > 0.15
    assert abs(found.value - np.cos(0.5)) < 3 * found.stderr < 0.06
    assert qhw.probabilities(compiled, mitigation="pec").value.sum() == pytest.approx(1, abs=1e-5)


def test_cancellation_states_its_cost_and_refuses_an_absurd_one():
    request = Request(echoes(4, chip(two_qubit_error=0.03)), mitigation="pec")
    wanted = (1 - 0.03 * 16 / 15) ** (-4 * 15 / 4)
    plain = request._replace(mitigation=None).plan()
    assert ErrorCancellation().overhead(plain) == pytest.approx(wanted)
    assert sum(abs(run.weight) for run in request.plan().runs) ** 2 == pytest.approx(wanted)
    assert sum(request.plan().shares(200)) == 200
    with pytest.raises(LimitError, match="times the shots"):
        request._replace(target=echoes(40, chip(two_qubit_error=0.2))).plan()


def test_any_order_gives_the_sound_one_and_a_name_that_reads_back():
    given = [Decoupling("xy4"), Twirling(4, 7), "readout", ErrorCancellation(most_overhead=1e20)]
    found = in_order([*given, Extrapolation([2.5, 1], "linear")])
    kinds = [name.partition("(")[0] for name in name_of(found).split("+")]
    assert kinds == ["readout", "zne", "pec", "twirl", "dd-xy4"]
    assert in_order(name_of(found)) == found


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("dd+dd-xy4", "two kinds"),
        ("pec+rescale", "same errors"),
        ("zne(factors=(1, 1))", "different numbers"),
        ("zne(fit='cubic')", "polynomial"),
        ("zne(1, 3)", "Cannot read"),
        ("twirl(seed=len('x'))", "Cannot read"),
        ("twirl(instance=3)", "instances"),
        ("twirl(instances=1)", "from 2"),
    ],
)
def test_bad_mitigations_are_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        in_order(text)


def test_an_exported_job_holds_it_and_measured_counts_go_through_it(tmp_path):
    compiled = echoes(4, chip(two_qubit_error=0.04, readout_error=0.02), angle=0.7)
    methods = [Twirling(2), Extrapolation((1, 2), "exponential"), "readout+dd"]
    request = Request(compiled, [cirq.Z(a)], shots=10**6, mitigation=methods)
    export_request(request, tmp_path)
    counts = [
        {f"{bit}": round(10**6 * p) for bit, p in enumerate(qhw.probabilities(run.compiled).value)}
        for run in request.plan().runs
    ]
    found = measured_values(tmp_path, counts, "cirq")
    assert found.value[0, 0] == pytest.approx(np.cos(0.7), abs=1e-4)
    assert qhw.bill(request).circuits == len(list(tmp_path.glob("*.qasm"))) == 4
