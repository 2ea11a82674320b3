"""What a chip gave for a circuit, as the few bits at a time that a light cone can predict."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from qhw.compiler import Compiled
from qhw.core.errors import InputError
from qhw.core.estimate import Estimate
from qhw.device import Device
from qhw.hardware.counts import count_table, load_counts, require_bit_order, with_shots
from qhw.hardware.layout import Layout
from qhw.noise import Program, affecting

Bits = tuple[int, ...]

_USUAL_SHOTS = 10_000  # behind an expectation value that has no standard error
_MOST_JOINT_BITS = 6
_ROUNDING = 1e-4


class Tally(NamedTuple):
    """The measured frequencies of each outcome of some bits, or of their two parities."""

    bits: Bits
    frequencies: np.ndarray
    shots: float
    is_parity: bool = False

    def sums(self, among: Bits) -> np.ndarray:
        """The matrix that takes the chances of more bits' outcomes to those of its own."""
        outcomes = np.arange(2 ** len(among))
        own = np.array([outcomes >> len(among) - 1 - among.index(bit) & 1 for bit in self.bits])
        index = own.sum(axis=0) % 2 if self.is_parity else _place_values(len(own)) @ own
        return (index == np.arange(len(self.frequencies))[:, None]).astype(float)


class Window(NamedTuple):
    """Tallies that one light cone predicts, and all their bits."""

    bits: Bits
    tallies: list[Tally]


@dataclass(frozen=True, eq=False)
class Measured:
    """A circuit with either its counts or its expectation values.

    Attributes:
        outcomes, counts: Each outcome that was seen, as [outcomes, bits], and how often.
        parities: A tally for each expectation value.
    """

    name: str
    compiled: Compiled
    outcomes: np.ndarray
    counts: np.ndarray
    parities: tuple[Tally, ...] = ()

    def tally(self, bits: Bits) -> Tally:
        index = self.outcomes[:, list(bits)] @ _place_values(len(bits))
        shots = float(self.counts.sum())
        return Tally(bits, np.bincount(index, self.counts, 2 ** len(bits)) / shots, shots)

    def windows(self, program: Program, widest: int) -> list[Window]:
        """For counts: each bit, and each coupled pair whose cones meet within `widest` wires."""

        def cone(bits: Bits) -> set[int]:
            return affecting(program.steps, [program.measured[bit] for bit in bits])[1]

        if self.parities:
            cones = {tally.bits: cone(tally.bits) for tally in self.parities}
        else:
            read = self.compiled.measured
            cones = {(bit,): cone((bit,)) for bit in range(len(read))}
            for a, b in self.compiled.device.pairs_among(read):
                pair = read.index(a), read.index(b)
                if len(wires := cone(pair)) <= widest and cones[pair[:1]] & cones[pair[1:]]:
                    cones[pair] = wires
        sharing: dict[Bits, list[Bits]] = {}
        for bits in sorted(cones, key=lambda bits: -len(cones[bits])):
            home = next((other for other in sharing if cones[bits] <= cones[other]), bits)
            sharing.setdefault(home, []).append(bits)
        return [self._window(groups) for groups in sharing.values()]

    def _window(self, groups: list[Bits]) -> Window:
        bits = tuple(sorted({bit for group in groups for bit in group}))
        if self.parities:
            return Window(bits, [tally for tally in self.parities if tally.bits in groups])
        if len(bits) <= _MOST_JOINT_BITS:
            return Window(bits, [self.tally(bits)])
        largest = [one for one in groups if not any(set(one) < set(other) for other in groups)]
        return Window(bits, list(map(self.tally, largest)))


def narrowest_cone(program: Program, bits: Bits) -> Program:
    """However few the wires: a fit runs each cone hundreds of times."""
    steps, _ = affecting(program.steps, [program.measured[bit] for bit in bits])
    return replace(program, steps=tuple(steps)).light_cone(bits)


def measured_runs(runs: Any, device: Device | None, bit_order: str | None) -> list[Measured]:
    """From the runs that `fit_device` takes; on `device` if one is given."""
    require_bit_order(bit_order)
    if not isinstance(runs, Iterable):
        raise InputError("runs must be a list of (Compiled, counts or expectation values) pairs.")
    named = runs.items() if isinstance(runs, Mapping) else enumerate(runs)
    found, is_order_used = [], False
    for name, run in named:
        label = f"Run {name}"
        compiled, result = _circuit_of(run, label), load_counts(run[1])
        compiled = compiled if device is None else compiled.with_device(device)
        width = len(compiled.measured)
        is_order_used |= not _is_list_of_values(result)
        shots = run[2] if len(run) > 2 else None
        if is_expectations(result):
            if shots is not None:
                raise InputError(f"{label} has expectation values, which take no number of shots.")
            parities = _parities(result, width, bit_order, label)
            found.append(Measured(str(name), compiled, np.zeros(0), np.zeros(0), parities))
        else:
            table = count_table(with_shots(result, shots), Layout.of(compiled), bit_order, label)
            found.append(Measured(str(name), compiled, *table))
    if not found:
        raise InputError("There are no runs. Give (Compiled, counts or expectation values) pairs.")
    if bit_order not in (None, "cirq") and not is_order_used:
        raise InputError(
            "A list of ⟨Z⟩ always has the first measured bit first. Leave the bit order out."
        )
    return found


def _circuit_of(run: Any, label: str) -> Compiled:
    if not isinstance(run, Sequence) or len(run) not in (2, 3) or not isinstance(run[0], Compiled):
        raise InputError(
            f"{label} must be a pair: the Compiled that ran, and its counts or expectation values. "
            "qhw.compile(circuit, device, as_is=True) takes a native circuit where it stands."
        )
    if run[0].symbols:
        raise InputError(
            f"{label} has the symbol {run[0].symbols[0]}. Give the circuit as it ran: "
            "qhw.compile(cirq.resolve_parameters(compiled.circuit, values), device, as_is=True)."
        )
    return run[0]


def is_expectations(result: Any) -> bool:
    """Whether a result is expectation values, not counts."""
    if not isinstance(result, Mapping):
        return _is_list_of_values(result)
    is_flat = not any(isinstance(value, Mapping | list | np.ndarray) for value in result.values())
    return is_flat and any(re.search("[IXYZ]", str(key)) for key in result)


def _is_list_of_values(result: Any) -> bool:
    if isinstance(result, list | tuple):
        return all(isinstance(value, Real) for value in result)
    is_vector = isinstance(result, np.ndarray) and result.ndim == 1
    return isinstance(result, Estimate) or (is_vector and result.dtype.kind != "U")


def _parities(result: Any, width: int, bit_order: str | None, label: str) -> tuple[Tally, ...]:
    if _is_list_of_values(result):
        values = np.ravel(result)
        if len(values) != width:
            raise InputError(
                f"{label} measures {width} bits, so it needs ⟨Z⟩ of each, not {len(values)} numbers."
            )
        errors = np.ravel(result.stderr) if isinstance(result, Estimate) else np.zeros(width)
        return tuple(_parity((bit,), values[bit], errors[bit], label) for bit in range(width))
    if bit_order not in ("qiskit", "cirq"):
        raise InputError(
            "State the bit order of the Z strings: qiskit if the first measured bit is the "
            "rightmost letter, or cirq if it is the leftmost."
        )
    tallies = []
    for word, value in result.items():
        if not re.fullmatch(f"(?=.*Z)[IZ]{{{width}}}", str(word)):
            raise InputError(
                f"{label} measures {width} bits, and {word!r} is not {width} of I and Z, with a Z. "
                "For X or Y, put the change of basis into the circuit."
            )
        letters = word[::-1] if bit_order == "qiskit" else word
        bits = tuple(bit for bit, letter in enumerate(letters) if letter == "Z")
        tallies.append(_parity(bits, value, 0.0, label))
    return tuple(tallies)


def _parity(bits: Bits, value: Any, stderr: float, label: str) -> Tally:
    if not isinstance(value, Real) or not abs(float(value)) <= 1 + _ROUNDING:
        raise InputError(
            f"{label} has {value!s:.40}, and an expectation value of Z is from −1 to 1. Give the "
            "values as measured, before any mitigation."
        )
    mean = float(np.clip(float(value), -1, 1))
    shots = max(1 - mean**2, stderr) / stderr**2 if stderr else _USUAL_SHOTS
    return Tally(bits, np.array([1 + mean, 1 - mean]) / 2, shots, is_parity=True)


def _place_values(bits: int) -> np.ndarray:
    return 1 << np.arange(bits)[::-1]
