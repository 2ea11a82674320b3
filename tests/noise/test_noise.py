import math
from dataclasses import replace

import cirq
import numpy as np
import pytest
from helpers import GATE_SETS, cirq_probabilities, device_with, random_circuit, random_values
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from scipy.optimize import curve_fit

import qhw
from qhw.core.errors import InputError

q = cirq.LineQubit.range(6)
PERFECT = {"one_qubit_error": 0, "two_qubit_error": 0, "readout_error": 0}


def as_is(device, *ops):
    return qhw.compile(cirq.Circuit(ops), device, as_is=True)


@pytest.mark.parametrize("engine", ["qsim-density-matrix", "transfer"])
@pytest.mark.parametrize("seed", range(3))
def test_gate_noise_on_manila_matches_aer(seed, engine):
    compiled = qhw.compile(random_circuit(seed, 5, 25, symbolic=False), "ibm-manila")
    theirs = QuantumCircuit(5)
    for op in compiled.ops:
        getattr(theirs, op.name)(*(angle.constant for angle in op.angles), *op.qubits)
    theirs.save_probabilities(list(compiled.measured[::-1]))
    model = NoiseModel.from_backend(FakeManilaV2(), readout_error=False)
    result = AerSimulator(method="density_matrix", noise_model=model).run(theirs).result()
    wanted = result.data()["probabilities"]

    found = qhw.probabilities(
        compiled, noise=qhw.Noise(without=("idle", "readout", "zz")), engine=engine
    )
    np.testing.assert_allclose(found.value, wanted, atol=1e-5)
    assert np.abs(qhw.probabilities(compiled, noise=qhw.Noise(0)).value - wanted).max() > 5e-3


@pytest.mark.parametrize("name", qhw.device_names())
def test_scale_zero_is_the_ideal_circuit_and_the_export_is_the_noisy_one(name):
    circuit = random_circuit(2, width=3, gates=8)
    values = random_values(circuit, 0)
    compiled = qhw.compile(circuit, name)
    ideal = qhw.probabilities(compiled, values, noise=qhw.Noise(0))
    np.testing.assert_allclose(ideal.value, cirq_probabilities(circuit, values), atol=1e-5)

    noise = qhw.Noise(1.5, without="detuning", over_rotation=0.01, zz_crosstalk_khz=30)
    exported = qhw.noisy_circuit(compiled, noise)
    wanted = cirq_probabilities(exported, values, list(compiled.final_layout.values()))
    for engine in ("transfer", "qsim-density-matrix"):
        found = qhw.probabilities(compiled, values, noise=noise, engine=engine)
        np.testing.assert_allclose(found.value, wanted, atol=1e-5)


@pytest.mark.parametrize("scale", [0.5, 1, 3])
def test_readout_error_is_asymmetric_and_scales_as_a_decay(scale):
    device = device_with("cz", **PERFECT | {"readout_error": (0.02, 0.08)})
    total = 1 - 0.9**scale
    found = qhw.probabilities(as_is(device, cirq.X(q[0]), cirq.I(q[1])), noise=qhw.Noise(scale))
    wanted = np.kron([0.8 * total, 1 - 0.8 * total], [1 - 0.2 * total, 0.2 * total])
    np.testing.assert_allclose(found.value, wanted, atol=1e-6)


def test_a_wait_decays_by_t1_and_t2():
    device = device_with("cz", t1_us=20, t2_us=7, one_qubit_ns=0, **PERFECT)
    waiting = as_is(device, cirq.X(q[0]), cirq.Y(q[1]) ** 0.5, cirq.wait(*q[:2], micros=5))
    found = qhw.expectations(waiting, [cirq.Z(q[0]), cirq.X(q[1])]).value
    np.testing.assert_allclose(found, [1 - 2 * math.exp(-5 / 20), math.exp(-5 / 7)], atol=1e-6)


def test_gates_run_as_late_as_possible_and_barriers_hold_them():
    device = device_with("cz", t1_us=10, one_qubit_ns=100, **PERFECT)
    busy = [cirq.X(q[1])] * 30
    only_idle = qhw.Noise(without=["one_qubit"])
    late = as_is(device, cirq.X(q[0]), busy)
    held = as_is(device, cirq.X(q[0]), qhw.barrier(*q[:2]), busy)
    found = [qhw.expectations(c, cirq.Z(q[0]), noise=only_idle).value for c in (late, held)]
    assert found == pytest.approx([-1, 1 - 2 * math.exp(-3 / 10)], abs=1e-6)


def test_other_bases_pay_for_their_pulse():
    device = device_with("cz", **PERFECT | {"one_qubit_error": 0.03})
    found = qhw.expectations(as_is(device, cirq.Y(q[0]) ** 0.5), cirq.X(q[0])).value
    assert found == pytest.approx((1 - 0.04) ** 2, abs=1e-6)


def test_ion_transport_is_idle_noise_on_both_qubits_of_a_gate():
    device = device_with("zz", "all-to-all", transport_error=0.03, **PERFECT)
    compiled = as_is(device, cirq.ZZ(q[0], q[3]) ** 0.3)
    assert qhw.expectations(compiled, cirq.Z(q[3])).value == pytest.approx(0.96, abs=1e-6)
    without = qhw.expectations(compiled, cirq.Z(q[3]), noise=qhw.Noise(without="idle"))
    assert without.value == pytest.approx(1)


@pytest.mark.parametrize("gate", GATE_SETS)
def test_over_rotation_turns_each_pulse_further(gate):
    device = device_with(gate, **PERFECT)
    compiled = as_is(device, [cirq.X(q[0]) ** 0.5] * 7)
    found = qhw.expectations(compiled, cirq.Z(q[0]), noise=qhw.Noise(2, over_rotation=0.01))
    assert found.value == pytest.approx(math.cos(3.5 * math.pi * 1.02), abs=1e-5)


@pytest.mark.parametrize(
    ("gate", "whole"),
    [("cz", cirq.CZ), ("iswap", cirq.ISWAP), ("zz", cirq.ZZ**0.4), ("sqrt_iswap", cirq.SQRT_ISWAP)],
)
def test_over_rotation_of_two_qubit_gates(gate, whole):
    compiled = as_is(device_with(gate, **PERFECT), whole(*q[:2]))
    noisy = qhw.noisy_circuit(compiled, qhw.Noise(over_rotation=0.1))
    cirq.testing.assert_allclose_up_to_global_phase(
        noisy.unitary(), cirq.unitary(whole**1.1), atol=1e-7
    )


def test_crosstalk_shifts_a_qubits_frequency_only_if_its_neighbour_is_excited():
    device = device_with("cz", one_qubit_ns=0, **PERFECT)
    noise = qhw.Noise(zz_crosstalk_khz=50)
    for other, phase in ((q[1], 2 * math.pi * 50e3 * 2e-6), (q[2], 0)):
        ramsey = as_is(device, cirq.Y(q[0]) ** 0.5, cirq.X(other), cirq.wait(q[0], other, micros=2))
        found = qhw.expectations(ramsey, [cirq.X(q[0]), cirq.Y(q[0])], noise=noise).value
        np.testing.assert_allclose(found, [math.cos(phase), -math.sin(phase)], atol=1e-6)


def test_calibrated_angle_errors_add_up_coherently():
    device = device_with("cz", **PERFECT)
    device = replace(device, couplers=tuple(replace(c, phi_error=0.05) for c in device.couplers))
    compiled = as_is(device, cirq.Y(q[0]) ** 0.5, cirq.X(q[1]), [cirq.CZ(*q[:2])] * 10)
    found = [qhw.expectations(compiled, cirq.X(q[0]), noise=qhw.Noise(s)).value for s in (1, 2)]
    assert found == pytest.approx([math.cos(0.5), math.cos(1.0)], abs=1e-5)


def decay_error(lengths, survival, dimension):
    """The Pauli error a step, from a fit of A p^m + B."""
    model = lambda m, p, scale, floor: scale * p**m + floor  # noqa: E731
    (p, _, _), _ = curve_fit(model, lengths, survival, [0.995, 1 - 1 / dimension, 1 / dimension])
    return (1 - p) * (1 - 1 / dimension**2)


@pytest.mark.parametrize("name", ["google-willow", "ibm-kingston"])
def test_randomised_benchmarking_recovers_the_one_qubit_error(name):
    """Each step is one pulse between random free Z rotations, which together twirl the noise."""
    device, rng = qhw.load_device(name), np.random.default_rng(0)
    qubit = max(device.qubits[:20], key=lambda qubit: qubit.pauli_error)
    on = qhw.compile(cirq.Circuit(cirq.X(q[0])), device, layout=[qubit.id]).initial_layout[q[0]]
    lengths = (np.array([0.02, 0.25, 0.6, 1.3]) / qubit.pauli_error).astype(int)
    turns, pulse = [cirq.Z(on) ** (k / 2) for k in range(4)], cirq.X(on) ** 0.5

    def survival(length):
        half = [op for k in rng.integers(4, size=length // 2) for op in (turns[k], pulse)]
        chosen = [cirq.unitary(op) for op in [*turns, pulse]]
        total = np.eye(2)
        for op in half:
            total = chosen[4 if op is pulse else turns.index(op)] @ total
        undo = cirq.Circuit(cirq.MatrixGate(total.conj().T, unitary_check=False)(on))
        ending = qhw.compile(undo, device, layout=[qubit.id]).circuit.all_operations()
        return qhw.probabilities(as_is(device, half, ending)).value[0]

    found = decay_error(lengths, [np.mean([survival(2 * m) for _ in range(6)]) for m in lengths], 2)
    assert found == pytest.approx(qubit.pauli_error, rel=0.1)


@pytest.mark.parametrize("name", ["google-willow", "ibm-kingston"])
def test_randomised_benchmarking_recovers_the_two_qubit_error(name):
    """CZ gates between random one-qubit Cliffords, whose own noise is left out, then the inverse."""
    device, rng = qhw.load_device(name), np.random.default_rng(0)
    live = [c for c in device.couplers if not c.dead and device.is_live(*c.qubits)]
    coupler = sorted(live, key=lambda c: c.pauli_error)[int(0.9 * len(live))]
    cliffords = [cirq.unitary(g) for g in cirq.SingleQubitCliffordGate.all_single_qubit_cliffords]
    gates = [[cirq.MatrixGate(u)(qubit) for u in cliffords] for qubit in q[:2]]
    lengths = (np.array([0.03, 0.3, 0.7, 1.5]) / coupler.pauli_error).astype(int)
    entangle = [qhw.barrier(*q[:2]), cirq.CZ(*q[:2])]

    def survival(length):
        ops, total = [], np.eye(4)
        for i, j in rng.integers(24, size=(length, 2)):
            ops += [gates[0][i], gates[1][j], *entangle]
            total = np.diag([1, 1, 1, -1]) @ np.kron(cliffords[i], cliffords[j]) @ total
        circuit = cirq.Circuit(ops, entangle[0], cirq.MatrixGate(total.conj().T)(*q[:2]))
        compiled = qhw.compile(circuit, device, layout=coupler.qubits)
        return qhw.probabilities(compiled, noise=qhw.Noise(without=["one_qubit", "idle"])).value[0]

    found = decay_error(lengths, [np.mean([survival(m) for _ in range(8)]) for m in lengths], 4)
    assert found == pytest.approx(coupler.pauli_error, rel=0.12)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"scale": -1}, "0 or more"),
        ({"scale": math.nan}, "finite"),
        ({"without": ["readot"]}, "'readout'"),
    ],
)
def test_bad_settings_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        qhw.Noise(**options)
