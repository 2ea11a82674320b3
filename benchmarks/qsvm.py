"""Kernel matrices on four qubits beside Qiskit Aer and Qiskit Machine Learning."""

import tracemalloc
from collections.abc import Iterator
from typing import Any

import numpy as np
from qiskit import qasm3
from qiskit.circuit.library import zz_feature_map
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from qiskit_machine_learning.kernels import FidelityStatevectorKernel

import qhw
from benchmarks.timing import once, ratio, shown, table, timed
from qhw.qsvm import QuantumKernel
from qhw.qsvm.kernel import named

POINTS = np.random.default_rng(0).uniform(2.5, 3.8, (10_000, 4))
X, PAIRS_TIMED = POINTS[:200], 200


def against_peers() -> Iterator[list[Any]]:
    kernel = QuantumKernel("ibm-manila")
    ours, found = timed(lambda: kernel(X))
    compiled, params = kernel.compiled(4), named("x", X) | named("y", X[::-1])
    np.testing.assert_allclose(
        np.fliplr(found).diagonal(), qhw.probabilities(compiled, params).value[:, 0], atol=1e-5
    )

    source = qasm3.loads(compiled.to_qasm()).remove_final_measurements(inplace=False)
    source.save_probabilities(list(compiled.measured))
    aer = AerSimulator(method="density_matrix", noise_model=NoiseModel.from_backend(FakeManilaV2()))
    binds = [{parameter: params[parameter.name].tolist() for parameter in source.parameters}]
    some, result = timed(lambda: aer.run(source, parameter_binds=binds).result())
    gates_only = QuantumKernel("ibm-manila", noise=qhw.Noise(without=("idle", "readout")))(X)
    wanted = [result.data(row)["probabilities"][0] for row in range(PAIRS_TIMED)]
    np.testing.assert_allclose(np.fliplr(gates_only).diagonal(), wanted, atol=1e-3)
    theirs = some / PAIRS_TIMED * len(X) * (len(X) + 1) / 2
    yield ["noisy, on ibm-manila", shown(ours), f"Aer, {shown(theirs)}", ratio(theirs, ours)]

    ours, found = timed(lambda: QuantumKernel()(X))
    peer = FidelityStatevectorKernel(feature_map=zz_feature_map(4), enforce_psd=False)
    theirs, wanted = timed(lambda: peer.evaluate(X))
    np.testing.assert_allclose(found, wanted, atol=1e-5)
    yield ["ideal", shown(ours), f"Qiskit Machine Learning, {shown(theirs)}", ratio(theirs, ours)]


def growth() -> Iterator[list[Any]]:
    kernel = QuantumKernel("ibm-manila")
    for count in (200, 2000, 10_000):
        one, _ = timed(lambda n=count: (kernel(POINTS[:n], X[:1]), kernel(X[:1], POINTS[:n])))
        tracemalloc.start()
        whole, matrix = once(lambda n=count: kernel(POINTS[:n]))
        extra = tracemalloc.get_traced_memory()[1] - matrix.nbytes
        tracemalloc.stop()
        yield [f"{count:,}", shown(one), shown(whole), f"{extra / 2**20:.0f} MiB"]


if __name__ == "__main__":
    table("200 points", ["kernel", "qhw", "peer", "ratio"], against_peers())
    table(
        "The noisy kernel", ["points", "simulation", "whole matrix", "memory besides it"], growth()
    )
