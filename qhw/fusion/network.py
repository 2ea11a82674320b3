"""`fuse`: run a neuron's circuit for every pixel, and make the image from its results."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import cirq
import numpy as np

from qhw.compiler import Compiled, compiled_once
from qhw.core import limits
from qhw.core.errors import InputError, require_count, unknown
from qhw.core.seeds import Seed, random_generator
from qhw.device import Device, DeviceLike, load_device
from qhw.fusion import colour, neuron, paper, select
from qhw.fusion.dpcnn import PaperRule
from qhw.fusion.images import eight_bit_grey
from qhw.noise import Noise, Target
from qhw.simulate import ENGINE, TWIRLED, packed, run_packed, unpacked

RULES, FORMS = ("select", "paper"), ("per-pixel", "superposed")
USUAL_SHOTS = 15


@dataclass(frozen=True, eq=False)
class Fusion:
    """A fused image, and what it cost.

    Attributes:
        image: Of the sources' size, depth and channels.
        history: The pulses of each iteration, 64 pixels to a word.
        shots: For each pixel in each iteration.
        compiled: The neuron on the device, if there was one.
    """

    image: np.ndarray
    history: np.ndarray
    shots: int
    engine: str
    compiled: Compiled | None

    @property
    def pulses(self) -> np.ndarray:
        """The last pulse of each pixel. Under the select rule, True where the first source won."""
        return unpacked(self.history[-1:], self._pixels).reshape(self.image.shape[:2]) > 0

    @property
    def iterations(self) -> int:
        return len(self.history)

    @property
    def circuits(self) -> int:
        """Runs of the per-pixel circuit: one for each pixel in each iteration."""
        return self._pixels * self.iterations

    def pulse_error_rate(self, ideal: "Fusion") -> float:
        """The share of pixels whose pulses differ from those of `ideal` in any iteration."""
        common = min(self.iterations, ideal.iterations)
        rows = [
            self.history[:common] ^ ideal.history[:common],
            self.history[common:],
            ideal.history[common:],
        ]
        return float(
            unpacked(np.bitwise_or.reduce(np.vstack(rows), keepdims=True), self._pixels).mean()
        )

    @property
    def _pixels(self) -> int:
        return self.image.shape[0] * self.image.shape[1]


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
        rule: Under "select", each pixel's neuron compares the images' local activity, helped by its
            neighbours' last pulses, and its own pulse says which source wins there. "paper", or a
            `PaperRule` with other settings, is the paper's network, which fits no real chip.
        device: Run the neuron compiled for this device, under its noise.
        shots: On a device, for each pixel in each iteration; by default 15. The majority decides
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
    first, second = eight_bit_grey(a, b)
    votes = require_count("shots", USUAL_SHOTS if shots is None else shots, limits.SHOTS)
    rng = random_generator(seed)
    compiled = None if device is None else compiled_neuron(rule, load_device(device))

    def run(target: Target, inputs: dict) -> np.ndarray:
        return run_packed(target, inputs, shots=votes, noise=noise, seed=rng)

    if isinstance(rule, PaperRule):
        grey, history = paper.iterate(first, second, rule, run, compiled, form == "superposed")
        image = colour.tinted(a, b, grey)
    else:

        def fire(patterns: np.ndarray) -> np.ndarray:
            inputs = dict(zip(neuron.INPUTS, packed(patterns, len(neuron.INPUTS)), strict=True))
            return unpacked(run(compiled or circuit_of(rule), inputs), patterns.size)

        image, history = selected(a, b, select.stimuli(first, second), fire, iterations)
    return Fusion(image, history, votes, ENGINE if device is None else TWIRLED, compiled)


def selected(
    a: np.ndarray,
    b: np.ndarray,
    stimulus: np.ndarray,
    fire: Callable[[np.ndarray], np.ndarray],
    iterations: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The select rule's image and history, wherever `fire` gets its pulses from."""
    mask, history = select.iterate(stimulus, fire, iterations)
    return colour.blended(a, b, mask), history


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
    return compiled_once(circuit_of(rule), device, True)
