"""Per-class values and their averages, from one two-class problem for each class."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Self, TypeVar

import numpy as np

from rocsweep.core import threads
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
    TwoClassMetric,
)
from rocsweep.metrics.ratio import Pooled, Proportion, Ratio
from rocsweep.samples.binary import BinaryColumns, BinarySample
from rocsweep.samples.sample import (
    PLAIN_NUMBERS,
    Detail,
    RowColumns,
    RowSample,
    Units,
    lacks_columns,
    lacks_scores,
)
from rocsweep.stats import pooled as pooling
from rocsweep.stats.class_means import hidden_variance, mean_of_classes, side_by_side, size_of_mean
from rocsweep.stats.delta_method import table_error
from rocsweep.stats.limits import Estimated
from rocsweep.stats.means import mean_error, of_mean
from rocsweep.stats.statistic import (
    NO_SCORES,
    NO_THRESHOLD,
    Bias,
    RowInfluence,
    SamplingError,
    Statistic,
    Undefined,
)
from rocsweep.stats.tables import Tables
from rocsweep.stats.variance import unclustered_variance, unevenly_weighted

Out = TypeVar("Out")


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
    """What samples of several classes and of several labels share."""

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
    def indicators(self, codes: Array, k: int | slice) -> Array:
        """Whether each row of the truth, or of the predictions, has class `k`."""

    @abstractmethod
    def _error_of_cells(self, slopes: Counts) -> tuple[Numbers, RowInfluence]:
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
        if self.units.logits or sum_to_one(scores):
            return None
        return f"the rows of {name} do not sum to 1. If they are logits, give them as `logits`"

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
    def _class_scores(self) -> Array | None:
        return None if self.rows.scores is None else by_class(self.rows.scores)

    @cached_property
    def _by_class(self) -> Store:
        """So that a pass over one class does not read the others."""
        assert self.stored is not None
        size = len(self.classes)
        return self.stored.split(lambda x: Divided((k, x.binary(k)) for k in range(size)))

    def binary(self, k: int) -> BinarySample:
        """Class `k` against the rest."""
        if self.stored is not None:
            return replace(self.specimens.binary(k), stored=Stored(self._by_class.only(k)))
        predicted = None if self.predicted is None else self.indicators(self.predicted, k)
        scores = None if self._class_scores is None else Scores(self._class_scores[k])
        truth = self.indicators(self.rows.truth, k)
        design = self.design.only(None if self.rows.known is None else self.rows.known[..., k])
        rows = BinaryColumns(truth, self.rows.numbers, predicted, scores)
        return BinarySample(rows, design, units=self.units, fellows=len(self.classes))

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
            zip(apart, self._class_by_class(apart, detail), strict=True)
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
                return self._pooled(
                    metric, self._in_front(pooled) if alike else pooled, detail, alike=alike
                )
            case OneVsRestMetric(base=CountMetric() as base):
                return self._of_tables(metric, base, detail)
            case OneVsRestMetric():
                return self._all_decisions(metric.base, detail)
            case PredictionMetric():
                average = metric.formula(self.parts.map(lambda part: part.predictions))
                return self._of_average(metric, average.through(lambda x: x.predictions), detail)
            case MeanMetric(formula=formula):
                average = mean(self.parts, lambda x: formula(Rows.of_columns(x.rows.numbers)))
                return self._of_average(metric, average, detail)
        raise TypeError(f"{metric.name} is not a metric of several classes")

    def _variance(self, influence: RowInfluence) -> Numbers:
        return self.parts.total(lambda part: unclustered_variance(influence(part), part.design))

    def _in_front(self, pooled: Pooled) -> Pooled:
        """Without the background's terms."""
        return Pooled(lambda c: tuple(x * self.foreground for x in pooled.terms(c)), pooled.finish)

    def _of_average(self, metric: Metric, average: Average, detail: Detail) -> Statistic:
        statistic = Statistic(average.value, Undefined(average.undefined))
        if detail is Detail.VALUE:
            return statistic
        return replace(statistic, error=mean_error(average, metric, self.parts))

    def _of_tables(self, metric: OneVsRestMetric, base: CountMetric, detail: Detail) -> Statistic:
        counts = self.tables.counts
        if metric.averaging == "micro":
            pooled = Pooled(tuple, lambda *cells: _plain(base.formula(Counts(*cells))))
            return self._pooled(metric, self._in_front(pooled), detail, alike=False)
        each = base.formula(counts)
        if metric.per_class:
            error = None if detail is Detail.VALUE else table_error(base, self.tables)
            return Statistic(each.value, Undefined(each.undefined), error, per_class=True)
        seen, undefined = counts.positives + counts.flagged > 0, np.isnan(each.value)
        # Zero is the worst value only where higher is better; elsewhere it would flatter.
        as_zero = seen & undefined & (base.better == "higher" and np.isfinite(base.range[1]))
        counted = (seen & ~undefined) | as_zero | base.total

        def terms(c: Counts) -> tuple[Numbers, Numbers]:
            weight = counted * (c.positives if metric.averaging == "weighted" else 1.0)
            return np.where(
                undefined | (weight.real == 0), 0, weight * base.formula(c).value
            ), weight

        pooled = Pooled(terms, lambda total, weight: Ratio(total, weight, "no class has a value"))
        statistic = self._pooled(
            metric, self._in_front(pooled), detail, alike=metric.averaging == "macro"
        )
        return replace(statistic, note=self._note(as_zero, ~counted))

    def _pooled(self, metric: Metric, pooled: Pooled, detail: Detail, *, alike: bool) -> Statistic:
        """`alike` says that each class counts the same, so that the rarest ones set the error."""
        ratio = pooled.ratio(self.tables.counts)
        statistic = Statistic(ratio.value, Undefined(ratio.undefined))
        if detail is Detail.VALUE:
            return statistic

        size, bias = self.amounts.size, Bias()
        if alike:
            slopes, bias = pooling.jackknifed(pooled, self.tables)
            sizes = np.asarray(self.tables.class_sizes[0])
            size = size_of_mean(sizes, (sizes > 0) & self.foreground)
        else:
            slopes = pooling.slopes(pooled, self.tables.counts)
        variance, influence = self._error_of_cells(slopes)
        binomial = isinstance(ratio, Proportion)
        error = of_mean(Estimated(ratio.value, variance), size, metric, binomial=binomial)
        jump = pooling.jump(pooled, self.tables)
        return replace(statistic, error=replace(error, influence=influence, bias=bias, jump=jump))

    def _note(self, as_zero: Array, left_out: Array) -> Array:
        def named(marked: Array) -> tuple[Label, ...]:
            return tuple(self.classes[k] for k in np.flatnonzero(marked).tolist())

        as_zero, left_out = as_zero & self.foreground, left_out & self.foreground
        notes = np.full(left_out.shape[:-1], None, object)
        for at in map(tuple, np.argwhere((as_zero | left_out).any(-1))):
            notes[at] = UndefinedClasses(named(as_zero[at]), named(left_out[at]))
        return notes

    def _for_each_class(self, work: Callable[[int], Out]) -> list[Out]:
        if self.stored is not None:  # Each takes all the memory that there is to take.
            return list(map(work, range(len(self.classes))))
        _ = self._class_scores, self.predicted  # made once, before the threads need them
        return threads.each(work, range(len(self.classes)), self.strata.size * len(self.classes))

    def _class_by_class(
        self, metrics: Sequence[OneVsRestMetric], detail: Detail
    ) -> list[Statistic]:
        if not metrics:
            return []
        if detail is not Detail.VALUE:
            detail = Detail.ERROR if all(each.per_class for each in metrics) else Detail.INFLUENCE

        def one(k: int) -> list[Statistic]:
            sample = self.binary(k)
            found = sample.estimate([metric.base for metric in metrics], detail)
            return [
                x.with_error(replace, influence=None, jackknife=None)
                if y.per_class
                else self._for_whole(x, lambda part: part.binary(k), sample)
                for x, y in zip(found, metrics, strict=True)
            ]

        by_class = self._for_each_class(one)
        return [
            self._combined(metric, [statistics[at] for statistics in by_class])
            for at, metric in enumerate(metrics)
        ]

    def _for_whole(
        self, found: Statistic, view: Callable[[Self], BinarySample], sample: BinarySample
    ) -> Statistic:
        """A statistic of a `sample` that is a `view` of this one, with its influence on this one's.

        In memory it has no more hold on that sample's sweep, which may then be freed.
        """
        if found.error is None or (own := found.error.influence) is None:
            return found
        if self.stored is not None:
            return found.with_error(SamplingError.through, view)
        return found.with_error(replace, influence=sample.parts.remembered(own))

    def _combined(self, metric: OneVsRestMetric, statistics: Sequence[Statistic]) -> Statistic:
        if not metric.per_class:
            by_size = metric.averaging == "weighted"
            weights = self.tables.counts.positives if by_size else 1.0
            return self._mean(metric, statistics, weights, by_size=by_size)
        errors = [each.error for each in statistics if each.error is not None]
        values = np.stack([each.value for each in statistics], axis=-1)
        error = side_by_side(errors) if errors else None
        return Statistic(values, statistics[0].undefined, error, per_class=True)

    def _mean(
        self, metric: Metric, statistics: Sequence[Statistic], weights: Numbers, *, by_size: bool
    ) -> Statistic:
        values = np.stack([each.value for each in statistics], axis=-1)
        value, used = mean_of_classes(values, weights * self.foreground)
        note = self._note(np.zeros(values.shape, np.bool_), np.isnan(values))
        averaged = Statistic(value, statistics[0].undefined, note=note)
        errors = [each.error for each in statistics if each.error is not None]
        if not errors:
            return averaged
        total, foreground = used.sum(-1, keepdims=True), self.foreground
        of_classes = [error.influence for error in errors]

        def of_part(part: OneVsRest) -> Array:
            influence = np.zeros(part.strata.shape)
            for k, of_class in enumerate(of_classes):
                assert of_class is not None
                own = used[..., k, None] * of_class(part)
                if by_size and foreground[k]:  # A row also adds to its own class's weight.
                    members = part.indicators(part.rows.truth, k)
                    own = own + members * (values[..., k] - value)[..., None]
                if part.rows.known is not None:
                    own = np.where(part.rows.known[..., k], own, 0)
                influence += np.nan_to_num(own / total)
            return influence

        influence = self.parts.remembered(of_part)
        each = side_by_side(errors)
        hidden = hidden_variance(values, each, used / total)
        estimated = Estimated(value, self._variance(influence) + hidden)
        error = of_mean(
            estimated, np.fmin(size_of_mean(each.size, used), 2 * self.amounts.size), metric
        )
        bias = Bias(*(np.nansum(end * used / total, axis=-1) for end in each.bias))
        return replace(
            averaged, error=replace(error, influence=influence, bias=bias, unshared=hidden)
        )

    @property
    def _decisions_used(self) -> Array:
        used = self.foreground & (True if self.rows.known is None else self.rows.known)
        return np.broadcast_to(used, (*self.strata.shape, len(self.classes)))

    def _decisions(self) -> BinarySample:
        """Every pair of a row and a class, as a row of one two-class problem."""
        size, shape = len(self.classes), (*self.strata.shape[:-1], -1)
        predicted, scores = self.predicted, self.rows.scores
        rows = BinaryColumns(
            self.indicators(self.rows.truth, slice(None)).reshape(shape),
            {name: values.repeat(size, -1) for name, values in self.rows.numbers.items()},
            None if predicted is None else self.indicators(predicted, slice(None)).reshape(shape),
            None if scores is None else Scores(scores.reshape(shape)),
        )
        amounts = (self.design.weight, self.design.count)
        design = SamplingDesign(*(x if x is None else x.repeat(size, -1) for x in amounts))
        design = (
            design if (used := self._decisions_used).all() else design.only(used.reshape(shape))
        )
        return BinarySample(rows, design, units=self.units)

    def _all_decisions(self, base: TwoClassMetric, detail: Detail) -> Statistic:
        """The micro average."""
        sample, detail = self.changed(OneVsRest._decisions), detail.for_rows
        found = self._for_whole(sample.estimate([base], detail)[0], OneVsRest._decisions, sample)
        if (pooled := found.error) is None or (of_decisions := pooled.influence) is None:
            return found

        def of_part(part: OneVsRest) -> Array:
            used = part._decisions_used
            return np.asarray(of_decisions(part).reshape(used.shape).sum(-1, where=used))

        influence = self.parts.remembered(of_part)
        estimated = Estimated(found.value, self._variance(influence))
        error = of_mean(estimated, pooled.size, base)
        return replace(found, error=replace(error, influence=influence, bias=pooled.bias))


def _plain(ratio: Ratio) -> Ratio:
    """A ratio that is no proportion of rows, since a row is in the table of every class."""
    return Ratio(ratio.value, 1, ratio.undefined)
