"""A statistic's confidence interval, by the method that the user chose."""

from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np

from rocsweep.core.types import Array, Numbers
from rocsweep.metrics.kinds import Traits
from rocsweep.stats.distributions import critical
from rocsweep.stats.limits import Estimated, Limits, held, wald
from rocsweep.stats.statistic import Bias, SamplingError, Statistic
from rocsweep.stats.uncertainty import IntervalOptions


class Interval(NamedTuple):
    se: Numbers
    low: Numbers
    high: Numbers
    method: str | Array | None  # an array holds one for each value


NO_INTERVAL = Interval(np.nan, np.nan, np.nan, None)


@np.errstate(all="ignore")
def interval(statistic: Statistic, metric: Traits, options: IntervalOptions) -> Interval:
    if statistic.error is None:
        return NO_INTERVAL
    value, error = statistic.value, _as_chosen(statistic.value, statistic.error, options)
    low, high = limits_at(np.array([-1, 1]), value, error, options.level)
    inside = np.where(np.isnan(low) | np.isnan(high), np.nan, value)
    low = held(np.minimum(low, inside) - statistic.slack, *metric.range)
    high = held(np.maximum(high, inside) + statistic.slack, *metric.range)
    method = (
        np.char.add("cluster-", error.limits.method) if error.clustered else error.limits.method
    )
    return Interval(
        np.where(np.isfinite(value), np.sqrt(error.variance), np.nan), low, high, method
    )


def limits_at(multiples: Array, value: Numbers, error: SamplingError, level: float) -> Array:
    """The limits at these multiples of the level's critical value, along a new first axis."""
    return error.limit(multiples.reshape(-1, *[1] * np.ndim(value)) * critical(level, error.df))


def _as_chosen(value: Numbers, error: SamplingError, options: IntervalOptions) -> SamplingError:
    if options.interval == "exact" and error.exact is not None:
        return replace(error, limits=error.exact)
    if options.interval == "delong" and error.delong is not None:
        return _delong(value, error, error.delong, options.level)
    return error


def _delong(value: Numbers, error: SamplingError, variance: Numbers, level: float) -> SamplingError:
    """The symmetric interval of DeLong and others (1988), unless it would have no width."""
    symmetric = wald(Estimated(value, variance), "obuchowski" if error.clustered else "delong")
    scale = critical(level, error.df) / critical(level)
    usual = Limits(lambda z: error.limit(z * scale), error.limits.method)
    limits = symmetric.unless(~np.greater(variance, 0), usual)
    return SamplingError(variance, error.size, limits, bias=Bias(), df=inf)
