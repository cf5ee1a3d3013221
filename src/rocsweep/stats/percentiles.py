"""Intervals and tests from bootstrap replicates, which run along the first axis.

A replicate cannot hold what the sample lacks, such as the rare mistake of a good model. So these
limits only ever widen the usual ones, which allow for that.
"""

from dataclasses import dataclass

import numpy as np

from rocsweep.core.note import Note
from rocsweep.core.probability import normal_below
from rocsweep.core.types import Array, Numbers
from rocsweep.metrics.kinds import Traits
from rocsweep.stats.differences import Difference, sides
from rocsweep.stats.distributions import critical, two_sided_p
from rocsweep.stats.intervals import Interval

_ROUNDING = 1e-12


def quantiles(values: Array, shares: Array) -> Array:
    """A lower and an upper one, each rounded outwards. Undefined replicates are left out."""
    last = np.maximum((~np.isnan(values)).sum(0) - 1, 0)
    low, high = np.nan_to_num(shares) * last
    at = np.array([np.floor(low + 1e-9), np.ceil(high - 1e-9)], np.intp)
    return np.take_along_axis(np.sort(values, axis=0), at, 0)


def moment(values: Array, power: int) -> Array:
    """The central moment of the replicates that are finite."""
    finite = np.isfinite(values)
    mean = np.sum(values, axis=0, where=finite) / finite.sum(0)
    return np.asarray(np.sum((values - mean) ** power, axis=0, where=finite) / finite.sum(0))


def _deviate(values: Array, of: Numbers) -> Array:
    """The normal deviate that has as much below it as the replicates have below a value."""
    from scipy.special import ndtri

    below = ((values < of - _ROUNDING).sum(0) + (values <= of + _ROUNDING).sum(0) + 1) / 2
    return np.asarray(ndtri(below / ((~np.isnan(values)).sum(0) + 1)))


@dataclass(frozen=True)
class _Corrected:
    """The BCa method: Efron (1987), Journal of the American Statistical Association 82:171."""

    bias: Array
    acceleration: Array

    @classmethod
    def of(cls, values: Array, estimate: Numbers) -> "_Corrected":
        skewness = np.nan_to_num(moment(values, 3) / moment(values, 2) ** 1.5, posinf=0, neginf=0)
        # Larger corrections would lead beyond the replicates.
        return cls(_deviate(values, estimate).clip(-1, 1), (skewness / 6).clip(-0.15, 0.15))

    def shares(self, level: float) -> Array:
        moved = self.bias + sides(self.bias) * critical(level)
        return normal_below(self.bias + moved / np.maximum(1 - self.acceleration * moved, 1e-9))

    def p(self, deviate: Array) -> Numbers:
        moved = deviate - self.bias
        return two_sided_p(moved / np.maximum(1 + self.acceleration * moved, 1e-9) - self.bias)


@np.errstate(all="ignore")
def interval(
    values: Array, estimate: Numbers, metric: Traits, usual: Interval, level: float
) -> Interval:
    low, high = quantiles(values, _Corrected.of(values, estimate).shares(level)).clip(*metric.range)
    varies = high - low > _ROUNDING
    return Interval(
        np.where(varies, np.sqrt(moment(values, 2)), usual.se),
        np.where(varies, np.fmin(np.fmin(low, estimate), usual.low), usual.low),
        np.where(varies, np.fmax(np.fmax(high, estimate), usual.high), usual.high),
        np.where(varies, "bootstrap", np.asarray(usual.method)),
    )


@np.errstate(all="ignore")
def difference(a: Array, b: Array, metric: Traits, usual: Difference, level: float) -> Difference:
    gaps = np.where(np.abs(a - b) <= _ROUNDING, 0, a - b)
    tested = np.log(a / b) if metric.factor else gaps
    corrected = _Corrected.of(tested, np.log(usual.ratio) if metric.factor else usual.difference)
    shares = corrected.shares(level)
    low, high = quantiles(np.where(np.isnan(tested), np.nan, gaps), shares)
    # Where replicates tie at zero, the p-value goes by the side on which the limit fell.
    p, clear = corrected.p(_deviate(tested, 0)), (low > 0) | (high < 0)
    p = np.where(clear, np.minimum(p, (1 - level) * 0.999), np.maximum(p, 1 - level))
    drawn = Difference(
        usual.difference, np.sqrt(moment(gaps, 2)), low, high, p, "bootstrap", usual.ratio
    )
    if metric.factor:
        ratio_low, ratio_high = np.exp(quantiles(tested, shares))
        drawn = drawn._replace(ratio_low=ratio_low, ratio_high=ratio_high)
    return drawn.widened(usual).within(metric).unless(~(high - low > _ROUNDING), usual)


@dataclass(frozen=True)
class UndefinedReplicates(Note):
    number: int

    def __str__(self) -> str:
        return f"undefined in {self.number:,} replicates, which were left out"


def undefined_replicates(values: Array) -> Array:
    """A note, or None, for each value."""
    note = np.frompyfunc(lambda lost: UndefinedReplicates(lost) if lost else None, 1, 1)
    return np.asarray(note(np.isnan(values).sum(0)), object)
