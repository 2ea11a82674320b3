"""A model's circuit after circuits that are data, which arrive as strings in a tensor."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import cirq
import numpy as np

from qhw.compiler import Compiled
from qhw.core import limits
from qhw.core.errors import InputError, LimitError
from qhw.core.records import refusing_malformed
from qhw.formats import CircuitLike, as_circuit, from_cirq_json, is_circuit
from qhw.noise import Target, runnable
from qhw.simulate import QuantumFunction
from qhw.training import arrays, backend
from qhw.training.templates import Template, as_row, circuit_of, digest_of, symbols_for

Row = tuple[Template, np.ndarray]

_KEPT_ROWS = 2**17


def circuit_tensor(circuits: Iterable[CircuitLike]) -> Any:
    """A tensor of circuits, as data for a `QuantumLayer`.

    It stands in for `tfq.convert_to_tensor`, needs no TensorFlow Quantum, takes any gate that Cirq
    can store, and rounds nothing. Only qhw's layer reads it.
    """
    if is_circuit(circuits):
        raise InputError("circuit_tensor takes a list of circuits. For one, give [circuit].")
    plain = [as_circuit(circuit).unfreeze() for circuit in circuits]
    try:
        texts = [cirq.to_json(circuit, indent=None) for circuit in plain]
    except (TypeError, ValueError) as error:
        raise InputError(f"A circuit cannot be stored in a tensor: {error}") from error
    return backend.tf.constant(texts, backend.tf.string)


class QuantumData:
    """Parses each circuit once, and builds one function for each template.

    Args:
        function_of: From a whole circuit or its `Compiled`, and the names of its inputs.

    Attributes:
        gates: What each template was compiled to, by its digest.
    """

    def __init__(
        self,
        model: cirq.AbstractCircuit,
        weight_names: tuple[str, ...],
        function_of: Callable[[Target, list[str]], QuantumFunction],
    ) -> None:
        self._model, self._function_of, self.gates = model, function_of, dict[str, Compiled]()
        self._qubits, self._weight_names = runnable(model).qubits, weight_names
        self._rows: dict[bytes, Row] = {}
        self._templates: dict[Template, Template] = {}
        self._functions: dict[int, tuple[QuantumFunction, np.ndarray]] = {}

    def rows(self, texts: Iterable[bytes]) -> list[Row]:
        """Equal templates are one object."""
        return list(map(self._row, texts))

    def whole(self, template: Template) -> tuple[cirq.Circuit, list[str]]:
        """The template and then the model, and the names of the template's angles."""
        symbols = symbols_for(template, self._weight_names)
        circuit = circuit_of(template, self._qubits, symbols) + self._model.unfreeze()
        return circuit, [symbol.name for symbol in symbols]

    def function(self, template: Template) -> tuple[QuantumFunction, np.ndarray]:
        """With the place of each of its weights among the model's."""
        if id(template) not in self._functions:
            (circuit, inputs), name = self.whole(template), digest_of(template)
            function = self._function_of(self.gates.get(name, circuit), inputs)
            if isinstance(function.target, Compiled):
                self.gates[name] = function.target
            order = np.array(list(map(self._weight_names.index, function.weight_names)), int)
            self._functions[id(template)] = function, order
        return self._functions[id(template)]

    def _groups(
        self, own: QuantumFunction, texts: np.ndarray
    ) -> Iterator[tuple[QuantumFunction, np.ndarray, list[int], np.ndarray]]:
        """For each template of a batch: `function`, the places of its rows, and their angles."""
        rows, members = self.rows(texts), dict[int, list[int]]()
        for at, (template, _) in enumerate(rows):
            members.setdefault(id(template), []).append(at)
        for places in members.values():
            angles = np.array([rows[at][1] for at in places])
            function, order = self.function(rows[places[0]][0])
            function.rng = own.rng
            yield function, order, places, angles

    def values(self, own: QuantumFunction, weights: np.ndarray, texts: np.ndarray) -> np.ndarray:
        """[rows, outputs]. The shots come from the generator of the model's `own` function."""
        result = np.empty((len(texts), own.outputs))
        for function, order, places, angles in self._groups(own, texts):
            result[places] = arrays.values(function, weights[order], angles)
        return result

    def gradients(
        self, own: QuantumFunction, weights: np.ndarray, texts: np.ndarray, upstream: np.ndarray
    ) -> list[np.ndarray]:
        """Of Σ upstream · `values`, for the weights."""
        result = np.zeros(len(weights))
        for function, order, places, angles in self._groups(own, texts):
            result[order] += arrays.weight_gradient(
                function, weights[order], angles, upstream[places]
            )
        return [result]

    def _row(self, text: bytes) -> Row:
        text = text if _is_json(text) else _steady(text)
        key = hashlib.blake2b(text, digest_size=16).digest()
        if (row := self._rows.get(key)) is None:
            template, angles = as_row(_parsed(text), self._qubits)
            if template not in self._templates and len(self._templates) >= limits.DATA_TEMPLATES:
                raise LimitError(
                    f"The data has over {limits.DATA_TEMPLATES:,} different arrangements of gates on "
                    "several qubits, and each is compiled apart. Give all circuits the same such "
                    "gates, at an angle of 0 where one is not wanted, or use inputs=."
                )
            row = self._templates.setdefault(template, template), angles
            if len(self._rows) < _KEPT_ROWS:  # an epoch would sweep out a cache of the latest
                self._rows[key] = row
        return row


def _is_json(text: bytes) -> bool:
    return text.startswith(b"{")


def _steady(text: bytes) -> bytes:
    """TFQ's ops, such as `AddCircuit`, write one circuit in another order each time."""
    if b"tfq_gate_set" not in text:
        raise InputError(
            f"The layer got the string {text[:40]!r}, which is no circuit. Make the tensor with "
            "qhw.training.circuit_tensor or tfq.convert_to_tensor."
        )
    return backend.tfq_program.FromString(text).SerializeToString(deterministic=True)


def _parsed(text: bytes) -> cirq.AbstractCircuit:
    if _is_json(text):
        with refusing_malformed("A circuit of the data is damaged"):
            return as_circuit(from_cirq_json(json.loads(text)))
    return backend.tfq.from_tensor(np.array([text], object))[0]
