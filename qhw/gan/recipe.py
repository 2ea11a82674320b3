"""The settings of the training loop, which all GANs here share."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Count = Annotated[int, Field(ge=1)]
Rate = Annotated[float, Field(gt=0)]
Steps = Annotated[Count, Field(le=10**7)]
Batch = Annotated[Count, Field(le=2**16)]
Widths = tuple[Annotated[Count, Field(le=2**14)], ...]
Label = Annotated[float, Field(gt=0.5, le=1)]


class Loop(BaseModel):
    """The fields of every recipe, which `Recipe` describes."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    steps: Steps = 4000
    batch_size: Batch = 64
    optimiser: Literal["adam", "sgd"] = "adam"
    generator_rate: Rate = 1e-2
    discriminator_rate: Rate = 5e-4
    discriminator: Widths = (128, 64)
    slope: Annotated[float, Field(ge=0, lt=1)] = 0.2
    real_label: Label = 0.9
    averaging: Annotated[float, Field(ge=0, lt=1)] = 0.998


class Recipe(Loop):
    """The defaults were chosen on validation images of all ten digits.

    Attributes:
        steps: Of one minibatch each.
        discriminator: The widths of the dense discriminator's hidden layers.
        slope: Of their activation below zero.
        real_label: What the discriminator is trained to say of real images.
        averaging: The generator that is kept is a running average of its weights with this decay.
        smoothing: A last dense layer is trained through a blur of this many pixels at 28 × 28,
            which keeps speckle out. The blur is linear, so the result is still one dense layer.
        start_at_mean: Start that layer's bias at the mean image.
    """

    smoothing: Annotated[float, Field(ge=0, le=10)] = 0.8
    start_at_mean: bool = True


class LatentRecipe(Loop):
    """A `LatentQCGAN`'s. It has the fields of `Recipe` but `smoothing` and `start_at_mean`.

    Attributes:
        code_size: The values in an image's code.
        autoencoder_steps: Of 64 images each, before the generator's `steps`.
        experts: The linear maps from the readout to a code, among which the readout also chooses.
            There is at most one for every 40 images.
    """

    steps: Steps = 1000
    batch_size: Batch = 128
    generator_rate: Rate = 5e-5
    discriminator_rate: Rate = 2e-3
    discriminator: Widths = (256, 128)
    real_label: Label = 1.0
    code_size: Annotated[Count, Field(le=256)] = 14
    autoencoder_steps: Steps = 6000
    experts: Annotated[Count, Field(le=1024)] = 128
