"""The loops that carry a sum of Pauli strings backwards through a circuit.

A string is two bits a wire, in slots that a wire holds only from its first step to its last. It is
recognised by its mark, the XOR of a random word for each of its letters, so two of a step's n
strings are confused with a chance of n² / 2⁶⁵.
"""

import math
from typing import Any

import numpy as np

from qhw.core.jit import kernel

SLOTS_A_WORD = 32
PERMUTES, BRANCHES, SHORTENS = range(3)
"""What a step does: one string for one; several for one; or that, and a letter can become I."""

DONE, NEEDS_ROOM, OUT_OF_WORK = range(3)

_COMMON = [
    ("mark", "u8"),
    ("mean", "f8"),  # of its coefficient, over the rows
    ("variance", "f4"),
    ("scale", "f4"),  # on a tape, its coefficient is this times its node's value
    ("node", "i4"),
    ("weight", "i4"),
]
TERM = np.dtype(_COMMON, align=True)
CANDIDATE = np.dtype([*_COMMON, ("parent", "i4"), ("flip", "i4")], align=True)
ENTRY = np.dtype(
    [("mean", "f8"), ("variance", "f4"), ("flip", "i4"), ("growth", "i4"), ("slot", "i4")],
    align=True,
)
"""Of a transfer matrix. `flip` changes the letters, and `slot` is 0 if no angle changes it."""
EDGE = np.dtype([("child", "i4"), ("parent", "i4"), ("slot", "i4"), ("scale", "f4")])
STATE = np.dtype(
    [
        *((name, "i8") for name in ("step", "terms", "words", "edges", "nodes", "needs", "work")),
        *((name, "f8") for name in ("lost_squares", "lost_sum")),
    ]
)

# A branch this far below the threshold is not worth looking up, even to add to a larger term.
_NOT_WORTH_ADDING = 1 / 8**2
_SCANS_IN_A_BRANCH = 16
_NEW_NODE = -1


@kernel(nogil=True)
def propagate(
    steps: Any, entries: Any, least: Any, most_work: int, states: Any, room: Any, tape: Any
) -> int:
    """Goes on from `states[0]` until the circuit's start, or until it cannot.

    Args:
        least: For each weight of a string, the least mean square of a coefficient that is kept.
        tape: The edges, and for each node the share of its square that is dropped. Empty arrays
            record nothing.
    """
    wires, ends, kinds, first_rows, rows, fan_outs, letter_marks = steps
    (slot_of, taken, words, terms, touched, letters, _, _, _), edges = room, tape[0]
    state, marks = states[0], np.zeros(4 ** wires.shape[1], np.uint64)
    while state.step < len(kinds):
        step = state.step
        width, is_reached = 0, False
        while width < wires.shape[1] and wires[step, width] >= 0:
            is_reached |= slot_of[wires[step, width]] >= 0
            width += 1
        if not is_reached:
            state.step += 1
            continue
        on = wires[step, :width]
        count = _find(on, slot_of, words, state.terms, touched, letters)
        if count:
            state.needs = count * fan_outs[step]
            if kinds[step] == SHORTENS:
                state.needs += state.terms
            if state.terms + state.needs > len(terms):
                return NEEDS_ROOM
            if len(edges) and state.edges + state.needs > len(edges):
                return NEEDS_ROOM
            if state.work > most_work:
                return OUT_OF_WORK
            _take_slots(on, slot_of, taken, words, state)
            _mark_flips(on, letter_marks, marks)
            matrix = rows[first_rows[step] :], entries, marks
            state.work += state.terms // _SCANS_IN_A_BRANCH
            if kinds[step] == PERMUTES:
                _permute(on, slot_of, matrix, count, room)
                state.work += count // 2
            else:
                _branch(on, kinds[step], fan_outs[step], matrix, least, count, state, room, tape)
        for at in range(len(on)):
            if ends[step, at] and slot_of[on[at]] >= 0:
                taken[slot_of[on[at]]] = False
                slot_of[on[at]] = -1
        state.step += 1
    return DONE


@kernel(nogil=True)
def _find(on: Any, slot_of: Any, words: Any, size: int, touched: Any, letters: Any) -> Any:
    """Lists the terms with a letter on these wires, and those letters."""
    held = slot_of[on]
    held = held[held >= 0]
    first, second = held[0], held[-1]
    count = np.uint64(0)
    if len(held) <= 2:
        one, two = words[first // SLOTS_A_WORD], words[second // SLOTS_A_WORD]
        mask_one, mask_two = np.uint64(3) << _shift(first), np.uint64(3) << _shift(second)
        for term in range(np.uint64(size)):
            touched[count] = term
            count += np.uint64(((one[term] & mask_one) | (two[term] & mask_two)) != 0)
    else:
        for term in range(np.uint64(size)):
            found = np.uint64(0)
            for slot in held:
                found |= words[slot // SLOTS_A_WORD, term] >> _shift(slot) & np.uint64(3)
            touched[count] = term
            count += np.uint64(found != 0)
    letters[:count] = 0
    for at in range(len(on)):
        slot = slot_of[on[at]]
        if slot >= 0:
            word, shift = words[slot // SLOTS_A_WORD], _shift(slot)
            place = np.uint64(2 * (len(on) - 1 - at))
            for k in range(count):
                letters[k] |= (word[touched[k]] >> shift & np.uint64(3)) << place
    return np.int64(count)


@kernel(inline="always")
def _shift(slot: int) -> Any:
    return np.uint64(2 * (slot % SLOTS_A_WORD))


@kernel(nogil=True)
def _take_slots(on: Any, slot_of: Any, taken: Any, words: Any, state: Any) -> None:
    for wire in on:
        if slot_of[wire] < 0:
            slot = np.argmin(taken)
            slot_of[wire], taken[slot] = slot, True
            if slot // SLOTS_A_WORD == state.words:
                words[state.words, : state.terms] = 0
                state.words += 1


@kernel(nogil=True)
def _mark_flips(on: Any, letter_marks: Any, marks: Any) -> None:
    """What each change of the letters on these wires does to a mark."""
    for flip in range(4 ** len(on)):
        marks[flip] = 0
        for at in range(len(on)):
            marks[flip] ^= letter_marks[on[at], flip >> 2 * (len(on) - 1 - at) & 3]


@kernel(nogil=True)
def _permute(on: Any, slot_of: Any, matrix: Any, count: int, room: Any) -> None:
    rows, entries, marks = matrix
    _, _, words, terms, touched, letters, _, _, _ = room
    for k in range(np.uint64(count)):
        term, entry = terms[touched[k]], entries[rows[letters[k]]]
        term.mark ^= marks[np.uint32(entry.flip)]
        term.mean *= entry.mean
        term.variance *= entry.mean**2
        term.scale *= entry.mean
        term.weight += entry.growth
        letters[k] = entry.flip
    for at in range(len(on)):
        slot, place = slot_of[on[at]], np.uint64(2 * (len(on) - 1 - at))
        word, shift = words[slot // SLOTS_A_WORD], _shift(slot)
        for k in range(np.uint64(count)):
            word[touched[k]] ^= (letters[k] >> place & np.uint64(3)) << shift


@kernel(nogil=True)
def _branch(
    on: Any,
    kind: int,
    fan_out: int,
    matrix: Any,
    least: Any,
    count: int,
    state: Any,
    room: Any,
    tape: Any,
) -> None:
    """Replaces the touched terms by the sums of their branches that are large enough."""
    slot_of, _, words, terms, touched, _, candidates, table, spare = room
    first_edge, size = state.edges, 16
    while size < 2 * count * fan_out:
        size *= 2
    table[:size] = 0
    made = _add_branches(kind, matrix, least, 0, count, 0, size, state, room, tape)
    if kind == SHORTENS:
        more = _find_shortened(on, count, made, size, state.terms, room)
        made = _add_branches(kind, matrix, least, count, more, made, size, state, room, tape)
        count = more
    if len(tape[0]):
        _record(candidates[:made], least, first_edge, state, tape)
    kept = _sift(candidates[:made], least, state)

    # The new terms take the places of the old ones, and then places at the end.
    for k in range(count, kept):
        touched[k] = state.terms + k - count
    for at in range(state.words):
        word = words[at]
        for k in range(np.uint64(kept)):
            spare[k] = word[np.uint32(candidates[k].parent)]
        for position in range(len(on)):
            slot, place = slot_of[on[position]], np.uint64(2 * (len(on) - 1 - position))
            if slot // SLOTS_A_WORD == at:
                for k in range(np.uint64(kept)):
                    flip = np.uint64(candidates[k].flip) >> place & np.uint64(3)
                    spare[k] ^= flip << _shift(slot)
        for k in range(np.uint64(kept)):
            word[touched[k]] = spare[k]
    for k in range(np.uint64(kept)):
        term, new = terms[touched[k]], candidates[k]
        term.mark, term.mean, term.variance = new.mark, new.mean, new.variance
        term.scale, term.node, term.weight = new.scale, new.node, new.weight
    left = state.terms + kept - count
    _fill_holes(touched[kept:count], left, words[: state.words], terms)
    state.terms = left


@kernel(nogil=True)
def _add_branches(
    kind: int,
    matrix: Any,
    least: Any,
    start: int,
    stop: int,
    made: int,
    size: int,
    state: Any,
    room: Any,
    tape: Any,
) -> int:
    """Adds each branch of these touched terms to the candidate with its mark, or makes one."""
    rows, entries, marks = matrix
    _, _, _, terms, touched, letters, candidates, table, _ = room
    edges, leaks = tape
    mask, recording, edge_count = np.uint64(size - 1), len(edges) > 0, state.edges
    lost_squares, lost_sum, work = 0.0, 0.0, 0
    for k in range(np.uint64(start), np.uint64(stop)):
        term, row = terms[touched[k]], np.uint64(letters[k])
        square = term.mean**2 + term.variance
        negligible = _NOT_WORTH_ADDING * least[np.uint32(term.weight)]
        for at in range(rows[row], rows[row + np.uint64(1)]):
            entry = entries[at]
            mean = entry.mean * term.mean
            variance = entry.mean**2 * term.variance + entry.variance * square
            # Relaxation and misreading add up with one sign, however small each branch is.
            is_needed = (kind == SHORTENS and entry.growth < 0) or (recording and entry.slot > 0)
            if mean**2 + variance < negligible and not is_needed:
                lost_squares += mean**2 + variance
                lost_sum += math.sqrt(mean**2 + variance)
                if recording:
                    leaks[term.node] += (term.scale * entry.mean) ** 2
                continue
            work += 1
            mark = term.mark ^ marks[np.uint32(entry.flip)]
            place = _spread(mark) & mask
            while table[place] and candidates[table[place] - np.uint32(1)].mark != mark:
                place = (place + np.uint64(1)) & mask
            if table[place]:
                new = candidates[table[place] - np.uint32(1)]
                new.mean += mean
                new.variance += variance
                new.node = _NEW_NODE
            else:
                new = candidates[np.uint64(made)]
                made += 1
                table[place] = made
                new.mark, new.mean, new.variance = mark, mean, variance
                new.parent, new.flip, new.weight = (
                    touched[k],
                    entry.flip,
                    term.weight + entry.growth,
                )
                # While it has one fixed branch, it needs no node of its own.
                new.node, new.scale = (
                    _NEW_NODE if entry.slot else term.node,
                    term.scale * entry.mean,
                )
            if recording:
                edge = edges[np.uint64(edge_count)]
                edge.child, edge.parent, edge.slot = table[place] - 1, term.node, entry.slot
                edge.scale = term.scale if entry.slot else term.scale * entry.mean
                edge_count += 1
    state.edges = edge_count
    state.lost_squares += lost_squares
    state.lost_sum += lost_sum
    state.work += work + (stop - start) // 2
    return made


@kernel(inline="always")
def _spread(mark: Any) -> Any:
    """Marks are linear in the letters, so their own bits would crowd parts of a table."""
    return mark * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)


@kernel(nogil=True)
def _find_shortened(on: Any, count: int, made: int, size: int, total: int, room: Any) -> int:
    """Adds to the touched terms those without a letter here that a candidate has become."""
    _, _, _, terms, touched, letters, candidates, table, spare = room
    mask, end = np.uint64(size - 1), np.uint64(count)
    # A sieve, with a byte for each of many places, spares most terms the look-up.
    sieve, sieve_mask = spare.view(np.uint8), np.uint64(4 * size - 1)
    while sieve_mask >= len(sieve):
        sieve_mask >>= np.uint64(1)
    sieve[: sieve_mask + np.uint64(1)] = 0
    for k in range(np.uint64(made)):
        new = candidates[k]
        if new.weight < terms[np.uint32(new.parent)].weight:
            sieve[_spread(new.mark) & sieve_mask] = 1
    start: Any = 0
    for k in range(count + 1):  # the touched terms are in order, and the others lie between
        stop = np.int64(touched[k]) if k < count else total
        for term in range(np.uint64(start), np.uint64(stop)):
            touched[end] = term
            end += np.uint64(sieve[_spread(terms[term].mark) & sieve_mask])
        start = stop + 1
    found = count
    for k in range(count, np.int64(end)):
        mark = terms[touched[k]].mark
        place = _spread(mark) & mask
        while table[place] and candidates[table[place] - np.uint32(1)].mark != mark:
            place = (place + np.uint64(1)) & mask
        if table[place]:
            touched[found], letters[found] = touched[k], 0
            found += 1
    return found


@kernel(inline="always")
def _is_kept(new: Any, least: Any) -> bool:
    return (new.mean**2 + new.variance >= least[np.uint32(new.weight)]) | (new.weight == 0)


@kernel(nogil=True)
def _record(candidates: Any, least: Any, first_edge: int, state: Any, tape: Any) -> None:
    """Gives nodes to the candidates that need one, and keeps only the edges into those."""
    edges, leaks = tape
    first_node = nodes = state.nodes
    for new in candidates:
        if new.node == _NEW_NODE:
            new.node, new.scale, leaks[nodes] = nodes, 1, 0
            nodes += 1
        leaks[np.uint32(new.node)] += new.scale**2 * (not _is_kept(new, least))
    end = np.uint64(first_edge)
    for at in range(np.uint64(first_edge), np.uint64(state.edges)):
        child = candidates[np.uint32(edges[at].child)].node
        edges[end] = edges[at]
        edges[end].child = child
        end += np.uint64(child >= first_node)
    state.edges, state.nodes = end, nodes


@kernel(nogil=True)
def _sift(candidates: Any, least: Any, state: Any) -> Any:
    kept, lost_squares, lost_sum = np.uint64(0), 0.0, 0.0
    for k in range(np.uint64(len(candidates))):
        new = candidates[k]
        keep = _is_kept(new, least)
        lost = (new.mean**2 + new.variance) * (not keep)
        lost_squares += lost
        lost_sum += math.sqrt(lost)
        candidates[kept] = new
        kept += np.uint64(keep)
    state.lost_squares += lost_squares
    state.lost_sum += lost_sum
    return np.int64(kept)


@kernel(nogil=True)
def _fill_holes(holes: Any, left: int, words: Any, terms: Any) -> None:
    """Moves the terms beyond the first `left` into the holes among those."""
    for hole in holes:
        terms[hole].weight = -1
    last = left
    for hole in holes:
        if hole < left:
            while terms[last].weight < 0:
                last += 1
            terms[hole] = terms[last]
            for at in range(len(words)):
                words[at, hole] = words[at, last]
            last += 1
