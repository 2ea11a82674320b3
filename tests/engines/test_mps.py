"""What is particular to matrix-product states. test_conformance.py has the rest."""

import itertools
import math

import cirq
import numpy as np
import pytest
import sympy
from helpers import cirq_probabilities, random_circuit, random_values, with_channels
from scipy import stats

import qhw
from qhw.circuit.ops import Gate
from qhw.core import limits
from qhw.core.errors import LimitError
from qhw.core.jit import kernel
from qhw.engines import ENGINES, Batch, Job, Outcomes
from qhw.engines.distributions import counts_of
from qhw.engines.mps import pilot, tensors
from qhw.engines.mps.blocks import blocks_of
from qhw.engines.mps.schedule import Style, scheduled
from qhw.noise import Drawn, Program, Readout, Relax, program_of
from qhw.noise.program import Draft

MPS = "matrix-product-state"
STYLES = [Style(*flags) for flags in itertools.product([False, True], repeat=2)]


@kernel()
def split(site, rightwards, cutoff):
    """Only other kernels can call the real one."""
    return tensors.split(site, 2, rightwards, cutoff)


def assert_follows(bits, probabilities):
    counts, expected = counts_of(np.asarray(bits)), len(bits) * probabilities
    assert not counts[probabilities < 1e-9].any()
    rare = expected < 5
    found, wanted = (np.append(each[~rare], each[rare].sum() + 1) for each in (counts, expected))
    assert stats.chisquare(found, wanted, sum_check=False).pvalue > 1e-4


def brickwork(qubits, layers, angle=None):
    rng, line, circuit = np.random.default_rng(0), cirq.LineQubit.range(qubits), cirq.Circuit()
    for layer in range(layers):
        circuit += [cirq.ry(rng.uniform(0.5, 2.5) if angle is None else angle)(q) for q in line]
        circuit += [cirq.CZ(*pair) for pair in list(itertools.pairwise(line))[layer % 2 :: 2]]
    return circuit


def scrambling(qubits):
    """Gates on random pairs, so that no order of the wires keeps the bonds small."""
    rng, line, circuit = np.random.default_rng(0), cirq.LineQubit.range(qubits), cirq.Circuit()
    for _ in range(6):
        circuit += [cirq.ry(rng.uniform(0.5, 2.5))(q) for q in line]
        circuit += [cirq.CZ(line[a], line[b]) for a, b in rng.permutation(qubits).reshape(-1, 2)]
    return circuit


def tilted_ghz(order):
    line = [cirq.LineQubit(int(at)) for at in order]
    return cirq.Circuit(
        cirq.ry(1.0)(line[0]), itertools.starmap(cirq.CNOT, itertools.pairwise(line))
    )


@pytest.mark.parametrize("seed", range(4))
def test_every_schedule_samples_any_circuit_as_cirq_does(seed):
    circuit = with_channels(random_circuit(seed, width=6, gates=24), seed)
    values = random_values(circuit, seed)
    program, wanted = program_of(circuit), cirq_probabilities(circuit, values)
    [angles] = program.angles(np.array([[values[name] for name in program.angles.symbols]]))
    for style in STYLES:
        schedule = scheduled(blocks_of(program).wires, 6, style)
        found = pilot.run(program, schedule, angles, 4000, np.random.default_rng(seed))
        assert_follows(found.bits, wanted)


def test_a_channel_on_three_scattered_wires():
    q = cirq.LineQubit.range(5)
    turns = [cirq.testing.random_unitary(8, random_state=seed) for seed in (0, 1)]
    channel = cirq.MixedUnitaryChannel(list(zip((0.7, 0.3), turns, strict=True)))
    circuit = brickwork(5, 2) + channel(q[4], q[0], q[2]) + brickwork(5, 1)
    assert_follows(qhw.sample(circuit, 8000, engine=MPS, seed=0), cirq_probabilities(circuit))


@pytest.mark.parametrize("device", ["ibm-kingston", "google-willow", "quantinuum-h2"])
def test_a_chips_whole_noise_is_that_of_the_density_matrix(device):
    q, t = cirq.LineQubit.range(4), sympy.Symbol("t")
    pairs = [(cirq.ZZ**t)(a, b) for a, b in itertools.combinations(q, 2)]
    compiled = qhw.compile(cirq.Circuit(cirq.H.on_each(q), pairs, cirq.H.on_each(q)), device)
    noise = qhw.Noise(scale=12, zz_crosstalk_khz=10)
    wanted = qhw.probabilities(compiled, {"t": 0.45}, noise=noise, engine="qsim-density-matrix")
    bits = qhw.sample(compiled, 10_000, {"t": 0.45}, noise=noise, engine=MPS, seed=0)
    assert_follows(bits, wanted.value)


def test_each_shot_draws_its_own_gaussian_and_keeps_it():
    h = cirq.unitary(cirq.H)
    turns = [
        Drawn((0,), "Z", 0.5, "shared"),
        Relax((0,), 0.0, 0.2),
        Drawn((0,), "Z", 0.5, "shared"),
    ]
    steps = [Draft(op) for op in (Gate((0,), h), *turns, Gate((0,), h))]
    job = Job(Program.of([cirq.q(0)], steps, [], [Readout(0)]), Outcomes.of(1))
    batch = Batch(np.zeros((1, 2)), 4000, rng=lambda: np.random.default_rng(0))
    [bits] = ENGINES[MPS].sample(job, batch)
    assert 1 - 2 * bits.mean() == pytest.approx(math.exp(-0.5 - 0.2), abs=0.05)


@pytest.mark.parametrize("rightwards", [False, True])
@pytest.mark.parametrize("cutoff", [1e-20, 1e-6, 1e-2])
def test_a_split_discards_no_more_than_its_cutoff(rightwards, cutoff):
    left, right = (stats.unitary_group.rvs(12, random_state=seed) for seed in (0, 1))
    site = (left * 0.2 ** np.arange(12) @ right).reshape(6, 4, 6)
    first, second = split(site, rightwards, cutoff)
    lost = np.linalg.norm(np.tensordot(first, second, 1).ravel() - site.ravel()) ** 2
    best = np.sum(np.cumsum(0.04 ** np.arange(12)[::-1]) > cutoff)
    assert lost <= cutoff and best <= len(second) <= best + 1


def test_what_is_discarded_stays_within_the_stated_distance():
    circuit = brickwork(10, 16, angle=0.05)
    wanted = np.abs(circuit.final_state_vector(dtype=np.complex128)) ** 2
    distance = np.abs(qhw.probabilities(circuit, engine=MPS).value - wanted).sum() / 2
    assert 1e-13 < distance < pilot.TRUNCATION


def test_a_wide_line_in_any_order_needs_no_swap():
    program = program_of(tilted_ghz(np.random.default_rng(0).permutation(60)))
    assert not any(scheduled(blocks_of(program).wires, 60, style).swaps for style in STYLES)


def test_a_hundred_qubits_on_a_chip_agree_with_exact_light_cones():
    compiled = qhw.compile(tilted_ghz(range(100)), "ibm-kingston")
    signs = 1 - 2 * qhw.sample(compiled, 1000, seed=0)
    q = cirq.LineQubit.range(100)
    wanted = qhw.expectations(compiled, [cirq.Z(q[0]), cirq.Z(q[4]) * cirq.Z(q[5])]).value
    assert signs.shape == (1000, 100)
    np.testing.assert_allclose(
        [signs[:, 0].mean(), (signs[:, 4] * signs[:, 5]).mean()], wanted, atol=0.08
    )


@pytest.mark.parametrize(
    ("circuit", "engine"),
    [(brickwork(22, 4), MPS), (brickwork(20, 40), "qsim-state-vector")],
    ids=["shallow", "deep"],
)
def test_it_competes_by_the_entanglement_that_a_trial_shows(circuit, engine):
    parity = cirq.PauliString(dict.fromkeys(circuit.all_qubits(), cirq.Z))
    assert qhw.expectations(circuit, parity, shots=100, seed=0).engine == engine


def test_a_seed_gives_the_same_shots_on_any_number_of_cores(monkeypatch):
    circuit = brickwork(30, 6).with_noise(cirq.amplitude_damp(0.01))

    def shots(cores):
        monkeypatch.setenv("OMP_NUM_THREADS", cores)
        return qhw.sample(circuit, 1000, seed=1)

    np.testing.assert_array_equal(shots("1"), shots("2"))


def test_too_much_entanglement_is_refused_with_what_would_fit(monkeypatch):
    monkeypatch.setattr(limits, "BOND_DIMENSION", 8)
    with pytest.raises(
        LimitError, match=r"limit of 8 after \d+ of \d+ fused gates.*BOND_DIMENSION"
    ):
        qhw.sample(scrambling(30), 10)


def test_qsim_takes_over_when_a_rare_error_unleashes_entanglement(monkeypatch):
    monkeypatch.setattr(limits, "BOND_DIMENSION", 2)
    control, line = cirq.LineQubit(9), cirq.LineQubit.range(6)
    circuit = cirq.Circuit(cirq.bit_flip(0.05)(control))
    for layer in range(4):
        circuit += [cirq.ry(1.0 + layer).controlled()(control, q) for q in line]
        circuit += [cirq.CZ(a, b) for a, b in itertools.combinations(line, 2) if (a.x + b.x) % 3]
    circuit += cirq.measure(line[0], control, key="m")
    found = qhw.probabilities(circuit, shots=3000, engine=MPS, seed=0)
    assert found.engine == "qsim-trajectories"
    assert (np.abs(found.value - qhw.probabilities(circuit).value) < 4 * found.stderr).all()
