"""Chooses the source that the data and the memory call for, and makes the dataset."""

import re
from collections.abc import Mapping
from typing import Any

from rocsweep.core.errors import InputError
from rocsweep.core.machine import free_memory
from rocsweep.prepare.assembly import assemble
from rocsweep.prepare.checking import check
from rocsweep.prepare.opening import Opened, opened
from rocsweep.prepare.planning import all_names, names_in
from rocsweep.prepare.request import Request
from rocsweep.prepare.selection import MOST_MODELS
from rocsweep.readers.files import FileOptions
from rocsweep.readers.frames import Frame
from rocsweep.samples.dataset import Dataset
from rocsweep.samples.sample import RowSample
from rocsweep.sources.source import Source
from rocsweep.sources.spark_tables import SparkTable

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


def dataset_of(
    data: object,
    request: Request,
    files: FileOptions,
    memory: str | int | None = None,
    *,
    bootstrap: bool = False,
) -> Dataset[RowSample]:
    found = opened(_with_spark_tables(data, request), request, files)
    if (source := _source(found, memory)) is None:
        return assemble(check(found.load(), request))
    if bootstrap:
        raise InputError(
            f"The {source.engine} engine does not support the bootstrap. {source.remedy}."
        )
    from rocsweep.sources.aggregation import aggregate

    return aggregate(source, found)


def _is_spark(data: object) -> bool:
    return hasattr(data, "mapInArrow") and hasattr(data, "sparkSession")


def _with_spark_tables(data: object, request: Request) -> object:
    def table(each: Any) -> object:
        return (
            SparkTable(each, [*all_names(request), *names_in(request.columns.id)])
            if _is_spark(each)
            else each
        )

    if isinstance(data, Mapping) and any(map(_is_spark, data.values())):
        return {name: table(each) for name, each in data.items()}
    if isinstance(data, list | tuple) and any(map(_is_spark, data[:MOST_MODELS])):
        return list(map(table, data))
    return table(data)


def _source(found: Opened, memory: str | int | None) -> Source | None:
    """None, where the rows fit in memory."""
    tables = [each.table for each in found.shares]
    if any(isinstance(each, SparkTable) for each in tables):
        from rocsweep.sources.spark import Spark

        return Spark(found.shares, found.request.rules)
    if all(isinstance(each, Frame) for each in tables):
        if memory is not None:
            raise InputError(
                "`memory` is for tables in files or lazy frames; frames and arrays are in memory "
                "already. Leave it out."
            )
        return None
    from rocsweep.sources import disk

    need = disk.bytes_needed(found.shares, ids=bool(found.ids))
    # Asking the system what is available takes longer than evaluating a small file.
    if (memory is not None or need > 10**8) and need > (allowed := budget(memory)):
        return disk.Disk(found.shares, allowed)
    return None
