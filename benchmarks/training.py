"""A training step: the mean of all ⟨Z⟩² at batch 64 and its gradient, through each framework.

The ideal table runs its peers in the interpreter that IDEAL_PEERS_PYTHON names, which holds
requirements-ideal.txt: MindQuantum and Catalyst do not install beside qhw.
"""

import json
import os
import subprocess
from collections.abc import Callable
from typing import Any

import cirq
import numpy as np

import qhw
from benchmarks.circuits import layered
from benchmarks.timing import Timing, once, ratio, run_tables, shown, table, timed

BATCH = 64
FRAMEWORKS = ["PyTorch", "JAX", "Keras"]

Step = Callable[[np.ndarray], Any]
"""From the weights to the loss and its gradient."""


class Case:
    def __init__(self, target: Any, qubits: int) -> None:
        self.target, self.qubits = target, qubits
        self.inputs = [f"x{k}" for k in range(qubits)]
        self.observables = [cirq.Z(q) for q in cirq.LineQubit.range(qubits)]
        self.function = qhw.QuantumFunction(target, self.observables, self.inputs)
        rng = np.random.default_rng(0)
        self.x = rng.uniform(-3, 3, (BATCH, qubits)).astype(np.float32)
        self.weights = rng.uniform(-3, 3, len(self.function.weight_names)).astype(np.float32)

    def timing(self, method: str, step: Step) -> Timing:
        """The weights change with every call, so that nothing carries over."""
        result, moving = step(self.weights), self.weights.copy()
        seconds = timed(lambda: step(np.add(moving, 1e-3, out=moving)), 1)[0]
        return Timing(seconds, method, [np.array(part) for part in result])

    def ours(self) -> list[Timing]:
        steps = torch_step(self), jax_step(self), keras_step(self)
        return list(map(self.timing, FRAMEWORKS, steps))


def torch_step(case: Case) -> Step:
    import torch

    layer, x = qhw.training.TorchLayer(case.function), torch.tensor(case.x)

    def step(weights: np.ndarray) -> Any:
        layer.weights.data, layer.weights.grad = torch.tensor(weights), None
        loss = layer(x).square().mean()
        loss.backward()
        return loss.item(), layer.weights.grad.numpy()

    return step


def jax_step(case: Case) -> Step:
    function = qhw.training.jax_function(case.function)
    return jitted(lambda weights, x: (function(weights, x) ** 2).mean(), case.x)


def jitted(loss: Callable[[Any, Any], Any], x: np.ndarray, parts: int = 1) -> Step:
    """With several parts, the batch's gradient is taken a part at a time, which saves memory."""
    import jax

    def in_parts(weights: Any, rows: Any) -> Any:
        each = jax.lax.map(lambda part: jax.value_and_grad(loss)(weights, part), rows)
        return [found.mean(axis=0) for found in each]

    step = jax.jit(jax.value_and_grad(loss) if parts == 1 else in_parts)
    rows = jax.numpy.asarray(x if parts == 1 else x.reshape(parts, -1, x.shape[1]))
    return lambda weights: jax.block_until_ready(step(weights, rows))


def keras_step(case: Case) -> Step:
    """On the engine that the other two take. An ideal layer's default is TensorFlow Quantum's."""
    arguments = case.target, case.observables, case.inputs
    layer = qhw.training.QuantumLayer(*arguments, engine=case.function.engine)
    import tensorflow as tf

    @tf.function(autograph=False)
    def step(weights: Any) -> Any:
        layer.angles.assign(weights)
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(layer(x) ** 2)
        return loss, tape.gradient(loss, layer.angles)

    x = tf.constant(case.x)
    return step


def noisy_peer(case: Case, peer: Callable[..., Any], parts: int = 1) -> Timing:
    import jax
    import jax.numpy as jnp

    probabilities = peer(case.target, [*case.inputs, *case.function.weight_names])
    signs = 1 - 2 * (np.arange(2**case.qubits)[:, None] >> np.arange(case.qubits) & 1)

    def loss(weights: Any, x: Any) -> Any:
        found = jax.vmap(lambda row: probabilities(jnp.concatenate([row, weights])))(x)
        return jnp.mean((found @ signs) ** 2)

    return case.timing("", jitted(loss, case.x, parts))


def ideal_peer(case: Case, peer: str) -> Timing:
    """At its fastest method. Each of them must give qhw's result."""
    asked = json.dumps({"peer": peer, "weights": case.weights.tolist(), "x": case.x.tolist()})
    command = [os.environ["IDEAL_PEERS_PYTHON"], "-m", "benchmarks.ideal_peers"]
    ran = subprocess.run(command, input=asked, stdout=subprocess.PIPE, text=True, check=True)
    found = json.loads(ran.stdout.splitlines()[-1])
    timings = [Timing(seconds, method, result) for method, (seconds, *result) in found.items()]
    require_equal(timings)
    return min(timings)


def require_equal(timings: list[Timing]) -> None:
    for timing in timings[1:]:
        for found, wanted in zip(timing.result, timings[0].result, strict=True):
            np.testing.assert_allclose(found, wanted, atol=1e-5, rtol=1e-3)


def row(name: str, case: Case, peers: list[Timing]) -> list[str]:
    ours, best = case.ours(), min(peer.seconds for peer in peers)
    require_equal(ours + peers)
    theirs = (shown(p.seconds) + f" ({p.method})" * bool(p.method) for p in peers)
    return [name, *theirs, *(f"{shown(t.seconds)}, {ratio(best, t.seconds)}" for t in ours)]


def noisy() -> None:
    from benchmarks.jax_peers import tensorcircuit_probabilities

    def compared(qubits: int) -> list[str]:
        case = Case(layered(qubits), qubits)
        return row(
            f"layered, {qubits} qubits", case, [noisy_peer(case, tensorcircuit_probabilities)]
        )

    headings = ["circuit", "TensorCircuit-NG", *FRAMEWORKS]
    table("A training step under noise", headings, map(compared, (5, 8)))


def pennylane() -> None:
    """Apart, since it is far behind the other peer and takes minutes to compile."""
    from benchmarks.jax_peers import pennylane_probabilities

    def compared(qubits: int) -> list[str]:
        case = Case(layered(qubits), qubits)
        parts = 1 if qubits < 8 else 8  # it would keep the whole batch's state for each gate
        return row(
            f"layered, {qubits} qubits", case, [noisy_peer(case, pennylane_probabilities, parts)]
        )

    table("The same in PennyLane", ["circuit", "PennyLane", *FRAMEWORKS], map(compared, (5, 8)))


def other_circuits() -> None:
    from benchmarks.jax_peers import tensorcircuit_probabilities

    def compared(name: str, target: Any) -> list[str]:
        case = Case(target, 5)
        first = once(lambda: torch_step(case)(case.weights))[0]
        return [*row(name, case, [noisy_peer(case, tensorcircuit_probabilities)]), shown(first)]

    import torch  # noqa: F401  (so that the first step does not count its import)

    targets = {
        "re-uploading, 5 qubits": layered(5, reupload=True),
        "compiled for ibm-manila": qhw.compile(layered(5, noisy=False), "ibm-manila"),
    }
    headings = ["circuit", "TensorCircuit-NG", *FRAMEWORKS, "first step"]
    table("Other noisy circuits", headings, map(compared, targets, targets.values()))


def ideal() -> None:
    if "IDEAL_PEERS_PYTHON" not in os.environ:
        print("\nThe ideal table was not run: IDEAL_PEERS_PYTHON is not set.")
        return

    def compared(qubits: int) -> list[str]:
        case = Case(layered(qubits, noisy=False), qubits)
        peers = [ideal_peer(case, peer) for peer in ("mindquantum", "lightning")]
        return row(f"layered, {qubits} qubits", case, peers)

    headings = ["circuit", "MindQuantum", "Lightning", *FRAMEWORKS]
    table("An ideal training step", headings, map(compared, (5, 8, 12)))


if __name__ == "__main__":
    run_tables(noisy=noisy, others=other_circuits, ideal=ideal, pennylane=pennylane)
