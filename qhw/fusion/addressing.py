"""The paper's modules that act on a pixel's address, under the conventions of `arithmetic`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cirq

from qhw.core.errors import InputError
from qhw.fusion.arithmetic import Module, Register, increment, set_bits

AROUND = ((0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1))
"""The rows and columns to the eight neighbours, in the order of their pulses."""


@dataclass(frozen=True)
class CyclicShift(Module):
    """coordinate += step, which is 1 or −1, modulo its width."""

    width: int
    step: int = 1

    @property
    def registers(self) -> dict[str, int]:
        return {"coordinate": self.width, "scratch": max(0, self.width - 2)}

    def build(self, *registers: Register) -> Iterable[cirq.OP_TREE]:
        if self.step not in (1, -1):
            raise InputError(f"A cyclic shift is by 1 or −1, not {self.step}.")
        bits, scratch = registers
        return [*increment(bits[0], bits[1:], scratch), cirq.X(bits[0])][:: self.step]


@dataclass(frozen=True)
class Load(Module):
    """A QRAM built from gates: data ^= values[address]. It takes two Toffolis for each address."""

    values: tuple[int, ...]
    width: int

    @property
    def registers(self) -> dict[str, int]:
        bits = (len(self.values) - 1).bit_length()
        return {"address": bits, "data": self.width, "scratch": bits + 1}

    def build(self, *registers: Register) -> Iterable[cirq.OP_TREE]:
        address, data, chosen = registers

        def within(level: int, start: int) -> Iterator[cirq.OP_TREE]:
            """chosen[level] is set where the address's bits from `level` up are those of `start`."""
            if not any(self.values[start : start + 2**level]):
                return
            if not level:
                yield [cirq.CNOT(chosen[0], qubit) for qubit in set_bits(self.values[start], data)]
                return
            above, here = chosen[level], chosen[level - 1]
            upper, other = cirq.TOFFOLI(above, address[level - 1], here), cirq.CNOT(above, here)
            yield upper, within(level - 1, start + 2 ** (level - 1))
            yield other, within(level - 1, start), other, upper

        return cirq.X(chosen[-1]), within(len(address), 0), cirq.X(chosen[-1])


@dataclass(frozen=True)
class Neighbourhood(Module):
    """Ten shifts and nine loads: the pulse of the addressed pixel, then those of `AROUND`.

    Attributes:
        pulses: The image, row by row, on a torus of 2^x_width columns.
    """

    pulses: tuple[int, ...]
    x_width: int

    @property
    def registers(self) -> dict[str, int]:
        bits = (len(self.pulses) - 1).bit_length()
        return {"x": self.x_width, "y": bits - self.x_width, "pulses": 9, "scratch": bits + 1}

    def build(self, *registers: Register) -> Iterable[cirq.OP_TREE]:
        x, y, pulses, scratch = registers
        load, path = Load(self.pulses, 1), [(0, 0), *AROUND, (0, 1), (0, 0)]
        for at, (row, column) in enumerate(path[:-1]):
            yield [load(*x, *y, pulse, *scratch) for pulse in pulses[at : at + 1]]
            down, across = path[at + 1][0] - row, path[at + 1][1] - column
            if coordinate := y if down else x:
                shift = CyclicShift(len(coordinate), down + across)
                yield shift.on_registers(coordinate=coordinate, scratch=scratch)
