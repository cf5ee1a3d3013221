"""The micro average of a metric of scores: all decisions pooled into one two-class problem."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from rocsweep.core.design import SamplingDesign
from rocsweep.core.scores import Scores
from rocsweep.core.types import Array
from rocsweep.metrics.kinds import (
    TwoClassMetric,
)
from rocsweep.samples.binary import BinaryColumns, BinarySample
from rocsweep.samples.class_averages import for_whole
from rocsweep.samples.sample import (
    Detail,
)
from rocsweep.stats.limits import Estimated
from rocsweep.stats.means import of_mean
from rocsweep.stats.statistic import (
    Statistic,
)

if TYPE_CHECKING:
    from rocsweep.samples.one_vs_rest import OneVsRest


def _decisions_used(sample: "OneVsRest") -> Array:
    used = sample.foreground & (True if sample.rows.known is None else sample.rows.known)
    return np.broadcast_to(used, (*sample.strata.shape, len(sample.classes)))


def _decisions(sample: "OneVsRest") -> BinarySample:
    """Every pair of a row and a class, as a row of one two-class problem."""
    size, shape = len(sample.classes), (*sample.strata.shape[:-1], -1)
    predicted, scores = sample.predicted, sample.rows.scores

    def by_row(codes: Array) -> Array:
        return np.moveaxis(sample.indicators(codes, slice(None)), 0, -1).reshape(shape)

    rows = BinaryColumns(
        by_row(sample.rows.truth),
        {name: values.repeat(size, -1) for name, values in sample.rows.numbers.items()},
        None if predicted is None else by_row(predicted),
        None if scores is None else Scores(scores.reshape(shape)),
    )
    amounts = (sample.design.weight, sample.design.count)
    design = SamplingDesign(*(x if x is None else x.repeat(size, -1) for x in amounts))
    design = design if (used := _decisions_used(sample)).all() else design.only(used.reshape(shape))
    return BinarySample(rows, design, units=sample.units)


def micro_average(sample: "OneVsRest", base: TwoClassMetric, detail: Detail) -> Statistic:
    own = sample.changed(_decisions)
    found = for_whole(sample, own.estimate([base], detail.for_rows)[0], _decisions, own)
    if (pooled := found.error) is None or (of_decisions := pooled.influence) is None:
        return found

    def of_part(part: "OneVsRest") -> Array:
        used = _decisions_used(part)
        return np.asarray(of_decisions(part).reshape(used.shape).sum(-1, where=used))

    influence = sample.parts.remembered(of_part)
    estimated = Estimated(found.value, sample.variance(influence))
    error = of_mean(estimated, pooled.size, base)
    return replace(found, error=replace(error, influence=influence, bias=pooled.bias))
