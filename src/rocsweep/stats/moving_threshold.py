"""The error of a metric that is read at a threshold which the data decide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil, log
from typing import Literal, NamedTuple

import numpy as np

from rocsweep.core.blocks import Blocks, Steps, column
from rocsweep.core.counts import Counts
from rocsweep.core.note import Note
from rocsweep.core.types import Array, Numbers
from rocsweep.metrics.of_counts import alert_rate, fpr, recall, specificity
from rocsweep.metrics.ratio import gradient
from rocsweep.metrics.reductions import SLACK, Best, Crossing, Influence, reduce, total_of
from rocsweep.stats import table_limits
from rocsweep.stats.delta_method import centred
from rocsweep.stats.distributions import USUAL_Z
from rocsweep.stats.limits import Curve, Limits
from rocsweep.stats.statistic import Bias, SamplingError
from rocsweep.stats.table_limits import Rates
from rocsweep.stats.tables import Tables


class Pin(NamedTuple):
    """A threshold that is set to flag this `share` of one class."""

    among: Literal["positives", "negatives"]
    share: float

    @property
    def needed(self) -> float:
        """The cases that it takes for some to lie on each side of it, in 95% of samples."""
        rarer = min(self.share, 1 - self.share)
        return ceil(log(0.05) / log(1 - rarer)) if rarer > 1e-15 else np.inf

    def reach(self, cases: Numbers, side: int) -> Numbers:
        """How far the sample's share at the true threshold may be: a binomial's quantile."""
        skew = (USUAL_Z**2 - 1) * (1 - 2 * self.share) / 6
        return (side * USUAL_Z * np.sqrt(cases * self.share * (1 - self.share)) + skew) / cases


def pin_of(reduction: Crossing | Best) -> Pin | None:
    """The rate that the condition holds fixed, if it is one of a single class."""
    if reduction.where is None:
        return None
    tables = Counts(*np.array([[0.0, 0, 2, 2], [1, 0, 1, 2], [0, 1, 2, 1]]).T)
    nothing, with_positive, with_negative = np.asarray(reduction.where(tables, 4.0)).tolist()
    if (with_positive == nothing) == (with_negative == nothing):
        return None
    return Pin("negatives" if with_positive == nothing else "positives", abs(nothing))


@dataclass(frozen=True)
class TooFewToPin(Note):
    pin: Pin
    needs_saying = True

    def __str__(self) -> str:
        needed = self.pin.needed
        if np.isinf(needed):
            return f"no number of {self.pin.among} can place this threshold"
        return f"placing this threshold takes {needed:,} {self.pin.among}"


def _at_share(share: Numbers) -> Crossing:
    """The point at which this share of the rows is flagged."""
    return Crossing(alert_rate, lambda c, _: alert_rate(c).value - column(share), "")


class Window(NamedTuple):
    """The mass of the positives and negatives around a point: the way that the curve runs there."""

    positives: Numbers
    negatives: Numbers
    largest_step: tuple[Numbers, Numbers]  # of each class


@dataclass(frozen=True)
class Point:
    """Where a metric was read."""

    reduction: Crossing | Best
    tables: Tables
    window: Window
    mass: Numbers

    def _cells(self, steeper: Numbers = 1.0) -> Counts:
        """The influence of a row in each cell, on a metric f that is read where a condition g is 0.

        A row changes f by df and g by dg. The threshold then slides along the curve until dg is
        undone, and on the way f changes at the rate f'/g'. So the influence is df - (f'/g') dg.
        With no condition, the threshold is at a maximum of f, where f' is 0.
        """
        table, tp, fp = self.tables.counts, self.window.positives * steeper, self.window.negatives
        slopes = gradient(lambda c: self.reduction.formula(c).value, table)
        if (condition := self.reduction.where) is not None:
            tied = gradient(lambda c: condition(c, self.mass), table)
            f_along, g_along = ((d.tp - d.fn) * tp + (d.fp - d.tn) * fp for d in (slopes, tied))
            slopes = Counts(
                *(df - f_along / g_along * dg for df, dg in zip(slopes, tied, strict=True))
            )
        return centred(slopes, table, within_classes=False)

    def influence(self) -> Callable[[Steps], Influence]:
        tp, fp, fn, tn = map(column, self._cells())
        cut = _at_share(alert_rate(self.tables.counts).value)

        def of_steps(s: Steps) -> Influence:
            flagged = cut.passed(s)
            return Influence(fn + flagged * (tp - fn), tn + flagged * (fp - tn))

        return of_steps

    def limits(self, blocks: Blocks, value: Numbers, *, restated: bool) -> tuple[Limits, Numbers]:
        """And the variance that is due to the threshold's jumping a whole step of tied scores."""
        rates = table_limits.rates(self.tables, restated=restated)
        if (pin := pin_of(self.reduction)) is None:
            return self._along_tangents(value, rates), 0.0
        low, high = self._drift(blocks, pin)
        lumpy = np.fmin(self._tied(negatives=pin.among == "positives") / (high - low + 1e-12), 1)
        if pin.among == "negatives":
            rates = rates._replace(sensitivity=_drifting(rates.sensitivity, low, high, lumpy))
        else:
            rates = rates._replace(fpr=_drifting(rates.fpr, low, high, lumpy))
        formula = self.reduction.formula
        found = table_limits.of_rates(lambda c: formula(c).value, self.tables.counts, rates)
        reach = np.maximum(
            *(np.abs(found.at(np.full(np.shape(value), z)) - value) for z in (-1, 1))
        )
        return found._replace(method="order-statistics"), lumpy * reach**2

    def _along_tangents(self, value: Numbers, rates: Rates) -> Limits:
        """The wider limits of two slopes of the curve, since few rows show which way it runs."""
        counts, (positive, negative) = self.tables.counts, self.tables.class_weights
        doubt = np.sqrt(positive / self.window.positives + negative / self.window.negatives)
        steeper = np.exp(1.5 * np.minimum(doubt, 2))

        def along(cells: Counts) -> Limits:
            def linear(c: Counts) -> Numbers:
                changes = zip(cells, c, counts, strict=True)
                return value + sum(slope * (new - old) for slope, new, old in changes)

            return table_limits.of_rates(linear, counts, rates)

        return along(self._cells(steeper)).widened(along(self._cells(1 / steeper)))

    def _tied(self, *, negatives: bool) -> Numbers:
        """The share of a class in the largest step nearby, less one case."""
        mass = self.tables.counts.negatives if negatives else self.tables.counts.positives
        tied = self.window.largest_step[negatives] - self.tables.class_weights[negatives]
        return np.where(tied < SLACK * mass, 0, tied) / mass

    def _size(self, pin: Pin) -> Numbers:
        return self.tables.cautious_sizes[pin.among == "negatives"]

    def _drift(self, blocks: Blocks, pin: Pin) -> list[Array]:
        """The share of the other class that is flagged at each end of the threshold's interval.

        The number of cases beyond the true threshold is binomial, whatever the scores. So two order
        statistics bound it, or nothing does if the cases are too few.
        """
        condition = self.reduction.where
        assert condition is not None
        good, other = (recall, recall) if pin.among == "negatives" else (specificity, fpr)
        rises = -np.sign(condition(Counts(0.0, 0.0, 1.0, 1.0), 2.0)) or (
            -1 if good is recall else 1
        )

        def shifted(side: int) -> Crossing | Best:
            shift = rises * pin.reach(self._size(pin), side)

            def where(c: Counts, mass: Numbers) -> Numbers:
                along_steps = np.ndim(c.tp) > np.ndim(shift)
                return condition(c, mass) - (column(shift) if along_steps else shift)

            return replace(self.reduction, formula=good, where=where)

        return [
            np.where(np.isnan(found.value), end, other(found.table).value)
            for end, found in enumerate(reduce(blocks, [shifted(-1), shifted(1)]))
            if found.table is not None
        ]

    def bias(self, value: Numbers, variance: Numbers) -> Bias:
        """The highest point of a noisy curve is too high.

        By the cube-root law of Kim and Pollard (1990), that is in proportion to the standard error
        to the power 4/3, over the cube root of the curve's bend, for which its height stands in.
        """
        if self.reduction.where is not None:
            return Bias()
        optimism = np.nan_to_num(np.cbrt(variance**2 / np.maximum(value, np.sqrt(variance))))
        # Among a few large steps there may be no choice to speak of.
        smooth = np.fmax(1 - self._tied(negatives=False) / np.sqrt(variance), 0)
        return Bias(0.7 * optimism * smooth, 1.3 * optimism)

    def note(self) -> Array | None:
        if (pin := pin_of(self.reduction)) is None:
            return None
        return np.where(
            self._size(pin) < pin.needed - 1e-9, np.array(TooFewToPin(pin)), np.array(None)
        )


def _drifting(own: Curve, low: Array, high: Array, lumpy: Numbers) -> Curve:
    """A rate's own limits, with its drift added in squares: Zou and Donner (2008).

    A drift of one whole step happens in full or not at all, and so is simply added.
    """
    centre = own(np.array(0.0))
    below, above = np.maximum(centre - low, 0), np.maximum(high - centre, 0)

    def at(z: Array) -> Array:
        alone, drift = own(z) - centre, np.where(z < 0, below, above) * z / USUAL_Z
        arm = np.sqrt(alone**2 + drift**2 + 2 * lumpy * alone * drift)
        return np.asarray(np.clip(centre + np.sign(z) * arm, 0, 1))

    return at


def points(
    blocks: Blocks, found: Sequence[tuple[Crossing | Best, Counts]], whole: Tables
) -> list[Point]:
    """From each reduction and the table where it was read. `whole` is that at any threshold."""
    cases, weighted = blocks.totals.cases, whole.weighted

    def around(table: Counts) -> list[Crossing]:
        share = alert_rate(table).value
        scarce = np.minimum(np.minimum(share, 1 - share), (table.fp + table.fn) / table.total)
        reach = (3 + (cases * np.maximum(scarce, 0)) ** (2 / 3)) / cases
        return [_at_share(share + side * reach) for side in (-1, 0, 1)]

    def read(s: Steps, start: Crossing, cut: Crossing, stop: Crossing) -> list[Numbers]:
        """The largest steps in the window, its tallies, and the table of squared weights."""
        inside, squares = stop.passed(s) - start.passed(s), s.squares or (s.pos, s.neg)
        near = inside.ndim or inside
        own = [(each * (inside > 0)).max(-1) if near else 0.0 for each in (s.pos, s.neg)]
        own += [total_of(each, inside) for each in (s.pos, s.neg)]
        if weighted:
            flagged = cut.passed(s)
            own += [total_of(each, part) for part in (flagged, 1 - flagged) for each in squares]
        return own

    def point(reduction: Crossing | Best, table: Counts, by_block: Array) -> Point:
        tp, fp, *squares = by_block[:, 2:].sum(0)
        # Half a case of each class keeps the direction off the axes.
        tp, fp = tp + table.positives / cases / 2, fp + table.negatives / cases / 2
        tables = Tables(table, Counts(*squares) if squares else table, whole.unseen)
        return Point(
            reduction, tables, Window(tp, fp, tuple(by_block[:, :2].max(0))), blocks.totals.mass
        )

    marks = [around(table) for _, table in found]
    each = np.array(blocks.map(lambda s: [read(s, *own) for own in marks]))
    return [point(*own, each[:, at]) for at, own in enumerate(found)]


def with_choice(error: SamplingError, added: float) -> SamplingError:
    """The error of a value at a threshold whose choice adds so much variance."""
    if not added:
        return error
    low, high = (error.limit(np.full(np.shape(error.variance), side)) for side in (-1.0, 1.0))
    stretch = np.sqrt(1 + added / ((high - low) / 2) ** 2)
    return replace(error, stretch=error.stretch * stretch, unshared=added, exact=None)
