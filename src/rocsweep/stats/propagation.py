"""Limits of a function of several estimates, from the limits of each.

Each estimate is moved by so many of its own standard errors, z[i]. The function's limit at z is the
farthest that it gets while the z[i] stay on a sphere of that radius or, if they are correlated, on
an ellipse. This is Newcombe's (2011) propagation of imprecision, Communications in Statistics
40:3154. For a linear function of normal estimates it is the delta method.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rocsweep.core.types import Array, Numbers
from rocsweep.stats.limits import Curve

# A curve is kept as its values at these multiples of the critical value.
_PER_UNIT, _UNITS = 4, 4
KNOTS = np.arange(-_UNITS * _PER_UNIT, _UNITS * _PER_UNIT + 1) / _PER_UNIT
_TURNS = (
    np.arange(-3, 4) * 0.45
)  # the angles tried, around the one that is best for straight curves


def of_independent(function: Callable[[Array], Numbers], estimates: int) -> Curve:
    """`function` takes the z of each estimate along its first axis.

    The sphere is tried along each axis, and then in the direction to which those results point.
    """

    def at(z: Array) -> Array:
        side, radius = np.sign(z), np.abs(z)
        axes = np.hstack([np.zeros((estimates, 1)), np.eye(estimates), -np.eye(estimates)])
        values = np.asarray(function(axes.reshape(*axes.shape, *[1] * z.ndim) * radius))
        centre = values[0]
        gains = np.fmax(side * (values[1:] - centre), 0)
        up, down = gains[:estimates], gains[estimates:]
        arms = np.where(up >= down, up, -down)
        direction = arms / np.sqrt((arms**2).sum(0))
        together = side * (function(direction * radius) - centre)
        return np.asarray(centre + side * np.fmax(together, gains.max(0)))

    return at


class Tabulated(NamedTuple):
    """A curve's values at `KNOTS`, which are the last axis."""

    values: Array

    def at(self, multiples: Array) -> Array:
        """The axes of `multiples` end with those of the estimate."""
        position = (multiples + _UNITS) * _PER_UNIT
        before = np.clip(position.astype(np.intp), 0, len(KNOTS) - 2)
        starts = np.arange(0, self.values.size, len(KNOTS)).reshape(self.values.shape[:-1])
        first, second = (self.values.take(starts + before + step) for step in (0, 1))
        return np.asarray(first + (position - before) * (second - first))

    @property
    def arm(self) -> Array:
        """Half the width of the interval."""
        middle = _UNITS * _PER_UNIT
        return np.asarray(
            (self.values[..., middle + _PER_UNIT] - self.values[..., middle - _PER_UNIT]) / 2
        )


def on_ellipse(
    a: Tabulated, b: Tabulated, correlation: Numbers, radii: Array
) -> tuple[Array, Array]:
    """Pairs of values, along a new first axis, among which `a - b` is greatest at each radius.

    A negative radius gives those among which it is least. The ellipse is the points
    (cos t, cos(t + angle)), where the cosine of the angle is the correlation.
    """
    angle = np.arccos(np.clip(correlation, -1, 1))
    best = np.nan_to_num(np.arctan2(b.arm * np.sin(angle), a.arm - b.arm * np.cos(angle)))
    turns = best + _TURNS.reshape(-1, *[1] * radii.ndim)
    return a.at(radii * np.cos(turns)), b.at(radii * np.cos(turns + angle))
