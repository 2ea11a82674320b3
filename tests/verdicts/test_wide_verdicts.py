"""Circuits that only Pauli propagation can run."""

import cirq
import numpy as np
import pytest
from verdict_cases import chip, with_readouts

import qhw
from qhw.verdicts import CircuitSubject, Sample, Trial, kept_of
from qhw.verdicts.repeats import Runs

LINE = cirq.LineQubit.range(32)
BELLS = cirq.Circuit(
    [cirq.H(a), cirq.CNOT(a, b)] for a, b in zip(LINE[::2], LINE[1::2], strict=True)
)
PARITIES = [cirq.Z(a) * cirq.Z(b) for a, b in zip(LINE[::2], LINE[1::2], strict=True)]
READOUTS = np.where(np.arange(32) == 7, 0.3, 0.04)


@pytest.fixture(scope="module")
def compiled():
    return qhw.compile(BELLS, with_readouts(chip(qubits=32), READOUTS), layout=range(32))


def test_a_wide_circuit_gets_its_verdict_and_its_blame(compiled):
    (verdict,) = qhw.assess(compiled, compiled.device, PARITIES, seed=0)
    each = (1 - 2 * READOUTS).reshape(-1, 2).prod(axis=1)
    assert (verdict.verdict, verdict.kept) == ("fails", pytest.approx(each.mean(), abs=2e-3))
    scatter = np.sqrt((1 - each**2).sum() / 1000) / len(each)
    assert verdict.high - verdict.kept == pytest.approx(1.96 * scatter, rel=0.3)
    assert next(iter(verdict.blame.by_qubit)) == 7


def test_a_wide_circuit_gets_advice(compiled):
    first = qhw.advise(compiled, compiled.device, PARITIES, seed=0, effort=0.05)[0]
    assert first.request.simulate(seed=0).value.mean() == pytest.approx(1, abs=0.04)


def test_what_was_truncated_widens_the_interval():
    subject = CircuitSubject(BELLS, PARITIES[:2], score=lambda z: z[0] - 3 * z[1])
    centre = np.array([[0.8, 0.0]])
    runs = Runs(np.array([centre] * 4), centre, True, np.array([[0.01, 0.02]]))
    (noisy,) = subject.samples(runs, 0).values()
    kept = kept_of([Trial(noisy, Sample(1), Sample(0))], True)
    assert kept == pytest.approx((0.8, 0.73, 0.87))
