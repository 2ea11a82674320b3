"""A job's files for one vendor: writing them, and handing them out in jobs that fit its limits."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qhw.compiler import Compiled, native_for, route_for
from qhw.core import limits
from qhw.core.errors import DoesNotFitError, LimitError, RouteWarning
from qhw.core.files import PathLike, read_text
from qhw.formats.routes import ROUTES, Batch, batch, routes_for
from qhw.hardware.splitting import split


class JobPart(NamedTuple):
    """One program, to be run for each of some rows of values.

    Attributes:
        text: In the vendor's format.
        names: Of its inputs, in an order that sorting as text keeps.
        values: [rows, inputs], in radians. A program without inputs has one empty row.
    """

    text: str
    names: tuple[str, ...]
    values: np.ndarray
    shots: int

    @property
    def rows(self) -> list[dict[str, float]]:
        """The values by name."""
        return [dict(zip(self.names, row, strict=True)) for row in self.values.tolist()]


def job_route(circuits: list[Compiled], route: str | None) -> str | None:
    """By default the first that can take them. A job that none can is for other tools only."""
    if route is not None:
        return route_for(circuits, route)
    if not routes_for(circuits[0].device):
        return None
    try:
        return route_for(circuits, None)
    except DoesNotFitError as error:
        warnings.warn(f"The job has no files for a vendor. {error}", RouteWarning, stacklevel=4)
        return None


def vendors_batch(circuit: Compiled, route: str, values: np.ndarray) -> Batch:
    """`circuit` has plain inputs, and `values` is [rows, inputs]."""
    return batch(ROUTES[route], native_for(circuit, route), values)


def program_name(route: str, circuit: str, row: int | str | None) -> str:
    return f"{route}/{circuit}{'' if row is None else f'-{row}'}{ROUTES[route].suffix}"


def inputs_name(route: str, circuit: str) -> str:
    return f"{route}/{circuit}-inputs.csv"


def listed_jobs(
    circuits: Sequence[Compiled], names: Sequence[str], shots: Sequence[int], rows: int
) -> list[list[dict[str, Any]]]:
    jobs = split(circuits, shots, rows)
    require_few("jobs", jobs.count)
    return [
        [
            {"circuit": names[at], "rows": [span.start, span.stop], "shots": each}
            for at, span, each in job
        ]
        for job in jobs
    ]


def require_few(what: str, count: int) -> None:
    if count > limits.EXPORTED_PARTS:
        raise LimitError(
            f"The export needs {count:,} {what}, past the limit of {limits.EXPORTED_PARTS:,}. "
            "Export fewer rows or shots at a time."
        )


def parts_of_jobs(folder: PathLike, manifest: Mapping[str, Any]) -> Iterator[list[JobPart]]:
    route, entries = manifest["route"], {entry["name"]: entry for entry in manifest["circuits"]}

    def text(name: str, row: int | None) -> str:
        return read_text(Path(folder, program_name(route, name, row)))

    @cache
    def whole(name: str) -> JobPart:
        file = inputs_name(route, name)
        table = pd.read_csv(Path(folder, file), index_col="row", float_precision="round_trip")
        values = table.to_numpy(float)
        if list(table.index) != list(range(entries[name]["rows"])) or not np.isfinite(values).all():
            raise ValueError(f"{file} lacks rows or values")
        return JobPart(text(name, None), tuple(table.columns), values, 0)

    def parts(circuit: str, rows: list[int], shots: int) -> list[JobPart]:
        if entries[circuit]["inputs"] is None:
            texts = [text(circuit, row) for row in range(*rows)]
        elif (one := whole(circuit)).names:
            return [one._replace(values=one.values[slice(*rows)], shots=shots)]
        else:
            texts = [one.text] * len(range(*rows))
        return [JobPart(program, (), np.empty((1, 0)), shots) for program in texts]

    for job in manifest["jobs"]:
        yield [one for part in job for one in parts(**part)]
