"""What the metrics that average over rows take, and what they give."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rocsweep.core.design import SamplingDesign
from rocsweep.core.types import Array, Numbers

BINS = 10  # of probability


class Forecasts(NamedTuple):
    """Each row's probability of being positive, and whether it is."""

    truth: Array
    p: Array
    design: SamplingDesign
    log_odds: Array | None = None  # where they were given, for `p` may have rounded to 0 or 1

    @property
    def mass(self) -> Array:
        return np.ones(self.p.shape) if self.design.mass is None else self.design.mass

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
    deviation: Callable[[], Array]
    undefined: str = "there are no rows"
    # The least and the most that noise alone adds, on average.
    bias: Callable[[], tuple[Numbers, Numbers]] | None = None
    # The variance that a fitted model expects, which counts the rows that the sample lacks.
    expected_variance: Callable[[], Numbers] | None = None


def mean(each: Array, design: SamplingDesign) -> Average:
    value = design.mean(each)
    return Average(value, lambda: each - np.expand_dims(value, -1))
