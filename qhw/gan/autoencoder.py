"""A trained autoencoder as plain arrays, and the mixture that makes its codes. Needs no TensorFlow."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from qhw.core.archive import require_shapes
from qhw.core.errors import InputError

_ROWS_AT_ONCE = 4096

Layers = list[tuple[np.ndarray, np.ndarray]]
"""The kernel and bias of each dense layer. A ReLU stands between each two."""


@dataclass(frozen=True)
class Autoencoder:
    """Two networks of three dense layers.

    Attributes:
        tone: [2, points]. The curve from the decoder's outputs to pixels, which gives decoded
            images the histogram of the training images. A sigmoid leaves them hazy.
    """

    encoder: Layers
    decoder: Layers
    tone: np.ndarray
    image_shape: tuple[int, ...]

    @property
    def code_size(self) -> int:
        return len(self.decoder[0][0])

    def encode(self, images: np.ndarray) -> np.ndarray:
        """[count, code size]. The training images' codes have mean 0 and deviation 1."""
        if images.shape[1:] != self.image_shape:
            raise InputError(
                f"This autoencoder takes images of {self.image_shape}, not {images.shape[1:]}."
            )
        return forward(self.encoder, images.reshape(len(images), -1))

    def decode(self, codes: np.ndarray) -> np.ndarray:
        """Images as [count, height, width] from 0 to 1."""
        pixels = np.interp(forward(self.decoder, codes), *self.tone)
        return pixels.astype(np.float32).reshape(-1, *self.image_shape)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"tone": self.tone} | {
            f"{part}_{kind}_{at}": array
            for part, layers in (("encoder", self.encoder), ("decoder", self.decoder))
            for at, layer in enumerate(layers)
            for kind, array in zip(("kernel", "bias"), layer, strict=True)
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], image_shape: tuple[int, ...]) -> Self:
        pixels = math.prod(image_shape)
        widths: dict[str, list[int | str]] = {
            "encoder": [pixels, "a", "b", "code"],
            "decoder": ["code", "c", "d", pixels],
        }
        shapes: dict[str, tuple[int | str, ...]] = {"tone": (2, "points")}
        for part, at in itertools.product(widths, range(3)):
            shapes[f"{part}_kernel_{at}"] = tuple(widths[part][at : at + 2])
            shapes[f"{part}_bias_{at}"] = (widths[part][at + 1],)
        require_shapes(arrays, shapes)
        encoder, decoder = (
            [(arrays[f"{part}_kernel_{at}"], arrays[f"{part}_bias_{at}"]) for at in range(3)]
            for part in widths
        )
        return cls(encoder, decoder, arrays["tone"], image_shape)


def forward(layers: Layers, rows: np.ndarray) -> np.ndarray:
    def through(values: np.ndarray) -> np.ndarray:
        for kernel, bias in layers[:-1]:
            values = np.maximum(values @ kernel + bias, 0)
        return values @ layers[-1][0] + layers[-1][1]

    rows, starts = np.asarray(rows, np.float32), range(0, len(rows), _ROWS_AT_ONCE)
    return np.concatenate([through(rows[at : at + _ROWS_AT_ONCE]) for at in starts])


def mixed(outputs: np.ndarray, code_size: int) -> np.ndarray:
    """Codes from a dense layer that gives, for each expert, a logit and then a code."""
    experts = outputs.reshape(len(outputs), -1, 1 + code_size)
    return np.einsum("re,rec->rc", softmax(experts[..., 0], axis=1), experts[..., 1:])
