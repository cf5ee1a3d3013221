"""Per-class values and their averages, from one two-class problem for each class."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Self

import numpy as np

from rocsweep.core import threads
from rocsweep.core.blocks import column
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
from rocsweep.samples.class_statistics import ClassStatistics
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
from rocsweep.stats.class_means import hidden_variance, mean_of_classes, size_of_mean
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
    def indicators(self, codes: Array, classes: slice) -> Array:
        """Whether each row of the truth, or of the predictions, has each class: the first axis."""

    @abstractmethod
    def of_own_classes(self, values: Array) -> Array:
        """For each row, the sum of the values of the classes that it truly has."""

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

    def _each_class(
        self,
        work: Callable[[range], Iterable[Sequence[Statistic]]],
        weights: Sequence[Array | None],
    ) -> list[ClassStatistics]:
        """The `work` gives several statistics of each class. Those with `weights` are averaged."""
        size = len(self.classes)
        step = min(-(-size // 8), 16)

        def of_group(start: int) -> list[ClassStatistics]:
            classes = range(start, min(start + step, size))
            by_kind = zip(*work(classes), strict=True)
            return [
                ClassStatistics.of(
                    own, None if x is None else x[..., start : classes.stop], self.parts
                )
                for own, x in zip(by_kind, weights, strict=True)
            ]

        _ = self.predicted  # made once, before the threads need it
        # Each pass over stored rows takes all the memory that there is to take.
        groups = threads.each(
            of_group, range(0, size, step), 0 if self.stored else self.strata.size * size
        )
        return list(map(ClassStatistics.joined, zip(*groups, strict=True)))

    def _class_by_class(
        self, metrics: Sequence[OneVsRestMetric], detail: Detail
    ) -> list[Statistic]:
        if not metrics:
            return []
        if detail is not Detail.VALUE:
            detail = Detail.ERROR if all(each.per_class for each in metrics) else Detail.INFLUENCE

        def one(k: int, sample: BinarySample) -> list[Statistic]:
            found = sample.estimate([metric.base for metric in metrics], detail)
            found = [self._for_whole(each, lambda part: part.binary(k), sample) for each in found]
            return (
                found if self.rows.known is None else [x.with_error(_where_known, k) for x in found]
            )

        def weights(metric: OneVsRestMetric) -> Array | None:
            if metric.per_class:
                return None
            each = self.tables.counts.positives if metric.averaging == "weighted" else 1.0
            return np.asarray(each * self.foreground)

        found = self._each_class(
            lambda ks: map(one, ks, self.binaries(ks)), list(map(weights, metrics))
        )
        return [
            own.side_by_side()
            if x.per_class
            else self._mean(x, own, by_size=x.averaging == "weighted")
            for x, own in zip(metrics, found, strict=True)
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

    def _mean(self, metric: Metric, classes: ClassStatistics, *, by_size: bool) -> Statistic:
        each, summed = classes.side_by_side(), classes.influence
        values = np.asarray(each.value)
        assert classes.weights is not None
        value, used = mean_of_classes(values, classes.weights)
        note = self._note(np.zeros(values.shape, np.bool_), np.isnan(values))
        averaged, errors = Statistic(value, each.undefined, note=note), each.error
        if errors is None:
            return averaged
        total = used.sum(-1, keepdims=True)
        gains = np.where(used > 0, values - column(value), 0)

        def of_part(part: OneVsRest) -> Array:
            # With weights by size, a row also adds to those of its own classes.
            own = summed(part) + (part.of_own_classes(gains) if by_size else 0)
            return np.asarray(np.nan_to_num(own / total))

        influence, hidden = (
            self.parts.remembered(of_part),
            hidden_variance(values, errors, used / total),
        )
        estimated = Estimated(value, self._variance(influence) + hidden)
        size = np.fmin(size_of_mean(errors.size, used), 2 * self.amounts.size)
        bias = Bias(*(np.nansum(end * used / total, axis=-1) for end in errors.bias))
        error = replace(
            of_mean(estimated, size, metric), influence=influence, bias=bias, unshared=hidden
        )
        return replace(averaged, error=error)

    @property
    def _decisions_used(self) -> Array:
        used = self.foreground & (True if self.rows.known is None else self.rows.known)
        return np.broadcast_to(used, (*self.strata.shape, len(self.classes)))

    def _decisions(self) -> BinarySample:
        """Every pair of a row and a class, as a row of one two-class problem."""
        size, shape = len(self.classes), (*self.strata.shape[:-1], -1)
        predicted, scores = self.predicted, self.rows.scores

        def by_row(codes: Array) -> Array:
            return np.moveaxis(self.indicators(codes, slice(None)), 0, -1).reshape(shape)

        rows = BinaryColumns(
            by_row(self.rows.truth),
            {name: values.repeat(size, -1) for name, values in self.rows.numbers.items()},
            None if predicted is None else by_row(predicted),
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


def _where_known(error: SamplingError, k: int) -> SamplingError:
    """A row that lacks label `k` has no influence on it."""
    own = error.influence
    return replace(error, influence=own and (lambda x: np.where(x.rows.known[..., k], own(x), 0)))


def _plain(ratio: Ratio) -> Ratio:
    """A ratio that is no proportion of rows, since a row is in the table of every class."""
    return Ratio(ratio.value, 1, ratio.undefined)
