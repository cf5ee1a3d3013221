"""The error of a mean over rows, from the rows themselves or from a few sums."""

from dataclasses import dataclass, replace

import numpy as np

from rocsweep.core.blocks import column
from rocsweep.core.counts import tally
from rocsweep.core.design import SamplingDesign
from rocsweep.core.types import Array, Numbers
from rocsweep.metrics.averages import Average
from rocsweep.metrics.kinds import MeanMetric, Need, Traits
from rocsweep.stats import limits
from rocsweep.stats.limits import Estimated
from rocsweep.stats.statistic import Bias, Jump, SamplingError
from rocsweep.stats.variance import effective_size, unclustered_variance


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
    average: Average, metric: Traits, design: SamplingDesign, rows: int, *, graded: bool = False
) -> SamplingError:
    """`graded` says that rows lie between 0 and 1, though the metric is usually a share of them."""
    total = np.float64(rows) if design.mass is None else design.mass.sum(-1)
    influence, size = average.deviation() / column(total), effective_size(design, rows)
    seen, expected = unclustered_variance(influence, design), average.expected_variance
    uneven = size < design.cases(rows) * (1 - 1e-9)
    unseen = 0.0 if expected is None else np.where(uneven, np.fmax(expected() - seen, 0), 0)
    estimated = Estimated(average.value, seen + unseen)
    if average.bias is not None:
        own, bias = limits.wald(estimated), Bias(*average.bias())
        return SamplingError(estimated.variance, size, own, lambda: influence, bias=bias)

    def most() -> Numbers:
        """One row goes from the worst to the best that there can be or, failing that, there is."""
        if np.isfinite(width := metric.range[1] - metric.range[0]):
            return width / size
        held = influence if design.mass is None else np.where(design.mass > 0, influence, 0)
        return np.asarray(np.ptp(held, axis=-1) * total / size)

    smooth = Need.PROBABILITIES in metric.needs or (
        isinstance(metric, MeanMetric) and Need.DECISIONS not in metric.needs
    )
    return replace(
        of_mean(estimated, size, metric, binomial=metric.matched and not graded),
        influence=lambda: influence,
        unshared=unseen,
        jump=None if smooth else Jump(most, graded=True),
    )


@dataclass(frozen=True)
class MeanSums:
    """As much of some rows as their weighted mean and its error need. Sums of other rows add to it.

    Squares are taken about the rows' own `centre`, so that large values lose no precision.
    """

    mass: float = 0.0
    total: float = 0.0  # of each row's number times its mass
    square: float = 0.0  # the sum of the squared weights, by which the next two are weighted
    centre: float = 0.0
    spread: float = 0.0  # the sum of the squared distances from the centre

    @classmethod
    @np.errstate(all="ignore")
    def by_group(
        cls, each: Array, design: SamplingDesign, codes: Array, groups: int
    ) -> list["MeanSums"]:
        mass = np.ones(len(each)) if design.mass is None else design.mass
        square = mass if design.square is None else design.square
        each = np.where(mass > 0, each, 0)
        squares = tally(codes, groups, square)
        centres = np.where(squares > 0, tally(codes, groups, square * each) / squares, 0)
        spreads = tally(codes, groups, square * (each - centres[codes]) ** 2)
        masses, totals = tally(codes, groups, mass), tally(codes, groups, mass * each)
        return [cls(*sums) for sums in zip(masses, totals, squares, centres, spreads, strict=True)]

    @np.errstate(all="ignore")
    def __add__(self, other: "MeanSums") -> "MeanSums":
        if not (self.square and other.square):
            return self if self.square else other
        square, gap = self.square + other.square, other.centre - self.centre
        share = other.square / square
        spread = self.spread + other.spread + gap**2 * self.square * share
        mass, total = self.mass + other.mass, self.total + other.total
        return MeanSums(mass, total, square, self.centre + gap * share, spread)

    @property
    def mean(self) -> float:
        return np.float64(self.total) / self.mass

    def error(self, metric: Traits) -> SamplingError:
        about_mean = self.spread + self.square * (self.centre - self.mean) ** 2
        size = np.float64(self.mass) ** 2 / self.square
        return of_mean(Estimated(self.mean, about_mean / self.mass**2), size, metric)
