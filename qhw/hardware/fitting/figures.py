"""The figures of a device that a fit may move, and what is believed of them beforehand."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from qhw.compiler import Compiled
from qhw.device import (
    RADIANS_PER_NS_AND_KHZ,
    Coupler,
    Device,
    Qubit,
    unavoidable_error,
)

# The priors' standard deviations. Those of rates are of their logarithms.
_DETUNING_KHZ, _ZZ_KHZ, _PHASE, _OVER_ROTATION = 40.0, 60.0, 0.05, 0.02
_ERROR, _LIFETIME, _SHARED = 1.0, 0.5, 0.5
_MOST_PHASE_IN_A_GATE = 0.2  # so a chip with slow gates is known to be better tuned
_JITTER_SHARE = 0.125  # of the detuning's deviation, where the calibration gives no jitter
_LEAST_ERROR, _MOST_ERROR = 1e-5, 0.7
# A gate's error has no effect, and so no gradient, below that of its relaxation.
_ABOVE_UNAVOIDABLE = 1.05

LIFETIMES = ("t1_us", "t2_us")
READOUTS = ("readout_0_to_1", "readout_1_to_0")
GATE_ERRORS = ("pauli_error", "layered_error")


class Figure(NamedTuple):
    """One number of a device. For a lifetime it is the reciprocal, in which decay is linear.

    Attributes:
        name: As in `Qubit`, `Coupler` or `Device`.
        qubits: For one of `phase_errors`, its own qubit is first.
        records: The qubit or the couplers that hold it; none if the device does.
        centre, width: Of its prior.
        most: If above 0, it is a rate: positive, at most this, and with a log-normal prior.
    """

    name: str
    qubits: tuple[int, ...]
    records: tuple[Qubit | Coupler, ...]
    centre: float
    width: float
    most: float = 0.0


class FittedFigure(NamedTuple):
    """A figure, named as in an `Uncertainty`, before and after a fit."""

    figure: str
    qubits: tuple[int, ...]
    calibrated: float
    fitted: float
    stderr: float


class Figures:
    """Those that some circuits depend on. A point gives each in deviations from its centre."""

    def __init__(self, device: Device, circuits: Sequence[Compiled], *, jitter: bool) -> None:
        """With `jitter`, also that of qubits for which the calibration has none."""
        self.calibration = device
        self.each = list(_figures(device, circuits, jitter))
        self._at = {(figure.name, figure.qubits): at for at, figure in enumerate(self.each)}
        self._centres, self._widths, self._most = np.array([f[3:] for f in self.each]).T
        self.is_rate = self._most > 0
        self._t1 = self.named("t1_us")
        self._t2 = [self._at["t2_us", self.each[at].qubits] for at in self._t1]
        kinds = np.array([f"{figure.name} {len(figure.qubits)}" for figure in self.each])
        self.are_alike = kinds[:, None] == kinds

    def __len__(self) -> int:
        return len(self.each)

    def named(self, *names: str) -> list[int]:
        return [at for at, figure in enumerate(self.each) if figure.name in names]

    def position(self, name: str, qubit: int) -> int:
        return self._at[name, (qubit,)]

    def switch_off(self, rates: list[int]) -> None:
        """They are 0 from now on, at any point."""
        self._centres[rates] = 0

    def values(self, point: np.ndarray) -> np.ndarray:
        """The figures at [..., figures]."""
        change = self._widths * point
        rates = np.minimum(self._centres * np.exp(np.clip(change, -30, 30)), self._most)
        values = np.where(self.is_rate, rates, self._centres + change)
        values[..., self._t2] = np.maximum(values[..., self._t2], values[..., self._t1] / 2)
        return values

    def device(self, values: np.ndarray) -> Device:
        changes: dict[int, dict[str, Any]] = defaultdict(dict)  # by the record's identity
        device = self.calibration
        for figure, value in zip(self.each, values.tolist(), strict=True):
            for record in figure.records or (device,):
                fields = changes[id(record)]
                if isinstance(record, Coupler) and figure.name == "phase_errors":
                    phases = fields.setdefault(figure.name, [0.0, 0.0])
                    phases[figure.qubits != record.qubits] = value
                else:
                    fields[figure.name] = 1 / value if figure.name in LIFETIMES else value

        def changed(records: Iterable[Any]) -> tuple[Any, ...]:
            return tuple(replace(r, **changes[id(r)]) if id(r) in changes else r for r in records)

        qubits, couplers = changed(device.qubits), changed(device.couplers)
        return replace(device, qubits=qubits, couplers=couplers, **changes[id(device)])

    def fitted(self, point: np.ndarray, deviations: np.ndarray) -> Iterator[FittedFigure]:
        """From each figure's standard error in the units of a point."""
        values = self.values(point).tolist()
        for figure, value, deviation in zip(self.each, values, deviations, strict=True):
            value = 1 / value if figure.name in LIFETIMES else value
            record: Any = figure.records[0] if figure.records else self.calibration
            before = getattr(record, figure.name)
            if figure.name == "phase_errors":
                before = before[figure.qubits != record.qubits]
            if stderr := float(f"{(value if figure.most else 1) * figure.width * deviation:.3g}"):
                yield FittedFigure(figure.name, figure.qubits, before, value, stderr)

    def precision(self, widths: np.ndarray) -> np.ndarray:
        """Of the prior. Rates of one kind also move together, as when the chip has a bad day."""
        shared = np.where(self.is_rate, _SHARED / self._widths, 0)
        return np.linalg.inv(np.diag(widths**2) + np.outer(shared, shared) * self.are_alike)


def detuning_width_khz(device: Device) -> float:
    """How far from their calibration the qubits of this chip may be expected to be."""
    gate_ns = float(np.median([coupler.duration_ns for coupler in device.couplers] or [0]))
    return min(_DETUNING_KHZ, _MOST_PHASE_IN_A_GATE / (RADIANS_PER_NS_AND_KHZ * (gate_ns or 1)))


def _figures(device: Device, circuits: Sequence[Compiled], jitter: bool) -> Iterator[Figure]:
    khz = detuning_width_khz(device)
    for id_ in sorted({qubit for circuit in circuits for qubit in circuit.touched}):
        yield from _of_qubit(device.qubit[id_], khz, jitter)
    used = {record: on for circuit in circuits for on, record in circuit.usage.gates}
    of_pair: dict[tuple[int, ...], list[Coupler]] = defaultdict(list)
    for coupler in device.couplers:
        if coupler in used:
            yield from _of_gate(coupler, [device.qubit[id_] for id_ in used[coupler]])
        if coupler.qubits != "all":
            of_pair[tuple(sorted(coupler.qubits))].append(coupler)
    together = {frozenset(circuit.touched) for circuit in circuits}
    for pair, couplers in of_pair.items():
        if any(qubits.issuperset(pair) for qubits in together):
            centre = device.zz_khz.get((pair[0], pair[1]), 0.0)
            yield Figure("zz_khz", pair, tuple(couplers), centre, _ZZ_KHZ * khz / _DETUNING_KHZ)
    if any(circuit.schedule.layered for circuit in circuits):
        yield Figure("layered_error", (), (), device.layered_error, _ERROR, _MOST_ERROR)


def _of_qubit(qubit: Qubit, khz: float, jitter: bool) -> Iterator[Figure]:
    def figure(name: str, centre: float, width: float, most: float = 0.0) -> Figure:
        return Figure(name, (qubit.id,), (qubit,), centre, width, most)

    yield figure("detuning_khz", qubit.detuning_khz, khz)
    yield figure("over_rotation", qubit.over_rotation, _OVER_ROTATION)
    yield figure("pauli_error", _usual_error(qubit, [qubit]), _ERROR, _MOST_ERROR)
    if jitter or qubit.jitter_khz:
        yield figure("jitter_khz", qubit.jitter_khz or _JITTER_SHARE * khz, _ERROR, math.inf)
    for name in LIFETIMES:
        if lifetime := getattr(qubit, name):
            yield figure(name, 1 / lifetime, _LIFETIME, math.inf)
    room = 0.49 * (1 - 2 * qubit.readout_error)  # the two together must stay below 1
    for name in READOUTS:
        yield figure(
            name, max(getattr(qubit, name), _LEAST_ERROR), _ERROR, getattr(qubit, name) + room
        )


def _of_gate(coupler: Coupler, qubits: list[Qubit]) -> Iterator[Figure]:
    on, records = () if coupler.qubits == "all" else coupler.qubits, (coupler,)
    yield Figure("pauli_error", on, records, _usual_error(coupler, qubits), _ERROR, _MOST_ERROR)
    yield Figure("phi_error", on, records, coupler.phi_error, _PHASE)
    if on:
        for pair, phase in zip((on, on[::-1]), coupler.phase_errors, strict=True):
            yield Figure("phase_errors", pair, records, phase, _PHASE)


def _usual_error(gate: Qubit | Coupler, qubits: list[Qubit]) -> float:
    return max(gate.pauli_error, _ABOVE_UNAVOIDABLE * unavoidable_error(gate, qubits), _LEAST_ERROR)
