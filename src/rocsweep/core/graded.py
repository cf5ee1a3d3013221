"""Ranks rows that each have a query, a score and a grade, so that nothing needs to be matched.

The three go into one key, in that order, and one sort of the keys ranks every query.
"""

from math import isinf
from typing import NamedTuple

import numpy as np

from rocsweep.core import threads
from rocsweep.core.ordering import falling_integers
from rocsweep.core.ranking import Hits, Scope
from rocsweep.core.types import Array


class Graded(NamedTuple):
    """Sorted keys. Two rows agree in all but the `level_bits` only if they are truly tied."""

    keys: Array
    level_bits: int
    query_shift: int
    starts: Array  # of each query, and then the end
    grades: Array  # of each level, rising
    tied: bool

    @classmethod
    def of(cls, query: Array, queries: int, scores: Array, level: Array, grades: Array) -> "Graded":
        """Each array may also be a matrix, with a row for each query."""
        level_bits, query_bits = (len(grades) - 1).bit_length(), queries.bit_length()
        dropped, keys = query_bits + 1 + level_bits, np.empty(scores.size, np.int64)
        height = max(2 * threads.BLOCK * len(scores) // scores.size, 1)

        def pack(start: int, exact: Array | None) -> int:
            """Returns the bits of the scores that there was no room for."""
            rows, lost = slice(start, start + height), 0
            own = keys.reshape(scores.shape)[rows]
            if exact is None:
                falling_integers(scores[rows], own.view(np.float64))
                lost = int(np.bitwise_or.reduce(own ^ (own >> 63), axis=None)) % (1 << dropped)
                own >>= dropped
                own += 1 << (63 - dropped)
            else:
                own[...] = exact[rows]
            own <<= level_bits
            own |= level[rows]
            own |= np.left_shift(query[rows], 63 - query_bits, dtype=np.int64)
            return lost

        def sort(exact: Array | None) -> tuple[bool, bool]:
            """Whether any bits were lost, and whether any neighbours agree."""
            lost = threads.each(lambda at: pack(at, exact), range(0, len(scores), height))
            threads.sort_in_place(keys)
            gaps = threads.in_blocks(
                lambda rows: (keys[1:][rows] ^ keys[:-1][rows]).min(initial=2**62), len(keys) - 1
            )
            return any(lost), bool(min(gaps) >> level_bits == 0)

        lossy, tied = sort(None)
        if lossy and tied:  # Their positions among the distinct scores lose nothing.
            _, tied = sort(np.unique(0 - scores, return_inverse=True)[1].reshape(scores.shape))
        starts = np.append(keys.searchsorted(np.arange(queries) << (63 - query_bits)), len(keys))
        return cls(keys, level_bits, 63 - query_bits, starts, grades, tied)

    def hits(self, scope: Scope) -> Hits:
        keys, low = self.keys, (1 << self.level_bits) - 1
        least = int(self.grades.searchsorted(0, "left" if scope.worthless else "right"))
        if isinf(scope.depth):
            parts = threads.in_blocks(
                lambda rows: ((keys[rows] & low) >= least).nonzero()[0] + rows.start, len(keys)
            )
            at = np.concatenate(parts)
        else:
            at = self._top(int(scope.depth))
            at = at[(keys.take(at) & low) >= least]
        own = keys.take(at)
        query, grade = own >> self.query_shift, self.grades.take(own & low)
        before = (self.starts - 1).take(query)
        if not self.tied:
            return Hits.untied(query, at - before, grade)
        first, stop = at.copy(), at + 1
        shared = np.flatnonzero(
            ((keys.take(at - 1, mode="clip") ^ own) <= low)
            | ((keys.take(at + 1, mode="clip") ^ own) <= low)
        )
        first[shared] = keys.searchsorted(own[shared] & ~low)
        stop[shared] = keys.searchsorted(own[shared] | low, "right")
        return Hits(query, at - before, first - before, stop - first, grade)

    def _top(self, depth: int) -> Array:
        """The positions of each query's first so many rows, and of those tied with them."""
        starts, stops = self.starts[:-1], np.minimum(self.starts[:-1] + depth, self.starts[1:])
        if self.tied:
            last = self.keys.take(stops - 1) | ((1 << self.level_bits) - 1)
            stops = np.where(stops > starts, self.keys.searchsorted(last, "right"), stops)
        sizes = stops - starts
        return np.asarray(np.arange(sizes.sum()) + (starts - sizes.cumsum() + sizes).repeat(sizes))
