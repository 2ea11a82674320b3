"""The circuits' speed beside the floating-point model and Aer's matrix-product states."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from qiskit import qasm3
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_ibm_runtime.fake_provider import FakeHanoiV2

import qhw
from benchmarks.inputs import pair
from benchmarks.timing import in_a_process, ratio, shown, table, timed
from qhw import fusion
from qhw.fusion import neuron
from qhw.simulate import run_reversible
from qhw.simulate.reversible import loading_from_symbols

AER_SHOTS = 200
NOT_IN_AER = ("idle", "zz", "layer")  # its model of a backend has gates and readout only


def against_peers() -> Iterator[list[Any]]:
    a, b = pair(256)
    ours, found = timed(lambda: fusion.fuse(a, b, "paper"))
    theirs, wanted = timed(lambda: fusion.classical_dpcnn(a, b))
    assert (np.abs(found.image.astype(int) - wanted) <= 1).mean() > 0.99
    yield [
        "paper's rule, 256 × 256",
        shown(ours),
        f"NumPy floats, {shown(theirs)}",
        f"{ours / theirs:.1f}x as long",
    ]

    # Shot by shot, as Aer must. `fuse` draws from each pattern's exact chance, which is quicker.
    compiled = fusion.compiled_neuron("select", qhw.load_device("ibm-hanoi"))
    pixels = dict(
        zip(neuron.INPUTS, np.random.default_rng(0).integers(2, size=(10, a.size)), strict=True)
    )
    ours, _ = timed(lambda: run_reversible(compiled, pixels, shots=45, seed=0))
    ours /= 45 * a.size
    inputs = {qubit: np.array([at % 3 == 0]) for at, qubit in enumerate(neuron.INPUTS)}
    loaded, params = loading_from_symbols(compiled, inputs)
    source = qasm3.loads(loaded.to_qasm()).assign_parameters({k: v[0] for k, v in params.items()})
    aer = AerSimulator(
        method="matrix_product_state", noise_model=NoiseModel.from_backend(FakeHanoiV2())
    )
    theirs, result = timed(lambda: aer.run(source, shots=AER_SHOTS, seed_simulator=0).result())
    fired = run_reversible(
        compiled, inputs, shots=10_000, noise=qhw.Noise(without=NOT_IN_AER)
    ).value
    np.testing.assert_allclose(result.get_counts().get("1", 0) / AER_SHOTS, fired[0, 0], atol=0.12)
    theirs /= AER_SHOTS
    yield [
        "select rule on ibm-hanoi, a pixel-shot",
        f"{ours * 1e9:.0f} ns",
        f"Aer, {shown(theirs)}",
        ratio(theirs, ours),
    ]


def growth() -> Iterator[list[Any]]:
    for rule in ("select", "paper"):
        for side in (1024, 2048, 4096):
            setup = "from benchmarks.inputs import pair; from qhw import fusion"
            setup += f"; fusion.fuse(*pair(8), {rule!r}); images = pair({side})"
            seconds, memory = in_a_process(setup, f"fusion.fuse(*images, {rule!r})")
            yield [rule, f"{side} × {side}", shown(seconds), memory]


if __name__ == "__main__":
    table("Fusion", ["job", "qhw", "peer", "ratio"], against_peers())
    table("Large images", ["rule", "size", "time", "peak memory"], growth())
