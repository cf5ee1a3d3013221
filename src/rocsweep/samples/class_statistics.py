"""One metric of each of several classes, and the weighted sum of their rows' influences."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rocsweep.core.blocks import column
from rocsweep.core.parts import Parts
from rocsweep.core.types import Array
from rocsweep.stats.class_means import side_by_side
from rocsweep.stats.statistic import RowInfluence, Statistic


class ClassStatistics(NamedTuple):
    """The sum is made a few classes at a time, so that memory need not hold all its terms."""

    each: Sequence[Statistic]
    weights: Array | None  # in the mean, if one is to be taken
    influence: RowInfluence

    @classmethod
    def of(
        cls, each: Sequence[Statistic], weights: Array | None, rows: Parts[Any]
    ) -> "ClassStatistics":
        terms = [
            (np.where(np.isnan(own.value), 0, weights[..., k])[()], own.error.influence)
            for k, own in enumerate(each)
            if weights is not None and own.error and own.error.influence
        ]

        def influence(part: Any) -> Array:
            total = np.zeros(part.strata.shape)
            for weight, of_class in terms:
                if weight.ndim:  # In a batch, a class may have no value in some samples.
                    total += np.nan_to_num(column(weight) * of_class(part))
                elif weight:
                    total += of_class(part) if weight == 1 else weight * of_class(part)
            return total

        bare = [own.with_error(replace, influence=None, jackknife=None) for own in each]
        return cls(bare, weights, rows.remembered(influence) if terms else lambda _: np.zeros(()))

    @classmethod
    def joined(cls, groups: Sequence["ClassStatistics"]) -> "ClassStatistics":
        influences, weights = (
            [x.influence for x in groups],
            [x.weights for x in groups if x.weights is not None],
        )
        return cls(
            [own for group in groups for own in group.each],
            np.concatenate(weights, -1) if weights else None,
            lambda part: np.asarray(sum(each(part) for each in influences)),
        )

    def side_by_side(self) -> Statistic:
        errors = [own.error for own in self.each if own.error is not None]
        values = np.stack([own.value for own in self.each], axis=-1)
        error = side_by_side(errors) if errors else None
        return Statistic(values, self.each[0].undefined, error, per_class=True)
