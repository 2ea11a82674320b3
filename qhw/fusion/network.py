"""`fuse`: run a neuron's circuit for every pixel, and make the image from its results."""

from dataclasses import dataclass, replace
from functools import lru_cache

import cirq
import numpy as np
from scipy import special

from qhw.compiler import Compiled, compiled_once
from qhw.core import limits
from qhw.core.errors import DoesNotFitError, InputError, require_count, unknown
from qhw.core.seeds import Seed, random_generator
from qhw.device import Device, DeviceLike, load_device
from qhw.fusion import colour, neuron, paper, select
from qhw.fusion.dpcnn import PaperRule
from qhw.fusion.images import eight_bit_grey, unrounded_grey
from qhw.noise import Noise, Target
from qhw.simulate import ENGINE, TWIRLED, exact_chances, packed, run_packed, unpacked

RULES, FORMS = ("select", "paper"), ("per-pixel", "superposed")
USUAL_SHOTS = 15
_CHIP_PRECISION = 8


@dataclass(frozen=True, eq=False)
class Fusion:
    """A fused image, and what it cost.

    Attributes:
        image: Of the sources' size, depth and channels.
        history: The pulses of each iteration, 64 neurons to a word.
        shots: For each neuron in each iteration.
        compiled: The neuron on the device, if there was one.
        layers: How many neurons a pixel has.
    """

    image: np.ndarray
    history: np.ndarray
    shots: int
    engine: str
    compiled: Compiled | None
    layers: int = 1

    @property
    def pulses(self) -> np.ndarray:
        """The last pulse of each pixel. Under the select rule, True where a's edges won."""
        return self.pulses_by_layer[0]

    @property
    def pulses_by_layer(self) -> np.ndarray:
        """The select rule's second layer is True where a's brightness won."""
        return unpacked(self.history[-1:], self._neurons).reshape(-1, *self.image.shape[:2]) > 0

    @property
    def iterations(self) -> int:
        return len(self.history)

    @property
    def circuits(self) -> int:
        """Runs of the per-pixel circuit: one for each neuron in each iteration."""
        return self._neurons * self.iterations

    def pulse_error_rate(self, ideal: "Fusion") -> float:
        """The share of neurons whose pulses differ from those of `ideal` in any iteration."""
        common = min(self.iterations, ideal.iterations)
        rows = [
            self.history[:common] ^ ideal.history[:common],
            self.history[common:],
            ideal.history[common:],
        ]
        return float(
            unpacked(np.bitwise_or.reduce(np.vstack(rows), keepdims=True), self._neurons).mean()
        )

    @property
    def _neurons(self) -> int:
        return self.layers * self.image.shape[0] * self.image.shape[1]


def fuse(
    a: np.ndarray,
    b: np.ndarray,
    rule: str | PaperRule = "select",
    device: DeviceLike | None = None,
    *,
    shots: int | None = None,
    iterations: int | None = None,
    form: str = "per-pixel",
    noise: Noise | None = None,
    seed: Seed = None,
) -> Fusion:
    """Fuses two aligned images: grey or colour, with alpha or without, as uint8 or uint16.

    Args:
        rule: Under "select", two neurons for each pixel, helped by their neighbours' last pulses,
            choose whose edges and whose brightness it takes. "paper", or a `PaperRule` with other
            settings, is the paper's network. At a precision of 8 it fits ibm-kingston.
        device: Run the neuron compiled for this device, under its noise.
        shots: On a device, for each neuron in each iteration; by default 15. The majority decides
            each bit, and a tie counts as 0.
        iterations: Of the select rule; by default 3. The paper's runs until all neurons have fired.
        form: For the paper's rule, "superposed" holds the address in superposition and loads the
            data by gates. It gives the same image.
    """
    rule = rule_of(rule)
    if form not in FORMS:
        raise unknown("form", form, FORMS)
    for name, value in (("noise", noise), ("shots", shots), ("seed", seed)):
        if device is None and value is not None:
            raise InputError(f"{name}= is for a run on a chip. Give device= too, or leave it out.")
    if form == "superposed" and (rule == "select" or device is not None):
        raise InputError('The superposed form is for rule="paper" without a device.')
    if iterations is not None and rule != "select":
        raise InputError(
            "The paper's rule runs until every neuron has fired. Leave iterations= out."
        )
    first, second = (unrounded_grey if rule == "select" else eight_bit_grey)(a, b)
    pixels = first.size
    votes = require_count("shots", USUAL_SHOTS if shots is None else shots, limits.SHOTS)
    rng = random_generator(seed)
    compiled = None if device is None else compiled_neuron(rule, load_device(device))

    def run(target: Target, inputs: dict) -> np.ndarray:
        return run_packed(target, inputs, shots=votes, noise=noise, seed=rng, count=pixels)

    def fire(patterns: np.ndarray) -> np.ndarray:
        if compiled:  # so few inputs occur that each one's chance costs less than its shots
            chance = exact_chances(compiled, neuron.INPUTS, noise)
            majority = special.bdtrc(votes // 2, votes, chance)
            return rng.random(patterns.shape) < majority[patterns]
        inputs = dict(zip(neuron.INPUTS, packed(patterns, len(neuron.INPUTS)), strict=True))
        return unpacked(run_packed(circuit_of(rule), inputs), patterns.size)

    if isinstance(rule, PaperRule):
        grey, history = paper.iterate(first, second, rule, run, compiled, form == "superposed")
        image = colour.tinted(a, b, grey)
    else:
        glows = select.glows(first, second)
        pulses, history = select.iterate(select.stimuli(first, second, glows), fire, iterations)
        del first, second  # the blend needs their memory
        image = colour.decided(a, b, pulses, glows)
    layers = 1 if isinstance(rule, PaperRule) else select.LAYERS
    return Fusion(image, history, votes, ENGINE if device is None else TWIRLED, compiled, layers)


def rule_of(rule: str | PaperRule) -> str | PaperRule:
    if not isinstance(rule, PaperRule) and rule not in RULES:
        raise unknown("rule", rule, RULES)
    return PaperRule() if rule == "paper" else rule


@lru_cache(maxsize=8)
def circuit_of(rule: str | PaperRule = "select") -> cirq.FrozenCircuit:
    """The circuit that runs for each pixel."""
    rule = rule_of(rule)
    if isinstance(rule, PaperRule):
        return paper.neuron_of(rule).per_pixel
    return neuron.neuron_circuit().freeze()


def compiled_neuron(rule: str | PaperRule, device: Device) -> Compiled:
    try:
        return compiled_once(circuit_of(rule), device, True)
    except DoesNotFitError as error:
        if not isinstance(rule := rule_of(rule), PaperRule) or rule.precision <= _CHIP_PRECISION:
            raise
        qubits = len(circuit_of(replace(rule, precision=_CHIP_PRECISION)).all_qubits())
        fix = f"Lower the precision: at {_CHIP_PRECISION} bits the rule takes {qubits} qubits."
        raise DoesNotFitError.because(device.name, error.reasons, fix) from error
