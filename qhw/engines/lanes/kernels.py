"""The compiled loops behind `Sweep`. They do not depend on the circuit, so they compile once.

Everything lives in one workspace `w` of vectors, addressed by integer offsets, and each lane of a
vector belongs to another row of the batch. A block's matrix differs from lane to lane. It is built
by running the block's factors on an identity matrix as if that were a state, so the same two loops,
`_apply` and `_outer`, give the gradient within a block and between blocks.
"""

import math
from typing import NamedTuple

import numpy as np

from qhw.core.jit import kernel
from qhw.engines.lanes.simd import LANES, fma, load, splat, store

Array = np.ndarray

# A row of `Layout.table` says how a matrix of DIM × DIM acts on the first SIZE entries of a vector:
# on the index bits in MASK, whose combinations are listed in `offsets` from OFFSETS on. A block's
# factors are the rows from FIRST up to STOP, and its input is stored at TAPE if it is kept. A
# factor's coefficients start at FIRST, and its angle is COLUMN, or −1.
DIM, MASK, SIZE, OFFSETS, FIRST, STOP, TAPE = range(7)
COLUMN = STOP

TILE = 16
MOST_DIM = 64
_MATRIX = MOST_DIM * MOST_DIM
# The fixed part of the workspace. Gathering into tiles keeps power-of-two strides out of the cache.
_TILES = 0
_FACTOR = _TILES + 2 * TILE * MOST_DIM
_BACK = _FACTOR + _MATRIX
TRIG = _BACK + 2 * _MATRIX


class Layout(NamedTuple):
    table: Array
    offsets: Array
    coefficients: Array
    columns: Array
    blocks: int
    size: int
    chain: int  # where a block's partial products go
    states: int  # where two vectors of `size` go; a block's TAPE is beyond them


@kernel()
def _gather(
    w: Array, source: int, tile: int, table: Array, offsets: Array, row: int, base: int
) -> int:
    """Copies up to a tile of index groups, as [group, DIM]. Returns how many there were."""
    dim, mask, size, at = table[row, DIM], table[row, MASK], table[row, SIZE], table[row, OFFSETS]
    count = 0
    while count < TILE and base < size:
        for k in range(dim):
            store(w, tile + count * dim + k, load(w, source + base + offsets[np.uint64(at + k)]))
        base = ((base | mask) + 1) & ~mask
        count += 1
    return count


@kernel()
def _apply(
    w: Array,
    source: int,
    target: int,
    matrix: int,
    back: bool,
    table: Array,
    offsets: Array,
    row: int,
) -> None:
    """target = matrix · source, or the matrix's transpose if `back`."""
    dim, mask, size, at = table[row, DIM], table[row, MASK], table[row, SIZE], table[row, OFFSETS]
    down, across = (1, dim) if back else (dim, 1)
    base = np.int64(0)
    while base < size:
        count = _gather(w, source, np.int64(_TILES), table, offsets, row, base)
        for group in range(0, count, 2):
            # An odd group out is computed twice.
            pair = group + 1 < count
            second = ((base | mask) + 1) & ~mask if pair else base
            x, y = _TILES + group * dim, _TILES + (group + pair) * dim
            for r in range(0, dim, 4):
                a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(0.0)
                entry = matrix + r * down
                for c in range(dim):
                    u, v = load(w, x + c), load(w, y + c)
                    m0, m1 = load(w, entry), load(w, entry + down)
                    m2, m3 = load(w, entry + 2 * down), load(w, entry + 3 * down)
                    a0, a1, a2, a3 = fma(m0, u, a0), fma(m1, u, a1), fma(m2, u, a2), fma(m3, u, a3)
                    b0, b1, b2, b3 = fma(m0, v, b0), fma(m1, v, b1), fma(m2, v, b2), fma(m3, v, b3)
                    entry += across
                _put(w, target + base, target + second, offsets[np.uint64(at + r)], a0, b0)
                _put(w, target + base, target + second, offsets[np.uint64(at + r + 1)], a1, b1)
                _put(w, target + base, target + second, offsets[np.uint64(at + r + 2)], a2, b2)
                _put(w, target + base, target + second, offsets[np.uint64(at + r + 3)], a3, b3)
            base = ((second | mask) + 1) & ~mask


@kernel(forceinline=True)
def _put(w: Array, first: int, second: int, offset: int, a: object, b: object) -> None:
    store(w, first + offset, a)
    store(w, second + offset, b)


@kernel()
def _outer(
    w: Array, left: int, right: int, result: int, table: Array, offsets: Array, row: int
) -> None:
    """result[r, c] = Σ left[r] right[c] over all index groups: the gradient of a matrix."""
    dim, mask, size = table[row, DIM], table[row, MASK], table[row, SIZE]
    _clear(w, result, result + dim * dim)
    base, rights = np.int64(0), _TILES + TILE * dim
    while base < size:
        _gather(w, left, np.int64(_TILES), table, offsets, row, base)
        count = _gather(w, right, rights, table, offsets, row, base)
        for r in range(0, dim, 2):
            for c in range(0, dim, 4):
                p, q = result + r * dim + c, result + (r + 1) * dim + c
                a0, a1, a2, a3 = load(w, p), load(w, p + 1), load(w, p + 2), load(w, p + 3)
                b0, b1, b2, b3 = load(w, q), load(w, q + 1), load(w, q + 2), load(w, q + 3)
                x, y = _TILES + r, rights + c
                for _ in range(count):
                    u, v = load(w, x), load(w, x + 1)
                    m0, m1, m2, m3 = load(w, y), load(w, y + 1), load(w, y + 2), load(w, y + 3)
                    a0, a1, a2, a3 = fma(m0, u, a0), fma(m1, u, a1), fma(m2, u, a2), fma(m3, u, a3)
                    b0, b1, b2, b3 = fma(m0, v, b0), fma(m1, v, b1), fma(m2, v, b2), fma(m3, v, b3)
                    x, y = x + dim, y + dim
                _put(w, p, q, np.int64(0), a0, b0)
                _put(w, p, q, np.int64(1), a1, b1)
                _put(w, p, q, np.int64(2), a2, b2)
                _put(w, p, q, np.int64(3), a3, b3)
        for _ in range(count):
            base = ((base | mask) + 1) & ~mask


@kernel()
def _clear(w: Array, start: int, stop: int) -> None:
    for index in range(start, stop):
        store(w, index, splat(0.0))


@kernel()
def _factor(w: Array, table: Array, coefficients: Array, row: int) -> None:
    """Puts a factor's matrix at _FACTOR."""
    entries, at, column = table[row, DIM] ** 2, table[row, FIRST], table[row, COLUMN]
    cos, sin = load(w, TRIG + 2 * column), load(w, TRIG + 2 * column + 1)
    for k in range(entries):
        value = splat(coefficients[np.uint64(at + k)])
        if column >= 0:
            value = fma(cos, splat(coefficients[np.uint64(at + entries + k)]), value)
            value = fma(sin, splat(coefficients[np.uint64(at + 2 * entries + k)]), value)
        store(w, _FACTOR + k, value)


@kernel()
def _block(
    w: Array, table: Array, offsets: Array, coefficients: Array, chain: int, block: int
) -> int:
    """Multiplies out a block, keeping each partial product. Returns where the whole one is."""
    dim = table[block, DIM]
    _clear(w, chain, chain + dim * dim)
    for k in range(dim):
        store(w, chain + k * (dim + 1), splat(1.0))
    for row in range(table[block, FIRST], table[block, STOP]):
        _factor(w, table, coefficients, row)
        _apply(w, chain, chain + dim * dim, np.int64(_FACTOR), np.bool_(False), table, offsets, row)
        chain += dim * dim
    return chain


@kernel()
def _evolve(
    w: Array, layout: Layout, angles: Array, places: Array, start: Array, chunk: int, keep: bool
) -> int:
    """Runs one chunk of rows through all blocks. Returns where the final vector is."""
    table, offsets, coefficients, columns, blocks, size, chain, states = layout
    for k in range(len(columns)):
        for lane in range(LANES):
            angle = angles[min(chunk * LANES + lane, len(angles) - 1), columns[k]]
            w[(TRIG + 2 * k) * LANES + lane] = math.cos(angle)
            w[(TRIG + 2 * k + 1) * LANES + lane] = math.sin(angle)
    source = table[0, TAPE] if keep else states
    filled = table[0, SIZE]
    _clear(w, source, source + filled)
    chunks = start.shape[1] // LANES
    for k in range(len(places)):
        store(w, source + places[k], load(start, k * chunks + min(chunk, chunks - 1)))
    for block in range(blocks):
        _clear(w, source + filled, source + table[block, SIZE])
        if keep and block + 1 < blocks:
            target = table[block + 1, TAPE]
        else:
            target = states + size if source == states else states
        matrix = _block(w, table, offsets, coefficients, chain, block)
        _apply(w, source, target, matrix, np.bool_(False), table, offsets, block)
        source, filled = target, table[block, SIZE]
    _clear(w, source + filled, source + size)
    return source


@kernel(nogil=True)
def forward(
    w: Array,
    layout: Layout,
    first: int,
    stop: int,
    angles: Array,
    places: Array,
    start: Array,
    wanted: Array,
    weights: Array,
    result: Array,
) -> None:
    """Fills the chunks from `first` up to `stop` of `result`, which starts as zeros."""
    chunks, one = result.shape[1] // LANES, splat(1.0)
    for chunk in range(first, stop):
        final = _evolve(w, layout, angles, places, start, chunk, np.bool_(False))
        if not weights.size:
            for k in range(len(wanted)):
                store(result, k * chunks + chunk, load(w, final + wanted[k]))
            continue
        for begin in range(0, len(wanted), 256):  # short partial sums round less
            for j in range(0, weights.shape[1], 4):
                a0 = a1 = a2 = a3 = splat(0.0)
                for k in range(np.uint64(begin), np.uint64(min(begin + 256, len(wanted)))):
                    x, row = load(w, final + wanted[k]), weights[k, j:]
                    a0, a1 = fma(x, splat(row[0]), a0), fma(x, splat(row[1]), a1)
                    a2, a3 = fma(x, splat(row[2]), a2), fma(x, splat(row[3]), a3)
                at = j * chunks + chunk
                store(result, at, fma(a0, one, load(result, at)))
                store(result, at + chunks, fma(a1, one, load(result, at + chunks)))
                store(result, at + 2 * chunks, fma(a2, one, load(result, at + 2 * chunks)))
                store(result, at + 3 * chunks, fma(a3, one, load(result, at + 3 * chunks)))


@kernel()
def _seed(
    w: Array,
    final: int,
    back: int,
    chunk: int,
    wanted: Array,
    weights: Array,
    upstream: Array,
    d_weights: Array,
    squares: bool,
) -> None:
    """Puts the gradient of the final vector at `back`, and adds to that of the weights."""
    chunks, outputs = upstream.shape[1] // LANES, weights.shape[1]
    if not weights.size:
        for k in range(len(wanted)):
            if squares:
                slope = load(upstream, (k >> 1) * chunks + chunk)
                store(w, back + wanted[k], fma(slope, load(w, final + wanted[k]), splat(0.0)))
            else:
                store(w, back + wanted[k], load(upstream, k * chunks + chunk))
        return
    for k in range(np.uint64(len(wanted))):
        total = splat(0.0)
        for j in range(np.uint64(outputs)):
            total = fma(splat(weights[k, j]), load(upstream, np.int64(j) * chunks + chunk), total)
        store(w, back + wanted[k], total)
    if d_weights.size:
        for group in range(outputs // LANES):
            for lane in range(LANES):
                for j in range(LANES):
                    w[(_TILES + lane) * LANES + j] = upstream[
                        group * LANES + j, chunk * LANES + lane
                    ]
            for k in range(len(wanted)):
                at = k * (outputs // LANES) + group
                total, values = load(d_weights, at), (final + wanted[np.uint64(k)]) * LANES
                for lane in range(LANES):
                    total = fma(splat(w[np.uint64(values + lane)]), load(w, _TILES + lane), total)
                store(d_weights, at, total)


@kernel()
def _unwind(
    w: Array, layout: Layout, block: int, product: int, chunk: int, d_angles: Array
) -> None:
    """From the gradient of a block's matrix, at _BACK, to those of its angles."""
    table, offsets, coefficients = layout.table, layout.offsets, layout.coefficients
    back, spare, chunks = np.int64(_BACK), np.int64(_BACK + _MATRIX), d_angles.shape[1] // LANES
    for row in range(table[block, STOP] - 1, table[block, FIRST] - 1, -1):
        product -= table[block, DIM] ** 2
        entries, at, column = table[row, DIM] ** 2, table[row, FIRST], table[row, COLUMN]
        if column >= 0:
            _outer(w, back, product, np.int64(_FACTOR), table, offsets, row)
            by_cos = by_sin = splat(0.0)
            for k in range(entries):
                gradient = load(w, _FACTOR + k)
                by_cos = fma(gradient, splat(-coefficients[at + entries + k]), by_cos)
                by_sin = fma(gradient, splat(coefficients[at + 2 * entries + k]), by_sin)
            to = column * chunks + chunk
            total = fma(by_cos, load(w, TRIG + 2 * column + 1), load(d_angles, to))
            store(d_angles, to, fma(by_sin, load(w, TRIG + 2 * column), total))
        if row > table[block, FIRST]:
            _factor(w, table, coefficients, row)
            _apply(w, back, spare, np.int64(_FACTOR), np.bool_(True), table, offsets, row)
            back, spare = spare, back


@kernel(forceinline=True)
def _has_angles(table: Array, block: int) -> bool:
    row = table[block, FIRST]
    while row < table[block, STOP] and table[row, COLUMN] < 0:
        row += 1
    return row < table[block, STOP]


@kernel(nogil=True)
def backward(
    w: Array,
    layout: Layout,
    first: int,
    stop: int,
    angles: Array,
    places: Array,
    start: Array,
    wanted: Array,
    weights: Array,
    upstream: Array,
    d_angles: Array,
    d_weights: Array,
    squares: bool,
) -> None:
    """Adds those chunks' gradients of Σ upstream · result to `d_angles` and `d_weights`."""
    table, offsets, coefficients, _, blocks, size, chain, states = layout
    for chunk in range(first, stop):
        spare = _evolve(w, layout, angles, places, start, chunk, np.bool_(True))
        back = states + size if spare == states else states
        _clear(w, back, back + size)
        _seed(w, spare, back, chunk, wanted, weights, upstream, d_weights, squares)
        for block in range(blocks - 1, -1, -1):
            matrix = _block(w, table, offsets, coefficients, chain, block)
            if block:
                _apply(w, back, spare, matrix, np.bool_(True), table, offsets, block)
            if _has_angles(table, block):
                _outer(w, back, table[block, TAPE], np.int64(_BACK), table, offsets, block)
                _unwind(w, layout, block, matrix, chunk, d_angles)
            back, spare = spare, back
