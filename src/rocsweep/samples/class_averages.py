"""Per-class values and their means, from a sample of each class against the rest."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from rocsweep.core import threads
from rocsweep.core.blocks import column
from rocsweep.core.types import Array
from rocsweep.metrics import Metric
from rocsweep.metrics.kinds import (
    OneVsRestMetric,
)
from rocsweep.samples.binary import BinarySample
from rocsweep.samples.class_statistics import ClassStatistics
from rocsweep.samples.sample import (
    Detail,
)
from rocsweep.stats.class_means import hidden_variance, mean_of_classes, size_of_mean
from rocsweep.stats.limits import Estimated
from rocsweep.stats.means import of_mean
from rocsweep.stats.statistic import (
    Bias,
    SamplingError,
    Statistic,
)

if TYPE_CHECKING:
    from rocsweep.samples.one_vs_rest import OneVsRest


def each_class(
    sample: "OneVsRest",
    work: Callable[[range], Iterable[Sequence[Statistic]]],
    weights: Sequence[Array | None],
) -> list[ClassStatistics]:
    """The `work` gives several statistics of each class. Those with `weights` are averaged."""
    size = len(sample.classes)
    step = min(-(-size // 8), 16)

    def of_group(start: int) -> list[ClassStatistics]:
        classes = range(start, min(start + step, size))
        by_kind = zip(*work(classes), strict=True)
        return [
            ClassStatistics.of(
                own, None if x is None else x[..., start : classes.stop], sample.parts
            )
            for own, x in zip(by_kind, weights, strict=True)
        ]

    _ = sample.predicted  # made once, before the threads need it
    # Each pass over stored rows takes all the memory that there is to take.
    groups = threads.each(
        of_group, range(0, size, step), 0 if sample.stored else sample.strata.size * size
    )
    return list(map(ClassStatistics.joined, zip(*groups, strict=True)))


def class_by_class(
    sample: "OneVsRest", metrics: Sequence[OneVsRestMetric], detail: Detail
) -> list[Statistic]:
    if not metrics:
        return []
    if detail is not Detail.VALUE:
        detail = Detail.ERROR if all(each.per_class for each in metrics) else Detail.INFLUENCE

    def one(k: int, own: BinarySample) -> list[Statistic]:
        found = own.estimate([metric.base for metric in metrics], detail)
        found = [for_whole(sample, each, lambda part: part.binary(k), own) for each in found]
        return (
            found if sample.rows.known is None else [x.with_error(_where_known, k) for x in found]
        )

    def weights(metric: OneVsRestMetric) -> Array | None:
        if metric.per_class:
            return None
        each = sample.tables.counts.positives if metric.averaging == "weighted" else 1.0
        return np.asarray(each * sample.foreground)

    found = each_class(
        sample, lambda ks: map(one, ks, sample.binaries(ks)), list(map(weights, metrics))
    )
    return [
        own.side_by_side()
        if x.per_class
        else mean_over_classes(sample, x, own, by_size=x.averaging == "weighted")
        for x, own in zip(metrics, found, strict=True)
    ]


def for_whole(
    sample: "OneVsRest", found: Statistic, view: Callable[[Any], BinarySample], own: BinarySample
) -> Statistic:
    """A statistic of a `view` of the sample, with the influence of the sample's rows.

    In memory it has no more hold on the view's sweep, which may then be freed.
    """
    if found.error is None or (influence := found.error.influence) is None:
        return found
    if sample.stored is not None:
        return found.with_error(SamplingError.through, view)
    return found.with_error(replace, influence=own.parts.remembered(influence))


def mean_over_classes(
    sample: "OneVsRest", metric: Metric, classes: ClassStatistics, *, by_size: bool
) -> Statistic:
    each, summed = classes.side_by_side(), classes.influence
    values = np.asarray(each.value)
    assert classes.weights is not None
    value, used = mean_of_classes(values, classes.weights)
    note = sample.note_on(np.zeros(values.shape, np.bool_), np.isnan(values))
    averaged, errors = Statistic(value, each.undefined, note=note), each.error
    if errors is None:
        return averaged
    total = used.sum(-1, keepdims=True)
    gains = np.where(used > 0, values - column(value), 0)

    def of_part(part: "OneVsRest") -> Array:
        # With weights by size, a row also adds to those of its own classes.
        own = summed(part) + (part.of_own_classes(gains) if by_size else 0)
        return np.asarray(np.nan_to_num(own / total))

    influence, hidden = (
        sample.parts.remembered(of_part),
        hidden_variance(values, errors, used / total),
    )
    estimated = Estimated(value, sample.variance(influence) + hidden)
    size = np.fmin(size_of_mean(errors.size, used), 2 * sample.amounts.size)
    bias = Bias(*(np.nansum(end * used / total, axis=-1) for end in errors.bias))
    error = replace(
        of_mean(estimated, size, metric), influence=influence, bias=bias, unshared=hidden
    )
    return replace(averaged, error=error)


def _where_known(error: SamplingError, k: int) -> SamplingError:
    """A row that lacks label `k` has no influence on it."""
    own = error.influence
    return replace(error, influence=own and (lambda x: np.where(x.rows.known[..., k], own(x), 0)))
