"""Sums of products on eight rows at once, with gradients: a `Sweep` for vectors that are mostly zero.

A graph is one flat list of terms, each of which adds the product of two nodes to a later one. Its
gradient is the same list backwards.
"""

import math
from typing import NamedTuple

import numpy as np

from qhw.core.jit import kernel
from qhw.core.threads import map_in_threads
from qhw.engines.fuse import Factor
from qhw.engines.lanes.simd import LANES, fma, load, splat, store
from qhw.engines.lanes.sweep import chunks_of, shares_of, workspace

Array = np.ndarray

ZERO, ONE = -1, 0
"""The absent node, and the one that holds 1."""
NEGLIGIBLE = 1e-12
_WORK_OF_A_TERM = 4  # in a sweep's vector operations


class Graph(NamedTuple):
    """Arrays of values are float32 with the rows last, padded to a multiple of `LANES`.

    Attributes:
        terms: [terms, 3], the node to add to, and the two to multiply.
        fixed, constants: The nodes that are constant, and their values.
        columns, cosines: The angles that it uses, and the node of each cosine. The sine's is next.
    """

    size: int
    terms: Array
    fixed: Array
    constants: Array
    columns: Array
    cosines: Array
    inputs: Array
    outputs: Array

    def forward(self, angles: Array, start: Array) -> Array:
        """The outputs from [rows, angles] and the inputs. Either may be the same for all rows."""
        chunks = max(chunks_of(len(angles)), start.shape[1] // LANES)
        angles = np.ascontiguousarray(angles)
        result = np.empty((len(self.outputs), chunks * LANES), np.float32)

        def run(share: tuple[int, int]) -> None:
            with workspace(self.size) as w:
                _forward(w, self, *share, angles, start, result)

        map_in_threads(run, shares_of(chunks, _WORK_OF_A_TERM * len(self.terms)))
        return result

    def backward(self, angles: Array, start: Array, upstream: Array) -> Array:
        """The gradient of Σ upstream · forward, as [columns, rows]."""
        angles = np.ascontiguousarray(angles)
        result = np.empty((len(self.columns), upstream.shape[1]), np.float32)

        def run(share: tuple[int, int]) -> None:
            with workspace(2 * self.size) as w:
                _backward(w, self, *share, angles, start, upstream, result)

        chunks = upstream.shape[1] // LANES
        map_in_threads(run, shares_of(chunks, 3 * _WORK_OF_A_TERM * len(self.terms)))
        return result


class GraphBuilder:
    """Hands out nodes, as arrays of integers."""

    def __init__(self) -> None:
        self._size = ONE + 1
        self._terms = [np.zeros((0, 3), np.int64)]
        self._constants = {1.0: ONE}
        self._cosines: dict[int, int] = {}

    def new(self, count: int) -> Array:
        self._size += count
        return np.arange(self._size - count, self._size)

    def sums(self, count: int, places: Array, factors: Array, values: Array) -> Array:
        """So many nodes, each the sum of factor · value over the terms with its place."""
        result, terms = np.full(count, ZERO), np.bincount(places, minlength=count)
        is_copy = (terms[places] == 1) & (factors == ONE)
        result[places[is_copy]] = values[is_copy]
        is_new = (terms > 0) & (result == ZERO)
        result[is_new] = self.new(int(is_new.sum()))
        self._terms.append(np.stack([result[places], factors, values], axis=1)[~is_copy])
        return result

    def product(self, factors: list[Factor]) -> Array:
        """The matrix of these factors, which are on the same wires and in order of time."""
        total = self._entries(factors[0])
        for matrix in map(self._entries, factors[1:]):
            row, inner, column = np.nonzero((matrix != ZERO)[:, :, None] & (total != ZERO))
            terms = row * len(total) + column, matrix[row, inner], total[inner, column]
            total = self.sums(total.size, *terms).reshape(total.shape)
        return total

    def graph(self, inputs: Array, outputs: Array) -> Graph:
        return Graph(
            self._size,
            np.concatenate(self._terms).astype(np.uint32),
            np.array(list(self._constants.values()), np.int64),
            np.array(list(self._constants), np.float32),
            np.array(list(self._cosines), np.int64),
            np.array(list(self._cosines.values()), np.int64),
            inputs,
            outputs,
        )

    def _entries(self, factor: Factor) -> Array:
        parts = [ONE]
        if factor.column is not None:
            if factor.column not in self._cosines:
                self._cosines[factor.column] = int(self.new(2)[0])
            parts += [self._cosines[factor.column], self._cosines[factor.column] + 1]
        stack = factor.matrix.reshape(len(parts), -1)
        part, place = np.nonzero(np.abs(stack) > NEGLIGIBLE)
        numbers = stack[part, place].astype(np.float32).tolist()
        for number in numbers:
            if number not in self._constants:
                self._constants[number] = int(self.new(1)[0])
        constants = np.array([self._constants[number] for number in numbers], np.int64)
        entries = self.sums(stack.shape[1], place, np.array(parts)[part], constants)
        return entries.reshape(factor.matrix.shape[-2:])


@kernel()
def _evaluate(w: Array, graph: Graph, angles: Array, start: Array, chunk: int) -> None:
    size, terms, fixed, constants, columns, cosines, inputs, _ = graph
    for node in range(size):
        store(w, node, splat(0.0))
    for k in range(len(fixed)):
        store(w, fixed[k], splat(constants[k]))
    for k in range(len(columns)):
        last = cos = sin = math.nan
        for lane in range(LANES):
            angle = angles[min(chunk * LANES + lane, len(angles) - 1), columns[k]]
            if angle != last:
                last, cos, sin = angle, math.cos(angle), math.sin(angle)
            w[cosines[k] * LANES + lane], w[(cosines[k] + 1) * LANES + lane] = cos, sin
    chunks = start.shape[1] // LANES
    for k in range(len(inputs)):
        store(w, inputs[k], load(start, k * chunks + min(chunk, chunks - 1)))
    for k in range(np.uint64(len(terms))):
        to = terms[k, 0]
        store(w, to, fma(load(w, terms[k, 1]), load(w, terms[k, 2]), load(w, to)))


@kernel(nogil=True)
def _forward(
    w: Array, graph: Graph, first: int, stop: int, angles: Array, start: Array, result: Array
) -> None:
    outputs, chunks = graph.outputs, result.shape[1] // LANES
    for chunk in range(first, stop):
        _evaluate(w, graph, angles, start, chunk)
        for k in range(len(outputs)):
            store(result, k * chunks + chunk, load(w, outputs[k]))


@kernel(nogil=True)
def _backward(
    w: Array,
    graph: Graph,
    first: int,
    stop: int,
    angles: Array,
    start: Array,
    upstream: Array,
    result: Array,
) -> None:
    """Each node's gradient is `size` places after its value."""
    size, terms, _, _, columns, cosines, _, outputs = graph
    chunks, zero = result.shape[1] // LANES, splat(0.0)
    for chunk in range(first, stop):
        _evaluate(w, graph, angles, start, chunk)
        for node in range(size, 2 * size):
            store(w, node, zero)
        for k in range(len(outputs)):
            to = size + outputs[k]
            store(w, to, fma(load(upstream, k * chunks + chunk), splat(1.0), load(w, to)))
        for left in range(len(terms), 0, -1):
            at = np.uint64(left - 1)
            slope, a, b = load(w, size + terms[at, 0]), terms[at, 1], terms[at, 2]
            store(w, size + a, fma(slope, load(w, b), load(w, size + a)))
            store(w, size + b, fma(slope, load(w, a), load(w, size + b)))
        for k in range(len(columns)):
            cos, sin = cosines[k], cosines[k] + 1
            falling = fma(load(w, size + cos), load(w, sin), zero)
            rising = fma(load(w, size + sin), load(w, cos), zero)
            store(result, k * chunks + chunk, fma(falling, splat(-1.0), rising))
