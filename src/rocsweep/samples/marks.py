"""A sample whose rows were marked already, from 0 to 1."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from rocsweep.core.design import SamplingDesign
from rocsweep.core.types import Array
from rocsweep.metrics import Metric
from rocsweep.metrics.averages import mean
from rocsweep.metrics.kinds import MarkMetric, MeanMetric, Rows
from rocsweep.samples.sample import Answers, Detail, RowColumns, RowSample, lacks_columns
from rocsweep.stats.means import mean_error
from rocsweep.stats.statistic import Statistic, Undefined
from rocsweep.stats.variance import unevenly_weighted


@dataclass(frozen=True)
class MarkColumns(RowColumns):
    mark: Array
    numbers: Mapping[str, Array] = field(default_factory=dict)  # that metrics read, by name


@dataclass(frozen=True)
class MarkSample(RowSample):
    rows: MarkColumns
    design: SamplingDesign = field(default_factory=SamplingDesign)
    partial_credit: bool = False  # some marks, of any model, lie between 0 and 1

    @property
    def strata(self) -> Array:
        return np.zeros(self.rows.mark.shape, np.bool_)

    def obstacle(self, metric: Metric, name: str) -> str | None:
        if isinstance(metric, MarkMetric) or (
            isinstance(metric, MeanMetric) and metric.of_columns_alone
        ):
            return lacks_columns(metric, self.rows.numbers)
        return f"{name} has only marks, and this needs `truth` and predictions"

    def answers(self) -> Answers:
        mark = self.rows.mark
        return Answers(mark < 1, 1 - mark, lambda row: {"mark": float(mark[row])})

    def failing(self, rows: Array) -> Self:
        return replace(self, rows=replace(self.rows, mark=np.where(rows, 0.0, self.rows.mark)))

    @np.errstate(all="ignore")
    def estimate(self, metrics: Sequence[Metric], detail: Detail) -> list[Statistic]:
        return self._clustered([self._mean(metric, detail) for metric in metrics])

    def _mean(self, metric: Metric, detail: Detail) -> Statistic:
        def each_row(part: MarkSample) -> Array:
            if isinstance(metric, MeanMetric):
                return metric.formula(Rows.of_columns(part.rows.numbers))
            assert isinstance(metric, MarkMetric)
            return metric.formula(part.rows.mark)

        rows = self.in_blocks
        average = mean(rows, each_row)
        statistic = Statistic(average.value, Undefined(average.undefined))
        if detail is Detail.VALUE:
            return statistic
        error = mean_error(average, metric, rows, graded=self.partial_credit)
        return replace(statistic, error=unevenly_weighted(error, error.size / self.cases))
