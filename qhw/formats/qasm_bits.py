"""The classical bits of an OpenQASM file that qhw writes."""

from collections.abc import Sequence

from qhw.circuit.native import DeviceOp
from qhw.circuit.ops import Condition, Conditioned, Record
from qhw.core.errors import InputError


class Bits:
    """Bit k of the result is c[k], and those that only conditions read are in the register mid.

    OpenQASM 2 tests only whole registers, so with conditions each bit there is a register of its
    own: c0, c1, ...

    Args:
        result: For each bit of the result, its number if it is recorded on the way.
    """

    def __init__(self, ops: Sequence[DeviceOp], result: Sequence[int | None], version: int) -> None:
        self._version = version
        self._apart = version == 2 and any(isinstance(op, Conditioned) for op in ops)
        self._places = {bit: ("c", at) for at, bit in enumerate(result) if bit is not None}
        recorded = (bit for op in ops if isinstance(op, Record) for bit in op.bits)
        others = [bit for bit in recorded if bit not in self._places]
        self._places |= {bit: ("mid", at) for at, bit in enumerate(others)}
        self._sizes = {"c": len(result), "mid": len(others)}

    def declarations(self) -> list[str]:
        sizes = self._sizes.items()
        if self._apart:
            return [f"creg {name}{at}[1];" for name, size in sizes for at in range(size)]
        form = "bit[{1}] {0};" if self._version == 3 else "creg {0}[{1}];"
        return [form.format(name, size) for name, size in sizes if size]

    def measuring(self, qubit: str, register: str, at: int) -> str:
        bit = f"{register}{at}[0]" if self._apart else f"{register}[{at}]"
        return f"{bit} = measure {qubit};" if self._version == 3 else f"measure {qubit} -> {bit};"

    def recording(self, qubit: str, bit: int) -> str:
        return self.measuring(qubit, *self._places[bit])

    def conditioned(self, condition: Condition, statements: list[str]) -> list[str]:
        tests = [(*self._places[bit], value) for bit, value in condition]
        if self._version == 3:
            opening = "".join(f"if ({'' if one else '!'}{c}[{at}]) {{ " for c, at, one in tests)
            return [opening + " ".join(statements) + " }" * len(tests)]
        if len(tests) > 1:
            raise InputError("OpenQASM 2 cannot test several separate bits. Write version 3.")
        [(register, at, value)] = tests
        return [f"if ({register}{at} == {value:d}) {statement}" for statement in statements]
