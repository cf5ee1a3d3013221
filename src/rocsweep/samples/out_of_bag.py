"""Makes a choice of threshold again on bootstrap replicates, and measures it on the rest."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from threading import Lock
from typing import NamedTuple, TypeAlias

import numpy as np

from rocsweep.core.counts import tally
from rocsweep.core.design import SamplingDesign
from rocsweep.core.errors import InputError
from rocsweep.core.scores import Scores, joined
from rocsweep.core.types import Array, Numbers
from rocsweep.metrics import Metric
from rocsweep.metrics.of_costs import COST_BY_ROW, PRICE
from rocsweep.samples import resampling
from rocsweep.samples.binary import BinaryColumns, BinarySample
from rocsweep.samples.cutoffs import Goal, choose_in_each
from rocsweep.samples.sample import Detail
from rocsweep.stats import bootstrap
from rocsweep.stats.percentiles import moment
from rocsweep.stats.uncertainty import IntervalOptions

_MOST_GROUPS = 500  # More clusters are dealt into so many groups, which are independent too.
_GRAIN = 2.0**-16  # Sums of multiples of this are exact, in whatever order threads add them.
# Takes a batch of replicates, and how much of each row they left out.
_Measure: TypeAlias = Callable[[SamplingDesign, Array], Array]


class OutOfBag(NamedTuple):
    thresholds: Array  # chosen on each replicate
    added: dict[str, float]  # by metric, the variance beyond that at a fixed threshold
    left_out: BinarySample  # the rows, flagged as often as they were while left out


class _Pool(NamedTuple):
    """Rows with counts, from which replicates are drawn."""

    sample: BinarySample
    shares: Array | None = None  # how much of each row's count each group of clusters holds

    @classmethod
    def of(cls, sample: BinarySample, metrics: Sequence[Metric]) -> "_Pool":
        of_sweep = [each for each in metrics if each is not COST_BY_ROW]
        priced, flagged = len(of_sweep) < len(metrics), sample.tables.counts.flagged
        plain = sample.weighed.weight is None and sample.design.cluster is None and not priced
        if not plain and resampling.is_mergeable(sample, of_sweep):
            return _merged(sample, priced=priced)
        if (sample := resampling.condensed(sample, metrics, flagged)).stored is not None:
            raise InputError(
                "Beyond memory, the bootstrap behind a threshold's interval cannot resample a "
                "metric of rows. Leave that metric out, or set `interval` to none."
            )
        return cls(resampling.distinct([sample], metrics)[0])

    def resample(
        self, metrics: Sequence[Metric], options: IntervalOptions, measure: _Measure
    ) -> list[Array]:
        design, shares = self.sample.design, self.shares
        count = design.count
        assert count is not None
        if shares is None:
            # The chance that one draw of a merged row misses a given one of its cases.
            missed = 1 - 1 / count if design.cluster is None else np.zeros(len(count))

            def of_rows(drawn: SamplingDesign) -> Array:
                assert drawn.count is not None
                return measure(drawn, count * missed**drawn.count)

            return resampling.resample(self.sample, metrics, options, of_rows)

        def of_groups(drawn: SamplingDesign) -> Array:
            assert drawn.count is not None
            return measure(replace(design, count=drawn.count @ shares), (drawn.count == 0) @ shares)

        groups = SamplingDesign(count=np.ones(len(shares)), cluster=np.arange(len(shares)))
        draw = bootstrap.sampler(groups, np.zeros(len(shares)), fixed=False)
        return bootstrap.resample(groups, draw, len(count), options, of_groups)


def _merged(sample: BinarySample, *, priced: bool) -> _Pool:
    """Each class's rows at each merged step become one row, which varies as their sum does.

    Its count is Kish's effective number, by what the rows can add to the goal.
    """
    steps = resampling.coarse_steps(sample, [], sample.tables.counts.flagged)
    cells = 2 * len(steps.scores)

    def placed(part: BinarySample) -> tuple[Array, Numbers, Array, Array]:
        """Each row's cell, count, weight and stake."""
        design, truth = part.design, part.rows.truth
        weight = np.ones(len(truth)) if design.weight is None else design.weight
        cell = steps.holding(part.scores.values) + cells // 2 * ~truth
        stake = weight * part.rows.numbers[PRICE] if priced else weight
        return cell, 1 if design.count is None else design.count, weight, stake

    def sums(part: BinarySample) -> Array:
        cell, count, weight, stake = each_row(part)
        return np.array(
            [[tally(cell, cells, count * x**k) for k in (1, 2)] for x in (weight, stake)]
        )

    each_row = sample.parts.remembered(placed)
    by_weight, by_stake = sample.parts.total(sums)
    mass, stakes = by_weight[0], by_stake[0]
    held = np.flatnonzero(mass)
    total, squares = np.where(stakes > 0, by_stake, by_weight)[:, held]  # Rows may cost nothing.
    effective = np.rint(total**2 / squares).astype(np.int64)
    with np.errstate(invalid="ignore"):
        rows = replace(resampling.rows_of(steps), numbers={PRICE: stakes / mass} if priced else {})
    merged = replace(sample, rows=rows, design=SamplingDesign(), stored=None).take(held)
    merged = merged.under(SamplingDesign(mass[held] / effective, effective))
    if sample.design.cluster is None:
        return _Pool(merged)
    clusters = sample.parts.total(lambda part: int(part.design.cluster_codes.max()) + 1, max)
    dealt = np.random.default_rng(0).permutation(clusters) % _MOST_GROUPS
    groups = int(dealt.max()) + 1

    def by_group(part: BinarySample) -> Array:
        cell, count, weight, stake = each_row(part)
        own = count * np.where(stakes[cell] > 0, stake, weight)
        return tally(dealt[part.design.cluster_codes] * cells + cell, groups * cells, own)

    shares = sample.parts.total(by_group).reshape(groups, -1)[:, held] * (effective / total)
    return _Pool(merged, shares[shares.any(1)])


@np.errstate(all="ignore")
def out_of_bag(
    sample: BinarySample,
    goal: Goal,
    metrics: Sequence[Metric],
    options: IntervalOptions,
    *,
    compared: bool,
) -> OutOfBag:
    """`sample` is cut where the goal is best met. Only `compared` models need variances."""
    pool = _Pool.of(sample, [goal.metric, *metrics])
    sample, count = pool.sample, pool.sample.design.count
    assert count is not None
    steps = np.concatenate([part.scores for part in sample.scores.ordering.ranges])
    sums, lock = np.zeros((2, len(count))), Lock()  # of what was left out, and flagged then

    def replicate(design: SamplingDesign, left: Array) -> Array:
        drawn = sample.under(design)
        at, possible = choose_in_each(drawn, goal)
        left, flagged = left * possible[:, None], sample.scores.values >= steps[at, None]
        own = np.rint(np.array([left.sum(0), (left * flagged).sum(0)]) / _GRAIN) * _GRAIN
        with lock:
            np.add(sums, own, out=sums)
        both = (drawn.predicting(flagged), drawn) if compared else ()
        values = [x.value for each in both for x in each.estimate(metrics, Detail.VALUE)]
        return np.where(possible, np.array([steps[at], *values]), np.nan)

    thresholds, *values = np.hstack(pool.resample([goal.metric, *metrics], options, replicate))
    added = {
        metric.name: float(np.fmax(moment(chosen, 2) - moment(fixed, 2), 0))
        for metric, chosen, fixed in zip(metrics, values, values[len(metrics) :], strict=False)
    }
    share = np.nan_to_num(sums[1] / sums[0])
    twice = sample.take(np.tile(np.arange(len(count)), 2))
    mass = np.concatenate([count * share, count * (1 - share)]) * np.tile(sums[0] > 0, 2)
    left_out = twice.predicting(np.arange(len(mass)) < len(count))
    return OutOfBag(thresholds, added, left_out.under(replace(twice.design, count=mass)))


def together(samples: Sequence[BinarySample]) -> BinarySample:
    """The rows that were left out in each of several slices."""
    first = samples[0]
    truth, flagged, mass = (
        np.concatenate(each)
        for each in zip(*((x.rows.truth, x.flagged, x.design.mass) for x in samples), strict=True)
    )
    shared = (name for name in first.rows.numbers if all(name in x.rows.numbers for x in samples))
    numbers = {name: np.concatenate([x.rows.numbers[name] for x in samples]) for name in shared}
    scores = joined([each.scores.values for each in samples])
    rows = BinaryColumns(truth, numbers, flagged, Scores(scores))
    return replace(first, rows=rows, design=SamplingDesign(count=mass))
