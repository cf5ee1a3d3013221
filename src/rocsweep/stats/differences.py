"""Differences between two models on the same rows, or between two sets of rows.

Each method gives an interval and the p-value that inverts it. Where two methods each allow for
something that the other misses, the wider interval and the larger p are taken, so they still agree.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rocsweep.core.types import Array, Numbers
from rocsweep.metrics.kinds import Traits
from rocsweep.stats.discordance import Discordance
from rocsweep.stats.distributions import critical, two_sided_p
from rocsweep.stats.intervals import limits_at
from rocsweep.stats.propagation import KNOTS, Tabulated, on_ellipse
from rocsweep.stats.statistic import SamplingError

SIDES = np.array([-1.0, 1.0])
# The multiples of the critical value between which a p-value is interpolated. The third is 1.
_RADII = np.array([0, 0.5, 1, 1.5, 2.25, 3, 4])


class Difference(NamedTuple):
    difference: Numbers
    se: Numbers = np.nan
    low: Numbers = np.nan
    high: Numbers = np.nan
    p: Numbers = np.nan
    method: str | Array | None = None
    # Of metrics that are compared by a factor.
    ratio: Numbers = np.nan
    ratio_low: Numbers = np.nan
    ratio_high: Numbers = np.nan

    def at(self, index: int) -> "Difference":
        """One of those along the first axis."""
        return Difference._make(
            x[index] if isinstance(x, np.ndarray) and x.ndim else x for x in self
        )

    def widened(self, other: "Difference") -> "Difference":
        return self._replace(
            low=np.fmin(self.low, other.low),
            high=np.fmax(self.high, other.high),
            p=np.fmax(self.p, other.p),
            ratio_low=np.fmin(self.ratio_low, other.ratio_low),
            ratio_high=np.fmax(self.ratio_high, other.ratio_high),
        )

    def unless(self, marked: Numbers, other: "Difference") -> "Difference":
        """This, but the `other` for the marked values."""
        if not np.any(marked):
            return self
        return Difference(
            *(np.where(marked, np.array(x), np.array(y)) for x, y in zip(other, self, strict=True))
        )

    def within(self, metric: Traits) -> "Difference":
        """With both limits or neither, which hold the estimate and keep to the metric's range."""
        widest, lacking = (
            metric.range[1] - metric.range[0],
            np.isnan(self.low + 0 * self.p) | np.isnan(self.high) | np.isnan(self.difference),
        )
        low, high = np.minimum(self.low, self.difference), np.maximum(self.high, self.difference)
        low, high = np.clip([low, high], -widest, widest)
        ratio_low, ratio_high = (
            np.minimum(self.ratio_low, self.ratio),
            np.maximum(self.ratio_high, self.ratio),
        )
        low, high, p, ratio_low, ratio_high = (
            np.where(lacking, np.nan, x) for x in (low, high, self.p, ratio_low, ratio_high)
        )
        return self._replace(low=low, high=high, p=p, ratio_low=ratio_low, ratio_high=ratio_high)


def bare(a: Numbers, b: Numbers, metric: Traits) -> Difference:
    """With no interval."""
    return Difference(a - b, ratio=np.divide(a, b) if metric.factor else np.nan)


def of_copies(found: Difference) -> Difference:
    """A model does not differ from itself, in any sample."""
    zero, one = found.p * 0, found.p * 0 + 1
    return found._replace(
        low=zero, high=zero, p=one, ratio_low=found.ratio * one, ratio_high=found.ratio * one
    )


def sides(like: Numbers) -> Array:
    """Lower and upper, along a new first axis."""
    return SIDES.reshape(2, *[1] * np.ndim(like))


def by_variance(difference: Numbers, variance: Numbers, df: Numbers, z: Numbers) -> Difference:
    """Student's or the normal interval."""
    se = np.sqrt(variance)
    low, high = difference + sides(difference) * z * se
    p = np.where((difference == 0) & (se == 0), 1, two_sided_p(difference / se, df))
    return Difference(difference, se, low, high, p)


def tabulated(value: Numbers, error: SamplingError, metric: Traits, level: float) -> Array:
    """A value's limits at the knots, along a new last axis; for a factor, their logarithms."""
    limits = np.clip(limits_at(KNOTS, value, error, level), *metric.range)
    return np.moveaxis(np.log(limits) if metric.factor else limits, 0, -1)


def by_limits(
    values: Sequence[Numbers],
    curves: Sequence[Tabulated],
    correlation: Numbers,
    df: Numbers,
    metric: Traits,
    level: float,
) -> Difference:
    """From each side's own limits, so that their skew and their bounds carry over."""
    (a, b), difference = curves, values[0] - values[1]
    ends = sides(difference) * np.ones(np.shape(difference))
    first, second = on_ellipse(a, b, correlation, ends)

    def farthest(gaps: Array) -> Array:
        return np.asarray(ends * (ends * gaps).max(0))

    # The limit on the side of zero as the radius grows, signed to be positive until zero is met.
    towards = np.where(difference < 0, 1.0, -1.0)
    radii = np.multiply.outer(_RADII, towards)
    some_at_a_time = np.array_split(radii, min(radii.size // 20_000 + 1, len(radii)))
    gaps = np.concatenate(
        [(-towards * np.subtract(*on_ellipse(a, b, correlation, x))).min(0) for x in some_at_a_time]
    )
    p = two_sided_p(_first_zero(gaps) * critical(level, df), df)
    low, high = farthest(first - second)
    found = Difference(difference, np.nan, low, high, np.where(difference == 0, 1, p))
    if not metric.factor:
        return found
    low, high = farthest(np.exp(first) - np.exp(second))
    ratio, (ratio_low, ratio_high) = (
        values[0] / values[1],
        np.exp(np.array([found.low, found.high])),
    )
    return found._replace(
        low=low, high=high, ratio=ratio, ratio_low=ratio_low, ratio_high=ratio_high
    )


def _first_zero(gaps: Array) -> Array:
    """The radius at which falling `gaps` reach zero, by linear interpolation."""
    clear = gaps > 1e-14
    clear[:3] = np.logical_or.accumulate(clear[2::-1])[::-1]  # The interval has the last word.
    before = np.clip(np.logical_and.accumulate(clear).sum(0) - 1, 0, len(_RADII) - 2)
    start, stop = (np.take_along_axis(gaps, before[None] + step, 0)[0] for step in (0, 1))
    onward = np.where(start > stop, start / (start - stop), 0).clip(0)
    radius = _RADII[before] + onward * (_RADII[before + 1] - _RADII[before])
    return np.where(
        np.isnan(gaps[2]),
        np.nan,
        np.where(clear[2], np.maximum(radius, 1 + 1e-9), np.minimum(radius, 1 - 1e-9)),
    )


def by_discordance(
    difference: Numbers,
    variance: Numbers,
    jump: Numbers,
    df: Numbers,
    z: Numbers,
    n: Numbers = np.inf,
) -> Difference:
    """As if the difference were made of won and lost cases that are worth a `jump` each, of n."""
    lead = difference / jump
    discordant = np.maximum(variance / jump**2, np.abs(lead))
    cases = Discordance(lead, discordant, np.maximum(n, discordant + 1))
    low, high = jump * cases.tango(sides(difference) * z)
    p = np.where(difference == 0, 1, two_sided_p(lead / np.sqrt(cases.discordant), df))
    return Difference(difference, np.sqrt(variance), low, high, np.where(jump > 0, p, np.nan))


def matched(
    difference: Numbers, variance: Numbers, n: Numbers, level: float, *, exact: bool
) -> Difference:
    """Two shares of the same n cases."""
    lead = np.round(difference * n)
    # The variance is that of a mean of -1, 0 and 1.
    cases = Discordance(lead, np.round(variance * n**2 + lead**2 / n), n)
    z = sides(difference) * critical(level) * np.ones(np.shape(difference))
    if exact:
        (low, high), p, method = cases.exact(z) / n, cases.exact_p(), "mcnemar"
    else:
        (low, high), method = cases.tango(z) / n, "tango"
        p = np.where(lead == 0, 1, two_sided_p(lead / np.sqrt(cases.discordant)))
    return Difference(difference, np.sqrt(variance), low, high, p, method)
