"""The order of a circuit's symbols: natural, unless the circuit's source fixed another."""

from collections.abc import Sequence

import cirq
import sympy

UNUSED = "qhw:unused"
"""Tags an identity that only declares something, such as a qubit which a file never uses."""

# The symbols follow as tags of their own, so that Cirq's JSON holds them and resolving removes them.
_SYMBOLS = "qhw:symbols"


def declaring(symbols: Sequence[str], qubit: cirq.Qid) -> cirq.Operation:
    """Gives its circuit these symbols in this order, even those on which no gate depends."""
    return cirq.I(qubit).with_tags(UNUSED, _SYMBOLS, *map(sympy.Symbol, symbols))


def as_declared(circuit: cirq.AbstractCircuit, found: Sequence[str]) -> tuple[str, ...]:
    """The symbols that the circuit declares, and then the rest of `found`."""
    declared = [
        tag.name
        for moment in circuit.moments
        for op in moment.operations
        if type(op) is cirq.TaggedOperation and _SYMBOLS in op.tags
        for tag in op.tags
        if isinstance(tag, sympy.Symbol)
    ]
    return tuple(dict.fromkeys([*declared, *found]))
