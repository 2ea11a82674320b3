"""The adversarial training loop. Importing this loads TensorFlow."""

from collections.abc import Callable, Sequence

import numpy as np

from qhw.training.backend import Tensor, keras, tf

_GENERATOR_RATE, _DISCRIMINATOR_RATE = 3e-3, 1e-3
_REAL_LABEL = 0.9
_AVERAGING = 0.99


def dense(units: int, rng: np.random.Generator, activation: str | None = None) -> keras.Layer:
    """A dense layer seeded from `rng`, which leaves Keras's global seed alone."""
    initializer = keras.initializers.GlorotUniform(int(rng.integers(2**31)))
    return keras.layers.Dense(units, activation, kernel_initializer=initializer)


def dense_discriminator(
    pixels: int, widths: Sequence[int], rng: np.random.Generator
) -> keras.Model:
    hidden = [dense(width, rng, "leaky_relu") for width in widths]
    return keras.Sequential([keras.Input((pixels,)), *hidden, dense(1, rng)])


def train(
    generator: keras.Model,
    discriminator: keras.Model,
    batches: Callable[[], tuple[np.ndarray, np.ndarray]],
    steps: int,
    progress: Callable[[int, int], None] | None,
) -> np.ndarray:
    """Trains both, leaves the generator at its weights' running average, and returns the losses.

    One step is one graph. It runs the generator once, and both updates use those images.

    Args:
        batches: Gives real images and latent variables for one step.

    Returns:
        [steps, 2]: the generator's non-saturating loss and the discriminator's cross-entropy.
    """
    made, judging = generator.trainable_variables, discriminator.trainable_variables
    optimisers = [
        keras.optimizers.Adam(r, beta_1=0.5) for r in (_GENERATOR_RATE, _DISCRIMINATOR_RATE)
    ]
    for optimiser, variables in zip(optimisers, (made, judging), strict=True):
        optimiser.build(variables)
    sums = [tf.Variable(tf.zeros(variable.shape)) for variable in made]

    def loss(logits: Tensor, label: float) -> Tensor:
        return tf.reduce_mean(tf.nn.softplus(logits) - label * logits)

    @tf.function(autograph=False)
    def step(real: Tensor, latent: Tensor) -> Tensor:
        with tf.GradientTape() as generating:
            fake = generator(latent, training=True)
            with generating.stop_recording():
                with tf.GradientTape() as tape:
                    judged = loss(discriminator(real), _REAL_LABEL) + loss(discriminator(fake), 0)
                optimisers[1].apply(tape.gradient(judged, judging))
            fooled = loss(discriminator(fake), 1)
        optimisers[0].apply(generating.gradient(fooled, made))
        for total, variable in zip(sums, made, strict=True):
            total.assign(_AVERAGING * total + (1 - _AVERAGING) * variable)
        return tf.stack([fooled, judged])

    losses = np.empty((steps, 2))
    for done in range(steps):
        losses[done] = step(*batches())
        if progress:
            progress(done + 1, steps)
    for total, variable in zip(sums, made, strict=True):
        variable.assign(total / (1 - _AVERAGING**steps))
    return losses
