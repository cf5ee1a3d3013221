"""Evaluates a Spark frame where it is, through the DataFrame API and Arrow.

Executors sort their rows into runs, and shuffle pieces of those as binary values. Every task is a
pure function of its input, and nothing is counted on the side, so a retried task changes nothing.
The pickles that the driver loads are the ones that this module's own tasks wrote.
"""

import pickle
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from rocsweep.core import threads
from rocsweep.core.blocks import Steps
from rocsweep.core.errors import DataChangedError, InputError
from rocsweep.core.thinning import fused
from rocsweep.prepare.planning import Planner, all_names
from rocsweep.prepare.request import Request
from rocsweep.prepare.selection import PlannedColumns, one_column_each
from rocsweep.readers.lists import as_cells
from rocsweep.sources.batches import Batch, BatchSummary, RunKey, batch_of, summarise
from rocsweep.sources.ranges import (
    Marks,
    RangeLayout,
    SortedRun,
    choose_bounds,
    rows_behind,
    thinned,
)
from rocsweep.sources.source import Remote, StoredSource, Sums, SweepRequest, Swept, added
from rocsweep.sources.spark_columns import column_of, nested_names

if TYPE_CHECKING:
    from pyarrow import RecordBatch
    from pyspark.sql import DataFrame

Out = TypeVar("Out")
_Task = Callable[[Iterator["RecordBatch"]], Iterator["RecordBatch"]]

RUN_ROWS = RANGE_ROWS = 2_000_000
_MARKS = 8192  # for each model and combination; this also bounds the number of ranges


def _batch(**columns: Sequence[object]) -> "RecordBatch":
    """An Arrow batch in which any column that is not of numbers is pickled."""
    import pyarrow as pa

    def array(values: Sequence[object]) -> object:
        if all(type(value) in (int, float) for value in values):
            return pa.array(values)
        return pa.array([x if x is None else pickle.dumps(x, 5) for x in values], pa.binary())

    return pa.record_batch({name: array(values) for name, values in columns.items()})


def _mapped(frame: "DataFrame", task: _Task, schema: str) -> "DataFrame":
    """Each task keeps to the cores that Spark gave it."""

    def limited(batches: Iterator["RecordBatch"]) -> Iterator["RecordBatch"]:
        from pyspark import TaskContext

        with threads.at_most(TaskContext.get().cpus()):
            yield from task(batches)

    return frame.mapInArrow(limited, schema)


def _values(batches: Iterable["RecordBatch"], name: str) -> Iterator[Any]:
    return (pickle.loads(x.as_buffer()) for batch in batches for x in batch[name] if x.is_valid)


def _checked(
    batches: Iterator["RecordBatch"], planned: PlannedColumns, request: Request, size: int
) -> Iterator[Batch]:
    """A partition's rows, about `size` at a time."""
    import polars as pl
    import pyarrow as pa
    from pyspark import TaskContext

    partition = TaskContext.get().partitionId()

    def together(held: Sequence["RecordBatch"], before: int) -> Batch:
        def place(row: int) -> str:
            return f"row {before + row} (counting from 0) of partition {partition}"

        pairs = zip(pa.Table.from_batches(held), planned.wanted, strict=True)
        columns = [as_cells(pl.Series(values), each, place) for values, each in pairs]
        return batch_of(planned.filled(columns), request)

    held, before, rows = [], 0, 0
    for batch in batches:
        held.append(batch)
        if (rows := rows + batch.num_rows) >= size:
            yield together(held, before)
            held, before, rows = [], before + rows, 0
    if rows:
        yield together(held, before)


class _Survey(NamedTuple):
    """What the driver learns of some rows."""

    summary: BatchSummary
    marks: dict[tuple[str, RunKey], Marks]


def _sort(
    planned: PlannedColumns, request: Request, size: int, batches: Iterator["RecordBatch"]
) -> Iterator["RecordBatch"]:
    try:
        for rows in _checked(batches, planned, request, size):
            summary, runs = summarise(rows, request)
            marks = {(each.model, each.key): each.run.marks(512) for each in runs}
            yield _batch(survey=[_Survey(summary, marks)], run=[None])
            yield from (_batch(survey=[None], run=[run]) for run in runs)
    except InputError as error:  # Raised here, it would be retried and buried in a Java trace.
        yield _batch(survey=[error], run=[None])


def _merged(parts: Iterable[_Survey | InputError], scored: bool) -> _Survey | InputError:
    """Surveys as one, of bounded size; or the first error among them."""
    total, marks = BatchSummary(scored), dict[tuple[str, RunKey], list[Marks]]()
    try:
        for part in parts:
            if isinstance(part, InputError):
                return part
            total.add(part.summary)
            for key, each in part.marks.items():
                held = marks.setdefault(key, [])
                held[:] = [*held, each] if len(held) < 64 else [thinned([*held, each], _MARKS)]
    except InputError as error:
        return error
    return _Survey(total, {key: thinned(each, _MARKS) for key, each in marks.items()})


def _checksum(positive: bool, piece: SortedRun) -> int:
    """A sum over the rows, so that it does not depend on how they were divided."""
    mixed = np.full(len(piece.scores), positive, np.uint64)
    for values in piece:
        if values is not None:
            mixed += values.view(f"u{values.itemsize}")
            mixed *= np.uint64(0x9E3779B97F4A7C15)
    return int((mixed >> np.uint64(40)).sum())


_PIECES = (
    "sweep long, range long, side long, mass double, square double, cases double, checksum long, "
    "piece binary"
)


def _cut(
    requests: Sequence[SweepRequest],
    bounds: dict[int, np.ndarray],
    batches: Iterator["RecordBatch"],
) -> Iterator["RecordBatch"]:
    """Each run in pieces, with a row for each range of each sweep that it belongs to."""
    for model, key, run in _values(batches, "run"):
        for sweep, own in bounds.items():
            if requests[sweep].model != model or key not in requests[sweep].positive:
                continue
            positive, (edges, tallies) = requests[sweep].positive[key], run.cut(own)
            ranges = np.flatnonzero(np.diff(edges)).tolist()
            pieces = [
                None if at % 2 else (positive, run.piece(*edges[at : at + 2])) for at in ranges
            ]
            mass, square, cases = tallies[:, ranges].tolist()
            yield _batch(
                sweep=[sweep] * len(ranges),
                range=ranges,
                side=[0 if positive else 1] * len(ranges),
                mass=mass,
                square=square,
                cases=cases,
                checksum=[0 if piece is None else _checksum(*piece) for piece in pieces],
                piece=pieces,
            )


class _Cached:
    """A frame that stays persisted for as long as this object lives."""

    def __init__(self, frame: "DataFrame") -> None:
        self.frame = frame.persist()
        self.release = weakref.finalize(self, self._unpersist, frame)
        self.release.atexit = False

    @staticmethod
    def _unpersist(frame: "DataFrame") -> None:
        with suppress(Exception):  # The session may have stopped, which frees it too.
            frame.unpersist()


@dataclass
class _OnSpark(Remote):
    pieces: _Cached
    sweep: int
    layout: RangeLayout
    checksums: dict[int, int]  # by range

    def __post_init__(self) -> None:
        self.totals = self.layout.totals

    def map(self, read: Callable[[Steps], Out], *, rises: bool = False) -> list[Out]:
        layout = self.layout

        def task(batches: Iterator["RecordBatch"]) -> Iterator["RecordBatch"]:
            rows = (
                row
                for batch in batches
                for row in zip(batch["range"].to_pylist(), _values([batch], "piece"), strict=True)
            )
            for at, own in groupby(rows, lambda row: row[0]):
                pieces = [piece for _, piece in own]
                # As one block, a range gives the driver one small answer, however many rows it has.
                with np.errstate(all="ignore"):
                    found = fused(layout.blocks(at, pieces)).map(read)
                yield _batch(
                    range=[at], checksum=[sum(_checksum(*x) for x in pieces)], found=[found]
                )

        own = self.pieces.frame.where(f"sweep = {self.sweep} and piece is not null")
        answers = _mapped(
            own.select("range", "piece"), task, "range long, checksum long, found binary"
        ).collect()
        # Spark makes a cached frame anew when its source is written to.
        if {row["range"]: row["checksum"] for row in answers} != self.checksums:
            raise DataChangedError
        found = {row["range"]: pickle.loads(row["found"]) for row in answers}
        return [
            each
            for at in layout.occupied
            for each in (layout.read(at, (), read, False) if at % 2 else found[at])
        ]


class Spark(StoredSource):
    engine = "Spark"
    remedy = "Collect the columns with `toArrow()` to evaluate in memory"

    def __init__(self, frame: "DataFrame", request: Request) -> None:
        if getattr(frame, "isStreaming", False):
            raise InputError("A streaming frame has no end. Evaluate each batch in `foreachBatch`.")
        self.frame, self.request = frame, request
        names = [*frame.columns, *nested_names(frame, all_names(request))]
        self.planned = one_column_each(Planner(request, names, "the Spark frame").plan())

    def summarise(self) -> BatchSummary:
        kinds = {x.name: model.kind for model in self.planned.models for x in model.group.columns}
        columns = [
            column_of(self.frame, x, kinds.get(x.name), self.request.rules).alias(f"c{at}")
            for at, x in enumerate(self.planned.wanted)
        ]
        self._needed, scored = self.frame.select(columns), self.request.scored
        sort = partial(_sort, self.planned, self.request, RUN_ROWS)
        self._runs = _Cached(_mapped(self._needed, sort, "survey binary, run binary"))

        def merge(batches: Iterator["RecordBatch"]) -> Iterator["RecordBatch"]:
            yield _batch(survey=[_merged(_values(batches, "survey"), scored)])

        surveys = self._runs.frame.select("survey").where("survey is not null").repartition(1)
        answers = _mapped(surveys, merge, "survey binary").collect()
        found = _merged((pickle.loads(row["survey"]) for row in answers), scored)
        if isinstance(found, InputError) or not scored:
            self._runs.release()
        if isinstance(found, InputError):
            raise found
        self._marks = found.marks
        return found.summary

    def total(self, function: Callable[[Batch], Sums]) -> Sums:
        checked = partial(_checked, planned=self.planned, request=self.request, size=RUN_ROWS)

        def add_up(batches: Iterator["RecordBatch"]) -> Iterator["RecordBatch"]:
            yield _batch(sums=[added(map(function, checked(batches)))])

        answers = _mapped(self._needed, add_up, "sums binary").collect()
        return added(pickle.loads(row["sums"]) for row in answers)

    def sweeps(self, requests: Sequence[SweepRequest]) -> list[Swept | None]:
        bounds = {}
        for at, (model, positive, threshold) in enumerate(requests):
            if marks := [self._marks[model, x] for x in positive if (model, x) in self._marks]:
                rows = rows_behind(marks)
                apart = max(min(RANGE_ROWS, rows // 4), rows // 4096, 1)
                bounds[at] = choose_bounds(marks, apart, threshold)
        cut = _mapped(self._runs.frame.select("run"), partial(_cut, requests, bounds), _PIECES)
        tasks = max(len(each) for each in bounds.values()) // 2 + 1
        pieces = _Cached(cut.repartition(tasks, "range").sortWithinPartitions("sweep", "range"))
        layouts = {
            at: RangeLayout(own, np.zeros((2, 3, 2 * len(own) + 1))) for at, own in bounds.items()
        }
        checksums: dict[int, dict[int, int]] = {at: {} for at in bounds}
        sums = pieces.frame.groupBy("sweep", "range", "side").sum(
            "checksum", "mass", "square", "cases"
        )
        for sweep, at, side, checksum, *tallies in sums.collect():
            layouts[sweep].tallies[side, :, at] = tallies
            if at % 2 == 0:
                checksums[sweep][at] = checksums[sweep].get(at, 0) + checksum
        self._runs.release()
        return [
            Swept(
                _OnSpark(pieces, at, layouts[at], checksums[at]),
                layouts[at].tables(asked.threshold),
            )
            if at in layouts
            else None
            for at, asked in enumerate(requests)
        ]
