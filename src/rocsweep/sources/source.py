"""What `evaluate` needs of a place that holds rows.

A source that has its rows in memory gives samples that can do everything. Any other summarises its
rows and makes sweeps, and `aggregation` builds the samples from those, in one way for all.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from rocsweep.core.blocks import Blocks
from rocsweep.prepare.checking import CheckedRows
from rocsweep.prepare.request import Request
from rocsweep.prepare.selection import PlannedColumns
from rocsweep.samples.description import Engine
from rocsweep.sources.batches import Batch, BatchSummary, RunKey
from rocsweep.stats.means import MeanSums
from rocsweep.stats.tables import Tables

Sums: TypeAlias = dict[Hashable, MeanSums]


@dataclass(frozen=True)
class InMemory:
    """Rows that are all at hand."""

    rows: CheckedRows


class SweepRequest(NamedTuple):
    """One model on the rows of some combinations of labels."""

    model: str
    positive: Mapping[RunKey, bool]
    threshold: float | None


class Swept(NamedTuple):
    blocks: Blocks
    at_threshold: Tables
    lossy: bool | None = None  # if the steps are bins, whether any holds several scores


class AggregatingSource(ABC):
    """Rows that are never all at hand."""

    engine: Engine
    remedy: str  # how to get the rows into memory instead
    planned: PlannedColumns  # with each model in one column, if it can be
    request: Request

    @abstractmethod
    def summarise(self) -> BatchSummary:
        """Check every row, and tally each combination of labels."""

    @abstractmethod
    def sweeps(self, requests: Sequence[SweepRequest]) -> list[Swept | None]:
        """After `summarise`: each sweep, or None if it has no rows."""


class StoredSource(AggregatingSource):
    """Rows that can be gone through again."""

    @abstractmethod
    def total(self, function: Callable[[Batch], Sums]) -> Sums:
        """Add up, key by key, what the function gives for each batch of rows."""


Source: TypeAlias = InMemory | AggregatingSource


def added(parts: Iterable[Sums]) -> Sums:
    total: Sums = {}
    for part in parts:
        for key, sums in part.items():
            total[key] = total.get(key, MeanSums()) + sums
    return total


class Remote(Blocks):
    """A sweep that stays with its source."""

    fits_in_memory = False
