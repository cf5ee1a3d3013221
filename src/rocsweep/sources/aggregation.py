"""Makes a dataset of rows that are never all in memory, in one way for every engine.

The first pass keeps the columns of each batch, and makes a `Summary`. The second prepares each
batch together with that summary, so that all mean the same, and keeps the samples.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, starmap
from typing import NamedTuple

import numpy as np

from rocsweep.core.counts import tally
from rocsweep.core.errors import InputError
from rocsweep.core.note import Note
from rocsweep.core.parts import Parts
from rocsweep.core.stored import Divided, Stored
from rocsweep.core.types import Array
from rocsweep.prepare.assembly import assemble, enough_clusters, samples_of
from rocsweep.prepare.checking import CheckedRows, check
from rocsweep.prepare.groups import groupings
from rocsweep.prepare.joining import on_joining, side_by_side
from rocsweep.prepare.labels import Labels
from rocsweep.prepare.models import Built
from rocsweep.prepare.opening import Opened
from rocsweep.prepare.request import Request
from rocsweep.prepare.selection import ColumnGroup, LoadedColumns, end_to_end
from rocsweep.readers.columns import Column
from rocsweep.readers.stacking import portable
from rocsweep.samples.dataset import Dataset, Grouping
from rocsweep.samples.description import ClassifierInput, Description
from rocsweep.samples.sample import RowSample
from rocsweep.sources import joins
from rocsweep.sources.cluster_ids import ClusterIds, Members, count_distinct
from rocsweep.sources.scans import Scan, Values, in_hours, scans_of
from rocsweep.sources.source import Source
from rocsweep.sources.summary import Summary

MOST_GROUPS = 10_000
_SAMPLES, _CLUSTERS = 0, 1  # the keys of the pieces


class _Columns(NamedTuple):
    """One batch as it was read. Clusters and scans are apart, since they may have many values."""

    loaded: LoadedColumns
    members: Members | None
    scanned: Sequence[Column]


class _Survey(NamedTuple):
    summary: Summary
    clusters: ClusterIds | None
    scanned: Sequence[Values]


def _surveyed(request: Request, loaded: LoadedColumns) -> Divided:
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
    loaded = replace(loaded, others=others, notes=())
    summary = Summary.of(loaded, request)
    pieces = [] if summary.complete else [(0, _Columns(loaded.map(portable), members, scanned))]
    return Divided(pieces, _Survey(summary, ids, list(map(Values.of, scanned))))


def _read(source: Source, opened: Opened) -> tuple[Stored[_Columns], _Survey, Sequence[Note]]:
    request, shares = opened.request, opened.shares
    survey = partial(_surveyed, request)
    if opened.ids or len(shares) > 1:
        store = joins.joined(source, opened.ids, survey)
        found, faults = store.tally
        return Stored(store), found, on_joining(shares, opened.ids, faults, request)
    ((table, planned),) = shares
    store = source.keep([], lambda batch: survey(batch.loaded(planned)))
    if store.tally is None:
        raise InputError(f"There are no rows in {table.source}.")
    return Stored(store), store.tally, [*table.notes, *planned.notes]


def aggregate(source: Source, opened: Opened) -> Dataset[RowSample]:
    columns, (summary, clusters, values), notes = _read(source, opened)
    scans, on_scans = scans_of(values, columns.map(lambda each: each.scanned))
    preparer = _Preparer(summary, clusters and clusters.in_order(), scans)
    if not summary.complete and preparer.specimens().kept is not None:
        preparer = preparer.with_extremes_of_kept(columns)
    rows, planned = preparer.specimens(), side_by_side([each.planned for each in opened.shares])
    everything = replace(
        preparer.summary.as_all(rows),
        source=planned.source,
        names=planned.names,
        notes=[*notes, *on_scans, *rows.notes],
    )
    dataset = assemble(everything, source.engine)
    return dataset if summary.complete else preparer.dataset(columns, dataset.description)


class _Samples(NamedTuple):
    """One batch, prepared."""

    models: Mapping[str, RowSample]
    with_failures: Mapping[str, RowSample]
    groups: Sequence[Array]  # the codes in each grouping


@dataclass(frozen=True)
class _Preparer:
    summary: Summary
    clusters: ClusterIds | None
    scans: Sequence[Scan]

    def specimens(self) -> CheckedRows:
        return check(self.summary.counted, self.summary.request)

    def _checked(self, part: _Columns) -> tuple[CheckedRows, Array]:
        """The part and then the summary; and those of the part's rows that are used."""
        rows = check(end_to_end([part.loaded, self.summary.counted]), self.summary.request)
        size = len(next(part.loaded.columns()).values)
        return rows, np.arange(size) if rows.kept is None else rows.kept[
            : rows.kept.searchsorted(size)
        ]

    def with_extremes_of_kept(self, columns: Stored[_Columns]) -> "_Preparer":
        """Those of all the rows may be among the ones left out."""

        def summary(part: _Columns) -> Summary | None:
            _, used = self._checked(part)
            own = part.loaded.map(lambda column: column.take(used))
            return Summary.of(own, self.summary.request) if len(used) else None

        kept = columns.total(summary)
        assert kept is not None
        return replace(self, summary=self.summary.witnessing(kept))

    def _groupings(self, rows: CheckedRows, scanned: Sequence[Labels]) -> list[Grouping]:
        return groupings(
            {role: scanned if role == "scan" else x for role, x in rows.groups.items()}
        )

    def _divide(self, meaning: object, part: _Columns) -> Divided:
        rows, used = self._checked(part)
        if not len(used):
            return Divided(())
        _, built = samples_of(rows)
        if _meaning(built) != meaning:
            raise InputError(
                "Parts of the data differ in whether their columns look like models or classes. "
                "List the `classes`, or give the models as a dict."
            )
        own, cluster, pieces = np.arange(len(used)), None, list[tuple[int, object]]()
        if self.clusters is not None and part.members is not None:
            cluster, alone = (each[used] for each in self.clusters.numbered(part.members))

        def taken(sample: RowSample) -> RowSample:
            sample = sample.take(own)
            return (
                sample if cluster is None else sample.under(replace(sample.design, cluster=cluster))
            )

        models = {name: taken(each.sample) for name, each in built.items()}
        failing = {x: taken(y.with_failures) for x, y in built.items() if y.with_failures}
        found = self._groupings(rows, [scan.of(part.scanned, used) for scan in self.scans])
        codes = [x.codes[: len(used)].astype(np.min_scalar_type(len(x.labels))) for x in found]
        pieces.append((_SAMPLES, _Samples(models, failing, codes)))
        if cluster is not None:
            (first, *others) = models.values()
            alone = alone if others or first.design.mass is None else alone[first.design.mass > 0]
            pieces += [(_CLUSTERS, np.unique(alone))] if len(alone) else []
        return Divided(pieces, [tally(x, len(y.labels)) for x, y in zip(codes, found, strict=True)])

    def dataset(self, columns: Stored[_Columns], read: Description) -> Dataset[RowSample]:
        rows = self.specimens()
        _, built = samples_of(rows)
        found = self._groupings(rows, [scan.slices for scan in self.scans])
        if (groups := sum(len(each.labels) for each in found)) > MOST_GROUPS:
            raise InputError(
                f"There are {groups:,} slices and folds, and the limit outside memory is "
                f"{MOST_GROUPS:,}. Use fewer."
            )
        store = columns.split(partial(self._divide, _meaning(built)))
        parts: Parts[_Samples] = Stored[_Samples](store.only(_SAMPLES)).at_hand()
        if self.clusters is not None:
            assert isinstance(read, ClassifierInput)
            read = replace(
                read, clusters=enough_clusters(count_distinct(Stored(store.only(_CLUSTERS))))
            )

        def stored(name: str, specimens: RowSample, *, failing: bool = False) -> RowSample:
            return specimens.of_parts(
                parts.map(lambda x: (x.with_failures if failing else x.models)[name])
            )

        def occupied(at: int, grouping: Grouping) -> Grouping:
            used = store.tally[at] > 0
            labels, places = list(compress(grouping.labels, used)), used.cumsum() - 1
            codes = parts.map(lambda part: places[part.groups[at]])
            if isinstance(codes, Stored):
                return replace(grouping, labels=labels, stored=codes)
            return replace(grouping, labels=labels, codes=codes.total(np.asarray, np.append))

        models = {name: stored(name, each.sample) for name, each in built.items()}
        failing = {
            x: stored(x, y.with_failures, failing=True) for x, y in built.items() if y.with_failures
        }
        return Dataset(read, models, list(starmap(occupied, enumerate(found))), failing)


def _meaning(built: Mapping[str, Built]) -> list[object]:
    return [(name, type(x.sample), x.sample.stated_threshold) for name, x in built.items()]
