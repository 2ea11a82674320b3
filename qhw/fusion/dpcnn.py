"""The paper's rule: its parameters, and one iteration of its neuron as a circuit."""

import math
from dataclasses import dataclass
from functools import cached_property, reduce

import cirq
import numpy as np

from qhw.core.errors import InputError, require_count
from qhw.fusion.addressing import CyclicShift, Load, Neighbourhood
from qhw.fusion.arithmetic import Register
from qhw.fusion.workspace import Number, Workspace

TAU, V_T, SIGMA, BETA = 83, 4000, 1, 0.1
CORNER = 0.707

THRESHOLD_WHOLE_BITS, ACTIVITY_WHOLE_BITS = 12, 3


@dataclass(frozen=True)
class PaperRule:
    """The settings that the paper leaves open.

    Attributes:
        precision: The bits after the binary point in every register.
        threshold: T[0]. At 2 or below every neuron fires at once, and the coupling never acts.
        coupling: The weight of an edge neighbour; a corner has 0.707 of it. At 1, one pulse
            outweighs the whole range of the images, and the result shows only the last wavefront.
    """

    precision: int = 18
    threshold: float = 2.3
    coupling: float = 1 / 32

    def __post_init__(self) -> None:
        if not 5 <= require_count("precision", self.precision) <= 40:
            raise InputError(f"precision must be from 5 to 40 bits, not {self.precision}.")
        if not (0 < self.threshold <= 90 and 0 <= self.coupling <= 1):
            raise InputError("threshold must be above 0 and at most 90, and coupling from 0 to 1.")

    @property
    def most_iterations(self) -> int:
        """By then every threshold has decayed below the least activity, 1 + σ."""
        return max(0, math.ceil(TAU * math.log(self.threshold / (1 + SIGMA)))) + 2

    @property
    def activity_range(self) -> tuple[float, float]:
        """What U can be without noise, with room for rounding."""
        rounding = 2.0 ** (3 - self.precision)
        factor = min(2, 1 + (BETA + rounding) * (1 + 7 * self.coupling + rounding))
        return 1 + SIGMA, factor**2 + SIGMA

    def fixed(self, value: float) -> int:
        return round(value * 2**self.precision)

    @property
    def decay(self) -> int:
        """Rounded down, so that the threshold falls at any precision."""
        return math.floor(math.exp(-1 / TAU) * 2**self.precision)


class Neuron:
    """The registers of one iteration, and the circuit on them.

    Attributes:
        first, second: The two 8-bit pixels.
        pulse, around: The last pulse of the pixel and those of its eight neighbours.
        threshold: T, which the iteration updates in place.
        outputs: The new pulse, T and U.
        iteration: Its gates. They use up the pixels and the old pulses.
    """

    def __init__(self, rule: PaperRule) -> None:
        self.rule, bits = rule, rule.precision
        self.first, self.second, self.around = (_register(n, 8) for n in ("s1_", "s2_", "around"))
        self.pulse = _register("p", 1)
        self.threshold = _register("t", bits + THRESHOLD_WHOLE_BITS)
        work = Workspace()
        self._decay(work)
        activity = self._activity(work)
        self.outputs = [work.exceeds(activity, self.threshold), *self.threshold, *activity]
        # A coarse rule has no gate on the lowest bits of a pixel, or none on the neighbours.
        inputs = cirq.I.on_each(self.first + self.second + self.around)
        self.iteration = [*inputs, *work.ops]

    @cached_property
    def per_pixel(self) -> cirq.FrozenCircuit:
        """What a chip would run for each pixel, whose data are the starting bits."""
        return cirq.FrozenCircuit(self.iteration, cirq.measure(*self.outputs, key="m"))

    def superposed(
        self, first: np.ndarray, second: np.ndarray, threshold: np.ndarray, pulses: np.ndarray
    ) -> tuple[cirq.Circuit, Register]:
        """The paper's form, with loads built from gates, and its address register.

        Put a Hadamard gate on each qubit of the address before it.
        """
        y, x = (
            _register(n, side.bit_length() - 1) for n, side in zip("yx", first.shape, strict=True)
        )
        scratch = _register(Workspace.PREFIX, len(x) + len(y) + 1)
        loads = [
            Load(tuple(values.ravel().tolist()), len(data))(*x, *y, *data, *scratch)
            for values, data in (
                (first, self.first),
                (second, self.second),
                (threshold, self.threshold),
            )
        ]
        near = Neighbourhood(tuple(pulses.ravel().tolist()), len(x))
        loads.append(near(*x, *y, *self.pulse, *self.around, *scratch))
        return cirq.Circuit(loads, self.iteration, cirq.measure(*self.outputs, key="m")), [*x, *y]

    def _decay(self, work: Workspace) -> None:
        """T = exp(−1/τ) T + V P, by taking from T the little that it loses."""
        bits, threshold = self.rule.precision, Number.of(self.threshold)
        loss = work.weighted_sum([(2**bits - self.rule.decay, threshold)])
        has_fraction = work.any_of(loss.bits[: bits - loss.shift])  # T is rounded down
        work.subtract(loss.without_lowest(bits), self.threshold, borrow=has_fraction)
        # In twelve bits, adding 4000 is taking away 96, which has fewer ones.
        wrapped = work.weighted_sum([(2**THRESHOLD_WHOLE_BITS - V_T, Number.of(self.pulse))])
        work.subtract(wrapped, self.threshold[bits:])

    def _activity(self, work: Workspace) -> Register:
        """U = (1 + β H¹)(1 + β H²) + σ, multiplied out so that the ones take no qubits."""
        rule, bits = self.rule, self.rule.precision
        edges, corners = (
            reduce(work.add, [Number.of([pulse]) for pulse in self.around[start::2]])
            for start in (0, 1)
        )
        weights = rule.fixed(rule.coupling * CORNER), rule.fixed(rule.coupling)
        linking = work.weighted_sum(zip(weights, (corners, edges), strict=True))
        fractions = []
        for pixel in (self.first, self.second):
            # A pixel over 255 is its eight bits repeated after the binary point.
            repeats = work.copy([pixel[(k - bits) % 8] for k in range(bits - 8)])
            channel = work.add(Number.of([*repeats, *pixel][-bits:]), linking)
            fractions.append(work.weighted_sum([(rule.fixed(BETA), channel)]).without_lowest(bits))
        first, second = fractions
        product = work.multiply(first, second).without_lowest(bits)
        above_one = work.add(work.add(first, product), second).bits
        activity = [*above_one, *work.take(bits + ACTIVITY_WHOLE_BITS - len(above_one))]
        assert 1 + SIGMA == 2, "adding it is counting up from the second whole bit"
        work.ops.append(CyclicShift(ACTIVITY_WHOLE_BITS - 1)(*activity[bits + 1 :]))
        return activity


def normalised(activity: np.ndarray) -> np.ndarray:
    """The last activities, stretched to 0 ... 255."""
    low, high = activity.min(), activity.max()
    return np.rint((activity - low) * (255 / (float(high - low) or 1))).astype(np.uint8)


def _register(name: str, width: int) -> list[cirq.NamedQubit]:
    return cirq.NamedQubit.range(width, prefix=name)
