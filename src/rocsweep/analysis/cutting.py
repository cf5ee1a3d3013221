"""Cuts each model where its goal is best met, and adds what that will give on new data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rocsweep.analysis.setup import Analysis
from rocsweep.core.errors import InputError, listing
from rocsweep.core.note import Note
from rocsweep.metrics import Metric
from rocsweep.metrics.kinds import Need
from rocsweep.results import wording
from rocsweep.results.table import THRESHOLD, Part, Place, ResultRows
from rocsweep.samples import cutoffs
from rocsweep.samples.binary import BinarySample
from rocsweep.samples.cutoffs import Goal
from rocsweep.samples.sample import Detail
from rocsweep.stats.differences import SIDES
from rocsweep.stats.intervals import NO_INTERVAL, Interval, interval
from rocsweep.stats.percentiles import moment, quantiles
from rocsweep.stats.statistic import Undefined

OUT_OF_BAG = "out-of-bag"


@dataclass(frozen=True)
class EqualOptima(Note):
    model: str
    others: str  # the first few, since there may be millions

    def __str__(self) -> str:
        return (
            f"For {self.model}, the strictest of several equal optima is shown; the others: "
            f"{self.others}."
        )


@dataclass(frozen=True)
class BetterToFlagNothing(Note):
    model: str

    def __str__(self) -> str:
        return f"For {self.model}, flagging nothing at all would do better than any threshold."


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


def cut(name: str, sample: BinarySample, goal: Goal) -> tuple[BinarySample, list[Note]]:
    """The sample at its best threshold, and what there is to say about the choice."""
    assert sample.blocks is not None
    if not (sample.blocks.totals.positives and sample.blocks.totals.negatives):
        raise InputError(f"{name} has rows of one class only. A threshold needs both.")
    thresholds, beaten_by_none = cutoffs.choose(sample, goal)
    if not len(thresholds):
        raise InputError(f"No threshold on {name} meets the limits. {_attainable(sample, goal)}")
    best, *others = thresholds.tolist()
    stated = (wording.exact(0 - each if sample.lower else each) for each in others)
    notes: list[Note] = [EqualOptima(name, listing(stated, 5))] if others else []
    return sample.at(best), [*notes, *([BetterToFlagNothing(name)] if beaten_by_none else [])]


def _attainable(sample: BinarySample, goal: Goal) -> str:
    """The best that the first constraint to fail can reach, within the constraints before it."""
    for at, (metric, side, wanted) in enumerate(goal.constraints):
        best = cutoffs.choose(sample, Goal(metric, side, goal.constraints[:at])).thresholds
        value = float(sample.at(best[0].item()).estimate([metric], Detail.VALUE)[0].value)
        if side * (value - wanted) < 0:
            within = " within the other limits" if at else ""
            return (
                f"The best attainable {metric.name}{within} is {wording.number(value, 4)}, and "
                f"{wanted:.4g} is needed. Relax a limit."
            )
    return f"{goal.metric.name} is undefined at all that do."


class Replayed(NamedTuple):
    """The choice of one model's threshold, made again on each bootstrap replicate."""

    metrics: Sequence[Metric]  # those that depend on it
    found: cutoffs.OutOfBag

    @classmethod
    def of(cls, analysis: Analysis, sample: BinarySample, goal: Goal) -> "Replayed":
        metrics = [each for each in analysis.metrics if Need.DECISIONS in each.needs]
        return cls(metrics, cutoffs.out_of_bag(sample, goal, metrics, analysis.options))

    @np.errstate(all="ignore")
    def added_variances(self, sample: BinarySample) -> dict[str, float]:
        """By metric, how much more it varies than it would at a fixed threshold."""
        fixed = sample.estimate(self.metrics, Detail.ERROR)
        return {
            metric.name: float(np.fmax(moment(values, 2) - statistic.error.variance, 0))
            for metric, values, statistic in zip(
                self.metrics, self.found.values, fixed, strict=True
            )
            if statistic.error is not None
        }


@np.errstate(all="ignore")
def add_choice(
    analysis: Analysis, rows: ResultRows, name: str, sample: BinarySample, replayed: Replayed | None
) -> Sequence[Note]:
    """Add the threshold's row and, if the choice was replayed, the out-of-bag rows."""
    options, at, limits, failed = analysis.options, sample.stated_threshold, NO_INTERVAL, 0
    assert at is not None
    if replayed is not None:
        _add_out_of_bag(analysis, rows, name, sample, replayed)
        drawn = replayed.found.thresholds * (-1 if sample.lower else 1)
        low, high = quantiles(drawn, (1 + SIDES * options.level) / 2)
        limits = Interval(
            np.sqrt(moment(drawn, 2)), np.fmin(low, at), np.fmax(high, at), "percentile"
        )
        failed = int(np.isnan(drawn).sum())
    note = None if float(at) == at else Rounded(at)
    rows.add_estimate(Place(-1), name, THRESHOLD, at, sample.cases, limits, threshold=at, note=note)
    return [FailedReplicates(name, failed, options.replicates)] if failed else []


def _add_out_of_bag(
    analysis: Analysis, rows: ResultRows, name: str, sample: BinarySample, replayed: Replayed
) -> None:
    """The apparent interval is stretched by the optimism. Totals get no row: few cases are out."""
    place, apparent = (
        Place(0.5, Part.OUT_OF_BAG, OUT_OF_BAG),
        sample.estimate(replayed.metrics, Detail.ERROR),
    )
    for metric, statistic, value in zip(
        replayed.metrics, apparent, replayed.found.pooled, strict=True
    ):
        if metric.total:
            continue
        limits, note = NO_INTERVAL, None
        if np.isnan(value):
            note = Undefined("no row was left out")
        else:
            usual = interval(statistic, metric, analysis.options)
            move = np.nan_to_num(value - statistic.value, posinf=0, neginf=0)
            low, high = np.clip(
                [usual.low + min(move, 0), usual.high + max(move, 0)], *metric.range
            )
            limits = Interval(usual.se, np.minimum(low, value), np.maximum(high, value), OUT_OF_BAG)
        rows.add_estimate(
            place,
            name,
            metric.name,
            value,
            sample.cases,
            limits,
            threshold=sample.stated_threshold,
            note=note,
        )
