"""Whether a circuit fits a device, and how well."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from typing import Any

from qhw.compiler.compiled import Approximation, Compiled
from qhw.compiler.pipeline import compile
from qhw.compiler.stages import passes_of
from qhw.core import display
from qhw.core.errors import DoesNotFitError, InputError, unknown
from qhw.device import Device, DeviceLike, device_names, load_devices
from qhw.formats import CircuitLike, given

_MOST_REASONS = 20


@dataclass(frozen=True)
class Check:
    """The figures are None, or empty, for a circuit that does not fit.

    Attributes:
        fits: Whether the device can run it at all. How well it does is `estimated_success`.
        reasons: Why not.
        qubits: The physical qubits in use, as the vendor writes them.
        duration_ns: Of one shot's gates and readout; None if the device's durations are unknown.
        coherence_used: The gates' duration over the shortest T1 or T2 of those qubits.
        estimated_success: The chance that a shot meets no gate, idle or readout error.
        approximations: What `approximate=` changed.
    """

    device: str
    fits: bool
    reasons: tuple[str, ...] = ()
    qubits: tuple[str, ...] = ()
    gate_counts: dict[str, int] = field(default_factory=dict)
    two_qubit_count: int | None = None
    swaps: int | None = None
    duration_ns: float | None = None
    coherence_used: float | None = None
    estimated_success: float | None = None
    approximations: tuple[Approximation, ...] = ()
    compiled: Compiled | None = field(default=None, repr=False, compare=False)

    def __bool__(self) -> bool:
        return self.fits

    def _repr_html_(self) -> str:
        return (self.compiled or Ranking([self]))._repr_html_()

    def row(self) -> list[Any]:
        """In words, under `Ranking.HEADINGS`, for a circuit that fits."""
        gates = sum(count for name, count in self.gate_counts.items() if name != "rz")
        return [
            self.device,
            f"{self.estimated_success:#.3g}",
            gates - (self.two_qubit_count or 0),
            self.two_qubit_count,
            self.swaps,
            "unknown" if self.duration_ns is None else f"{self.duration_ns / 1000:,.1f} µs",
            "–" if self.coherence_used is None else f"{self.coherence_used:.1%}",
        ]

    def first_reasons(self) -> list[str]:
        more = len(self.reasons) - _MOST_REASONS
        return [*self.reasons[:_MOST_REASONS], *[f"and {more} more"] * (more > 0)]

    @staticmethod
    def of(compiled: Compiled) -> "Check":
        device = compiled.device
        qubits = [device.qubit[id_] for id_ in compiled.touched]
        shortest_us = min((t for q in qubits for t in (q.t1_us, q.t2_us) if t), default=None)
        return Check(
            device=device.name,
            fits=True,
            qubits=tuple(map(device.label, compiled.touched)),
            gate_counts=compiled.gate_counts,
            two_qubit_count=compiled.two_qubit_count,
            swaps=compiled.swaps,
            duration_ns=compiled.duration_ns or None,
            coherence_used=shortest_us and compiled.schedule.duration_ns / (1000 * shortest_us),
            estimated_success=compiled.estimated_success,
            approximations=compiled.approximations,
            compiled=compiled,
        )

    def as_dict(self) -> dict[str, Any]:
        left_out = ("compiled", "approximations")
        found = {f.name: getattr(self, f.name) for f in fields(self) if f.name not in left_out}
        changes = [change._asdict() for change in self.approximations]
        return found | ({"approximations": changes} if changes else {})


class Ranking(list[Check]):
    """A list that a notebook shows as a table."""

    HEADINGS = ("device", "success", "1q gates", "2q gates", "swaps", "duration", "of coherence")

    def _repr_html_(self) -> str:
        rows = [found.row() for found in self if found.fits]
        refusals = (
            display.paragraph(f"{found.device} does not fit: {'; '.join(found.first_reasons())}.")
            for found in self
            if not found.fits
        )
        return display.view(display.table(self.HEADINGS, rows) if rows else "", *refusals)


def check(circuit: CircuitLike, device: DeviceLike, **options: Any) -> Check:
    """Compiles the circuit and says how it fares. `options` are those of `qhw.compile`.

    With `as_is=True`, the reasons name each operation that is not native. A circuit that no device
    could take, such as one with a noise channel, raises `InputError`.
    """
    return rank_devices(circuit, [device], **options)[0]


def rank_devices(
    circuit: CircuitLike, devices: Iterable[DeviceLike] | None = None, **options: Any
) -> Ranking:
    """Checks the circuit on each device, by default the whole catalogue, the likeliest first."""
    known = list(inspect.signature(compile).parameters)[2:]
    for name in options.keys() - known:
        raise unknown("option", name, known)
    for name in options.keys() & {"before_routing", "after_scheduling"}:
        options[name] = passes_of(options[name], name)  # an iterator would serve only one device
    source = given(circuit, options.get("observables"))
    if not options.get("as_is"):
        options["observables"] = source.observables
    return ranked(lambda device: compile(source.circuit, device, **options), devices)


def ranked(compiler: Callable[[Device], Compiled], devices: Iterable[DeviceLike] | None) -> Ranking:
    checks = []
    for device in load_devices(device_names() if devices is None else devices):
        try:
            checks.append(Check.of(compiler(device)))
        except DoesNotFitError as error:
            checks.append(Check(device.name, fits=False, reasons=error.reasons))
    if not checks:
        raise InputError("devices is empty. Name one, or leave it out for the whole catalogue.")
    return Ranking(sorted(checks, key=lambda c: c.compiled.loss if c.compiled else float("inf")))
