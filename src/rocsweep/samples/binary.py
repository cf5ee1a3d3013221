"""A model of two classes whose score or hard prediction is known for each row."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from rocsweep.core.blocks import Blocks, column, flags
from rocsweep.core.counts import Counts, cells, tabulate, tally
from rocsweep.core.design import SamplingDesign
from rocsweep.core.errors import InputError, listing
from rocsweep.core.lazy import cached_property
from rocsweep.core.ordering import Ordering, pick
from rocsweep.core.parts import Parts
from rocsweep.core.probability import sigmoid
from rocsweep.core.ranges import StoredSweep, SweptRows
from rocsweep.core.rises import Rises
from rocsweep.core.scores import Scores
from rocsweep.core.stored import Stored
from rocsweep.core.types import Array
from rocsweep.metrics import Metric
from rocsweep.metrics.averages import Average, Forecasts, mean
from rocsweep.metrics.kinds import (
    AreaMetric,
    CountMetric,
    FittedMetric,
    MeanMetric,
    Need,
    Rows,
    SweepMetric,
)
from rocsweep.samples.dataset import Grouping
from rocsweep.samples.merging import FINE, merged_steps
from rocsweep.samples.sample import Answers, Cuts, Detail, RowColumns, RowSample, lacks_columns
from rocsweep.samples.two_classes import TwoClassSample
from rocsweep.stats.means import mean_error
from rocsweep.stats.statistic import RowInfluence, SamplingError, Statistic, Undefined
from rocsweep.stats.step_influence import ByStep
from rocsweep.stats.tables import Tables


@dataclass(frozen=True)
class BinaryColumns(RowColumns):
    truth: Array
    numbers: Mapping[str, Array] = field(default_factory=dict)  # that metrics read, by name
    predicted: Array | None = None
    scores: Scores | None = None


@dataclass(frozen=True)
class BinarySample(TwoClassSample, RowSample):
    rows: BinaryColumns
    design: SamplingDesign = field(default_factory=SamplingDesign)
    cuts: Cuts = ()
    fellows: int = 1  # the classes of its model, which share the room for tables of steps
    factors: Array | None = None  # `_factors` of all the rows, if these are only a part

    @property
    def strata(self) -> Array:
        return self.rows.truth

    @property
    def classes_are_fixed(self) -> bool:
        return self.prevalence is not None

    def vectors(self, metrics: Sequence[Metric]) -> list[Array]:
        return [each for each in self.rows.arrays() if each is not self.strata] or [self.strata]

    @property
    def scores(self) -> Scores:
        assert self.rows.scores is not None
        return self.rows.scores

    @property
    def score_range(self) -> tuple[float, float] | None:
        return None if self.rows.scores is None else (self.scores.low, self.scores.high)

    @property
    def decides(self) -> bool:
        return self.rows.predicted is not None or self.threshold is not None

    def at(self, threshold: float) -> Self:
        """The model with another threshold, and the same sweep."""
        return self._recut(lambda x: replace(x, threshold=threshold, cut_by_default=False, cuts=()))

    def _recut(self, change: Callable[[Self], Self]) -> Self:
        moved = self.changed(change)
        vars(moved).update({x: y for x, y in vars(self).items() if x in ("blocks", "amounts")})
        return moved

    def banded(self, cuts: Mapping[str, float]) -> Self:
        """The model with no one threshold, but bands between several."""
        return self._recut(lambda x: replace(x, threshold=None, cuts=tuple(cuts.items())))

    def at_each(self, cuts: Mapping[str, float], slices: Grouping) -> Self:
        """The model with a threshold for each slice."""
        if lacking := [label for label in slices.labels if label not in cuts]:
            raise InputError(
                f"There is no threshold for {slices.name} {listing(map(repr, lacking), 5)}, only "
                f"for {listing(map(repr, cuts), 5)}. Leave out those rows, or give them one."
            )
        own, kind = [self.turned(cuts[label]) for label in slices.labels], self.scores.values.dtype
        held = np.array(own, kind if kind.kind == "f" else None)

        def cut(part: Self, codes: Array) -> Self:
            moved = replace(part, threshold=None, cut_by_default=False, cuts=tuple(cuts.items()))
            return moved.predicting(part.scores.values >= held[codes])

        if self.stored is None or slices.stored is None:
            return cut(self, slices.codes)
        stored = self.stored.beside([slices.stored]).map(lambda each: cut(*each))
        return replace(cut(self.specimens, np.zeros(len(self.strata), np.intp)), stored=stored)

    def predicting(self, flagged: Array) -> Self:
        """The model with these hard predictions."""
        return self._with(replace(self.rows, predicted=flagged), self.design)

    @cached_property
    def flagged(self) -> Array:
        if self.rows.predicted is not None:
            return self.rows.predicted
        if self.threshold is None:
            return np.zeros(self.rows.truth.shape, np.bool_)
        return flags(self.scores.values, self.threshold)

    @cached_property
    @np.errstate(all="ignore")
    def _factors(self) -> Array | None:
        """On the weights of the negatives and the positives, to bring them to the stated shares."""
        if self.prevalence is None or self.factors is not None:
            return self.factors
        held = super().parts.total(lambda x: tally(x.strata.view(np.uint8), 2, x.design.mass))
        wanted = np.array([1 - self.prevalence, self.prevalence]) * held.sum(-1, keepdims=True)
        return np.where(held.all(-1, keepdims=True), wanted / held, 1)

    @property
    def parts(self) -> Parts[Self]:
        if self.stored is None or (factors := self._factors) is None:
            return super().parts
        return self.stored.map(lambda part: replace(part, factors=factors))

    @property
    def as_seen(self) -> Self:
        """Without a stated prevalence."""
        return (
            self if self.prevalence is None else self.changed(lambda x: replace(x, prevalence=None))
        )

    @cached_property
    def _restatement(self) -> Array | None:
        """Each row's factor."""
        factors = self._factors
        return None if factors is None else pick(factors, self.rows.truth.astype(np.intp))

    @cached_property
    def weighed(self) -> SamplingDesign:
        """The design, reweighted to the stated prevalence."""
        factor, weight = self._restatement, self.design.weight
        if factor is None:
            return self.design
        return replace(self.design, weight=factor if weight is None else weight * factor)

    @cached_property
    def blocks(self) -> Blocks | None:
        if self.rows.scores is None:
            return None
        if isinstance(parts := self.parts, Stored):
            rows = parts.map(lambda x: x.swept_rows(x.weighed.square))
            return StoredSweep.of(rows, float(self.cases))
        weighted = self.weighed.weight is not None
        return self.scores.sweep(self.rows.truth, self.weighed, indexed=weighted)

    def swept_rows(self, square: Array | None) -> SweptRows:
        mass = self.weighed.mass
        mass = np.ones(len(self.strata)) if mass is None and square is not None else mass
        return SweptRows(self.rows.truth, self.scores.values, mass, square)

    @cached_property
    def tables(self) -> Tables:
        if self.stored is not None:
            return self.parts.total(lambda part: part.tables)
        truth, square = self.rows.truth, self.weighed.square
        counts = tabulate(truth, self.flagged, self.weighed.mass)
        return Tables(counts, counts if square is None else tabulate(truth, self.flagged, square))

    def obstacle(self, metric: Metric, name: str) -> str | None:
        return super().obstacle(metric, name) or lacks_columns(metric, self.rows.numbers)

    @np.errstate(all="ignore")
    def estimate(self, metrics: Sequence[Metric], detail: Detail) -> list[Statistic]:
        if detail is Detail.VALUE or self.design.cluster is None:
            return super().estimate(metrics, detail)
        return self._clustered(super().estimate(metrics, Detail.INFLUENCE))

    def each_row(self, metric: MeanMetric) -> Array:
        """The numbers whose mean the metric is."""
        scores = np.empty(0) if self.rows.scores is None else self.scores.values
        rows = Rows(
            self.rows.truth, -scores if self.lower else scores, self.flagged, self.rows.numbers
        )
        if Need.PROBABILITIES in metric.needs:
            rows = rows._replace(probability=self.forecasts.p, logits=self.units.logits)
        return metric.formula(rows)

    @cached_property
    def forecasts(self) -> Forecasts:
        truth, scores = self.rows.truth, self.scores
        if self.units.logits:
            return Forecasts(truth, sigmoid(scores.values), self.weighed, scores.values)
        exact = scores.low >= 0 and scores.high <= 1
        return Forecasts(truth, scores.values if exact else scores.values.clip(0, 1), self.weighed)

    def answers(self) -> Answers | None:
        truth, flagged, scores = self.rows.truth, self.flagged, self.rows.scores

        def describe(row: int) -> dict[str, object]:
            found: dict[str, object] = {"truth": int(truth[row]), "predicted": int(flagged[row])}
            if scores is not None:
                found["score"] = self.turned(scores.values[row].item())
            return found

        if scores is None or self.threshold is None:
            return Answers(truth != flagged, None, describe) if self.decides else None
        return Answers(truth != flagged, np.abs(scores.values - float(self.threshold)), describe)

    def is_copy_of(self, other: Self) -> bool:
        same_cuts = (self.threshold, self.cuts) == (other.threshold, other.cuts)
        scored = self.has_scores and other.has_scores
        return scored and same_cuts and self._has_equal(other, lambda x: x.scores.values)

    def failing(self, rows: Array) -> Self:
        """The model as wrong as it can be on the marked rows."""
        truth, scores = self.rows.truth, self.rows.scores
        if scores is None:
            return self.predicting(np.where(rows, ~truth, self.flagged))
        worst = np.where(rows, np.where(truth, -np.inf, np.inf).astype(np.float32), scores.values)
        return replace(self, rows=replace(self.rows, scores=Scores(worst)))

    def _restated(self, influence: Array) -> Array:
        """The influence per unit of the row's own weight."""
        return influence if self._restatement is None else influence * self._restatement

    @staticmethod
    def _of_cells(by_cell: Counts) -> RowInfluence:
        def influence(part: BinarySample) -> Array:
            own = cells(part.rows.truth, part.flagged)
            return part._restated(pick(np.stack(by_cell, axis=-1), own))

        return influence

    def _of_sweep(self, metrics: Sequence[SweepMetric], detail: Detail) -> list[Statistic]:
        if detail is not Detail.INFLUENCE:
            return super()._of_sweep(metrics, detail)
        if self.stored is not None:
            return self._of_stored_sweep(metrics)
        truth = self.rows.truth
        plain = truth.ndim == 1 and self.weighed.mass is None
        # These blocks know each row's step. They are large, so they are not kept.
        rises = None
        if plain and all(isinstance(x, AreaMetric) and x.formula().between for x in metrics):
            rises = Rises(Ordering(self.scores.values), truth)

        def to_rows(each: Sequence[ByStep]) -> list[RowInfluence]:
            found = (
                rises.to_rows(each)
                if rises
                else [self.scores.ordering.to_rows(truth, x) for x in each]
            )
            return [_known(self._restated(rows)) for rows in found]

        blocks = rises.blocks if rises else self.scores.sweep(truth, self.weighed, indexed=True)
        return self._reduced(blocks, metrics, detail, to_rows)

    def _of_stored_sweep(self, metrics: Sequence[SweepMetric]) -> list[Statistic]:
        """Stored rows have no numbers, so each looks up its influence among finely merged steps."""
        exact, blocks = super()._of_sweep(metrics, Detail.ERROR), self.blocks
        assert blocks is not None
        if not blocks.totals.mass:
            return exact
        steps = merged_steps(blocks, metrics, max(FINE // self.fellows, 128), self.threshold)

        def looked_up(by_step: ByStep) -> RowInfluence:
            ((positive, negative),) = by_step
            table = np.stack([negative, positive])
            return lambda x: x._restated(
                table[x.strata.view(np.uint8), steps.holding(x.scores.values)]
            )

        merged = self._reduced(
            steps.blocks(), metrics, Detail.INFLUENCE, lambda x: list(map(looked_up, x))
        )
        return [
            own.with_error(replace, influence=near.error and near.error.influence)
            for own, near in zip(exact, merged, strict=True)
        ]

    def _of_table(self, metric: CountMetric, detail: Detail) -> Statistic:
        if (own := self.threshold_for(metric)) == self.stated_threshold or own is None:
            return self._tabulated(metric, detail, self._of_cells)
        found = self.at(own)._tabulated(metric, detail, self._of_cells)
        return found.with_error(SamplingError.through, lambda part: part.at(own))

    def _of_rows(
        self, metrics: Sequence[MeanMetric | FittedMetric], detail: Detail
    ) -> list[Statistic]:
        stored = self.stored is not None
        rows = self.parts.map(BinarySample._as_weighed) if stored else self._as_weighed().in_blocks
        return [self._of_average(rows, metric, detail) for metric in metrics]

    def _as_weighed(self) -> "BinarySample":
        """With weights in place of a stated prevalence."""
        if self.prevalence is None:
            return self
        return replace(self, design=self.weighed, prevalence=None, factors=None)

    def _of_average(
        self, rows: Parts["BinarySample"], metric: MeanMetric | FittedMetric, detail: Detail
    ) -> Statistic:
        if isinstance(metric, MeanMetric):
            average = mean(rows, lambda part: part.each_row(metric))
        else:
            average = metric.formula(rows.map(_forecasts)).through(_forecasts)
        statistic = Statistic(average.value, Undefined(average.undefined))
        if detail is Detail.VALUE:
            return statistic
        if self.prevalence is None:
            return replace(statistic, error=mean_error(average, metric, rows))
        error = mean_error(_centred_in_each_class(average, rows), metric, rows)
        own = error.influence
        assert own is not None
        restated = replace(error, influence=lambda x: x._restated(own(x._as_weighed())))
        return replace(statistic, error=restated)


def _known(rows: Array) -> RowInfluence:
    """Of a sample that is its own only part."""
    return lambda _: rows


def _forecasts(sample: BinarySample) -> Forecasts:
    return sample.forecasts


def _centred_in_each_class(average: Average, rows: Parts[BinarySample]) -> Average:
    """Where the classes' shares are stated, a row counts only by how it differs in its own."""
    each = rows.remembered(average.deviation)
    sums = rows.total(lambda x: [x.design.only(y).sums(each(x)) for y in (x.strata, ~x.strata)])
    positive, negative = (column(total / mass) for total, mass in sums)
    return replace(average, deviation=lambda x: each(x) - np.where(x.strata, positive, negative))
