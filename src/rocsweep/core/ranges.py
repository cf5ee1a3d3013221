"""Sweeps stored rows, by cutting them into ranges of scores that each fit in memory.

One pass samples the scores, to choose bounds. A second sorts each part and cuts it at those, so a
range is one piece from each part. A score equal to a bound is a range of its own, of which only
the tallies are kept: no tie, however heavy, makes a range too large.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import or_
from typing import NamedTuple

import numpy as np

from rocsweep.core.blocks import Blocks, Sorted, Steps, Tallied, Totals
from rocsweep.core.ordering import Ordering
from rocsweep.core.parts import Out
from rocsweep.core.scores import Scores, alike, joined
from rocsweep.core.stored import Divided, Store, Stored
from rocsweep.core.types import Array

_SAMPLED, _MOST_MARKS = 512, 1 << 15  # scores, of one part and of all
_MOST_RANGES = 4096


class SweptRows(NamedTuple):
    """Rows to sweep, with what `Ordering.sweep` takes of them."""

    truth: Array
    scores: Array
    mass: Array | None = None
    square: Array | None = None

    @classmethod
    def of_values(cls, values: Array) -> "SweptRows":
        """For numbers that are only to be put in order."""
        return cls(np.zeros(len(values), np.bool_), values)

    def take(self, rows: Array | slice) -> "SweptRows":
        return SweptRows._make(None if column is None else column[rows] for column in self)

    def runs(self) -> list["SweptRows"]:
        """The positives and then the negatives, each in rising order of score."""
        if self.mass is None:
            runs = [self.scores.compress(side) for side in (self.truth, ~self.truth)]
            for run in runs:
                run.sort()
            return [SweptRows(np.full(len(x), not at), x) for at, x in enumerate(runs)]
        order = Ordering(self.scores).order[::-1]
        order = order[self.mass.take(order) > 0]
        return [self.take(order[self.truth.take(order) == side]) for side in (True, False)]

    def cut(self, bounds: Array) -> tuple[Array, Array]:
        """Of a run: where each range starts, and its mass and squared weight."""
        scores, at = alike([self.scores, bounds])
        sides = np.column_stack([scores.searchsorted(at, side) for side in ("left", "right")])
        edges = np.concatenate([[0], sides.ravel(), [len(scores)]])
        tallies = np.tile(np.diff(edges).astype(np.float64), (2, 1))
        if self.mass is not None and (held := tallies[0] > 0).any():
            amounts = [self.mass, self.mass if self.square is None else self.square]
            tallies[:, held] = [np.add.reduceat(each, edges[:-1][held]) for each in amounts]
        return edges, tallies


class Marks(NamedTuple):
    """Some of the scores, and the rows that each stands for."""

    scores: Array
    rows: Array
    width: int  # the bytes of a row

    @classmethod
    def of(cls, part: SweptRows) -> "Marks":
        size = len(part.scores)
        at = np.random.default_rng(size).choice(size, min(size, _SAMPLED), replace=False)
        width = sum(column.itemsize for column in part if column is not None)
        return cls(part.scores[at], np.full(len(at), size / len(at)), width)

    def joined(self, other: "Marks") -> "Marks":
        both = Marks(
            joined([self.scores, other.scores]), np.append(self.rows, other.rows), self.width
        )
        return both if len(both.rows) <= 2 * _MOST_MARKS else both.thinned(_MOST_MARKS)

    def thinned(self, many: int) -> "Marks":
        """So many marks, evenly spaced."""
        order = self.scores.argsort()
        reached = self.rows[order].cumsum()
        at = reached.searchsorted((np.arange(many) + 0.5) / many * reached[-1])
        return Marks(self.scores[order[at]], np.full(many, reached[-1] / many), self.width)


@dataclass
class StoredSweep(Blocks):
    """The ranges are numbered from the lowest, and the odd ones are the bounds."""

    pieces: Store
    bounds: Array
    tallies: Array  # by class (positives first), then by mass and squared weight, then by range
    totals: Totals
    fits_in_memory = False

    @classmethod
    def of(cls, parts: Stored[SweptRows], cases: float) -> "StoredSweep":
        marks = parts.total(Marks.of, Marks.joined)
        ranges = np.clip(marks.rows.sum() * marks.width / parts.store.room + 1, 3, _MOST_RANGES)
        bounds = np.unique(marks.thinned(int(ranges)).scores)

        def divide(part: SweptRows) -> Divided:
            runs = part.runs()
            edges, tallies = zip(*(run.cut(bounds) for run in runs), strict=True)
            held = np.flatnonzero(np.diff(edges).sum(0)[::2]) * 2
            pieces = (
                (
                    at,
                    [
                        run.take(slice(*own[at : at + 2]))
                        for run, own in zip(runs, edges, strict=True)
                    ],
                )
                for at in held.tolist()
            )
            return Divided(pieces, np.array(tallies))

        pieces = parts.split(divide, together=True)
        positives, negatives = pieces.tally[:, 0, ::-1].cumsum(-1)[:, -1]
        return cls(pieces, bounds, pieces.tally, Totals(positives, negatives, np.float64(cases)))

    @np.errstate(all="ignore")
    def map(self, read: Callable[[Steps], Out], *, rises: bool = False) -> list[Out]:
        def of_range(item: tuple[int, Sequence[Sequence[SweptRows]]]) -> dict[int, list[Out]]:
            at, pieces = item
            columns = zip(*(run for piece in pieces for run in piece), strict=True)
            truth, scores, mass, square = (None if x[0] is None else joined(x) for x in columns)
            assert truth is not None
            assert scores is not None
            own = Scores(scores)
            swept = own.sweep(truth) if mass is None else own.ordering.sweep(truth, mass, square)
            return {at: Sorted(swept.parts, self.totals, self._above(at)).map(read, rises=rises)}

        found: dict[int, list[Out]] = self.pieces.total(of_range, or_) if self.pieces.sizes else {}
        for at in (np.flatnonzero(self.tallies[:, 0, 1::2].sum(0)) * 2 + 1).tolist():
            (pos, pos2), (neg, neg2) = self.tallies[..., at, None]
            tie = Tallied(self.bounds[at // 2, None], pos, neg, (pos2, neg2))
            found[at] = Sorted([tie], self.totals, self._above(at)).map(read)
        return [each for at in sorted(found, reverse=True) for each in found[at]]

    def _above(self, at: int) -> tuple[float, float]:
        """The positives and negatives in the higher ranges."""
        tp, fp = np.pad(self.tallies[:, 0, :at:-1], ((0, 0), (1, 0))).cumsum(-1)[:, -1]
        return tp, fp
