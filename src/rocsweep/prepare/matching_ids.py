"""Finds each row of one table in another, by its id."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from rocsweep.core import threads
from rocsweep.core.counts import tally
from rocsweep.core.errors import InputError, counted, listing, quoted
from rocsweep.core.lazy import cached_property
from rocsweep.core.types import Array, Label
from rocsweep.readers.columns import Column, Place, Wanted, position
from rocsweep.readers.frames import NamedColumns
from rocsweep.readers.names import locate
from rocsweep.readers.polars_ids import as_text


class Matched(NamedTuple):
    rows: Array | None  # for each row, its match or -1; None if they pair by position
    lacking: Array  # the rows that have no match
    added: Array  # the other table's rows that match none


@dataclass(frozen=True)
class Keys:
    """The ids of a table's rows. With no columns, a row's id is its position."""

    source: str
    size: int
    ids: pl.DataFrame
    place: Place
    names: Sequence[Label] = ()

    @property
    def named(self) -> dict[str, pl.Series]:
        return dict(zip(map(str, self.names), self.ids, strict=True))

    def shown(self, rows: Array) -> str:
        """The ids of the first few of these rows."""
        if not self.ids.width:
            return listing(map(self.place, rows[:2].tolist())) + ", ..." * (len(rows) > 2)
        each = (" ".join(f"{quoted(x)}" for x in row) for row in self.ids[rows[:3]].rows())
        return ", ".join(each) + ", ..." * (len(rows) > 3)

    @cached_property
    def _hashes(self) -> tuple[Array, Array]:
        """The rows in the order of their ids' hashes, and those hashes."""
        hashes = self.ids.hash_rows().to_numpy()
        order = hashes.argsort()
        return order, hashes.take(order)

    def _as_text(self) -> pl.DataFrame:
        """So that 7 is "7" and " 7", but none of those is "007"."""
        return self.ids.select(pl.all().cast(pl.String).str.strip_chars())

    def check_unique(self) -> None:
        if self.ids.width and (self._hashes[1][1:] == self._hashes[1][:-1]).any():
            self._check_unique(self.ids)

    def _check_unique(self, ids: pl.DataFrame) -> None:
        first = ids.select(pl.struct(pl.all()).is_first_distinct()).to_series()
        if len(again := (~first).arg_true().to_numpy()):
            raise InputError(
                f"{self.source} has {counted(len(again), 'row')} whose id came before "
                f"({self.shown(again)}), the first in {self.place(int(again[0]))}. Add to `id` the "
                "column that tells them apart, or remove them. If a glob matched a file for each "
                "model, name those one by one."
            )

    def match(self, other: "Keys") -> Matched:
        """These ids must be unique."""
        none = np.empty(0, np.intp)
        if not self.ids.width or not other.ids.width:
            if self.size != other.size:
                raise InputError(
                    f"{self.source} has {counted(self.size, 'row')} and {other.source} has "
                    f"{other.size:,}, so they cannot be paired by position. Join them by a column "
                    "in `id`, or check whether both have a header."
                )
            return Matched(None, none, none)
        rows = np.full(self.size, -1)
        # Sorting 64-bit hashes is several times quicker than a join of text.
        (order, hashes), (their_order, their_hashes) = threads.each(
            lambda x: x._hashes, [self, other]
        )
        if np.array_equal(hashes, their_hashes) and (hashes[1:] != hashes[:-1]).all():
            rows[order] = their_order
            return Matched(rows, none, none)
        own, theirs = self._as_text(), other._as_text()
        self._check_unique(own)
        other._check_unique(theirs)
        pairs = own.with_row_index("own").join(theirs.with_row_index("theirs"), own.columns)
        rows[pairs["own"].to_numpy()] = found = pairs["theirs"].to_numpy()
        added = np.flatnonzero(tally(found, other.size) == 0)
        return Matched(rows, np.flatnonzero(rows < 0), added)


def read_with_ids(
    table: NamedColumns, wanted: Sequence[Wanted], names: Sequence[Label]
) -> tuple[list[Column], Keys]:
    """`names` are those of the columns of ids. With none, rows are known by their positions."""
    if not names:
        columns = table.read(wanted)
        size, place = (len(columns[0].values), columns[0].place) if columns else (0, position)
        return columns, Keys(table.source, size, pl.DataFrame(), place)
    ids = [Wanted(table.names[locate(x, table.names, table.source)[0]], False) for x in names]
    columns, series, place = table.keyed(wanted, ids)
    keys = pl.DataFrame({str(at): _plain(each, place) for at, each in enumerate(series)})
    return columns, Keys(table.source, len(keys), keys, place, [each.name for each in ids])


def _plain(ids: pl.Series, place: Place) -> pl.Series:
    """As integers or text."""
    if not ids.dtype.is_integer():
        ids = ids.bin.encode("hex") if ids.dtype == pl.Binary else as_text(ids)
    if ids.null_count() or (ids.dtype == pl.String and (ids == "").any()):
        row = (ids.cast(pl.String).fill_null("") == "").arg_true()[0]
        raise InputError(f"The id is missing in {place(row)}. Fill it in, or remove the row.")
    return ids
