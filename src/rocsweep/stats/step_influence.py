"""The error of a value that is read off a sweep, from the influence of each step.

The value T is a function of the positives and negatives at each step. One more positive at step k
moves it by the derivative u[k], which is that row's influence; negatives have their own. To first
order, the error of T is the sum of the rows' influences. So, once u is centred,

    var T = Σ q[k] u[k]²,

where q[k] is the sum of the squared weights of the step's rows, and the sum is over both classes.
For the AUC, u is DeLong's placement value less the area, over the size of the class.

A row also raises the running tally at every step below it, so u[k] may hold a sum over all of
those, most of which lie in other blocks. Within one block, though, what the other blocks add is a
constant c, and so is the centring. With v for the part that the block can find alone,

    Σ q (v + c)² = Σ q v² + 2 c Σ q v + c² Σ q.

So one pass, in which each block keeps a few sums, gives the variance on any engine.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple, TypeAlias

import numpy as np

from rocsweep.core.blocks import Blocks, Steps, Totals, column
from rocsweep.core.parts import added
from rocsweep.core.scratch import scratch
from rocsweep.core.types import Array, Numbers
from rocsweep.metrics.reductions import Area, Influence
from rocsweep.stats.statistic import Bias
from rocsweep.stats.tables import Tables

_TOP = 10_000  # Below so many rows, one row more or less no longer changes a positive's credit.


class StepInfluence(NamedTuple):
    of: Callable[[Steps], Influence]
    within_classes: bool  # to be centred in each class
    scale: float = 1
    bias: Callable[[Steps], Bias] | None = None  # a block's part in it
    between: Callable[[Array, Totals], Numbers] | None = None  # as `Area` has it


def of_area(area: Area, value: Numbers, tables: Tables, *, fixed: bool) -> StepInfluence:
    """`fixed` says that the sizes of the classes are not random."""
    mean, optimism = column((value - area.shift) / area.scale), area.optimism

    def bias(s: Steps) -> Bias:
        assert optimism is not None
        if (s.tp[..., :1] + s.fp[..., :1] > top).all():
            return Bias(value * 0, value * 0)
        counted = np.where(s.tp + s.fp <= top, s.pos / s.totals.positives, 0)
        each = optimism(s, mean, np.maximum(negative - positive, 0))
        return Bias(*(np.where(counted > 0, counted * part, 0).sum(-1) for part in each))

    if optimism is not None:
        positive, negative = map(column, tables.class_weights)
        top = _TOP * np.maximum(positive, negative)
    within, between = fixed or area.within_classes, area.between
    return StepInfluence(
        lambda s: area.influence_on(s, mean),
        within,
        area.scale,
        optimism and bias,
        between and (lambda above, totals: between(above, totals, mean)),
    )


def _dot(a: Array, b: Array) -> Array:
    product: Array = np.einsum("...i,...i->...", a, b)
    return product


def _moments(v: Array, mass: Array, square: Array | None) -> list[Numbers]:
    """The sums of m, m v, q, q v and q v², where m is the mass and q the squared weight."""
    if not mass.ndim:  # Each step has one row of the class, or none.
        each = [np.float64(len(v)), np.add.reduce(v), _dot(v, v)] if mass else [0.0] * 3
        return [*each[:2], *each]
    if not v.ndim:
        total = np.add.reduce(mass, -1)
        squared = total if square is None else square.sum(-1)
        return [total, total * v, squared, squared * v, squared * v**2]
    weighted = np.multiply(mass if square is None else square, v, scratch(v.shape))
    total, square_v = np.add.reduce(mass, -1), np.add.reduce(weighted, -1)
    if square is None:
        return [total, square_v, total, square_v, _dot(weighted, v)]
    return [total, _dot(mass, v), square.sum(-1), square_v, _dot(weighted, v)]


def _read_block(
    s: Steps, influence: StepInfluence, skipped: tuple[Array, Array] | None
) -> tuple[Array, list[Array]]:
    """What the block keeps, and v: of the positives, the negatives and any that were skipped.

    For each class it keeps what it adds to the influence in every block above it, what it adds in
    every block, and the `_moments` of the influence v that it can find alone.
    """
    each, sums, found = influence.of(s), np.zeros((7, 2, *s.tp.shape[:-1])), []
    # What the steps from each one down pass upwards.
    below = [
        x if x is None else np.asarray(x)[..., ::-1].cumsum(-1)[..., ::-1] for x in each.upwards
    ]
    for side, (own, passed, shared) in enumerate(
        zip(each[:2], below, each.everywhere, strict=True)
    ):
        found.append(np.asarray(own if passed is None else passed + own))
        sums[0, side] = 0 if passed is None else passed[..., :1].sum(-1)
        sums[1, side] = 0 if shared is None else np.sum(shared, -1)
        sums[2:, side] = _moments(found[side], (s.pos, s.neg)[side], s.squares and s.squares[side])
    if skipped is not None and influence.between is not None:
        negatives, above = skipped
        v = (
            np.full(len(above), own)
            if np.ndim(own := influence.between(above, s.totals)) == 0
            else np.asarray(own)
        )
        if below[1] is not None:
            v[:-1] += below[1]
        sums[2:, 1] += np.array(_moments(v, negatives, None))
        found.append(v)
    return sums, found


def _variances(by_block: Sequence[Array], *, centre: bool) -> tuple[Array, Array]:
    """Each class's part of the variance, and the constant c of each block and class."""
    upwards, everywhere, mass, mass_v, square, square_v, square_vv = np.array(by_block).swapaxes(
        0, 1
    )
    c = upwards[::-1].cumsum(0)[::-1] - upwards + everywhere.sum(0)
    if centre:
        held = mass.sum(0)
        c -= np.where(held > 0, (mass_v + c * mass).sum(0) / held, 0)
    variance = (square_vv + c * (2 * square_v + c * square)).sum(0)
    # What is left of a sum that cancels is rounding error.
    return np.where(variance <= 1e-13 * square_vv.sum(0), 0, variance), c


# For each block, the influence at each step of a positive, a negative and any that were skipped.
ByStep: TypeAlias = Sequence[Sequence[Array]]


class Spread(NamedTuple):
    of_positives: Numbers  # their part of the variance
    of_negatives: Numbers
    by_step: ByStep
    bias: Bias


def spreads(blocks: Blocks, influences: Sequence[StepInfluence], *, keep: bool) -> list[Spread]:
    """In one pass, each value's variance and, if it is to `keep` them, its steps' influences."""

    def read(s: Steps) -> list[tuple[Array, list[Array], Bias]]:
        skipped, found = s.skipped and s.skipped(), []
        for each in influences:
            sums, steps = _read_block(s, each, skipped)
            steps = [v if v.ndim else np.full(s.tp.shape, v) for v in steps] if keep else []
            found.append((sums, steps, each.bias(s) if each.bias else Bias()))
        return found

    def finish(influence: StepInfluence, own: Sequence[tuple[Array, list[Array], Bias]]) -> Spread:
        sums, by_step, biases = zip(*own, strict=True)
        variances, constants = _variances(sums, centre=influence.within_classes)
        for steps, (positive, negative) in zip(by_step, constants, strict=True) if keep else ():
            for v, constant in zip(steps, (positive, negative, negative), strict=False):
                v += column(constant)
                if influence.scale != 1:
                    v *= influence.scale
        of_positives, of_negatives = variances * influence.scale**2
        return Spread(of_positives, of_negatives, list(by_step), reduce(added, biases))

    by_block = blocks.map(read, rises=all(each.between for each in influences))
    return list(map(finish, influences, zip(*by_block, strict=True)))
