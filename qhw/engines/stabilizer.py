"""Shots of Clifford gates under Pauli noise, at any width and any entanglement.

The stabilizers give one possible outcome. Each shot differs from it by a Pauli string, its frame,
which starts as random Zs and collects errors (Gidney, Quantum 5, 497). Strings are columns of
letters, with 0 to 3 for I, X, Y and Z, so that a product is an exclusive or.
"""

from collections.abc import Iterator
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

from qhw.core import limits
from qhw.core.errors import InputError, QhwError
from qhw.core.progress import ticking
from qhw.engines.protocol import Batch, Engine, Job, Reading
from qhw.noise import Fade, Program, Turn, transfer_matrix

_X, _Y, _Z = 1, 2, 3
_COMMUTES = np.array([[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]])
_ROUNDING = 1e-12
_FEWEST_QUBITS = 14  # on fewer, a whole distribution is as quick
_SHOTS_AT_ONCE = 2**15
_SECONDS_A_STEP, _SECONDS_A_LETTER = 10e-6, 5e-9


class _Clifford(NamedTuple):
    """For each string on its wires: [wire, string] of its image's letters, and whether −1 is gained."""

    letters: np.ndarray
    negated: np.ndarray


class _Errors(NamedTuple):
    """The chances of the strings other than the identity, added up in order."""

    edges: np.ndarray


_Step = tuple[tuple[int, ...], _Clifford | _Errors]


class Stabilizer(Engine):
    name, noisy, most_qubits = "stabilizer", True, limits.DEVICE_QUBITS
    for_shots = True

    def refusal(self, job: Job, batch: Batch) -> QhwError | None:
        if not self.is_exact(batch) or _steps(job.program) is None:
            return self._misused()
        return super().refusal(job, batch)

    def is_exact(self, batch: Batch) -> bool:
        return batch.shots is not None and not batch.gradient

    def is_meant_for(self, job: Job, batch: Batch) -> bool:
        return len(job.program.wires) >= _FEWEST_QUBITS and self.supports(job, batch)

    def cost(self, job: Job, batch: Batch) -> float:
        steps = len(job.program.ops) + len(job.program.wires)
        return (
            len(batch.angles) * steps * (_SECONDS_A_STEP + (batch.shots or 0) * _SECONDS_A_LETTER)
        )

    def expectations(self, job: Job, batch: Batch) -> Reading:
        raise self._misused()

    def sample(self, job: Job, batch: Batch) -> Iterator[np.ndarray]:
        program, steps, shots, rng = job.program, _steps(job.program), batch.shots, batch.rng()
        assert shots is not None and steps is not None
        width, measured = len(program.wires), list(program.measured)
        one = program.derived("an outcome", lambda: _an_outcome(steps, width))[measured]

        def bits(count: int) -> np.ndarray:
            frames = _Z * rng.integers(2, size=(width, count), dtype=np.uint8)
            for wires, step in steps:
                if isinstance(step, _Clifford):
                    _conjugate(frames, wires, step)
                else:
                    _add_errors(frames, wires, step, rng)
            return _has_x(frames[measured]).T ^ one

        for _ in ticking(batch.angles):
            starts = ticking(range(0, shots, _SHOTS_AT_ONCE))
            yield np.concatenate([bits(min(_SHOTS_AT_ONCE, shots - at)) for at in starts])[None]

    def _misused(self) -> QhwError:
        return InputError(
            f"The engine {self.name} gives only shots, of Clifford gates without symbols and of "
            "Pauli noise. Leave engine= out."
        )


def _steps(program: Program) -> list[_Step] | None:
    """None if any is neither a Clifford gate nor a Pauli channel."""

    def translated() -> list[_Step] | None:
        steps = []
        for op in program.ops:
            if isinstance(op, Turn | Fade) or len(op.qubits) > 2:
                return None
            if (step := _step(transfer_matrix(op).tobytes(), len(op.qubits))) is None:
                return None
            steps.append((op.qubits, step))
        return steps

    return program.derived("stabilizer steps", translated)


@lru_cache(maxsize=512)
def _step(transfer: bytes, wires: int) -> _Clifford | _Errors | None:
    matrix = np.frombuffer(transfer).reshape(4**wires, -1)
    images = np.abs(matrix).argmax(axis=0)
    signs = matrix[images, np.arange(len(matrix))].round()
    if signs.all() and np.abs(matrix - np.eye(len(matrix))[:, images] * signs).max() < _ROUNDING:
        return _Clifford(np.array(np.unravel_index(images, (4,) * wires), np.uint8), signs < 0)
    if np.abs(matrix - np.diag(matrix.diagonal())).max() < _ROUNDING:
        chances = reduce(np.kron, [_COMMUTES] * wires) @ matrix.diagonal() / len(matrix)
        return _Errors(np.cumsum(np.maximum(chances[1:], 0)))
    return None


def _conjugate(strings: np.ndarray, wires: tuple[int, ...], gate: _Clifford) -> np.ndarray:
    """In place. Returns what each string was on the wires."""
    before = reduce(lambda high, low: 4 * high + low, (strings[w] for w in wires)).astype(np.intp)
    for wire, letters in zip(wires, gate.letters, strict=True):
        strings[wire] = letters.take(before)
    return before


def _add_errors(
    frames: np.ndarray, wires: tuple[int, ...], errors: _Errors, rng: np.random.Generator
) -> None:
    drawn = rng.random(frames.shape[1:])
    hit = np.flatnonzero(drawn < errors.edges[-1])
    strings = (1 + np.searchsorted(errors.edges, drawn[hit], side="right")).astype(np.uint8)
    for place, wire in enumerate(reversed(wires)):
        frames[wire, hit] ^= strings >> 2 * place & 3


def _has_x(letters: np.ndarray) -> np.ndarray:
    return ((letters == _X) | (letters == _Y)).view(np.uint8)


def _an_outcome(steps: list[_Step], width: int) -> np.ndarray:
    """Bits that the circuit can give without noise: they satisfy each stabilizer that has no X."""
    strings, negated = _Z * np.eye(width, dtype=np.uint8), np.zeros(width, bool)
    for wires, step in steps:
        if isinstance(step, _Clifford):
            negated ^= step.negated[_conjugate(strings, wires, step)]
    # Gaussian elimination on i^phase X^x Z^z, with x in the high bits of one number.
    masks = np.packbits(np.r_[strings >= _Y, _has_x(strings)].T, axis=1, bitorder="little")
    phases = 2 * negated + (strings == _Y).sum(axis=0)
    by_highest_bit: dict[int, tuple[int, int]] = {}
    for packed, phase in zip(masks, phases.tolist(), strict=True):
        mask = int.from_bytes(packed.tobytes(), "little")
        while mask.bit_length() in by_highest_bit:
            other, its_phase = by_highest_bit[mask.bit_length()]
            mask, phase = mask ^ other, phase + its_phase + 2 * (mask & other >> width).bit_count()
        by_highest_bit[mask.bit_length()] = mask, phase % 4
    bits = 0
    for wire in range(width):
        mask, phase = by_highest_bit.get(wire + 1, (0, 0))
        bits |= (phase // 2 + (mask & bits).bit_count()) % 2 << wire
    return np.array([bits >> wire & 1 for wire in range(width)], np.uint8)
