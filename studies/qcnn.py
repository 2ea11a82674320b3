"""A quantum convolutional network that tells whether a cluster state has been excited.

The model is that of Cong, Choi and Lukin (2019), and the task that of TensorFlow Quantum's QCNN
tutorial. It trains without noise, is judged on two chips, and follows the advice for the worse one.
"""

import argparse
from collections.abc import Iterator, Sequence

import cirq
import numpy as np
import sympy

import qhw
from qhw.training import QuantumLayer, circuit_tensor

import keras  # isort: skip  (after qhw's layer, which loads TensorFlow quietly)

Operations = Iterator[cirq.OP_TREE]


def excited_clusters(qubits: Sequence[cirq.Qid], count: int, rng: np.random.Generator) -> tuple:
    """Rings with one qubit turned about X. The label is 1 if it is by under a quarter turn."""
    ring = [cirq.H.on_each(qubits), map(cirq.CZ, qubits, [*qubits[1:], qubits[0]])]
    cluster, angles = cirq.Circuit(ring), rng.uniform(-np.pi, np.pi, count)
    circuits = [cluster + cirq.rx(angle)(qubits[k % len(qubits)]) for k, angle in enumerate(angles)]
    return circuit_tensor(circuits), np.where(np.abs(angles) < np.pi / 2, 1.0, -1.0)


def turn(qubit: cirq.Qid, powers: Sequence[sympy.Symbol]) -> list[cirq.Operation]:
    return [pauli(qubit) ** t for pauli, t in zip((cirq.X, cirq.Y, cirq.Z), powers, strict=True)]


def convolution(qubits: Sequence[cirq.Qid], w: Sequence[sympy.Symbol]) -> Operations:
    """One general two-qubit gate, on each pair of neighbours around the ring."""
    for k in [*range(0, len(qubits), 2), *range(1, len(qubits), 2)]:
        a, b = qubits[k], qubits[(k + 1) % len(qubits)]
        yield turn(a, w[0:3]), turn(b, w[3:6])
        yield cirq.ZZ(a, b) ** w[6], cirq.YY(a, b) ** w[7], cirq.XX(a, b) ** w[8]
        yield turn(a, w[9:12]), turn(b, w[12:15])


def pooling(qubits: Sequence[cirq.Qid], w: Sequence[sympy.Symbol]) -> Operations:
    """Each qubit of the first half controls a flip of one in the second, about learned axes."""
    half = len(qubits) // 2
    for dropped, kept in zip(qubits[:half], qubits[half:], strict=True):
        yield turn(dropped, w[0:3]), turn(kept, w[3:6]), cirq.CNOT(dropped, kept)
        yield cirq.inverse(turn(kept, w[3:6]))


def network(qubits: Sequence[cirq.Qid]) -> cirq.Circuit:
    """Halves the qubits until the last one is left."""
    circuit = cirq.Circuit()
    while len(qubits) > 1:
        w = sympy.symbols(f"w{len(qubits)}_:21")
        circuit.append([convolution(qubits, w[:15]), pooling(qubits, w[15:])])
        qubits = qubits[len(qubits) // 2 :]
    return circuit


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--qubits", type=int, default=8, choices=(4, 8))
parser.add_argument(
    "--samples", type=int, default=112, help="For training, and as many for testing."
)
parser.add_argument("--epochs", type=int, default=25)
parser.add_argument("--devices", nargs=2, default=["google-willow", "ibm-kingston"])
parser.add_argument("--shots", type=int, default=100)
parser.add_argument("--effort", type=float, default=1.0, help="Of the search for advice.")
options = parser.parse_args()

keras.utils.set_random_seed(0)
line, generator = cirq.GridQubit.rect(1, options.qubits), np.random.default_rng(0)
train, test = (excited_clusters(line, options.samples, generator) for _ in range(2))


def accuracy(layer: QuantumLayer) -> str:
    return f"{np.mean(np.sign(layer(test[0])[:, 0]) == test[1]):.1%}"


start = keras.initializers.RandomUniform(0, 2)
layer = QuantumLayer(network(line), cirq.Z(line[-1]), initializer=start, seed=0)
model = keras.Sequential([keras.Input((), dtype="string"), layer])
model.compile(keras.optimizers.Adam(0.02), "mse")
model.fit(*train, batch_size=16, epochs=options.epochs, verbose=0)
print(f"Test accuracy without noise: {accuracy(layer)}\n")

verdicts = qhw.assess(model, options.devices, data=test, shots=options.shots, seed=0, explain=False)
print(verdicts)

# The advice is chosen on the training rows, so that the test rows can judge it.
worse = min(zip(verdicts, options.devices, strict=True), key=lambda pair: pair[0].noisy)[1]
settings = {"shots": options.shots, "seed": 0, "others": options.devices, "effort": options.effort}
advice = qhw.advise(model, worse, data=train, **settings)
print(f"\n{advice}\n")
print(f"Test accuracy on {worse}: {accuracy(layer.on_device(worse, shots=options.shots))}")
if advice:
    names = {"layer": layer, "device": worse, "qhw": qhw}
    exec(advice[0].code, names)  # you would paste this line
    print(f"Test accuracy after the first remedy: {accuracy(names['moved'])}")
