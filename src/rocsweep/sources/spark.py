"""Keeps rows on the executors of Spark, through the DataFrame API and Arrow.

A store is a frame of pickled pieces. Every task is a pure function of its input, so a retried one
changes nothing. The pickles that the driver loads are the ones that this module's own tasks wrote.

Spark makes a cached frame anew when its source is written to. So the rows that were read leave a
stamp, a sum of their hashes, which each store passes on and each job checks.
"""

import pickle
import weakref
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from rocsweep.core import threads
from rocsweep.core.errors import DataChangedError, InputError
from rocsweep.core.parts import Out, added
from rocsweep.core.stored import Divide, Divided, Store
from rocsweep.core.types import Label
from rocsweep.prepare.matching_ids import wanted_ids
from rocsweep.prepare.request import LabelRules
from rocsweep.prepare.shares import Share
from rocsweep.readers.columns import Column, Wanted
from rocsweep.readers.lists import as_cells
from rocsweep.sources.source import Batch, Source
from rocsweep.sources.spark_tables import SparkTable

if TYPE_CHECKING:
    from pyarrow import RecordBatch
    from pyspark.sql import DataFrame

BATCH_BYTES, ROOM = 32_000_000, 20_000_000
_FEW_TASKS = 32  # The answers of more are added up before they go to the driver.
_STAMP, _ANSWER = -1, -2  # the keys of rows that hold no piece
_STAMPS = 1 << 62  # They are added modulo this.


class _Row(NamedTuple):
    key: int
    stamp: int = 0
    piece: bytes | None = None


class _Input:
    """The items of one task. Once they have been gone through, it has their stamp."""

    def __init__(self, batches: Iterable["RecordBatch"]) -> None:
        self.batches, self.stamp = batches, 0

    def pieces(self) -> Iterator[tuple[int, Any]]:
        for batch in self.batches:
            self.stamp += sum(batch["stamp"].to_pylist())
            for key, piece in zip(batch["key"].to_pylist(), batch["piece"], strict=True):
                if piece.is_valid:
                    yield key, pickle.loads(piece.as_buffer())

    def items(self, *, together: bool) -> Iterator[Any]:
        if not together:
            return (piece for _, piece in self.pieces())
        by_key = groupby(self.pieces(), lambda each: each[0])
        return ((key, [piece for _, piece in own]) for key, own in by_key)

    def batches_of(self, at: int, wanted: Sequence[Wanted], source: str) -> Iterator[Batch]:
        """From a user's frame, in which columns of ids follow the `wanted` ones."""
        import polars as pl
        import pyarrow as pa
        from pyspark import TaskContext

        within, start = f"partition {TaskContext.get().partitionId()} of {source}", 0
        for held in _gathered(self.batches):
            frame = pl.DataFrame(pa.Table.from_batches(held))
            self.stamp += int(frame.hash_rows(0).to_numpy().sum())
            place = partial(_place, start, within)
            columns = [as_cells(x, y, place) for x, y in zip(frame, wanted, strict=False)]
            yield Batch(at, columns, frame.get_columns()[len(wanted) :], place, start, within)
            start += len(frame)


def _place(start: int, within: str, row: int) -> str:
    return f"row {start + row} (counting from 0) of {within}"


def _gathered(batches: Iterable["RecordBatch"]) -> Iterator[list["RecordBatch"]]:
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        if (size := size + batch.nbytes) >= BATCH_BYTES:
            yield held
            held, size = [], 0
    if size:
        yield held


_Items = Callable[[_Input], Iterator[Any]]
_Task = Callable[[_Input], Iterator[list[_Row]]]


def _mapped(frame: "DataFrame", task: _Task) -> "DataFrame":
    def run(batches: Iterator["RecordBatch"]) -> Iterator["RecordBatch"]:
        import pyarrow as pa
        from pyspark import TaskContext

        def batch(rows: Sequence[_Row]) -> "RecordBatch":
            columns = map(pa.array, zip(*rows, strict=True), (pa.int64(), pa.int64(), pa.binary()))
            return pa.record_batch(list(columns), _Row._fields)

        own = _Input(batches)
        with threads.at_most(TaskContext.get().cpus()), np.errstate(all="ignore"):
            try:
                yield from map(batch, filter(None, task(own)))
            except InputError as error:  # Raised here, it would be retried and buried in a trace.
                yield batch([_answer(error)])
        yield batch([_Row(_STAMP, own.stamp % _STAMPS)])

    return frame.mapInArrow(run, "key long, stamp long, piece binary")


def _answer(answer: object) -> _Row:
    return _Row(_ANSWER, 0, pickle.dumps(answer, 5))


def _raising(answers: Iterable[Any]) -> Iterator[Any]:
    for each in answers:
        if isinstance(each, InputError):
            raise each
        yield each


def _adding(items: _Items, function: Callable[[Any], Any], add: Callable[[Any, Any], Any]) -> _Task:
    def task(own: _Input) -> Iterator[list[_Row]]:
        found = map(function, _raising(items(own)))
        for first in found:  # unless the task has none
            yield [_answer(reduce(add, found, first))]

    return task


def _dividing(items: _Items, divide: Divide) -> _Task:
    def task(own: _Input) -> Iterator[list[_Row]]:
        total, sizes = None, Counter[int]()
        for pieces, tally in map(divide, items(own)):
            rows = [_Row(key, 0, pickle.dumps(piece, 5)) for key, piece in pieces]
            for row in rows:
                sizes[row.key] += len(row.piece or b"")
            total = added(total, tally)
            yield rows
        yield [_answer((total, dict(sizes), 1))]

    return task


def _collected(
    answers: "DataFrame", add: Callable[[Any, Any], Any], *, few: bool
) -> tuple[Any, int]:
    """The sum of the tasks' answers, and their stamp."""
    if not few:
        items = partial(_Input.items, together=False)
        answers = _mapped(answers.repartition(1), _adding(items, lambda answer: answer, add))
    rows = answers.collect()
    found = list(_raising(pickle.loads(row["piece"]) for row in rows if row["piece"]))
    return reduce(add, found) if found else None, sum(row["stamp"] for row in rows) % _STAMPS


class _Cached:
    """A frame that stays persisted for as long as this object lives, where that is allowed."""

    def __init__(self, frame: "DataFrame") -> None:
        from pyspark.errors import PySparkException

        self.frame = frame
        with suppress(PySparkException):  # Serverless sessions make the frame anew for each job.
            frame.persist()
            weakref.finalize(self, self._unpersist, frame).atexit = False

    @staticmethod
    def _unpersist(frame: "DataFrame") -> None:
        with suppress(Exception):  # The session may have stopped, which frees it too.
            frame.unpersist()


@dataclass(eq=False)
class _OnSpark(Store):
    cached: _Cached
    sizes: Mapping[int, int]
    tally: Any
    stamp: int
    tasks: int
    together: bool
    key: int | None = None  # the only one that is used

    def __post_init__(self) -> None:
        self.room = ROOM

    @classmethod
    def of(cls, frame: "DataFrame", tasks: int | None, spread_over: int | None) -> "_OnSpark":
        """So many `tasks` make the frame. Pieces kept together are spread over others."""
        if spread_over:
            frame = frame.repartition(spread_over, "key").sortWithinPartitions("key")
        cached, few = _Cached(frame), tasks is not None and tasks <= _FEW_TASKS
        found, stamp = _collected(frame.where("key < 0"), added, few=few)
        tally, sizes, tasks = found or (None, {}, 0)
        return cls(cached, sizes, tally, stamp, spread_over or tasks, bool(spread_over))

    @property
    def _frame(self) -> "DataFrame":
        wanted = "key >= 0" if self.key is None else f"key = {self.key}"
        return self.cached.frame.where(f"{wanted} or key = {_STAMP}")

    def _check(self, stamp: int) -> None:
        if stamp != self.stamp:
            raise DataChangedError

    def total(self, function: Callable[[Any], Out], add: Callable[[Out, Out], Out]) -> Out:
        task = _adding(partial(_Input.items, together=self.together), function, add)
        found, stamp = _collected(_mapped(self._frame, task), add, few=self.tasks <= _FEW_TASKS)
        self._check(stamp)
        return cast(Out, found)

    def split(self, divide: Divide, *, together: bool = False) -> Store:
        task = _dividing(partial(_Input.items, together=self.together), divide)
        spread_over = _tasks_for(sum(self.sizes.values()) // ROOM + 1) if together else None
        store = _OnSpark.of(_mapped(self._frame, task), self.tasks, spread_over)
        self._check(store.stamp)
        return store

    def only(self, key: int) -> Store:
        return replace(self, key=key, sizes={key: self.sizes[key]})


def _tasks_for(portions: int) -> int:
    return min(max(portions, 2), 4096)


class Spark(Source):
    engine = "Spark"
    remedy = "Collect the columns with `toArrow()` to evaluate in memory"

    def __init__(self, shares: Sequence[Share], rules: LabelRules) -> None:
        self.shares, self.rules = shares, rules
        self.tables = [each.table for each in shares if isinstance(each.table, SparkTable)]
        arrays = any(isinstance(x, Column) for each in shares for x in each.planned.columns())
        if arrays or len(self.tables) < len(shares):
            raise InputError(
                "Beside a Spark frame, all columns must be in Spark frames. Make one with "
                "`createDataFrame`, and join it with `id`."
            )

    @cached_property
    def portions(self) -> int:
        cells = sum(
            x.frame.count() * (len(y.planned.wanted) + 4)
            for x, y in zip(self.tables, self.shares, strict=True)
        )
        return 8 * cells // ROOM + 1

    def keep(
        self, ids: Sequence[Label], divide: Callable[[Batch], Divided], *, together: bool = False
    ) -> Store:
        if len(self.tables) > 1 and not ids:
            raise InputError("The rows of a Spark frame have no position. Name a column in `id`.")
        frames = []
        for at, (table, (_, planned)) in enumerate(zip(self.tables, self.shares, strict=True)):
            items = partial(_Input.batches_of, at=at, wanted=planned.wanted, source=table.source)
            needed = table.needed(planned, wanted_ids(table, ids), self.rules)
            frames.append(_mapped(needed, _dividing(items, divide)))
        spread_over = _tasks_for(self.portions) if together else None
        return _OnSpark.of(reduce(lambda a, b: a.union(b), frames), None, spread_over)
