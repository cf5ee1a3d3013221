"""Numbers the distinct values of an array, without sorting its rows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rocsweep.core import threads
from rocsweep.core.scores import extent
from rocsweep.core.types import Array, Label

_SMALL = 200  # rows below which `np.unique` is quickest
_SAMPLE = 4096


def factorise(values: Array) -> tuple[Array, Array]:
    """Each row's position among the sorted distinct values, and those values."""
    if len(values) > _SMALL and values.dtype.kind in "biuf":
        low, high = extent(values)
        if max(-low, high) < 2**53 and high - low <= 2 * len(values):
            whole = values.astype(np.intp, copy=False)
            if values.dtype.kind != "f" or (whole == values).all():
                codes, distinct = _by_table(whole, int(low), int(high))
                return codes, distinct.astype(values.dtype)
    if len(values) > 4 * _SAMPLE and (found := _by_sample(values)) is not None:
        return found
    distinct, codes = np.unique(values, return_inverse=True)
    return codes, distinct


def _by_table(values: Array, low: int, high: int) -> tuple[Array, Array]:
    offsets = values - low if low else values
    seen = np.zeros(high - low + 1, np.bool_)
    seen[[0, -1]] = seen[offsets[:_SAMPLE]] = True
    if not seen.all():
        threads.in_blocks(lambda rows: seen.__setitem__(offsets[rows], True), len(values))
    distinct = seen.nonzero()[0] + low
    return offsets if len(distinct) == len(seen) else recode(offsets, seen.cumsum() - 1), distinct


def _by_sample(values: Array) -> tuple[Array, Array] | None:
    """Look rows up in a hash table of a sample's values; None if there are many distinct values."""
    distinct = np.unique(values[:: len(values) // _SAMPLE])
    if len(distinct) > _SAMPLE // 4 or values.itemsize % 4 or not values.itemsize:
        return None
    factors = np.random.default_rng(0).integers(2**32, size=values.itemsize // 4, dtype=np.uint32)

    def slots(part: Array) -> Array:
        words = np.ascontiguousarray(part).view(np.uint32).reshape(len(part), -1)
        return np.asarray(np.einsum("ij,j->i", words, factors | 1) >> 14)

    table = np.zeros(1 << 18, np.int16)
    table[slots(distinct)] = np.arange(len(distinct))
    codes = np.empty(len(values), np.intp)

    def look_up(rows: slice) -> Array:
        codes[rows] = table.take(slots(values[rows]))
        return np.flatnonzero(distinct.take(codes[rows]) != values[rows]) + int(rows.start)

    missed = np.concatenate(threads.in_blocks(look_up, len(values)))
    if len(missed):
        more = np.union1d(distinct, values[missed])
        codes = recode(codes, more.searchsorted(distinct))
        codes[missed], distinct = more.searchsorted(values[missed]), more
    return codes, distinct


def two_levels(values: Any) -> tuple[Array, list[Label]] | None:
    """The codes and levels of text with exactly two values, by two comparisons; otherwise None."""
    head = set(values[:32])
    if not 1 <= len(head) <= 2 or not all(isinstance(level, str) for level in head):
        return None
    try:
        other = np.asarray(values != values[0])
        levels: list[Label] = [str(values[0]), str(values[int(other.argmax())])]
        if np.count_nonzero(other) == (np.count_nonzero(np.asarray(values == levels[1])) or -1):
            return other.view(np.uint8), levels
    except TypeError:  # pandas' NA is neither equal nor unequal.
        pass
    return None


def factorise_objects(values: Sequence[Label] | Array) -> tuple[Array, list[Label]]:
    """The same for Python objects, which may not be sortable; they come in order of appearance."""
    items = values.tolist() if isinstance(values, np.ndarray) else values
    position = {value: at for at, value in enumerate(dict.fromkeys(items))}
    if len(position) <= 256:
        return np.frombuffer(bytes(map(position.__getitem__, items)), np.uint8), list(position)
    return np.fromiter(map(position.__getitem__, items), np.intp, len(items)), list(position)


def combinations(columns: Sequence[Array], size: int) -> tuple[Array, int]:
    """Each row's number among the combinations of some codes, and a number above them all."""
    codes, groups = np.zeros(size, np.intp), 1
    for each in columns:
        width = int(each.max()) + 1
        codes *= width
        codes += each
        if (groups := groups * width) > size:
            codes, found = factorise(codes)
            groups = len(found)
    return codes, groups


def combined(
    parts: Sequence[tuple[Array, Sequence[Label]]], check_size: Callable[[int], None]
) -> tuple[Array, list[tuple[Label, ...]]]:
    """Number the combinations that occur in several columns, each given as codes and levels.

    `check_size` can refuse a number of combinations before they are listed.
    """
    codes = parts[0][0]
    found: list[tuple[Label, ...]] = [(level,) for level in parts[0][1]]
    check_size(len(found))
    for more, levels in parts[1:]:
        if len(levels) == 1:
            found = [(*each, levels[0]) for each in found]
            continue
        codes, pairs = factorise(codes.astype(np.int64) * len(levels) + more)
        check_size(len(pairs))
        found = [(*found[at // len(levels)], levels[at % len(levels)]) for at in pairs.tolist()]
    return codes, found


def recode(codes: Array, table: Array) -> Array:
    """`table[codes]`."""
    if table.dtype.kind == "i" and np.array_equal(table, np.arange(len(table))):
        return codes
    found = np.empty(len(codes), table.dtype)
    threads.in_blocks(
        lambda rows: table.take(codes[rows], out=found[rows], mode="wrap"), len(codes)
    )
    return found
