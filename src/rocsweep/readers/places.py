"""Says in words where a row came from. A place can be pickled, so stored rows keep theirs."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import TypeAlias

from rocsweep.core.types import Array

Place: TypeAlias = Callable[[int], str]


def position(row: int) -> str:
    return f"row {row} (counting from 0)"


@dataclass(frozen=True)
class Within:
    """Rows of a frame or a binary file."""

    source: str
    before: int = 0  # the rows above the first of these

    def __call__(self, row: int) -> str:
        return f"{position(self.before + row)} of {self.source}"


@dataclass(frozen=True)
class BelowHeader:
    """Rows of a text file or a workbook."""

    source: str
    lines: int  # above the data
    before: int = 0

    def __call__(self, row: int) -> str:
        number = self.before + row + 1
        return f"row {number} of the data (line {number + self.lines} of {self.source})"


@dataclass(frozen=True)
class Taken:
    """Some of the rows that have another place."""

    place: Place
    rows: Array

    def __call__(self, row: int) -> str:
        return self.place(int(self.rows[row]))


class EndToEnd:
    """The rows of several parts in turn."""

    def __init__(self, places: Iterable[Place], sizes: Iterable[int]) -> None:
        self.places: Sequence[Place] = list(places)
        self.starts = list(accumulate(sizes, initial=0))

    def __call__(self, row: int) -> str:
        at = bisect_right(self.starts, row) - 1
        return self.places[at](row - self.starts[at])
