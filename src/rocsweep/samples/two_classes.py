"""What all samples of two classes share: statistics from a table and a sweep."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import log

import numpy as np

from rocsweep.core.blocks import Blocks
from rocsweep.core.counts import Cells, Counts
from rocsweep.core.note import Note
from rocsweep.metrics import BINARY, Metric
from rocsweep.metrics.kinds import CountMetric, FittedMetric, MeanMetric, Need, SweepMetric
from rocsweep.metrics.reductions import reduce
from rocsweep.samples.sample import PLAIN_NUMBERS, Detail, Sample, Units, lacks_scores
from rocsweep.stats.delta_method import table_error
from rocsweep.stats.statistic import NO_SCORES, NO_THRESHOLD, RowInfluence, Statistic, Undefined
from rocsweep.stats.sweep_errors import Reading, StepsToRows, with_errors
from rocsweep.stats.tables import Tables
from rocsweep.stats.variance import unevenly_weighted

_OF_RISKS = BINARY["brier"]


@dataclass(frozen=True)
class AsStated(Note):
    def __str__(self) -> str:
        return "as stated, not estimated"


@dataclass(frozen=True, kw_only=True)
class TwoClassSample(Sample):
    """Scores and threshold are held so that higher is more positive."""

    threshold: float | None = None
    lower: bool = False  # the user's scores and threshold are the negatives of these
    prevalence: float | None = None  # restate the metrics for a population with this prevalence
    units: Units = PLAIN_NUMBERS
    cut_by_default: bool = False

    @property
    @abstractmethod
    def blocks(self) -> Blocks | None:
        """The sweep, or None for hard predictions."""

    @property
    @abstractmethod
    def score_range(self) -> tuple[float, float] | None:
        """The least and greatest score held, or None for hard predictions."""

    @property
    @abstractmethod
    def tables(self) -> Tables:
        """At the threshold. With none, nothing is flagged."""

    @abstractmethod
    def _of_rows(
        self, metrics: Sequence[MeanMetric | FittedMetric], detail: Detail
    ) -> list[Statistic]: ...

    @property
    def has_scores(self) -> bool:
        return self.score_range is not None

    @property
    def stated_threshold(self) -> float | None:
        return None if self.threshold is None else self.turned(self.threshold)

    def turned(self, score: float) -> float:
        """From the user's scale to that of the scores held, or back."""
        return 0 - score if self.lower else score

    def threshold_for(self, metric: Metric) -> float | None:
        if (
            metric.risk is None
            or not self.cut_by_default
            or TwoClassSample.obstacle(self, _OF_RISKS, "")
        ):
            return super().threshold_for(metric)
        return log(metric.risk / (1 - metric.risk)) if self.units.logits else metric.risk

    def confusion(self) -> Cells | None:
        return Cells.of(self.tables.counts) if self.decides else None

    def obstacle(self, metric: Metric, name: str) -> str | None:
        if Need.SCORES not in metric.needs:
            return None
        if self.score_range is None:
            return lacks_scores(name)
        if Need.PROBABILITIES not in metric.needs:
            return None
        if self.lower:
            return f"{name} is in `lower`, so it is not the probability of being positive"
        return self.units.not_probabilities(name, *self.score_range)

    @np.errstate(all="ignore")
    def estimate(self, metrics: Sequence[Metric], detail: Detail) -> list[Statistic]:
        found: dict[Metric, Statistic] = {}
        swept, averaged = list[SweepMetric](), list[MeanMetric | FittedMetric]()
        for metric in metrics:
            of_truth = isinstance(metric, CountMetric) and metric.of_truth_alone
            if not self.decides and Need.DECISIONS in metric.needs and not of_truth:
                found[metric] = Statistic(self.tables.counts.total * np.nan, NO_THRESHOLD)
            elif Need.SCORES in metric.needs and not self.has_scores:
                found[metric] = Statistic(self.tables.counts.total * np.nan, NO_SCORES)
            elif isinstance(metric, CountMetric):
                found[metric] = self._of_table(metric, detail)
            elif isinstance(metric, SweepMetric):
                swept.append(metric)
            else:
                assert isinstance(metric, MeanMetric | FittedMetric)
                averaged.append(metric)
        if swept:  # All of them are read in one pass, and so are the averages.
            found.update(zip(swept, self._of_sweep(swept, detail), strict=True))
        if averaged:
            found.update(zip(averaged, self._of_rows(averaged, detail), strict=True))
        statistics = [found[metric] for metric in metrics]
        if detail is Detail.VALUE or not self.tables.weighted:
            return statistics
        evenness = np.nansum(np.array(self.tables.floats().class_sizes), axis=0) / self.cases
        return [each.with_error(unevenly_weighted, evenness) for each in statistics]

    def _of_table(self, metric: CountMetric, detail: Detail) -> Statistic:
        return self._tabulated(metric, detail)

    def _tabulated(
        self,
        metric: CountMetric,
        detail: Detail,
        to_rows: Callable[[Counts], RowInfluence] | None = None,
    ) -> Statistic:
        tables, restated = self.tables.floats(), self.prevalence is not None
        ratio = metric.formula(tables.counts)
        statistic = Statistic(ratio.value, Undefined(ratio.undefined))
        if detail is Detail.VALUE:
            return statistic
        if restated and metric.of_truth_alone:
            return replace(statistic, note=AsStated())
        return replace(statistic, error=table_error(metric, tables, to_rows, restated=restated))

    def _of_sweep(self, metrics: Sequence[SweepMetric], detail: Detail) -> list[Statistic]:
        assert self.blocks is not None
        return self._reduced(self.blocks, metrics, detail)

    def _reduced(
        self,
        blocks: Blocks,
        metrics: Sequence[SweepMetric],
        detail: Detail,
        to_rows: StepsToRows | None = None,
    ) -> list[Statistic]:
        reductions, ranges = [each.formula() for each in metrics], [each.range for each in metrics]
        readings = list(map(Reading, reductions, reduce(blocks, reductions), ranges))
        if detail is Detail.VALUE:
            return [each.statistic() for each in readings]
        restated = self.prevalence is not None
        return with_errors(readings, blocks, self.tables.floats(), to_rows, restated=restated)
