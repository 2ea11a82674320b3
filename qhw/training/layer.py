"""`QuantumLayer`."""

import inspect
import json
import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import cirq
import numpy as np
import sympy

from qhw import saving
from qhw.compiler import Compiled, compile
from qhw.core.errors import InputError, UnusedWarning, require_count, unknown
from qhw.core.records import without_header
from qhw.device import DeviceLike, load_device
from qhw.noise import Noise, Target, TargetLike, accepted, runnable
from qhw.simulate import MitigationLike, Observable, QuantumFunction, observables_of
from qhw.training import arrays, why_no_tfq
from qhw.training.backend import Tensor, differentiable, keras, tf
from qhw.training.engine_names import TFQ_ENGINES, USUAL_TRAJECTORIES
from qhw.training.engines import layer_engines
from qhw.training.quantum_data import QuantumData

FORMAT = "qhw-layer"
VERSION = 3
_COMPILER_OPTIONS = inspect.signature(compile).parameters.keys() - {
    "circuit",
    "device",
    "observables",
}
_OF_WEIGHTS = {
    "initializer": keras.initializers,
    "regularizer": keras.regularizers,
    "constraint": keras.constraints,
}


@keras.saving.register_keras_serializable(package="qhw")
class QuantumLayer(keras.layers.Layer):
    """A circuit as a differentiable map from [batch, inputs] to [batch, observables].

    Without `inputs` it also takes a tensor of circuits, from `tfq.convert_to_tensor` or
    `circuit_tensor`, and runs each before its own, as `tfq.layers.PQC` does.

    The circuit's symbols that are not in `inputs` are the layer's one weight vector, in natural
    order (w2 before w10).

    Args:
        circuit, observables: As in `qhw.QuantumFunction`.
        inputs: The symbols, or their names, that the columns of the layer's input stand for.
            Without any, the input is circuits, or an empty [batch, 0].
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
        seed: Of the shots and, without an initializer, of the initial weights.
        initializer, regularizer, constraint: Keras's, for the weights. By default they start
            uniform in ±π.
        compiling: Options of `qhw.compile`, as plain data, such as {"layout": [3, 4]}.

    Attributes:
        target: What is simulated: the circuit, or its `Compiled`.
        weight_names: The symbol of each entry of the weight vector.
        engine: The engine in use. For circuits as data, the default is always one of qhw's own.
        function: The `qhw.QuantumFunction` that it computes.
    """

    def __init__(
        self,
        circuit: TargetLike,
        observables: Observable | Iterable[Observable] | str | None = None,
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
        initializer: Any = None,
        regularizer: Any = None,
        constraint: Any = None,
        compiling: Mapping[str, Any] | None = None,
        **layer_options: Any,
    ) -> None:
        super().__init__(**layer_options)
        self.supports_jit = False  # XLA can compile neither TFQ's ops nor NumPy's
        trajectories = require_count("trajectories", trajectories)
        source, observables, _ = accepted(circuit, observables)
        self._circuit = None if isinstance(source, Compiled) else source.freeze()
        self._compiling = json.dumps(_checked_options(compiling, source, device))
        if device is not None and self._circuit is not None:
            source, device = self._compiled(self._circuit, observables, device), None
        self._engine = self._engine_here = engine  # the first is saved, and may be missing here
        self._trajectories = trajectories
        self._seed = None if seed is None else int(seed)
        self.function = QuantumFunction(
            source,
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
        self.initializer = keras.initializers.get(initializer)
        self.regularizer = keras.regularizers.get(regularizer)
        self.constraint = keras.constraints.get(constraint)
        self.angles = self.add_weight(
            shape=(len(self.weight_names),),
            initializer=self.initializer
            or keras.initializers.RandomUniform(-math.pi, math.pi, seed=self._seed),
            regularizer=self.regularizer,
            constraint=self.constraint,
            dtype="float32",
            name="angles",
        )
        self._data: QuantumData | None = None
        self._ignores_input = False
        self.built = True

    @property
    def rng(self) -> np.random.Generator:
        """The generator that draws the shots."""
        return self.function.rng

    @rng.setter
    def rng(self, rng: np.random.Generator) -> None:
        self.function.rng = rng

    @property
    def quantum_data(self) -> QuantumData:
        """What runs the layer's circuit after circuits that are data."""
        if self._circuit is None:
            raise InputError(
                "Circuits as data are compiled along with the layer's own, so make the layer from a "
                "circuit and device=, not from a Compiled. compiling= takes the compiler's options."
            )
        if self._data is None:
            self._data = QuantumData(self._circuit, self.weight_names, self._function_of)
        return self._data

    def call(self, inputs: Tensor) -> Tensor:
        if inputs.dtype == tf.string and not self._ignores_input:
            self._require_circuits(inputs)
            given = tf.reshape(inputs, [-1])
        else:
            self._require_numbers(inputs)
            given = (
                tf.cast(inputs, tf.float32)
                if self.input_names
                else tf.zeros([tf.shape(inputs)[0], 0])
            )
        return tf.cast(self._evaluate(tf.cast(self.angles, tf.float32), given), self.compute_dtype)

    def _require_circuits(self, inputs: Tensor) -> None:
        if self.input_names:
            raise InputError(
                f"The layer takes numbers for {', '.join(self.input_names)}, not circuits. For "
                "circuits as data, leave inputs= out."
            )
        if not inputs.shape.rank or tuple(inputs.shape[1:]) not in ((), (1,)):
            raise InputError(f"The layer takes circuits as [batch], not {tuple(inputs.shape)}.")

    def _require_numbers(self, inputs: Tensor) -> None:
        count = len(self.input_names)
        if not count and not self._ignores_input and tuple(inputs.shape[1:]) != (0,):
            raise InputError(
                f"The layer was built without inputs=, so it would ignore its input of shape "
                f"{tuple(inputs.shape)}. Name the symbols that the columns stand for in inputs=, "
                "or pass a tensor of circuits or an empty [batch, 0]."
            )
        if count and (len(inputs.shape) != 2 or inputs.shape[1] not in (count, None)):
            raise InputError(
                f"The layer takes [batch, {count}] for {', '.join(self.input_names)}, "
                f"not {tuple(inputs.shape)}."
            )

    def _evaluate(self, weights: Tensor, x: Tensor) -> Tensor:
        """For [rows, inputs] of numbers, or [rows] of circuits."""
        function = self.function
        source: Any = self.quantum_data if x.dtype == tf.string else arrays
        values, gradients = partial(source.values, function), partial(source.gradients, function)
        draws = bool(function.shots or function.gradient_shots)
        return differentiable(values, gradients, self.outputs, draws=draws)(weights, x)

    def _compiled(
        self, circuit: cirq.AbstractCircuit, observables: Any, device: DeviceLike
    ) -> Compiled:
        options = json.loads(self._compiling)
        if not (isinstance(observables, str) or options.get("as_is")):
            options["observables"] = observables
        return compile(circuit, device, **options)

    def _function_of(self, circuit: Target, inputs: Sequence[str]) -> QuantumFunction:
        """That of another circuit on the same qubits, with this layer's settings."""
        own = self.function
        observables = _observables(own.terms, own.target)
        if isinstance(own.target, Compiled) and not isinstance(circuit, Compiled):
            circuit = self._compiled(circuit, observables, own.target.device)
        return QuantumFunction(
            circuit,
            observables,
            inputs,
            noise=own.noise,
            shots=own.shots,
            gradient_shots=own.gradient_shots,
            mitigation=own.mitigations,
            # TFQ would differentiate the data's angles too, and be slower than its own layer.
            engine=layer_engines(self._engine_here, self._trajectories, own=True),
            tolerance=own.tolerance,
            seed=own.rng,
        )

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
            **{name: getattr(self, name) for name in _OF_WEIGHTS},
        }
        if device is not None:
            settings |= {"noise": function.noise, "mitigation": function.mitigations}
            changes["compiling"] = self._options_on(device) | dict(changes.get("compiling") or {})
        source = self.target if self._circuit is None else self._circuit
        layer = QuantumLayer(source, device=device, **settings | changes)
        layer.set_weights(self.get_weights())
        layer._ignores_input = self._ignores_input
        return layer

    def _options_on(self, device: DeviceLike) -> dict[str, Any]:
        """Its `compiling`, without what holds only for its own chip."""
        options = json.loads(self._compiling)
        if (
            isinstance(self.target, Compiled)
            and self.target.device.name == load_device(device).name
        ):
            return options
        return {name: options[name] for name in options.keys() - {"layout", "as_is"}}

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
            "compiling": json.loads(self._compiling),
            "with_data": {
                name: saving.to_data({"compiled": gates})
                for name, gates in (self._data.gates if self._data else {}).items()
            },
        }
        dtype = keras.dtype_policies.serialize(self.dtype_policy)
        return {
            "name": self.name,
            "trainable": self.trainable,
            "dtype": dtype,
            "qhw": json.dumps(saving.to_data(data)),
            **{
                name: module.serialize(getattr(self, name))
                for name, module in _OF_WEIGHTS.items()
                if getattr(self, name) is not None
            },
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
        compiling, with_data = data.pop("compiling", {}), data.pop("with_data", {})
        data["observables"] = _observables(data["observables"], target)
        is_missing = data["engine"] in TFQ_ENGINES and bool(why_no_tfq())
        settings: dict[str, Any] = data | {"engine": None if is_missing else data["engine"]}
        layer = cls(target, **settings, **options)
        if is_missing:
            layer._engine = data["engine"]  # so that saving it again changes nothing
            message = (
                f"The layer was saved with the engine {data['engine']}, and TensorFlow Quantum is "
                f"not installed. It runs on {layer.engine}, which computes the same function."
            )
            warnings.warn(message, UnusedWarning, stacklevel=2)
        layer._ignores_input = ignores_input
        layer._circuit = None if circuit is None else circuit.freeze()
        layer._compiling = json.dumps(compiling)
        for name, gates in with_data.items():
            layer.quantum_data.gates[name] = saving.from_data(gates)["compiled"]
        return layer


def _observables(terms: Any, target: Target) -> list[cirq.PauliSum] | str:
    return "probabilities" if terms is None else observables_of(terms, runnable(target).qubits)


def _checked_options(
    options: Mapping[str, Any] | None, circuit: Any, device: Any
) -> dict[str, Any]:
    if options and (device is None or isinstance(circuit, Compiled)):
        raise InputError("compiling= needs a circuit and device=. Give both, or leave it out.")
    for name, value in dict(options or {}).items():
        if name not in _COMPILER_OPTIONS:
            raise unknown("option of the compiler", name, _COMPILER_OPTIONS)
        try:
            json.dumps(value)
        except TypeError as error:
            raise InputError(
                f"compiling= is saved with the layer, so {name} must be plain numbers or text. Give "
                "a layout as a list of the device's ids, and run passes of your own in qhw.compile."
            ) from error
    return dict(options or {})
