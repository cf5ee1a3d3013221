"""The three ways to read a number off a sweep: an area, a crossing and a best point.

Each is a `partial` result for one block and a way to `finish` from all of them, so every engine
computes it from the same lines.
"""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from rocsweep.core.blocks import Blocks, Steps, Totals
from rocsweep.core.counts import Counts
from rocsweep.core.types import Array, Numbers
from rocsweep.metrics.ratio import Ratio

# Added to a denominator that is zero only on an empty step. It changes no other quotient.
TINY = 1e-300
# Rounding must not decide whether 1 negative in 100 meets `fpr <= 0.01`.
SLACK = 1e-13

# What a reduction keeps of one block.
Partial: TypeAlias = tuple[Numbers, ...]
# A function of a table and of the whole sweep's tally, which stays fixed where a gradient is taken.
Condition: TypeAlias = Callable[[Counts, Numbers], Numbers]


def share_of(part: Numbers, whole: Numbers) -> Array:
    """`part / whole` held from 0 to 1. The whole may be nothing."""
    return np.asarray(np.clip(part / (whole + TINY), 0.0, 1.0))


def _snapped(part: Numbers, whole: Numbers) -> Numbers:
    """Nothing or the whole, if it is that but for rounding."""
    return np.where(part > whole * (1 - SLACK), whole, part * (part > whole * SLACK))[()]


def total_of(amounts: Array, shares: Array) -> Numbers:
    """The sum of their products along the steps. The shares may be one for all."""
    if shares.ndim:
        return np.asarray((amounts * shares).sum(-1))
    return float(amounts.sum() * shares) if shares else 0.0


class Influence(NamedTuple):
    """How much one more positive or negative at each step would move a metric."""

    positive: Numbers
    negative: Numbers
    # What each step adds to the influence of the positives and negatives at it and above it.
    upwards: tuple[Numbers | None, Numbers | None] = (None, None)
    # What each step adds to the influence of all the positives, and of all the negatives.
    everywhere: tuple[Numbers | None, Numbers | None] = (None, None)


class SweepValue(NamedTuple):
    value: Numbers
    table: Counts | None = None  # the point that it was read at


@dataclass(frozen=True)
class Area:
    """The mean `credit` that a positive earns at its step, times `scale`, plus `shift`.

    A credit is all that a new area needs. The other fields make it quicker or more exact.
    """

    credit: Callable[[Steps], Ratio]
    undefined: str
    # Given the mean credit. Without it, the credit is differentiated.
    influence: Callable[[Steps, Numbers], Influence] | None = None
    _: KW_ONLY
    scale: float = 1
    shift: float = 0
    # The least and most by which the credit is too high, given the mean credit and how much more
    # a negative weighs than a positive.
    optimism: Callable[[Steps, Numbers, Numbers], tuple[Array, Array]] | None = None
    within_classes: bool = False  # unchanged by the sizes of the classes
    monotone: bool = False  # the credit never falls as `tp` rises, nor rises as `fp` does
    # The credit is finite on empty steps, has one denominator for all steps, and needs no other
    # step. It then skips those without positives.
    sparse: bool = False
    # Its error may skip them too, given the influence of a negative with so many positives above
    # it, apart from what goes `upwards`. This also takes the totals and the mean credit.
    between: Callable[[Array, Totals, Numbers], Numbers] | None = None

    def partial(self, s: Steps) -> Partial:
        """The credit that the block's positives earn, and the most that they could."""
        credit = self.credit(s)
        if not self.sparse:
            return _of_positives(s, credit.value).sum(-1), s.pos.sum(-1)
        if not s.pos.ndim:
            each = float(s.pos)
            return np.add.reduce(credit.part, -1) * each, credit.of * (each * s.tp.shape[-1])
        # Summed alike, the two are equal to the last bit when every credit is full.
        return (s.pos * credit.part).sum(-1), (s.pos * credit.of).sum(-1)

    def finish(self, partials: Sequence[Partial], totals: Totals) -> SweepValue:
        earned, possible = partials[0]
        for more, of in partials[1:]:
            earned, possible = earned + more, possible + of
        return SweepValue(earned / possible * self.scale + self.shift)

    def influence_on(self, s: Steps, mean: Numbers) -> Influence:
        """The influence as declared or, by the complex step, as the credit implies it.

        One more row at a step adds to that step's own tally, to the running tally there and below,
        and to its class's total. Each of the three moves the credit of the positives that see it.
        """
        if self.influence is not None:
            return self.influence(s, mean)
        positives, negatives, _ = s.totals
        step = (positives + negatives) * 1e-30

        def pull(moved: Steps) -> Array:
            return _of_positives(s, self.credit(moved).value.imag) / (step * positives)

        more_positives = s.totals._replace(positives=np.add(positives, 1j * step))
        more_negatives = s.totals._replace(negatives=np.add(negatives, 1j * step))
        own = (np.nan_to_num(self.credit(s).value) - mean) / positives
        return Influence(
            own + pull(s._replace(pos=s.pos + 1j * step)),
            pull(s._replace(neg=s.neg + 1j * step)),
            (pull(s._replace(tp=s.tp + 1j * step)), pull(s._replace(fp=s.fp + 1j * step))),
            (pull(s._replace(totals=more_positives)), pull(s._replace(totals=more_negatives))),
        )

    def limits(self, blocks: Blocks) -> tuple[float, float]:
        """The least and most that a `monotone` area can be, whatever the order within the steps."""

        def negatives_first(s: Steps) -> Partial:
            return self.partial(s._replace(neg=0 * s.neg, tp=s.tp - s.pos))

        def positives_first(s: Steps) -> Partial:
            return self.partial(s._replace(neg=0 * s.neg, fp=s.fp - s.neg))

        least = self.finish(blocks.map(negatives_first), blocks.totals)
        most = self.finish(blocks.map(positives_first), blocks.totals)
        return float(least.value), float(most.value)


def _of_positives(s: Steps, each: Numbers) -> Array:
    """An amount for each positive, by step. It may be undefined where there is none."""
    return np.where(s.pos > 0, s.pos * each, 0)


@dataclass(frozen=True)
class Crossing:
    """A count metric where `where`, which rises linearly with the counts, passes zero.

    A tie that straddles the point is split in proportion, which gives the expected counts over all
    orders of the tied rows.
    """

    formula: Callable[[Counts], Ratio]
    where: Condition
    undefined: str

    def passed(self, s: Steps) -> Array:
        """The share of each step that lies before the point; one for all, far from the point."""
        if s.tp.ndim == 1:
            first, last = (
                s.totals.table(s.tp[0] - s.pos[0], s.fp[0] - s.neg[0]),
                s.totals.table(s.tp[-1], s.fp[-1]),
            )
            if (behind := self.where(last, s.totals.mass) < 0) or self.where(
                first, s.totals.mass
            ) > 0:
                return np.array(float(behind))
        start, stop = (self.where(table, s.totals.mass) for table in (s.before, s.counts))
        return share_of(-start, np.maximum(stop - start, 0))

    def partial(self, s: Steps) -> Partial:
        share = self.passed(s)
        return total_of(s.pos, share), total_of(s.neg, share)

    def finish(self, partials: Sequence[Partial], totals: Totals) -> SweepValue:
        tp, fp = np.array(partials).sum(0)
        table = totals.table(_snapped(tp, totals.positives), _snapped(fp, totals.negatives))
        end = self.where(totals.table(totals.positives, totals.negatives), totals.mass)
        return SweepValue(np.where(end >= -SLACK, self.formula(table).value, np.nan)[()], table)


@dataclass(frozen=True)
class Best:
    """The highest value of a count metric at any threshold where `where` is not negative."""

    formula: Callable[[Counts], Ratio]
    where: Condition | None
    undefined: str

    def merit(self, table: Counts, mass: Numbers) -> Array:
        """The metric, or minus infinity where it is undefined or the condition fails."""
        value = self.formula(table).value
        allowed = ~np.isnan(value)
        if self.where is not None:
            allowed &= self.where(table, mass) >= -SLACK
        return np.where(allowed, value, -np.inf)

    def partial(self, s: Steps) -> Partial:
        return _highest(self.merit(s.counts, s.totals.mass), s.tp, s.fp)

    def finish(self, partials: Sequence[Partial], totals: Totals) -> SweepValue:
        zero = np.zeros_like(totals.positives)
        nothing_flagged = (self.merit(totals.table(zero, zero), totals.mass), zero, zero)
        value, tp, fp = _highest(*np.moveaxis(np.array([nothing_flagged, *partials]), 0, -1))
        return SweepValue(np.where(value == -np.inf, np.nan, value)[()], totals.table(tp, fp))


def _highest(merit: Array, tp: Array, fp: Array) -> tuple[Array, ...]:
    """The first of those that are highest but for rounding."""
    top = merit.max(-1, keepdims=True)
    at = (merit >= top * (1 - SLACK * np.sign(top))).argmax(-1, keepdims=True)
    return tuple(np.take_along_axis(values, at, -1)[..., 0] for values in (merit, tp, fp))


SweepReduction: TypeAlias = Area | Crossing | Best


@np.errstate(all="ignore")
def reduce(blocks: Blocks, reductions: Sequence[SweepReduction]) -> list[SweepValue]:
    """Make all the reductions in one pass over the blocks."""
    if len(reductions) == 1:  # A bare AUC of a few rows would notice the lists below.
        (only,) = reductions
        rises = isinstance(only, Area) and only.sparse
        return [only.finish(blocks.map(only.partial, rises=rises), blocks.totals)]
    rises = all(isinstance(each, Area) and each.sparse for each in reductions)
    by_block = blocks.map(lambda s: [each.partial(s) for each in reductions], rises=rises)
    return [
        reduction.finish([partials[at] for partials in by_block], blocks.totals)
        for at, reduction in enumerate(reductions)
    ]
