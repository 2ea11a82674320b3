"""A compiled circuit's schedule, drawn."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from qhw.circuit.ops import Conditioned, Record, Reset, Wait
from qhw.compiler.timing import calibration
from qhw.core import display
from qhw.core.errors import InputError

_COLOURS = {
    "one-qubit gate": "#4c8fd6",
    "two-qubit gate": "#e0782f",
    "conditioned gate": "#9a5fc4",
    "delay": "#dfe3e8",
    "reset": "#3fa37a",
    "readout": "#8d96a3",
}
Compiled = Any  # whose module imports this one

_MOST_DRAWN_OPS = 50_000
_MOST_LABELS = 40
_MOST_READOUT_SHARE = 0.12  # of the gates' time: a readout may last far longer than all of them


class Span(NamedTuple):
    kind: str
    qubits: tuple[int, ...]
    start_ns: float
    length_ns: float


def spans(compiled: Compiled) -> Iterator[Span]:
    """All that takes time before the last readout."""
    device, timing = compiled.device, compiled.schedule
    for op, before_end in zip(compiled.ops, timing.before_end_ns, strict=True):
        if isinstance(op, Wait):
            kind, length = "delay", op.duration_ns
        elif isinstance(op, Record):
            kind, length = "readout", device.readout_ns
        elif isinstance(op, Reset):
            kind, length = "reset", device.reset_ns or 0.0
        else:
            record = calibration(op, device)
            kind = "one-qubit gate" if len(op.qubits) == 1 else "two-qubit gate"
            kind = "conditioned gate" if isinstance(op, Conditioned) else kind
            length = record.duration_ns if record else 0.0
        if length:
            yield Span(kind, op.qubits, timing.duration_ns - before_end, length)


def draw_timeline(compiled: Compiled, axes: Axes | None = None) -> Axes:
    device, end = compiled.device, compiled.schedule.duration_ns
    if not compiled.duration_ns:
        raise InputError(f"{device.name} states no durations, so there is no timeline to draw.")
    rows = {qubit: row for row, qubit in enumerate(compiled.touched)}
    if axes is None:
        height = 1.3 + 0.26 * min(len(rows), _MOST_LABELS)
        axes = Figure(figsize=(9, height), layout="constrained").subplots()
    unit, per_ns = ("ms", 1e-6) if end > 5e6 else ("µs", 1e-3) if end > 5e3 else ("ns", 1.0)
    readout = min(device.readout_ns, _MOST_READOUT_SHARE * end or device.readout_ns)
    read_last = zip(compiled.measured, compiled.recorded, strict=True)
    last = [Span("readout", (qubit,), end, readout) for qubit, bit in read_last if bit is None]

    boxes: dict[str, list[Any]] = defaultdict(list)
    links = []
    for kind, qubits, start, length in [*spans(compiled), *last]:
        left, right, ys = start * per_ns, (start + length) * per_ns, [rows[q] for q in qubits]
        boxes[kind] += [
            [(left, y - 0.35), (right, y - 0.35), (right, y + 0.35), (left, y + 0.35)] for y in ys
        ]
        if len(ys) == 2 and kind.endswith("gate"):
            links.append([((left + right) / 2, y) for y in ys])
    is_sparse = sum(map(len, boxes.values())) < 150 * len(rows)
    axes.hlines(list(rows.values()), 0, end * per_ns, colors="0.8", linewidths=0.6, zorder=0)
    axes.add_collection(LineCollection(links, colors=_COLOURS["two-qubit gate"], linewidths=0.7))
    for kind, colour in _COLOURS.items():
        if boxes[kind]:
            is_cut = kind == "readout" and readout < device.readout_ns
            label = (
                f"readout, {device.readout_ns / 1000:,.3g} µs (the last is cut)" if is_cut else kind
            )
            drawn = PolyCollection(boxes[kind], label=label, zorder=3, facecolors=colour)
            drawn.set(edgecolor="white", linewidth=0.4 * is_sparse)
            axes.add_collection(drawn)
    labelled = compiled.touched[:: -(-len(rows) // _MOST_LABELS)]
    axes.set_yticks([rows[q] for q in labelled], [device.label(q) for q in labelled])
    axes.set(xlabel=f"time ({unit})", ylabel="qubit", ylim=(len(rows) - 0.4, -0.6))
    axes.set_xlim(0, (end + readout) * per_ns)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=6, frameon=False, fontsize="small")
    return axes


def compiled_view(compiled: Compiled) -> str:
    device = compiled.device
    figures = {
        "gates": ", ".join(f"{count:,} {name}" for name, count in compiled.gate_counts.items()),
        "swaps": compiled.swaps,
        "duration": f"{compiled.duration_ns / 1000:,.1f} µs" if compiled.duration_ns else "unknown",
        "shots without an error": f"{compiled.estimated_success:.1%}",
    }
    places = zip(compiled.qubits, compiled.start, compiled.end, strict=True)
    layout = [(qubit, device.label(start), device.label(end)) for qubit, start, end in places]
    is_drawn = compiled.duration_ns and len(compiled.ops) <= _MOST_DRAWN_OPS
    return display.view(
        display.title(f"{len(compiled.qubits)} qubits, compiled for {device.name}"),
        display.table(list(figures), [figures.values()]),
        display.picture(draw_timeline(compiled).figure, "When each gate runs") if is_drawn else "",
        display.folded("Where each qubit is", display.table(["qubit", "start", "end"], layout)),
    )
