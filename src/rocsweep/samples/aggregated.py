"""A model of two classes of which only tallies are at hand, and not the rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from rocsweep.core.blocks import Blocks
from rocsweep.core.note import Note
from rocsweep.core.types import Numbers
from rocsweep.metrics import Metric
from rocsweep.metrics.kinds import AreaMetric, FittedMetric, MeanMetric, SweepMetric
from rocsweep.samples.sample import Detail
from rocsweep.samples.two_classes import TwoClassSample
from rocsweep.stats.statistic import Statistic
from rocsweep.stats.tables import Tables


@dataclass(frozen=True)
class AggregatedSample(TwoClassSample):
    sweep: Blocks
    at_threshold: Tables
    extent: tuple[float, float] = (-inf, inf)

    @property
    def blocks(self) -> Blocks:
        return self.sweep

    @property
    def score_range(self) -> tuple[float, float]:
        return self.extent

    @property
    def tables(self) -> Tables:
        return self.at_threshold

    @property
    def cases(self) -> Numbers:
        return self.sweep.totals.cases

    @property
    def decides(self) -> bool:
        return self.threshold is not None

    def obstacle(self, metric: Metric, name: str) -> str | None:
        if isinstance(metric, FittedMetric | MeanMetric):
            return "it needs the rows, which `bins` does not keep"
        return super().obstacle(metric, name)

    def _of_rows(
        self, metrics: Sequence[MeanMetric | FittedMetric], detail: Detail
    ) -> list[Statistic]:
        raise TypeError("there are no rows to take a mean of")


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
        if np.isnan(value := float(statistic.value)):
            return statistic
        least, most = metric.formula().limits(self.sweep) if self.lossy else (value, value)
        bound = max(value - least, most - value, 0)
        return replace(statistic, note=Binned(bound), slack=bound)
