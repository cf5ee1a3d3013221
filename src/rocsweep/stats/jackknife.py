"""How far statistics move if each cluster in turn is left out, from their rows' influences."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from rocsweep.core import threads
from rocsweep.core.counts import tally
from rocsweep.core.design import Designed, weighted
from rocsweep.core.ordering import pick
from rocsweep.core.parts import Parts
from rocsweep.core.types import Array, Numbers
from rocsweep.stats.distributions import MANY_DF


class Stratified(Designed, Protocol):
    @property
    def strata(self) -> Array:
        """Each row's class: a boolean, if there are at most two."""


class Jackknife(NamedTuple):
    """The cluster is the last axis. A leading pair is of the negatives, and of the positives."""

    sums: Array  # of the rows' influences, as a pair
    masses: Array  # as a pair
    leverages: Array  # the share of the rows, where each class counts by its part in the variance
    cases: Numbers

    @property
    def changes(self) -> Array:
        """Scaled so that their squares sum to the variance.

        Leaving out a share h of the rows moves a mean by their summed influence over 1 - h.
        """
        clusters = np.maximum((self.leverages > 1e-15).sum(-1, keepdims=True), 1)
        return np.asarray(self.sums.sum(0) / (1 - self.leverages) * np.sqrt(1 - 1 / clusters))

    @property
    def df(self) -> Array:
        """Satterthwaite's, as Bell and McCaffrey (2002) find them; G - 1 for G equal clusters."""
        odds = self.leverages / (1 - self.leverages)
        first, second = odds.sum(-1), (odds**2).sum(-1)
        others = second[..., None] - odds**2
        df = first**2 / (second + (odds**2 * others).sum(-1))
        return np.where(df > MANY_DF, np.inf, np.maximum(df, 1))

    @property
    def clusters(self) -> Array:
        return np.asarray(np.count_nonzero(self.masses.sum(0), axis=-1))


def _by_cluster(part: Stratified) -> Callable[[Array | None], Array]:
    """Tallies an amount for each row, as a pair."""
    codes, strata = part.design.cluster_codes, part.strata
    size = int(codes.max()) + 1
    cells = codes.astype(np.intp) + (size * strata if strata.dtype == np.bool_ else 0)
    return lambda each: np.array(np.split(tally(cells, 2 * size, each), 2, -1))


def jackknives(
    rows: Parts[Stratified], influences: Sequence[Callable[[Any], Array]]
) -> list[Jackknife]:
    def sums(part: Stratified) -> tuple[Any, ...]:
        design, by_cluster, codes = part.design, _by_cluster(part), part.strata.astype(np.intp)
        classes = max(int(codes.max()) + 1, 2)

        def of_one(influence: Callable[[Any], Array]) -> tuple[Array, Array]:
            each = influence(part)
            squares = tally(codes, classes, weighted(each**2, design.square_or_mass))
            return by_cluster(weighted(each, design.mass)), squares

        own = threads.each(of_one, influences, codes.size)
        masses = by_cluster(design.mass), tally(codes, classes, design.mass)
        return own, *masses, design.cases(codes.shape[-1]), part.strata.dtype != np.bool_

    found, masses, of_classes, cases, many_classes = rows.total(sums)

    def per_mass(squares: Array) -> Array:
        parts = np.where(squares.sum(-1, keepdims=True) > 1e-20, squares, of_classes)
        return np.asarray(np.nan_to_num(parts / parts.sum(-1, keepdims=True) / of_classes))

    def of_many_classes(part: Stratified) -> list[Array]:
        by_cluster, codes = _by_cluster(part), part.strata.astype(np.intp)
        return [by_cluster(weighted(pick(x, codes), part.design.mass)).sum(0) for x in shares]

    shares = [per_mass(squares) for _, squares in found]
    if many_classes:
        leverages = rows.total(of_many_classes)
    else:
        leverages = [masses[0] * x[..., :1] + masses[1] * x[..., 1:] for x in shares]
    return [
        Jackknife(own, masses, np.minimum(leverage, 1 - 1e-6), cases)
        for (own, _), leverage in zip(found, leverages, strict=True)
    ]
