"""What this process may use: its container's limits, and whether a fork has cost it Polars."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from math import inf
from pathlib import Path

from rocsweep.core.errors import InputError

_OWN, _GROUPS = Path("/proc/self"), Path("/sys/fs/cgroup")
_fork = {"polars ran": False, "polars is stuck": False}


def _words(path: Path) -> list[str]:
    """None, where the system has no such file."""
    with suppress(OSError):
        return path.read_text().split()
    return []


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's Linux control group and those above it, in either version."""
    for line in _words(_OWN / "cgroup"):
        _, names, path = [*line.split(":", 2), "", ""][:3]
        if not names or controller in names.split(","):
            own = Path(path.lstrip("/"))
            yield from (_GROUPS / names / each for each in (own, *own.parents))


@cache
def cpu_quota() -> float:
    """In cores; infinite if there is none."""
    quotas = [inf]
    for group in _groups("cpu"):
        old = _words(group / "cpu.cfs_quota_us") + _words(group / "cpu.cfs_period_us")
        limit = _words(group / "cpu.max") or old
        if len(limit) == 2 and limit[0].isdecimal():
            quotas.append(int(limit[0]) / int(limit[1]))
    return min(quotas)


def free_memory() -> int:
    """Bytes that the system has available, within any container's limit."""
    import psutil

    free = [int(psutil.virtual_memory().available)]
    for group in _groups("memory"):
        limit = _words(group / "memory.max") or _words(group / "memory.limit_in_bytes")
        if limit and limit[0].isdecimal():
            words = _words(group / "memory.stat")
            used = dict(zip(words[::2], words[1::2], strict=False))
            # Cached files give way, so only the processes' own memory counts.
            free.append(int(limit[0]) - int(used.get("anon", used.get("total_rss", 0))))
    return max(min(free), 0)


def _before_fork() -> None:
    _fork["polars ran"] = any(_words(x) == ["polars-0"] for x in _OWN.glob("task/*/comm"))


def _in_child() -> None:
    _fork["polars is stuck"] |= _fork["polars ran"]


def check_polars() -> None:
    """A forked child has the pool of Polars' threads but none of them, and would wait for ever."""
    if _fork["polars is stuck"]:
        raise InputError(
            "This process was forked after Polars had run, so Polars would hang here. Pass arrays "
            'or lists, or start workers with `multiprocessing.get_context("spawn")`.'
        )


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
