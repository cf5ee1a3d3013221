"""A model of two classes of which only tallies and sums are at hand, and not the rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from rocsweep.core.blocks import Blocks, Steps, flags
from rocsweep.core.counts import Counts
from rocsweep.core.note import Note
from rocsweep.core.types import Array, Numbers
from rocsweep.metrics import Metric
from rocsweep.metrics.kinds import AreaMetric, CountMetric, FittedMetric, MeanMetric, SweepMetric
from rocsweep.metrics.of_counts import NO_ROWS
from rocsweep.samples.sample import Detail
from rocsweep.samples.two_classes import TwoClassSample
from rocsweep.stats.means import MeanSums
from rocsweep.stats.statistic import Statistic, Undefined
from rocsweep.stats.tables import Tables


@dataclass(frozen=True)
class AggregatedSample(TwoClassSample):
    sweep: Blocks | None  # None if it has no rows
    at_threshold: Tables
    engine: str = "memory"
    extent: tuple[float, float] = (-inf, inf)
    # Has the source sum each metric's number over the rows, if it can go through them again.
    sums: Callable[[Sequence[MeanMetric]], list[MeanSums]] | None = None

    @property
    def blocks(self) -> Blocks | None:
        return self.sweep

    @property
    def score_range(self) -> tuple[float, float]:
        return self.extent

    @property
    def tables(self) -> Tables:
        return self.at_threshold

    @property
    def cases(self) -> Numbers:
        return 0 if self.sweep is None else self.sweep.totals.cases

    @property
    def decides(self) -> bool:
        return self.threshold is not None

    def obstacle(self, metric: Metric, name: str) -> str | None:
        if isinstance(metric, FittedMetric) or (isinstance(metric, MeanMetric) and not self.sums):
            return f"the {self.engine} engine does not support it"
        return super().obstacle(metric, name)

    def _of_table(self, metric: CountMetric, detail: Detail) -> Statistic:
        own, blocks = self.threshold_for(metric), self.sweep
        if own is None or own == self.stated_threshold or blocks is None:
            return self._tabulated(metric, detail)

        def sums(s: Steps) -> Array:
            flagged, held = flags(s.scores(), own), (s.pos, s.neg, *(s.squares or (s.pos, s.neg)))
            return np.array([[np.sum(x * side) for x in held] for side in (flagged, ~flagged)])

        (tp, fp, tp2, fp2), (fn, tn, fn2, tn2) = np.sum(blocks.map(sums), axis=0)
        counts = Counts(tp, fp, fn, tn)
        squares = Counts(tp2, fp2, fn2, tn2) if self.at_threshold.weighted else counts
        return replace(self, at_threshold=Tables(counts, squares))._tabulated(metric, detail)

    def _of_rows(
        self, metrics: Sequence[MeanMetric | FittedMetric], detail: Detail
    ) -> list[Statistic]:
        assert self.sums is not None
        means = [metric for metric in metrics if isinstance(metric, MeanMetric)]
        return [
            Statistic(
                sums.mean,
                Undefined(NO_ROWS),
                None if detail is Detail.VALUE else sums.error(metric),
            )
            for metric, sums in zip(means, self.sums(means), strict=True)
        ]


@dataclass(frozen=True)
class Binned(Note):
    """The most that an area can be off by."""

    bound: float

    @property
    def rounded_up(self) -> str:
        return f"{self.bound * 1.05:.2g}"

    def __str__(self) -> str:
        return f"binned: the exact value is within {self.rounded_up} of this"


@dataclass(frozen=True)
class BinnedSample(AggregatedSample):
    """Its steps are bins, within which the order of the scores may have been lost."""

    lossy: bool = True

    def obstacle(self, metric: Metric, name: str) -> str | None:
        if metric.risk is not None and self.threshold_for(metric) != self.stated_threshold:
            return "with `bins` it needs `threshold` to be that risk"
        bounded = isinstance(metric, AreaMetric) and metric.formula().monotone
        if isinstance(metric, SweepMetric) and not bounded:
            return "with `bins` its error is not guaranteed, as that of the AUC is"
        return super().obstacle(metric, name)

    def _of_sweep(self, metrics: Sequence[SweepMetric], detail: Detail) -> list[Statistic]:
        found = super()._of_sweep(metrics, detail)
        return [self._with_bound(*each) for each in zip(metrics, found, strict=True)]

    def _with_bound(self, metric: SweepMetric, statistic: Statistic) -> Statistic:
        assert isinstance(metric, AreaMetric)
        if self.sweep is None or np.isnan(value := float(statistic.value)):
            return statistic
        least, most = metric.formula().limits(self.sweep) if self.lossy else (value, value)
        bound = max(value - least, most - value, 0)
        return replace(statistic, note=Binned(bound), slack=bound)
