"""No silent wait: a job states its needs first, and says on stderr how far it is once it is slow.

A job runs inside `with Waiting(...)`, and engines loop over `ticking(...)`. Loops nest: each turn of
one is the whole of the next. A job inside another is only a part of that one's progress.
"""

import sys
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import accumulate, pairwise
from typing import TypeVar

from qhw.core import limits
from qhw.core.errors import LimitError

Item = TypeVar("Item")

PATIENCE = 3.0
"""Seconds before the first word. `math.inf` keeps every job quiet."""

_REDRAW_SECONDS, _MOST_SECONDS_BETWEEN_LINES = 0.5, 60
_WATCHED_FROM = 0.1  # times the patience: a thread would slow a shorter job
_ANNOUNCED_FROM = 10  # times the patience: one long call to qsim lets no other thread speak
_UNITS = ((2 * 86_400, 86_400, "days"), (7_200, 3_600, "hours"), (120, 60, "min"), (0, 1, "s"))


def require_within_limits(seconds: float, memory: float, parts: Mapping[str, int]) -> None:
    """Refuses a job that needs more than the limits, in seconds and bytes.

    Args:
        parts: What its time grows in proportion to, such as {"rows": 64}.
    """
    if memory > limits.JOB_BYTES:
        raise LimitError(
            f"The job would need about {memory / 2**30:,.1f} GiB, past the limit of "
            f"{limits.JOB_BYTES / 2**30:,.1f} GiB. {limits.JOB_BYTES / memory:.0%} of it would fit: "
            "use fewer shots a call or fewer qubits, or raise qhw.core.limits.JOB_BYTES."
        )
    if seconds > limits.JOB_SECONDS:
        share = limits.JOB_SECONDS / seconds
        fewer = [
            f"{int(count * share):,} of its {count:,} {name}"
            for name, count in parts.items()
            if count * share >= 1
        ]
        fits = " or ".join(fewer) or f"1/{1 / share:,.0f} of the work, on fewer qubits or gates,"
        raise LimitError(
            f"The job would take about {_in_words(seconds)}, past the limit of "
            f"{_in_words(limits.JOB_SECONDS)}. About {fits} would fit. To run all of it, raise "
            "qhw.core.limits.JOB_SECONDS."
        )


class Waiting:
    """The context in which a job runs.

    Args:
        what: As in "sampling".
        seconds: An estimate, which serves until the ticks give a better one.
    """

    def __init__(self, what: str, seconds: float) -> None:
        self._what, self._expected = what, seconds
        self.loops: list[list[float]] = []  # where each one's turn starts and ends, from 0 to 1
        self._done, self._shown = 0.0, ""
        self._watcher: tuple[threading.Thread, threading.Event] | None = None

    def __enter__(self) -> None:
        self._token = None
        if _current.get() is not None:
            return
        self._token = _current.set(self)
        self._start = time.monotonic()
        self._due = self._start + PATIENCE
        if self._expected > _ANNOUNCED_FROM * PATIENCE:
            self._show(self._start)
        if self._expected > _WATCHED_FROM * PATIENCE:
            self._watch()

    def __exit__(self, failure: type | None, *_: object) -> None:
        if self._token is None:
            return
        _current.reset(self._token)
        if self._watcher:
            thread, over = self._watcher
            over.set()
            thread.join()
        if self._shown and _can_redraw():
            _write(f"\r{' ' * len(self._shown)}\r")
        elif self._shown and failure is None:
            _write(f"qhw: {self._what}, done in {_in_words(time.monotonic() - self._start)}\n")

    def tick(self) -> None:
        """A job that is slower than expected gets its watcher here."""
        start, width = 0.0, 1.0
        for low, high in self.loops:
            start, width = start + width * low, width * (high - low)
        self._done = max(self._done, start)
        if not self._watcher and time.monotonic() > self._start + _WATCHED_FROM * PATIENCE:
            self._watch()

    def _watch(self) -> None:
        """A thread of its own speaks, so that a long step between two ticks is not silent."""
        over = threading.Event()

        def speak() -> None:
            while not over.wait(min(self._due - time.monotonic(), _MOST_SECONDS_BETWEEN_LINES)):
                if (now := time.monotonic()) >= self._due:
                    self._show(now)

        self._watcher = threading.Thread(target=speak, name="qhw-progress", daemon=True), over
        self._watcher[0].start()

    def _show(self, now: float) -> None:
        spent, done = now - self._start, self._done
        left = spent * (1 - done) / done if done else self._expected - spent
        words = [f"qhw: {self._what}"]
        if spent > 0:
            words.append(f"{_in_words(spent)} so far")
        if done > 0:
            words.append(f"{min(done, 0.99):.0%} done")
        if left >= 1:
            words.append(f"about {_in_words(left)} left")
        line = ", ".join(words)
        if _can_redraw():
            _write(f"\r{line.ljust(len(self._shown))}")
            self._due = now + _REDRAW_SECONDS
        else:
            _write(f"{line}\n")
            self._due = now + min(max(spent, PATIENCE), _MOST_SECONDS_BETWEEN_LINES)
        self._shown = line


_current: ContextVar[Waiting | bool | None] = ContextVar("waiting", default=None)
"""False where the caller shows progress of its own."""


def ticking(
    items: Collection[Item],
    weights: Sequence[float] | None = None,
    within: tuple[float, float] = (0.0, 1.0),
) -> Iterable[Item]:
    """The items, each a share of the work: an equal one, or in proportion to its weight.

    Args:
        within: The stretch of the work that they make up, if not all of it.
    """
    waiting = _current.get()
    if not isinstance(waiting, Waiting) or (len(items) < 2 and within == (0, 1)):
        return items
    return _ticking(waiting, items, weights, *within)


@contextmanager
def stretch(start: float, end: float) -> Iterator[None]:
    """For a step that is that stretch of the work, from 0 to 1."""
    for _ in ticking([None], within=(start, end)):
        yield


def tick() -> None:
    """For a loop that cannot know how far it is: the job is still running."""
    if isinstance(waiting := _current.get(), Waiting):
        waiting.tick()


@contextmanager
def quiet() -> Iterator[None]:
    """For a caller that shows progress of its own. The limits still hold."""
    token = _current.set(False)
    try:
        yield
    finally:
        _current.reset(token)


def _ticking(
    waiting: Waiting,
    items: Collection[Item],
    weights: Sequence[float] | None,
    start: float,
    end: float,
) -> Iterator[Item]:
    edges = list(accumulate(weights, initial=0.0)) if weights else range(len(items) + 1)
    scale, turn = (end - start) / (edges[-1] or 1), [0.0, 0.0]
    waiting.loops.append(turn)
    try:
        for item, (low, high) in zip(items, pairwise(edges), strict=True):
            turn[:] = start + low * scale, start + high * scale
            waiting.tick()
            yield item
    finally:
        waiting.loops = [loop for loop in waiting.loops if loop is not turn]


def _can_redraw() -> bool:
    """In a terminal or a notebook, but not in a log."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or (sys.stderr is not None and sys.stderr.isatty())


def _write(text: str) -> None:
    if sys.stderr is not None:
        with suppress(OSError):  # a closed pipe is no reason to lose the result
            print(text, end="", file=sys.stderr, flush=True)


def _in_words(seconds: float) -> str:
    size, name = next((size, name) for least, size, name in _UNITS if seconds >= least)
    return f"{seconds / size:,.0f} {name}"
