"""Cirq's classical conditions as values of recorded bits, and back."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import cirq
import sympy

from qhw.circuit.ops import Condition, require_size
from qhw.core import limits
from qhw.core.errors import InputError, LimitError

Cases = list[Condition]
"""Conditions of which at most one holds. They stand for "any of these"."""

ALWAYS: Cases = [()]


class Reading(NamedTuple):
    """One measurement under a key: the number of each bit, and whether it is reported inverted."""

    bits: tuple[int, ...]
    inverted: tuple[bool, ...]

    def showing(self, values: Iterable[int | None]) -> Condition:
        """That the bits are reported as these values; None stands for either."""
        triples = zip(self.bits, self.inverted, values, strict=True)
        return tuple((bit, bool(v) ^ flip) for bit, flip, v in triples if v is not None)


def both(first: Cases, second: Cases) -> Cases:
    require_size(len(first) * len(second))
    joined = ({*one, *other} for one in first for other in second)
    return [tuple(sorted(case)) for case in joined if len(dict(case)) == len(case)]


def unless(cases: Cases) -> Cases:
    """The opposite: for each case, its first bit differs, or else its second does, and so on."""
    result = ALWAYS
    for case in cases:
        differing = [(*case[:at], (bit, not value)) for at, (bit, value) in enumerate(case)]
        result = both(result, differing)
    return result


def cases_of(condition: cirq.Condition, readings: Mapping[str, Sequence[Reading]]) -> Cases:
    """`readings` has each key's measurements so far."""

    def reading(key: object, index: int = -1) -> Reading:
        earlier = readings.get(str(key), ())
        if not -len(earlier) <= index < len(earlier):
            raise InputError(f"A gate is conditioned on {key}, which is not measured before it.")
        return earlier[index]

    if isinstance(condition, cirq.KeyCondition):
        return unless(_equal(reading(condition.key, condition.index), 0))
    if isinstance(condition, cirq.BitMaskKeyCondition):
        read = reading(condition.key, condition.index)
        equal = _equal(read, condition.target_value, condition.bitmask)
        return equal if condition.equal_target else unless(equal)
    if not isinstance(condition, cirq.SympyCondition):
        raise InputError(
            f"A gate has a {type(condition).__name__}, which qhw cannot read. Use a key, a "
            "cirq.BitMaskKeyCondition or a sympy expression."
        )
    test: Any = condition.expr
    if isinstance(test, sympy.Eq | sympy.Ne) and test.lhs.is_Symbol and test.rhs.is_Integer:
        equal = _equal(reading(test.lhs.name), int(test.rhs))
        return equal if isinstance(test, sympy.Eq) else unless(equal)
    return _tabulated(condition, {key: reading(key) for key in sorted(condition.keys)})


def cirq_conditions(
    condition: Condition, source: Callable[[int], tuple[str, Reading]]
) -> list[cirq.Condition]:
    """`source` gives the key and the measurement that a bit belongs to."""
    wanted, result = dict(condition), list[cirq.Condition]()
    for name, read in dict.fromkeys(map(source, wanted)):
        mask = cirq.big_endian_bits_to_int(bit in wanted for bit in read.bits)
        value = cirq.big_endian_bits_to_int(
            bit in wanted and wanted[bit] ^ flip for bit, flip in zip(*read, strict=True)
        )
        key = cirq.MeasurementKey.parse_serialized(name)
        result.append(
            cirq.KeyCondition(key)
            if len(read.bits) == value == 1
            else cirq.BitMaskKeyCondition(key, target_value=value, equal_target=True, bitmask=mask)
        )
    return result


def _equal(read: Reading, value: int, mask: int | None = None) -> Cases:
    """Cirq reads a key's bits as a number with the first bit highest."""
    mask = (2 ** len(read.bits) - 1) & (-1 if mask is None else mask)
    if value & ~mask:
        return []
    places = reversed(range(len(read.bits)))
    return [read.showing(value >> at & 1 if mask >> at & 1 else None for at in places)]


def _tabulated(
    condition: cirq.SympyCondition, readings: Mapping[cirq.MeasurementKey, Reading]
) -> Cases:
    """Asks Cirq for each value of the bits."""
    whole = Reading(
        tuple(bit for read in readings.values() for bit in read.bits),
        tuple(flip for read in readings.values() for flip in read.inverted),
    )
    if len(whole.bits) > limits.CONDITION_BITS:
        raise LimitError(
            f"The condition {condition} reads {len(whole.bits)} bits; the limit is "
            f"{limits.CONDITION_BITS}. Compare a key with a number, which has no limit."
        )

    def holds(values: Iterable[int]) -> bool:
        left = iter(values)
        records = {key: [tuple(next(left) for _ in r.bits)] for key, r in readings.items()}
        qubits = {key: [tuple(cirq.LineQubit.range(len(r.bits)))] for key, r in readings.items()}
        store = cirq.ClassicalDataDictionaryStore(_records=records, _measured_qubits=qubits)  # type: ignore[arg-type]
        try:
            return condition.resolve(store)
        except (TypeError, LookupError) as error:
            raise InputError(f"Cirq cannot evaluate the condition {condition}: {error}") from error

    table = list(map(holds, itertools.product((0, 1), repeat=len(whole.bits))))
    return [whole.showing(row) for row in true_rows(table)]


def true_rows(table: list[bool]) -> list[tuple[int | None, ...]]:
    """Of a truth table, with None for a bit that does not matter."""
    if len(table) == 1:
        return [()] if table[0] else []
    low, high = table[: len(table) // 2], table[len(table) // 2 :]
    halves = [(None, low)] if low == high else [(0, low), (1, high)]
    return [(value, *rest) for value, half in halves for rest in true_rows(half)]
