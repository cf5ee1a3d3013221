"""Keeps rows on the executors of Spark, through the DataFrame API and Arrow."""

import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import TYPE_CHECKING, Any, cast

from rocsweep.core.errors import DataChangedError, InputError
from rocsweep.core.parts import Out, added
from rocsweep.core.stored import Divide, Divided, Store
from rocsweep.core.types import Label
from rocsweep.prepare.matching_ids import wanted_ids
from rocsweep.prepare.request import LabelRules
from rocsweep.prepare.shares import Share
from rocsweep.readers.columns import Column
from rocsweep.sources.source import Batch, Source
from rocsweep.sources.spark_tables import SparkTable
from rocsweep.sources.spark_tasks import STAMP, Input, adding, collected, dividing, mapped

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

ROOM = 20_000_000
_FEW_TASKS = 32  # The answers of more are added up before they go to the driver.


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
        found, stamp = collected(frame.where("key < 0"), added, few=few)
        tally, sizes, tasks = found or (None, {}, 0)
        return cls(cached, sizes, tally, stamp, spread_over or tasks, bool(spread_over))

    @property
    def _frame(self) -> "DataFrame":
        wanted = "key >= 0" if self.key is None else f"key = {self.key}"
        return self.cached.frame.where(f"{wanted} or key = {STAMP}")

    def _check(self, stamp: int) -> None:
        if stamp != self.stamp:
            raise DataChangedError

    def total(self, function: Callable[[Any], Out], add: Callable[[Out, Out], Out]) -> Out:
        task = adding(partial(Input.items, together=self.together), function, add)
        found, stamp = collected(mapped(self._frame, task), add, few=self.tasks <= _FEW_TASKS)
        self._check(stamp)
        return cast(Out, found)

    def split(self, divide: Divide, *, together: bool = False) -> Store:
        task = dividing(partial(Input.items, together=self.together), divide)
        spread_over = _tasks_for(sum(self.sizes.values()) // ROOM + 1) if together else None
        store = _OnSpark.of(mapped(self._frame, task), self.tasks, spread_over)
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
            items = partial(Input.batches_of, at=at, wanted=planned.wanted, source=table.source)
            needed = table.needed(planned, wanted_ids(table, ids), self.rules)
            frames.append(mapped(needed, dividing(items, divide)))
        spread_over = _tasks_for(self.portions) if together else None
        return _OnSpark.of(reduce(lambda a, b: a.union(b), frames), None, spread_over)
