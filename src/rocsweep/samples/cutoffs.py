"""Chooses a threshold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil, log
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from rocsweep.core.blocks import Blocks, Steps, column
from rocsweep.core.counts import Counts
from rocsweep.core.errors import InputError
from rocsweep.core.ranges import StoredSweep
from rocsweep.core.stored import Stored
from rocsweep.core.thinning import reaching
from rocsweep.core.types import Array, Numbers
from rocsweep.metrics.kinds import CountMetric, MeanMetric
from rocsweep.metrics.reductions import SLACK
from rocsweep.samples.binary import BinarySample

Side: TypeAlias = Literal[1, -1]  # upwards or downwards
_FEW_BEYOND = 20


class Constraint(NamedTuple):
    metric: CountMetric
    side: Side  # 1 for at least, -1 for at most
    value: float

    def margin(self, table: Counts) -> Numbers:
        return self.side * (self.metric.formula(table).value - self.value)

    @property
    def can_be_assured(self) -> bool:
        """Whether it keeps down the mistakes within one class."""
        good = 1 if self.metric.better == "higher" else -1
        return self.metric.rate_among is not None and self.side == good


@dataclass(frozen=True)
class Goal:
    """Maximise (`side` 1) or minimise (-1) a metric, within constraints."""

    metric: CountMetric | MeanMetric
    side: Side
    constraints: Sequence[Constraint] = ()

    def merit(self, table: Counts, summed: Numbers) -> Array:
        """Minus infinity where a constraint is broken. `summed` is the total of a mean's rows."""
        if isinstance(self.metric, CountMetric):
            value = self.metric.formula(table).value
        else:
            value = summed / table.total
        merit: Array = np.fmax(value if self.side > 0 else -value, -np.inf)
        for constraint in self.constraints:
            merit = np.where(constraint.margin(table) >= -SLACK, merit, -np.inf)
        return merit


class Choice(NamedTuple):
    thresholds: Array  # the equal optima, highest first; none if the constraints cannot be met
    beaten_by_none: bool  # flagging nothing would do better still


def _steps(sample: BinarySample, mass: Array | None) -> Blocks:
    """Sweeps of one sample with any `mass` have the same steps in the same blocks."""
    return sample.scores.ordering.sweep(sample.rows.truth, mass)


def _changes(sample: BinarySample, metric: MeanMetric) -> tuple[Numbers, Array]:
    """The total of a mean's rows with nothing flagged, and what flagging each row adds to it."""
    nowhere, mass = np.zeros(sample.rows.truth.shape, np.bool_), sample.weighed.mass
    cleared, flagged = (sample.predicting(each).each_row(metric) for each in (nowhere, ~nowhere))
    weight = 1.0 if mass is None else mass
    return np.sum(cleared * weight, axis=-1), np.subtract(
        flagged, cleared, dtype=np.float64
    ) * weight


def _summed(
    sample: BinarySample, metric: MeanMetric
) -> tuple[Blocks, Numbers, Callable[[Steps], Array]]:
    """A sweep, and the total of a mean's rows: with nothing flagged, and at a block's steps."""
    changes = sample.parts.remembered(lambda part: _changes(part, metric))
    at_first = sample.parts.total(lambda part: changes(part)[0])
    # The changes ride along in the place of squared weights.
    rows = sample.parts.map(lambda part: part.swept_rows(changes(part)[1]))
    blocks: Blocks
    if isinstance(rows, Stored):
        blocks = StoredSweep.of(rows, float(sample.cases))
    else:
        blocks = rows.total(lambda x: sample.scores.ordering.sweep(x.truth, x.mass, x.square))

    def running(s: Steps) -> Array:
        assert s.squares is not None
        return np.asarray(np.add(*s.squares).cumsum())

    tops, sums = zip(*blocks.map(lambda s: (s.scores()[0], running(s)[-1])), strict=True)
    before = dict(zip(tops, np.cumsum([at_first, *sums]), strict=False))
    return blocks, at_first, lambda s: before[s.scores()[0]] + running(s)


def _optima(merit: Array, tp: Array, fp: Array) -> Array:
    """Which steps are best, leaving out any that a neighbour beats on one count at no cost."""
    top = merit.max(-1, keepdims=True)
    best: Array = (merit >= np.where(np.isinf(top), top, top - 1e-13 * np.abs(top))) & (
        merit > -np.inf
    )
    pair = best[..., :-1] & best[..., 1:]
    more_hits, more_alarms = tp[..., 1:] > tp[..., :-1], fp[..., 1:] > fp[..., :-1]
    best[..., :-1] &= ~(pair & ~more_alarms)
    best[..., 1:] &= ~(pair & more_alarms & ~more_hits)
    return best


@np.errstate(all="ignore")
def choose(sample: BinarySample, goal: Goal) -> Choice:
    """Search every observed score."""

    blocks, summed, absent = sample.blocks, None, sample.design.count is not None
    at_first: Numbers = 0
    if isinstance(goal.metric, MeanMetric):
        blocks, at_first, summed = _summed(sample, goal.metric)

    def nearly_best(s: Steps) -> list[Array]:
        merit = goal.merit(s.counts, summed(s) if summed else 0)
        if absent:
            merit[s.pos + s.neg == 0] = -np.inf
        top = merit.max()
        least = top if np.isinf(top) else top - 1e-12 * abs(top)
        near = np.flatnonzero((merit >= least) & (merit > -np.inf))
        return [merit[near], s.tp[near], s.fp[near], s.scores()[near]]

    assert blocks is not None
    merit, tp, fp, scores = map(np.concatenate, zip(*blocks.map(nearly_best), strict=True))
    if not len(merit):
        return Choice(scores, False)
    of_none = goal.merit(blocks.totals.table(np.float64(0), np.float64(0)), at_first)
    return Choice(scores[_optima(merit, tp, fp)], bool(of_none > merit.max() + 1e-13))


def choose_in_each(batch: BinarySample, goal: Goal) -> tuple[Array, Array]:
    """For each replicate, the position of its best step, and whether it meets the constraints."""
    blocks = _steps(batch, batch.weighed.mass).map(lambda s: s)
    sums: Sequence[Numbers] = [0] * len(blocks)
    if isinstance(goal.metric, MeanMetric):
        at_first, changes = _changes(batch, goal.metric)
        sums = _steps(batch, changes).map(lambda s: column(at_first) + s.tp + s.fp)
    merit = np.hstack(
        [goal.merit(s.counts, summed) for s, summed in zip(blocks, sums, strict=True)]
    )
    tp, fp = np.hstack([s.tp for s in blocks]), np.hstack([s.fp for s in blocks])
    reached = tp + fp
    merit = np.where(reached > 0, merit, -np.inf)
    best = _optima(merit, tp, fp).argmax(-1, keepdims=True)
    # A step that was not drawn repeats the one above it, whose score is the one observed.
    observed = (reached < np.take_along_axis(reached, best, -1)).sum(-1)
    return observed, np.take_along_axis(merit, best, -1)[:, 0] > -np.inf


def assured(constraint: Constraint, table: Counts, confidence: float) -> Constraint:
    """Tighten a floor on sensitivity or specificity so that it holds on new data.

    The share of the population beyond the k-th most extreme of n scores has a beta distribution
    whatever the scores' own: Wilks (1941), Annals of Mathematical Statistics 12:91.
    """
    from scipy.special import bdtrc

    metric, side, value = constraint
    n = int(table.positives if metric.rate_among == "positives" else table.negatives)
    error = 1 - value if side > 0 else value
    if not 0 < error < 1:
        raise InputError(f"No sample can assure a {metric.name} of {value:g}. Relax it.")
    mistakes = np.arange(min(n, int(n * error) + 2))
    allowed = int(np.count_nonzero(bdtrc(mistakes, n, error) >= confidence)) - 1
    if allowed < 0:
        needed = ceil(log(1 - confidence) / log(1 - error))
        raise InputError(
            f"Assuring a {metric.name} of {value:g} with confidence {confidence:.4g} needs at "
            f"least {needed:,} {metric.rate_among}. There are {n:,}, so {needed - n:,} more are "
            "needed."
        )
    return constraint._replace(value=1 - allowed / n if side > 0 else allowed / n)


def order_limits(sample: BinarySample, goal: Goal, level: float) -> list[float]:
    """The order statistics between which a threshold for one class's rate lies.

    They matter where few cases are beyond it, since no replicate reaches past the last of those.
    """
    floors = [each for each in goal.constraints if each.can_be_assured]
    if len(floors) != 1 or goal.metric.rate_among is None or sample.design.mass is not None:
        return []
    metric, side, value = floors[0]
    error, positives = 1 - value if side > 0 else value, metric.rate_among == "positives"
    table = sample.as_seen.tables.counts
    n = int(table.positives if positives else table.negatives)
    if not 0 < n * error < _FEW_BEYOND or error >= 1:
        return []
    from scipy.special import bdtr

    below = bdtr(np.arange(n + 1), n, error if positives else 1 - error)
    ranks = below.searchsorted([(1 - level) / 2, (1 + level) / 2]) + np.array([0, 1])  # from 1 up
    assert sample.blocks is not None
    shares = (n + 0.5 - ranks.clip(1, n)) / n
    found = reaching(sample.blocks, shares, lambda c: c.tp if positives else c.fp)
    return list(np.where(ranks < 1, -np.inf, np.where(ranks > n, np.inf, found)))
