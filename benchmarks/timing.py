"""Timing and printing."""

import math
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any


def once(function: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def timed(function: Callable[[], Any], budget: float = 0.5, most: int = 200) -> tuple[float, Any]:
    """The median seconds after one call to warm up, and the result. A slow call is made once."""
    first, result = once(function)
    if first > 4:
        return first, result
    times = [once(function)[0]]
    while sum(times) < budget and len(times) < most:
        times.append(once(function)[0])
    return statistics.median(times), result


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
    if math.isnan(theirs):
        return "not run"
    return f"{theirs / ours:,.{0 if theirs > 20 * ours else 1}f}x"


def table(title: str, headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Markdown, a row at a time."""
    print(f"\n{title}\n\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
