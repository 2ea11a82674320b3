"""Each pass before routing, on its own and through `compile`, against Cirq's unitaries."""

import itertools
from functools import partial

import cirq
import numpy as np
import pytest
import sympy
from helpers import assert_equivalent, device_with, random_circuit, random_values

import qhw
from qhw.circuit.lowering import lower
from qhw.circuit.ops import unitary
from qhw.compiler.passes.controls import many_controls
from qhw.compiler.passes.logical import Logical
from qhw.compiler.passes.merge import simplify
from qhw.compiler.passes.ordering import in_parallel
from qhw.compiler.passes.parity import with_parity_networks
from qhw.compiler.passes.pauli_network import with_pauli_network
from qhw.compiler.passes.synthesis import gate_count
from qhw.compiler.stored import compiled_from_data, compiled_to_data
from qhw.core.errors import InputError

q = cirq.LineQubit.range(40)
cost = partial(gate_count, gate="cz")
LINE, COMPLETE = device_with("cz", qubits=10), device_with("cz", "all-to-all", 40)


def logical(circuit, simplified=False):
    lowered = lower(circuit)
    ops = simplify(lowered.ops, cost) if simplified else lowered.ops
    return Logical(ops, list(range(len(lowered.qubits))))


def assert_same(circuit, rewritten):
    wires = range(len(rewritten.ends))
    found = unitary(rewritten.ops, wires).reshape(*[2] * len(wires), -1)
    found = found.transpose(*rewritten.ends, -1).reshape(2 ** len(wires), -1)
    cirq.testing.assert_allclose_up_to_global_phase(found, circuit.unitary(), atol=1e-6)


def depth(compiled):
    return len(cirq.Circuit(op for op in compiled.circuit.all_operations() if len(op.qubits) == 2))


def pauli_ladders(seed, width, count, angle):
    rng, circuit = np.random.default_rng(seed), cirq.Circuit(cirq.I.on_each(q[:width]))
    for _ in range(count):
        word = cirq.DensePauliString([*rng.integers(4, size=width - 1), 1])
        circuit.append(cirq.PauliStringPhasor(word.on(*q[:width]), exponent_neg=angle(rng)))
    return circuit


@pytest.mark.parametrize("seed", range(10))
def test_a_pauli_network_keeps_any_unitary(seed):
    rng, width = np.random.default_rng(seed), 3 + seed % 3
    ladders = pauli_ladders(seed, width, 60, lambda rng: rng.choice([0.5, 1, rng.random()]))
    circuit = random_circuit(seed, width=width, gates=8, symbolic=False) + ladders
    given = logical(circuit)
    network = with_pauli_network(given, 400, rng)
    assert network is not given
    assert all(np.ptp(op.qubits) <= 1 for op in network.ops)
    assert_same(circuit, network)


def test_runs_of_pauli_rotations_keep_their_symbols_and_beat_their_ladders():
    circuit = pauli_ladders(
        0, 6, 30, lambda rng: rng.random() * sympy.Symbol("ab"[rng.integers(2)])
    )
    compiled = qhw.compile(circuit, LINE)
    assert_equivalent(circuit, compiled, random_values(circuit, 0))
    ladders = sum(2 * len(op.qubits) - 2 for op in lower(circuit).ops)
    assert compiled.two_qubit_count < 0.8 * ladders


@pytest.mark.parametrize("seed", range(8))
def test_a_parity_network_takes_one_turn_for_each_qubit(seed):
    rng, circuit = np.random.default_rng(seed), cirq.Circuit()
    for _ in range(1 + seed % 2):
        order = [q[at] for at in rng.permutation(5)]
        for at, qubit in enumerate(order):
            circuit.append(cirq.MatrixGate(cirq.testing.random_unitary(2, random_state=at))(qubit))
            kept = [other for other in order[at + 1 :] if seed % 2 or rng.random() > 0.1]
            circuit.append(cirq.CZ(qubit, other) ** rng.uniform(-1, 1) for other in kept)
    given = logical(circuit, simplified=True)
    network = with_parity_networks(given)
    assert network is not given
    assert_same(circuit, network)


@pytest.mark.parametrize("inverse", [False, True])
def test_a_fourier_transform_takes_a_gate_for_each_ordered_pair(inverse):
    circuit = cirq.Circuit(cirq.qft(*q[:9], inverse=inverse))
    compiled = qhw.compile(circuit, LINE)
    assert_equivalent(circuit, compiled)
    assert compiled.two_qubit_count < 9**2
    assert depth(compiled) <= 4 * 9


@pytest.mark.parametrize("seed", range(4))
def test_reordering_keeps_the_unitary(seed):
    rng = np.random.default_rng(seed)
    gates = [cirq.CZ, cirq.ZZ**0.3, cirq.ZZ**0.7, cirq.CNOT, cirq.ISWAP**0.4]
    pairs = ([q[at] for at in rng.permutation(5)[:2]] for _ in range(30))
    circuit = cirq.Circuit(gates[rng.integers(5)](*pair) for pair in pairs)
    given = logical(circuit, simplified=True)
    assert_same(circuit, given._replace(ops=in_parallel(given.ops, cost)))


def test_a_chain_of_commuting_gates_runs_in_two_rounds():
    chain = cirq.Circuit(cirq.ZZ(*pair) ** 0.3 for pair in itertools.pairwise(q[:10]))
    assert depth(qhw.compile(chain, LINE)) == 4


@pytest.mark.parametrize(
    ("controls", "idle", "blank"),
    [(4, 0, 1), (5, 0, 1), (6, 0, 1), (5, 1, 0), (6, 1, 0), (6, 0, 0)],
)
def test_many_controls_with_a_blank_qubit_a_borrowed_one_or_none(controls, idle, blank):
    rng, width = np.random.default_rng(controls), controls + 1 + idle
    inner = [cirq.X, cirq.H, cirq.Z][controls % 3]
    gate = cirq.ControlledGate(inner, control_values=rng.integers(2, size=controls).tolist())
    on = rng.permutation(width)[: controls + 1].tolist()
    found = unitary(many_controls(gate, on, width, blank), range(width + blank))
    wanted = cirq.Circuit(gate(*(q[at] for at in on))).unitary(qubit_order=q[:width])
    kept = slice(None, None, 1 + blank)
    cirq.testing.assert_allclose_up_to_global_phase(found[kept, kept], wanted, atol=1e-7)


@pytest.mark.parametrize(
    ("gate", "spare"),
    [
        (cirq.ControlledGate(cirq.ry(sympy.Symbol("a")), num_controls=5), 1),
        (cirq.ControlledGate(cirq.TOFFOLI, num_controls=6), 1),
        (cirq.ControlledGate(cirq.SWAP, num_controls=4), 1),
        (cirq.ControlledGate(cirq.Z, num_controls=7), 0),
    ],
)
def test_many_controls_compile(gate, spare):
    circuit = cirq.Circuit(gate(*q[: gate.num_qubits()]))
    compiled = qhw.compile(circuit, LINE, spare_qubits=spare)
    assert len(compiled.touched) == gate.num_qubits() + spare
    assert_equivalent(circuit, compiled, random_values(circuit, 0))
    assert compiled.two_qubit_count <= (100 if spare else 4 * 8**2)


@pytest.mark.parametrize(("spare", "each"), [(1, 6), (0, 12)])
def test_a_controlled_x_is_linear_in_its_controls(spare, each):
    circuit = cirq.Circuit(cirq.X.controlled(30)(*q[:31]), cirq.H(q[31]))
    assert qhw.compile(circuit, COMPLETE, spare_qubits=spare).two_qubit_count <= each * 30


NOISY = device_with("cz", "all-to-all", 6, two_qubit_error=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_approximations_cost_about_the_fidelity_that_they_report(seed):
    rng, circuit = np.random.default_rng(seed), cirq.Circuit()
    for pair in itertools.combinations(q[:4], 2):
        circuit.append(cirq.ry(rng.uniform(1, 2))(qubit) for qubit in pair)
        circuit.append(g(*pair) ** rng.choice([0.02, -0.04, 0.3]) for g in (cirq.XX, cirq.ZZ))
        circuit.append(cirq.YY(*pair) ** 0.03)
    exact, rough = (qhw.compile(circuit, NOISY, approximate=flag) for flag in (False, True))
    saved = sum(change.gates_saved for change in rough.approximations)
    assert exact.approximations == ()
    assert exact.two_qubit_count - rough.two_qubit_count == saved > 0
    found = rough.circuit.unitary(qubit_order=rough.initial_layout.values())
    fidelity = abs(np.vdot(found, circuit.unitary()) / 16) ** 2
    assert 1 - fidelity == pytest.approx(rough.approximation_error, rel=0.3)
    assert rough.estimated_success > exact.estimated_success
    assert compiled_from_data(compiled_to_data(rough)).approximations == rough.approximations


def test_small_steps_that_add_up_are_not_all_dropped():
    step = [cirq.ZZ(*q[:2]) ** 0.03, cirq.rx(0.1)(q[1]), cirq.ZZ(*q[1:3]) ** 0.3]
    changes = qhw.compile(cirq.Circuit(step * 20), NOISY, approximate=True).approximations
    # The k-th costs (2k − 1) (0.03 π)² / 4, and saves two gates with an error of 0.01.
    assert len(changes) == 5


def test_an_angle_near_a_quarter_turn_takes_one_gate():
    compiled = qhw.compile(cirq.Circuit(cirq.CZ(*q[:2]) ** 0.95), NOISY, approximate=True)
    assert compiled.two_qubit_count == 1


@pytest.mark.parametrize(
    "options", [{"approximate": -1}, {"approximate": "yes"}, {"approximate": True, "as_is": True}]
)
def test_approximate_is_refused_where_it_cannot_be_used(options):
    with pytest.raises(InputError, match="approximate"):
        qhw.compile(cirq.Circuit(cirq.X(q[0])), NOISY, **options)
