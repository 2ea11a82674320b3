"""`qhw fuse`."""

from pathlib import Path
from typing import Annotated

import typer

from qhw.cli.options import DeviceName, Export, NoiseScale, Route, Seed, noise_of, required_device
from qhw.cli.printing import Json, errors, out, print_json, print_table
from qhw.cli.upfront import NEEDS_DEVICE, refuse_given, require_outputs, require_route
from qhw.core.errors import InputError

_MOST_SCORED_PIXELS = 2**22
_BASELINES = {"pixel-average": "pixel average", "source-a": "A alone", "source-b": "B alone"}


def fuse(
    context: typer.Context,
    first: Annotated[
        Path, typer.Argument(metavar="A", help="A PNG, TIFF, JPEG, WebP, BMP, GIF or PGM file.")
    ],
    second: Annotated[
        Path, typer.Argument(metavar="B", help="Another of the same scene and size.")
    ],
    output: Annotated[Path, typer.Option("--out", "-o", help="The image to write.")],
    rule: Annotated[str, typer.Option(help="select or paper.")] = "select",
    device: DeviceName = None,
    shots: Annotated[
        int, typer.Option(help="For each neuron in each iteration; the majority decides.")
    ] = 15,
    noise_scale: NoiseScale = 1.0,
    precision: Annotated[
        int | None, typer.Option(help="Bits after the point, for the paper's rule.")
    ] = None,
    truth: Annotated[
        Path | None, typer.Option(help="What a perfect fusion would give, to score against.")
    ] = None,
    export: Export = None,
    route: Route = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Fuse two aligned images. Up to four megapixels, also score the result."""
    from qhw import fusion
    from qhw.adapters.fusion import baselines, export_fusion
    from qhw.core.pictures import writable_format
    from qhw.core.threads import map_in_threads

    require_outputs({"--out": output}, export, [first, second, truth, device])
    require_route(route, export, device)
    if device is None:
        for_a_chip = ("shots", "noise_scale", "seed", "export")
        refuse_given(context, *for_a_chip, why=NEEDS_DEVICE)
    if precision is not None and rule != "paper":
        raise InputError("--precision is for --rule paper.")
    if export is not None and rule != "select":
        raise InputError(
            "Only the select rule can be exported: each iteration of the paper's needs the last "
            "one's results. Leave out --rule."
        )
    a, b = fusion.read_picture(first), fusion.read_picture(second)
    known = [fusion.read_picture(truth)] if truth else []
    height, width = fusion.checked_images(a, b, *known)[0].shape[:2]
    is_scored = height * width <= _MOST_SCORED_PIXELS
    if not is_scored:
        refuse_given(context, "truth", why="is for images of up to four megapixels")
    for image in (a, b):
        writable_format(output, image)
    chosen = rule if precision is None else fusion.PaperRule(precision)
    on_chip = {"shots": shots, "noise": noise_of(noise_scale), "seed": seed} if device else {}
    result = fusion.fuse(a, b, chosen, device, **on_chip)
    fusion.write_picture(output, result.image)
    scores = {}
    if is_scored:
        x, y, fused, *known = fusion.eight_bit_grey(a, b, result.image, *known)
        plain = baselines(x, y)
        images = {"fused": fused} | {title: plain[name] for name, title in _BASELINES.items()}
        found = map_in_threads(
            lambda image: fusion.score_fusion(x, y, image, *known), [*images.values()]
        )
        scores = dict(zip(images, found, strict=True))
    cost = {"iterations": result.iterations, "circuits": result.circuits}
    wrong = (
        {"pulse_error_rate": result.pulse_error_rate(fusion.fuse(a, b, chosen))} if device else {}
    )
    if as_json:
        print_json({"scores": scores, "engine": result.engine} | cost | wrong)
    else:
        if scores:
            print_table(
                ["image", *scores["fused"]],
                ([n, *(f"{v:.3f}" for v in s.values())] for n, s in scores.items()),
            )
        noisy = (
            f", {shots} shots each, {wrong['pulse_error_rate']:.2%} wrong pulses" if wrong else ""
        )
        out.print(
            f"Wrote {output}: {result.circuits:,} circuits in {result.iterations} iterations{noisy}",
            soft_wrap=True,
        )
    if export is not None:
        bill = export_fusion(
            a, b, export, required_device(device), votes=shots, seed=seed, route=route
        )
        errors.print(f"Wrote {export}: {bill}", soft_wrap=True)
