"""A model of two classes whose score or hard prediction is known for each row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from rocsweep.core.blocks import Blocks, column, flags
from rocsweep.core.counts import Counts, cells, tabulate, tally
from rocsweep.core.design import SamplingDesign
from rocsweep.core.errors import InputError, listing
from rocsweep.core.lazy import cached_property
from rocsweep.core.ordering import pick
from rocsweep.core.probability import sigmoid
from rocsweep.core.scores import Scores
from rocsweep.core.types import Array
from rocsweep.metrics import Metric
from rocsweep.metrics.averages import Average, Forecasts, mean
from rocsweep.metrics.kinds import CountMetric, FittedMetric, MeanMetric, Need, Rows, SweepMetric
from rocsweep.samples.dataset import Grouping
from rocsweep.samples.sample import Answers, Cuts, Detail, RowColumns, RowSample, lacks_columns
from rocsweep.samples.two_classes import TwoClassSample
from rocsweep.stats.clusters import clustered
from rocsweep.stats.means import mean_error
from rocsweep.stats.statistic import Statistic, Undefined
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
        moved = replace(self, threshold=threshold, cut_by_default=False, cuts=())
        vars(moved)["blocks"] = self.blocks
        return moved

    def banded(self, cuts: Mapping[str, float]) -> Self:
        """The model with no one threshold, but bands between several."""
        return replace(self, threshold=None, cuts=tuple(cuts.items()))

    def at_each(self, cuts: Mapping[str, float], slices: Grouping) -> Self:
        """The model with a threshold for each slice."""
        if lacking := [label for label in slices.labels if label not in cuts]:
            raise InputError(
                f"There is no threshold for {slices.name} {listing(map(repr, lacking), 5)}, only "
                f"for {listing(map(repr, cuts), 5)}. Leave out those rows, or give them one."
            )
        own, values = [self.turned(cuts[label]) for label in slices.labels], self.scores.values
        held = np.array(own, values.dtype if values.dtype.kind == "f" else None)
        moved = replace(self, threshold=None, cut_by_default=False, cuts=tuple(cuts.items()))
        return moved.predicting(values >= held[slices.codes])

    def predicting(self, flagged: Array) -> Self:
        """The model with these hard predictions."""
        return replace(self, rows=replace(self.rows, predicted=flagged))

    @cached_property
    def flagged(self) -> Array:
        if self.rows.predicted is not None:
            return self.rows.predicted
        if self.threshold is None:
            return np.zeros(self.rows.truth.shape, np.bool_)
        return flags(self.scores.values, self.threshold)

    @cached_property
    def _restatement(self) -> Array | None:
        """The factor on each row's weight that brings its class to the stated share."""
        if self.prevalence is None:
            return None
        held = tally(self.rows.truth.view(np.uint8), 2, self.design.mass)
        wanted = np.array([1 - self.prevalence, self.prevalence]) * held.sum(-1, keepdims=True)
        with np.errstate(all="ignore"):
            factors = np.where(held.all(-1, keepdims=True), wanted / held, 1)
        return pick(factors, self.rows.truth.astype(np.intp))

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
        weighted = self.weighed.weight is not None
        return self.scores.sweep(self.rows.truth, self.weighed, indexed=weighted)

    @cached_property
    def tables(self) -> Tables:
        truth, square = self.rows.truth, self.weighed.square
        counts = tabulate(truth, self.flagged, self.weighed.mass)
        return Tables(counts, counts if square is None else tabulate(truth, self.flagged, square))

    def obstacle(self, metric: Metric, name: str) -> str | None:
        return super().obstacle(metric, name) or lacks_columns(metric, self.rows.numbers)

    @np.errstate(all="ignore")
    def estimate(self, metrics: Sequence[Metric], detail: Detail) -> list[Statistic]:
        if detail is Detail.VALUE or self.design.cluster is None:
            return super().estimate(metrics, detail)
        return [
            each.with_error(clustered, self.design, self.strata)
            for each in super().estimate(metrics, Detail.INFLUENCE)
        ]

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
        if not (self.has_scores and other.has_scores and same_cuts):
            return False
        return np.array_equal(self.scores.values, other.scores.values)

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

    def _cells_to_rows(self, by_cell: Counts) -> Array:
        own = cells(self.rows.truth, self.flagged)
        return self._restated(pick(np.stack(by_cell, axis=-1), own))

    def _of_sweep(self, metrics: Sequence[SweepMetric], detail: Detail) -> list[Statistic]:
        if detail is not Detail.INFLUENCE:
            return super()._of_sweep(metrics, detail)

        def to_rows(by_step: Sequence[tuple[Array, Array]]) -> Array:
            return self._restated(self.scores.ordering.to_rows(self.rows.truth, by_step))

        # These blocks know each row's step. They are large, so they are not kept.
        blocks = self.scores.sweep(self.rows.truth, self.weighed, indexed=True)
        return self._reduced(blocks, metrics, detail, to_rows)

    def _of_table(self, metric: CountMetric, detail: Detail) -> Statistic:
        if (own := self.threshold_for(metric)) != self.stated_threshold:
            return replace(self, threshold=own, cut_by_default=False)._of_table(metric, detail)
        return self._tabulated(metric, detail, self._cells_to_rows)

    def _of_rows(
        self, metrics: Sequence[MeanMetric | FittedMetric], detail: Detail
    ) -> list[Statistic]:
        return [self._of_average(metric, detail) for metric in metrics]

    def _of_average(self, metric: MeanMetric | FittedMetric, detail: Detail) -> Statistic:
        truth, design = self.rows.truth, self.weighed
        if isinstance(metric, MeanMetric):
            average = mean(self.each_row(metric), design)
        else:
            average = metric.formula(self.forecasts)
        statistic = Statistic(average.value, Undefined(average.undefined))
        if detail is Detail.VALUE:
            return statistic
        if self.prevalence is not None:
            average = _centred_in_each_class(average, truth, design)
        error = mean_error(average, metric, design, truth.shape[-1])
        rows = error.influence
        return replace(
            statistic, error=replace(error, influence=rows and (lambda: self._restated(rows())))
        )


def _centred_in_each_class(average: Average, truth: Array, design: SamplingDesign) -> Average:
    """Where the classes' shares are stated, a row counts only by how it differs in its own."""
    each = average.deviation()
    positive, negative = (column(design.only(side).mean(each)) for side in (truth, ~truth))
    centred = each - np.where(truth, positive, negative)
    return replace(average, deviation=lambda: centred)
