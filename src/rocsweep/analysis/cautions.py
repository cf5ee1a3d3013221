"""What to say beside a value: that it is undefined, infinite or biased, or has no interval."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rocsweep.core.note import Note
from rocsweep.core.types import Array, Numbers
from rocsweep.results import wording
from rocsweep.stats.intervals import Interval
from rocsweep.stats.statistic import Statistic

_NONE = np.array(None)


@dataclass(frozen=True)
class Infinite(Note):
    limit_only: bool

    def __str__(self) -> str:
        return "a limit is infinite" if self.limit_only else "infinite"


@dataclass(frozen=True)
class Biased(Note):
    by: float
    needs_saying = True

    def __str__(self) -> str:
        side, by = "high" if self.by > 0 else "low", wording.number(abs(self.by))
        return (
            f"with so few cases it tends to be too {side}, by up to {by}; the interval allows for "
            "that"
        )


@dataclass(frozen=True)
class NoInterval(Note):
    clustered: bool
    needs_saying = True

    def __str__(self) -> str:
        return (
            f"an interval needs at least 2 {'clusters' if self.clustered else 'cases that differ'}"
        )


def _where(marked: Numbers, note: Note) -> Iterator[Array]:
    if np.any(marked):
        yield np.where(marked, np.array(note), _NONE)


def on_value(statistic: Statistic) -> Iterator[Array]:
    if not np.isfinite(statistic.value).all():
        yield from _where(np.isnan(statistic.value), statistic.undefined)
        yield from _where(np.isinf(statistic.value), Infinite(limit_only=False))


def on_interval(statistic: Statistic, limits: Interval) -> Iterator[Array]:
    if (error := statistic.error) is None:
        return
    if not np.isfinite(limits.high - limits.low).all():
        yield from _where(np.isnan(limits.low), NoInterval(error.clustered))
        yield from _where(np.isinf(limits.low) | np.isinf(limits.high), Infinite(limit_only=True))
    least, most = error.bias
    bias = np.where(most >= -least, most, least)
    if (material := np.abs(bias) > np.maximum(limits.se, 0.001)).any():
        yield np.where(material, np.array(np.frompyfunc(Biased, 1, 1)(bias)), _NONE)


def first_of(notes: Sequence[Note | Array | None]) -> Note | Array | None:
    """For each value, the first note that it has."""
    given = [each for each in notes if each is not None]
    found = given[0] if given else None
    for each in given[1:]:
        found = np.where(np.array(found) == _NONE, np.array(each), np.array(found))
    return found
