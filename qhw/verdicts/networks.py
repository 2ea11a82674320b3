"""A trained Keras model with a `QuantumLayer`, and its test rows, as a subject."""

import json
from collections.abc import Callable
from typing import Any

import cirq
import numpy as np

from qhw.compiler import Compiled, compile
from qhw.core.errors import InputError
from qhw.device import Device
from qhw.noise import Noise, runnable
from qhw.simulate import Request, observables_of
from qhw.training import QuantumLayer
from qhw.training.templates import merged
from qhw.verdicts.circuits import Score, checked_score, placements_for
from qhw.verdicts.measured import Measured
from qhw.verdicts.subject import Goal, Setup


class NetworkSubject(Measured):
    """By balanced accuracy for labels, by squared error for other targets, or by a score.

    The circuit's rows are recorded once. After that only the classical layers run. Several layers
    with one circuit are more rows of it, each with its layer's weights.
    """

    most_runs, seconds_to_score = 24, 0.1

    def __init__(self, model: Any, X: Any, y: Any, score: Score | None) -> None:
        self.model, self.layers, self.X, self._score = model, _quantum_layers(model), X, score
        self.layer, function = self.layers[0], self.layers[0].function
        self.mitigation, self._circuit = function.mitigations, self.layer._circuit
        self.can_move = self._circuit is not None
        self._inputs, self._weights = list[np.ndarray](), list[np.ndarray]()
        self._through(self._recorded)
        if not self._inputs:
            raise InputError("The model never calls its QuantumLayer.")
        rows, names, target = np.concatenate(self._inputs), function.input_names, function.target
        self._rows, self._takes_circuits = len(rows), rows.dtype == object
        if self._takes_circuits:
            template, rows = merged(self.layer.quantum_data.rows(rows))
            whole, data_names = self.layer.quantum_data.whole(template)
            names, target, self._circuit = tuple(data_names), whole, whole.freeze()
        weights = self._weights[0]
        if len(self.layers) > 1:
            weights = np.repeat(self._weights, list(map(len, self._inputs)), axis=0).T
        self._params: dict[str, Any] = dict(zip(function.weight_names, weights, strict=True))
        self._params |= dict(zip(names, rows.T, strict=True))
        self._observables = _observables(self.layer)
        self.goals = {"score": Goal(None)}
        if score is None:
            noise = Noise(0) if isinstance(target, Compiled) else None
            ideal = Request(target, self._observables, self._params).simulate(noise)
            self._score = self._usual_score(np.asarray(y), self._outputs(ideal.value))

    def compile(self, device: Device, **options: Any) -> Compiled:
        if self._circuit is not None and (options or self._takes_circuits):
            options = self.layer._options_on(device) | options
            return compile(self._circuit, device, observables=self._observables, **options)
        target = self.layer.on_device(device).target
        assert isinstance(target, Compiled)
        return target

    def placements(self) -> set[str]:
        return placements_for(None) if self.can_move else set()

    def request(self, setup: Setup) -> Request:
        compiled, shots, mitigation = setup
        return Request(compiled, self._observables, self._params, shots, mitigation)

    def score(self, results: np.ndarray) -> np.ndarray:
        assert self._score is not None
        return checked_score(self._score(self._outputs(results)))

    def code(self, device: str, options: str, shots: int, mitigation: str) -> str:
        layer = "model" if self.layer is self.model else "layer"
        settings = f"shots={shots}, mitigation={mitigation}"
        if options:
            settings += f", compiling=dict({options.removeprefix(', ')})"
        if len(self.layers) > 1:
            return f"moved = [layer.on_device({device}, {settings}) for layer in layers]"
        return f"moved = {layer}.on_device({device}, {settings})"

    def _usual_score(self, y: np.ndarray, ideal: np.ndarray) -> Score:
        if y.dtype.kind not in "biuf" or y.shape[:1] != ideal.shape[:1]:
            raise InputError(f"y needs numbers for each of {len(ideal)} rows, not {y.shape}.")
        y, outputs = y.reshape(len(y), -1).astype(float), ideal[0].size
        values, whole = np.unique(y), (y == np.round(y)).all()
        is_one_hot = y.shape[1] == outputs > 1 and whole and ((y > 0).sum(axis=1) == 1).all()
        self.goals = {"balanced accuracy": Goal()}
        if is_one_hot or (y.shape[1] == 1 < outputs and set(values) <= set(range(outputs))):
            self.classes = labels = y.argmax(axis=1) if is_one_hot else y[:, 0]
            return lambda found: found.reshape(len(y), -1).argmax(axis=1) == labels
        if y.shape[1] != outputs:
            raise InputError(
                f"The model gives {outputs} numbers a row, and y is neither as many nor a class "
                "among them. Give score=, a function of the model's outputs."
            )
        if outputs == 1 and whole and len(values) == 2:
            self.classes = second = y[:, 0] == values[1]
            # The output is fitted either to the labels or to a logit.
            edge = max((values.mean(), 0), key=lambda at: ((ideal.ravel() > at) == second).mean())
            return lambda found: (found.ravel() > edge) == second
        self.goals = {"mean squared error": Goal(False)}
        return lambda found: ((found.reshape(y.shape) - y) ** 2).mean(axis=1)

    def _recorded(self, weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        self._weights.append(weights)
        self._inputs.append(inputs)
        return np.zeros((len(inputs), self.layer.outputs))

    def _outputs(self, results: np.ndarray) -> np.ndarray:
        """The model's, if its layer gives these."""
        every_row = np.broadcast_to(results, (self._rows, self.layer.outputs))
        ends = np.cumsum([len(inputs) for inputs in self._inputs])
        calls = zip(self._inputs, np.split(every_row, ends[:-1]), strict=True)

        def replayed(_: np.ndarray, inputs: np.ndarray) -> np.ndarray:
            recorded, part = next(calls)
            if not self._are_same(inputs, recorded):
                raise InputError(
                    "A QuantumLayer's input depends on a circuit's output, or on chance, so its "
                    "circuits are not known beforehand. Judge this model in a study."
                )
            return part

        return self._through(replayed)

    def _are_same(self, inputs: np.ndarray, recorded: np.ndarray) -> bool:
        if inputs.dtype != object:
            return np.allclose(inputs, recorded)
        now, before = map(self.layer.quantum_data.rows, (inputs, recorded))
        return all(a[0] is b[0] and (a[1] == b[1]).all() for a, b in zip(now, before, strict=True))

    def _through(self, quantum: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
        """The model's outputs, with this function of weights and inputs in place of the circuit."""

        def stand_in(angles: Any, inputs: Any) -> np.ndarray:
            rows = np.asarray(inputs, object if inputs.dtype == "string" else float)
            return quantum(np.asarray(angles, float), rows).astype(np.float32)

        for layer in self.layers:
            layer._evaluate = stand_in  # type: ignore[method-assign, assignment]
        try:
            return np.asarray(self.model(self.X, training=False), float)
        finally:
            for layer in self.layers:
                del layer._evaluate


def _quantum_layers(model: Any) -> list[QuantumLayer]:
    """They may differ in their weights, as the filters of one convolution do."""
    layers = [layer for layer in model._flatten_layers() if isinstance(layer, QuantumLayer)]
    if not layers:
        raise InputError("The model has no QuantumLayer, so no chip can change its results.")
    if len(layers) > 1 and len(set(map(_what_it_runs, layers))) > 1:
        raise InputError(
            f"The model's {len(layers)} QuantumLayers differ in their circuits, observables, inputs "
            "or mitigation, and a verdict is for one circuit. Judge this model in a study."
        )
    return layers


def _what_it_runs(layer: QuantumLayer) -> str:
    saved = json.loads(layer.get_config()["qhw"])
    gates = saved["circuit"] or saved["compiled"]
    return json.dumps([gates, *(saved[name] for name in ("observables", "inputs", "mitigation"))])


def _observables(layer: QuantumLayer) -> list[cirq.PauliSum] | None:
    terms = layer.function.terms
    return None if terms is None else observables_of(terms, runnable(layer.target).qubits)
