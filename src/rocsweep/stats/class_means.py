"""Statistics of each class, put side by side or averaged."""

from collections.abc import Callable, Sequence

import numpy as np

from rocsweep.core.types import Array, Numbers
from rocsweep.stats.limits import Limits
from rocsweep.stats.statistic import Bias, SamplingError


def mean_of_classes(values: Array, weights: Numbers) -> tuple[Numbers, Array]:
    """The weighted mean of the values that are defined, and the weights that it used."""
    used = ~np.isnan(values) * weights
    return np.where(used > 0, used * values, 0).sum(-1) / used.sum(-1), used


def size_of_mean(sizes: Numbers, weights: Array) -> Numbers:
    """The effective size of a weighted mean of values that have these sizes."""
    size: Numbers = weights.sum(-1) ** 2 / np.where(weights > 0, weights**2 / sizes, 0).sum(-1)
    return size


def hidden_variance(values: Array, errors: SamplingError, shares: Array) -> Numbers:
    """What the influence of rows misses of a mean's variance, because some classes have few rows.

    Those show too little spread, and a single one shows none. Each class's own limits allow for it.
    """
    low, high = (errors.limits.at(np.full(values.shape, z)) for z in (-1.0, 1.0))
    seen = np.nan_to_num(errors.variance * (1 - 1 / errors.size))
    missed = np.fmax(((values - low) ** 2 + (high - values) ** 2) / 2 - seen, 0)
    return np.asarray(np.where(shares > 0, shares**2 * missed, 0).sum(-1))


def side_by_side(errors: Sequence[SamplingError]) -> SamplingError:
    """The errors of the classes as one, with the class as the last axis."""
    first = errors[0]

    def stacked(part: Callable[[SamplingError], Numbers | None]) -> Array:
        found = np.empty((*np.shape(first.variance), len(errors)))
        for k, each in enumerate(errors):
            found[..., k] = part(each)
        return found

    def side_limits(each: Sequence[Limits]) -> Limits:
        def at(z: Array) -> Array:
            z = np.broadcast_to(z, (*z.shape[:-1], len(each)))
            return np.stack([own.at(z[..., k]) for k, own in enumerate(each)], axis=-1)

        methods = [np.broadcast_to(own.method, np.shape(first.variance)) for own in each]
        return Limits(at, np.stack(methods, axis=-1))

    return SamplingError(
        stacked(lambda each: each.variance),
        stacked(lambda each: each.size),
        side_limits([each.limits for each in errors]),
        bias=Bias(stacked(lambda each: each.bias.least), stacked(lambda each: each.bias.most)),
        df=stacked(lambda each: each.df),
        stretch=stacked(lambda each: each.stretch),
        clustered=first.clustered,
        exact=first.exact and side_limits([each.exact for each in errors if each.exact]),
        delong=None if first.delong is None else stacked(lambda each: each.delong),
    )
