"""Arithmetic in place, on as few qubits as each number's largest value needs."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import cirq

from qhw.fusion.arithmetic import Multiplier, Register, addition, exceeds, increment


class Number(NamedTuple):
    """A register times 2^shift. The zeros below it take no qubits.

    Attributes:
        most: The largest value that it can have, with the shift.
    """

    bits: Register
    shift: int
    most: int

    @staticmethod
    def of(bits: Register) -> "Number":
        return Number(bits, 0, 2 ** len(bits) - 1)

    def shifted(self, places: int) -> "Number":
        return Number(self.bits, self.shift + places, self.most << places)

    def without_lowest(self, places: int) -> "Number":
        """Divided by 2^places and rounded down, which takes no gate."""
        cut = max(0, places - self.shift)
        return Number(self.bits[cut:], self.shift + cut - places, self.most >> places)


class Workspace:
    """Collects a circuit's gates, and hands out blank qubits. Scratch is handed out again."""

    PREFIX = "w"

    def __init__(self) -> None:
        self.ops: list[cirq.Operation] = []
        self._returned: list[cirq.Qid] = []
        self._new = (cirq.NamedQubit(f"{self.PREFIX}{at}") for at in itertools.count())

    def take(self, count: int) -> list[cirq.Qid]:
        return [self._returned.pop() if self._returned else next(self._new) for _ in range(count)]

    def copy(self, bits: Register) -> list[cirq.Qid]:
        copied = self.take(len(bits))
        self.ops += map(cirq.CNOT, bits, copied)
        return copied

    def add(self, total: Number, term: Number) -> Number:
        """Their sum, in the qubits of `total` and as many more as it needs."""
        if not term.most:
            return total
        most, shift = total.most + term.most, min(total.shift, term.shift)
        bits = [*self.take(total.shift - shift), *total.bits]
        known = len(bits)
        bits += self.take(most.bit_length() - shift - known)
        target = bits[term.shift - shift :]
        if term.shift - shift >= known:  # those places are still blank
            self.ops += map(cirq.CNOT, term.bits, target)
        else:
            self.ops += self._addition(term.bits, target)
        return Number(bits, shift, most)

    def subtract(self, term: Number, total: Register, borrow: cirq.Qid | None = None) -> None:
        """total −= term + borrow, modulo its width. The term may be the total's own higher bits.

        It then goes piece by piece from the lowest, so that each bit is read before it changes.
        """
        source, target = [*term.bits], [*total[term.shift :]]
        step = target.index(source[0]) if source[0] in target else len(source)
        while len(source) > step:
            (out,) = self.take(1)
            self.ops += self._addition(source[:step], [*target[:step], out], borrow)[::-1]
            source, target, borrow = source[step:], target[step:], out
        if overlap := [qubit for qubit in source if qubit in target]:
            source = source[: -len(overlap)] + self.copy(overlap)
        self.ops += self._addition(source, target, borrow)[::-1]

    def weighted_sum(self, terms: Iterable[tuple[int, Number]]) -> Number:
        """Σ constant × number, by shift and add. A lone power of two is only a shift."""
        parts = [
            number.shifted(place)
            for constant, number in terms
            for place in range(constant.bit_length())
            if constant >> place & 1
        ]
        if len(parts) < 2:
            return parts[0] if parts else Number([], 0, 0)
        lowest, *rest = sorted(parts, key=lambda part: part.shift)
        total = lowest._replace(bits=self.copy(lowest.bits))
        for part in rest:
            total = self.add(total, part)
        return total

    def multiply(self, a: Number, b: Number) -> Number:
        multiplier = Multiplier(len(a.bits), len(b.bits))
        product, most = self.take(multiplier.registers["product"]), a.most * b.most
        with self._scratch(multiplier.registers["scratch"]) as scratch:
            self.ops.append(multiplier(*a.bits, *b.bits, *product, *scratch))
        shift = a.shift + b.shift
        return Number(product[: most.bit_length() - shift], shift, most)

    def any_of(self, bits: Register) -> cirq.Qid:
        """A new qubit that is set if any of these is."""
        flag = self._none_of(bits)
        self.ops.append(cirq.X(flag))
        return flag

    def exceeds(self, a: Register, b: Register) -> cirq.Qid:
        """A new qubit that is set if a > b, where b is the wider."""
        in_range = self._none_of(b[len(a) :])
        greater, flag = self.take(2)
        with self._scratch(1) as (zero,):
            self.ops += exceeds(a, b[: len(a)], greater, zero)
        self.ops.append(cirq.TOFFOLI(in_range, greater, flag))
        return flag

    def _none_of(self, bits: Register) -> cirq.Qid:
        (flag,) = self.take(1)
        with self._scratch(len(bits) - 2) as scratch:
            so_far = [bits[0], *scratch]
            gather = [*cirq.X.on_each(bits), *map(cirq.TOFFOLI, so_far, bits[1:], scratch)]
            self.ops += [*gather, cirq.TOFFOLI(so_far[-1], bits[-1], flag), *gather[::-1]]
        return flag

    def _addition(
        self, term: Register, total: Register, carry_in: cirq.Qid | None = None
    ) -> list[cirq.Operation]:
        """The gates for total += term + carry_in. Backwards, they subtract."""
        if len(term) == 1 and carry_in is None:
            with self._scratch(len(total) - 2) as scratch:
                return increment(term[0], total, scratch)
        low, high = total[: len(term)], total[len(term) :]
        with self._scratch(carry_in is None) as zero, self._scratch(len(high) - 2) as scratch:
            return addition(term, low, carry_in or zero[0], increment(term[-1], high, scratch))

    @contextmanager
    def _scratch(self, count: int) -> Iterator[list[cirq.Qid]]:
        """Blank qubits, for gates that leave them blank."""
        qubits = self.take(count)
        yield qubits
        self._returned += qubits[::-1]
