"""The loop of the bit-sliced engine, in Numba: one machine word holds one qubit of 64 inputs."""

import math

import numpy as np

from qhw.core.jit import kernel

Array = np.ndarray

NOTHING, X, CNOT, TOFFOLI, SWAP = range(5)
WORDS = 32
"""Words of each qubit that go through the circuit together; a chunk has its own random stream."""


@kernel(forceinline=True)
def _uniform(stream: Array) -> float:
    """SplitMix64, as a number in (0, 1]."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    z = (stream[0] ^ (stream[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(((z ^ (z >> np.uint64(31))) >> np.uint64(11)) + np.uint64(1)) / 2.0**53


@kernel(forceinline=True)
def _apply(state: Array, kind: int, a: np.uint64, b: np.uint64, c: np.uint64) -> None:
    if kind == X:
        for word in range(WORDS):
            state[a, word] = ~state[a, word]
    elif kind == CNOT:
        for word in range(WORDS):
            state[b, word] ^= state[a, word]
    elif kind == TOFFOLI:
        for word in range(WORDS):
            state[c, word] ^= state[a, word] & state[b, word]
    elif kind == SWAP:
        for word in range(WORDS):
            state[a, word], state[b, word] = state[b, word], state[a, word]


@kernel(nogil=True)
def run_chunks(
    blocks: Array,
    gaps: Array,
    thresholds: Array,
    wires: int,
    loaded: Array,
    inputs: Array,
    used: int,
    read: Array,
    shots: int,
    seeds: Array,
    chunks: Array,
    counts: Array,
) -> None:
    """Runs the given chunks `shots` times, and adds each read wire's bits to `counts`.

    Each block acts ideally on whole words. Then a few lanes, found by skipping geometrically at the
    block's largest chance of error, draw their deviation from its table.

    Args:
        blocks: [block, (kind, width, three wires)].
        gaps: [block], −1 / log(1 − that largest chance), or −1 for a block that never errs.
        thresholds: [block, ideal output, pattern], the cumulative chance of flipping each pattern
            of its bits, as a fraction of the largest.
        inputs: [wire of `loaded`, word]. The other wires start as 0.
        used: How many lanes hold inputs. The rest draw no errors.
        counts: [binary digit, read wire, word].
    """
    state = np.empty((wires, WORDS), np.uint64)
    upcoming = np.empty(len(blocks))  # lanes to pass before a block's next draw
    one = np.uint64(1)
    for chunk in chunks:
        lanes = min(64 * WORDS, used - chunk * 64 * WORDS)
        stream = seeds[chunk : chunk + 1].copy()
        for at in range(len(blocks)):
            upcoming[at] = (
                np.inf if gaps[at] < 0 else np.floor(-math.log(_uniform(stream)) * gaps[at])
            )
        for _ in range(shots):
            state[:] = 0
            for k in range(len(loaded)):
                for word in range(WORDS):
                    state[loaded[k], word] = inputs[k, chunk * WORDS + word]
            for at in range(len(blocks)):
                kind, width = blocks[at, 0], blocks[at, 1]
                a, b, c = (
                    np.uint64(blocks[at, 2]),
                    np.uint64(blocks[at, 3]),
                    np.uint64(blocks[at, 4]),
                )
                _apply(state, kind, a, b, c)
                while upcoming[at] < lanes:
                    word, shift = int(upcoming[at]) >> 6, np.uint64(int(upcoming[at]) & 63)
                    ideal = np.int64(0)
                    for k in range(width):
                        ideal = 2 * ideal + np.int64(state[blocks[at, 2 + k], word] >> shift & one)
                    draw, pattern = _uniform(stream), 1
                    while pattern < 8 and draw > thresholds[at, ideal, pattern]:
                        pattern += 1
                    for k in range(width):
                        flip = np.uint64((pattern & 7) >> (width - 1 - k) & 1)
                        state[blocks[at, 2 + k], word] ^= flip << shift
                    upcoming[at] += 1 + np.floor(-math.log(_uniform(stream)) * gaps[at])
                upcoming[at] -= lanes
            for k in range(len(read)):
                for word in range(WORDS):
                    carry, column = state[read[k], word], chunk * WORDS + word
                    for digit in range(len(counts)):
                        before = counts[digit, k, column]
                        counts[digit, k, column], carry = before ^ carry, before & carry
