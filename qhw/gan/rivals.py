"""The models that the QCGAN is compared with, and its controls, all on one training loop."""

import math
from typing import Any

import numpy as np

from qhw.core.errors import InputError, unknown
from qhw.gan.base import GAN
from qhw.gan.latent import LatentGAN, LatentQCGAN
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
_IN_CODES = "latent-"
LATENT_MODELS = tuple(_IN_CODES + name for name in (*_VARIANTS, "classical-layer", "noise"))


def make_gan(name: str, *, engine: str | None = None, **options: Any) -> GAN:
    """One of `MODELS`. `engine` is for those with a circuit; `options` are `seed` and the recipe.

    - "qcgan", with the paper's 5 qubits, and its controls "frozen" and "unentangled".
    - "classical-layer": in the circuit's place, a dense layer with its 60 parameters and a fixed
      random expansion to its 32 values.
    - "dense-5" and "dense-100": two hidden layers, from that many latent variables.
    - "dcgan": convolutions in both networks.
    - "patch": a small circuit for each patch of pixels, and no classical layer in the generator.
    - "qugan": both networks are circuits. It takes 8 × 8 images only.

    Or one of `LATENT_MODELS`, which generate an autoencoder's codes:

    - "latent-qcgan", with 6 qubits, and its controls "latent-frozen" and "latent-unentangled".
    - "latent-classical-layer": a dense layer of 70 parameters and an expansion to 64 values.
    - "latent-noise": in the circuit's place, 64 independent uniform numbers.
    """
    if name not in (*MODELS, *LATENT_MODELS):
        raise unknown("GAN", name, (*MODELS, *LATENT_MODELS))
    if name in LATENT_MODELS:
        if (variant := name.removeprefix(_IN_CODES)) in _VARIANTS:
            return LatentQCGAN(engine=engine, **_VARIANTS[variant] | options)
        if engine is not None:
            raise InputError(f"The GAN {name!r} has no part that engine= sets. Leave it out.")
        return _LatentRival(name, **options)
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

    def _networks(self, targets: np.ndarray, rng: np.random.Generator) -> tuple[Any, Any]:
        from qhw.gan import networks, quantum_rivals

        keras, pixels = networks.keras, targets[0].size
        if self.name == "dcgan":
            return networks.convolutional_pair(self.latent_size, targets.shape[1:], rng)
        if self.name == "qugan":
            return quantum_rivals.all_quantum_pair(pixels, self.engine, rng)
        if self.name == "patch":
            patches = quantum_rivals.Patches(pixels, self.engine, rng)
            generator = keras.Sequential([keras.Input((self.latent_size,)), patches])
            return generator, networks.dense_discriminator(pixels, self.recipe, rng)
        if self.name == "classical-layer":
            parts = networks.circuit_stand_in(2**self.latent_size, rng)
        else:
            parts = [networks.dense(width, rng, "leaky_relu") for width in (64, 128)]
        return self._completed(parts, targets, rng)


class _LatentRival(LatentGAN):
    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(**options)
        self.name, self.latent_size = name, 64 if name == "latent-noise" else 6

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"kind": self.name}

    def _networks(self, targets: np.ndarray, rng: np.random.Generator) -> tuple[Any, Any]:
        from qhw.gan import networks

        if self.name == "latent-noise":
            return self._completed([networks.layers.Identity()], targets, rng)
        return self._completed(networks.circuit_stand_in(2**self.latent_size, rng), targets, rng)
