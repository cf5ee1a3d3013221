"""Spreads NumPy work over the cores that this process may use."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from math import ceil, inf
from typing import TYPE_CHECKING, TypeVar

from rocsweep.core.errors import InputError
from rocsweep.core.machine import cpu_quota
from rocsweep.core.scratch import reusing_buffers
from rocsweep.core.types import Array

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

Item = TypeVar("Item")
Out = TypeVar("Out")

# Rows in a block: few enough to stay in cache, enough to hide the cost of a Python call.
BLOCK = 1 << 16
_MOST = 8  # threads by default: 16 were slower than 8 on every task that was measured

_busy = ContextVar("busy", default=False)  # Every thread has work already, so start no more.
_allowed = ContextVar("allowed", default=inf)


def available() -> int:
    """The cores that the affinity mask and any quota allow, unless `ROCSWEEP_THREADS` is set."""
    if _busy.get():
        return 1
    if setting := os.environ.get("ROCSWEEP_THREADS"):
        if not setting.strip().isdecimal() or int(setting) < 1:
            raise InputError(f"ROCSWEEP_THREADS is {setting!r}. Set it to 1 or more, or unset it.")
        return int(setting)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return ceil(min(cores or 1, cpu_quota(), _allowed.get(), _MOST))


@contextmanager
def at_most(cores: int) -> Iterator[None]:
    """For work that shares its machine, as a Spark task does."""
    token = _allowed.set(cores)
    try:
        yield
    finally:
        _allowed.reset(token)


@cache
def _pool(process: int, workers: int) -> "ThreadPoolExecutor":
    """Keyed by process id, because a forked child inherits the pool but not its threads."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(workers, thread_name_prefix="rocsweep")


def each(work: Callable[[Item], Out], items: Sequence[Item], size: float = inf) -> list[Out]:
    """`[work(item) for item in items]`, on several threads unless `size`, in values, is small.

    The caller works too, and waits only for helpers that have started, so calls may nest and may
    come from many threads at once.
    """
    if len(items) < 2 or size < BLOCK:
        return [work(item) for item in items]
    if (threads := available()) == 1:
        with reusing_buffers():
            return [work(item) for item in items]
    results: dict[int, Out] = {}
    waiting = deque(enumerate(items))

    def drain() -> None:
        _busy.set(len(items) >= threads)
        try:
            with reusing_buffers():
                while True:
                    try:
                        index, item = waiting.popleft()
                    except IndexError:
                        return
                    results[index] = work(item)
        finally:
            waiting.clear()  # After an error or Ctrl-C the other threads stop at their next item.

    pool = _pool(os.getpid(), threads - 1)
    helpers = [pool.submit(copy_context().run, drain) for _ in range(min(threads, len(items)) - 1)]
    copy_context().run(drain)
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[index] for index in range(len(items))]


def in_blocks(work: Callable[[slice], Out], length: int) -> list[Out]:
    """Run `work` on each stretch of `range(length)`, for a few cheap passes over long arrays."""
    size = 2 * BLOCK
    if length <= size:
        return [work(slice(0, length))]
    return each(work, [slice(at, min(at + size, length)) for at in range(0, length, size)])


def in_rows(work: Callable[[Array], Out], matrix: Array) -> list[Out]:
    """Run `work` on each few rows of a matrix, along the axis before its last."""
    height = max(2 * BLOCK // max(matrix.shape[-1], 1), 1)
    return each(
        lambda at: work(matrix[..., at : at + height, :]),
        range(0, max(matrix.shape[-2], 1), height),
    )


def sort_in_place(keys: Array, alike: str | None = None) -> None:
    """Sort along the last axis. A long array is cut at its quantiles, a part for each thread.

    `alike` is another type in which the same bits have the same order, to cut in.
    """

    def divide(part: tuple[Array, int]) -> None:
        values, threads = part
        if threads == 1 or len(values) < BLOCK:
            values.sort()
            return
        left = threads // 2
        middle = len(values) * left // threads
        values.view(alike or values.dtype).partition(middle)
        each(divide, [(values[:middle], left), (values[middle:], threads - left)])

    if keys.shape[-1] < BLOCK or keys.ndim > 1:
        keys.sort()
    else:
        divide((keys, available()))
