import itertools
from dataclasses import replace

import cirq
import numpy as np
import pytest
from helpers import (
    GATE_SETS,
    assert_equivalent,
    device_with,
    random_circuit,
    random_values,
)

import qhw
from qhw.core.errors import DoesNotFitError, InputError, LimitError

q = cirq.LineQubit.range(12)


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
        ([cirq.depolarize(0.1)(q[0])], InputError, "not unitary"),
        ([cirq.X(q[1]).with_classical_controls("m")], InputError, "not measured before"),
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


@pytest.mark.parametrize("gate", ["cz", "ecr", "iswap", "zz"])
def test_a_spare_qubit_closes_an_odd_ring_and_is_left_blank(gate):
    circuit, device = qhw.gan.generator_circuit(5), device_with(gate, "grid", 9)
    compiled, tight = (qhw.compile(circuit, device, spare_qubits=n) for n in (1, 0))
    assert len(tight.touched) == 5
    assert gate == "zz" or compiled.two_qubit_count < tight.two_qubit_count
    assert_equivalent(circuit, compiled, random_values(circuit, 0))
