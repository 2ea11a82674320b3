"""Gradients as a chip takes them: each rotation run a quarter turn ahead and behind, with shots."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import sympy

from qhw.circuit.angles import Angle, AngleTable, symbols_of
from qhw.circuit.dynamic import with_gates_changed
from qhw.circuit.native import NATIVE_GATES, DeviceOp, NativeOp
from qhw.circuit.ops import Conditioned, Record, Reset, Rotation, Wait
from qhw.compiler import Compiled
from qhw.engines import Engine
from qhw.noise import Noise, Runnable
from qhw.simulate.mitigation import Mitigation
from qhw.simulate.observables import Terms
from qhw.simulate.simulation import simulation_of

_VALUES_AT_ONCE = 2**22
_DIAGONAL = ("rz", "cz", "zz", "id")

_Shift = Callable[[Angle], Angle]
"""From a rotation's angle to the symbol that shifts it, or to zero if it needs no gradient."""


class Shifts:
    """The circuit with one more symbol in each rotation that depends on the wanted symbols.

    A shifted circuit is a row of it. So it is mitigated as a whole, and its noise is its own.

    Attributes:
        circuits: How many shifted ones a gradient takes, for each row.
    """

    def __init__(
        self,
        circuit: Runnable,
        wanted: Sequence[str],
        terms: Terms | None,
        noise: Noise,
        mitigations: tuple[Mitigation, ...],
    ) -> None:
        angles, names, needed = list[Angle](), list[str](), set(wanted)
        unused_prefix = "_" * max(map(len, circuit.symbols), default=0)

        def shift(angle: Angle) -> Angle:
            if needed.isdisjoint(symbols_of([angle])):
                return Angle()
            angles.append(angle)
            names.append(f"{unused_prefix}shift{len(names)}")
            return Angle.of(sympy.Symbol(names[-1]))

        if isinstance(circuit, Compiled):
            shifted: Runnable = circuit.with_ops(_shifted_natives(circuit.ops, shift))
        else:
            ops = with_gates_changed(
                circuit.ops,
                lambda op: (
                    op._replace(angle=op.angle + shift(op.angle))
                    if isinstance(op, Rotation)
                    else op
                ),
            )
            shifted = replace(circuit, ops=ops)
        shifted = replace(shifted, symbols=(*circuit.symbols, *names))
        self._table, self.circuits = AngleTable(angles, circuit.symbols), 2 * len(angles)
        self._simulation = simulation_of(shifted, terms, noise, mitigations)

    def vjp(
        self,
        values: np.ndarray,
        upstream: np.ndarray,
        among: tuple[Engine, ...],
        shots: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """An estimate of the gradient of Σ upstream · the result, as [rows, symbols]."""
        by_angle = np.zeros((len(values), self.circuits // 2))
        for rows, angles, slopes, _ in self._measured(values, among, shots, rng):
            by_angle[rows, angles] = (slopes * upstream[rows]).sum(axis=1)
        return self._table.gradient(values, by_angle)

    def variance(
        self, values: np.ndarray, among: tuple[Engine, ...], shots: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Of that estimate for the first output, as [rows, symbols]."""
        result = np.zeros(values.shape)
        for rows, angles, _, variances in self._measured(values, among, shots, rng):
            chain = self._table.gradient(values[rows], self._one_hot(angles))
            np.add.at(result, rows, chain**2 * variances[:, :1])
        return result

    def _measured(
        self, values: np.ndarray, among: tuple[Engine, ...], shots: int, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, ...]]:
        """Pairs of a row and an angle, with their slopes and variances as [pairs, outputs]."""
        count, simulation = self.circuits // 2, self._simulation
        pairs = len(values) * count
        block = max(1, _VALUES_AT_ONCE // (values.shape[1] + count + simulation.plan.outputs))
        for start in range(0, pairs, block):
            rows, angles = np.divmod(np.arange(start, min(start + block, pairs)), count)
            turn = math.pi / 2 * self._one_hot(angles)
            points = np.block([[values[rows], turn], [values[rows], -turn]])
            work = simulation.work(points, among, shots, lambda: rng)
            found = simulation.estimate(work, len(points))
            ahead, behind = np.split(found.value, 2)
            variances = np.add(*np.split(found.stderr**2, 2)) / 4
            yield rows, angles, (ahead - behind) / 2, variances

    def _one_hot(self, angles: np.ndarray) -> np.ndarray:
        return 1.0 * (angles[:, None] == np.arange(self.circuits // 2))


def _shifted_natives(ops: Sequence[DeviceOp], shift: _Shift) -> Iterator[DeviceOp]:
    """One Z rotation may be spread over the axes of many pulses, so only the net ones are shifted."""
    phases: dict[int, Angle] = defaultdict(Angle)

    def settled(qubit: int) -> Iterator[NativeOp]:
        if (extra := shift(phases.pop(qubit, Angle()))).terms:
            yield NativeOp((qubit,), "rz", (extra,))

    for op in ops:
        if isinstance(op, Reset | Conditioned):
            yield from (new for qubit in op.qubits for new in settled(qubit))
        if isinstance(op, Conditioned):
            yield from (Conditioned.of(op.condition, g) for g in _shifted_natives([op.gate], shift))
            continue
        if isinstance(op, Wait | Record | Reset):
            yield op
            continue
        first, turns = op.qubits[0], NATIVE_GATES[op.name].turns
        if op.name == "rz":
            phases[first] += op.angles[0]
        elif op.name == "zz":
            op = op._replace(angles=(op.angles[0] + shift(op.angles[0]),))
        elif op.name not in _DIAGONAL and turns is None:
            yield from (new for qubit in op.qubits for new in settled(qubit))
        elif op.name not in _DIAGONAL and turns is not None:
            (_, before), (_, tilt), (_, after) = turns(*op.angles)
            phases[first] += before
            yield from settled(first)
            phases[first] = after
            if tilt.terms:
                op = op._replace(angles=(tilt + shift(tilt), *op.angles[1:]))
        yield op
    yield from (new for qubit in list(phases) for new in settled(qubit))
