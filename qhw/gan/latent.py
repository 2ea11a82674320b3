"""`LatentQCGAN`, and what it shares with its classical controls."""

import math
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np

from qhw.core import limits
from qhw.core.archive import require_shapes
from qhw.core.errors import InputError, LimitError, require_count
from qhw.core.seeds import Seed, random_generator
from qhw.gan.autoencoder import Autoencoder, mixed
from qhw.gan.base import GAN
from qhw.gan.clusters import fit_clusters
from qhw.gan.data import unit_images
from qhw.gan.model import QCGAN
from qhw.gan.recipe import LatentRecipe, Loop

_SIGNAL_ROWS_AN_EXPERT = 200


class LatentGAN(GAN):
    """The generator and the discriminator see an autoencoder's codes in place of images."""

    RECIPE: ClassVar[type[Loop]] = LatentRecipe
    recipe: LatentRecipe
    autoencoder_: Autoencoder
    _borrowed: Autoencoder | None = None

    def with_autoencoder_of(self, trained: "LatentGAN") -> Self:
        """Makes `fit` take that model's autoencoder, and train only the generator."""
        if not hasattr(trained, "autoencoder_"):
            raise InputError("Only a trained LatentQCGAN has an autoencoder to share.")
        for name in ("code_size", "autoencoder_steps"):
            if getattr(self.recipe, name) != (theirs := getattr(trained.recipe, name)):
                raise InputError(f"That autoencoder has {name}={theirs}. Give this model the same.")
        self._borrowed = trained.autoencoder_
        return self

    def gaussian_control(
        self, images: np.ndarray, count: int, seed: Seed = None, *, components: int = 1
    ) -> np.ndarray:
        """What the decoder makes of a Gaussian, or a mixture of them, fitted to these images' codes."""
        count, rng = self._require_count(count), random_generator(seed)
        codes = self.autoencoder_.encode(unit_images(images))
        clusters = fit_clusters(codes, require_count("components", components), rng)
        return self.autoencoder_.decode(clusters.draw(count, rng))

    def _first_steps(self) -> int:
        return 0 if self._borrowed else self.recipe.autoencoder_steps

    def _targets(
        self,
        real: np.ndarray,
        rng: np.random.Generator,
        resumed: bool,
        progress: Callable[[int], None],
    ) -> np.ndarray:
        from qhw.gan.latent_networks import train_autoencoder

        if real[0].size > limits.AUTOENCODER_PIXELS:
            side = math.isqrt(limits.AUTOENCODER_PIXELS)
            raise LimitError(
                f"The autoencoder takes images of up to {side} × {side} pixels. Give a smaller size."
            )
        seed = int(rng.integers(2**31))
        if not resumed:
            self.autoencoder_ = self._borrowed or train_autoencoder(
                real, self.recipe, seed, progress
            )
        return self.autoencoder_.encode(real)

    def _head(self, targets: np.ndarray, body: Any, rng: np.random.Generator) -> Any:
        from qhw.gan.latent_networks import Mixture

        clusters = fit_clusters(targets, self.recipe.experts, rng)
        latent = self._latent(_SIGNAL_ROWS_AN_EXPERT * len(clusters.shares), rng)
        return Mixture(clusters, self._outputs(body, latent), rng)

    def _pictures(self, outputs: np.ndarray) -> np.ndarray:
        return self.autoencoder_.decode(outputs)

    def _fixed_arrays(self) -> dict[str, np.ndarray]:
        return self.autoencoder_.arrays()

    def _take_fixed_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.autoencoder_ = Autoencoder.from_arrays(arrays, self.image_shape_)


class LatentQCGAN(LatentGAN, QCGAN):
    """The `QCGAN`'s circuit generates the code of a small autoencoder, whose decoder draws the image.

    `fit` trains the autoencoder first. The arguments and methods are the `QCGAN`'s, and `recipe` is
    any fields of `LatentRecipe`.

    Attributes:
        autoencoder_: It has `encode(images)` and `decode(codes)`.
        kernel_, bias_: Of the dense layer, which gives a logit and a code for each expert.
    """

    def squared_error_slopes(self, noisy: np.ndarray, ideal: np.ndarray) -> np.ndarray:
        """Of the readout itself, since an image jumps where another expert takes over."""
        return noisy - ideal

    def _activated(self, outputs: np.ndarray) -> np.ndarray:
        return mixed(outputs, self.autoencoder_.code_size)

    def _require_outputs(self, arrays: Mapping[str, np.ndarray], inputs: int) -> None:
        size = 1 + self.autoencoder_.code_size
        outputs = len(arrays["bias"]) // size * size
        require_shapes(arrays, {"kernel": (inputs, outputs), "bias": (outputs,)})
