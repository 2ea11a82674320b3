import cirq
import numpy as np
import pytest
from helpers import device_with

import qhw
from qhw.core.errors import InputError
from qhw.engines.bitsliced.tables import tables_against_qsim
from qhw.noise import program_of
from qhw.noise.export import gates_of
from qhw.simulate import exact_chances, run_reversible


def random_reversible(seed, width, gates):
    rng, qubits = np.random.default_rng(seed), cirq.LineQubit.range(width)
    chosen = rng.choice([cirq.X, cirq.CNOT, cirq.TOFFOLI, cirq.SWAP, cirq.CSWAP], gates)
    ops = [g.on(*(qubits[i] for i in rng.permutation(width)[: g.num_qubits()])) for g in chosen]
    return cirq.Circuit(cirq.Moment(op) for op in ops) + cirq.Moment(
        cirq.measure(*qubits, key="m")
    ), qubits


@pytest.mark.parametrize("device", [None, "ibm-kingston"])
@pytest.mark.parametrize("seed", range(3))
def test_without_noise_it_matches_cirqs_classical_simulator(seed, device):
    circuit, qubits = random_reversible(seed, 9 if device else 70, 60)
    bits = np.random.default_rng(seed).integers(2, size=(len(qubits), 4100))
    target = qhw.compile(circuit, device, blocks=True) if device else circuit
    found = run_reversible(
        target, dict(zip(qubits, bits, strict=True)), noise=device and qhw.Noise(0)
    )
    assert found.engine == "bit-sliced"
    plain = circuit.map_operations(
        lambda op: (
            [cirq.CNOT(*op.qubits[:0:-1]), cirq.TOFFOLI(*op.qubits), cirq.CNOT(*op.qubits[:0:-1])]
            if op.gate == cirq.CSWAP
            else op
        )
    )
    for column in (0, 63, 64, 2047, 2048, 4099):
        loaded = cirq.Circuit(
            cirq.X(q) for q, bit in zip(qubits, bits[:, column], strict=True) if bit
        )
        wanted = cirq.ClassicalStateSimulator().run(loaded + plain).measurements["m"][0]
        np.testing.assert_array_equal(found.value[:, column], wanted)


@pytest.mark.parametrize("name", ["google-willow", "ibm-manila"])
def test_with_noise_it_matches_a_density_matrix_dephased_between_blocks(name):
    circuit, qubits = random_reversible(1, 4, 8)
    circuit = cirq.Moment(cirq.X.on_each(qubits[:3])) + circuit
    compiled, noise = qhw.compile(circuit, name, blocks=True), qhw.Noise(3, without="zz")
    program = program_of(compiled, noise)
    reference, block_on = cirq.Circuit(), {}
    for op, _, _, block in program.steps:
        on = [program.wires[wire] for wire in op.qubits]
        reference.append(cirq.phase_flip(0.5)(q) for q in on if block_on.get(q) != block)
        reference.append(gate.on(*on) for gate in gates_of(op, program))
        block_on.update(dict.fromkeys(on, block))
    measured = [program.wires[wire] for wire in program.measured]
    true = qhw.probabilities(
        reference + cirq.measure(*measured), engine="qsim-density-matrix"
    ).value
    maps = [bit.confusion for bit in program.readout]
    wanted = np.kron(np.kron(maps[0], maps[1]), np.kron(maps[2], maps[3])) @ true

    # One shot for each of many equal inputs shows the joint distribution.
    found = run_reversible(compiled, {qubits[3]: np.zeros(400_000)}, noise=noise, seed=0)
    assert found.engine == "bit-sliced, twirled"
    frequencies = np.bincount((found.value.T @ [8, 4, 2, 1]).astype(int), minlength=16) / 400_000
    np.testing.assert_array_less(np.abs(frequencies - wanted), 5 * np.sqrt(wanted / 400_000) + 1e-5)
    assert wanted.max() < 0.9


def test_loading_a_one_costs_a_noisy_pulse_and_one_seed_gives_one_result():
    a, b = cirq.LineQubit.range(2)
    device = device_with("cz", one_qubit_error=0.03, readout_error=0)
    compiled = qhw.compile(cirq.Circuit(cirq.measure(a, b)), device, blocks=True)
    runs = [run_reversible(compiled, {a: [0, 1]}, shots=50_000, seed=5) for _ in range(2)]
    np.testing.assert_allclose(runs[0].value, [[0, 0.98], [0, 0]], atol=4 * runs[0].stderr.max())
    np.testing.assert_array_equal(runs[0].value, runs[1].value)


def test_what_the_engine_cannot_do_is_refused():
    circuit, qubits = random_reversible(0, 3, 5)
    inputs = {qubits[0]: [0, 1]}
    with pytest.raises(InputError, match="blocks=True"):
        run_reversible(qhw.compile(circuit, "ibm-manila"), inputs)
    with pytest.raises(InputError, match="only X, CNOT"):
        run_reversible(cirq.Circuit(cirq.H(qubits[0])), inputs)


def test_errors_too_small_for_single_precision_still_add_up():
    a, b = cirq.LineQubit.range(2)
    device = qhw.what_if_device("line", 2, two_qubit_error=5e-8, one_qubit_error=0, readout_error=0)
    compiled = qhw.compile(cirq.Circuit([cirq.CNOT(a, b)] * 2000), device, blocks=True)
    flipped = run_reversible(compiled, {b: np.ones(2**16)}, shots=200, seed=0).value[0].mean()
    assert flipped == pytest.approx(2000 * 5e-8 * 8 / 15, rel=0.15)


@pytest.mark.parametrize("by_rotation", [False, True])
def test_exact_chances_are_what_many_shots_tend_to(by_rotation):
    circuit, qubits = random_reversible(3, 5, 12)
    circuit = circuit[:-1] + cirq.measure(qubits[2], invert_mask=(by_rotation,))
    compiled, noise = qhw.compile(circuit, "ibm-kingston", blocks=True), qhw.Noise(4)
    loaded = [qubits[at] for at in (3, 0, 4, 1)]
    inputs = {qubit: np.arange(16) >> bit & 1 for bit, qubit in enumerate(loaded)}
    options = {"noise": noise, "by_rotation": by_rotation}
    drawn = run_reversible(compiled, inputs, shots=20_000, seed=0, **options)
    exact = exact_chances(compiled, loaded, **options)
    np.testing.assert_array_less(np.abs(exact - drawn.value[0]), 4 * drawn.stderr[0])
    assert 0.02 < exact.min() < 0.4 < 0.6 < exact.max() < 0.98


@pytest.mark.parametrize("name", ["google-willow", "ibm-hanoi"])
def test_the_tables_are_those_of_qsims_density_matrix(name):
    compiled = qhw.compile(random_reversible(1, 4, 8)[0], name, blocks=True)
    assert 0 < tables_against_qsim(compiled) < 1e-5
