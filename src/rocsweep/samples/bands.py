"""Pointwise confidence bands for curves."""

from typing import NamedTuple

import numpy as np

from rocsweep.core.blocks import Blocks
from rocsweep.core.counts import Counts
from rocsweep.core.errors import InputError, listing
from rocsweep.core.thinning import spread, thin
from rocsweep.core.types import Array, Numbers
from rocsweep.metrics import BINARY
from rocsweep.metrics.kinds import CountMetric, PointMetric
from rocsweep.metrics.reductions import Crossing
from rocsweep.samples.aggregated import AggregatedSample
from rocsweep.samples.sample import Detail
from rocsweep.samples.two_classes import TwoClassSample
from rocsweep.stats.intervals import interval
from rocsweep.stats.tables import Tables
from rocsweep.stats.uncertainty import IntervalOptions

_POINTS = 40


class Band(NamedTuple):
    """At each `x`, the limits of the curve's height."""

    x: Array
    low: Array
    high: Array


def of_independent_rows(blocks: Blocks, prevalence: float | None) -> AggregatedSample:
    """As much of a sweep as its bands need, where there are no clusters."""
    steps = thin(blocks, spread(1000, 1 / float(blocks.totals.cases))).blocks()
    return AggregatedSample(steps, Tables(*steps.tables_at(np.inf)), prevalence=prevalence)


def band(sample: TwoClassSample, x: CountMetric, y: CountMetric, level: float) -> Band:
    """The interval of `y` where the threshold is set to reach each of a grid of values of `x`."""
    if not x.trend:
        fitting = (each.name for each in BINARY if isinstance(each, CountMetric) and each.trend)
        raise InputError(f"A band needs one of {listing(fitting)} on the x axis, not {x.name}.")

    def height_at(at: float) -> PointMetric:
        def where(c: Counts, _: Numbers) -> Numbers:
            return x.trend * (x.formula(c).value - at)

        return PointMetric(y.name, lambda: Crossing(y.formula, where, ""), range=y.range)

    grid = np.sin(np.linspace(0, np.pi / 2, _POINTS + 1)[1:-1]) ** 2
    options = IntervalOptions(level=level)
    heights = sample.estimate([height_at(at) for at in grid], Detail.ERROR)
    found = [interval(height, y, options) for height in heights]
    return Band(
        grid, np.array([each.low for each in found]), np.array([each.high for each in found])
    )
