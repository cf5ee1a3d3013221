"""Compares models that share their rows. All pairs are compared at once, along the first axis."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rocsweep.core.design import weighted
from rocsweep.core.lazy import cached_property
from rocsweep.core.parts import Parts
from rocsweep.core.types import Array, Numbers
from rocsweep.metrics.kinds import Traits
from rocsweep.stats import clusters, differences
from rocsweep.stats.agreement import Agreement
from rocsweep.stats.differences import Difference
from rocsweep.stats.distributions import critical
from rocsweep.stats.jackknife import Jackknife, Stratified
from rocsweep.stats.propagation import Tabulated
from rocsweep.stats.statistic import SamplingError
from rocsweep.stats.uncertainty import IntervalOptions
from rocsweep.stats.variance import class_factors, covariance, unbiased


@dataclass(frozen=True)
class Paired:
    """One metric of several models, and the positions of the `first` and `second` of each pair."""

    metric: Traits
    values: Array
    errors: Sequence[SamplingError]
    rows: Parts[Sequence[Stratified]]  # as each model has them
    weighted: bool
    first: Array
    second: Array
    agreement: Callable[[], Agreement] | None = None

    @np.errstate(all="ignore")
    def compare(self, options: IntervalOptions) -> Difference:
        error, level = self.errors[0], options.level
        binomial = all(each.exact is not None for each in self.errors)
        if self.metric.matched and binomial and not self.weighted:
            exact = options.interval == "exact"
            found = differences.matched(
                self.difference, self.variance, error.size, level, exact=exact
            )
        elif error.jump is not None and error.jump.graded:
            found = self.of_means(critical(level, self.df))
        else:
            found = self._by_limits(level)
            if error.jump is not None:
                found = found.widened(self._by_discordance(level))
        if options.interval == "delong" and error.delong is not None:
            plain = self._delong(level)
            found = plain.unless(~np.greater(plain.se, 0), found)
        return found.within(self.metric)

    def _both(self, part: Callable[[SamplingError], Numbers]) -> tuple[Array, Array]:
        each = np.array([np.broadcast_to(part(x), self.values.shape[1:]) for x in self.errors])
        return each[self.first], each[self.second]

    @cached_property
    def _influences(self) -> Callable[[Sequence[Stratified]], list[Array]]:
        each = [error.influence for error in self.errors]
        return self.rows.remembered(
            lambda parts: [x(y) for x, y in zip(each, parts, strict=True) if x]
        )

    @property
    def _jackknives(self) -> list[Jackknife]:
        """None, where there are no clusters."""
        return [each.jackknife for each in self.errors if each.jackknife is not None]

    def _covariance(self) -> Array:
        influences, of_areas = self._influences, self.errors[0].delong is not None
        factors = class_factors(self.rows.map(lambda parts: parts[0])) if of_areas else None

        def of_part(parts: Sequence[Stratified]) -> Array:
            by_class = None if factors is None else (parts[0].strata, factors)
            return covariance(influences(parts), parts[0].design, by_class)

        return self.rows.total(of_part)

    @cached_property
    def difference(self) -> Array:
        a, b = self.values[self.first], self.values[self.second]
        return np.where(np.abs(a - b) < 1e-14 * np.abs(a), 0, a - b)  # That little is rounding.

    @cached_property
    def df(self) -> Array:
        return np.asarray(np.minimum(*self._both(lambda each: each.df)))

    def _moments(self, matrix: Array) -> tuple[Array, Array, Array]:
        """Each pair's two variances, and its covariance."""
        matrix, a, b = np.moveaxis(matrix, (-2, -1), (0, 1)), self.first, self.second
        return matrix[a, a], matrix[b, b], matrix[a, b]

    @cached_property
    def _spread(self) -> tuple[Array, Array, Array]:
        if self._jackknives:
            matrix = clusters.covariance(self._jackknives)
        elif self.agreement is not None and self.errors[0].cells is not None:
            matrix = self.agreement().covariance([x.cells for x in self.errors if x.cells])
        else:
            matrix = self._covariance()
        a, b, both = self._moments(matrix)
        # What the influence leaves out, such as the choice of a threshold, is taken to go together
        # less closely in two models than their rows do.
        more_a, more_b = self._both(lambda each: each.unshared)
        shared = _correlation(a, b, both) ** 2 * np.sqrt(more_a * more_b)
        return a + more_a, b + more_b, both + shared

    @cached_property
    def variance(self) -> Array:
        return _of_difference(*self._spread)

    def _delong(self, level: float) -> Difference:
        if not self._jackknives:
            variance, method = self.variance, "delong"
        else:
            matrix = clusters.obuchowski(self._jackknives)
            variance, method = _of_difference(*self._moments(matrix)), "obuchowski"
        return differences.by_variance(self.difference, variance, np.inf, critical(level))._replace(
            method=method
        )

    def _by_limits(self, level: float) -> Difference:
        curves = np.array(
            [
                differences.tabulated(value, error, self.metric, level)
                for value, error in zip(self.values, self.errors, strict=True)
            ]
        )
        found = differences.by_limits(
            [self.values[self.first], self.values[self.second]],
            [Tabulated(curves[self.first]), Tabulated(curves[self.second])],
            _correlation(*self._spread),
            self.df,
            self.metric,
            level,
        )
        if self.errors[0].clustered and not self.metric.factor:
            # Clusters may differ in the difference more than they do in either value.
            z = critical(level, self.df)
            found = found.widened(
                differences.by_variance(self.difference, self.variance, self.df, z)
            )
        return found._replace(se=np.sqrt(self.variance), method="propagated")

    def _jumps(self) -> tuple[Array, Array]:
        """In clusters, cases are won and lost together."""
        return self._both(lambda each: each.jump.most() * each.stretch if each.jump else 0.0)

    def _by_discordance(self, level: float) -> Difference:
        z, jumps = critical(level, self.df), self._jumps()
        if not self.metric.factor:
            jump = np.fmax(*jumps)
            return differences.by_discordance(self.difference, self.variance, jump, self.df, z)
        x, y, (a, b, both) = self.values[self.first], self.values[self.second], self._spread
        variance = _of_difference(a / x**2, b / y**2, both / (x * y))
        jump = np.fmin(jumps[0] / x, jumps[1] / y)
        logs = differences.by_discordance(np.log(x / y), variance, jump, self.df, z)
        low, high = np.exp(logs.low), np.exp(logs.high)
        return logs._replace(
            low=y * (low - 1), high=x * (1 - 1 / high), ratio_low=low, ratio_high=high
        )

    @cached_property
    def by_row(self) -> Callable[[Sequence[Stratified]], Iterator[Array]]:
        """What one more of each row of a part would add to each pair's difference of sums."""
        influences, first, second = self._influences, self.first, self.second
        mass = self.rows.total(lambda x: x[0].design.amounts(x[0].strata.shape[-1]).mass)
        shares = self.difference / mass

        def gaps(parts: Sequence[Stratified]) -> Iterator[Array]:
            each = influences(parts)
            for a, b, share in zip(first, second, shares, strict=True):
                yield each[a] - each[b] + share[..., None]

        return gaps

    @cached_property
    def student_variance(self) -> Array:
        factor = 1 if self.errors[0].clustered else unbiased(self.errors[0].size)
        return np.asarray(self.variance * factor)

    @cached_property
    def typical_jump(self) -> Array:
        """What a row that differs is worth to a difference of means.

        The fewer such rows there are, the nearer that is taken to be to the most that one could be.
        """
        most, by_row = np.fmax(*self._jumps()), self.by_row

        def total(each: Array, weight: Array | None) -> Array:
            return np.asarray(weighted(each, weight).sum(-1))

        def sums(parts: Sequence[Stratified]) -> Array:
            design = parts[0].design
            sizes = (np.abs(x) / y[..., None] for x, y in zip(by_row(parts), most, strict=True))
            return np.array(
                [[total(x, design.mass), total(x**2, design.square_or_mass)] for x in sizes]
            )

        first, second = np.moveaxis(self.rows.total(sums), 1, 0)
        prior = 1 / (1 + np.where(first > 1e-9, first**2 / second, 0))
        return np.asarray(np.nan_to_num(most * (second + prior) / (first + prior)))

    def of_means(self, z: Numbers) -> Difference:
        """Student's interval, and wider where few rows differ."""
        difference, variance = self.difference, self.student_variance
        plain = differences.by_variance(difference, variance, self.df, z)
        few = differences.by_discordance(
            difference, variance, self.typical_jump, self.df, z, self.errors[0].size
        )
        return plain.widened(few)._replace(method="paired-t")


def _correlation(a: Array, b: Array, both: Array) -> Array:
    """There is none where a variance is no more than rounding error."""
    return np.where(np.minimum(a, b) > 1e-26, np.nan_to_num(both / np.sqrt(a * b)), 0)


def _of_difference(a: Array, b: Array, both: Array) -> Array:
    """What is left of a sum that cancels is rounding error."""
    variance = a + b - 2 * both
    return np.where(variance <= 1e-13 * (a + b), 0, variance)
