"""Every kind of job states its needs first, and then tells how far it is."""

import itertools
import re

import cirq
import numpy as np
import pytest
import sympy

import qhw
from qhw.core import limits, progress
from qhw.core.errors import LimitError
from qhw.qsvm import QuantumKernel

q, t = cirq.LineQubit.range(3), sympy.Symbol("t")
CIRCUIT = cirq.Circuit(cirq.ry(t)(q[0]), cirq.CNOT(q[0], q[1]), cirq.CNOT(q[1], q[2]))
NOISY = CIRCUIT.with_noise(cirq.depolarize(0.01))
ROWS, X = {"t": np.linspace(0, 1, 8)}, np.linspace(0, 1, 16).reshape(8, 2)
CHIP = qhw.what_if_device("line", 3)

JOBS = {
    "probabilities": lambda: qhw.probabilities(CIRCUIT, ROWS, engine="qsim"),
    "density matrix": lambda: qhw.expectations(NOISY, cirq.Z(q[2]), ROWS, engine="qsim"),
    "trajectories": lambda: qhw.probabilities(NOISY, {"t": 1}, engine="qsim-trajectories"),
    "shots": lambda: qhw.sample(NOISY, 50, {"t": 1}, engine="qsim-trajectories"),
    "chains": lambda: qhw.sample(NOISY, 50, ROWS, engine="matrix-product-state"),
    "strings": lambda: qhw.expectations(
        NOISY, cirq.Z(q[2]), {"t": [0, 1, 2]}, engine="pauli-propagation"
    ),
    "gradient": lambda: qhw.QuantumFunction(NOISY, cirq.Z(q[2]), engine="qsim").vjp([1.0], None, 1),
    "budget": lambda: qhw.error_budget(
        qhw.compile(CIRCUIT, CHIP), params=ROWS, noise=qhw.Noise(over_rotation=0.01)
    ),
    "ideal kernel": lambda: QuantumKernel()(X),
    "noisy kernel": lambda: QuantumKernel(CHIP)(X),
    "kernel by trajectories": lambda: QuantumKernel(
        CHIP, engine="qsim-trajectories", trajectories=4
    )(X),
}


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("limit", ["JOB_SECONDS", "JOB_BYTES"])
def test_past_a_limit_it_is_refused_before_it_starts(monkeypatch, job, limit):
    monkeypatch.setattr(limits, limit, 1e-12)
    monkeypatch.setattr(progress.Waiting, "__enter__", lambda _: pytest.fail("It started."))
    with pytest.raises(LimitError, match=f"would fit.*raise qhw.core.limits.{limit}"):
        JOBS[job]()


@pytest.mark.parametrize("job", JOBS)
def test_its_engine_ticks(monkeypatch, job):
    shares, tick = [], progress.Waiting.tick

    def noted(waiting):
        tick(waiting)
        shares.append(waiting._done)

    monkeypatch.setattr(progress.Waiting, "tick", noted)
    JOBS[job]()
    assert 0.3 < max(shares) < 1


def test_what_a_refusal_says_would_fit_does(monkeypatch):
    monkeypatch.setattr(limits, "JOB_SECONDS", 0.05)

    def run(shots):
        return qhw.sample(NOISY, shots, {"t": 1}, engine="qsim-trajectories")

    with pytest.raises(LimitError, match="of its 1,000,000 shots would fit") as refused:
        run(10**6)
    fitting = int(re.search(r"About ([\d,]+) of", str(refused.value))[1].replace(",", ""))
    assert len(run(fitting * 9 // 10)) > 1000


def test_weeks_of_work_are_refused_by_default():
    line = cirq.LineQubit.range(26)
    layer = [cirq.ry(t).on_each(line), itertools.starmap(cirq.CZ, itertools.pairwise(line))]
    circuit = cirq.Circuit(layer) * 30
    with pytest.raises(LimitError, match=r"about \d+ days, past the limit of 6 hours.*rows"):
        qhw.sample(circuit, 10, {"t": np.linspace(0, 1, 50_000)}, engine="qsim")
