"""Numbers the clusters of stored rows alike in every part."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from rocsweep.core.ranges import StoredSweep, SweptRows
from rocsweep.core.stored import Stored
from rocsweep.core.types import Array
from rocsweep.prepare.groups import clusters
from rocsweep.readers.columns import Column
from rocsweep.readers.polars_ids import PolarsIds, as_text

# More clusters are dealt into so many groups, which are independent too. That moves a standard
# error by about 0.1%.
MOST_CLUSTERS = 1 << 18


class Members(NamedTuple):
    """Each row's position among the ids of its own part."""

    codes: Array
    ids: pl.Series


@dataclass(frozen=True)
class ClusterIds:
    ids: pl.Series | None  # as text; None if there are too many
    numeric: bool

    @classmethod
    def of(cls, column: Column) -> tuple["ClusterIds", Members, Array | None]:
        """And the rows that lack one."""
        codes, found, missing = clusters(column)
        numeric = column.levels is None
        ids = as_text(pl.Series(found if numeric else found.tolist())).fill_null("nan")
        return (
            cls(ids if len(ids) <= MOST_CLUSTERS else None, numeric),
            Members(codes, ids),
            missing,
        )

    def __add__(self, other: "ClusterIds") -> "ClusterIds":
        numeric = self.numeric and other.numeric
        if self.ids is None or other.ids is None:
            return ClusterIds(None, numeric)
        both = pl.concat([self.ids, other.ids]).unique()
        return ClusterIds(both if len(both) <= MOST_CLUSTERS else None, numeric)

    def in_order(self) -> "ClusterIds":
        """As in memory, so that a seed draws the same clusters."""
        if self.ids is None:
            return self
        ids = self.ids.sort()
        first = ids.cast(pl.Float64, strict=False) if self.numeric else ids.str.len_chars()
        return ClusterIds(ids.gather(first.to_numpy().argsort(kind="stable")), self.numeric)

    def numbered(self, members: Members) -> tuple[Array, Array]:
        """For each row, the number of its cluster or group, and a number for the cluster alone."""
        if self.ids is None:
            alone = members.ids.hash(0).to_numpy().view(np.int64)
        else:
            alone = PolarsIds(members.ids).positions_in(PolarsIds(self.ids))
        return (alone % MOST_CLUSTERS).astype(np.int32)[members.codes], alone[members.codes]


def count_distinct(numbers: Stored[Array]) -> int:
    """They are the steps of a sweep."""
    sweep = StoredSweep.of(numbers.map(SweptRows.of_values), 1)
    return sum(sweep.map(lambda s: len(s.tp)))
