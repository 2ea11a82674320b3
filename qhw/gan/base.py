"""What all the GANs share: the training loop, its checkpoints and its curve."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from qhw import saving
from qhw.core import limits
from qhw.core.archive import digest, load_archive, rebuilding, save_archive
from qhw.core.errors import InputError, require_count
from qhw.core.files import PathLike
from qhw.core.records import validate
from qhw.core.seeds import Seed, random_generator
from qhw.gan.data import unit_images
from qhw.gan.metrics import distance_to, features_for
from qhw.gan.recipe import Loop, Recipe

FORMAT, VERSION = "qhw-gan-checkpoint", 1
_CHECKPOINT_STEPS, _VALIDATION_STEPS = 100, 200
_CURVE_IMAGES = 1000


class GAN:
    """A generator and a discriminator. Keyword arguments are the fields of `Recipe`.

    Attributes:
        losses_: [steps, 2], of the generator and the discriminator.
        curve_: The monitor's score, or the distance to the validation images, by step.
        kept_step_: The step whose generator was kept.
        parameters_: The trained numbers in the generator and in the discriminator.
    """

    RECIPE: ClassVar[type[Loop]] = Recipe
    latent_size: int
    latent_range = math.pi

    def __init__(self, seed: int | None = None, **recipe: Any) -> None:
        random_generator(seed)
        self.seed = seed
        self.recipe: Any = validate(self.RECIPE, recipe, type(self).__name__)

    def fit(
        self,
        images: np.ndarray,
        progress: Callable[[int, int], None] | None = None,
        *,
        validation: np.ndarray | None = None,
        monitor: Callable[[np.ndarray], float] | None = None,
        metric: str | None = None,
        checkpoint: PathLike | None = None,
    ) -> Self:
        """Trains from the start, or from the checkpoint if that file exists.

        Args:
            images: [count, height, width], as floats from 0 to 1 or as uint8.
            progress: Called with the steps done and the steps in all.
            validation: Other images. The generator that is kept is then not the last, but the one
                nearest to them in the Fréchet distance, on features that suit them. It is scored
                as by a monitor, and every 200 steps.
            monitor: Scores 1,000 generated images after 10, 20, 50, 100, ... steps and the last.
            metric: A name for the monitor's score. A checkpoint resumes only under the same one.
            checkpoint: Written every 100 steps. Resuming gives the same result as not stopping.
        """
        from qhw.gan.adversarial import Trainer

        if metric is not None and (monitor is None or checkpoint is None):
            raise InputError("metric= names a monitor's score in a checkpoint. Give both.")
        real, rng, recipe = unit_images(images), random_generator(self.seed), self.recipe
        self.image_shape_ = real.shape[1:]
        if validation is not None:
            validation = self._checked_validation(validation, monitor)
            kind = features_for(validation)
            monitor, metric = distance_to(validation, kind), f"{kind}_frechet"
        stored = None
        if checkpoint is not None:
            identity: dict[str, Any] = {"images": digest(real), "metric": metric}
            identity["validation"] = None if validation is None else digest(validation)
            if Path(checkpoint).exists():
                stored = self._stored(checkpoint, identity)
            identity |= {"settings": self.settings()} | self._chip()

        first, report = self._first_steps(), progress or (lambda *_: None)
        total = first + recipe.steps
        targets = self._targets(real, rng, bool(stored), lambda done: report(done, total))
        generator, discriminator = self._networks(targets, rng)
        trainer = Trainer(generator, discriminator, recipe, keeps_best=validation is not None)
        watched = self._latent(_CURVE_IMAGES, rng)
        self.losses_, self.curve_, done = np.zeros((recipe.steps, 2)), dict[int, float](), 0
        if stored:
            with rebuilding(checkpoint, "checkpoint"):
                done = self._resume(*stored, trainer.variables, rng)

        flat = targets.reshape(len(targets), -1)
        for step in range(done + 1, recipe.steps + 1):
            batch = flat[rng.integers(len(flat), size=recipe.batch_size)]
            self.losses_[step - 1] = trainer.step(batch, self._latent(recipe.batch_size, rng))
            last = step == recipe.steps
            validating = validation is not None and step % _VALIDATION_STEPS == 0
            if monitor and (last or validating or _is_round(step)):
                with trainer.averaged(step):
                    self.curve_[step] = float(monitor(self._images(generator, watched)))
                    if validation is not None and step == self._best_step():
                        trainer.keep_as_best()
            if checkpoint is not None and (last or step % _CHECKPOINT_STEPS == 0):
                record = {"rng": rng.bit_generator.state, "curve": list(self.curve_.items())}
                arrays = {str(at): value.numpy() for at, value in enumerate(trainer.variables)}
                arrays |= self._fixed_arrays() | {"losses": self.losses_[:step]}
                save_archive(checkpoint, FORMAT, VERSION, identity | record, arrays)
            report(first + step, total)
        if validation is None:
            self.kept_step_ = recipe.steps
            trainer.average(recipe.steps)
        else:
            self.kept_step_ = self._best_step()
            trainer.return_to_best()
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

    def _first_steps(self) -> int:
        """How many `_targets` reports."""
        return 0

    def _targets(
        self,
        real: np.ndarray,
        rng: np.random.Generator,
        resumed: bool,
        progress: Callable[[int], None],
    ) -> np.ndarray:
        """What the generator learns to make, one for each image."""
        return real

    def _pictures(self, outputs: np.ndarray) -> np.ndarray:
        """The images that the generator's outputs stand for."""
        return np.clip(outputs, 0, 1).reshape(-1, *self.image_shape_)

    def _fixed_arrays(self) -> dict[str, np.ndarray]:
        """What `_targets` learned, for a checkpoint or a saved model."""
        return {}

    def _take_fixed_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Goes back to that."""

    def _networks(self, targets: np.ndarray, rng: np.random.Generator) -> tuple[Any, Any]:
        """Keras models from latent variables to flat targets, and from those to a logit."""
        raise NotImplementedError

    def _completed(
        self, parts: list[Any], targets: np.ndarray, rng: np.random.Generator
    ) -> tuple[Any, Any]:
        """`_networks`, from the generator's layers before its head."""
        from qhw.gan.networks import dense_discriminator, keras

        body = keras.Sequential([keras.Input((self.latent_size,)), *parts])
        head = self._head(targets, body, rng)
        generator = keras.Sequential([keras.Input((self.latent_size,)), *parts, head])
        return generator, dense_discriminator(targets[0].size, self.recipe, rng)

    def _head(self, targets: np.ndarray, body: Any, rng: np.random.Generator) -> Any:
        """The generator's last layer, which follows that model."""
        from qhw.gan.networks import Head

        return Head(targets, self.recipe, rng)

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
        return self._pictures(self._outputs(generator, latent))

    def _outputs(self, network: Any, latent: np.ndarray) -> np.ndarray:
        parts = [network(latent[at : at + 500]).numpy() for at in range(0, len(latent), 500)]
        return np.concatenate(parts)

    def _require_count(self, count: int) -> int:
        if not hasattr(self, "parameters_"):
            raise InputError(f"This {type(self).__name__} is not trained yet. Call fit first.")
        return require_count("count", count, limits.RESULT_VALUES // math.prod(self.image_shape_))

    def _checked_validation(self, images: np.ndarray, monitor: object) -> np.ndarray:
        if monitor is not None:
            raise InputError("validation= is scored in a monitor's place. Give one of the two.")
        images = unit_images(images)
        if images.shape[1:] != self.image_shape_ or len(images) < 2:
            raise InputError(
                f"validation needs at least 2 images of {self.image_shape_}, as in training, "
                f"not {len(images)} of {images.shape[1:]}."
            )
        return images

    def _best_step(self) -> int:
        return min(self.curve_, key=self.curve_.__getitem__)

    def _stored(self, path: PathLike, identity: dict) -> tuple[dict, dict[str, np.ndarray]]:
        """The checkpoint, if it is of this run."""
        record, arrays = load_archive(path, FORMAT, VERSION)
        with rebuilding(path, "checkpoint"):
            self._take_chip(record, path)
            # Read back, since the form in which a device is stored changes between releases.
            before = saving.from_data(record["settings"]) | {k: record.get(k) for k in identity}
            now = saving.from_data(self.settings()) | identity
            before["steps"] = max(len(arrays["losses"]), now["steps"])  # a run may be made longer
        if changed := [key for key in now if before.get(key) != now[key]]:
            named = "model" if "kind" in changed else ", ".join(changed)
            raise InputError(
                f"{path} is from a run with other {named}. Give the same settings to resume it, "
                "or train into another place."
            )
        with rebuilding(path, "checkpoint"):
            self._take_fixed_arrays(arrays)
        return record, arrays

    def _resume(
        self, record: dict, arrays: dict[str, np.ndarray], variables: list, rng: np.random.Generator
    ) -> int:
        for at, variable in enumerate(variables):
            variable.assign(arrays[str(at)])
        rng.bit_generator.state, done = record["rng"], len(arrays["losses"])
        self.losses_[:done] = arrays["losses"]
        self.curve_ = {int(step): float(score) for step, score in record["curve"]}
        return done


def _is_round(step: int) -> bool:
    """10, 20, 50, 100, ..., which lie evenly on the curve's logarithmic axis."""
    return step >= 10 and str(step).rstrip("0") in ("1", "2", "5")
