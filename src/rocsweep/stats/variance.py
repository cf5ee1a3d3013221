"""Turns the influence of independent rows into variances and covariances."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rocsweep.core import threads
from rocsweep.core.counts import tabulate
from rocsweep.core.design import SamplingDesign
from rocsweep.core.ordering import pick
from rocsweep.core.parts import Parts
from rocsweep.core.types import Array, Numbers
from rocsweep.stats.distributions import MANY_DF
from rocsweep.stats.jackknife import Stratified
from rocsweep.stats.statistic import SamplingError
from rocsweep.stats.tables import Tables


def unbiased(size: Numbers) -> Numbers:
    """The factor n / (n - 1), which is NaN for a single observation."""
    return size / np.where(size > 1 + 1e-9, size - 1, np.nan)


def unevenly_weighted(error: SamplingError, evenness: Numbers) -> SamplingError:
    """Where a few heavy rows carry a variance, it has few degrees of freedom: Satterthwaite (1946).

    `evenness` is the effective number of rows over their number.
    """
    df = np.maximum(error.size / (2 * (1 - evenness)), 2)
    few = (evenness < 1 - 1e-9) & (df < MANY_DF)
    return replace(error, df=np.where(few, df, np.inf)) if np.any(few) else error


def class_factors(rows: Parts[Stratified]) -> Array:
    """The small-sample factor of the negatives and that of the positives, along the last axis."""

    def tables(part: Stratified) -> Tables:
        truth, design = part.strata, part.design
        counts, squares = (tabulate(truth, truth, x) for x in (design.mass, design.square_or_mass))
        return Tables(counts, squares)

    positives, negatives = rows.total(tables).floats().class_sizes
    return np.asarray(unbiased(np.stack([negatives, positives], -1)))


def covariance(
    influences: Sequence[Array], design: SamplingDesign, by_class: tuple[Array, Array] | None = None
) -> Array:
    """These rows' part in the covariance matrix of several statistics, in the last two axes.

    `by_class` is the truth and the `class_factors`. For the AUC, they make it DeLong's variance.
    """
    weight = design.square_or_mass

    def of_block(rows: slice) -> Array:
        stacked = np.stack([each[..., rows] for each in influences], axis=-2)
        if design.count is not None:  # An absent row's influence may be NaN.
            stacked = np.where(design.count[..., None, rows] > 0, stacked, 0)
        scaled = stacked if weight is None else stacked * weight[..., None, rows]
        if by_class is not None:
            truth, factors = by_class
            scaled = scaled * pick(factors, truth[..., rows].view(np.uint8))[..., None, :]
        return products(scaled, stacked)

    size = max(2 * threads.BLOCK // len(influences), 1)
    starts = range(0, influences[0].shape[-1], size)
    matrix: Array = np.sum(threads.each(lambda at: of_block(slice(at, at + size)), starts), axis=0)
    return matrix


def unclustered_variance(influence: Array, design: SamplingDesign) -> Array:
    """The variance if the rows were independent."""
    return covariance([influence], design)[..., 0, 0]


def products(a: Array, b: Array) -> Array:
    """`a @ b.T`. BLAS splits a lone long sum among its threads, which would change its rounding."""
    few = a.shape[-2] <= 3
    found: Array = np.einsum("...ai,...bi->...ab", a, b) if few else a @ np.swapaxes(b, -1, -2)
    return found
