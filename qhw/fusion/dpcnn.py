"""The paper's rule: its parameters, and one iteration of its neuron as a circuit."""

import math
from dataclasses import dataclass
from functools import cached_property

import cirq
import numpy as np

from qhw.core.errors import InputError, require_count
from qhw.fusion.addressing import Load, Neighbourhood
from qhw.fusion.arithmetic import Adder, Comparator, Convolution, Initialise, Multiplier, Register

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
        threshold, activity: T and U. The iteration leaves its new T, U and pulse in these.
    """

    def __init__(self, rule: PaperRule) -> None:
        self.rule, bits = rule, rule.precision
        self.first, self.second, self.around = (_register(n, 8) for n in ("s1_", "s2_", "around"))
        self.pulse = _register("p", 1)
        self.threshold = _register("t", bits + THRESHOLD_WHOLE_BITS)
        self.activity = _register("u", bits + ACTIVITY_WHOLE_BITS)
        self.outputs = [*self.pulse, *self.threshold, *self.activity]
        self._scratch = _register("scratch", len(self.threshold) + 1)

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
        scratch = _register("scratch", len(x) + len(y) + 1)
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

    @cached_property
    def iteration(self) -> list[cirq.Operation]:
        """Five multipliers, four adders, a convolution, a comparator and three register swaps."""
        rule, bits, scratch = self.rule, self.rule.precision, self._scratch
        ops: list[cirq.OP_TREE] = [cirq.I.on_each(self.first + self.second)]

        def constant(name: str, value: int, width: int = 0) -> Register:
            target = _register(name, width or max(1, value.bit_length()))
            ops.append(Initialise(len(target), value)(*target))
            return target

        def product(name: str, a: Register, b: Register) -> Register:
            result = _register(name, len(a) + len(b))
            ops.append(
                Multiplier(len(a), len(b)).on_registers(a=a, b=b, product=result, scratch=scratch)
            )
            return result

        def add(a: Register, b: Register) -> None:
            ops.append(Adder(len(b), carry=False).on_registers(a=a, b=b, scratch=scratch))

        width = max(1, rule.fixed(rule.coupling).bit_length())
        edge = constant("edge", rule.fixed(rule.coupling), width)
        corner = constant("corner", rule.fixed(rule.coupling * CORNER), width)
        linking = _register("linking", (2**bits + 7 * rule.fixed(rule.coupling)).bit_length())
        ops.append(
            Convolution(width, len(linking)).on_registers(
                pulses=self.around, edge=edge, corner=corner, total=linking, scratch=scratch
            )
        )
        beta, factors = constant("beta", rule.fixed(BETA)), []
        for name, pixel in (("1_", self.first), ("2_", self.second)):
            channel = _register(f"h{name}", len(linking))
            # A pixel over 255 is its eight bits repeated after the binary point.
            ops.append([cirq.CNOT(pixel[(k - bits) % 8], channel[k]) for k in range(bits)])
            add(linking, channel)
            fraction = list(
                product(f"beta_h{name}", channel, beta)[bits : 2 * bits]
            )  # β H is below 1
            factors.append([*fraction, *constant(f"one{name}", 1 << (bits - len(fraction)))])
        activity = [*product("new_u", *factors)[bits:], *_register("new_u_top", 1)]
        add(constant("sigma", SIGMA, ACTIVITY_WHOLE_BITS), activity[bits:])

        threshold = product("new_t", self.threshold, constant("decay", rule.decay, bits))[bits:]
        rise = product("rise", constant("v", V_T), self.pulse)
        add(rise[:THRESHOLD_WHOLE_BITS], threshold[bits:])
        wide = [*activity, *_register("pad", len(threshold) - len(activity))]
        (e1, e0), fired = _register("e", 2), _register("new_p", 1)
        ops.append(
            Comparator(len(wide)).on_registers(
                a=wide, b=threshold, e1=[e1], e0=[e0], scratch=scratch
            )
        )
        ops.append(cirq.CNOT(e1, *fired))
        ops.append(
            [
                cirq.SWAP(*pair)
                for pair in zip([*fired, *threshold, *activity], self.outputs, strict=True)
            ]
        )
        return list(cirq.flatten_to_ops(ops))


def normalised(activity: np.ndarray) -> np.ndarray:
    """The last activities, stretched to 0 ... 255."""
    low, high = activity.min(), activity.max()
    return np.rint((activity - low) * (255 / (float(high - low) or 1))).astype(np.uint8)


def _register(name: str, width: int) -> list[cirq.NamedQubit]:
    return cirq.NamedQubit.range(width, prefix=name)
