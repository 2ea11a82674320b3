import itertools

import cirq
import numpy as np
import pytest
import sympy

import qhw
from qhw.engines import ENGINES, Batch, DistributionEngine, Job, Outcomes, candidates, choose
from qhw.noise import program_of


def chosen(width, rows=1, noisy=False, engine=None, **batch):
    line = cirq.LineQubit.range(width)
    circuit = cirq.Circuit()
    for _ in range(width):
        circuit += cirq.ry(sympy.Symbol("t")).on_each(line)
        circuit += [cirq.CZ(*pair) for pair in itertools.pairwise(line)]
    program = program_of(circuit + cirq.depolarize(0.01).on_each(line * noisy))
    angles = program.angles(np.ones((rows, 1)))
    return choose(Job(program, Outcomes.of(width)), Batch(angles, **batch), candidates(engine)).name


@pytest.mark.parametrize(
    ("job", "engine"),
    [
        ({"width": 4}, "batched-state-vector"),
        ({"width": 14}, "qsim-state-vector"),
        ({"width": 14, "rows": 64}, "batched-state-vector"),
        ({"width": 14, "gradient": True}, "batched-state-vector"),
        ({"width": 20, "rows": 64}, "qsim-state-vector"),
        ({"width": 4, "engine": "qsim"}, "qsim-state-vector"),
        ({"width": 4, "noisy": True}, "transfer"),
        ({"width": 9, "noisy": True}, "qsim-density-matrix"),
        ({"width": 9, "noisy": True, "rows": 64}, "transfer"),
        ({"width": 9, "noisy": True, "gradient": True}, "transfer"),
        ({"width": 13, "noisy": True}, "qsim-density-matrix"),
        ({"width": 13, "noisy": True, "shots": 100}, "qsim-trajectories"),
        ({"width": 16, "noisy": True}, "qsim-trajectories"),
    ],
)
def test_the_cheapest_exact_engine_is_chosen(job, engine):
    assert chosen(**job) == engine


def test_an_engine_from_outside_competes_by_its_cost(monkeypatch):
    class Coins(DistributionEngine):
        name, noisy, most_qubits = "coins", False, 1

        def cost(self, job, batch):
            return 1e-12

        def probabilities(self, job, batch):
            return [np.full((len(batch.angles), 2), 0.5)]

    monkeypatch.setitem(ENGINES, "coins", Coins())
    a, b = cirq.LineQubit.range(2)
    found = qhw.expectations(cirq.Circuit(cirq.X(a)), cirq.Z(a))
    assert (found.engine, found.value) == ("coins", 0)
    assert qhw.probabilities(cirq.Circuit(cirq.CNOT(a, b))).engine != "coins"
