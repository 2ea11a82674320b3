"""Value and gradient of all ⟨Z⟩ under noise, at batch 64, through the layer and in TensorCircuit-NG."""

from collections.abc import Iterator
from typing import Any

import cirq
import numpy as np

import qhw
from benchmarks.circuits import layered
from benchmarks.timing import once, ratio, shown, table, timed
from qhw.training import QuantumLayer

BATCH = 64


def compared(name: str, target: Any, qubits: int) -> list[Any]:
    import jax
    import jax.numpy as jnp
    import tensorflow as tf

    from benchmarks.jax_peers import tensorcircuit_probabilities

    inputs = [f"x{k}" for k in range(qubits)]
    batch = np.random.default_rng(0).uniform(-3, 3, (BATCH, qubits)).astype(np.float32)

    def built() -> tuple[QuantumLayer, Any]:
        layer = QuantumLayer(
            target, [cirq.Z(q) for q in cirq.LineQubit.range(qubits)], inputs, seed=0
        )

        @tf.function(autograph=False)
        def step(x: Any) -> Any:
            layer.angles.assign_add(tf.fill(layer.angles.shape, 1e-4))  # so nothing carries over
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(layer(x) ** 2)
            return loss, tape.gradient(loss, layer.angles)

        step(tensor)
        return layer, step

    tensor = tf.constant(batch)
    our_first, (layer, step) = once(built)
    ours, found = timed(lambda: step(tensor), 2)[0], step(tensor)

    probabilities = tensorcircuit_probabilities(target, [*inputs, *layer.weight_names])
    signs = 1 - 2 * (np.arange(2**qubits)[:, None] >> np.arange(qubits) & 1)

    def loss(weights: Any, x: Any) -> Any:
        return jnp.mean(
            (jax.vmap(lambda row: probabilities(jnp.concatenate([row, weights])))(x) @ signs) ** 2
        )

    peer, weights = jax.jit(jax.value_and_grad(loss)), jnp.asarray(layer.angles.numpy())
    their_first, _ = once(lambda: jax.block_until_ready(peer(weights, batch)))
    theirs, wanted = timed(lambda: jax.block_until_ready(peer(weights, batch)), 2)
    for a, b in zip(found, wanted, strict=True):
        np.testing.assert_allclose(a, b, atol=1e-4)
    firsts = shown(our_first), shown(their_first), ratio(their_first, our_first)
    return [name, shown(ours), shown(theirs), ratio(theirs, ours), *firsts]


def rows() -> Iterator[list[Any]]:
    yield compared("layered, 5 qubits", layered(5), 5)
    yield compared("layered, 8 qubits", layered(8), 8)
    yield compared("re-uploading, 5 qubits", layered(5, reupload=True), 5)
    yield compared("compiled for ibm-manila", qhw.compile(layered(5, noisy=False), "ibm-manila"), 5)


if __name__ == "__main__":
    headings = [
        "circuit",
        "qhw",
        "TensorCircuit-NG",
        "ratio",
        "qhw's first step",
        "theirs",
        "ratio",
    ]
    table("A training step", headings, rows())
