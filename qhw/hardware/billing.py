"""How much a real chip must run, and what that costs, however fast the simulation is."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

from qhw.circuit.angles import bind
from qhw.circuit.dynamic import unconditioned
from qhw.circuit.native import NativeOp
from qhw.circuit.ops import Record, Reset
from qhw.circuit.parameters import by_name
from qhw.compiler import Compiled
from qhw.core import limits
from qhw.core.errors import InputError, require_count
from qhw.device import Price
from qhw.hardware.splitting import LOAD_MS, UNKNOWN_GATE_US, kind_of, pause_after_shot_us, split
from qhw.simulate import Request

_NO_PRICE = "Where the price is unknown, give one in the device file, or as price=."


@dataclass(frozen=True)
class Bill:
    """
    Attributes:
        circuits: Each with its own angles.
        shots: Of all of them together.
        seconds: Roughly, on the chip, without any queue.
        jobs: Into how many the device's limits divide it.
        overhead_seconds: The part of `seconds` that starting those jobs takes.
        cost: The amount in each currency, such as {"USD": 58_240.0}; empty if no price is known.
    """

    circuits: int
    shots: int
    seconds: float
    assumptions: tuple[str, ...]
    jobs: int = 1
    overhead_seconds: float = 0.0
    cost: dict[str, float] = field(default_factory=dict, hash=False)

    def __add__(self, other: "Bill") -> "Bill":
        currencies = self.cost | other.cost if self.cost and other.cost else {}
        return Bill(
            self.circuits + other.circuits,
            self.shots + other.shots,
            self.seconds + other.seconds,
            tuple(dict.fromkeys(self.assumptions + other.assumptions)),
            self.jobs + other.jobs,
            self.overhead_seconds + other.overhead_seconds,
            {one: self.cost.get(one, 0.0) + other.cost.get(one, 0.0) for one in currencies},
        )

    def __str__(self) -> str:
        return f"{self.amount}{f' in {self.jobs:,} jobs' * (self.jobs > 1)}, about {self.in_short}"

    @property
    def amount(self) -> str:
        return f"{self.circuits:,} circuit{'s' * (self.circuits != 1)} and {self.shots:,} shots"

    @property
    def money(self) -> str:
        """As in "$58,000", "1,200 HQC" or "unknown"."""
        return " + ".join(_rough_money(*item) for item in self.cost.items()) or "unknown"

    @property
    def in_short(self) -> str:
        """The time and the money."""
        price = f"and {self.money}" if self.cost else "at an unknown price"
        return f"{rough_time(self.seconds)} {price}"

    @property
    def running_seconds(self) -> float:
        """Those that grow with circuits and shots."""
        return self.seconds - self.overhead_seconds


def bill(
    job: Request | Compiled | Sequence[Compiled],
    shots: int = 1000,
    *,
    rows: int | None = None,
    reset_us: float | None = None,
    load_ms: float = LOAD_MS,
    price: Price | None = None,
) -> Bill:
    """The bill for a compiled circuit, a list of them, or a fitted model's `request(...)`.

    Args:
        shots: For each row, unless the request has its own.
        rows: How many sets of angles; by default those of the request's parameters.
        reset_us: The pause after each shot; by default the device's repetition delay.
        load_ms: The pause before each circuit.
        price: In place of the device's, as in `qhw.Price(per_second=0.8)`.
    """
    compiled, circuits, wanted, own_rows = _work_of(job, shots)
    rows, device = require_count("rows", own_rows if rows is None else rows), compiled.device
    pause_us = pause_after_shot_us(device) if reset_us is None else reset_us
    for name, pause in (("reset_us", pause_us), ("load_ms", load_ms)):
        if not isinstance(pause, Real) or not 0 <= float(pause) < math.inf:
            raise InputError(f"{name} must be a finite number of at least 0, not {pause!r}.")
    if not isinstance(price, Price | None):
        raise InputError(f"price must be as in qhw.Price(per_shot=0.001), not {price!r:.60}.")
    price = price or device.service.price

    jobs = split(circuits, wanted, rows, pause_us=pause_us, load_ms=load_ms)
    run_shots: Counter[int] = Counter()
    seconds = overhead = jobs.count * device.service.job_overhead_s
    for share in jobs.shares:
        run_shots[share.circuit] += rows * share.passes * share.shots
        seconds += rows * share.passes * (share.shots * share.shot_seconds + load_ms / 1e3)

    notes = _time_notes(compiled, pause_us, load_ms, is_given=reset_us is not None)
    if run_shots.total() > rows * sum(wanted):
        notes.append(f"{device.name} runs at least {device.service.min_shots:,} shots a circuit.")
    notes.append(_NO_PRICE if price is None else f"The price is {price}.")
    found = Bill(
        rows * len(circuits), run_shots.total(), seconds, tuple(notes), jobs.count, overhead
    )
    if price is None:
        return found
    amount = price.per_second * seconds + price.per_job * jobs.count
    amount += sum(count * _shot_price(circuits[at], price) for at, count in run_shots.items())
    return replace(found, cost={price.currency: amount})


def _work_of(job: Any, shots: int) -> tuple[Compiled, list[Compiled], list[int], int]:
    """Its first circuit, all that run with their shots, and its rows."""
    listed = job if isinstance(job, list | tuple) and not isinstance(job, Request) else [job]
    requests = [one if isinstance(one, Request) else Request(one) for one in listed]
    targets = [one.target for one in requests if isinstance(one.target, Compiled)]
    if not targets or len(targets) < len(requests):
        raise InputError("A bill needs a device. Compile the circuit, or give the model device=.")
    if any(one.device != targets[0].device for one in targets) or (
        len(listed) > 1 and any(isinstance(one, Request) for one in listed)
    ):
        raise InputError("A list must hold circuits compiled for one device. Add other bills up.")
    circuits, wanted = [], []
    for request in requests:
        plan = request.plan()
        circuits += [run.compiled for run in plan.runs]
        wanted += plan.shots_of_runs(require_count("shots", request.shots or shots, limits.SHOTS))
    rows = len(bind((), by_name(targets[0].symbols, requests[0].params))[0])
    return targets[0], circuits, wanted, rows


def _shot_price(compiled: Compiled, price: Price) -> float:
    if not (price.per_pulse or price.per_two_qubit_gate or price.per_measurement):
        return price.per_shot
    ops = list(map(unconditioned, compiled.ops))
    widths = Counter(len(op.qubits) for op in ops if isinstance(op, NativeOp) and op.name != "rz")
    midway = sum(len(op.qubits) for op in ops if isinstance(op, Record | Reset))
    measurements = len(compiled.touched) + midway + compiled.recorded.count(None)
    gates = price.per_pulse * widths[1] + price.per_two_qubit_gate * widths[2]
    return price.per_shot + gates + price.per_measurement * measurements


def _time_notes(
    compiled: Compiled, pause_us: float, load_ms: float, *, is_given: bool
) -> list[str]:
    device, service = compiled.device, compiled.device.service
    if is_given or service.repetition_delay_us is None:
        pause = f"Each {kind_of(device)} chip is taken to pause {pause_us:,g} µs after a shot."
    else:
        pause = f"{device.name} pauses {pause_us:,g} µs after a shot."
    notes = [pause, f"A circuit is taken to load in {load_ms:g} ms."]
    if not compiled.schedule.duration_ns and compiled.two_qubit_count:
        notes.append(
            "Where durations are unknown, each two-qubit gate is guessed to take "
            f"{UNKNOWN_GATE_US:,g} µs."
        )
    if service.source:
        notes.append(f"Limits are from {service.source}.")
    return notes


def rough_time(seconds: float) -> str:
    for unit, length in (("years", 31_557_600), ("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{float(f'{seconds / length:.2g}'):,g} {unit}"
    return f"{float(f'{seconds:.2g}'):g} s"


def _rough_money(currency: str, amount: float) -> str:
    rounded = float(f"{amount:.2g}")
    text = f"{rounded:,.{2 * (rounded < 10)}f}"
    for word, size in (("million", 1e6), ("billion", 1e9)):
        if rounded >= size:
            text = f"{rounded / size:,g} {word}"
    return f"${text}" if currency == "USD" else f"{text} {currency}"
