"""The readout of the authors' script, which only a simulator has. Importing this loads TensorFlow."""

import math
from collections.abc import Sequence

import cirq
import sympy

from qhw.training.backend import Tensor, keras, tf, tfq


class AmplitudeLayer(keras.layers.Layer):
    """The real part of each amplitude, as TensorFlow Quantum's inner product with a basis state.

    The global phase counts here, so the circuit goes to TFQ gate for gate.
    """

    def __init__(
        self, circuit: cirq.Circuit, inputs: Sequence[str], weights: Sequence[str], seed: int
    ) -> None:
        super().__init__()
        qubits = sorted(circuit.all_qubits())
        basis = [
            cirq.Circuit(
                cirq.X(qubit) if bit else cirq.I(qubit)
                for qubit, bit in zip(
                    qubits, cirq.big_endian_int_to_bits(k, bit_count=len(qubits)), strict=True
                )
            )
            for k in range(2 ** len(qubits))
        ]
        self._circuit = tfq.convert_to_tensor([circuit.map_operations(_in_half_turns)])
        self._basis, self._names = tfq.convert_to_tensor([basis]), tf.constant([*inputs, *weights])
        initial = keras.initializers.RandomUniform(-math.pi, math.pi, seed=seed)
        self.angles = self.add_weight(shape=(len(weights),), initializer=initial)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return input_shape[0], self._basis.shape[1]

    def call(self, inputs: Tensor) -> Tensor:
        rows = tf.shape(inputs)[0]
        values = tf.concat([inputs, tf.tile(self.angles[None], [rows, 1])], axis=1) / math.pi
        circuits, basis = tf.tile(self._circuit, [rows]), tf.tile(self._basis, [rows, 1])

        def products(turns: Tensor) -> Tensor:
            return tf.math.real(tfq.math.inner_product(circuits, self._names, turns, basis))

        @tf.custom_gradient
        def real_parts(turns: Tensor) -> tuple[Tensor, object]:
            def gradient(upstream: Tensor) -> Tensor:
                with tf.GradientTape() as tape:
                    tape.watch(turns)
                    found = products(turns)
                return tf.math.real(
                    tape.gradient(found, turns, upstream)
                )  # TFQ gives it as complex

            return products(turns), gradient

        return tf.reshape(real_parts(values), [rows, self._basis.shape[1]])


def _in_half_turns(operation: cirq.Operation) -> cirq.Operation:
    """TFQ would round the factor 1 / π in each angle."""
    gate = getattr(operation.gate, "sub_gate", operation.gate)
    kind = next(k for k in (cirq.XPowGate, cirq.YPowGate, cirq.ZPowGate) if isinstance(gate, k))
    (name,) = cirq.parameter_names(gate)
    turn = kind(exponent=sympy.Symbol(name), global_shift=-0.5)
    return (cirq.ControlledGate(turn) if len(operation.qubits) > 1 else turn).on(*operation.qubits)
