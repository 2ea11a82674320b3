"""Training a latent GAN's autoencoder, and its mixture layer. Importing this loads TensorFlow."""

from collections.abc import Callable

import numpy as np
from scipy.special import softmax

from qhw.gan.autoencoder import Autoencoder, Layers, forward
from qhw.gan.clusters import Clusters
from qhw.gan.networks import dense
from qhw.gan.recipe import LatentRecipe
from qhw.training.backend import Tensor, keras, tf

# All of these were chosen on validation digits.
_ENCODER_WIDTHS, _DECODER_WIDTHS = (256, 128), (256, 384)
_BATCH, _RATE, _WARM_UP = 64, 3e-3, 0.05
_CODE_NOISE = 0.15  # so that the codes between those of the images decode to images too
_STRETCH = 1.3  # of codes before decoding, since the decoder leans towards the average image
_SOFT, _SHARP = 30.0, 150.0  # what the mixture's logits are multiplied by in training, and after it

_TONE_POINTS, _TONE_PIXELS = 513, 2_000_000
_LEAST_VARIANCE = 1e-6
_BALANCING_ROUNDS = 40
_RIDGE = 0.01  # so that a direction in which the signal hardly varies is not blown up


def train_autoencoder(
    real: np.ndarray, recipe: LatentRecipe, seed: int, progress: Callable[[int], None]
) -> Autoencoder:
    """By cross-entropy, with noise on the standardised code."""
    rng, flat = np.random.default_rng(seed), real.reshape(len(real), -1)
    pixels, size, steps = flat.shape[1], recipe.code_size, recipe.autoencoder_steps
    encoder, decoder = (
        keras.Sequential(
            [keras.Input((inputs,)), *(dense(n, rng, "relu") for n in hidden), dense(outputs, rng)]
        )
        for inputs, hidden, outputs in (
            (pixels, _ENCODER_WIDTHS, size),
            (size, _DECODER_WIDTHS, pixels),
        )
    )
    variables, rising = encoder.trainable_variables + decoder.trainable_variables, steps * _WARM_UP
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, steps - rising, warmup_target=_RATE, warmup_steps=rising
    )
    optimiser = keras.optimizers.Adam(rate, beta_2=0.99)
    optimiser.build(variables)

    def update(images: Tensor, noise: Tensor) -> None:
        with tf.GradientTape() as tape:
            codes = encoder(images)
            mean, variance = tf.nn.moments(codes, 0)
            logits = decoder((codes - mean) * tf.math.rsqrt(variance + _LEAST_VARIANCE) + noise)
            loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(images, logits))
        optimiser.apply(tape.gradient(loss, variables))

    def noise(count: int) -> np.ndarray:
        return _CODE_NOISE * rng.standard_normal((count, size), np.float32)

    shapes = (tf.TensorSpec([_BATCH, width]) for width in (pixels, size))
    step = tf.function(update, autograph=False).get_concrete_function(*shapes)
    for done in range(1, steps + 1):
        step(flat[rng.integers(len(flat), size=_BATCH)], noise(_BATCH))
        progress(done)

    encoding, decoding = _standardised(_layers(encoder), flat), _layers(decoder)
    decoding[0] = _STRETCH * decoding[0][0], decoding[0][1]
    some = flat[rng.permutation(len(flat))[: _TONE_PIXELS // pixels]]
    outputs = forward(decoding, forward(encoding, some) + noise(len(some)))
    shares = np.linspace(0, 1, _TONE_POINTS)
    tone = np.array([np.quantile(values, shares) for values in (outputs, some)])
    return Autoencoder(encoding, decoding, tone, real.shape[1:])


def _layers(network: keras.Model) -> Layers:
    return [(layer.kernel.numpy(), layer.bias.numpy()) for layer in network.layers]


def _standardised(layers: Layers, rows: np.ndarray) -> Layers:
    """With outputs of mean 0 and deviation 1 on these rows."""
    outputs, (kernel, bias) = forward(layers, rows), layers[-1]
    deviation = np.sqrt(outputs.var(axis=0) + _LEAST_VARIANCE)
    return [*layers[:-1], (kernel / deviation, (bias - outputs.mean(axis=0)) / deviation)]


class Mixture(keras.layers.Layer):
    """One dense layer, which gives a logit and a code for each expert, and their softmax mean.

    Hidden layers would pass smoothly from one kind of image to the next, through codes that decode
    to neither. Each expert starts with the share, mean and covariance of one of the clusters.

    Args:
        signal: A sample of this layer's inputs, as they are before training.
    """

    def __init__(self, clusters: Clusters, signal: np.ndarray, rng: np.random.Generator) -> None:
        super().__init__()
        self._mean = signal.mean(axis=0, keepdims=True)
        self._deviation = float(np.sqrt(signal.var(axis=0).mean() + _LEAST_VARIANCE))
        start = _start((signal - self._mean) / self._deviation, clusters, rng)
        self._kernel, self._bias = (keras.Variable(part.astype(np.float32)) for part in start)
        self._shape = tuple(self._bias.shape)

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        kernel, bias = self.folded(_SOFT if training else _SHARP)
        experts = tf.reshape(inputs @ kernel + bias, [-1, *self._shape])
        logits, codes = tf.split(experts, [1, self._shape[1] - 1], axis=2)
        return tf.squeeze(tf.nn.softmax(tf.transpose(logits, [0, 2, 1])) @ codes, 1)

    def folded(self, sharpness: float = _SHARP) -> tuple[Tensor, Tensor]:
        """The kernel and bias of the dense layer, for `mixed`."""
        scale = np.array([sharpness] + [1] * (self._shape[1] - 1), np.float32)
        kernel = tf.reshape(self._kernel * (scale / self._deviation), [self._mean.size, -1])
        return kernel, tf.reshape(self._bias * scale, [-1]) - (self._mean @ kernel)[0]


def _start(
    signal: np.ndarray, clusters: Clusters, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The kernel and the bias, as [inputs, experts, 1 + code size] and without the first axis."""
    inputs, (experts, size) = signal.shape[1], clusters.centres.shape
    kernel, bias = np.zeros((inputs, experts, 1 + size)), np.zeros((experts, 1 + size))
    kernel[..., 0] = _directions(inputs, experts, rng)
    logits, offsets = np.float32(signal @ kernel[..., 0]), np.zeros(experts, np.float32)
    for sharpness in np.minimum(np.arange(3, _BALANCING_ROUNDS + 3), _SOFT).tolist():
        chosen = softmax(sharpness * (logits + offsets), axis=1) + _LEAST_VARIANCE
        offsets += np.log(clusters.shares / chosen.mean(axis=0)) / sharpness
    bias[:, 0] = offsets
    for expert, (_, centre, root) in enumerate(zip(*clusters, strict=True)):
        directions = _directions(inputs, size, rng)
        seen, weights = signal @ directions, chosen[:, expert]
        covariance = np.cov(seen.T, aweights=weights, ddof=0) + _RIDGE * np.eye(size)
        colouring = np.linalg.solve(np.linalg.cholesky(covariance).T, root.T)
        kernel[:, expert, 1:] = directions @ colouring
        bias[expert, 1:] = centre - np.average(seen, 0, weights) @ colouring
    return kernel, bias


def _directions(inputs: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """[inputs, count] of random columns of length about 1, as near to orthogonal as they can be."""
    left, _, right = np.linalg.svd(rng.standard_normal((inputs, count)), full_matrices=False)
    return left @ right * np.sqrt(max(1, count / inputs))
