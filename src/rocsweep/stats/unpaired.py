"""Compares a metric on two sets of rows."""

from typing import NamedTuple

import numpy as np

from rocsweep.core.types import Numbers
from rocsweep.metrics.kinds import Traits
from rocsweep.stats import differences
from rocsweep.stats.differences import Difference
from rocsweep.stats.distributions import critical
from rocsweep.stats.jackknife import Jackknife
from rocsweep.stats.propagation import Tabulated
from rocsweep.stats.statistic import Statistic
from rocsweep.stats.uncertainty import IntervalOptions


class Side(NamedTuple):
    statistic: Statistic
    cases: Numbers


@np.errstate(all="ignore")
def compare(a: Side, b: Side, metric: Traits, options: IntervalOptions) -> Difference:
    values, level = (a.statistic.value, b.statistic.value), options.level
    first, second = a.statistic.error, b.statistic.error
    if first is None or second is None:
        return differences.bare(*values, metric)
    correlation = _correlation(first.jackknife, second.jackknife)
    if options.interval == "delong" and first.delong and second.delong:
        variance = _of_difference(first.delong, second.delong, correlation)
        df = variance**2 / (first.delong**2 / (a.cases - 1) + second.delong**2 / (b.cases - 1))
        df = np.inf if first.clustered else df
        found = differences.by_variance(values[0] - values[1], variance, df, critical(level, df))
        if np.isfinite(found.p):
            return found._replace(method="unpaired-delong").within(metric)
    curves = [
        Tabulated(differences.tabulated(value, error, metric, level))
        for value, error in zip(values, (first, second), strict=True)
    ]
    df = np.minimum(first.df, second.df)
    found = differences.by_limits(values, curves, correlation, df, metric, level)
    se = np.sqrt(_of_difference(first.variance, second.variance, correlation))
    return found._replace(se=se, method="unpaired-propagated").within(metric)


def _of_difference(a: Numbers, b: Numbers, correlation: float) -> Numbers:
    return a + b - 2 * correlation * np.sqrt(a * b)


def _correlation(first: Jackknife | None, second: Jackknife | None) -> float:
    """That which is due to clusters with rows in both sets."""
    if first is None or second is None:
        return 0
    a, b = first.changes, second.changes
    both = min(len(a), len(b))
    return float(
        np.nan_to_num((a[:both] * b[:both]).sum() / np.sqrt((a * a).sum() * (b * b).sum()))
    )
