"""The circuits that turn features into a state, and compare two states."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import cirq
import sympy

from qhw.circuit.lowering import lower
from qhw.compiler import Compiled, barrier, circuit_from_data, circuit_to_data
from qhw.core.errors import InputError, require_count, unknown
from qhw.formats import CircuitLike, as_circuit

Pairs = str | Iterable[Sequence[int]]
"""Either "all", "line", "ring" or "none", or pairs of qubits."""


def zz_feature_map(
    qubits: int,
    repetitions: int = 2,
    pairs: Pairs = "all",
    *,
    subsets: Iterable[Sequence[int]] | None = None,
    coefficient: Callable[..., Any] | None = None,
) -> cirq.Circuit:
    """H on every qubit and then U, repeated, with the features as the symbols x0, x1, ...

    U = exp(i Σ_S c_S Π_{k∈S} Z_k), by default over every qubit and the given pairs.

    Args:
        subsets: The sets S, of any size, in place of those.
        coefficient: c_S from the symbols of S. By default x_k for one, and Π (π − x_k) for several.
    """
    line = cirq.LineQubit.range(require_count("qubits", qubits, 1000))
    x = sympy.symbols(f"x:{qubits}")
    if subsets is None:
        subsets = [*((k,) for k in range(qubits)), *qubit_pairs(pairs, qubits)]
    elif not (isinstance(pairs, str) and pairs == "all"):
        raise InputError("subsets= replaces pairs=. Give one of them.")
    layer: list[cirq.OP_TREE] = [cirq.H.on_each(line)]
    for subset in _checked(subsets, qubits):
        value, on = (
            (coefficient or _paper_coefficient)(*(x[k] for k in subset)),
            [line[k] for k in subset],
        )
        if len(on) == 1:
            layer.append(cirq.rz(-2 * value)(*on))
        elif len(on) == 2:
            layer.append(cirq.ZZPowGate(exponent=value * (-2 / math.pi))(*on))
        else:
            word = cirq.DensePauliString("Z" * len(on))
            layer.append(cirq.PauliStringPhasorGate(word, exponent_neg=value * (-2 / math.pi))(*on))
    return cirq.Circuit([layer] * require_count("repetitions", repetitions, 1000))


def qubit_pairs(pairs: Pairs, qubits: int) -> list[tuple[int, ...]]:
    if not isinstance(pairs, str):
        return _checked(pairs, qubits)
    line: list[tuple[int, ...]] = list(itertools.pairwise(range(qubits)))
    named = {"line": line, "ring": line + [(0, qubits - 1)] * (qubits > 2), "none": []}
    named["all"] = list(itertools.combinations(range(qubits), 2))
    if pairs not in named:
        raise unknown("pairs", pairs, named)
    return named[pairs]


def own_map(feature_map: CircuitLike) -> cirq.AbstractCircuit:
    """A user's, in any form that qhw reads."""
    if isinstance(feature_map, Compiled):
        raise InputError(
            "feature_map takes the circuit itself, which the kernel compiles. Give it uncompiled, "
            "with device=."
        )
    return as_circuit(feature_map)


def feature_names(feature_map: CircuitLike) -> tuple[str, ...]:
    """The symbols that a user's own map takes its features for: all, in natural order."""
    lowered = lower(own_map(feature_map))
    if lowered.measurements or not lowered.symbols:
        raise InputError("A feature map needs a symbol for each feature, and no measurement.")
    return lowered.symbols


def renamed(feature_map: cirq.AbstractCircuit, letter: str) -> cirq.Circuit:
    """With its features named x0, x1, ... for the letter x."""
    new = {old: sympy.Symbol(f"{letter}{k}") for k, old in enumerate(feature_names(feature_map))}
    if all(old == symbol.name for old, symbol in new.items()):
        return feature_map.unfreeze()
    return circuit_from_data(circuit_to_data(feature_map, new))


def overlap_circuit(feature_map: CircuitLike, *, split: bool = True) -> cirq.Circuit:
    """The map for x0, x1, ..., a barrier if `split`, the inverse map for y0, ..., and a measurement."""
    feature_map = own_map(feature_map)
    line = sorted(feature_map.all_qubits())
    middle = cirq.Circuit([barrier(*line)] * split)
    backward = cirq.inverse(renamed(feature_map, "y"))
    return renamed(feature_map, "x") + middle + backward + cirq.Moment(cirq.measure(*line, key="m"))


def _paper_coefficient(*x: Any) -> Any:
    return x[0] if len(x) == 1 else math.prod(math.pi - value for value in x)


def _checked(subsets: Iterable[Sequence[int]], qubits: int) -> list[tuple[int, ...]]:
    listed = [tuple(subset) for subset in subsets]
    for subset in listed:
        if not subset or len(set(subset) & set(range(qubits))) != len(subset):
            raise InputError(f"{subset} must be different qubits from 0 to {qubits - 1}.")
    return listed
