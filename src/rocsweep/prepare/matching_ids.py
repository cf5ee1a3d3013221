"""Finds each row of one table in another, by its id."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from rocsweep.core import threads
from rocsweep.core.counts import tally
from rocsweep.core.errors import InputError, counted, quoted
from rocsweep.core.lazy import cached_property
from rocsweep.core.types import Array, Label
from rocsweep.readers.columns import Column, Wanted
from rocsweep.readers.frames import NamedColumns
from rocsweep.readers.names import locate
from rocsweep.readers.places import Place, position
from rocsweep.readers.polars_ids import as_text


@dataclass(frozen=True)
class Some:
    """Rows that have the same fault. Those found in parts of a table add up."""

    rows: int = 0
    ids: tuple[str, ...] = ()  # of the first few
    place: str = ""  # of the first

    def __add__(self, other: "Some") -> "Some":
        return Some(self.rows + other.rows, (self.ids + other.ids)[:3], self.place or other.place)

    def __str__(self) -> str:
        return ", ".join(self.ids) + ", ..." * (self.rows > len(self.ids))


class Matched(NamedTuple):
    rows: Array | None  # for each row, its match or -1; None if they pair by position
    lacking: Array  # the rows that have no match
    added: Array  # the other table's rows that match none
    repeated: tuple[Some, Some] = Some(), Some()  # in each of the two tables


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

    def some(self, rows: Array) -> Some:
        if not len(rows):
            return Some()
        if self.ids.width:
            ids = tuple(" ".join(map(quoted, row)) for row in self.ids[rows[:3]].rows())
        else:
            ids = tuple(map(self.place, rows[:2].tolist()))
        return Some(len(rows), ids, self.place(int(rows[0])))

    @cached_property
    def _hashes(self) -> tuple[Array, Array]:
        """The rows in the order of their ids' hashes, and those hashes."""
        hashes = self.ids.hash_rows().to_numpy()
        order = hashes.argsort()
        return order, hashes.take(order)

    def as_text(self) -> "Keys":
        """So that 7 is "7" and " 7", but none of those is "007"."""
        return replace(self, ids=self.ids.select(pl.all().cast(pl.String).str.strip_chars()))

    def repeated(self) -> Some:
        """The rows whose id came before."""
        if not self.ids.width or (self._hashes[1][1:] != self._hashes[1][:-1]).all():
            return Some()
        first = self.ids.select(pl.struct(pl.all()).is_first_distinct()).to_series()
        return self.some((~first).arg_true().to_numpy())

    def match(self, other: "Keys") -> Matched:
        """It means nothing if any are `repeated`."""
        none, rows = np.empty(0, np.intp), np.full(self.size, -1)
        if not self.ids.width or not other.ids.width:
            check_same_size((self.source, self.size), (other.source, other.size))
            return Matched(None, none, none)
        # Sorting 64-bit hashes is several times quicker than a join of text.
        (order, hashes), (their_order, their_hashes) = threads.each(
            lambda x: x._hashes, [self, other]
        )
        if np.array_equal(hashes, their_hashes) and (hashes[1:] != hashes[:-1]).all():
            rows[order] = their_order
            return Matched(rows, none, none)
        own, theirs = self.as_text(), other.as_text()
        repeated = own.repeated(), theirs.repeated()
        if any(each.rows for each in repeated):
            return Matched(rows, none, none, repeated)
        pairs = own.ids.with_row_index("own").join(
            theirs.ids.with_row_index("theirs"), own.ids.columns
        )
        rows[pairs["own"].to_numpy()] = found = pairs["theirs"].to_numpy()
        added = np.flatnonzero(tally(found, other.size) == 0)
        return Matched(rows, np.flatnonzero(rows < 0), added)


def check_unique(source: str, repeated: Some) -> None:
    if repeated.rows:
        raise InputError(
            f"{source} has {counted(repeated.rows, 'row')} whose id came before ({repeated}), the "
            f"first in {repeated.place}. Add to `id` the column that tells them apart, or remove "
            "them. If a glob matched a file for each model, name those one by one."
        )


def check_same_size(first: tuple[str, int], other: tuple[str, int]) -> None:
    if first[1] != other[1]:
        raise InputError(
            f"{first[0]} has {counted(first[1], 'row')} and {other[0]} has {other[1]:,}, so they "
            "cannot be paired by position. Join them by a column in `id`, or check whether both "
            "have a header."
        )


def wanted_ids(table: NamedColumns, names: Sequence[Label]) -> list[Wanted]:
    return [Wanted(table.names[locate(x, table.names, table.source)[0]], False) for x in names]


def keys_of(
    source: str, ids: Sequence[pl.Series], place: Place, names: Sequence[Label] = ()
) -> Keys:
    keys = pl.DataFrame({str(at): _plain(each, place) for at, each in enumerate(ids)})
    return Keys(source, len(keys), keys, place, names)


def read_with_ids(
    table: NamedColumns, wanted: Sequence[Wanted], names: Sequence[Label]
) -> tuple[list[Column], Keys]:
    """`names` are those of the columns of ids. With none, rows are known by their positions."""
    if not names:
        columns = table.read(wanted)
        size, place = (len(columns[0].values), columns[0].place) if columns else (0, position)
        return columns, Keys(table.source, size, pl.DataFrame(), place)
    ids = wanted_ids(table, names)
    columns, series, place = table.keyed(wanted, ids)
    return columns, keys_of(table.source, series, place, [each.name for each in ids])


def _plain(ids: pl.Series, place: Place) -> pl.Series:
    """As integers or text."""
    if not ids.dtype.is_integer():
        ids = ids.bin.encode("hex") if ids.dtype == pl.Binary else as_text(ids)
    if ids.null_count() or (ids.dtype == pl.String and (ids == "").any()):
        row = (ids.cast(pl.String).fill_null("") == "").arg_true()[0]
        raise InputError(f"The id is missing in {place(row)}. Fill it in, or remove the row.")
    return ids
