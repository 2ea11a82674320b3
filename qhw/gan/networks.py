"""The classical networks of the GANs. Importing this loads TensorFlow.

Images are flat. Every layer is seeded from a generator, which leaves Keras's global seed alone.
"""

import math
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import logit

from qhw.gan.recipe import Loop, Recipe
from qhw.training.backend import Tensor, keras, tf

layers = keras.layers


def seeded(rng: np.random.Generator) -> dict[str, Any]:
    return {"kernel_initializer": keras.initializers.GlorotUniform(int(rng.integers(2**31)))}


def dense(units: int, rng: np.random.Generator, activation: str | None = None) -> keras.Layer:
    return layers.Dense(units, activation, **seeded(rng))


class Head(keras.layers.Layer):
    """One dense layer to the pixels and a sigmoid, with its weights held as they are before a blur."""

    def __init__(self, real: np.ndarray, recipe: Recipe, rng: np.random.Generator) -> None:
        super().__init__()
        self._shape = real.shape[1:]
        self._dense = dense(real[0].size, rng)
        start = logit(np.clip(real.mean(axis=0), 0.01, 0.99)).ravel()
        self._start = (start * recipe.start_at_mean).astype(np.float32)
        self._down, self._across = (
            _blur(side, recipe.smoothing * side / 28) for side in self._shape
        )

    def build(self, input_shape: tuple[int, ...]) -> None:
        self._dense.build(input_shape)

    def call(self, inputs: Tensor) -> Tensor:
        kernel, bias = self.folded()
        return tf.sigmoid(inputs @ kernel + bias)

    def folded(self) -> tuple[Tensor, Tensor]:
        """The kernel and bias of the one dense layer that this is."""
        maps = tf.reshape(
            tf.concat([self._dense.kernel, self._dense.bias[None]], 0), [-1, *self._shape]
        )
        blurred = tf.reshape(self._down @ maps @ self._across.T, [maps.shape[0], -1])
        return blurred[:-1], blurred[-1] + self._start


def dense_discriminator(pixels: int, recipe: Loop, rng: np.random.Generator) -> keras.Model:
    hidden = [
        layer
        for width in recipe.discriminator
        for layer in (dense(width, rng), layers.LeakyReLU(recipe.slope))
    ]
    return keras.Sequential([keras.Input((pixels,)), *hidden, dense(1, rng)])


def circuit_stand_in(outputs: int, rng: np.random.Generator) -> list[keras.Layer]:
    """A dense layer of about as many parameters as the circuit, and a fixed random expansion."""
    initial = keras.initializers.RandomNormal(0, 1, int(rng.integers(2**31)))
    expansion = layers.Dense(
        outputs, keras.ops.sin, use_bias=False, trainable=False, kernel_initializer=initial
    )
    return [dense(10, rng, "tanh"), expansion, layers.Rescaling(math.sqrt(2))]


def convolutional_pair(
    latent: int, shape: tuple[int, ...], rng: np.random.Generator
) -> tuple[keras.Model, keras.Model]:
    """A small DCGAN: two strided convolutions each way."""
    height, width = (-(-side // 4) for side in shape)
    strided = {"kernel_size": 4, "strides": 2, "padding": "same"}
    generator = [
        keras.Input((latent,)),
        dense(height * width * 32, rng, "relu"),
        layers.Reshape((height, width, 32)),
        layers.Conv2DTranspose(16, activation="relu", **strided, **seeded(rng)),
        layers.Conv2DTranspose(1, activation="sigmoid", **strided, **seeded(rng)),
        layers.Cropping2D(((0, 4 * height - shape[0]), (0, 4 * width - shape[1]))),
        layers.Flatten(),
    ]
    discriminator = [
        keras.Input((shape[0] * shape[1],)),
        layers.Reshape((*shape, 1)),
        *(layers.Conv2D(n, activation=_leaky, **strided, **seeded(rng)) for n in (16, 32)),
        layers.Flatten(),
        dense(1, rng),
    ]
    return keras.Sequential(generator), keras.Sequential(discriminator)


def _blur(side: int, pixels: float) -> np.ndarray:
    identity = np.eye(side, dtype=np.float32)
    return gaussian_filter1d(identity, pixels, axis=0) if pixels else identity


def _leaky(values: Tensor) -> Tensor:
    """TensorFlow's own leaky ReLU after a convolution makes its graph optimiser print errors."""
    return tf.maximum(values, 0.2 * values)
