"""A training step of the ideal layered circuit in MindQuantum and in PennyLane's Lightning.

They need an environment of their own, without qhw. So this reads a case as JSON, and prints each
method's seconds, loss and gradient likewise.
"""

import copy
import json
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmarks.timing import timed

Step = Callable[[], tuple[Any, Any]]


def gates(qubits: int, weights: int) -> Iterator[tuple[str, Any, int]]:
    """After the inputs: each gate's name, its wires, and its weight's index."""
    for first in range(0, weights, 3 * qubits):
        for at in range(3 * qubits):
            yield ("RX", "RZ", "RX")[at % 3], at // 3, first + at
        yield from (("CZ", (wire, wire + 1), 0) for wire in range(qubits - 1))


def mindquantum(weights: np.ndarray, x: np.ndarray) -> dict[str, Step]:
    import mindquantum as mq

    qubits = x.shape[1]
    encoder = mq.Circuit([mq.RY(f"x{wire}").on(wire) for wire in range(qubits)]).as_encoder()
    ansatz = mq.Circuit(
        [
            mq.Z.on(*on) if name == "CZ" else getattr(mq, name)(f"w{index}").on(on)
            for name, on, index in gates(qubits, len(weights))
        ]
    ).as_ansatz()
    circuit, workers = encoder.no_grad() + ansatz, len(os.sched_getaffinity(0))

    def all_observables(kind: Any) -> Step:
        zs = [mq.Hamiltonian(mq.QubitOperator(f"Z{k}"), dtype=kind) for k in range(qubits)]
        simulator = mq.Simulator("mqvector", qubits, dtype=kind)
        run = simulator.get_expectation_with_grad(zs, circuit, parallel_worker=workers)

        def step() -> tuple[Any, Any]:
            z, _, slopes = (part.real for part in run(x, weights))
            return np.mean(z**2), np.einsum("ro,row->w", 2 * z / z.size, slopes)

        return step

    def one_sweep_a_row(kind: Any) -> Step:
        """The values first, and then the gradient of each row's weighted sum."""
        zs = [mq.Hamiltonian(mq.QubitOperator(f"Z{k}"), dtype=kind) for k in range(qubits)]
        simulator = mq.Simulator("mqvector", qubits, dtype=kind)
        fixed = encoder + copy.deepcopy(ansatz).no_grad()
        values = simulator.get_expectation_with_grad(zs, fixed, parallel_worker=workers)

        def step() -> tuple[Any, Any]:
            z, total = values(x, weights)[0].real, 0.0
            for row, back in zip(x, 2 * z / z.size, strict=True):
                terms = sum(mq.QubitOperator(f"Z{k}", float(c)) for k, c in enumerate(back))
                run = simulator.get_expectation_with_grad(
                    mq.Hamiltonian(terms, dtype=kind), circuit
                )
                total = total + run(row[None], weights)[2][0, 0].real
            return np.mean(z**2), total

        return step

    return {
        "adjoint, single precision": all_observables(mq.complex64),
        "adjoint, double precision": all_observables(mq.complex128),
        "one adjoint sweep a row": one_sweep_a_row(mq.complex64),
    }


def lightning(weights: np.ndarray, x: np.ndarray) -> dict[str, Step]:
    import catalyst
    import jax.numpy as jnp
    import pennylane as qml

    qubits = x.shape[1]

    def circuit(w: Any, row: Any) -> Any:
        for wire in range(qubits):
            qml.RY(row[wire], wire)
        for name, on, index in gates(qubits, len(weights)):
            qml.CZ(on) if name == "CZ" else getattr(qml, name)(w[index], on)

    def each_z(w: Any, row: Any) -> Any:
        circuit(w, row)
        return [qml.expval(qml.Z(wire)) for wire in range(qubits)]

    def weighted(w: Any, row: Any, back: Any) -> Any:
        circuit(w, row)
        return qml.expval(qml.Hamiltonian(back, [qml.Z(wire) for wire in range(qubits)]))

    device = qml.device("lightning.qubit", wires=qubits)
    values = qml.QNode(each_z, device, diff_method="adjoint")
    slope = catalyst.grad(qml.QNode(weighted, device, diff_method="adjoint"), argnums=0)

    def step(w: Any, rows: Any) -> Any:
        def add(at: Any, sums: Any) -> Any:
            z = jnp.stack(values(w, rows[at]))
            return sums[0] + z @ z / x.size, sums[1] + slope(w, rows[at], 2 * z / x.size)

        return catalyst.for_loop(0, len(x), 1)(add)((0.0, jnp.zeros(len(weights))))

    compiled = qml.qjit(lambda w, rows: step(w, rows))  # it would read annotations as shapes
    return {"adjoint, compiled by Catalyst": lambda: compiled(weights, x)}


if __name__ == "__main__":
    case = json.load(sys.stdin)
    found = {}
    for method, step in globals()[case["peer"]](
        np.array(case["weights"]), np.array(case["x"])
    ).items():
        step()
        seconds, (loss, gradient) = timed(step)
        found[method] = seconds, float(loss), np.asarray(gradient, float).tolist()
    print(json.dumps(found))
