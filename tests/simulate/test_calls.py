"""What the public functions say about their results and arguments, and where they can run."""

import os
import subprocess
import sys

import cirq
import numpy as np
import pytest
import sympy

import qhw
from qhw.core.errors import UnusedWarning

a, b, c = cirq.LineQubit.range(3)


@pytest.mark.parametrize("device", [None, "quantinuum-h2"])
def test_results_say_which_qubit_each_bit_is(device):
    circuit = cirq.Circuit(cirq.X(c), cirq.I(b), cirq.measure(c, a))
    target = qhw.compile(circuit, device) if device else circuit
    bits = qhw.sample(target, 50, seed=0)
    assert bits.qubits == qhw.probabilities(target).qubits == (c, a)
    assert bits.mean(axis=0) == pytest.approx([1, 0], abs=0.05)
    assert type(bits[:, ::-1]) is type(bits.sum(axis=0)) is np.ndarray
    assert isinstance(bits.mean(), float)


def test_arguments_without_effect_are_named():
    circuit = cirq.Circuit(cirq.rx(sympy.Symbol("t"))(a))
    with pytest.warns(UnusedWarning, match="depend on phi"):
        qhw.probabilities(circuit, {"t": 1, "phi": 2})
    with pytest.warns(UnusedWarning, match="stderr="):
        qhw.probabilities(circuit, {"t": 1}, shots=10, stderr=0.1)


def run_python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_pool_runs_after_the_parent_used_all_cores():
    code = """
import multiprocessing, cirq, qhw
circuit = cirq.Circuit(cirq.H.on_each(cirq.LineQubit.range(18)))
def first(_): return round(qhw.probabilities(circuit).value[0] * 2**18)
first(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map_async(first, range(2)).get(60))
"""
    assert run_python(code, OMP_NUM_THREADS="2").strip() == "[1, 1]"


def test_kernels_run_where_numba_cannot_cache():
    code = """
import numba.core.caching
numba.core.caching.CacheImpl._locator_classes = []
import cirq, qhw
print(qhw.probabilities(cirq.Circuit(cirq.X(cirq.q(0))), engine="qsim").value)
"""
    assert run_python(code).strip() == "[0. 1.]"
