"""Metrics of several classes or labels that follow from their two-by-two tables."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from rocsweep.core.counts import Counts
from rocsweep.core.types import Numbers
from rocsweep.metrics import Metric
from rocsweep.metrics.kinds import (
    CountMetric,
    OneVsRestMetric,
)
from rocsweep.metrics.ratio import Pooled, Proportion, Ratio
from rocsweep.samples.sample import (
    Detail,
)
from rocsweep.stats import pooled as pooling
from rocsweep.stats.class_means import size_of_mean
from rocsweep.stats.delta_method import table_error
from rocsweep.stats.limits import Estimated
from rocsweep.stats.means import of_mean
from rocsweep.stats.statistic import (
    Bias,
    Statistic,
    Undefined,
)

if TYPE_CHECKING:
    from rocsweep.samples.one_vs_rest import OneVsRest


def in_front(sample: "OneVsRest", pooled: Pooled) -> Pooled:
    """Without the background's terms."""
    return Pooled(lambda c: tuple(x * sample.foreground for x in pooled.terms(c)), pooled.finish)


def of_tables(
    sample: "OneVsRest", metric: OneVsRestMetric, base: CountMetric, detail: Detail
) -> Statistic:
    counts = sample.tables.counts
    if metric.averaging == "micro":
        pooled = Pooled(tuple, lambda *cells: _plain(base.formula(Counts(*cells))))
        return of_sums(sample, metric, in_front(sample, pooled), detail, alike=False)
    each = base.formula(counts)
    if metric.per_class:
        error = None if detail is Detail.VALUE else table_error(base, sample.tables)
        return Statistic(each.value, Undefined(each.undefined), error, per_class=True)
    seen, undefined = counts.positives + counts.flagged > 0, np.isnan(each.value)
    # Zero is the worst value only where higher is better; elsewhere it would flatter.
    as_zero = seen & undefined & (base.better == "higher" and np.isfinite(base.range[1]))
    counted = (seen & ~undefined) | as_zero | base.total

    def terms(c: Counts) -> tuple[Numbers, Numbers]:
        weight = counted * (c.positives if metric.averaging == "weighted" else 1.0)
        return np.where(undefined | (weight.real == 0), 0, weight * base.formula(c).value), weight

    pooled = Pooled(terms, lambda total, weight: Ratio(total, weight, "no class has a value"))
    statistic = of_sums(
        sample, metric, in_front(sample, pooled), detail, alike=metric.averaging == "macro"
    )
    return replace(statistic, note=sample.note_on(as_zero, ~counted))


def of_sums(
    sample: "OneVsRest", metric: Metric, pooled: Pooled, detail: Detail, *, alike: bool
) -> Statistic:
    """`alike` says that each class counts the same, so that the rarest ones set the error."""
    ratio = pooled.ratio(sample.tables.counts)
    statistic = Statistic(ratio.value, Undefined(ratio.undefined))
    if detail is Detail.VALUE:
        return statistic

    size, bias = sample.amounts.size, Bias()
    if alike:
        slopes, bias = pooling.jackknifed(pooled, sample.tables)
        sizes = np.asarray(sample.tables.class_sizes[0])
        size = size_of_mean(sizes, (sizes > 0) & sample.foreground)
    else:
        slopes = pooling.slopes(pooled, sample.tables.counts)
    variance, influence = sample.error_of_cells(slopes)
    binomial = isinstance(ratio, Proportion)
    error = of_mean(Estimated(ratio.value, variance), size, metric, binomial=binomial)
    jump = pooling.jump(pooled, sample.tables)
    return replace(statistic, error=replace(error, influence=influence, bias=bias, jump=jump))


def _plain(ratio: Ratio) -> Ratio:
    """A ratio that is no proportion of rows, since a row is in the table of every class."""
    return Ratio(ratio.value, 1, ratio.undefined)
