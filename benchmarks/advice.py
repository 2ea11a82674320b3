"""What advice wins back on ten cases that fail, judged on drifts and seeds that it never saw.

The judge uses nothing of `qhw.verdicts`. It runs a remedy's request on drifted chips, as a user
would run it, and scores the results itself.
"""

import math
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import cirq
import networkx as nx
import numpy as np
import sympy
from scipy import optimize

import qhw
from benchmarks.timing import table
from qhw.simulate import Request

DAYS = 6
SHOTS = 4000


@dataclass
class Case:
    """`metric` takes a request's results, and `chance` holds those of random bits."""

    device: str
    circuit: Any
    metric: Callable[[np.ndarray], float]
    chance: np.ndarray
    options: dict[str, Any] = field(default_factory=dict)
    request: Request | None = None

    def unchanged(self) -> Request:
        if self.request:
            return self.request
        observables, params = map(self.options.get, ("observables", "params"))
        return Request(qhw.compile(self.circuit, self.device), observables, params, SHOTS)


def by_energy(device: str, circuit: cirq.Circuit, hamiltonian: cirq.PauliSum) -> Case:
    """For a Hamiltonian without a constant."""
    return Case(device, circuit, float, np.zeros(()), {"observables": hamiltonian})


def by_outcome(device: str, circuit: cirq.Circuit) -> Case:
    """The chance of the one right answer."""
    ideal = qhw.probabilities(circuit).value
    right = int(ideal.argmax())

    def score(probabilities: np.ndarray) -> float:
        return probabilities[right]

    return Case(device, circuit, score, np.full(len(ideal), 1 / len(ideal)), {"score": score})


def by_fidelity(device: str, circuit: cirq.Circuit) -> Case:
    ideal = qhw.probabilities(circuit).value

    def fidelity(found: np.ndarray) -> float:
        shares = np.maximum(found, 0)
        return np.sqrt(shares / shares.sum() * ideal).sum() ** 2

    return Case(device, circuit, fidelity, np.full(len(ideal), 1 / len(ideal)))


def minimised(circuit: cirq.Circuit, hamiltonian: cirq.PauliSum) -> cirq.Circuit:
    function = qhw.QuantumFunction(circuit, hamiltonian)
    start = np.random.default_rng(0).uniform(0.1, 0.5, len(function.weight_names))
    found = optimize.minimize(function.value_and_grad, start, jac=True, options={"maxiter": 60})
    return cirq.resolve_parameters(circuit, dict(zip(function.weight_names, found.x, strict=True)))


def qaoa(device: str, width: int, layers: int) -> Case:
    line, edges = cirq.LineQubit.range(width), nx.random_regular_graph(3, width, seed=1).edges
    circuit = cirq.Circuit(cirq.H.on_each(line))
    for layer in range(layers):
        gamma, beta = sympy.symbols(f"gamma{layer} beta{layer}")
        circuit += [cirq.ZZ(line[a], line[b]) ** (gamma / math.pi) for a, b in edges]
        circuit += cirq.rx(-2 * beta).on_each(line)
    cut = sum(cirq.Z(line[a]) * cirq.Z(line[b]) for a, b in edges)
    return by_energy(device, minimised(circuit, cut), cut)


def vqe(device: str, width: int, layers: int, paulis: tuple, field_: float) -> Case:
    line = cirq.LineQubit.range(width)
    pairs = list(pairwise(line))
    weights = iter(sympy.symbols(f"w:{width * (layers + 1)}"))
    circuit = cirq.Circuit(cirq.ry(next(weights))(qubit) for qubit in line)
    for _ in range(layers):
        circuit += [cirq.CNOT(*pair) for pair in pairs[::2] + pairs[1::2]]
        circuit += [cirq.ry(next(weights))(qubit) for qubit in line]
    hamiltonian = sum(pauli(a) * pauli(b) for a, b in pairs for pauli in paulis)
    if field_:
        hamiltonian += field_ * sum(map(cirq.X, line))
    return by_energy(device, minimised(circuit, hamiltonian), hamiltonian)


def qcnn(device: str) -> Case:
    """Trained to tell small rotations of eight qubits from large ones, and judged on its margin."""
    rng, left = np.random.default_rng(0), cirq.LineQubit.range(8)
    x, weights = sympy.symbols("x:8"), iter(sympy.symbols("w:100"))
    circuit = cirq.Circuit(cirq.ry(angle)(qubit) for angle, qubit in zip(x, left, strict=True))
    while len(left) > 1:
        pairs = list(pairwise(left))
        for a, b in pairs[1::2] + pairs[::2]:
            circuit += [cirq.ry(next(weights))(a), cirq.ry(next(weights))(b)]
            circuit += [cirq.ZZ(a, b) ** next(weights), cirq.CNOT(a, b)]
        left = left[1::2]
    output, labels = cirq.Z(left[0]), np.resize([1.0, -1.0], 16)
    rows = rng.normal(math.pi / 2 - 1.1 * labels[:, None], 0.25, (16, 8))
    function = qhw.QuantumFunction(circuit, output, x)

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        return -function(w, rows)[:, 0] @ labels, function.vjp(w, rows, -labels[:, None])[0]

    start = rng.normal(0, 0.3, len(function.weight_names))
    found = optimize.minimize(loss, start, jac=True, options={"maxiter": 30})
    trained = cirq.resolve_parameters(
        circuit, dict(zip(function.weight_names, found.x, strict=True))
    )
    params = {str(name): column for name, column in zip(x, rows.T, strict=True)}
    options = {"observables": output, "params": params, "score": lambda z: z * labels}
    return Case(device, trained, lambda z: (z * labels).mean(), np.zeros(16), options)


def adder(device: str) -> Case:
    """Cuccaro's, for 3 + 1."""
    carry, b0, a0, b1, a1, out = cirq.LineQubit.range(6)
    stages = [(carry, b0, a0), (a0, b1, a1)]
    circuit = cirq.Circuit(cirq.X.on_each(a0, a1, b0))
    circuit += [[cirq.CX(a, b), cirq.CX(a, c), cirq.CCX(c, b, a)] for c, b, a in stages]
    circuit += cirq.CX(a1, out)
    circuit += [[cirq.CCX(c, b, a), cirq.CX(a, c), cirq.CX(c, b)] for c, b, a in stages[::-1]]
    return by_outcome(device, circuit + cirq.measure(out, b1, b0, key="sum"))


def phase_estimation(device: str) -> Case:
    *counting, target = cirq.LineQubit.range(5)
    circuit = cirq.Circuit(cirq.X(target), cirq.H.on_each(counting))
    circuit += [cirq.CZ(q, target) ** (11 / 8 * 2**at) for at, q in enumerate(counting[::-1])]
    circuit += cirq.qft(*counting, inverse=True), cirq.measure(*counting, key="phase")
    return by_fidelity(device, circuit)


def ghz(device: str) -> Case:
    line = cirq.LineQubit.range(10)
    return by_fidelity(device, cirq.Circuit(cirq.H(line[0]), map(cirq.CNOT, line, line[1:])))


def ising(device: str) -> Case:
    """The magnetisation after ten Trotter steps."""
    line = cirq.LineQubit.range(8)
    pairs = list(pairwise(line))
    step = [cirq.rx(0.4).on_each(line), [cirq.ZZ(*p) ** 0.25 for p in pairs[::2] + pairs[1::2]]]
    return by_energy(device, cirq.Circuit([step] * 10), sum(map(cirq.Z, line)) / len(line))


def gan(device: str) -> Case:
    model = qhw.gan.QCGAN(5, 4, seed=0, steps=400).fit(qhw.gan.load_images())
    seen, held = (qhw.gan.load_images(part=part)[::2] for part in ("validation", "test"))
    real = qhw.gan.features_of(held, "digit")

    def distance(results: np.ndarray) -> float:
        return qhw.gan.frechet_distance(qhw.gan.features_of(model.images(results), "digit"), real)

    request = model.request(500, device, shots=SHOTS, seed=99)
    chance = np.random.default_rng(0).multinomial(SHOTS, np.full(32, 1 / 32), 500) / SHOTS
    return Case(device, model, distance, chance, {"data": seen}, request)


CASES: dict[str, Callable[[], Case]] = {
    "QAOA, 6 qubits": lambda: qaoa("iqm-garnet", 6, 2),
    "QAOA, 10 qubits": lambda: qaoa("ibm-kingston", 10, 3),
    "VQE, Ising, 6 qubits": lambda: vqe("google-weber", 6, 3, (cirq.Z,), 1),
    "VQE, Heisenberg, 8 qubits": lambda: vqe("ibm-sherbrooke", 8, 4, (cirq.X, cirq.Y, cirq.Z), 0),
    "QCNN, 8 qubits": lambda: qcnn("google-weber"),
    "Adder, 6 qubits": lambda: adder("ibm-sherbrooke"),
    "Phase estimation, 5 qubits": lambda: phase_estimation("iqm-garnet"),
    "GHZ, 10 qubits": lambda: ghz("ibm-sherbrooke"),
    "Ising dynamics, 8 qubits": lambda: ising("iqm-garnet"),
    "GAN, 5 qubits": lambda: gan("google-weber"),
}


def loss_of(case: Case, request: Request, ideal: float) -> float:
    """The mean of |1 − kept| over single runs, so that scatter and overshooting both count."""
    chance, losses = case.metric(case.chance), []
    for day in range(DAYS):
        drifted = qhw.drifted_device(request.target.device, seed=10**6 + day)
        found = request._replace(target=request.target.with_device(drifted)).simulate(seed=day)
        losses.append(abs(case.metric(found.value) - ideal) / abs(ideal - chance))
    return statistics.mean(losses)


def rows(names: list[str]) -> Iterator[list[str]]:
    shares: list[tuple[float, float]] = []
    for name in names:
        case = CASES[name]()
        start = time.process_time()
        advice = qhw.advise(case.circuit, case.device, shots=SHOTS, seed=0, **case.options)
        seconds = time.process_time() - start
        unchanged = case.unchanged()
        ideal = case.metric(unchanged._replace(shots=None).simulate(qhw.Noise(0)).value)
        before = loss_of(case, unchanged, ideal)
        first = advice[0] if advice else None
        equal = next((remedy for remedy in advice if remedy.equal_time), None)
        won = {None: 0.0}
        for remedy in {first, equal} - {None}:
            request = remedy.request._replace(params=unchanged.params)
            won[remedy] = 1 - loss_of(case, request, ideal) / before
        shares.append((won[first], won[equal]))
        changes = first.changes if first else "Nothing helps."
        figures = [f"{share:.0%}" for share in (before, *shares[-1])]
        yield [name, case.device, advice.before.verdict, changes, *figures, f"{seconds:.0f} s"]
    for title, summary in (("Median", statistics.median), ("Least", min)):
        figures = [f"{summary(column):.0%}" for column in zip(*shares, strict=True)]
        yield [title, "", "", "", "", *figures, ""]


if __name__ == "__main__":
    chosen = [name for name in CASES if name.startswith(tuple(sys.argv[1:]) or "")]
    headings = ["case", "device", "verdict", "first remedy", "lost", "won back"]
    table("Advice", [*headings, "at equal time", "CPU time"], rows(chosen))
