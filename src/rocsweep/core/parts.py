"""Rows that are gone through a part at a time, so that one formula serves wherever they are.

A formula asks for the total, over the parts, of a function of one part. In memory there is mostly
just one part; on disk or Spark, each total is a pass over the rows.
"""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, Generic, TypeVar

import numpy as np

from rocsweep.core import threads

Part = TypeVar("Part", covariant=True)
Out = TypeVar("Out")


def added(a: Any, b: Any) -> Any:
    """Two totals as one: numbers, arrays, and tuples, lists or dicts of those. None is nothing.

    A tally by code may stop at the highest code that its part has, so the shorter one is padded.
    """
    if a is None or b is None:
        return b if a is None else a
    if isinstance(a, dict):
        return {key: added(a.get(key), b.get(key)) for key in a | b}
    if isinstance(a, tuple | list):
        return getattr(a, "_make", type(a))(map(added, a, b))
    if isinstance(a, np.ndarray) and a.shape != b.shape:
        short, long = sorted((a, b), key=np.size)
        return long + np.pad(short, [(0, x) for x in np.subtract(long.shape, short.shape)])
    return a + b


class Parts(ABC, Generic[Part]):
    @abstractmethod
    def total(
        self, function: Callable[[Part], Out], add: Callable[[Out, Out], Out] = added
    ) -> Out: ...

    @abstractmethod
    def map(self, change: Callable[[Part], Out]) -> "Parts[Out]": ...

    @abstractmethod
    def beside(self, others: Sequence[Any]) -> "Parts[tuple[Any, ...]]":
        """Each part with its counterparts among other views of the same rows."""

    def fetched(self) -> list[Part]:
        """All of them, which must fit in memory."""
        return self.total(lambda part: [part], operator.add)

    def remembered(self, function: Callable[[Part], Out]) -> Callable[[Any], Out]:
        """The function, but worked out now and only once if there is just one part."""
        return function


class AtHand(Parts[Part]):
    """Parts in memory."""

    def __init__(self, *parts: Part) -> None:
        self.parts = parts

    def total(self, function: Callable[[Part], Out], add: Callable[[Out, Out], Out] = added) -> Out:
        return reduce(add, threads.each(function, self.parts))

    def map(self, change: Callable[[Part], Out]) -> "AtHand[Out]":
        return AtHand(*map(change, self.parts))

    def beside(self, others: Sequence["AtHand[Any]"]) -> "AtHand[tuple[Any, ...]]":
        return AtHand(*zip(self.parts, *(each.parts for each in others), strict=True))

    def remembered(self, function: Callable[[Part], Out]) -> Callable[[Any], Out]:
        if len(self.parts) > 1:
            return function
        found = function(self.parts[0])
        return lambda _: found
