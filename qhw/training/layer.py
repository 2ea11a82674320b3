"""`QuantumLayer`."""

import json
import math
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

import cirq
import numpy as np
import sympy

from qhw.compiler import Compiled, compile, stored
from qhw.compiler.matrices import walsh
from qhw.core import limits
from qhw.core.errors import InputError, LimitError, UnusedWarning, require_count, unknown
from qhw.core.records import without_header
from qhw.device import DeviceLike
from qhw.noise import Noise, Target
from qhw.noise.settings import noise_or_default
from qhw.noise.targets import fixed, logical_qubits
from qhw.simulate.api import random_generator
from qhw.simulate.distributions import as_read, normalised
from qhw.simulate.gradients import by_state_vectors, by_transfer
from qhw.simulate.jobs import Run, job_of
from qhw.simulate.mitigation import Mitigation, MitigationLike
from qhw.simulate.observables import Observable, observables_of, terms_of
from qhw.training import cores
from qhw.training.backend import Tensor, differentiable, keras, tf

FORMAT = "qhw-layer"
VERSION = 2

_USUAL_TRAJECTORIES = 1000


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
        engine: "tfq-adjoint", "transfer" or "tfq-trajectories". By default, the first for a circuit
            without noise, the second for a noisy one on up to ten qubits, and otherwise the third,
            whose values are random and cannot be seeded. Without noise,
            "batched-state-vector" is qhw's own faster alternative to the first.
        trajectories: For that third engine, how many to average.
        seed: Of the initial weights and the shots.

    Attributes:
        target: What is simulated: the circuit, or its `Compiled`.
        weight_names: The symbol of each entry of the weight vector.
        engine: The engine in use.
        rng: The generator that draws the shots.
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
        mitigation: MitigationLike = None,
        engine: str | None = None,
        trajectories: int = _USUAL_TRAJECTORIES,
        seed: int | None = None,
        **layer_options: Any,
    ) -> None:
        super().__init__(**layer_options)
        self.supports_jit = False  # XLA can compile neither TFQ's ops nor NumPy's
        if isinstance(circuit, Compiled):
            self.target: Target = circuit if device is None else circuit.with_device(device)
        else:
            self.target = circuit if device is None else compile(circuit, device)
        qubits = logical_qubits(self.target)
        self._circuit = None if isinstance(circuit, Compiled) else circuit.freeze()
        if isinstance(observables, str) and observables != "probabilities":
            raise unknown("observables", observables, ["probabilities"])
        terms = None if isinstance(observables, str) else terms_of(observables, qubits)[0]
        shots = None if shots is None else require_count("shots", shots, limits.SHOTS)
        methods = Mitigation.parse(mitigation, self.target)
        job = job_of(fixed(self.target), terms, noise_or_default(noise), methods, shots)
        names = [str(inputs)] if isinstance(inputs, str | sympy.Symbol) else list(map(str, inputs))
        for name in names:
            if name not in job.symbols:
                raise unknown("input symbol", name, job.symbols)
            if names.count(name) > 1:
                raise InputError(f"The input {name} is listed twice.")
        self.input_names = tuple(names)
        self.weight_names = tuple(name for name in job.symbols if name not in names)
        # Text, so that Keras does not wrap it as trackable state.
        self._settings = json.dumps(
            {
                "observables": terms,
                "inputs": names,
                "noise": asdict(noise_or_default(noise)),
                "shots": shots,
                "mitigation": str(methods),
                "engine": engine,
                "trajectories": require_count("trajectories", trajectories),
                "seed": seed,
            }
        )

        self.rng = random_generator(seed)
        engines = [cores.choose(run.summary.program, engine) for run in job.runs]
        self.engine = "+".join(dict.fromkeys(engines))
        if trajectories != _USUAL_TRAJECTORIES and cores.TRAJECTORIES not in engines:
            message = f"trajectories= has no effect on the exact engine {self.engine}."
            warnings.warn(message, UnusedWarning, stacklevel=2)
        parts = [self._part(*pair, trajectories) for pair in zip(job.runs, engines, strict=True)]
        self.outputs = len(terms) if terms else job.runs[0].summary.outputs
        order = [(*names, *self.weight_names).index(name) for name in job.symbols]
        constants = np.broadcast_to(job.constants, self.outputs).astype(np.float32)

        def evaluate(values: Tensor) -> Tensor:
            values = tf.gather(values, tf.constant(order, tf.int32), axis=1)
            results = [part(values) for part in parts] or [tf.zeros([tf.shape(values)[0], 1])]
            return tf.add_n(results) + constants

        self._evaluate = evaluate
        self.angles = self.add_weight(
            shape=(len(self.weight_names),),
            initializer=keras.initializers.RandomUniform(-math.pi, math.pi, seed=seed),
            dtype="float32",
            name="angles",
        )
        self._ignores_input = False
        self.built = True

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
        weights = tf.tile(tf.cast(self.angles, tf.float32)[None], [rows, 1])
        return tf.cast(self._evaluate(tf.concat([given, weights], axis=1)), self.compute_dtype)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return input_shape[0], self.outputs

    def on_device(self, device: DeviceLike | None, **changes: Any) -> "QuantumLayer":
        """A new layer with a copy of these weights, on another device or, for None, on none.

        A layer made from a circuit is compiled anew; one made from a `Compiled` keeps its gates and
        qubits. `changes` replaces any of the constructor's keyword arguments.
        """
        if device is None and self._circuit is None:
            raise InputError("This layer was made from a Compiled. Use noise=qhw.Noise(scale=0).")
        settings: dict[str, Any] = _arguments(json.loads(self._settings), self.target) | {
            "engine": None
        }
        if device is None:
            settings |= {"noise": None, "mitigation": None}
        source = self.target if self._circuit is None else self._circuit
        layer = QuantumLayer(source, device=device, **settings | changes)
        layer.set_weights(self.get_weights())
        layer._ignores_input = self._ignores_input
        return layer

    def get_config(self) -> dict[str, Any]:
        data = {"format": FORMAT, "version": VERSION, **json.loads(self._settings)}
        data["ignores_input"] = self._ignores_input
        if self._circuit is not None:
            data["circuit"] = stored.circuit_to_data(self._circuit)
        if isinstance(self.target, Compiled):
            data["compiled"] = stored.compiled_to_data(self.target)
        dtype = keras.dtype_policies.serialize(self.dtype_policy)
        return {
            "name": self.name,
            "trainable": self.trainable,
            "dtype": dtype,
            "qhw": json.dumps(data),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "QuantumLayer":
        options = dict(config)
        data = without_header(json.loads(options.pop("qhw")), FORMAT, VERSION, "The saved layer")
        circuit = stored.circuit_from_data(data.pop("circuit")) if "circuit" in data else None
        target = stored.compiled_from_data(data.pop("compiled")) if "compiled" in data else circuit
        assert target is not None
        # Version 1 took any tensor for no inputs, and the models around it count on that.
        ignores_input = data.pop("ignores_input", True)
        layer = cls(target, **_arguments(data, target), **options)
        layer._ignores_input = ignores_input
        layer._circuit = None if circuit is None else circuit.freeze()
        return layer

    def _part(self, run: Run, engine: str, trajectories: int) -> cores.Core:
        """One run's share of the outputs."""
        summary, weight, shots = run.summary, run.weight, run.shots
        program = summary.program

        def core(strings: np.ndarray, weights: np.ndarray) -> cores.Core:
            if engine == cores.TRANSFER:
                return differentiable(*by_transfer(program, strings, weights, self.input_names))
            if engine == cores.BATCHED:
                return differentiable(*by_state_vectors(program, strings, weights))
            count = trajectories if engine == cores.TRAJECTORIES else None
            return differentiable(*cores.by_tfq(program, strings, weights, count))

        strings, weights = summary.as_z_strings()
        if shots is None:
            return core(strings, weight * weights)
        if len(program.readout) > limits.LAYER_PROBABILITY_QUBITS:
            raise LimitError(
                f"Shots in a layer can measure at most {limits.LAYER_PROBABILITY_QUBITS} qubits "
                f"together, not {len(program.readout)}. Leave shots= out."
            )
        size = 2 ** len(program.readout)
        every_string = core(np.arange(size), np.eye(size))
        mixing = tf.constant(weight * weights, tf.float32)

        def from_shots(z_strings: np.ndarray) -> np.ndarray:
            reported = normalised(as_read(walsh(z_strings.astype(float)), program.readout))
            mean, _ = summary.sampled(self.rng.multinomial(shots, reported))
            return (weight * mean).astype(np.float32)

        def part(values: Tensor) -> Tensor:
            z_strings = every_string(values)
            exact = tf.gather(z_strings, strings, axis=1) @ mixing
            noisy = tf.numpy_function(from_shots, [tf.stop_gradient(z_strings)], tf.float32)
            return exact + tf.stop_gradient(tf.reshape(noisy, tf.shape(exact)) - exact)

        return part


def _arguments(settings: dict[str, Any], target: Target) -> dict[str, Any]:
    """The constructor's arguments from their stored form."""
    terms = settings["observables"]
    observables: list[cirq.PauliSum] | str = "probabilities"
    if terms is not None:
        observables = observables_of(terms, logical_qubits(target))
    return settings | {"observables": observables, "noise": Noise(**settings["noise"])}
