"""What chosen thresholds will give on new data: on rows left out of replicates, or a test set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rocsweep.analysis.cutting import Cut, Decision
from rocsweep.analysis.measure import measure
from rocsweep.analysis.setup import Analysis
from rocsweep.analysis.slices import measure_cuts, measure_slices
from rocsweep.core.note import Note
from rocsweep.core.types import Numbers
from rocsweep.metrics import Metric
from rocsweep.metrics.kinds import Need, OneVsRestMetric, TwoClassMetric
from rocsweep.results.table import OUT_OF_BAG, TEST, THRESHOLD, Part, Place, ResultRows, group_name
from rocsweep.samples.binary import BinarySample
from rocsweep.samples.cutoffs import order_limits
from rocsweep.samples.dataset import Dataset
from rocsweep.samples.multilabel import LabelSample
from rocsweep.samples.out_of_bag import OutOfBag, out_of_bag, together
from rocsweep.samples.sample import Detail, Sample
from rocsweep.stats.differences import SIDES
from rocsweep.stats.intervals import NO_INTERVAL, Interval, interval
from rocsweep.stats.percentiles import moment, quantiles
from rocsweep.stats.statistic import Statistic, Undefined

_FEW = 50  # cases in a class


@dataclass(frozen=True)
class FailedReplicates(Note):
    model: str
    failed: int
    of: int

    def __str__(self) -> str:
        return (
            f"For {self.model}, {self.failed:,} of {self.of:,} replicates could not meet the "
            "limits."
        )


@dataclass(frozen=True)
class Rounded(Note):
    exactly: float

    def __str__(self) -> str:
        return f"rounded here; it is exactly {self.exactly}"


def _mirrored(ends: Sequence[float], sample: BinarySample) -> list[float]:
    """Among few cases, replicates repeat an optimum and reach only one way from it."""
    assert sample.threshold is not None
    return list(
        np.clip(2 * sample.threshold - np.array(ends), sample.scores.low, sample.scores.high)
    )


def _rates(metrics: Sequence[Metric]) -> list[Metric]:
    """Those that depend on the threshold. Totals are left out, since few cases are out of bag."""
    return [each for each in metrics if Need.DECISIONS in each.needs and not each.total]


@dataclass(frozen=True)
class Replayed:
    """The choice of one model's thresholds, made again on each bootstrap replicate."""

    analysis: Analysis
    model: str
    decision: Decision
    found: Mapping[str, OutOfBag]  # for each of its cuts; none if no interval is wanted

    @classmethod
    def of(cls, analysis: Analysis, model: str, decision: Decision) -> "Replayed":
        cuts, compared = decision.cuts if analysis.options.interval else {}, analysis.metrics
        own = [x.base if isinstance(x, OneVsRestMetric) else x for x in compared]
        own = [x for x in own if Need.DECISIONS in x.needs and isinstance(x, TwoClassMetric)]
        own = list({each.name: each for each in own}.values())
        found = {
            key: out_of_bag(x.sample, x.goal, own, analysis.options, compared=bool(analysis.pairs))
            for key, x in cuts.items()
        }
        return cls(analysis, model, decision, found)

    def added_variances(self) -> dict[str, float]:
        """By metric, how much more it varies than it would at fixed thresholds.

        The choices in slices or labels are independent, and each adds by its share of the whole.
        """
        sizes = np.array([float(self.decision.cuts[key].sample.cases) for key in self.found])
        shares, added = (sizes / sizes.sum()) ** 2, {}
        for metric in self.analysis.metrics:
            name = metric.base.name if isinstance(metric, OneVsRestMetric) else metric.name
            each = [own.added.get(name, 0) for own in self.found.values()]
            added[metric.name] = float(np.dot(each, np.ones(len(each)) if metric.total else shares))
        return added

    @np.errstate(all="ignore")
    def add_to(self, rows: ResultRows) -> list[Note]:
        """Add each threshold's row and those of the out-of-bag values."""
        notes: list[Note] = []
        for key, cut in self.decision.cuts.items():
            self._add_threshold(rows, key, cut)
            if key in self.found and (failed := int(np.isnan(self.found[key].thresholds).sum())):
                notes.append(FailedReplicates(cut.name, failed, self.analysis.options.replicates))
        whole, part = self.analysis.dataset.models[self.model], self.decision.part
        if self.found and isinstance(whole, LabelSample):
            self._add_labels(rows, whole)
            return notes
        for key, own in self.found.items():
            kind = Part.SLICE_OUT_OF_BAG if part is Part.SLICE else Part.OUT_OF_BAG
            place = Place(0.5, kind, group_name(key or None, OUT_OF_BAG))
            self._add_rates(rows, place, self.decision.cuts[key].sample, own.left_out)
        if self.found and part is Part.SLICE:
            left_out = together([each.left_out for each in self.found.values()])
            self._add_rates(rows, Place(0.4, Part.OUT_OF_BAG, OUT_OF_BAG), whole, left_out)
        return notes

    def _add_threshold(self, rows: ResultRows, key: str, cut: Cut) -> None:
        sample, level, part = cut.sample, self.analysis.options.level, self.decision.part
        at, limits = sample.stated_threshold, NO_INTERVAL
        assert at is not None
        if key in self.found:
            drawn = self.found[key].thresholds
            ends = [
                *quantiles(drawn, (1 + SIDES * level) / 2),
                *order_limits(sample, cut.goal, level),
            ]
            if not cut.goal.constraints and min(sample.tables.floats().class_sizes) < _FEW:
                ends += _mirrored(ends, sample)
            reach = np.array([*map(sample.turned, ends), at], np.float64)
            limits = Interval(
                np.sqrt(moment(drawn, 2)), np.nanmin(reach), np.nanmax(reach), "percentile"
            )
        rows.add_estimate(
            Place(-1, part, key) if part in (Part.SLICE, Part.CUT) else Place(-1),
            self.model,
            THRESHOLD,
            at,
            sample.cases,
            limits,
            label=key if part is Part.CLASS else None,
            threshold=at,
            note=None if float(at) == at else Rounded(at),
        )

    def _add_rates(self, rows: ResultRows, place: Place, seen: Sample, left_out: Sample) -> None:
        metrics = _rates(self.analysis.metrics)
        apparent, pooled = (
            seen.estimate(metrics, Detail.ERROR),
            left_out.estimate(metrics, Detail.VALUE),
        )
        for metric, statistic, new in zip(metrics, apparent, pooled, strict=True):
            self._add(rows, place, seen, metric, statistic, new.value)

    def _add_labels(self, rows: ResultRows, seen: LabelSample) -> None:
        """Labels are replayed apart, which gives each one's value and the plain mean of those."""
        metrics = [
            each
            for each in _rates(self.analysis.metrics)
            if isinstance(each, OneVsRestMetric) and each.averaging in ("per_class", "macro")
        ]
        place, bases = Place(0.5, Part.OUT_OF_BAG, OUT_OF_BAG), [each.base for each in metrics]
        by_label = [own.left_out.estimate(bases, Detail.VALUE) for own in self.found.values()]
        for at, statistic in enumerate(seen.estimate(metrics, Detail.ERROR)):
            values = np.array([own[at].value for own in by_label])
            counted = values[seen.foreground & ~np.isnan(values)]
            value = values if metrics[at].per_class else counted.sum() / len(counted)
            self._add(rows, place, seen, metrics[at], statistic, value)

    def _add(
        self,
        rows: ResultRows,
        place: Place,
        seen: Sample,
        metric: Metric,
        apparent: Statistic,
        value: Numbers,
    ) -> None:
        """The apparent interval is stretched by the optimism."""
        usual, nothing = interval(apparent, metric, self.analysis.options), np.array(None)
        move = np.nan_to_num(value - apparent.value, posinf=0, neginf=0)
        low, high = np.clip(
            [usual.low + np.minimum(move, 0), usual.high + np.maximum(move, 0)], *metric.range
        )
        method = np.where(np.isnan(value), nothing, np.array(OUT_OF_BAG))
        rows.add_estimate(
            place,
            self.model,
            metric.name,
            value,
            seen.cases,
            Interval(usual.se, np.minimum(low, value), np.maximum(high, value), method),
            label=np.array(list(self.found), object) if metric.per_class else None,
            threshold=seen.stated_threshold,
            note=np.where(
                np.isnan(value), np.array(Undefined("no row was left out"), object), nothing
            ),
        )


def measure_test(analysis: Analysis, test: Dataset[Sample]) -> ResultRows:
    """There the thresholds are fixed in advance, so nothing is allowed for their choice."""
    own, place = replace(analysis, dataset=test, added_by_choice={}), Place(-2, Part.TEST, TEST)
    rows = measure(own, test.models, place, own.pairs)
    rows.extend(measure_cuts(own, test.models, place))
    rows.extend(measure_slices(own, Part.SLICE_TEST, TEST))
    return rows
