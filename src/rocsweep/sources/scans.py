"""Slices stored rows by the columns of a scan, in the bands and periods of memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import NamedTuple

import numpy as np

from rocsweep.core.counts import tally
from rocsweep.core.note import Note
from rocsweep.core.ranges import StoredSweep, SweptRows
from rocsweep.core.stored import Divided, Stored
from rocsweep.core.thinning import reaching
from rocsweep.core.types import Array
from rocsweep.prepare import binning
from rocsweep.prepare.groups import MOST_VALUES, scanned, slices
from rocsweep.prepare.labels import Labels, distinct
from rocsweep.readers.columns import Column
from rocsweep.readers.stacking import portable, stacked
from rocsweep.readers.text import is_number


def in_hours(column: Column) -> Column:
    """Times as the text of their hours, which are few enough to be listed. Others as they are."""
    if not binning.holds_times(column):
        return column
    return replace(binning.in_periods(column, "hour"), periods=False)


@dataclass(frozen=True)
class Values:
    """A row for each value of a column or, if it has too many to slice by, for some of them."""

    column: Column

    @classmethod
    def of(cls, column: Column) -> "Values":
        if column.levels is None and len(np.unique(column.values[:2000])) > MOST_VALUES:
            column = column.take(np.arange(len(column.values[:2000])))
        codes, levels = distinct(column, inf)
        sizes = tally(codes, len(levels), column.repeats)
        rows = np.flatnonzero(sizes).tolist()
        if len(rows) > MOST_VALUES and not binning.holds_times(column):
            rows = sorted(rows, key=lambda at: is_number(str(levels[at])))[: MOST_VALUES + 1]
        listed = replace(
            column, values=np.array(rows), levels=levels, missing=None, repeats=sizes[rows]
        )
        return cls(portable(listed))

    def __add__(self, other: "Values") -> "Values":
        return Values.of(stacked([self.column, other.column]))


class Scan(NamedTuple):
    """One column that is scanned."""

    at: int  # its place among those given
    binning: binning.Binning
    slices: Labels  # of a row for each of its values

    def of(self, columns: Sequence[Column], rows: Array) -> Labels:
        """The slices of some rows of a part."""
        both = slices(stacked([self.binning(columns[self.at]), self.slices.column]))
        return replace(self.slices, codes=both.codes[rows])


def scans_of(
    values: Sequence[Values], columns: Stored[Sequence[Column]]
) -> tuple[list[Scan], list[Note]]:
    listed = [each.column for each in values]
    edges = _quartiles(
        columns, [at for at, x in enumerate(listed) if binning.holds_measurements(x)]
    )
    ways: list[binning.Binning] = []
    for at, column in enumerate(listed):
        if at in edges:
            ways.append(partial(binning.in_bands, edges=edges[at]))
            listed[at] = Column(column.name, np.array([-inf, *edges[at], np.nan]))
        elif binning.holds_times(column):
            ways.append(partial(binning.in_periods, period=binning.period_for(column)))
        else:
            ways.append(portable)
    binned = [portable(way(column)) for way, column in zip(ways, listed, strict=True)]
    found, notes = scanned(binned)
    places = {id(column): at for at, column in enumerate(binned)}
    scans = [Scan(at := places[id(each.column)], ways[at], each) for each in found]
    return scans, notes + [note for each in found for note in each.notes]


def _quartiles(columns: Stored[Sequence[Column]], places: Sequence[int]) -> dict[int, list[float]]:
    def divide(part: Sequence[Column]) -> Divided:
        held = {at: binning.finite_values(part[at]) for at in places}
        return Divided(
            [x for x in held.items() if len(x[1])], {at: len(x) for at, x in held.items()}
        )

    def edges(values: Stored[Array], size: int) -> list[float]:
        sweep = StoredSweep.of(values.map(SweptRows.of_values), size)
        return binning.quartiles(
            values, size, lambda at: reaching(sweep, (size - at - 0.5) / size, lambda c: c.flagged)
        )

    if not places:
        return {}
    store = columns.split(divide)
    return {at: edges(Stored(store.only(at)), store.tally[at]) for at in places}
