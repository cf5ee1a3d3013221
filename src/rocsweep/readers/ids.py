"""Columns of ids as text, with the few operations that matching them needs."""

from abc import ABC, abstractmethod
from array import array
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, repeat
from typing import Any, Self

import numpy as np

from rocsweep.core.errors import InputError, quoted
from rocsweep.core.types import Array
from rocsweep.readers.codes import factorise
from rocsweep.readers.text import is_null, without_point

_STRETCH = 4096
_ODD = np.int64(0x2545F4914F6CDD1D)  # Multiplying by it spreads numbers, and keeps them distinct.
_POWERS = 10 ** np.arange(18)


class Ids(ABC):
    """Only ids of the same class can be compared, since each class hashes in its own way."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def texts(self, stop: int | None = None) -> list[str]:
        """The first so many, or all."""

    @abstractmethod
    def take(self, rows: Array) -> Self: ...

    @abstractmethod
    def hashes(self, rows: slice) -> Array:
        """A 64-bit integer for each, equal where the ids are."""

    @abstractmethod
    def equals(self, other: Self) -> Array: ...

    @abstractmethod
    def ranks(self) -> Array:
        """Each one's position among the distinct ids, in the order of their bytes."""

    @abstractmethod
    def positions_in(self, known: Self) -> Array:
        """Each one's position among distinct `known` ids, or -1."""

    def in_order(self) -> Array:
        """The position that each of some distinct ids has when they are listed."""
        return self.ranks()

    def numbered(self) -> tuple[Array, Self]:
        """Each one's position among the distinct ids, and those ids."""
        _, firsts, codes = np.unique(self.in_order(), return_index=True, return_inverse=True)
        return codes, self.take(firsts)

    def leading_bytes(self) -> Array | None:
        """As numbers that are in the ids' order wherever they differ; None if that is not quick."""
        return None

    def descending_within(self, keys: Array, scores: Array) -> Array:
        """The order by rising key, then falling score, then falling id."""
        return np.lexsort((-self.ranks(), -scores, keys))


@dataclass(frozen=True)
class PythonIds(Ids):
    """Ids that came as Python objects, and stay so."""

    items: Array  # of objects, which the garbage collector does not look through as it would a list
    hashed: Array | None = None  # of those that were read, as opposed to taken or sorted

    @classmethod
    def of(
        cls, given: Iterable[Any], size: int, refuse_missing: Callable[[int], InputError]
    ) -> Self:
        """The ids as text, so that 7 and "7" are one id."""
        rest, items, hashes = iter(given), np.empty(size, object), np.empty(size, np.int64)
        for start in range(0, size, _STRETCH):  # Each is hashed while it is in cache.
            some = list(islice(rest, _STRETCH))
            try:
                "".join(some)
            except TypeError:
                some[:] = map(_text, some)
                if None in some:
                    raise refuse_missing(start + some.index(None)) from None
            hashes[start : start + _STRETCH] = np.fromiter(map(hash, some), np.int64, len(some))
            items[start : start + _STRETCH] = np.fromiter(some, object, len(some))
        return cls(items, hashes)

    def __len__(self) -> int:
        return len(self.items)

    def texts(self, stop: int | None = None) -> list[str]:
        return list(self.items[:stop])

    def take(self, rows: Array) -> Self:
        return type(self)(self.items.take(rows))

    def hashes(self, rows: slice) -> Array:
        if self.hashed is None:
            return np.fromiter(map(hash, self.items[rows]), np.int64)
        return self.hashed[rows]

    def equals(self, other: Self) -> Array:
        return np.equal(self.items, other.items)

    def distinct(self) -> Self:
        """Each once, in order."""
        return type(self)(np.array(sorted(set(self.items)), object))

    def ranks(self) -> Array:
        return self.positions_in(self.distinct())

    def positions_in(self, known: Self) -> Array:
        position = {item: at for at, item in enumerate(known.items.tolist())}
        return np.fromiter(map(position.get, self.items, repeat(-1)), np.intp, len(self))


@dataclass(frozen=True)
class IntegerIds(Ids):
    """They stand for their decimal digits, and are spelt out only where that matters."""

    numbers: Array

    def __len__(self) -> int:
        return len(self.numbers)

    def texts(self, stop: int | None = None) -> list[str]:
        return list(map(str, self.numbers[:stop].tolist()))

    def take(self, rows: Array) -> Self:
        return type(self)(self.numbers.take(rows))

    def hashes(self, rows: slice) -> Array:
        return np.asarray(self.numbers[rows].astype(np.int64, copy=False) * _ODD)

    def equals(self, other: Self) -> Array:
        return np.asarray(self.numbers == other.numbers)

    def ranks(self) -> Array:
        codes, distinct = factorise(self.numbers)
        return np.asarray(distinct.astype("S").argsort().argsort()[codes])

    def in_order(self) -> Array:
        return factorise(self.numbers)[0]

    def positions_in(self, known: Self) -> Array:
        if np.array_equal(self.numbers, known.numbers):
            return np.arange(len(self))
        order = known.numbers.argsort()
        at = order.take(known.numbers[order].searchsorted(self.numbers), mode="clip")
        return np.where(known.numbers[at] == self.numbers, at, -1)

    def leading_bytes(self) -> Array | None:
        if self.numbers.min() < 0 or self.numbers.max() >= _POWERS[-1]:
            return None
        digits = _POWERS.searchsorted(self.numbers, "right")
        return np.asarray(self.numbers * _POWERS[digits.max() - digits])


def of_objects(
    given: Collection[Any], size: int, refuse_missing: Callable[[int], InputError]
) -> Ids:
    """`given` holds groups of ids, `size` in all."""
    first = next(chain.from_iterable(given), None)
    if isinstance(first, int | np.integer) and not isinstance(first, bool):
        with suppress(TypeError, OverflowError):
            return IntegerIds(np.frombuffer(array("q", list(chain.from_iterable(given))), np.int64))
    return PythonIds.of(chain.from_iterable(given), size, refuse_missing)


def common_kind(*ids: Ids) -> type[Ids]:
    """The class that all of these can become."""
    kinds = {type(each) for each in ids}
    return max(kinds, key=lambda kind: {IntegerIds: 0, PythonIds: 1}.get(kind, 2))


def converted(ids: Ids, kind: type[Ids]) -> Ids:
    if isinstance(ids, kind):
        return ids
    if kind is PythonIds:
        return PythonIds(np.array(ids.texts(), object))
    from rocsweep.readers.polars_ids import PolarsIds

    return PolarsIds.converted(ids)


def alike(a: Ids, b: Ids) -> tuple[Ids, Ids]:
    kind = common_kind(a, b)
    return converted(a, kind), converted(b, kind)


def _text(item: object) -> str | None:
    """An id as text, or None if it is missing."""
    if type(item) is int:
        return str(item)
    if isinstance(item, Mapping | list | tuple | set | np.ndarray):
        raise InputError(f"Ids must be text or numbers, but one is {quoted(item)}.")
    item = item.item() if isinstance(item, np.generic) else item
    return None if is_null(item) else str(without_point(item))
