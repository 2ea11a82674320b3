"""Pauli vectors cut down to the entries that can matter, at any angles. Nothing is approximated.

In a shallow circuit, few Pauli strings both lead to an observable and can be reached from the
start. They are found once, from the pattern of each step's matrix, and training then runs on those.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from qhw.engines.fuse import Factor, Fused, append_factor, in_row_blocks, prepared
from qhw.engines.lanes.graph import NEGLIGIBLE, ONE, ZERO, Graph, GraphBuilder
from qhw.engines.lanes.sweep import FIRST_ONLY, padded, seconds_a_block
from qhw.engines.pauli_vectors import linked, z_places

_ONES = FIRST_ONLY[1]
_TERMS_AN_ENTRY = 3  # that run in the time which a dense block takes for one


class _Links(NamedTuple):
    """The terms of one step.

    Attributes:
        before, after: Of each term, its string's place among those before the step and after it.
        entries: Of each term, its place in the step's flattened matrix.
        counts: How many strings there are before and after.
    """

    step: Fused
    before: np.ndarray
    after: np.ndarray
    entries: np.ndarray
    counts: tuple[int, int]


class SparseStrings:
    """What `ZStrings` gives. The rows' states run forwards and the observables back, and they meet."""

    def __init__(self, early: list[_Links], late: list[_Links], weights: np.ndarray) -> None:
        self._weights, self.outputs = padded(weights), weights.shape[1]
        self._states, self._pulled = _graphs(early, late, len(weights))
        self._kept: tuple[bytes, np.ndarray, np.ndarray] | None = None

    @staticmethod
    def within(
        most_terms: int,
        width: int,
        factors: Sequence[Factor],
        measured: Sequence[int],
        strings: np.ndarray,
        weights: np.ndarray,
        varying: frozenset[int] | None,
    ) -> "SparseStrings | None":
        """None if too many strings matter. The arguments are those of `ZStrings`.

        Args:
            varying: None lets the rows run to the end.
        """
        early, late = (factors[::-1], []) if varying is None else linked(factors[::-1], varying)
        first = _steps(prepared(width, early[::-1]))
        keys = z_places(strings, [2 * wire for wire in measured])
        links = _traced(first + _steps(late[::-1]), keys, width, most_terms)
        if links is None:
            return None
        return SparseStrings(links[: len(first)], links[len(first) :], weights)

    def seconds(self, rows: int) -> float:
        """Roughly, for the values."""
        work = (rows, self._states), (self.outputs, self._pulled)
        return sum(seconds_a_block(n, 1) * len(graph.terms) for n, graph in work) / _TERMS_AN_ENTRY

    def values(self, angles: np.ndarray) -> np.ndarray:
        """[rows, angles] -> [rows, outputs]."""

        def run(rows: np.ndarray) -> np.ndarray:
            states, pulled = self._met(rows)
            return (states.T @ pulled)[: len(rows), : self.outputs]

        return np.concatenate(list(in_row_blocks(angles, self._breadth, run)))

    def gradient(self, angles: np.ndarray, upstream: np.ndarray) -> np.ndarray:
        """As `ZStrings.gradient`."""
        result = np.zeros(angles.shape)

        def add(at: np.ndarray) -> np.ndarray:
            rows, part = angles[at[0] : at[-1] + 1], result[at[0] : at[-1] + 1]
            states, pulled = self._met(rows)
            back = np.zeros((states.shape[1], pulled.shape[1]), np.float32)
            back[: len(rows), : self.outputs] = upstream[at]
            if len(self._states.columns):
                by_row = self._states.backward(rows, _ONES, pulled @ back.T)
                part[:, self._states.columns] = by_row[:, : len(rows)].T
            if len(self._pulled.columns):
                by_output = self._pulled.backward(rows[:1], self._weights, states @ back)
                part[0, self._pulled.columns] += by_output.sum(axis=1)
            return part

        list(in_row_blocks(np.arange(len(angles)), self._breadth, add))
        return result

    @property
    def _breadth(self) -> int:
        return 1 + len(self._states.outputs)

    def _met(self, angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The states and the observables where they meet, kept for the gradient after a value."""
        key, kept = angles.tobytes() + len(angles).to_bytes(8), self._kept
        if kept is None or kept[0] != key:
            states = self._states.forward(angles, _ONES)
            kept = self._kept = key, states, self._pulled.forward(angles[:1], self._weights)
        return kept[1:]


def _steps(factors: Sequence[Factor]) -> list[Fused]:
    """Each run of factors on the same wires as one. A wider block would lose its zeros."""
    steps: list[Fused] = []
    latest: dict[int, Fused] = {}
    for factor in factors:
        step = latest.get(factor.qubits[0])
        if (
            not step
            or step.qubits != factor.qubits
            or any(latest[w] is not step for w in step.qubits)
        ):
            steps.append(step := Fused(factor.qubits, []))
            latest.update(dict.fromkeys(factor.qubits, step))
        append_factor(step.factors, factor)
    return steps


def _pattern(step: Fused) -> np.ndarray:
    """Where its matrix can be other than zero."""
    stacks = (matrix.reshape(-1, *matrix.shape[-2:]) for _, matrix, _ in reversed(step.factors))
    return reduce(np.matmul, ((np.abs(stack) > NEGLIGIBLE).any(axis=0) for stack in stacks))


def _traced(steps: list[Fused], keys: np.ndarray, width: int, most: int) -> list[_Links] | None:
    """From the strings at the end back to the start. A string's key has two bits for each wire."""
    links = []
    for left in range(len(steps) - 1, -1, -1):
        step, pattern = steps[left], _pattern(steps[left])
        # The strings seldom get fewer before the steps that prepare the wires.
        if len(keys) * max(1, left - width) > most:
            return None
        codes, spread = np.zeros_like(keys), np.zeros(1, np.int64)
        for wire in step.qubits:
            codes = codes << 2 | keys >> 2 * wire & 3
            spread = (spread[:, None] | np.arange(4) << 2 * wire).ravel()
        after, sources = np.nonzero(pattern[codes])
        earlier, before = np.unique(
            keys[after] & ~spread[-1] | spread[sources], return_inverse=True
        )
        entries = codes[after] * len(pattern) + sources
        links.append(_Links(step, before, after, entries, (len(earlier), len(keys))))
        keys, most = earlier, most - len(after)
    return links[::-1]


def _graphs(early: list[_Links], late: list[_Links], strings: int) -> tuple[Graph, Graph]:
    """That of the states and that of the observables, both without what the start cannot reach."""
    forwards, backwards = GraphBuilder(), GraphBuilder()
    states = np.full(early[0].counts[0], ONE)  # the preparation leaves only the identity
    for step, before, after, entries, (_, count) in early:
        on = states[before] != ZERO
        matrix = forwards.product(step.factors).ravel()
        states = forwards.sums(count, after[on], matrix[entries[on]], states[before[on]])

    is_reached, reached_terms = states != ZERO, []
    for link in late:
        reached_terms.append(on := is_reached[link.before])
        is_reached = np.bincount(link.after[on], minlength=link.counts[1]) > 0
    pulled = inputs = backwards.new(strings)
    for link, on in zip(late[::-1], reached_terms[::-1], strict=True):
        matrix = backwards.product(link.step.factors).ravel()
        terms = link.before[on], matrix[link.entries[on]], pulled[link.after[on]]
        pulled = backwards.sums(link.counts[0], *terms)
    meeting = states != ZERO
    return forwards.graph(inputs[:0], states[meeting]), backwards.graph(inputs, pulled[meeting])
