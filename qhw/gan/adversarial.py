"""The adversarial training step. Importing this loads TensorFlow."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from qhw.gan.recipe import Loop
from qhw.training.backend import Tensor, keras, tf


class Trainer:
    """One step is one graph. It runs the generator once, and both updates use those images.

    Attributes:
        step: From real images and latent variables to the generator's non-saturating loss and the
            discriminator's cross-entropy.
        variables: All that a checkpoint must hold.
    """

    def __init__(
        self, generator: keras.Model, discriminator: keras.Model, recipe: Loop, keeps_best: bool
    ) -> None:
        self._decay = decay = recipe.averaging
        self._made = made = generator.trainable_variables
        judging = discriminator.trainable_variables
        optimisers = [
            keras.optimizers.Adam(rate, 0.5)
            if recipe.optimiser == "adam"
            else keras.optimizers.SGD(rate)
            for rate in (recipe.generator_rate, recipe.discriminator_rate)
        ]
        for optimiser, variables in zip(optimisers, (made, judging), strict=True):
            optimiser.build(variables)
        self._sums = sums = [tf.Variable(tf.zeros(variable.shape)) for variable in made]
        self.variables = [*generator.variables, *discriminator.variables, *sums]
        self.variables += [variable for optimiser in optimisers for variable in optimiser.variables]
        self._best = [tf.Variable(tf.zeros(variable.shape)) for variable in made if keeps_best]
        self.variables += self._best

        def loss(logits: Tensor, label: float) -> Tensor:
            return tf.reduce_mean(tf.nn.softplus(logits) - label * logits)

        def step(real: Tensor, latent: Tensor) -> Tensor:
            with tf.GradientTape() as generating:
                fake = generator(latent, training=True)
                with generating.stop_recording():
                    with tf.GradientTape() as tape:
                        on_real, on_fake = tf.split(discriminator(tf.concat([real, fake], 0)), 2)
                        judged = loss(on_real, recipe.real_label) + loss(on_fake, 0)
                    optimisers[1].apply(tape.gradient(judged, judging))
                fooled = loss(discriminator(fake), 1)
            optimisers[0].apply(generating.gradient(fooled, made))
            for total, variable in zip(sums, made, strict=True):
                total.assign(decay * total + (1 - decay) * variable)
            return tf.stack([fooled, judged])

        # A concrete function is traced once by design, so training many models draws no warning.
        shapes = (
            tf.TensorSpec([recipe.batch_size, m.input_shape[1]]) for m in (discriminator, generator)
        )
        self.step = tf.function(step, autograph=False).get_concrete_function(*shapes)

    def average(self, steps_done: int) -> None:
        """Sets the generator to its weights' running average."""
        for total, variable in zip(self._sums, self._made, strict=True):
            variable.assign(total / np.float32(1 - self._decay**steps_done))

    def keep_as_best(self) -> None:
        for best, variable in zip(self._best, self._made, strict=True):
            best.assign(variable)

    def return_to_best(self) -> None:
        for best, variable in zip(self._best, self._made, strict=True):
            variable.assign(best)

    @contextmanager
    def averaged(self, steps_done: int) -> Iterator[None]:
        current = [variable.numpy() for variable in self._made]
        self.average(steps_done)
        yield
        for variable, value in zip(self._made, current, strict=True):
            variable.assign(value)
