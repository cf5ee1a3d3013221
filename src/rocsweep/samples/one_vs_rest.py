"""What samples of several classes and of several labels share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Self

import numpy as np

from rocsweep.core.counts import Counts
from rocsweep.core.design import SamplingDesign
from rocsweep.core.errors import listing
from rocsweep.core.lazy import cached_property
from rocsweep.core.note import Note
from rocsweep.core.ordering import by_class
from rocsweep.core.probability import sum_to_one
from rocsweep.core.scores import Scores
from rocsweep.core.stored import Divided, Store, Stored
from rocsweep.core.types import Array, Label, Numbers
from rocsweep.metrics import Metric
from rocsweep.metrics.averages import Average, Predictions, mean
from rocsweep.metrics.kinds import (
    CountMetric,
    MeanMetric,
    Need,
    OneVsRestMetric,
    PooledMetric,
    PredictionMetric,
    Rows,
)
from rocsweep.samples.binary import BinaryColumns, BinarySample
from rocsweep.samples.class_averages import class_by_class
from rocsweep.samples.class_tables import in_front, of_sums, of_tables
from rocsweep.samples.micro import micro_average
from rocsweep.samples.sample import (
    PLAIN_NUMBERS,
    Detail,
    RowColumns,
    RowSample,
    Units,
    lacks_columns,
    lacks_scores,
)
from rocsweep.stats.means import mean_error
from rocsweep.stats.statistic import (
    NO_SCORES,
    NO_THRESHOLD,
    RowInfluence,
    Statistic,
    Undefined,
)
from rocsweep.stats.tables import Tables
from rocsweep.stats.variance import unclustered_variance, unevenly_weighted


@dataclass(frozen=True)
class ClassColumns(RowColumns):
    truth: Array
    numbers: Mapping[str, Array] = field(default_factory=dict)  # that metrics read, by name
    predicted: Array | None = None
    scores: Array | None = None  # the last axis is the class
    known: Array | None = None  # of several labels, those that each row has; None for all


@dataclass(frozen=True)
class UndefinedClasses(Note):
    """What an average did with the classes that have no value."""

    as_zero: tuple[Label, ...]
    left_out: tuple[Label, ...]

    def __str__(self) -> str:
        parts = {
            "undefined and counted as 0": self.as_zero,
            "absent or undefined, and left out": self.left_out,
        }
        return "; ".join(f"{words}: {listing(each, 5)}" for words, each in parts.items() if each)


@dataclass(frozen=True)
class OneVsRest(RowSample):
    """Each class makes a problem of two, against the rest."""

    classes: Sequence[Label]
    rows: ClassColumns
    design: SamplingDesign = field(default_factory=SamplingDesign)
    _: KW_ONLY
    units: Units = PLAIN_NUMBERS  # logits are each class's log-odds against the rest
    background: Sequence[int] = ()  # the classes that averages leave out

    @property
    @abstractmethod
    def predicted(self) -> Array | None:
        """The hard predictions, as given or as the scores imply."""

    @property
    @abstractmethod
    def tables(self) -> Tables:
        """Each class's table, with the class as the last axis."""

    @abstractmethod
    def indicators(self, codes: Array, classes: slice) -> Array:
        """Whether each row of the truth, or of the predictions, has each class: the first axis."""

    @abstractmethod
    def of_own_classes(self, values: Array) -> Array:
        """For each row, the sum of the values of the classes that it truly has."""

    @abstractmethod
    def error_of_cells(self, slopes: Counts) -> tuple[Numbers, RowInfluence]:
        """The variance and row influence of a metric with these slopes in each class's cells."""

    @property
    def has_scores(self) -> bool:
        return self.rows.scores is not None

    def is_copy_of(self, other: Self) -> bool:
        same_cuts = (self.stated_threshold, self.cuts) == (other.stated_threshold, other.cuts)
        return same_cuts and self._has_equal(other, lambda each: each.rows.scores)

    def obstacle(self, metric: Metric, name: str) -> str | None:
        scores = self.rows.scores
        if Need.SCORES in metric.needs and scores is None:
            return lacks_scores(name)
        if Need.PROBABILITIES not in metric.needs or scores is None:
            return lacks_columns(metric, self.rows.numbers)
        if isinstance(metric, OneVsRestMetric):
            return self.units.not_probabilities(name, scores.min(), scores.max())
        if self.units.logits or self._sum_to_one:
            return None
        return f"the rows of {name} do not sum to 1. If they are logits, give them as `logits`"

    @cached_property
    def _sum_to_one(self) -> bool:
        return self.rows.scores is not None and sum_to_one(self.rows.scores)

    @cached_property
    def foreground(self) -> Array:
        """Whether each class counts in averages."""
        return np.isin(np.arange(len(self.classes)), self.background, invert=True)

    @property
    def predictions(self) -> Predictions:
        assert self.predicted is not None
        rows, size = self.rows, len(self.classes)
        return Predictions(
            rows.truth,
            self.predicted,
            rows.scores,
            size,
            self.design,
            self.units.logits,
            known=rows.known,
        )

    @cached_property
    def _by_class(self) -> Store:
        """So that a pass over one class does not read the others."""
        assert self.stored is not None
        size = len(self.classes)
        return self.stored.split(lambda x: Divided(enumerate(x.binaries(range(size)))))

    def binary(self, k: int) -> BinarySample:
        """Class `k` against the rest."""
        return self.binaries(range(k, k + 1))[0]

    def binaries(self, classes: range) -> list[BinarySample]:
        """Neighbouring classes, each against the rest. Their columns are read together."""
        if self.stored is not None:
            each = zip(classes, self.specimens.binaries(classes), strict=True)
            return [replace(own, stored=Stored(self._by_class.only(k))) for k, own in each]
        some, rows = slice(classes.start, classes.stop), self.rows
        truth = self.indicators(rows.truth, some)
        predicted = None if self.predicted is None else self.indicators(self.predicted, some)
        scores, known = (
            x if x is None else by_class(x[..., some]) for x in (rows.scores, rows.known)
        )

        def one(at: int) -> BinarySample:
            said = None if predicted is None else predicted[at]
            own = None if scores is None else Scores(scores[at])
            design = self.design.only(None if known is None else known[at])
            columns = BinaryColumns(truth[at], rows.numbers, said, own)
            return BinarySample(columns, design, units=self.units, fellows=len(self.classes))

        return list(map(one, range(len(classes))))

    @np.errstate(all="ignore")
    def estimate(self, metrics: Sequence[Metric], detail: Detail) -> list[Statistic]:
        lacking, why = Need.NOTHING if self.decides else Need.DECISIONS, NO_THRESHOLD
        if not self.has_scores:
            lacking, why = Need.SCORES, NO_SCORES
        ready = [each for each in metrics if not each.needs & lacking]
        apart = [
            each
            for each in ready
            if isinstance(each, OneVsRestMetric) and self._apart(each, detail)
        ]
        found: dict[Metric, Statistic] = dict(
            zip(apart, class_by_class(self, apart, detail), strict=True)
        )
        found |= {each: self._at_once(each, detail) for each in ready if each not in found}
        for each in (each for each in metrics if each not in found):
            size = (
                self.cases_by_class() * np.ones(len(self.classes)) if each.per_class else self.cases
            )
            found[each] = Statistic(size * np.nan, why, per_class=each.per_class)
        overall = [each for each in metrics if found[each].error and not found[each].per_class]
        if overall:
            evenness = self.amounts.size / self.cases
            weighted = [found[each].with_error(unevenly_weighted, evenness) for each in overall]
            found |= zip(overall, self._clustered(weighted), strict=True)
        return [found[metric] for metric in metrics]

    def _apart(self, metric: OneVsRestMetric, detail: Detail) -> bool:
        """Whether each class must be made a sample of its own, because the tables will not do."""
        if isinstance(metric.base, CountMetric):
            return (
                metric.per_class and detail is not Detail.VALUE and self.design.cluster is not None
            )
        return metric.averaging != "micro"

    def _at_once(self, metric: Metric, detail: Detail) -> Statistic:
        match metric:
            case PooledMetric():
                pooled, alike = metric.formula(), metric.classes_alike
                return of_sums(
                    self, metric, in_front(self, pooled) if alike else pooled, detail, alike=alike
                )
            case OneVsRestMetric(base=CountMetric() as base):
                return of_tables(self, metric, base, detail)
            case OneVsRestMetric():
                return micro_average(self, metric.base, detail)
            case PredictionMetric():
                average = metric.formula(self.parts.map(lambda part: part.predictions))
                return self._of_average(metric, average.through(lambda x: x.predictions), detail)
            case MeanMetric(formula=formula):
                average = mean(self.parts, lambda x: formula(Rows.of_columns(x.rows.numbers)))
                return self._of_average(metric, average, detail)
        raise TypeError(f"{metric.name} is not a metric of several classes")

    def variance(self, influence: RowInfluence) -> Numbers:
        return self.parts.total(lambda part: unclustered_variance(influence(part), part.design))

    def _of_average(self, metric: Metric, average: Average, detail: Detail) -> Statistic:
        statistic = Statistic(average.value, Undefined(average.undefined))
        if detail is Detail.VALUE:
            return statistic
        return replace(statistic, error=mean_error(average, metric, self.parts))

    def note_on(self, as_zero: Array, left_out: Array) -> Array:
        def named(marked: Array) -> tuple[Label, ...]:
            return tuple(self.classes[k] for k in np.flatnonzero(marked).tolist())

        as_zero, left_out = as_zero & self.foreground, left_out & self.foreground
        notes = np.full(left_out.shape[:-1], None, object)
        for at in map(tuple, np.argwhere((as_zero | left_out).any(-1))):
            notes[at] = UndefinedClasses(named(as_zero[at]), named(left_out[at]))
        return notes
