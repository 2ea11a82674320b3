"""How a vendor runs jobs on a chip: its clock, its pauses, its limits and its prices."""

import datetime
from typing import Annotated

from pydantic import Field
from pydantic.dataclasses import dataclass

from qhw.core.errors import InputError
from qhw.core.records import STRICT_KEYS

Amount = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=1)]


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class Clock:
    """The grid on which the control system times pulses. All but `dt_ns` count its ticks.

    Attributes:
        granularity, min_length: A pulse lasts a multiple of the first, and at least the second.
        pulse_alignment, acquire_alignment: A gate, and a measurement, start at a multiple of these.
    """

    dt_ns: Annotated[float, Field(gt=0)]
    granularity: Count = 1
    min_length: Count = 1
    pulse_alignment: Count = 1
    acquire_alignment: Count = 1


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class Price:
    """What a vendor charges. The charges add up.

    Attributes:
        currency: Such as "USD", or Quantinuum's credits, "HQC".
        per_second: Of the chip's time, with its pauses.
        per_pulse, per_two_qubit_gate, per_measurement: In each shot. Z rotations are free, and
            preparing or resetting a qubit counts as a measurement.
        source, date: Who stated it, and when.
    """

    currency: Annotated[str, Field(min_length=1)] = "USD"
    per_second: Amount = 0.0
    per_shot: Amount = 0.0
    per_job: Amount = 0.0
    per_pulse: Amount = 0.0
    per_two_qubit_gate: Amount = 0.0
    per_measurement: Amount = 0.0
    source: str = "given by the user"
    date: datetime.date | None = None

    def __str__(self) -> str:
        charges = {
            "a second": self.per_second,
            "a shot": self.per_shot,
            "a job": self.per_job,
            "a pulse": self.per_pulse,
            "a two-qubit gate": self.per_two_qubit_gate,
            "a preparation or measurement": self.per_measurement,
        }
        listed = (
            f"{amount:g} {self.currency} {what}" for what, amount in charges.items() if amount
        )
        dated = f"{self.source}, {self.date}" if self.date else self.source
        return f"{', '.join(listed) or 'nothing'} ({dated})"


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class Service:
    """The terms on which the chip runs jobs. None stands for what is not known.

    Attributes:
        repetition_delay_us: The pause after each shot.
        job_overhead_s: What each job adds to the chip's time.
        min_shots, max_shots: Of one circuit in one job.
        max_job_circuits, max_job_shots, max_job_seconds: Of a whole job. Each set of angles counts
            as a circuit.
        source, date: Of the delay and the limits.
    """

    repetition_delay_us: Amount | None = None
    job_overhead_s: Amount = 0.0
    min_shots: Count = 1
    max_shots: Count | None = None
    max_job_circuits: Count | None = None
    max_job_shots: Count | None = None
    max_job_seconds: Annotated[float, Field(gt=0)] | None = None
    source: str = ""
    date: datetime.date | None = None
    price: Price | None = None

    def __post_init__(self) -> None:
        if any(most and most < self.min_shots for most in (self.max_shots, self.max_job_shots)):
            raise InputError("min_shots must not be above max_shots or max_job_shots")
