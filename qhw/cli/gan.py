"""`qhw gan`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from qhw.cli.options import DeviceName, Export, NoiseScale, Route, Seed, noise_of, required_device
from qhw.cli.printing import Json, errors, out, print_json, print_table, progress_display
from qhw.cli.upfront import NEEDS_DEVICE, refuse_given, require_outputs, require_route
from qhw.core.errors import InputError, unknown

app = typer.Typer(help="Train the hybrid GAN, and draw images from it.", no_args_is_help=True)

Data = Annotated[
    str,
    typer.Option(help="mnist, mnist-full, fashion-mnist, a folder, an IDX file or an .npz file."),
]
Classes = Annotated[str | None, typer.Option(help="Only these, as in 0,1.")]


@app.command()
def train(
    context: typer.Context,
    folder: Annotated[Path, typer.Option("--out", "-o", help="Where to write, or resume.")] = Path(
        "results/gan"
    ),
    data: Data = "mnist",
    classes: Classes = None,
    size: Annotated[
        int | None, typer.Option(help="Scale the images to this many pixels a side.")
    ] = None,
    preset: Annotated[
        str | None,
        typer.Option(
            help="latent: the LatentQCGAN, whose images are cleaner. "
            "authors: the settings of the paper's script."
        ),
    ] = None,
    qubits: Annotated[int | None, typer.Option(help="By default 6.")] = None,
    layers: Annotated[int | None, typer.Option(help="By default 4.")] = None,
    readout: Annotated[
        str | None, typer.Option(help="probabilities, expectations or amplitudes.")
    ] = None,
    steps: Annotated[int | None, typer.Option(help="By default 4,000, or 1,000 if latent.")] = None,
    autoencoder_steps: Annotated[
        int | None, typer.Option(help="If latent; by default 6,000.")
    ] = None,
    batch_size: Annotated[int | None, typer.Option(help="By default 64, or 128 if latent.")] = None,
    device: Annotated[str | None, typer.Option(help="Train under this device's noise.")] = None,
    noise_scale: NoiseScale = 1.0,
    shots: Annotated[int | None, typer.Option(help="For each image in training.")] = None,
    engine: Annotated[
        str | None, typer.Option(help="The quantum layer's, such as tfq-adjoint.")
    ] = None,
    fid: Annotated[bool, typer.Option("--fid", help="Also score with Inception-v3.")] = False,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Train, and write the model, an image grid and the curve. The same command resumes."""
    from qhw import gan

    presets: dict[str, Any] = {"authors": gan.QCGAN.authors, "latent": gan.LatentQCGAN}
    if preset is not None and preset not in presets:
        raise unknown("preset", preset, presets)
    if preset != "latent":
        refuse_given(context, "autoencoder_steps", why="is for --preset latent")
    if preset == "authors" and data == "mnist":
        classes, size = "0" if classes is None else classes, 16 if size is None else size
    if device is None:
        refuse_given(context, "noise_scale", why=NEEDS_DEVICE)
    run = gan.RunFolder(folder, [*gan.files_of(data), device])
    given: dict[str, Any] = {"qubits": qubits, "layers": layers, "readout": readout, "steps": steps}
    given |= {"batch_size": batch_size, "device": device, "shots": shots, "engine": engine}
    given["autoencoder_steps"] = autoencoder_steps
    options = {key: value for key, value in given.items() if value is not None}
    model = (presets[preset] if preset else gan.QCGAN)(
        noise=noise_of(noise_scale), seed=seed, **options
    )
    images = run.as_trained(gan.split_images(data, _listed(classes), size))
    if len(images.train) < 4:
        raise InputError(f"{data} has {len(images.train)} images. Training needs at least 4.")
    unscored = "the images are too few to hold some out, or this run began on all of them"
    if fid:
        if not len(images.held):
            raise InputError(f"--fid needs held-out images, but {unscored}.")
        gan.fid(images.held[:2], images.held[:2])  # so that a failed download costs no training
    with progress_display() as progress:
        made = run.train(model, images, lambda *done: progress("training", *done))
    scores = {}
    if len(images.held):
        scores = gan.score_images(
            made, images.held, digits=images.digits, features=images.features, inception=fid
        )
    else:
        errors.print(f"Warning: nothing is scored, since {unscored}.", soft_wrap=True)
    if as_json:
        print_json(scores)
        return
    rows = (
        [name, f"{s['value']:.3g}", f"{s['floor']:.3g}", s["samples"]] for name, s in scores.items()
    )
    if scores:
        print_table(["metric", "generated", "real images", "samples"], rows)
        counts = (
            f"Trained on {len(images.train):,} images, with {len(images.held):,} others to score."
        )
        out.print(counts, style="dim")
    if images.validation is not None:
        out.print(
            f"Kept step {model.kept_step_:,} of {model.recipe.steps:,}, which was nearest to "
            f"{len(images.validation):,} validation images.",
            style="dim",
        )
    out.print(f"\nWrote model.npz, images.png, curve.png and curve.csv in {folder}", soft_wrap=True)


@app.command()
def sample(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model, or its folder.")],
    output: Annotated[Path, typer.Option("--out", "-o", help="A picture, or an .npz file.")] = Path(
        "samples.png"
    ),
    count: int = 64,
    device: DeviceName = None,
    shots: Annotated[
        int | None, typer.Option(help="For each image; on a device, 4,000 by default.")
    ] = None,
    noise_scale: NoiseScale = 1.0,
    mitigation: Annotated[
        str | None, typer.Option(help="rescale, readout, zne, or several joined by +.")
    ] = None,
    export: Export = None,
    route: Route = None,
    data: Annotated[
        str, typer.Option(help="With --export, the real images to score against.")
    ] = "mnist",
    classes: Classes = None,
    seed: Seed = 0,
) -> None:
    """Draw images from a saved model, ideally or on any device."""
    import io

    import numpy as np

    from qhw import gan
    from qhw.adapters.gan import USUAL_SHOTS, export_gan
    from qhw.core.files import write_atomically
    from qhw.core.pictures import writable_format, write_picture

    file, checkpoint = gan.model_files(file)
    inputs = [file, checkpoint, *gan.files_of(data), device]
    require_outputs({"--out": output}, export, inputs)
    require_route(route, export, device)
    if device is None:
        refuse_given(context, "noise_scale", "mitigation", "export", why=NEEDS_DEVICE)
    if export is None:
        why = "chooses the real images of an exported job. Give --export too"
        refuse_given(context, "data", "classes", why=why)
    if output.suffix.lower() != ".npz":
        writable_format(output, np.zeros((1, 1), np.uint8))
    model, shots = gan.QCGAN.load(file), USUAL_SHOTS if shots is None and device else shots
    real = None if export is None else _real_images(data, classes, model.image_shape_)
    options: dict[str, Any] = {"shots": shots, "mitigation": mitigation, "seed": seed}
    images = model.sample(count, device, noise=noise_of(noise_scale), **options)
    if output.suffix.lower() == ".npz":
        np.savez_compressed(buffer := io.BytesIO(), images=images)
        write_atomically(output, buffer.getvalue())
    else:
        write_picture(output, gan.image_grid(images, side=count))
    out.print(f"Wrote {output}", soft_wrap=True)
    if export is not None and real is not None:
        options |= {"count": count, "features": real.features, "route": route}
        bill = export_gan(model, export, required_device(device), real.held, **options)
        out.print(f"Wrote {export}, to be scored against {data}: {bill}", soft_wrap=True)


def _real_images(data: str, classes: str | None, shape: tuple[int, ...]) -> Any:
    """The data, split as `train` splits them."""
    from qhw.gan import split_images

    images = split_images(data, _listed(classes), shape[0] if shape[0] == shape[1] else None)
    if not len(held := images.held):
        raise InputError(f"--data {data} has too few images to hold some out. Give at least 8.")
    if held.shape[1:] != shape:
        raise InputError(f"--data {data} has images of {held.shape[1:]}, and the model of {shape}.")
    return images


def _listed(classes: str | None) -> list[str] | None:
    return None if classes is None else [name.strip() for name in classes.split(",")]
