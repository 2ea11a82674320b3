"""Running the paper's rule: its circuit for every pixel, until every neuron has fired."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from qhw.compiler import Compiled
from qhw.core import limits
from qhw.core.errors import InputError, LimitError
from qhw.fusion.addressing import AROUND
from qhw.fusion.dpcnn import Neuron, PaperRule, normalised
from qhw.noise import Target
from qhw.simulate import packed, unpacked

Runner = Callable[[Target, dict], np.ndarray]
"""From a circuit and its packed inputs to the packed majority of its measured bits."""

neuron_of = lru_cache(maxsize=8)(Neuron)


def iterate(
    a: np.ndarray,
    b: np.ndarray,
    rule: PaperRule,
    run: Runner,
    compiled: Compiled | None,
    superposed: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """The fused image, and the pulses as [iteration, packed pixels].

    One branch of a superposition cannot read another's pulse, so in both forms each iteration's
    results are measured and loaded again.
    """
    neuron, count = neuron_of(rule), a.size
    if superposed:
        _require_addressable(a.shape)
    pixels = dict(zip(neuron.first + neuron.second, [*packed(a, 8), *packed(b, 8)], strict=True))
    threshold = packed(np.full(count, rule.fixed(rule.threshold)), len(neuron.threshold))
    pulses, fired, history = (
        np.zeros(a.shape, np.uint8),
        np.zeros(a.shape, np.uint8),
        list[np.ndarray](),
    )
    # Noise can keep a neuron from ever firing.
    while not fired.all() and len(history) < rule.most_iterations:
        if superposed:
            values = unpacked(threshold, count).reshape(a.shape)
            circuit, address = neuron.superposed(a, b, values, pulses)
            every = packed(np.arange(count), len(address))
            found = run(circuit, dict(zip(address, every, strict=True)))
        else:
            near = (np.roll(pulses, (-row, -column), (0, 1)) for row, column in ((0, 0), *AROUND))
            state = [*(packed(image, 1)[0] for image in near), *threshold]
            inputs = dict(zip(neuron.pulse + neuron.around + neuron.threshold, state, strict=True))
            found = run(compiled or neuron.per_pixel, pixels | inputs)
        pulse, threshold, activity = np.split(found, [1, 1 + len(threshold)])
        pulses = unpacked(pulse, count).reshape(a.shape)
        fired |= pulses
        history.append(pulse[0].copy())
    # One misread high bit would otherwise set the whole image's contrast.
    least, most = map(rule.fixed, rule.activity_range)
    possible = np.clip(unpacked(activity, count), least, most)
    return normalised(possible.reshape(a.shape)), np.array(history)


def _require_addressable(shape: tuple[int, ...]) -> None:
    if any(side < 2 or side & (side - 1) for side in shape):
        raise InputError(
            f"The superposed form needs sides that are powers of two, not {shape[1]}×{shape[0]}. "
            'Crop the images, or use form="per-pixel".'
        )
    if shape[0] * shape[1] > limits.SUPERPOSED_PIXELS:
        raise LimitError(
            f"The superposed form loads every pixel by gates, and takes at most "
            f'{limits.SUPERPOSED_PIXELS:,} pixels. form="per-pixel" gives the same image.'
        )
