"""The share of positives among cases that only an imperfect test has seen."""

from typing import Protocol

import numpy as np

from rocsweep.core.types import Array
from rocsweep.stats import limits
from rocsweep.stats.distributions import critical


class Measured(Protocol):
    @property
    def value(self) -> float: ...
    @property
    def low(self) -> float: ...
    @property
    def high(self) -> float: ...


def rogan_gladen(
    flagged: int, of: int, sensitivity: Measured, specificity: Measured, level: float
) -> tuple[float, float, float]:
    """The rate and its limits. Rogan and Gladen (1978), American Journal of Epidemiology 107:71.

    The interval holds each rate at which the share that would be flagged cannot be told from the
    share that was, by the limits of all three proportions (Zou and Donner, 2008).
    """
    seen, sens, spec = flagged / of, sensitivity, specificity
    least, most = limits.wilson(seen, of, np.array([-1, 1]) * critical(level))

    def is_possible(rate: Array) -> Array:
        gap = seen - rate * sens.value - (1 - rate) * (1 - spec.value)
        down = seen - least, rate * (sens.high - sens.value), (1 - rate) * (spec.value - spec.low)
        up = most - seen, rate * (sens.value - sens.low), (1 - rate) * (spec.high - spec.value)
        return np.asarray(gap**2 <= np.where(gap > 0, *(sum(x**2 for x in y) for y in (down, up))))

    value = float(np.clip((seen + spec.value - 1) / (sens.value + spec.value - 1), 0, 1))
    if np.isnan(sens.low + spec.low):
        return value, np.nan, np.nan
    # Each end is the farthest possible rate, found on a grid that is finest beside the value.
    ends, steps = [], np.append(0, np.geomspace(1e-7, 1, 100_000))
    for bound in (0, 1):
        rates = value + (bound - value) * steps
        possible = rates[is_possible(rates)]
        ends.append(float(possible[-1]) if len(possible) else np.nan)
    return value, ends[0], ends[1]
