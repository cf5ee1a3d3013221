"""Variances for rows that come in clusters, from the sum of the rows' influences in each."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rocsweep.core import threads
from rocsweep.core.counts import tally
from rocsweep.core.design import SamplingDesign
from rocsweep.core.ordering import pick
from rocsweep.core.types import Array
from rocsweep.stats.distributions import MANY_DF
from rocsweep.stats.statistic import SamplingError
from rocsweep.stats.variance import products, unbiased

FEW_CLUSTERS = 30


def _sums(values: Array, design: SamplingDesign) -> Array:
    """Weighted, with the cluster as the last axis."""
    if design.mass is not None:
        values = np.where(design.mass > 0, values * design.mass, 0)
    return tally(design.cluster_codes, int(design.cluster_codes.max()) + 1, values)


def _leverages(influence: Array, design: SamplingDesign, strata: Array) -> Array:
    """Each cluster's share of the rows, where each class counts by its part in the variance."""
    codes, weight = strata.astype(np.intp), design.square_or_mass
    squares = influence**2 if weight is None else np.where(weight > 0, weight * influence**2, 0)
    parts, masses = (tally(codes, int(codes.max()) + 1, each) for each in (squares, design.mass))
    parts = np.where(parts.sum(-1, keepdims=True) > 1e-20, parts, masses)
    per_mass = np.nan_to_num(parts / parts.sum(-1, keepdims=True) / masses)
    return _sums(pick(per_mass, codes), design)


class Jackknife(NamedTuple):
    changes: (
        Array  # from leaving out each cluster, scaled so that their squares sum to the variance
    )
    leverages: Array

    @classmethod
    def of(cls, influence: Array, design: SamplingDesign, strata: Array) -> "Jackknife":
        """Leaving out a share h of the rows moves a mean by their summed influence over 1 - h."""
        leverages = np.minimum(_leverages(influence, design, strata), 1 - 1e-6)
        scale = np.sqrt(1 - 1 / np.maximum(np.count_nonzero(leverages, axis=-1, keepdims=True), 1))
        return cls(_sums(influence, design) / (1 - leverages) * scale, leverages)

    @property
    def df(self) -> Array:
        """Satterthwaite's, as Bell and McCaffrey (2002) find them; G - 1 for G equal clusters."""
        odds = self.leverages / (1 - self.leverages)
        first, second = odds.sum(-1), (odds**2).sum(-1)
        others = second[..., None] - odds**2
        df = first**2 / (second + (odds**2 * others).sum(-1))
        return np.where(df > MANY_DF, np.inf, np.maximum(df, 1))


def covariance(influences: Sequence[Array], design: SamplingDesign, strata: Array) -> Array:
    """The jackknife's covariance matrix of several statistics, in the last two axes."""
    by_model = threads.each(lambda each: Jackknife.of(each, design, strata).changes, influences)
    changes = np.stack(by_model, axis=-2)
    return products(changes, changes)


def obuchowski(influences: Sequence[Array], design: SamplingDesign, truth: Array) -> Array:
    """The covariance matrix of areas by Obuchowski (1997), Biometrics 53:567."""
    sides = [
        np.stack([_sums(each * rows, design) for each in influences], axis=-2)
        for rows in (truth, ~truth)
    ]
    overall = np.asarray(unbiased(design.clusters))[..., None, None]
    matrix: Array = overall * products(sides[0] + sides[1], sides[0] + sides[1])
    for side, rows in zip(sides, (truth, ~truth), strict=True):
        own = np.asarray(unbiased(design.clusters_with(rows)))[..., None, None]
        matrix += (own - overall) * products(side, side)
    return matrix


def clustered(error: SamplingError, design: SamplingDesign, strata: Array) -> SamplingError:
    """The error that allows for the design's clusters, if it has any."""
    if design.cluster is None or error.influence is None:
        return error
    influence = error.influence()
    jackknife = Jackknife.of(influence, design, strata)
    variance, df = (jackknife.changes**2).sum(-1), jackknife.df
    # How many times the clusters raise the variance; where the sample cannot tell, all they could.
    most = design.cases(influence.shape[-1]) * (jackknife.leverages**2).sum(-1)
    seen = variance / error.variance
    # Few clusters often seem to lower it, and seldom do.
    effect = seen + np.maximum(1 - seen, 0) * np.minimum(FEW_CLUSTERS / df, 1)
    effect = np.where(
        (error.variance > 1e-20) & (jackknife.leverages.max(-1) < 0.999), effect, most
    )
    lone = design.clusters < 2
    return replace(
        error,
        variance=np.where(lone, np.nan, variance),
        df=np.minimum(df, error.df),
        stretch=np.where(lone, np.nan, np.sqrt(effect)),
        clustered=True,
        exact=None,
        delong=None if error.delong is None else obuchowski([influence], design, strata)[..., 0, 0],
    )
