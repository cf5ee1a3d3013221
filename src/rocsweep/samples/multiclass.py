"""A sample in which each row has one of several classes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rocsweep.core import threads
from rocsweep.core.blocks import column
from rocsweep.core.counts import Cells, Counts, cross, one_against_rest, tally
from rocsweep.core.design import SamplingDesign
from rocsweep.core.lazy import cached_property
from rocsweep.core.ordering import pick
from rocsweep.core.probability import sigmoid
from rocsweep.core.types import Array, Numbers
from rocsweep.metrics import BINARY, Metric
from rocsweep.metrics.averages import Predictions
from rocsweep.metrics.kinds import Need, PairMetric
from rocsweep.samples.binary import BinarySample
from rocsweep.samples.class_averages import each_class, for_whole, mean_over_classes
from rocsweep.samples.one_vs_rest import OneVsRest
from rocsweep.samples.sample import Answers, Detail
from rocsweep.stats.limits import Estimated
from rocsweep.stats.means import of_mean
from rocsweep.stats.statistic import RowInfluence, Statistic
from rocsweep.stats.tables import Tables


@dataclass(frozen=True)
class ClassSample(OneVsRest):
    """The truth and any hard predictions hold positions in `classes`.

    An invalid answer has the position after the last: it is a miss, and no class's false alarm.
    """

    ordered: bool = False  # the user listed the classes

    @property
    def strata(self) -> Array:
        return self.rows.truth

    @cached_property
    def predicted(self) -> Array:
        """Of classes with the same highest score, the first."""
        if self.rows.predicted is not None:
            return self.rows.predicted
        assert self.rows.scores is not None
        return np.concatenate(threads.in_rows(lambda rows: rows.argmax(-1), self.rows.scores), -1)

    @cached_property
    def _numbers(self) -> Array | None:
        """The classes as numbers, if they are."""
        try:
            return np.array(self.classes, np.float64)
        except (TypeError, ValueError):
            return None

    @property
    def predictions(self) -> Predictions:
        """Grades are as far apart as their numbers, unless they were listed in another order."""
        numbers = self._numbers
        for grades in () if numbers is None else (numbers, -numbers):
            if (np.diff(grades) > 0).all():
                return super().predictions._replace(grades=grades)
        return super().predictions

    def failing(self, rows: Array) -> Self:
        """The model's hard predictions alone, with an invalid answer on the marked rows."""
        predicted = np.where(rows, np.intp(len(self.classes)), self.predicted)
        return replace(self, rows=replace(self.rows, predicted=predicted, scores=None))

    def answers(self) -> Answers:
        truth, said, scores = self.rows.truth, self.predicted, self.rows.scores

        def describe(row: int) -> dict[str, object]:
            found: dict[str, object] = {"truth": int(truth[row]), "predicted": int(said[row])}
            if scores is not None:
                top = scores[row].max()
                found["score"] = float(sigmoid(np.array([top]))[0] if self.units.logits else top)
            return found

        return Answers(truth != said, None if scores is None else scores.max(-1), describe)

    def obstacle(self, metric: Metric, name: str) -> str | None:
        unordered = Need.CLASS_ORDER in metric.needs and not self.ordered
        if unordered and self._numbers is None:
            return "the classes are text, so list them in order in `classes`"
        return super().obstacle(metric, name)

    def indicators(self, codes: Array, classes: slice) -> Array:
        own = np.arange(len(self.classes))[classes]
        return np.asarray(
            np.equal.outer(own.astype(np.result_type(codes, np.min_scalar_type(own[-1]))), codes)
        )

    def of_own_classes(self, values: Array) -> Array:
        return pick(values, self.rows.truth)

    def confusion(self) -> Cells:
        return self._cells

    def _crossed(self, amount: Callable[[SamplingDesign], Array | None]) -> Cells:
        """The occupied cells or, in a batch, the rows themselves."""
        size = len(self.classes) + 1

        def of_part(part: ClassSample) -> Cells:
            truth, mass = part.rows.truth, amount(part.design)
            if truth.ndim == 1 and (mass is None or mass.ndim == 1):
                return cross(truth, part.predicted, size, mass)
            return Cells(truth, part.predicted, np.ones(truth.shape) if mass is None else mass)

        def add(a: Cells, b: Cells) -> Cells:
            truth, predicted, mass = map(np.append, a, b)
            return cross(truth, predicted, size, mass)

        return self.parts.total(of_part, add)

    @cached_property
    def _cells(self) -> Cells:
        return self._crossed(lambda design: design.mass)

    @cached_property
    def _squared_cells(self) -> Cells:
        return self._cells if self.design.square is None else self._crossed(lambda x: x.square)

    @cached_property
    def tables(self) -> Tables:
        counts, squares = (
            np.array(one_against_rest(x.truth, x.predicted, len(self.classes) + 1, x.mass))
            for x in (self._cells, self._squared_cells)
        )
        return Tables(Counts(*counts[..., :-1]), Counts(*squares[..., :-1])).floats()

    def error_of_cells(self, slopes: Counts) -> tuple[Numbers, RowInfluence]:
        # A row is a true negative of every class but its own and the one predicted.
        hit, miss, alarm = (np.asarray(x - slopes.tn) for x in (slopes.tp, slopes.fn, slopes.fp))
        counts = self.tables.counts
        summed = (counts.tp * hit + counts.fn * miss + counts.fp * alarm).sum(-1, keepdims=True)
        centre: Array = summed / np.asarray(counts.total)[..., :1]
        alarm = np.concatenate([alarm, np.zeros_like(alarm[..., :1])], -1)  # of an invalid answer

        def influence(truth: Array, said: Array) -> Array:
            each = np.where(truth == said, pick(hit, truth), pick(miss, truth) + pick(alarm, said))
            return each - centre

        truth, said, square = self._squared_cells
        spread = (square * influence(truth, said) ** 2).sum(-1)
        return spread, lambda part: influence(part.rows.truth, part.predicted)

    def _at_once(self, metric: Metric, detail: Detail) -> Statistic:
        if isinstance(metric, PairMetric):
            return self._over_pairs(metric, detail)
        return super()._at_once(metric, detail)

    def _over_pairs(self, metric: PairMetric, detail: Detail) -> Statistic:
        """One sweep a class does for all its pairs, with each rival class's rows reweighted."""
        sizes, size = np.asarray(self.tables.counts.positives), len(self.classes)
        own, rival, others = sizes[..., :, None], sizes[..., None, :], ~np.eye(size, dtype=np.bool_)
        pairs = metric.formula(own, rival) * (others & np.outer(self.foreground, self.foreground))
        areas = np.zeros(pairs.shape)  # of each class against each rival

        def one(k: int) -> Statistic:
            factors = np.where(others[k], np.nan_to_num(pairs[..., k, :] / sizes), 1)

            def reweighted(part: ClassSample) -> BinarySample:
                factor, design = pick(factors, part.strata), part.design
                weight = factor if design.weight is None else factor * design.weight
                return part.binary(k).under(SamplingDesign(weight, design.count))

            sample = self.changed(reweighted)
            (found,) = sample.estimate([BINARY["auc"]], detail.for_rows)
            found = for_whole(self, found, reweighted, sample)
            if found.error is None or (influence := found.error.influence) is None:
                return found

            def each_row(part: ClassSample) -> Array:
                return np.asarray(np.nan_to_num(influence(part) * pick(factors, part.strata)))

            def by_rival(part: ClassSample) -> Array:
                mass = part.design.mass
                return tally(part.strata, size, each_row(part) * (1 if mass is None else mass))

            # A rival's influences add up to its share of how far its own area is from the mean.
            sums = self.parts.total(by_rival)
            shares = pairs[..., k, :] / pairs[..., k, :].sum(-1, keepdims=True)
            areas[..., k, :] = column(found.value) + sums / shares
            means = np.nan_to_num(sums / sizes)
            return found.with_error(
                replace, influence=lambda x: each_row(x) - pick(means, x.strata)
            )

        (classes,) = each_class(self, lambda ks: ([one(k)] for k in ks), [pairs.sum(-1)])
        found = mean_over_classes(self, metric, classes, by_size=False)
        if found.error is None or (within := found.error.influence) is None:
            return found
        # A row also adds to its class's size, and so may add to the weight of its pairs.
        gaps = np.where(pairs > 0, areas - column(column(found.value)), 0)
        as_own = (gaps * metric.formula(own + 1e-30j, rival).imag).sum(-1)
        as_rival = (gaps * metric.formula(own, rival + 1e-30j).imag).sum(-2)
        by_size = (as_own + as_rival) * 1e30 / column(pairs.sum((-2, -1)))
        influence = self.parts.remembered(lambda part: within(part) + pick(by_size, part.strata))
        hidden = found.error.unshared
        estimated = Estimated(found.value, self.variance(influence) + hidden)
        error = of_mean(estimated, found.error.size, metric)
        return replace(found, error=replace(error, influence=influence, unshared=hidden))
