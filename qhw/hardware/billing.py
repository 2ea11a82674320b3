"""How much a real chip must run, however fast the simulation is."""

import math
from dataclasses import dataclass
from numbers import Real

from qhw.circuit.angles import bind
from qhw.compiler import Compiled
from qhw.core import limits
from qhw.core.errors import InputError, require_count
from qhw.simulate import Request

_LOAD_MS = 10.0
_RESET_US = {"superconducting": 250.0, "ion trap": 10_000.0}
_UNKNOWN_GATE_US = 1000.0


@dataclass(frozen=True)
class Bill:
    """
    Attributes:
        circuits: Each with its own angles.
        shots: Of all of them together.
        seconds: Roughly, on the chip, without any queue.
    """

    circuits: int
    shots: int
    seconds: float
    assumptions: tuple[str, ...]

    def __add__(self, other: "Bill") -> "Bill":
        notes = tuple(dict.fromkeys(self.assumptions + other.assumptions))
        return Bill(
            self.circuits + other.circuits,
            self.shots + other.shots,
            self.seconds + other.seconds,
            notes,
        )

    def __str__(self) -> str:
        return f"{self.amount}, about {rough_time(self.seconds)}"

    @property
    def amount(self) -> str:
        return f"{self.circuits:,} circuit{'s' * (self.circuits != 1)} and {self.shots:,} shots"


def bill(
    job: Request | Compiled,
    shots: int = 1000,
    *,
    rows: int | None = None,
    reset_us: float | None = None,
    load_ms: float = _LOAD_MS,
) -> Bill:
    """The bill for a compiled circuit, or for a fitted model's `request(...)`.

    Args:
        shots: For each row, unless the request has its own.
        rows: How many sets of angles; by default those of the request's parameters.
        reset_us, load_ms: The pause after each shot, and before each circuit.
    """
    request = job if isinstance(job, Request) else Request(job)
    compiled = request.target
    if not isinstance(compiled, Compiled):
        raise InputError("A bill needs a device. Compile the circuit, or give the model device=.")
    shots = require_count("shots", request.shots or shots, limits.SHOTS)
    rows = require_count("rows", len(bind((), request.params)[0]) if rows is None else rows)
    kind = (
        "ion trap"
        if any(c.qubits == "all" for c in compiled.device.couplers)
        else "superconducting"
    )
    reset_us = _RESET_US[kind] if reset_us is None else reset_us
    for name, pause in (("reset_us", reset_us), ("load_ms", load_ms)):
        if not isinstance(pause, Real) or not 0 <= float(pause) < math.inf:
            raise InputError(f"{name} must be a finite number of at least 0, not {pause!r}.")
    notes = [
        f"Each {kind} chip pauses {reset_us:,g} µs after a shot and {load_ms:g} ms before a circuit."
    ]
    if not compiled.schedule.duration_ns and compiled.two_qubit_count:
        notes.append(
            f"Where durations are unknown, each two-qubit gate is guessed to take {_UNKNOWN_GATE_US:,g} µs."
        )
    plan = request.plan()
    shares = plan.shots_of_runs(shots)
    shots_us = sum(
        share * (_shot_us(run.compiled) + reset_us)
        for run, share in zip(plan.runs, shares, strict=True)
    )
    seconds = rows * (shots_us / 1e6 + len(shares) * load_ms / 1e3)
    return Bill(rows * len(shares), rows * sum(shares), seconds, tuple(notes))


def _shot_us(compiled: Compiled) -> float:
    """Its gates and its readout."""
    gates_us = compiled.schedule.duration_ns / 1000 or _UNKNOWN_GATE_US * compiled.two_qubit_count
    return gates_us + compiled.device.readout_ns / 1000


def rough_time(seconds: float) -> str:
    for unit, length in (("years", 31_557_600), ("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{float(f'{seconds / length:.2g}'):,g} {unit}"
    return f"{float(f'{seconds:.2g}'):g} s"
