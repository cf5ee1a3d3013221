"""Remembers each row's step, so that weights, replicates and paired tests need no new sort.

Sorting values is several times faster than `argsort`, so each row's number replaces the low bits of
its score. Rows whose keys then agree in all other bits are compared on their whole scores.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from rocsweep.core import threads
from rocsweep.core.blocks import Sorted, Tallied
from rocsweep.core.counts import tally
from rocsweep.core.lazy import cached_property
from rocsweep.core.scratch import scratch
from rocsweep.core.types import Array, Numbers


def _flat(index: Array, length: int) -> Array:
    """An index into the last axis of a batch, as one into the flattened batch."""
    return index if index.ndim == 1 else index + length * np.arange(len(index))[:, None]


def taken(values: Array, rows: Array | slice) -> Array:
    """`values[rows]`, but quicker."""
    return values[rows] if isinstance(rows, slice) else values.take(rows, axis=0)


def pick(values: Array, index: Array) -> Array:
    """`values[..., index]`, where each line of a batch may have an index of its own."""
    if index.ndim == 1 or values.ndim == 1:
        return values.take(index, axis=-1, mode="wrap")
    return values.take(_flat(index, values.shape[-1]), mode="wrap")


def by_class(matrix: Array) -> Array:
    """The array with its last axis first, and each class's values side by side in memory."""
    moved = np.moveaxis(matrix, -1, 0)
    if moved.flags.c_contiguous or matrix.ndim > 2:
        return np.ascontiguousarray(moved)
    columns = np.empty(moved.shape, matrix.dtype)
    height = max(8 * threads.BLOCK // max(abs(matrix.strides[0]), 1), 512)

    def transpose(at: int) -> None:  # A strip at a time stays in cache, and on few pages.
        columns[:, at : at + height] = moved[:, at : at + height]

    threads.each(transpose, range(0, len(matrix), height))
    return columns


def falling_integers(scores: Array, out: Array | None = None) -> Array:
    """Integers that fall as the scores, in float64, rise, and are equal where those are."""
    bits: Array = np.subtract(0.0, scores, out=out, dtype=np.float64).view(np.int64)
    flip = np.right_shift(bits, 63, scratch(bits.shape, np.int64))
    flip &= 2**63 - 1
    bits ^= flip
    return bits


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


class Range:
    """One block: its rows' numbers from the highest score down, and each one's step."""

    def __init__(self, keys: Array, low_bits: int, scores: Array) -> None:
        """The sorted `keys` become the row numbers, in place."""
        same = np.zeros(keys.shape, np.bool_)  # as the row before
        bits = keys.view(np.uint64)
        gaps = np.bitwise_xor(
            bits[..., 1:], bits[..., :-1], scratch(bits[..., 1:].shape, np.uint64)
        )
        np.less_equal(gaps, low_bits, out=same[..., 1:])
        keys &= low_bits
        self.rows, self._all_scores = keys, scores
        if np.count_nonzero(same):
            self._settle(same.reshape(-1))
        self.same = same if np.count_nonzero(same) else None

    @cached_property
    def step(self) -> Array | None:
        """None if each row has its own."""
        return None if self.same is None else (~self.same).cumsum(-1) - 1

    @cached_property
    def size(self) -> int:
        return int(self.rows.shape[-1] if self.step is None else self.step[..., -1].max() + 1)

    def _settle(self, same: Array) -> None:
        """Order the neighbours that share leading bits, and keep `same` only for true ties."""
        rows, length = self.rows.reshape(-1), self.rows.shape[-1]
        near = same.copy()
        near[:-1] |= same[1:]
        at = near.nonzero()[0]
        own, joins = rows.take(at), same.take(at)
        scores = self._all_scores.take(own if self.rows.ndim == 1 else own + at // length * length)
        if (joins[1:] & (scores[1:] > scores[:-1])).any():
            order = np.lexsort((scores, -(~joins).cumsum()))[::-1]
            rows[at], scores = own[order], scores[order]
        same[at[1:]] = joins[1:] & (scores[1:] == scores[:-1])

    @cached_property
    def scores(self) -> Array:
        """Each step's score. It is looked up only on demand, since an area has no use for it."""
        scores = pick(self._all_scores, self.rows)
        if self.step is None:
            return scores
        distinct = np.zeros((*scores.shape[:-1], self.size), scores.dtype)
        distinct.reshape(-1)[_flat(self.step, self.size)] = scores
        return distinct

    def scores_before(self, places: Array) -> Array:
        return np.asarray(self._all_scores.take(self.rows[places - 1]))

    def total(self, amounts: Array) -> Array:
        """Add up an amount for each row, in this order, by step."""
        if self.step is None:
            return amounts
        return tally(self.step, self.size, amounts).astype(amounts.dtype, copy=False)


class Ordering:
    """Rows in order of score, cut into blocks between ties. A leading axis is a batch."""

    def __init__(self, scores: Array) -> None:
        self.shape, length, scores = scores.shape, scores.shape[-1], np.ascontiguousarray(scores)
        low_bits, keys = (1 << length.bit_length()) - 1, np.empty(scores.shape, np.int64)

        def pack(rows: slice) -> None:
            bits = falling_integers(scores[..., rows], keys[..., rows].view(np.float64))
            bits &= ~low_bits
            bits |= np.arange(rows.start, rows.stop)

        threads.in_blocks(pack, length)
        threads.sort_in_place(keys)
        edges = {0, length}
        if keys.ndim == 1:
            edges.update(keys.searchsorted(keys[:: threads.BLOCK] & ~low_bits).tolist())
        parts = [keys[..., start:stop] for start, stop in pairwise(sorted(edges))]
        self.ranges = threads.each(lambda part: Range(part, low_bits, scores), parts)
        self.order = keys

    def sweep(
        self,
        truth: Array,
        mass: Array | None,
        square: Array | None = None,
        cases: Numbers | None = None,
    ) -> Sorted:
        """Tally each step. `mass` is what a row adds to it, and `square` its squared weight."""

        def tallied(part: Range) -> Tallied:
            positive = pick(truth, part.rows)

            def by_class(values: Array | None) -> tuple[Array, Array]:
                each = 1 if values is None else pick(values, part.rows)
                pos = each * positive
                return part.total(pos), part.total(each - pos)

            return Tallied(part, *by_class(mass), None if square is None else by_class(square))

        return Sorted.of(threads.each(tallied, self.ranges), cases)

    def steps(self) -> Array:
        """For a batch, which is one block: each row's step, that is, its dense rank."""
        (part,) = self.ranges
        steps = np.empty(self.shape, np.intp)
        ranks = np.arange(self.shape[-1]) if part.step is None else part.step
        steps.reshape(-1)[_flat(part.rows, self.shape[-1])] = ranks
        return steps

    def to_rows(self, truth: Array, blocks: Sequence[Sequence[Array]]) -> Array:
        """Give each row its step's value: the first of the pair if it is positive."""
        values = np.empty(self.shape)

        def spread(at: tuple[Range, Sequence[Array]]) -> None:
            part, pair = at
            pos, neg = (side if part.step is None else pick(side, part.step) for side in pair)
            rows = _flat(part.rows, self.shape[-1])
            # Arithmetic is several times quicker than `np.where` on a mask with no pattern.
            positive = truth.take(rows, mode="wrap")
            own = np.multiply(pos, positive, scratch(rows.shape))
            own += np.multiply(neg, ~positive, scratch(rows.shape))
            values.reshape(-1)[rows] = own

        threads.each(spread, list(zip(self.ranges, blocks, strict=True)))
        return values
