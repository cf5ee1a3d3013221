"""What a result shows, most important first. Every format leads with these."""

from dataclasses import dataclass
from math import inf, isnan
from typing import TYPE_CHECKING, TypeVar

from rocsweep.core.note import Note
from rocsweep.core.types import Label
from rocsweep.metrics.kinds import Traits
from rocsweep.results import wording
from rocsweep.results.table import ComparisonRow, Part
from rocsweep.samples.description import ClassifierInput

if TYPE_CHECKING:
    from rocsweep.results.result import Result

Maybe = TypeVar("Maybe", float, float | None)

_MOST_VERDICTS = 3


@dataclass(frozen=True)
class ChosenThreshold(Note):
    model: str
    positive: Label
    cut: str
    rule: Note

    def __str__(self) -> str:
        return f"Predict {self.positive} where {self.model} {self.cut}: {self.rule}."


@dataclass(frozen=True)
class Verdict(Note):
    """One comparison, as a sentence that starts with the one that is ahead."""

    row: ComparisonRow
    metric: Traits
    level: float

    def __str__(self) -> str:
        return (
            (f"For {self.row.model}, " if self.row.model else "") + self._gap() + self._certainty()
        )

    def _gap(self) -> str:
        row, name = self.row, self.metric.title
        a, b, gap, low, high = row.a, row.b, row.difference, row.low, row.high
        if isnan(gap):
            return f"{a} and {b} cannot be compared: {name} is undefined"
        if gap < 0:
            gap, low, high = -gap, high and -high, low and -low
        if (row.difference < 0) != (self.metric.better == "lower"):
            a, b = b, a
        digits = wording.digits_for(row.se)
        lead = f"{a} is ahead of {b} by {wording.number(gap, digits)} {name}"
        if gap and row.ratio is not None:
            gap, low, high, digits = row.ratio, row.ratio_low, row.ratio_high, 2
            if gap < 1:
                gap, low, high = _inverse(gap), _inverse(high), _inverse(low)
            lead = f"{a} is ahead of {b} on {name} by a factor of {wording.number(gap, digits)}"
        sentence = lead if gap else f"{row.a} and {row.b} are level on {name}"
        return sentence if low is None else f"{sentence} ({wording.span(low, high, digits)})"

    def _certainty(self) -> str:
        p, alone = self.row.p_adjusted, self.row.p
        if p is None or alone is None or isnan(self.row.difference):
            return "."
        if p < 1 - self.level:
            return f": a clear difference (p {'< 0.001' if p < 0.001 else f'= {p:.3f}'})."
        several = " once all the comparisons are allowed for" if alone < 1 - self.level else ""
        return f": not distinguishable on these data{several}."


def _inverse(ratio: Maybe) -> Maybe:
    return ratio if ratio is None else 1 / ratio if ratio else inf


def ranked(result: "Result") -> list[Note]:
    return [*_thresholds(result), *_verdicts(result)]


def _thresholds(result: "Result") -> list[ChosenThreshold]:
    read = result.description
    if result.rule is None or not isinstance(read, ClassifierInput):
        return []
    return [
        ChosenThreshold(name, read.classes[1], each.cut, result.rule)
        for name, each in result.summaries.items()
        if each.threshold is not None
    ]


def best_first(result: "Result", metric: Traits) -> list[str]:
    """The models that have a value of the metric on all the data."""
    rows = [row for row in result.estimates.overall.of_metrics(metric.name) if not isnan(row.value)]
    rows.sort(key=lambda row: row.value, reverse=metric.better == "higher")
    return [row.model for row in rows]


def _verdicts(result: "Result") -> list[Verdict]:
    """The comparisons on the headline metric; of many, those of the leader."""
    rows = list(result.differences.about(Part.ALL))
    if result.headline is None or (metric := result.traits(result.headline)) is None:
        return []
    rows = [row for row in rows if row.metric == metric.name]
    models, slices = [row for row in rows if not row.model], [row for row in rows if row.model]
    if len(models) > _MOST_VERDICTS:
        place = {name: at for at, name in enumerate(best_first(result, metric))}
        models.sort(key=lambda row: sorted(place.get(name, len(place)) for name in (row.a, row.b)))
    shown = models[:_MOST_VERDICTS] or (slices if len(slices) <= _MOST_VERDICTS else [])
    return [Verdict(row, metric, result.options.level) for row in shown]
