"""A search run as a sample of queries."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from rocsweep.core.blocks import column
from rocsweep.core.design import SamplingDesign
from rocsweep.core.errors import counted
from rocsweep.core.note import Note
from rocsweep.core.ranking import Ranking, Rules, Run, Scope, arrange
from rocsweep.core.types import Array, Numbers
from rocsweep.metrics import Metric
from rocsweep.metrics.averages import Average, mean
from rocsweep.metrics.kinds import Need, QueryMetric
from rocsweep.samples.sample import Detail, HeadToHead, RowColumns, RowSample
from rocsweep.stats import limits
from rocsweep.stats.distributions import MANY_DF
from rocsweep.stats.limits import Estimated
from rocsweep.stats.means import mean_error
from rocsweep.stats.statistic import Jump, Statistic, Undefined
from rocsweep.stats.variance import unbiased

_MOVERS = 5  # queries listed on each side of a comparison
_NO_QUERIES = Undefined("there are no queries")


@dataclass(frozen=True)
class QueryColumns(RowColumns):
    query: Array  # its position in the judgements


@dataclass(frozen=True)
class QueriesLeftOut(Note):
    number: int
    lacking: str
    needs_saying = True

    def __str__(self) -> str:
        return f"it leaves out {counted(self.number, 'query', 'queries')} without {self.lacking}"


@dataclass(frozen=True)
class QuerySample(RowSample):
    run: Run
    rules: Rules
    name: Callable[[Array], list[str]]  # gives queries' ids, from their positions
    rows: QueryColumns
    design: SamplingDesign = field(default_factory=SamplingDesign)
    _rankings: dict[Rules, tuple[Scope, Ranking]] = field(default_factory=dict)
    _values: dict[str, Array] = field(default_factory=dict)  # for all queries, by metric

    def with_ties(self, ties: str, run: Run) -> "QuerySample":
        return QuerySample(run, replace(self.rules, ties=ties), self.name, self.rows)

    @property
    def ids(self) -> list[str]:
        return self.name(self.rows.query)

    def ranking(self, metrics: Sequence[QueryMetric]) -> Ranking:
        """Under the first metric's rules, and with as many hits as all of them look at."""
        own, level = metrics[0], metrics[0].relevance_level
        rules = replace(
            self.rules,
            relevance_level=self.rules.relevance_level if level is None else level,
            judged_only=self.rules.judged_only or own.judged_only,
        )
        scope = Scope(max(x.scope.depth for x in metrics), any(x.scope.worthless for x in metrics))
        if rules not in self._rankings or not self._rankings[rules][0].covers(scope):
            self._rankings[rules] = scope, arrange(self.run, rules, scope)
        return self._rankings[rules][1]

    @property
    def strata(self) -> Array:
        return np.zeros(self.rows.query.shape, np.bool_)

    def vectors(self, metrics: Sequence[Metric]) -> list[Array]:
        return [self.per_query(metric) for metric in metrics]

    def obstacle(self, metric: Metric, name: str) -> str | None:
        rules = self.rules
        at_depth = Need.SETTLED_TIES_AT_DEPTH in metric.needs and rules.depth is not None
        if rules.ties == "expected" and (at_depth or Need.SETTLED_TIES in metric.needs):
            return "its mean over the orders of ties has no closed form. Use other `ties`"
        return None

    @np.errstate(all="ignore")
    def per_query(self, metric: Metric) -> Array:
        assert isinstance(metric, QueryMetric)
        if metric.key not in self._values:
            self._values[metric.key] = np.clip(
                metric.formula(self.ranking([metric])), *metric.range
            )
        return self._values[metric.key].take(self.rows.query)

    @np.errstate(all="ignore")
    def estimate(self, metrics: Sequence[Metric], detail: Detail) -> list[Statistic]:
        if new := [x for x in metrics if isinstance(x, QueryMetric) and x.key not in self._values]:
            self.ranking(new)
        return [self._over_queries(metric, detail) for metric in metrics]

    def head_to_head(self, other: Self, metric: Metric) -> HeadToHead:
        gaps, queries = self.per_query(metric) - other.per_query(metric), self.rows.query

        def movers(signed: Array) -> tuple[int, list[tuple[str, float]]]:
            rows = np.flatnonzero(signed > 1e-12)
            least = np.partition(signed[rows], -_MOVERS)[-_MOVERS] if len(rows) > _MOVERS else 0
            top = rows[signed[rows] >= least]
            top = top[np.argsort(-signed[top], kind="stable")[:_MOVERS]]
            return len(rows), list(zip(self.name(queries[top]), gaps[top].tolist(), strict=True))

        (wins, gained), (losses, lost) = movers(gaps), movers(-gaps)
        return HeadToHead(wins, int(np.count_nonzero(np.abs(gaps) <= 1e-12)), losses, gained, lost)

    def _over_queries(self, metric: Metric, detail: Detail) -> Statistic:
        assert isinstance(metric, QueryMetric)
        each, n, design, note = self.per_query(metric), self.cases, self.design, None
        if metric.total:
            return Statistic(
                (each if design.mass is None else each * design.mass).sum(-1), _NO_QUERIES
            )
        undefined = (
            Undefined(f"every query is without {metric.lacks}") if metric.lacks else _NO_QUERIES
        )
        if metric.lacks:
            defined = ~np.isnan(each)
            rows = self.ranking([metric]).retrieved.take(self.rows.query) if metric.by_rows else 1
            average, n = _weighted_mean(each, defined * rows, design)
            if np.ndim(n) == 0 and (
                left := int(self.cases - design.only(defined).cases(len(each)))
            ):
                note = QueriesLeftOut(left, metric.lacks)
        else:
            average = (
                _geometric_mean(each, self)
                if metric.geometric
                else mean(self.parts, lambda _: each)
            )
        if detail is Detail.VALUE:
            return Statistic(average.value, undefined, note=note)
        error = mean_error(average, metric, self.parts)
        estimated = Estimated(average.value, error.variance * unbiased(n))
        if metric.geometric:
            error = replace(error, limits=limits.logarithmic(estimated, 0), jump=None)
        else:
            own = limits.within(estimated, n, metric.range)
            error = replace(error, limits=own, jump=Jump(lambda: 1 / n, graded=True))
        error = replace(
            error, variance=estimated.variance, size=n, df=np.where(n > MANY_DF, np.inf, n - 1)
        )
        return Statistic(average.value, undefined, error, note=note)


def _weighted_mean(each: Array, weight: Array, design: SamplingDesign) -> tuple[Average, Numbers]:
    """And its effective number of queries. One of no weight may have no value."""
    each, usual = np.where(weight > 0, each, 0), design.mean(weight)
    value = design.mean(each * weight) / usual
    size = design.cases(each.shape[-1]) * usual**2 / design.mean(np.square(weight, dtype=float))
    return Average(value, lambda _: (each - column(value)) * weight / column(usual)), size


def _geometric_mean(each: Array, sample: QuerySample) -> Average:
    logs = mean(sample.parts, lambda _: np.log(each))
    value = np.exp(logs.value)
    return Average(value, lambda part: column(value) * logs.deviation(part))
