"""Chooses the source that the data and the memory call for, and makes a dataset of any source."""

import re

from rocsweep.core.errors import InputError
from rocsweep.core.machine import free_memory
from rocsweep.prepare.assembly import assemble
from rocsweep.prepare.checking import check
from rocsweep.prepare.opening import opened
from rocsweep.prepare.request import Request
from rocsweep.readers.files import FileOptions
from rocsweep.readers.frames import Frame
from rocsweep.samples.dataset import Dataset
from rocsweep.samples.sample import Sample
from rocsweep.sources.aggregation import aggregate
from rocsweep.sources.source import InMemory, Source
from rocsweep.stats.uncertainty import IntervalOptions

_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}
_LEAST = 10**6


def budget(memory: str | int | None) -> int:
    """Bytes, from a size such as "200MB" or "2 GiB"; by default, half of what is available."""
    if memory is None:
        return max(free_memory() // 2, _LEAST)
    found = re.fullmatch(r"(\d+\.?\d*)\s*([kmgt]?)(i?)b?", str(memory).strip().lower())
    unit = found and (1024 ** list(_UNITS).index(found[2]) if found[3] else _UNITS[found[2]])
    if not found or not unit or float(found[1]) * unit < _LEAST:
        raise InputError(
            f"`memory` is {memory!r}. Give a size of at least 1MB, such as 200MB or 8GB."
        )
    return int(float(found[1]) * unit)


def source_of(
    data: object, request: Request, options: FileOptions, memory: str | int | None
) -> Source:
    if hasattr(data, "mapInArrow") and hasattr(data, "sparkSession"):
        from rocsweep.sources.spark import Spark

        return Spark(data, request)
    found = opened(data, request, options)
    if found.table is None or isinstance(found.table, Frame):
        if memory is not None:
            raise InputError(
                "`memory` is for one table in files or a lazy frame; frames, arrays and joins are "
                "held in memory. Leave it out."
            )
        return InMemory(check(found.load(), request))
    from rocsweep.readers.tables import Table
    from rocsweep.sources import disk

    assert isinstance(found.table, Table)
    need = found.table.estimated_rows * disk.bytes_per_row(found.planned)
    # Asking the system what is available takes longer than evaluating a small file.
    if (memory is not None or need > 10**8) and need > (allowed := budget(memory)):
        return disk.Disk(found.table, found.planned, request, allowed)
    return InMemory(check(found.load(), request))


def dataset_of(source: Source, options: IntervalOptions) -> Dataset[Sample]:
    return assemble(source.rows) if isinstance(source, InMemory) else aggregate(source, options)
