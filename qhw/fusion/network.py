"""`fuse`: run a neuron's circuit for every pixel, and blend by its pulses."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from qhw.compiler import Compiled, compile
from qhw.core import limits
from qhw.core.errors import InputError, require_count, unknown
from qhw.device import Device, DeviceLike, load_device
from qhw.fusion import neuron, select
from qhw.fusion.images import grey_images
from qhw.noise import Noise
from qhw.simulate import run_reversible
from qhw.simulate.api import Seed, random_generator

RULES = ("select",)

_neuron = cache(neuron.neuron_circuit)


@dataclass(frozen=True, eq=False)
class Fusion:
    """A fused image, and what it cost.

    Attributes:
        image: uint8, of the sources' size.
        pulses: The last pulse of each pixel: True where the first source won.
        circuits: Runs of the neuron's circuit: one for each pixel in each iteration.
        shots: Of each of those.
        compiled: The neuron on the device, if there was one.
    """

    image: np.ndarray
    pulses: np.ndarray
    circuits: int
    shots: int
    engine: str
    compiled: Compiled | None


def fuse(
    a: np.ndarray,
    b: np.ndarray,
    rule: str = "select",
    device: DeviceLike | None = None,
    *,
    shots: int = 15,
    iterations: int = 3,
    noise: Noise | None = None,
    seed: Seed = None,
) -> Fusion:
    """Fuses two aligned 8-bit grey images.

    Each pixel's neuron compares the two images' local activity, helped by its neighbours' last
    pulses, and its own pulse says which source wins there.

    Args:
        device: Run the neuron compiled for this device, under its noise.
        shots: For each pixel in each iteration. The majority decides, and a tie counts as 0.
        iterations: The first sees its neighbours evenly split.
    """
    if rule not in RULES:
        raise unknown("rule", rule, RULES)
    if device is None and noise is not None:
        raise InputError("noise= changes a device's noise. Give device= too.")
    a, b = grey_images(a, b)
    shots, rng = require_count("shots", shots, limits.SHOTS), random_generator(seed)
    compiled = None if device is None else _compiled_neuron(load_device(device))
    stimulus = {
        qubit: (activity >> bit & 1).ravel()
        for register, activity in zip((neuron.A, neuron.B), select.activities(a, b), strict=True)
        for bit, qubit in enumerate(register)
    }
    around = [np.full(a.shape, side % 2 == 0) for side in range(4)]
    for _ in range(require_count("iterations", iterations)):
        inputs = stimulus | {q: side.ravel() for q, side in zip(neuron.PULSES, around, strict=True)}
        fired = run_reversible(compiled or _neuron(), inputs, shots=shots, noise=noise, seed=rng)
        pulses = fired.value.reshape(a.shape) > 0.5
        around = select.neighbours(pulses)
    image = select.blend(a, b, pulses)
    return Fusion(image, pulses, a.size * iterations, shots, fired.engine, compiled)


@lru_cache(maxsize=16)
def _compiled_neuron(device: Device) -> Compiled:
    return compile(_neuron(), device, blocks=True)
