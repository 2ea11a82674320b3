"""What the models' commands refuse before they begin their work."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import typer

from qhw.core.errors import InputError
from qhw.core.files import require_other_file

NEEDS_DEVICE = "is for a run on a chip. Give --device too"


def was_given(context: typer.Context, name: str) -> bool:
    """Whether the user typed the option, even if with its default value."""
    source = context.get_parameter_source(name)
    return source is not None and source.name != "DEFAULT"


def refuse_given(context: typer.Context, *names: str, why: str) -> None:
    """`names` are those of the function's parameters, and `why` follows the option's own name."""
    for parameter in context.command.params:
        if parameter.name in names and was_given(context, parameter.name):
            raise InputError(f"{parameter.opts[0]} {why}.")


def require_route(route: str | None, export: Path | None, device: Any) -> None:
    """`device` is a name, a file or a Device; None if it is not known yet."""
    if route is not None and export is None:
        raise InputError("--route is the vendor of an exported job. Give --export too.")
    if route is not None and device is not None:
        from qhw.compiler import served_route
        from qhw.device import load_device

        served_route(load_device(device), route)


def require_outputs(
    files: dict[str, Path | None], export: Path | None, inputs: Sequence[object]
) -> None:
    """That each output file, by its option, and the exported job can be written with nothing lost."""
    taken = {} if export is None else {Path(os.path.realpath(export)): "--export"}
    require_other_file(export, *inputs)
    if export is not None:
        from qhw.hardware import room_for_job

        room_for_job(export)
    for option, file in files.items():
        if file is None:
            continue
        require_other_file(file, *inputs)
        if file.is_dir():
            raise InputError(f"{option} {file} is a folder. Name a file.")
        place = Path(os.path.realpath(file))
        for other, owner in taken.items():
            if place.is_relative_to(other) or other.is_relative_to(place):
                raise InputError(f"{option} and {owner} overlap. Give each a place of its own.")
        taken[place] = option
