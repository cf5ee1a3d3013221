"""A few real rows that stand for all, so that what the rest mean is decided as it is in memory.

There is one for each combination of labels and missing values, which counts for all the rows that
have it. Beside those are the witnesses: the rows with the extremes, and a few ordinary ones.
"""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from rocsweep.core.counts import tally
from rocsweep.core.design import SamplingDesign
from rocsweep.core.errors import InputError
from rocsweep.core.types import Array
from rocsweep.prepare.checking import CheckedRows, checked_amounts
from rocsweep.prepare.labels import distinct
from rocsweep.prepare.request import Request
from rocsweep.prepare.row_filter import RowFilter
from rocsweep.prepare.selection import (
    LoadedColumns,
    end_to_end,
)
from rocsweep.readers.codes import combinations
from rocsweep.readers.stacking import portable
from rocsweep.sources.traits import ORDINARY, Traits

MOST_COMBINATIONS, _MOST_CELLS = 200_000, 20_000_000


@dataclass(frozen=True)
class Summary:
    loaded: LoadedColumns
    sums: Array  # for each row, of those that it stands for: rows, cases, mass and squared weight
    request: Request
    complete: bool  # nothing more need be known of the rows

    @classmethod
    def of(cls, loaded: LoadedColumns, request: Request, sums: Array | None = None) -> "Summary":
        """Of rows that have these `sums`, or else stand for themselves."""
        size = len(next(loaded.columns()).values)
        design, _ = checked_amounts(loaded, RowFilter(drop_missing=True), whole=False)
        (traits := Traits(request)).of_all(loaded)
        codes, groups = combinations(traits.codes, size)
        witnesses = np.unique([*traits.witnesses, *range(min(size, ORDINARY))])
        codes[witnesses] = groups + np.arange(len(witnesses))
        sizes = tally(codes, groups + len(witnesses))
        held, first = (
            np.flatnonzero(sizes),
            np.append(_first_rows(codes, sizes[:groups]), witnesses),
        )
        _check_size(len(held), sum(each.values[0].size for each in loaded.columns()))
        held = held[first[held].argsort()]
        amounts = (None, design.count, design.mass, design.square_or_mass) if sums is None else sums
        totals = np.array(
            [sizes if x is None else tally(codes, len(sizes), x) for x in amounts], float
        )
        rows = first[held]
        place = list(map(next(loaded.columns()).place, rows.tolist())).__getitem__
        return cls(
            loaded.map(lambda each: portable(each.take(rows), place)),
            totals[:, held],
            request,
            traits.complete,
        )

    def __add__(self, other: "Summary") -> "Summary":
        both = end_to_end([self.loaded, other.loaded])
        return Summary.of(both, self.request, np.hstack([self.sums, other.sums]))

    @property
    def answers(self) -> Counter[str]:
        """Of hard predictions: the rows that have each combination of them and the truth."""
        groups = (self.loaded.truth, *(model.group for model in self.loaded.models))
        labels = [distinct(column) for group in groups for column in group.columns]
        found: Counter[str] = Counter()
        for row, size in enumerate(self.sums[0].tolist()):
            found[repr([levels[codes[row]] for codes, levels in labels])] += size
        return found

    def witnessing(self, other: "Summary") -> "Summary":
        """With the other's rows too, which stand for none."""
        both = end_to_end([self.loaded, other.loaded])
        return replace(self, loaded=both.map(portable), sums=np.hstack([self.sums, 0 * other.sums]))

    @property
    def counted(self) -> LoadedColumns:
        return self.loaded.map(lambda column: replace(column, repeats=self.sums[0]))

    def as_all(self, rows: CheckedRows) -> CheckedRows:
        """Its own rows, once checked, with the design and the counts of all that they stand for."""
        sizes, cases, mass, square = self.sums if rows.kept is None else self.sums[:, rows.kept]
        if not (np.isfinite(square).all() and square.min(where=sizes > 0, initial=1) > 1e-280):
            raise InputError("The weights are too small or too large to be squared. Rescale them.")
        design = SamplingDesign(count=cases)
        if rows.design.weight is not None:
            # Each acts as so many rows of one weight as give it the same mass and squared weight.
            weight = np.divide(square, mass, where=sizes > 0, out=np.ones(len(sizes)))
            design = SamplingDesign(weight, mass / weight, observed=cases)
        counts = replace(rows.counts, used=int(sizes.sum()), observations=int(cases.sum()))
        return replace(rows, design=design, counts=counts)


def _first_rows(codes: Array, sizes: Array) -> Array:
    """Of each code that has a size. Mostly, the first rows have them all."""
    first = np.full(len(sizes) + 1, -1)
    for stop in (min(len(codes), 4096), len(codes)):
        first[np.minimum(codes[:stop][::-1], len(sizes))] = np.arange(stop)[::-1]
        if (first[:-1][sizes > 0] >= 0).all():
            break
    return first[:-1]


def _check_size(combinations: int, columns: int) -> None:
    if combinations > (most := min(MOST_COMBINATIONS, _MOST_CELLS // columns)):
        raise InputError(
            f"The labels, slices and missing values make more than {most:,} combinations, which is "
            "the limit outside memory. Check `truth`, or use fewer slices."
        )
