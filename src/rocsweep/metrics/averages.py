"""What the metrics that average over rows take, and what they give."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rocsweep.core.design import Designed, SamplingDesign
from rocsweep.core.lazy import cached_property
from rocsweep.core.parts import Parts
from rocsweep.core.types import Array, Numbers

BINS = 10  # of probability


Rows = TypeVar("Rows", bound=Designed)


@dataclass(frozen=True)
class Forecasts:
    """Each row's probability of being positive, and whether it is."""

    truth: Array
    p: Array
    design: SamplingDesign
    log_odds: Array | None = None  # where they were given, for `p` may have rounded to 0 or 1

    @property
    def mass(self) -> Array:
        return np.ones(self.p.shape) if self.design.mass is None else self.design.mass

    @cached_property
    def logit(self) -> Array:
        """In float64, and 0 in a row that is absent."""
        if self.log_odds is None:
            p = self.p.astype(np.float64, copy=False)
            odds = np.log(p / (1 - p))
        else:
            odds = self.log_odds.astype(np.float64, copy=False)
        return odds if self.design.mass is None else np.where(self.design.mass > 0, odds, 0)

    def weighted(self, values: Array) -> Array:
        return values if self.design.mass is None else values * self.design.mass

    @property
    def bins(self) -> Array:
        """Each row's bin: [0, 0.1), [0.1, 0.2) ... [0.9, 1]."""
        return np.minimum((self.p * BINS).astype(np.intp), BINS - 1)


class Predictions(NamedTuple):
    """Class codes for each row or, for several labels, an indicator for each row and label."""

    truth: Array
    predicted: Array  # an invalid answer has the code `classes`
    scores: Array | None  # a column for each class
    classes: int
    design: SamplingDesign = SamplingDesign()
    logits: bool = False  # the scores are each class's log-odds
    grades: Array | None = None  # of ordered classes, rising; by default 0, 1, 2 ...
    known: Array | None = None  # of several labels, those that each row has a truth for

    def own(self) -> Array:
        """Each row's score for its true class."""
        assert self.scores is not None
        return np.take_along_axis(self.scores, self.truth[..., None], -1)[..., 0]


@dataclass(frozen=True)
class Average:
    """A value whose error is, to first order, the mean of a `deviation` for each row."""

    value: Numbers
    deviation: Callable[[Any], Array]  # of a part of the rows
    undefined: str = "there are no rows"
    # The least and the most that noise alone adds, on average.
    bias: Callable[[], tuple[Numbers, Numbers]] | None = None
    # The variance that a fitted model expects, which counts the rows that the sample lacks.
    expected_variance: Callable[[], Numbers] | None = None

    def through(self, view: Callable[[Any], object]) -> "Average":
        """For rows of which those that it was taken on are a `view`."""
        return replace(self, deviation=lambda part: self.deviation(view(part)))


def mean_of(rows: Parts[Rows], each: Callable[[Rows], Array]) -> Numbers:
    """The weighted mean of a number for each row."""
    return np.asarray(np.divide(*rows.total(lambda part: part.design.sums(each(part)))))


def mean(rows: Parts[Rows], each: Callable[[Rows], Array]) -> Average:
    each = rows.remembered(each)
    value = mean_of(rows, each)
    return Average(value, lambda part: each(part) - np.expand_dims(value, -1))


def ratio_of_means(
    rows: Parts[Rows], above: Callable[[Rows], Array], below: Callable[[Rows], Array]
) -> Average:
    above, below = rows.remembered(above), rows.remembered(below)
    (top, _), (bottom, mass) = rows.total(lambda x: [x.design.sums(y(x)) for y in (above, below)])
    value, scale = np.where(bottom > 0, top / bottom, np.nan)[()], np.expand_dims(bottom / mass, -1)
    return Average(value, lambda x: (above(x) - np.expand_dims(value, -1) * below(x)) / scale)
