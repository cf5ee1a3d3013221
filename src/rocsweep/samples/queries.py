"""A search run as a sample of queries."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from rocsweep.core.blocks import column
from rocsweep.core.design import SamplingDesign
from rocsweep.core.ranking import Ranking
from rocsweep.core.types import Array
from rocsweep.metrics import Metric
from rocsweep.metrics.averages import Average, mean
from rocsweep.metrics.kinds import Need, QueryMetric
from rocsweep.samples.sample import Detail, HeadToHead, RowColumns, RowSample
from rocsweep.stats import limits
from rocsweep.stats.limits import Estimated
from rocsweep.stats.means import mean_error
from rocsweep.stats.statistic import Statistic, Undefined
from rocsweep.stats.variance import unbiased

_MOVERS = 5  # queries listed on each side of a comparison
_NO_QUERIES = Undefined("there are no queries")


@dataclass(frozen=True)
class QueryColumns(RowColumns):
    query: Array  # its position in the judgements


@dataclass(frozen=True)
class QuerySample(RowSample):
    ranking: Ranking
    ids: Sequence[str]  # of all the judged queries
    rows: QueryColumns
    design: SamplingDesign = field(default_factory=SamplingDesign)
    _values: dict[str, Array] = field(default_factory=dict)  # for all queries, by metric

    @classmethod
    def of(cls, ranking: Ranking, ids: Sequence[str]) -> Self:
        return cls(ranking, ids, QueryColumns(np.arange(len(ids))))

    @property
    def strata(self) -> Array:
        return np.zeros(self.rows.query.shape, np.bool_)

    def vectors(self, metrics: Sequence[Metric]) -> list[Array]:
        return [self.per_query(metric) for metric in metrics]

    def obstacle(self, metric: Metric, name: str) -> str | None:
        rules = self.ranking.rules
        at_depth = Need.SETTLED_TIES_AT_DEPTH in metric.needs and rules.depth is not None
        if rules.ties == "expected" and (at_depth or Need.SETTLED_TIES in metric.needs):
            return "its mean over the orders of ties has no closed form. Use other `ties`"
        return None

    @np.errstate(all="ignore")
    def per_query(self, metric: Metric) -> Array:
        assert isinstance(metric, QueryMetric)
        if metric.key not in self._values:
            self._values[metric.key] = np.clip(metric.formula(self.ranking), *metric.range)
        return self._values[metric.key].take(self.rows.query)

    @np.errstate(all="ignore")
    def estimate(self, metrics: Sequence[Metric], detail: Detail) -> list[Statistic]:
        return [self._over_queries(metric, detail) for metric in metrics]

    def head_to_head(self, other: Self, metric: Metric) -> HeadToHead:
        gaps = self.per_query(metric) - other.per_query(metric)
        order = np.argsort(-gaps, kind="stable")
        wins, losses = int((gaps > 1e-12).sum()), int((gaps < -1e-12).sum())
        gained, lost = (
            [(self.ids[self.rows.query[at]], float(gaps[at])) for at in rows]
            for rows in (order[: min(wins, _MOVERS)], order[::-1][: min(losses, _MOVERS)])
        )
        return HeadToHead(wins, len(gaps) - wins - losses, losses, gained, lost)

    def _over_queries(self, metric: Metric, detail: Detail) -> Statistic:
        assert isinstance(metric, QueryMetric)
        each, n, mass = self.per_query(metric), self.cases, self.design.mass
        if metric.total:
            return Statistic((each if mass is None else each * mass).sum(-1), _NO_QUERIES)
        average = (
            _geometric_mean(each, self.design) if metric.geometric else mean(each, self.design)
        )
        if detail is Detail.VALUE:
            return Statistic(average.value, _NO_QUERIES)
        error = mean_error(average, metric, self.design, each.shape[-1])
        estimated = Estimated(average.value, error.variance * unbiased(n))
        if metric.geometric:
            error = replace(error, limits=limits.logarithmic(estimated, 0), jump=None)
        else:
            error = replace(error, limits=limits.within(estimated, n, metric.range))
        error = replace(error, variance=estimated.variance, df=n - 1)
        return Statistic(average.value, _NO_QUERIES, error)


def _geometric_mean(each: Array, design: SamplingDesign) -> Average:
    logs = mean(np.log(each), design)
    value = np.exp(logs.value)
    return Average(value, lambda: column(value) * logs.deviation())
