"""What the executors of Spark do with the pieces of a store.

A store is a frame of pickled pieces. Every task is a pure function of its input, so a retried one
changes nothing. The pickles that the driver loads are the ones that this module's own tasks wrote.

Spark makes a cached frame anew when its source is written to. So the rows that were read leave a
stamp, a sum of their hashes, which each store passes on and each job checks.
"""

import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rocsweep.core import threads
from rocsweep.core.errors import InputError
from rocsweep.core.parts import added
from rocsweep.core.stored import Divide
from rocsweep.readers.columns import Wanted
from rocsweep.readers.lists import as_cells
from rocsweep.readers.places import Within
from rocsweep.sources.source import Batch

if TYPE_CHECKING:
    from pyarrow import RecordBatch
    from pyspark.sql import DataFrame

_BATCH_BYTES = 32_000_000
STAMP, _ANSWER = -1, -2  # the keys of rows that hold no piece
_STAMPS = 1 << 62  # They are added modulo this.


class _Row(NamedTuple):
    key: int
    stamp: int = 0
    piece: bytes | None = None


class Input:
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
            place = Within(within, start)
            columns = [as_cells(x, y, place) for x, y in zip(frame, wanted, strict=False)]
            yield Batch(at, columns, frame.get_columns()[len(wanted) :], place, start, within)
            start += len(frame)


def _gathered(batches: Iterable["RecordBatch"]) -> Iterator[list["RecordBatch"]]:
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        if (size := size + batch.nbytes) >= _BATCH_BYTES:
            yield held
            held, size = [], 0
    if size:
        yield held


_Items = Callable[[Input], Iterator[Any]]
_Task = Callable[[Input], Iterator[list[_Row]]]


def mapped(frame: "DataFrame", task: _Task) -> "DataFrame":
    def run(batches: Iterator["RecordBatch"]) -> Iterator["RecordBatch"]:
        import pyarrow as pa
        from pyspark import TaskContext

        def batch(rows: Sequence[_Row]) -> "RecordBatch":
            columns = map(pa.array, zip(*rows, strict=True), (pa.int64(), pa.int64(), pa.binary()))
            return pa.record_batch(list(columns), _Row._fields)

        own = Input(batches)
        with threads.at_most(TaskContext.get().cpus()), np.errstate(all="ignore"):
            try:
                yield from map(batch, filter(None, task(own)))
            except InputError as error:  # Raised here, it would be retried and buried in a trace.
                yield batch([_answer(error)])
        yield batch([_Row(STAMP, own.stamp % _STAMPS)])

    return frame.mapInArrow(run, "key long, stamp long, piece binary")


def _answer(answer: object) -> _Row:
    return _Row(_ANSWER, 0, pickle.dumps(answer, 5))


def _raising(answers: Iterable[Any]) -> Iterator[Any]:
    for each in answers:
        if isinstance(each, InputError):
            raise each
        yield each


def adding(items: _Items, function: Callable[[Any], Any], add: Callable[[Any, Any], Any]) -> _Task:
    def task(own: Input) -> Iterator[list[_Row]]:
        found = map(function, _raising(items(own)))
        for first in found:  # unless the task has none
            yield [_answer(reduce(add, found, first))]

    return task


def dividing(items: _Items, divide: Divide) -> _Task:
    def task(own: Input) -> Iterator[list[_Row]]:
        total, sizes = None, Counter[int]()
        for pieces, tally in map(divide, items(own)):
            rows = [_Row(key, 0, pickle.dumps(piece, 5)) for key, piece in pieces]
            for row in rows:
                sizes[row.key] += len(row.piece or b"")
            total = added(total, tally)
            yield rows
        yield [_answer((total, dict(sizes), 1))]

    return task


def collected(
    answers: "DataFrame", add: Callable[[Any, Any], Any], *, few: bool
) -> tuple[Any, int]:
    """The sum of the tasks' answers, and their stamp."""
    if not few:
        items = partial(Input.items, together=False)
        answers = mapped(answers.repartition(1), adding(items, lambda answer: answer, add))
    rows = answers.collect()
    found = list(_raising(pickle.loads(row["piece"]) for row in rows if row["piece"]))
    return reduce(add, found) if found else None, sum(row["stamp"] for row in rows) % _STAMPS
