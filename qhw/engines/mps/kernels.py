"""Running a schedule for many shots, which share their state until chance parts them.

The chain is in canonical form about the site that a step names. That site alone then gives the
chance of each error and outcome, and the weight that a split discards.
"""

import math

import numpy as np

from qhw.core.jit import kernel
from qhw.engines.mps.tensors import (
    acted_on,
    exchanged,
    identity,
    inner_kernel,
    merged,
    normalise,
    projected,
    split,
    weight_of,
    zeros,
)

# A step is (action, site, argument). EXCHANGE takes a bit, APPLY a block, a split the levels that
# stay on the left, and MEASURE a wire.
INSERT, DROP, MERGE, EXCHANGE, APPLY, SPLIT_LEFTWARDS, SPLIT_RIGHTWARDS, MEASURE = range(8)
# A factor is (kind, its first entry, its number of matrices, its column of the angles).
KRAUS, TURN, FADE = range(3)
# What `run` reports: multiplications, in all and before the first measurement; the steps done; the
# largest bond; the entries of all sites at their most; and the chance of no error.
WORK, WORK_UNMEASURED, STEPS_DONE, BOND, ENTRIES, ERROR_FREE, REPORTED = range(7)

_UNDECIDED = -1
_WORK_OF_A_STEP = 120  # allocating its sites, in multiplications


@kernel(nogil=True, error_model="numpy")
def run(
    steps: np.ndarray,
    blocks: np.ndarray,
    factors: np.ndarray,
    entries: np.ndarray,
    angles: np.ndarray,
    cutoff: float,
    most_bond: int,
    most_work: float,
    rng: np.random.Generator,
    bits: np.ndarray,
    report: np.ndarray,
) -> list[np.ndarray]:
    """Fills [shots, wires] of bits, with like shots side by side, and returns the last chain.

    It stops short if a bond or the work passes its most. A block is (levels, first factor, end of
    factors, whether it has errors).
    """
    error_free = [
        _through(_unit(blocks[at, 0]), blocks[at], factors, entries, angles, -1.0)
        for at in range(len(blocks))
    ]
    chain = [error_free[0] for _ in range(0)]
    read = np.empty(bits.shape[1], np.uint8)
    # Groups of shots that wait for their turn: the chain, and (step, shots, the branch they take).
    chains, groups = [chain], [(0, len(bits), _UNDECIDED)]
    filled, work, held = 0, 0.0, 0
    report[BOND] = report[ERROR_FREE] = 1
    while len(groups):
        chain, (first, shots, branch) = chains.pop(), groups.pop()
        for at in range(first, len(steps)):
            action, place, argument = steps[at, 0], steps[at, 1], steps[at, 2]
            report[STEPS_DONE], report[WORK] = at, work
            if report[BOND] > most_bond or work > most_work:
                return chain
            work += _WORK_OF_A_STEP
            if action == INSERT:
                chain.insert(place, identity(len(chain[place]) if place < len(chain) else 1, 2))
                continue
            site = chain[place]
            if action == DROP:
                chain.pop(place)
            elif action == MERGE:
                chain[place] = merged(site, chain.pop(place + 1))
                work += chain[place].size * site.shape[2]
            elif action == EXCHANGE:
                chain[place] = exchanged(site, argument)
            elif action in (SPLIT_LEFTWARDS, SPLIT_RIGHTWARDS):
                chain[place], second = split(site, argument, action == SPLIT_RIGHTWARDS, cutoff)
                chain.insert(place + 1, second)
                work += 3 * _WORK_OF_A_STEP + 2 * site.size * (1 + len(second))
                held = max(held, len(chain) * second.size)
                report[BOND], report[ENTRIES] = max(report[BOND], len(second)), held
            else:
                # Both have a usual branch, 0 or no error, and another.
                if action == MEASURE:
                    new = projected(site, 0)
                    report[WORK_UNMEASURED] = report[WORK_UNMEASURED] or work
                else:
                    new = acted_on(error_free[argument], site)
                work += site.size * site.shape[1]
                whole, chance = weight_of(site), 0.0
                if action == MEASURE or blocks[argument, 3]:
                    chance = 1 - weight_of(new) / whole
                if branch == _UNDECIDED:
                    others = _binomial(shots, chance, rng)
                    # The smaller group goes first, so that at most log2(shots) of them wait.
                    branch = int(others == shots or 0 < 2 * others < shots)
                    going = others if branch else shots - others
                    if going < shots:
                        chains.append(chain.copy())
                        groups.append((at, shots - going, 1 - branch))
                    shots = going
                if action == MEASURE:
                    read[argument] = branch
                    new = projected(site, 1) if branch else new
                elif branch:
                    if shots > 1:  # each has an error of its own
                        chains.append(chain.copy())
                        groups.append((at, shots - 1, branch))
                    shots, drawn = 1, rng.random() * chance * whole
                    new = _through(site, blocks[argument], factors, entries, angles, drawn)
                if action == APPLY:
                    report[ERROR_FREE] *= 1 - chance
                normalise(new)
                chain[place], branch = new, _UNDECIDED
        for shot in range(filled, filled + shots):
            for wire in range(len(read)):
                bits[shot, wire] = read[wire]
        filled += shots
    report[STEPS_DONE], report[WORK] = len(steps), work
    return chain


@inner_kernel
def _unit(levels: int) -> np.ndarray:
    matrix = zeros(1, levels, levels)
    for at in range(levels):
        matrix[0, at, at] = 1
    return matrix


@inner_kernel
def _through(
    site: np.ndarray,
    block: np.ndarray,
    factors: np.ndarray,
    entries: np.ndarray,
    angles: np.ndarray,
    drawn: float,
) -> np.ndarray:
    """The site after a block's factors, not normalised; without errors if `drawn` is negative.

    Lay the weights of all series of Kraus operators end to end, with each channel's errors before
    its first operator. This takes the series at `drawn`, and the one without errors lies last.
    """
    for at in range(block[1], block[2]):
        chosen = 0
        if drawn >= 0 and factors[at, 0] != TURN:
            for error in range(1, factors[at, 2]):
                matrix = _operator(factors[at], error, block[0], entries, angles)
                weight = weight_of(acted_on(matrix, site))
                if drawn < weight:
                    chosen = error
                    break
                drawn -= weight
        site = acted_on(_operator(factors[at], chosen, block[0], entries, angles), site)
    return site


@inner_kernel
def _operator(
    factor: np.ndarray, index: int, levels: int, entries: np.ndarray, angles: np.ndarray
) -> np.ndarray:
    kind, start, count, column = factor[0], factor[1], factor[2], factor[3]
    matrix = zeros(1, levels, levels)
    size = matrix.size
    if kind == TURN:
        cos, sin = math.cos(angles[column] / 2), math.sin(angles[column] / 2)
        for at in range(size):
            matrix.flat[at] = (
                cos * entries[start + size + at] + sin * entries[start + 2 * size + at]
            )
        return matrix
    scale = 1.0
    if kind == FADE:
        each = max(0.0, math.sin(angles[column])) / count
        scale = math.sqrt(each if index else 1 - each * (count - 1))
    for at in range(size):
        matrix.flat[at] = scale * entries[start + index * size + at]
    return matrix


@inner_kernel
def _binomial(trials: int, chance: float, rng: np.random.Generator) -> int:
    """By the geometric gaps between the rarer outcomes, which suits errors."""
    if chance <= 0 or chance >= 1:
        return 0 if chance <= 0 else trials
    if trials == 1:
        return int(rng.random() < chance)
    rate, rare, passed = math.log1p(-min(chance, 1 - chance)), -1, 0.0
    while passed <= trials:
        passed += 1 + np.floor(math.log1p(-rng.random()) / rate)
        rare += 1
    return rare if chance <= 0.5 else trials - rare
