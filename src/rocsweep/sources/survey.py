"""The first pass over rows that are too many for memory: it keeps their columns, and sums up."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rocsweep.core.errors import InputError
from rocsweep.core.note import Note
from rocsweep.core.stored import Divided, Stored
from rocsweep.core.types import Array
from rocsweep.prepare.joining import on_joining
from rocsweep.prepare.opening import Opened
from rocsweep.prepare.request import Request
from rocsweep.prepare.selection import ColumnGroup, LoadedColumns
from rocsweep.readers.columns import Column
from rocsweep.readers.stacking import portable
from rocsweep.samples.dataset import Origins
from rocsweep.sources import joins
from rocsweep.sources.cluster_ids import ClusterIds, Members
from rocsweep.sources.scans import Values, in_hours
from rocsweep.sources.source import Source
from rocsweep.sources.summary import Summary


class ReadColumns(NamedTuple):
    """One batch as it was read. Clusters and scans are apart, since they may have many values."""

    loaded: LoadedColumns
    members: Members | None
    scanned: Sequence[Column]
    origins: Origins


class Survey(NamedTuple):
    summary: Summary
    clusters: ClusterIds | None
    scanned: Sequence[Values]


def _surveyed(
    request: Request, loaded: LoadedColumns, numbers: range | Array, *, keep_all: bool
) -> Divided:
    origins = replace(loaded.origins(), numbers=numbers)
    others, ids, members, scanned = dict(loaded.others), None, None, []
    if "cluster" in others:
        (column,) = others["cluster"].columns
        ids, members, missing = ClusterIds.of(column)
        alike = Column(
            column.name, np.zeros(len(column.values), np.uint8), None, missing, column.place
        )
        others["cluster"] = ColumnGroup([alike])
    if "scan" in others:
        scanned, others["scan"] = (
            [portable(in_hours(x)) for x in others["scan"].columns],
            ColumnGroup([]),
        )
    loaded = replace(loaded, others=others, notes=(), ids={})
    summary = Summary.of(loaded, request)
    needed = keep_all or not summary.complete
    pieces = [(0, ReadColumns(loaded.map(portable), members, scanned, origins))] if needed else []
    return Divided(pieces, Survey(summary, ids, list(map(Values.of, scanned))))


def survey_of(
    source: Source, opened: Opened, *, keep_all: bool
) -> tuple[Stored[ReadColumns], Survey, Sequence[Note]]:
    request, shares = opened.request, opened.shares
    survey = partial(_surveyed, request, keep_all=keep_all)
    if opened.needs_joining:
        store = joins.joined(source, opened.ids, survey)
        found, faults = store.tally
        return Stored(store), found, on_joining(shares, opened.ids, faults, request)
    ((table, planned),) = shares
    store = source.keep([], lambda x: survey(x.loaded(planned), range(x.start, x.start + x.rows)))
    if store.tally is None:
        raise InputError(f"There are no rows in {table.source}.")
    return Stored(store), store.tally, [*table.notes, *planned.notes]
