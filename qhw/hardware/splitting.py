"""Dividing circuits and their shots among jobs that fit a device's limits."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from qhw.compiler import Compiled
from qhw.core.errors import LimitError
from qhw.device import Device, Service

LOAD_MS = 10.0
UNKNOWN_GATE_US = 1000.0
_USUAL_PAUSE_US = {"superconducting": 250.0, "ion trap": 10_000.0}


class Part(NamedTuple):
    """Some rows of angles for the circuit of that index, each run for so many shots."""

    circuit: int
    rows: range
    shots: int


class Share(NamedTuple):
    """A circuit whose rows are all run `passes` times over, for so many shots each time."""

    circuit: int
    shots: int
    passes: int
    shot_seconds: float


class _Batch(NamedTuple):
    shares: list[Share]
    circuits_a_job: int


@dataclass(frozen=True)
class Jobs:
    """Iterating gives each job's `Part`s. Counting does not, since there may be billions."""

    rows: int
    _batches: list[_Batch]

    @property
    def shares(self) -> list[Share]:
        return [share for batch in self._batches for share in batch.shares]

    @property
    def count(self) -> int:
        return sum(
            -(-self.rows * sum(share.passes for share in shares) // circuits_a_job)
            for shares, circuits_a_job in self._batches
        )

    def __iter__(self) -> Iterator[list[Part]]:
        for shares, circuits_a_job in self._batches:
            job: list[Part] = []
            room = circuits_a_job
            for share in (one for one in shares for _ in range(one.passes)):
                left = range(self.rows)
                while left:
                    taken, left = left[:room], left[room:]
                    job.append(Part(share.circuit, taken, share.shots))
                    room -= len(taken)
                    if not room:
                        yield job
                        job, room = [], circuits_a_job
            if job:
                yield job


def split(
    circuits: Sequence[Compiled],
    shots: Sequence[int],
    rows: int,
    *,
    pause_us: float | None = None,
    load_ms: float = LOAD_MS,
) -> Jobs:
    """Jobs that run every row of each circuit for its shots, within the device's limits.

    All circuits of a job have the same shots, as IBM's sampler and Braket's program sets demand, so
    those with equal shots are brought together. Otherwise the order is kept. A row with more shots
    than one run allows is run several times, and one with fewer than the device takes is run for
    the least that it does.
    """
    shares, service = [], Service()
    for index, (circuit, wanted) in enumerate(zip(circuits, shots, strict=True)):
        service = circuit.device.service
        pause = pause_after_shot_us(circuit.device) if pause_us is None else pause_us
        seconds = (_shot_us(circuit) + pause) / 1e6
        passes = math.ceil(wanted / _most_shots(circuit.device, wanted, seconds, load_ms))
        each, more = divmod(wanted, passes)
        for count, times in ((each + 1, more), (each, passes - more)):
            if times:
                shares.append(Share(index, max(count, service.min_shots), times, seconds))
    if service.max_job_circuits != 1:
        place = {count: at for at, count in enumerate(dict.fromkeys(one.shots for one in shares))}
        shares.sort(key=lambda share: place[share.shots])
    alike = (list(group) for _, group in groupby(shares, lambda share: share.shots))
    return Jobs(rows, [_Batch(one, _circuits_a_job(service, one, rows, load_ms)) for one in alike])


def kind_of(device: Device) -> str:
    return "ion trap" if any(c.qubits == "all" for c in device.couplers) else "superconducting"


def pause_after_shot_us(device: Device) -> float:
    """The device's own, or else what is usual for its kind."""
    own = device.service.repetition_delay_us
    return _USUAL_PAUSE_US[kind_of(device)] if own is None else own


def _shot_us(compiled: Compiled) -> float:
    """Its gates and its readout."""
    gates_us = compiled.schedule.duration_ns / 1000 or UNKNOWN_GATE_US * compiled.two_qubit_count
    return gates_us + compiled.device.readout_ns / 1000


def _running_seconds(service: Service) -> float:
    return (service.max_job_seconds or math.inf) - service.job_overhead_s


def _most_shots(device: Device, wanted: int, shot_seconds: float, load_ms: float) -> int:
    service = device.service
    seconds = _running_seconds(service) - load_ms / 1e3
    if seconds < service.min_shots * shot_seconds:
        raise LimitError(
            f"A job on {device.name} may take {service.max_job_seconds:g} s, which is too short for "
            "this circuit's fewest shots. Shorten the circuit or its pauses."
        )
    in_time = seconds / shot_seconds if shot_seconds else math.inf
    return int(min(wanted, in_time, service.max_shots or wanted, service.max_job_shots or wanted))


def _circuits_a_job(service: Service, shares: list[Share], rows: int, load_ms: float) -> int:
    shots = shares[0].shots
    slowest = shots * max(share.shot_seconds for share in shares) + load_ms / 1e3
    most = [
        rows * sum(share.passes for share in shares),
        service.max_job_circuits or math.inf,
        (service.max_job_shots or math.inf) / shots,
        _running_seconds(service) / slowest if slowest else math.inf,
    ]
    return max(1, int(min(most)))
