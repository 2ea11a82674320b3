"""Static ZZ, detuning, layers, scheduling and errors that grow with an angle, against closed forms."""

import math
from dataclasses import dataclass, replace

import cirq
import numpy as np
import pytest
import sympy
from helpers import cirq_probabilities, device_with, numerical_gradient

import qhw
from qhw.core.errors import InputError, TwirledWarning
from qhw.device.fidelity import jitter_khz
from qhw.noise import Depolarize, Draws, Source
from qhw.qsvm import QuantumKernel
from qhw.simulate import run_reversible
from qhw.simulate.reversible import twirled_rows

q = cirq.LineQubit.range(6)
t = sympy.Symbol("t")
PERFECT = {"one_qubit_error": 0, "two_qubit_error": 0, "readout_error": 0, "one_qubit_ns": 0}
NOISY_ENGINES = ["transfer", "qsim-density-matrix", "qsim-trajectories"]


def chip(gate="cz", topology="line", qubit=None, coupler=None, whole=None, **figures):
    device = device_with(gate, topology, **PERFECT | figures)
    return replace(
        device,
        qubits=tuple(replace(one, **qubit or {}) for one in device.qubits),
        couplers=tuple(replace(one, **coupler or {}) for one in device.couplers),
        **whole or {},
    )


def as_is(device, *ops):
    return qhw.compile(cirq.Circuit(ops), device, as_is=True)


def fringe(compiled, qubit, **options):
    """⟨X⟩ + i⟨Y⟩."""
    return qhw.expectations(compiled, [cirq.X(qubit), cirq.Y(qubit)], **options).value @ [1, 1j]


def turned(khz, micros):
    return np.exp(-2e-3j * math.pi * khz * micros)


@pytest.mark.parametrize("khz", [-54.5, 30])
def test_static_zz_has_its_sign_and_needs_an_excited_neighbour(khz):
    device, wait = chip(coupler={"zz_khz": khz}), cirq.wait(*q[:3], micros=2)
    plus = cirq.Y(q[0]) ** 0.5
    shifted = as_is(device, plus, cirq.X(q[1]), wait)
    assert fringe(shifted, q[0]) == pytest.approx(turned(khz, 2), abs=1e-5)
    assert fringe(shifted, q[0], noise=qhw.Noise(3)) == pytest.approx(turned(3 * khz, 2), abs=1e-5)
    assert fringe(as_is(device, plus, cirq.X(q[2]), wait), q[0]) == pytest.approx(1, abs=1e-5)
    for without in ("zz", "coherent"):
        assert fringe(shifted, q[0], noise=qhw.Noise(without=without)) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("control", [0, 1])
def test_an_echoed_gate_cancels_zz_on_its_qubits_and_halves_it_beside_them(control):
    device = chip("cx", coupler={"zz_khz": -50}, two_qubit_ns=1000)
    start = [cirq.X(q[0]) ** 0.5, cirq.S(q[0]), [cirq.X(q[1])] * control, qhw.barrier(*q[:3])]
    beside = as_is(device, start, cirq.CNOT(q[1], q[2]), qhw.barrier(*q[:3]))
    assert fringe(beside, q[0]) == pytest.approx(turned(-25, 1), abs=1e-5)
    start = [cirq.X(q[1]) ** 0.5, cirq.S(q[1]), cirq.X(q[0]), qhw.barrier(*q[:3])]
    own = as_is(device, start, [cirq.CNOT(q[1], q[2])] * 2)
    assert fringe(own, q[1]) == pytest.approx(1, abs=1e-5)


def test_a_cz_is_not_echoed_and_is_calibrated_with_its_own_shift():
    device = chip(coupler={"zz_khz": -50}, two_qubit_ns=1000)
    start = [cirq.Y(q[1]) ** 0.5, cirq.X(q[0]), qhw.barrier(*q[:3])]
    beside = as_is(device, start, cirq.CZ(q[1], q[2]))
    assert fringe(beside, q[1]) == pytest.approx(turned(-50, 1), abs=1e-5)
    assert fringe(as_is(device, start, [cirq.CZ(*q[:2])] * 2), q[1]) == pytest.approx(1, abs=1e-5)


def test_a_fixed_detuning_turns_as_a_shift_does():
    ramsey = as_is(chip(qubit={"detuning_khz": 70}), cirq.Y(q[0]) ** 0.5, cirq.wait(q[0], micros=3))
    assert fringe(ramsey, q[0]) == pytest.approx(turned(70, 3), abs=1e-5)


@pytest.mark.parametrize("engine", NOISY_ENGINES)
def test_ramsey_and_echo_decay_in_their_own_times(engine):
    device = chip(t1_us=40, t2_us=19.2, qubit={"jitter_khz": jitter_khz(8.5, 19.2)})
    half, plus = cirq.wait(q[0], nanos=4250), cirq.Y(q[0]) ** 0.5
    for middle, wanted in (([], 1 / math.e), (cirq.X(q[0]), math.exp(-8.5 / 19.2))):
        compiled = as_is(device, plus, half, middle, half)
        found = qhw.expectations(compiled, cirq.X(q[0]), engine=engine, seed=0)
        assert found.value == pytest.approx(wanted, abs=1e-3 + 4 * found.stderr)
        shots = qhw.expectations(compiled, cirq.X(q[0]), engine=engine, shots=4000, seed=0)
        assert shots.value == pytest.approx(wanted, abs=4 * shots.stderr)


@pytest.mark.parametrize("phase", [0.2, 0.6, 1.4, 2.5])
@pytest.mark.parametrize("variables", [1, 2, 4, 8])
def test_the_draws_stand_for_independent_gaussians(variables, phase):
    draws = Draws.of(phase * np.eye(variables))
    directions = np.random.default_rng(0).normal(size=(variables, 300))
    fringes = np.cos(draws.offsets @ (directions / np.linalg.norm(directions, axis=0)))
    errors = np.abs(draws.weights @ fringes - math.exp(-(phase**2) / 2))
    assert (errors < 1e-3 + 1.96 * np.sqrt(draws.variance(fringes)[0])).mean() > 0.85
    assert np.median(errors) < (0.004 if phase < 1 else 0.035)


def test_gradients_and_the_budget_know_what_is_drawn():
    device = chip(qubit={"jitter_khz": 40})
    compiled = as_is(device, cirq.ry(t)(q[0]), cirq.wait(q[0], micros=2), cirq.Y(q[0]) ** -0.5)
    kept = math.exp(-((2e-3 * math.pi * 40 * 2) ** 2) / 2)
    for engine in (None, "transfer", "qsim"):
        value, (slope,) = qhw.QuantumFunction(compiled, cirq.Z(q[0]), engine=engine).value_and_grad(
            [1]
        )
        assert [value, slope] == pytest.approx([kept * math.sin(1), kept * math.cos(1)], abs=5e-4)
    budget = qhw.error_budget(compiled, cirq.Z(q[0]), {"t": 1})
    assert budget.terms["detuning", (0,)] == pytest.approx((1 - kept) * math.sin(1), abs=5e-4)
    with pytest.warns(TwirledWarning, match="detuning"):
        exported = qhw.noisy_circuit(compiled)
    assert cirq_probabilities(exported, {"t": 1}) @ [1, -1] == pytest.approx(kept * math.sin(1))


def test_the_budget_gives_a_coherent_error_what_its_removal_gains():
    ramsey = [
        cirq.Y(q[0]) ** 0.5,
        cirq.X(q[1]),
        [cirq.wait(*q[:2], micros=1), cirq.X(q[0]), cirq.X(q[0])] * 3,
    ]
    budget = qhw.error_budget(as_is(chip(coupler={"zz_khz": 40}), ramsey), cirq.X(q[0]))
    assert budget.terms["zz", (0, 1)] == pytest.approx(1 - turned(40, 3).real, abs=1e-5)
    assert budget.by_source["zz"] == pytest.approx(budget.deviation, abs=1e-5)


def test_only_gates_that_run_together_have_the_error_of_a_layer():
    device = chip(two_qubit_error=0.01, whole={"layered_error": 0.03})
    first, second = cirq.CZ(*q[:2]), cirq.CZ(*q[2:4])
    together, in_turn = (
        as_is(device, first, second),
        as_is(device, first, qhw.barrier(*q[:4]), second),
    )
    for compiled, noise, error in (
        (together, None, 0.03),
        (together, qhw.Noise(without="layer"), 0.01),
        (in_turn, None, 0.01),
    ):
        found = qhw.expectations(compiled, cirq.Z(q[3]), noise=noise).value
        assert found == pytest.approx(1 - error * 16 / 15, abs=1e-6)
    assert together.estimated_success == pytest.approx(0.97**2, abs=1e-4)
    assert in_turn.estimated_success == pytest.approx(0.99**2, abs=1e-5)


@pytest.mark.parametrize(("scheduling", "waited_ns"), [("late", 0), ("early", 2900)])
def test_gates_run_when_the_vendor_runs_them(scheduling, waited_ns):
    device = chip(t1_us=10, one_qubit_ns=100, whole={"scheduling": scheduling})
    compiled = as_is(device, cirq.X(q[0]), [cirq.X(q[1])] * 30)
    found = qhw.expectations(compiled, cirq.Z(q[0]), noise=qhw.Noise(without="one_qubit")).value
    assert found == pytest.approx(1 - 2 * math.exp(-waited_ns / 10_000), abs=1e-6)


ION_TRAP = chip("zz", "all-to-all", coupler={"zero_angle_share": 0.25}, two_qubit_error=0.2)


@pytest.mark.parametrize("engine", NOISY_ENGINES)
def test_a_zz_gates_error_grows_with_its_angle(engine):
    half_turns = np.array([0.05, 0.25, -0.25, 0.5, 0.75, 1.1])
    errors = 0.2 * (0.25 + 0.75 * np.array([0.1, 0.5, 0.5, 1, 0.5, 0.2]))
    wanted = 1 - errors * 16 / 15
    symbolic = as_is(ION_TRAP, cirq.ZZ(*q[:2]) ** t)
    found = qhw.expectations(symbolic, cirq.Z(q[0]), {"t": half_turns}, engine=engine, seed=0)
    np.testing.assert_array_less(np.abs(found.value - wanted), 1e-5 + 4 * found.stderr)
    numeric = qhw.expectations(as_is(ION_TRAP, cirq.ZZ(*q[:2]) ** 0.75), cirq.Z(q[0]))
    assert numeric.value == pytest.approx(wanted[4], abs=1e-6)


@pytest.mark.parametrize("engine", ["transfer", "qsim"])
def test_that_error_is_in_the_gradient_and_in_the_export(engine):
    compiled = as_is(ION_TRAP, cirq.Y(q[0]) ** 0.5, cirq.ZZ(*q[:2]) ** t, cirq.Y(q[0]) ** -0.5)
    noise = qhw.Noise(2)
    exported = qhw.noisy_circuit(compiled, noise)
    function = qhw.QuantumFunction(compiled, cirq.Z(q[0]), noise=noise, engine=engine)

    def by_cirq(point):
        return cirq_probabilities(exported, {"t": point[0]}) @ [1, 1, -1, -1]

    for point in np.array([[0.2], [-0.3], [0.8]]):
        value, slope = function.value_and_grad(point)
        assert value == pytest.approx(by_cirq(point), abs=1e-5)
        assert slope == pytest.approx(numerical_gradient(by_cirq, point), abs=1e-4)


@pytest.mark.parametrize(
    "device",
    [ION_TRAP, chip(two_qubit_ns=500, qubit={"jitter_khz": 60}, coupler={"zz_khz": 80})],
    ids=["angles", "phases"],
)
def test_a_kernel_in_linear_time_knows_them_too(device):
    rows = np.random.default_rng(0).uniform(2.6, 3.6, (3, 2))
    wanted = np.array(
        [
            qhw.probabilities(
                QuantumKernel(device).compiled(2),
                {"x0": x[0], "x1": x[1], "y0": rows[:, 0], "y1": rows[:, 1]},
            ).value[:, 0]
            for x in rows
        ]
    )
    assert wanted.diagonal().max() < 0.95
    np.testing.assert_allclose(QuantumKernel(device)(rows), wanted, atol=1e-5)
    sampled = QuantumKernel(device, engine="qsim-trajectories", trajectories=700, seed=0)(rows)
    np.testing.assert_allclose(sampled, wanted, atol=0.06)


@pytest.mark.parametrize(
    "figures", [{"coupler": {"zz_khz": 25}}, {"qubit": {"jitter_khz": 20}}], ids=["zz", "detuning"]
)
def test_block_mode_twirls_the_phases(figures):
    circuit = cirq.Circuit([cirq.TOFFOLI(*q[:3]), cirq.CNOT(q[2], q[3])] * 3)
    compiled = qhw.compile(circuit, chip(two_qubit_ns=500, **figures), blocks=True, spare_qubits=0)
    inputs = dict(zip(q[:4], np.random.default_rng(0).integers(2, size=(4, 200)), strict=True))
    ideal = run_reversible(circuit, inputs).value
    found = run_reversible(compiled, inputs, shots=200, seed=0)
    twirled, params = twirled_rows(compiled, inputs, seed=0)
    exact = (1 - qhw.expectations(twirled, list(map(cirq.Z, q[:4])), params).value.T) / 2
    assert "twirled" in found.engine
    wanted = np.abs(exact - ideal).mean()
    assert wanted > 0.005
    assert np.abs(found.value - ideal).mean() == pytest.approx(wanted, rel=0.25)


def test_a_source_that_can_change_is_asked_again():
    @dataclass
    class Flips(Source):
        error: float
        name = "flips"

        def after_gate(self, gate, device, strength):
            return [Depolarize(gate.op.qubits, self.error)]

    source, compiled = Flips(0.3), as_is(chip(), cirq.X(q[0]))
    noise = qhw.Noise(extra=[source])
    assert qhw.expectations(compiled, cirq.Z(q[0]), noise=noise).value == pytest.approx(-0.6)
    source.error = 0.15
    assert qhw.expectations(compiled, cirq.Z(q[0]), noise=noise).value == pytest.approx(-0.8)
    with pytest.raises(InputError, match="cannot hold"):
        noise.to_data()


def test_the_scale_is_a_power_of_every_decay():
    device = chip(
        "zz",
        "all-to-all",
        whole={"layered_error": 0.08},
        two_qubit_error=0.05,
        transport_error=0.01,
        t1_us=30,
        t2_us=20,
        two_qubit_ns=300,
    )
    layer = [cirq.ZZ(*q[:2]) ** 0.5, cirq.ZZ(*q[2:4]) ** 0.5, cirq.wait(*q[:4], micros=1)]
    once = as_is(device, cirq.Y(q[0]) ** 0.5, layer)
    doubled = abs(fringe(once, q[0], noise=qhw.Noise(2)))
    assert doubled == pytest.approx(abs(fringe(once, q[0])) ** 2, abs=2e-3)
    assert doubled < 0.8


def test_a_couplers_and_a_qubits_own_angle_errors():
    device = chip(coupler={"phase_errors": (0.1, -0.3)})
    both = as_is(device, (cirq.Y**0.5).on_each(q[1]), cirq.CZ(q[1], q[0]))
    assert fringe(both, q[1]) == pytest.approx(np.exp(-0.3j), abs=1e-5)
    leaking = as_is(chip(coupler={"theta_error": 0.2}), cirq.X(q[0]), cirq.CZ(*q[:2]))
    assert qhw.probabilities(leaking).value[1] == pytest.approx(math.sin(0.2) ** 2, abs=1e-5)
    too_far = as_is(chip(qubit={"over_rotation": 0.05}), cirq.X(q[0]) ** 0.5)
    z = qhw.expectations(too_far, cirq.Z(q[0])).value
    assert z == pytest.approx(math.cos(1.05 * math.pi / 2), abs=1e-5)


def test_an_echoed_gate_cancels_its_qubits_detuning():
    device = chip("cx", qubit={"detuning_khz": 70}, two_qubit_ns=1000)
    compiled = as_is(device, cirq.X(q[0]) ** 0.5, cirq.S(q[0]), [cirq.CNOT(*q[:2])] * 2)
    assert fringe(compiled, q[0]) == pytest.approx(1, abs=1e-5)
