"""Joins tables that are too large for memory.

Rows are dealt into portions by a hash of their ids, so that those with one id meet. Each portion is
then joined by the code, and so by the rules, that join tables in memory.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from rocsweep.core.errors import InputError
from rocsweep.core.stored import Divided, Store
from rocsweep.core.types import Array, Label
from rocsweep.prepare.joining import aligned
from rocsweep.prepare.matching_ids import Keys, keys_of
from rocsweep.prepare.selection import LoadedColumns, end_to_end
from rocsweep.readers.places import EndToEnd, Place, Taken, Within
from rocsweep.readers.stacking import portable
from rocsweep.samples.dividing import members
from rocsweep.sources.source import Batch, Source


class _Piece(NamedTuple):
    """The rows of one batch that fall in one portion."""

    table: int
    loaded: LoadedColumns
    ids: pl.DataFrame
    numbers: Array  # of the rows, `within` a table or partition
    within: str

    def take(self, rows: Array) -> "_Piece":
        loaded = self.loaded.map(lambda column: portable(column.take(rows)))
        return self._replace(loaded=loaded, ids=self.ids[rows], numbers=self.numbers[rows])


@dataclass(frozen=True)
class _Filler:
    """Any one row of a table, which gives its columns to a portion in which it has no rows."""

    piece: _Piece

    def __add__(self, other: "_Filler") -> "_Filler":
        return self


def _place_among(pieces: Sequence[_Piece]) -> Place:
    places = (Taken(Within(each.within), each.numbers) for each in pieces)
    return EndToEnd(places, (len(each.numbers) for each in pieces))


def joined(
    source: Source, ids: Sequence[Label], keep: Callable[[LoadedColumns, Array], Divided]
) -> Store:
    """What `keep` makes of each portion and its rows' numbers, with `Faults` after its tally."""
    plans, portions = [each.planned for each in source.shares], source.portions
    sources = [each.table.source for each in source.shares]

    def deal(batch: Batch) -> Divided:
        loaded = batch.loaded(plans[batch.table])
        numbers = np.arange(batch.rows) + batch.start
        keys = keys_of(sources[batch.table], batch.ids or [pl.Series(numbers)], batch.place)
        whole = _Piece(batch.table, loaded, keys.as_text().ids, numbers, batch.within)
        codes = (whole.ids.hash_rows(0).to_numpy() % np.uint64(portions)).astype(np.intp)
        pieces = ((at, whole.take(rows)) for at, rows in members(codes, portions))
        return Divided(pieces, {batch.table: _Filler(whole.take(np.zeros(1, np.intp)))})

    dealt = source.keep(ids, deal, together=True)
    if empty := [name for at, name in enumerate(sources) if at not in (dealt.tally or ())]:
        raise InputError(f"There are no rows in {empty[0]}.")
    fillers = [dealt.tally[at].piece for at in range(len(sources))]

    def join(portion: tuple[int, Sequence[_Piece]]) -> Divided:
        parts, keys = [], []
        for filler, name in zip(fillers, sources, strict=True):
            own = [piece for piece in portion[1] if piece.table == filler.table]
            place, held = (
                _place_among(own or [filler]),
                pl.concat([filler.ids[:0], *(x.ids for x in own)]),
            )
            loaded = end_to_end([piece.loaded for piece in own or [filler]])
            parts.append(loaded.map(partial(replace, place=place)))
            keys.append(Keys(name, len(held), held, place, ids))
        loaded, faults = aligned(parts, keys)
        if not keys[0].size:
            return Divided((), (None, faults))
        numbers = np.concatenate([piece.numbers for piece in portion[1] if piece.table == 0])
        pieces, tally = keep(replace(loaded, ids=keys[0].named if ids else {}), numbers)
        return Divided(pieces, (tally, faults))

    return dealt.split(join)
