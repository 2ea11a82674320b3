"""Running kernels that release the interpreter's lock on all cores."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


def cores() -> int:
    """The cores this process may use, or fewer if OMP_NUM_THREADS says so."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(allowed or 1, int(asked))) if asked.isdecimal() else allowed or 1


def openmp_cores() -> int:
    """One in a forked process, where OpenMP would wait for ever for the parent's threads."""
    return 1 if _forked else cores()


def map_in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The calling thread takes a share too, so a single item costs no hand-over. Do not nest it."""
    threads = min(cores(), len(items)) if len(items) > 1 else 1

    def share(first: int) -> list[Result]:
        return [function(item) for item in items[first::threads]]

    others = [_pool().submit(share, first) for first in range(1, threads)]
    shares = [share(0), *(other.result() for other in others)]
    return [shares[at % threads][at // threads] for at in range(len(items))]


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For loops that mix small products with threaded kernels: BLAS's idle threads keep spinning."""
    with _libraries().limit(limits=1, user_api="blas"):
        yield


_libraries = cache(ThreadpoolController)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(1, cores() - 1), thread_name_prefix="qhw")


_forked = False


def _after_fork() -> None:
    global _forked
    _forked = True
    _pool.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
