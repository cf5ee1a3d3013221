"""The error of a mean over rows."""

from dataclasses import replace

import numpy as np

from rocsweep.core.blocks import column
from rocsweep.core.design import Amounts, Designed
from rocsweep.core.parts import Parts
from rocsweep.core.types import Array, Numbers
from rocsweep.metrics.averages import Average
from rocsweep.metrics.kinds import MeanMetric, Need, Traits
from rocsweep.stats import limits
from rocsweep.stats.limits import Estimated
from rocsweep.stats.statistic import Bias, Jump, SamplingError
from rocsweep.stats.variance import unclustered_variance


def of_mean(
    estimated: Estimated, size: Numbers, metric: Traits, *, binomial: bool = False
) -> SamplingError:
    """A `binomial` mean is one of rows that are each 0 or 1."""
    if not binomial:
        return SamplingError(estimated.variance, size, limits.within(estimated, size, metric.range))
    wilson = limits.score(estimated, size, metric.range, "wilson")
    exact = limits.exact(estimated, size, metric.range)
    return SamplingError(estimated.variance, size, wilson, exact=exact)


def mean_error(
    average: Average, metric: Traits, rows: Parts[Designed], *, graded: bool = False
) -> SamplingError:
    """`graded` says that rows lie between 0 and 1, though the metric is usually a share of them."""
    deviation = rows.remembered(average.deviation)

    def sums(part: Designed) -> tuple[Array, Amounts]:
        each = deviation(part)
        return unclustered_variance(each, part.design), part.design.amounts(each.shape[-1])

    def influence(part: Designed) -> Array:
        return np.asarray(deviation(part) / column(amounts.mass))

    spread, amounts = rows.total(sums)
    seen, size, expected = spread / amounts.mass**2, amounts.size, average.expected_variance
    uneven = size < amounts.cases * (1 - 1e-9)
    unseen = 0.0 if expected is None else np.where(uneven, np.fmax(expected() - seen, 0), 0)
    estimated = Estimated(average.value, seen + unseen)
    if average.bias is not None:
        own, bias = limits.wald(estimated), Bias(*average.bias())
        return SamplingError(estimated.variance, size, own, influence, bias=bias)

    def extremes(part: Designed) -> Array:
        each, mass = deviation(part), part.design.mass
        held = each if mass is None else np.where(mass > 0, each, 0)
        return np.array([held.max(-1), -held.min(-1)])

    def most() -> Numbers:
        """One row goes from the worst to the best that there can be or, failing that, there is."""
        if np.isfinite(width := metric.range[1] - metric.range[0]):
            return width / size
        return np.asarray(rows.total(extremes, lambda a, b: np.maximum(a, b)).sum(0) / size)

    smooth = Need.PROBABILITIES in metric.needs or (
        isinstance(metric, MeanMetric) and Need.DECISIONS not in metric.needs
    )
    return replace(
        of_mean(estimated, size, metric, binomial=metric.matched and not graded),
        influence=influence,
        unshared=unseen,
        jump=None if smooth else Jump(most, graded=True),
    )
