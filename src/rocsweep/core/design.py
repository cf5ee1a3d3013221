"""How much each row counts for, and which rows belong together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from rocsweep.core.counts import tally
from rocsweep.core.lazy import cached_property
from rocsweep.core.ordering import Ordering, taken
from rocsweep.core.types import Array, Numbers


class Amounts(NamedTuple):
    """What some rows add up to."""

    mass: Numbers
    square: Numbers  # of the weights
    cases: Numbers

    @property
    def size(self) -> Numbers:
        """Kish's effective number of independent rows."""
        return self.mass if self.square is self.mass else self.mass**2 / self.square


@dataclass(frozen=True)
class SamplingDesign:
    """Row weights, counts and clusters, each None where all rows are alike and independent.

    A count of zero stands for an absent row: padding in a batch of slices, a row that one model did
    not score, or a row that a bootstrap replicate did not draw.
    """

    weight: Array | None = None
    count: Array | None = None
    cluster: Array | None = None
    observed: Array | None = None  # the cases in each row, where `count` is an effective number

    @cached_property
    def mass(self) -> Array | None:
        """What each row adds to a tally."""
        return _product(self.weight, self.count)

    @cached_property
    def square(self) -> Array | None:
        """What each row adds to a variance, where that differs from its mass."""
        return None if self.weight is None else self.weight * self.mass

    @property
    def square_or_mass(self) -> Array | None:
        """What each row adds to a variance, or None if that is 1 for all."""
        return self.mass if self.square is None else self.square

    @cached_property
    def cluster_codes(self) -> Array:
        """Each row's cluster, numbered from 0 within each sample of a batch."""
        assert self.cluster is not None
        return self.cluster if self.cluster.ndim == 1 else Ordering(self.cluster).steps()

    @cached_property
    def clusters(self) -> int:
        """The number of those that hold any rows."""
        codes = self.cluster_codes
        return int(np.count_nonzero(tally(codes, int(codes.max()) + 1, self.mass)))

    def cases(self, rows: int) -> Numbers:
        """The number of observations that `rows` rows stand for."""
        if self.count is None:
            return np.float64(rows)
        each = self.count if self.observed is None else self.observed * (self.count > 0)
        cases: Numbers = each.sum(-1, np.float64)
        return cases

    def amounts(self, rows: int) -> Amounts:
        cases = self.cases(rows)
        if self.mass is None or self.square is None:
            return Amounts(cases, cases, cases)
        return Amounts(self.mass.sum(-1), self.square.sum(-1), cases)

    def sums(self, values: Array) -> tuple[Numbers, Numbers]:
        """The weighted sum of a value for each row, and the sum of the weights."""
        if self.mass is None:
            return values.sum(-1, np.float64), values.shape[-1]
        return weighted(values, self.mass).sum(-1), self.mass.sum(-1)

    def mean(self, values: Array) -> Numbers:
        return np.asarray(np.divide(*self.sums(values)))

    def take(self, rows: Array | slice) -> "SamplingDesign":
        fields = (self.weight, self.count, self.cluster, self.observed)
        return SamplingDesign(*(None if field is None else taken(field, rows) for field in fields))

    def followed_by(self, others: Sequence["SamplingDesign"]) -> "SamplingDesign":
        parts = zip(*((x.weight, x.count, x.cluster) for x in (self, *others)), strict=True)
        return SamplingDesign(
            *(None if each[0] is None else np.concatenate(each) for each in parts)
        )

    def only(self, present: Array | None) -> "SamplingDesign":
        """The design with all other rows absent."""
        if present is None:
            return self
        return replace(self, count=_product(self.count, present.astype(np.int64)))


class Designed(Protocol):
    """Some rows."""

    @property
    def design(self) -> SamplingDesign: ...


def weighted(values: Array, weight: Array | None) -> Array:
    """A row of no weight gives 0, even if its value is NaN."""
    return values if weight is None else np.where(weight > 0, values * weight, 0)


def _product(a: Array | None, b: Array | None) -> Array | None:
    return a if b is None else b if a is None else a * b
