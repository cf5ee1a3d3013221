"""Limits of any formula of a two-by-two table, from those of the three rates that make the table.

Sensitivity, the false positive rate and the prevalence are independent proportions. Wilson's limits
of each allow for what an empty cell may hide, which the delta method takes for certain.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rocsweep.core.counts import Counts
from rocsweep.core.types import Array, Numbers
from rocsweep.stats import propagation
from rocsweep.stats.limits import Curve, Limits, held, wilson
from rocsweep.stats.tables import Tables

_NOTHING = 1e-9  # the cases in an absent class, whose rate may then be anything


class Rates(NamedTuple):
    """The limits of each. The prevalence is None where it was stated."""

    sensitivity: Curve
    fpr: Curve
    prevalence: Curve | None


def _share(cases: Numbers, others: Numbers, weight: Numbers, others_weight: Numbers) -> Curve:
    """A share of a mass, where each of its two parts has so many cases of its own weight."""
    trials = cases + others + _NOTHING

    def at(z: Array) -> Array:
        share = held(wilson((cases + _NOTHING / 2) / trials, trials, z), 0, 1)
        return np.asarray(share * weight / (share * weight + (1 - share) * others_weight))

    return at


def rates(tables: Tables, *, restated: bool) -> Rates:
    counts, weights = tables.counts, tables.cautious_weights
    cases = Counts(*(mass / weight for mass, weight in zip(counts, weights, strict=True)))
    positives, negatives = tables.class_weights
    return Rates(
        _share(cases.tp, cases.fn, weights.tp, weights.fn),
        _share(cases.fp, cases.tn, weights.fp, weights.tn),
        None
        if restated
        else _share(
            counts.positives / positives, counts.negatives / negatives, positives, negatives
        ),
    )


def of_rates(formula: Callable[[Counts], Numbers], counts: Counts, limits: Rates) -> Limits:
    def moved(z: Array) -> Numbers:
        positives, negatives = counts.positives, counts.negatives
        if limits.prevalence is not None:
            positives = counts.total * limits.prevalence(z[2])
            negatives = counts.total - positives
        tp, fp = positives * limits.sensitivity(z[0]), negatives * limits.fpr(z[1])
        return formula(Counts(tp, fp, positives - tp, negatives - fp))

    return Limits(propagation.of_independent(moved, 3), "propagated")
