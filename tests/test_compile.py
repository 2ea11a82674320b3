import itertools
from dataclasses import replace

import cirq
import numpy as np
import pytest
import sympy
from helpers import (
    GATE_SETS,
    SYMBOLS,
    assert_equivalent,
    device_with,
    random_circuit,
    random_values,
)

import qhw
from qhw.core.errors import DoesNotFitError, InputError, LimitError

a, b = sympy.symbols("a b")
q = cirq.LineQubit.range(12)
LINE = device_with("cz", qubits=12)
COMPLETE = device_with("cz", "all-to-all", 12)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("gate", GATE_SETS)
def test_random_circuits_keep_their_unitary_in_every_gate_set(gate, seed):
    circuit = random_circuit(seed + 100 * len(gate), width=2 + seed % 4, symbolic=seed % 3 > 0)
    compiled = qhw.compile(circuit, device_with(gate, ("line", "grid")[seed % 2]))
    for trial in range(2):
        assert_equivalent(circuit, compiled, random_values(circuit, trial))
    again = qhw.compile(compiled.circuit, compiled.device, as_is=True)
    assert again.two_qubit_count == compiled.two_qubit_count
    assert again.estimated_success == pytest.approx(compiled.estimated_success, rel=0.02)


@pytest.mark.parametrize("name", qhw.device_names())
def test_every_chip_gets_native_gates_on_live_couplers(name):
    device = qhw.load_device(name)
    circuit = random_circuit(len(name), width=5, gates=20)
    compiled = qhw.compile(circuit, device)
    assert_equivalent(circuit, compiled, random_values(circuit, 0))
    assert cirq.parameter_names(compiled.circuit) == cirq.parameter_names(circuit)
    assert set(compiled.gate_counts) <= {
        "rz",
        "rx270",
        *device.one_qubit_gates,
        *device.two_qubit_gates,
    }
    pairs = {tuple(sorted(op.qubits)) for op in compiled.ops if len(op.qubits) == 2}
    assert pairs <= set(device.live_pairs)


def unitary_gate(qubits):
    return cirq.MatrixGate(cirq.testing.random_unitary(2**qubits, random_state=qubits))


UNUSUAL = {
    "three controls": cirq.X(q[3]).controlled_by(*q[:3]),
    "nine controls": cirq.X(q[9]).controlled_by(*q[:9]),
    "either control value": cirq.ControlledGate(cirq.H, control_values=[(0, 1), 0]).on(*q[:3]),
    "sum of products": cirq.ry(a)(q[2]).controlled_by(
        *q[:2], control_values=cirq.SumOfProducts([[0, 1], [1, 0]])
    ),
    "controlled Toffoli": cirq.ControlledGate(cirq.TOFFOLI).on(*q[:4]),
    "controlled fSim": cirq.FSimGate(a, b)(*q[1:3]).controlled_by(q[0]),
    "controlled PhasedXZ": cirq.ControlledGate(
        cirq.PhasedXZGate(x_exponent=a, z_exponent=b, axis_phase_exponent=0.3)
    ).on(*q[:2]),
    "controlled phased iSWAP": cirq.ControlledGate(
        cirq.PhasedISwapPowGate(phase_exponent=a, exponent=b)
    ).on(*q[:3]),
    "controlled matrix": cirq.ControlledGate(unitary_gate(3)).on(*q[:4]),
    "controlled subcircuit": cirq.CircuitOperation(
        cirq.FrozenCircuit(cirq.rx(a)(q[1]), cirq.CZ(*q[1:3]))
    ).controlled_by(q[0]),
    "controlled phase": cirq.global_phase_operation(1j).controlled_by(*q[:2]),
    "four-qubit matrix": unitary_gate(4).on(*q[:4]),
    "permutation matrix": cirq.MatrixGate(np.roll(np.eye(8), 1, axis=0)).on(*q[:3]),
    "phased fSim": cirq.PhasedFSimGate(a, b, 0.2, a * b, 0.4).on(*q[:2]),
    "givens": cirq.givens(a).on(*q[:2]),
    "phased iSWAP": cirq.PhasedISwapPowGate(phase_exponent=a, exponent=0.3).on(*q[:2]),
    "ms": cirq.ms(0.3).on(*q[:2]),
    "qft": cirq.qft(*q[:4]),
    "inverse qft": cirq.qft(*q[:4], inverse=True),
    "phase gradient": cirq.PhaseGradientGate(num_qubits=3, exponent=a).on(*q[:3]),
    "diagonal": cirq.DiagonalGate([a, 0.1, b, 0.3, 0, 1, a + b, 2]).on(*q[:3]),
    "Pauli string": cirq.X(q[0]) * cirq.Y(q[1]) * cirq.Z(q[3]),
    "Pauli phasor": cirq.PauliStringPhasor(
        -cirq.X(q[0]) * cirq.Y(q[1]) * cirq.Z(q[2]), exponent_neg=a, exponent_pos=0.2
    ),
    "permutation": cirq.QubitPermutationGate([2, 0, 1]).on(*q[:3]),
    "repeated subcircuit": cirq.CircuitOperation(
        cirq.FrozenCircuit(cirq.ry(a)(q[0]), cirq.CNOT(*q[:2])),
        repetitions=3,
        use_repetition_ids=False,
    ).with_params({a: 2 * b}),
    "tagged": cirq.ry(a)(q[1]).controlled_by(q[0]).with_tags("mine"),
    "named qubits": cirq.CNOT(cirq.NamedQubit("b"), cirq.NamedQubit("a")) ** a,
    "tiny weight": cirq.rx(4e-7 * a * 1e6 + sympy.pi / 3)(q[0]),
}


@pytest.mark.parametrize("name", UNUSUAL)
def test_unusual_gates(name):
    circuit = cirq.Circuit(UNUSUAL[name])
    assert_equivalent(circuit, qhw.compile(circuit, COMPLETE), {"a": 0.73, "b": -1.91})


@pytest.mark.parametrize(
    ("ops", "count"),
    [
        ([cirq.CNOT(q[0], q[1])] * 2, 0),
        ([cirq.SWAP(q[0], q[1])], 0),
        ([cirq.CNOT(q[0], q[1]), cirq.CNOT(q[0], q[2]), cirq.CNOT(q[0], q[1])], 1),
        ([cirq.ZZ(q[0], q[1]) ** a, cirq.CZ(q[1], q[2]), cirq.ZZ(q[0], q[1]) ** b], 3),
        ([cirq.XX(*q[:2]) ** a, cirq.YY(*q[:2]) ** b, cirq.ZZ(*q[:2]) ** (a * b)], 3),
        ([cirq.CNOT(*q[:2]), cirq.rz(a)(q[1]), cirq.CNOT(*q[:2]), cirq.ZZ(*q[:2]) ** b], 2),
        ([cirq.ry(a)(q[1]).controlled_by(q[0])], 2),
        ([cirq.TOFFOLI(*q[:3])], 7),
        ([cirq.TOFFOLI(*q[:3]), cirq.rz(a)(q[2]), cirq.TOFFOLI(q[1], q[0], q[2])], 6),
        ([cirq.CNOT(*q[:2]), qhw.barrier(*q[:2]), cirq.CNOT(*q[:2])], 2),
    ],
)
def test_known_gate_counts_on_a_line(ops, count):
    circuit = cirq.Circuit(ops)
    compiled = qhw.compile(circuit, LINE)
    assert_equivalent(circuit, compiled, random_values(circuit, 0))
    assert compiled.two_qubit_count == count


@pytest.mark.parametrize("seed", range(12))
def test_toffolis_are_paired_only_where_their_phases_cancel(seed):
    rng = np.random.default_rng(seed)

    def draw(gates, count):
        chosen = [gates[i] for i in rng.integers(len(gates), size=count)]
        return [g.on(*(q[i] for i in rng.permutation(4)[: g.num_qubits()])) for g in chosen]

    compute = draw([cirq.TOFFOLI, cirq.TOFFOLI, cirq.CNOT, cirq.X, cirq.SWAP], 5)
    between = draw([cirq.H, cirq.T, cirq.X, cirq.CNOT, cirq.CZ], 2)
    circuit = cirq.Circuit(compute, between, compute[::-1])
    assert_equivalent(circuit, qhw.compile(circuit, COMPLETE))


def test_a_symbolic_rotation_is_one_pulse_where_pulses_take_any_angle():
    circuit = cirq.Circuit(cirq.rz(b)(q[0]), cirq.ry(a)(q[0]), cirq.ry(b)(q[0]), cirq.T(q[0]))
    assert qhw.compile(circuit, "google-willow").gate_counts == {"phased_xz": 1}
    assert qhw.compile(circuit, "ibm-manila").gate_counts["sx"] == 2


def test_placement_finds_the_best_pair_of_all():
    device = qhw.load_device("ibm-kingston")
    bell = cirq.Circuit(cirq.H(q[0]), cirq.CNOT(*q[:2]), cirq.measure(*q[:2]))
    pinned = [qhw.compile(bell, device, layout=pair) for pair in device.live_pairs]
    best = max(compiled.estimated_success for compiled in pinned)
    assert qhw.compile(bell, device).estimated_success >= best - 1e-4


@pytest.mark.parametrize("layout", [[4, 0, 2], {q[0]: q[1], q[1]: q[3], q[2]: q[2]}])
def test_layout_pins_the_qubits(layout):
    circuit = random_circuit(3, width=3)
    compiled = qhw.compile(circuit, "ibm-manila", layout=layout)
    wanted = layout if isinstance(layout, dict) else {q[i]: q[p] for i, p in enumerate(layout)}
    assert compiled.initial_layout == wanted
    assert_equivalent(circuit, compiled, random_values(circuit, 0))


def test_measurements_keep_their_keys_order_and_masks_and_come_last():
    circuit = cirq.Circuit(
        cirq.X(q[0]),
        cirq.measure(q[3], key="early", invert_mask=(True,)),
        cirq.CNOT(q[0], q[2]),
        cirq.CNOT(q[2], q[1]),
        cirq.CNOT(q[1], q[0]),
        cirq.measure(q[2], q[0], q[1], key="late"),
    )
    native = qhw.compile(circuit, "ibm-manila").circuit
    assert sum(map(cirq.is_measurement, native[-1])) == 2
    found = cirq.Simulator().run(native).measurements
    assert {key: bits.tolist() for key, bits in found.items()} == {
        "early": [[1]],
        "late": [[1, 0, 1]],
    }


def test_one_seed_gives_one_result():
    circuit = random_circuit(5, width=6, gates=25)
    assert qhw.compile(circuit, "ibm-kingston").ops == qhw.compile(circuit, "ibm-kingston").ops


def test_as_is_keeps_gates_that_would_cancel():
    circuit = cirq.Circuit([cirq.CNOT(q[0], q[1])] * 3, [cirq.X(q[1])] * 2)
    compiled = qhw.compile(circuit, "ibm-manila", as_is=True)
    assert compiled.gate_counts == {"cx": 3, "x": 2}
    assert compiled.circuit == circuit


def test_as_is_names_each_offending_operation():
    circuit = cirq.Circuit(cirq.H(q[0]), cirq.CNOT(q[0], q[2]), cirq.CZ(*q[:2]), cirq.X(q[7]))
    with pytest.raises(DoesNotFitError) as caught:
        qhw.compile(circuit, "ibm-manila", as_is=True)
    text = "\n".join(caught.value.reasons)
    for part in ("H(q(0))", "0 and 2 have no live cx", "cz is not a native", "q(7) is not"):
        assert part in text


def test_with_device_keeps_the_gates_and_checks_them():
    compiled = qhw.compile(random_circuit(1, width=3), device_with("cz"))
    worse = compiled.with_device(device_with("cz", two_qubit_error=0.03))
    assert worse.circuit == compiled.circuit
    assert worse.estimated_success < compiled.estimated_success
    broken = tuple(replace(coupler, dead=True) for coupler in compiled.device.couplers)
    with pytest.raises(DoesNotFitError, match="no live cz coupler"):
        compiled.with_device(replace(compiled.device, couplers=broken))


@pytest.mark.parametrize("gate", ["cz", "ecr", "iswap", "zz"])
def test_block_mode_keeps_the_action_on_basis_states(gate):
    ops = [cirq.TOFFOLI(q[0], q[3], q[1]), cirq.CNOT(q[1], q[2]), cirq.X(q[0])]
    ops += [cirq.SWAP(q[0], q[2]), cirq.TOFFOLI(q[2], q[1], q[3]), cirq.CSWAP(q[3], q[0], q[1])]
    circuit = cirq.Circuit(ops)
    compiled = qhw.compile(circuit, device_with(gate), blocks=True)
    start, end = (list(m.values()) for m in (compiled.initial_layout, compiled.final_layout))
    found = compiled.circuit.unitary(start).reshape(2, 2, 2, 2, 16)
    found = found.transpose([start.index(qubit) for qubit in end] + [4]).reshape(16, 16)
    np.testing.assert_allclose(np.abs(found), np.abs(circuit.unitary()), atol=1e-7)
    assert all(x.stop == y.start for x, y in itertools.pairwise(compiled.blocks))


@pytest.mark.parametrize(
    ("ops", "error", "words"),
    [
        ([], InputError, "empty"),
        ([cirq.measure(q[0]), cirq.H(q[0])], InputError, "mid-circuit"),
        ([cirq.reset(q[0])], InputError, "reset"),
        ([cirq.depolarize(0.1)(q[0])], InputError, "not unitary"),
        (
            [cirq.measure(q[0], key="m"), cirq.X(q[1]).with_classical_controls("m")],
            InputError,
            "classically controlled",
        ),
        ([cirq.rx(np.nan)(q[0])], InputError, "not finite"),
        ([cirq.IdentityGate(qid_shape=(3,))(cirq.LineQid(0, 3))], InputError, "3 levels"),
        (cirq.H.on_each(q[:6]), DoesNotFitError, "needs 6 qubits"),
        (
            [
                cirq.CircuitOperation(
                    cirq.FrozenCircuit(cirq.H(q[0])), repetitions=10**9, use_repetition_ids=False
                )
            ],
            LimitError,
            "limit",
        ),
    ],
)
def test_refusals_name_the_cause(ops, error, words):
    with pytest.raises(error, match=words):
        qhw.compile(cirq.Circuit(ops), "ibm-manila")


@pytest.mark.parametrize("gate", ["cz", "iswap"])
@pytest.mark.parametrize("seed", range(3))
def test_dense_commuting_interactions_become_a_parity_network(gate, seed):
    rng, line = np.random.default_rng(seed), cirq.LineQubit.range(7)
    circuit = cirq.Circuit()
    for symbol in SYMBOLS[:2]:
        pairs = list(itertools.combinations(line, 2))
        chosen = [pairs[at] for at in rng.permutation(len(pairs))[seed % 2 :]]
        circuit += cirq.H.on_each(line), [cirq.CZ(*p) ** (rng.random() * symbol) for p in chosen]
    compiled = qhw.compile(circuit, device_with(gate, qubits=7))
    assert compiled.two_qubit_count <= 2 * 7**2  # a swap network takes about 115
    assert_equivalent(circuit, compiled, random_values(circuit, seed))


@pytest.mark.parametrize("gate", ["cz", "ecr", "iswap", "zz"])
def test_a_spare_qubit_closes_an_odd_ring_and_is_left_blank(gate):
    circuit, device = qhw.gan.generator_circuit(5), device_with(gate, "grid", 9)
    compiled, tight = (qhw.compile(circuit, device, spare_qubits=n) for n in (1, 0))
    assert len(tight.touched) == 5
    assert gate == "zz" or compiled.two_qubit_count < tight.two_qubit_count
    assert_equivalent(circuit, compiled, random_values(circuit, 0))
