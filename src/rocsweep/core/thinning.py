"""Reads chosen steps off a sweep: all of them, a few hundred, or the one at a threshold."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rocsweep.core import threads
from rocsweep.core.blocks import Blocks, Sorted, Steps, Tallied, Totals, flags
from rocsweep.core.counts import Counts, tally
from rocsweep.core.errors import InputError
from rocsweep.core.ordering import Ordering
from rocsweep.core.scores import joined
from rocsweep.core.types import Array, Numbers


class ThinnedSteps(NamedTuple):
    """Some steps of a sweep, highest first, with the exact tallies at or above each."""

    scores: Array
    tp: Array
    fp: Array
    totals: Totals
    squares: Array | None = None  # the running sums of squared weights, a row for each class

    @property
    def counts(self) -> Counts:
        return self.totals.table(self.tp, self.fp)

    def holding(self, scores: Array) -> Array:
        """The step that each of these scores was merged into."""
        return np.minimum(steps_above(self.scores, scores), len(self.scores) - 1)

    def blocks(self) -> Sorted:
        """The sweep in which the steps left out are tied with the next one kept."""
        pos, neg = np.diff([self.tp, self.fp], prepend=0).clip(0)  # Weights may round to below 0.
        squares = None if self.squares is None else tuple(np.diff(self.squares, prepend=0))
        return Sorted([Tallied(self.scores, pos, neg, squares)], self.totals)


def steps_above(steps: Array, scores: Array) -> Array:
    """For each score, how many of the falling `steps` are higher."""
    if len(scores) < max(threads.BLOCK, len(steps)):
        return np.asarray(len(steps) - steps[::-1].searchsorted(scores, "right"))
    # Searching for many scores in no order is several times slower than sorting them.
    rising, found = Ordering(scores).order[::-1], np.empty(len(scores), np.int32)
    starts = scores.take(rising).searchsorted(steps[::-1])
    sizes = np.diff(starts, prepend=0, append=len(scores))
    found[rising] = np.arange(len(steps), -1, -1, dtype=np.int32).repeat(sizes)
    return found


def reaching(blocks: Blocks, shares: Array, among: Callable[[Counts], Numbers]) -> Array:
    """The highest scores at or above which lie these shares, above 0, of a tally."""
    totals = blocks.totals
    wanted = shares * among(totals.table(totals.positives, totals.negatives))

    def read(s: Steps) -> tuple[Array, Array]:
        at = np.searchsorted(among(s.counts), wanted)
        return at < len(s.tp), s.scores().take(at, mode="clip")

    reached, scores = zip(*blocks.map(read), strict=True)
    return np.asarray(joined(scores)[np.argmax(reached, 0) * len(shares) + np.arange(len(shares))])


def _occupied(s: Steps) -> Steps:
    """Without the steps whose rows are all absent, unless there are no others."""
    if (held := s.pos + s.neg > 0).all() or not held.any():
        return s
    squares = s.squares and (s.squares[0][held], s.squares[1][held])
    pos, neg, tp, fp = (each[held] for each in (s.pos, s.neg, s.tp, s.fp))
    return Steps(pos, neg, tp, fp, s.totals, lambda: s.scores()[held], squares)


def thin(
    blocks: Blocks, shares: Array, ranks: Array | None = None, threshold: float | None = None
) -> ThinnedSteps:
    """The steps around which each class passes the given `shares` of its tally.

    Also kept are the steps at which both classes together pass `ranks`, and the last step at or
    above `threshold`. The size does not depend on the number of rows.
    """

    def sample(s: Steps) -> tuple[Array, Array, Array, Array | None]:
        s = _occupied(s)
        scores = s.scores()
        marks = [
            (s.tp, s.pos, shares * s.totals.positives),
            (s.fp, s.neg, shares * s.totals.negatives),
        ]
        if ranks is not None:
            marks.append((s.tp + s.fp, s.pos + s.neg, ranks))
        found = [
            running.searchsorted(at[(at > running[0] - each[0]) & (at <= running[-1])])
            for running, each, at in marks
        ]
        found += [at - 1 for at in found[:2]]  # both corners of a stair
        if threshold is not None:
            found.append(np.array([np.count_nonzero(flags(scores, threshold)) - 1]))
        keep = np.unique(np.concatenate([*found, [len(scores) - 1]]))
        keep = keep[keep >= 0]
        squares = None if s.squares is None else np.cumsum(s.squares, axis=1)[:, keep]
        return scores[keep], s.tp[keep], s.fp[keep], squares

    scores, tp, fp, squares = zip(*blocks.map(sample), strict=True)
    running = None
    if all(part is not None for part in squares):
        running = np.cumsum(np.hstack([np.diff(part, prepend=0) for part in squares]), axis=1)
    every, hits, alarms = map(np.concatenate, (scores, tp, fp))
    held = np.diff(hits + alarms, prepend=0) > 0
    running = None if running is None else running[:, held]
    return ThinnedSteps(every[held], hits[held], alarms[held], blocks.totals, running)


def spread(points: int, finest: float) -> Array:
    """Shares from 0 to 1: evenly spaced, and ever closer towards both ends, down to `finest`."""
    tail = np.geomspace(min(finest, 0.05), 0.05, points // 4)
    return np.unique(np.concatenate([np.linspace(0, 1, points + 1), tail, 1 - tail]))


def gather_steps(
    blocks: Blocks, read: Callable[[Steps], list[Array]], first: Sequence[Numbers] | None = None
) -> list[Array]:
    """Join what `read` gives for every step that holds a row, after a `first` value for each."""

    def held(s: Steps) -> list[Array]:
        occupied = s.pos + s.neg > 0
        return read(s) if occupied.all() else [values[occupied] for values in read(s)]

    def join(at: int) -> Array:
        pieces = [part[at] for part in parts]
        if first is None:
            return np.concatenate(pieces)
        # Only Python's numbers can hold both infinity and an integer beyond 2**53.
        kind = object if pieces[0].dtype.kind in "iu" else pieces[0].dtype
        return np.concatenate([np.array([first[at]], kind), *pieces])

    if not blocks.fits_in_memory:
        raise InputError("This sweep is too large to be gathered whole. Use `sweep.thinned()`.")
    parts = blocks.map(held)
    return threads.each(join, range(len(parts[0])), sum(len(part[0]) for part in parts))


def _tallies(s: Steps) -> list[Array]:
    return [s.scores(), s.pos, s.neg, *(s.squares or ())]


def fused(blocks: Sorted) -> Sorted:
    """The same steps as one block."""
    scores, pos, neg, *squares = gather_steps(blocks, _tallies)
    part = Tallied(scores, pos, neg, (squares[0], squares[1]) if squares else None)
    return Sorted([part], blocks.totals, blocks.above)


def merged(sweeps: Sequence[Blocks]) -> Sorted:
    """The sweep of the rows of several sweeps together."""

    def read(s: Steps) -> list[Array]:
        return _tallies(s._replace(squares=s.squares or (s.pos, s.neg)))

    scores, pos, neg, pos2, neg2 = zip(*(gather_steps(each, read) for each in sweeps), strict=True)
    mass, square = np.concatenate(pos + neg), np.concatenate(pos2 + neg2)
    rows = mass.nonzero()[0]
    ordering = Ordering(joined(scores + scores).take(rows))
    cases = sum(each.totals.cases for each in sweeps)
    return ordering.sweep(rows < len(mass) // 2, mass.take(rows), square.take(rows), cases)


class Histogram(NamedTuple):
    edges: Array
    shares: Array  # of each class in each bin, positives first

    def position(self, scores: Array) -> Array:
        """From 0 to 1, on an axis along which all bins are equally wide."""
        return np.asarray(np.interp(scores, self.edges, np.linspace(0, 1, len(self.edges))))

    @property
    def is_even(self) -> bool:
        widths = np.diff(self.edges)
        return bool(widths.max() <= 1.5 * widths.min())

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Five edges, each with as few digits as tell it from its neighbours."""
        gaps = np.gradient(self.edges)
        at = range(0, len(self.edges), (len(self.edges) - 1) // 4)
        digits = (1 - int(np.floor(np.log10(gaps[k] * 5 or 1))) for k in at)
        return [
            (self.edges[k], f"{round(float(self.edges[k]), n) + 0:.12g}")
            for k, n in zip(at, digits, strict=True)
        ]


@np.errstate(all="ignore")
def _edges(low: float, high: float, bins: int, marks: Array, middles: Array) -> Array:
    """Evenly spaced, unless another scale gives far more room to the `middles` of both classes."""
    even = np.linspace(low, high, bins + 1)
    if low >= 0 and high <= 1:
        unit = np.min(
            np.append(marks, 1 - marks), where=np.tile((marks > 0) & (marks < 1), 2), initial=0.5
        )
        odds = np.geomspace(
            (low + unit) / (1 - low + unit), (high + unit) / (1 - high + unit), bins + 1
        )
        stretched = (odds * (1 + unit) - unit) / (1 + odds)
    else:
        unit = np.min(np.abs(marks), where=marks != 0, initial=high - low)
        stretched = unit * np.sinh(
            np.linspace(np.arcsinh(low / unit), np.arcsinh(high / unit), bins + 1)
        )
    if not (np.diff(stretched) > 0).all():
        return even
    plain, other = (
        np.ptp(np.interp(middles, x, np.arange(bins + 1)), axis=1).min() for x in (even, stretched)
    )
    return stretched if plain < bins / 10 and other > 2 * plain else even


def histogram(blocks: Blocks, bins: int = 40) -> Histogram:
    """Far outliers fall in the end bins. Skewed scores get bins that widen towards their tail."""
    marks = thin(blocks, np.array([0.02, 0.98, *np.linspace(0.1, 0.9, 9)]))
    scores = marks.scores.astype(np.float64)
    shares = np.array([marks.tp / marks.tp[-1], marks.fp / marks.fp[-1]])
    begun, ended = shares.max(0) >= 0.02, np.append(0, shares.min(0)[:-1]) >= 0.98
    inside = scores[np.isfinite(scores) & begun & ~ended]
    low, high = np.clip([inside.min(), inside.max()] if len(inside) else [0, 0], -1e300, 1e300)
    pad = 0 if high > low else max(abs(low) * 0.01, 0.5)
    middles = np.array(
        [scores[np.minimum(each.searchsorted([0.2, 0.8]), len(scores) - 1)] for each in shares]
    )
    edges = _edges(low - pad, high + pad, bins, inside, middles.clip(low, high))

    def count(s: Steps) -> list[Array]:
        codes = edges[1:-1].searchsorted(s.scores().astype(np.float64), "right")
        return [tally(codes, bins, mass) for mass in (s.pos, s.neg)]

    found = np.sum(blocks.map(count), axis=0)
    return Histogram(edges, found / found.sum(1, keepdims=True))
