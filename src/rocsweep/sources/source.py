"""What an engine does for rows that are too many for memory: it reads them, and keeps pieces."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rocsweep.core.stored import Divided, Store
from rocsweep.core.types import Label
from rocsweep.prepare.selection import LoadedColumns, PlannedColumns
from rocsweep.prepare.shares import Share
from rocsweep.readers.columns import Column
from rocsweep.readers.places import Place
from rocsweep.samples.description import Engine

if TYPE_CHECKING:
    import polars as pl


class Batch(NamedTuple):
    """Some rows of one table."""

    table: int
    columns: list[Column]
    ids: list["pl.Series"]
    place: Place
    start: int  # the rows before these, in the table or its partition
    within: str  # what that is called

    @property
    def rows(self) -> int:
        return len(self.columns[0].values if self.columns else self.ids[0])

    def loaded(self, planned: PlannedColumns) -> LoadedColumns:
        """With the same rows of any arrays, whose lengths the engine checks."""

        def same_rows(whole: Column) -> Column:
            return whole.take(np.minimum(np.arange(self.rows) + self.start, len(whole.values) - 1))

        return planned.filled(self.columns, same_rows)


class Source(ABC):
    engine: Engine
    remedy: str  # how to get the rows into memory instead
    shares: Sequence[Share]

    @abstractmethod
    def keep(
        self, ids: Sequence[Label], divide: Callable[[Batch], Divided], *, together: bool = False
    ) -> Store:
        """Read every table with these columns of ids, and keep the pieces of each batch."""

    @property
    @abstractmethod
    def portions(self) -> int:
        """How many equal portions of the rows it takes for each to fit in memory."""
