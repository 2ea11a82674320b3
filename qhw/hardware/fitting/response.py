"""The chances of a few bits as a function of a device's figures, with their gradients.

Nothing here knows where errors act. The noise model builds each program three times, on devices
whose figures differ slightly, and how a step changes tells which figure it follows, and how fast.
That part of the step then gets an angle of its own, which the transfer engine can differentiate.
"""

import itertools
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from qhw.circuit.matrices import dagger, on_each_bit, pauli_word, walsh
from qhw.circuit.ops import Gate
from qhw.compiler import Compiled
from qhw.engines import Factor, ZStrings, transfer_factor
from qhw.hardware.fitting.depolarising import Depolarisings
from qhw.hardware.fitting.figures import GATE_ERRORS, LIFETIMES, READOUTS, Figures
from qhw.noise import (
    Depolarize,
    Draws,
    Program,
    Relax,
    Turn,
    fade_transfer,
    program_of,
    turn_transfer,
)

_NUDGE, _ROUNDING = 1e-7, 1e-14
_STEP = 1e-5  # of a point, for the slopes of the few formulas between figures and channels
_SLOW_RATE, _LARGE_ERRORS = 1e-9, {"pauli_error": 0.2, "layered_error": 0.5}
_FEW_DRAWS = 16
_NEARLY_ALL = 1 - 1e-9


def _decay(*changes: tuple[int, int, int]) -> np.ndarray:
    """A + B cos φ + C sin φ, for a loss of sin φ, from the entries of C."""
    stack = np.array([np.eye(4), np.zeros((4, 4)), np.zeros((4, 4))])
    for row, column, change in changes:
        stack[2, row, column] = change
    return stack


_POPULATION, _COHERENCE = _decay((3, 0, 1), (3, 3, -1)), _decay((1, 1, -1), (2, 2, -1))


class Quantities:
    """All that steps are linear in: the figures, then the exponents of the depolarising."""

    def __init__(self, figures: Figures, circuits: Sequence[Compiled]) -> None:
        self.figures = figures
        # At these values the sources leave out no step, and no phase is a whole number of turns.
        self.marks = np.array(
            [
                _SLOW_RATE if f.name in LIFETIMES else f.centre if f.most else f.width / np.e
                for f in figures.each
            ]
        )
        for at in figures.named(*GATE_ERRORS):
            self.marks[at] = _LARGE_ERRORS[figures.each[at].name] * (1 + _NUDGE * at)
        nudges = 0, _NUDGE, _NUDGE * np.arange(1, len(figures) + 1)
        self._devices = [figures.device(self.marks * (1 + nudge)) for nudge in nudges]
        self.depolarisings = Depolarisings([c.with_device(self._devices[0]) for c in circuits])

    def programs(self, circuit: Compiled) -> Iterator[Program]:
        """At the marks; with all nudged alike; and with the kth nudged k times as far."""
        return (program_of(circuit.with_device(device)) for device in self._devices)

    def at(self, point: np.ndarray) -> np.ndarray:
        values = self.figures.values(point)
        return np.concatenate([values, self.depolarisings.exponents(self.figures.device(values))])

    def slopes(self, point: np.ndarray) -> np.ndarray:
        """[quantities, figures]."""
        here, nearby = self.at(point), point + _STEP * np.eye(len(point))
        there = np.tile(here, (len(point), 1))
        there[:, : len(point)] = self.figures.values(nearby)
        for at in self.figures.named(*GATE_ERRORS, *LIFETIMES, "phi_error"):
            there[at] = self.at(nearby[at])
        return (there - here).T / _STEP


class _Column(NamedTuple):
    """An angle, the spread of one that is drawn, or a decay's exponent: offset + slope · quantity."""

    quantity: int
    slope: float
    offset: float = 0.0
    is_decay: bool = False
    variable: Hashable | None = None


class Response:
    """Of some bits of one circuit.

    Args:
        cones: Their light cone in each of `Quantities.programs`.
        ids: The device's qubit behind each of their `sites`.
    """

    def __init__(
        self, cones: Sequence[Program], ids: Sequence[int], quantities: Quantities
    ) -> None:
        # The first column stands in for a circuit that has no other.
        self._marks, self._columns = quantities.marks, {_Column(0, 0.0): 0}
        factors, cone = list(self._factors(cones, ids, quantities)), cones[0]
        *numbers, variables = zip(*self._columns, strict=True)
        self._quantity, self._slope, self._offset, self._is_decay = map(np.array, numbers)
        distinct = [variable for variable in dict.fromkeys(variables) if variable is not None]
        drawn = [[variable == one for variable in variables] for one in distinct]
        self._drawn = np.array(drawn, bool).reshape(len(distinct), len(variables))
        self._kept: tuple[np.ndarray, np.ndarray] | None = None
        self._readout = cone.readout
        self._misreadings = [
            [quantities.figures.position(name, ids[bit.wire]) for name in READOUTS]
            for bit in cone.readout
        ]
        strings, every = np.arange(2 ** len(cone.readout)), frozenset(range(len(self._columns)))
        self._strings = ZStrings(
            len(cone.wires), factors, cone.measured, strings, np.eye(len(strings)), every
        )

    def chances(self, quantities: np.ndarray) -> np.ndarray:
        """Of each outcome that is reported."""
        return on_each_bit(self._true_chances(quantities), self._confusions(quantities))

    def jacobian(self, quantities: np.ndarray, sums: np.ndarray) -> np.ndarray:
        """Of sums @ chances. Where there are many draws it is rough, from a few."""
        draws = self._draws(quantities, few=self.has_many_draws(quantities))
        return self._adjoint(quantities, draws, sums) + sums @ self._readout_slopes(quantities)

    def gradient(self, quantities: np.ndarray, upstream: np.ndarray) -> np.ndarray:
        """Of upstream @ chances."""
        of_state = self._adjoint(quantities, self._draws(quantities), upstream[None])[0]
        return of_state + upstream @ self._readout_slopes(quantities)

    def has_many_draws(self, quantities: np.ndarray) -> bool:
        return len(self._draws(quantities).weights) > _FEW_DRAWS

    def _true_chances(self, quantities: np.ndarray) -> np.ndarray:
        """Kept for the slopes that follow a value."""
        if self._kept is None or not np.array_equal(self._kept[0], quantities):
            draws = self._draws(quantities)
            strings = draws.weights @ self._strings.values(self._angles(quantities) + draws.offsets)
            self._kept = quantities, np.maximum(walsh(strings) / len(strings), 0)
        return self._kept[1]

    def _adjoint(self, quantities: np.ndarray, draws: Draws, sums: np.ndarray) -> np.ndarray:
        """[sums, quantities], with one row of the engine's batch for each sum and draw."""
        of_true_bits = on_each_bit(sums, [matrix.T for matrix in self._confusions(quantities)])
        upstream = np.kron(walsh(of_true_bits) / sums.shape[1], draws.weights[:, None])
        angles = self._angles(quantities)
        by_angle = self._strings.gradient(np.tile(angles + draws.offsets, (len(sums), 1)), upstream)
        by_angle = by_angle.reshape(len(sums), *draws.offsets.shape)

        sizes = self._sizes(quantities)
        chain = np.where(self._is_decay, (1 - np.sin(angles)) / np.cos(angles), 1)
        normals = draws.offsets / np.where(sizes, sizes, 1)
        chain = self._slope * np.where(self._drawn.any(axis=0), normals, chain)
        result = np.zeros((len(quantities), len(sums)))
        np.add.at(result, self._quantity, np.einsum("sdc,dc->cs", by_angle, chain))
        return result.T

    def _readout_slopes(self, quantities: np.ndarray) -> np.ndarray:
        """[outcomes, quantities]. The chances are linear in each error, so a step of 1 is exact."""
        true = self._true_chances(quantities)
        here = on_each_bit(true, self._confusions(quantities))
        result = np.zeros((len(true), len(quantities)))
        for at in itertools.chain(*self._misreadings):
            there = quantities + (np.arange(len(quantities)) == at)
            result[:, at] = on_each_bit(true, self._confusions(there)) - here
        return result

    def _confusions(self, quantities: np.ndarray) -> list[np.ndarray]:
        return [
            bit._replace(zero_to_one=quantities[up], one_to_zero=quantities[down]).confusion
            for bit, (up, down) in zip(self._readout, self._misreadings, strict=True)
        ]

    def _sizes(self, quantities: np.ndarray) -> np.ndarray:
        return self._offset + self._slope * quantities[self._quantity]

    def _angles(self, quantities: np.ndarray) -> np.ndarray:
        angles = np.where(self._drawn.any(axis=0), 0, self._sizes(quantities))
        losses = -np.expm1(-angles[self._is_decay])
        angles[self._is_decay] = np.arcsin(np.minimum(losses, _NEARLY_ALL))
        return angles

    def _draws(self, quantities: np.ndarray, *, few: bool = False) -> Draws:
        spreads = self._drawn * self._sizes(quantities)
        spreads = spreads[spreads.any(axis=1)]
        if not len(spreads):
            return Draws(np.zeros((1, len(self._columns))), np.ones(1))
        if not few:
            return Draws.of(spreads)
        slight = Draws.of(spreads * _NUDGE)
        return slight._replace(offsets=slight.offsets / _NUDGE)

    def _factors(
        self, cones: Sequence[Program], ids: Sequence[int], quantities: Quantities
    ) -> Iterator[Factor]:
        def factor(on: tuple[int, ...], stack: np.ndarray, column: _Column) -> Factor:
            return Factor(on, stack, self._columns.setdefault(column, len(self._columns)))

        for steps in zip(*(cone.steps for cone in cones), strict=True):
            ops: list = [step.op for step in steps]
            op, source = ops[0], steps[0].source
            if isinstance(op, Depolarize):
                site = tuple(ids[wire] for wire in steps[0].site)
                at = len(self._marks) + quantities.depolarisings.position(source, site, op)
                column = _Column(at, 1.0, is_decay=True)
                yield factor(op.qubits, fade_transfer(len(op.qubits)), column)
            elif isinstance(op, Relax):
                for stack, part in ((_POPULATION, 1), (_COHERENCE, 2)):
                    if op[part]:
                        column = self._proportional(*(each[part] for each in ops))
                        yield factor(op.qubits, stack, column._replace(is_decay=True))
            elif isinstance(op, Turn):
                variables, spreads = zip(*(cone.drawn[op.column] for cone in cones), strict=True)
                column = self._proportional(*spreads)._replace(variable=variables[0])
                yield factor(op.qubits, turn_transfer(op.word), column)
            else:
                yield transfer_factor(op)
                for on, word, column in self._turns(*ops) if source else ():
                    yield factor(on, turn_transfer(word), column)

    def _proportional(self, size: float, alike: float, by_position: float) -> _Column:
        at = round((by_position - size) / (alike - size)) - 1
        return _Column(at, size / self._marks[at])

    def _turns(
        self, gate: Gate, alike: Gate, by_position: Gate
    ) -> Iterator[tuple[tuple[int, ...], str, _Column]]:
        """The rotations by which an error's gate differs from what it is at the marks."""
        words, traces = _words(len(gate.qubits))
        changes = np.array([alike.matrix, by_position.matrix]) @ dagger(gate.matrix)
        first, second = -2 * (changes.reshape(2, -1) @ traces).imag
        for index in np.flatnonzero(np.abs(first) > _ROUNDING):
            at = round(second[index] / first[index]) - 1
            turned = float(f"{second[index] / (_NUDGE * (at + 1)):.7g}")  # so equal ones are shared
            word = words[index]
            on = tuple(q for q, letter in zip(gate.qubits, word, strict=True) if letter != "I")
            yield on, word.replace("I", ""), _Column(at, turned / self._marks[at], -turned)


@cache
def _words(qubits: int) -> tuple[list[str], np.ndarray]:
    """The Pauli words but the identity, and what takes a flat matrix to its share of each."""
    words = ["".join(word) for word in itertools.product("IXYZ", repeat=qubits)][1:]
    return words, np.array([pauli_word(word).conj().ravel() for word in words]).T / 2**qubits
