"""A progress bar on standard error, for long work watched from a terminal."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_PATIENCE = 1.0  # seconds before a bar appears
_ONE_BAR = threading.Lock()


@contextmanager
def progress(title: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yield a function, safe on any thread, to call with each amount of work done."""
    began, lock, done = time.monotonic(), threading.Lock(), 0.0
    watched = sys.stderr is not None and sys.stderr.isatty()
    bar = None

    def advance(amount: float) -> None:
        nonlocal bar, done
        with lock:
            done += amount
            due = watched and bar is None and time.monotonic() - began > _PATIENCE
            if due and _ONE_BAR.acquire(blocking=False):
                from rich.console import Console
                from rich.progress import Progress

                stack.callback(_ONE_BAR.release)
                bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
                bar.add_task(title, total=total)
            if bar is not None:
                bar.update(bar.task_ids[0], completed=done)

    with ExitStack() as stack:
        yield advance
