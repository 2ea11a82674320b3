"""Mirror circuits, the benchmark for which Quantinuum has published its hardware's results."""

from typing import Annotated, ClassVar, Literal

import cirq
import numpy as np
from pydantic import Field

from qhw.adapters.adapter import Adapter
from qhw.adapters.interface import Condition, Count, Metric, Outcome, Score, Shared, Shots
from qhw.compiler import barrier, compiled_once
from qhw.simulate import sample


class MirrorModel(Adapter):
    """Layers of random one-qubit Cliffords and maximal ZZ gates on a random pairing of all qubits,
    then their inverse and random bit flips. A shot succeeds if every bit is the expected one.
    """

    TITLE: ClassVar = "Mirror circuits"
    METRICS: ClassVar = {"success": Metric("Success", True)}
    SIZES: ClassVar = ("qubits", "layers")
    RUNS_REQUESTS: ClassVar = False

    model: Literal["mirror"] = "mirror"
    shots: Shots = (100,)
    qubits: Annotated[Count, Field(ge=2, le=1000)] = 20
    layers: Annotated[Count, Field(le=1000)] = 2
    circuits: Count = 10
    measured: tuple[float, float] | None = None
    """A published success and its error, shown beside the prediction."""

    def default_variant(self) -> str:
        return f"{self.qubits} qubits, {self.layers} layers"

    def workload(self) -> tuple[cirq.AbstractCircuit, int]:
        return self._circuit(np.random.default_rng(0))[0], self.circuits

    def controls(self, seed: int, shared: Shared) -> dict[str, Outcome]:
        name = f"measured on hardware, {self.layers} layers"
        return {name: Outcome({"success": Score(*self.measured)})} if self.measured else {}

    def line_of_code(self, device: str, options: str, shots: int, mitigation: str) -> str:
        return f"qhw.sample(qhw.compile(circuit, {device}), {shots})"

    def evaluate(self, condition: Condition, seed: int, shared: Shared) -> Outcome:
        rng, shots, device = np.random.default_rng(seed), condition.shots, condition.device
        hits = []
        for circuit, expected in [self._circuit(rng) for _ in range(self.circuits)]:
            target = compiled_once(circuit, device, False) if device else circuit
            bits = sample(target, shots, noise=condition.noise, engine=condition.engine, seed=rng)
            hits.append((bits == expected).all(axis=1).mean())
        return Outcome({"success": Score.fraction(float(np.mean(hits)), shots * self.circuits)})

    def _circuit(self, rng: np.random.Generator) -> tuple[cirq.Circuit, np.ndarray]:
        line, cliffords = (
            cirq.LineQubit.range(self.qubits),
            cirq.SingleQubitCliffordGate.all_single_qubit_cliffords,
        )
        layers = []
        for _ in range(self.layers):
            order = [line[at] for at in rng.permutation(self.qubits)]
            turns = [cliffords[int(rng.integers(24))].to_phased_xz_gate()(qubit) for qubit in line]
            layers.append(
                turns
                + [cirq.ZZ(*pair) ** 0.5 for pair in zip(order[::2], order[1::2], strict=False)]
            )
        layers += [cirq.inverse(layer) for layer in reversed(layers)]
        flips = rng.integers(2, size=self.qubits)
        # The barriers keep the compiler from cancelling the two halves.
        circuit = cirq.Circuit([barrier(*line), layer] for layer in layers)
        circuit += [cirq.X(line[at]) for at in np.flatnonzero(flips)], cirq.measure(*line, key="m")
        return circuit, flips
