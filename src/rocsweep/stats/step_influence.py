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
from typing import NamedTuple

import numpy as np

from rocsweep.core.blocks import Blocks, Steps, column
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


def of_area(area: Area, value: Numbers, tables: Tables, *, fixed: bool) -> StepInfluence:
    """`fixed` says that the sizes of the classes are not random."""
    mean, optimism = column((value - area.shift) / area.scale), area.optimism

    def bias(s: Steps) -> Bias:
        assert optimism is not None
        if ((s.tp[..., :1] - s.pos[..., :1] + s.fp[..., :1] - s.neg[..., :1]) > top).all():
            return Bias(value * 0, value * 0)
        counted = np.where(s.tp + s.fp <= top, s.pos / s.totals.positives, 0)
        each = optimism(s, mean, np.maximum(negative - positive, 0))
        return Bias(*(np.where(counted > 0, counted * part, 0).sum(-1) for part in each))

    if optimism is not None:
        positive, negative = map(column, tables.class_weights)
        top = _TOP * np.maximum(positive, negative)
    within = fixed or area.within_classes
    return StepInfluence(
        lambda s: area.influence_on(s, mean), within, area.scale, optimism and bias
    )


class _BlockSums(NamedTuple):
    """What one block keeps for one class. v is the influence that it can find alone."""

    upwards: Numbers  # what it adds to the influence in every block above it
    everywhere: Numbers  # and in every block
    mass: Numbers
    mass_v: Numbers
    square: Numbers
    square_v: Numbers
    square_vv: Numbers


def _dot(a: Array, b: Array) -> Array:
    product: Array = np.einsum("...i,...i->...", a, b)
    return product


def _read_block(
    s: Steps, influences: Sequence[StepInfluence], *, keep: bool
) -> list[tuple[_BlockSums, Array | None]]:
    """For each influence, and within that for the positives and the negatives: the sums, and v."""
    masses = (s.pos, s.neg)
    squares = s.squares or masses
    totals = [(mass.sum(-1), square.sum(-1)) for mass, square in zip(masses, squares, strict=True)]

    def of_class(each: Influence, side: int) -> tuple[_BlockSums, Array | None]:
        v = np.asarray(each.negative if side else each.positive)
        upwards: Numbers = 0.0
        if (passed := each.upwards[side]) is not None:
            from_below = np.empty(s.tp.shape) if keep else scratch(s.tp.shape)
            np.cumsum(np.asarray(passed)[..., ::-1], -1, out=from_below[..., ::-1])
            upwards = from_below[..., 0].copy()
            v = np.add(from_below, v, from_below)
        everywhere = 0.0 if (shared := each.everywhere[side]) is None else np.sum(shared, -1)
        weighted = np.multiply(squares[side], v, scratch(s.tp.shape))
        (mass, square), square_v = totals[side], weighted.sum(-1)
        mass_v = square_v if s.squares is None else _dot(masses[side], v)
        sums = _BlockSums(upwards, everywhere, mass, mass_v, square, square_v, _dot(weighted, v))
        return sums, v if keep else None

    def of_both(each: Influence) -> list[tuple[_BlockSums, Array | None]]:
        return [of_class(each, 0), of_class(each, 1)]

    return [found for influence in influences for found in of_both(influence.of(s))]


def _variance(by_block: Sequence[_BlockSums], *, centre: bool) -> tuple[Array, Array]:
    """One class's part of the variance, and the constant c of each block."""
    stacked = np.stack([np.broadcast_arrays(*sums) for sums in by_block], axis=1)
    upwards, everywhere, mass, mass_v, square, square_v, square_vv = stacked
    c = upwards[::-1].cumsum(0)[::-1] - upwards + everywhere.sum(0)
    if centre:
        c = c - np.nan_to_num((mass_v + c * mass).sum(0) / mass.sum(0))
    variance = (square_vv + c * (2 * square_v + c * square)).sum(0)
    # What is left of a sum that cancels is rounding error.
    return np.where(variance <= 1e-13 * square_vv.sum(0), 0, variance), c


class Spread(NamedTuple):
    of_positives: Numbers  # their part of the variance
    of_negatives: Numbers
    by_step: list[tuple[Array, Array]]  # for each block, the influence of a positive and a negative
    bias: Bias


def spreads(blocks: Blocks, influences: Sequence[StepInfluence], *, keep: bool) -> list[Spread]:
    """In one pass, each value's variance and, if it is to `keep` them, its steps' influences."""

    def read(s: Steps) -> tuple[list[tuple[_BlockSums, Array | None]], list[Bias]]:
        biases = [each.bias(s) if each.bias else Bias() for each in influences]
        return _read_block(s, influences, keep=keep), biases

    by_block, biases = zip(*blocks.map(read), strict=True)

    def of_class(influence: StepInfluence, at: int) -> tuple[Array, list[Array]]:
        own = [block[at] for block in by_block]
        variance, constants = _variance([sums for sums, _ in own], centre=influence.within_classes)
        steps = [v for _, v in own if v is not None]
        for v, constant in zip(steps, constants, strict=False):
            v += column(constant)
            if influence.scale != 1:
                v *= influence.scale
        return variance * influence.scale**2, steps

    found = []
    for at, influence in enumerate(influences):
        of_positives, positive_steps = of_class(influence, 2 * at)
        of_negatives, negative_steps = of_class(influence, 2 * at + 1)
        by_step = list(zip(positive_steps, negative_steps, strict=True))
        bias = Bias(*np.sum([block[at] for block in biases], axis=0))
        found.append(Spread(of_positives, of_negatives, by_step, bias))
    return found
