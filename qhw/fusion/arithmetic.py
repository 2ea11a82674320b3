"""The paper's arithmetic modules as Cirq gates that decompose to X, CNOT and Toffoli.

Registers hold their lowest bit first. Every `scratch` register starts and ends as zeros.
"""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cirq

from qhw.core.errors import InputError

Register = Sequence[cirq.Qid]


class Module(cirq.Gate):
    """A reversible gate on named registers."""

    reversible_parts = True
    """Tells the compiler to keep to the decomposition, however few qubits there are."""

    @property
    def registers(self) -> dict[str, int]:
        """The width of each, in the order of the gate's qubits."""
        raise NotImplementedError

    def build(self, *registers: Register) -> Iterable[cirq.OP_TREE]:
        raise NotImplementedError

    def on_registers(self, **registers: Register) -> cirq.Operation:
        """A `scratch` that is longer than needed is cut to size."""
        registers["scratch"] = registers.get("scratch", ())[: self.registers.get("scratch", 0)]
        given = {name: len(qubits) for name, qubits in registers.items() if qubits}
        if given != {name: width for name, width in self.registers.items() if width}:
            raise InputError(
                f"{type(self).__name__} takes registers of {self.registers}, not {given}."
            )
        return self.on(*(qubit for name in self.registers for qubit in registers.get(name, ())))

    def _num_qubits_(self) -> int:
        return sum(self.registers.values())

    def _has_unitary_(self) -> bool:
        return True

    def _decompose_(self, qubits: Register) -> Iterable[cirq.OP_TREE]:
        edges = itertools.pairwise(itertools.accumulate(self.registers.values(), initial=0))
        return list(cirq.flatten_to_ops(self.build(*(qubits[a:b] for a, b in edges))))


@dataclass(frozen=True)
class Initialise(Module):
    """target ^= value, by X gates."""

    width: int
    value: int

    @property
    def registers(self) -> dict[str, int]:
        return {"target": self.width}

    def build(self, *registers: Register) -> Iterable[cirq.OP_TREE]:
        return cirq.X.on_each(set_bits(self.value, *registers))


@dataclass(frozen=True)
class Adder(Module):
    """Cuccaro's ripple-carry adder: b += a. With `carry`, that qubit is flipped on overflow."""

    width: int
    carry: bool = True

    @property
    def registers(self) -> dict[str, int]:
        return {"a": self.width, "b": self.width, "carry": int(self.carry), "scratch": 1}

    def build(self, *registers: Register) -> Iterable[cirq.OP_TREE]:
        a, b, carry, (zero,) = registers
        return addition(a, b, zero, increment(a[-1], carry, ()))


@dataclass(frozen=True)
class Multiplier(Module):
    """Shift and add: product = a × b, from a product of zeros. The shift is in the wiring."""

    a_width: int
    b_width: int

    @property
    def registers(self) -> dict[str, int]:
        a, b = self.a_width, self.b_width
        return {"a": a, "b": b, "product": a + b, "scratch": a + 1}

    def build(self, *registers: Register) -> Iterable[cirq.OP_TREE]:
        a, b, product, scratch = registers
        adder, (*copy, carry) = Adder(len(a)), scratch
        yield _gated(b[0], a, product)
        for shift in range(1, len(b)):
            gated = _gated(b[shift], a, copy)
            yield gated, adder(*copy, *product[shift : shift + len(a) + 1], carry), gated


@dataclass(frozen=True)
class Comparator(Module):
    """Flips e1 if a > b, and e0 if a < b."""

    width: int

    @property
    def registers(self) -> dict[str, int]:
        return {"a": self.width, "b": self.width, "e1": 1, "e0": 1, "scratch": 1}

    def build(self, *registers: Register) -> Iterable[cirq.OP_TREE]:
        a, b, (e1,), (e0,), (zero,) = registers
        return exceeds(a, b, e1, zero), exceeds(b, a, e0, zero)


@dataclass(frozen=True)
class Convolution(Module):
    """total += the weight of each neighbour that fired, modulo its width.

    The pulses go round the pixel from an edge neighbour, so every other one is a corner.
    """

    weight_width: int
    width: int

    @property
    def registers(self) -> dict[str, int]:
        weights = dict.fromkeys(("edge", "corner"), self.weight_width)
        return {"pulses": 8, **weights, "total": self.width, "scratch": self.width + 1}

    def build(self, *registers: Register) -> Iterable[cirq.OP_TREE]:
        pulses, edge, corner, total, (*copy, carry) = registers
        for pulse, weight in zip(pulses, itertools.cycle([edge, corner])):
            gated = _gated(pulse, weight, copy)
            yield gated, Adder(len(total), carry=False)(*copy, *total, carry), gated


def set_bits(value: int, register: Register) -> list[cirq.Qid]:
    if not 0 <= value < 2 ** len(register):
        raise InputError(f"{value} does not fit in {len(register)} bits.")
    return [qubit for bit, qubit in enumerate(register) if value >> bit & 1]


def addition(
    a: Register, b: Register, carry_in: cirq.Qid, on_overflow: Iterable[cirq.Operation]
) -> list[cirq.Operation]:
    """b += a + carry_in. `on_overflow` runs while a's highest qubit holds the carry out."""
    sums = [
        op
        for x, y, z in reversed(list(zip([carry_in, *a], b, a, strict=False)))
        for op in (cirq.TOFFOLI(x, y, z), cirq.CNOT(z, x), cirq.CNOT(x, y))
    ]
    return [*_carries(a, b, carry_in), *on_overflow, *sums]


def increment(control: cirq.Qid, bits: Register, scratch: Register) -> list[cirq.Operation]:
    """bits += control, modulo their width. It takes two scratch qubits fewer than bits."""
    if len(bits) < 2:
        return [cirq.CNOT(control, bit) for bit in bits]
    if len(bits) == 2:
        return [cirq.TOFFOLI(control, *bits), cirq.CNOT(control, bits[0])]
    carry = cirq.TOFFOLI(control, bits[0], scratch[0])
    higher = increment(scratch[0], bits[1:], scratch[1:])
    return [carry, *higher, carry, cirq.CNOT(control, bits[0])]


def exceeds(a: Register, b: Register, flag: cirq.Qid, zero: cirq.Qid) -> list[cirq.Operation]:
    """Flips the flag if a > b, which is when a + NOT b overflows."""
    there = [*cirq.X.on_each(b), *_carries(a, b, zero)]
    return [*there, cirq.CNOT(a[-1], flag), *there[::-1]]


def _gated(control: cirq.Qid, source: Register, target: Register) -> list[cirq.Operation]:
    return [cirq.TOFFOLI(control, *pair) for pair in zip(source, target, strict=False)]


def _carries(a: Register, b: Register, zero: cirq.Qid) -> list[cirq.Operation]:
    """Leaves in each bit of a the carry out of that place of a + b."""
    return [
        op
        for x, y, z in zip([zero, *a], b, a, strict=False)
        for op in (cirq.CNOT(z, y), cirq.CNOT(z, x), cirq.TOFFOLI(x, y, z))
    ]
