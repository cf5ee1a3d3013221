"""What a metric is. Its traits say how to treat its value; its kind says what its formula takes."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, fields
from enum import Flag, auto
from math import inf
from typing import ClassVar, Concatenate, Literal, NamedTuple, TypeAlias

import numpy as np

from rocsweep.core.counts import Counts
from rocsweep.core.errors import InputError
from rocsweep.core.lazy import cached_property
from rocsweep.core.parts import Parts
from rocsweep.core.ranking import Ranking, Scope
from rocsweep.core.types import Array
from rocsweep.metrics.averages import Average, Forecasts, Predictions
from rocsweep.metrics.ratio import Pooled, Ratio
from rocsweep.metrics.reductions import Area, Best, Crossing
from rocsweep.metrics.titles import title_of

Better: TypeAlias = Literal["higher", "lower"] | None
Averaging: TypeAlias = Literal["macro", "weighted", "micro", "per_class"]

UNBOUNDED = (-inf, inf)
FROM_ZERO = (0, inf)
SIGNED = (-1, 1)


class Need(Flag):
    """What a metric needs of a sample, beyond the truth."""

    NOTHING = 0
    DECISIONS = auto()  # hard predictions, or a threshold that makes them
    SCORES = auto()
    PROBABILITIES = auto()
    CLASS_ORDER = auto()
    SETTLED_TIES = auto()  # one order for tied documents, and not the mean over all orders
    SETTLED_TIES_AT_DEPTH = auto()  # the same, where runs are cut at a depth


@dataclass(frozen=True, eq=False)
class Traits:
    """All of a metric but its formula, which is as much as a result keeps."""

    name: str  # as declared or, once looked up, as the user spelt it
    _: KW_ONLY
    key: str = ""  # the same for all spellings
    definition: str = ""
    use: str = ""
    aliases: tuple[str, ...] = ()
    range: tuple[float, float] = (0, 1)
    better: Better = "higher"
    needs: Need = Need.NOTHING
    per_class: bool = False  # it has a value for each class
    total: bool = False  # a sum and not a rate, so it grows with the rows
    factor: bool = False  # two values are compared by their ratio
    sampled: bool = True  # it estimates something, and so has an error
    matched: bool = False  # a share of rows that the truth fixes, so two models make matched pairs
    chance: float | None = None  # what guessing scores, if reversed scores mirror it about that
    rate_among: Literal["positives", "negatives"] | None = None  # a share of that one class
    flattered: bool = False  # always predicting the largest class scores that class's share
    risk: float | None = None  # at which it cuts probabilities that were given no threshold
    trec: str | None = None  # trec_eval's name, where it differs
    trec_per_query: bool = True  # trec_eval prints it for each query too

    @property
    def title(self) -> str:
        """The name as a sentence has it."""
        return title_of(self.name)

    @cached_property
    def traits(self) -> "Traits":
        return Traits(**{each.name: getattr(self, each.name) for each in _TRAITS})


_TRAITS = fields(Traits)


@dataclass(frozen=True, eq=False)
class CountMetric(Traits):
    """A formula of a two-by-two table."""

    formula: Callable[Concatenate[Counts, ...], Ratio]
    _: KW_ONLY
    needs: Need = Need.DECISIONS
    of_truth_alone: bool = False  # it is the same at any threshold
    trend: Literal[-1, 0, 1] = 0  # it falls or rises linearly as more is flagged
    limits_misses: bool = False  # a bound on it keeps down misses, and not false alarms
    predictive: bool = False  # its odds are a likelihood ratio times those of the prevalence
    stepped_against: str | None = None  # the metric against which its curve is drawn as stairs

    def steps_along(self, x: "CountMetric") -> bool:
        return x.key == self.stepped_against


@dataclass(frozen=True, eq=False)
class AreaMetric(Traits):
    """A mean over the positives, of something read off the sweep at each one's score."""

    formula: Callable[..., Area]
    _: KW_ONLY
    needs: Need = Need.SCORES


@dataclass(frozen=True, eq=False)
class PointMetric(Traits):
    """A count metric at a point of the sweep that the data decide."""

    formula: Callable[..., Crossing | Best]
    _: KW_ONLY
    needs: Need = Need.SCORES


class Rows(NamedTuple):
    """What a `MeanMetric` may know of each row. What it does not need may be empty."""

    truth: Array
    score: Array
    predicted: Array
    columns: Mapping[str, Array]
    probability: Array = np.empty(0)
    logits: bool = False  # the score is the log-odds

    @classmethod
    def of_columns(cls, columns: Mapping[str, Array]) -> "Rows":
        return cls(np.empty(0), np.empty(0), np.empty(0), columns)


@dataclass(frozen=True, eq=False)
class MeanMetric(Traits):
    """The mean of a number for each row of a two-class problem."""

    formula: Callable[Concatenate[Rows, ...], Array]
    _: KW_ONLY
    columns: tuple[str, ...] = ()  # of the user's data
    of_columns_alone: bool = False  # so it means the same with any number of classes


@dataclass(frozen=True, eq=False)
class FittedMetric(Traits):
    """A statistic of probabilities that takes all the rows together, such as a regression."""

    formula: Callable[Concatenate[Parts[Forecasts], ...], Average]
    _: KW_ONLY
    needs: Need = Need.SCORES | Need.PROBABILITIES


@dataclass(frozen=True, eq=False)
class PooledMetric(Traits):
    """A function of sums over the tables of several classes."""

    formula: Callable[..., Pooled]
    _: KW_ONLY
    needs: Need = Need.DECISIONS
    classes_alike: bool = False  # each class counts the same, whatever its size


@dataclass(frozen=True, eq=False)
class PredictionMetric(Traits):
    """An average over rows with several classes or labels."""

    formula: Callable[Concatenate[Parts[Predictions], ...], Average]
    _: KW_ONLY
    needs: Need = Need.DECISIONS


@dataclass(frozen=True, eq=False)
class PairMetric(Traits):
    """A mean AUC over pairs of classes. The formula weighs a pair, given the two sizes."""

    formula: Callable[[Array, Array], Array]
    _: KW_ONLY
    needs: Need = Need.SCORES


@dataclass(frozen=True, eq=False)
class MarkMetric(Traits):
    """The mean of a number that follows from each row's mark."""

    formula: Callable[[Array], Array]


SweepMetric: TypeAlias = AreaMetric | PointMetric
TwoClassMetric: TypeAlias = CountMetric | SweepMetric | MeanMetric | FittedMetric


@dataclass(frozen=True, eq=False)
class OneVsRestMetric(Traits):
    """A two-class metric, carried over to several classes or labels."""

    base: TwoClassMetric
    averaging: Averaging

    MEANINGS: ClassVar[dict[Averaging, str]] = {
        "macro": "Averaged over the classes, each counting the same.",
        "weighted": "Averaged over the classes, in proportion to their sizes.",
        "micro": "Computed once, on the decisions for all classes pooled.",
        "per_class": "Computed for each class against the rest.",
    }

    @classmethod
    def of(cls, base: TwoClassMetric, averaging: Averaging) -> "OneVsRestMetric":
        return cls(
            base.name,
            base,
            averaging,
            key=f"{base.key}_{averaging}",
            definition=f"{base.definition} {cls.MEANINGS[averaging]}",
            range=base.range,
            better=base.better,
            needs=base.needs,
            per_class=averaging == "per_class",
            total=base.total,
            factor=base.factor,
            rate_among=base.rate_among if averaging == "per_class" else None,
        )


@dataclass(frozen=True, eq=False)
class QueryMetric(Traits):
    """A value for each query of a search run, and their mean or, if it is a `total`, their sum."""

    formula: Callable[Concatenate[Ranking, ...], Array]
    _: KW_ONLY
    geometric: bool = False
    by_rows: bool = False  # each query counts by the documents that were retrieved for it
    lacks: str | None = None  # what a query lacks if it has no value, and is left out of the mean
    of_gains: bool = False  # it goes by the grades, and not by which of them are relevant
    scope: Scope = Scope(worthless=False)  # noqa: RUF009
    relevance_level: float | None = None  # in place of that of the rules
    judged_only: bool = False

    @property
    def is_plain_mean(self) -> bool:
        return not (self.total or self.geometric or self.lacks)


DeclaredMetric: TypeAlias = (
    TwoClassMetric | PooledMetric | PredictionMetric | PairMetric | MarkMetric | QueryMetric
)
Metric: TypeAlias = DeclaredMetric | OneVsRestMetric


def as_count_metric(metric: Metric, purpose: str) -> CountMetric:
    """The metric, for a `purpose` that only a formula of the table can serve."""
    if not isinstance(metric, CountMetric):
        raise InputError(
            f"{metric.name} is not a metric of the table at one threshold, so it cannot {purpose}."
        )
    return metric


def columns_needed(metric: Metric) -> tuple[str, ...]:
    """The columns of the user's data that the metric reads."""
    base = metric.base if isinstance(metric, OneVsRestMetric) else metric
    return base.columns if isinstance(base, MeanMetric) else ()
