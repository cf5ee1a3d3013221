"""Where samples meet inference: a metric's value, and what its error is made of."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from math import inf
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeAlias

import numpy as np

from rocsweep.core.counts import Counts
from rocsweep.core.note import Note
from rocsweep.core.types import Array, Numbers
from rocsweep.stats.distributions import USUAL_Z
from rocsweep.stats.jackknife import Jackknife
from rocsweep.stats.limits import Limits

Args = ParamSpec("Args")
# Of a part of a sample: what one more of each of its rows would add to the sample's value.
RowInfluence: TypeAlias = Callable[[Any], Array]


class Bias(NamedTuple):
    """The least and the most by which a value is too high, on average."""

    least: Numbers = 0.0
    most: Numbers = 0.0


class Jump(NamedTuple):
    """How far a value moves if the model decides one case differently."""

    most: Callable[[], Numbers]
    graded: bool = False  # Most cases move it by less, as with partial credit.


@dataclass(frozen=True)
class SamplingError:
    """How a value would vary from one sample to the next."""

    variance: Numbers
    # The number of independent yes-or-no trials that would typically be as informative.
    size: Numbers
    limits: Limits  # if the rows were independent, and the value had no bias
    influence: RowInfluence | None = None
    _: KW_ONLY
    cells: Counts | None = None  # the influence, where it depends only on a row's cell of the table
    jump: Jump | None = None  # None for a value that follows the scores smoothly
    bias: Bias = Bias()  # noqa: RUF009
    df: Numbers = inf
    stretch: Numbers = 1.0  # how many times wider the limits are than for independent rows
    clustered: bool = False
    jackknife: Jackknife | None = None  # of the clusters
    exact: Limits | None = None  # of a proportion of rows
    delong: Numbers | None = None  # of an area: DeLong's variance or, with clusters, Obuchowski's
    unshared: Numbers = 0.0  # the part of the variance that the influence does not account for

    def through(self, view: Callable[[Any], object]) -> "SamplingError":
        """For a sample whose parts become, by the `view`, those of the one that it is of."""
        own = self.influence
        return self if own is None else replace(self, influence=lambda part: own(view(part)))

    def limit(self, z: Array) -> Array:
        """Lower limits allow for the most bias, and upper ones for the least."""
        least, most = self.bias
        if not (np.ndim(least) or np.ndim(most) or least or most):
            return self.limits.at(z * self.stretch)
        upwards = np.clip(0.5 + z / (2 * USUAL_Z), 0, 1)
        return np.asarray(self.limits.at(z * self.stretch) - most + upwards * (most - least))


@dataclass(frozen=True)
class Undefined(Note):
    reason: str
    awaits_threshold: bool = False

    def __str__(self) -> str:
        return f"undefined: {self.reason}"


NO_THRESHOLD = Undefined("there is no threshold", awaits_threshold=True)
NO_SCORES = Undefined("hard predictions have no scores")


@dataclass(frozen=True)
class Statistic:
    """A metric's value on a sample, or an array of them for a batch of samples."""

    value: Numbers
    undefined: Undefined  # applies wherever the value is NaN
    error: SamplingError | None = None
    per_class: bool = False  # the last axis is the class
    note: Note | Array | None = None  # an array holds one for each value
    slack: float = 0  # the most that it can be off by, where scores were binned

    def with_error(
        self,
        change: Callable[Concatenate[SamplingError, Args], SamplingError],
        *args: Args.args,
        **kwargs: Args.kwargs,
    ) -> "Statistic":
        """With its error changed, if it has one."""
        return replace(self, error=self.error and change(self.error, *args, **kwargs))
