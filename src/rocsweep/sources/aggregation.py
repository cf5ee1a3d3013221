"""Makes a dataset of rows that are never all in memory, in one way for every engine.

After the survey, each batch is prepared together with the `Summary` of all the rows, so that all
batches mean the same, and its samples are kept.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, starmap
from typing import NamedTuple

import numpy as np
import polars as pl

from rocsweep.core.counts import tally
from rocsweep.core.errors import DataChangedError, InputError
from rocsweep.core.parts import Parts
from rocsweep.core.stored import Divided, Stored
from rocsweep.core.types import Array
from rocsweep.prepare.assembly import assemble, enough_clusters, samples_of
from rocsweep.prepare.checking import CheckedRows, check
from rocsweep.prepare.groups import groupings
from rocsweep.prepare.joining import side_by_side
from rocsweep.prepare.labels import Labels
from rocsweep.prepare.models import Built
from rocsweep.prepare.opening import Opened
from rocsweep.prepare.selection import end_to_end
from rocsweep.readers.places import EndToEnd, Taken
from rocsweep.samples.dataset import Dataset, Grouping, Origins
from rocsweep.samples.description import ClassifierInput, Description
from rocsweep.samples.sample import RowSample
from rocsweep.sources.cluster_ids import ClusterIds, count_distinct
from rocsweep.sources.scans import Scan, scans_of
from rocsweep.sources.source import Source
from rocsweep.sources.summary import Summary
from rocsweep.sources.survey import ReadColumns, survey_of

MOST_GROUPS = 10_000
_SAMPLES, _CLUSTERS = 0, 1  # the keys of the pieces


def aggregate(source: Source, opened: Opened, earlier: Summary | None = None) -> Dataset[RowSample]:
    """Rows that an `earlier` pass only tallied are kept this time."""
    columns, (summary, clusters, values), notes = survey_of(
        source, opened, keep_all=earlier is not None
    )
    if earlier is not None and earlier.answers != summary.answers:
        raise DataChangedError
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
    if summary.complete and earlier is None:
        return replace(dataset, origins=partial(aggregate, source, opened, summary))
    return preparer.dataset(columns, dataset.description)


class _Samples(NamedTuple):
    """One batch, prepared."""

    models: Mapping[str, RowSample]
    with_failures: Mapping[str, RowSample]
    groups: Sequence[Array]  # the codes in each grouping
    origins: Origins


@dataclass(frozen=True)
class _Preparer:
    summary: Summary
    clusters: ClusterIds | None
    scans: Sequence[Scan]

    def specimens(self) -> CheckedRows:
        return check(self.summary.counted, self.summary.request)

    def _checked(self, part: ReadColumns) -> tuple[CheckedRows, Array]:
        """The part and then the summary; and those of the part's rows that are used."""
        rows = check(end_to_end([part.loaded, self.summary.counted]), self.summary.request)
        size = len(next(part.loaded.columns()).values)
        return rows, np.arange(size) if rows.kept is None else rows.kept[rows.kept < size]

    def with_extremes_of_kept(self, columns: Stored[ReadColumns]) -> "_Preparer":
        """Those of all the rows may be among the ones left out."""

        def summary(part: ReadColumns) -> Summary | None:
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

    def _divide(self, meaning: object, part: ReadColumns) -> Divided:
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
        origins = replace(part.origins, kept=None if rows.kept is None else used)
        pieces.append((_SAMPLES, _Samples(models, failing, codes, origins)))
        if cluster is not None:
            (first, *others) = models.values()
            alone = alone if others or first.design.mass is None else alone[first.design.mass > 0]
            pieces += [(_CLUSTERS, np.unique(alone))] if len(alone) else []
        return Divided(pieces, [tally(x, len(y.labels)) for x, y in zip(codes, found, strict=True)])

    def dataset(self, columns: Stored[ReadColumns], read: Description) -> Dataset[RowSample]:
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
            return replace(grouping, labels=labels, codes=np.concatenate(codes.fetched()))

        models = {name: stored(name, each.sample) for name, each in built.items()}
        failing = {
            x: stored(x, y.with_failures, failing=True) for x, y in built.items() if y.with_failures
        }
        origins = parts.map(lambda part: part.origins)
        return Dataset(
            read,
            models,
            list(starmap(occupied, enumerate(found))),
            failing,
            origins if isinstance(origins, Stored) else _of_all(origins),
        )


def _of_all(parts: Parts[Origins]) -> Origins:
    each = parts.fetched()
    numbers = [np.asarray(part.numbers) for part in each]
    used = [
        np.arange(len(x)) if y.kept is None else y.kept for x, y in zip(numbers, each, strict=True)
    ]
    ids = {
        name: pl.concat([pl.Series(x.ids[name].gather(y)) for x, y in zip(each, used, strict=True)])
        for name in each[0].ids
    }
    places = [Taken(x.place, y) for x, y in zip(each, used, strict=True) if x.place]
    return Origins(
        ids=ids,
        place=EndToEnd(places, map(len, used)) if places else None,
        numbers=np.concatenate(list(map(np.take, numbers, used))),
    )


def _meaning(built: Mapping[str, Built]) -> list[object]:
    return [(name, type(x.sample), x.sample.stated_threshold) for name, x in built.items()]
