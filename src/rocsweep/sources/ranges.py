"""Cuts a sweep that fits nowhere whole into ranges of scores that each fit in memory.

Rows arrive as sorted runs. Bounds chosen from marks along the runs cut every run alike, so a range
is one piece from each. A score equal to a bound is a range of its own, of which only the tallies
are kept: no tie, however heavy, makes a range too large.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from rocsweep.core.blocks import Sorted, Steps, Tallied, Totals, flags
from rocsweep.core.counts import Counts
from rocsweep.core.design import SamplingDesign
from rocsweep.core.ordering import Ordering
from rocsweep.core.scores import Scores, alike, joined
from rocsweep.core.types import Array
from rocsweep.stats.tables import Tables

Out = TypeVar("Out")


class Marks(NamedTuple):
    """Evenly spaced scores, and the rows that each stands for."""

    scores: Array
    rows: float


def rows_behind(marks: Iterable[Marks]) -> float:
    return sum(len(each.scores) * each.rows for each in marks)


class SortedRun(NamedTuple):
    """Rows of one class, in rising order of score."""

    scores: Array
    weight: Array | None
    repeats: Array | None

    @classmethod
    def of(cls, scores: Array, design: SamplingDesign) -> "SortedRun":
        """Takes `scores` as its own."""
        if design.mass is None:
            scores.sort()
            return cls(scores, None, None)
        order = Ordering(scores).order[::-1]
        taken = design.take(order)
        return cls(scores.take(order), taken.weight, taken.count)

    def piece(self, start: int, stop: int) -> "SortedRun":
        return SortedRun(*(None if column is None else column[start:stop] for column in self))  # type: ignore[arg-type]

    def marks(self, many: int) -> Marks:
        step = max(len(self.scores) // many, 1)
        marks = self.scores[step // 2 :: step].copy()
        return Marks(marks, len(self.scores) / len(marks))

    def cut(self, bounds: Array) -> tuple[Array, Array]:
        """Where each range starts, and its mass, squared weight and cases."""
        scores, at = alike([self.scores, bounds])
        sides = np.column_stack([scores.searchsorted(at, side) for side in ("left", "right")])
        edges = np.concatenate([[0], sides.ravel(), [len(scores)]])
        design, rows = SamplingDesign(self.weight, self.repeats), np.diff(edges).astype(np.float64)
        held = rows > 0

        def total(amounts: Array | None) -> Array:
            sums = rows.copy()
            if amounts is not None:
                sums[held] = np.add.reduceat(amounts, edges[:-1][held])
            return sums

        square = design.square_or_mass
        return edges, np.array([total(design.mass), total(square), total(design.count)])


def thinned(marks: Iterable[Marks], many: int) -> Marks:
    """At most `many` evenly spaced marks for the rows of several sets of marks together."""
    scores, rows = zip(*((each, np.full(len(each), rows)) for each, rows in marks), strict=True)
    together = joined(scores)
    order = together.argsort()
    reached = np.concatenate(rows)[order].cumsum()
    many = min(many, len(order))
    at = reached.searchsorted((np.arange(many) + 0.5) / many * reached[-1])
    return Marks(together[order[at]], reached[-1] / many)


def choose_bounds(marks: Sequence[Marks], rows: float, threshold: float | None) -> Array:
    """Bounds about `rows` rows apart. One is the threshold, so that its table needs no pass."""
    bounds = thinned(marks, int(rows_behind(marks) // rows) + 1).scores
    if threshold is not None:
        if bounds.dtype.kind != "f":
            limits = np.iinfo(bounds.dtype)
            whole = (
                threshold
                if isinstance(threshold, int)
                else int(np.ceil(np.clip(threshold, -1e30, 1e30)))
            )
            threshold = min(max(whole, limits.min), limits.max)
        with np.errstate(over="ignore"):
            bounds = np.append(bounds, np.array(threshold, bounds.dtype))
    return np.unique(bounds)


class RangeLayout(NamedTuple):
    """The ranges of one sweep, lowest first, and their tallies. The odd ones are the bounds."""

    bounds: Array
    # By class (positives first), then by mass, squared weight and cases, then by range.
    tallies: Array

    @property
    def totals(self) -> Totals:
        positives, negatives = self.tallies[:, 0, ::-1].cumsum(-1)[:, -1]
        return Totals(positives, negatives, self.tallies[:, 2].sum())

    @property
    def occupied(self) -> list[int]:
        """The ranges that hold rows, highest first."""
        return list(map(int, np.flatnonzero(self.tallies[:, 2].sum(0))[::-1]))

    def tables(self, threshold: float | None) -> Tables:
        """The table at the threshold, which is a bound, and that of squared weights."""
        below = len(self.bounds) - (
            0 if threshold is None else np.count_nonzero(flags(self.bounds, threshold))
        )
        (tp, fp), (fn, tn) = (
            part.sum(-1) for part in np.split(self.tallies, [2 * below + 1], -1)[::-1]
        )
        return Tables(Counts(tp[0], fp[0], fn[0], tn[0]), Counts(tp[1], fp[1], fn[1], tn[1]))

    def blocks(self, at: int, pieces: Sequence[tuple[bool, SortedRun]] = ()) -> Sorted:
        """A range in its place in the sweep, from its pieces and whether each is positive."""
        tp, fp = np.pad(self.tallies[:, 0, :at:-1], ((0, 0), (1, 0))).cumsum(-1)[:, -1]
        if at % 2:
            (pos, pos2, _), (neg, neg2, _) = self.tallies[..., at, None]
            parts = [Tallied(self.bounds[at // 2, None], pos, neg, (pos2, neg2))]
            return Sorted(parts, self.totals, (tp, fp))
        sides, runs = zip(*pieces, strict=True)
        truth = np.repeat(sides, [len(run.scores) for run in runs])
        scores, *amounts = (
            None if each[0] is None else joined(each) for each in zip(*runs, strict=True)
        )
        assert scores is not None
        design = SamplingDesign(*amounts)
        swept = Scores(scores).sweep(truth, design, indexed=design.weight is not None)
        return Sorted(swept.parts, self.totals, (tp, fp))

    @np.errstate(all="ignore")
    def read(
        self,
        at: int,
        pieces: Sequence[tuple[bool, SortedRun]],
        read: Callable[[Steps], Out],
        rises: bool,
    ) -> list[Out]:
        return self.blocks(at, pieces).map(read, rises=rises)
