"""One sum of strings, carried to the start of the circuit at one threshold."""

from typing import NamedTuple

import numpy as np

from qhw.core import limits
from qhw.core.errors import LimitError
from qhw.engines.pauli import kernels
from qhw.engines.pauli.steps import Steps

_FIRST_ROOM = 2**14
_BYTES_A_TERM, _BYTES_A_TAPED_EDGE = 104, 84  # beside the strings' words; with a replay's nodes
# A short string is more likely to end up counting. Each letter that it has fewer than the longest
# lowers its threshold, as a square, by this factor.
_FOR_EACH_LETTER, _LONGEST = 1.5, 10


class Strings(NamedTuple):
    """A weighted sum of Pauli strings.

    Attributes:
        letters: [strings, wires], with 0 to 3 for I, X, Y and Z.
    """

    letters: np.ndarray
    weights: np.ndarray


class Tape(NamedTuple):
    """What `replay` runs. The value is `scale` times that of the node `end`."""

    edges: np.ndarray
    leaks: np.ndarray
    end: int
    scale: float


class Propagated(NamedTuple):
    """
    Attributes:
        value: For the mean of the rows' entries.
        lost_squares, lost_sum: Over the sizes of the coefficients that were dropped.
        work: In branches.
    """

    value: float
    lost_squares: float
    lost_sum: float
    work: int
    tape: Tape | None


class TooMuchWorkError(LimitError):
    """The propagation was given up, for its work or its memory."""

    def __str__(self) -> str:
        return "Pauli propagation is past its limit of work or memory. Allow more with tolerance=."


def propagated(
    steps: Steps,
    entries: np.ndarray,
    strings: Strings,
    threshold: float,
    most_work: float,
    *,
    recording: bool,
) -> Propagated:
    width, states = len(steps.ranks), np.zeros(1, kernels.STATE)
    state = states[0]
    least = threshold**2 * _FOR_EACH_LETTER ** np.minimum(np.arange(width + 1.0) - _LONGEST, 0)
    slot_of, taken, words, terms = _started(steps, strings, state)
    edges, leaks = np.empty(0, kernels.EDGE), np.zeros(1, np.float32)
    room: tuple[np.ndarray, ...] = ()
    while True:
        size, used = _room_for(state["terms"] + state["needs"]), state["terms"]
        length = _room_for(state["edges"] + state["needs"]) if recording else 0
        needed = size * (_BYTES_A_TERM + 8 * len(words)) + length * _BYTES_A_TAPED_EDGE
        if needed > limits.WORKSPACE_BYTES:
            raise TooMuchWorkError
        if not room or size > len(terms):
            words, terms = _grown(words, size, used), _grown(terms, size, used)
            room = slot_of, taken, words, terms, *_scratch(size)
        if length > len(edges):
            edges = _grown(edges, length, state["edges"])
            leaks = _grown(leaks, length + 1, state["nodes"])
        status = kernels.propagate(
            steps.arrays, entries, least, int(min(most_work, 2**62)), states, room, (edges, leaks)
        )
        if status == kernels.OUT_OF_WORK:
            raise TooMuchWorkError
        if status == kernels.DONE:
            break
    # All that can be left is the identity.
    value, end, scale = terms[["mean", "node", "scale"]][0].item() if state["terms"] else (0, -1, 0)
    tape = Tape(edges[: state["edges"]], leaks[: state["nodes"]], end, scale) if recording else None
    return Propagated(value, state["lost_squares"], state["lost_sum"], int(state["work"]), tape)


def _started(steps: Steps, strings: Strings, state: np.void) -> tuple[np.ndarray, ...]:
    """The slot of each wire, whether each slot is taken, and the strings' words and terms."""
    letters, weights = strings
    width, wires = letters.shape[1], np.flatnonzero(letters.any(axis=0))
    slot_of = np.full(width, -1)
    slot_of[wires] = slots = np.arange(len(wires))
    words = np.zeros((-(-width // kernels.SLOTS_A_WORD), len(letters)), np.uint64)
    word, place = np.divmod(slots, kernels.SLOTS_A_WORD)
    shifted = letters[:, wires].astype(np.uint64) << (2 * place).astype(np.uint64)
    np.bitwise_or.at(words, word, shifted.T)
    terms = np.zeros(len(letters), kernels.TERM)
    terms["mark"] = np.bitwise_xor.reduce(steps.letter_marks[wires, letters[:, wires]], axis=1)
    terms["mean"], terms["scale"], terms["weight"] = weights, weights, (letters > 0).sum(axis=1)
    state["terms"], state["nodes"], state["words"] = len(terms), 1, word.max(initial=0) + 1
    return slot_of, np.arange(width) < len(wires), words, terms


def _room_for(count: int) -> int:
    return max(_FIRST_ROOM, 2 ** int(count).bit_length())


def _grown(array: np.ndarray, size: int, used: int) -> np.ndarray:
    """Along its last axis."""
    grown = np.empty((*array.shape[:-1], size), array.dtype)
    grown[..., :used].view(np.uint8)[...] = array[..., :used].view(np.uint8)
    return grown


def _scratch(size: int) -> tuple[np.ndarray, ...]:
    """The touched terms, their letters, the candidates, their hash table, and a spare row."""
    touched, letters = np.empty((2, size + 1), np.uint32)
    candidates, table = np.empty(size, kernels.CANDIDATE), np.empty(4 * size, np.uint32)
    return touched, letters, candidates, table, np.empty(size, np.uint64)
