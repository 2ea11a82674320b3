"""The models that the QCGAN is compared with, and its controls, all on one training loop."""

import math
from typing import Any

import numpy as np

from qhw.core.errors import InputError, unknown
from qhw.gan.base import GAN
from qhw.gan.model import FAST_ENGINE, QCGAN

_LATENT = {
    "dense-5": (5, 1.0),
    "dense-100": (100, 1.0),
    "dcgan": (100, 1.0),
    "classical-layer": (5, math.pi),
    "patch": (5, math.pi / 4),
    "qugan": (6, math.pi / 4),
}
_VARIANTS: dict[str, dict[str, Any]] = {
    "qcgan": {},
    "frozen": {"frozen": True},
    "unentangled": {"entangling": False},
}
_HEAD, _DENSE_DISCRIMINATOR = ("smoothing", "start_at_mean"), ("discriminator", "slope")
_UNUSED = {
    "dcgan": ("engine", *_HEAD, *_DENSE_DISCRIMINATOR),
    "qugan": (*_HEAD, *_DENSE_DISCRIMINATOR),
    "patch": _HEAD,
} | dict.fromkeys(("dense-5", "dense-100", "classical-layer"), ("engine",))
"""The options for parts that a model does not have."""

MODELS = (*_VARIANTS, *_LATENT)


def make_gan(name: str, *, engine: str | None = None, **options: Any) -> GAN:
    """One of `MODELS`. `engine` is for those with a circuit; `options` are `seed` and the recipe.

    - "qcgan", with the paper's 5 qubits, and its controls "frozen" and "unentangled".
    - "classical-layer": in the circuit's place, a dense layer with its 60 parameters and a fixed
      random expansion to its 32 values.
    - "dense-5" and "dense-100": two hidden layers, from that many latent variables.
    - "dcgan": convolutions in both networks.
    - "patch": a small circuit for each patch of pixels, and no classical layer in the generator.
    - "qugan": both networks are circuits. It takes 8 × 8 images only.
    """
    if name not in MODELS:
        raise unknown("GAN", name, MODELS)
    if name in _VARIANTS:
        options = {"qubits": 5} | _VARIANTS[name] | options
        return QCGAN(engine=engine, **options)
    for option in _UNUSED[name]:
        if (options | {"engine": engine}).get(option) is not None:
            raise InputError(f"The GAN {name!r} has no part that {option}= sets. Leave it out.")
    return _Rival(name, engine or FAST_ENGINE, **options)


class _Rival(GAN):
    def __init__(self, name: str, engine: str | None, **options: Any) -> None:
        super().__init__(**options)
        self.name, self.engine = name, engine
        self.latent_size, self.latent_range = _LATENT[name]

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"kind": self.name, "engine": self.engine}

    def _networks(self, real: np.ndarray, rng: np.random.Generator) -> tuple[Any, Any]:
        from qhw.gan import networks, quantum_rivals

        keras, dense, pixels = networks.keras, networks.dense, real[0].size
        if self.name == "dcgan":
            return networks.convolutional_pair(self.latent_size, real.shape[1:], rng)
        if self.name == "qugan":
            return quantum_rivals.all_quantum_pair(pixels, self.engine, rng)
        if self.name == "patch":
            parts = [quantum_rivals.Patches(pixels, self.engine, rng)]
        elif self.name == "classical-layer":
            expansion = keras.layers.Dense(
                32,
                keras.ops.sin,
                use_bias=False,
                trainable=False,
                kernel_initializer=keras.initializers.RandomNormal(0, 1, int(rng.integers(2**31))),
            )
            parts = [dense(10, rng, "tanh"), expansion, keras.layers.Rescaling(math.sqrt(2))]
        else:
            parts = [dense(width, rng, "leaky_relu") for width in (64, 128)]
        parts += [] if self.name == "patch" else [networks.Head(real, self.recipe, rng)]
        generator = keras.Sequential([keras.Input((self.latent_size,)), *parts])
        return generator, networks.dense_discriminator(pixels, self.recipe, rng)
