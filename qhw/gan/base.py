"""What all the GANs share: the training loop, its checkpoints and its curve."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np

from qhw import saving
from qhw.core import limits
from qhw.core.archive import digest, load_archive, rebuilding, save_archive
from qhw.core.errors import InputError, require_count
from qhw.core.files import PathLike
from qhw.core.records import validate
from qhw.core.seeds import Seed, random_generator
from qhw.gan.data import unit_images
from qhw.gan.recipe import Recipe

FORMAT, VERSION = "qhw-gan-checkpoint", 1
_CHECKPOINT_STEPS = 100
_CURVE_IMAGES = 1000


class GAN:
    """A generator and a discriminator. Keyword arguments are the fields of `Recipe`.

    Attributes:
        losses_: [steps, 2], of the generator and the discriminator.
        curve_: The monitor's score by step.
        parameters_: The trained numbers in the generator and in the discriminator.
    """

    latent_size: int
    latent_range = math.pi

    def __init__(self, seed: int | None = None, **recipe: Any) -> None:
        random_generator(seed)
        self.seed, self.recipe = seed, validate(Recipe, recipe, type(self).__name__)

    def fit(
        self,
        images: np.ndarray,
        progress: Callable[[int, int], None] | None = None,
        *,
        monitor: Callable[[np.ndarray], float] | None = None,
        metric: str | None = None,
        checkpoint: PathLike | None = None,
    ) -> Self:
        """Trains from the start, or from the checkpoint if that file exists.

        Args:
            images: [count, height, width], as floats from 0 to 1 or as uint8.
            progress: Called with the steps done and the steps in all.
            monitor: Scores 1,000 generated images after 10, 20, 50, 100, ... steps and the last.
            metric: A name for the monitor's score. A checkpoint resumes only under the same one.
            checkpoint: Written every 100 steps. Resuming gives the same result as not stopping.
        """
        from qhw.gan.adversarial import Trainer

        if metric is not None and (monitor is None or checkpoint is None):
            raise InputError("metric= names a monitor's score in a checkpoint. Give both.")
        real, rng, recipe = unit_images(images), random_generator(self.seed), self.recipe
        self.image_shape_ = real.shape[1:]
        stored = None
        if checkpoint is not None and Path(checkpoint).exists():
            stored = load_archive(checkpoint, FORMAT, VERSION)
            with rebuilding(checkpoint, "checkpoint"):
                self._take_chip(stored[0], checkpoint)
        generator, discriminator = self._networks(real, rng)
        trainer = Trainer(generator, discriminator, recipe)
        watched = self._latent(_CURVE_IMAGES, rng)
        self.losses_, self.curve_, done = np.zeros((recipe.steps, 2)), dict[int, float](), 0
        if checkpoint is not None:
            identity = {"settings": self.settings(), "images": digest(real), "metric": metric}
            identity |= self._chip()
            if stored:
                done = self._resume(checkpoint, stored, identity, trainer.variables, rng)

        flat = real.reshape(len(real), -1)
        for step in range(done + 1, recipe.steps + 1):
            batch = flat[rng.integers(len(flat), size=recipe.batch_size)]
            self.losses_[step - 1] = trainer.step(batch, self._latent(recipe.batch_size, rng))
            last = step == recipe.steps
            if monitor and (last or _is_round(step)):
                with trainer.averaged(step):
                    self.curve_[step] = float(monitor(self._images(generator, watched)))
            if checkpoint is not None and (last or step % _CHECKPOINT_STEPS == 0):
                record = {"rng": rng.bit_generator.state, "curve": list(self.curve_.items())}
                arrays = {str(at): value.numpy() for at, value in enumerate(trainer.variables)}
                arrays["losses"] = self.losses_[:step]
                save_archive(checkpoint, FORMAT, VERSION, identity | record, arrays)
            if progress:
                progress(step, recipe.steps)
        trainer.average(recipe.steps)
        self.parameters_ = tuple(
            sum(math.prod(weight.shape) for weight in network.trainable_weights)
            for network in (generator, discriminator)
        )
        self._keep(generator)
        return self

    def sample(self, count: int, *, seed: Seed = None) -> np.ndarray:
        """Images as [count, height, width] from 0 to 1."""
        latent = self._latent(self._require_count(count), random_generator(seed))
        return self._images(self._generator, latent)

    def settings(self) -> dict[str, Any]:
        """All that decides the result of training, as plain data."""
        return {
            "kind": type(self).__name__,
            "seed": self.seed,
            **self.recipe.model_dump(mode="json"),
        }

    def _networks(self, real: np.ndarray, rng: np.random.Generator) -> tuple[Any, Any]:
        """Keras models from latent variables to flat images, and from those to a logit."""
        raise NotImplementedError

    def _chip(self) -> dict[str, Any]:
        """What a checkpoint holds so that a later catalogue or compiler does not change its run."""
        return {}

    def _take_chip(self, record: dict[str, Any], path: PathLike) -> None:
        """Goes back to that, if this model names the same device."""

    def _keep(self, generator: Any) -> None:
        self._generator = generator

    def _latent(self, count: int, rng: np.random.Generator) -> np.ndarray:
        limit = self.latent_range
        return rng.uniform(-limit, limit, (count, self.latent_size)).astype(np.float32)

    def _images(self, generator: Any, latent: np.ndarray) -> np.ndarray:
        parts = [generator(latent[at : at + 500]).numpy() for at in range(0, len(latent), 500)]
        return np.clip(np.concatenate(parts), 0, 1).reshape(-1, *self.image_shape_)

    def _require_count(self, count: int) -> int:
        if not hasattr(self, "parameters_"):
            raise InputError(f"This {type(self).__name__} is not trained yet. Call fit first.")
        return require_count("count", count, limits.RESULT_VALUES // math.prod(self.image_shape_))

    def _resume(
        self,
        path: PathLike,
        stored: tuple[dict, dict[str, np.ndarray]],
        identity: dict,
        variables: list,
        rng: np.random.Generator,
    ) -> int:
        record, arrays = stored
        now: dict
        with rebuilding(path, "checkpoint"):
            before, now = (
                # Read back, since the form in which a device is stored changes between releases.
                saving.from_data(entry["settings"])
                | {"images": entry["images"], "metric": entry.get("metric")}
                for entry in (record, identity)
            )
            done = len(arrays["losses"])
        before["steps"] = max(done, now["steps"])  # a run may be made longer
        if changed := [key for key in now if before.get(key) != now[key]]:
            raise InputError(
                f"{path} is from a run with other {', '.join(changed)}. Give the same settings to "
                "resume it, or train into another place."
            )
        with rebuilding(path, "checkpoint"):
            for at, variable in enumerate(variables):
                variable.assign(arrays[str(at)])
            rng.bit_generator.state = record["rng"]
            self.losses_[:done] = arrays["losses"]
            self.curve_ = {int(step): float(score) for step, score in record["curve"]}
        return done


def _is_round(step: int) -> bool:
    """10, 20, 50, 100, ..., which lie evenly on the curve's logarithmic axis."""
    return step >= 10 and str(step).rstrip("0") in ("1", "2", "5")
