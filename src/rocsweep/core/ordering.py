"""Remembers each row's step, so that weights, replicates and paired tests need no new sort."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rocsweep.core import threads
from rocsweep.core.blocks import Sorted, Tallied
from rocsweep.core.counts import tally
from rocsweep.core.types import Array, Numbers


def pick(values: Array, index: Array) -> Array:
    """`values[..., index]`, where each line of a batch may have an index of its own."""
    if index.ndim == 1 or values.ndim == 1:
        return values.take(index, axis=-1)
    return values.take(index + values.shape[-1] * np.arange(len(index))[:, None])


def falling_integers(scores: Array) -> Array:
    """Integers that fall as the scores, in float64, rise, and are equal where those are."""
    bits = np.subtract(0.0, scores, dtype=np.float64).view(np.int64)
    bits ^= (bits >> 63) & (2**63 - 1)
    return bits


def descending(scores: Array) -> tuple[Array, Array]:
    """The order that sorts the last axis from highest to lowest, and the scores in that order.

    Sorting values is several times faster than `argsort`, so each row's number replaces the low
    bits of its score. Scores that differ only in those bits are put right afterwards.
    """
    length = scores.shape[-1]
    low_bits = (1 << length.bit_length()) - 1
    keys = np.empty(scores.shape, np.int64)
    order, ordered = np.empty(scores.shape, np.intp), np.empty(scores.shape, scores.dtype)

    def pack(rows: slice) -> None:
        bits = falling_integers(scores[..., rows])
        bits &= ~low_bits
        np.bitwise_or(bits, np.arange(rows.start, rows.stop), out=keys[..., rows])

    def unpack(rows: slice) -> None:
        ordered[..., rows] = pick(
            scores, np.bitwise_and(keys[..., rows], low_bits, order[..., rows])
        )

    def doubtful(rows: slice) -> Array:
        """The places whose key shares its high bits with the next one."""
        near = keys[rows.start : rows.stop + 1].view(np.uint64)
        return ((near[1:] ^ near[:-1]) <= low_bits).nonzero()[0] + rows.start

    threads.in_blocks(pack, length)
    threads.sort_in_place(keys)
    threads.in_blocks(unpack, length)
    wrong = (ordered[..., 1:] > ordered[..., :-1]).any(axis=-1)
    if wrong.any():
        places: Any = wrong
        if scores.ndim == 1:
            places = np.zeros(length, np.bool_)
            first = np.concatenate(threads.in_blocks(doubtful, length))
            places[first] = places[first + 1] = True
            places = places.nonzero()[0]
        mended = ordered[places].argsort(kind="stable")[..., ::-1]
        order[places], ordered[places] = pick(order[places], mended), pick(ordered[places], mended)
    return order, ordered


def rows_by_group(codes: Array, groups: int) -> tuple[Array, Array]:
    """The rows in order of group, and where each group starts, with the end as a last entry."""
    bits = len(codes).bit_length()
    keys = np.empty(len(codes), np.int64)

    def pack(rows: slice) -> None:
        np.left_shift(codes[rows], bits, out=keys[rows], dtype=np.int64)
        keys[rows] |= np.arange(rows.start, rows.stop)

    threads.in_blocks(pack, len(keys))
    threads.sort_in_place(keys)
    starts = keys.searchsorted(np.arange(groups + 1) << bits)
    keys &= (1 << bits) - 1
    return keys, starts


class _Range(NamedTuple):
    rows: Array  # the rows' numbers, highest score first
    step: Array | None  # each one's step, or None if each is a step of its own
    scores: Array  # each step's score


class Ordering:
    """Rows in order of score, cut into blocks between ties. A leading axis is a batch."""

    def __init__(self, scores: Array) -> None:
        order, ordered = descending(scores)
        self.shape = scores.shape
        edges = {0, scores.shape[-1]}
        if scores.ndim == 1 and len(scores) > threads.BLOCK:
            rising = ordered[::-1]  # `searchsorted` would copy this view.
            edges |= {
                len(scores) - bisect_left(rising, rising[at])
                for at in range(threads.BLOCK, len(scores), threads.BLOCK)
            }
        self.ranges = threads.each(
            lambda at: _range(order[..., at[0] : at[1]], ordered[..., at[0] : at[1]]),
            list(pairwise(sorted(edges))),
        )

    def sweep(
        self, truth: Array, mass: Array | None, square: Array | None = None, cases: Numbers = None
    ) -> Sorted:
        """Tally each step. `mass` is what a row adds to it, and `square` its squared weight."""

        def tallied(part: _Range) -> Tallied:
            positive = pick(truth, part.rows)

            def by_class(values: Array | None) -> tuple[Array, Array]:
                each = 1.0 if values is None else pick(values, part.rows)
                pos = each * positive
                if part.step is None:
                    return pos, each - pos
                size = part.scores.shape[-1]
                return tally(part.step, size, pos), tally(part.step, size, each - pos)

            squares = None if square is None else by_class(square)
            return Tallied(part.scores, *by_class(mass), squares)

        return Sorted.of(threads.each(tallied, self.ranges), cases)

    def steps(self) -> Array:
        """For a batch, which is one block: each row's step, that is, its dense rank."""
        (part,) = self.ranges
        steps = np.empty(self.shape, np.intp)
        ranks = np.arange(self.shape[-1]) if part.step is None else part.step
        np.put_along_axis(steps, part.rows, ranks, -1)
        return steps

    def to_rows(self, truth: Array, blocks: Sequence[tuple[Array, Array]]) -> Array:
        """Give each row its step's value: the first of the pair if it is positive."""
        values = np.empty(self.shape)

        def spread(at: tuple[_Range, tuple[Array, Array]]) -> None:
            part, pair = at
            pos, neg = (side if part.step is None else pick(side, part.step) for side in pair)
            np.put_along_axis(values, part.rows, np.where(pick(truth, part.rows), pos, neg), -1)

        threads.each(spread, list(zip(self.ranges, blocks, strict=True)))
        return values


def _range(rows: Array, scores: Array) -> _Range:
    differs = scores[..., 1:] != scores[..., :-1]
    if differs.all():
        return _Range(rows, None, scores)
    step = np.zeros(scores.shape, np.intp)
    np.cumsum(differs, axis=-1, out=step[..., 1:])
    distinct = np.zeros((*scores.shape[:-1], step[..., -1].max() + 1), scores.dtype)
    np.put_along_axis(distinct, step, scores, -1)
    return _Range(rows, step, distinct)
