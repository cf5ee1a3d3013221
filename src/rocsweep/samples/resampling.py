"""Makes samples cheap to resample, and finds their metrics on every replicate."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from rocsweep.core.counts import tally
from rocsweep.core.design import SamplingDesign
from rocsweep.core.scores import Scores
from rocsweep.core.thinning import ThinnedSteps
from rocsweep.core.types import Array, Numbers
from rocsweep.metrics import Metric
from rocsweep.metrics.kinds import CountMetric, SweepMetric
from rocsweep.samples.binary import BinaryColumns, BinarySample
from rocsweep.samples.merging import COARSE, merged_steps
from rocsweep.samples.sample import Detail, RowSample
from rocsweep.stats import bootstrap
from rocsweep.stats.statistic import Statistic
from rocsweep.stats.uncertainty import IntervalOptions

AnyRowSample = TypeVar("AnyRowSample", bound=RowSample)
Out = TypeVar("Out")

_EXACT_ROWS = 2000  # Up to here, steps are never merged.


def distinct(samples: Sequence[AnyRowSample], metrics: Sequence[Metric]) -> list[AnyRowSample]:
    """The samples with equal rows merged into counts, in an order that the rows' values decide."""
    design, strata = samples[0].design, samples[0].strata
    shared = [vector for vector in (design.weight, design.cluster) if vector is not None]
    vectors = [*shared, *(each for sample in samples for each in sample.vectors(metrics)), strata]
    order = np.lexsort(vectors)
    if design.count is not None:
        order = order[design.count[order] > 0]
    new = np.zeros(len(order), np.bool_)
    new[:1] = True
    for vector in vectors:
        ordered = vector.take(order)
        new[1:] |= ordered[1:] != ordered[:-1]
    rows, counts = order[new], None if design.count is None else design.count[order]
    count = tally(new.cumsum() - 1, len(rows), counts)
    merged = replace(design.take(rows), count=count.astype(np.int64))
    return [sample.take(rows).under(merged) for sample in samples]


def is_mergeable(sample: BinarySample, metrics: Sequence[Metric]) -> bool:
    """Whether it is large, and the metrics see no more than its sweep."""
    of_sweep = all(isinstance(metric, CountMetric | SweepMetric) for metric in metrics)
    large = sample.stored is not None or len(sample.strata) > _EXACT_ROWS
    return of_sweep and sample.has_scores and large


def coarse_steps(
    sample: BinarySample, metrics: Sequence[Metric], around: Numbers | None
) -> ThinnedSteps:
    assert sample.blocks is not None
    return merged_steps(sample.blocks, metrics, COARSE, sample.threshold, around)


def rows_of(steps: ThinnedSteps) -> BinaryColumns:
    """A row for the positives at each step, and then one for the negatives."""
    truth = np.arange(2 * len(steps.scores)) < len(steps.scores)
    return BinaryColumns(truth, scores=Scores(np.tile(steps.scores, 2)))


def condensed(
    sample: BinarySample, metrics: Sequence[Metric], around: Numbers | None = None
) -> BinarySample:
    """A large sample of independent, equal rows as merged steps; any other as it is."""
    if sample.weighed.weight is not None or sample.design.cluster is not None:
        return sample
    if not is_mergeable(sample, metrics):
        return sample
    steps = coarse_steps(sample, metrics, around)
    count = np.diff([steps.tp, steps.fp], prepend=0).ravel()
    return replace(sample, rows=rows_of(steps), design=SamplingDesign(count=count), stored=None)


def resample(
    sample: RowSample,
    metrics: Sequence[Metric],
    options: IntervalOptions,
    measure: Callable[[SamplingDesign], Out],
) -> list[Out]:
    """`measure` of each batch of replicates of a sample whose rows are `distinct`."""
    draw = bootstrap.sampler(sample.design, sample.strata, fixed=sample.classes_are_fixed)
    width = len(sample.strata) * len(sample.vectors(metrics))
    return bootstrap.resample(sample.design, draw, width, options, measure)


def replicates(
    samples: Sequence[RowSample],
    statistics: Sequence[Sequence[Statistic]],
    metrics: Sequence[Metric],
    options: IntervalOptions,
) -> list[list[Array]]:
    """For each sample of the same rows and each metric, its value on every replicate."""
    if len(samples) == 1 and isinstance(samples[0], BinarySample):
        samples = [condensed(samples[0], metrics)]
    samples = distinct(samples, metrics)

    def measure(design: SamplingDesign) -> list[list[Numbers]]:
        found = (sample.under(design).estimate(metrics, Detail.VALUE) for sample in samples)
        return [[each.value for each in own] for own in found]

    merged, batches = measure(samples[0].design), resample(samples[0], metrics, options, measure)

    @np.errstate(invalid="ignore")
    def values(sample: int, metric: int) -> Array:
        # Merging steps moves a value very slightly; the replicates are moved back.
        moved = statistics[sample][metric].value - merged[sample][metric]
        drawn: Array = np.concatenate([batch[sample][metric] for batch in batches])
        return drawn + np.nan_to_num(moved, posinf=0, neginf=0)

    return [[values(s, m) for m in range(len(metrics))] for s in range(len(samples))]
