"""Confidence limits as curves: for each z, the value that lies so many standard errors away.

An interval reads such a curve at two points. A difference, or any other function of several
values, needs all of it.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from rocsweep.core.types import Array, Numbers

Range: TypeAlias = tuple[float, Numbers]
# A negative z gives a lower limit. Any axes that z has before those of the value are kept.
Curve: TypeAlias = Callable[[Array], Array]

# How many cases' worth of the typical variance are blended with the sample's own.
PRIOR = 0.25
# A sample mostly understates the variance of a value with no bound, by about so many cases' worth.
TAIL = 16


class Limits(NamedTuple):
    at: Curve
    method: str | Array  # an array holds one for each value

    def widened(self, other: "Limits") -> "Limits":
        """These limits, or the other ones wherever they are farther out."""

        def at(z: Array) -> Array:
            own, others = self.at(z), other.at(z)
            return np.where(z < 0, np.fmin(own, others), np.fmax(own, others))

        return Limits(at, self.method)

    def unless(self, marked: Array, other: "Limits") -> "Limits":
        """These limits, but the `other` ones for the marked values."""
        if not marked.any():
            return self
        return Limits(
            lambda z: np.where(marked, other.at(z), self.at(z)),
            np.where(marked, other.method, self.method),
        )


class Estimated(NamedTuple):
    value: Numbers
    variance: Numbers


def held(values: Numbers, low: Numbers, high: Numbers) -> Array:
    """`np.clip`, in a third of the time for a few values."""
    found: Array = np.minimum(np.maximum(values, low), high)
    return found


def wilson(share: Numbers, trials: Numbers, z: Array, growth: Numbers | None = None) -> Array:
    """Wilson (1927), Journal of the American Statistical Association 22:209.

    The limits are the shares t with (t - share)² = z² V(t), where V(t) = t (1 - t) / trials. A
    `growth` below `trials` keeps V(share) but makes V grow as it would with so few trials.
    """
    pull = z**2 / (trials if growth is None else growth)
    tilt = pull * (0.5 - share)
    reach = np.sqrt(tilt**2 + (1 + pull) * z**2 * share * (1 - share) / trials)
    return np.asarray(share + (tilt + np.sign(z) * reach) / (1 + pull))


def clopper_pearson(hits: Numbers, misses: Numbers, z: Array) -> Array:
    """Clopper and Pearson (1934), Biometrika 26:404."""
    from scipy.special import betaincinv, ndtr

    low = np.where(np.less_equal(hits, 0), 0, betaincinv(hits, misses + 1, ndtr(z)))
    high = np.where(np.less_equal(misses, 0), 1, betaincinv(hits + 1, misses, ndtr(z)))
    return np.where(z < 0, low, high)


def as_proportion(estimated: Estimated, size: Numbers, bounds: Range) -> tuple[Numbers, Array]:
    """The value as a share of its range, and the trials that would give that share its variance.

    For a plain proportion they are its n. The sample's variance is least reliable near the ends of
    the range, and zero at them, so the typical `size` takes over there.
    """
    lowest, width = bounds[0], bounds[1] - bounds[0]
    share, prior = held((estimated.value - lowest) / width, 0, 1), PRIOR / size
    trials = (share * (1 - share) + prior) / (estimated.variance / width**2 + prior / size)
    return share, np.where(np.isnan(trials), size, trials)[()]


def score(estimated: Estimated, size: Numbers, bounds: Range, method: str = "score") -> Limits:
    """Wilson's limits, for any bounded value that is read as a proportion.

    A small sample that looks nearly perfect may simply have missed the bad cases, so the variance
    grows towards the middle of the range at least as fast as with `size` trials.
    """
    share, trials = as_proportion(estimated, size, bounds)

    def growing(growth: Numbers) -> Limits:
        lowest, width = bounds[0], bounds[1] - bounds[0]
        return Limits(
            lambda z: np.asarray(lowest + width * wilson(share, trials, z, growth)), method
        )

    if (size >= trials * (1 - 1e-9)).all():
        return growing(trials)
    return growing(trials).widened(growing(np.minimum(size, trials)))


def exact(estimated: Estimated, size: Numbers, bounds: Range) -> Limits:
    share, trials = as_proportion(estimated, size, bounds)

    def at(z: Array) -> Array:
        limit = clopper_pearson(share * trials, (1 - share) * trials, z)
        return np.asarray(bounds[0] + (bounds[1] - bounds[0]) * limit)

    return Limits(at, "exact")


def wald(estimated: Estimated, method: str = "wald") -> Limits:
    """So many standard errors on each side."""
    return Limits(lambda z: np.asarray(estimated.value + z * np.sqrt(estimated.variance)), method)


def logarithmic(estimated: Estimated, lowest: float) -> Limits:
    """The delta method on the log scale; for ratios, Simel, Samsa and Matchar (1991)."""
    above = estimated.value - lowest
    se = np.sqrt(estimated.variance) / above
    return Limits(lambda z: np.asarray(lowest + above * np.exp(z * se)), "log")


def logistic(estimated: Estimated) -> Limits:
    """On the logit scale; for predictive values, Mercaldo, Lau and Zhou (2007)."""
    share = estimated.value
    se = np.sqrt(estimated.variance) / (share * (1 - share))
    return Limits(lambda z: np.asarray(1 / (1 + (1 - share) / share * np.exp(-z * se))), "logit")


def within(estimated: Estimated, size: Numbers, bounds: tuple[float, float]) -> Limits:
    """The kind of limits that suits a range."""
    if np.isfinite(bounds).all():
        return score(estimated, size, bounds)
    estimated = estimated._replace(variance=estimated.variance * (1 + TAIL / size))
    return wald(estimated) if np.isinf(bounds[0]) else logarithmic(estimated, bounds[0])
