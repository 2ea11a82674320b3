"""`qhw gan`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from qhw.cli.options import DeviceName, Export, NoiseScale, Seed, noise_of, required_device
from qhw.cli.printing import Json, out, print_json, print_table, progress_display
from qhw.core.errors import InputError, unknown

app = typer.Typer(help="Train the hybrid GAN, and draw images from it.", no_args_is_help=True)

Data = Annotated[
    str,
    typer.Option(help="mnist, mnist-full, fashion-mnist, a folder, an IDX file or an .npz file."),
]
Classes = Annotated[str | None, typer.Option(help="Only these, as in 0,1.")]

_MODEL, _CHECKPOINT = "model.npz", "checkpoint.npz"


@app.command()
def train(
    folder: Annotated[Path, typer.Option("--out", "-o", help="Where to write, or resume.")] = Path(
        "results/gan"
    ),
    data: Data = "mnist",
    classes: Classes = None,
    size: Annotated[
        int | None, typer.Option(help="Scale the images to this many pixels a side.")
    ] = None,
    preset: Annotated[
        str | None, typer.Option(help="authors: the settings of the paper's script.")
    ] = None,
    qubits: Annotated[int | None, typer.Option(help="By default 6.")] = None,
    layers: Annotated[int | None, typer.Option(help="By default 4.")] = None,
    readout: Annotated[
        str | None, typer.Option(help="probabilities, expectations or amplitudes.")
    ] = None,
    steps: Annotated[int | None, typer.Option(help="By default 4,000.")] = None,
    batch_size: Annotated[int | None, typer.Option(help="By default 64.")] = None,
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
    import numpy as np

    from qhw import gan
    from qhw.core.pictures import write_picture
    from qhw.gan.curve import write_curve
    from qhw.gan.data import resized

    if preset not in (None, "authors"):
        raise unknown("preset", preset, ["authors"])
    if preset and data == "mnist":
        classes, size = classes or "0", size or 16
    if (folder / _MODEL).exists() and not (folder / _CHECKPOINT).exists():
        raise InputError(
            f"{folder} holds a model but no checkpoint to resume. Choose another folder."
        )
    given: dict[str, Any] = {"qubits": qubits, "layers": layers, "readout": readout, "steps": steps}
    given |= {"batch_size": batch_size, "device": device, "shots": shots, "engine": engine}
    options = {key: value for key, value in given.items() if value is not None}
    model = (gan.QCGAN.authors if preset else gan.QCGAN)(
        noise=noise_of(noise_scale), seed=seed, **options
    )
    chosen = _listed(classes)
    images = gan.load_images(data, classes=chosen, size=size)
    if len(images) < 4:
        raise InputError(f"{data} has {len(images)} images. Training and scoring need at least 4.")
    held = gan.load_images(data, "test", classes=chosen, size=size) if data == "mnist" else images
    watched = resized(np.random.default_rng(0).permutation(images)[:1000], 28)
    with progress_display() as progress:
        model.fit(
            images,
            lambda *done: progress("training", *done),
            monitor=lambda made: gan.digit_frechet_distance(resized(made, 28), watched),
            checkpoint=folder / _CHECKPOINT,
        )
    model.save(folder / _MODEL)
    made = model.sample(1000, device, shots=shots, noise=model.noise, seed=seed)
    write_picture(folder / "images.png", gan.image_grid(made))
    write_curve(model.curve_, folder)
    digits = (
        [int(d) for d in chosen or range(10)]
        if data.startswith("mnist") and not Path(data).exists()
        else None
    )
    scores = gan.score_images(made, held, digits=digits, inception=fid)
    if as_json:
        print_json(scores)
        return
    rows = (
        [name, f"{s['value']:.3g}", f"{s['floor']:.3g}", s["samples"]] for name, s in scores.items()
    )
    print_table(["metric", "generated", "real images", "samples"], rows)
    out.print(f"\nWrote {_MODEL}, images.png, curve.png and curve.csv in {folder}", soft_wrap=True)


@app.command()
def sample(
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
    from qhw.core.files import require_other_file, write_atomically
    from qhw.core.pictures import write_picture

    file = file / _MODEL if file.is_dir() else file
    for kept in (file, file.with_name(_CHECKPOINT)):
        require_other_file(output, kept)
    model, shots = gan.QCGAN.load(file), 4000 if shots is None and device else shots
    images = model.sample(
        count, device, shots=shots, noise=noise_of(noise_scale), mitigation=mitigation, seed=seed
    )
    if output.suffix.lower() == ".npz":
        np.savez_compressed(buffer := io.BytesIO(), images=images)
        write_atomically(output, buffer.getvalue())
    else:
        write_picture(output, gan.image_grid(images, side=count))
    out.print(f"Wrote {output}", soft_wrap=True)
    if export is not None:
        from qhw.roundtrip import export_gan

        real = gan.load_images(
            data,
            "test" if data == "mnist" else "train",
            classes=_listed(classes),
            size=model.image_shape_[0],
        )
        bill = export_gan(
            model,
            export,
            required_device(device),
            real,
            count=count,
            shots=shots or 1,
            mitigation=mitigation,
            seed=seed,
        )
        out.print(f"Wrote {export}: {bill}", soft_wrap=True)


def _listed(classes: str | None) -> list[str] | None:
    return None if classes is None else [name.strip() for name in classes.split(",")]
