"""Rows as 64-bit keys, which sort and are found many times faster than ids."""

from collections.abc import Callable

import numpy as np

from rocsweep.core import threads
from rocsweep.core.types import Array

MIX = np.int64(0x61C8864680B583EB)  # an odd number with no pattern, which spreads keys evenly

# Makes the keys of some rows. That is quicker than keeping a second copy of them all.
Keys = Callable[[slice], Array]


def all_keys(make: Keys, length: int) -> Array:
    keys = np.empty(length, np.int64)
    threads.in_blocks(lambda rows: keys.__setitem__(rows, make(rows)), length)
    return keys


def maybe_among(make: Keys, length: int, wanted: Array) -> Array:
    """The rows whose key is in `wanted`, and a few others."""
    needed = len(wanted).bit_length()
    bits = min(needed + 5, max(needed + 2, 22))  # A larger table would not stay in cache.

    def slots(keys: Array) -> Array:
        return ((keys * MIX).view(np.uint64) >> np.uint64(64 - bits)).view(np.int64)

    marked = np.zeros(1 << bits, np.bool_)
    marked[slots(wanted)] = True
    found = threads.in_blocks(
        lambda rows: marked.take(slots(make(rows))).nonzero()[0] + rows.start, length
    )
    return np.concatenate(found)
