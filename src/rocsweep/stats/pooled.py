"""How a function of several classes' tables responds to one case."""

import numpy as np

from rocsweep.core.counts import Counts
from rocsweep.core.types import Array, Numbers
from rocsweep.metrics.ratio import Pooled
from rocsweep.stats.delta_method import largest_jump
from rocsweep.stats.statistic import Bias, Jump
from rocsweep.stats.tables import Tables


def slopes(pooled: Pooled, counts: Counts, taken: Counts = Counts(0, 0, 0, 0)) -> Counts:  # noqa: B008
    """The slope in each cell of each class, once so much is `taken` from that cell."""
    sums, step = (
        [np.asarray(each).sum(-1, keepdims=True) for each in pooled.terms(counts)],
        counts.total * 1e-30,
    )

    def slope(cell: str, mass: Numbers, less: Numbers) -> Array:
        terms = pooled.terms(
            counts._replace(**{cell: mass - np.minimum(less, mass / 2) + 1j * step})
        )
        moved = (
            whole + 1j * np.asarray(term).imag for whole, term in zip(sums, terms, strict=True)
        )
        return np.nan_to_num(pooled.finish(*moved).value.imag / step, posinf=0, neginf=0)

    return Counts(*map(slope, Counts._fields, counts, taken))


def jackknifed(pooled: Pooled, tables: Tables) -> tuple[Counts, Bias]:
    """The effect of leaving a case out, which is the slope halfway there; and Quenouille's bias.

    A rare class's value is far from linear in its few cases, so the slope at the table itself
    understates its variance.
    """
    effects = slopes(pooled, tables.counts, Counts(*np.array(tables.case_weights) / 2))
    bias = -(np.array(effects) * np.array(tables.counts)).sum((0, -1))
    return effects, Bias(np.minimum(bias, 0), np.maximum(bias, 0))


def jump(pooled: Pooled, tables: Tables) -> Jump:
    """That of a typical case, where each counts by how far it moves the value."""

    def typical() -> Numbers:
        each = largest_jump(slopes(pooled, tables.smoothed().counts), tables.case_weights)
        reach = np.nan_to_num(each * tables.class_sizes[0])
        return np.asarray((reach * each).sum(-1) / reach.sum(-1))

    return Jump(typical)
