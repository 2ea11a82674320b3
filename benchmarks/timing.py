"""Timing and printing."""

import multiprocessing
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

Call = Callable[[], Any]

LIMIT = 15
"""Seconds after which a peer's call is stopped."""


class Timing(NamedTuple):
    """A tool's fastest method. If none finished, `seconds` is the limit and `result` is None."""

    seconds: float
    method: str
    result: Any


def once(function: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def timed(function: Callable[[], Any], budget: float = 0.5, most: int = 200) -> tuple[float, Any]:
    """The median seconds after one call to warm up, and the result. A slow call is made once."""
    first, result = once(function)
    return (first if first > 4 else _median(function, budget, most)), result


def _median(function: Call, budget: float, most: int) -> float:
    times = [once(function)[0]]
    while sum(times) < budget and len(times) < most:
        times.append(once(function)[0])
    return statistics.median(times)


def in_a_fork(function: Call) -> Any:
    """Its result, or None if its alarm went off.

    OpenMP's threads do not survive a fork, so the calling process must never have started them.
    """
    receiving, sending = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=lambda: sending.send(function()))
    child.start()
    sending.close()
    try:
        result = receiving.recv()
    except EOFError:
        result = None
    child.join()
    if child.exitcode not in (0, -signal.SIGALRM):
        raise RuntimeError(f"A measurement failed with the exit code {child.exitcode}.")
    return result


def fastest(
    methods: dict[str, Callable[[], Call]], limit: float = LIMIT, most: int = 200
) -> Timing:
    """Each method builds the call to time. One that is clearly behind an earlier one is stopped."""

    def measure(build: Callable[[], Call], allowed: float) -> tuple[float, Any]:
        call = build()
        signal.setitimer(signal.ITIMER_REAL, allowed)
        first, result = once(call)
        signal.setitimer(signal.ITIMER_REAL, 0)
        return (first if first > 2 else _median(call, 0.2, most)), result

    best = Timing(limit, "", None)
    for method, build in methods.items():
        allowed = min(limit, 1.5 * best.seconds + 0.25)  # a first call also has to warm up
        found = in_a_fork(partial(measure, build, allowed))
        if found and found[0] < best.seconds:
            best = Timing(found[0], method, found[1])
    return best


def in_a_process(setup: str, statement: str, **options: Any) -> tuple[float, str]:
    """The seconds that the statement takes in a new interpreter, and that process's peak memory."""
    code = (
        f"{setup}\nimport time\nstart = time.perf_counter()\n{statement}\n"
        "print(time.perf_counter() - start, open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    if ran.returncode:
        raise RuntimeError(ran.stderr)
    seconds, kibibytes = ran.stdout.split()[-2:]
    return float(seconds), f"{int(kibibytes) / 1024:,.0f} MiB"


def shown(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def ratio(theirs: float, ours: float) -> str:
    """How many times as long the peer takes. A loss for qhw is in bold."""
    times = theirs / ours
    return f"**{times:.2f}x**" if times < 1 else f"{times:,.{0 if times > 20 else 1}f}x"


def beside(peer: Timing, ours: float) -> str:
    if peer.result is None:
        return f"over {ratio(peer.seconds, ours)}"
    return f"{ratio(peer.seconds, ours)} ({peer.method})"


def table(title: str, headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Markdown, a row at a time."""
    print(f"\n{title}\n\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def run_tables(**tables: Call) -> None:
    """Prints the tables that the command line names, or all of them."""
    names = sys.argv[1:] or list(tables)
    if not tables.keys() >= set(names):
        sys.exit(f"This group's tables are: {', '.join(tables)}.")
    for name in names:
        tables[name]()
