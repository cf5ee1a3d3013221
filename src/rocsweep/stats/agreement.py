"""Covariances of metrics of the table, from how often models flag the same rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rocsweep.core.counts import Counts
from rocsweep.core.design import SamplingDesign
from rocsweep.core.types import Array
from rocsweep.stats.variance import covariance


class Agreement(NamedTuple):
    """For each class, and each pair of models, the squared weight of the rows that both flag.

    The first row and column are those of a model that flags everything.
    """

    positives: Array
    negatives: Array

    @classmethod
    def of(cls, truth: Array, flagged: Sequence[Array], design: SamplingDesign) -> "Agreement":
        if design.mass is not None:
            return cls(
                *(
                    covariance([(x & side).astype(float) for x in (side, *flagged)], design)
                    for side in (truth, ~truth)
                )
            )
        bits = np.stack([np.packbits(each, axis=-1) for each in flagged], axis=-2)

        def of_class(rows: Array) -> Array:
            side = np.packbits(rows, axis=-1)[..., None, :]
            own = np.concatenate([side, bits & side], axis=-2)
            own = np.pad(own, [(0, 0)] * (own.ndim - 1) + [(0, -own.shape[-1] % 8)]).view(np.uint64)
            both = (
                np.bitwise_count(own & own[..., at, None, :]).sum(-1) for at in range(own.shape[-2])
            )
            return np.stack(list(both), axis=-1).astype(float)

        return cls(of_class(truth), of_class(~truth))

    def covariance(self, cells: Sequence[Counts]) -> Array:
        """Of one metric of each model, given the influence of a row in each of its cells."""
        tp, fp, fn, tn = np.nan_to_num(np.moveaxis(np.array(cells), 0, -1), posinf=0, neginf=0)

        def of_class(tallies: Array, flagged: Array, cleared: Array) -> Array:
            both, own, everything = tallies[..., 1:, 1:], tallies[..., 1:, :1], tallies[..., :1, :1]
            other = np.swapaxes(own, -1, -2)
            neither = everything - own - other + both
            mixed = (own - both) * flagged[..., :, None] * cleared[..., None, :]
            same = both * flagged[..., :, None] * flagged[..., None, :]
            same += neither * cleared[..., :, None] * cleared[..., None, :]
            return np.asarray(same + mixed + np.swapaxes(mixed, -1, -2))

        return np.asarray(of_class(self.positives, tp, fn) + of_class(self.negatives, fp, tn))
