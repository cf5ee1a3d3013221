"""Errors and covariances for rows that come in clusters."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rocsweep.core.parts import Parts
from rocsweep.core.types import Array
from rocsweep.stats.jackknife import Jackknife, Stratified, jackknives
from rocsweep.stats.statistic import SamplingError, Statistic
from rocsweep.stats.variance import products, unbiased

FEW_CLUSTERS = 30


def covariance(each: Sequence[Jackknife]) -> Array:
    """The jackknife's covariance matrix of several statistics, in the last two axes."""
    changes = np.stack([own.changes for own in each], axis=-2)
    return products(changes, changes)


def obuchowski(each: Sequence[Jackknife]) -> Array:
    """The covariance matrix of areas by Obuchowski (1997), Biometrics 53:567."""
    sides = np.stack([own.sums for own in each], axis=-2)
    overall = np.asarray(unbiased(each[0].clusters))[..., None, None]
    matrix: Array = overall * products(sides.sum(0), sides.sum(0))
    for side, masses in zip(sides, each[0].masses, strict=True):
        own = np.asarray(unbiased(np.count_nonzero(masses, axis=-1)))[..., None, None]
        matrix += (own - overall) * products(side, side)
    return matrix


def clustered(statistics: Sequence[Statistic], rows: Parts[Stratified]) -> list[Statistic]:
    """With errors that allow for the rows' clusters."""
    influences = {
        at: each.error.influence
        for at, each in enumerate(statistics)
        if each.error and each.error.influence
    }
    found = jackknives(rows, list(influences.values())) if influences else []
    own = dict(zip(influences, found, strict=True))
    return [x.with_error(_allowing, own[at]) if at in own else x for at, x in enumerate(statistics)]


def _allowing(error: SamplingError, jackknife: Jackknife) -> SamplingError:
    variance, df = (jackknife.changes**2).sum(-1), jackknife.df
    # How many times the clusters raise the variance; where the sample cannot tell, all they could.
    most = jackknife.cases * (jackknife.leverages**2).sum(-1)
    seen = variance / error.variance
    # Few clusters often seem to lower it, and seldom do.
    effect = seen + np.maximum(1 - seen, 0) * np.minimum(FEW_CLUSTERS / df, 1)
    effect = np.where(
        (error.variance > 1e-20) & (jackknife.leverages.max(-1) < 0.999), effect, most
    )
    lone = jackknife.clusters < 2
    return replace(
        error,
        variance=np.where(lone, np.nan, variance),
        df=np.minimum(df, error.df),
        stretch=np.where(lone, np.nan, np.sqrt(effect)),
        clustered=True,
        jackknife=jackknife,
        exact=None,
        delong=None if error.delong is None else obuchowski([jackknife])[..., 0, 0],
    )
