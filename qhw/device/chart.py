"""Figures drawn on a chip's map."""

import io
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
from matplotlib import colors
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from qhw.core.errors import InputError
from qhw.core.files import PathLike, write_atomically
from qhw.device.model import Device
from qhw.device.summary import pair_errors, qubit_errors

_UNUSED = "0.87"
_MOST_LINES = 1000  # an ion trap has more couplers than can be told apart


def error_map(device: Device) -> Figure:
    """Qubits by their readout error and couplers by their gate error. What is dead is grey."""
    all_to_all = any(coupler.qubits == "all" for coupler in device.couplers)
    too_many = all_to_all and math.comb(len(device.live_qubits), 2) > _MOST_LINES
    pairs = {} if too_many else pair_errors(device)
    label = "readout error (qubits), Pauli error (couplers)"
    axes = draw_chip(device, qubit_errors(device), pairs, label, logarithmic=True)
    assert isinstance(axes.figure, Figure)
    return axes.figure


def draw_chip(
    device: Device,
    qubits: Mapping[int, float],
    pairs: Mapping[tuple[int, ...], float],
    label: str,
    axes: Axes | None = None,
    *,
    logarithmic: bool = False,
    zoom: bool = False,
) -> Axes:
    """Colours the given qubits and pairs on one scale. With `zoom`, shows only those and nearby."""
    if axes is None:
        axes = Figure(figsize=(8.5, 6.5), layout="constrained").subplots()
    edges = {tuple(sorted(c.qubits)) for c in device.couplers if c.qubits != "all"}
    shown = set(device.qubit)
    if zoom and (used := set(qubits).union(*pairs)):
        shown = used.union(*(edge for edge in edges if used.intersection(edge)))
    at = _positions(device, sorted(shown))
    values = np.array([*qubits.values(), *pairs.values(), *([0.0] if not qubits else [])])
    scale: colors.Normalize = colors.Normalize(min(0, values.min()), max(values.max(), 1e-12))
    if logarithmic and (positive := values[values > 0]).size:
        scale = colors.LogNorm(np.percentile(positive, 2) / 1.2, positive.max() * 1.2)
    palette = ScalarMappable(scale, "YlOrRd")

    def colour(value: float | None) -> Any:
        return _UNUSED if value is None else palette.to_rgba(np.maximum(value, scale.vmin or 0))

    lines = sorted(e for e in edges.union(pairs) if shown.issuperset(e))
    lines = lines if edges or len(lines) <= _MOST_LINES else []
    size = min(30, 235 / math.sqrt(len(shown)), 420 / (1 + np.ptp(list(at.values()), axis=0).max()))
    size /= 1 if edges else 1.6
    segments = [[at[a], at[b]] for a, b in lines]
    shades = [colour(pairs.get(pair)) for pair in lines]
    width = size / 4 if edges or len(lines) < 50 else 0.4
    axes.add_collection(LineCollection(segments, colors=shades, linewidths=width, zorder=1))
    fills = [colour(qubits.get(qubit)) for qubit in at]
    axes.scatter(
        [x for x, _ in at.values()],
        [y for _, y in at.values()],
        s=size**2,
        c=fills,
        edgecolors="0.35",
        linewidths=0.5,
        zorder=2,
    )
    for (qubit, point), fill in zip(at.items(), fills, strict=True):
        if size > 8:
            ink = "white" if np.sum(colors.to_rgb(fill)) < 1.3 else "black"
            axes.text(
                *point,
                device.label(qubit),
                ha="center",
                va="center",
                fontsize=size / 3.1,
                color=ink,
            )
    axes.figure.colorbar(palette, ax=axes, label=label, shrink=0.7)
    axes.set_title(device.name + (f", {device.date}" if device.date else ""), parse_math=False)
    axes.set_aspect("equal", "datalim")
    axes.margins(0.07)
    axes.set_axis_off()
    return axes


def save_figure(drawing: Figure | Axes, path: PathLike) -> None:
    kind = Path(path).suffix.lower().lstrip(".")
    if kind not in ("png", "svg", "pdf"):
        raise InputError(f"{path} must end in .png, .svg or .pdf.")
    file = io.BytesIO()
    figure = drawing.figure if isinstance(drawing, Axes) else drawing
    assert isinstance(figure, Figure)
    figure.savefig(file, format=kind, dpi=130)
    write_atomically(path, file.getvalue())


def _positions(device: Device, shown: list[int]) -> dict[int, tuple[float, float]]:
    """x and y, with coupled qubits about 1 apart."""
    given = {qubit: device.qubit[qubit].position for qubit in shown}
    if all(given.values()):
        return {qubit: (place[1], -place[0]) for qubit, place in given.items() if place}
    graph = nx.Graph(c.qubits for c in device.couplers if c.qubits != "all").subgraph(shown).copy()
    graph.add_nodes_from(shown)
    if not graph.edges or len(shown) > 500:
        layout = nx.circular_layout(shown)
    else:
        layout = nx.kamada_kawai_layout(graph)
    return {qubit: tuple(layout[qubit] * math.sqrt(len(shown)) / 2) for qubit in shown}
