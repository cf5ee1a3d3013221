"""A sweep as metrics read it: blocks of steps, from the highest score to the lowest."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar, cast

import numpy as np

from rocsweep.core import threads
from rocsweep.core.counts import Counts
from rocsweep.core.scratch import scratch
from rocsweep.core.types import Array, Numbers

Out = TypeVar("Out")
Values = TypeVar("Values")
_ZERO = np.float64(0)  # Dividing by it gives NaN, not an exception.


def column(values: Values) -> Values:
    """Shape one value for each sweep of a batch so that it broadcasts along the steps."""
    batch = isinstance(values, np.ndarray) and values.ndim
    return cast(Values, np.asarray(values)[..., None]) if batch else values


def skipped_between(ends: Array, sizes: Array | int, rows: int) -> Array:
    """The rows before each of some steps, and after the last, given where each of those ends."""
    found = scratch((len(ends) + 1,))
    found[:-1], found[-1] = ends, rows
    found[1:] -= ends
    found[:-1] -= sizes
    return found


def flags(scores: Array, threshold: float) -> Array:
    """`scores >= threshold` as NumPy has it, but without rounding large integers."""
    whole = isinstance(threshold, int | np.integer)
    if scores.dtype.kind in "iu" and not whole and np.isfinite(threshold):
        threshold = int(np.ceil(threshold))
    with np.errstate(over="ignore"):
        flagged: Array = scores >= threshold
    return flagged


class Totals(NamedTuple):
    """The tallies of a whole sweep, and the number of observations behind them."""

    positives: Numbers
    negatives: Numbers
    cases: Numbers

    @property
    def mass(self) -> Numbers:
        return self.positives + self.negatives

    def table(self, tp: Numbers, fp: Numbers) -> Counts:
        return Counts(tp, fp, self.positives - tp, self.negatives - fp)


class Steps(NamedTuple):
    """One block of a sweep. A step is one distinct score with all the rows that have it.

    Steps run along the last axis. A leading axis holds a batch of sweeps (slices, replicates), in
    which a step may be empty.
    """

    pos: Array  # the positives at each step; it has no axis if it is the same for all of them
    neg: Array
    tp: Array  # the positives at or above each step, those of earlier blocks included
    fp: Array
    totals: Totals
    scores: Callable[[], Array]
    squares: tuple[Array, Array] | None = None  # like `pos` and `neg`, of squared weights
    # If steps were left out, before each one and after the last: the negatives there, and `tp`.
    skipped: Callable[[], tuple[Array, Array]] | None = None

    @property
    def counts(self) -> Counts:
        """The table with the threshold at each step."""
        return self.totals.table(self.tp, self.fp)

    @property
    def before(self) -> Counts:
        """The table with the threshold just above each step."""
        return self.totals.table(self.tp - self.pos, self.fp - self.neg)


class Blocks(ABC):
    """All that a metric may ask of a sweep, whichever engine holds it."""

    totals: Totals
    fits_in_memory = True

    @abstractmethod
    def map(self, read: Callable[[Steps], Out], *, rises: bool = False) -> list[Out]:
        """`read` of every block, highest scores first.

        With `rises`, steps that hold no positive may be left out, or merged with their like.
        """

    def detach(self) -> None:  # noqa: B027
        """Look up what the sweep still needs from the caller's arrays, before they can change."""

    def tables_at(self, threshold: float) -> tuple[Counts, Counts]:
        """The table at a threshold, and the same table of squared weights."""

        def cells(s: Steps) -> Array:
            cut = np.count_nonzero(flags(s.scores(), threshold))
            tallies = np.array([s.pos, s.neg, *(s.squares or (s.pos, s.neg))])
            return np.array([tallies[:, :cut].sum(1), tallies[:, cut:].sum(1)])

        (tp, fp, tp2, fp2), (fn, tn, fn2, tn2) = np.sum(self.map(cells), axis=0)
        return Counts(tp, fp, fn, tn), Counts(tp2, fp2, fn2, tn2)


class Part(Protocol):
    """A range of scores that can be laid out as steps once the tallies above it are known."""

    @property
    def positives(self) -> Numbers: ...

    @property
    def negatives(self) -> Numbers: ...

    def steps(self, tp: Numbers, fp: Numbers, totals: Totals, rises: bool) -> Steps: ...


@dataclass(slots=True)
class Sorted(Blocks):
    """A sweep in memory or, if `above` is not zero, one range of a larger sweep."""

    parts: Sequence[Part]
    totals: Totals
    above: tuple[Numbers, Numbers] = (0.0, 0.0)

    @classmethod
    def of(cls, parts: Sequence[Part], cases: Numbers | None = None) -> "Sorted":
        positives: Numbers = _ZERO
        negatives: Numbers = _ZERO
        for part in parts:
            positives, negatives = positives + part.positives, negatives + part.negatives
        cases = positives + negatives if cases is None else cases
        return cls(parts, Totals(positives, negatives, cases))

    def detach(self) -> None:
        def keep_scores(part: Part) -> None:
            if isinstance(part, Tallied):
                part.keep_scores()

        threads.each(keep_scores, self.parts)

    def map(self, read: Callable[[Steps], Out], *, rises: bool = False) -> list[Out]:
        totals, (tp, fp) = self.totals, self.above
        if isinstance(totals.positives, np.ndarray):
            totals = Totals(*map(column, totals))
        if len(self.parts) == 1:
            return [read(self.parts[0].steps(tp, fp, totals, rises))]
        placed = []
        for part in self.parts:
            placed.append((part, column(tp), column(fp)))
            tp, fp = tp + part.positives, fp + part.negatives
        return threads.each(lambda at: read(at[0].steps(at[1], at[2], totals, rises)), placed)


class Scored(Protocol):
    @property
    def scores(self) -> Array: ...


class Tallied:
    """A part that holds its tallies, a pair for each distinct score."""

    def __init__(
        self,
        scores: Array | Scored,
        pos: Array,
        neg: Array,
        squares: tuple[Array, Array] | None = None,
    ) -> None:
        self._scores, self.squares = scores, squares
        # Integers are summed as they are, which is several times faster.
        self.pos, self.neg, self.tp, self.fp = (
            each.astype(np.float64, copy=False)
            for each in (pos, neg, pos.cumsum(-1), neg.cumsum(-1))
        )
        # The totals are the last running sums, so that a weighted curve ends at exactly (1, 1).
        self.positives, self.negatives = self.tp[..., -1][()], self.fp[..., -1][()]

    def keep_scores(self) -> None:
        self._scores = self.scores()

    def scores(self) -> Array:
        return self._scores if isinstance(self._scores, np.ndarray) else self._scores.scores

    def steps(self, tp: Numbers, fp: Numbers, totals: Totals, rises: bool) -> Steps:
        hits, alarms = (
            np.add(self.tp, tp, scratch(self.tp.shape)),
            np.add(self.fp, fp, scratch(self.fp.shape)),
        )
        return Steps(self.pos, self.neg, hits, alarms, totals, self.scores, self.squares)
