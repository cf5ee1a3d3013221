"""Parts that are kept beyond memory: on disk, or on the executors of Spark."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from rocsweep.core.parts import AtHand, Out, Part, Parts, added


class Divided(NamedTuple):
    """What is kept of one item: pieces, each under a key from 0 up, and a tally to add up."""

    pieces: Iterable[tuple[int, object]]
    tally: Any = None


Divide: TypeAlias = Callable[[Any], Divided]


class Store(ABC):
    """Items that stay where they are. This is all that an engine has to provide.

    An item is one piece or, if they were kept `together`, a key and the list of its pieces.
    """

    room: int  # the bytes of pieces that may be worked on at once
    sizes: Mapping[int, int]  # the bytes under each key
    tally: Any

    @abstractmethod
    def total(self, function: Callable[[Any], Out], add: Callable[[Out, Out], Out]) -> Out: ...

    @abstractmethod
    def split(self, divide: Divide, *, together: bool = False) -> "Store":
        """A new store, of the pieces of every item."""

    @abstractmethod
    def only(self, key: int) -> "Store": ...

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A function that is sent to the pieces may mention their store, but has no use for it."""
        return object, ()


def _itself(item: Any) -> Any:
    return item


@dataclass(frozen=True)
class Stored(Parts[Part]):
    """A view of each item in a store."""

    store: Store
    view: Callable[[Any], Part] = _itself

    def total(self, function: Callable[[Part], Out], add: Callable[[Out, Out], Out] = added) -> Out:
        return self.store.total(self.map(function).view, add)

    def map(self, change: Callable[[Part], Out]) -> "Stored[Out]":
        view = self.view
        return Stored(self.store, lambda item: change(view(item)))

    def beside(self, others: Sequence["Stored[Any]"]) -> "Stored[tuple[Any, ...]]":
        assert all(each.store is self.store for each in others)
        views = [each.view for each in (self, *others)]
        return Stored(self.store, lambda item: tuple(view(item) for view in views))

    def split(self, divide: Callable[[Part], Divided], *, together: bool = False) -> Store:
        return self.store.split(self.map(divide).view, together=together)

    def at_hand(self) -> Parts[Part]:
        """The parts in memory if they fit there, and otherwise as they are."""
        if sum(self.store.sizes.values()) > self.store.room:
            return self
        return AtHand(*self.fetched())
