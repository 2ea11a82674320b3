"""`QuantumLayer`."""

import json
import math
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import cirq
import numpy as np
import sympy

from qhw import saving
from qhw.compiler import Compiled
from qhw.core.errors import InputError, UnusedWarning, require_count
from qhw.core.records import without_header
from qhw.device import DeviceLike
from qhw.noise import Noise, Target, runnable
from qhw.simulate import MitigationLike, Observable, QuantumFunction, observables_of
from qhw.training import why_no_tfq
from qhw.training.backend import Tensor, differentiable, keras, tf
from qhw.training.engines import TFQ_ENGINES, USUAL_TRAJECTORIES, layer_engines

FORMAT = "qhw-layer"
VERSION = 2


@keras.saving.register_keras_serializable(package="qhw")
class QuantumLayer(keras.layers.Layer):
    """A circuit as a differentiable map from [batch, inputs] to [batch, observables].

    The circuit's symbols that are not in `inputs` are the layer's one weight vector, in natural
    order (w2 before w10), and start uniform in ±π.

    Args:
        circuit: A `cirq.Circuit`, with channels or without, or a `Compiled`.
        observables: Pauli observables on the logical qubits, or "probabilities" for all 2^n.
        inputs: The symbols, or their names, that the columns of the layer's input stand for.
            Without any, the input is an empty [batch, 0].
        device: Compile the circuit for this device and run it under that noise.
        noise, mitigation: As in `qhw.probabilities`.
        shots: Add the noise of this many shots to the outputs. Gradients stay exact.
        gradient_shots: Take gradients as a chip would instead, as in `qhw.QuantumFunction`.
        engine: "tfq-adjoint", "transfer" or "tfq-trajectories". By default, the first for a circuit
            without noise, the second for a noisy one on up to ten qubits, and otherwise the third,
            whose values are random and cannot be seeded. Without noise,
            "batched-state-vector" is qhw's own faster alternative to the first. Any other of
            `qhw.simulate.ENGINES` works too. Where TensorFlow Quantum is not installed, the
            default takes that and "qsim-trajectories" for its two, and naming one is an error.
        trajectories: How many to average, if the engine draws them.
        tolerance: As in `qhw.QuantumFunction`. For observables, "pauli-propagation" is tried
            before trajectories, unless their number is set, and takes circuits of any width.
        seed: Of the initial weights and the shots.

    Attributes:
        target: What is simulated: the circuit, or its `Compiled`.
        weight_names: The symbol of each entry of the weight vector.
        engine: The engine in use.
        function: The `qhw.QuantumFunction` that it computes.
    """

    def __init__(
        self,
        circuit: Target,
        observables: Observable | Iterable[Observable] | str,
        inputs: Sequence[sympy.Symbol | str] = (),
        device: DeviceLike | None = None,
        *,
        noise: Noise | None = None,
        shots: int | None = None,
        gradient_shots: int | None = None,
        mitigation: MitigationLike = None,
        engine: str | None = None,
        trajectories: int = USUAL_TRAJECTORIES,
        tolerance: float | None = None,
        seed: int | None = None,
        **layer_options: Any,
    ) -> None:
        super().__init__(**layer_options)
        self.supports_jit = False  # XLA can compile neither TFQ's ops nor NumPy's
        trajectories = require_count("trajectories", trajectories)
        self.function = QuantumFunction(
            circuit,
            observables,
            inputs,
            device,
            noise=noise,
            shots=shots,
            gradient_shots=gradient_shots,
            mitigation=mitigation,
            engine=layer_engines(engine, trajectories),
            tolerance=tolerance,
            seed=seed,
        )
        self.target, self.engine = self.function.target, self.function.engine
        self.input_names, self.weight_names = self.function.input_names, self.function.weight_names
        self.outputs = self.function.outputs
        if trajectories != USUAL_TRAJECTORIES and "trajectories" not in self.engine:
            message = f"trajectories= has no effect on the engine {self.engine}."
            warnings.warn(message, UnusedWarning, stacklevel=2)
        self._circuit = None if isinstance(circuit, Compiled) else circuit.freeze()
        self._engine, self._trajectories = engine, trajectories
        self._seed = None if seed is None else int(seed)
        self._evaluate = differentiable(self.function)
        self.angles = self.add_weight(
            shape=(len(self.weight_names),),
            initializer=keras.initializers.RandomUniform(-math.pi, math.pi, seed=self._seed),
            dtype="float32",
            name="angles",
        )
        self._ignores_input = False
        self.built = True

    @property
    def rng(self) -> np.random.Generator:
        """The generator that draws the shots."""
        return self.function.rng

    @rng.setter
    def rng(self, rng: np.random.Generator) -> None:
        self.function.rng = rng

    def call(self, inputs: Tensor) -> Tensor:
        count = len(self.input_names)
        if not count and not self._ignores_input and tuple(inputs.shape[1:]) != (0,):
            raise InputError(
                f"The layer was built without inputs=, so it would ignore its input of shape "
                f"{tuple(inputs.shape)}. Name the symbols that the columns stand for in inputs=, "
                "or pass an empty [batch, 0]. Circuits cannot be passed as data."
            )
        rows = tf.shape(inputs)[0]
        if count and (len(inputs.shape) != 2 or inputs.shape[1] not in (count, None)):
            raise InputError(
                f"The layer takes [batch, {count}] for {', '.join(self.input_names)}, "
                f"not {tuple(inputs.shape)}."
            )
        given = tf.cast(inputs, tf.float32) if count else tf.zeros([rows, 0])
        return tf.cast(self._evaluate(tf.cast(self.angles, tf.float32), given), self.compute_dtype)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return input_shape[0], self.outputs

    def on_device(self, device: DeviceLike | None, **changes: Any) -> "QuantumLayer":
        """A new layer with a copy of these weights, on another device or, for None, on none.

        A layer made from a circuit is compiled anew; one made from a `Compiled` keeps its gates and
        qubits. `changes` replaces any of the constructor's keyword arguments.
        """
        if device is None and self._circuit is None:
            raise InputError("This layer was made from a Compiled. Use noise=qhw.Noise(scale=0).")
        function = self.function
        settings: dict[str, Any] = {
            "observables": _observables(function.terms, self.target),
            "inputs": function.input_names,
            "shots": function.shots,
            "gradient_shots": function.gradient_shots,
            "trajectories": self._trajectories,
            "tolerance": function.tolerance,
            "seed": self._seed,
        }
        if device is not None:
            settings |= {"noise": function.noise, "mitigation": function.mitigations}
        source = self.target if self._circuit is None else self._circuit
        layer = QuantumLayer(source, device=device, **settings | changes)
        layer.set_weights(self.get_weights())
        layer._ignores_input = self._ignores_input
        return layer

    def get_config(self) -> dict[str, Any]:
        function = self.function
        data: dict[str, Any] = {
            "format": FORMAT,
            "version": VERSION,
            "observables": function.terms,
            "inputs": function.input_names,
            "noise": function.noise,
            "shots": function.shots,
            "gradient_shots": function.gradient_shots,
            "mitigation": function.mitigations,
            "engine": self._engine,
            "trajectories": self._trajectories,
            "tolerance": function.tolerance,
            "seed": self._seed,
            "ignores_input": self._ignores_input,
            "circuit": self._circuit,
            "compiled": self.target if isinstance(self.target, Compiled) else None,
        }
        dtype = keras.dtype_policies.serialize(self.dtype_policy)
        return {
            "name": self.name,
            "trainable": self.trainable,
            "dtype": dtype,
            "qhw": json.dumps(saving.to_data(data)),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "QuantumLayer":
        options = dict(config)
        data = without_header(json.loads(options.pop("qhw")), FORMAT, VERSION, "The saved layer")
        data = saving.from_data(data)
        circuit = data.pop("circuit", None)
        target = data.pop("compiled", None) or circuit
        # Version 1 took any tensor for no inputs, and the models around it count on that.
        ignores_input = data.pop("ignores_input", True)
        data["observables"] = _observables(data["observables"], target)
        is_missing = data["engine"] in TFQ_ENGINES and bool(why_no_tfq())
        layer = cls(target, **data | ({"engine": None} if is_missing else {}), **options)
        if is_missing:
            layer._engine = data["engine"]  # so that saving it again changes nothing
            message = (
                f"The layer was saved with the engine {data['engine']}, and TensorFlow Quantum is "
                f"not installed. It runs on {layer.engine}, which computes the same function."
            )
            warnings.warn(message, UnusedWarning, stacklevel=2)
        layer._ignores_input = ignores_input
        layer._circuit = None if circuit is None else circuit.freeze()
        return layer


def _observables(terms: Any, target: Target) -> list[cirq.PauliSum] | str:
    return "probabilities" if terms is None else observables_of(terms, runnable(target).qubits)
