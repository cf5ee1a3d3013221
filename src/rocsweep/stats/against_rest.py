"""Compares each of several slices, or classes, with all the others together.

The rest is the mean of the others' values, in which each counts by the cases behind it. For a
proportion that is the pooled value. For an area it leaves out what only tells the slices apart.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rocsweep.core.types import Array
from rocsweep.metrics.kinds import Traits
from rocsweep.stats import differences
from rocsweep.stats.differences import Difference
from rocsweep.stats.intervals import limits_at
from rocsweep.stats.propagation import KNOTS, Tabulated
from rocsweep.stats.statistic import Statistic


class Profiles(NamedTuple):
    """As much of some values as the comparison needs. Each has a row."""

    values: Array
    variances: Array
    sizes: Array
    df: Array
    limits: Array  # at the knots

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, statistic: Statistic, metric: Traits, level: float) -> "Profiles":
        value, error = statistic.value, statistic.error
        assert error is not None
        limits = np.clip(limits_at(KNOTS, value, error, level), *metric.range)
        values, variances, sizes, df = (
            np.ravel(np.broadcast_to(x, np.shape(value)))
            for x in (value, error.variance, error.size, error.df)
        )
        return cls(values, variances, sizes, df, limits.reshape(len(KNOTS), -1).T)

    @classmethod
    def joined(cls, parts: Sequence["Profiles"]) -> "Profiles":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@np.errstate(all="ignore")
def compare(each: Profiles, metric: Traits, level: float) -> Difference:
    """The limits of a mean come from those of its parts: Zou and Donner (2008)."""
    usable = np.isfinite(each.values) & np.isfinite(each.limits).all(-1) & (each.sizes > 0)
    sizes = np.where(usable, each.sizes, 0)

    def of_others(amounts: Array, power: int) -> Array:
        """The others' weighted mean or, with a `power` of 2, the variance of such a mean."""
        weighted = np.where(usable, amounts.T * sizes**power, 0)
        total = np.maximum(weighted.sum(-1, keepdims=True) - weighted, -np.inf if power == 1 else 0)
        return np.asarray((total / (sizes.sum() - sizes) ** power).T)

    # A bias moves the middle of a value's limits, and does not average out as its noise does.
    middles = each.limits[:, len(KNOTS) // 2]
    arms = np.sqrt(of_others((each.limits - middles[:, None]) ** 2, 2))
    curves = [each.limits, of_others(middles, 1)[:, None] + np.sign(KNOTS) * arms]
    values = [each.values, of_others(each.values, 1)]
    own, rest = (Tabulated(np.log(x.clip(0)) if metric.factor else x) for x in curves)
    found = differences.by_limits(values, [own, rest], 0.0, each.df, metric, level)
    se = np.sqrt(np.nan_to_num(each.variances) + of_others(np.nan_to_num(each.variances), 2))
    return found._replace(se=se, method="against-the-rest").within(metric)
