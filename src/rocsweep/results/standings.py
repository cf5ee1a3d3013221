"""Which model is ahead of which, and how clearly."""

from dataclasses import dataclass
from math import inf, isnan, nan
from typing import TYPE_CHECKING

from rocsweep.metrics.kinds import Traits
from rocsweep.results.table import ComparisonRow, ComparisonTable

if TYPE_CHECKING:
    from rocsweep.results.result import Result


@dataclass(frozen=True)
class Gap:
    """A comparison, seen from the side that is ahead."""

    row: ComparisonRow
    metric: Traits
    level: float

    @property
    def _turned(self) -> bool:
        """Whether the second of the pair is the higher. Of equals, the first by name leads."""
        row = self.row
        if row.difference and not isnan(row.difference):
            return row.difference < 0
        return (row.b < row.a) != (self.metric.better == "lower")

    @property
    def ahead(self) -> str:
        return self.row.b if self._turned != (self.metric.better == "lower") else self.row.a

    @property
    def behind(self) -> str:
        return self.other(self.ahead)

    def other(self, name: str) -> str:
        return self.row.b if name == self.row.a else self.row.a

    @property
    def size(self) -> float:
        return abs(self.row.difference)

    @property
    def limits(self) -> tuple[float, float] | None:
        """Of the size; the lower one is negative if the other side may be ahead."""
        low, high = self.row.low, self.row.high
        if low is None or high is None:
            return None
        return (0 - high, 0 - low) if self._turned else (low, high)

    @property
    def least(self) -> float:
        return -inf if self.limits is None else self.limits[0]

    @property
    def factor(self) -> tuple[float, float, float] | None:
        """The higher value over the lower one, and its limits, if they are compared so."""
        if self.row.ratio is None:
            return None
        ratio, low, high = (
            nan if x is None else x
            for x in (self.row.ratio, self.row.ratio_low, self.row.ratio_high)
        )
        if self._turned:
            ratio, low, high = (1 / x if x else inf for x in (ratio, high, low))
        return ratio, low, high

    @property
    def p(self) -> float | None:
        return self.row.p_adjusted

    @property
    def clear(self) -> bool:
        return self.p is not None and self.p < 1 - self.level

    @property
    def tied(self) -> bool:
        """A test cannot tell the two apart or, with no test, their values are the same."""
        return self.size == 0 if self.p is None else not self.clear


def gaps_of(result: "Result", rows: ComparisonTable) -> list[Gap]:
    metrics = {each.name: each for each in result.metrics}
    return [Gap(row, metrics[row.metric], result.options.level) for row in rows]


def best_first(result: "Result", name: str | None = None) -> list[str]:
    """The models in order of a metric, by default the headline. Those with no value come last."""
    metric = result.traits(name or result.headline or "")
    if metric is None or metric.per_class:
        return sorted(result.models)
    sign = 1 if metric.better == "lower" else -1
    values = {
        row.model: sign * row.value for row in result.estimates.overall.of_metrics(metric.name)
    }
    return sorted(values, key=lambda x: (isnan(values[x]), 0 if isnan(values[x]) else values[x], x))


def standing(result: "Result") -> tuple[str, list[Gap]]:
    """The best model, and its comparison with each of the others, in their order."""
    best, *others = best_first(result)
    rows = result.standings
    own = gaps_of(result, rows.where((rows.columns["a"] == best) | (rows.columns["b"] == best)))
    by_rival = {gap.other(best): gap for gap in own}
    return best, [by_rival[name] for name in others if name in by_rival]
